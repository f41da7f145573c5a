//! `object[key]` and `object[key] = value`: choosing the part of the table, and following `__index` and `__newindex`.

use super::fields::table_of;
use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers::{self, FAILED};
use crate::jit::ir::{Cond, Helper, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Event, Gc, Meta, Outcome, ShapeId, State, Str, Tag, Value};
use crate::stats::Reason;
use std::mem::offset_of;

/// The longest chain of `__index` or `__newindex` tables that is followed on trace.
pub const MAX_CHAIN: usize = 16;

/// Where the parts of `state.spare[index]` lie.
pub const fn spare(index: usize) -> [usize; 2] {
    let start = offset_of!(State, spare) + index * size_of::<Value>();
    [start + offset_of!(Value, tag), start + offset_of!(Value, bits)]
}

impl Recorder<'_> {
    fn constant_name(&self, key: Sym) -> Option<Gc<Str>> {
        key.seen.as_str().filter(|name| name.is_short() && self.is_constant(key))
    }

    pub(super) fn helper_result(&mut self, bits: Ref, seen: Value) -> Sym {
        Sym { tag: self.load(Region::Volatile, Width::U8, Ref::STATE, spare(0)[0]), bits, seen, register: None }
    }

    /// The key in the form that the table stores it in, with its tag guarded, if it can be looked up inline.
    fn simple_key(&mut self, table: Sym, key: Sym) -> Option<Sym> {
        match key.seen.tag {
            Tag::Float => return self.as_integer(key),
            Tag::Str if !key.seen.as_str()?.is_short() => {
                self.frame.function.mark(self.index(), Mark::LongKey);
                return None;
            }
            Tag::Str if table_of(table).shape.has(ShapeId::HAS_SLOTS) => return None,
            Tag::Str => {
                self.expect_for(key, Reason::TypeTested);
                self.expect_short(key);
                self.expect_clear(table, ShapeId::HAS_SLOTS);
            }
            Tag::Int => self.expect(key),
            tag if tag.is_object() => self.expect_for(key, Reason::TypeTested),
            _ => return None,
        }
        Some(key)
    }

    /// Whether the hash has a value under this very string or float, with the key's tag guarded if so. A probe that
    /// finds a key is right whatever kind it is. Only one that does not would have to look further.
    fn is_held_in_hash(&mut self, table: Sym, key: Sym) -> bool {
        let is_held = matches!(key.seen.tag, Tag::Str | Tag::Float)
            && !self.is(Mark::Generic)
            && !table_of(table).get_from_hash(key.seen).is_nil();
        is_held.then(|| self.expect_for(key, Reason::TypeTested)).is_some()
    }

    /// Lua's `rawget`. The result's tag is not guarded.
    pub(super) fn raw_get(&mut self, table: Sym, key: Sym) -> Sym {
        self.expect(table);
        if let Some(name) = self.constant_name(key).filter(|_| !self.is(Mark::Generic) || self.is_constant(table)) {
            return self.raw_field(table, name);
        }
        match self.simple_key(table, key) {
            Some(key) if key.seen.tag == Tag::Int => self.raw_item(table, key),
            Some(key) => self.hash_value(table, key),
            None if self.is_held_in_hash(table, key) => {
                let value = self.hash_value(table, key);
                self.guard_nil(value, Reason::KeyPresence);
                value
            }
            None => {
                let seen = self.state.raw_get(table_of(table), key.seen);
                let bits = self.b.call(&helpers::RAW_GET, &[table.bits, key.tag, key.bits]);
                self.helper_result(bits, seen)
            }
        }
    }

    /// A number or a function that is read is nearly always used next, and its guard is cheapest right on the load.
    pub(super) fn expect_if_used(&mut self, value: Sym) {
        let is_method = value.seen.is_function() && self.pc.op == crate::bytecode::Op::GetMethod;
        if (value.seen.as_number().is_some() || is_method) && !self.is(Mark::Untyped) {
            self.expect(Sym { register: Some(self.pc.a), ..value });
        }
    }

    /// Whether a nil under this key would be the final answer, because all that the table inherits from is watched
    /// and has no such key. Then a value needs no guard at all.
    fn inherits_nothing(&mut self, mut table: Gc<crate::runtime::Table>, name: Gc<Str>) -> bool {
        for _ in 0..MAX_CHAIN {
            let handler = self.state.metamethod(table.into(), Event::Index);
            let is_watched = |class: &Gc<crate::runtime::Table>| {
                class.shape.has(ShapeId::WATCHED) && !class.shape.has(ShapeId::STRING_HASH)
            };
            match handler.as_table().filter(is_watched) {
                _ if self.state.shapes[table.shape].meta == Meta::PerTable => break,
                Some(class) if self.state.shapes[class.shape].position(name).is_none() => table = class,
                _ => return handler.is_nil(),
            }
        }
        false
    }

    pub(super) fn get(&mut self, mut object: Sym, key: Sym) -> Flow {
        let mut found = None;
        for _ in 0..MAX_CHAIN {
            if let Some(table) = object.seen.as_table() {
                if let Some(value) = self.get_in_general(object, key) {
                    return self.finish_operation(self.pc, value);
                }
                let value = self.raw_get(object, key);
                let is_item = key.seen.as_number().is_some()
                    && value.seen.tag.has_payload()
                    && table.item(key.seen.to_int().unwrap_or(-1)).is_some();
                if is_item && !self.is(Mark::Untyped) {
                    self.expect(Sym { register: Some(self.pc.a), ..value });
                }
                self.expect_if_used(value);
                if self.b.constant(value.tag).is_some() && !value.seen.is_nil() {
                    return self.finish_operation(self.pc, value);
                }
                // A site that takes any shape does not pin down what the table inherits from.
                let name = self.constant_name(key).filter(|_| !self.is(Mark::Generic));
                let is_final =
                    !table.shape.has(ShapeId::HAS_META) || name.is_some_and(|name| self.inherits_nothing(table, name));
                if is_final {
                    found = found.or(Some(value));
                } else if !self.guard_nil(value, Reason::KeyPresence) {
                    return self.finish_operation(self.pc, value);
                }
            }
            match self.metamethod(object, Event::Index) {
                Some(handler) if handler.seen.is_function() => {
                    return self.call_metamethod(handler, &[object, key], false);
                }
                Some(handler) => object = handler,
                None if object.seen.tag == Tag::Table => {
                    let value = found.unwrap_or_else(|| self.constant(Value::NIL));
                    return self.finish_operation(self.pc, value);
                }
                None => break,
            }
            if let Some(class) =
                object.seen.as_table().filter(|_| self.is_constant(object) && self.state.shapes.has_room())
            {
                self.state.watch(class);
            }
        }
        Err(Halt::Interpret)
    }

    /// At a site that has seen too many shapes: a lookup that takes any, unless this one ends in a call.
    fn get_in_general(&mut self, table: Sym, key: Sym) -> Option<Sym> {
        let (name, has_meta) = (self.constant_name(key), table_of(table).shape.has(ShapeId::HAS_META));
        let is_plain_item = key.seen.as_int().is_some_and(|index| !table_of(table).get_int(index).is_nil());
        if !self.is(Mark::Generic) || self.is_constant(table) || name.is_none() && !has_meta || is_plain_item {
            return None;
        }
        let Ok(Outcome::Done(seen)) = self.state.index(table.seen, key.seen) else { return None };
        self.expect(table);
        let bits = match name {
            Some(_) => self.b.call(&helpers::GET_FIELD, &[table.bits, key.bits]),
            None => self.b.call(&helpers::GET, &[table.bits, key.tag, key.bits]),
        };
        let value = self.helper_result(bits, seen);
        self.guard_with(Cond::Ne, value.tag, FAILED as i64, Reason::NeedsMetamethod);
        Some(value)
    }

    pub(super) fn put(&mut self, mut object: Sym, key: Sym, value: Sym) -> Flow {
        let name = self.constant_name(key).filter(|_| self.pc.has_inline_cache());
        if key.seen.is_nil() || key.seen.as_float().is_some_and(f64::is_nan) {
            return Err(Halt::Interpret);
        }
        for _ in 0..MAX_CHAIN {
            let is_generic = self.is(Mark::Generic) && !self.is_constant(object) && key.seen.tag != Tag::Int;
            if is_generic && object.seen.as_table().is_some_and(|table| self.state.lacks(table, Event::NewIndex)) {
                self.expect(object);
                match name {
                    Some(_) => self.call_setter(&helpers::SET_FIELD, &[object.bits, key.bits, value.tag, value.bits]),
                    None => self.call_setter(&helpers::SET, &[object.bits, key.tag, key.bits, value.tag, value.bits]),
                }
                return Ok(());
            }
            let handler = self.metamethod(object, Event::NewIndex);
            if object.seen.tag == Tag::Table {
                let is_absent = handler.is_some() && {
                    let old = self.raw_get(object, key);
                    self.guard_nil(old, Reason::KeyPresence)
                };
                if !is_absent {
                    match name.filter(|_| !is_generic) {
                        Some(name) => self.set_raw_field(object, name, value),
                        None => self.raw_set(object, key, value),
                    }
                    return Ok(());
                }
            }
            match handler.ok_or(Halt::Interpret)? {
                handler if handler.seen.is_function() => {
                    return self.call_metamethod(handler, &[object, key, value], false);
                }
                handler => object = handler,
            }
        }
        Err(Halt::Interpret)
    }

    /// Lua's `rawset`, for a key that is neither nil nor NaN.
    pub(super) fn raw_set(&mut self, table: Sym, key: Sym, value: Sym) {
        self.expect(table);
        let has_slot = |name: &Gc<Str>| self.state.shapes[table_of(table).shape].position(*name).is_some();
        if let Some(name) = self.constant_name(key).filter(has_slot).filter(|_| !self.is(Mark::Generic)) {
            return self.set_raw_field(table, name, value);
        }
        let is_new = key.seen.as_number().is_none() && self.state.raw_get(table_of(table), key.seen).is_nil();
        match if is_new { None } else { self.simple_key(table, key) } {
            Some(key) if key.seen.tag == Tag::Int => self.set_raw_item(table, key, value),
            Some(key) => self.set_in_hash(table, key, value),
            None if self.is_held_in_hash(table, key) => self.set_in_hash(table, key, value),
            None => self.set_by_helper(table, key, value),
        }
    }

    pub(super) fn set_by_helper(&mut self, table: Sym, key: Sym, value: Sym) {
        self.call_setter(&helpers::RAW_SET, &[table.bits, key.tag, key.bits, value.tag, value.bits]);
        self.must_poll = self.b.constant(key.tag).is_none_or(|tag| tag == Tag::Str as u64);
    }

    pub(super) fn call_setter(&mut self, helper: &'static Helper, args: &[Ref]) {
        let is_done = self.b.call(helper, args);
        // The helper's operands have been allocated by now, and the exit must not make them again.
        self.snapshot = None;
        self.guard_with(Cond::Ne, is_done, 0, Reason::NeedsMetamethod);
        self.must_poll = true;
    }
}

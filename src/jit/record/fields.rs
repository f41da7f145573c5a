//! Shapes, named fields and metamethods.
//!
//! A field of an ordinary table costs a guard on the shape and a load. A field of a watched table costs nothing: it
//! is assumed to keep its value. Since a shape names its metatable, and that is watched, one guard finds a method.

use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers;
use crate::jit::ir::{Cond, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::table::Extra;
use crate::runtime::{
    Assumption, Event, Gc, Header, Meta, ShapeId, SlotId, Str, Table, Tag, Userdata, Value, type_tag,
};
use crate::stats::{Invalidation, Reason};
use std::mem::offset_of;

pub fn table_of(value: Sym) -> Gc<Table> {
    value.seen.as_table().expect("it was seen to be a table")
}

fn region(key: Gc<Str>) -> Region {
    Region::Field((key.bits() >> 3) as u32)
}

impl Recorder<'_> {
    pub(super) fn load_shape(&mut self, table: Sym) -> Ref {
        self.expect(table);
        self.load(Region::Shape, Width::U32, table.bits, offset_of!(Table, shape))
    }

    pub(super) fn shape_constant(&mut self, shape: ShapeId) -> Ref {
        self.state.shapes[shape].pinned = true;
        self.dependencies.shapes.push(shape);
        self.b.int(shape.0.into())
    }

    pub(super) fn store_shape(&mut self, table: Ref, shape: ShapeId) {
        let shape = self.shape_constant(shape);
        self.store(Region::Shape, Width::U32, table, offset_of!(Table, shape), shape);
    }

    /// Guards that a table has the shape that it has now. If it is watched, that makes it a constant.
    pub(super) fn expect_shape(&mut self, table: Sym) -> ShapeId {
        let shape = table_of(table).shape;
        self.expect(table);
        if shape.has(ShapeId::WATCHED) {
            self.expect_same(table, Reason::ShapeMismatch);
            self.assume(Assumption::Layout(shape.index()), Invalidation::MetatableChanged, b"setmetatable");
        } else {
            let (loaded, expected) = (self.load_shape(table), self.shape_constant(shape));
            self.guard_about(Some(table), Cond::Eq, loaded, expected, Reason::ShapeMismatch);
        }
        shape
    }

    /// Guards that a table's shape has none of `flags`, as it has none now.
    pub(super) fn expect_clear(&mut self, table: Sym, flags: u32) {
        if self.is_constant(table) && table_of(table).shape.has(ShapeId::WATCHED) {
            self.expect_shape(table);
        } else {
            let (shape, flags) = (self.load_shape(table), self.b.int(flags.into()));
            self.guard_about(Some(table), Cond::Clear, shape, flags, Reason::ShapeMismatch);
        }
    }

    pub(super) fn load_extra(&mut self, table: Sym) -> Ref {
        self.load(Region::Layout, Width::U64, table.bits, offset_of!(Table, extra))
    }

    fn slot_holder(&mut self, table: Sym, slot: SlotId) -> (Ref, [usize; 2]) {
        (if slot.is_inline() { table.bits } else { self.load_extra(table) }, [slot.tag_offset(), slot.payload_offset()])
    }

    pub(super) fn store_slot(&mut self, table: Sym, key: Gc<Str>, slot: SlotId, value: Sym) {
        let (holder, offsets) = self.slot_holder(table, slot);
        self.store_value(region(key), holder, offsets, value);
        self.b.barrier(Tag::Table, table.bits, value.tag, value.bits);
    }

    /// `rawget(table, key)` for a constant short string.
    pub(super) fn raw_field(&mut self, table: Sym, key: Gc<Str>) -> Sym {
        let (real, seen) = (table_of(table), self.state.raw_get_field(table_of(table), key));
        // A constant table with functions in it is a module or a class, whatever the script does with it.
        if self.is_constant(table) && seen.is_function() && self.state.shapes.has_room() {
            self.state.watch(real);
        }
        let (id, name) = (self.expect_shape(table), self.constant(key.into()));
        let shape = &self.state.shapes[id];
        let position = shape.position(key);
        let is_fixed =
            shape.watched.as_ref().is_some_and(|watched| position.is_none_or(|position| !watched.mutable[position]));
        match position.map(|position| shape.slot_at(position)) {
            None if id.has(ShapeId::STRING_HASH) => self.hash_value(table, name),
            _ if is_fixed => {
                let reason = match () {
                    () if real == self.state.globals || self.reads_environment() => Invalidation::GlobalChanged,
                    () if seen.is_function() || self.pc.op == crate::bytecode::Op::GetMethod => {
                        Invalidation::MethodChanged
                    }
                    () => Invalidation::FieldChanged,
                };
                self.assume(Assumption::Field(id.index(), key), reason, key.bytes());
                self.constant(seen)
            }
            Some(slot) => {
                let (holder, offsets) = self.slot_holder(table, slot);
                self.load_value(region(key), holder, offsets, seen)
            }
            None => self.constant(Value::NIL),
        }
    }

    /// `GetGlobal` reads a field of any upvalue, but only those of `_ENV` are globals.
    fn reads_environment(&self) -> bool {
        let info = &self.frame.function;
        let name = |index: u8| &info.chunk.strings[info.function.upvalues[index as usize].name as usize];
        self.pc.op == crate::bytecode::Op::GetGlobal && *name(self.pc.b) == *b"_ENV"
    }

    /// `rawset(table, key, value)` for a short string that the source spells out.
    pub(super) fn set_raw_field(&mut self, table: Sym, key: Gc<Str>, value: Sym) {
        let (real, id, name) = (table_of(table), self.expect_shape(table), self.constant(key.into()));
        let (old, slot) = (self.state.raw_get_field(real, key), self.state.shapes[id].slot_of(key));
        let is_free = self.state.is_freely_writable(id, key);
        if !is_free && old.is_identical(value.seen) {
            let current = self.raw_field(table, key);
            self.expect_same(current, Reason::ValueChanged);
            self.expect_same(value, Reason::ValueChanged);
            return;
        }
        // Replacing a watched value makes its slot mutable as this runs.
        let becomes_free = !old.is_nil() && !key.is_event();
        match slot {
            Some(slot) if is_free || becomes_free => return self.store_slot(table, key, slot, value),
            None if id.has(ShapeId::STRING_HASH) && is_free => return self.set_in_hash(table, name, value),
            None if is_free && self.state.can_add_field(id) => {
                let (shape, slot) = self.state.with_field(real, key);
                if real.has_room_for(slot) && slot != SlotId::overflow(0) {
                    let capacity = match self.slot_holder(table, slot).0 {
                        holder if slot.is_inline() => {
                            self.load(Region::Fixed, Width::U8, holder, offset_of!(Header, capacity))
                        }
                        holder => self.load(Region::Layout, Width::U32, holder, offset_of!(Extra, slot_capacity)),
                    };
                    self.guard_with(Cond::Above, capacity, slot.index() as i64, Reason::TableGrew);
                    self.store_shape(table.bits, shape);
                    return self.store_slot(table, key, slot, value);
                }
            }
            _ => {}
        }
        self.call_setter(&helpers::SET_FIELD, &[table.bits, name.bits, value.tag, value.bits]);
    }

    /// The metatable of a value, or the class that stands for it.
    pub(super) fn metatable(&mut self, value: Sym) -> (Meta, Option<Sym>) {
        self.expect(value);
        let (meta, own) = match value.seen.as_table() {
            Some(table) if !table.shape.has(ShapeId::HAS_META) => {
                self.expect_clear(value, ShapeId::HAS_META);
                (Meta::None, None)
            }
            Some(_) => {
                let shape = self.expect_shape(value);
                let meta = self.state.shapes[shape].meta;
                (meta, (meta == Meta::PerTable).then(|| (self.load_extra(value), offset_of!(Extra, metatable))))
            }
            None if value.seen.tag == Tag::Userdata => {
                (Meta::PerTable, Some((value.bits, offset_of!(Userdata, metatable))))
            }
            None if self.state.varying_metatables[type_tag(value.seen.tag) as usize] => {
                let offset = offset_of!(crate::runtime::State, type_metatables) + 8 * type_tag(value.seen.tag) as usize;
                (Meta::PerTable, Some((Ref::STATE, offset)))
            }
            None => {
                let assumption = Assumption::TypeMetatable(type_tag(value.seen.tag));
                self.assume(assumption, Invalidation::MetatableChanged, value.seen.type_name().as_bytes());
                (self.state.meta_of(value.seen), None)
            }
        };
        let seen = self.state.meta_of(value.seen).table();
        let Some((holder, offset)) = own else { return (meta, seen.map(|table| self.constant(table.into()))) };
        let bits = self.load(Region::Layout, Width::U64, holder, offset);
        if value.seen.as_table().is_none_or(|table| table.shape.has(ShapeId::WATCHED)) {
            self.guard_with(Cond::Ne.when(seen.is_some()), bits, 0, Reason::ShapeMismatch);
        }
        (meta, seen.map(|table| Sym { seen: table.into(), ..self.typed(Tag::Table, bits) }))
    }

    /// The metamethod of a value for `event`, with its type guarded.
    pub(super) fn metamethod(&mut self, value: Sym, event: Event) -> Option<Sym> {
        self.expect(value);
        let name = self.state.event_name(event);
        if event != Event::Index && !self.state.is_in_use(event) {
            self.assume(Assumption::Unused(event), Invalidation::MetamethodAppeared, name.bytes());
            return None;
        } else if self.is(Mark::Generic)
            && value.seen.as_table().is_some_and(|table| table.shape.has(ShapeId::HAS_META))
        {
            let (table, key) = (value.bits, self.b.int(event as i64));
            let bits = self.b.call(&helpers::METAMETHOD, &[table, key]);
            let seen = self.state.metamethod(value.seen, event);
            let handler = self.helper_result(bits, seen);
            self.expect_for(handler, Reason::NeedsMetamethod);
            return (!seen.is_nil()).then_some(handler);
        }
        let handler = match self.metatable(value) {
            (Meta::Index(_), class) => class.filter(|_| event == Event::Index),
            (_, metatable) => metatable.map(|metatable| self.raw_field(metatable, name)),
        };
        handler.inspect(|&handler| self.expect_for(handler, Reason::ShapeMismatch));
        handler.filter(|handler| !handler.seen.is_nil())
    }

    pub(super) fn handler_of_either(&mut self, event: Event, left: Sym, right: Sym) -> Option<Sym> {
        self.metamethod(left, event).or_else(|| self.metamethod(right, event))
    }

    pub(super) fn binary_metamethod(&mut self, event: Event, left: Sym, right: Sym) -> Flow {
        let handler = self.handler_of_either(event, left, right).ok_or(Halt::Interpret)?;
        self.call_metamethod(handler, &[left, right], false)
    }
}

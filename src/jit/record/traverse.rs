//! `pairs`. The loop's cursor says where the last step ended, so no key is looked up: a step is a bounds check and a
//! load, in whichever part of the table it has come to. Skipping a hole takes a helper.

use super::arrays::{ENTRY_VALUE, in_entry};
use super::fields::table_of;
use super::guards::access;
use super::index::spare;
use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::table::{Entry, Extra, Position};
use crate::runtime::{ShapeId, SlotId, Tag, Value};
use crate::stats::Reason::{self, TraversalMoved};
use std::mem::offset_of;

/// A step of a traversal: the new position, and the key and value there.
type Moved = (Ref, [Sym; 2]);

impl Recorder<'_> {
    pub(super) fn traverse(&mut self, table: Sym, key: Sym, cursor: Sym) -> Flow {
        let (real, is_first) = (table_of(table), cursor.seen.is_nil());
        let hint = Position(if is_first { 0 } else { cursor.seen.bits });
        let here = self.state.position_of(real, key.seen, hint).map_err(|_| Halt::Interpret)?;
        let found = self.state.next_after(real, here);
        let (there, seen) = found.map_or((None, [Value::NIL; 2]), |(there, key, value)| (Some(there.0), [key, value]));
        self.expect(table);
        self.expect_for(cursor, TraversalMoved);
        let position = if is_first { self.b.int(0) } else { cursor.bits };
        if is_first && here == hint {
            self.guard_nil(key, TraversalMoved);
        }
        let is_simple = here == hint && !self.is(Mark::Generic);
        let moved = is_simple.then(|| self.step_inline(table, position, here.0, there, seen)).flatten();
        let (next, results) = moved.unwrap_or_else(|| self.next_by_helper(table, key, position, seen));
        let cursor = self.typed(Tag::Cursor, next);
        self.set(self.pc.a + 3, cursor);
        self.set_results(self.at(self.pc.a + 4), &results, self.pc.c);
        Ok(())
    }

    pub(super) fn next_by_helper(&mut self, table: Sym, key: Sym, hint: Ref, seen: [Value; 2]) -> Moved {
        let next = self.b.call(&helpers::NEXT, &[table.bits, key.tag, key.bits, hint]);
        self.guard_with(Cond::Ge, next, 0, Reason::LibraryFailed);
        (next, [0, 1].map(|index| self.load_value(Region::Volatile, Ref::STATE, spare(index), seen[index])))
    }

    /// The step from `position`, which is now `here`, to `there` or to the end, if nothing lies between.
    fn step_inline(
        &mut self,
        table: Sym,
        position: Ref,
        here: u64,
        there: Option<u64>,
        seen: [Value; 2],
    ) -> Option<Moved> {
        let real = table_of(table);
        let (shape, end) = (&self.state.shapes[real.shape], Position::HASH + u64::from(real.extra.count));
        let (slots, inline) = (shape.keys.len() as u64, shape.inline as u64);
        // The end of one part is as good as the start of the next.
        let (mut from, wanted) = (here, there.map_or(end, |there| there - 1));
        let leaves_array = from != wanted && from == u64::from(real.len) && real.get_int(0).is_nil();
        from = if leaves_array { Position::SLOTS } else { from };
        let leaves_slots = from != wanted && from == Position::SLOTS + slots;
        from = if leaves_slots { Position::HASH } else { from };
        // Slots are stepped through inline only while the loop has met a single shape.
        let needs_shape = from >> 32 == 1 || leaves_slots && slots > 0;
        if from != wanted
            || needs_shape && (real.shape.has(ShapeId::WATCHED) || inline < slots || self.is(Mark::Untyped))
        {
            return None;
        }
        let mut position = position;
        if leaves_array {
            let (length, zero) = (self.array_length(table), self.b.int(0));
            self.guard(Cond::Eq, position, length, TraversalMoved);
            let item = self.load_item(table, zero, Value::NIL);
            self.guard_nil(item, TraversalMoved);
            position = self.b.int(Position::SLOTS as i64);
        }
        if needs_shape {
            self.expect_shape(table);
        } else if leaves_slots {
            let shape = self.load_shape(table);
            self.guard_with(Cond::Clear, shape, ShapeId::HAS_SLOTS.into(), TraversalMoved);
        }
        if leaves_slots {
            self.guard_with(Cond::Eq, position, (Position::SLOTS + slots) as i64, TraversalMoved);
            position = self.b.int(Position::HASH as i64);
        }
        let index = self.b.binary_with(Binary::Sub, position, (from >> 32 << 32) as i64);
        let next = self.b.binary_with(Binary::Add, position, 1);
        let [key, value] = match from >> 32 {
            _ if there.is_none() => {
                let count = self.entry_count(table);
                self.guard(Cond::Eq, index, count, TraversalMoved);
                return Some((position, [self.constant(Value::NIL); 2]));
            }
            0 => {
                let length = self.array_length(table);
                self.guard(Cond::Below, index, length, TraversalMoved);
                [self.typed(Tag::Int, next), self.load_item(table, next, seen[1])]
            }
            1 => self.slot_by_index(table, index, seen[1]),
            _ => self.entry_by_index(table, index, seen),
        };
        self.guard_nil(value, TraversalMoved);
        Some((next, [key, value]))
    }

    fn slot_by_index(&mut self, table: Sym, index: Ref, seen: Value) -> [Sym; 2] {
        let keys = &self.state.shapes[table_of(table).shape].keys;
        let (count, keys) = (keys.len(), keys.as_ptr());
        self.guard_with(Cond::Below, index, count as i64, TraversalMoved);
        let keys = self.b.int(keys as i64);
        let key = self.b.load(access(Region::Fixed, Width::U64, 0), keys, index);
        // Slots lie in groups of eight. They may be any field's, so they are always read afresh.
        let group = self.b.binary_with(Binary::And, index, if count <= 8 { 0 } else { !7 });
        let object = self.b.materialize(table.bits);
        let [tags, payloads] = [Binary::AddWords, Binary::Add].map(|op| self.b.binary(op, object, group));
        let tag = self.b.load(access(Region::Volatile, Width::U8, SlotId::inline(0).tag_offset()), tags, index);
        let bits =
            self.b.load(access(Region::Volatile, Width::U64, SlotId::inline(0).payload_offset()), payloads, index);
        [self.typed(Tag::Str, key), Sym { tag, bits, seen, register: None }]
    }

    fn entry_count(&mut self, table: Sym) -> Ref {
        let extra = self.load_extra(table);
        self.load(Region::Layout, Width::U32, extra, offset_of!(Extra, count))
    }

    fn entry_by_index(&mut self, table: Sym, index: Ref, [key, value]: [Value; 2]) -> [Sym; 2] {
        let (count, extra) = (self.entry_count(table), self.load_extra(table));
        self.guard(Cond::Below, index, count, TraversalMoved);
        let entries = self.load(Region::Layout, Width::U64, extra, offset_of!(Extra, entries));
        let words = self.b.binary_with(Binary::Mul, index, size_of::<Entry>() as i64 / 8);
        let start = self.b.binary(Binary::AddWords, entries, words);
        let end = self.b.binary_with(Binary::Add, start, size_of::<Entry>() as i64);
        let key_offsets = in_entry(offset_of!(Entry, key_tag), offset_of!(Entry, key_bits));
        [
            self.load_value(Region::Layout, end, key_offsets, key),
            self.load_value(Region::Entry, end, ENTRY_VALUE, value),
        ]
    }
}

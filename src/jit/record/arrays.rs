//! Making tables, and their array and hash parts.

use super::fields::table_of;
use super::guards::access;
use super::{Flow, Halt, Recorder, Sym};
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::heap::cell_size;
use crate::runtime::table::{Entry, Extra, HASH_MULTIPLIER, Layout, NO_ARRAY, NO_EXTRA, hash_of};
use crate::runtime::{Header, SlotId, Str, Table, Tag, Value};
use crate::stats::Reason;
use std::mem::offset_of;

/// Where the parts of an entry lie, from its end.
pub const fn in_entry(tag: usize, bits: usize) -> [usize; 2] {
    [tag.wrapping_sub(size_of::<Entry>()), bits.wrapping_sub(size_of::<Entry>())]
}

pub const ENTRY_VALUE: [usize; 2] = in_entry(offset_of!(Entry, value_tag), offset_of!(Entry, value_bits));

impl Recorder<'_> {
    pub(super) fn new_table(&mut self) -> Flow<Sym> {
        let layout = self.state.site(self.frame.function.proto, self.pc).map_err(|_| Halt::Interpret)?.settle();
        Ok(self.table_with(layout))
    }

    pub(super) fn new_data(&mut self) -> Sym {
        let (proto, start) = (self.constant(self.frame.function.proto.into()).bits, self.b.int(self.pc.d.into()));
        let table = self.b.call(&helpers::NEW_DATA, &[proto, start]);
        self.guard_with(Cond::Ne, table, 0, Reason::LibraryFailed);
        self.must_poll = true;
        self.typed(Tag::Table, table)
    }

    pub(super) fn table_with(&mut self, layout: Layout) -> Sym {
        let table = self.new_object(cell_size(layout.class.into()));
        let array = match layout.items {
            0 => self.b.int(NO_ARRAY.as_ptr() as i64),
            _ => self.b.binary_with(Binary::Add, table, layout.array_offset() as i64),
        };
        let constants = [
            (Region::Layout, Width::U8, offset_of!(Header, flags), 0),
            (Region::Fixed, Width::U8, offset_of!(Header, capacity), layout.slots.into()),
            (Region::Length, Width::U32, offset_of!(Table, len), 0),
            (Region::Layout, Width::U32, offset_of!(Table, capacity), layout.items.into()),
            (Region::Layout, Width::U64, offset_of!(Table, extra), &raw const NO_EXTRA as i64),
        ];
        for (region, width, offset, value) in constants {
            let value = self.b.int(value);
            self.store(region, width, table, offset, value);
        }
        self.store(Region::Layout, Width::U64, table, offset_of!(Table, array), array);
        self.store_shape(table, layout.shape);
        let (table, nil, zero) = (self.typed(Tag::Table, table), self.constant(Value::NIL), self.b.int(0));
        for (index, key) in self.state.shapes[layout.shape].keys.clone().into_iter().enumerate() {
            self.store_slot(table, key, SlotId::inline(index), nil);
        }
        if layout.items > 0 {
            self.store_item(table, zero, nil);
        }
        table
    }

    pub(super) fn init_field(&mut self) -> Flow {
        let (table, value) = (self.register(self.pc.b), self.register(self.pc.a));
        table.seen.as_table().filter(|table| table.header.capacity > self.pc.c).ok_or(Halt::Interpret)?;
        self.expect(table);
        let capacity = self.load(Region::Fixed, Width::U8, table.bits, offset_of!(Header, capacity));
        self.guard_with(Cond::Above, capacity, self.pc.c.into(), Reason::ShapeMismatch);
        self.store_slot(table, self.pc.string(), SlotId::inline(self.pc.c.into()), value);
        Ok(())
    }

    pub(super) fn set_list(&mut self) -> Flow {
        let (table, first, start) = (self.register(self.pc.a), self.at(self.pc.a) + 1, i64::from(self.pc.d));
        let real = table.seen.as_table().ok_or(Halt::Interpret)?;
        self.expect(table);
        if self.is_open(first, self.pc.b) {
            let (address, count) = self.run_from(first, self.pc.b).rest.expect("it is open");
            let start = self.b.int(start);
            self.call_setter(&helpers::SET_LIST, &[table.bits, start, address, count]);
            return Ok(());
        }
        let count = self.fixed_length(first, self.pc.b);
        let last = start + count as i64 - 1;
        if count == 0 {
            return Ok(());
        } else if real.length() + 1 != start
            || last >= real.capacity.into()
            || real.header.flags & Table::INT_HASH != 0
            || self.is(Mark::Generic) && self.real(first + count as i32 - 1).get().is_nil()
        {
            self.flush_from(first);
            let args = [table.bits, self.b.int(start), self.address_of(first), self.b.int(count as i64)];
            self.call_setter(&helpers::SET_LIST, &args);
            return Ok(());
        }
        let (mut items, length) = (self.slot_run(first, count), self.array_length(table));
        self.guard_with(Cond::Eq, length, start - 1, Reason::IndexOutOfBounds);
        // Nils at the end are left out of the array.
        while items.pop_if(|item| self.guard_nil(*item, Reason::KeyPresence)).is_some() {}
        let end = self.b.int(start - 1 + items.len() as i64);
        self.extend_array(table, end);
        for (index, item) in (start..).zip(items) {
            let index = self.b.int(index);
            self.store_item(table, index, item);
        }
        Ok(())
    }

    pub(super) fn array_length(&mut self, table: Sym) -> Ref {
        self.expect(table);
        self.load(Region::Length, Width::U32, table.bits, offset_of!(Table, len))
    }

    pub(super) fn store_length(&mut self, table: Sym, length: Ref) {
        self.store(Region::Length, Width::U32, table.bits, offset_of!(Table, len), length);
    }

    fn array_capacity(&mut self, table: Sym) -> Ref {
        self.load(Region::Layout, Width::U32, table.bits, offset_of!(Table, capacity))
    }

    /// Where the array's tags and payloads start.
    fn array_parts(&mut self, table: Sym) -> (Ref, Ref) {
        let (payloads, capacity) =
            (self.load(Region::Layout, Width::U64, table.bits, offset_of!(Table, array)), self.array_capacity(table));
        (self.b.binary(Binary::AddWords, payloads, capacity), payloads)
    }

    /// `index` is known to be within the array.
    pub(super) fn load_item(&mut self, table: Sym, index: Ref, seen: Value) -> Sym {
        let (tags, payloads) = self.array_parts(table);
        let tag = self.b.load(access(Region::Item, Width::U8, 0), tags, index);
        Sym { tag, bits: self.b.load(access(Region::Item, Width::U64, 0), payloads, index), seen, register: None }
    }

    pub(super) fn store_item(&mut self, table: Sym, index: Ref, value: Sym) {
        let (tags, payloads) = self.array_parts(table);
        self.b.store(access(Region::Item, Width::U8, 0), tags, index, value.tag);
        if self.has_payload(value.tag) {
            self.b.store(access(Region::Item, Width::U64, 0), payloads, index, value.bits);
        }
        self.b.barrier(Tag::Table, table.bits, value.tag, value.bits);
    }

    /// Guards that the array can be lengthened to `length` by storing items, and sets that length.
    fn extend_array(&mut self, table: Sym, length: Ref) {
        let capacity = self.array_capacity(table);
        self.guard(Cond::Below, length, capacity, Reason::TableGrew);
        let flags = self.load(Region::Layout, Width::U8, table.bits, offset_of!(Header, flags));
        self.guard_with(Cond::Clear, flags, Table::INT_HASH.into(), Reason::TableGrew);
        self.store_length(table, length);
    }

    /// Guards that an integer key is on the side of the array's end that it is on now. Says whether it is inside.
    fn is_in_array(&mut self, table: Sym, key: Sym) -> bool {
        let (length, is_inside) = (self.array_length(table), table_of(table).item(key.seen.bits as i64).is_some());
        self.guard_about(Some(table), Cond::NotAbove.when(is_inside), key.bits, length, Reason::IndexOutOfBounds);
        is_inside
    }

    /// `rawget(table, key)` for an integer.
    pub(super) fn raw_item(&mut self, table: Sym, key: Sym) -> Sym {
        if self.is_in_array(table, key) {
            return self.load_item(table, key.bits, table_of(table).get_int(key.seen.bits as i64));
        } else if table_of(table).header.flags & Table::INT_HASH != 0 {
            return self.hash_value(table, key);
        }
        let flags = self.load(Region::Layout, Width::U8, table.bits, offset_of!(Header, flags));
        self.guard_with(Cond::Clear, flags, Table::INT_HASH.into(), Reason::KeyPresence);
        self.constant(Value::NIL)
    }

    /// `rawset(table, key, value)` for an integer.
    pub(super) fn set_raw_item(&mut self, table: Sym, key: Sym, value: Sym) {
        let (real, index, length) = (table_of(table), key.seen.bits as i64, self.array_length(table));
        let can_append =
            index < real.capacity.into() && real.header.flags & Table::INT_HASH == 0 && !value.seen.is_nil();
        if index == real.length() + 1 && can_append {
            let next = self.b.binary_with(Binary::Add, length, 1);
            self.guard_about(Some(table), Cond::Eq, key.bits, next, Reason::IndexOutOfBounds);
            self.guard_nil(value, Reason::KeyPresence);
            self.extend_array(table, key.bits);
        } else if real.item(index).is_none() {
            self.is_in_array(table, key);
            return self.set_in_hash(table, key, value);
        } else if real.capacity == 0 || index == real.length() && value.seen.is_nil() && !can_pop(real) {
            return self.set_by_helper(table, key, value);
        } else if index == real.length() && value.seen.is_nil() {
            self.guard(Cond::Eq, key.bits, length, Reason::IndexOutOfBounds);
            self.guard_nil(value, Reason::KeyPresence);
            return self.pop_item(table);
        } else {
            self.is_in_array(table, key);
            // Only item 0 can be in range without being there, and only a nil at the end changes the length.
            let old = self.load_item(table, key.bits, Value::NIL);
            if [key.bits, old.tag].iter().all(|&part| self.b.constant(part).is_none_or(|bits| bits == 0)) {
                let capacity = self.array_capacity(table);
                self.guard_with(Cond::Ne, capacity, 0, Reason::TableGrew);
            }
            if value.seen.is_nil() {
                self.guard(Cond::Ne, key.bits, length, Reason::IndexOutOfBounds);
            } else {
                self.guard_nil(value, Reason::KeyPresence);
            }
        }
        self.store_item(table, key.bits, value);
    }

    /// Removes the last item of an array of which [`can_pop`] holds.
    pub(super) fn pop_item(&mut self, table: Sym) {
        let (length, one) = (self.array_length(table), self.b.int(1));
        self.guard_with(Cond::Ne, length, 0, Reason::IndexOutOfBounds);
        let shorter = self.b.binary_with(Binary::Sub, length, 1);
        let (last, is_emptied) = (self.load_item(table, shorter, Value::NIL), self.b.compare(Cond::Eq, length, one));
        let is_border = self.b.binary(Binary::Or, last.tag, is_emptied);
        self.guard_with(Cond::Ne, is_border, 0, Reason::KeyPresence);
        self.store_length(table, shorter);
    }

    /// The end of the entry for a key whose tag is known: an integer, a short string or an object.
    fn probe(&mut self, table: Sym, key: Sym) -> Ref {
        let hash = match self.b.constant(key.bits) {
            // The mask covers the top bits. Fixing them gives every constant hash the same size in the code.
            Some(bits) => self.b.int((hash_of(Value::new(key.seen.tag, bits)) as i32 & 0x3fff_ffff | i32::MIN).into()),
            None if key.seen.tag == Tag::Str => self.load(Region::Fixed, Width::U32, key.bits, offset_of!(Str, hash)),
            None => {
                let high = self.b.binary_with(Binary::Shr, key.bits, 32);
                let folded = self.b.binary(Binary::Xor, key.bits, high);
                let product = self.b.binary_with(Binary::Mul, folded, HASH_MULTIPLIER as i64);
                self.b.binary_with(Binary::Shr, product, 32)
            }
        };
        let extra = self.load_extra(table);
        let entries = self.load(Region::Layout, Width::U64, extra, offset_of!(Extra, entries));
        let mask = self.load(Region::Layout, Width::I32, extra, offset_of!(Extra, mask));
        let bucket = self.b.binary(Binary::Or, mask, hash);
        let link = self.b.load(access(Region::Layout, Width::U32, 0), entries, bucket);
        self.b.probe(key.seen.tag, entries, link, key.bits)
    }

    pub(super) fn hash_value(&mut self, table: Sym, key: Sym) -> Sym {
        let entry = self.probe(table, key);
        self.load_value(Region::Entry, entry, ENTRY_VALUE, table_of(table).get_from_hash(key.seen))
    }

    /// Replaces a value inline. Adding a key takes a helper.
    pub(super) fn set_in_hash(&mut self, table: Sym, key: Sym, value: Sym) {
        if table_of(table).get_from_hash(key.seen).is_nil() {
            return self.set_by_helper(table, key, value);
        }
        let (old, entry) = (self.hash_value(table, key), self.probe(table, key));
        self.guard_nil(old, Reason::KeyPresence);
        self.store_value(Region::Entry, entry, ENTRY_VALUE, value);
        self.b.barrier(Tag::Table, table.bits, value.tag, value.bits);
    }
}

/// Whether removing the last item shortens the array by just one.
pub fn can_pop(table: crate::runtime::Gc<Table>) -> bool {
    table.len == 1 || table.len > 1 && !table.get_int(table.length() - 1).is_nil()
}

//! Raw reads and writes of any key: which part of a table it belongs to.

use super::shape::{Edge, MAX_SHARED_KEYS, MAX_WATCHED_KEYS};
use super::{FieldEntry, Meta, ShapeId, SlotId, Table};
use crate::bytecode::arith;
use crate::runtime::{Assumption, Error, Event, Gc, Heap, Result, State, Str, Tag, Value};

impl Gc<Table> {
    #[inline(always)]
    pub fn get_from_hash(self, key: Value) -> Value {
        self.extra.find_identical(key).map_or(Value::NIL, |entry| entry.place().get())
    }

    #[inline(always)]
    pub fn get_int(self, key: i64) -> Value {
        match self.item(key) {
            Some(place) => place.get(),
            None => self.get_from_hash(key.into()),
        }
    }

    #[inline]
    pub fn set_int(self, heap: &mut Heap, key: i64, value: Value) -> Result<()> {
        heap.barrier(self.into(), value);
        if key as u64 <= u64::from(self.len) {
            if self.capacity == 0 {
                self.reserve(heap, 5)?;
            }
            self.item_place(key as usize).set(value);
            if value.is_nil() {
                self.note_removal();
            }
            Ok(())
        } else if key == self.length() + 1 {
            if value.is_nil() || self.try_push(value) { Ok(()) } else { self.push(heap, value) }
        } else if self.may_bridge(key) && !value.is_nil() && self.extra.find_identical(key.into()).is_none() {
            self.widen(heap, key as usize)?;
            self.item_place(key as usize).set(value);
            self.settle(heap)
        } else {
            self.set_in_hash(heap, key.into(), value)
        }
    }
}

impl State {
    /// The form in which a key is stored, so that equal keys other than long strings are identical.
    #[inline(always)]
    pub(super) fn normal_key(&self, key: Value) -> Value {
        match key.tag {
            Tag::Float => arith::float_to_int(f64::from_bits(key.bits)).map_or(key, Value::from),
            Tag::Nil | Tag::False | Tag::True => Value::new(key.tag, 0),
            Tag::Str => {
                self.ensure_hash(Gc::from_bits(key.bits));
                key
            }
            _ => key,
        }
    }

    /// Lua's `rawget`.
    #[inline]
    pub fn raw_get(&mut self, table: Gc<Table>, key: Value) -> Value {
        if let Some(string) = key.as_str().filter(|string| string.is_short()) {
            return self.raw_get_field(table, string);
        }
        let key = self.normal_key(key);
        match key.as_int() {
            Some(int) => table.get_int(int),
            None => table.extra.find(key).map_or(Value::NIL, |entry| entry.place().get()),
        }
    }

    /// `key` is short.
    #[inline(always)]
    pub fn raw_get_field(&mut self, table: Gc<Table>, key: Gc<Str>) -> Value {
        match self.own_slot(table.shape, key) {
            Some(slot) => table.slot(slot).get(),
            None => table.get_from_hash(key.into()),
        }
    }

    /// Lua's `rawset`. A new string key goes to the hash: one that is computed suggests a dictionary.
    #[inline]
    pub fn raw_set(&mut self, table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        if let Some(string) = key.as_str().filter(|string| string.is_short()) {
            return self.set_short(table, string, value, false);
        }
        let key = self.normal_key(key);
        match key.tag {
            Tag::Int => table.set_int(&mut self.heap, key.bits as i64, value),
            Tag::Nil => Err(Error::runtime("table index is nil")),
            Tag::Float if f64::from_bits(key.bits).is_nan() => Err(Error::runtime("table index is NaN")),
            _ => {
                self.heap.barrier(table.into(), value);
                table.set_in_hash(&mut self.heap, key, value)
            }
        }
    }

    /// Stores under a short string that the source spells out. A new one gets a slot.
    #[inline]
    pub fn raw_set_field(&mut self, table: Gc<Table>, key: Gc<Str>, value: Value) -> Result<()> {
        self.set_short(table, key, value, true)
    }

    /// `rawget(table, name)`, for libraries.
    pub fn field(&mut self, table: Gc<Table>, name: &str) -> Value {
        let key = self.name(name);
        self.raw_get(table, key.into())
    }

    /// `rawset(table, name, value)`, for libraries. The name is short.
    pub fn set_field(&mut self, table: Gc<Table>, name: &str, value: impl Into<Value>) -> Result<()> {
        let key = self.name(name);
        self.raw_set_field(table, key, value.into())
    }

    #[inline]
    fn set_short(&mut self, mut table: Gc<Table>, key: Gc<Str>, value: Value, wants_slot: bool) -> Result<()> {
        self.heap.barrier(table.into(), value);
        self.note_key(key);
        let shape = table.shape;
        if shape.has(ShapeId::WATCHED) && !self.is_freely_writable(shape, key) {
            return self.set_watched(table, key, value);
        } else if let Some(slot) = self.own_slot(shape, key) {
            table.slot(slot).set(value);
            return Ok(());
        } else if !shape.has(ShapeId::STRING_HASH) {
            // Storing nil adds the field too, so that objects come out alike whatever their constructor was given.
            if wants_slot && self.can_add_field(shape) {
                return self.add_field(table, key, value);
            } else if value.is_nil() {
                return Ok(());
            }
            table.shape = self.with_string_hash(shape);
        }
        table.set_in_hash(&mut self.heap, key.into(), value)
    }

    pub fn with_string_hash(&mut self, shape: ShapeId) -> ShapeId {
        self.shapes.follow(&mut self.heap, shape, Edge::StringHash)
    }

    pub fn with_meta(&mut self, shape: ShapeId, meta: Meta) -> ShapeId {
        self.shapes.follow(&mut self.heap, shape, Edge::Meta(meta))
    }

    /// The shape that `table` would have with one more field, and the field's slot.
    pub fn with_field(&mut self, table: Gc<Table>, key: Gc<Str>) -> (ShapeId, SlotId) {
        let inline = self.shapes[table.shape].fits_inline(table.header.capacity);
        let id = self.shapes.follow(&mut self.heap, table.shape, Edge::Field(key, inline));
        (id, self.shapes[id].slot_at(self.shapes[id].keys.len() - 1))
    }

    pub fn can_add_field(&self, shape: ShapeId) -> bool {
        let most = if shape.has(ShapeId::WATCHED) { MAX_WATCHED_KEYS } else { MAX_SHARED_KEYS };
        !shape.has(ShapeId::STRING_HASH) && self.shapes[shape].keys.len() < most && self.shapes.has_room()
    }

    fn add_field(&mut self, mut table: Gc<Table>, key: Gc<Str>, value: Value) -> Result<()> {
        let (from, shape) = (table.shape, &self.shapes[table.shape]);
        if !shape.fits_inline(table.header.capacity) {
            table.own_extra(&mut self.heap, shape.keys.len() - shape.inline + 1)?;
        }
        let (to, slot) = self.with_field(table, key);
        table.shape = to;
        table.slot(slot).set(value);
        // Whether the first overflow slot is needed depends on the table, not on its shape.
        if slot != SlotId::overflow(0) && !from.has(ShapeId::WATCHED) && self.surely_lacks(from, Event::NewIndex) {
            let entry = self.field_entry(from, key);
            if entry.holder <= FieldEntry::UNKNOWN {
                (entry.extended, entry.holder_slot) = (to, slot);
            }
        }
        Ok(())
    }

    /// Adds a field that the cache has seen added before, to a table without `__newindex`.
    #[inline(always)]
    pub fn try_add_field(&mut self, mut table: Gc<Table>, key: Gc<Str>, value: Value) -> bool {
        let epoch = self.fields.epoch;
        let entry = *self.fields.entry(table.shape, key);
        let known = entry.key == key.bits() && entry.shape == table.shape && entry.epoch == epoch;
        if !known || entry.extended.0 == 0 || !table.has_room_for(entry.holder_slot) {
            return false;
        }
        table.shape = entry.extended;
        table.slot(entry.holder_slot).set(value);
        self.heap.barrier(table.into(), value);
        true
    }

    #[inline(never)]
    fn set_watched(&mut self, mut table: Gc<Table>, key: Gc<Str>, value: Value) -> Result<()> {
        let id = table.shape;
        let position = self.shapes[id].position(key);
        let old = self.raw_get_field(table, key);
        if old.is_identical(value) {
            return Ok(());
        }
        self.break_assumption(Assumption::Field(id.index(), key));
        let watched = self.shapes[id].watched.as_mut().expect("the shape is watched");
        let is_event = key.is_event();
        if is_event {
            watched.absent_events = 0;
        }
        if (is_event || position.is_none() && !id.has(ShapeId::STRING_HASH)) && std::mem::take(&mut watched.cached) {
            self.fields.expire();
        }
        if let Some(position) = position {
            watched.mutable[position] |= !old.is_nil();
            table.slot(self.shapes[id].slot_at(position)).set(value);
            return Ok(());
        } else if self.can_add_field(id) {
            return self.add_field(table, key, value);
        } else if !id.has(ShapeId::STRING_HASH) {
            self.break_assumption(Assumption::Layout(id.index()));
            table.shape = self.with_string_hash(id);
        }
        table.set_in_hash(&mut self.heap, key.into(), value)
    }

    /// Whether stores under this key may skip the checks that a watched table makes. Nothing is assumed of a slot
    /// whose value has been replaced, nor of the hash.
    #[inline]
    pub fn is_freely_writable(&self, id: ShapeId, key: Gc<Str>) -> bool {
        let shape = &self.shapes[id];
        shape.watched.as_ref().is_none_or(|watched| {
            shape.position(key).map_or(id.has(ShapeId::STRING_HASH), |position| watched.mutable[position])
                && !key.is_event()
        })
    }

    /// Gives `table` a shape of its own. String keys at the front of its hash become slots, which keeps the order
    /// of iteration.
    pub fn watch(&mut self, mut table: Gc<Table>) {
        if table.shape.has(ShapeId::WATCHED) {
            return;
        }
        let had_string_hash = table.shape.has(ShapeId::STRING_HASH);
        table.shape = self.shapes.watched_copy(&mut self.heap, table.shape);
        if !had_string_hash {
            return;
        }
        let short_key = |entry: Gc<super::Entry>| entry.key().as_str().filter(|key| key.is_short());
        let mut entries = (0..table.extra.count as usize).peekable();
        while let Some(&index) = entries.peek() {
            let mut entry = table.extra.entry(index);
            let value = entry.place().get();
            match short_key(entry) {
                Some(key) if self.can_add_field(table.shape) && self.add_field(table, key, value).is_ok() => {
                    // A traversal that has stopped at this entry must find its key again.
                    (entry.key_tag, entry.value_tag) = (Tag::DeadKey, Tag::Nil);
                }
                // A traversal may have stopped at any other entry, even one that has been deleted.
                None if entry.key_tag == Tag::DeadKey => {}
                _ => break,
            }
            entries.next();
        }
        if entries.any(|index| short_key(table.extra.entry(index)).is_some()) {
            table.shape = self.with_string_hash(table.shape);
        }
    }
}

//! The field cache: what a lookup of a short string in a table of some shape comes to.
//!
//! An instruction's own inline cache remembers one shape. This one serves everything else: sites that see many
//! shapes, computed keys, inherited methods, and stores that add a field.

use super::{Meta, ShapeId, SlotId, Table};
use crate::runtime::{Event, Gc, State, Str, Value};

const ENTRIES: usize = 2048;
/// Stands for the shape of strings, which have none. No table has it.
const STRINGS: ShapeId = ShapeId(u32::MAX);

/// Where a key's value comes from if the table itself has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inherited {
    Nothing,
    /// From this slot of a watched table, if that is not nil.
    Slot(Gc<Table>, SlotId),
    /// It takes a full lookup to tell.
    Unknown,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct FieldEntry {
    pub key: u64,
    pub shape: ShapeId,
    /// The table's own slot, or [`SlotId::NONE`].
    pub own: SlotId,
    pub holder_slot: SlotId,
    /// Unless this is the cache's epoch, only an `own` slot can be trusted.
    pub epoch: u32,
    /// The shape after adding the key in inline slot `holder_slot`, once a store has found that out. Else 0.
    pub extended: ShapeId,
    /// The address of the table that the value is inherited from, or one of the two constants below.
    pub holder: u64,
}

impl FieldEntry {
    pub const NOTHING: u64 = 0;
    pub const UNKNOWN: u64 = 1;
    const EMPTY: FieldEntry = FieldEntry {
        key: 0,
        shape: ShapeId(0),
        own: SlotId(0),
        holder_slot: SlotId(0),
        epoch: 0,
        extended: ShapeId(0),
        holder: 0,
    };

    #[inline(always)]
    fn inherited(&self) -> Option<Value> {
        let holder = (self.holder > FieldEntry::UNKNOWN).then(|| Gc::<Table>::from_bits(self.holder))?;
        Some(holder.slot(self.holder_slot).get()).filter(|value| !value.is_nil())
    }
}

#[repr(C)]
pub struct FieldCache {
    pub epoch: u32,
    pub entries: Box<[FieldEntry; ENTRIES]>,
}

impl FieldCache {
    pub const MASK: usize = ENTRIES - 1;

    pub(in crate::runtime) fn new() -> FieldCache {
        FieldCache { epoch: 1, entries: Box::new([FieldEntry::EMPTY; ENTRIES]) }
    }

    #[inline(always)]
    pub fn entry(&mut self, shape: ShapeId, key: Gc<Str>) -> &mut FieldEntry {
        &mut self.entries[(shape.index() ^ key.hash as usize) & FieldCache::MASK]
    }

    /// Distrusts everything but tables' own slots.
    pub fn expire(&mut self) {
        self.epoch = self.epoch.wrapping_add(1);
        if self.epoch == 0 {
            self.clear();
        }
    }

    pub(in crate::runtime) fn clear(&mut self) {
        self.entries.fill(FieldEntry::EMPTY);
    }
}

impl State {
    /// The current entry for a short string.
    #[inline(always)]
    pub(super) fn field_entry(&mut self, shape: ShapeId, key: Gc<Str>) -> &mut FieldEntry {
        let epoch = self.fields.epoch;
        let entry = self.fields.entry(shape, key);
        if entry.key != key.bits() || entry.shape != shape || entry.epoch != epoch {
            self.fill_field_entry(shape, key);
        }
        self.fields.entry(shape, key)
    }

    #[inline(never)]
    fn fill_field_entry(&mut self, shape: ShapeId, key: Gc<Str>) {
        // The cache names keys by address, and only a major collection expires it.
        self.heap.keep(key.into());
        let (meta, own) = if shape == STRINGS {
            (self.meta_of(key.into()), SlotId::NONE)
        } else {
            self.note_cached(shape);
            (self.shapes[shape].meta, self.shapes[shape].slot_of(key).unwrap_or(SlotId::NONE))
        };
        let inherited = self.find_inherited(meta, key);
        let (holder, holder_slot) = match inherited {
            Inherited::Nothing => (FieldEntry::NOTHING, SlotId::NONE),
            Inherited::Unknown => (FieldEntry::UNKNOWN, SlotId::NONE),
            Inherited::Slot(holder, slot) => (holder.bits(), slot),
        };
        let epoch = self.fields.epoch;
        *self.fields.entry(shape, key) =
            FieldEntry { key: key.bits(), shape, own, holder_slot, epoch, extended: ShapeId(0), holder };
    }

    /// Follows `__index` through watched tables, and has each of them expire the cache when it changes.
    fn find_inherited(&mut self, mut meta: Meta, key: Gc<Str>) -> Inherited {
        for _ in 0..16 {
            let class = match meta {
                Meta::None => return Inherited::Nothing,
                Meta::PerTable => break,
                Meta::Index(class) => class,
                Meta::Fixed(metatable) => {
                    self.note_cached(metatable.shape);
                    let slot = self.shapes[metatable.shape].slot_of(self.event_name(Event::Index));
                    let handler = slot.map_or(Value::NIL, |slot| metatable.slot(slot).get());
                    match handler.as_table() {
                        Some(class) => class,
                        None if handler.is_nil() && !metatable.shape.has(ShapeId::STRING_HASH) => {
                            return Inherited::Nothing;
                        }
                        None => break,
                    }
                }
            };
            // A trace that is running may know the class's shape, so it must not change.
            if self.frameless && !class.shape.has(ShapeId::WATCHED) {
                break;
            }
            self.watch(class);
            let shape = class.shape;
            self.note_cached(shape);
            match self.shapes[shape].slot_of(key) {
                Some(slot) => return Inherited::Slot(class, slot),
                None if shape.has(ShapeId::STRING_HASH) => break,
                None => meta = self.shapes[shape].meta,
            }
        }
        Inherited::Unknown
    }

    fn note_cached(&mut self, shape: ShapeId) {
        if let Some(watched) = &mut self.shapes[shape].watched {
            watched.cached = true;
        }
    }

    /// The slot that a table of this shape has for a short string.
    #[inline(always)]
    pub fn own_slot(&mut self, shape: ShapeId, key: Gc<Str>) -> Option<SlotId> {
        if !shape.has(ShapeId::HAS_SLOTS) || key.header.flags & Str::FIELD == 0 {
            return None;
        }
        let epoch = self.fields.epoch;
        let entry = self.fields.entry(shape, key);
        if entry.key == key.bits() && entry.shape == shape && (entry.own != SlotId::NONE || entry.epoch == epoch) {
            return (entry.own != SlotId::NONE).then_some(entry.own);
        }
        self.find_own_slot(shape, key)
    }

    /// Caches a slot without looking at the metatable, since a raw access must not come to watch anything.
    #[inline(never)]
    fn find_own_slot(&mut self, shape: ShapeId, key: Gc<Str>) -> Option<SlotId> {
        let own = self.shapes[shape].slot_of(key);
        if own.is_some() || !shape.has(ShapeId::HAS_META | ShapeId::WATCHED) {
            let epoch = self.fields.epoch.wrapping_sub(shape.has(ShapeId::HAS_META | ShapeId::WATCHED).into());
            let own = own.unwrap_or(SlotId::NONE);
            *self.fields.entry(shape, key) = FieldEntry { key: key.bits(), shape, own, epoch, ..FieldEntry::EMPTY };
        }
        own
    }

    /// `table[key]` for a short string, unless that takes more than the cache knows.
    #[inline(always)]
    pub fn cached_field(&mut self, table: Gc<Table>, key: Gc<Str>) -> Option<Value> {
        let entry = &*self.field_entry(table.shape, key);
        let own = if entry.own != SlotId::NONE {
            table.slot(entry.own).get()
        } else if table.shape.has(ShapeId::STRING_HASH) {
            table.get_from_hash(key.into())
        } else {
            Value::NIL
        };
        if !own.is_nil() || entry.holder == FieldEntry::NOTHING {
            return Some(own);
        }
        entry.inherited()
    }

    /// The method `key` of strings, if they have one and the cache knows it.
    #[inline(always)]
    pub fn cached_string_method(&mut self, key: Gc<Str>) -> Option<Value> {
        self.field_entry(STRINGS, key).inherited()
    }
}

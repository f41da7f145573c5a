//! Tables. One has up to three parts, and `next` visits them in this order:
//!
//! - The **array** holds the keys `0..=len`. Item `len` is never nil and key `len + 1` is never in the hash, so
//!   `#t` is `len`.
//! - The **slots** hold string keys that the source spells out. The table's *shape* says which key is in which
//!   slot, and names the metatable, so a field read is one comparison and one load.
//! - The **hash** holds every other key, in order of insertion.
//!
//! ```text
//!   Table  | header | shape | len | capacity | array | extra | inline slots | a small array |
//!   Extra  | metatable | entries | mask | count | first live | slots | overflow slots |
//!   array  | payload 0 | payload 1 | ... | tag 0 | tag 1 | ... |
//!   slots  | 8 tags | 8 payloads | 8 tags | 8 payloads | ...
//! ```
//!
//! Slots come in groups of eight so that a slot's place does not depend on how many there are.

mod access;
mod array;
mod cache;
mod hash;
mod iterate;
mod shape;
mod site;
mod slots;

use super::{Gc, Header, Heap, Result, Tag, Value};
pub use cache::{FieldCache, FieldEntry, Inherited};
pub use hash::{Entry, HASH_MULTIPLIER, hash_of};
pub use iterate::Position;
pub use shape::{Meta, Shape, ShapeId, Shapes};
pub use site::{Layout, Site};
pub use slots::SlotId;

#[repr(C)]
pub struct Table {
    pub header: Header,
    pub shape: ShapeId,
    pub len: u32,
    /// How many items the array has room for, item 0 included. If none, it is [`NO_ARRAY`].
    pub capacity: u32,
    pub array: *mut u64,
    /// Never null: tables that need none share [`NO_EXTRA`].
    pub extra: Gc<Extra>,
}

impl Table {
    /// The array is a block of its own, not part of the table's cell.
    const OWNS_ARRAY: u8 = 1;
    /// The hash has held an integer key, so appending to the array must look there for the next one.
    pub const INT_HASH: u8 = 2;
    /// Counts, in two bits, its uses as a metatable while it was not watched.
    pub(super) const USE: u8 = 4;
    /// The array has had holes, so the script cannot be counting on which border `#` picks.
    const HAS_HOLES: u8 = 16;
}

/// What most tables do without.
#[repr(C)]
pub struct Extra {
    /// Only when the shape says [`Meta::PerTable`].
    pub metatable: Option<Gc<Table>>,
    pub entries: *mut Entry,
    /// Minus the number of buckets, which lie just below the entries. `hash | mask` is a bucket's index.
    pub mask: i32,
    /// How many entries are in use, deleted ones included.
    pub count: u32,
    /// No entry before this one has a value. It keeps `next(t)` quick while a table is being drained.
    first_live: u32,
    pub slot_capacity: u32,
}

/// Reads as an array whose item 0 is nil, and from its middle as an empty bucket. Nothing writes to it.
pub static NO_ARRAY: [u64; 2] = [0; 2];

#[repr(transparent)]
pub struct SharedExtra(Extra);
// SAFETY: nothing writes to it.
unsafe impl Sync for SharedExtra {}

pub static NO_EXTRA: SharedExtra = SharedExtra(Extra {
    metatable: None,
    entries: (&raw const NO_ARRAY[1]).cast_mut().cast(),
    mask: -1,
    count: 0,
    first_live: 0,
    slot_capacity: 0,
});

/// Where a value's two parts are stored.
#[derive(Clone, Copy)]
pub struct Place {
    tag: *mut Tag,
    bits: *mut u64,
}

impl Place {
    #[inline(always)]
    pub fn get(self) -> Value {
        // SAFETY: a place is made from a live table and an index that it has, and is used before the table changes.
        unsafe { Value::new(*self.tag, *self.bits) }
    }

    /// The caller sees to the write barrier.
    #[inline(always)]
    pub fn set(self, value: Value) {
        // SAFETY: as in `get`.
        unsafe { (*self.tag, *self.bits) = (value.tag, value.bits) };
    }
}

impl Gc<Table> {
    /// How many items and hash entries a scan of it visits.
    pub(super) fn entries(self) -> usize {
        self.len as usize + self.extra.count as usize
    }

    pub(super) fn has_extra(self) -> bool {
        self.extra.as_ptr().cast_const() != &raw const NO_EXTRA.0
    }

    /// Its own `Extra`, with room for at least `slots` overflow slots.
    #[inline]
    pub(super) fn own_extra(mut self, heap: &mut Heap, slots: usize) -> Result<Gc<Extra>> {
        let (old, old_slots) = (self.extra, self.extra.slot_capacity as usize);
        if self.has_extra() && slots <= old_slots {
            return Ok(old);
        }
        let slots = if slots == 0 { 0 } else { slots.next_power_of_two().max(4) };
        let mut extra = Gc::<Extra>::from_bits(heap.new_block(self.header, slots::size_with(slots))? as u64);
        // SAFETY: the new block is bigger than the old.
        unsafe {
            extra.as_ptr().cast::<u8>().copy_from_nonoverlapping(old.as_ptr().cast(), slots::size_with(old_slots))
        };
        extra.slot_capacity = slots as u32;
        if self.has_extra() {
            heap.free_block(self.header, old.bits() as usize, slots::size_with(old_slots));
        }
        self.extra = extra;
        Ok(extra)
    }

    /// Marks the blocks that it owns.
    #[inline]
    pub(super) fn mark_blocks(self, heap: &mut Heap) {
        if self.header.flags & Table::OWNS_ARRAY != 0 {
            heap.mark_memory(self.array as usize, array::size(self.capacity as usize));
        }
        if self.has_extra() {
            heap.mark_memory(self.extra.bits() as usize, slots::size_with(self.extra.slot_capacity as usize));
            if let Some((address, size)) = self.extra.hash_block() {
                heap.mark_memory(address, size);
            }
        }
    }
}

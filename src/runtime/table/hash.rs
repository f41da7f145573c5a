//! A table's hash part: entries in order of insertion, chained from buckets.
//!
//! Iteration follows the entries, so its order depends neither on addresses nor on the seed of string hashes.
//! Deleting a key only makes its value nil; the entry stays, for `next`, until the hash is rebuilt.
//!
//! ```text
//!   | ... bucket -2 | bucket -1 | entry 0 | entry 1 | ...
//!                               ^entries
//! ```

use super::{Extra, Place, Table};
use crate::runtime::{Error, Gc, Heap, Result, Str, Tag, Value};

/// Keys other than strings hash to the top half of their payload times this.
pub const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const MAX_ENTRIES: usize = 1 << 29;
/// From this length on, an array need be only a quarter full, not half.
const LONG_ARRAY: usize = 4096;
/// There are this many buckets for each entry, since a search that has to follow a chain mispredicts its branches.
const SPREAD: usize = 2;

#[repr(C)]
pub struct Entry {
    pub key_bits: u64,
    pub value_bits: u64,
    /// The next entry of the chain. A link is the distance from `entries` to an entry's end, in words, or 0.
    pub next: u32,
    pub key_tag: Tag,
    pub value_tag: Tag,
}

impl Gc<Entry> {
    #[inline(always)]
    pub fn key(self) -> Value {
        Value::new(self.key_tag, self.key_bits)
    }

    #[inline(always)]
    pub fn place(mut self) -> Place {
        Place { tag: &raw mut self.value_tag, bits: &raw mut self.value_bits }
    }
}

/// Keys are normal: a boolean's payload is 0, a float has no integer value, and a string has its hash.
#[inline(always)]
pub fn hash_of(key: Value) -> u32 {
    match key.as_str() {
        Some(string) => string.hash,
        None => ((key.bits ^ key.bits >> 32).wrapping_mul(HASH_MULTIPLIER) >> 32) as u32,
    }
}

fn block_size(capacity: usize) -> usize {
    capacity * (4 * SPREAD + size_of::<Entry>())
}

impl Gc<Extra> {
    #[inline(always)]
    fn capacity(self) -> usize {
        -self.mask as usize / SPREAD
    }

    pub(super) fn hash_block(self) -> Option<(usize, usize)> {
        (self.mask != -1).then(|| (self.entries as usize - 4 * SPREAD * self.capacity(), block_size(self.capacity())))
    }

    #[inline(always)]
    fn bucket(self, hash: u32) -> Gc<u32> {
        Gc::from_bits(self.entries.cast::<u32>().wrapping_offset((hash as i32 | self.mask) as isize) as u64)
    }

    #[inline(always)]
    pub fn entry(self, index: usize) -> Gc<Entry> {
        Gc::from_bits(self.entries.wrapping_add(index) as u64)
    }

    pub(super) fn index_of(self, entry: Gc<Entry>) -> usize {
        (entry.bits() as usize - self.entries as usize) / size_of::<Entry>()
    }

    #[inline(always)]
    pub fn all_entries(self) -> impl Iterator<Item = Gc<Entry>> {
        (0..self.count as usize).map(move |index| self.entry(index))
    }

    fn live_entries(self) -> impl Iterator<Item = Gc<Entry>> {
        self.all_entries().filter(|entry| entry.value_tag != Tag::Nil)
    }

    #[inline(always)]
    fn search(self, hash: u32, matches: impl Fn(Gc<Entry>) -> bool) -> Option<Gc<Entry>> {
        let mut link = *self.bucket(hash);
        while link != 0 {
            let entry = Gc::from_bits(self.entries as u64 + u64::from(link) * 8 - size_of::<Entry>() as u64);
            if matches(entry) {
                return Some(entry);
            }
            link = entry.next;
        }
        None
    }

    /// Finds a normal key that is not a long string.
    #[inline(always)]
    pub fn find_identical(self, key: Value) -> Option<Gc<Entry>> {
        self.search(hash_of(key), |entry| entry.key_bits == key.bits && entry.key_tag == key.tag)
    }

    /// Finds any normal key.
    #[inline]
    pub(super) fn find(self, key: Value) -> Option<Gc<Entry>> {
        match key.as_str().filter(|string| !string.is_short()) {
            Some(long) => self.find_long(long),
            None => self.find_identical(key),
        }
    }

    fn find_long(self, key: Gc<Str>) -> Option<Gc<Entry>> {
        self.search(key.hash, |entry| {
            entry.key().as_str().is_some_and(|other| other.hash == key.hash && key.equals(other))
        })
    }

    /// Finds the entry that held `key` until a collection found it deleted.
    pub(super) fn find_dead(self, key: Value) -> Option<Gc<Entry>> {
        self.search(hash_of(key), |entry| entry.key_bits == key.bits && entry.key_tag == Tag::DeadKey)
    }

    /// Adds a key that is absent, where there is room.
    #[inline]
    fn append(mut self, key: Value, value: Value) {
        let mut bucket = self.bucket(hash_of(key));
        let entry =
            Entry { key_bits: key.bits, value_bits: value.bits, next: *bucket, key_tag: key.tag, value_tag: value.tag };
        // SAFETY: `count` is below the capacity.
        unsafe { self.entries.add(self.count as usize).write(entry) };
        self.count += 1;
        *bucket = self.count * (size_of::<Entry>() / 8) as u32;
    }
}

impl Gc<Table> {
    /// Stores under a normal key that belongs in the hash. The caller sees to the value's write barrier.
    #[inline]
    pub(super) fn set_in_hash(mut self, heap: &mut Heap, key: Value, value: Value) -> Result<()> {
        let mut extra = self.extra;
        if let Some(entry) = extra.find(key) {
            if entry.value_tag == Tag::Nil {
                extra.first_live = extra.first_live.min(extra.index_of(entry) as u32);
            }
            entry.place().set(value);
            return Ok(());
        } else if value.is_nil() {
            return Ok(());
        }
        let is_full = extra.count as usize == extra.capacity();
        // A short list with a hole joins the array as early as on the reference, since programs `unpack` such lists.
        if let Some(key) = key.as_int().filter(|key| is_full || extra.count < 4 && (1..=16).contains(key))
            && self.grow_array_for(heap, key)?
        {
            self.item_place(key as usize).set(value);
            self.settle(heap)?;
            // If the hash stayed full, each further hole in a long list would have the whole array counted again.
            return if is_full && extra.count > 4 { self.make_room(heap) } else { Ok(()) };
        } else if is_full {
            self.make_room(heap)?;
        }
        if key.tag == Tag::Int {
            self.header.flags |= Table::INT_HASH;
        }
        heap.barrier(self.into(), key);
        self.extra.append(key, value);
        Ok(())
    }

    fn make_room(self, heap: &mut Heap) -> Result<()> {
        let live = self.extra.live_entries().count();
        self.rebuild_hash(heap, live + live / 2 + 1)
    }

    /// Makes room for `more` new keys.
    pub fn reserve_hash(self, heap: &mut Heap, more: usize) -> Result<()> {
        if self.extra.count as usize + more <= self.extra.capacity() {
            return Ok(());
        }
        self.rebuild_hash(heap, self.extra.live_entries().count() + more)
    }

    fn rebuild_hash(mut self, heap: &mut Heap, capacity: usize) -> Result<()> {
        if capacity > MAX_ENTRIES {
            return Err(Error::runtime("table overflow"));
        }
        let capacity = capacity.next_power_of_two().max(4);
        let mut extra = self.own_extra(heap, 0)?;
        let buckets = heap.new_block(self.header, block_size(capacity))? as *mut u32;
        let (old_block, old_entries, old_count) = (extra.hash_block(), extra.entries, extra.count as usize);
        // SAFETY: the block starts with this many buckets.
        unsafe { buckets.write_bytes(0, SPREAD * capacity) };
        extra.entries = buckets.wrapping_add(SPREAD * capacity).cast();
        (extra.mask, extra.count, extra.first_live) = (-((SPREAD * capacity) as i32), 0, 0);
        self.header.flags &= !Table::INT_HASH;
        for index in 0..old_count {
            let entry = Gc::<Entry>::from_bits(old_entries.wrapping_add(index) as u64);
            if entry.value_tag != Tag::Nil {
                self.header.flags |= if entry.key_tag == Tag::Int { Table::INT_HASH } else { 0 };
                extra.append(entry.key(), entry.place().get());
            }
        }
        if let Some((address, size)) = old_block {
            heap.free_block(self.header, address, size);
        }
        Ok(())
    }

    /// Removes an integer key from the hash, and returns its value.
    #[inline]
    pub(super) fn take_from_hash(self, key: i64) -> Option<Value> {
        if self.header.flags & Table::INT_HASH == 0 {
            return None;
        }
        let mut entry = self.extra.find_identical(key.into())?;
        let value = entry.place().get();
        (entry.key_tag, entry.value_tag) = (Tag::DeadKey, Tag::Nil);
        (!value.is_nil()).then_some(value)
    }

    /// Lengthens the array to the largest power of two that would be more than half full,
    /// so that tables filled backwards or out of order become arrays too. For a long one a quarter is enough, which
    /// still takes less memory than the hash. Says whether it now covers `key`.
    fn grow_array_for(mut self, heap: &mut Heap, key: i64) -> Result<bool> {
        let keys = self.extra.live_entries().filter_map(|entry| entry.key().as_int()).chain([key]);
        // No array that reaches past this would be full enough.
        let most = (4 * (self.length() + i64::from(self.extra.count) + 1)).min(1 << 30);
        let mut by_power = [0u32; 31];
        for key in keys.filter(|key| (1..=most).contains(key)) {
            by_power[(key as u64).next_power_of_two().ilog2() as usize] += 1;
        }
        let by_power = &by_power[..=(most as u64).next_power_of_two().ilog2() as usize];
        let best = |mut filled: usize| {
            let dense = by_power.iter().enumerate().filter(|&(power, &count)| {
                filled += count as usize;
                count > 0 && filled > (1 << power) / if 1 << power < LONG_ARRAY { 2 } else { 4 }
            });
            dense.map(|(power, _)| 1usize << power).fold(0, usize::max)
        };
        // Counting the array's items is worth it only if a full array would do, and not for each few new keys.
        let worth_counting = best(self.len as usize) > 0 && self.len / 64 <= self.extra.count;
        let len = if worth_counting { best(self.count_items()) } else { 0 };
        if len == 0 {
            return Ok(false);
        }
        self.widen(heap, len)?;
        self.header.flags |= if len < LONG_ARRAY { 0 } else { Table::HAS_HOLES };
        let covered = (1..=len as i64).contains(&key);
        if !covered {
            self.settle(heap)?;
            if key == self.length() + 1 {
                self.widen(heap, key as usize)?;
                return Ok(true);
            }
        }
        Ok(covered)
    }
}

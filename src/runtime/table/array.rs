//! A table's array part.

use super::{Place, Table};
use crate::runtime::heap::{MAX_SMALL, cell_size, class_of};
use crate::runtime::{Error, Gc, Heap, Result, Tag, Value};

const MAX_CAPACITY: usize = 1 << 31;
/// From this length on, an array is checked for holes before it grows. A queue would otherwise grow for ever.
const SPARSE_CHECK: u32 = 1024;
/// Opening and closing a longer row of holes for one item would take too long.
const MAX_BRIDGED_GAP: i64 = 100;

pub(super) fn size(capacity: usize) -> usize {
    capacity * 9
}

#[inline(never)]
fn leading_nils(tags: &[u8]) -> usize {
    let whole = 16 * tags.as_chunks::<16>().0.iter().take_while(|&&chunk| chunk == [0; 16]).count();
    whole + tags[whole..].iter().take_while(|&&tag| tag == 0).count()
}

impl Gc<Table> {
    #[inline(always)]
    fn tags(self) -> *mut Tag {
        self.array.wrapping_add(self.capacity as usize).cast()
    }

    /// `index` is below the capacity, or 0 for reading.
    #[inline(always)]
    pub fn item_place(self, index: usize) -> Place {
        debug_assert!(index < self.capacity.max(1) as usize);
        Place { tag: self.tags().wrapping_add(index), bits: self.array.wrapping_add(index) }
    }

    /// The place of `key`, if it is in the array's range. Unless it holds a value, it may only be read.
    #[inline(always)]
    pub fn item(self, key: i64) -> Option<Place> {
        (key as u64 <= u64::from(self.len)).then(|| self.item_place(key as usize))
    }

    /// Lua's `rawlen`.
    #[inline(always)]
    pub fn length(self) -> i64 {
        self.len.into()
    }

    /// Makes room for the items `0..capacity`.
    pub fn reserve(mut self, heap: &mut Heap, capacity: usize) -> Result<()> {
        let (old, old_capacity, used) = (self.array, self.capacity as usize, self.len as usize + 1);
        if capacity <= old_capacity {
            return Ok(());
        } else if capacity > MAX_CAPACITY {
            return Err(Error::runtime("table overflow"));
        }
        let capacity = if size(capacity) <= MAX_SMALL { cell_size(class_of(size(capacity))) / 9 } else { capacity };
        // SAFETY: both blocks hold `used` payloads, and `used` tags after their capacity of payloads.
        unsafe {
            if size(old_capacity) > MAX_SMALL {
                let array = heap.resize_large_block(self.header, old as usize, size(old_capacity), size(capacity))?;
                self.array = array as *mut u64;
                self.array.add(capacity).cast::<Tag>().copy_from(self.tags(), used);
            } else {
                let array = heap.new_block(self.header, size(capacity))? as *mut u64;
                array.copy_from_nonoverlapping(old, used);
                array.add(capacity).cast::<Tag>().copy_from_nonoverlapping(self.tags(), used);
                self.release_array(heap);
                self.array = array;
            }
        }
        self.capacity = capacity as u32;
        self.header.flags |= Table::OWNS_ARRAY;
        Ok(())
    }

    fn release_array(mut self, heap: &mut Heap) {
        if self.header.flags & Table::OWNS_ARRAY != 0 {
            heap.free_block(self.header, self.array as usize, size(self.capacity as usize));
            self.header.flags &= !Table::OWNS_ARRAY;
        }
    }

    /// Stores `value` at `len + 1`, if that takes nothing but the store. The caller sees to the write barrier.
    #[inline(always)]
    pub fn try_push(mut self, value: Value) -> bool {
        let index = self.len + 1;
        let simple = index < self.capacity && self.header.flags & Table::INT_HASH == 0 && !value.is_nil();
        if simple {
            self.item_place(index as usize).set(value);
            self.len = index;
        }
        simple
    }

    /// Stores `value`, which is not nil, at `len + 1`. Keys that then adjoin the array move in from the hash.
    pub(super) fn push(mut self, heap: &mut Heap, mut value: Value) -> Result<()> {
        if self.len + 1 >= self.capacity && self.len >= SPARSE_CHECK && self.count_items() < self.len as usize / 5 {
            let key = self.length() + 1;
            self.spill(heap)?;
            return self.set_int(heap, key, value);
        }
        loop {
            let index = self.len as usize + 1;
            if index >= self.capacity as usize {
                self.reserve(heap, (index - 1).max(2) * 2 + 1)?;
            }
            self.item_place(index).set(value);
            self.len += 1;
            match self.take_from_hash(index as i64 + 1) {
                Some(next) => value = next,
                None => return Ok(()),
            }
        }
    }

    /// The tags of the items from 1 on. That of nil is 0.
    #[inline(always)]
    fn item_tags<'a>(self) -> &'a [u8] {
        // SAFETY: there are `len` tags after that of item 0, and the callers use them at once.
        unsafe { std::slice::from_raw_parts(self.tags().add(1).cast(), self.len as usize) }
    }

    pub(super) fn count_items(self) -> usize {
        self.item_tags().iter().filter(|&&tag| tag != 0).count()
    }

    /// The first index above `index` that has an item.
    #[inline(always)]
    pub(super) fn item_after(self, index: usize) -> Option<usize> {
        let tags = self.item_tags().get(index..)?;
        let skipped = if *tags.first()? == 0 { leading_nils(tags) } else { 0 };
        (skipped < tags.len()).then_some(index + 1 + skipped)
    }

    /// Moves the items of a mostly empty array to the hash.
    fn spill(mut self, heap: &mut Heap) -> Result<()> {
        let all = (0..=self.len as usize).map(|index| (index as i64, self.item_place(index).get()));
        let items: Vec<_> = all.filter(|(_, value)| !value.is_nil()).collect();
        self.reserve_hash(heap, items.len() + 1)?;
        self.release_array(heap);
        (self.array, self.len, self.capacity) = (super::NO_ARRAY.as_ptr().cast_mut(), 0, 0);
        items.into_iter().try_for_each(|(key, value)| self.set_int(heap, key, value))
    }

    /// Drops trailing nils, so that the length is a border again.
    #[inline]
    pub fn trim(mut self) {
        while self.len > 0 && self.item_place(self.len as usize).get().is_nil() {
            self.len -= 1;
        }
    }

    /// A script has set an item to nil.
    #[inline]
    pub fn note_removal(mut self) {
        let before = self.len;
        self.trim();
        if self.len + 1 < before {
            self.header.flags |= Table::HAS_HOLES;
        }
    }

    /// Whether `key`, which lies past the end, is to join an array that is known to have holes. It may be an item that
    /// backtracking puts back inside `pairs`, which would lose its place if the item went to the hash.
    pub(super) fn may_bridge(self, key: i64) -> bool {
        let end = i64::from(self.capacity).min(self.length() + MAX_BRIDGED_GAP);
        self.header.flags & Table::HAS_HOLES != 0 && (1..end).contains(&key)
    }

    /// Lengthens the array to `len` items. The new ones are taken from the hash, or else nil. Call [`Self::settle`]
    /// once they are stored.
    pub(super) fn widen(mut self, heap: &mut Heap, len: usize) -> Result<()> {
        if len >= self.capacity as usize {
            self.reserve(heap, (len + 1).max(self.len as usize * 3 / 2))?;
        }
        for index in self.len as usize + 1..=len {
            self.item_place(index).set(self.take_from_hash(index as i64).into());
        }
        self.len = self.len.max(len as u32);
        Ok(())
    }

    /// Restores the rules of the array after [`Self::widen`].
    pub(super) fn settle(self, heap: &mut Heap) -> Result<()> {
        self.trim();
        self.take_from_hash(self.length() + 1).map_or(Ok(()), |next| self.push(heap, next))
    }

    /// Stores `values` from index `first` on, as a constructor does: nils among them stay inside the array.
    #[inline]
    pub fn set_list(
        mut self,
        heap: &mut Heap,
        first: usize,
        values: impl ExactSizeIterator<Item = Value>,
    ) -> Result<()> {
        let last = first + values.len() - 1;
        if first == self.len as usize + 1 && last < self.capacity as usize && self.header.flags & Table::INT_HASH == 0 {
            self.len = last as u32;
        } else if values.len() > 0 {
            self.widen(heap, last)?;
        }
        for (index, value) in (first..).zip(values) {
            heap.barrier(self.into(), value);
            self.item_place(index).set(value);
        }
        self.settle(heap)
    }

    /// Copies `count` items within the array, as `memmove` would. Both ranges lie within `0..=len`, and the caller
    /// calls [`Self::trim`] if the last item may have become nil.
    pub fn move_items(self, from: usize, to: usize, count: usize) {
        assert!(from.max(to) + count <= self.len as usize + 1 && self.capacity > 0);
        // SAFETY: checked above.
        unsafe {
            self.array.add(to).copy_from(self.array.add(from), count);
            self.tags().add(to).copy_from(self.tags().add(from), count);
        }
    }
}

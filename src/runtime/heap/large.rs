//! Allocations too big for a page. They come from the system's allocator, each behind a small prefix.

use super::{Gc, POISON};

#[repr(C, align(16))]
struct Prefix {
    size: usize,
    /// Its place in [`Large::all`].
    index: u32,
    marked: bool,
}

fn prefix_of(address: usize) -> Gc<Prefix> {
    Gc::from_bits((address - size_of::<Prefix>()) as u64)
}

/// Marks the allocation at `address`. Returns its size if it was not yet marked, else 0.
pub fn mark(address: usize) -> usize {
    let mut prefix = prefix_of(address);
    if std::mem::replace(&mut prefix.marked, true) { 0 } else { prefix.size }
}

#[derive(Default)]
pub struct Large {
    /// Oldest first. An entry is `None` once its owner has freed it.
    all: Vec<Option<Gc<Prefix>>>,
    first_young: usize,
}

impl Large {
    /// Allocates `size` bytes or, given `old`, resizes that allocation, which is then young and unmarked again.
    pub fn allocate(&mut self, old: Option<usize>, size: usize) -> Option<usize> {
        let old = old.map(|address| (prefix_of(address).as_ptr(), prefix_of(address).index));
        let source = old.map_or(std::ptr::null_mut(), |(prefix, _)| prefix);
        // SAFETY: `source` is null or came from this call.
        let prefix = unsafe { libc::realloc(source.cast(), size + size_of::<Prefix>()) };
        if prefix.is_null() {
            return None;
        }
        if let Some((_, index)) = old {
            self.all[index as usize] = None;
        }
        super::prefer_huge_pages(prefix.addr(), size + size_of::<Prefix>());
        let prefix = Gc::<Prefix>::from_bits(prefix as u64);
        // SAFETY: the allocation is big enough and aligned for a prefix.
        unsafe { prefix.as_ptr().write(Prefix { size, index: self.all.len() as u32, marked: false }) };
        self.all.push(Some(prefix));
        Some(prefix.tail::<u8>() as usize)
    }

    pub fn is_marked(address: usize) -> bool {
        prefix_of(address).marked
    }

    pub fn free(&mut self, address: usize) {
        let prefix = prefix_of(address);
        self.all[prefix.index as usize] = None;
        // SAFETY: it came from `realloc`, and its owner has let go of it.
        unsafe { libc::free(prefix.as_ptr().cast()) };
    }

    pub fn clear_marks(&mut self) {
        self.all.iter_mut().flatten().for_each(|prefix| prefix.marked = false);
        self.first_young = 0;
    }

    /// Overwrites what [`Self::sweep`] is about to free.
    pub fn poison(&mut self) {
        for prefix in self.all[self.first_young..].iter().flatten().filter(|prefix| !prefix.marked) {
            // SAFETY: this many bytes follow the prefix, and nothing reaches them.
            unsafe { prefix.tail::<u8>().write_bytes(POISON, prefix.size) };
        }
    }

    /// Frees what is young and unmarked.
    pub fn sweep(&mut self) {
        for mut prefix in self.all.split_off(self.first_young).into_iter().flatten() {
            if prefix.marked {
                prefix.index = self.all.len() as u32;
                self.all.push(Some(prefix));
            } else {
                // SAFETY: it came from `realloc`, and nothing reaches it.
                unsafe { libc::free(prefix.as_ptr().cast()) };
            }
        }
        self.first_young = self.all.len();
    }
}

impl Drop for Large {
    fn drop(&mut self) {
        self.clear_marks();
        self.sweep();
    }
}

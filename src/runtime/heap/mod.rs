//! The heap: generational, and it never moves an object.
//!
//! Marks are sticky. Whatever a collection reaches stays marked, which makes it old, and a minor collection stops
//! at marked objects. The write barrier tells it of the old objects that have come to point at young ones.
//!
//! Allocation never collects. It raises [`Interrupt::COLLECT`], which running code polls at calls and back edges.
//! So generated code needs no stack maps, and Rust code that does not call Lua needs no roots.
//!
//! Besides objects, the heap holds *blocks*: headerless memory, such as a table's array, that its owner marks.

mod large;
mod object;
mod pace;
mod pages;

use super::{Error, Result, Tag, Value};
use large::Large;
pub use object::{Gc, Header};
pub use pace::{Pace, Pause, Totals};
use pages::Pages;
pub use pages::{MAX_SMALL, Run, cell_size, class_of};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// What freed memory is filled with under stress. It is no tag, no epoch and no part of an address.
const POISON: u8 = 0xdb;

/// The reasons for running code to stop at its next poll. Another thread or a signal handler may raise one.
#[derive(Default)]
#[repr(transparent)]
pub struct Interrupt(AtomicU8);

impl Interrupt {
    pub const COLLECT: u8 = 1;
    /// An assumption that traces rely on has broken.
    pub const INVALIDATE: u8 = 2;
    /// The user pressed Ctrl-C.
    pub const CANCEL: u8 = 4;
    /// A debug hook has been set, so the interpreter must change its mode.
    pub const HOOK: u8 = 8;

    #[inline(always)]
    pub fn pending(&self) -> u8 {
        self.0.load(Relaxed)
    }

    pub fn raise(&self, reason: u8) {
        self.0.fetch_or(reason, Relaxed);
    }

    /// Clears `reason`, and says whether it was raised.
    pub fn take(&self, reason: u8) -> bool {
        self.pending() & reason != 0 && self.0.fetch_and(!reason, Relaxed) & reason != 0
    }
}

pub struct Heap {
    pub interrupt: Interrupt,
    pages: Pages,
    large: Large,
    /// What [`Header::mark`] holds in an old object. Each major collection changes it, which unmarks them all.
    pub(super) epoch: u8,
    pub(super) old_bytes: usize,
    young_bytes: usize,
    /// Old objects that may point at young ones.
    pub(super) remembered: Vec<Value>,
    /// Young objects that something old and too big to scan points at.
    pub(super) kept: Vec<Value>,
    /// How many young objects have been stored in each big table, by its address.
    big_stores: FxHashMap<u64, usize>,
    /// Objects that own Rust data, and so live in boxes, oldest first.
    boxed: Vec<Value>,
    first_young_boxed: usize,
    pub pace: Pace,
}

impl Heap {
    /// Where the runs of the size classes lie, for traces that allocate inline.
    pub const RUNS: usize = std::mem::offset_of!(Heap, pages.runs);

    pub(super) fn new() -> Heap {
        Heap {
            interrupt: Interrupt::default(),
            pages: Pages::new(),
            large: Large::default(),
            epoch: 1,
            old_bytes: 0,
            young_bytes: 0,
            remembered: Vec::new(),
            kept: Vec::new(),
            big_stores: FxHashMap::default(),
            boxed: Vec::new(),
            first_young_boxed: 0,
            pace: Pace::new(),
        }
    }

    /// The bytes of the objects that are not yet known to be dead.
    pub fn bytes(&self) -> usize {
        self.old_bytes + self.allocated()
    }

    /// The bytes that are neither in use nor free for objects of any size.
    pub fn stranded(&self) -> usize {
        self.pages.stranded
    }

    /// The bytes allocated since the last collection.
    pub fn allocated(&self) -> usize {
        self.young_bytes.saturating_sub(self.pages.unused())
    }

    /// Counts `size` bytes towards the next collection.
    pub fn charge(&mut self, size: usize) {
        self.young_bytes += size;
        let over_limit = self.old_bytes + self.young_bytes > self.pace.ceiling() + self.pace.limit / 16;
        if self.young_bytes > self.pace.nursery && self.pace.running || over_limit {
            self.interrupt.raise(Interrupt::COLLECT);
        }
    }

    /// Fails if `size` more bytes would pass the heap's limit.
    pub fn check_room(&self, size: usize) -> Result<()> {
        let room = (self.pace.limit + self.pace.limit / 4).saturating_sub(self.old_bytes + self.young_bytes);
        if size > room { Err(Error::out_of_memory()) } else { Ok(()) }
    }

    /// Makes room for `count` more bytes in a buffer whose size a script controls.
    #[inline(always)]
    pub fn make_room(&self, buffer: &mut Vec<u8>, count: usize) -> Result<()> {
        if buffer.capacity() - buffer.len() < count { self.grow_buffer(buffer, count) } else { Ok(()) }
    }

    #[cold]
    fn grow_buffer(&self, buffer: &mut Vec<u8>, count: usize) -> Result<()> {
        self.check_room((buffer.len() + count).saturating_mul(2))?;
        buffer.try_reserve(count).map_err(|_| Error::out_of_memory())
    }

    /// Appends `bytes` to a buffer whose size a script controls.
    #[inline(always)]
    pub fn extend(&self, buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
        self.make_room(buffer, bytes.len())?;
        match *bytes {
            [] => {}
            [byte] => buffer.push(byte),
            _ => buffer.extend_from_slice(bytes),
        }
        Ok(())
    }

    /// Allocates one cell of a size class.
    #[inline(always)]
    pub fn allocate_cell(&mut self, class: usize) -> usize {
        let size = cell_size(class);
        if self.pages.runs[class].cursor + size > self.pages.runs[class].limit {
            self.refill(class);
        }
        let run = &mut self.pages.runs[class];
        run.cursor += size;
        run.cursor - size
    }

    #[cold]
    fn refill(&mut self, class: usize) {
        let size = self.pages.next_run(class, self.pace.is_stressed);
        self.charge(size);
    }

    /// Makes an object with `extra` bytes behind it, of at most [`MAX_SMALL`] bytes in all.
    #[inline(always)]
    pub(super) fn new_object<T>(&mut self, object: T, extra: usize) -> Gc<T> {
        let cell = Gc::<T>::from_bits(self.allocate_cell(class_of(size_of::<T>() + extra)) as u64);
        // SAFETY: the cell is free, aligned and big enough.
        unsafe { cell.as_ptr().write(object) };
        cell
    }

    /// Makes an object that has a destructor. It counts as `size` bytes.
    pub(super) fn new_boxed<T>(&mut self, object: T, size: usize) -> Gc<T>
    where
        Gc<T>: Into<Value>,
    {
        let object = Gc::<T>::from_bits(Box::into_raw(Box::new(object)) as u64);
        self.boxed.push(object.into());
        self.charge(size);
        object
    }

    /// Allocates any number of bytes.
    #[inline]
    pub(super) fn allocate(&mut self, size: usize) -> Result<usize> {
        if size <= MAX_SMALL { Ok(self.allocate_cell(class_of(size))) } else { self.allocate_large(None, size) }
    }

    fn allocate_large(&mut self, old: Option<usize>, size: usize) -> Result<usize> {
        self.check_room(size)?;
        let address = self.large.allocate(old, size).ok_or_else(Error::out_of_memory)?;
        self.charge(size);
        Ok(address)
    }

    /// Allocates a block. That of an old owner is old at once, since a minor collection may never visit the owner.
    #[inline]
    pub(super) fn new_block(&mut self, owner: Header, size: usize) -> Result<usize> {
        let address = self.allocate(size)?;
        if owner.mark != 0 {
            self.make_old(address, size);
        }
        Ok(address)
    }

    /// Gives a block that is already large a new size, in place if the system can.
    pub(super) fn resize_large_block(
        &mut self,
        owner: Header,
        address: usize,
        old: usize,
        size: usize,
    ) -> Result<usize> {
        let was_old = Large::is_marked(address);
        let address = self.allocate_large(Some(address), size)?;
        self.uncharge(was_old, old);
        if owner.mark != 0 {
            self.make_old(address, size);
        }
        Ok(address)
    }

    fn make_old(&mut self, address: usize, size: usize) {
        self.mark_memory(address, size);
        self.young_bytes = self.young_bytes.saturating_sub(size / 2);
    }

    #[inline]
    pub(super) fn free_block(&mut self, owner: Header, address: usize, size: usize) {
        if size > MAX_SMALL {
            self.uncharge(Large::is_marked(address), size);
            self.large.free(address);
        } else if owner.mark != 0 {
            self.old_bytes -= pages::set_mark(address, false);
        }
    }

    fn uncharge(&mut self, old: bool, size: usize) {
        let bytes = if old { &mut self.old_bytes } else { &mut self.young_bytes };
        *bytes = bytes.saturating_sub(size);
    }

    #[inline(always)]
    pub(super) fn mark_memory(&mut self, address: usize, size: usize) {
        self.old_bytes += if size <= MAX_SMALL { pages::set_mark(address, true) } else { large::mark(address) };
    }

    /// The write barrier: call it when `value` is stored in the object `owner`.
    #[inline(always)]
    pub fn barrier(&mut self, owner: Value, value: Value) {
        if Gc::<Header>::from_bits(owner.bits).armed != 0 && value.header().is_some_and(|header| header.mark == 0) {
            self.remember_store(owner, value);
        }
    }

    /// Scanning a small owner again is cheap, and keeps only what it holds by then. For a big one, that would make
    /// a minor collection cost in proportion to what is old, so the value itself is kept instead, until the table
    /// has had enough stores to pay for a scan.
    #[inline(never)]
    pub fn remember_store(&mut self, owner: Value, value: Value) {
        let size = owner.as_table().map_or(0, |table| table.entries());
        if size <= BIG_TABLE {
            return self.remember(owner);
        }
        let stores = self.big_stores.entry(owner.bits).or_default();
        *stores += 1;
        // A scan of one that does not fit the cache costs more for each item.
        if *stores > size / if size < 1 << 15 { 16 } else { 2 } { self.remember(owner) } else { self.keep(value) }
    }

    /// Has the next minor collection scan `owner`.
    #[inline]
    pub fn remember(&mut self, owner: Value) {
        if std::mem::take(&mut Gc::<Header>::from_bits(owner.bits).armed) != 0 {
            self.remembered.push(owner);
        }
    }

    /// Has the next minor collection keep `value`.
    #[inline]
    pub fn keep(&mut self, value: Value) {
        if let Some(mut header) = value.header()
            && header.mark == 0
            && header.flags & Header::KEPT == 0
        {
            header.flags |= Header::KEPT;
            self.kept.push(value);
        }
    }

    /// During a collection, whether `value` is an object that has not been reached.
    #[inline(always)]
    pub fn is_dead(&self, value: Value) -> bool {
        value.header().is_some_and(|header| header.mark != self.epoch)
    }

    pub(super) fn start_major(&mut self) {
        self.epoch ^= 3;
        (self.old_bytes, self.first_young_boxed) = (0, 0);
        self.remembered.clear();
        self.kept.clear();
        self.pages.clear_marks();
        self.large.clear_marks();
    }

    /// Frees what marking did not reach.
    pub(super) fn sweep(&mut self, major: bool) {
        for object in self.boxed.split_off(self.first_young_boxed) {
            if self.is_dead(object) { drop_boxed(object) } else { self.boxed.push(object) }
        }
        self.first_young_boxed = self.boxed.len();
        if self.pace.is_audited() {
            self.pages.poison();
            self.large.poison();
        }
        self.pages.sort(major);
        self.large.sweep();
        self.young_bytes = 0;
        self.big_stores.clear();
    }

    /// Every prototype, coroutine and userdata that has not been freed.
    pub fn boxed(&self) -> &[Value] {
        &self.boxed
    }
}

const BIG_TABLE: usize = 256;
const HUGE_PAGE: usize = 2 << 20;

/// Asks for huge pages, which spare a big heap most of its page faults and address translations.
pub(super) fn prefer_huge_pages(address: usize, size: usize) {
    #[cfg(target_os = "linux")]
    if size >= HUGE_PAGE {
        // SAFETY: it is only advice, about the pages of memory that the caller owns.
        unsafe { libc::madvise((address & !4095) as *mut _, size + address % 4096, libc::MADV_HUGEPAGE) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (address, size);
}

/// Starts to fetch memory that is about to be read.
#[inline(always)]
pub(super) fn prefetch(address: u64) {
    // SAFETY: a prefetch is only a hint, and reads nothing.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(address as *const i8, std::arch::x86_64::_MM_HINT_T0)
    };
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
    };
}

fn drop_boxed(object: Value) {
    // SAFETY: `new_boxed` made it from a box of the type that its tag names, and nothing reaches it.
    unsafe {
        match object.tag {
            Tag::Proto => drop(Box::from_raw(object.bits as *mut super::Proto)),
            Tag::Thread => drop(Box::from_raw(object.bits as *mut super::Coroutine)),
            _ => drop(Box::from_raw(object.bits as *mut super::Userdata)),
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.boxed.drain(..).rev().for_each(drop_boxed);
    }
}

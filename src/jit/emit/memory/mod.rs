//! The memory that holds generated code, and the way into it.
//!
//! It is one region that never moves, small enough for a direct jump to cross it on either architecture. No page is
//! writable and executable at once: a write opens the pages that it touches, and [`CodeMemory::seal`] closes them.

use super::Stubs;
use crate::runtime::{RawSlot, State};
use dynasmrt::cache_control;
use std::io;
use std::ops::Range;

#[cfg_attr(all(target_os = "macos", target_arch = "aarch64"), path = "region_apple.rs")]
mod region;

/// Each piece of code starts on a cache line.
const ALIGNMENT: usize = 64;

pub struct CodeMemory {
    region: region::Region,
    /// A multiple of `ALIGNMENT`, as is the region's length.
    used: usize,
    /// The offsets written since the last seal.
    written: Vec<Range<usize>>,
}

impl CodeMemory {
    /// How far an AArch64 jump reaches.
    pub const MAX_CAPACITY: usize = 128 << 20;

    /// Reserves `capacity` bytes, or [`Self::MAX_CAPACITY`] if that is less. Pages cost nothing until they are used.
    pub fn new(capacity: usize) -> io::Result<Self> {
        let capacity = capacity.clamp(ALIGNMENT, Self::MAX_CAPACITY) / ALIGNMENT * ALIGNMENT;
        Ok(Self { region: region::Region::new(capacity)?, used: 0, written: Vec::new() })
    }

    /// Where [`Self::append`] will put its code.
    pub fn next_address(&self) -> usize {
        self.start() + self.used
    }

    /// The address after the last that code can have.
    pub fn end(&self) -> usize {
        self.start() + self.region.bytes().len()
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Adds code and gives its address, or `None` if there is no room.
    pub fn append(&mut self, code: &[u8]) -> io::Result<Option<usize>> {
        if code.len() > self.region.bytes().len() - self.used {
            return Ok(None);
        }
        let address = self.next_address();
        self.write(address, code)?;
        self.used += code.len().next_multiple_of(ALIGNMENT);
        Ok(Some(address))
    }

    /// Overwrites code. Until the next seal, no code may run or be returned to.
    pub fn write(&mut self, address: usize, code: &[u8]) -> io::Result<()> {
        let offset = address - self.start();
        if !code.is_empty() {
            self.written.push(offset..offset + code.len());
            self.region.write(offset, code)?;
        }
        Ok(())
    }

    pub fn read(&self, address: usize, len: usize) -> &[u8] {
        &self.region.bytes()[address - self.start()..][..len]
    }

    /// Makes all that was written ready to run.
    #[inline]
    pub fn seal(&mut self) -> io::Result<()> {
        if self.written.is_empty() { Ok(()) } else { self.seal_written() }
    }

    /// Frees the code from `address` on, which is what [`Self::next_address`] once gave.
    pub fn truncate(&mut self, address: usize) {
        self.used = self.used.min((address - self.start()).next_multiple_of(ALIGNMENT));
    }

    /// One system call covers all the writes, since the kernel skips the closed pages between them.
    #[cold]
    fn seal_written(&mut self) -> io::Result<()> {
        let hull = self.written.iter().cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        self.region.make_executable(hull.unwrap_or_default())?;
        for range in self.written.drain(..) {
            let code = &self.region.bytes()[range];
            cache_control::synchronize_icache(code);
            cache_control::prepare_for_execution(code);
        }
        Ok(())
    }

    fn start(&self) -> usize {
        self.region.bytes().as_ptr() as usize
    }
}

/// Runs `code` until it reaches an `Exit`, and gives the number of that.
///
/// # Safety
///
/// `stubs` and `code` were encoded for the host and lie in sealed code memory, and the code is sound to run on this
/// state and frame.
#[inline]
pub unsafe fn enter(stubs: &Stubs, state: *mut State, base: *mut RawSlot, code: usize) -> u32 {
    type Enter = unsafe extern "C" fn(*mut State, *mut RawSlot, usize) -> u32;
    // SAFETY: the stub has this signature, and the caller vouches for the code.
    unsafe { std::mem::transmute::<usize, Enter>(stubs.enter)(state, base, code) }
}

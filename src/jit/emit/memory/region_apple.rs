//! A mapping for code on Apple Silicon, where it must be made with `MAP_JIT` and its protection cannot change.
//!
//! Instead, each thread sees all such mappings as either writable or executable. That switch is cheap, and other
//! code on the thread shares it, so it is only held for the length of a write.

use std::io;
use std::ops::Range;

pub struct Region {
    start: *mut u8,
    len: usize,
}

impl Region {
    pub fn new(len: usize) -> io::Result<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
        // SAFETY: a new anonymous mapping disturbs no other memory.
        match unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start.cast(), len }),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is readable for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    pub fn write(&mut self, offset: usize, code: &[u8]) -> io::Result<()> {
        assert!(code.len() <= self.bytes()[offset..].len());
        // SAFETY: the range is within the mapping, and no generated code runs while the thread may write.
        unsafe {
            libc::pthread_jit_write_protect_np(0);
            self.start.add(offset).copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::pthread_jit_write_protect_np(1);
        }
        Ok(())
    }

    pub fn make_executable(&mut self, _: Range<usize>) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it any more.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

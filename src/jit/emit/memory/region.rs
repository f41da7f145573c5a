//! A mapping whose pages are switched between writable and executable with `mprotect`.

use memmap2::MmapMut;
use std::io;
use std::ops::Range;

pub struct Region {
    map: MmapMut,
    page_size: usize,
    /// For each page. All start writable, so writing to a fresh one needs no system call.
    writable: Vec<bool>,
}

impl Region {
    pub fn new(len: usize) -> io::Result<Self> {
        // SAFETY: `sysconf` only reads a setting.
        let page_size = usize::try_from(unsafe { libc::sysconf(libc::_SC_PAGESIZE) }).map_err(io::Error::other)?;
        Ok(Self { map: MmapMut::map_anon(len)?, page_size, writable: vec![true; len.div_ceil(page_size)] })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn write(&mut self, offset: usize, code: &[u8]) -> io::Result<()> {
        let range = offset..offset + code.len();
        let pages = self.pages(&range);
        if self.writable[pages.clone()].contains(&false) {
            self.protect(pages.clone(), libc::PROT_WRITE)?;
            self.writable[pages].fill(true);
        }
        self.map[range].copy_from_slice(code);
        Ok(())
    }

    pub fn make_executable(&mut self, range: Range<usize>) -> io::Result<()> {
        let pages = self.pages(&range);
        // Even a call that fails may have closed some of them.
        self.writable[pages.clone()].fill(false);
        self.protect(pages, libc::PROT_EXEC)
    }

    fn pages(&self, range: &Range<usize>) -> Range<usize> {
        range.start / self.page_size..range.end.div_ceil(self.page_size)
    }

    fn protect(&mut self, pages: Range<usize>, access: libc::c_int) -> io::Result<()> {
        let start = self.map[pages.start * self.page_size..].as_mut_ptr();
        // SAFETY: these are pages of our own mapping, and they stay readable.
        match unsafe { libc::mprotect(start.cast(), pages.len() * self.page_size, libc::PROT_READ | access) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

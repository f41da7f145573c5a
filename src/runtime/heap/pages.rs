//! Small allocations: pages of equal cells, with a bitmap of the cells that survived a collection.
//!
//! There is no sweep. Allocation bumps a pointer through the gap between two marked cells, and looks in the bitmap
//! for the next gap when that one is used up, so a dead object costs nothing at all.
//!
//! ```text
//!   | bitmap | live | . . . . . . . | live | live | . . . . . |
//!                       ^cursor     ^limit
//! ```

use super::{Gc, HUGE_PAGE, POISON};
use memmap2::MmapMut;

pub const MAX_SMALL: usize = 4096;
const PAGE: usize = 32 * 1024;
const GRANULE: usize = 8;
const FIRST_PAGES: usize = 56;
const PAGES_PER_MAPPING: usize = 1024;
const FIRST_CELL: usize = size_of::<Page>().next_multiple_of(64);
pub const CLASSES: usize = 55;

/// Cell sizes go up in steps of 8 bytes to 128, and from there in eight steps to each doubling.
const CELL_SIZES: [usize; CLASSES] = {
    let mut sizes = [16usize; CLASSES];
    let mut class = 1;
    while class < CLASSES {
        let previous = sizes[class - 1];
        sizes[class] = previous + if previous < 128 { 8 } else { 1 << (previous.ilog2() - 3) };
        class += 1;
    }
    sizes
};

static CLASS_BY_GRANULES: [u8; MAX_SMALL / GRANULE + 1] = {
    let mut classes = [0; MAX_SMALL / GRANULE + 1];
    let (mut granules, mut class) = (0, 0);
    while granules < classes.len() {
        if granules * GRANULE > CELL_SIZES[class] {
            class += 1;
        }
        classes[granules] = class as u8;
        granules += 1;
    }
    classes
};

#[inline(always)]
pub fn class_of(size: usize) -> usize {
    CLASS_BY_GRANULES[size.div_ceil(GRANULE)] as usize
}

#[inline(always)]
pub fn cell_size(class: usize) -> usize {
    CELL_SIZES[class]
}

#[repr(C)]
struct Page {
    /// One bit for each granule, set at the start of a marked cell.
    marks: [u64; PAGE / GRANULE / 64],
    cell_size: usize,
    live_bytes: usize,
}

impl Gc<Page> {
    fn clear(mut self) {
        self.marks.fill(0);
        self.live_bytes = 0;
    }

    /// The first gap at or after `offset`, as offsets into the page.
    fn next_gap(self, mut offset: usize) -> Option<(usize, usize)> {
        let size = self.cell_size;
        while offset + size <= PAGE {
            let marked = self.next_mark(offset);
            if marked > offset {
                return Some((offset, marked));
            }
            offset += size;
        }
        None
    }

    fn next_mark(self, offset: usize) -> usize {
        let granule = offset / GRANULE;
        let (mut index, mut word) = (granule / 64, self.marks[granule / 64] & (u64::MAX << (granule % 64)));
        while word == 0 {
            index += 1;
            let Some(&next) = self.marks.get(index) else { return PAGE };
            word = next;
        }
        (index * 64 + word.trailing_zeros() as usize) * GRANULE
    }
}

/// Sets or clears the mark of the cell at `address`. Returns the cell's size if that changed the mark, else 0.
#[inline(always)]
pub fn set_mark(address: usize, marked: bool) -> usize {
    let mut page = Gc::<Page>::from_bits((address & !(PAGE - 1)) as u64);
    let granule = address % PAGE / GRANULE;
    let (size, bit) = (page.cell_size, 1 << (granule % 64));
    if (page.marks[granule / 64] & bit != 0) == marked {
        return 0;
    }
    page.marks[granule / 64] ^= bit;
    page.live_bytes = if marked { page.live_bytes + size } else { page.live_bytes - size };
    size
}

/// The gap that a size class is allocating from. Traces read and write these directly.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Run {
    pub cursor: usize,
    pub limit: usize,
}

#[derive(Default)]
struct Class {
    /// Pages with gaps that have not been touched since the last collection.
    available: Vec<Gc<Page>>,
    /// Pages that may hold young objects. The last one holds the current run.
    used: Vec<Gc<Page>>,
    full: Vec<Gc<Page>>,
}

pub struct Pages {
    pub runs: [Run; CLASSES],
    classes: [Class; CLASSES],
    empty: Vec<Gc<Page>>,
    mappings: Vec<MmapMut>,
    /// The bytes that were free after the last major collection, in pages that only their own class can use.
    pub stranded: usize,
}

impl Pages {
    pub fn new() -> Pages {
        let classes = std::array::from_fn(|_| Class::default());
        Pages { runs: [Run::default(); CLASSES], classes, empty: Vec::new(), mappings: Vec::new(), stranded: 0 }
    }

    /// Moves a class on to its next gap, and returns the gap's size. A short run takes only a few cells of a gap.
    pub fn next_run(&mut self, class: usize, is_short: bool) -> usize {
        let mut current =
            self.classes[class].used.last().map(|&page| (page, self.runs[class].limit - page.bits() as usize));
        loop {
            if let Some((page, offset)) = current
                && let Some((start, end)) = page.next_gap(offset)
            {
                let address = page.bits() as usize;
                let end = if is_short { end.min(start + 4 * page.cell_size) } else { end };
                self.runs[class] = Run { cursor: address + start, limit: address + end };
                return end - start;
            }
            let mut page = self.classes[class].available.pop().unwrap_or_else(|| self.empty_page());
            page.cell_size = cell_size(class);
            self.classes[class].used.push(page);
            current = Some((page, FIRST_CELL));
        }
    }

    fn empty_page(&mut self) -> Gc<Page> {
        if self.empty.is_empty() {
            // A small script is not made to wait for a huge page to be cleared.
            let (pages, alignment) =
                if self.mappings.is_empty() { (FIRST_PAGES, PAGE) } else { (PAGES_PER_MAPPING, HUGE_PAGE) };
            let size = pages * PAGE + alignment;
            // The heap's limit raises a Lua error long before the address space runs out.
            let mut mapping = MmapMut::map_anon(size).expect("the heap stays within the address space");
            let first = (mapping.as_mut_ptr() as usize).next_multiple_of(alignment);
            super::prefer_huge_pages(first, pages * PAGE);
            self.empty.extend((0..pages).rev().map(|index| Gc::from_bits((first + index * PAGE) as u64)));
            self.mappings.push(mapping);
        }
        self.empty.pop().expect("a mapping holds pages")
    }

    /// The bytes of the current runs that are still free.
    pub fn unused(&self) -> usize {
        self.runs.iter().map(|run| run.limit - run.cursor).sum()
    }

    /// Forgets every mark, before a major collection.
    pub fn clear_marks(&mut self) {
        for class in &mut self.classes {
            class.used.append(&mut class.available);
            class.used.append(&mut class.full);
            class.used.iter().for_each(|page| page.clear());
        }
    }

    /// After marking, overwrites the dead cells that have been in use since the last collection.
    pub fn poison(&mut self) {
        for page in self.classes.iter().flat_map(|class| &class.used) {
            let gaps = std::iter::successors(page.next_gap(FIRST_CELL), |gap| page.next_gap(gap.1));
            // SAFETY: a gap lies within its page, and nothing reaches its cells.
            gaps.for_each(|(start, end)| unsafe {
                page.as_ptr().cast::<u8>().add(start).write_bytes(POISON, end - start)
            });
        }
    }

    /// After marking, files each page that was in use by how much of it survived.
    pub fn sort(&mut self, major: bool) {
        self.runs.fill(Run::default());
        if major {
            let pinned = self.classes.iter().flat_map(|class| &class.used).filter(|page| page.live_bytes > 0);
            self.stranded = pinned.map(|page| PAGE - page.live_bytes).sum();
        }
        for class in &mut self.classes {
            for page in class.used.drain(..).rev() {
                match page.live_bytes {
                    0 => self.empty.push(page),
                    live if live < PAGE * 3 / 4 => class.available.push(page),
                    _ => class.full.push(page),
                }
            }
        }
    }
}

//! When to collect, and how much.

const MIB: usize = 1 << 20;
/// The nursery starts small enough to stay in the processor's cache.
const MIN_NURSERY: usize = MIB;
/// The address space of code memory, of the sampler, and of the pages that are mapped ahead.
const RESERVED: usize = 176 * MIB;

/// What the collector has done, for reports.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub minor_collections: u64,
    pub major_collections: u64,
    pub allocated_bytes: u64,
    pub promoted_bytes: u64,
    pub peak_live_bytes: u64,
    pub seconds: f64,
    pub longest_pause_seconds: f64,
}

/// One collection, for a timeline.
pub struct Pause {
    pub started: std::time::Instant,
    pub seconds: f64,
    pub major: bool,
    pub live: usize,
}

impl Pause {
    /// A timeline shows no more than this many.
    pub const MOST: usize = 20_000;
}

pub struct Pace {
    /// False after `collectgarbage("stop")`.
    pub running: bool,
    /// False after `collectgarbage("incremental")`: every collection is then a major one.
    pub generational: bool,
    /// How many bytes may be allocated before the next collection.
    pub nursery: usize,
    /// Whether it collects often on purpose.
    pub(super) is_stressed: bool,
    /// The most bytes that may be live. It leaves room under the machine's limits for everything else.
    pub limit: usize,
    /// What a script that has been refused memory may use beyond that, to deal with the error.
    pub(in crate::runtime) grace: usize,
    live_after_major: usize,
    /// How much of that is the storage of weak tables. A longer wait would only make those bigger.
    pub weak_bytes: usize,
    allocated_since_major: usize,
    pub totals: Totals,
    /// Kept only if a timeline is wanted.
    pub pauses: Option<Vec<Pause>>,
}

impl Pace {
    pub(super) fn new() -> Pace {
        Pace {
            running: true,
            generational: true,
            nursery: MIN_NURSERY,
            is_stressed: false,
            limit: memory_available(),
            grace: 0,
            live_after_major: 0,
            weak_bytes: 0,
            allocated_since_major: 0,
            totals: Totals::default(),
            pauses: None,
        }
    }

    pub fn ceiling(&self) -> usize {
        self.limit + self.grace
    }

    /// Collects often from now on.
    pub fn stress(&mut self) {
        (self.is_stressed, self.nursery) = (true, 0);
    }

    /// Whether each collection is checked, and what it frees is overwritten.
    pub fn is_audited(&self) -> bool {
        cfg!(debug_assertions) && self.is_stressed
    }

    /// Under stress the nursery is a small part of the heap, so that a big program still ends. It varies, so that
    /// collections do not fall in step with a loop.
    fn stressed_nursery(&self, live: usize) -> usize {
        let count = self.totals.minor_collections + self.totals.major_collections;
        (live / 64).max(live.saturating_sub(MIB / 4) / 8) * (1 + count as usize % 7) / 4
    }

    /// Old garbage is collected when the old generation has doubled, and also now and then in any case, since a
    /// script may be waiting for a finalizer.
    pub fn wants_major(&self, old_bytes: usize) -> bool {
        let live = self.live_after_major;
        !self.generational
            || self.is_stressed && self.allocated_since_major > live / 2
            || old_bytes > (2 * live + 2 * MIB).saturating_sub(self.weak_bytes).min(self.ceiling())
            || self.allocated_since_major > 64 * live + 32 * self.nursery
    }

    /// Makes the next collection a major one.
    pub fn demand_major(&mut self) {
        self.allocated_since_major = usize::MAX / 2;
    }

    /// Sizes the next nursery. `roots` is the size of the stacks that even a minor collection has to scan.
    pub fn collected(&mut self, major: bool, allocated: usize, promoted: usize, live: usize, roots: usize) {
        self.totals.allocated_bytes += allocated as u64;
        self.totals.peak_live_bytes = self.totals.peak_live_bytes.max(live as u64);
        if major {
            self.totals.major_collections += 1;
            (self.live_after_major, self.allocated_since_major) = (live, 0);
        } else {
            self.totals.minor_collections += 1;
            self.totals.promoted_bytes += promoted as u64;
            self.allocated_since_major += allocated;
            // Objects that survive in numbers may only need longer to die.
            if promoted > self.nursery / 8 {
                self.nursery *= 2;
            } else if promoted < self.nursery / 64 {
                self.nursery /= 2;
            }
        }
        let wanted = if self.generational {
            self.nursery.min((live / 4).clamp(6 * MIB, 32 * MIB)).max(MIN_NURSERY)
        } else {
            live
        };
        let room = self.limit.saturating_sub(live).max(self.limit / 16);
        let wanted = if self.is_stressed { self.stressed_nursery(live) } else { wanted };
        self.nursery = wanted.min(room).max(roots * 2);
    }
}

/// Half of the address space that is left for the heap, or two thirds of the machine's memory if that is less.
fn memory_available() -> usize {
    let mut address_space = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: these calls only read the system's settings.
    let physical = unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut address_space);
        libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize
    };
    let left = (address_space.rlim_cur as usize).saturating_sub(RESERVED).max(16 * MIB);
    (left / 2).min(physical / 3 * 2)
}

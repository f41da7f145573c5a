//! What a VM is busy with, kept where a sampler's signal handler can read it. Each update is one plain store.

use crate::stats::Phase;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering::Relaxed};

#[derive(Default)]
pub struct Activity {
    phase: AtomicU8,
    /// The number of the exit that last came out of a trace.
    pub exit: AtomicU32,
    /// How many traces there have been.
    pub traces: AtomicU32,
    /// The address of the counter of the instruction that the interpreter last counted.
    pub counter: AtomicUsize,
    /// The machine's stack pointer when a trace was last entered.
    pub stack: AtomicUsize,
    /// How many instructions have run under a debug hook, and what `counter` was before the first.
    pub hooked: AtomicUsize,
    pub hook_counter: AtomicUsize,
}

impl Activity {
    pub fn phase(&self) -> Phase {
        Phase::ALL[self.phase.load(Relaxed) as usize]
    }

    #[inline(always)]
    pub fn set(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    /// An instruction is about to run under a debug hook.
    pub fn count_hooked(&self) {
        self.set(Phase::Hooked);
        if self.hooked.load(Relaxed) == 0 {
            self.hook_counter.store(self.counter.load(Relaxed), Relaxed);
        }
        self.hooked.store(self.hooked.load(Relaxed) + 1, Relaxed);
    }

    /// Gives the phase to go back to.
    #[inline]
    pub fn replace(&self, phase: Phase) -> Phase {
        let before = self.phase();
        self.set(phase);
        before
    }
}

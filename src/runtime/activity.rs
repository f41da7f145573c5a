//! What a VM is busy with, kept where a sampler's signal handler can read it. Each update is one plain store.

use super::{Gc, Heap, Proto, Slot, Visibility};
use crate::bytecode::{Chunk, Function};
use crate::stats::Phase;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// An instruction of a script, which outlives the function that it was loaded as.
pub struct Instruction {
    pub chunk: Rc<Chunk>,
    pub function: Rc<Function>,
    pub index: usize,
}

impl Instruction {
    pub fn new(proto: Gc<Proto>, index: usize) -> Instruction {
        Instruction { chunk: proto.chunk.clone(), function: proto.function.clone(), index }
    }
}

#[derive(Default)]
pub struct Activity {
    phase: AtomicU8,
    /// The number of the exit that last came out of a trace.
    pub exit: AtomicU32,
    /// How many traces there have been.
    pub traces: AtomicU32,
    /// The script's function that the interpreter was last in, or 0 if that has died. It knows its own instruction.
    proto: AtomicU64,
    /// The base of that function's frame or, in a trace, of the outermost frame that the trace knows. The
    /// interpreter adds 1 to it.
    pub frame: AtomicUsize,
    /// The machine's stack pointer when a trace was last entered.
    pub stack: AtomicUsize,
}

impl Activity {
    pub fn phase(&self) -> Phase {
        Phase::ALL[self.phase.load(Relaxed) as usize]
    }

    #[inline(always)]
    pub fn set(&self, phase: Phase) {
        self.phase.store(phase as u8, Relaxed);
    }

    /// The interpreter goes on in `proto`. Time in a library function counts towards the line that called it.
    #[inline(always)]
    pub fn enter(&self, proto: Gc<Proto>, base: Slot) {
        if proto.visibility == Visibility::Script {
            self.proto.store(proto.bits(), Relaxed);
            self.frame.store(base.0.addr() + 1, Relaxed);
        }
    }

    /// The function and the index of the instruction that the interpreter last started. The function stays valid
    /// until the next collection frees objects.
    pub fn interpreted(&self) -> Option<(Gc<Proto>, usize)> {
        let proto = Some(self.proto.load(Relaxed)).filter(|&bits| bits != 0).map(Gc::<Proto>::from_bits)?;
        Some((proto, proto.index_of(Gc::from_bits(proto.last_run.load(Relaxed)))))
    }

    pub(super) fn forget_dead(&self, heap: &Heap) {
        if self.interpreted().is_some_and(|(proto, _)| heap.is_dead(proto.into())) {
            self.proto.store(0, Relaxed);
        }
    }

    /// Gives the phase to go back to.
    #[inline]
    pub fn replace(&self, phase: Phase) -> Phase {
        let before = self.phase();
        self.set(phase);
        before
    }
}

//! What is kept of a compiled trace.

use super::emit::Loc;
use super::ir::{Class, Exit, ExitId, Ref, Snapshot};
use super::link::{EntryId, Patch};
use super::opt::{Change, Savings};
use super::record::{Decision, Dependencies, End, Place, Step};
use super::regalloc::Emitted;
use crate::stats::{Limit, Reason};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// Traces are numbered from 0, in the order that they are compiled.
pub type TraceId = u32;

/// How an exit gets at one value of its snapshot.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Nowhere,
    At(Loc, Class),
    /// It has to be allocated, in this size class.
    Unmade(u8),
    /// It is an address this far into an unmade object.
    Inside(Ref, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Root(EntryId),
    Side(TraceId, ExitId),
}

/// What has become of one exit.
pub struct ExitState {
    pub reason: Reason,
    /// How often it has come out to Rust.
    pub count: u64,
    /// The count that it had when a recording was last tried from it.
    pub tried_at: u64,
    pub attempts: u8,
    /// What each trip to the interpreter is worth.
    pub weight: u8,
    /// Its conditional branch, as offsets into the trace's code.
    pub branch: Range<u32>,
    /// Its stub or, at the trace's end, the `Exit` itself.
    pub stub: u32,
    pub is_in_loop: bool,
    pub has_shortcut: bool,
    pub side_trace: Option<TraceId>,
    /// What a link has overwritten.
    pub patch: Option<Box<Patch>>,
    /// For reports: the count when they were last reset, and the kind of value that first failed the guard.
    pub count_at_reset: u64,
    pub came: Option<Box<str>>,
}

impl ExitState {
    pub fn new(reason: Reason, weight: u8) -> ExitState {
        ExitState {
            reason,
            count: 0,
            tried_at: 0,
            attempts: 0,
            weight,
            branch: 0..0,
            stub: 0,
            is_in_loop: false,
            has_shortcut: false,
            side_trace: None,
            patch: None,
            count_at_reset: 0,
            came: None,
        }
    }
}

pub struct Trace {
    pub origin: Origin,
    /// The root of its tree, which may be itself.
    pub root: TraceId,
    pub is_alive: bool,
    pub code: Range<usize>,
    /// Without counters and padding.
    pub code_bytes: usize,
    pub end: End,
    /// Where its last exit leads, if it ends in a link.
    pub target: Option<EntryId>,
    pub first_exit: u32,
    pub exits: Vec<Exit>,
    pub exit_states: Vec<ExitState>,
    pub snapshots: Vec<Snapshot>,
    pub places: Vec<Place>,
    pub homes: Vec<Home>,
    pub steps: Vec<Step>,
    pub dependencies: Dependencies,
    /// How many side traces in a row, ending with this one, started from guards of the same instruction.
    pub chain: u32,
    /// Of a root: how many bytecodes the side traces of its tree hold.
    pub tree_size: u32,
    /// Which version of the loop at its end it goes on in.
    pub version: u32,
    /// With statistics on: how often it has reached its end, or gone round its loop.
    pub end_count: super::observe::Counter,
    /// Whether the loop counts its trips in the tick register.
    pub ticks: bool,
    /// Kept only with statistics or listings on.
    pub details: Option<Box<Details>>,
}

/// How a trace was made, for reports.
pub struct Details {
    pub probes: super::observe::Probes,
    /// Without its exits and snapshots, which the trace has, unless listings are kept. A brief report needs neither
    /// this, nor where the trace finds each `Param`, where exits find each value, and its code.
    pub ir: super::ir::Ir,
    pub params: Vec<Loc>,
    pub homes: Vec<Option<Loc>>,
    pub ops: Vec<Emitted>,
    /// For listings: the IR with its dead code, and what the passes did while it was recorded.
    pub history: Option<Box<(super::ir::Ir, Vec<Change>)>>,
    pub decisions: Vec<Decision>,
    pub savings: Savings,
    pub limit: Option<Limit>,
}

impl Trace {
    pub fn snapshot(&self, exit: ExitId) -> &Snapshot {
        &self.snapshots[self.exits[exit as usize].snapshot as usize]
    }

    pub fn place(&self, exit: ExitId) -> &Place {
        &self.places[self.snapshot(exit).place as usize]
    }

    /// The instruction that an exit belongs to.
    pub fn step(&self, exit: ExitId) -> &Step {
        &self.steps[self.exits[exit as usize].step as usize]
    }

    /// Whether the branch that leaves by `exit`, in a loop's first trip, mostly does. After each such exit the loop
    /// starts afresh, so the trips that pass here are the ones that end at the same branch of a later trip.
    pub fn mostly_flips(&self, exit: ExitId) -> bool {
        let (info, failures) = (self.exits[exit as usize], self.exit_states[exit as usize].count);
        let later = self
            .exits
            .iter()
            .zip(&self.exit_states)
            .filter(|(other, state)| state.is_in_loop && other.step == info.step);
        info.reason == Reason::BranchFlipped && failures > 2 * later.map(|(_, state)| state.count).sum::<u64>()
    }

    /// Whether a side trace whose parameters are at `params` takes over just what an exit leaves.
    pub fn hands_over(&self, exit: ExitId, params: &[Loc]) -> bool {
        let places = self.snapshot(exit).refs().filter_map(|value| match self.homes[value.index()] {
            Home::At(loc @ (Loc::Reg(_) | Loc::Spill(_)), _) => Some(loc),
            _ => None,
        });
        let places: FxHashSet<_> = places.collect();
        places.len() == params.len() && params.iter().all(|param| places.contains(param))
    }

    /// Frees what a dead trace no longer needs, unless it is to be reported on. Samples can still be placed in it.
    pub fn forget_exits(&mut self) {
        (self.snapshots, self.places, self.exit_states) = Default::default();
    }

    /// Frees the rest too.
    pub fn forget_details(&mut self) {
        self.forget_exits();
        (self.details, self.steps, self.exits) = Default::default();
    }

    pub fn last_exit(&self) -> ExitId {
        self.exits.len() as ExitId - 1
    }
}

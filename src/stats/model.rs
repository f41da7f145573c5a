//! Everything that is known of a run. Serialized, this is the JSON that `docs/statistics.md` describes.
//!
//! Outside [`Report::timing`], nothing here depends on a clock or an address. Lists are sorted by count, largest
//! first, and rates are fractions.

use super::{Inlining, Invalidation, Limit, Listing, Reason, Refusal, Timing};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::iter::Sum;

/// Goes up when a field of the JSON is removed or changes its meaning.
pub const SCHEMA: u32 = 1;

/// `part / whole`, or 0 if there is no whole.
pub fn ratio(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub schema: u32,
    /// Why nothing could be compiled, if so.
    pub no_jit: Option<String>,
    pub summary: Summary,
    pub exits: Vec<ExitCount>,
    pub invalidations: Vec<Dropped>,
    pub limits: Vec<LimitReached>,
    pub traces: Vec<TraceCount>,
    pub inlining: Vec<CallDecision>,
    pub splitting: Splits,
    pub compile: Compiled,
    pub gc: Collected,
    pub lines: Vec<LineCount>,
    pub timing: Timing,
    /// The text of each file that ran, if listings were asked for.
    #[serde(skip)]
    pub sources: BTreeMap<String, Vec<String>>,
}

/// A place in the source. Line 0 stands for none: a write made from Rust, or a library function.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.line == 0 { f.pad(&self.file) } else { f.pad(&format!("{}:{}", self.file, self.line)) }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub bytecodes_interpreted: u64,
    pub bytecodes_in_traces: u64,
    pub ratio_in_jit: f64,
    pub traces_compiled: u64,
    pub code_bytes: u64,
    pub trace_runs: u64,
    pub side_exits: u64,
    pub side_exits_to_interpreter: u64,
    pub side_exit_rate: f64,
    pub interpreter_exit_rate: f64,
    pub invalidations: u64,
}

/// One guard, or one trace's end, that was left by at least once.
#[derive(Clone, Debug, Serialize)]
pub struct ExitCount {
    pub reason: Reason,
    /// The kind of operation that it belongs to, such as `arithmetic`.
    pub op: &'static str,
    #[serde(flatten)]
    pub at: Position,
    pub trace: u32,
    /// Its number in the trace, and that of its copy in the loop's body. The counts are of both.
    pub exit: u32,
    pub loop_exit: Option<u32>,
    pub count: u64,
    pub arrivals: u64,
    pub to_interpreter: u64,
    pub routine: bool,
    /// The trace that last took over from it.
    pub linked_to: Option<u32>,
    /// What was expected and what came, in the script's own names. It may be empty.
    pub detail: String,
}

impl ExitCount {
    /// An exit that has no place and has not been taken.
    pub fn none(op: &'static str, reason: Reason) -> ExitCount {
        ExitCount {
            reason,
            op,
            at: Position::default(),
            trace: 0,
            exit: 0,
            loop_exit: None,
            count: 0,
            arrivals: 0,
            to_interpreter: 0,
            routine: reason.is_routine(),
            linked_to: None,
            detail: String::new(),
        }
    }
}

/// One invalidation.
#[derive(Clone, Debug, Serialize)]
pub struct Dropped {
    pub reason: Invalidation,
    pub name: String,
    /// The write that broke the assumption.
    #[serde(flatten)]
    pub at: Position,
    pub traces: u64,
    pub trace_ids: Vec<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LimitReached {
    pub reason: Limit,
    #[serde(flatten)]
    pub at: Position,
    pub count: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TraceCount {
    pub id: u32,
    /// `loop`, `function`, `continuation` or `side`.
    pub kind: &'static str,
    pub parent: Option<u32>,
    #[serde(flatten)]
    pub at: Position,
    pub function: String,
    /// `loop`, `link`, `jump` or `interpreter`.
    pub end: &'static str,
    pub alive: bool,
    pub runs: u64,
    pub entries: u64,
    /// How many bytecodes it holds, and how many it has done.
    pub length: u64,
    pub bytecodes: u64,
    pub code_bytes: u64,
    pub regalloc: Allocation,
    #[serde(skip)]
    pub listing: Option<Listing>,
}

/// Declares a set of counters that add up field by field.
macro_rules! counters {
    ($(#[$doc:meta])* $type:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        pub struct $type { $($(#[$field_doc])* pub $field: u64),* }

        impl Sum for $type {
            fn sum<I: Iterator<Item = $type>>(items: I) -> $type {
                items.fold($type::default(), |sum, item| $type { $($field: sum.$field + item.$field),* })
            }
        }
    };
}

counters! {
    /// What register allocation adds to the code.
    Moves {
        spills,
        reloads,
        copies,
        resolution_moves,
        split_edges,
    }
}

counters! {
    /// How big the traces were after each phase, and how many instructions each pass removed.
    Compiled {
        bytecodes,
        ir_instructions,
        guards,
        machine_operations,
        code_bytes,
        folded,
        shared,
        forwarded,
        sunk,
        hoisted,
        dead,
    }
}

/// The register allocation of a trace.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Allocation {
    #[serde(flatten)]
    pub moves: Moves,
    pub spill_slots: u64,
    /// With each move counted as often as it ran.
    pub weighted: Moves,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Block {
    /// `entry`, `loop` or `stubs`.
    pub name: &'static str,
    pub runs: u64,
    #[serde(flatten)]
    pub moves: Moves,
    pub spill_slots: u64,
    pub weighted: Moves,
}

/// What the recorder saw of a callee.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Observations {
    pub bytecodes: u32,
    pub loops: u32,
    /// How many frames of the callee are already inlined.
    pub recursion: u32,
    pub calls: u32,
    /// Those of its calls that go to a library function that the recorder does inline.
    pub intrinsic_calls: u32,
    pub constant_arguments: u32,
    /// Those of them that the callee tests, or calls.
    pub deciding_arguments: u32,
}

/// One decision at a call site, over all the traces in which it was made.
#[derive(Clone, Debug, Serialize)]
pub struct CallDecision {
    #[serde(flatten)]
    pub at: Position,
    pub callee: String,
    pub inlined: bool,
    pub reason: Inlining,
    /// How often traces made the call.
    pub count: u64,
    pub observations: Observations,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Splits {
    /// How many copies there are: one for each function and chain of callers.
    pub splits: u64,
    pub forced: u64,
    /// In bytecodes, like its use.
    pub budget: u64,
    pub budget_used: u64,
    /// The budget's use over the bytecode loaded.
    pub growth: f64,
    /// The copies that nothing leads to any more, since their function was later split for more distant callers.
    pub wasted: u64,
    /// How many bytecodes were done in copies.
    pub bytecodes: u64,
    pub targets: Vec<SplitTarget>,
    pub polymorphic_sites: Vec<PolymorphicSite>,
    pub refusals: Vec<SplitRefusal>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct SplitTarget {
    pub function: String,
    #[serde(flatten)]
    pub at: Position,
    pub copies: u64,
    /// How many levels of callers tell its copies apart.
    pub depth: u32,
    pub forced: bool,
    pub bytecodes: u64,
}

/// An instruction that has needed a side trace for another type, shape or callee.
#[derive(Clone, Debug, Serialize)]
pub struct PolymorphicSite {
    /// `type`, `shape` or `call`.
    pub kind: &'static str,
    #[serde(flatten)]
    pub at: Position,
    pub variants: u64,
    /// Whether it was given the form that takes any.
    pub generic: bool,
    pub count: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct SplitRefusal {
    pub reason: Refusal,
    pub function: String,
    #[serde(flatten)]
    pub at: Position,
    /// In bytecodes.
    pub size: u64,
    /// The size, the budget or the number of levels that it ran into.
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Collected {
    pub minor_collections: u64,
    pub major_collections: u64,
    pub allocated_bytes: u64,
    pub promoted_bytes: u64,
    pub peak_live_bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineCount {
    #[serde(flatten)]
    pub at: Position,
    pub count: u64,
}

//! The part of a report that varies from run to run: sampled time, and what is concluded from it.

use super::Position;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Timing {
    /// Of the processor's time, like all others.
    pub seconds: f64,
    pub samples: u64,
    pub shares: Shares,
    pub compile_phases: CompilePhases,
    pub collector_seconds: f64,
    pub longest_pause_seconds: f64,
    pub findings: Vec<Finding>,
    /// Where the time went, longest first.
    #[serde(skip)]
    pub stacks: Vec<Stack>,
    #[serde(skip)]
    pub frames: Vec<StackFrame>,
    /// What the JIT did and when, if listings were asked for.
    #[serde(skip)]
    pub timeline: Vec<Event>,
}

/// What the process was doing when it was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    Interpreter,
    /// The interpreter, while a debug hook is set.
    Hooked,
    Trace,
    /// A library function, called from either tier.
    Library,
    /// Leaving a trace, or entering one from the interpreter.
    Exit,
    Compiler,
    Collector,
}

impl Phase {
    pub const ALL: [Phase; 7] = {
        use Phase::*;
        [Interpreter, Hooked, Trace, Library, Exit, Compiler, Collector]
    };
}

/// Fractions of the run, which add up to 1 unless there was no sample.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Shares {
    pub traces: f64,
    pub interpreter: f64,
    pub library: f64,
    pub exits: f64,
    pub compiler: f64,
    pub collector: f64,
}

/// The seconds spent in each phase of compiling.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CompilePhases {
    /// With the optimisations that run meanwhile.
    pub recording: f64,
    /// Looking at callees, in order to decide whether to inline them.
    pub observing: f64,
    pub optimizing: f64,
    pub allocating: f64,
    pub encoding: f64,
    pub linking: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Script,
    Jit,
}

/// Something that is worth a user's attention.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// A name that `--jit-explain` knows.
    pub reason: &'static str,
    #[serde(flatten)]
    pub at: Position,
    /// How much of the run it is estimated to cost.
    pub share: f64,
    pub count: u64,
    pub cause: Cause,
    /// The text of the line.
    pub source: String,
    /// What happened, and what to do.
    pub message: String,
}

/// The time sampled at one place.
#[derive(Clone, Debug)]
pub struct Stack {
    pub phase: Phase,
    pub trace: Option<u32>,
    /// Indexes into the timing's `frames`, outermost first. Unless a profile or a page was asked for, the only callers
    /// are those that were inlined.
    pub frames: Vec<u32>,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StackFrame {
    pub function: String,
    pub at: Position,
}

/// Something that the JIT did.
#[derive(Clone, Debug)]
pub struct Event {
    /// `compile`, `link`, `invalidate`, `split`, `limit` or `collect`.
    pub kind: &'static str,
    /// On the wall clock, since observing began.
    pub seconds: f64,
    pub trace: Option<u32>,
    /// Where the code of a trace that has just been compiled lies.
    pub code: Option<std::ops::Range<usize>>,
    pub at: Position,
    pub message: String,
}

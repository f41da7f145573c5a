//! The recorder: turns the bytecodes that run into IR.
//!
//! It looks at the next instruction and the real values that it will work on, emits IR that is right for those and
//! guards that check for them, and then has the interpreter run the instruction. Rules:
//!
//! 1. A failing guard runs its whole instruction again in the interpreter. So an instruction emits its guards first,
//!    and changes slots and memory only after the last. A branch is the exception: it leaves to its other target.
//! 2. Nothing is refused. What has no form here ends the trace with [`Halt::Interpret`], and a new trace takes
//!    over after that one instruction.
//! 3. Nothing is collected during a recording, and no library function calls back into Lua.

mod arith;
mod arrays;
mod calls;
mod closing;
mod closures;
mod compare;
mod concat;
mod coroutines;
mod ends;
mod fields;
mod frames;
mod guards;
mod index;
mod instruction;
mod intrinsics;
mod loops;
mod math;
mod natives;
mod returns;
mod runs;
mod slots;
mod start;
mod strings;
mod traverse;

use super::ir::{Ir, Ref};
use super::opt::{Builder, Change, Savings};
use super::policy::{FunctionInfo, Functions, Mark, Params};
use crate::interp;
use crate::runtime::{Assumption, Error, Pc, ShapeId, State, Value};
use crate::stats::{Inlining, Limit, Observations};
pub use frames::{Frame, Place, Step};
use slots::Slots;
pub use start::{Inheritance, Start};
use std::rc::Rc;

/// A Lua value on trace.
#[derive(Clone, Copy, Debug)]
struct Sym {
    tag: Ref,
    bits: Ref,
    /// What it is during the recording.
    seen: Value,
    /// The register that it was read from, for reports.
    register: Option<u8>,
}

/// Why the recording of an instruction does not simply go on to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Halt {
    /// The trace ends before it, and the interpreter runs it.
    Interpret,
    /// It has ended the trace.
    Ended,
}

type Flow<T = ()> = Result<T, Halt>;

/// How a trace ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Loop,
    /// It goes on in whichever trace there is for the place of its last exit.
    Link,
    /// It jumps through a call site or a callee that is not known until then.
    Jump,
    Interpret,
}

/// What a trace relies on. When any of it changes or dies, the trace is dropped.
#[derive(Default)]
pub struct Dependencies {
    pub assumptions: Vec<(Assumption, Subject)>,
    pub constants: Vec<Value>,
    pub shapes: Vec<ShapeId>,
}

/// What an assumption is about, in the script's terms.
#[derive(Clone, Debug)]
pub struct Subject {
    pub reason: crate::stats::Invalidation,
    pub name: Vec<u8>,
}

pub struct Decision {
    pub step: u16,
    pub callee: Rc<FunctionInfo>,
    pub observations: Observations,
    pub reason: Inlining,
}

pub struct Recording {
    pub ir: Ir,
    /// What the passes did meanwhile, if that was asked for.
    pub changes: Option<Vec<Change>>,
    pub end: End,
    pub places: Vec<Place>,
    pub steps: Vec<Step>,
    pub dependencies: Dependencies,
    pub decisions: Vec<Decision>,
    pub limit: Option<Limit>,
    pub savings: Savings,
    pub observing_seconds: f64,
}

/// What the JIT asks of one recording.
#[derive(Clone, Copy)]
pub struct Plan {
    /// Give up if a loop is left, or is not stable, since a later trip will probably do better.
    pub may_retry: bool,
    /// End at the first place where paths merge.
    pub over_budget: bool,
    /// It starts where paths merge, so it ends at a later such place before it has repeated much of another trace.
    pub is_short: bool,
    /// The first instruction has seen too many kinds of value.
    pub starts_generic: bool,
    pub max_length: usize,
    pub can_round: bool,
    pub keeps_changes: bool,
    /// Add guards that fail now and then for no reason.
    pub forced_exits: bool,
    pub is_timed: bool,
}

pub struct Recorder<'a> {
    state: &'a mut State,
    params: &'a Params,
    functions: &'a mut Functions,
    /// Whether there is a trace for a merge point.
    has_trace: &'a dyn Fn(Pc) -> bool,
    plan: Plan,
    b: Builder,
    slots: Slots,
    frame: Rc<Frame>,
    /// Where a run of values of unknown length ends, unless only the state's top says so.
    top: Option<i32>,
    /// The stack is known to reach this far.
    checked: i32,
    /// The trace has used the real slots from here on, to pass values to a helper or to take them from one.
    in_memory_from: i32,
    pc: Pc,
    /// The header of the loop that the trace started at, while it may still close that loop.
    own_loop: Option<Pc>,
    unrolled: Vec<Pc>,
    /// Each function that has been tail-called, and its closure.
    tail_called: Vec<(u32, u64)>,
    /// The function that was just entered is not to be inlined.
    must_link: bool,
    /// The current instruction may have broken an assumption.
    must_poll: bool,
    /// The interpreter has already run the current instruction, with this outcome.
    executed: Option<Result<(), Error>>,
    /// The snapshot from which the current instruction runs again.
    snapshot: Option<u16>,
    end: End,
    places: Vec<Place>,
    steps: Vec<Step>,
    dependencies: Dependencies,
    decisions: Vec<Decision>,
    limit: Option<Limit>,
    observing_seconds: f64,
}

impl Recorder<'_> {
    /// Records until the trace ends. Gives no recording if it is to be tried again, and an error if the script
    /// raised one meanwhile.
    pub fn run(mut self, must_advance: bool) -> (Option<Recording>, Option<Error>) {
        let mut may_end = !must_advance;
        loop {
            self.begin_step();
            if may_end && let Some(is_kept) = self.try_to_end() {
                return (self.finish().filter(|_| is_kept), None);
            }
            may_end = true;
            let flow = self.instruction();
            if flow == Err(Halt::Interpret) {
                self.end_by_interpreting();
                let error = self.executed.take().and_then(Result::err);
                return (self.finish().filter(|_| error.is_none()), error);
            } else if let Err(error) = self.executed.take().unwrap_or_else(|| self.execute()) {
                return (None, Some(error));
            } else if flow == Err(Halt::Ended) {
                return (self.finish(), None);
            } else if std::mem::take(&mut self.must_poll) {
                self.poll_after_write();
            }
        }
    }

    /// Has the interpreter run the current instruction.
    fn execute(&mut self) -> Result<(), Error> {
        interp::count(self.state, self.state.stack.base, self.state.stack.pc);
        interp::step(self.state).map(drop)
    }

    fn begin_step(&mut self) {
        (self.pc, self.snapshot) = (self.state.stack.pc, None);
        self.b.step = self.steps.len() as u16;
        self.steps.push(Step { frame: self.frame.clone(), index: self.index() as u32 });
        self.slots.forget_from(self.live_end(self.pc));
        if self.b.has_heavy_snapshots() {
            self.materialize(slots::ALL);
        }
        if self.pc.shapes_met() > self.params.shapes {
            self.frame.function.mark(self.index(), Mark::Generic);
        }
    }

    /// The index of the current instruction in its function.
    fn index(&self) -> usize {
        self.frame.function.index_of(self.pc)
    }

    fn is(&self, mark: Mark) -> bool {
        let step = self.steps.last().expect("a step has begun");
        let is_marked = step.frame.function.is(step.index as usize, mark);
        if mark != Mark::Generic {
            return is_marked;
        }
        // What a site has seen for all callers says little of what it will see for this one.
        let is_call = self.pc.op.is_call();
        let is_for_caller = step.frame.caller.is_some() && (is_call || step.frame.function.split_depth.get() > 0);
        is_marked && !is_for_caller || self.plan.starts_generic && self.steps.len() == 1
    }

    /// Gives nothing if the trace contradicts itself, as it may when a table came to be watched half-way through.
    fn finish(self) -> Option<Recording> {
        if self.b.contradicted {
            return None;
        }
        let Recorder { b, end, places, steps, dependencies, decisions, limit, observing_seconds, .. } = self;
        Some(Recording {
            ir: b.ir,
            savings: b.savings,
            changes: b.changes,
            end,
            places,
            steps,
            dependencies,
            decisions,
            limit,
            observing_seconds,
        })
    }
}

//! From samples to places in the script.
//!
//! An address in a trace has a probe, and that names a recorded
//! step, which knows its line and the calls that it is inlined in. The interpreter says itself which instruction it
//! is at.

use super::names::Spot;
use super::probes::{Probe, Work};
use super::samples::{Sample, Samples, Script};
use crate::jit::Jit;
use crate::jit::ir::ExitId;
use crate::jit::record::Step;
use crate::jit::trace::TraceId;
use crate::runtime::{Instruction, Profile};
use crate::stats::{Phase, Reason, Shares, Stack, StackFrame};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Where in a trace some time was spent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub trace: TraceId,
    pub step: u16,
    pub is_in_loop: bool,
    pub is_in_helper: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Unknown,
    Trace(Point),
    /// An index into the sampled instructions.
    Interpreter(usize),
}

/// The seconds that samples stand for.
pub struct Times<'a> {
    jit: Option<&'a Jit>,
    samples: &'a Samples,
    /// With the call that led there.
    places: BTreeMap<(Phase, Place, Option<u32>), f64>,
    pub total: f64,
    /// With the helpers and library functions that traces call.
    in_traces: BTreeMap<Point, f64>,
    /// In leaving by an exit, and in the interpreter from then until the next trace.
    pub after_exits: BTreeMap<(TraceId, ExitId), f64>,
    /// In the one operation that an exit leaves to the interpreter.
    pub stepped: BTreeMap<(TraceId, ExitId), f64>,
    pub compiling: BTreeMap<TraceId, f64>,
}

/// Finds the trace that lay at an address at some time. Code memory is used again after it has filled up.
struct Layout<'a> {
    jit: &'a Jit,
    /// The traces that lie at its start.
    firsts: Vec<usize>,
}

impl Layout<'_> {
    fn locate(&self, sample: &Sample) -> Option<(Point, Probe)> {
        let first = *self.firsts.iter().rfind(|&&first| first < sample.traces as usize)?;
        let before = self.jit.traces[first..sample.traces as usize].partition_point(|t| t.code.start <= sample.address);
        let id = first + before.checked_sub(1)?;
        let trace = &self.jit.traces[id];
        let details = trace.details.as_ref().filter(|_| trace.code.contains(&sample.address))?;
        let probe @ Probe { step, is_in_loop, .. } = details.probes.at(sample.address - trace.code.start)?;
        Some((Point { trace: id as TraceId, step, is_in_loop, is_in_helper: sample.is_in_helper }, probe))
    }
}

impl<'a> Times<'a> {
    pub fn new(samples: &'a Samples, jit: Option<&'a Jit>) -> Times<'a> {
        let mut times = Times {
            jit,
            samples,
            places: BTreeMap::new(),
            total: 0.0,
            in_traces: BTreeMap::new(),
            after_exits: BTreeMap::new(),
            stepped: BTreeMap::new(),
            compiling: BTreeMap::new(),
        };
        let layout = jit.map(|jit| {
            let is_first = |&id: &usize| jit.traces[id].code.start == jit.first_trace_address;
            Layout { jit, firsts: (0..jit.traces.len()).filter(is_first).collect() }
        });
        let mut last_calls = FxHashMap::default();
        for sample in &samples.all {
            let Script::Settled { interpreted, mut call } = sample.script else {
                unreachable!("fresh ones are not lent out")
            };
            let interpreted = interpreted.map(Place::Interpreter);
            let exit = jit.and_then(|jit| {
                let id = *jit.exit_owners.get(sample.exit as usize)?;
                let trace = jit.traces.get(id as usize).filter(|trace| trace.details.is_some())?;
                let exit = (sample.exit - trace.first_exit) as ExitId;
                let step = trace.exits[exit as usize].step;
                Some((exit, Point { trace: id, step, is_in_loop: false, is_in_helper: false }))
            });
            let is_stepped = matches!(sample.phase, Phase::Library | Phase::Collector)
                && exit.is_some_and(|(exit, point)| times.is_stepping(point, exit, interpreted));
            let last_exit = exit.filter(|_| !sample.has_interpreters_frame).map(|exit| Place::Trace(exit.1));
            let located =
                layout.as_ref().filter(|_| sample.phase == Phase::Trace).and_then(|layout| layout.locate(sample));
            let (phase, place) = match (sample.phase, located) {
                (_, Some((point, probe))) => {
                    // Where the callers cannot be trusted, they are taken to be as they last were in this function.
                    let outermost = times.step(point).frame.chain().last().map(|frame| frame.function.id);
                    if probe.moves_frame {
                        call = last_calls.get(&outermost).copied().unwrap_or(call);
                    } else {
                        last_calls.insert(outermost, call);
                    }
                    let is_library = probe.work == Work::Library && sample.is_in_helper;
                    (if is_library { Phase::Library } else { Phase::Trace }, Some(Place::Trace(point)))
                }
                // What is in no trace is in the code that enters and leaves them.
                (Phase::Trace | Phase::Exit, None) => (Phase::Exit, last_exit.or(interpreted)),
                (phase, None) => (phase, interpreted),
            };
            match (phase, place, exit) {
                (Phase::Trace | Phase::Library, Some(Place::Trace(point)), _) => {
                    *times.in_traces.entry(point).or_default() += sample.seconds
                }
                (_, _, Some((exit, point))) if is_stepped => {
                    *times.stepped.entry((point.trace, exit)).or_default() += sample.seconds;
                }
                (Phase::Exit | Phase::Interpreter, _, Some((exit, point))) => {
                    *times.after_exits.entry((point.trace, exit)).or_default() += sample.seconds;
                }
                (Phase::Compiler, ..) => *times.compiling.entry(sample.traces).or_default() += sample.seconds,
                _ => {}
            }
            *times.places.entry((phase, place.unwrap_or(Place::Unknown), call)).or_default() += sample.seconds;
            times.total += sample.seconds;
        }
        times
    }

    /// Whether the interpreter, at `place`, is running the operation that an exit at `point` has left to it.
    fn is_stepping(&self, point: Point, exit: ExitId, place: Option<Place>) -> bool {
        let (Some(jit), Some(Place::Interpreter(sampled))) = (self.jit, place) else { return false };
        let Instruction { function, index, .. } = &self.samples.instructions[sampled];
        let (reason, spot) = (jit.traces[point.trace as usize].exits[exit as usize].reason, Spot::of(self.step(point)));
        reason == Reason::Interpreted && spot.index == *index && std::ptr::eq(spot.function, &**function)
    }

    /// The time in the interpreter in chunks whose text has been loaded many times.
    pub fn in_repeated_chunks(&self, profiles: &[Profile]) -> f64 {
        const MANY: usize = 10;
        let mut copies = FxHashMap::<_, usize>::default();
        for profiles in profiles.chunk_by(|one, next| Rc::ptr_eq(&one.chunk, &next.chunk)) {
            *copies.entry(&profiles[0].chunk.source[..]).or_default() += 1;
        }
        let is_repeated = |place: &(Phase, Place, _)| match *place {
            (Phase::Interpreter, Place::Interpreter(sampled), _) => {
                copies.get(&self.samples.instructions[sampled].chunk.source[..]).is_some_and(|&copies| copies >= MANY)
            }
            _ => false,
        };
        self.places.iter().filter(|(place, _)| is_repeated(place)).map(|(_, seconds)| seconds).sum()
    }

    pub fn seconds(&self, phase: Phase) -> f64 {
        self.places.iter().filter(|(place, _)| place.0 == phase).fold(0.0, |sum, (_, seconds)| sum + seconds)
    }

    /// The time in traces at the points that are `chosen`.
    pub fn in_trace(&self, trace: TraceId, chosen: impl Fn(&Point) -> bool) -> f64 {
        let start = |trace| Point { trace, step: 0, is_in_loop: false, is_in_helper: false };
        self.in_traces
            .range(start(trace)..start(trace + 1))
            .filter(|(point, _)| chosen(point))
            .map(|(_, time)| time)
            .sum()
    }

    pub fn shares(&self) -> Shares {
        let share = |phase| self.seconds(phase) / self.total.max(f64::MIN_POSITIVE);
        Shares {
            traces: share(Phase::Trace),
            interpreter: share(Phase::Interpreter) + share(Phase::Hooked),
            library: share(Phase::Library),
            exits: share(Phase::Exit),
            compiler: share(Phase::Compiler),
            collector: share(Phase::Collector),
        }
    }

    pub fn step(&self, point: Point) -> &'a Step {
        &self.jit.expect("a trace has a JIT").traces[point.trace as usize].steps[point.step as usize]
    }

    /// Innermost first.
    fn spots(&self, place: Place) -> Vec<Spot<'a>> {
        match place {
            Place::Unknown => Vec::new(),
            Place::Trace(point) => Spot::chain(self.step(point)).collect(),
            Place::Interpreter(sampled) => vec![Spot::at(&self.samples.instructions[sampled])],
        }
    }

    /// The stacks, longest first, and the frames that they are made of.
    pub fn stacks(&self) -> (Vec<StackFrame>, Vec<Stack>) {
        let (mut frames, mut indexes) = (Vec::new(), BTreeMap::new());
        let mut index_of = |spot: Spot| {
            *indexes.entry(StackFrame { function: spot.function_name(), at: spot.position() }).or_insert_with_key(
                |frame| {
                    frames.push(frame.clone());
                    frames.len() as u32 - 1
                },
            )
        };
        let sampled: Vec<_> = self.samples.instructions.iter().map(Spot::at).map(&mut index_of).collect();
        let mut totals = BTreeMap::<_, f64>::new();
        for (&(phase, place, call), seconds) in &self.places {
            // As on the real stack, a library function between two of the script's is left out.
            let own = self.spots(place).into_iter().filter(|spot| spot.is_script).map(&mut index_of);
            let mut frames: Vec<_> = own.chain(self.samples.callers(call).map(|index| sampled[index])).collect();
            frames.reverse();
            let trace = if let Place::Trace(point) = place { Some(point.trace) } else { None };
            *totals.entry((phase, trace, frames)).or_default() += seconds;
        }
        let stack = |((phase, trace, frames), seconds)| Stack { phase, trace, frames, seconds };
        let mut stacks: Vec<_> = totals.into_iter().map(stack).collect();
        stacks.sort_by(|one, other| other.seconds.total_cmp(&one.seconds));
        (frames, stacks)
    }
}

//! Counting the ends, and inferring the rest.
//!
//! Whatever enters a trace leaves it. So its entries are the sum of its exits, and the runs that pass a point are
//! the sum of the exits after it. A linked guard has no counter, but it failed as often as its side trace was
//! entered, and a side trace is always newer than its parent:
//!
//! ```text
//!   trace 0   guard a --> trace 1    a = (came out at a) + entries of trace 1
//!             guard b                entries of trace 0 = a + b + end
//!             end
//! ```
//!
//! Each exit knows how many bytecodes are complete there, which gives the exact count of every one.

use super::names;
use crate::bytecode::{Function, Op};
use crate::jit::Jit;
use crate::jit::record::{End, Step};
use crate::jit::trace::{Origin, Trace, TraceId};
use crate::runtime::{Profile, Visibility};
use crate::stats::{LineCount, Position};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

const COUNTERS_TOGETHER: usize = 256;

/// The counter of a trace's end. Those of neighbouring traces lie side by side, so that they share cache lines.
pub struct Counter(Rc<[Cell<u64>; COUNTERS_TOGETHER]>, usize);

impl Counter {
    /// A counter at 0, after the `newest` that there is.
    pub fn after(newest: Option<&Counter>) -> Counter {
        match newest {
            Some(Counter(cells, index)) if index + 1 < COUNTERS_TOGETHER => Counter(cells.clone(), index + 1),
            _ => Counter(Rc::new([const { Cell::new(0) }; COUNTERS_TOGETHER]), 0),
        }
    }
}

impl std::ops::Deref for Counter {
    type Target = Cell<u64>;

    fn deref(&self) -> &Cell<u64> {
        &self.0[self.1]
    }
}

#[derive(Clone, Default)]
pub struct ExitFlow {
    pub count: u64,
    pub arrivals: u64,
    pub came_out: u64,
    /// Every side trace that it has had, newest first.
    pub side_traces: Vec<TraceId>,
}

/// How execution went through one trace.
#[derive(Clone, Default)]
pub struct Flow {
    pub entries: u64,
    /// How often the body of its loop was started.
    pub trips: u64,
    /// A back edge is no exit, and has a count of 0.
    pub exits: Vec<ExitFlow>,
    /// How often each step was completed.
    pub steps: Vec<u64>,
}

impl Flow {
    /// The bytecodes of the script that the trace has done.
    pub fn bytecodes(&self, trace: &Trace) -> u64 {
        trace.steps.iter().zip(&self.steps).filter(|(step, _)| is_counted(step)).map(|(_, count)| count).sum()
    }
}

fn starts_function(op: Op) -> bool {
    matches!(op, Op::Enter | Op::EnterVararg)
}

fn is_counted(step: &Step) -> bool {
    step.frame.function.visibility == Visibility::Script && !starts_function(names::instr(step).op)
}

pub fn flows(jit: &Jit) -> Vec<Flow> {
    let empty = |trace: &Trace| Flow { exits: vec![ExitFlow::default(); trace.exits.len()], ..Flow::default() };
    let mut flows: Vec<_> = jit.traces.iter().map(empty).collect();
    for (id, trace) in jit
        .traces
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, trace)| trace.details.is_some() && !trace.exit_states.is_empty())
    {
        solve(trace, &mut flows[id]);
        if let Origin::Side(parent, exit) = trace.origin {
            let entries = flows[id].entries;
            let exit = &mut flows[parent as usize].exits[exit as usize];
            exit.count += entries;
            exit.side_traces.push(id as TraceId);
        }
    }
    flows
}

/// Completes a flow whose exits hold the entries of their side traces.
fn solve(trace: &Trace, flow: &mut Flow) {
    let (ends, last) = (trace.end_count.get(), trace.last_exit() as usize);
    let back_edges = if trace.end == End::Loop { ends } else { 0 };
    // How many runs stopped with just so many steps complete.
    let mut stops = vec![0; trace.steps.len() + 1];
    for (index, (exit, state)) in flow.exits.iter_mut().zip(&trace.exit_states).enumerate().rev() {
        exit.came_out = state.count - state.count_at_reset;
        exit.count = if index == last { ends - back_edges } else { exit.count + exit.came_out };
        flow.entries += exit.count;
        exit.arrivals = flow.entries + if state.is_in_loop { back_edges } else { 0 };
        if state.is_in_loop {
            flow.trips = exit.arrivals;
        }
        stops[trace.place(index as u16).done as usize] += exit.count;
    }
    // Each trip starts when the one before it, or the way into the loop, is complete.
    stops[trace.place(last as u16).done as usize] += flow.trips;
    flow.steps = stops.split_off(1);
    (1..flow.steps.len()).rev().for_each(|step| flow.steps[step - 1] += flow.steps[step]);
}

/// How often the interpreter ran each instruction of a function, but for the first, which starts it.
fn counts(profile: &Profile) -> impl Iterator<Item = u64> {
    std::iter::once(0).chain(profile.counts[1..].iter().map(Cell::get))
}

pub fn interpreted(profiles: &[Profile]) -> u64 {
    profiles.iter().flat_map(counts).sum()
}

/// The count of every instruction, from both tiers.
pub struct Lines<'a> {
    profiles: &'a [Profile],
    counts: FxHashMap<*const Function, Vec<u64>>,
}

impl<'a> Lines<'a> {
    pub fn new(profiles: &'a [Profile]) -> Lines<'a> {
        let counts = profiles.iter().map(|profile| (Rc::as_ptr(&profile.function), counts(profile).collect()));
        Lines { profiles, counts: counts.collect() }
    }

    pub fn add(&mut self, trace: &Trace, flow: &Flow) {
        for (step, count) in trace.steps.iter().zip(&flow.steps).filter(|(step, _)| is_counted(step)) {
            if let Some(counts) = self.counts.get_mut(&Rc::as_ptr(&step.frame.function.function)) {
                counts[step.index as usize] += count;
            }
        }
    }

    /// A line ran as often as the busiest of its instructions. Chunks of one name add up.
    pub fn finish(self) -> Vec<LineCount> {
        let mut files = BTreeMap::<String, BTreeMap<u32, u64>>::new();
        for profiles in self.profiles.chunk_by(|one, next| Rc::ptr_eq(&one.chunk, &next.chunk)) {
            let mut busiest = FxHashMap::<u32, u64>::default();
            for function in profiles.iter().map(|profile| &profile.function) {
                let counts = function.lines.iter().zip(&self.counts[&Rc::as_ptr(function)]);
                for (&line, &count) in counts.filter(|&(_, &count)| count > 0) {
                    busiest.entry(line).and_modify(|most| *most = count.max(*most)).or_insert(count);
                }
            }
            let file = files.entry(names::file(&profiles[0].chunk)).or_default();
            busiest.into_iter().for_each(|(line, count)| *file.entry(line).or_default() += count);
        }
        let mut lines = Vec::new();
        for (file, counts) in files {
            let at = |line| Position { file: file.clone(), line };
            lines.extend(counts.into_iter().map(|(line, count)| LineCount { at: at(line), count }));
        }
        lines.sort_by_key(|line| std::cmp::Reverse(line.count));
        lines
    }
}

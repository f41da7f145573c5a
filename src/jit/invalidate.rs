//! Dropping traces: when an assumption breaks, a constant dies, or code memory is full.
//!
//! No trace is ever in progress here, since traces keep nothing on the machine stack. So dropping one is only a
//! matter of undoing the links to it. Its side traces go with it.

use super::Jit;
use super::ir::ExitId;
use super::record::Subject;
use super::trace::{Origin, TraceId};
use crate::runtime::{Assumption, Interrupt, Location, State};
use crate::stats::Invalidation;
use rustc_hash::FxHashMap;

/// Only dropping every trace frees the memory of dead ones. That is done when they outnumber the living by far, and
/// by this many at least.
const MOST_DEAD: usize = 10_000;

/// One invalidation, for reports.
pub struct Dropped {
    pub subject: Subject,
    /// The write that broke the assumption.
    pub writer: Option<Location>,
    pub traces: Vec<TraceId>,
}

/// The traces that rely on each assumption. Some may be dead already.
pub type Dependents = FxHashMap<Assumption, (Subject, Vec<TraceId>)>;

impl Jit {
    pub(super) fn depend(&mut self, id: TraceId) {
        for (assumption, subject) in std::mem::take(&mut self.traces[id as usize].dependencies.assumptions) {
            self.dependents.entry(assumption).or_insert((subject, Vec::new())).1.push(id);
        }
    }

    /// Drops the traces whose assumptions have broken. If a trace made the write, `writer` is the exit after it.
    #[inline]
    pub(super) fn drop_broken(&mut self, state: &mut State, writer: Option<(TraceId, ExitId)>) {
        if state.assumptions.broken.is_empty() {
            return;
        }
        state.heap.interrupt.take(Interrupt::INVALIDATE);
        let writer = writer.map(|(id, exit)| self.traces[id as usize].step(exit));
        let writer = writer.map(|step| Location {
            chunk: step.frame.function.chunk.clone(),
            line: step.frame.function.function.lines[step.index as usize],
        });
        for (assumption, location) in std::mem::take(&mut state.assumptions.broken) {
            if let Some((subject, traces)) = self.dependents.remove(&assumption) {
                self.drop_traces(state, traces, subject, location.or(writer.clone()));
            }
        }
    }

    fn drop_for(&mut self, state: &State, traces: Vec<TraceId>, reason: Invalidation) {
        self.drop_traces(state, traces, Subject { reason, name: Vec::new() }, None);
    }

    fn drop_traces(&mut self, state: &State, mut pending: Vec<TraceId>, subject: Subject, writer: Option<Location>) {
        let mut traces = Vec::new();
        while let Some(id) = pending.pop() {
            let trace = &mut self.traces[id as usize];
            if !std::mem::take(&mut trace.is_alive) {
                continue;
            }
            traces.push(id);
            self.recipes[trace.first_exit as usize..][..trace.exits.len()].fill_with(|| None);
            pending.extend(trace.exit_states.iter_mut().filter_map(|exit| exit.side_trace.take()));
            (trace.dependencies, trace.homes) = Default::default();
            if let Some(target) = trace.target {
                self.entries[target].incoming.retain(|&other| other != id);
            }
            match (trace.origin, trace.root) {
                (Origin::Root(entry), _) => self.set_trace(state, entry, None),
                (Origin::Side(parent, exit), root) => {
                    self.traces[root as usize].tree_size -= self.traces[id as usize].steps.len() as u32;
                    let parent_trace = &mut self.traces[parent as usize];
                    if parent_trace.is_alive {
                        let exit_state = &mut parent_trace.exit_states[exit as usize];
                        (exit_state.tried_at, exit_state.side_trace) = (exit_state.count, None);
                        self.unlink(parent, exit);
                    }
                }
            }
        }
        if self.is_observed && !traces.is_empty() {
            traces.sort_unstable();
            if self.journal.watch.is_only_timed() {
                traces.iter().for_each(|&id| self.traces[id as usize].forget_exits());
            }
            self.note_dropped(Dropped { subject, writer, traces });
        } else {
            traces.into_iter().for_each(|id| self.traces[id as usize].forget_details());
        }
    }

    fn living(&self) -> impl Iterator<Item = TraceId> {
        (0..).zip(&self.traces).skip(self.first_in_memory).filter(|(_, trace)| trace.is_alive).map(|(id, _)| id)
    }

    /// Traces hold their strings, which nothing else can tell. They do not keep any other object alive.
    pub(super) fn drop_collected(&mut self, state: &mut State) {
        self.drop_broken(state, None);
        let has_died = |id: &TraceId| {
            let dependencies = &self.traces[*id as usize].dependencies;
            dependencies.constants.iter().any(|&constant| constant.as_str().is_none() && state.heap.is_dead(constant))
                || dependencies.shapes.iter().any(|&shape| state.shapes.was_freed(shape))
        };
        self.drop_for(state, self.living().filter(has_died).collect(), Invalidation::ConstantCollected);
        if self.traces.len() - self.first_in_memory > MOST_DEAD + 5 * self.living().count() {
            self.drop_all(state);
        }
        for trace in &self.traces[self.first_in_memory..] {
            trace
                .dependencies
                .constants
                .iter()
                .filter_map(|constant| constant.as_str())
                .for_each(|string| state.heap.mark_string(string));
        }
        self.dependents.retain(|&assumption, (_, traces)| {
            traces.retain(|&id| self.traces[id as usize].is_alive);
            if traces.is_empty() {
                state.assumptions.forget(assumption);
            }
            !traces.is_empty()
        });
        self.entries.sweep(&state.heap, self.is_observed);
        self.functions.sweep(&state.heap);
        if !self.is_observed {
            self.splitting.refusals.clear();
        }
    }

    pub(super) fn drop_all(&mut self, state: &State) {
        self.drop_for(state, self.living().collect(), Invalidation::CodeMemoryFull);
        self.memory.truncate(self.first_trace_address);
        self.code_bytes = 0;
        // Only reports look at dead traces.
        if !self.is_observed {
            self.traces.clear();
            self.exit_owners.truncate(super::FIRST_EXIT);
            self.recipes.clear();
            self.dependents.clear();
        }
        self.first_in_memory = self.traces.len();
    }

    pub(super) fn drop_at_random(&mut self, state: &State) {
        if !self.traces.is_empty() && self.random(50 + self.traces.len() as u64) == 0 {
            let newest = self.traces.len() as u64 - 1;
            let victim = newest - self.random(newest.min(20) + 1);
            self.drop_for(state, vec![victim as TraceId], Invalidation::Stress);
        }
    }
}

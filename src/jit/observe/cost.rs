//! What exits cost, from sampled time and exact counts.
//!
//! An exit to the interpreter is sampled directly. A linked exit is harder, since its side trace does useful work.
//! Its time is lost in three places: in the *shadow* of the guard, where the processor recovers from a wrong guess; in
//! the side trace; and in the entry of the loop that the side trace goes back to. The counts say how many bytecodes
//! were done in those places. The cost is the time sampled there, less what as many take in the rest of the parent.
//!
//! If exits come so thick that all of the parent is in their shadow, there is no rest to compare with. A usual speed
//! is assumed then, and the parent's excess is shared among its exits.

use super::Run;
use super::exits::Site;
use super::flow::ExitFlow;
use super::times::Times;
use crate::jit::ir::ExitId;
use crate::jit::record::End;
use crate::jit::trace::TraceId;
use crate::stats::{Reason, ratio};

/// The most seconds that one exit is blamed for. Time beyond that belongs to whatever came after it.
const MOST_PER_LINKED_EXIT: f64 = 12e-9;
const MOST_PER_UNLINKED_EXIT: f64 = 2e-6;
/// How many steps after a guard are in its shadow.
const SHADOW: u16 = 4;
/// With fewer bytecodes than this between side exits, nothing in a trace is out of the shadow.
const LEAST_SPACING: f64 = 40.0;
const USUAL_SECONDS_PER_BYTECODE: f64 = 0.15e-9;

#[derive(Clone, Copy)]
struct Work {
    seconds: f64,
    bytecodes: f64,
}

impl Work {
    fn pace(self) -> f64 {
        self.seconds / self.bytecodes.max(1.0)
    }

    fn excess(self, pace: f64) -> f64 {
        self.seconds - self.bytecodes * pace
    }
}

/// The most that the failures of a guard can be blamed for.
pub fn most_seconds(counts: &ExitFlow, reason: Reason) -> f64 {
    if reason == Reason::Interpreted {
        return f64::INFINITY;
    }
    (counts.count - counts.came_out) as f64 * MOST_PER_LINKED_EXIT + counts.came_out as f64 * MOST_PER_UNLINKED_EXIT
}

impl Run<'_> {
    pub(super) fn unlinked_cost(&self, (id, exit): (TraceId, ExitId), times: &Times) -> f64 {
        let came_out = self.flows[id as usize].exits[exit as usize].came_out as f64;
        let after =
            times.after_exits.get(&(id, exit)).map_or(0.0, |after| after.min(came_out * MOST_PER_UNLINKED_EXIT));
        after + times.stepped.get(&(id, exit)).unwrap_or(&0.0)
    }

    pub(super) fn linked_cost(&self, site: &Site, times: &Times) -> f64 {
        site.failed.iter().map(|&(id, exit)| self.guard_cost(id, exit, times)).sum::<f64>().max(0.0)
    }

    /// What a trace's own code did at the steps that are `chosen`, which also says whether they are in its loop.
    fn work(&self, id: TraceId, times: &Times, chosen: impl Fn(u16, bool) -> bool) -> Work {
        let flow = &self.flows[id as usize];
        let in_loop = ratio(flow.trips, flow.trips + flow.entries);
        let part = |step| f64::from(chosen(step, true)) * in_loop + f64::from(chosen(step, false)) * (1.0 - in_loop);
        Work {
            seconds: times.in_trace(id, |point| !point.is_in_helper && chosen(point.step, point.is_in_loop)),
            bytecodes: (0..).zip(&flow.steps).map(|(step, &count)| part(step) * count as f64).sum(),
        }
    }

    /// If a trace's side exits come thick: how often it may have been left against the processor's guess, or entered so.
    fn thick_exits(&self, id: TraceId) -> Option<u64> {
        let (trace, flow) = (&self.jit.traces[id as usize], &self.flows[id as usize]);
        let exits = || trace.exits.iter().zip(&flow.exits);
        let side_exits = exits().filter(|(exit, _)| !exit.reason.is_routine()).map(|(_, exit)| exit.count).sum();
        let is_thick = side_exits > 0 && ratio(flow.steps.iter().sum(), side_exits) < LEAST_SPACING;
        let branches = exits().filter(|(exit, _)| exit.reason != Reason::TraceEnd).map(|(_, exit)| exit.count);
        is_thick.then(|| branches.sum::<u64>() + if trace.root == id { 0 } else { flow.entries })
    }

    fn guard_cost(&self, id: TraceId, exit: ExitId, times: &Times) -> f64 {
        let (trace, counts) = (&self.jit.traces[id as usize], &self.flows[id as usize].exits[exit as usize]);
        if counts.side_traces.is_empty() {
            return 0.0;
        }
        let (step, in_loop) = (trace.exits[exit as usize].step, trace.exit_states[exit as usize].is_in_loop);
        let is_shadow = |other| (step..=step + SHADOW).contains(&other);
        let (pace, shadow) = match self.thick_exits(id) {
            Some(exits) => {
                let all = self.work(id, times, |_, _| true);
                let pace = all.pace().min(USUAL_SECONDS_PER_BYTECODE);
                (pace, all.excess(pace) * ratio(counts.count, exits))
            }
            None => {
                let pace = self.work(id, times, |other, _| !is_shadow(other)).pace();
                (pace, self.work(id, times, |other, block| is_shadow(other) && block == in_loop).excess(pace))
            }
        };
        let side = |&side: &TraceId| {
            let part = self.thick_exits(side).map_or(1.0, |all| ratio(self.flows[side as usize].entries, all));
            self.work(side, times, |_, _| true).excess(pace) * part + self.way_back(side, times)
        };
        let cost = shadow + counts.side_traces.iter().map(side).sum::<f64>();
        cost.min((counts.count - counts.came_out) as f64 * MOST_PER_LINKED_EXIT)
    }

    /// A side trace's part in what it costs to enter the loop that it ends at. Thick exits have had that counted.
    fn way_back(&self, side: TraceId, times: &Times) -> f64 {
        let side = &self.jit.traces[side as usize];
        let is_loop = |&id: &TraceId| self.jit.traces[id as usize].end == End::Loop && self.thick_exits(id).is_none();
        let Some(target) = side.target.and_then(|entry| self.jit.entries[entry].trace).filter(is_loop) else {
            return 0.0;
        };
        let [entry, body] = [false, true].map(|wanted| self.work(target, times, |_, block| block == wanted));
        entry.excess(body.pace()).max(0.0) * ratio(side.end_count.get(), self.flows[target as usize].entries)
    }
}

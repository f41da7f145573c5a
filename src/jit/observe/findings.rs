//! Findings: what is worth changing, and how much of the run it costs.
//!
//! `cost` estimates what exits cost. The other findings are sites that have become generic, recompiling, the
//! collector and debug hooks, whose time is sampled directly.

use super::Run;
use super::exits::{Site, Sites, line_key};
use super::names::{self, Spot};
use super::times::Times;
use crate::bytecode::{Family, Op};
use crate::jit::policy::Mark;
use crate::jit::record::Step;
use crate::stats::{Cause, Dropped, Explanation, Finding, Invalidation, Limit, Phase, Position, Reason, ratio};
use std::collections::BTreeMap;

/// The least that is worth a finding: as a share of the run, in seconds, and in samples.
const LEAST_SHARE: f64 = 0.02;
const LEAST_SECONDS: f64 = 0.004;
const LEAST_SAMPLES: f64 = 4.0;
/// Every program that keeps data needs the collector, so it takes more of that.
const LEAST_COLLECTOR_SHARE: f64 = 0.2;
/// Unless this many times as much is allocated as is ever live, a program is only building up its data.
const LEAST_TURNOVER: u64 = 4;

/// Gathers the costs that have one reason and one line.
#[derive(Default)]
pub struct Findings(BTreeMap<(Position, &'static str), (Finding, f64)>);

/// One cost, in seconds.
struct Cost {
    why: &'static Explanation,
    seconds: f64,
    count: u64,
    cause: Cause,
}

impl Findings {
    /// Of the costs on a line, the largest gives the message. Until the end, a share is in seconds.
    fn add(&mut self, at: Position, cost: Cost, describe: impl FnOnce() -> (String, String)) {
        let Cost { why, seconds, count, cause } = cost;
        let (source, message, reason) = (String::new(), String::new(), why.name);
        let empty = Finding { reason, at: at.clone(), share: 0.0, count: 0, cause, source, message };
        let (finding, largest) = self.0.entry((at, reason)).or_insert((empty, 0.0));
        (finding.share, finding.count) = (finding.share + seconds, finding.count + count);
        if seconds > *largest {
            (*largest, finding.cause, (finding.source, finding.message)) = (seconds, cause, describe());
        }
    }

    fn add_at(&mut self, spot: Spot, cost: Cost, message: impl FnOnce() -> String) {
        if cost.seconds > 0.0 {
            self.add(spot.position(), cost, || (spot.source(), message()));
        }
    }

    /// A hook was set at `spot`, and `count` instructions have run under hooks.
    pub fn add_hook(&mut self, spot: Spot, count: u64, times: &Times) {
        let (why, seconds) = (Limit::Hook.explanation(), times.seconds(Phase::Hooked));
        self.add_at(spot, Cost { why, seconds, count, cause: Cause::Script }, || advise(why.meaning, why));
    }

    pub fn finish(self, total: f64, least: f64) -> Vec<Finding> {
        let worthy = self.0.into_values().filter(|(finding, _)| finding.share >= least);
        let mut findings: Vec<_> = worthy.map(|(f, _)| Finding { share: (f.share / total).min(1.0), ..f }).collect();
        findings.sort_by(|one, other| other.share.total_cmp(&one.share));
        findings
    }
}

/// The least cost that is worth a finding, in a run of `total` seconds.
pub fn least_seconds(total: f64, samples: usize) -> f64 {
    LEAST_SECONDS.max(total * LEAST_SHARE.max(LEAST_SAMPLES / samples as f64))
}

fn advise(observation: &str, why: &Explanation) -> String {
    format!("{observation} {}", why.advice.unwrap_or("Nothing in the script needs to change."))
}

fn capitalized(sentence: &str) -> String {
    sentence.strip_prefix("the ").map_or_else(|| format!("{sentence}."), |rest| format!("The {rest}."))
}

/// Whether there is advice that fits. An array that is being filled, or run through, has to have an end.
fn is_avoidable(site: &Site) -> bool {
    let op = names::instr(site.step).op;
    let is_filling = site.reason == Reason::IndexOutOfBounds && op.family() != Family::Get;
    site.reason.explanation().advice.is_some() && op != Op::IterCall && !is_filling
}

/// What happened at a site, and what to do.
fn message(site: &Site) -> String {
    let why = site.reason.explanation();
    let is = |kind: &str| site.kinds.iter().any(|known| known.0.as_deref() == Some(kind));
    match (site.describe(), &site.subject) {
        (Some(kinds), _) if site.reason == Reason::TypeMismatch && is("an integer") && is("a float") => {
            format!("{} Make it always a float where it is set: 0.0 rather than 0, or `x + 0.0`.", capitalized(&kinds))
        }
        (Some(kinds), _) => advise(&capitalized(&kinds), why),
        (None, Some(subject)) => advise(&format!("{} It concerns `{subject}`.", why.meaning), why),
        (None, None) => advise(why.meaning, why),
    }
}

impl Run<'_> {
    pub(super) fn find(&self, findings: &mut Findings, sites: &Sites, dropped: &[Dropped], times: &Times) {
        for site in sites.values() {
            let (why, spot) = (site.reason.explanation(), Spot::of(site.step));
            let unlinked: f64 = site.failed.iter().map(|&guard| self.unlinked_cost(guard, times)).sum();
            let is_avoidable = is_avoidable(site);
            let linked = if is_avoidable { self.linked_cost(site, times) } else { 0.0 };
            let cause = if is_avoidable && site.reason != Reason::Interpreted { Cause::Script } else { Cause::Jit };
            findings.add_at(spot, Cost { why, seconds: linked + unlinked, count: site.count, cause }, || match cause {
                Cause::Jit if !is_avoidable => advise(&format!("{} {}", why.meaning, self.why_unlinked()), why),
                _ => message(site),
            });
        }
        self.find_generic(findings, sites, times);
        self.find_garbage(findings, times);
        for dropped in dropped.iter().filter(|dropped| dropped.reason != Invalidation::Stress) {
            self.find_recompiling(findings, dropped, times);
        }
    }

    fn why_unlinked(&self) -> &'static str {
        match self.jit.params.side_traces {
            true => "The interpreter took over each time, since the JIT had no trace to go on in.",
            false => "The interpreter took over each time, because of `--jit-param side_traces=off`.",
        }
    }

    /// A site that takes any table or function has no exits to count. Nearly all its time is its cost.
    fn find_generic(&self, findings: &mut Findings, sites: &Sites, times: &Times) {
        let mut generic = BTreeMap::new();
        for (id, trace, flow) in self.traces() {
            let is_generic = |step: &&Step| step.frame.function.is(step.index as usize, Mark::Generic);
            for (index, step) in (0..).zip(&trace.steps).filter(|(_, step)| is_generic(step)) {
                let site = generic.entry((step.frame.function.id, step.index)).or_insert((step, 0.0, 0));
                site.1 += times.in_trace(id, |point| point.step == index);
                site.2 += flow.steps[index as usize];
            }
        }
        for (step, seconds, count) in generic.into_values() {
            let (op, spot) = (names::instr(step).op, Spot::of(step));
            let (reason, fallback) = match (op, op.family()) {
                (Op::Call | Op::TailCall, _) => (Reason::CalleeChanged, "This call has gone to many functions."),
                (_, Family::Get | Family::Set) => (Reason::ShapeMismatch, "The tables here have many shapes."),
                _ => continue,
            };
            let first = line_key(step, reason);
            let mut known = sites.range(&first..).take_while(|(_, site)| line_key(site.step, site.reason) == first);
            let (why, kinds) = (reason.explanation(), known.find_map(|(_, site)| site.chief_kinds()));
            let chiefly = kinds.map(|kinds| format!(" Among them: {kinds}.")).unwrap_or_default();
            let cost = Cost { why, seconds, count, cause: Cause::Script };
            findings.add_at(spot, cost, || advise(&format!("{fallback}{chiefly}"), why));
        }
    }

    /// Blames the collector's time on the line that allocates most.
    fn find_garbage(&self, findings: &mut Findings, times: &Times) {
        let seconds = times.seconds(Phase::Collector);
        let is_mostly_kept = self.collected.allocated_bytes < LEAST_TURNOVER * self.collected.peak_live_bytes;
        if seconds < LEAST_COLLECTOR_SHARE * times.total || is_mostly_kept {
            return;
        }
        let mut lines = BTreeMap::new();
        for (_, trace, flow) in self.traces() {
            let Some(details) = trace.details.as_deref() else { continue };
            let in_loop = ratio(flow.trips, flow.trips + flow.entries);
            for &(probe, bytes) in &details.probes.allocations {
                let (index, part) = (probe.step as usize, if probe.is_in_loop { in_loop } else { 1.0 - in_loop });
                let (step, runs) = (&trace.steps[index], (part * flow.steps[index] as f64).round() as u64);
                let line = lines.entry(names::position(step)).or_insert((Spot::of(step), 0, 0));
                (line.1, line.2) = (line.1 + runs * bytes as u64, line.2 + runs);
            }
        }
        let all = lines.values().map(|line| line.1).sum::<u64>().max(self.collected.allocated_bytes);
        let Some((spot, bytes, count)) = lines.into_values().max_by_key(|line| line.1) else { return };
        let (why, part, at) = (Reason::GcDue.explanation(), ratio(bytes, all), spot.position());
        let on_line = |id| times.in_trace(id, |&point| names::position(times.step(point)) == at);
        let allocating: f64 = self.traces().map(|(id, ..)| on_line(id)).sum();
        findings.add_at(spot, Cost { why, seconds: seconds * part + allocating, count, cause: Cause::Script }, || {
            let (share, part) = (100.0 * seconds / times.total, 100.0 * part);
            advise(
                &format!("The collector takes {share:.0}% of the run, and {part:.0}% of all memory is allocated here."),
                why,
            )
        });
    }

    /// An invalidation costs what it took to compile the traces that it dropped.
    fn find_recompiling(&self, findings: &mut Findings, dropped: &Dropped, times: &Times) {
        let (why, ids) = (dropped.reason.explanation(), &dropped.trace_ids);
        let seconds = ids.iter().filter_map(|id| times.compiling.get(id)).sum();
        let cause = if dropped.reason == Invalidation::CodeMemoryFull { Cause::Jit } else { Cause::Script };
        let subject = if dropped.name.is_empty() { String::new() } else { format!("`{}`: ", dropped.name) };
        let (cost, message) = (Cost { why, seconds, count: 1, cause }, || advise(&(subject + why.meaning), why));
        let profiles = self.state.profiles.iter().flatten();
        match dropped.at.line {
            _ if seconds == 0.0 || why.advice.is_none() => {}
            0 => findings.add_at(Spot::of(&self.jit.traces[ids[0] as usize].steps[0]), cost, message),
            line => findings.add(dropped.at.clone(), cost, || {
                let chunk = profiles.map(|profile| &profile.chunk).find(|chunk| names::file(chunk) == dropped.at.file);
                (chunk.map(|chunk| names::source(chunk, line)).unwrap_or_default(), message())
            }),
        }
    }
}

//! Findings that have no exits to count: operations in a slow form, garbage, and compiling again. Their time is
//! sampled directly.

use super::Run;
use super::advice::advise;
use super::exits::{Sites, line_key};
use super::findings::{Cost, Findings};
use super::kinds;
use super::names::{self, Spot};
use super::probes::Work;
use super::times::Times;
use crate::bytecode::Family;
use crate::jit::policy::Mark;
use crate::jit::record::Step;
use crate::jit::trace::{Trace, TraceId};
use crate::stats::{Cause, Copying, Dropped, Inlining, Invalidation, Phase, Reason, ratio};
use std::collections::BTreeMap;

/// Every program that keeps data needs the collector, so it takes more of that.
const LEAST_COLLECTOR_SHARE: f64 = 0.2;
/// Unless this many times as much is allocated as is ever live, a program is only building up its data.
const LEAST_TURNOVER: u64 = 4;
/// Unless one line allocates this part of all memory, no one change will do much.
const LEAST_ALLOCATED: f64 = 0.4;
/// A line that makes a program's results, such as a lexer's tokens, can well cost a third of the run.
const LEAST_GARBAGE_SHARE: f64 = 0.5;
/// Traces that die with their constants have often done their work, and are not compiled again.
const LEAST_COLLECTED_SHARE: f64 = 0.1;
/// What joining strings or moving items takes at most, if they are short.
const SHORT_COPY_SECONDS: f64 = 150e-9;
/// Any program that makes text or keeps a list in order does some copying.
const LEAST_COPYING_SHARE: f64 = 0.1;

/// One instruction that takes a slow form, in whichever trace.
struct Slow<'a> {
    step: &'a Step,
    seconds: f64,
    count: u64,
    least_if_meant: f64,
}

/// The slow forms that a trace has, each with its step.
fn slow_steps(trace: &Trace) -> Vec<(u16, Work)> {
    let Some(details) = &trace.details else { return Vec::new() };
    let calls = details.decisions.iter().filter(|call| call.reason == Inlining::Megamorphic);
    let helpers = details.probes.all().filter(|probe| probe.work != Work::Other).map(|probe| (probe.step, probe.work));
    let long_keys =
        (0..).zip(&trace.steps).filter(|(_, step)| step.frame.function.is(step.index as usize, Mark::LongKey));
    let marked =
        calls.map(|call| (call.step, Work::AnyCall)).chain(long_keys.map(|(step, _)| (step, Work::LongStrings)));
    let mut steps: Vec<_> = helpers.chain(marked).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}

impl Run<'_> {
    pub(super) fn find_slow_forms(&self, findings: &mut Findings, sites: &Sites, times: &Times) {
        let mut forms = BTreeMap::new();
        for (id, trace, flow) in self.traces() {
            for (index, work) in slow_steps(trace) {
                let step = &trace.steps[index as usize];
                let empty = Slow { step, seconds: 0.0, count: 0, least_if_meant: 1.0 };
                let slow = forms.entry((step.frame.function.id, step.index, work)).or_insert(empty);
                slow.count += flow.steps[index as usize];
                let seconds = self.slow_seconds(id, index, work, times);
                if seconds > 0.0 {
                    slow.seconds += seconds;
                    slow.least_if_meant = slow.least_if_meant.min(self.least_if_meant(id));
                }
            }
        }
        for ((.., work), slow) in forms.into_iter().filter(|(_, slow)| slow.seconds > 0.0) {
            match work {
                Work::AnyTable => self.add_generic(findings, sites, &slow, Reason::ShapeMismatch),
                Work::AnyCall => self.add_generic(findings, sites, &slow, Reason::CalleeChanged),
                Work::LongStrings => add_slow(findings, &slow, Reason::LongString),
                Work::AnyNumber => add_slow(findings, &slow, Reason::NumberRange),
                Work::Concat => add_copying(findings, &slow, Copying::String),
                Work::Library if matches!(names::instr(slow.step).op.family(), Family::Binary(_)) => {
                    add_conversion(findings, &slow)
                }
                Work::Library if moves_items(slow.step) => add_copying(findings, &slow, Copying::Items),
                Work::Library | Work::Other => {}
            }
        }
    }

    /// A call that takes any function also pays for entering one that could have been inlined, and for coming back.
    /// That is taken to be as much again.
    fn slow_seconds(&self, id: TraceId, step: u16, work: Work, times: &Times) -> f64 {
        times.in_trace(id, |point| point.step == step && (point.is_in_helper || work != Work::Library))
            * if work == Work::AnyCall { 2.0 } else { 1.0 }
    }

    /// An instruction takes any table or function. The guards that it had before say what has been there.
    fn add_generic(&self, findings: &mut Findings, sites: &Sites, slow: &Slow, reason: Reason) {
        let first = line_key(slow.step, reason);
        let mut on_line = sites.range(&first..).take_while(|(_, site)| line_key(site.step, site.reason) == first);
        let site = on_line.find(|(_, site)| site.chief_kinds().is_some()).map(|(_, site)| site);
        let least_share = if site.is_some_and(|site| self.are_alike(&site.shapes)) { 0.0 } else { slow.least_if_meant };
        let why = reason.explanation();
        findings.add_at(Spot::of(slow.step), Cost { least_share, ..Cost::new(why, slow.seconds, slow.count) }, || {
            let known = site.map_or(0, |site| site.kinds.iter().filter(|kind| kind.0.is_some()).count());
            let many = if known > 1 { format!("more than {known}") } else { "many".into() };
            let subject = kinds::operand(slow.step, None).map_or("The value".into(), |name| format!("`{name}`"));
            let kinds = site.and_then(|site| site.chief_kinds()).map(|kinds| format!(", among them {kinds}"));
            let what = if reason == Reason::CalleeChanged { "different functions" } else { "shapes of table" };
            advise(&format!("{subject} has been {many} {what}{}.", kinds.unwrap_or_default()), why)
        });
    }

    /// Blames the collector's time on the line in a loop that allocates most.
    pub(super) fn find_garbage(&self, findings: &mut Findings, times: &Times) {
        let seconds = times.seconds(Phase::Collector);
        let is_mostly_kept = self.collected.allocated_bytes < LEAST_TURNOVER * self.collected.peak_live_bytes;
        if seconds < LEAST_COLLECTOR_SHARE * times.total || is_mostly_kept {
            return;
        }
        let mut lines = BTreeMap::new();
        for (_, trace, flow) in self.traces().filter(|&(id, ..)| self.is_in_loop(id)) {
            let Some(details) = trace.details.as_deref() else { continue };
            let in_loop = ratio(flow.trips, flow.trips + flow.entries);
            for &(probe, bytes) in &details.probes.allocations {
                let (index, part) = (probe.step as usize, if probe.is_in_loop { in_loop } else { 1.0 - in_loop });
                let (step, runs) = (&trace.steps[index], (part * flow.steps[index] as f64).round() as u64);
                let line = lines.entry(names::position(step)).or_insert((Spot::of(step), 0, 0));
                (line.1, line.2) = (line.1 + runs * u64::from(bytes), line.2 + runs);
            }
        }
        let all = lines.values().map(|line| line.1).sum::<u64>().max(self.collected.allocated_bytes);
        let most = lines.into_values().max_by_key(|line| line.1);
        let Some((spot, bytes, count)) = most.filter(|line| ratio(line.1, all) >= LEAST_ALLOCATED) else { return };
        let (why, part, at) = (Reason::GcDue.explanation(), ratio(bytes, all), spot.position());
        let on_line = |id| times.in_trace(id, |&point| names::position(times.step(point)) == at);
        let allocating: f64 = self.traces().map(|(id, ..)| on_line(id)).sum();
        let cost = Cost { least_share: LEAST_GARBAGE_SHARE, ..Cost::new(why, seconds * part + allocating, count) };
        findings.add_at(spot, cost, || {
            let (share, part) = (100.0 * seconds / times.total, 100.0 * part);
            advise(
                &format!("The collector takes {share:.0}% of the run, and {part:.0}% of all memory is allocated here."),
                why,
            )
        });
    }

    /// An invalidation costs what it took to compile the traces that it dropped.
    pub(super) fn find_recompiling(&self, findings: &mut Findings, dropped: &Dropped, times: &Times) {
        let (why, ids) = (dropped.reason.explanation(), &dropped.trace_ids);
        let seconds = ids.iter().filter_map(|id| times.compiling.get(id)).sum();
        let cause = if dropped.reason == Invalidation::CodeMemoryFull { Cause::Jit } else { Cause::Script };
        let subject = if dropped.name.is_empty() { String::new() } else { format!("`{}`: ", dropped.name) };
        let least_share = if dropped.reason == Invalidation::ConstantCollected { LEAST_COLLECTED_SHARE } else { 0.0 };
        let (cost, message) =
            (Cost { cause, least_share, ..Cost::new(why, seconds, 1) }, || advise(&(subject + why.meaning), why));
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

fn add_slow(findings: &mut Findings, slow: &Slow, reason: Reason) {
    let why = reason.explanation();
    findings.add_at(Spot::of(slow.step), Cost::new(why, slow.seconds, slow.count), || advise(why.meaning, why));
}

/// Arithmetic calls the library for the metamethods of strings.
fn add_conversion(findings: &mut Findings, slow: &Slow) {
    let cost = Cost::new(Reason::TypeMismatch.explanation(), slow.seconds, slow.count);
    findings.add_at(Spot::of(slow.step), cost, || {
        "An operand is a string, and is turned into a number each time. Use `tonumber` once, where it is read in."
            .into()
    });
}

/// Whether a call of the library is one that makes room in a list, or closes a gap.
fn moves_items(call: &Step) -> bool {
    kinds::operand(call, None).is_some_and(|callee| callee.ends_with("insert") || callee.ends_with("remove"))
}

fn add_copying(findings: &mut Findings, slow: &Slow, copying: Copying) {
    let (why, each) = (copying.explanation(), slow.seconds / slow.count.max(1) as f64);
    let cost = Cost::new(why, slow.seconds - slow.count as f64 * SHORT_COPY_SECONDS, slow.count);
    findings.add_at(Spot::of(slow.step), Cost { least_share: LEAST_COPYING_SHARE, ..cost }, || {
        advise(&format!("{} It takes {:.1} µs each time.", why.meaning, 1e6 * each), why)
    });
}

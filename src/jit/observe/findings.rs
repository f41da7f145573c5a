//! Findings: what is worth changing, and how much of the run it costs.
//!
//! `cost` estimates what exits cost, `advice` says which of them can be helped, and `slow` has the findings that are
//! not about exits.

use super::Run;
use super::advice::advise;
use super::exits::{Site, Sites};
use super::names::{self, Spot};
use super::times::Times;
use crate::stats::{Cause, Dropped, Explanation, Finding, Invalidation, Limit, Phase, Position, Reason};
use std::collections::BTreeMap;

/// The least that is worth a finding: as a share of the run, in seconds, and in samples.
const LEAST_SHARE: f64 = 0.02;
const LEAST_SECONDS: f64 = 0.004;
const LEAST_SAMPLES: f64 = 4.0;

/// Gathers the costs that have one reason and one line, each with the largest of them.
#[derive(Default)]
pub struct Findings(BTreeMap<(Position, &'static str), (Finding, Cost)>);

#[derive(Clone, Copy)]
pub struct Cost {
    pub why: &'static Explanation,
    pub seconds: f64,
    pub count: u64,
    pub cause: Cause,
    /// How much of the run it must be, beyond what any finding must.
    pub least_share: f64,
}

impl Cost {
    pub fn new(why: &'static Explanation, seconds: f64, count: u64) -> Cost {
        Cost { why, seconds, count, cause: Cause::Script, least_share: 0.0 }
    }
}

impl Findings {
    /// Of the costs on a line, the largest gives the message and the count. Until the end, a share is in seconds.
    pub fn add(&mut self, at: Position, cost: Cost, describe: impl FnOnce() -> (String, String)) {
        let Cost { why, seconds, count, cause, .. } = cost;
        let (source, message, reason) = (String::new(), String::new(), why.name);
        let empty = Finding { reason, at: at.clone(), share: 0.0, count: 0, cause, source, message };
        let (finding, largest) = self.0.entry((at, reason)).or_insert((empty, Cost::new(why, 0.0, 0)));
        finding.share += seconds;
        if seconds > largest.seconds {
            (*largest, finding.cause, finding.count) = (cost, cause, count);
            (finding.source, finding.message) = describe();
        }
    }

    pub fn add_at(&mut self, spot: Spot, cost: Cost, message: impl FnOnce() -> String) {
        if cost.seconds > 0.0 {
            self.add(spot.position(), cost, || (spot.source(), message()));
        }
    }

    /// A hook was set at `spot`, and `count` instructions have run under hooks.
    pub fn add_hook(&mut self, spot: Spot, count: u64, times: &Times) {
        let why = Limit::Hook.explanation();
        self.add_at(spot, Cost::new(why, times.seconds(Phase::Hooked), count), || advise(why.meaning, why));
    }

    /// Those that cost `least` seconds or more, in a run of `total`.
    pub fn finish(self, total: f64, least: f64) -> Vec<Finding> {
        let worthy =
            self.0.into_values().filter(|(finding, cost)| finding.share >= least.max(total * cost.least_share));
        let mut findings: Vec<_> = worthy.map(|(f, _)| Finding { share: (f.share / total).min(1.0), ..f }).collect();
        findings.sort_by(|one, other| other.share.total_cmp(&one.share));
        findings
    }
}

/// The least cost that is worth a finding, in a run of `total` seconds.
pub fn least_seconds(total: f64, samples: usize) -> f64 {
    LEAST_SECONDS.max(total * LEAST_SHARE.max(LEAST_SAMPLES / samples as f64))
}

fn is_load(site: &Site) -> bool {
    let names = ["load", "loadstring", "loadfile", "dofile"];
    site.reason == Reason::Interpreted && site.subject.as_deref().is_some_and(|callee| names.contains(&callee))
}

impl Run<'_> {
    pub(super) fn find(&self, findings: &mut Findings, sites: &Sites, dropped: &[Dropped], times: &Times) {
        // A hook returns by way of the interpreter, and has a finding of its own.
        let has_hooks = times.seconds(Phase::Hooked) > 0.0;
        let is_hook = |site: &Site| has_hooks && names::operation(names::instr(site.step).op) == "return";
        sites.values().filter(|site| !is_hook(site)).for_each(|site| self.find_exits(findings, site, times));
        if let Some(site) = sites.values().filter(|site| is_load(site)).max_by_key(|site| site.count) {
            let why = site.reason.explanation();
            let seconds = times.in_repeated_chunks(self.state.profiles.as_deref().unwrap_or_default());
            findings.add_at(Spot::of(site.step), Cost::new(why, seconds, site.count), || {
                "The same code is loaded over and over, and each copy starts in the interpreter. Load it once, and \
                 keep the function."
                    .into()
            });
        }
        self.find_slow_forms(findings, sites, times);
        self.find_garbage(findings, times);
        for dropped in dropped.iter().filter(|dropped| dropped.reason != Invalidation::Stress) {
            self.find_recompiling(findings, dropped, times);
        }
    }

    fn find_exits(&self, findings: &mut Findings, site: &Site, times: &Times) {
        let (why, spot) = (site.reason.explanation(), Spot::of(site.step));
        let unlinked: f64 = site.failed.iter().map(|&guard| self.unlinked_cost(guard, times)).sum();
        let linked = if site.is_avoidable() { self.linked_cost(site, times) } else { 0.0 };
        let cost = Cost::new(why, linked + unlinked, site.count);
        if !site.is_avoidable() || !self.jit.params.side_traces && site.reason.is_polymorphism() {
            let message = || advise(&format!("{} {}", why.meaning, self.why_unlinked()), why);
            return findings.add_at(spot, Cost { cause: Cause::Jit, ..cost }, message);
        }
        // A script chooses what it calls, but any other operation is one that the JIT could have had a form for.
        let is_gap = site.reason == Reason::Interpreted && !names::instr(site.step).op.is_call() && !site.raises();
        let cause = if is_gap { Cause::Jit } else { Cause::Script };
        findings.add_at(spot, Cost { cause, least_share: self.least_share(site), ..cost }, || site.message());
    }

    fn why_unlinked(&self) -> &'static str {
        match self.jit.params.side_traces {
            true => "The interpreter took over each time, since the JIT had no trace to go on in.",
            false => "The interpreter took over each time, because of `--jit-param side_traces=off`.",
        }
    }
}

//! Exits for reports: one by one, and gathered by what they check.

use super::flow::ExitFlow;
use super::{Run, cost, kinds, names};
use crate::jit::ir::ExitId;
use crate::jit::policy::Mark;
use crate::jit::record::Step;
use crate::jit::trace::{Trace, TraceId};
use crate::runtime::ShapeId;
use crate::stats::{ExitCount, Reason, ratio};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MOST_NAMED: usize = 3;

/// A function's id, a line, a reason, and the expression that is checked.
pub type SiteKey = (u32, u32, Reason, Option<String>);

/// All the guards that ask one question on one line, in whichever trace.
pub struct Site<'a> {
    pub step: &'a Step,
    pub reason: Reason,
    /// Those that have failed.
    pub failed: Vec<(TraceId, ExitId)>,
    pub count: u64,
    /// The expression that they are about.
    pub subject: Option<String>,
    /// Each kind of value that has been there and how often, most often first. One may have no name.
    pub kinds: Vec<(Option<String>, u64)>,
    /// Those that its guards expect.
    pub shapes: Vec<ShapeId>,
}

pub type Sites<'a> = BTreeMap<SiteKey, Site<'a>>;

/// The least key with a step's line and a reason.
pub fn line_key(step: &Step, reason: Reason) -> SiteKey {
    (step.frame.function.id, step.frame.function.function.lines[step.index as usize], reason, None)
}

/// The key of a guard, unless there is no site on its line for its reason. Naming its subject takes time.
fn key(sites: &Sites, trace: &Trace, exit: ExitId) -> Option<SiteKey> {
    let key @ (function, line, reason, _) = line_key(trace.step(exit), trace.exits[exit as usize].reason);
    let (next, _) = sites.range(key..).next()?;
    ((next.0, next.1, next.2) == (function, line, reason))
        .then(|| (function, line, reason, kinds::subject(trace, exit)))
}

/// Each exit, with its copy in the loop's body if it has one. To a user, a guard that peeling has doubled is one guard.
fn with_copies(trace: &Trace) -> Vec<(ExitId, Option<ExitId>)> {
    let (mut pairs, mut next) = (Vec::<(ExitId, _)>::new(), 0);
    let question = |exit: ExitId| {
        let info = trace.exits[exit as usize];
        (info.step, info.reason, info.subject)
    };
    for (exit, state) in (0..).zip(&trace.exit_states) {
        let is_original = |&(other, _): &(ExitId, _)| {
            !trace.exit_states[other as usize].is_in_loop && question(other) == question(exit)
        };
        match state.is_in_loop.then(|| pairs[next..].iter().position(is_original)).flatten() {
            Some(skipped) => {
                pairs[next + skipped].1 = Some(exit);
                next += skipped + 1;
            }
            None => pairs.push((exit, None)),
        }
    }
    pairs
}

/// Whether an instruction has come to take any table or function.
pub fn is_generic(step: &Step) -> bool {
    step.frame.function.is(step.index as usize, Mark::Generic)
}

impl Site<'_> {
    pub fn is_generic(&self) -> bool {
        is_generic(self.step)
    }

    fn add_kind(&mut self, kind: Option<String>, count: u64) {
        match self.kinds.iter_mut().find(|known| known.0 == kind) {
            Some(known) => known.1 += count,
            None if count > 0 => self.kinds.push((kind, count)),
            None => {}
        }
    }

    /// The commonest kinds of value that are known by name.
    pub fn chief_kinds(&self) -> Option<String> {
        let names: Vec<_> = self.kinds.iter().filter_map(|kind| kind.0.as_deref()).take(MOST_NAMED).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// A sentence on what has been there, such as "`x` is an integer in 48% of runs and a float in 52%".
    pub fn describe(&self) -> Option<String> {
        let total = self.kinds.iter().map(|kind| kind.1).sum();
        let percent = |count| match 100.0 * ratio(count, total) {
            ..1.0 => "under 1%".into(),
            99.0..100.0 => "over 99%".into(),
            share => format!("{share:.0}%"),
        };
        let named: Vec<_> = self.kinds.iter().filter_map(|(kind, n)| Some((kind.as_ref()?, *n))).collect();
        let (first, shown) = (named.first()?, &named[..named.len().min(MOST_NAMED)]);
        let subject = self.subject.as_ref().map_or("the value".into(), |name| format!("`{name}`"));
        let mut parts = vec![format!("{subject} is {} in {} of runs", first.0, percent(first.1))];
        parts.extend(shown[1..].iter().map(|(kind, count)| format!("{kind} in {}", percent(*count))));
        match total - shown.iter().map(|kind| kind.1).sum::<u64>() {
            0 if shown.len() == 1 && self.reason == Reason::ShapeMismatch => {
                return Some(format!("{subject} is always {}, but with different metatables or layouts", first.0));
            }
            0 if shown.len() == 1 && self.reason == Reason::CalleeChanged => {
                return Some(format!("{subject} is always {}, but not always the same closure of it", first.0));
            }
            0 => {}
            rest if self.is_generic() => parts.push(format!("one of many others in {}", percent(rest))),
            rest => parts.push(format!("something else in {}", percent(rest))),
        }
        let last = parts.pop()?;
        Some(if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) })
    }
}

impl<'a> Run<'a> {
    /// Each exit that has been taken.
    fn taken(&self) -> impl Iterator<Item = (TraceId, ExitId, &'a Step, Reason, &ExitFlow)> {
        (0..).zip(self.jit.traces.iter().zip(&self.flows)).flat_map(|(id, (trace, flow))| {
            let taken = (0..).zip(&flow.exits).filter(|(_, counts)| counts.count > 0);
            taken.map(move |(exit, counts)| (id, exit, trace.step(exit), trace.exits[exit as usize].reason, counts))
        })
    }

    /// The sites at which a side exit has been taken, on the lines where those may have cost `least` seconds.
    pub(super) fn sites(&self, least: f64) -> Sites<'a> {
        let (mut sites, mut bounds) = (Sites::new(), FxHashMap::<_, f64>::default());
        let failures = || self.taken().filter(|taken| !taken.3.is_routine());
        for (_, _, step, reason, counts) in failures() {
            *bounds.entry(line_key(step, reason)).or_default() += cost::most_seconds(counts, reason);
        }
        for (id, exit, step, reason, counts) in failures() {
            let key @ (function, line, ..) = &line_key(step, reason);
            if bounds[key] >= least || is_generic(step) {
                let subject = kinds::subject(&self.jit.traces[id as usize], exit);
                let site = sites.entry((*function, *line, reason, subject.clone()));
                let site = site.or_insert(Site {
                    step,
                    reason,
                    failed: Vec::new(),
                    count: 0,
                    subject,
                    kinds: Vec::new(),
                    shapes: Vec::new(),
                });
                site.failed.push((id, exit));
                site.count += counts.count;
                if let (Reason::Interpreted, Some(came)) =
                    (reason, &self.jit.traces[id as usize].exit_states[exit as usize].came)
                {
                    site.add_kind(Some(came.to_string()), counts.count);
                }
            }
        }
        self.traces().for_each(|(id, ..)| self.add_kinds(id, &mut sites));
        sites.values_mut().for_each(|site| site.kinds.sort_by_key(|kind| Reverse(kind.1)));
        sites
    }

    /// A value is of the kind that the guard expects which it finally passes. If it passes none, it is taken to be
    /// like the first that failed there.
    fn add_kinds(&self, id: TraceId, sites: &mut Sites) {
        let (trace, flow) = (&self.jit.traces[id as usize], &self.flows[id as usize]);
        for exit in (0..trace.last_exit()).filter(|&exit| kinds::has_kinds(trace.exits[exit as usize].reason)) {
            let Some(own) = key(sites, trace, exit).filter(|own| sites.contains_key(own)) else { continue };
            let is_same = |trace, exit| key(sites, trace, exit).as_ref() == Some(&own);
            let counts = &flow.exits[exit as usize];
            let is_last =
                trace.exits[exit as usize + 1].step != trace.exits[exit as usize].step || !is_same(trace, exit + 1);
            let asks_again = |&&side: &&TraceId| {
                let side = &self.jit.traces[side as usize];
                (0..side.last_exit()).any(|exit| is_same(side, exit))
            };
            let asked: u64 =
                counts.side_traces.iter().filter(asks_again).map(|&s| self.flows[s as usize].entries).sum();
            let site = sites.get_mut(&own).expect("it is there");
            if is_last {
                site.add_kind(kinds::expected(self.state, trace, exit), counts.arrivals - counts.count);
                site.shapes.extend(kinds::expected_shape(trace, exit).filter(|shape| !site.shapes.contains(shape)));
            }
            let came = trace.exit_states[exit as usize].came.as_deref().filter(|_| !site.is_generic());
            site.add_kind(came.map(String::from), counts.count - asked);
        }
    }

    /// One exit for each operation and reason, with the counts of all and no place.
    pub(super) fn exit_totals(&self) -> Vec<ExitCount> {
        let mut totals = FxHashMap::default();
        for (_, _, step, reason, counts) in self.taken() {
            let op = names::operation(names::instr(step).op);
            let total = totals.entry((op, reason)).or_insert_with(|| ExitCount::none(op, reason));
            total.count += counts.count;
            total.to_interpreter += counts.came_out;
        }
        totals.into_values().collect()
    }

    pub(super) fn exits(&self, sites: &Sites) -> Vec<ExitCount> {
        let mut details = BTreeMap::new();
        for (site, detail) in sites.values().filter_map(|site| Some((site, site.describe()?))) {
            details.extend(site.failed.iter().map(|&guard| (guard, detail.clone())));
        }
        let mut exits = Vec::new();
        for (id, trace, flow) in self.traces() {
            for (exit, copy) in with_copies(trace) {
                let both = || [exit].into_iter().chain(copy).map(|exit| &flow.exits[exit as usize]);
                let count = both().map(|counts| counts.count).sum();
                if count == 0 {
                    continue;
                }
                let (step, reason) = (trace.step(exit), trace.exits[exit as usize].reason);
                let target = trace.target.filter(|_| exit == trace.last_exit());
                let side_trace = both().max_by_key(|counts| counts.count).and_then(|counts| counts.side_traces.first());
                exits.push(ExitCount {
                    at: names::position(step),
                    trace: id,
                    exit: exit.into(),
                    loop_exit: copy.map(u32::from),
                    count,
                    arrivals: both().map(|counts| counts.arrivals).sum(),
                    to_interpreter: both().map(|counts| counts.came_out).sum(),
                    linked_to: side_trace.copied().or(target.and_then(|entry| self.jit.entries[entry].trace)),
                    detail: details.remove(&(id, exit)).or_else(|| details.remove(&(id, copy?))).unwrap_or_default(),
                    ..ExitCount::none(names::operation(names::instr(step).op), reason)
                });
            }
        }
        exits.sort_by_key(|exit| Reverse(exit.count));
        exits
    }
}

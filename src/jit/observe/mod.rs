//! Observing the JIT without disturbing it.
//!
//! While a script runs, little is done: a trace counts its end, Rust counts the exits that come out, and a timer
//! notes addresses. Everything else is worked out when a report is asked for. Nothing in this module may change what
//! the JIT decides, so it never allocates on the Lua heap and never resets a count that the policy reads.

mod advice;
mod callers;
mod cost;
mod decisions;
mod events;
mod exits;
mod findings;
mod flow;
mod kinds;
mod listing;
mod names;
mod probes;
mod sampler;
mod samples;
mod slow;
#[cfg(test)]
mod tests;
mod times;
mod traces;

use super::Jit;
use super::emit::Arch;
use super::trace::TraceId;
use crate::runtime::State;
use crate::stats::{self, Collected, Event, Limit, LimitReached, Listing, Report, Summary, ratio};
pub use events::Journal;
use findings::Findings;
pub use flow::Counter;
use flow::Flow;
pub use probes::Probes;
pub use sampler::stack_pointer;
use sampler::{Sampler, Schedule, processor_time};
use samples::Samples;
use std::any::Any;
use std::rc::Rc;
use times::Times;

/// Is told of each event as it happens. A new trace comes with its listing, if those are kept.
pub type Listener = Box<dyn FnMut(&Event, Option<&Listing>)>;

/// How much is gathered. Each level has all that those before it have.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The listener is told of new traces, and there are no statistics.
    Traces,
    /// Reports say where the time went. Traces still have no counters.
    Time,
    /// Reports have the summary, findings, invalidations, limits, traces, and one exit for each operation and reason.
    Brief,
    #[default]
    Full,
}

impl Detail {
    /// Samples from the wall clock cost some 25 µs each. A profile spares them while a program is still being compiled,
    /// when observing it costs most.
    fn schedule(self) -> Schedule {
        match self {
            Detail::Traces | Detail::Time => &[(4, Some(1993)), (60, None), (1500, Some(4637))],
            Detail::Brief => &[(32, Some(2791))],
            Detail::Full => &[(1024, Some(1277))],
        }
    }
}

/// What to gather.
#[derive(Default)]
pub struct Watch {
    pub detail: Detail,
    /// Sample time. The process has one timer, so only one VM at a time gets samples.
    pub samples: bool,
    /// Have each sample find its callers. Traces then note where their frames are.
    pub callers: bool,
    /// Keep what it takes to list each trace.
    pub listings: bool,
    /// Put listings, sources and a timeline in reports.
    pub pages: bool,
    /// Whose machine code listings show, if not the host's.
    pub target: Option<Arch>,
    pub listener: Option<Listener>,
}

impl Watch {
    /// Whether traces need keep no more than their probes.
    pub fn is_brief(&self) -> bool {
        self.detail < Detail::Full && !self.listings
    }

    /// Whether traces need keep no more than what places a sample.
    pub fn is_only_timed(&self) -> bool {
        self.detail == Detail::Time && !self.listings
    }
}

/// Gathers the statistics of one VM, with or without a JIT.
pub struct Monitor {
    /// Why there is no JIT, if there is none.
    no_jit: Option<String>,
    pages: bool,
    detail: Detail,
    sampler: Option<Rc<Sampler>>,
    /// The processor time and the collector's totals at the last reset.
    started: f64,
    collector: crate::runtime::heap::Totals,
}

/// The JIT of a state, unless it has none or is running.
pub fn jit_of(state: &State) -> Option<&Jit> {
    (state.tier.as_deref()? as &dyn Any).downcast_ref()
}

/// Does `work` on the JIT of a state, if it has one.
pub fn with_jit<T>(state: &mut State, work: impl FnOnce(&mut Jit, &mut State) -> T) -> Option<T> {
    let mut tier = state.tier.take()?;
    let result = (&mut *tier as &mut dyn Any).downcast_mut().map(|jit| work(jit, state));
    state.tier = Some(tier);
    result
}

impl Monitor {
    /// One that gathers nothing yet.
    pub fn new(no_jit: Option<String>) -> Monitor {
        let collector = Default::default();
        Monitor { no_jit, pages: false, detail: Detail::Traces, sampler: None, started: 0.0, collector }
    }

    /// Starts to gather statistics, or more of them. Traces that were compiled without counters are dropped.
    pub fn start(&mut self, state: &mut State, watch: Watch) {
        let before = self.detail;
        self.detail = watch.detail.max(before);
        if before == Detail::Traces && self.detail > before {
            let code = jit_of(state).map_or(0..0, |jit| jit.first_trace_address..jit.memory.end());
            self.sampler = watch
                .samples
                .then(|| Sampler::start(state, code, self.detail.schedule(), watch.callers))
                .flatten()
                .map(Rc::new);
            state.observer = self.sampler.clone().map(|sampler| sampler as _);
            self.pages = watch.pages;
        }
        let starts_afresh = before < Detail::Brief && self.detail > before;
        if starts_afresh && self.detail >= Detail::Brief {
            state.start_counting();
        }
        with_jit(state, |jit, state| {
            if starts_afresh {
                jit.drop_all(state);
                jit.is_observed = true;
            }
            // A listener that was there before stays.
            if before == Detail::Traces && jit.journal.watch.listener.is_none() {
                jit.journal.watch = watch;
            }
            jit.journal.watch.detail = self.detail;
        });
        if starts_afresh {
            self.reset_counts(state);
        }
    }

    /// Must be called before the state is dropped.
    pub fn stop(&mut self, state: &mut State) {
        (self.sampler, state.observer) = (None, None);
    }

    /// Starts all counts and times again from zero. The traces stay.
    pub fn reset(&mut self, state: &mut State) {
        self.sampler.iter().for_each(|sampler| sampler.with_samples(|samples| samples.all.clear()));
        self.reset_counts(state);
    }

    fn reset_counts(&mut self, state: &mut State) {
        state.profiles.iter().flatten().flat_map(|profile| &profile.counts[..]).for_each(|count| count.set(0));
        state.hooked = (None, 0);
        state.heap.pace.pauses = self.pages.then(Vec::new);
        let totals = &mut state.heap.pace.totals;
        (totals.peak_live_bytes, totals.longest_pause_seconds) = (0, 0.0);
        (self.started, self.collector) = (processor_time(), *totals);
        self.collector.allocated_bytes += state.heap.allocated() as u64;
        with_jit(state, |jit, _| {
            for trace in &mut jit.traces {
                trace.end_count.set(0);
                trace.exit_states.iter_mut().for_each(|exit| exit.count_at_reset = exit.count);
            }
            jit.journal.reset(jit.traces.len() as TraceId);
            (jit.dropped, jit.times) = Default::default();
        });
    }

    /// The statistics so far, if any are being gathered.
    pub fn report(&self, state: &State) -> Option<Report> {
        (self.detail > Detail::Traces).then(|| match &self.sampler {
            Some(sampler) => sampler.with_samples(|samples| self.report_with(state, samples)),
            None => self.report_with(state, &Samples::default()),
        })
    }

    fn report_with(&self, state: &State, samples: &Samples) -> Report {
        let mut report = Report { schema: stats::SCHEMA, no_jit: self.no_jit.clone(), ..Report::default() };
        let (now, then) = (state.heap.pace.totals, self.collector);
        report.timing.seconds = processor_time() - self.started;
        report.timing.collector_seconds = now.seconds - then.seconds;
        report.timing.longest_pause_seconds = now.longest_pause_seconds;
        report.gc = Collected {
            minor_collections: now.minor_collections - then.minor_collections,
            major_collections: now.major_collections - then.major_collections,
            allocated_bytes: (now.allocated_bytes + state.heap.allocated() as u64).saturating_sub(then.allocated_bytes),
            promoted_bytes: now.promoted_bytes - then.promoted_bytes,
            peak_live_bytes: now.peak_live_bytes,
        };
        let (profiles, jit) = (state.profiles.as_deref().unwrap_or_default(), jit_of(state));
        let (times, mut findings) = (Times::new(samples, jit), Findings::default());
        (report.timing.samples, report.timing.shares) = (samples.all.len() as u64, times.shares());
        (report.timing.frames, report.timing.stacks) = times.stacks();
        if self.detail == Detail::Time {
            return report;
        }
        let (is_brief, least) = (self.detail == Detail::Brief, findings::least_seconds(times.total, samples.all.len()));
        let run = jit.map(|jit| Run { jit, state, flows: flow::flows(jit), collected: report.gc });
        if let Some(run) = &run {
            let sites = run.sites(if is_brief { least } else { 0.0 });
            run.fill(&mut report, self.pages);
            if is_brief {
                report.exits = run.exit_totals();
            } else {
                run.fill_details(&mut report, &sites);
            }
            run.find(&mut findings, &sites, &report.invalidations, &times);
            if let (Some(instruction), count) = &state.hooked {
                let spot = names::Spot::at(instruction);
                report.limits.push(LimitReached { reason: Limit::Hook, at: spot.position(), count: *count });
                report.limits.sort_by_key(|limit| std::cmp::Reverse(limit.count));
                findings.add_hook(spot, *count, &times);
            }
        }
        report.timing.findings = findings.finish(times.total, least);
        report.summary = summary(&report, flow::interpreted(profiles));
        if !is_brief {
            let mut lines = flow::Lines::new(profiles);
            run.iter().flat_map(Run::traces).for_each(|(_, trace, flow)| lines.add(trace, flow));
            report.lines = lines.finish();
        }
        if self.pages {
            report.sources = names::sources(profiles);
        }
        report
    }
}

/// The JIT at the moment of a report, with the flow through each of its traces.
struct Run<'a> {
    jit: &'a Jit,
    state: &'a State,
    flows: Vec<Flow>,
    collected: Collected,
}

impl Run<'_> {
    /// The traces that have been compiled or have run since the last reset.
    fn traces(&self) -> impl Iterator<Item = (TraceId, &super::trace::Trace, &Flow)> {
        let all = (0..).zip(self.jit.traces.iter().zip(&self.flows)).map(|(id, (trace, flow))| (id, trace, flow));
        all.filter(|&(id, _, flow)| id >= self.jit.journal.first_trace || flow.entries > 0)
    }

    fn fill(&self, report: &mut Report, pages: bool) {
        let compiled = &self.jit.traces[self.jit.journal.first_trace as usize..];
        report.summary.traces_compiled = compiled.len() as u64;
        report.summary.code_bytes = compiled.iter().map(|trace| trace.code_bytes as u64).sum();
        report.invalidations = self.jit.dropped.iter().map(events::invalidation).collect();
        report.invalidations.sort_by_key(|dropped| std::cmp::Reverse(dropped.traces));
        report.limits = self.limits();
        report.traces = self.trace_counts(pages);
    }

    fn fill_details(&self, report: &mut Report, sites: &exits::Sites) {
        report.compile = self.jit.traces[self.jit.journal.first_trace as usize..].iter().map(traces::sizes).sum();
        report.exits = self.exits(sites);
        report.inlining = self.inlining();
        report.splitting = self.splitting(sites);
        let times = self.jit.times;
        report.timing.compile_phases = stats::CompilePhases { recording: times.recording - times.observing, ..times };
        report.timing.timeline = self.jit.journal.timeline(self.state.heap.pace.pauses.as_deref().unwrap_or_default());
    }
}

fn summary(report: &Report, bytecodes_interpreted: u64) -> Summary {
    let side = || report.exits.iter().filter(|exit| !exit.routine);
    let (side_exits, to_interpreter) = (side().map(|e| e.count).sum(), side().map(|e| e.to_interpreter).sum());
    let bytecodes_in_traces = report.traces.iter().map(|trace| trace.bytecodes).sum();
    let trace_runs = report.traces.iter().map(|trace| trace.runs).sum();
    Summary {
        bytecodes_interpreted,
        bytecodes_in_traces,
        ratio_in_jit: ratio(bytecodes_in_traces, bytecodes_in_traces + bytecodes_interpreted),
        traces_compiled: report.summary.traces_compiled,
        code_bytes: report.summary.code_bytes,
        trace_runs,
        side_exits,
        side_exits_to_interpreter: to_interpreter,
        side_exit_rate: ratio(side_exits, trace_runs),
        interpreter_exit_rate: ratio(to_interpreter, trace_runs),
        invalidations: report.invalidations.len() as u64,
    }
}

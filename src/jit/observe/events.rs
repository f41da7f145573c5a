//! What the JIT tells its observer as it goes. Unless someone is listening, no text is made.

use super::{Detail, Watch, kinds, listing, names, traces};
use crate::jit::ir::ExitId;
use crate::jit::policy::FunctionInfo;
use crate::jit::record::Step;
use crate::jit::trace::{Origin, TraceId};
use crate::jit::{Dropped, Jit};
use crate::runtime::heap::Pause;
use crate::runtime::{Slot, State};
use crate::stats::{self, Event, Limit, Position};
use std::time::Instant;

/// What an observed JIT keeps besides its traces.
pub struct Journal {
    pub watch: Watch,
    started: Instant,
    /// The first trace since the last reset.
    pub(super) first_trace: TraceId,
    pub(super) limits: Vec<(Limit, Step)>,
    timeline: Vec<Event>,
}

impl Journal {
    pub fn new(watch: Watch) -> Journal {
        Journal { watch, started: Instant::now(), first_trace: 0, limits: Vec::new(), timeline: Vec::new() }
    }

    /// Its own events, with the collections among them.
    pub(super) fn timeline(&self, pauses: &[Pause]) -> Vec<Event> {
        let collection = |pause: &Pause| Event {
            kind: "collect",
            seconds: pause.started.duration_since(self.started).as_secs_f64(),
            trace: None,
            code: None,
            at: Position::default(),
            message: format!(
                "{}, {:.2} ms, {} KiB live",
                if pause.major { "major" } else { "minor" },
                1e3 * pause.seconds,
                pause.live >> 10
            ),
        };
        let mut events: Vec<_> = self.timeline.iter().cloned().chain(pauses.iter().map(collection)).collect();
        events.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
        events
    }

    pub(super) fn reset(&mut self, first_trace: TraceId) {
        *self = Journal { first_trace, ..Journal::new(std::mem::take(&mut self.watch)) };
    }
}

pub fn invalidation(dropped: &Dropped) -> stats::Dropped {
    let writer = dropped.writer.as_ref();
    stats::Dropped {
        reason: dropped.subject.reason,
        name: names::text(&dropped.subject.name),
        at: writer.map(|at| Position { file: names::file(&at.chunk), line: at.line }).unwrap_or_default(),
        traces: dropped.traces.len() as u64,
        trace_ids: dropped.traces.clone(),
    }
}

impl Jit {
    fn tell(&mut self, kind: &'static str, trace: Option<TraceId>, describe: impl FnOnce(&Jit) -> (Position, String)) {
        let watch = &self.journal.watch;
        if watch.listener.is_none() && !watch.pages {
            return;
        }
        let (at, message) = describe(self);
        let code = trace.filter(|_| kind == "compile").map(|id| self.traces[id as usize].code.clone());
        let event = Event { kind, seconds: self.journal.started.elapsed().as_secs_f64(), trace, code, at, message };
        let is_listed = event.code.is_some() && watch.listings && watch.listener.is_some();
        let listing = trace.filter(|_| is_listed).and_then(|id| listing::list(self, id));
        if let Some(listener) = &mut self.journal.watch.listener {
            listener(&event, listing.as_ref());
        }
        if self.journal.watch.pages {
            self.journal.timeline.push(event);
        }
    }

    pub(in crate::jit) fn note_trace(&mut self, id: TraceId) {
        self.tell("compile", Some(id), |jit| {
            let trace = &jit.traces[id as usize];
            let origin = match trace.origin {
                Origin::Root(entry) if jit.entries[entry].context.is_empty() => traces::kind(jit, trace).into(),
                Origin::Root(_) => format!("{}, split", traces::kind(jit, trace)),
                Origin::Side(parent, exit) => {
                    let owner = &jit.traces[parent as usize];
                    let (reason, at) = (owner.exits[exit as usize].reason.name(), names::position(owner.step(exit)));
                    format!("side of {parent}/{exit}, {reason} at {at}")
                }
            };
            let (length, bytes, end) = (trace.steps.len(), trace.code_bytes, traces::end(trace));
            let last = names::position(trace.step(trace.last_exit()));
            let plural = if length == 1 { "" } else { "s" };
            let message =
                format!("trace {id} ({origin}): {length} bytecode{plural}, {bytes} bytes, ends by {end} at {last}");
            (names::position(&trace.steps[0]), message)
        });
        let trace = &self.traces[id as usize];
        if let Some(limit) = trace.details.as_ref().and_then(|details| details.limit) {
            self.note_limit(limit, trace.step(trace.last_exit()).clone());
        }
    }

    pub(in crate::jit) fn note_link(&mut self, source: TraceId, exit: ExitId, target: TraceId) {
        self.tell("link", Some(source), |jit| {
            let at = names::position(jit.traces[source as usize].step(exit));
            (at, format!("exit {source}/{exit} -> trace {target}"))
        });
    }

    pub(in crate::jit) fn note_dropped(&mut self, dropped: Dropped) {
        self.tell("invalidate", None, |_| {
            let stats::Dropped { reason, name, at, trace_ids, .. } = invalidation(&dropped);
            let name = if name.is_empty() { name } else { format!(" `{name}`") };
            (at, format!("{}{name}: drops traces {trace_ids:?}", reason.name()))
        });
        self.dropped.push(dropped);
    }

    pub(in crate::jit) fn note_split(&mut self, function: &FunctionInfo) {
        self.tell("split", None, |_| {
            let (name, depth) = (names::function(function), function.split_depth.get());
            (names::definition(function), format!("`{name}` gets a copy for each caller, to depth {depth}"))
        });
    }

    pub(in crate::jit) fn note_limit(&mut self, limit: Limit, step: Step) {
        if self.is_observed {
            self.tell("limit", None, |_| (names::position(&step), limit.name().into()));
            self.journal.limits.push((limit, step));
        }
    }

    /// A guard has failed for the first time. The state has been restored, and its frame starts at `base`.
    #[cold]
    pub(in crate::jit) fn note_first_failure(&mut self, state: &mut State, id: TraceId, exit: ExitId, base: Slot) {
        if self.journal.watch.detail >= Detail::Brief {
            let trace = &mut self.traces[id as usize];
            trace.exit_states[exit as usize].came = kinds::came(state, trace, exit, base).map(Into::into);
        }
    }
}

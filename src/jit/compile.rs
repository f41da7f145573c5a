//! From a hot place or a hot exit to linked machine code.

use super::emit::{self, Counters, Loc, Mach, Request, ShownFrame};
use super::ir::{ExitId, Ir, Op};
use super::link::{EntryId, EntryKind};
use super::observe::{Counter, Detail, Probes};
use super::policy::{Mark, real_callers};
use super::record::{End, Inheritance, Place, Plan, Recorder, Recording, Start};
use super::regalloc::Role;
use super::trace::{Details, ExitState, Home, Origin, Trace, TraceId};
use super::{Jit, Next, opt};
use crate::runtime::{RawSlot, Result, State};
use crate::stats::{Limit, Phase, Reason};
use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// How often a loop is recorded again in the hope of a better trip.
const RETRIES: u8 = 3;

/// Measures from one lap to the next, if it is running.
struct Stopwatch(Option<Instant>);

impl Stopwatch {
    fn lap(&mut self) -> f64 {
        self.0.as_mut().map_or(0.0, |last| std::mem::replace(last, Instant::now()).elapsed().as_secs_f64())
    }
}

impl Jit {
    fn plan(&self, attempts: u8) -> Plan {
        Plan {
            may_retry: false,
            over_budget: false,
            is_short: false,
            starts_generic: false,
            max_length: (self.params.trace_length.min(8000) as usize) >> attempts.saturating_sub(RETRIES).min(8),
            can_round: self.backend.can_round(),
            keeps_changes: self.journal.watch.listings,
            forced_exits: self.stress.exits,
            is_timed: self.is_observed && self.journal.watch.detail == Detail::Full,
        }
    }

    pub(super) fn compile_root(&mut self, state: &mut State, id: EntryId) -> Result<Next> {
        let entry = &mut self.entries[id];
        (entry.attempts, entry.callers) =
            (entry.attempts.saturating_add(1), real_callers(state, &entry.frame.function));
        if entry.attempts <= RETRIES && entry.kind == EntryKind::Loop {
            entry.triggers().for_each(|edge| edge.set_countdown(2));
        } else if entry.attempts > RETRIES {
            entry.arrivals = 0;
        }
        let (attempts, is_return) = (entry.attempts - 1, entry.kind == EntryKind::Return);
        let place = Place::of_root(&entry.frame, entry.pc, usize::MAX, is_return);
        // There is no point in a version of a loop that does not loop, so that is tried for longer.
        let may_retry = attempts < if entry.version > 0 { 4 * RETRIES } else { RETRIES } && !self.stress.eager;
        let failures = attempts.saturating_sub(if entry.version > 0 { 3 * RETRIES } else { 0 });
        let plan = Plan { may_retry, is_short: entry.kind == EntryKind::Merge, ..self.plan(failures) };
        self.compile(state, Origin::Root(id), place, plan, !is_return)
    }

    pub(super) fn compile_side(&mut self, state: &mut State, id: TraceId, exit: ExitId) -> Result<Next> {
        let exit_state = &mut self.traces[id as usize].exit_states[exit as usize];
        (exit_state.tried_at, exit_state.attempts) = (exit_state.count, exit_state.attempts.saturating_add(1));
        let (attempts, parent) = (exit_state.attempts, &self.traces[id as usize]);
        let (info, step, place) = (parent.exits[exit as usize], parent.step(exit).clone(), parent.place(exit).clone());
        let (function, index) = (&step.frame.function, step.index as usize);
        let is_traversal = function.function.code[index].op == crate::bytecode::Op::IterCall;
        if matches!(info.reason, Reason::TypeMismatch | Reason::TypeTested | Reason::NumberRange)
            || is_traversal && info.reason == Reason::ShapeMismatch
        {
            function.mark(index, Mark::Untyped);
        }
        let starts_generic = self.chain_length(id, exit) > self.params.polymorphism;
        if starts_generic && !function.is(index, Mark::Generic) {
            function.mark(index, Mark::Generic);
            self.note_limit(Limit::Polymorphism, step.clone());
        }
        let root = &self.traces[self.traces[id as usize].root as usize];
        let Origin::Root(entry) = root.origin else { unreachable!("a tree's root is a root") };
        let budget = if self.entries[entry].kind == EntryKind::Merge { 0 } else { self.params.side_budget };
        let plan = Plan {
            starts_generic,
            over_budget: root.tree_size >= budget,
            ..self.plan(if info.reason == Reason::Interpreted { 0 } else { attempts.saturating_add(RETRIES - 1) })
        };

        let (function, callers) = (self.entries[entry].frame.function.clone(), &self.entries[entry].callers);
        let is_inside = step.frame.chain().any(|frame| frame.function.id == function.id);
        if info.reason.is_polymorphism()
            && is_inside
            && self.params.splitting
            && self.splitting.consider(state, &self.params, &function, callers)
        {
            self.reconnect(state, &function);
        }
        let must_advance = place.done <= info.step && !place.has_raw_results;
        self.compile(state, Origin::Side(id, exit), place, plan, must_advance)
    }

    /// How many guards of one instruction have failed in a row, by the time this one has.
    fn chain_length(&self, id: TraceId, exit: ExitId) -> u32 {
        let trace = &self.traces[id as usize];
        let info = trace.exits[exit as usize];
        let varies = !matches!(
            info.reason,
            Reason::BranchFlipped | Reason::LoopDone | Reason::KeyPresence | Reason::IndexOutOfBounds
        );
        u32::from(varies) + if info.step == 0 { trace.chain } else { 0 }
    }

    fn compile(
        &mut self,
        state: &mut State,
        origin: Origin,
        place: Place,
        plan: Plan,
        must_advance: bool,
    ) -> Result<Next> {
        let (mut watch, mut params) = (Stopwatch(plan.is_timed.then(Instant::now)), Vec::new());
        state.activity.set(Phase::Compiler);
        let inheritance = match origin {
            Origin::Root(_) => None,
            Origin::Side(parent, exit) => {
                let parent = &self.traces[parent as usize];
                Some(Inheritance { snapshot: parent.snapshot(exit), homes: &parent.homes, params: &mut params })
            }
        };
        let (start, has_trace) = (Start { place, inheritance, plan }, |pc| self.entries.has_trace(pc));
        let (recording, error) =
            Recorder::new(state, &self.params, &mut self.functions, &has_trace, start).run(must_advance);
        self.times.recording += watch.lap();
        let is_retry = matches!(origin, Origin::Side(parent, exit) if self.traces[parent as usize].exits[exit as usize].reason == Reason::Interpreted);
        if is_retry
            && recording.as_ref().is_some_and(|recording| recording.end == End::Interpret && recording.steps.len() == 1)
        {
            return Ok(Next::Step);
        }
        self.budget.spend(recording.as_ref().map_or(0, |recording| recording.ir.insts.len()), &self.params);
        // The recording may itself have broken what it, or its parent, had assumed.
        let is_broken = |assumption| state.assumptions.broken.iter().any(|broken| broken.0 == assumption);
        let recording = recording
            .filter(|recording| !recording.dependencies.assumptions.iter().any(|assumed| is_broken(assumed.0)));
        self.drop_broken(state, None);
        let has_parent = |origin| !matches!(origin, Origin::Side(parent, _) if !self.traces[parent as usize].is_alive);
        let trace = recording
            .filter(|_| has_parent(origin))
            .and_then(|recording| self.install(state, origin, recording, &params, &mut watch));
        state.activity.traces.store(self.traces.len() as u32, Relaxed);
        if let Some(error) = error {
            return Err(error);
        }
        Ok(match (trace.map(|id| &self.traces[id as usize]), origin) {
            (Some(Trace { end: End::Loop, .. }), Origin::Root(entry))
            | (Some(&Trace { target: Some(entry), .. }), _) => Next::Arrive(entry),
            (Some(Trace { end: End::Interpret, .. }), _) => Next::Step,
            _ => Next::Interpret,
        })
    }

    fn install(
        &mut self,
        state: &mut State,
        origin: Origin,
        mut recording: Recording,
        params: &[Loc],
        watch: &mut Stopwatch,
    ) -> Option<TraceId> {
        self.times.observing += recording.observing_seconds;
        let (is_listed, is_brief) = (self.journal.watch.listings, self.journal.watch.is_brief());
        let history = recording.changes.take().map(|changes| Box::new((recording.ir.clone(), changes)));
        recording.ir.debug_verify(if recording.end == End::Loop { "peeling" } else { "recording" });
        if self.params.dead_code {
            recording.savings.dead = opt::remove_dead_code(&mut recording.ir);
            recording.ir.debug_verify("removing dead code");
        }
        self.times.optimizing += watch.lap();
        let (id, first_exit, end_count) = (
            self.traces.len() as TraceId,
            self.exit_owners.len() as u32,
            Counter::after(self.traces.last().map(|trace| &trace.end_count)),
        );
        let parent =
            if let Origin::Side(parent, exit) = origin { Some((&self.traces[parent as usize], exit)) } else { None };
        let ticking_parent =
            parent.filter(|(parent, exit)| parent.ticks && parent.exit_states[*exit as usize].is_in_loop);
        let counters = Counters {
            end: end_count.as_ptr() as usize,
            parent_trips: ticking_parent.map(|(parent, _)| parent.end_count.as_ptr() as usize),
        };
        debug_assert!(parent.is_none_or(|(parent, exit)| parent.hands_over(exit, params)));
        let (ir, root) = (&recording.ir, parent.map_or(id, |(parent, _)| parent.root));
        let shown_frame = match recording.steps[0].frame.chain().last() {
            _ if !self.journal.watch.callers => ShownFrame::Never,
            Some(outermost) if parent.is_none() => ShownFrame::At(outermost.base * size_of::<RawSlot>() as i32),
            _ => ShownFrame::IfMoved,
        };
        let lowered = emit::lower(&Request {
            ir,
            registers: self.registers,
            most_registers: if self.stress.regs { 5 } else { usize::MAX },
            params,
            first_exit,
            counters: (self.is_observed && self.journal.watch.detail >= Detail::Brief).then_some(counters),
            shown_frame,
        });
        let Some(lowered) = lowered else {
            self.note_limit(Limit::SpillSlots, recording.steps[0].clone());
            return None;
        };
        self.times.allocating += watch.lap();
        let (address, ops): (_, Vec<Mach>) =
            (self.memory.next_address(), lowered.code.iter().map(|op| op.mach).collect());
        let code = self.backend.encode(&ops, address, &self.stubs);
        let sizes = lowered.code.iter().zip(code.offsets.windows(2)).filter(|(op, _)| op.role != Role::Padding);
        let code_bytes = sizes.map(|(_, span)| (span[1] - span[0]) as usize).sum();
        self.times.encoding += watch.lap();
        self.code_bytes += code_bytes;
        if self.code_bytes > (self.params.code_kib as usize) << 10
            || !matches!(self.memory.append(&code.bytes), Ok(Some(_)))
        {
            self.drop_all(state);
            self.budget.note_flush();
            return None;
        }
        let (exit_states, homes) = (exit_states(&recording, &lowered.code, &code.offsets), homes(ir, &lowered.homes));
        let Recording { mut ir, end, places, steps, dependencies, decisions, limit, savings, .. } = recording;
        let details = (self.is_observed || is_listed).then(|| Details {
            probes: Probes::new(&ir, &steps, &lowered.code, &code.offsets),
            ir: match (is_listed, is_brief) {
                (true, _) => ir.clone(),
                (_, true) => Ir::default(),
                _ => Ir { insts: ir.insts.clone(), ..Ir::default() },
            },
            params: if is_brief { Vec::new() } else { params.to_vec() },
            homes: if is_brief { Vec::new() } else { lowered.homes },
            history,
            ops: if is_brief { Vec::new() } else { lowered.code },
            decisions: if self.journal.watch.is_only_timed() { Vec::new() } else { decisions },
            savings,
            limit,
        });
        self.exit_owners.resize(self.exit_owners.len() + ir.exits.len(), id);
        self.recipes.resize_with(self.exit_owners.len(), || None);
        self.traces.push(Trace {
            origin,
            root,
            is_alive: true,
            code: address..address + code.bytes.len(),
            code_bytes,
            end,
            target: None,
            first_exit,
            exits: take(&mut ir.exits),
            exit_states,
            snapshots: ir.snapshots,
            places,
            homes,
            steps,
            dependencies,
            chain: if let Origin::Side(parent, exit) = origin { self.chain_length(parent, exit) } else { 0 },
            tree_size: 0,
            version: 0,
            end_count,
            ticks: lowered.ticks,
            details: details.map(Box::new),
        });
        self.note_trace(id);
        self.attach(state, id);
        self.times.linking += watch.lap();
        Some(id)
    }

    /// Makes a new trace reachable, and links its end.
    fn attach(&mut self, state: &State, id: TraceId) {
        self.depend(id);
        match self.traces[id as usize].origin {
            Origin::Root(entry) => {
                self.entries[entry].attempts = 0;
                self.set_trace(state, entry, Some(id));
            }
            Origin::Side(parent, exit) => {
                let root = self.traces[id as usize].root;
                self.traces[root as usize].tree_size += self.traces[id as usize].steps.len() as u32;
                let exit_state = &mut self.traces[parent as usize].exit_states[exit as usize];
                (exit_state.side_trace, exit_state.attempts) = (Some(id), 0);
                self.link(parent, exit, id);
            }
        }
        if self.traces[id as usize].end == End::Link {
            self.traces[id as usize].version = self.version_for(id);
            self.connect(state, id);
        }
    }
}

/// Finds each exit's branch and stub in the code.
fn exit_states(
    Recording { ir, places, .. }: &Recording,
    ops: &[super::regalloc::Emitted],
    offsets: &[u32],
) -> Vec<ExitState> {
    let new = |exit: &super::ir::Exit| {
        let place = &places[ir.snapshots[exit.snapshot as usize].place as usize];
        ExitState::new(exit.reason, place.frame.function.weight(place.pc))
    };
    let mut states: Vec<ExitState> = ir.exits.iter().map(new).collect();
    let head = ir.loop_head();
    for (op, span) in ops.iter().zip(offsets.windows(2)) {
        let Some(state) = ir[op.source].op.exit().map(|exit| &mut states[exit as usize]) else { continue };
        state.is_in_loop = head.is_some_and(|head| op.source > head);
        match op.mach {
            Mach::Branch { .. } | Mach::BranchOnMemory { .. } => state.branch = span[0]..span[1],
            Mach::Exit(_) => state.stub = span[0],
            _ => {}
        }
    }
    states
}

fn homes(ir: &Ir, locations: &[Option<Loc>]) -> Vec<Home> {
    let home = |(inst, loc): (&super::ir::Inst, &Option<Loc>)| match inst.op {
        Op::Const(bits) => Home::At(Loc::Const(bits), inst.class),
        Op::New(class) => Home::Unmade(class),
        Op::Inside(offset) => Home::Inside(inst.args[0], offset),
        _ => loc.map_or(Home::Nowhere, |loc| Home::At(loc, inst.class)),
    };
    ir.insts.iter().zip(locations).map(home).collect()
}

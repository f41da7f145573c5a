//! The tracing JIT.
//!
//! ```text
//!   hot place or hot exit -> record -> opt -> regalloc + emit -> code memory -> link
//! ```
//!
//! This file is the loop that decides what happens next: run a trace, record one, or go back to the interpreter.

mod compile;
pub mod emit;
mod exit;
pub mod helpers;
mod invalidate;
pub mod ir;
mod link;
pub mod observe;
pub mod opt;
pub mod policy;
mod recipe;
pub mod record;
pub mod regalloc;
mod shortcut;
pub mod trace;

use crate::bytecode::{MULTI, Op};
use crate::runtime::{Hotness, Interrupt, Pc, Result, Slot, State, Tier};
use crate::stats::{CompilePhases, Phase};
use emit::{Arch, Backend, CodeMemory, Mach, Registers, Stubs};
pub use invalidate::Dropped;
use link::Entries;
pub use link::{Entry, EntryId, EntryKind};
use policy::{Budget, Functions, Params, Splitting, Stress};
use std::sync::atomic::Ordering::Relaxed;
use trace::{Trace, TraceId};

/// The numbers with which generated code comes out when a call or a return has no trace to go on in.
const UNLINKED_CALL: u32 = 0;
const UNLINKED_RETURN: u32 = 1;
const FIRST_EXIT: usize = 2;

/// What the JIT does next.
enum Next {
    Interpret,
    /// Has the interpreter run one instruction, and come back.
    Step,
    /// Execution has come to this entry.
    Arrive(EntryId),
    Run {
        code: usize,
        base: Slot,
    },
}

pub struct Jit {
    pub params: Params,
    pub stress: Stress,
    /// Whether traces count their runs, and keep what reports need.
    pub is_observed: bool,
    backend: Box<dyn Backend>,
    registers: &'static Registers,
    memory: CodeMemory,
    stubs: Stubs,
    /// Where traces start in code memory, after the shared code.
    first_trace_address: usize,
    /// The size of the traces in code memory, as reports count it.
    code_bytes: usize,
    pub functions: Functions,
    pub entries: Entries,
    pub traces: Vec<Trace>,
    /// The first of them since code memory was last emptied.
    first_in_memory: usize,
    /// The trace of each exit number.
    exit_owners: Vec<TraceId>,
    /// By exit number, for those that have been taken.
    recipes: Vec<Option<Box<recipe::Recipe>>>,
    made: Vec<u64>,
    dependents: invalidate::Dependents,
    pub splitting: Splitting,
    budget: Budget,
    pub dropped: Vec<Dropped>,
    pub times: CompilePhases,
    journal: observe::Journal,
    random: u64,
}

impl Jit {
    /// Makes a JIT for `state`, which has loaded no code yet. Fails, with the reason, if this machine cannot have one.
    pub fn new(state: &mut State, mut params: Params, stress: Stress) -> std::result::Result<Jit, String> {
        if stress.eager {
            (params.hot_loop, params.hot_call, params.hot_exit, params.hot_link, params.most_thrift) = (1, 1, 1, 1, 1);
            params.hot_shortcut = 2;
        }
        params.code_kib = params.code_kib.min(60 << 10);
        let backend = Arch::host().ok_or("there is no back end for this processor")?.backend();
        let refused = |error: std::io::Error| format!("executable memory was refused: {error}");
        let mut memory = CodeMemory::new((params.code_kib as usize * 2 + 2048) << 10).map_err(refused)?;
        let (shared, stubs) = backend.stubs(memory.next_address());
        memory.append(&shared).map_err(refused)?;
        let unlinked = memory.next_address();
        let exits = backend.encode(&[Mach::Exit(UNLINKED_CALL), Mach::Exit(UNLINKED_RETURN)], unlinked, &stubs);
        memory.append(&exits.bytes).and_then(|_| memory.seal()).map_err(refused)?;
        state.hot = Hotness {
            calls: params.hot_call as i32,
            loops: params.hot_loop as i32,
            unlinked_call: unlinked as u64,
            unlinked_return: unlinked as u64 + u64::from(exits.offsets[1]),
        };
        Ok(Jit {
            params,
            stress,
            is_observed: false,
            registers: backend.registers(),
            backend,
            first_trace_address: memory.next_address(),
            memory,
            stubs,
            code_bytes: 0,
            functions: Functions::default(),
            entries: Entries::default(),
            traces: Vec::new(),
            first_in_memory: 0,
            exit_owners: vec![TraceId::MAX; FIRST_EXIT],
            recipes: Vec::new(),
            made: Vec::new(),
            dependents: invalidate::Dependents::default(),
            splitting: Splitting::default(),
            budget: Budget::default(),
            dropped: Vec::new(),
            times: CompilePhases::default(),
            journal: observe::Journal::new(observe::Watch::default()),
            random: 1,
        })
    }

    /// The same sequence on every run, for the stress modes.
    fn random(&mut self, bound: u64) -> u64 {
        self.random = self.random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.random >> 33) % bound
    }

    /// Where the interpreter is handing over.
    fn take_over(&mut self, state: &mut State, trigger: Option<Pc>) -> Next {
        self.drop_broken(state, None);
        if self.stress.invalidate {
            self.drop_at_random(state);
        }
        match trigger {
            Some(site) if site.op.is_call() => {
                // Lay out the results as a trace's return would have.
                if site.c != MULTI {
                    state.stack.top = state.stack.base.at(site.function_register()).at(site.c);
                }
                let base = state.stack.base.at(site.function_register()).at(1u8);
                if site.d > 0 { Next::Run { code: site.k as usize, base } } else { Next::Interpret }
            }
            Some(trigger) if trigger.countdown() < 0 => {
                Next::Run { code: self.trace_of(trigger), base: state.stack.base }
            }
            Some(mut trigger) => {
                let is_loop = trigger.op.is_back_edge();
                let first = if is_loop { self.params.hot_loop } else { self.params.hot_call };
                // Code is loaded counting down from the first threshold. Its `c` says how many more times it has since
                // been made to wait that long, as the thresholds grew.
                let waits = (self.budget.scale(1) - 1).min(u8::MAX.into()) as u8;
                if waits > trigger.c && trigger.op != Op::EnterLibrary {
                    let rest = u64::from(waits - std::mem::replace(&mut trigger.c, waits)) * u64::from(first);
                    trigger.set_countdown(rest.min(1 << 30) as i32);
                    return Next::Interpret;
                }
                trigger.set_countdown(first as i32);
                let id = self.entry_here(state, false);
                self.entries[id].arrivals += self.budget.scale(self.params.hot_link);
                Next::Arrive(id)
            }
            None if matches!(state.stack.pc.op, Op::Enter | Op::EnterVararg) => Next::Interpret,
            None => Next::Arrive(self.entry_here(state, false)),
        }
    }

    fn arrive(&mut self, state: &mut State, id: EntryId) -> Result<Next> {
        let entry = &mut self.entries[id];
        if state.heap.interrupt.pending() != 0 {
            return Ok(Next::Interpret);
        } else if let Some(trace) = entry.trace {
            let (pc, base) = (state.stack.pc, state.stack.base);
            let base =
                if entry.kind == EntryKind::Return { base.at(pc.offset(-1).function_register()).at(1u8) } else { base };
            return Ok(Next::Run { code: self.traces[trace as usize].code.start, base });
        }
        entry.arrivals += 1;
        if self.is_hot(id) { self.compile_root(state, id) } else { Ok(Next::Interpret) }
    }

    fn is_hot(&self, id: EntryId) -> bool {
        let entry = &self.entries[id];
        // A place that keeps failing to give a trace is tried ever more rarely.
        let threshold = self.budget.scale_for(self.params.hot_link, entry.weight);
        entry.arrivals >= threshold << entry.attempts.saturating_sub(4).min(24)
    }

    #[inline(always)]
    fn execute(&mut self, state: &mut State, code: usize, base: Slot) -> Result<Next> {
        if self.memory.seal().is_err() {
            return Ok(Next::Interpret);
        }
        if self.is_observed {
            state.activity.stack.store(observe::stack_pointer(), Relaxed);
        }
        state.activity.set(Phase::Trace);
        state.frameless = true;
        // SAFETY: `code` is a live trace, and the state is at the place that it was compiled for.
        let exit = unsafe { emit::enter(&self.stubs, state, base.0, code) };
        state.frameless = false;
        state.activity.set(Phase::Exit);
        self.leave(state, exit)
    }

    /// The trace that the interpreter has found at `trigger`.
    #[inline(always)]
    fn trace_of(&self, trigger: Pc) -> usize {
        self.stubs.enter.wrapping_add_signed(-trigger.countdown() as isize)
    }

    /// Goes from one thing to the `next`, or starts by taking over at `trigger`, until it is the interpreter's turn.
    #[inline(never)]
    fn drive(&mut self, state: &mut State, next: Option<Next>, trigger: Option<Pc>) -> Result<bool> {
        let mut next = next.unwrap_or_else(|| self.take_over(state, trigger));
        loop {
            next = match next {
                Next::Interpret => return Ok(false),
                Next::Step => return Ok(state.heap.interrupt.pending() & Interrupt::HOOK == 0),
                Next::Arrive(entry) => self.arrive(state, entry)?,
                Next::Run { code, base } => self.execute(state, code, base)?,
            };
        }
    }
}

impl Tier for Jit {
    fn run(&mut self, state: &mut State, trigger: Option<Pc>) -> Result<bool> {
        // Most often there is a trace to run, and it comes straight back to the interpreter.
        let is_calm = state.assumptions.broken.is_empty() && !self.stress.invalidate;
        match trigger.filter(|trigger| is_calm && !trigger.op.is_call() && trigger.countdown() < 0) {
            Some(trigger) => match self.execute(state, self.trace_of(trigger), state.stack.base)? {
                Next::Interpret => Ok(false),
                next => self.drive(state, Some(next), None),
            },
            None => self.drive(state, None, trigger),
        }
    }

    fn sweep(&mut self, state: &mut State) {
        self.drop_collected(state);
    }
}

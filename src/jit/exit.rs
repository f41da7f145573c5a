//! Leaving a trace, and deciding what comes next.

use super::ir::ExitId;
use super::policy::Mark;
use super::recipe::{Recipe, pad_results, slot_at};
use super::shortcut::REBUILT;
use super::trace::TraceId;
use super::{Jit, Next, UNLINKED_CALL, UNLINKED_RETURN};
use crate::runtime::{Fault, Link, RawSlot, Result, Slot, State, Tag};
use crate::stats::Reason;
use std::sync::atomic::Ordering::Relaxed;

/// How many bytes of objects that were never made count towards a collection at a time.
const UNMADE_BYTES: usize = 256 << 10;

impl Jit {
    /// Generated code has come out with the exit `number`.
    #[inline(always)]
    pub(super) fn leave(&mut self, state: &mut State, number: u32) -> Result<Next> {
        state.activity.exit.store(number & !REBUILT, Relaxed);
        if number < REBUILT {
            return self.rebuild(state, number);
        }
        let id = self.exit_owners[(number - REBUILT) as usize];
        let trace = &mut self.traces[id as usize];
        let exit = (number - REBUILT - trace.first_exit) as ExitId;
        let exit_state = &mut trace.exit_states[exit as usize];
        exit_state.count += 1;
        self.budget.earn();
        // Whether such an exit is hot by now need not be asked each time.
        if exit_state.is_routine && !exit_state.count.is_multiple_of(64) {
            return Ok(Next::Interpret);
        }
        let reason = trace.exits[exit as usize].reason;
        self.go_on(state, id, exit, reason)
    }

    /// Brings the state up to date with the registers that an ordinary exit has saved.
    #[inline(never)]
    fn rebuild(&mut self, state: &mut State, number: u32) -> Result<Next> {
        let base = Slot(state.saved_registers[self.registers.base.0 as usize] as *mut RawSlot);
        if number <= UNLINKED_RETURN {
            return Ok(self.leave_unlinked(state, number, base));
        }
        let recipe = self.recipes[number as usize].get_or_insert_with(|| {
            let id = self.exit_owners[number as usize];
            let trace = &self.traces[id as usize];
            Box::new(Recipe::new(trace, id, (number - trace.first_exit) as ExitId))
        });
        recipe.follow(state, base, &mut self.made);
        let (id, exit, reason) = (recipe.trace, recipe.exit, recipe.reason);
        let trace = &mut self.traces[id as usize];
        let exit_state = &mut trace.exit_states[exit as usize];
        exit_state.count += 1;
        self.budget.earn();
        let count = exit_state.count;
        if trace.ticks && exit_state.is_in_loop {
            trace.end_count.update(|count| count + state.saved_registers[self.registers.ticks.0 as usize]);
        }
        if count == 1 && self.is_observed {
            let frame_base = slot_at(base, trace.step(exit).frame.base);
            self.note_first_failure(state, id, exit, frame_base);
        }
        if count == u64::from(self.params.hot_shortcut) && reason != Reason::TraceEnd {
            self.add_shortcut(id, exit);
        }
        self.go_on(state, id, exit, reason)
    }

    fn go_on(&mut self, state: &mut State, id: TraceId, exit: ExitId, reason: Reason) -> Result<Next> {
        match reason {
            Reason::TraceEnd => {
                return Ok(Next::Arrive(self.traces[id as usize].target.expect("it is connected")));
            }
            // The state may only have been an odd one when this was recorded, so it is tried again now and then.
            Reason::Interpreted if self.is_exit_hot(state, id, exit) => return self.compile_side(state, id, exit),
            Reason::Interpreted => return Ok(Next::Step),
            Reason::LibraryFailed => return self.leave_failed(state, id, exit),
            Reason::Invalidated => self.drop_broken(state, Some((id, exit))),
            Reason::Forced => state.forced_exit_countdown = 1 + self.random(200) as i64,
            Reason::GcDue if state.unmade_bytes < 0 => {
                state.unmade_bytes = UNMADE_BYTES as i64;
                state.heap.charge(UNMADE_BYTES);
            }
            Reason::GcDue => {}
            // If this fails, the interpreter finds out for itself.
            Reason::StackGrew => {
                _ = state.grow_ahead(state.stack.limit.since(state.stack.base.min(state.stack.limit)) + 1)
            }
            _ if self.is_exit_hot(state, id, exit) => return self.compile_side(state, id, exit),
            _ => self.traces[id as usize].exit_states[exit as usize].is_routine = true,
        }
        Ok(Next::Interpret)
    }

    fn leave_unlinked(&mut self, state: &mut State, number: u32, base: Slot) -> Next {
        let (function, link) = (base.below(1), base.below(1).link());
        if number == UNLINKED_CALL {
            (state.stack.base, state.stack.pc) =
                (base, function.get().as_closure().expect("it was called").proto.pc(0));
            // The interpreter counts calls until the function has a trace.
            if state.stack.pc.countdown() >= 0 {
                return Next::Interpret;
            }
        } else {
            let mut site = link.site();
            (state.stack.base, state.stack.pc) = (function.below(link.offset().into()), site.offset(1));
            pad_results(state, site);
            // A call without a trace counts its returns, downwards, and reports them in batches.
            site.d -= 1;
            if site.d.unsigned_abs() < self.params.hot_link {
                return Next::Interpret;
            }
            let entry = self.entry_here(state, true);
            self.entries[entry].arrivals += u64::from(std::mem::take(&mut site.d).unsigned_abs());
        }
        Next::Arrive(self.entry_here(state, number == UNLINKED_RETURN))
    }

    /// A library function has raised an error, which gets its frame now, or has asked for a frame to run in.
    fn leave_failed(&mut self, state: &mut State, id: TraceId, exit: ExitId) -> Result<Next> {
        match state.failure.take() {
            Some(error) if !matches!(*error.0, Fault::NeedsFrame) => {
                let (pc, proto) = (state.stack.pc, self.traces[id as usize].step(exit).frame.function.proto);
                let link = match pc.op.is_call() {
                    true => Link::new(pc, pc.function_register()),
                    false => Link::of_metamethod(proto, pc).expect("the call was recorded"),
                };
                let function = state.stack.base.at(link.offset());
                crate::interp::count(state, state.stack.base, pc);
                function.set_link(Tag::Native, link);
                (state.stack.base, state.stack.top) = (function.at(1u8), function.at(1 + state.arg_count));
                Err(error)
            }
            Some(_) => {
                let step = self.traces[id as usize].step(exit);
                if self.traces[id as usize].exit_states[exit as usize].count > self.params.hot_exit.into() {
                    step.frame.function.mark(step.index as usize, Mark::NeedsFrame);
                }
                Ok(Next::Step)
            }
            None => Ok(Next::Interpret),
        }
    }

    fn is_exit_hot(&self, state: &State, id: TraceId, exit: ExitId) -> bool {
        let exit = &self.traces[id as usize].exit_states[exit as usize];
        let threshold = self.budget.scale(self.params.hot_exit) << exit.attempts.min(24);
        exit.count - exit.tried_at >= threshold && self.params.side_traces && state.heap.interrupt.pending() == 0
    }
}

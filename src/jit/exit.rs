//! Leaving a trace, and deciding what comes next.

use super::ir::ExitId;
use super::policy::Mark;
use super::recipe::{Recipe, pad_results};
use super::shortcut::{REBUILT, ROUTINE};
use super::trace::{ExitState, TraceId};
use super::{Jit, Next, UNLINKED_CALL, UNLINKED_RETURN};
use crate::runtime::{Fault, Link, RawSlot, Result, Slot, State, Tag};
use crate::stats::Reason;
use std::sync::atomic::Ordering::Relaxed;

/// How many bytes of objects that were never made count towards a collection at a time.
const UNMADE_BYTES: usize = 256 << 10;

/// Whether nothing has to be done after such an exit but to see whether it has become hot.
pub fn only_warms_up(reason: Reason) -> bool {
    use Reason::*;
    !matches!(reason, TraceEnd | Interpreted | LibraryFailed | Invalidated | Forced | GcDue | StackGrew)
}

impl Jit {
    /// Generated code has come out with the exit `number`.
    #[inline(always)]
    pub(super) fn leave(&mut self, state: &mut State, number: u32) -> Result<Next> {
        state.activity.exit.store(number & !(REBUILT | ROUTINE), Relaxed);
        if number > UNLINKED_RETURN {
            self.budget.earn();
        }
        // Whether a routine exit is hot by now need not be asked each time.
        if number >= ROUTINE && !self.budget.is_time_to_look() {
            Ok(Next::Interpret)
        } else {
            self.leave_fully(state, number)
        }
    }

    #[inline(never)]
    fn leave_fully(&mut self, state: &mut State, number: u32) -> Result<Next> {
        if number <= UNLINKED_RETURN {
            return Ok(self.leave_unlinked(state, number));
        }
        let (has_shortcut, number) = (number >= REBUILT, number & !(REBUILT | ROUTINE));
        let id = self.exit_owners[number as usize];
        let trace = &mut self.traces[id as usize];
        let exit = (number - trace.first_exit) as ExitId;
        if !has_shortcut {
            trace.exit_states[exit as usize].count += 1;
            self.rebuild(state, number, id, exit);
        }
        self.go_on(state, id, exit)
    }

    fn saved_base(&self, state: &State) -> Slot {
        Slot(state.saved_registers[self.registers.base.0 as usize] as *mut RawSlot)
    }

    /// Brings the state up to date with the registers that an ordinary exit has saved.
    fn rebuild(&mut self, state: &mut State, number: u32, id: TraceId, exit: ExitId) {
        let (base, trace) = (self.saved_base(state), &self.traces[id as usize]);
        let recipe = self.recipes[number as usize].get_or_insert_with(|| Box::new(Recipe::new(trace, exit)));
        recipe.follow(state, base, &mut self.made);
        let ExitState { count, is_in_loop, .. } = trace.exit_states[exit as usize];
        if is_in_loop && trace.ticks {
            trace.end_count.update(|count| count + state.saved_registers[self.registers.ticks.0 as usize]);
        }
        if count == 1 && self.is_observed {
            self.note_first_failure(state, id, exit, base.offset(trace.step(exit).frame.base));
        }
        if count == u64::from(self.params.hot_shortcut) {
            self.add_shortcut(id, exit);
        }
    }

    fn go_on(&mut self, state: &mut State, id: TraceId, exit: ExitId) -> Result<Next> {
        match self.traces[id as usize].exit_states[exit as usize].reason {
            reason if only_warms_up(reason) && self.is_exit_hot(state, id, exit) => {
                return self.compile_side(state, id, exit);
            }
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
            reason => debug_assert!(only_warms_up(reason)),
        }
        Ok(Next::Interpret)
    }

    fn leave_unlinked(&mut self, state: &mut State, number: u32) -> Next {
        let base = self.saved_base(state);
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
        let threshold = self.budget.scale_for(self.params.hot_exit, exit.weight) << exit.attempts.min(24);
        exit.count - exit.tried_at >= threshold && self.params.side_traces && state.heap.interrupt.pending() == 0
    }
}

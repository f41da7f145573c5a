//! Returns, and errors that an inlined `pcall` catches.
//!
//! A return to a known caller only renames slots. Any other never guards on who the caller is: it leaves its results
//! on the stack and jumps through the call instruction that the link names, whose `k` is where that caller goes on.

use super::runs::Run;
use super::{Flow, Frame, Halt, Recorder, Sym};
use crate::bytecode::{Instr, MULTI, Op};
use crate::jit::ir::{Binary, Cond, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{self, Link, Tag, Value, Visibility};
use crate::stats::Reason;
use std::mem::offset_of;
use std::rc::Rc;

impl Recorder<'_> {
    pub(super) fn return_instruction(&mut self) -> Flow {
        let (pc, first) = (self.pc, self.at(self.pc.a));
        let (status, count) = match pc.op {
            Op::Return0 => (None, 0),
            Op::Return1 => (None, 1),
            Op::Return => (None, pc.b),
            Op::ReturnTrue => (Some(true), MULTI),
            _ => (Some(false), self.expect_nothing_to_close(first).map(|()| 1)?),
        };
        let real_link = runtime::Frame::call_slot(self.state.stack.base).link();
        let (is_special, slot) = (real_link.has(Link::SPECIAL), self.call_slot());
        if is_special && (slot.is_none() || self.is_open(first, count)) {
            return Err(Halt::Interpret);
        }
        let mut results = self.run_from(first, count);
        results.values.splice(..0, status.map(|status| self.constant(status.into())));
        let (slot, (link, caller)) = match (slot, self.frame.caller.clone()) {
            (Some(slot), Some(known)) => (slot, known),
            (Some(slot), None) if real_link.site().op == Op::CoroutineBase => {
                return self.finish_coroutine(slot, &results.values);
            }
            (Some(slot), None) if is_special => (slot, self.expect_caller(slot)?),
            _ => return self.return_to_anyone(slot, &results),
        };
        let (site, nil) = (link.site(), self.constant(Value::NIL));
        let mut result = results.values.first().copied().unwrap_or(nil);
        if site.op == Op::Concat {
            result = self.finish_concat(slot, link, result)?;
        }
        self.own_loop = self.own_loop.filter(|_| !self.is_in_first_frame());
        self.pop_to(caller, slot);
        if !link.has(Link::SPECIAL) {
            self.put_run(slot, &results, site.c);
            return Ok(());
        } else if link.has(Link::NEGATE) {
            let test = self.test_tag(result, Cond::NotAbove, Tag::False);
            result = self.boolean(test);
        }
        self.finish_operation(site, result)
    }

    fn pop_to(&mut self, frame: Rc<Frame>, first_dead: i32) {
        self.slots.forget_from(first_dead);
        self.checked = self.checked.max(frame.base + i32::from(frame.function.function.frame_size));
        self.frame = frame;
    }

    /// A metamethod returns to an operation that is still to be finished, so this does guard on the caller.
    fn expect_caller(&mut self, slot: i32) -> Flow<(Link, Rc<Frame>)> {
        let link = self.real(slot).link();
        let (site, offset) = (link.site(), link.offset());
        if self.is(Mark::Generic) || offset == Link::FAR || site.op == Op::Unwind {
            return Err(Halt::Interpret);
        }
        let proto = self.state.frames().nth(1).and_then(|frame| frame.proto()).ok_or(Halt::Interpret)?;
        let (word, expected) = (self.link_word(slot), self.constant_word(link));
        self.guard(Cond::Eq, word, expected, Reason::MetamethodReturn);
        self.constant(proto.into());
        Ok((
            link,
            Rc::new(Frame::alone(self.functions.get(&mut self.state.heap, proto), slot - i32::from(offset), true)),
        ))
    }

    fn return_to_anyone(&mut self, slot: Option<i32>, results: &Run) -> Flow {
        let word = self.link_word_at(slot);
        self.guard_with(Cond::Clear, word, Link::SPECIAL as i64, Reason::MetamethodReturn);
        for result in &results.values {
            self.b.materialize(result.bits);
        }
        self.charge_for_unmade();
        let slot = self.abandon_frame(slot);
        self.put_run(slot, results, MULTI);
        if self.top == Some(slot) {
            self.set_results(slot, &[], 1);
        }
        self.flush_from(i32::MIN);
        self.top.inspect(|&top| self.store_top(top));
        let shifted = self.b.binary_with(Binary::Shr, word, 16);
        let site = self.b.binary_with(Binary::And, shifted, !15);
        let continuation = self.load(Region::Volatile, Width::U64, site, offset_of!(Instr, k));
        self.jump(continuation, slot + 1)
    }

    /// `error(value, level)`, if a `pcall` without a handler catches it and all frames up to that are known.
    pub(super) fn throw(&mut self, mut error: Sym, level: i64) -> Option<()> {
        let callers = std::iter::successors(self.frame.caller.clone(), |(_, frame)| frame.caller.clone());
        let mut callers = callers.skip_while(|(_, frame)| frame.function.visibility == Visibility::Script);
        let (link, catcher) =
            callers.next().filter(|(link, _)| link.site().op == Op::ProtectedCall && link.site().a == 0)?;
        let can_place =
            self.frame.function.visibility == Visibility::Script && (level <= 1 || error.seen.tag != Tag::Str);
        can_place.then(|| self.expect_nothing_to_close(catcher.base).ok()).flatten()?;
        let is_message = self.test_tag(error, Cond::Eq, Tag::Str);
        if self.guard_test(is_message, Reason::TypeTested) && level == 1 {
            let mut position = Vec::new();
            self.state.write_position(&mut position, 0);
            let position = self.state.name(position);
            let position = self.constant(position.into());
            error = self.concat_two(position, error);
        }
        let thrown = self.execute().or_else(|error| self.state.throw(error).map(drop));
        debug_assert!(thrown.is_err() || self.state.stack.pc == link.site().offset(2));
        self.executed = Some(thrown);
        self.own_loop = self.own_loop.filter(|_| catcher.base > 0);
        self.pop_to(catcher.clone(), catcher.base);
        self.set(0, error);
        Some(())
    }
}

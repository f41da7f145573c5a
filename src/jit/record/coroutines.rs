//! Resume and yield. The trace writes its slots to the stack that it leaves, swaps a few fields of the state, and
//! goes on in the other coroutine with the values that are passed still in registers.

use super::calls::STACK_LIMIT;
use super::{Flow, Frame, Halt, Recorder, Sym};
use crate::bytecode::MULTI;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::runtime::{Closure, Coroutine, Gc, MAX_NESTING, RawSlot, Stack, State, Status, Tag};
use crate::stats::Reason;
use std::mem::offset_of;
use std::rc::Rc;

/// The most values that are passed. They fit in the slack that every stack has.
const MAX_PASSED: usize = 6;
const SAVED: usize = offset_of!(Coroutine, stack);

impl Recorder<'_> {
    fn word(&mut self, object: Ref, offset: usize) -> Ref {
        self.load(Region::Volatile, Width::U64, object, offset)
    }

    fn set_word(&mut self, object: Ref, offset: usize, value: Ref) {
        self.store(Region::Volatile, Width::U64, object, offset, value);
    }

    fn expect_field(&mut self, object: Ref, offset: usize, width: Width, cond: Cond, value: u64) {
        let field = self.load(Region::Volatile, width, object, offset);
        self.guard_with(cond, field, value as i64, Reason::CoroutineState);
    }

    fn passed_values(&mut self, first: i32) -> Flow<Vec<Sym>> {
        if self.real_length(first) > MAX_PASSED {
            return Err(Halt::Interpret);
        }
        let count = self.fixed_length(first, MULTI);
        Ok(self.slot_run(first, count))
    }

    pub(super) fn resume(&mut self) -> Flow {
        let is_wrapped = self.pc.b != 0;
        let thread = if is_wrapped { self.read_upvalue(0) } else { self.register(0) };
        let is_ready = |real: &Gc<Coroutine>| {
            (real.status == Status::Suspended || real.status == Status::Fresh && real.stack.base.tag() == Tag::Function)
                && real.hook.is_none()
                && self.state.nesting < MAX_NESTING
        };
        let real = thread.seen.as_thread().filter(is_ready).ok_or(Halt::Interpret)?;
        let values = self.passed_values(self.at((!is_wrapped).into()))?;
        self.expect(thread);
        self.expect_field(thread.bits, offset_of!(Coroutine, status), Width::U8, Cond::Eq, real.status as u64);
        self.expect_field(thread.bits, offset_of!(Coroutine, hook), Width::U64, Cond::Eq, 0);
        self.expect_field(Ref::STATE, offset_of!(State, nesting), Width::U32, Cond::Below, MAX_NESTING.into());
        if real.status == Status::Fresh {
            let first = self.word(thread.bits, SAVED + offset_of!(Stack, base));
            self.expect_field(first, offset_of!(RawSlot, word), Width::U8, Cond::Eq, Tag::Function as u64);
        }
        let current = self.word(Ref::STATE, offset_of!(State, thread));
        self.set_word(thread.bits, offset_of!(Coroutine, resumer), current);
        self.switch(current, Status::Normal, self.frame.base, thread.bits);
        if real.status != Status::Fresh {
            self.go_on_in(real, &values);
            return Ok(());
        }
        // A new coroutine's function lies at its stack's base, and is called like any that is not known.
        let (function, word) =
            (self.load(Region::Volatile, Width::U64, self.b.base, 0), self.constant_word(Coroutine::base_link()));
        self.set_function(0, function, word);
        self.set_results(1, &values, MULTI);
        let proto = self.load(Region::Fixed, Width::U64, function, offset_of!(Closure, proto));
        self.jump_to_function(proto, 1)
    }

    pub(super) fn suspend(&mut self) -> Flow {
        let values = self.passed_values(self.frame.base)?;
        self.return_to_resumer(Status::Suspended, self.frame.base, &values)
    }

    /// A coroutine's function, whose frame starts at `slot`, returns.
    pub(super) fn finish_coroutine(&mut self, slot: i32, results: &[Sym]) -> Flow {
        if results.len() > MAX_PASSED {
            return Err(Halt::Interpret);
        }
        let (word, expected) = (self.link_word(slot), self.constant_word(self.real(slot).link()));
        self.guard(Cond::Eq, word, expected, Reason::MetamethodReturn);
        self.return_to_resumer(Status::Dead, slot, results)
    }

    fn return_to_resumer(&mut self, status: Status, base: i32, values: &[Sym]) -> Flow {
        let is_ready = |real: &Gc<Coroutine>| real.hook.is_none() && self.state.thread.barrier == 0;
        let real = self.state.thread.resumer.filter(is_ready).ok_or(Halt::Interpret)?;
        let current = self.word(Ref::STATE, offset_of!(State, thread));
        let (resumer, none) = (self.word(current, offset_of!(Coroutine, resumer)), self.b.int(0));
        self.guard(Cond::Ne, resumer, none, Reason::CoroutineState);
        self.expect_field(current, offset_of!(Coroutine, barrier), Width::U64, Cond::Eq, 0);
        self.expect_field(resumer, offset_of!(Coroutine, hook), Width::U64, Cond::Eq, 0);
        self.expect_field(resumer, SAVED + offset_of!(Stack, pc), Width::U64, Cond::Eq, real.stack.pc.bits());
        self.set_word(current, offset_of!(Coroutine, resumer), none);
        self.switch(current, status, base, resumer);
        self.go_on_in(real, values);
        Ok(())
    }

    /// What [`State::switch_to`] does. The stack that is left ends at the slot `base`.
    fn switch(&mut self, current: Ref, status: Status, base: i32, next: Ref) {
        self.slots.forget_from(base);
        self.flush_from(i32::MIN);
        let (base, pc) = (self.address_of(base), self.b.int(self.pc.bits() as i64));
        for (offset, value) in
            [(offset_of!(Stack, base), base), (offset_of!(Stack, top), base), (offset_of!(Stack, pc), pc)]
        {
            self.set_word(current, SAVED + offset, value);
        }
        for offset in [offset_of!(Stack, limit), offset_of!(Stack, start), offset_of!(Stack, size)] {
            let own = offset_of!(State, stack) + offset;
            let region = if own == STACK_LIMIT { Region::Layout } else { Region::Volatile };
            let (leaving, coming) = (self.load(region, Width::U64, Ref::STATE, own), self.word(next, SAVED + offset));
            self.set_word(current, SAVED + offset, leaving);
            self.store(region, Width::U64, Ref::STATE, own, coming);
        }
        for (thread, status) in [(current, status), (next, Status::Running)] {
            let status = self.b.int(status as i64);
            self.store(Region::Volatile, Width::U8, thread, offset_of!(Coroutine, status), status);
        }
        let nesting = self.load(Region::Volatile, Width::U32, Ref::STATE, offset_of!(State, nesting));
        let nesting = self.b.binary_with(Binary::Add, nesting, if status == Status::Normal { 1 } else { -1 });
        self.store(Region::Volatile, Width::U32, Ref::STATE, offset_of!(State, nesting), nesting);
        self.set_word(Ref::STATE, offset_of!(State, thread), next);
        self.b.barrier(Tag::Thread, current, Ref::NONE, Ref::NONE);
        let base = self.word(next, SAVED + offset_of!(Stack, base));
        self.b.rebase(base);
    }

    /// Goes on in the frame where `real` stopped, which receives `values`.
    fn go_on_in(&mut self, real: Gc<Coroutine>, values: &[Sym]) {
        let proto =
            real.stack.frames().next().and_then(|frame| frame.proto()).expect("it stopped in a library function");
        (self.frame, self.own_loop) =
            (Rc::new(Frame::alone(self.functions.get(&mut self.state.heap, proto), 0, true)), None);
        self.checked = 0;
        self.set_results(0, values, MULTI);
    }
}

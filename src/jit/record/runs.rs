//! Runs of values: arguments, results and `...`.
//!
//! While a run's length is steady, one guard fixes it, and its values are then followed one by one like any others.
//! Where the length keeps changing, or is great, the run stays *open*: it lies on the stack, its length is a value
//! of the trace, and a helper moves it as a whole.

use super::guards::Test;
use super::slots::SLOT;
use super::{Flow, Frame, Halt, Recorder, Sym};
use crate::bytecode::MULTI;
use crate::interp;
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{RawSlot, Value};
use crate::stats::Reason;
use std::mem::offset_of;
use std::rc::Rc;

/// The longest run that is followed one by one.
const MAX_RUN: usize = 32;

pub struct Run {
    pub values: Vec<Sym>,
    /// If it is open: the address and the number of the values after those.
    pub rest: Option<(Ref, Ref)>,
}

impl From<Vec<Sym>> for Run {
    fn from(values: Vec<Sym>) -> Run {
        Run { values, rest: None }
    }
}

impl Recorder<'_> {
    /// The length now of the run from `first` to the state's top.
    pub(super) fn real_length(&self, first: i32) -> usize {
        (self.index_of_real(self.state.stack.top) - first) as usize
    }

    /// Whether the run from `first` on, whose length an instruction gives as `count`, is to stay open.
    pub(super) fn is_open(&self, first: i32, count: u8) -> bool {
        count == MULTI && self.top.is_none() && (self.is(Mark::Generic) || self.real_length(first) > MAX_RUN)
    }

    /// The length of such a run, with a guard if it takes one.
    pub(super) fn fixed_length(&mut self, first: i32, count: u8) -> usize {
        if count != MULTI {
            return count.into();
        } else if self.top.is_none() {
            let end = self.index_of_real(self.state.stack.top);
            let (top, expected) = (self.load_top(), self.address_of(end));
            self.guard(Cond::Eq, top, expected, Reason::CountMismatch);
            self.top = Some(end);
        }
        self.top.map_or(0, |top| (top - first) as usize)
    }

    pub(super) fn run_from(&mut self, first: i32, count: u8) -> Run {
        if !self.is_open(first, count) {
            let count = self.fixed_length(first, count);
            return self.slot_run(first, count).into();
        }
        self.flush_from(first);
        let (address, top) = (self.address_of(first), self.load_top());
        let bytes = self.b.binary(Binary::Sub, top, address);
        // Counted back from the top, the address stays good when the frame base moves.
        let rest =
            (self.b.binary(Binary::Sub, top, bytes), self.b.binary_with(Binary::Shr, bytes, SLOT.ilog2().into()));
        Run { values: Vec::new(), rest: Some(rest) }
    }

    /// Makes the slots from `first` on hold as much of `run` as is `wanted`. An open run may only move down the stack,
    /// or to slots that it does not overlap.
    pub(super) fn put_run(&mut self, first: i32, run: &Run, wanted: u8) {
        self.slots.forget_from(first);
        let Some((from, count)) = run.rest else { return self.set_results(first, &run.values, wanted) };
        let known = run.values.len().min(wanted.into()) as u8;
        self.set_results(first, &run.values, known);
        let (start, rest) = (first + i32::from(known), if wanted == MULTI { MULTI } else { wanted - known });
        let args = [self.address_of(start), from, count, self.b.int(rest.into())];
        self.clobber_from(start);
        self.b.call(&helpers::MOVE_RUN, &args);
        self.top = self.top.filter(|_| wanted != MULTI);
    }

    /// The address `count` slots away from the slot `index`, upwards for `Add` and downwards for `Sub`.
    fn slots_from(&mut self, index: i32, direction: Binary, count: Ref) -> Ref {
        let (start, bytes) = (self.address_of(index), self.b.binary_with(Binary::Mul, count, SLOT.into()));
        self.b.binary(direction, start, bytes)
    }

    /// The slot with the current frame's link. In a function with `...` that the trace did not call, that lies below
    /// the arguments, and is known only if their number is worth a guard.
    pub(super) fn call_slot(&mut self) -> Option<i32> {
        if self.frame.call_slot.is_none() {
            let count = self.slot(self.frame.base - 2);
            (!self.is(Mark::Generic) && count.seen.bits <= MAX_RUN as u64).then_some(())?;
            self.guard_with(Cond::Eq, count.bits, count.seen.bits as i64, Reason::CountMismatch);
            let call_slot = Some(self.frame.base - 3 - count.seen.bits as i32);
            self.frame = Rc::new(Frame { call_slot, ..(*self.frame).clone() });
        }
        self.frame.call_slot
    }

    /// The address of the first argument of such a frame.
    fn first_argument(&mut self) -> Ref {
        let count = self.slot(self.frame.base - 2).bits;
        self.slots_from(self.frame.base - 2, Binary::Sub, count)
    }

    /// The word with the link of a frame whose [`Self::call_slot`] is `slot`.
    pub(super) fn link_word_at(&mut self, slot: Option<i32>) -> Ref {
        if let Some(slot) = slot {
            return self.link_word(slot);
        }
        let (first, offset) = (self.first_argument(), offset_of!(RawSlot, word).wrapping_sub(SLOT as usize));
        self.load(Region::Volatile, Width::U64, first, offset)
    }

    /// Gives the index of that slot, once the frame is done with. If it is not known, the frame base is moved to it.
    pub(super) fn abandon_frame(&mut self, slot: Option<i32>) -> i32 {
        slot.unwrap_or_else(|| {
            let first = self.first_argument();
            self.slots.forget_from(i32::MIN);
            self.b.rebase(first);
            self.own_loop = None;
            self.checked -= self.frame.base;
            -1
        })
    }

    /// `EnterVararg` with an open run of arguments. The frame moves to where no index can name it, so it becomes
    /// the trace's only one.
    pub(super) fn enter_open(&mut self) -> Flow {
        let (base, size) = (self.frame.base, i32::from(self.pc.a) + 2 + i32::from(self.pc.b));
        let top = self.load_top();
        self.check_room(top, self.real_length(base), size)?;
        self.flush_from(i32::MIN);
        let args = [self.address_of(base), self.b.int(self.pc.a.into())];
        let moved = self.b.call(&helpers::MOVE_FRAME, &args);
        self.b.rebase(moved);
        self.frame = Rc::new(Frame::alone(self.frame.function.clone(), 0, true));
        (self.own_loop, self.checked) = (None, self.pc.b.into());
        Ok(())
    }

    pub(super) fn vararg(&mut self) -> Flow {
        let (pc, params) = (self.pc, i32::from(self.frame.function.function.params));
        let (to, end) = (self.at(pc.a), self.frame.base - 2);
        let run = if let Some(index) = interp::selected(self.state, pc, self.state.stack.base) {
            vec![self.select_vararg(index)].into()
        } else if let Some(slot) = self.call_slot() {
            let count = end - (slot + 1 + params);
            if pc.c == MULTI {
                self.check_stack(to + count)?;
            }
            self.slot_run(end - count, count.min(pc.c.into()) as usize).into()
        } else {
            let total = self.slot(end);
            let count = self.b.binary_with(Binary::Sub, total.bits, params.into());
            if pc.c == MULTI {
                let top = self.slots_from(to, Binary::Add, count);
                self.check_room(top, usize::from(pc.a) + total.seen.bits as usize, 1)?;
            }
            Run { values: Vec::new(), rest: Some((self.slots_from(end, Binary::Sub, count), count)) }
        };
        self.put_run(to, &run, pc.c);
        Ok(())
    }

    /// The value of `...` that `select` is about to pick, which is now the one at `seen`.
    fn select_vararg(&mut self, seen: usize) -> Sym {
        let (params, end) = (self.frame.function.function.params, self.frame.base - 2);
        let (function, selector, total) = (self.register(self.pc.a - 2), self.register(self.pc.a - 1), self.slot(end));
        self.expect_same(function, Reason::CalleeChanged);
        self.expect(selector);
        self.guard_with(Cond::Gt, selector.bits, 0, Reason::NumberRange);
        let count = self.b.binary_with(Binary::Sub, total.bits, params.into());
        let holds = seen < total.seen.bits as usize - usize::from(params);
        let is_there =
            self.guard_test(Test { cond: Cond::Le, left: selector.bits, right: count, holds }, Reason::CountMismatch);
        // Counted back from the end of `...`.
        let distance = self.b.binary(Binary::Sub, count, selector.bits);
        let value = match self.b.constant(distance) {
            _ if !is_there => self.constant(Value::NIL),
            Some(distance) => self.slot(end - 1 - distance as i32),
            None => {
                self.write_back(self.frame.call_slot.map_or(end, |slot| slot + 1)..end);
                let address = self.slots_from(end - 1, Binary::Sub, distance);
                let offsets = [offset_of!(RawSlot, word), offset_of!(RawSlot, bits)];
                self.load_value(Region::Volatile, address, offsets, Value::NIL)
            }
        };
        let one = self.constant(1.into());
        self.set(self.pc.a - 1, one);
        value
    }

    /// Guards that the stack reaches `size` slots past `address`, which now lies at most `seen` above the frame base.
    pub(super) fn check_room(&mut self, address: Ref, seen: usize, size: i32) -> Flow {
        if !self.state.grow_ahead(seen + size as usize) {
            return Err(Halt::Interpret);
        }
        let needed = self.b.binary_with(Binary::Add, address, (size * SLOT).into());
        let limit = self.load(Region::Layout, Width::U64, Ref::STATE, super::calls::STACK_LIMIT);
        self.guard(Cond::NotBelow, limit, needed, Reason::StackGrew);
        Ok(())
    }
}

//! Numeric and generic `for`.

use super::guards::Test;
use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{Arith, Op};
use crate::jit::ir::{Binary, Class, Cond, Ref, SlotState, Unary};
use crate::jit::policy::Mark;
use crate::runtime::{Builtin, Link, Tag, last_of_loop};
use crate::stats::Reason;

/// The longest body of an inner loop that is unrolled, in bytecodes.
const MAX_UNROLLED: i32 = 60;

impl Recorder<'_> {
    pub(super) fn for_prep(&mut self) -> Flow {
        let pc = self.pc;
        let [first, limit, step] = [0, 1, 2].map(|offset| self.register(pc.a + offset));
        let direction =
            step.seen.as_number().map(|step| step.to_float()).filter(|step| step.abs() > 0.0).ok_or(Halt::Interpret)?;
        first.seen.as_number().and(limit.seen.as_number()).ok_or(Halt::Interpret)?;
        self.unrolled.retain(|&header| header != pc.offset(1));
        if first.seen.tag == Tag::Int && step.seen.tag == Tag::Int {
            return self.prepare_int_loop(first, limit, step);
        }
        let [first_bits, limit_bits, step_bits] = [first, limit, step].map(|value| self.float(value));
        let (zero, rises) = (self.b.bits(Class::Float, 0), direction > 0.0);
        let in_order = |low, high| if rises { (low, high) } else { (high, low) };
        let (low, high) = in_order(zero, step_bits);
        self.guard(Cond::FLt, low, high, Reason::NumberRange);
        let holds = matches!(self.state.prepare_loop(first.seen, limit.seen, step.seen), Ok(None));
        let (left, right) = in_order(limit_bits, first_bits);
        if !self.guard_test(Test { cond: Cond::FLt, left, right, holds }, Reason::BranchFlipped) {
            let values = [first_bits, limit_bits, step_bits, first_bits].map(|bits| self.typed(Tag::Float, bits));
            self.set_results(self.at(pc.a), &values, 4);
        }
        Ok(())
    }

    fn prepare_int_loop(&mut self, first: Sym, limit: Sym, step: Sym) -> Flow {
        let (pc, stride) = (self.pc, step.seen.bits as i64);
        self.expect(first);
        self.expect(step);
        self.guard_with(if stride > 0 { Cond::Gt } else { Cond::Lt }, step.bits, 0, Reason::NumberRange);
        let (bound, seen_bound) = self.int_limit(limit, stride)?;
        let seen_last = last_of_loop(first.seen.bits as i64, seen_bound, stride);
        let runs = Test {
            cond: if stride > 0 { Cond::Le } else { Cond::Ge },
            left: first.bits,
            right: bound,
            holds: seen_last.is_some(),
        };
        let Some(seen_last) = seen_last else {
            self.guard_test(runs, Reason::BranchFlipped);
            return Ok(());
        };
        self.stay_on_path(pc, runs, pc.offset(pc.d));
        let last = match self.b.constant(step.bits) {
            Some(_) if stride.unsigned_abs() == 1 => bound,
            _ => {
                let sign = stride.signum();
                let distance = self.b.binary(Binary::Sub, bound, first.bits);
                let [distance, size] = [distance, step.bits].map(|value| self.b.binary_with(Binary::Mul, value, sign));
                let trips = self.b.binary(Binary::Div, distance, size);
                let span = self.b.binary(Binary::Mul, trips, step.bits);
                self.b.binary(Binary::Add, first.bits, span)
            }
        };
        let trips = (seen_last.abs_diff(first.seen.bits as i64) / stride.unsigned_abs()).saturating_add(1);
        let is_fixed = [first.bits, last].iter().all(|&bound| self.b.constant(bound).is_some());
        let is_innermost = self.frame.function.innermost_loop(self.index() + pc.d as usize - 2).is_some_and(|range| {
            self.frame.function.loops.iter().all(|other| other == range || !range.contains(other.start()))
        });
        if is_fixed && trips <= self.params.unroll.into() && pc.d <= MAX_UNROLLED && is_innermost {
            self.unrolled.push(pc.offset(1));
        }
        let last = self.typed(Tag::Int, last);
        self.set(pc.a + 1, last);
        self.set(pc.a + 3, first);
        Ok(())
    }

    /// The limit of an integer loop as an integer, and what that is now.
    fn int_limit(&mut self, limit: Sym, stride: i64) -> Flow<(Ref, i64)> {
        self.expect(limit);
        let Some(seen) = limit.seen.as_float() else { return Ok((limit.bits, limit.seen.bits as i64)) };
        if seen == f64::INFINITY * stride as f64 {
            self.expect_same(limit, Reason::NumberRange);
            return Ok((self.b.int(seen as i64), seen as i64));
        }
        let (op, seen) = if stride > 0 { (Unary::FFloor, seen.floor()) } else { (Unary::FCeil, seen.ceil()) };
        let rounded = self.round(op, limit.bits);
        Ok((self.truncate(rounded, seen).ok_or(Halt::Interpret)?, seen as i64))
    }

    /// At the header of a numeric `for`, the variable has just been copied from the hidden index. Saying so saves a
    /// guard, and lets one trip's `t[i]` be the next one's `t[i - 1]`.
    pub(super) fn equate_loop_variable(&mut self) {
        let (header, code) = (self.index(), &self.frame.function.function.code);
        let body = self.frame.function.innermost_loop(header).cloned().into_iter().flatten();
        let mut back_edges =
            body.filter(|&edge| code[edge].target(edge) == Some(header)).map(|edge| (code[edge].op, code[edge].a));
        if let (Some((Op::ForLoop, register)), None) = (back_edges.next(), back_edges.next()) {
            let index = self.register(register);
            let variable = SlotState {
                index: self.at(register + 3),
                tag: index.tag,
                bits: index.bits,
                word: Ref::NONE,
                dirty: false,
            };
            self.slots.put(variable);
        }
    }

    pub(super) fn for_loop(&mut self) {
        let (pc, constant_step) = (self.pc, self.pc.offset(self.pc.d - 1).k as i64);
        let [index, last, mut step] = [0, 1, 2].map(|offset| self.register(pc.a + offset));
        self.expect(index);
        let (goes_on, next) = if index.seen.tag == Tag::Int {
            if constant_step != 0 {
                step = self.constant(constant_step.into());
            }
            (
                Test { cond: Cond::Ne, left: index.bits, right: last.bits, holds: index.seen.bits != last.seen.bits },
                None,
            )
        } else {
            let [seen, seen_last, seen_step] = [index, last, step].map(|value| f64::from_bits(value.seen.bits));
            let (zero, next) = (self.b.bits(Class::Float, 0), self.float_arith(Arith::Add, index, step));
            let rises = self.guard_test(
                Test { cond: Cond::FLt, left: zero, right: step.bits, holds: seen_step > 0.0 },
                Reason::NumberRange,
            );
            let (left, right) = if rises { (next.bits, last.bits) } else { (last.bits, next.bits) };
            let holds = if rises { seen + seen_step <= seen_last } else { seen_last <= seen + seen_step };
            (Test { cond: Cond::FLe, left, right, holds }, Some(next))
        };
        if !goes_on.holds {
            self.guard_test(goes_on, Reason::BranchFlipped);
            return;
        }
        self.stay_on_path(pc, goes_on, pc.offset(1));
        let next = next.unwrap_or_else(|| {
            let sum = self.b.binary(Binary::Add, index.bits, step.bits);
            self.typed(Tag::Int, sum)
        });
        self.set(pc.a, next);
        self.set(pc.a + 3, next);
    }

    pub(super) fn iter_call(&mut self) -> Flow {
        let (pc, function) = (self.pc, self.at(self.pc.a + 4));
        let [iterator, table, key, cursor] = [0, 1, 2, 3].map(|offset| self.register(pc.a + offset));
        let is_next = iterator.seen.as_native().is_some_and(|native| native.builtin == Builtin::Next);
        if is_next && table.seen.tag == Tag::Table && matches!(cursor.seen.tag, Tag::Nil | Tag::Cursor) {
            self.expect_same(iterator, Reason::CalleeChanged);
            return self.traverse(table, key, cursor);
        } else if iterator.seen.tag == Tag::Native && self.is(Mark::Generic) {
            // Any library function will do for this call, but `next` would leave its cursor behind.
            self.guard_with(Cond::Ne, cursor.tag, Tag::Cursor as i64, Reason::TraversalMoved);
        }
        self.call(function, iterator, vec![table, key].into(), Link::new(pc, pc.a + 4))
    }

    pub(super) fn iter_loop(&mut self) {
        let (pc, key) = (self.pc, self.register(self.pc.a + 4));
        let goes_on = self.test_tag(key, Cond::Ne, Tag::Nil);
        if goes_on.holds {
            self.stay_on_path(pc, goes_on, pc.offset(1));
            self.set(pc.a + 2, key);
        } else {
            self.guard_test(goes_on, Reason::BranchFlipped);
        }
    }
}

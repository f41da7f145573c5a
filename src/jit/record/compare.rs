//! Comparisons. Each comes down to one machine comparison, which then becomes a guard or a boolean.

use super::guards::Test;
use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{MAX_SHORT_STRING, Relation};
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Unary};
use crate::runtime::{Event, Outcome, Tag};
use crate::stats::Reason;

impl Recorder<'_> {
    pub(super) fn compare(&mut self, relation: Relation, left: Sym, right: Sym) -> Flow {
        let or_equal = matches!(relation, Relation::Le | Relation::Ge);
        let test = if relation == Relation::Eq {
            let test = self.raw_equality(left, right);
            let may_differ =
                !test.holds && left.seen.tag == right.seen.tag && matches!(left.seen.tag, Tag::Table | Tag::Userdata);
            if matches!(left.seen.tag, Tag::Table | Tag::Userdata) && left.seen.tag == right.seen.tag {
                // A guard that the two are the same may leave for the other branch only if no `__eq` has a say.
                match self.handler_of_either(Event::Eq, left, right) {
                    Some(handler) if !self.guard_test(test, Reason::BranchFlipped) && may_differ => {
                        return self.call_metamethod(handler, &[left, right], false);
                    }
                    _ => {}
                }
            }
            test
        } else if let Some(test) = self.order(left, right, or_equal) {
            test
        } else if let Some(handler) = self.handler_of_either(if or_equal { Event::Le } else { Event::Lt }, left, right)
        {
            return self.call_metamethod(handler, &[left, right], false);
        } else {
            let handler = if or_equal { self.handler_of_either(Event::Lt, right, left) } else { None };
            return self.call_metamethod(handler.ok_or(Halt::Interpret)?, &[right, left], true);
        };
        self.finish_test(self.pc, test);
        Ok(())
    }

    fn settled(&mut self, holds: bool) -> Test {
        let zero = self.b.int(0);
        Test { cond: Cond::Eq.when(holds), left: zero, right: zero, holds }
    }

    /// Lua's `rawequal`.
    pub(super) fn raw_equality(&mut self, mut left: Sym, mut right: Sym) -> Test {
        let holds = left.seen.raw_equals(right.seen);
        if left.seen.as_number().is_some() && right.seen.as_number().is_some() {
            return self.compare_numbers([Cond::Eq, Cond::FEq], left, right, holds);
        } else if self.b.constant(left.tag).is_some() && !self.is_constant(right) {
            std::mem::swap(&mut left, &mut right);
        }
        self.expect_for(right, Reason::TypeTested);
        if !right.seen.tag.has_payload() {
            return self.test_tag(left, Cond::Eq, right.seen.tag);
        } else if left.seen.tag != right.seen.tag {
            let is_number = right.seen.as_number().is_some();
            let rivals = if is_number { &[Tag::Int, Tag::Float][..] } else { &[right.seen.tag] };
            rivals.iter().for_each(|&tag| self.guard_with(Cond::Ne, left.tag, tag as i64, Reason::TypeTested));
            return self.settled(false);
        }
        self.expect_for(left, Reason::TypeTested);
        let literal = right.seen.as_str().filter(|_| self.is_constant(right));
        if let Some(test) = literal.and_then(|literal| self.slice_equals(left, literal, holds)) {
            return test;
        }
        let is_short = |side: &Sym| side.seen.as_str().is_some_and(|string| string.is_short());
        if left.seen.tag == Tag::Str && ![left, right].iter().any(|side| is_short(side) && self.is_constant(*side)) {
            let Some(short) = [right, left].into_iter().find(is_short) else {
                let equal = self.b.call(&helpers::STRINGS_EQUAL, &[left.bits, right.bits]);
                return Test { cond: Cond::Ne, left: equal, right: self.b.int(0), holds };
            };
            self.expect_short(short);
        }
        Test { cond: Cond::Eq, left: left.bits, right: right.bits, holds }
    }

    pub(super) fn expect_short(&mut self, string: Sym) {
        let length = self.string_length(string);
        self.guard_with(Cond::NotAbove, length, MAX_SHORT_STRING as i64, Reason::LongString);
    }

    /// `left < right` or `left <= right`, for two numbers or two strings.
    pub(super) fn order(&mut self, left: Sym, right: Sym, or_equal: bool) -> Option<Test> {
        let are_strings = left.seen.tag == Tag::Str && right.seen.tag == Tag::Str;
        if !are_strings {
            left.seen.as_number().and(right.seen.as_number())?;
        }
        let holds =
            matches!(self.state.less(left.seen, right.seen, or_equal), Ok(Outcome::Done(result)) if result.is_truthy());
        let conds = if or_equal { [Cond::Le, Cond::FLe] } else { [Cond::Lt, Cond::FLt] };
        if !are_strings {
            return Some(self.compare_numbers(conds, left, right, holds));
        }
        self.expect(left);
        self.expect(right);
        let order = self.b.call(&helpers::COMPARE_STRINGS, &[left.bits, right.bits]);
        Some(Test { cond: conds[0], left: order, right: self.b.int(0), holds })
    }

    fn compare_numbers(&mut self, [int_cond, float_cond]: [Cond; 2], left: Sym, right: Sym, holds: bool) -> Test {
        const EXACT: i64 = 1 << 53;
        self.expect(left);
        self.expect(right);
        let (int, float, is_swapped) = match (left.seen.tag, right.seen.tag) {
            (Tag::Int, Tag::Int) => return Test { cond: int_cond, left: left.bits, right: right.bits, holds },
            (Tag::Float, Tag::Float) => return Test { cond: float_cond, left: left.bits, right: right.bits, holds },
            (Tag::Int, _) => (left, right, false),
            _ => (right, left, true),
        };
        if (-EXACT..=EXACT).contains(&(int.seen.bits as i64)) {
            let shifted = self.b.binary_with(Binary::Add, int.bits, EXACT);
            self.guard_with(Cond::NotAbove, shifted, 2 * EXACT, Reason::NumberRange);
            let exact = self.b.unary(Unary::ToFloat, int.bits);
            let (left, right) = if is_swapped { (float.bits, exact) } else { (exact, float.bits) };
            return Test { cond: float_cond, left, right, holds };
        }
        // With the float first, the orders 0 and 1 are the ones that count, and an unsigned comparison picks them.
        let order = self.b.call(&helpers::COMPARE_MIXED, &[int.bits, float.bits]);
        let (cond, bound) = match int_cond {
            Cond::Lt if is_swapped => (Cond::Eq, 1),
            Cond::Le if is_swapped => (Cond::NotAbove, 1),
            cond => (cond, 0),
        };
        Test { cond, left: order, right: self.b.int(bound), holds }
    }
}

//! Arithmetic and length.

use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{Arith, Op};
use crate::jit::helpers;
use crate::jit::ir::{Binary, Class, Cond, Ref, Region, Unary, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Event, Str, Tag};
use crate::stats::Reason;
use std::mem::offset_of;

/// Floats below this convert to integers alike on every processor.
const WELL_IN_RANGE: f64 = (1u64 << 62) as f64;

impl Recorder<'_> {
    /// A number as a float.
    pub(super) fn float(&mut self, number: Sym) -> Ref {
        self.expect(number);
        if number.seen.tag == Tag::Int { self.b.unary(Unary::ToFloat, number.bits) } else { number.bits }
    }

    /// A float without its fraction, as an integer. Gives nothing if it is not well inside their range.
    pub(super) fn truncate(&mut self, float: Ref, seen: f64) -> Option<Ref> {
        (seen.abs() < WELL_IN_RANGE).then(|| {
            let (magnitude, bound) =
                (self.b.unary(Unary::FAbs, float), self.b.bits(Class::Float, WELL_IN_RANGE.to_bits()));
            self.guard(Cond::FLt, magnitude, bound, Reason::NumberRange);
            self.b.unary(Unary::ToInt, float)
        })
    }

    /// A number with an exact integer value as an integer.
    pub(super) fn integer(&mut self, number: Sym) -> Option<Ref> {
        number.seen.as_number().and(number.seen.to_int())?;
        self.expect(number);
        let Some(seen) = number.seen.as_float() else { return Some(number.bits) };
        self.whole(number.bits, seen)
    }

    /// The same as a value, if it is a float.
    pub(super) fn as_integer(&mut self, float: Sym) -> Option<Sym> {
        let int = float.seen.as_float().and_then(|_| self.integer(float))?;
        Some(Sym { seen: float.seen.to_int().into(), ..self.typed(Tag::Int, int) })
    }

    fn whole(&mut self, float: Ref, seen: f64) -> Option<Ref> {
        let int = self.truncate(float, seen)?;
        let back = self.b.unary(Unary::ToFloat, int);
        self.guard(Cond::FEq, back, float, Reason::NumberRange);
        Some(int)
    }

    pub(super) fn round(&mut self, op: Unary, float: Ref) -> Ref {
        match op {
            _ if self.plan.can_round => self.b.unary(op, float),
            Unary::FFloor => self.b.call(&helpers::FLOOR, &[float]),
            _ => self.b.call(&helpers::CEIL, &[float]),
        }
    }

    pub(super) fn arith(&mut self, op: Arith, left: Sym, right: Sym) -> Flow {
        if left.seen.as_number().is_none() || right.seen.as_number().is_none() {
            return self.binary_metamethod(op.into(), left, right);
        }
        let both_ints = left.seen.tag == Tag::Int && right.seen.tag == Tag::Int;
        let result = match op {
            // As in the interpreter, this makes -0.0 positive.
            _ if !both_ints && (self.pc.op, self.pc.k) == (Op::SubInt, 0) => self.float_arith(Arith::Add, left, right),
            Arith::Pow | Arith::Div => self.float_arith(op, left, right),
            Arith::Add | Arith::Sub | Arith::Mul | Arith::Mod | Arith::FloorDiv if !both_ints => {
                self.float_arith(op, left, right)
            }
            _ => {
                let (x, y) = (self.integer(left).ok_or(Halt::Interpret)?, self.integer(right).ok_or(Halt::Interpret)?);
                let result = self.int_arith(
                    op,
                    x,
                    y,
                    left.seen.to_int() >= Some(0) && !self.is(Mark::Untyped),
                    right.seen.to_int().unwrap_or(0),
                )?;
                self.typed(Tag::Int, result)
            }
        };
        self.finish_operation(self.pc, result)
    }

    pub(super) fn float_arith(&mut self, op: Arith, left: Sym, right: Sym) -> Sym {
        let (x, y) = (self.float(left), self.float(right));
        let result = match op {
            Arith::Add => self.b.binary(Binary::FAdd, x, y),
            Arith::Sub => self.b.binary(Binary::FSub, x, y),
            Arith::Mul => self.b.binary(Binary::FMul, x, y),
            Arith::Div => self.b.binary(Binary::FDiv, x, y),
            Arith::Pow if self.b.constant(y) == Some(2f64.to_bits()) => self.b.binary(Binary::FMul, x, x),
            Arith::Pow => self.b.call(&helpers::POW, &[x, y]),
            Arith::Mod => self.float_mod(left, right),
            _ => {
                let quotient = self.b.binary(Binary::FDiv, x, y);
                self.round(Unary::FFloor, quotient)
            }
        };
        self.typed(Tag::Float, result)
    }

    /// Of a finite number without a sign, two kinds of remainder need no helper. By a power of two,
    /// `x - floor(x / y) * y` is exact. And that of two whole numbers is the same as for integers.
    fn float_mod(&mut self, left: Sym, right: Sym) -> Ref {
        let (x, y, one, infinity) = (self.float(left), self.float(right), 1f64.to_bits(), f64::INFINITY.to_bits());
        let [seen, divisor] = [left, right].map(|operand| operand.seen.to_float().unwrap_or(-1.0));
        let is_power = self.b.constant(y).is_some_and(|bits| bits << 12 == 0 && (one..infinity).contains(&bits));
        let is_whole = |float: f64| float.fract() == 0.0 && float < WELL_IN_RANGE;
        let are_whole = is_whole(seen) && is_whole(divisor) && divisor > 0.0 && !self.is(Mark::Untyped);
        if !(is_power || are_whole) || seen.to_bits() >= infinity {
            return self.b.call(&helpers::FLOAT_MOD, &[x, y]);
        }
        self.guard_with(Cond::Below, x, infinity as i64, Reason::NumberRange);
        if !is_power {
            let [dividend, modulus] =
                [(x, seen), (y, divisor)].map(|(float, seen)| self.whole(float, seen).expect("it is in range"));
            self.guard_with(Cond::Gt, modulus, 0, Reason::NumberRange);
            let remainder = self.divide(true, dividend, modulus, true);
            return self.b.unary(Unary::ToFloat, remainder);
        }
        let quotient = self.b.binary(Binary::FDiv, x, y);
        let whole = self.round(Unary::FFloor, quotient);
        let multiple = self.b.binary(Binary::FMul, whole, y);
        self.b.binary(Binary::FSub, x, multiple)
    }

    /// `seen` is what `y` is now.
    fn int_arith(&mut self, op: Arith, x: Ref, y: Ref, is_positive: bool, seen: i64) -> Flow<Ref> {
        let op = match op {
            Arith::Add => Binary::Add,
            Arith::Sub => Binary::Sub,
            Arith::Mul => Binary::Mul,
            Arith::And => Binary::And,
            Arith::Or => Binary::Or,
            Arith::Xor => Binary::Xor,
            Arith::Shl | Arith::Shr if (0..64).contains(&seen) => {
                self.guard_with(Cond::Below, y, 64, Reason::NumberRange);
                if op == Arith::Shl { Binary::Shl } else { Binary::Shr }
            }
            Arith::Shl | Arith::Shr => {
                let count = self.b.binary_with(Binary::Mul, y, if op == Arith::Shl { 1 } else { -1 });
                return Ok(self.b.call(&helpers::SHIFT_LEFT, &[x, count]));
            }
            _ if seen == 0 => return Err(Halt::Interpret),
            _ if seen < 0 => {
                self.guard_with(Cond::Ne, y, 0, Reason::NumberRange);
                return Ok(self
                    .b
                    .call(if op == Arith::Mod { &helpers::INT_MOD } else { &helpers::INT_FLOOR_DIV }, &[x, y]));
            }
            _ => {
                self.guard_with(Cond::Gt, y, 0, Reason::NumberRange);
                return Ok(self.divide(op == Arith::Mod, x, y, is_positive));
            }
        };
        Ok(self.b.binary(op, x, y))
    }

    /// Floor division by a positive number, or its remainder.
    ///
    /// For a negative `x`, `x // y` is `~(~x // y)`, and `~x` is not negative. So flipping all bits by the sign, before
    /// and after, leaves an unsigned division of 63 bits. By a constant, that is a multiplication by its reciprocal.
    /// If `x` is not negative now, a guard takes the place of the flips, which the result would have to wait for.
    pub(super) fn divide(&mut self, wants_remainder: bool, x: Ref, y: Ref, is_positive: bool) -> Ref {
        let divisor = self.b.constant(y);
        if let Some(divisor) = divisor.filter(|divisor| divisor.is_power_of_two()) {
            let (op, operand) =
                if wants_remainder { (Binary::And, divisor - 1) } else { (Binary::Sar, divisor.ilog2().into()) };
            return self.b.binary_with(op, x, operand as i64);
        }
        let sign = if is_positive {
            self.guard_with(Cond::Ge, x, 0, Reason::NumberRange);
            self.b.int(0)
        } else {
            self.b.binary_with(Binary::Sar, x, 63)
        };
        let magnitude = self.b.binary(Binary::Xor, x, sign);
        let quotient = match divisor {
            Some(divisor) => {
                let reciprocal = (1u128 << (64 + divisor.ilog2())) / u128::from(divisor) + 1;
                let scaled = self.b.binary_with(Binary::MulHigh, magnitude, reciprocal as i64);
                self.b.binary_with(Binary::Shr, scaled, divisor.ilog2().into())
            }
            None => self.b.binary(Binary::Div, magnitude, y),
        };
        let quotient = self.b.binary(Binary::Xor, quotient, sign);
        if !wants_remainder {
            return quotient;
        }
        let multiple = self.b.binary(Binary::Mul, quotient, y);
        self.b.binary(Binary::Sub, x, multiple)
    }

    pub(super) fn unary(&mut self) -> Flow {
        let (value, negates) = (self.register(self.pc.b), self.pc.op == Op::Negate);
        let (tag, result) = match value.seen.tag {
            Tag::Float if negates => {
                let float = self.float(value);
                (Tag::Float, self.b.unary(Unary::FNeg, float))
            }
            Tag::Int | Tag::Float => {
                let (int, zero) = (self.integer(value).ok_or(Halt::Interpret)?, self.b.int(0));
                (
                    Tag::Int,
                    if negates {
                        self.b.binary(Binary::Sub, zero, int)
                    } else {
                        self.b.binary_with(Binary::Xor, int, -1)
                    },
                )
            }
            _ => return self.binary_metamethod(if negates { Event::Negate } else { Event::Complement }, value, value),
        };
        let result = self.typed(tag, result);
        self.finish_operation(self.pc, result)
    }

    pub(super) fn string_length(&mut self, string: Sym) -> Ref {
        self.expect(string);
        match string.seen.as_str().filter(|_| self.is_constant(string)) {
            Some(constant) => self.b.int(constant.len as i64),
            None => self.load(Region::Fixed, Width::U64, string.bits, offset_of!(Str, len)),
        }
    }

    pub(super) fn length(&mut self) -> Flow {
        let value = self.register(self.pc.b);
        let length = match value.seen.tag {
            Tag::Str => self.string_length(value),
            Tag::Table if self.metamethod(value, Event::Len).is_none() => self.array_length(value),
            _ => return self.binary_metamethod(Event::Len, value, value),
        };
        let length = self.typed(Tag::Int, length);
        self.finish_operation(self.pc, length)
    }
}

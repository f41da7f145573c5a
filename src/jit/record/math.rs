//! The intrinsics of the `math` library.

use super::guards::Test;
use super::intrinsics::{Intrinsic, Results, number};
use super::{Recorder, Sym};
use crate::bytecode::Arith;
use crate::jit::helpers;
use crate::jit::ir::{Binary, Cond, Helper, Unary};
use crate::runtime::Tag;
use crate::stats::Reason;
use crate::stdlib::math::{DEGREES, RADIANS};

pub fn find(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "abs" => |r, _, args| r.abs(number(args)?),
        "ceil" => |r, _, args| r.round_to_int(Unary::FCeil, number(args)?),
        "floor" => |r, _, args| r.round_to_int(Unary::FFloor, number(args)?),
        "fmod" => |r, _, args| r.fmod(number(args)?, number(args.get(1..)?)?),
        "modf" => |r, _, args| r.modf(number(args)?),
        "tointeger" => |r, _, args| r.integer(number(args)?).and_then(|int| r.give(Tag::Int, int)),
        "ult" => |r, _, args| r.is_below(*args.first()?, *args.get(1)?),
        "max" => |r, _, args| r.extreme(args, true),
        "min" => |r, _, args| r.extreme(args, false),
        "sqrt" => |r, _, args| {
            Some(r.float(number(args)?)).map(|x| r.b.unary(Unary::FSqrt, x)).and_then(|root| r.give(Tag::Float, root))
        },
        "sin" => |r, _, args| r.float_function(&helpers::SIN, args),
        "cos" => |r, _, args| r.float_function(&helpers::COS, args),
        "tan" => |r, _, args| r.float_function(&helpers::TAN, args),
        "asin" => |r, _, args| r.float_function(&helpers::ASIN, args),
        "acos" => |r, _, args| r.float_function(&helpers::ACOS, args),
        "atan" => |r, _, args| {
            let x = args.get(1).copied().unwrap_or_else(|| r.constant(1.0.into()));
            r.float_function(&helpers::ATAN, &[number(args)?, x])
        },
        "deg" => |r, _, args| r.scale(number(args)?, DEGREES),
        "rad" => |r, _, args| r.scale(number(args)?, RADIANS),
        "exp" => |r, _, args| r.float_function(&helpers::EXP, args),
        "log" => |r, _, args| r.float_function(if args.len() == 1 { &helpers::LOG } else { &helpers::LOG_TO }, args),
        "pow" => |r, _, args| Some(vec![r.float_arith(Arith::Pow, number(args)?, number(args.get(1..)?)?)]),
        "random" => |r, _, args| r.with_integers(args, Recorder::random),
        "type" => |r, _, args| r.number_type(number(args)?),
        _ => return None,
    })
}

impl Recorder<'_> {
    fn abs(&mut self, number: Sym) -> Results {
        self.expect(number);
        let result = match number.seen.tag {
            Tag::Float => self.b.unary(Unary::FAbs, number.bits),
            _ => {
                let sign = self.b.binary_with(Binary::Sar, number.bits, 63);
                let flipped = self.b.binary(Binary::Xor, number.bits, sign);
                self.b.binary(Binary::Sub, flipped, sign)
            }
        };
        self.give(number.seen.tag, result)
    }

    fn round_to_int(&mut self, op: Unary, number: Sym) -> Results {
        self.expect(number);
        let Some(seen) = number.seen.as_float() else { return Some(vec![number]) };
        // `math.floor(x / 10)` is how older Lua spells `x // 10`, and while `x` is exact as a float they agree.
        const EXACT: i64 = 1 << 53;
        if let Some((dividend, divisor)) = self.b.as_quotient(number.bits).filter(|_| op == Unary::FFloor)
            && (0.0..EXACT as f64 / 2.0).contains(&(seen * divisor as f64))
        {
            self.guard_with(Cond::Below, dividend, EXACT, Reason::NumberRange);
            let divisor = self.b.int(divisor);
            let quotient = self.divide(false, dividend, divisor, true);
            return self.give(Tag::Int, quotient);
        }
        let rounded = self.round(op, number.bits);
        self.truncate(rounded, seen).and_then(|int| self.give(Tag::Int, int))
    }

    /// Among numbers of one type, the choice takes no branch.
    fn extreme(&mut self, args: &[Sym], wants_most: bool) -> Results {
        let mut best = number(args).filter(|_| args.iter().all(|arg| arg.seen.as_number().is_some()))?;
        self.expect(best);
        for &other in &args[1..] {
            let test = if wants_most { self.order(best, other, false)? } else { self.order(other, best, false)? };
            if best.seen.tag != other.seen.tag {
                best = if self.guard_test(test, Reason::BranchFlipped) { other } else { best };
                continue;
            }
            let [least, most] =
                if best.seen.tag == Tag::Float { [Binary::FMin, Binary::FMax] } else { [Binary::Min, Binary::Max] };
            let bits = self.b.binary(if wants_most { most } else { least }, other.bits, best.bits);
            best = Sym { bits, seen: if test.holds { other.seen } else { best.seen }, ..best };
        }
        Some(vec![best])
    }

    /// For exactly as many numbers as the helper takes.
    fn float_function(&mut self, helper: &'static Helper, args: &[Sym]) -> Results {
        (args.len() == helper.params.len() && args.iter().all(|arg| arg.seen.as_number().is_some())).then_some(())?;
        let operands: Vec<_> = args.iter().map(|&arg| self.float(arg)).collect();
        let result = self.b.call(helper, &operands);
        self.give(Tag::Float, result)
    }

    fn scale(&mut self, angle: Sym, factor: f64) -> Results {
        let factor = self.constant(factor.into());
        Some(vec![self.float_arith(Arith::Mul, angle, factor)])
    }

    /// Without signs, it is the operator's remainder.
    fn fmod(&mut self, dividend: Sym, divisor: Sym) -> Results {
        let (Some(seen), Some(seen_divisor)) = (dividend.seen.as_int(), divisor.seen.as_int()) else {
            return self.float_function(&helpers::FMOD, &[dividend, divisor]);
        };
        (seen >= 0 && seen_divisor > 0).then_some(())?;
        self.expect(dividend);
        self.expect(divisor);
        self.guard_with(Cond::Ge, dividend.bits, 0, Reason::NumberRange);
        self.guard_with(Cond::Gt, divisor.bits, 0, Reason::NumberRange);
        let remainder = self.divide(true, dividend.bits, divisor.bits, true);
        self.give(Tag::Int, remainder)
    }

    fn modf(&mut self, number: Sym) -> Results {
        let (float, seen) = (self.float(number), number.seen.to_float()?);
        let whole = if number.seen.tag == Tag::Int { number.bits } else { self.truncate(float, seen)? };
        let rounded = self.b.unary(Unary::ToFloat, whole);
        let fraction = self.b.binary(Binary::FSub, float, rounded);
        // Adding 0 makes the fraction of -0.0 positive.
        let fraction = self.b.binary_with(Binary::FAdd, fraction, 0);
        Some(vec![self.typed(Tag::Int, whole), self.typed(Tag::Float, fraction)])
    }

    fn is_below(&mut self, left: Sym, right: Sym) -> Results {
        let (seen, other) = (left.seen.as_int()? as u64, right.seen.as_int()? as u64);
        self.expect(left);
        self.expect(right);
        Some(vec![self.boolean(Test { cond: Cond::Below, left: left.bits, right: right.bits, holds: seen < other })])
    }

    fn random(&mut self, args: &[Sym]) -> Results {
        let (low, high) = match *args {
            [] => return Some(self.b.call(&helpers::RANDOM_FLOAT, &[])).and_then(|float| self.give(Tag::Float, float)),
            [high] => (self.constant(1.into()), high),
            [low, high] => (low, high),
            _ => return None,
        };
        (low.seen.as_int()? <= high.seen.as_int()?).then_some(())?;
        self.expect(low);
        self.expect(high);
        self.guard(Cond::Le, low.bits, high.bits, Reason::NumberRange);
        let int = self.b.call(&helpers::RANDOM_INT, &[low.bits, high.bits]);
        self.give(Tag::Int, int)
    }

    fn number_type(&mut self, number: Sym) -> Results {
        self.expect_for(number, Reason::TypeTested);
        let name = self.state.name(if number.seen.tag == Tag::Int { "integer" } else { "float" });
        Some(vec![self.constant(name.into())])
    }
}

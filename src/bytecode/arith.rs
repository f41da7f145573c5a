//! What arithmetic and comparison mean on numbers. The constant folder, the interpreter and the JIT all use these.

use super::Arith;
use crate::syntax::Number::{self, Float, Int};
use std::cmp::Ordering;

/// 2^63: the least float above every integer. Its negation is the least integer.
const INT_LIMIT: f64 = -(i64::MIN as f64);

/// The remainder with the sign of `b`, which is not 0.
#[inline]
pub fn int_mod(a: i64, b: i64) -> i64 {
    let remainder = a.wrapping_rem(b);
    if remainder != 0 && (remainder ^ b) < 0 { remainder + b } else { remainder }
}

/// The quotient rounded down. `b` is not 0.
#[inline]
pub fn int_floor_div(a: i64, b: i64) -> i64 {
    a.wrapping_div(b) - i64::from((a ^ b) < 0 && a.wrapping_rem(b) != 0)
}

/// The remainder with the sign of `a`.
#[inline]
pub fn float_rem(a: f64, b: f64) -> f64 {
    // While the quotient is a whole float, a fused multiply-add gives the exact remainder, far sooner than `%`.
    // Rounding may have made the quotient one too many.
    let (dividend, divisor) = (a.abs(), b.abs());
    if dividend < divisor {
        a
    } else if dividend / divisor < (1u64 << 52) as f64 && divisor.is_normal() {
        let rest = (-((dividend / divisor) as i64 as f64)).mul_add(divisor, dividend);
        if rest < 0.0 { rest + divisor } else { rest }.copysign(a)
    } else {
        a % b
    }
}

/// The remainder with the sign of `b`.
#[inline]
pub fn float_mod(a: f64, b: f64) -> f64 {
    let remainder = float_rem(a, b);
    if (remainder > 0.0 && b < 0.0) || (remainder < 0.0 && b > 0.0) { remainder + b } else { remainder }
}

#[inline]
pub fn float_floor_div(a: f64, b: f64) -> f64 {
    (a / b).floor()
}

#[inline]
pub fn float_pow(a: f64, b: f64) -> f64 {
    if b == 2.0 { a * a } else { a.powf(b) }
}

/// Shifts in zeros: to the left, or for a negative count to the right.
#[inline]
pub fn shift_left(a: i64, count: i64) -> i64 {
    match count {
        0..64 => a << count,
        -63..0 => (a as u64 >> -count) as i64,
        _ => 0,
    }
}

/// The integer with exactly this value.
#[inline]
pub fn float_to_int(float: f64) -> Option<i64> {
    let int = float as i64;
    (int as f64 == float && float < INT_LIMIT).then_some(int)
}

/// The integer with exactly this value.
#[inline]
pub fn to_int(number: Number) -> Option<i64> {
    match number {
        Int(int) => Some(int),
        Float(float) => float_to_int(float),
    }
}

/// `None` is an error: an integer division by zero, or a bitwise operand that is not a whole number.
#[inline]
pub fn apply(op: Arith, a: Number, b: Number) -> Option<Number> {
    let (x, y) = (a.to_float(), b.to_float());
    Some(match (op, a, b) {
        (Arith::Mod | Arith::FloorDiv, Int(_), Int(0)) => return None,
        (Arith::Add, Int(a), Int(b)) => Int(a.wrapping_add(b)),
        (Arith::Sub, Int(a), Int(b)) => Int(a.wrapping_sub(b)),
        (Arith::Mul, Int(a), Int(b)) => Int(a.wrapping_mul(b)),
        (Arith::Mod, Int(a), Int(b)) => Int(int_mod(a, b)),
        (Arith::FloorDiv, Int(a), Int(b)) => Int(int_floor_div(a, b)),
        (Arith::Add, ..) => Float(x + y),
        (Arith::Sub, ..) => Float(x - y),
        (Arith::Mul, ..) => Float(x * y),
        (Arith::Mod, ..) => Float(float_mod(x, y)),
        (Arith::FloorDiv, ..) => Float(float_floor_div(x, y)),
        (Arith::Div, ..) => Float(x / y),
        (Arith::Pow, ..) => Float(float_pow(x, y)),
        (Arith::And, ..) => Int(to_int(a)? & to_int(b)?),
        (Arith::Or, ..) => Int(to_int(a)? | to_int(b)?),
        (Arith::Xor, ..) => Int(to_int(a)? ^ to_int(b)?),
        (Arith::Shl, ..) => Int(shift_left(to_int(a)?, to_int(b)?)),
        (Arith::Shr, ..) => Int(shift_left(to_int(a)?, to_int(b)?.wrapping_neg())),
    })
}

/// Orders two numbers by their exact values. `None` if either is a NaN.
#[inline]
pub fn compare(a: Number, b: Number) -> Option<Ordering> {
    match (a, b) {
        (Int(a), Int(b)) => Some(a.cmp(&b)),
        (Float(a), Float(b)) => a.partial_cmp(&b),
        (Int(a), Float(b)) => compare_mixed(a, b),
        (Float(a), Int(b)) => compare_mixed(b, a).map(Ordering::reverse),
    }
}

/// Rounding the integer keeps any order that it shows. It can only fake a tie, and then the float is whole.
#[inline]
fn compare_mixed(int: i64, float: f64) -> Option<Ordering> {
    let rounded = (int as f64).partial_cmp(&float)?;
    Some(rounded.then_with(|| if float == INT_LIMIT { Ordering::Less } else { int.cmp(&(float as i64)) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_rounds_down() {
        for (a, b, quotient, remainder) in
            [(7, 2, 3, 1), (-7, 2, -4, 1), (7, -2, -4, -1), (-7, -2, 3, -1), (6, -2, -3, 0)]
        {
            assert_eq!((int_floor_div(a, b), int_mod(a, b)), (quotient, remainder));
            let (a, b) = (a as f64, b as f64);
            assert_eq!((float_floor_div(a, b), float_mod(a, b)), (quotient as f64, remainder as f64));
        }
        assert_eq!((int_floor_div(i64::MIN, -1), int_mod(i64::MIN, -1)), (i64::MIN, 0));
        assert_eq!(float_mod(-1.0, f64::INFINITY), f64::INFINITY);
        assert_eq!(apply(Arith::Mod, Int(1), Int(0)), None);
    }

    #[test]
    fn bitwise_operands_are_whole_numbers() {
        assert_eq!(apply(Arith::Shr, Int(-1), Float(63.0)), Some(Int(1)));
        assert_eq!(apply(Arith::Shr, Int(-1), Int(i64::MIN)), Some(Int(0)));
        assert_eq!(apply(Arith::Or, Float(-INT_LIMIT), Int(0)), Some(Int(i64::MIN)));
        for float in [0.5, INT_LIMIT, f64::NAN, f64::NEG_INFINITY] {
            assert_eq!(apply(Arith::Or, Float(float), Int(0)), None);
        }
    }

    #[test]
    fn comparison_is_exact() {
        assert_eq!(compare(Int((1 << 53) + 1), Float((1i64 << 53) as f64)), Some(Ordering::Greater));
        assert_eq!(compare(Float(INT_LIMIT), Int(i64::MAX)), Some(Ordering::Greater));
        assert_eq!(compare(Int(i64::MIN), Float(-INT_LIMIT)), Some(Ordering::Equal));
        assert_eq!(compare(Int(0), Float(f64::NAN)), None);
    }
}

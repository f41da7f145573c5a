//! The `math` library, with the functions that 5.4 keeps for 5.3's sake. Random numbers come from xoshiro256**.

use super::Entry;
use crate::bytecode::arith;
use crate::runtime::Effect::Reads;
use crate::runtime::{Error, Result, State, Tag, Value};
use std::f64::consts::PI;
use std::hash::{BuildHasher, RandomState};

unsafe extern "C" {
    safe fn ldexp(fraction: f64, exponent: libc::c_int) -> f64;
    safe fn frexp(float: f64, exponent: &mut libc::c_int) -> f64;
}

/// In a radian, and in a degree.
pub const DEGREES: f64 = 180.0 / PI;
pub const RADIANS: f64 = PI / 180.0;

const FUNCTIONS: &[Entry] = &[
    ("math.abs", Reads, abs),
    ("math.ceil", Reads, |state| round(state, f64::ceil)),
    ("math.floor", Reads, |state| round(state, f64::floor)),
    ("math.max", Reads, |state| extreme(state, true)),
    ("math.min", Reads, |state| extreme(state, false)),
    ("math.tointeger", Reads, |state| state.check_any(1).and_then(|value| state.give(value.to_int()))),
    ("math.type", Reads, number_type),
    ("math.fmod", Reads, fmod),
    ("math.modf", Reads, modf),
    ("math.ult", Reads, ult),
    ("math.sqrt", Reads, |state| unary(state, f64::sqrt)),
    ("math.exp", Reads, |state| unary(state, f64::exp)),
    ("math.log", Reads, log),
    ("math.sin", Reads, |state| unary(state, f64::sin)),
    ("math.cos", Reads, |state| unary(state, f64::cos)),
    ("math.tan", Reads, |state| unary(state, f64::tan)),
    ("math.asin", Reads, |state| unary(state, f64::asin)),
    ("math.acos", Reads, |state| unary(state, f64::acos)),
    ("math.atan", Reads, atan),
    ("math.deg", Reads, |state| unary(state, |angle| angle * DEGREES)),
    ("math.rad", Reads, |state| unary(state, |angle| angle * RADIANS)),
    ("math.random", Reads, random),
    ("math.randomseed", Reads, randomseed),
    ("math.cosh", Reads, |state| unary(state, f64::cosh)),
    ("math.sinh", Reads, |state| unary(state, f64::sinh)),
    ("math.tanh", Reads, |state| unary(state, f64::tanh)),
    ("math.log10", Reads, |state| unary(state, f64::log10)),
    ("math.pow", Reads, pow),
    ("math.frexp", Reads, split_exponent),
    ("math.ldexp", Reads, join_exponent),
];

pub fn open(state: &mut State) -> Result<()> {
    let library = super::module(state, "math", FUNCTIONS)?;
    let atan = state.field(library, "atan");
    state.set_field(library, "atan2", atan)?;
    state.set_field(library, "pi", PI)?;
    state.set_field(library, "huge", f64::INFINITY)?;
    state.set_field(library, "maxinteger", i64::MAX)?;
    state.set_field(library, "mininteger", i64::MIN)?;
    seed(state, fresh_seed());
    Ok(())
}

#[inline(always)]
fn unary(state: &mut State, function: impl Fn(f64) -> f64) -> Result<usize> {
    state.check_float(1).and_then(|float| state.give(function(float)))
}

fn abs(state: &mut State) -> Result<usize> {
    match state.arg(1).as_int() {
        Some(int) => state.give(int.wrapping_abs()),
        None => unary(state, f64::abs),
    }
}

/// A whole float, as an integer if it fits in one.
#[inline(always)]
fn whole(float: f64) -> Value {
    arith::float_to_int(float).map_or(float.into(), Value::from)
}

#[inline(always)]
fn round(state: &mut State, rounded: impl Fn(f64) -> f64) -> Result<usize> {
    let value = if state.arg(1).tag == Tag::Int { state.arg(1) } else { whole(rounded(state.check_float(1)?)) };
    state.give(value)
}

#[inline(always)]
fn extreme(state: &mut State, greatest: bool) -> Result<usize> {
    if state.arg_count == 0 {
        return Err(Error::argument(1, "value expected"));
    }
    let mut best = 1;
    for index in 2..=state.arg_count {
        let (left, right) = if greatest { (best, index) } else { (index, best) };
        let (left, right) = (state.arg(left), state.arg(right));
        let is_better = match (left.as_number(), right.as_number()) {
            (Some(left), Some(right)) => arith::compare(left, right).is_some_and(|order| order.is_lt()),
            _ => state.less(left, right, false).and_then(|outcome| state.resolve(outcome))?.is_truthy(),
        };
        if is_better {
            best = index;
        }
    }
    state.give(state.arg(best))
}

fn number_type(state: &mut State) -> Result<usize> {
    let name = match state.check_any(1)?.tag {
        Tag::Int => Some(state.name("integer")),
        Tag::Float => Some(state.name("float")),
        _ => None,
    };
    state.give(name)
}

fn fmod(state: &mut State) -> Result<usize> {
    let remainder: Value = match (state.arg(1).as_int(), state.arg(2).as_int()) {
        (Some(_), Some(0)) => return Err(Error::argument(2, "zero")),
        (Some(dividend), Some(divisor)) => dividend.wrapping_rem(divisor).into(),
        _ => arith::float_rem(state.check_float(1)?, state.check_float(2)?).into(),
    };
    state.give(remainder)
}

fn modf(state: &mut State) -> Result<usize> {
    let float = state.check_float(1)?;
    round(state, f64::trunc)?;
    state.push(if float == float.trunc() { 0.0 } else { float - float.trunc() });
    Ok(2)
}

fn ult(state: &mut State) -> Result<usize> {
    let below = (state.check_int(1)? as u64) < state.check_int(2)? as u64;
    state.give(below)
}

fn opt_float(state: &mut State, index: usize) -> Result<Option<f64>> {
    if state.arg(index).is_nil() { Ok(None) } else { state.check_float(index).map(Some) }
}

fn log(state: &mut State) -> Result<usize> {
    let (float, base) = (state.check_float(1)?, opt_float(state, 2)?);
    state.give(base.map_or_else(|| float.ln(), |base| logarithm(float, base)))
}

pub fn logarithm(float: f64, base: f64) -> f64 {
    match base {
        2.0 => float.log2(),
        10.0 => float.log10(),
        _ => float.ln() / base.ln(),
    }
}

fn atan(state: &mut State) -> Result<usize> {
    let angle = state.check_float(1)?.atan2(opt_float(state, 2)?.unwrap_or(1.0));
    state.give(angle)
}

fn pow(state: &mut State) -> Result<usize> {
    let power = state.check_float(1)?.powf(state.check_float(2)?);
    state.give(power)
}

fn split_exponent(state: &mut State) -> Result<usize> {
    let mut exponent = 0;
    let fraction = frexp(state.check_float(1)?, &mut exponent);
    state.push(fraction);
    state.push(i64::from(exponent));
    Ok(2)
}

fn join_exponent(state: &mut State) -> Result<usize> {
    let float = ldexp(state.check_float(1)?, state.check_int(2)? as libc::c_int);
    state.give(float)
}

/// Steps the generator, for 64 random bits.
#[inline(always)]
pub fn next_random(words: &mut [u64; 4]) -> u64 {
    let [a, b, c, d] = *words;
    *words = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17), (d ^ b).rotate_left(45)];
    b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
}

fn random(state: &mut State) -> Result<usize> {
    let bits = next_random(&mut state.random);
    let (low, high) = match state.arg_count {
        0 => return state.give(random_float(bits)),
        1 => match state.check_int(1)? {
            0 => return state.give(bits as i64),
            high => (1, high),
        },
        2 => (state.check_int(1)?, state.check_int(2)?),
        _ => return Err(Error::library("wrong number of arguments")),
    };
    if low > high {
        return Err(Error::argument(1, "interval is empty"));
    }
    let int = random_int(&mut state.random, bits, low, high);
    state.give(int)
}

#[inline(always)]
pub fn random_float(bits: u64) -> f64 {
    (bits >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// A number from `low` to `high`, from `bits` or, if those fall outside, from as many more as it takes.
#[inline(always)]
pub fn random_int(words: &mut [u64; 4], mut bits: u64, low: i64, high: i64) -> i64 {
    let span = high.abs_diff(low);
    let mask = u64::MAX.checked_shr(span.leading_zeros()).unwrap_or(0);
    while bits & mask > span {
        bits = next_random(words);
    }
    low.wrapping_add_unsigned(bits & mask)
}

fn fresh_seed() -> [i64; 2] {
    [0, 1].map(|part| RandomState::new().hash_one(part) as i64)
}

fn seed(state: &mut State, [first, second]: [i64; 2]) {
    state.random = [first as u64, 0xff, second as u64, 0];
    for _ in 0..16 {
        next_random(&mut state.random);
    }
}

fn randomseed(state: &mut State) -> Result<usize> {
    let parts = if state.arg_count == 0 { fresh_seed() } else { [state.check_int(1)?, state.opt_int(2, 0)?] };
    seed(state, parts);
    parts.into_iter().for_each(|part| state.push(part));
    Ok(2)
}

//! What each of Lua's operators means, for any operands.
//!
//! None of these calls Lua. Where a metamethod applies, the answer is *call this*, and the caller does so in its
//! own way: the interpreter pushes a frame, the recorder inlines it, and a library function calls back.

use super::{Error, Event, Fault, Result, State, Tag, Value};
use crate::bytecode::{Arith, arith};

/// How many `__index` or `__newindex` tables may be chained.
const MAX_CHAIN: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    Done(Value),
    Call(MetaCall),
}

#[derive(Clone, Copy, Debug)]
pub struct MetaCall {
    pub function: Value,
    args: [Value; 3],
    count: u8,
    /// Whether the truth of the result is to be reversed.
    pub negate: bool,
}

impl MetaCall {
    #[inline]
    pub fn binary(function: Value, first: Value, second: Value) -> MetaCall {
        MetaCall { function, args: [first, second, Value::NIL], count: 2, negate: false }
    }

    #[inline]
    pub fn args(&self) -> &[Value] {
        &self.args[..self.count as usize]
    }
}

impl State {
    /// `object[key]`.
    #[inline]
    pub fn index(&mut self, mut object: Value, key: Value) -> Result<Outcome> {
        for _ in 0..MAX_CHAIN {
            let value = object.as_table().map_or(Value::NIL, |table| self.raw_get(table, key));
            let handler = if value.is_nil() { self.metamethod(object, Event::Index) } else { Value::NIL };
            if handler.is_function() {
                return Ok(Outcome::Call(MetaCall::binary(handler, object, key)));
            } else if !handler.is_nil() {
                object = handler;
            } else if object.tag == Tag::Table {
                return Ok(Outcome::Done(value));
            } else {
                return Err(Error::operand("index", object));
            }
        }
        Err(Error::runtime("'__index' chain too long; possible loop"))
    }

    /// `object[key] = value`. `is_field` says that the key is a short string spelt out in the source.
    pub fn new_index(&mut self, mut object: Value, key: Value, value: Value, is_field: bool) -> Result<Outcome> {
        for _ in 0..MAX_CHAIN {
            let handler = self.metamethod(object, Event::NewIndex);
            if let Some(table) = object.as_table()
                && (handler.is_nil() || !self.raw_get(table, key).is_nil())
            {
                match key.as_str().filter(|_| is_field) {
                    Some(name) => self.raw_set_field(table, name, value)?,
                    None => self.raw_set(table, key, value)?,
                }
                return Ok(Outcome::Done(Value::NIL));
            } else if handler.is_function() {
                return Ok(Outcome::Call(MetaCall {
                    function: handler,
                    args: [object, key, value],
                    count: 3,
                    negate: false,
                }));
            } else if handler.is_nil() {
                return Err(Error::operand("index", object));
            }
            object = handler;
        }
        Err(Error::runtime("'__newindex' chain too long; possible loop"))
    }

    #[inline(always)]
    fn binary_handler(&mut self, event: Event, left: Value, right: Value) -> Option<MetaCall> {
        let first = self.metamethod(left, event);
        let handler = if first.is_nil() { self.metamethod(right, event) } else { first };
        (!handler.is_nil()).then(|| MetaCall::binary(handler, left, right))
    }

    #[inline]
    pub fn arith(&mut self, op: Arith, left: Value, right: Value) -> Result<Outcome> {
        if let (Some(a), Some(b)) = (left.as_number(), right.as_number()) {
            match (arith::apply(op, a, b), op) {
                (Some(result), _) => return Ok(Outcome::Done(result.into())),
                (None, Arith::Mod) => return Err(Error::runtime("attempt to perform 'n%0'")),
                (None, Arith::FloorDiv) => return Err(Error::runtime("attempt to divide by zero")),
                (None, _) => {}
            }
        }
        let bitwise = matches!(op, Arith::And | Arith::Or | Arith::Xor | Arith::Shl | Arith::Shr);
        self.arith_handler(op.into(), bitwise, left, right)
    }

    #[inline]
    fn arith_handler(&mut self, event: Event, bitwise: bool, left: Value, right: Value) -> Result<Outcome> {
        if let Some(call) = self.binary_handler(event, left, right) {
            return Ok(Outcome::Call(call));
        }
        let action = if bitwise { "perform bitwise operation on" } else { "perform arithmetic on" };
        Err(match [left, right].into_iter().find(|operand| operand.as_number().is_none()) {
            Some(culprit) => Error::operand(action, culprit),
            None => {
                let value = if left.to_int().is_none() { left } else { right };
                Fault::NotInteger(value).into()
            }
        })
    }

    pub fn negate(&mut self, value: Value) -> Result<Outcome> {
        match (value.as_int(), value.as_float()) {
            (Some(int), _) => Ok(Outcome::Done(int.wrapping_neg().into())),
            (_, Some(float)) => Ok(Outcome::Done((-float).into())),
            _ => self.arith_handler(Event::Negate, false, value, value),
        }
    }

    pub fn complement(&mut self, value: Value) -> Result<Outcome> {
        match value.as_number().and_then(|_| value.to_int()) {
            Some(int) => Ok(Outcome::Done((!int).into())),
            None => self.arith_handler(Event::Complement, true, value, value),
        }
    }

    /// `#value`.
    pub fn length(&mut self, value: Value) -> Result<Outcome> {
        if let Some(string) = value.as_str() {
            return Ok(Outcome::Done((string.len as i64).into()));
        }
        match (self.binary_handler(Event::Len, value, value), value.as_table()) {
            (Some(call), _) => Ok(Outcome::Call(call)),
            (None, Some(table)) => Ok(Outcome::Done(table.length().into())),
            (None, None) => Err(Error::operand("get length of", value)),
        }
    }

    /// `left == right`.
    pub fn equals(&mut self, left: Value, right: Value) -> Outcome {
        let equal = left.raw_equals(right);
        let may_differ = !equal && left.tag == right.tag && matches!(left.tag, Tag::Table | Tag::Userdata);
        let call = may_differ.then(|| self.binary_handler(Event::Eq, left, right)).flatten();
        call.map_or(Outcome::Done(equal.into()), Outcome::Call)
    }

    /// `left < right`, or `left <= right`.
    #[inline]
    pub fn less(&mut self, left: Value, right: Value, or_equal: bool) -> Result<Outcome> {
        let holds = |order: Option<std::cmp::Ordering>| {
            Ok(Outcome::Done(order.is_some_and(|order| order.is_lt() || or_equal && order.is_eq()).into()))
        };
        if let (Some(a), Some(b)) = (left.as_number(), right.as_number()) {
            return holds(arith::compare(a, b));
        } else if let (Some(a), Some(b)) = (left.as_str(), right.as_str()) {
            return holds(Some(a.compare(b)));
        } else if let Some(call) = self.binary_handler(if or_equal { Event::Le } else { Event::Lt }, left, right) {
            return Ok(Outcome::Call(call));
        } else if or_equal && let Some(call) = self.binary_handler(Event::Lt, right, left) {
            return Ok(Outcome::Call(MetaCall { negate: true, ..call }));
        }
        let (left, right) = (self.type_name(left), self.type_name(right));
        Err(Error::runtime(match left == right {
            true => format!("attempt to compare two {left} values"),
            false => format!("attempt to compare {left} with {right}"),
        }))
    }

    /// The metamethod call for `left .. right`, when one of them is neither a string nor a number.
    pub fn concat_handler(&mut self, left: Value, right: Value) -> Result<MetaCall> {
        let culprit = if is_joinable(left.tag) { right } else { left };
        self.binary_handler(Event::Concat, left, right).ok_or_else(|| Error::operand("concatenate", culprit))
    }

    /// Checks the three values of a numeric `for`. Returns the first value, the last and the step, all integers or
    /// all floats, or `None` if the loop does not run. An integer loop's last value is one that it really reaches.
    pub fn prepare_loop(&mut self, start: Value, limit: Value, step: Value) -> Result<Option<[Value; 3]>> {
        let mut float = |value: Value, what: &str| {
            value.to_float().ok_or_else(|| {
                Error::runtime(format!("bad 'for' {what} (number expected, got {})", self.type_name(value)))
            })
        };
        if let (Some(first), Some(step)) = (start.as_int(), step.as_int()) {
            if step == 0 {
                return Err(Error::runtime("'for' step is zero"));
            }
            let bound = float(limit, "limit")?;
            let rounded = if step > 0 { bound.floor() } else { bound.ceil() };
            let unreachable = if step > 0 { bound < i64::MIN as f64 } else { bound >= i64::MAX as f64 };
            let limit = match limit.to_int() {
                Some(limit) => limit,
                // To the reference, NaN is below every integer.
                None if bound.is_nan() && step < 0 => i64::MIN,
                None if bound.is_nan() || unreachable => return Ok(None),
                None => rounded as i64,
            };
            return Ok(last_of_loop(first, limit, step).map(|last| [first.into(), last.into(), step.into()]));
        }
        let (limit, step, first) = (float(limit, "limit")?, float(step, "step")?, float(start, "initial value")?);
        if step == 0.0 {
            return Err(Error::runtime("'for' step is zero"));
        }
        let skips = if step > 0.0 { limit < first } else { first < limit };
        Ok((!skips).then(|| [first.into(), limit.into(), step.into()]))
    }
}

/// The last value that an integer loop reaches, unless it does not run. `step` is not 0.
#[inline(always)]
pub fn last_of_loop(first: i64, limit: i64, step: i64) -> Option<i64> {
    if if step > 0 { first > limit } else { first < limit } {
        return None;
    } else if step.unsigned_abs() == 1 {
        return Some(limit);
    }
    let trips = limit.abs_diff(first) / step.unsigned_abs();
    Some(first.wrapping_add((trips as i64).wrapping_mul(step)))
}

/// Whether `..` takes such a value without a metamethod.
#[inline(always)]
pub fn is_joinable(tag: Tag) -> bool {
    matches!(tag, Tag::Str | Tag::Int | Tag::Float)
}

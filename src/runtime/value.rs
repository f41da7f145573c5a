//! A Lua value: a one-byte tag and a 64-bit payload.
//!
//! Lua 5.4's integers need all 64 bits, so the tag cannot hide inside a NaN. The two parts travel in two registers
//! and are stored apart. Nil and the booleans are all tag: their payload is whatever happened to be there.

use super::{Cell, Closure, Coroutine, Gc, Header, Native, Proto, Str, Table, Userdata};
use crate::bytecode::arith;
use crate::syntax::Number;

/// The type of a value. The two false values come first, and everything from `Str` on lives in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Tag {
    Nil,
    False,
    True,
    Int,
    Float,
    /// A bare address, as `debug.upvalueid` returns.
    Light,
    /// Where a `pairs` loop has got to, kept in its fourth state value. Scripts never see one.
    Cursor,
    /// A hash key whose object has been collected. Only its address is left, for `next`.
    DeadKey,
    Str,
    Table,
    Function,
    Native,
    Userdata,
    Thread,
    /// The home of a captured variable. Scripts never see this tag or the next two.
    Cell,
    /// Stands for an unmade metatable `{__index = payload}`, on its way to `setmetatable`.
    Class,
    Proto,
}

impl Tag {
    /// In order, so that a tag's number is its index.
    pub const ALL: [Tag; TAGS] = {
        use Tag::*;
        [
            Nil, False, True, Int, Float, Light, Cursor, DeadKey, Str, Table, Function, Native, Userdata, Thread, Cell,
            Class, Proto,
        ]
    };

    /// The tags of the values that scripts hold.
    pub const VISIBLE: [Tag; 12] = {
        use Tag::*;
        [Nil, False, True, Int, Float, Light, Str, Table, Function, Native, Userdata, Thread]
    };

    pub fn is_object(self) -> bool {
        self >= Tag::Str
    }

    pub fn has_payload(self) -> bool {
        self > Tag::True
    }

    /// What Lua's `type` says.
    pub fn type_name(self) -> &'static str {
        match self {
            Tag::Nil | Tag::Cursor | Tag::DeadKey => "nil",
            Tag::False | Tag::True => "boolean",
            Tag::Int | Tag::Float => "number",
            Tag::Str => "string",
            Tag::Table | Tag::Class => "table",
            Tag::Function | Tag::Native => "function",
            Tag::Light | Tag::Userdata | Tag::Cell | Tag::Proto => "userdata",
            Tag::Thread => "thread",
        }
    }
}

/// How many tags there are.
pub const TAGS: usize = Tag::Proto as usize + 1;

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub(crate) bits: u64,
    pub(crate) tag: Tag,
}

impl Value {
    pub const NIL: Value = Value::new(Tag::Nil, 0);

    #[inline(always)]
    pub(crate) const fn new(tag: Tag, bits: u64) -> Value {
        Value { bits, tag }
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.tag == Tag::Nil
    }

    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        self.tag > Tag::False
    }

    #[inline(always)]
    pub fn is_function(self) -> bool {
        matches!(self.tag, Tag::Function | Tag::Native)
    }

    pub fn type_name(self) -> &'static str {
        self.tag.type_name()
    }

    #[inline(always)]
    pub fn as_int(self) -> Option<i64> {
        (self.tag == Tag::Int).then_some(self.bits as i64)
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        (self.tag == Tag::Float).then_some(f64::from_bits(self.bits))
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<Number> {
        self.as_int().map(Number::Int).or(self.as_float().map(Number::Float))
    }

    /// The number that this is or, for a string, spells.
    #[inline]
    pub fn to_number(self) -> Option<Number> {
        self.as_number().or_else(|| crate::syntax::parse_number(self.as_str()?.bytes()))
    }

    /// Like [`Self::to_number`], if that has an exact integer value.
    #[inline]
    pub fn to_int(self) -> Option<i64> {
        match self.to_number()? {
            Number::Int(int) => Some(int),
            Number::Float(float) => arith::float_to_int(float),
        }
    }

    #[inline]
    pub fn to_float(self) -> Option<f64> {
        match self.to_number()? {
            Number::Int(int) => Some(int as f64),
            Number::Float(float) => Some(float),
        }
    }

    /// The header of the object that this refers to.
    #[inline(always)]
    pub fn header(self) -> Option<Gc<Header>> {
        self.tag.is_object().then(|| Gc::from_bits(self.bits))
    }

    /// Whether the two have one type and one payload. Unlike `==` it tells 1 from 1.0 and finds NaN the same.
    #[inline]
    pub fn is_identical(self, other: Value) -> bool {
        self.tag == other.tag && (self.bits == other.bits || !self.tag.has_payload())
    }

    /// Lua's `rawequal`.
    #[inline]
    pub fn raw_equals(self, other: Value) -> bool {
        match (self.tag, other.tag) {
            (Tag::Str, Tag::Str) => Gc::<Str>::from_bits(self.bits).equals(Gc::from_bits(other.bits)),
            (Tag::Float, Tag::Float) => f64::from_bits(self.bits) == f64::from_bits(other.bits),
            (Tag::Int, Tag::Float) => arith::float_to_int(f64::from_bits(other.bits)) == Some(self.bits as i64),
            (Tag::Float, Tag::Int) => arith::float_to_int(f64::from_bits(self.bits)) == Some(other.bits as i64),
            _ => self.is_identical(other),
        }
    }
}

impl From<bool> for Value {
    #[inline(always)]
    fn from(truth: bool) -> Value {
        Value::new(if truth { Tag::True } else { Tag::False }, 0)
    }
}

impl From<i64> for Value {
    #[inline(always)]
    fn from(int: i64) -> Value {
        Value::new(Tag::Int, int as u64)
    }
}

impl From<f64> for Value {
    #[inline(always)]
    fn from(float: f64) -> Value {
        Value::new(Tag::Float, float.to_bits())
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Value {
        match number {
            Number::Int(int) => int.into(),
            Number::Float(float) => float.into(),
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline(always)]
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NIL, Into::into)
    }
}

macro_rules! object_values {
    ($($object:ident $tag:ident $accessor:ident;)*) => {$(
        impl From<Gc<$object>> for Value {
            #[inline(always)]
            fn from(object: Gc<$object>) -> Value {
                Value::new(Tag::$tag, object.bits())
            }
        }

        impl Value {
            #[inline(always)]
            pub fn $accessor(self) -> Option<Gc<$object>> {
                (self.tag == Tag::$tag).then(|| Gc::from_bits(self.bits))
            }
        }
    )*};
}

object_values! {
    Str Str as_str;
    Table Table as_table;
    Closure Function as_closure;
    Native Native as_native;
    Userdata Userdata as_userdata;
    Coroutine Thread as_thread;
    Cell Cell as_cell;
    Proto Proto as_proto;
}

//! Values that belong to Rust, and how they are copied into and out of the Lua heap.
//!
//! Nothing here points into the heap, so a value may outlive its VM and the collector need not know of it.

use crate::runtime::{self, Error, Gc, Result, State, Table, Tag};

/// The deepest nesting of tables that is copied. A table that contains itself soon reaches it.
const MAX_DEPTH: usize = 100;

/// A copy of a Lua value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// A number whose `math.type` is `integer`.
    Integer(i64),
    /// A number whose `math.type` is `float`.
    Float(f64),
    /// Any bytes.
    String(Vec<u8>),
    /// Keys and values in the order of `next`, without the metatable. Copying a table that contains itself, or is
    /// nested more than 100 deep, is an error.
    Table(Vec<(Value, Value)>),
    /// The name of a type that cannot be copied: `function`, `thread` or `userdata`. It cannot be passed back.
    Opaque(&'static str),
}

impl Value {
    /// A table with `items` at the keys 1, 2, 3 and so on.
    pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
        Value::Table((1..).map(Value::Integer).zip(items.into_iter().map(Into::into)).collect())
    }

    /// The text of a string that is valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(bytes) = self { std::str::from_utf8(bytes).ok() } else { None }
    }

    /// What a table holds under `key`.
    pub fn get(&self, key: impl Into<Value>) -> Option<&Value> {
        let (Value::Table(entries), key) = (self, key.into()) else { return None };
        entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    pub(crate) fn to_lua(&self, state: &mut State) -> Result<runtime::Value> {
        self.copy_in(state, 0)
    }

    fn copy_in(&self, state: &mut State, depth: usize) -> Result<runtime::Value> {
        Ok(match self {
            Value::Nil => runtime::Value::NIL,
            &Value::Boolean(truth) => truth.into(),
            &Value::Integer(int) => int.into(),
            &Value::Float(float) => float.into(),
            Value::String(bytes) => state.new_string(bytes)?.into(),
            Value::Table(entries) => {
                let (table, depth) = (state.new_table(0, 0), deeper(depth)?);
                for (key, value) in entries {
                    let (key, value) = (key.copy_in(state, depth)?, value.copy_in(state, depth)?);
                    state.raw_set(table, key, value)?;
                }
                table.into()
            }
            Value::Opaque(name) => return Err(Error::library(format!("cannot pass a {name} from Rust"))),
        })
    }

    pub(super) fn from_lua(state: &State, values: impl IntoIterator<Item = runtime::Value>) -> Result<Vec<Value>> {
        let mut copier = Copier { state, bytes: 0 };
        values.into_iter().map(|value| copier.copy(value, 0)).collect()
    }
}

fn deeper(depth: usize) -> Result<usize> {
    if depth == MAX_DEPTH {
        return Err(Error::library("cannot copy a table that contains itself or is nested too deeply"));
    }
    Ok(depth + 1)
}

/// Copies out of the heap. What is shared there is copied each time it is met, so the size needs watching.
struct Copier<'a> {
    state: &'a State,
    bytes: usize,
}

impl Copier<'_> {
    fn copy(&mut self, value: runtime::Value, depth: usize) -> Result<Value> {
        self.bytes += 4 * size_of::<Value>() + value.as_str().map_or(0, |string| string.len);
        self.state.heap.check_room(self.bytes)?;
        Ok(match value.tag {
            Tag::Nil => Value::Nil,
            Tag::False | Tag::True => Value::Boolean(value.is_truthy()),
            Tag::Int => Value::Integer(value.bits as i64),
            Tag::Float => Value::Float(f64::from_bits(value.bits)),
            Tag::Str => Value::String(Gc::<runtime::Str>::from_bits(value.bits).bytes().to_vec()),
            Tag::Table => self.copy_table(Gc::from_bits(value.bits), deeper(depth)?)?,
            _ => Value::Opaque(value.type_name()),
        })
    }

    fn copy_table(&mut self, table: Gc<Table>, depth: usize) -> Result<Value> {
        let state = self.state;
        let entries = state.entries(table).map(|(key, value)| Ok((self.copy(key, depth)?, self.copy(value, depth)?)));
        entries.collect::<Result<_>>().map(Value::Table)
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident,)*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Boolean,
    i32 => Integer,
    i64 => Integer,
    f64 => Float,
    &str => String,
    String => String,
    &[u8] => String,
}

//! The Rust functions that traces call. Each is a thin wrapper: what an operation means is written in `runtime`.
//!
//! A helper never collects, calls Lua or moves the stack. One that cannot finish changes nothing and says so, and
//! the trace leaves, for the interpreter to do the whole operation.

use super::ir::{Class, Effect, Helper};
use crate::bytecode::{MULTI, arith};
use crate::runtime::table::{Entry, Position};
use crate::runtime::{Gc, Outcome, Proto, Slot, State, Str, Table, Tag, Value};
use crate::stdlib::math;

/// A type that is passed in one register.
trait Word {
    const CLASS: Class = Class::Int;
}

impl Word for i64 {}
impl Word for u64 {}
impl Word for Tag {}
impl Word for Slot {}
impl<T> Word for Gc<T> {}
impl Word for f64 {
    const CLASS: Class = Class::Float;
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $constant:ident: $effect:ident fn $name:ident($([$state:ident])? $($param:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(
            $(#[$doc])*
            pub static $constant: Helper = {
                extern "C" fn $name($($state: &mut State,)? $($param: $type),*) -> $result $body
                Helper {
                    name: stringify!($name),
                    address: || $name as *const () as usize,
                    params: &[$(<$type>::CLASS),*],
                    result: <$result>::CLASS,
                    effect: Effect::$effect,
                }
            };
        )*

        pub static ALL: &[&Helper] = &[$(&$constant),*];
    };
}

/// Returns a value: its payload as the result, and its tag in `spare[0]`.
fn give(state: &mut State, value: Value) -> u64 {
    state.spare[0].tag = value.tag;
    value.bits
}

/// As a result's tag, says that the helper could not finish.
pub const FAILED: Tag = Tag::DeadKey;

helpers! {
    INT_MOD: Pure fn int_mod(left: i64, right: i64) -> i64 { arith::int_mod(left, right) }
    INT_FLOOR_DIV: Pure fn int_floor_div(left: i64, right: i64) -> i64 { arith::int_floor_div(left, right) }
    SHIFT_LEFT: Pure fn shift_left(value: i64, count: i64) -> i64 { arith::shift_left(value, count) }
    FLOAT_MOD: Pure fn float_mod(left: f64, right: f64) -> f64 { arith::float_mod(left, right) }
    FMOD: Pure fn fmod(left: f64, right: f64) -> f64 { arith::float_rem(left, right) }
    POW: Pure fn pow(left: f64, right: f64) -> f64 { arith::float_pow(left, right) }
    FLOOR: Pure fn floor(value: f64) -> f64 { value.floor() }
    CEIL: Pure fn ceil(value: f64) -> f64 { value.ceil() }
    SIN: Pure fn sin(value: f64) -> f64 { value.sin() }
    COS: Pure fn cos(value: f64) -> f64 { value.cos() }
    TAN: Pure fn tan(value: f64) -> f64 { value.tan() }
    ASIN: Pure fn asin(value: f64) -> f64 { value.asin() }
    ACOS: Pure fn acos(value: f64) -> f64 { value.acos() }
    ATAN: Pure fn atan(y: f64, x: f64) -> f64 { y.atan2(x) }
    EXP: Pure fn exp(value: f64) -> f64 { value.exp() }
    LOG: Pure fn log(value: f64) -> f64 { value.ln() }
    LOG_TO: Pure fn log_to(value: f64, base: f64) -> f64 { math::logarithm(value, base) }
    /// -1, 0 or 1, or 2 if the float is NaN.
    COMPARE_MIXED: Pure fn compare_mixed(int: i64, float: f64) -> i64 {
        use crate::syntax::Number::{Float, Int};
        arith::compare(Int(int), Float(float)).map_or(2, |order| order as i64)
    }
    COMPARE_STRINGS: Pure fn compare_strings(left: Gc<Str>, right: Gc<Str>) -> i64 { left.compare(right) as i64 }
    STRINGS_EQUAL: Pure fn strings_equal(left: Gc<Str>, right: Gc<Str>) -> i64 { left.equals(right).into() }

    RANDOM_FLOAT: Reads fn random_float([state]) -> f64 { math::random_float(math::next_random(&mut state.random)) }
    RANDOM_INT: Reads fn random_int([state] low: i64, high: i64) -> i64 {
        let bits = math::next_random(&mut state.random);
        math::random_int(&mut state.random, bits, low, high)
    }

    /// This and the next two give 0 when out of memory.
    CONCAT: Reads fn concat([state] first: Slot, count: u64) -> u64 { state.concat(first.values(count as usize)).map_or(0, Gc::bits) }
    CONCAT_TWO: Reads fn concat_two([state] left_tag: Tag, left: u64, right_tag: Tag, right: u64) -> u64 {
        state.concat([Value::new(left_tag, left), Value::new(right_tag, right)].into_iter()).map_or(0, Gc::bits)
    }
    SUBSTRING: Reads fn substring([state] text: Gc<Str>, first: i64, last: i64) -> u64 {
        crate::stdlib::substring_at(state, text, first, last).map_or(0, Gc::bits)
    }

    /// The short string of `count` bytes at `offset` in the bytes of another.
    SLICE: Interns fn slice([state] data: u64, offset: u64, count: u64) -> Gc<Str> {
        // SAFETY: the trace has checked that the string has these bytes.
        state.name(unsafe { std::slice::from_raw_parts((data + offset) as *const u8, count as usize) })
    }

    NUMBER_TEXT: Interns fn number_text([state] tag: Tag, number: u64) -> Gc<Str> {
        state.to_str(Value::new(tag, number)).expect("it is a number")
    }
    PARSE_NUMBER: Reads fn parse_number([state] text: Gc<Str>) -> u64 { give(state, Value::from(text).to_number().into()) }

    /// Gives 0 when out of memory.
    NEW_DATA: Reads fn new_data([state] proto: Gc<Proto>, start: u64) -> u64 {
        state.build_data(proto, start as usize).map_or(0, |table| table.bits)
    }

    RAW_GET: Reads fn raw_get([state] table: Gc<Table>, tag: Tag, key: u64) -> u64 {
        let value = state.raw_get(table, Value::new(tag, key));
        give(state, value)
    }
    GET_FIELD: Reads fn get_field([state] table: Gc<Table>, key: Gc<Str>) -> u64 {
        let value = state.cached_field(table, key).unwrap_or_else(|| index(state, table, key.into()));
        give(state, value)
    }
    GET: Reads fn get([state] table: Gc<Table>, tag: Tag, key: u64) -> u64 {
        let value = index(state, table, Value::new(tag, key));
        give(state, value)
    }
    METAMETHOD: Reads fn metamethod([state] table: Gc<Table>, event: u64) -> u64 {
        let handler = state.metamethod(table.into(), crate::runtime::Event::ALL[event as usize]);
        give(state, handler)
    }
    /// This and the next three give 1 when done.
    RAW_SET: Writes fn raw_set([state] table: Gc<Table>, key_tag: Tag, key: u64, tag: Tag, value: u64) -> i64 {
        state.raw_set(table, Value::new(key_tag, key), Value::new(tag, value)).is_ok().into()
    }
    SET_FIELD: Writes fn set_field([state] table: Gc<Table>, key: Gc<Str>, tag: Tag, value: u64) -> i64 {
        let value = Value::new(tag, value);
        (state.try_add_field(table, key, value) || is_done(state.new_index(table.into(), key.into(), value, true))).into()
    }
    SET: Writes fn set([state] table: Gc<Table>, key_tag: Tag, key: u64, tag: Tag, value: u64) -> i64 {
        is_done(state.new_index(table.into(), Value::new(key_tag, key), Value::new(tag, value), false)).into()
    }
    SET_LIST: Writes fn set_list([state] table: Gc<Table>, index: u64, first: Slot, count: u64) -> i64 {
        table.set_list(&mut state.heap, index as usize, first.values(count as usize)).is_ok().into()
    }
    /// Leaves the next key and value in `spare`, and gives their position, or -1 if the key is not in the table.
    NEXT: Reads fn next([state] table: Gc<Table>, tag: Tag, key: u64, hint: u64) -> i64 {
        let Ok(position) = state.position_of(table, Value::new(tag, key), Position(hint)) else { return -1 };
        let (position, key, value) = state.next_after(table, position).unwrap_or((position, Value::NIL, Value::NIL));
        state.spare = [key, value];
        position.0 as i64
    }

    /// With all of the run wanted, a nil follows it, so that even an empty one has a first value.
    MOVE_RUN: Reads fn move_run([state] to: Slot, from: Slot, count: u64, wanted: u64) -> i64 {
        state.place_results(to, from, count as usize, wanted as u8);
        if wanted as u8 == MULTI {
            state.stack.top.set_tag(Tag::Nil);
        }
        0
    }
    MOVE_FRAME: Reads fn move_frame([state] base: Slot, params: u64) -> Slot { state.move_above_varargs(base, params as usize) }

    /// This and the next give 1 when done, and otherwise leave the error in `failure`.
    CALL_READER: Reads fn call_reader([state] function: Slot, count: u64, wanted: u64) -> i64 { call_native(state, function, count, wanted) }
    CALL_WRITER: Writes fn call_writer([state] function: Slot, count: u64, wanted: u64) -> i64 { call_native(state, function, count, wanted) }
    OPEN_VARIABLE: Reads fn open_variable([state] slot: Slot, tag: Tag, value: u64) -> i64 {
        state.thread.closing.push((slot.since(state.stack.start), Value::new(tag, value)));
        1
    }
    CLOSE_VARIABLE: Reads fn close_variable([state] slot: Slot) -> i64 { state.take_open_variable(slot).is_some().into() }
    /// Whether a `<close>` variable is open at or above this slot.
    HAS_OPEN_VARIABLES: Reads fn has_open_variables([state] from: Slot) -> i64 {
        state.thread.closing.last().is_some_and(|&(index, _)| index >= from.since(state.stack.start)).into()
    }
}

fn index(state: &mut State, table: Gc<Table>, key: Value) -> Value {
    if let Ok(Outcome::Done(value)) = state.index(table.into(), key) { value } else { Value::new(FAILED, 0) }
}

fn is_done(outcome: crate::runtime::Result<Outcome>) -> bool {
    matches!(outcome, Ok(Outcome::Done(_)))
}

#[inline(always)]
fn call_native(state: &mut State, function: Slot, count: u64, wanted: u64) -> i64 {
    let top = function.at(count as usize + 1);
    match state.run_native(Gc::from_bits(function.bits()), function, top) {
        Ok(count) => {
            state.place_results(function, state.stack.top.below(count), count, wanted as u8);
            1
        }
        Err(error) => {
            // It may be called again, with the arguments that end at the top.
            (state.stack.top, state.failure) = (top, Some(error));
            0
        }
    }
}

/// The slow path of `Alloc`. It takes the size class in the first spill slot, and leaves the cell there.
pub extern "C" fn allocate(state: &mut State) {
    state.spills[0] = state.heap.allocate_cell(state.spills[0] as usize) as u64;
}

/// The slow path of `Barrier`. It takes the owner and the value in the first spill slots.
pub extern "C" fn remember(state: &mut State) {
    let [owner, value] = [0, 2].map(|slot| Value::new(Tag::ALL[state.spills[slot + 1] as usize], state.spills[slot]));
    if value.is_nil() { state.heap.remember(owner) } else { state.heap.remember_store(owner, value) }
}

/// What `Probe` gives for a key that is absent.
pub fn absent_entry() -> u64 {
    static ABSENT: Entry = Entry { key_bits: 0, value_bits: 0, next: 0, key_tag: Tag::Nil, value_tag: Tag::Nil };
    (&raw const ABSENT).wrapping_add(1) as u64
}

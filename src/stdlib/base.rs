//! The basic library: types, conversions, raw access, iteration and errors.

use super::{Entry, helper, module, written_in_lua};
use crate::interp::Control;
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Builtin, Error, Event, Fault, Gc, Result, State, Str, TAGS, Tag, Value, number};

const FUNCTIONS: &[Entry] = &[
    ("assert", Reads, assert),
    ("error", Reads, error),
    ("getmetatable", Writes, getmetatable),
    ("print", Reads, print),
    ("rawequal", Reads, rawequal),
    ("rawget", Reads, rawget),
    ("rawlen", Reads, rawlen),
    ("rawset", Writes, rawset),
    ("tonumber", Reads, tonumber),
    ("warn", Reads, warn),
];

/// The rest of `pairs`, for a value with `__pairs`. That may yield, so Lua calls it.
const CALL_PAIRS: &str =
    "return function(pairs, value) local step, state, first = pairs(value) return step, state, first end";

/// A `__tostring` that is written in Lua is called from Lua, so that a trace can inline it.
const TOSTRING: &str = "local start, finish = ...
    return function(...)
        local text, handler, value, barrier = start(...)
        if handler then text = finish(barrier, (handler(value))) end
        return text
    end";

pub fn open(state: &mut State) -> Result<()> {
    let globals = module(state, "_G", FUNCTIONS)?;
    let [next, step, select, setmetatable] = [
        (Builtin::Next, ("next", Reads, next as _)),
        (Builtin::IpairsStep, ("ipairs.step", Reads, ipairs_step as _)),
        (Builtin::Select, ("select", Reads, select as _)),
        (Builtin::SetMetatable, ("setmetatable", Writes, setmetatable as _)),
    ]
    .map(|(builtin, (name, effect, function))| {
        let mut native = state.new_native(name, effect, function, &[]);
        native.builtin = builtin;
        native
    });
    let pairs = state.new_native("pairs", Reads, pairs, &[next.into(), Value::NIL]);
    let ipairs = state.new_native("ipairs", Reads, ipairs, &[step.into()]);
    let mut names = [Value::NIL; TAGS];
    for tag in Tag::VISIBLE {
        names[tag as usize] = state.name(tag.type_name()).into();
    }
    let type_of = state.new_native("type", Reads, type_of, &names);
    for native in [next, select, setmetatable, pairs, ipairs, type_of] {
        state.set_field(globals, native.name, native)?;
    }
    for (name, control) in [("pcall", Control::Pcall), ("xpcall", Control::Xpcall)] {
        let function = state.control(control);
        state.set_field(globals, name, function)?;
    }
    let parts: [Entry; _] = [("tostring.start", Reads, start_tostring), ("tostring.finish", Reads, finish_tostring)];
    let parts = parts.map(|part| helper(state, part, &[]));
    let tostring = written_in_lua(state, TOSTRING, &parts)?;
    state.set_field(globals, "tostring", tostring)?;
    let version = state.name("Lua 5.4");
    state.set_field(globals, "_VERSION", version)
}

/// Lua's `tostring`, which heeds `__tostring` and `__name`.
#[inline]
pub fn to_string(state: &mut State, value: Value) -> Result<Gc<Str>> {
    let handler = state.metamethod(value, Event::ToString);
    to_string_by(state, value, handler)
}

fn handler_text(state: &mut State, result: Value) -> Result<Gc<Str>> {
    state.to_str(result).ok_or_else(|| Error::library("'__tostring' must return a string"))
}

#[inline]
fn to_string_by(state: &mut State, value: Value, handler: Value) -> Result<Gc<Str>> {
    if !handler.is_nil() {
        let result = state.call_once(handler, &[value])?;
        return handler_text(state, result);
    }
    match value.tag {
        Tag::Nil => Ok(state.name("nil")),
        Tag::False => Ok(state.name("false")),
        Tag::True => Ok(state.name("true")),
        _ => state.to_str(value).map_or_else(|| name_and_address(state, value), Ok),
    }
}

fn name_and_address(state: &mut State, value: Value) -> Result<Gc<Str>> {
    let name = state.metamethod(value, Event::Name).as_str();
    let name = name.map_or(value.type_name().as_bytes(), Gc::bytes);
    state.build_string(|state, out| {
        state.extend(out, name)?;
        out.extend(b": 0x");
        number::write_groups(out, value.bits, 4);
        Ok(())
    })
}

/// Returns the text or, if that has to come from Lua code, nil and what [`TOSTRING`] needs.
fn start_tostring(state: &mut State) -> Result<usize> {
    let value = state.check_any(1)?;
    let handler = state.metamethod(value, Event::ToString);
    if handler.tag != Tag::Function {
        return to_string_by(state, value, handler).and_then(|text| state.give(text));
    }
    state.forbid_yields(state.stack.base);
    state.give_all([Value::NIL, handler, value, (state.stack.base.since(state.stack.start) as i64).into()])
}

fn finish_tostring(state: &mut State) -> Result<usize> {
    let (barrier, text) = (state.check_int(1)?, handler_text(state, state.arg(2))?);
    state.allow_yields(state.stack.start.at(barrier as usize));
    state.give(text)
}

fn print(state: &mut State) -> Result<usize> {
    let count = state.arg_count;
    if (1..=count).any(|index| !state.metamethod(state.arg(index), Event::ToString).is_nil()) {
        state.need_frame()?;
    }
    for index in 1..=count {
        let text = to_string(state, state.arg(index))?;
        if index > 1 {
            super::io::write_stdout(state, b"\t")?;
        }
        super::io::write_stdout(state, text.bytes())?;
    }
    super::io::write_stdout(state, b"\n").map(|()| 0)
}

fn warn(state: &mut State) -> Result<usize> {
    let pieces: Result<Vec<_>> =
        (1..=state.arg_count.max(1)).map(|index| Ok(state.check_str(index)?.bytes())).collect();
    match pieces?[..] {
        [b"@on"] => state.warnings.enabled = true,
        [b"@off"] => state.warnings.enabled = false,
        [[b'@', ..]] => {}
        ref pieces if state.warnings.enabled => {
            state.heap.check_room(2 * pieces.iter().map(|piece| piece.len()).sum::<usize>())?;
            state.warn(&pieces.concat())
        }
        _ => {}
    }
    Ok(0)
}

fn tonumber(state: &mut State) -> Result<usize> {
    if state.arg(2).is_nil() {
        let number = state.check_any(1)?.to_number();
        return state.give(number);
    }
    let base = state.check_int(2)?;
    let text = state.arg(1).as_str().ok_or_else(|| state.type_error(1, "string"))?;
    if !(2..=36).contains(&base) {
        return Err(Error::argument(2, "base out of range"));
    }
    state.give(parse_in_base(text.bytes(), base as u32))
}

fn parse_in_base(text: &[u8], base: u32) -> Option<i64> {
    let text = str::from_utf8(text).ok()?.trim_matches(|letter| matches!(letter, ' ' | '\t'..='\r'));
    let digits = Some(text.strip_prefix(['-', '+']).unwrap_or(text)).filter(|digits| !digits.is_empty())?;
    let append = |int: i64, digit: char| Some(int.wrapping_mul(base.into()).wrapping_add(digit.to_digit(base)?.into()));
    digits.chars().try_fold(0, append).map(|int| if text.starts_with('-') { int.wrapping_neg() } else { int })
}

/// Its upvalues are the names of the types, by tag.
fn type_of(state: &mut State) -> Result<usize> {
    let tag = state.check_any(1)?.tag;
    state.give(*state.callee().upvalue(tag as usize))
}

/// A string gets the position of the function `level` calls up.
fn raise(value: Value, level: i64) -> Error {
    match value.as_str().filter(|_| level > 0) {
        Some(text) => Fault::Raised { text, level: level as usize }.into(),
        None => Error::value(value),
    }
}

fn error(state: &mut State) -> Result<usize> {
    Err(raise(state.arg(1), state.opt_int(2, 1)?))
}

fn assert(state: &mut State) -> Result<usize> {
    match (state.check_any(1)?.is_truthy(), state.arg_count) {
        (true, count) => Ok(count),
        (false, 1) => Err(Error::library("assertion failed!")),
        (false, _) => Err(raise(state.arg(2), 1)),
    }
}

/// The results are the last of the arguments, and so in place already.
fn select(state: &mut State) -> Result<usize> {
    let rest = state.arg_count as i64 - 1;
    if state.arg(1).as_str().is_some_and(|text| text.bytes().starts_with(b"#")) {
        return state.give(rest);
    }
    match state.check_int(1)? {
        index if index > 0 => Ok((rest - index + 1).max(0) as usize),
        index if (-rest..0).contains(&index) => Ok(-index as usize),
        _ => Err(Error::argument(1, "index out of range")),
    }
}

fn getmetatable(state: &mut State) -> Result<usize> {
    let value = state.check_any(1)?;
    let mask = state.metamethod(value, Event::Metatable);
    let shown = if mask.is_nil() { state.metatable(value)?.into() } else { mask };
    state.give(shown)
}

/// Checks that argument 2 can be a metatable.
pub(super) fn check_metatable(state: &mut State) -> Result<Value> {
    let fits = state.arg_count >= 2 && matches!(state.arg(2).tag, Tag::Nil | Tag::Table | Tag::Class);
    if fits { Ok(state.arg(2)) } else { Err(state.type_error(2, "nil or table")) }
}

fn setmetatable(state: &mut State) -> Result<usize> {
    let (table, metatable) = (state.check_table(1)?, check_metatable(state)?);
    if !state.lacks(table, Event::Metatable) {
        return Err(Error::library("cannot change a protected metatable"));
    }
    state.set_metatable(table.into(), metatable)?;
    state.give(table)
}

fn rawequal(state: &mut State) -> Result<usize> {
    let equal = state.check_any(1)?.raw_equals(state.check_any(2)?);
    state.give(equal)
}

fn rawlen(state: &mut State) -> Result<usize> {
    match (state.arg(1).as_table(), state.arg(1).as_str()) {
        (Some(table), _) => state.give(table.length()),
        (_, Some(string)) => state.give(string.len as i64),
        _ => Err(state.type_error(1, "table or string")),
    }
}

fn rawget(state: &mut State) -> Result<usize> {
    let (table, key) = (state.check_table(1)?, state.check_any(2)?);
    let value = state.raw_get(table, key);
    state.give(value)
}

fn rawset(state: &mut State) -> Result<usize> {
    let (table, key, value) = (state.check_table(1)?, state.check_any(2)?, state.check_any(3)?);
    state.raw_set(table, key, value)?;
    state.give(table)
}

fn next(state: &mut State) -> Result<usize> {
    let table = state.check_table(1)?;
    match state.next(table, state.arg(2))? {
        Some((key, value)) => state.give_all([key, value]),
        None => state.give(Value::NIL),
    }
}

/// Its upvalues are `next` and, once it has been needed, [`CALL_PAIRS`].
fn pairs(state: &mut State) -> Result<usize> {
    let (value, pairs) = (state.check_any(1)?, state.callee());
    let handler = state.metamethod(value, Event::Pairs);
    if handler.is_nil() {
        return state.give_all([*pairs.upvalue(0), value, Value::NIL]);
    }
    state.need_frame()?;
    state.push(handler);
    if pairs.upvalue(1).is_nil() {
        *pairs.upvalue(1) = written_in_lua(state, CALL_PAIRS, &[])?;
        state.heap.remember(pairs.into());
    }
    Err(state.hand_over(*pairs.upvalue(1), &[handler, value]))
}

fn ipairs(state: &mut State) -> Result<usize> {
    let value = state.check_any(1)?;
    state.give_all([*state.callee().upvalue(0), value, 0.into()])
}

fn ipairs_step(state: &mut State) -> Result<usize> {
    let index = state.check_int(2)?.wrapping_add(1).into();
    let value = state.get(state.arg(1), index)?;
    if value.is_nil() { state.give(value) } else { state.give_all([index, value]) }
}

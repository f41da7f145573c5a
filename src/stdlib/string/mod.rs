//! The `string` library's simple functions, and the metatable that all strings share.

mod find;
mod format;
mod gsub;
mod pack;

use super::Entry;
use crate::bytecode::{self, Arith};
use crate::runtime::Effect::Reads;
use crate::runtime::{Error, Event, Gc, Result, State, Str, Tag, Value, Visibility};
use std::ops::Range;

/// The longest string that `rep` makes or a format of `pack` describes.
const MAX_SIZE: usize = i32::MAX as usize;

const FUNCTIONS: &[Entry] = &[
    ("string.byte", Reads, byte),
    ("string.char", Reads, char),
    ("string.dump", Reads, dump),
    ("string.find", Reads, find::find),
    ("string.format", Reads, format::format),
    ("string.gmatch", Reads, find::gmatch),
    ("string.len", Reads, |state| state.check_str(1).and_then(|text| state.give(text.len as i64))),
    ("string.lower", Reads, |state| transform(state, <[u8]>::make_ascii_lowercase)),
    ("string.match", Reads, find::first_match),
    ("string.rep", Reads, rep),
    ("string.reverse", Reads, |state| transform(state, <[u8]>::reverse)),
    ("string.sub", Reads, sub),
    ("string.upper", Reads, |state| transform(state, <[u8]>::make_ascii_uppercase)),
    ("string.pack", Reads, pack::pack),
    ("string.packsize", Reads, pack::packsize),
    ("string.unpack", Reads, pack::unpack),
];

const METAMETHODS: &[Entry] = &[
    ("string:__add", Reads, |state| arithmetic(state, Some(Arith::Add))),
    ("string:__sub", Reads, |state| arithmetic(state, Some(Arith::Sub))),
    ("string:__mul", Reads, |state| arithmetic(state, Some(Arith::Mul))),
    ("string:__mod", Reads, |state| arithmetic(state, Some(Arith::Mod))),
    ("string:__pow", Reads, |state| arithmetic(state, Some(Arith::Pow))),
    ("string:__div", Reads, |state| arithmetic(state, Some(Arith::Div))),
    ("string:__idiv", Reads, |state| arithmetic(state, Some(Arith::FloorDiv))),
    ("string:__unm", Reads, |state| arithmetic(state, None)),
];

pub fn open(state: &mut State) -> Result<()> {
    let library = super::module(state, "string", FUNCTIONS)?;
    let gsub = gsub::function(state)?;
    state.set_field(library, "gsub", gsub)?;
    let metatable = state.class_literal(library.into())?;
    super::register(state, metatable, METAMETHODS)?;
    state.set_metatable(state.character(0).into(), metatable.into())
}

/// The offset of the byte at a position that counts from 1, or back from -1. It may lie past the end.
#[inline(always)]
fn start_offset(position: i64, len: usize) -> usize {
    if position < 0 { (len as i64 + position).max(0) as usize } else { (position as usize).saturating_sub(1) }
}

/// The offsets of the bytes from position `first` to position `last`.
#[inline(always)]
fn range(first: i64, last: i64, len: usize) -> Range<usize> {
    let end = if last < 0 { (len as i64 + last + 1).max(0) as usize } else { len.min(last as usize) };
    start_offset(first, len).min(end)..end
}

#[inline(always)]
fn substring(state: &mut State, text: Gc<Str>, range: Range<usize>) -> Result<Gc<Str>> {
    match &text.bytes()[range] {
        &[byte] => Ok(state.character(byte)),
        part if part.len() == text.len => Ok(text),
        part => state.new_string(part),
    }
}

fn sub(state: &mut State) -> Result<usize> {
    let text = state.check_str(1)?;
    let (first, last) = (state.check_int(2)?, state.opt_int(3, -1)?);
    substring_at(state, text, first, last).and_then(|part| state.give(part))
}

/// What `string.sub` gives.
#[inline(always)]
pub fn substring_at(state: &mut State, text: Gc<Str>, first: i64, last: i64) -> Result<Gc<Str>> {
    substring(state, text, range(first, last, text.len))
}

fn byte(state: &mut State) -> Result<usize> {
    let (text, first) = (state.check_str(1)?, state.opt_int(2, 1)?);
    let bytes = &text.bytes()[range(first, state.opt_int(3, first)?, text.len)];
    if bytes.len() > 1 {
        state.reserve(bytes.len(), "stack overflow (string slice too long)")?;
    }
    bytes.iter().for_each(|&byte| state.push(i64::from(byte)));
    Ok(bytes.len())
}

fn char(state: &mut State) -> Result<usize> {
    let text = state.fill_string(state.arg_count, |state, bytes| {
        for (byte, index) in bytes.iter_mut().zip(1..) {
            *byte = state.check_int(index)?.try_into().map_err(|_| Error::argument(index, "value out of range"))?;
        }
        Ok(())
    })?;
    state.give(text)
}

/// Returns a copy of the argument that `change` has worked on.
#[inline(always)]
fn transform(state: &mut State, change: impl Fn(&mut [u8])) -> Result<usize> {
    let text = state.check_str(1)?;
    let changed = state.fill_string(text.len, |_, bytes| {
        bytes.copy_from_slice(text.bytes());
        change(bytes);
        Ok(())
    })?;
    state.give(changed)
}

fn rep(state: &mut State) -> Result<usize> {
    let (text, count) = (state.check_str(1)?.bytes(), state.check_int(2)?.max(0) as usize);
    let separator = state.opt_str(3)?.map_or(&[][..], Gc::bytes);
    let period = text.len() + separator.len();
    let total = period.checked_mul(count).filter(|&total| total <= MAX_SIZE);
    let len = total.ok_or_else(|| Error::library("resulting string too large"))?.saturating_sub(separator.len());
    let repeated = state.fill_string(len, |_, bytes| {
        match (text, separator) {
            _ if len == 0 => {}
            (&[byte], []) => bytes.fill(byte),
            _ if count == 1 => bytes.copy_from_slice(text),
            _ => {
                bytes[..text.len()].copy_from_slice(text);
                bytes[text.len()..period].copy_from_slice(separator);
                let mut done = period;
                while done < len {
                    bytes.copy_within(..done.min(len - done), done);
                    done *= 2;
                }
            }
        }
        Ok(())
    })?;
    state.give(repeated)
}

fn dump(state: &mut State) -> Result<usize> {
    let closure = state.check_function(1)?.as_closure();
    let proto = closure.map(|closure| closure.proto).filter(|proto| proto.visibility == Visibility::Script);
    let proto = proto.ok_or_else(|| Error::library("unable to dump given function"))?;
    let dump = state.new_string(&bytecode::dump(&proto.chunk, &proto.function, state.arg(2).is_truthy()))?;
    if std::rc::Rc::ptr_eq(&proto.function, &proto.chunk.main) {
        state.loader.dumps.remember(dump.bytes(), &proto.chunk);
    }
    state.give(dump)
}

/// Applies `op`, or else negation, to strings that spell numbers.
fn arithmetic(state: &mut State, op: Option<Arith>) -> Result<usize> {
    let (left, right) = (state.arg(1), state.arg(2));
    let second = if state.arg_count < 2 { left } else { right };
    let result = if let (Some(left), Some(right)) = (left.to_number(), second.to_number()) {
        let (left, right) = (Value::from(left), Value::from(right));
        let outcome = if let Some(op) = op { state.arith(op, left, right)? } else { state.negate(right)? };
        state.resolve(outcome)?
    } else {
        let event = op.map_or(Event::Negate, Event::from);
        let handler = state.metamethod(right, event);
        if right.tag == Tag::Str || handler.is_nil() {
            let (name, left, right) = (state.event_name(event).to_text(), left.type_name(), right.type_name());
            return Err(Error::library(format!("attempt to {} a '{left}' with a '{right}'", &name[2..])));
        }
        state.call_once(handler, &[left, right])?
    };
    state.give(result)
}

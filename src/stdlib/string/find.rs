//! `string.find`, `match` and `gmatch`, and the step from a match to Lua values.

use super::{start_offset, substring};
use crate::pattern::{self, Capture, Pattern, Span};
use crate::runtime::{Effect, Error, Gc, Result, State, Str, Value};
use std::rc::Rc;

#[inline(always)]
pub fn compiled(state: &mut State, source: Gc<Str>) -> Result<Rc<Pattern>> {
    state.patterns.recent((source.bits(), state.collections)).map_or_else(|| compile(state, source), Ok)
}

#[inline(never)]
fn compile(state: &mut State, source: Gc<Str>) -> Result<Rc<Pattern>> {
    if !source.is_short() {
        state.heap.check_room(pattern::compiled_size(source.bytes()))?;
    }
    Ok(state.patterns.compile((source.bits(), state.collections), source.bytes()))
}

#[inline(always)]
pub fn search(pattern: &Pattern, subject: Gc<Str>, from: usize, last_end: Option<usize>) -> Result<Option<Span>> {
    pattern.search(subject.bytes(), from, last_end).map_err(Error::library)
}

#[inline(always)]
pub fn capture_value(state: &mut State, subject: Gc<Str>, capture: Capture) -> Result<Value> {
    match capture {
        Capture::Text(start, end) => substring(state, subject, start..end).map(Value::from),
        Capture::Position(offset) => Ok((offset as i64 + 1).into()),
        Capture::Unfinished => Err(Error::library("unfinished capture")),
    }
}

/// The first capture of the latest match, for which the whole match stands in if the pattern has none.
#[inline(always)]
pub fn first_capture(pattern: &Pattern, (start, end): Span) -> Capture {
    pattern.captures.first().map_or(Capture::Text(start, end), |capture| capture.get())
}

#[inline(always)]
pub fn push_captures(
    state: &mut State,
    subject: Gc<Str>,
    captures: impl ExactSizeIterator<Item = Capture>,
) -> Result<usize> {
    let count = captures.len();
    if count > 8 {
        state.reserve(count, "stack overflow (too many captures)")?;
    }
    for capture in captures {
        let value = capture_value(state, subject, capture)?;
        state.push(value);
    }
    Ok(count)
}

/// Returns the captures of the latest match, or else the whole match.
#[inline(always)]
fn give_match(state: &mut State, subject: Gc<Str>, pattern: &Pattern, (start, end): Span) -> Result<usize> {
    if pattern.captures.is_empty() {
        return substring(state, subject, start..end).and_then(|whole| state.give(whole));
    }
    give_captures(state, subject, pattern)
}

#[inline(never)]
fn give_captures(state: &mut State, subject: Gc<Str>, pattern: &Pattern) -> Result<usize> {
    push_captures(state, subject, pattern.captures.iter().map(|capture| capture.get()))
}

/// The subject, the pattern and the offset to start from.
#[inline(always)]
fn arguments(state: &mut State) -> Result<(Gc<Str>, Gc<Str>, usize)> {
    let (subject, source) = (state.check_str(1)?, state.check_str(2)?);
    Ok((subject, source, start_offset(state.opt_int(3, 1)?, subject.len)))
}

/// Where `needle` first lies in `text`.
fn find_plain(text: &[u8], needle: &[u8]) -> Option<usize> {
    // A searcher takes long to set up, so the first few places with the right first byte are tried without one.
    const TRIES: usize = 8;
    let Some((&first, others)) = needle.split_first() else { return Some(0) };
    let mut at = 0;
    for _ in 0..TRIES {
        let rest = &text[at..];
        at += 1 + if rest.len() < 16 {
            rest.iter().position(|&byte| byte == first)
        } else {
            memchr::memchr(first, rest)
        }?;
        if others.is_empty() || text[at..].starts_with(others) {
            return Some(at - 1);
        }
    }
    Some(at + find_far(&text[at..], needle)?)
}

/// A searcher is large, so it gets a frame of its own.
#[inline(never)]
fn find_far(text: &[u8], needle: &[u8]) -> Option<usize> {
    memchr::memmem::find(text, needle)
}

pub fn find(state: &mut State) -> Result<usize> {
    let (subject, source, from) = arguments(state)?;
    let pattern = match state.patterns.recent((source.bits(), state.collections)) {
        _ if state.arg(4).is_truthy() => None,
        Some(pattern) => Some(pattern).filter(|pattern| !pattern.is_plain),
        None => compile_unless_plain(state, source)?,
    };
    let Some(pattern) = pattern else { return give_plain(state, subject, source, from) };
    let Some((start, end)) = search(&pattern, subject, from, None)? else { return state.give(Value::NIL) };
    state.give_all([(start as i64 + 1).into(), (end as i64).into()])?;
    Ok(2 + if pattern.captures.is_empty() { 0 } else { give_captures(state, subject, &pattern)? })
}

#[inline(never)]
fn compile_unless_plain(state: &mut State, source: Gc<Str>) -> Result<Option<Rc<Pattern>>> {
    source.bytes().iter().copied().any(pattern::is_special).then(|| compile(state, source)).transpose()
}

#[inline(never)]
fn give_plain(state: &mut State, subject: Gc<Str>, needle: Gc<Str>, from: usize) -> Result<usize> {
    match subject.bytes().get(from..).and_then(|text| find_plain(text, needle.bytes())) {
        Some(offset) => state.give_all([1, needle.len].map(|part| ((from + offset + part) as i64).into())),
        None => state.give(Value::NIL),
    }
}

pub fn first_match(state: &mut State) -> Result<usize> {
    let (subject, source, from) = arguments(state)?;
    let pattern = compiled(state, source)?;
    match search(&pattern, subject, from, None)? {
        Some(span) => give_match(state, subject, &pattern, span),
        None => state.give(Value::NIL),
    }
}

pub fn gmatch(state: &mut State) -> Result<usize> {
    let (subject, mut source, from) = arguments(state)?;
    if source.bytes().starts_with(b"^") {
        // Here it is no anchor.
        source = state.concat([state.character(b'%').into(), source.into()].into_iter())?;
    }
    let upvalues = [subject.into(), source.into(), (from as i64).into(), Value::NIL];
    let iterator = state.new_native("string.gmatch.next", Effect::Reads, next_match, &upvalues);
    state.give(iterator)
}

/// Its upvalues are the subject, the pattern, the offset to go on from, and the end of the last match.
fn next_match(state: &mut State) -> Result<usize> {
    let iterator = state.callee();
    let [subject, source, mut from, mut last_end] = [0, 1, 2, 3].map(|index| iterator.upvalue(index));
    let (Some(subject), Some(source), Some(offset)) = (subject.as_str(), source.as_str(), from.as_int()) else {
        return Ok(0);
    };
    let pattern = compiled(state, source)?;
    let Some(span) = search(&pattern, subject, offset as usize, last_end.as_int().map(|end| end as usize))? else {
        return Ok(0);
    };
    let count = give_match(state, subject, &pattern, span)?;
    (*from, *last_end) = ((span.1 as i64).into(), (span.1 as i64).into());
    Ok(count)
}

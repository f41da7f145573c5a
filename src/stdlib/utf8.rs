//! The `utf8` library. It follows the original UTF-8, of up to six bytes; strict calls allow only Unicode's part.

use super::Entry;
use crate::runtime::Effect::Reads;
use crate::runtime::{Error, NativeFn, Result, State, Value};
use crate::syntax::push_utf8;

const MAX_CODE: i64 = 0x7fff_ffff;
/// The least code that needs one more continuation byte than its index here.
const LEAST: [u32; 5] = [0x80, 0x800, 0x1_0000, 0x20_0000, 0x400_0000];
const INVALID: &str = "invalid UTF-8 code";

const FUNCTIONS: &[Entry] = &[
    ("utf8.offset", Reads, offset),
    ("utf8.codepoint", Reads, codepoint),
    ("utf8.char", Reads, char),
    ("utf8.len", Reads, len),
];

pub fn open(state: &mut State) -> Result<()> {
    let library = super::module(state, "utf8", FUNCTIONS)?;
    let steps: [NativeFn; 2] = [|state| next_code(state, false), |state| next_code(state, true)];
    let steps = steps.map(|step| state.new_native("utf8.codes.next", Reads, step, &[]).into());
    let codes = state.new_native("utf8.codes", Reads, codes, &steps);
    state.set_field(library, "codes", codes)?;
    let pattern = state.name(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*");
    state.set_field(library, "charpattern", pattern)
}

fn continues(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(|byte| byte & 0xc0 == 0x80)
}

/// The code at `at`, and the offset after it.
#[inline(always)]
fn decode(text: &[u8], at: usize, lax: bool) -> Option<(u32, usize)> {
    let lead = text[at];
    if lead.is_ascii() {
        return Some((lead.into(), at + 1));
    }
    let len = lead.leading_ones() as usize;
    let least = *LEAST.get(len.wrapping_sub(2))?;
    let mut code = u32::from(lead & (0x7f >> len));
    for byte in text.get(at + 1..at + len)? {
        code = (byte & 0xc0 == 0x80).then_some(code << 6 | u32::from(byte & 0x3f))?;
    }
    (code >= least && (lax || std::char::from_u32(code).is_some())).then_some((code, at + len))
}

/// Argument `index` as a position from 1, which is 0 if it lies before the string.
#[inline(always)]
fn position(state: &mut State, index: usize, default: i64, text: &[u8]) -> Result<usize> {
    let position = state.opt_int(index, default)?;
    Ok(if position < 0 { (text.len() as i64 + position + 1).max(0) } else { position } as usize)
}

fn char(state: &mut State) -> Result<usize> {
    let text = state.build_string(|state, out| {
        for index in 1..=state.arg_count {
            match state.check_int(index)? {
                code @ 0..=MAX_CODE => push_utf8(out, code as u32),
                _ => return Err(Error::argument(index, "value out of range")),
            }
        }
        Ok(())
    })?;
    state.give(text)
}

fn len(state: &mut State) -> Result<usize> {
    let text = state.check_str(1)?.bytes();
    let (first, end) = (position(state, 2, 1, text)?, position(state, 3, -1, text)?);
    if first == 0 || first > text.len() + 1 {
        return Err(Error::argument(2, "initial position out of bounds"));
    } else if end > text.len() {
        return Err(Error::argument(3, "final position out of bounds"));
    }
    let (mut at, mut count, lax) = (first - 1, 0i64, state.arg(4).is_truthy());
    while at < end {
        if text[at..end].first_chunk::<8>().is_some_and(|&word| u64::from_ne_bytes(word) & (u64::MAX / 255 * 128) == 0)
        {
            (at, count) = (at + 8, count + 8);
        } else if let Some((_, next)) = decode(text, at, lax) {
            (at, count) = (next, count + 1);
        } else {
            return state.give_all([Value::NIL, (at as i64 + 1).into()]);
        }
    }
    state.give(count)
}

fn codepoint(state: &mut State) -> Result<usize> {
    let text = state.check_str(1)?.bytes();
    let first = position(state, 2, 1, text)?;
    let end = position(state, 3, first as i64, text)?;
    if first == 0 || end > text.len() {
        return Err(Error::argument(if first == 0 { 2 } else { 3 }, "out of bounds"));
    } else if end > first {
        state.reserve(end - first + 1, "stack overflow (string slice too long)")?;
    }
    let (mut at, mut count, lax) = (first - 1, 0, state.arg(4).is_truthy());
    while at < end {
        let (code, next) = decode(text, at, lax).ok_or_else(|| Error::library(INVALID))?;
        state.push(i64::from(code));
        (at, count) = (next, count + 1);
    }
    Ok(count)
}

/// Passes over up to `count` characters, a block of bytes at a time. Returns the offset and how many are left.
fn skip_blocks(text: &[u8], mut at: usize, mut count: usize) -> (usize, usize) {
    while let Some(block) = text[at..].first_chunk::<16>().filter(|block| block.len() <= count) {
        count -= usize::from(block.iter().map(|byte| u8::from(byte & 0xc0 != 0x80)).sum::<u8>());
        at += block.len();
    }
    (at, count)
}

fn offset(state: &mut State) -> Result<usize> {
    let (text, count) = (state.check_str(1)?.bytes(), state.check_int(2)?);
    let at = position(state, 3, if count >= 0 { 1 } else { text.len() as i64 + 1 }, text)?.wrapping_sub(1);
    if at > text.len() {
        return Err(Error::argument(3, "position out of bounds"));
    } else if count != 0 && continues(text, at) {
        return Err(Error::library("initial position is a continuation byte"));
    }
    let (starts, skipped) = (|&at: &usize| at == 0 || !continues(text, at), count.unsigned_abs() as usize);
    let found = match count {
        0 => (0..at + 1).rfind(starts),
        1.. => {
            let (at, left) = skip_blocks(text, at, skipped - 1);
            (at..text.len() + 1).filter(starts).nth(left)
        }
        _ => (0..at).filter(starts).nth_back(skipped - 1),
    };
    state.give(found.map(|at| at as i64 + 1))
}

/// Its upvalues are the strict iterator and the lax one.
fn codes(state: &mut State) -> Result<usize> {
    let text = state.check_str(1)?;
    if continues(text.bytes(), 0) {
        return Err(Error::argument(1, INVALID));
    }
    let step = *state.callee().upvalue(state.arg(2).is_truthy().into());
    state.give_all([step, text.into(), 0.into()])
}

#[inline(always)]
fn next_code(state: &mut State, lax: bool) -> Result<usize> {
    let (text, mut at) = (state.check_str(1)?.bytes(), state.arg(2).to_int().unwrap_or(0) as usize);
    while continues(text, at) {
        at += 1;
    }
    if at >= text.len() {
        return Ok(0);
    }
    let decoded = decode(text, at, lax).filter(|&(_, next)| !continues(text, next));
    let (code, _) = decoded.ok_or_else(|| Error::library(INVALID))?;
    state.give_all([(at as i64 + 1).into(), i64::from(code).into()])
}

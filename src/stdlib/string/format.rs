//! `string.format`. Each conversion writes its text straight into the result, and is then padded in place.

use crate::runtime::number::{self, Notation};
use crate::runtime::{Error, Event, Result, State, Tag, Value};
use crate::stdlib::to_string;
use crate::syntax::Number;

/// The most bytes that may lie between a `%` and its letter.
const MAX_MODIFIERS: usize = 20;
/// More than any conversion of a number writes.
const MAX_ITEM: usize = 512;

const LEFT: u8 = 1;
const PLUS: u8 = 2;
const SPACE: u8 = 4;
const ALTERNATE: u8 = 8;
const ZERO: u8 = 16;
/// No flag: among those that a conversion allows, it stands for a precision.
const PRECISION: u8 = 32;

/// What lies between a `%` and its letter.
#[derive(Clone, Copy, Default)]
struct Modifiers {
    flags: u8,
    width: usize,
    precision: Option<usize>,
}

impl Modifiers {
    /// Reads `spec`, which ends with the conversion's letter.
    #[inline(always)]
    fn parse(spec: &[u8], allowed: u8) -> Result<Modifiers> {
        if spec.len() == 1 { Ok(Modifiers::default()) } else { Modifiers::parse_some(spec, allowed) }
    }

    fn parse_some(spec: &[u8], allowed: u8) -> Result<Modifiers> {
        let two_digits = |text: &mut &[u8]| {
            let count = text.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
            let digits = text.split_off(..count).unwrap_or_default();
            digits.iter().fold(0, |number, digit| number * 10 + usize::from(digit - b'0'))
        };
        let (mut rest, mut flags) = (spec, 0);
        loop {
            flags |= match rest[0] {
                b'-' => LEFT,
                b'+' => PLUS,
                b' ' => SPACE,
                b'#' => ALTERNATE,
                b'0' => ZERO,
                _ => break,
            };
            rest = &rest[1..];
        }
        let width = two_digits(&mut rest);
        let precision = (rest[0] == b'.' && allowed & PRECISION != 0).then(|| {
            rest = &rest[1..];
            two_digits(&mut rest)
        });
        if rest.len() > 1 || flags & !allowed != 0 {
            return Err(Error::library([b"invalid conversion specification: '%", spec, b"'"].concat()));
        }
        Ok(Modifiers { flags, width, precision })
    }

    fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline(always)]
    fn write_sign(self, out: &mut Vec<u8>, negative: bool) {
        if negative {
            out.push(b'-');
        } else if self.has(PLUS | SPACE) {
            out.push(if self.has(PLUS) { b'+' } else { b' ' });
        }
    }

    /// Widens the text from `start` on. Zeros, if they are asked for and allowed, go in at `digits`.
    #[inline(always)]
    fn pad(self, out: &mut Vec<u8>, start: usize, digits: Option<usize>) {
        let missing = self.width.saturating_sub(out.len() - start);
        match digits {
            _ if missing == 0 => {}
            _ if self.has(LEFT) => insert(out, out.len(), missing, b' '),
            Some(digits) if self.has(ZERO) => insert(out, digits, missing, b'0'),
            _ => insert(out, start, missing, b' '),
        }
    }
}

fn insert(out: &mut Vec<u8>, at: usize, count: usize, byte: u8) {
    let len = out.len();
    out.resize(len + count, byte);
    out.copy_within(at..len, at + count);
    out[at..at + count].fill(byte);
}

pub fn format(state: &mut State) -> Result<usize> {
    let mut rest = state.check_str(1)?.bytes();
    let text = state.build_string(|state, out| {
        let mut index = 1;
        loop {
            let plain = rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len());
            state.extend(out, &rest[..plain])?;
            rest = match rest.get(plain + 1..) {
                None => return Ok(()),
                Some([b'%', rest @ ..]) => state.extend(out, b"%").map(|()| rest)?,
                Some(rest) => {
                    index += 1;
                    &rest[convert(state, out, rest, index)?..]
                }
            };
        }
    })?;
    state.give(text)
}

/// Writes argument `index` by the conversion at the start of `text`, and returns the length of that.
#[inline(always)]
fn convert(state: &mut State, out: &mut Vec<u8>, text: &[u8], index: usize) -> Result<usize> {
    if index > state.arg_count {
        return Err(Error::argument(index, "no value"));
    }
    let count = text.iter().take_while(|byte| matches!(byte, b'-' | b'+' | b' ' | b'#' | b'.' | b'0'..=b'9')).count();
    if count > MAX_MODIFIERS {
        return Err(Error::library("invalid format (too long)"));
    }
    state.heap.make_room(out, MAX_ITEM)?;
    let (spec, start) = (text.get(..=count).unwrap_or(text), out.len());
    match text.get(count).copied().unwrap_or(0) {
        letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X') => {
            let int = state.check_int(index)?;
            let extra = match letter {
                b'd' | b'i' => PLUS | SPACE,
                b'u' => 0,
                _ => ALTERNATE,
            };
            write_int(out, int, letter, Modifiers::parse(spec, LEFT | ZERO | PRECISION | extra)?);
        }
        letter @ (b'a' | b'A') => {
            let modifiers = Modifiers::parse(spec, u8::MAX)?;
            write_float(out, state.check_float(index)?, letter, modifiers);
        }
        letter @ (b'e' | b'E' | b'f' | b'g' | b'G') => {
            let float = state.check_float(index)?;
            write_float(out, float, letter, Modifiers::parse(spec, u8::MAX)?);
        }
        b's' => write_string(state, out, spec, index)?,
        b'c' => {
            let modifiers = Modifiers::parse(spec, LEFT)?;
            out.push(state.check_int(index)? as u8);
            modifiers.pad(out, start, None);
        }
        b'p' => {
            let (modifiers, value) = (Modifiers::parse(spec, LEFT)?, state.arg(index));
            let has_address = value.tag.is_object() || value.tag == Tag::Light;
            out.extend(if has_address { format!("{:#x}", value.bits) } else { "(null)".into() }.bytes());
            modifiers.pad(out, start, None);
        }
        b'q' if count > 0 => return Err(Error::library("specifier '%q' cannot have modifiers")),
        b'q' => write_literal(state, out, index)?,
        _ => {
            let spec = spec.strip_suffix(b"\0").unwrap_or(spec);
            return Err(Error::library([b"invalid conversion '%", spec, b"' to 'format'"].concat()));
        }
    }
    Ok(spec.len())
}

#[inline(always)]
fn write_int(out: &mut Vec<u8>, int: i64, letter: u8, modifiers: Modifiers) {
    let (start, signed) = (out.len(), matches!(letter, b'd' | b'i'));
    modifiers.write_sign(out, signed && int < 0);
    if modifiers.has(ALTERNATE) && letter != b'o' && int != 0 {
        out.extend([b'0', letter]);
    }
    let digits = out.len();
    match letter {
        _ if int == 0 && modifiers.precision == Some(0) => {}
        b'o' => number::write_groups(out, int as u64, 3),
        b'x' => number::write_groups(out, int as u64, 4),
        b'X' => {
            number::write_groups(out, int as u64, 4);
            out[digits..].make_ascii_uppercase();
        }
        _ => number::write_digits(out, if signed { int.unsigned_abs() } else { int as u64 }),
    }
    let needs_zero = modifiers.has(ALTERNATE) && letter == b'o' && out.get(digits) != Some(&b'0');
    let zeros = modifiers.precision.unwrap_or(0).saturating_sub(out.len() - digits).max(needs_zero.into());
    if zeros > 0 {
        insert(out, digits, zeros, b'0');
    }
    modifiers.pad(out, start, modifiers.precision.is_none().then_some(digits));
}

fn write_float(out: &mut Vec<u8>, float: f64, letter: u8, modifiers: Modifiers) {
    let notation = match letter.to_ascii_lowercase() {
        b'a' => Notation::Hex,
        b'e' => Notation::Scientific,
        b'f' => Notation::Fixed,
        _ => Notation::General,
    };
    let start = out.len();
    modifiers.write_sign(out, float.is_sign_negative());
    let digits = out.len() + if notation == Notation::Hex { "0x".len() } else { 0 };
    number::write_magnitude(out, float, notation, modifiers.precision, modifiers.has(ALTERNATE));
    if letter.is_ascii_uppercase() {
        out[start..].make_ascii_uppercase();
    }
    modifiers.pad(out, start, float.is_finite().then_some(digits));
}

#[inline(always)]
fn write_string(state: &mut State, out: &mut Vec<u8>, spec: &[u8], index: usize) -> Result<()> {
    let value = state.arg(index);
    let text = match value.as_str() {
        Some(text) if state.metamethod(value, Event::ToString).is_nil() => text.bytes(),
        _ => to_string(state, value)?.bytes(),
    };
    if spec.len() > 1 && text.contains(&0) {
        return Err(Error::argument(index, "string contains zeros"));
    }
    let (modifiers, start) = (Modifiers::parse(spec, LEFT | PRECISION)?, out.len());
    state.extend(out, modifiers.precision.and_then(|len| text.get(..len)).unwrap_or(text))?;
    modifiers.pad(out, start, None);
    Ok(())
}

/// `%q`: source text that reads back as the same value.
fn write_literal(state: &mut State, out: &mut Vec<u8>, index: usize) -> Result<()> {
    let value: Value = state.arg(index);
    match (value.as_number(), value.as_str()) {
        (Some(Number::Int(i64::MIN)), _) => out.extend(b"0x8000000000000000"),
        (Some(int @ Number::Int(_)), _) => number::write(out, int),
        (Some(Number::Float(f64::INFINITY)), _) => out.extend(b"1e9999"),
        (Some(Number::Float(f64::NEG_INFINITY)), _) => out.extend(b"-1e9999"),
        (Some(Number::Float(float)), _) if float.is_nan() => out.extend(b"(0/0)"),
        (Some(Number::Float(float)), _) => write_float(out, float, b'a', Modifiers::default()),
        (_, Some(text)) => write_quoted(state, out, text.bytes())?,
        _ if !value.tag.has_payload() => out.extend(to_string(state, value)?.bytes()),
        _ => return Err(Error::argument(index, "value has no literal form")),
    }
    Ok(())
}

fn write_quoted(state: &State, out: &mut Vec<u8>, mut text: &[u8]) -> Result<()> {
    out.push(b'"');
    while let Some(at) = text.iter().position(|&byte| byte == b'"' || byte == b'\\' || byte.is_ascii_control()) {
        state.heap.make_room(out, at + "\\000".len())?;
        out.extend_from_slice(&text[..at]);
        out.push(b'\\');
        match text[at] {
            byte @ (b'"' | b'\\' | b'\n') => out.push(byte),
            byte if text.get(at + 1).is_some_and(u8::is_ascii_digit) => {
                out.extend([byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit));
            }
            byte => number::write_digits(out, byte.into()),
        }
        text = &text[at + 1..];
    }
    state.extend(out, text)?;
    state.extend(out, b"\"")
}

//! The formats of `read`, and the iterators of `lines`.

use super::handle::Handle;
use crate::runtime::{Effect, Error, Gc, Interrupt, Result, State, Value};
use crate::stdlib::system::{give_failure, reason};
use crate::syntax::parse_number;
use std::io::{self, BufRead};

const MAX_LINES_FORMATS: usize = 250;
const MAX_NUMERAL: usize = 200;

#[derive(Clone, Copy)]
enum Format {
    Number,
    Line { keep_end: bool },
    Bytes(usize),
    All,
}

impl Format {
    /// Reads the format that is argument `index`, or stands for it.
    #[inline]
    fn parse(state: &mut State, format: Value, index: usize) -> Result<Format> {
        if format.as_number().is_some() {
            let count =
                format.to_int().ok_or_else(|| Error::argument(index, "number has no integer representation"))?;
            return usize::try_from(count).map(Format::Bytes).map_err(|_| Error::out_of_memory());
        }
        let Some(text) = format.as_str().map(Gc::bytes) else {
            return Err(Error::argument(index, format!("string expected, got {}", state.type_name(format))));
        };
        match text.strip_prefix(b"*").unwrap_or(text).first() {
            Some(b'n') => Ok(Format::Number),
            Some(b'l') => Ok(Format::Line { keep_end: false }),
            Some(b'L') => Ok(Format::Line { keep_end: true }),
            Some(b'a') => Ok(Format::All),
            _ => Err(Error::argument(index, "invalid format")),
        }
    }
}

/// One call's reading. A failure of the system looks like the end of the file until the call is over.
struct Reader {
    handle: Gc<Handle>,
    failure: Option<io::Error>,
}

impl Reader {
    /// The bytes that come next. There are none only at the end.
    #[inline]
    fn peek<'a>(&'a mut self, state: &'a mut State) -> &'a [u8] {
        if self.handle.stream(&mut state.console).buffered().is_empty() {
            self.refill(state);
        }
        self.handle.stream(&mut state.console).buffered()
    }

    #[cold]
    fn refill(&mut self, state: &mut State) {
        // The other side may be waiting for a prompt.
        self.handle.yield_to_stdout(&mut state.console);
        while self.failure.is_none()
            && let Err(error) = self.handle.stream(&mut state.console).fill_buf()
        {
            let is_cancelled = state.heap.interrupt.pending() & Interrupt::CANCEL != 0;
            self.failure = Some(error).filter(|error| error.kind() != io::ErrorKind::Interrupted || is_cancelled);
        }
    }

    #[inline]
    fn read(&mut self, state: &mut State, format: Format) -> Result<Value> {
        match format {
            Format::Number => self.number(state),
            Format::Bytes(0) => Ok((!self.peek(state).is_empty()).then(|| state.name("")).into()),
            Format::Bytes(count) => {
                self.string(state, false, |ahead, had| (count - had <= ahead.len()).then_some((count - had, 0)))
            }
            Format::Line { keep_end } => self.string(state, false, |ahead, _| {
                memchr::memchr(b'\n', ahead).map(|end| if keep_end { (end + 1, 0) } else { (end, 1) })
            }),
            Format::All => self.string(state, true, |_, _| None),
        }
    }

    /// Reads until `find_end`, given the bytes ahead and how many came before, says how many to take and then how
    /// many to skip. With nothing left to read, the result is nil unless it `may_be_empty`.
    #[inline]
    fn string(
        &mut self,
        state: &mut State,
        may_be_empty: bool,
        find_end: impl Fn(&[u8], usize) -> Option<(usize, usize)>,
    ) -> Result<Value> {
        let mut found = may_be_empty;
        let string = state.build_string(|state, text| {
            while !self.peek(state).is_empty() {
                found = true;
                let stream = self.handle.stream(&mut state.console);
                let end = find_end(stream.buffered(), text.len());
                let (take, skip) = end.unwrap_or((stream.buffered().len(), 0));
                state.heap.extend(text, &stream.buffered()[..take])?;
                stream.consume(take + skip);
                if end.is_some() {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(found.then_some(string).into())
    }

    /// Takes the longest prefix that could start a numeral, and only then sees whether it is one.
    fn number(&mut self, state: &mut State) -> Result<Value> {
        while let Some(b' ' | b'\t'..=b'\r') = self.peek(state).first() {
            self.handle.stream(&mut state.console).consume(1);
        }
        let (mut text, mut len, mut part) = ([0; MAX_NUMERAL], 0, Part::Start);
        while let Some(&byte) = self.peek(state).first()
            && let Some(next) = part.after(byte)
        {
            if len == MAX_NUMERAL {
                return Ok(Value::NIL);
            }
            (text[len], len, part) = (byte, len + 1, next);
            self.handle.stream(&mut state.console).consume(1);
        }
        Ok(parse_number(&text[..len]).into())
    }
}

/// How far into a numeral the bytes so far reach.
#[derive(Clone, Copy)]
enum Part {
    Start,
    Signed,
    Zero,
    Mantissa { hex: bool, has_point: bool, has_digits: bool },
    ExponentMark,
    Exponent,
}

impl Part {
    /// Where `byte` leads, if it can come next.
    #[inline]
    fn after(self, byte: u8) -> Option<Part> {
        use Part::*;
        let (hex, has_point, has_digits) = match (self, byte) {
            (Start, b'+' | b'-') => return Some(Signed),
            (Start | Signed, b'0') => return Some(Zero),
            (Zero, b'x' | b'X') => return Some(Mantissa { hex: true, has_point: false, has_digits: false }),
            (ExponentMark, b'+' | b'-') | (ExponentMark | Exponent, b'0'..=b'9') => return Some(Exponent),
            (ExponentMark | Exponent, _) => return None,
            (Start | Signed | Zero, _) => (false, false, matches!(self, Zero)),
            (Mantissa { hex, has_point, has_digits }, _) => (hex, has_point, has_digits),
        };
        if byte.is_ascii_digit() || hex && byte.is_ascii_hexdigit() {
            Some(Mantissa { hex, has_point, has_digits: true })
        } else if byte == b'.' && !has_point {
            Some(Mantissa { hex, has_point: true, has_digits })
        } else {
            (has_digits && byte.to_ascii_lowercase() == if hex { b'p' } else { b'e' }).then_some(ExponentMark)
        }
    }
}

/// Pushes a value for each format up to the first that finds nothing, and returns how many. Messages count the
/// formats from `first`.
#[inline]
fn read_formats(
    state: &mut State,
    handle: Gc<Handle>,
    (first, count): (usize, usize),
    format_at: impl Fn(&State, usize) -> Value,
) -> Result<io::Result<usize>> {
    state.reserve(count, "too many arguments")?;
    let (mut reader, mut pushed) = (Reader { handle, failure: None }, 0);
    while pushed < count.max(1) {
        let format = match count {
            0 => Format::Line { keep_end: false },
            _ => Format::parse(state, format_at(state, first + pushed), first + pushed)?,
        };
        let value = reader.read(state, format)?;
        state.push(value);
        pushed += 1;
        if value.is_nil() {
            break;
        }
    }
    match reader.failure {
        Some(_) if state.heap.interrupt.take(Interrupt::CANCEL) => Err(Error::library("interrupted!")),
        Some(failure) => Ok(Err(failure)),
        None => Ok(Ok(pushed)),
    }
}

/// Reads by the formats in the arguments from `first` on.
pub fn read(state: &mut State, handle: Gc<Handle>, first: usize) -> Result<usize> {
    let count = state.arg_count + 1 - first;
    read_formats(state, handle, (first, count), State::arg)?.or_else(|failure| give_failure(state, failure, None))
}

/// The upvalues of an iterator are the file, whether to close that at its end, and then the formats.
const FIRST_FORMAT: usize = 2;

/// An iterator over `file`, with the arguments after the first as its formats.
pub fn lines(state: &mut State, file: Value, closes: bool) -> Result<Value> {
    if state.arg_count > MAX_LINES_FORMATS + 1 {
        return Err(Error::argument(MAX_LINES_FORMATS + 2, "too many arguments"));
    }
    let formats = (2..=state.arg_count).map(|index| state.arg(index));
    let upvalues: Vec<_> = [file, closes.into()].into_iter().chain(formats).collect();
    Ok(state.new_native("io.lines.step", Effect::Reads, step, &upvalues).into())
}

fn step(state: &mut State) -> Result<usize> {
    let iterator = state.callee();
    let handle = Handle::of(*iterator.upvalue(0)).filter(|handle| handle.is_open());
    let mut handle = handle.ok_or_else(|| Error::library("file is already closed"))?;
    let formats = (FIRST_FORMAT, iterator.count as usize - FIRST_FORMAT);
    let count = read_formats(state, handle, formats, |_, index| *iterator.upvalue(index))?;
    let count = count.map_err(|failure| Error::library(reason(&failure)))?;
    if !state.stack.top.below(count).get().is_nil() {
        return Ok(count);
    } else if iterator.upvalue(1).is_truthy() {
        handle.close(state)?;
    }
    Ok(0)
}

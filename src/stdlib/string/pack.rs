//! `string.pack`, `unpack` and `packsize`, which share one reader of formats.
//!
//! Long formats are nearly always one integer many times over, such as `I4I4I4I4`. `unpack` reads those in one loop.

use super::{MAX_SIZE, start_offset};
use crate::runtime::{Error, Result, State, Value};

const MAX_INT_SIZE: usize = 16;
const NATIVE_ALIGNMENT: usize = 8;
const TOO_MANY: &str = "stack overflow (too many results)";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    /// A string of a fixed size.
    Fixed,
    /// A string after its length.
    Counted,
    /// A string before a zero.
    Terminated,
    /// Bytes that hold no value, and often none at all.
    Padding,
    AlignToNext,
}

/// One option of a format.
struct Field {
    kind: Kind,
    size: usize,
    /// How many bytes go before it, to align it.
    gap: usize,
}

struct Format {
    rest: &'static [u8],
    big_endian: bool,
    max_alignment: usize,
}

impl Format {
    fn new(state: &mut State) -> Result<Format> {
        Ok(Format { rest: state.check_str(1)?.bytes(), big_endian: cfg!(target_endian = "big"), max_alignment: 1 })
    }

    fn letter(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied().filter(|&letter| letter != 0)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest
            && number.unwrap_or(0) <= (MAX_SIZE - 9) / 10
        {
            (number, self.rest) = (Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0')), rest);
        }
        number
    }

    #[inline(always)]
    fn int_size(&mut self, default: usize) -> Result<usize> {
        match self.number().unwrap_or(default) {
            size @ 1..=MAX_INT_SIZE => Ok(size),
            size => Err(Error::library(format!("integral size ({size}) out of limits [1,{MAX_INT_SIZE}]"))),
        }
    }

    #[inline(always)]
    fn option(&mut self, letter: u8) -> Result<(Kind, usize)> {
        let int = if letter.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(match letter {
            b'b' | b'B' => (int, 1),
            b'h' | b'H' => (int, 2),
            b'i' | b'I' => (int, self.int_size(4)?),
            b'l' | b'L' | b'j' | b'J' | b'T' => (int, 8),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Float, 8),
            b's' => (Kind::Counted, self.int_size(8)?),
            b'c' => (Kind::Fixed, self.number().ok_or_else(|| Error::library("missing size for format option 'c'"))?),
            b'z' => (Kind::Terminated, 0),
            b'x' => (Kind::Padding, 1),
            b'X' => (Kind::AlignToNext, 0),
            _ => {
                match letter {
                    b' ' => {}
                    b'<' | b'>' => self.big_endian = letter == b'>',
                    b'=' => self.big_endian = cfg!(target_endian = "big"),
                    b'!' => self.max_alignment = self.int_size(NATIVE_ALIGNMENT)?,
                    _ => return Err(Error::library([b"invalid format option '", &[letter][..], b"'"].concat())),
                }
                (Kind::Padding, 0)
            }
        })
    }

    /// The next field, if `offset` bytes lie before it.
    #[inline(always)]
    fn next(&mut self, offset: usize) -> Result<Option<Field>> {
        let Some(letter) = self.letter() else { return Ok(None) };
        let (kind, size) = self.option(letter)?;
        let alignment = match kind {
            Kind::AlignToNext => self.size_to_align_to()?,
            Kind::Fixed => 1,
            _ => size,
        };
        let alignment = alignment.min(self.max_alignment).max(1);
        if !alignment.is_power_of_two() {
            return Err(Error::argument(1, "format asks for alignment not power of 2"));
        }
        Ok(Some(Field { kind, size, gap: offset.wrapping_neg() & (alignment - 1) }))
    }

    /// Takes up to `most` repetitions of the text of `option`, a letter and perhaps one digit, and counts them.
    #[inline(always)]
    fn repetitions(&mut self, option: &[u8], most: usize) -> usize {
        let mut count = match *option {
            _ if self.max_alignment > 1 => 0,
            [letter] => self.rest.iter().take(most).take_while(|&&next| next == letter).count(),
            [letter, digit] => {
                self.rest.as_chunks().0.iter().take(most).take_while(|&&next| next == [letter, digit]).count()
            }
            _ => 0,
        };
        // A digit behind the last makes that a different option.
        count -= usize::from(count > 0 && self.rest.get(count * option.len()).is_some_and(u8::is_ascii_digit));
        self.rest = &self.rest[count * option.len()..];
        count
    }

    #[cold]
    fn size_to_align_to(&mut self) -> Result<usize> {
        match self.letter().map(|letter| self.option(letter)).transpose()? {
            Some((kind, size)) if kind != Kind::Fixed && size > 0 => Ok(size),
            _ => Err(Error::argument(1, "invalid next option for option 'X'")),
        }
    }

    /// Appends the low `size` bytes of `int`.
    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>, int: i128, size: usize) {
        let end = out.len() + size;
        out.extend_from_slice(&if self.big_endian {
            (int << (128 - 8 * size)).to_be_bytes()
        } else {
            int.to_le_bytes()
        });
        out.truncate(end);
    }

    /// The integer in the first `size` of these bytes.
    #[inline(always)]
    fn read_word(&self, bytes: [u8; 8], size: usize, signed: bool) -> i64 {
        let unused = 64 - 8 * size;
        let high = if self.big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) << unused };
        if signed { high as i64 >> unused } else { (high >> unused) as i64 }
    }

    #[inline(always)]
    fn read(&self, bytes: &[u8], signed: bool) -> Result<i64> {
        let (spare, split) = (bytes.len().saturating_sub(8), bytes.len().min(8));
        let append = |int: u64, &byte: &u8| int << 8 | u64::from(byte);
        let (low, high) = match self.big_endian {
            true => (bytes[spare..].iter().fold(0, append), &bytes[..spare]),
            false => (bytes[..split].iter().rfold(0, append), &bytes[split..]),
        };
        let unused = 64 - 8 * split;
        let int = if signed { (low << unused) as i64 >> unused } else { low as i64 };
        if high.iter().any(|&byte| byte != if signed && int < 0 { 0xff } else { 0 }) {
            return Err(Error::library(format!("{}-byte integer does not fit into Lua Integer", bytes.len())));
        }
        Ok(int)
    }
}

pub fn pack(state: &mut State) -> Result<usize> {
    let mut format = Format::new(state)?;
    let packed = state.build_string(|state, out| {
        let mut index = 1;
        while let Some(Field { kind, size, gap }) = format.next(out.len())? {
            state.heap.make_room(out, gap + size + MAX_INT_SIZE)?;
            out.resize(out.len() + gap, 0);
            if matches!(kind, Kind::Padding | Kind::AlignToNext) {
                out.resize(out.len() + size, 0);
                continue;
            }
            index += 1;
            if index > state.arg_count {
                let expected =
                    if matches!(kind, Kind::Signed | Kind::Unsigned | Kind::Float) { "number" } else { "string" };
                return Err(Error::argument(index, format!("{expected} expected, got nil")));
            }
            pack_value(state, out, &format, kind, size, index)?;
        }
        Ok(())
    })?;
    state.give(packed)
}

#[inline(always)]
fn pack_value(
    state: &mut State,
    out: &mut Vec<u8>,
    format: &Format,
    kind: Kind,
    size: usize,
    index: usize,
) -> Result<()> {
    let require = |holds: bool, fault: &str| if holds { Ok(()) } else { Err(Error::argument(index, fault)) };
    match kind {
        Kind::Signed => {
            let int = state.check_int(index)?;
            require(size >= 8 || matches!(int >> (8 * size - 1), 0 | -1), "integer overflow")?;
            format.write(out, int.into(), size);
        }
        Kind::Unsigned => {
            let int = state.check_int(index)? as u64;
            require(size >= 8 || int >> (8 * size) == 0, "unsigned overflow")?;
            format.write(out, int.into(), size);
        }
        Kind::Float if size == 4 => format.write(out, (state.check_float(index)? as f32).to_bits().into(), size),
        Kind::Float => format.write(out, state.check_float(index)?.to_bits().into(), size),
        Kind::Fixed => {
            let (text, end) = (state.check_str(index)?.bytes(), out.len() + size);
            require(text.len() <= size, "string longer than given size")?;
            out.extend_from_slice(text);
            out.resize(end, 0);
        }
        Kind::Counted => {
            let text = state.check_str(index)?.bytes();
            require(size >= 8 || text.len() >> (8 * size) == 0, "string length does not fit in given size")?;
            format.write(out, text.len() as i128, size);
            state.extend(out, text)?;
        }
        _ => {
            let text = state.check_str(index)?.bytes();
            require(!text.contains(&0), "string contains zeros")?;
            state.extend(out, text)?;
            state.extend(out, &[0])?;
        }
    }
    Ok(())
}

pub fn packsize(state: &mut State) -> Result<usize> {
    let (mut format, mut total) = (Format::new(state)?, 0);
    while let Some(Field { kind, size, gap }) = format.next(total)? {
        total += gap + size;
        if matches!(kind, Kind::Counted | Kind::Terminated) {
            return Err(Error::argument(1, "variable-length format"));
        } else if total > MAX_SIZE {
            return Err(Error::argument(1, "format result too large"));
        }
    }
    state.give(total as i64)
}

pub fn unpack(state: &mut State) -> Result<usize> {
    let (mut format, data) = (Format::new(state)?, state.check_str(2)?.bytes());
    let (mut at, mut count) = (start_offset(state.opt_int(3, 1)?, data.len()), 0);
    if at > data.len() {
        return Err(Error::argument(3, "initial position out of string"));
    }
    let take = |at: &mut usize, size: usize| {
        let bytes = data.get(*at..).and_then(|rest| rest.get(..size));
        *at = at.wrapping_add(size);
        bytes.ok_or_else(|| Error::argument(2, "data string too short"))
    };
    loop {
        let before = format.rest;
        let Some(Field { kind, size, gap }) = format.next(at)? else { break };
        at += gap;
        if matches!(kind, Kind::Signed | Kind::Unsigned) && size <= 8 && at + 8 <= data.len() {
            let option = &before[..before.len() - format.rest.len()];
            let (run, signed) = (1 + format.repetitions(option, (data.len() - at - 8) / 8), kind == Kind::Signed);
            count += run;
            if count > 8 {
                state.reserve(run + 1, TOO_MANY)?;
            }
            for bytes in data[at..].array_windows().step_by(size).take(run) {
                state.push(format.read_word(*bytes, size, signed));
            }
            at += run * size;
            continue;
        }
        let bytes = take(&mut at, size)?;
        let value: Value = match kind {
            Kind::Padding | Kind::AlignToNext => continue,
            Kind::Signed | Kind::Unsigned => format.read(bytes, kind == Kind::Signed)?.into(),
            Kind::Float if size == 4 => f64::from(f32::from_bits(format.read(bytes, false)? as u32)).into(),
            Kind::Float => f64::from_bits(format.read(bytes, false)? as u64).into(),
            Kind::Fixed => state.new_string(bytes)?.into(),
            Kind::Counted => state.new_string(take(&mut at, format.read(bytes, false)? as usize)?)?.into(),
            Kind::Terminated => {
                let len = memchr::memchr(0, &data[at..]);
                let len = len.ok_or_else(|| Error::argument(2, "unfinished string for format 'z'"))?;
                state.new_string(&take(&mut at, len + 1)?[..len])?.into()
            }
        };
        count += 1;
        if count > 8 {
            state.reserve(2, TOO_MANY)?;
        }
        state.push(value);
    }
    state.push(at as i64 + 1);
    Ok(count + 1)
}

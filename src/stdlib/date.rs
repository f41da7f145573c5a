//! `os.date` and `os.time`. The C library knows the time zones and the formats.

use crate::runtime::{Error, Gc, Result, State, Value};

/// A field of a date table: its name, where C keeps it, and how much less C's number is.
type Field = (&'static str, fn(&mut libc::tm) -> &mut libc::c_int, i64);

const FIELDS: [Field; 8] = [
    ("year", |date| &mut date.tm_year, 1900),
    ("month", |date| &mut date.tm_mon, 1),
    ("day", |date| &mut date.tm_mday, 0),
    ("hour", |date| &mut date.tm_hour, 0),
    ("min", |date| &mut date.tm_min, 0),
    ("sec", |date| &mut date.tm_sec, 0),
    ("yday", |date| &mut date.tm_yday, 1),
    ("wday", |date| &mut date.tm_wday, 1),
];

/// What `os.time` assumes for each of the fields that it reads, if anything.
const DEFAULTS: [Option<libc::c_int>; 6] = [None, None, None, Some(12), Some(0), Some(0)];

fn now() -> i64 {
    // SAFETY: it is given no place to write to.
    unsafe { libc::time(std::ptr::null_mut()) }
}

fn blank_date() -> libc::tm {
    // SAFETY: all zeros is a valid `tm`.
    unsafe { std::mem::zeroed() }
}

pub fn date(state: &mut State) -> Result<usize> {
    let format = state.opt_str(1)?.map_or(&b"%c"[..], Gc::bytes);
    let time = if state.arg(2).is_nil() { now() } else { state.check_int(2)? };
    let (format, is_utc) = format.strip_prefix(b"!").map_or((format, false), |rest| (rest, true));
    let mut date = blank_date();
    // SAFETY: they only fill in `date`.
    if unsafe { if is_utc { libc::gmtime_r(&time, &mut date) } else { libc::localtime_r(&time, &mut date) } }.is_null()
    {
        return Err(Error::library("date result cannot be represented in this installation"));
    } else if !matches!(format, b"*t" | [b'*', b't', 0, ..]) {
        let text = state.build_string(|state, text| format_date(state, text, format, &date))?;
        return state.give(text);
    }
    let table = state.new_table(FIELDS.len() + 1, 0);
    fields_of(date).try_for_each(|(name, value)| state.set_field(table, name, value))?;
    state.give(table)
}

fn fields_of(mut date: libc::tm) -> impl Iterator<Item = (&'static str, Value)> {
    let numbers = FIELDS.map(|(name, place, offset)| (name, (i64::from(*place(&mut date)) + offset).into()));
    numbers.into_iter().chain((date.tm_isdst >= 0).then_some(("isdst", (date.tm_isdst > 0).into())))
}

fn format_date(state: &State, text: &mut Vec<u8>, mut format: &[u8], date: &libc::tm) -> Result<()> {
    while let Some(percent) = memchr::memchr(b'%', format) {
        state.extend(text, &format[..percent])?;
        let rest = &format[percent + 1..];
        let (specifier, len) = match *rest {
            [b'E', letter, ..] if b"cCxXyY".contains(&letter) => ([b'%', b'E', letter, 0], 2),
            [b'O', letter, ..] if b"deHImMSuUVwWy".contains(&letter) => ([b'%', b'O', letter, 0], 2),
            [letter, ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(&letter) => ([b'%', letter, 0, 0], 1),
            _ => return Err(Error::argument(1, [b"invalid conversion specifier '%", rest, b"'"].concat())),
        };
        let mut piece = [0u8; 128];
        // SAFETY: the buffer's size is passed along, and the specifier ends in a zero byte.
        let written =
            unsafe { libc::strftime(piece.as_mut_ptr().cast(), piece.len(), specifier.as_ptr().cast(), date) };
        state.extend(text, &piece[..written])?;
        format = &rest[len..];
    }
    state.extend(text, format)
}

/// Also brings the fields of its table into range.
pub fn time(state: &mut State) -> Result<usize> {
    if state.arg(1).is_nil() {
        return state.give(now());
    }
    state.need_frame()?;
    let table = state.check_table(1)?.into();
    let mut date = blank_date();
    for ((name, place, offset), default) in FIELDS.into_iter().zip(DEFAULTS) {
        let key = state.name(name);
        let value = state.get(table, key.into())?;
        let number = match value.to_int() {
            Some(int) => int.checked_sub(offset).and_then(|int| int.try_into().ok()).ok_or("is out-of-bound"),
            None if value.is_nil() => default.ok_or("missing in date table"),
            None => Err("is not an integer"),
        };
        *place(&mut date) = number.map_err(|problem| Error::library(format!("field '{name}' {problem}")))?;
    }
    let key = state.name("isdst");
    let is_summer = state.get(table, key.into())?;
    date.tm_isdst = if is_summer.is_nil() { -1 } else { is_summer.is_truthy().into() };
    // SAFETY: it only reads and adjusts `date`.
    let time = unsafe { libc::mktime(&mut date) };
    for (name, value) in fields_of(date) {
        let key = state.name(name);
        state.set(table, key.into(), value)?;
    }
    if time == -1 {
        return Err(Error::library("time result cannot be represented in this installation"));
    }
    state.give(time)
}

//! Numerals, as both the lexer and `tonumber` read them.
//!
//! Decimal floats go to Rust's parser. It has none for hexadecimal floats, so those are rounded here.

use super::is_space;

/// A Lua number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Float(float) => float,
        }
    }

    #[inline]
    pub fn negated(self) -> Number {
        match self {
            Number::Int(int) => Number::Int(int.wrapping_neg()),
            Number::Float(float) => Number::Float(-float),
        }
    }
}

/// Reads a numeral with an optional sign and spaces around it. A decimal integer that is too large becomes a
/// float, and a hexadecimal one wraps around.
pub fn parse_number(text: &[u8]) -> Option<Number> {
    if (1..=18).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
        return Some(Number::Int(text.iter().fold(0, |int, digit| int * 10 + i64::from(digit - b'0'))));
    }
    let start = text.iter().position(|&byte| !is_space(byte))?;
    let end = text.iter().rposition(|&byte| !is_space(byte))?;
    let text = &text[start..=end];
    match split_sign(text) {
        (negative, [b'0', b'x' | b'X', digits @ ..]) => {
            let number = hex_int(digits).map(Number::Int).or_else(|| hex_float(digits).map(Number::Float))?;
            Some(if negative { number.negated() } else { number })
        }
        // Testing the first byte keeps out "inf" and "nan", which Rust would accept.
        (_, [b'0'..=b'9' | b'.', ..]) => {
            let text = str::from_utf8(text).ok()?;
            text.parse().map(Number::Int).or_else(|_| text.parse().map(Number::Float)).ok()
        }
        _ => None,
    }
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

pub(super) fn hex_digit(byte: u8) -> Option<u32> {
    char::from(byte).to_digit(16)
}

fn hex_int(digits: &[u8]) -> Option<i64> {
    digits.first()?;
    digits.iter().try_fold(0, |int: i64, &byte| Some(int << 4 | i64::from(hex_digit(byte)?)))
}

fn hex_float(text: &[u8]) -> Option<f64> {
    let mut parts = text.splitn(2, |byte| matches!(byte, b'p' | b'P'));
    let digits = parts.next()?;
    let mut exponent = parts.next().map_or(Some(0), binary_exponent)?;
    let mut parts = digits.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next()?, parts.next().unwrap_or_default());
    whole.first().or(fraction.first())?;

    exponent -= 4 * fraction.len() as i64;
    let mut mantissa = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = u64::from(hex_digit(byte)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // A digit that does not fit can only break a tie, and the lowest bit is enough for that.
            mantissa |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    Some(nearest_float(mantissa, exponent))
}

fn binary_exponent(text: &[u8]) -> Option<i64> {
    const OUT_OF_RANGE: i64 = 1 << 48;
    let (negative, digits) = split_sign(text);
    digits.first()?;
    let size = digits.iter().try_fold(0, |size: i64, &byte| {
        Some((size * 10 + i64::from(char::from(byte).to_digit(10)?)).min(OUT_OF_RANGE))
    })?;
    Some(if negative { -size } else { size })
}

/// Rounds `mantissa * 2^exponent` to the nearest float, ties to even.
fn nearest_float(mantissa: u64, exponent: i64) -> f64 {
    const LEAST_UNIT: i64 = -1074;
    let Some(top_bit) = mantissa.checked_ilog2() else { return 0.0 };
    let magnitude = exponent + i64::from(top_bit);
    if magnitude > 1023 {
        return f64::INFINITY;
    }
    // The result is a whole number of units of 2^unit.
    let unit = (magnitude - 52).max(LEAST_UNIT);
    let dropped = (unit - exponent).min(65);
    let units = if dropped <= 0 {
        mantissa << -dropped
    } else {
        let mantissa = u128::from(mantissa);
        let odd = mantissa >> dropped & 1;
        ((mantissa + (1 << (dropped - 1)) - 1 + odd) >> dropped) as u64
    };
    // Adding lets the hidden bit, and any carry from rounding, raise the exponent field.
    f64::from_bits((((unit - LEAST_UNIT) as u64) << 52) + units)
}

#[cfg(test)]
mod tests {
    use super::{Number::*, parse_number};

    #[test]
    fn reads_every_form() {
        for (text, number) in [
            (" \x0b10\t", Int(10)),
            ("+7", Int(7)),
            ("-9223372036854775808", Int(i64::MIN)),
            ("9223372036854775808", Float(9223372036854775808.0)),
            ("0x1ffffffffffffffff", Int(-1)),
            ("-0XfF", Int(-255)),
            ("5.", Float(5.0)),
            ("-.5e1", Float(-5.0)),
            ("1e999", Float(f64::INFINITY)),
            ("0x.8", Float(0.5)),
            ("0xAp-1", Float(5.0)),
            ("0x0p99999999999999999999", Float(0.0)),
        ] {
            assert_eq!(parse_number(text.as_bytes()), Some(number), "{text}");
        }
    }

    #[test]
    fn rounds_hexadecimal_floats_to_even() {
        for (text, float) in [
            ("0x1.00000000000008", 1.0),
            ("0x1.000000000000080000001", 1.0 + f64::EPSILON),
            ("0x1.00000000000018", 1.0 + 2.0 * f64::EPSILON),
            ("0x1.fffffffffffffp1023", f64::MAX),
            ("0x1.fffffffffffff8p1023", f64::INFINITY),
            ("0x1p-1022", f64::MIN_POSITIVE),
            ("0x1p-1074", f64::from_bits(1)),
            ("0x1.1p-1075", f64::from_bits(1)),
            ("0x1p-1075", 0.0),
            ("0xffffffffffffffffp-9000", 0.0),
        ] {
            assert_eq!(parse_number(text.as_bytes()), Some(Float(float)), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in ["", " ", ".", "-", "- 1", "+-1", "inf", "-nan", "1e", "1 2", "1\0", "0x", "0x.", "0x1p", "0x1.2.3"]
        {
            assert_eq!(parse_number(text.as_bytes()), None, "{text}");
        }
    }
}

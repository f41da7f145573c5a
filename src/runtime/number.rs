//! Numbers as text, exactly as C's `printf` writes them.
//!
//! `printf` is slow because it works with numbers of any length. But a float of everyday size, times the power of
//! ten that brings its wanted digits before the point, fits in 128 bits and can be rounded exactly there. Only the
//! rest go to the C library.

use crate::syntax::Number;

/// The significant digits that `tostring` shows.
const DIGITS: usize = 14;

/// The powers of five whose product with a float's 53 bits fits in 128.
const FIVES: [u128; 33] = {
    let (mut powers, mut index) = ([1; 33], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 5;
        index += 1;
    }
    powers
};

/// Each is the letter of its conversion in `printf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Notation {
    Fixed = b'f',
    Scientific = b'e',
    General = b'g',
    Hex = b'a',
}

/// Appends a number as `tostring` writes it.
#[inline]
pub fn write(out: &mut Vec<u8>, number: Number) {
    match number {
        Number::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
        Number::Float(float) => {
            let start = out.len();
            write_float(out, float);
            if out[start..].iter().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) {
                out.extend_from_slice(b".0");
            }
        }
    }
}

/// Writes an integer at the start of `out`, and returns its length.
#[inline(always)]
pub fn write_int(out: &mut [u8], int: i64) -> usize {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(int).as_bytes();
    out[..digits.len()].copy_from_slice(digits);
    digits.len()
}

#[inline]
pub fn write_digits(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends a number with one digit for each group of `bits` bits: in octal or hexadecimal.
#[inline(always)]
pub fn write_groups(out: &mut Vec<u8>, number: u64, bits: u32) {
    let count = (number | 1).ilog2() / bits + 1;
    out.extend((0..count).rev().map(|group| b"0123456789abcdef"[(number >> (group * bits)) as usize % (1 << bits)]));
}

/// Appends a float in C's `%.14g`.
pub fn write_float(out: &mut Vec<u8>, float: f64) {
    if float.is_sign_negative() {
        out.push(b'-');
    }
    write_magnitude(out, float, Notation::General, Some(DIGITS), false);
}

/// Appends a float without its sign. `precision` is below 100, and `alternate` is the flag `#`.
pub fn write_magnitude(out: &mut Vec<u8>, float: f64, notation: Notation, precision: Option<usize>, alternate: bool) {
    if alternate || write_exactly(out, float.abs(), notation, precision.unwrap_or(6)).is_none() {
        write_by_c(out, float.abs(), notation, precision, alternate);
    }
}

#[cold]
fn write_by_c(out: &mut Vec<u8>, float: f64, notation: Notation, precision: Option<usize>, alternate: bool) {
    let letter = notation as u8;
    let format = if alternate { [b'%', b'#', b'.', b'*', letter, 0] } else { [b'%', b'.', b'*', letter, 0, 0] };
    let (mut text, precision) = ([0u8; 512], precision.map_or(-1, |precision| precision as libc::c_int));
    // SAFETY: the buffer's size is passed along, and the format takes an int and a double.
    let len = unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr().cast(), precision, float) };
    out.extend_from_slice(&text[..len as usize]);
}

/// Appends a float that is not negative, unless that takes more than 128 bits.
fn write_exactly(out: &mut Vec<u8>, float: f64, notation: Notation, precision: usize) -> Option<()> {
    match notation {
        Notation::Hex => return None,
        Notation::Fixed => write_decimal(out, scale(float, precision as i32)?, precision),
        Notation::Scientific => {
            let (digits, exponent) = significant(float, precision + 1)?;
            write_decimal(out, digits, precision);
            write_exponent(out, exponent);
        }
        Notation::General => {
            let count = precision.max(1);
            let (mut digits, exponent) = significant(float, count)?;
            let is_fixed = (-4..count as i32).contains(&exponent);
            let mut places = (count as i32 - 1 - if is_fixed { exponent } else { 0 }) as usize;
            for (zeros, power) in [(16, 10u64.pow(16)), (8, 100_000_000), (4, 10_000), (2, 100), (1, 10)] {
                if places >= zeros && digits % power == 0 {
                    (digits, places) = (digits / power, places - zeros);
                }
            }
            write_decimal(out, digits, places);
            if !is_fixed {
                write_exponent(out, exponent);
            }
        }
    }
    Some(())
}

/// `float` times ten to the `power`, rounded to the nearest whole number, and from a tie to the even one.
fn scale(float: f64, power: i32) -> Option<u64> {
    if !float.is_normal() {
        return (float == 0.0).then_some(0);
    }
    let mantissa = u128::from(float.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let twos = (float.to_bits() >> 52) as i32 - 1075 + power;
    let fives = *FIVES.get(power.unsigned_abs() as usize)?;
    let shifted = |number: u128, count: i32| (count < number.leading_zeros() as i32).then(|| number << count.max(0));
    let numerator = shifted(if power < 0 { mantissa } else { mantissa * fives }, twos)?;
    let denominator = shifted(if power < 0 { fives } else { 1 }, -twos)?;
    let quotient = if power < 0 { numerator / denominator } else { numerator >> (-twos).max(0) };
    let twice_remainder = 2 * (numerator - quotient * denominator);
    (quotient + u128::from(twice_remainder + quotient % 2 > denominator)).try_into().ok()
}

/// The first `count` digits of `float`, rounded, and the power of ten of the first.
fn significant(float: f64, count: usize) -> Option<(u64, i32)> {
    let limit = u64::try_from(FIVES.get(count)? << count).ok()?;
    if float == 0.0 {
        return Some((0, 0));
    }
    // The binary exponent times log10(2) is right, or one too small.
    let mut exponent = (((float.to_bits() >> 52) as i32 - 1023) * 78_913) >> 18;
    loop {
        match scale(float, count as i32 - 1 - exponent)? {
            digits if digits < limit => return Some((digits, exponent)),
            _ => exponent += 1,
        }
    }
}

/// Appends `number` with a point before its last `places` digits.
fn write_decimal(out: &mut Vec<u8>, number: u64, places: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if places > 0 {
        out.push(b'.');
        out.resize(out.len() + places - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

fn write_exponent(out: &mut Vec<u8>, exponent: i32) {
    out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
    if exponent.abs() < 10 {
        out.push(b'0');
    }
    write_digits(out, exponent.unsigned_abs().into());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_come_out_as_c_writes_them() {
        let mut seed = 1u64;
        let mut random = || {
            seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            seed.rotate_left(32)
        };
        let mut exact = 0;
        for round in 0..200_000 {
            let power = 10f64.powi((random() % 70) as i32 - 30);
            let float = match round % 5 {
                0 => f64::from_bits(random() >> 1),
                1 => (random() % 1000) as f64 / f64::from(1 << (random() % 12)),
                2 => f64::from_bits(power.to_bits() + random() % 200 - 100),
                3 => (random() % 100_000) as f64 * power,
                _ => random() as f64 / u64::MAX as f64 * power,
            };
            let notation = [Notation::Fixed, Notation::Scientific, Notation::General][random() as usize % 3];
            let precision = random() as usize % 22;
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            if write_exactly(&mut ours, float, notation, precision).is_some() {
                write_by_c(&mut theirs, float, notation, Some(precision), false);
                assert_eq!(ours, theirs, "{float:e} as {notation:?} with precision {precision}");
                exact += 1;
            }
        }
        assert!(exact > 100_000, "only {exact} floats were written without C");
    }

    #[test]
    fn whole_floats_keep_a_point() {
        for (float, text) in [(3.0, "3.0"), (-0.0, "-0.0"), (1e14, "1e+14"), (0.1, "0.1"), (f64::INFINITY, "inf")] {
            let mut out = Vec::new();
            write(&mut out, Number::Float(float));
            assert_eq!(out, text.as_bytes());
        }
    }
}

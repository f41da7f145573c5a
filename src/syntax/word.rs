//! Eight bytes of text in one integer, with the first in the lowest bits.
//!
//! A loop over bytes ends at a point that the processor cannot guess, and so costs a wrong prediction for each token.
//! Arithmetic on a word finds the end of most names without a branch, and compares two of them in one step.

pub type Word = u64;

pub const WIDTH: usize = size_of::<Word>();
const ONES: Word = Word::MAX / 0xff;
const TOPS: Word = ONES << 7;

/// The start of `text`, filled up with zeros.
#[inline(always)]
pub const fn first(text: &[u8]) -> Word {
    if let Some(bytes) = text.first_chunk() {
        return Word::from_le_bytes(*bytes);
    }
    let (mut word, mut rest) = (0, text);
    while let [others @ .., last] = rest {
        (word, rest) = (word << 8 | *last as Word, others);
    }
    word
}

/// Keeps `length` bytes, which is at least one.
#[inline(always)]
pub fn truncated(word: Word, length: usize) -> Word {
    word & Word::MAX >> (8 * WIDTH.saturating_sub(length))
}

/// The top bit of each byte that lies in `low..=high`. No byte may have its top bit set already.
#[inline(always)]
fn within(word: Word, low: u8, high: u8) -> Word {
    (word + ONES * Word::from(0x80 - low)) & !(word + ONES * Word::from(0x7f - high)) & TOPS
}

/// How many letters, digits and underscores it starts with.
#[inline(always)]
pub fn name_length(word: Word) -> usize {
    let ascii = word & !TOPS;
    let letters = within(ascii | (ONES * 0x20), b'a', b'z');
    let accepted = (letters | within(ascii, b'0', b'9') | within(ascii, b'_', b'_')) & !word;
    (accepted ^ TOPS).trailing_zeros() as usize / 8
}

/// How many times `byte` stands at its start.
#[inline(always)]
pub fn run_length(word: Word, byte: u8) -> usize {
    (word ^ (ONES * Word::from(byte))).trailing_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_classed_rightly_at_every_position() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..WIDTH).map(move |at| (byte, at))) {
            let mut text = *b"aZ_09zAq";
            text[at] = byte;
            let expected = if byte.is_ascii_alphanumeric() || byte == b'_' { WIDTH } else { at };
            assert_eq!(name_length(first(&text)), expected);
            assert_eq!(truncated(first(&text), at + 1), first(&text[..=at]));
        }
    }
}

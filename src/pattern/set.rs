//! Sets of bytes, which stand for a pattern's `.`, `%a` and `[...]`. Classes are those of C's default locale.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: ByteSet = ByteSet([0; 4]);
    pub const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    /// The bytes `low..=high` of each pair.
    pub const fn ranges(mut pairs: &[u8]) -> ByteSet {
        let mut words = [0; 4];
        while let [low, high, rest @ ..] = pairs {
            let mut byte = *low as usize;
            while byte <= *high as usize {
                words[byte / 64] |= 1 << (byte % 64);
                byte += 1;
            }
            pairs = rest;
        }
        ByteSet(words)
    }

    pub fn of(byte: u8) -> ByteSet {
        ByteSet(std::array::from_fn(|word| u64::from(usize::from(byte / 64) == word) << (byte % 64)))
    }

    /// What `%` and `letter` stand for.
    pub fn escape(letter: u8) -> ByteSet {
        let class = match letter.to_ascii_lowercase() {
            b'a' => const { ByteSet::ranges(b"azAZ") },
            b'c' => const { ByteSet::ranges(b"\0\x1f\x7f\x7f") },
            b'd' => const { ByteSet::ranges(b"09") },
            b'g' => const { ByteSet::ranges(b"!~") },
            b'l' => const { ByteSet::ranges(b"az") },
            b'p' => const { ByteSet::ranges(b"!/:@[`{~") },
            b's' => const { ByteSet::ranges(b"\t\r  ") },
            b'u' => const { ByteSet::ranges(b"AZ") },
            b'w' => const { ByteSet::ranges(b"azAZ09") },
            b'x' => const { ByteSet::ranges(b"afAF09") },
            b'z' => ByteSet::of(0),
            _ => return ByteSet::of(letter),
        };
        if letter.is_ascii_uppercase() { !class } else { class }
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] & (1 << (byte % 64)) != 0
    }

    /// How many members it has, up to 4, and the first of them.
    #[inline]
    fn few(&self) -> (u8, [u8; 4]) {
        let (mut count, mut few) = (0, [0; 4]);
        for (first, mut word) in [0, 64, 128, 192].into_iter().zip(self.0) {
            while word != 0 && count < 4 {
                few[count] = first + word.trailing_zeros() as u8;
                (count, word) = (count + 1, word & (word - 1));
            }
        }
        (count as u8, few)
    }

    /// Its member, if it has just one.
    pub fn only(self) -> Option<u8> {
        if let (1, [byte, ..]) = self.few() { Some(byte) } else { None }
    }
}

impl Not for ByteSet {
    type Output = ByteSet;

    fn not(self) -> ByteSet {
        ByteSet(self.0.map(Not::not))
    }
}

impl BitOr for ByteSet {
    type Output = ByteSet;

    fn bitor(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for ByteSet {
    type Output = ByteSet;

    fn bitand(self, other: ByteSet) -> ByteSet {
        !(!self | !other)
    }
}

/// Finds the next byte that is in a set. One of up to three bytes is found by vector instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seeker {
    pub set: ByteSet,
    /// How many members the set has, up to 4, and the first of them.
    count: u8,
    few: [u8; 4],
}

impl Seeker {
    /// Vector instructions do not pay for a match that is nearer than this.
    const NEAR: usize = 8;

    #[inline]
    pub fn new(set: ByteSet) -> Seeker {
        let (count, few) = set.few();
        Seeker { set, count, few }
    }

    /// The first position from `at` on that holds a member, or else the length of `text`.
    #[inline(always)]
    pub fn seek(&self, text: &[u8], mut at: usize) -> usize {
        let near = if self.count > 3 { text.len() } else { text.len().min(at + Seeker::NEAR) };
        while at < near {
            if self.set.contains(text[at]) {
                return at;
            }
            at += 1;
        }
        if at < text.len() { self.seek_far(text, at) } else { text.len() }
    }

    #[inline(never)]
    fn seek_far(&self, text: &[u8], at: usize) -> usize {
        let ([first, second, third, _], rest) = (self.few, &text[at..]);
        let found = match self.count {
            0 => None,
            1 => memchr::memchr(first, rest),
            2 => memchr::memchr2(first, second, rest),
            _ => memchr::memchr3(first, second, third, rest),
        };
        at + found.unwrap_or(rest.len())
    }
}

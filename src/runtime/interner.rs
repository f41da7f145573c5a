//! The set of short strings, which makes equal ones the same object.
//!
//! It is two open-addressed tables, young and old. Most strings die young, and a minor collection then empties the
//! young table wholesale and moves the few survivors across. So nothing is ever deleted from a table.

use super::{Gc, Heap, Str};

const MIN_SLOTS: usize = 1024;

/// Compares two short strings in words that may overlap, which beats a call of `memcmp`.
#[inline(always)]
fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    fn ends_match<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            2..4 => ends_match::<2>(left, right),
            4..8 => ends_match::<4>(left, right),
            8..16 => ends_match::<8>(left, right),
            16..=32 => ends_match::<16>(left, right),
            _ => left == right,
        }
}

/// An entry is a string's address above 16 bits of its hash, which spare most probes a look at the string.
struct Set {
    entries: Vec<u64>,
    count: usize,
}

impl Set {
    fn with_room(count: usize) -> Set {
        Set { entries: vec![0; (count * 2).next_power_of_two().max(MIN_SLOTS)], count: 0 }
    }

    #[inline(always)]
    fn find(&self, hash: u32, bytes: &[u8]) -> Option<Gc<Str>> {
        let mask = self.entries.len() - 1;
        let mut index = hash as usize;
        loop {
            let entry = self.entries[index & mask];
            if entry == 0 {
                return None;
            }
            let string = Gc::<Str>::from_bits(entry >> 16);
            if entry as u16 == (hash >> 16) as u16 && same_bytes(string.short_bytes(), bytes) {
                return Some(string);
            }
            index += 1;
        }
    }

    #[inline]
    fn insert(&mut self, string: Gc<Str>) {
        if self.count * 2 >= self.entries.len() {
            self.grow();
        }
        let mask = self.entries.len() - 1;
        let mut index = string.hash as usize & mask;
        while self.entries[index] != 0 {
            index = (index + 1) & mask;
        }
        self.entries[index] = string.bits() << 16 | u64::from(string.hash >> 16);
        self.count += 1;
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Set::with_room(self.count + 1));
        old.strings().for_each(|string| self.insert(string));
    }

    fn strings(&self) -> impl Iterator<Item = Gc<Str>> {
        self.entries.iter().filter(|&&entry| entry != 0).map(|entry| Gc::from_bits(entry >> 16))
    }
}

pub struct Interner {
    young: Set,
    old: Set,
    /// Differs from run to run, so that no input can be prepared to collide.
    seed: u64,
}

impl Interner {
    pub fn new() -> Interner {
        let seed = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        Interner { young: Set::with_room(0), old: Set::with_room(0), seed }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.young.entries[..]) + size_of_val(&self.old.entries[..])
    }

    /// Hashes by folded multiplication, 16 bytes at a time. The last bytes are read as overlapping words.
    #[inline(always)]
    pub fn hash(&self, bytes: &[u8]) -> u32 {
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let word = |at: usize| u64::from_le_bytes(bytes[at..at + 8].try_into().expect("8 bytes"));
        let half = |at: usize| u64::from(u32::from_le_bytes(bytes[at..at + 4].try_into().expect("4 bytes")));
        let (len, key) = (bytes.len(), self.seed.rotate_left(29) ^ 0x9e37_79b9_7f4a_7c15);
        let mut state = self.seed;
        let (low, high) = match len {
            0 => (0, 0),
            1..4 => (u64::from(bytes[0]) << 8 | u64::from(bytes[len / 2]), u64::from(bytes[len - 1])),
            4..8 => (half(0), half(len - 4)),
            8..=16 => (word(0), word(len - 8)),
            _ => {
                for at in (0..len - 16).step_by(16) {
                    state = fold(word(at) ^ state, word(at + 8) ^ key);
                }
                (word(len - 16), word(len - 8))
            }
        };
        fold(fold(low ^ state, high ^ key) ^ len as u64, 0x9e37_79b9_7f4a_7c15) as u32
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, bytes: &[u8]) -> Option<Gc<Str>> {
        match self.old.find(hash, bytes) {
            None => self.young.find(hash, bytes),
            found => found,
        }
    }

    #[inline]
    pub fn insert(&mut self, string: Gc<Str>) {
        self.young.insert(string);
    }

    /// After marking, forgets the strings that died.
    pub fn sweep(&mut self, heap: &Heap, major: bool) {
        let alive = |string: &Gc<Str>| !heap.is_dead((*string).into());
        if major {
            let survivors: Vec<_> = self.old.strings().filter(alive).collect();
            self.old = Set::with_room(survivors.len());
            survivors.into_iter().for_each(|string| self.old.insert(string));
        }
        self.young.strings().filter(alive).for_each(|string| self.old.insert(string));
        if self.young.count * 16 < self.young.entries.len() {
            self.young = Set::with_room(self.young.count);
        } else {
            self.young.entries.fill(0);
            self.young.count = 0;
        }
    }
}

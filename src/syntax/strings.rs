//! Every string constant and name of a chunk, once each. They lie end to end in one buffer, so that a string costs
//! no allocation of its own.

use super::word::{self, Word};
use hashbrown::HashTable;
use std::hash::Hasher;

/// The index of a string among those of its chunk.
pub type StringId = u32;

#[derive(Clone, Debug, Default)]
pub struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Strings {
    pub fn push(&mut self, text: &[u8]) -> StringId {
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        self.ends.len() as StringId - 1
    }

    #[inline]
    pub fn get(&self, id: StringId) -> &[u8] {
        &self[id as usize]
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }
}

impl std::ops::Index<usize> for Strings {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

/// Gathers the strings of one chunk.
#[derive(Debug, Default)]
pub struct Interner {
    pub strings: Strings,
    entries: HashTable<Entry>,
}

#[derive(Debug)]
struct Entry {
    /// The text itself if it fits, or else its hash.
    key: Word,
    length: u32,
    id: StringId,
}

/// The table looks at both ends of a hash.
#[inline(always)]
fn spread(key: Word) -> u64 {
    let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

impl Interner {
    pub fn intern(&mut self, text: &[u8]) -> StringId {
        self.intern_headed(text, word::first(text))
    }

    /// Interns a text whose [first word](word::first) is at hand.
    #[inline(always)]
    pub(super) fn intern_headed(&mut self, text: &[u8], head: Word) -> StringId {
        let (is_short, length) = (text.len() <= word::WIDTH, text.len() as u32);
        let key = if is_short {
            head
        } else {
            let mut hasher = rustc_hash::FxHasher::default();
            hasher.write(text);
            hasher.finish()
        };
        let is_same = |entry: &Entry| {
            entry.key == key && entry.length == length && (is_short || self.strings.get(entry.id) == text)
        };
        match self.entries.find(spread(key), is_same) {
            Some(entry) => entry.id,
            None => self.add(text, key),
        }
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8], key: Word) -> StringId {
        let entry = Entry { key, length: text.len() as u32, id: self.strings.push(text) };
        self.entries.insert_unique(spread(key), entry, |entry| spread(entry.key)).get().id
    }

    /// Forgets the strings, and keeps the room that they took.
    pub fn clear(&mut self) {
        self.strings.bytes.clear();
        self.strings.ends.clear();
        self.entries.clear();
    }
}

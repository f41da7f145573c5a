//! Every string constant and name of a chunk, once each. They lie end to end in one buffer, so that a string costs
//! no allocation of its own.

use hashbrown::HashTable;
use std::hash::Hasher;

/// The index of a string among those of its chunk.
pub type StringId = u32;

#[derive(Debug, Default)]
pub struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Each comes with its hash, so that growing reads no text.
    ids: HashTable<(u32, StringId)>,
}

/// The table looks at both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Strings {
    pub fn intern(&mut self, text: &[u8]) -> StringId {
        let mut hasher = rustc_hash::FxHasher::default();
        hasher.write(text);
        let hash = hasher.finish() as u32;
        if let Some(&(_, id)) = self.ids.find(widen(hash), |&(known, id)| known == hash && self.get(id).iter().eq(text))
        {
            return id;
        }
        let id = self.count() as StringId;
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        self.ids.insert_unique(widen(hash), (hash, id), |entry| widen(entry.0));
        id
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

    /// Frees what only [`Self::intern`] needs.
    pub fn finish(&mut self) {
        self.ids = HashTable::new();
    }
}

impl std::ops::Index<usize> for Strings {
    type Output = [u8];

    #[inline]
    fn index(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

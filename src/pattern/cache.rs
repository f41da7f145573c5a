//! The patterns that have been compiled, found by the address of their source or else by its text.
//!
//! A pattern is kept by its text only once it has been compiled twice. Until then it has just its place among the
//! recent ones, where the next is compiled over it. So a stream of patterns that are each used once allocates
//! nothing, and does not push out the thousands that a big lexer goes back to.

use super::Pattern;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::rc::Rc;

const RECENT: usize = 256;
const SEEN: usize = 4096;
/// A recent pattern counts towards [`MAX_BYTES`] only if its source is longer than this.
const LONG: usize = 64;
/// Past this many bytes of patterns, the cache starts afresh.
const MAX_BYTES: usize = 4 << 20;

/// The address of a string, and a number that changes whenever addresses may have been reused.
type Identity = (u64, u64);

pub struct Cache {
    recent: [Option<(Identity, Rc<Pattern>)>; RECENT],
    kept: HashTable<Rc<Pattern>>,
    /// Each text that is compiled sets one bit here, which its hash picks.
    seen: Vec<u64>,
    bits_set: usize,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { recent: [const { None }; RECENT], kept: HashTable::new(), seen: Vec::new(), bits_set: 0, bytes: 0 }
    }
}

fn place((address, _): Identity) -> usize {
    ((address >> 4) ^ (address >> 12)) as usize % RECENT
}

fn hash(source: &[u8]) -> u64 {
    FxBuildHasher.hash_one(source)
}

impl Cache {
    #[inline(always)]
    pub fn recent(&self, identity: Identity) -> Option<Rc<Pattern>> {
        let (known, pattern) = self.recent[place(identity)].as_ref()?;
        (*known == identity).then(|| pattern.clone())
    }

    /// Finds or compiles a pattern that is not a recent one.
    pub fn compile(&mut self, identity: Identity, source: &[u8]) -> Rc<Pattern> {
        let (hash, evicted) = (hash(source), self.recent[place(identity)].take());
        let pattern = match self.kept.find(hash, |kept| kept.source == source) {
            Some(kept) => kept.clone(),
            None => self.add(source, hash, evicted.map(|(_, pattern)| pattern)),
        };
        self.recent[place(identity)] = Some((identity, pattern.clone()));
        pattern
    }

    fn add(&mut self, source: &[u8], hash: u64, spare: Option<Rc<Pattern>>) -> Rc<Pattern> {
        if self.bytes > MAX_BYTES {
            self.recent.fill(None);
            self.kept.clear();
            self.bytes = 0;
        }
        let mut pattern = spare.filter(|spare| Rc::strong_count(spare) == 1).unwrap_or_default();
        Rc::get_mut(&mut pattern).expect("nothing else has it").compile(source);
        let is_kept = self.was_seen(hash);
        if is_kept {
            self.kept.insert_unique(hash, pattern.clone(), |kept| self::hash(&kept.source));
        }
        self.bytes += if is_kept || source.len() > LONG { pattern.size() } else { 0 };
        pattern
    }

    /// Notes a text, and says whether it has probably been noted before. The bits are cleared while most are still
    /// unset, so few texts are taken for others.
    fn was_seen(&mut self, hash: u64) -> bool {
        if self.seen.is_empty() || self.bits_set == 2 * SEEN {
            (self.seen, self.bits_set) = (vec![0; SEEN], 0);
        }
        let (word, bit) = (&mut self.seen[hash as usize / 64 % SEEN], 1 << (hash % 64));
        let was_seen = std::mem::replace(word, *word | bit) & bit != 0;
        self.bits_set += usize::from(!was_seen);
        was_seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_that_return_are_kept_and_the_rest_are_not() {
        let (mut cache, mut address) = (Cache::default(), 0);
        let mut compile = |cache: &mut Cache, number: usize| {
            address += 16;
            cache.compile((address, 0), format!("key{number}=(%w+)").as_bytes())
        };
        let regulars: Vec<_> = (0..2000).map(|number| compile(&mut cache, number % 1000)).collect();
        (1000..20_000).for_each(|number| drop(compile(&mut cache, number)));
        assert!(cache.kept.len() < 2000, "{} are kept", cache.kept.len());
        assert!((0..1000).all(|number| Rc::ptr_eq(&compile(&mut cache, number), &regulars[1000 + number])));

        (0..100_000).for_each(|number| drop(compile(&mut cache, number / 2)));
        assert!(cache.kept.iter().map(|pattern| pattern.size()).sum::<usize>() < MAX_BYTES + 4096);
    }
}

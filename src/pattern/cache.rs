//! The patterns that have been compiled, found by the address of their source or else by its text.
//!
//! In both tables a newcomer takes the place of another. A stream of patterns that are each used once thus keeps
//! reusing the same memory.

use super::Pattern;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::rc::Rc;

const RECENT: usize = 128;
const BY_TEXT: usize = 512;
/// A source longer than this counts towards [`MAX_BYTES`].
const LONG: usize = 64;
/// Past this many bytes of long sources, the cache starts afresh.
const MAX_BYTES: usize = 1 << 13;

/// The address of a string, and a number that changes whenever addresses may have been reused.
type Identity = (u64, u64);

pub struct Cache {
    recent: [Option<(Identity, Rc<Pattern>)>; RECENT],
    by_text: Vec<Option<Rc<Pattern>>>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { recent: [const { None }; RECENT], by_text: Vec::new(), bytes: 0 }
    }
}

fn place((address, _): Identity) -> usize {
    ((address >> 4) ^ (address >> 11)) as usize % RECENT
}

impl Cache {
    #[inline(always)]
    pub fn recent(&self, identity: Identity) -> Option<Rc<Pattern>> {
        let (known, pattern) = self.recent[place(identity)].as_ref()?;
        (*known == identity).then(|| pattern.clone())
    }

    pub fn compile(&mut self, identity: Identity, source: &[u8]) -> Rc<Pattern> {
        if self.bytes > MAX_BYTES {
            *self = Cache::default();
        }
        self.by_text.resize(BY_TEXT, None);
        let known = &mut self.by_text[FxBuildHasher.hash_one(source) as usize % BY_TEXT];
        if known.as_ref().is_none_or(|pattern| pattern.source != source) {
            self.bytes += if source.len() > LONG { source.len() } else { 0 };
            known.take_if(|pattern| Rc::strong_count(pattern) > 1);
            Rc::get_mut(known.get_or_insert_default()).expect("nothing else has it").compile(source);
        }
        let pattern = known.as_ref().expect("it was just compiled");
        self.recent[place(identity)] = Some((identity, pattern.clone()));
        pattern.clone()
    }
}

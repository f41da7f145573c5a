//! The patterns that have been compiled, found by the address of their source or else by its text.

use super::Pattern;
use rustc_hash::FxHashMap;
use std::rc::Rc;

const RECENT: usize = 128;
/// Past this many bytes of source, the cache starts afresh.
const MAX_BYTES: usize = 1 << 13;

/// The address of a string, and a number that changes whenever addresses may have been reused.
type Identity = (u64, u64);

pub struct Cache {
    recent: [Option<(Identity, Rc<Pattern>)>; RECENT],
    by_text: FxHashMap<Box<[u8]>, Rc<Pattern>>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        Cache { recent: [const { None }; RECENT], by_text: FxHashMap::default(), bytes: 0 }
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
        let pattern = self.by_text.get(source).cloned().unwrap_or_else(|| {
            if self.bytes > MAX_BYTES {
                *self = Cache::default();
            }
            self.bytes += source.len();
            self.by_text.entry(source.into()).or_insert(Rc::new(Pattern::new(source))).clone()
        });
        self.recent[place(identity)] = Some((identity, pattern.clone()));
        pattern
    }
}

//! The set of short strings, which makes equal ones the same object.
//!
//! It is an open-addressed table in groups of eight. Beside each group lies one word with a byte of each member's
//! hash. Those words are small enough to stay in the cache, and most searches for a new string read nothing else.
//!
//! Most strings die young. So the young ones are also listed, and a minor collection takes just those out again and
//! puts the few survivors back. No old string's search has passed a young one, so that leaves no gap in any.

use super::heap::prefetch;
use super::{Gc, Heap, Str};

const GROUP: usize = 8;
/// The table grows when this many places of the average group are used.
const MOST_USED: usize = 5;
const MIN_GROUPS: usize = 256;
const EACH_BYTE: u64 = u64::from_le_bytes([1; GROUP]);
const TOP_BITS: u64 = EACH_BYTE << 7;

/// A member's byte has its top bit set. These two are the others.
const EMPTY: u8 = 0;
/// It held a string that has died, and a search must go on past its group.
const VACATED: u8 = 2;

/// The top bit of the first byte of `word` that is `byte`, and of any later ones. Some others after the first may be
/// given too.
#[inline(always)]
fn matches(word: u64, byte: u8) -> u64 {
    let difference = word ^ (EACH_BYTE * u64::from(byte));
    difference.wrapping_sub(EACH_BYTE) & !difference & TOP_BITS
}

/// Which byte is the first to have its top bit set.
#[inline(always)]
fn first(bits: u64) -> usize {
    bits.trailing_zeros() as usize / 8
}

#[inline(always)]
fn byte_of(hash: u32) -> u8 {
    (hash >> 25) as u8 | 0x80
}

/// The place that a search has found for a string that is not in the set.
pub struct Vacancy(usize);

/// One line of the cache.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group([Option<Gc<Str>>; GROUP]);

pub struct Interner {
    bytes: Vec<[u8; GROUP]>,
    strings: Vec<Group>,
    /// How many places are not empty.
    used: usize,
    /// Each with its place.
    young: Vec<(Gc<Str>, usize)>,
    /// Differs from run to run, so that no input can be prepared to collide.
    seed: u64,
}

/// Two words that, with its length, tell a text of 1 to 16 bytes from any other. The parts that are read may overlap,
/// so most lengths take the same branches.
#[inline(always)]
fn words(text: &[u8]) -> [u64; 2] {
    let (len, quarter) =
        (text.len(), |at: usize| u64::from(u32::from_le_bytes(*text[at..].first_chunk().expect("4 bytes"))));
    if len < 4 {
        return [u64::from(text[0]) << 8 | u64::from(text[len / 2]), text[len - 1].into()];
    }
    let step = len / 8 * 4;
    [quarter(0) << 32 | quarter(step), quarter(len - 4) << 32 | quarter(len - 4 - step)]
}

impl Interner {
    pub fn new() -> Interner {
        let seed = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0);
        let (bytes, strings) = (vec![[EMPTY; GROUP]; MIN_GROUPS], vec![Group::default(); MIN_GROUPS]);
        Interner { bytes, strings, used: 0, young: Vec::new(), seed }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.bytes[..]) + size_of_val(&self.strings[..]) + size_of_val(&self.young[..])
    }

    /// Hashes by folded multiplication, 16 bytes at a time.
    #[inline(always)]
    pub fn hash(&self, text: &[u8]) -> u32 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let fold = |a: u64, b: u64| {
            let product = u128::from(a) * u128::from(b);
            product as u64 ^ (product >> 64) as u64
        };
        let mix = |state: u64, [low, high]: [u64; 2]| fold(low ^ state, high ^ self.seed.rotate_left(29) ^ ODD);
        let state = match text.len() {
            0 => self.seed,
            1..=16 => mix(self.seed, words(text)),
            _ => {
                let blocks = text[..text.len() - 1].as_chunks().0.iter().chain(text.last_chunk());
                let halves = |block: &[u8; 16]| [0, 64].map(|shift| (u128::from_le_bytes(*block) >> shift) as u64);
                blocks.map(halves).fold(self.seed, mix)
            }
        };
        fold(state ^ text.len() as u64, ODD) as u32
    }

    #[inline(always)]
    fn search(&self, hash: u32, is_wanted: impl Fn(Gc<Str>) -> bool) -> Result<Gc<Str>, Vacancy> {
        let mut group = hash as usize;
        loop {
            group &= self.bytes.len() - 1;
            let (word, strings) = (u64::from_le_bytes(self.bytes[group]), &self.strings[group].0);
            prefetch(strings.as_ptr() as u64);
            let mut candidates = matches(word, byte_of(hash));
            while candidates != 0 {
                if let Some(string) = strings[first(candidates)]
                    && is_wanted(string)
                {
                    return Ok(string);
                }
                candidates &= candidates - 1;
            }
            match matches(word, EMPTY) {
                0 => group += 1,
                empty => return Err(Vacancy(group * GROUP + first(empty))),
            }
        }
    }

    #[inline(always)]
    pub fn find(&self, hash: u32, text: &[u8]) -> Result<Gc<Str>, Vacancy> {
        match text.len() {
            1..=16 => self.search(
                hash,
                #[inline(always)]
                |string| {
                    string.len == text.len() && {
                        let ([a, b], [c, d]) = (words(&string.short_bytes()[..text.len()]), words(text));
                        (a ^ c) | (b ^ d) == 0
                    }
                },
            ),
            _ => self.search(hash, |string| string.hash == hash && string.bytes() == text),
        }
    }

    #[inline(always)]
    fn put(&mut self, Vacancy(place): Vacancy, string: Gc<Str>) {
        self.bytes.as_flattened_mut()[place] = byte_of(string.hash);
        self.strings[place / GROUP].0[place % GROUP] = Some(string);
        self.used += 1;
    }

    fn vacancy_for(&self, string: Gc<Str>) -> Vacancy {
        self.search(string.hash, |_| false).expect_err("nothing is wanted")
    }

    /// Adds a young string.
    #[inline(always)]
    pub fn insert(&mut self, vacancy: Vacancy, string: Gc<Str>) {
        self.young.push((string, vacancy.0));
        self.put(vacancy, string);
        if self.used > self.strings.len() * MOST_USED {
            self.rebuild();
        }
    }

    fn take_young(&mut self) -> Vec<(Gc<Str>, usize)> {
        self.young.iter().for_each(|&(_, place)| self.bytes.as_flattened_mut()[place] = EMPTY);
        self.used -= self.young.len();
        std::mem::take(&mut self.young)
    }

    fn members(&self) -> impl Iterator<Item = (usize, Gc<Str>)> {
        let groups = self.bytes.iter().map(|&group| u64::from_le_bytes(group) & TOP_BITS).enumerate();
        let places = groups.flat_map(|(group, bits)| {
            let remaining = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            remaining.take_while(|&bits| bits != 0).map(move |bits| group * GROUP + first(bits))
        });
        places.filter_map(|place| Some((place, self.strings[place / GROUP].0[place % GROUP]?)))
    }

    /// Makes the table between a quarter and a half full, with nothing vacated.
    #[cold]
    fn rebuild(&mut self) {
        let young = self.take_young();
        let old: Vec<_> = self.members().map(|(_, string)| string).collect();
        let groups = (2 * (old.len() + young.len()) / GROUP).next_power_of_two().max(MIN_GROUPS);
        self.strings = Vec::new();
        (self.bytes, self.strings, self.used) = (vec![[EMPTY; GROUP]; groups], vec![Group::default(); groups], 0);
        for (index, &string) in old.iter().enumerate() {
            old.get(index + 16).inspect(|later| prefetch(later.bits()));
            self.put(self.vacancy_for(string), string);
        }
        young.into_iter().for_each(|(string, _)| self.insert(self.vacancy_for(string), string));
    }

    /// After marking, forgets the strings that died.
    pub fn sweep(&mut self, heap: &Heap, major: bool) {
        let mut young = self.take_young();
        if major {
            let is_dead = |&(_, string): &(usize, Gc<Str>)| heap.is_dead(string.into());
            for place in self.members().filter(is_dead).map(|(place, _)| place).collect::<Vec<_>>() {
                let has_gap = matches(u64::from_le_bytes(self.bytes[place / GROUP]), EMPTY) != 0;
                self.bytes.as_flattened_mut()[place] = if has_gap { EMPTY } else { VACATED };
                self.used -= usize::from(has_gap);
            }
        }
        let is_roomy = major && self.used + young.len() < self.strings.len() / 2 && self.bytes.len() > MIN_GROUPS;
        for (string, _) in young.drain(..).filter(|&(string, _)| !heap.is_dead(string.into())) {
            self.put(self.vacancy_for(string), string);
        }
        self.young = young;
        if is_roomy {
            self.rebuild();
        }
    }
}

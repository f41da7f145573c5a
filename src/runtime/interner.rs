//! The set of short strings, which makes equal ones the same object.
//!
//! It is an open-addressed table in groups of eight. Beside each group lies one word with a byte of each member's
//! hash. Those words are small enough to stay in the cache, and most searches for a new string read nothing else.
//!
//! Most strings die young. So the young ones are also listed, and a minor collection takes just those out again and
//! puts the few survivors back. No old string's search has passed a young one, so that leaves no gap in any.

use super::heap::{prefer_huge_pages, prefetch};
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

/// The places of a group that hold a string.
#[inline(always)]
fn members(bytes: [u8; GROUP]) -> impl Iterator<Item = usize> {
    let without_first = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
    let remaining = std::iter::successors(Some(u64::from_le_bytes(bytes) & TOP_BITS), without_first);
    remaining.take_while(|&bits| bits != 0).map(first)
}

fn blank<T: Copy + Default>(groups: usize) -> Vec<T> {
    let mut table = Vec::<T>::with_capacity(groups);
    prefer_huge_pages(table.as_ptr().addr(), groups * size_of::<T>());
    table.resize(groups, T::default());
    table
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
        Interner { bytes: blank(MIN_GROUPS), strings: blank(MIN_GROUPS), used: 0, young: Vec::new(), seed }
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

    fn members_of(&self, group: usize) -> impl Iterator<Item = Gc<Str>> {
        let bytes = self.bytes.get(group).copied().unwrap_or_default();
        members(bytes).filter_map(move |index| self.strings[group].0[index])
    }

    /// Adds old strings. Each is fetched well ahead, and then the group that its hash names.
    fn put_all(&mut self, strings: &[Gc<Str>]) {
        for (index, &string) in strings.iter().enumerate() {
            strings.get(index + 16).inspect(|later| prefetch(later.bits()));
            let group = strings.get(index + 8).map_or(0, |later| later.hash as usize & (self.bytes.len() - 1));
            prefetch(self.bytes[group].as_ptr() as u64);
            self.put(self.vacancy_for(string), string);
        }
    }

    /// Makes the table between a quarter and a half full, with nothing vacated.
    #[cold]
    fn rebuild(&mut self) {
        let young = self.take_young();
        let old: Vec<_> = (0..self.bytes.len()).flat_map(|group| self.members_of(group)).collect();
        let groups = (2 * (old.len() + young.len()) / GROUP).next_power_of_two().max(MIN_GROUPS);
        self.strings = Vec::new();
        (self.bytes, self.strings, self.used) = (blank(groups), blank(groups), 0);
        self.put_all(&old);
        young.into_iter().for_each(|(string, _)| self.insert(self.vacancy_for(string), string));
    }

    /// After marking, forgets the strings that died.
    pub fn sweep(&mut self, heap: &Heap, major: bool) {
        let mut young = self.take_young();
        if major {
            for group in 0..self.bytes.len() {
                self.members_of(group + 8).for_each(|later| prefetch(later.bits()));
                let has_gap = matches(u64::from_le_bytes(self.bytes[group]), EMPTY) != 0;
                for index in members(self.bytes[group]) {
                    if heap.is_dead(self.strings[group].0[index].into()) {
                        self.bytes[group][index] = if has_gap { EMPTY } else { VACATED };
                        self.used -= usize::from(has_gap);
                    }
                }
            }
        }
        let is_roomy = major && self.used + young.len() < self.strings.len() / 2 && self.bytes.len() > MIN_GROUPS;
        let survivors = young.drain(..).map(|(string, _)| string).filter(|&string| !heap.is_dead(string.into()));
        self.put_all(&survivors.collect::<Vec<_>>());
        self.young = young;
        if is_roomy {
            self.rebuild();
        }
    }
}

//! Lua's patterns, compiled once into a list of steps over byte sets.
//!
//! A pattern has no alternatives, so much is known before it meets a subject: which capture each bracket belongs
//! to, and which bytes can begin the rest of a match. The second lets the matcher skip to where a match may start,
//! and shows that most repetitions never have to give a byte back:
//!
//! ```text
//!   (%a+)=(.-);      Open 0, Run of %a, Close 0, Byte '=', Open 1, Lazy up to ';', Close 1, Byte ';'
//! ```
//!
//! A fault in a pattern becomes a step too, because Lua reports one only when matching gets that far.

mod cache;
mod compile;
mod matcher;
mod set;

pub use cache::Cache;
use set::{ByteSet, Seeker};
use std::cell::Cell;
use std::ops::Range;

/// How deeply the reference's matcher may recurse. The same patterns are too complex here.
const MAX_DEPTH: usize = 200;

#[derive(Debug)]
enum Step {
    Byte(u8),
    /// These bytes of the pattern's source.
    Literal(Range<usize>),
    One(ByteSet),
    Optional(ByteSet),
    /// At least `least` bytes before the next `stop`, as many as can be. A shorter run is worth trying only if one
    /// of `retry` follows it.
    Greedy {
        stop: Seeker,
        least: u8,
        retry: ByteSet,
    },
    /// A `Greedy` step for which no shorter run is worth trying.
    Run {
        stop: Seeker,
        least: u8,
    },
    /// As few bytes of `set` as can be. Only at a `stop` may the run end or the rest match.
    Lazy {
        set: ByteSet,
        stop: Seeker,
    },
    Open(u8),
    Close(u8),
    Balanced(u8, u8),
    Frontier(ByteSet),
    SameAs(u8),
    End,
    Fault(String),
}

/// What a capture holds after a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capture {
    Text(usize, usize),
    Position(usize),
    /// Its bracket is never closed.
    Unfinished,
}

#[derive(Debug, Default)]
pub struct Pattern {
    source: Vec<u8>,
    steps: Vec<Step>,
    /// Finds where a match may start.
    first: Seeker,
    /// Whether a match is just one such byte.
    is_one_byte: bool,
    pub anchored: bool,
    /// Whether it has no special character, so that `find` takes it as it stands.
    pub is_plain: bool,
    /// Those of the latest match. The kind of each is fixed.
    pub captures: Vec<Cell<Capture>>,
}

impl Pattern {
    /// The memory that it takes.
    fn size(&self) -> usize {
        size_of::<Pattern>() + self.source.capacity() + self.steps.capacity() * size_of::<Step>()
    }
}

/// Where a match starts and ends.
pub type Span = (usize, usize);

/// Whether `byte` is one of those that make `find` read its argument as a pattern.
pub fn is_special(byte: u8) -> bool {
    const { ByteSet::ranges(b"^^$%*+??..(([[--") }.contains(byte)
}

/// An upper bound on the memory that compiling `source` takes. Only special bytes end a literal.
pub fn compiled_size(source: &[u8]) -> usize {
    let steps = 2 * source.iter().filter(|&&byte| is_special(byte) || byte == b')').count() + 1;
    2 * (steps * size_of::<Step>() + 2 * source.len())
}

//! Everything that traces assume without checking, and the record of what has broken.
//!
//! The recorder calls [`State::assume`]. The slow path of each write that could falsify an assumption calls
//! [`State::break_assumption`]; fast paths are only ever set up for writes that cannot. The JIT drops the traces
//! concerned before it next runs one.

use super::{Gc, Interrupt, Location, State, Str, Tag};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// The watched table with this shape index keeps the value that it has under a key, or keeps having none.
    Field(usize, Gc<Str>),
    /// That table keeps its metatable, and its string keys in slots.
    Layout(usize),
    /// No cell of this captured variable has a value replaced.
    Constant(DeclarationId),
    /// This captured variable has only ever had one cell.
    SingleCell(DeclarationId),
    /// The values with this tag keep their metatable.
    TypeMetatable(Tag),
    /// No closure has been made to share another's variable.
    NoJoinedUpvalues,
    /// No table has ever had this event's name as a key.
    Unused(super::Event),
}

pub type DeclarationId = u64;

#[derive(Default)]
pub struct Assumptions {
    held: FxHashSet<Assumption>,
    /// With the place of the write, unless a trace made it.
    pub broken: Vec<(Assumption, Option<Location>)>,
}

impl Assumptions {
    pub fn holds(&self, assumption: Assumption) -> bool {
        self.held.contains(&assumption)
    }

    pub fn forget(&mut self, assumption: Assumption) {
        self.held.remove(&assumption);
    }
}

impl State {
    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.held.insert(assumption);
    }

    pub fn break_assumption(&mut self, assumption: Assumption) {
        if self.assumptions.held.remove(&assumption) {
            let writer = if self.frameless { None } else { self.frames().find_map(|frame| frame.location()) };
            self.assumptions.broken.push((assumption, writer));
            self.heap.interrupt.raise(Interrupt::INVALIDATE);
        }
    }
}

//! The intermediate representation: a straight line of machine-level instructions in SSA form, with at most one loop.
//!
//! The IR knows nothing of Lua. The recorder turns `t.x` into a load of the shape, a guard and a load of the slot,
//! so each optimisation is written once, for loads and guards, and serves tables, cells and the stack alike.
//!
//! A trace has no branches, only *guards*. A guard that fails leaves by its [`Exit`], whose [`Snapshot`] says how
//! to rebuild the Lua stack from the trace's values.

mod operators;
#[cfg(test)]
mod parse;
mod print;
mod verify;

use crate::runtime::Tag;
use crate::stats::Reason;
pub use operators::*;

/// The value of the instruction with this index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ref(pub u16);

impl Ref {
    pub const NONE: Ref = Ref(u16::MAX);
    /// Every trace starts with these two.
    pub const STATE: Ref = Ref(0);
    pub const BASE: Ref = Ref(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_some(self) -> bool {
        self != Ref::NONE
    }

    /// Applies `change`, unless this is [`Ref::NONE`].
    pub fn map(self, change: impl FnOnce(Ref) -> Ref) -> Ref {
        if self.is_some() { change(self) } else { self }
    }
}

/// A kind of memory. Accesses to different regions never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Stack,
    /// Never changes once its object is made.
    Fixed,
    /// May change at any time, so it is always read again.
    Volatile,
    /// The first writes to a new object, which nothing else can see yet.
    Fresh,
    /// The cells of one captured variable.
    Cell(u32),
    Shape,
    Length,
    /// Where a table's array and hash are, and how big.
    Layout,
    Item,
    /// The slots with one key.
    Field(u32),
    /// The values in a hash.
    Entry,
}

/// A place at `base + index * width + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: Region,
    pub width: Width,
    pub offset: i32,
}

/// What a helper does besides returning its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Nothing, and the result depends on the arguments alone.
    Pure,
    /// The same as far as a trace can tell, though it takes the state: it finds or makes a short string.
    Interns,
    /// It changes nothing that a trace has loaded, volatile memory aside.
    Reads,
    /// It may change any table or cell.
    Writes,
}

/// A Rust function that traces call. Unless it is pure, the state is its first argument.
#[derive(Debug)]
pub struct Helper {
    pub name: &'static str,
    pub address: fn() -> usize,
    pub params: &'static [Class],
    pub result: Class,
    pub effect: Effect,
}

impl PartialEq for Helper {
    fn eq(&self, other: &Helper) -> bool {
        self.name == other.name
    }
}

impl Eq for Helper {}

/// The index of an exit in its trace.
pub type ExitId = u16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// What a removed instruction becomes.
    Nop,
    State,
    /// The frame base that the trace was entered with.
    Base,
    /// `Rebase(address)` is the frame base from here on.
    Rebase,
    Const(u64),
    /// A value that a side trace takes over from its parent.
    Param(u16),
    Binary(Binary),
    Unary(Unary),
    Compare(Cond),
    /// Leaves unless the comparison holds.
    Guard(Cond, ExitId),
    /// `Load(base, index)`. The index is optional.
    Load(Access),
    /// `Store(base, index, value)`.
    Store(Access),
    /// Emits nothing. The stack from this offset on is about to be overwritten by a call.
    Clobber(i32),
    /// An object of this size class that has not been allocated. Only snapshots refer to it.
    New(u8),
    /// An address this far inside a `New`.
    Inside(i32),
    /// Allocates a cell of this size class.
    Alloc(u8),
    /// `Barrier(owner, tag, payload)`: the write barrier, for an owner with this tag. With no value, it notes the
    /// owner whatever it holds.
    Barrier(Tag),
    /// `Probe(entries, link, key)` follows a hash chain to the key with this tag. It gives the end of the key's
    /// entry, or of an entry whose value is nil.
    Probe(Tag),
    Call(&'static Helper),
    /// The head of the loop. Its phis follow it.
    Loop,
    /// `Phi(first, next)` is `first` on the way into the loop, and after that what `next` was in the last trip.
    Phi,
    /// Each of the last three ends a trace, and has an exit for the sake of counting. This one is the back edge.
    Repeat(ExitId),
    /// Leaves. Linking turns this into a jump to another trace.
    Exit(ExitId),
    /// `Jump(address)`.
    Jump(ExitId),
}

impl Op {
    pub fn exit(self) -> Option<ExitId> {
        match self {
            Op::Guard(_, exit) | Op::Repeat(exit) | Op::Exit(exit) | Op::Jump(exit) => Some(exit),
            _ => None,
        }
    }

    /// Whether it must stay even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Call(helper) => matches!(helper.effect, Effect::Reads | Effect::Writes),
            Op::State | Op::Base | Op::Rebase | Op::Store(_) | Op::Barrier(_) | Op::Loop => true,
            _ => self.exit().is_some(),
        }
    }
}

pub const MAX_ARGS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    /// Of its value, if it has one.
    pub class: Class,
    pub args: [Ref; MAX_ARGS],
}

/// One word is quicker to hash than each field, and tells nearly as many apart.
impl std::hash::Hash for Inst {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let detail = match self.op {
            Op::Const(bits) => bits,
            Op::Binary(op) => op as u64,
            Op::Inside(offset) => offset as u64,
            _ => 0,
        };
        hasher.write_u64(detail ^ u64::from(self.args[0].0) << 32 ^ u64::from(self.args[1].0) << 48);
    }
}

impl Inst {
    pub fn new(op: Op, class: Class, given: &[Ref]) -> Inst {
        let mut args = [Ref::NONE; MAX_ARGS];
        args[..given.len()].copy_from_slice(given);
        Inst { op, class, args }
    }

    pub fn operands(&self) -> impl Iterator<Item = Ref> + use<> {
        self.args.into_iter().filter(|arg| arg.is_some())
    }
}

/// What is known of one stack slot. Any part may be [`Ref::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotState {
    /// Counted from the frame base.
    pub index: i32,
    pub tag: Ref,
    pub bits: Ref,
    /// In a frame's function slot: the whole word of tag and link.
    pub word: Ref,
    /// Whether the stack does not hold this yet. In a snapshot, a clean slot has only constants, as facts.
    pub dirty: bool,
}

impl SlotState {
    /// What goes beside the payload: the tag, with the link if there is one.
    pub fn word_or_tag(self) -> Ref {
        if self.word.is_some() { self.word } else { self.tag }
    }

    pub fn map(self, mut change: impl FnMut(Ref) -> Ref) -> SlotState {
        let [tag, bits, word] = [self.tag, self.bits, self.word].map(|part| part.map(&mut change));
        SlotState { tag, bits, word, ..self }
    }
}

/// An object that an exit has to allocate, because the trace has not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its `New`.
    pub name: Ref,
    pub fields: Vec<(Access, Ref)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// In order of index.
    pub slots: Vec<SlotState>,
    pub objects: Vec<Object>,
    /// The slots from here on are dead.
    pub end: i32,
    /// Which of the recorder's places execution goes on at.
    pub place: u16,
}

impl Snapshot {
    pub fn refs(&self) -> impl Iterator<Item = Ref> {
        let slots = self.slots.iter().flat_map(|slot| [slot.tag, slot.bits, slot.word]).filter(|part| part.is_some());
        let objects = self.objects.iter();
        slots.chain(objects.flat_map(|object| object.fields.iter().map(|field| field.1).chain([object.name])))
    }

    pub fn rename(&mut self, mut change: impl FnMut(Ref) -> Ref) {
        self.slots.iter_mut().for_each(|slot| *slot = slot.map(&mut change));
        for object in &mut self.objects {
            object.name = change(object.name);
            object.fields.iter_mut().for_each(|field| field.1 = change(field.1));
        }
    }
}

/// A way out of a trace. There is none without a reason and a source position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub snapshot: u16,
    pub reason: Reason,
    /// Which of the recorded steps it belongs to.
    pub step: u16,
    /// The register of that step's frame whose value is being checked.
    pub subject: Option<u8>,
    /// The tag that the subject had when the trace was recorded.
    pub expected: Option<Tag>,
}

#[derive(Clone, Debug, Default)]
pub struct Ir {
    pub insts: Vec<Inst>,
    /// The recorded step that each instruction came from. This is all that a probe is: it emits nothing, and no
    /// pass looks at it.
    pub steps: Vec<u16>,
    pub snapshots: Vec<Snapshot>,
    pub exits: Vec<Exit>,
}

impl std::ops::Index<Ref> for Ir {
    type Output = Inst;

    fn index(&self, name: Ref) -> &Inst {
        &self.insts[name.index()]
    }
}

impl Ir {
    pub fn refs(&self) -> impl DoubleEndedIterator<Item = Ref> + use<> {
        (0..self.insts.len() as u16).map(Ref)
    }

    pub fn constant(&self, name: Ref) -> Option<u64> {
        if let Op::Const(bits) = self.insts.get(name.index())?.op { Some(bits) } else { None }
    }

    pub fn loop_head(&self) -> Option<Ref> {
        self.refs().find(|&name| self[name].op == Op::Loop)
    }

    pub fn snapshot_of(&self, exit: ExitId) -> &Snapshot {
        &self.snapshots[self.exits[exit as usize].snapshot as usize]
    }
}

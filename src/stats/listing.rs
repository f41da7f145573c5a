//! A trace at each stage of compiling, as rows of text that know where they came from.

use super::Position;

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Where each recorded bytecode came from. Rows refer to these by index.
    pub steps: Vec<Source>,
    pub bytecode: Vec<Row>,
    /// The IR as recorded, before its loop is peeled and dead code is removed.
    pub ir: Vec<Row>,
    pub opt: Vec<Row>,
    /// Every instruction that was ever asked for or made, in order, with the passes that made and removed it.
    pub passes: Vec<Row>,
    /// The machine-level operations, with their registers.
    pub regalloc: Vec<Row>,
    pub asm: Vec<Row>,
    pub ranges: Vec<LiveRange>,
    /// Where the host's code lies, or lay.
    pub code: std::ops::Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    pub at: Position,
    pub text: String,
    /// How many inlined frames are below its own.
    pub depth: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub step: usize,
    pub text: String,
    /// Why it is there, such as `spill` or a guard's reason.
    pub note: String,
    /// The IR instruction that it belongs to.
    pub value: Option<u16>,
    /// The exit that it may leave by.
    pub exit: Option<u16>,
    pub made_by: Option<Pass>,
    pub removed_by: Option<Pass>,
}

/// The optimisations, in the order in which listings show them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Folding,
    Cse,
    Forwarding,
    Sinking,
    Peeling,
    DeadCode,
}

impl Pass {
    /// Those of their switches.
    pub const NAMES: [&str; 6] = ["folding", "cse", "forwarding", "sinking", "peeling", "dead_code"];

    pub fn name(self) -> &'static str {
        Pass::NAMES[self as usize]
    }
}

/// From which IR instruction to which a value is needed, and where exits find it.
#[derive(Clone, Debug)]
pub struct LiveRange {
    pub value: u16,
    pub end: u16,
    pub home: String,
    pub is_spilled: bool,
}

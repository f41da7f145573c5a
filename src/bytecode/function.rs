//! What the compiler produces: a tree of functions that share a chunk.

use super::Code;
use crate::syntax::tree::Constant;
use crate::syntax::{Data, Strings};
use std::ops::Range;
use std::rc::Rc;

/// The index of a string in [`Chunk::strings`].
pub use crate::syntax::StringId;

/// One compiled piece of source text.
#[derive(Debug)]
pub struct Chunk {
    /// The name as `load` takes it: `@file`, `=label` or the text itself.
    pub name: Vec<u8>,
    pub source: Vec<u8>,
    /// Every string constant and name in the chunk, once each.
    pub strings: Strings,
    pub data: Data,
    pub main: Rc<Function>,
    /// Whether it came from a stripped dump, and so shows no lines or names.
    pub stripped: bool,
}

/// One compiled function.
#[derive(Debug, Default)]
pub struct Function {
    pub code: Code,
    /// The source line of each instruction.
    pub lines: Box<[u32]>,
    /// How many registers are live before each instruction, or `MULTI` while a run of values of unknown length
    /// ends at the top of the stack.
    ///
    /// Every register below that count holds a value, on every path, and every local in scope is among them. No
    /// register from there on is read before it is written. The collector scans exactly the live registers,
    /// snapshots hold exactly them, and a metamethod's frame is built right above them.
    pub live: Box<[u8]>,
    pub params: u8,
    pub is_vararg: bool,
    pub frame_size: u8,
    pub children: Box<[Rc<Function>]>,
    /// In order of first mention.
    pub upvalues: Box<[Upvalue]>,
    /// The names of this function's locals that closures capture, and that therefore live in cells.
    pub captured: Box<[StringId]>,
    /// In order of declaration.
    pub locals: Box<[Local]>,
    pub templates: Box<[Template]>,
    /// Both are 0 for a main chunk.
    pub first_line: u32,
    pub last_line: u32,
    /// What the source calls it, such as `Vector:each`, for reports.
    pub name: Option<StringId>,
    /// What a dump needs in order to compile it again.
    pub definition: Definition,
}

/// What it takes, beside the names of its upvalues, to parse a function again without the text around it.
#[derive(Debug, Default)]
pub struct Definition {
    /// Its text, from the opening parenthesis to `end`. For a main chunk, the whole source.
    pub text: Range<usize>,
    /// The line on which that text starts.
    pub line: u32,
    /// Whether it has an implicit `self`.
    pub is_method: bool,
    /// The compile-time constants of enclosing functions that it uses.
    pub constants: Box<[(StringId, Constant)]>,
}

#[derive(Debug, Clone, Copy)]
pub struct Upvalue {
    pub name: StringId,
    pub source: Capture,
}

/// Where a new closure finds an upvalue's cell, in the function that makes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    /// In `register`; `variable` indexes that function's [`Function::captured`].
    Local { register: u8, variable: u32 },
    /// Among its own upvalues. The upvalues of a chunk's main function, which `load` supplies, are these too.
    Upvalue(u8),
}

/// A local variable, in scope for the instructions `start..end`. A captured one enters its scope just before its
/// `NewCell`, so for a moment its register holds the value itself.
#[derive(Debug, Clone, Copy)]
pub struct Local {
    pub name: StringId,
    pub register: u8,
    pub start: u32,
    pub end: u32,
    /// Its index in [`Function::captured`].
    pub captured: Option<u32>,
}

/// A function with more constructors than this is a data file, and each of them runs once.
pub const DATA_TEMPLATES: usize = 256;

/// What a table constructor is known to hold.
#[derive(Debug)]
pub struct Template {
    /// Distinct short string keys, in source order.
    pub fields: Box<[StringId]>,
    /// The number of positional items, without a trailing call or `...`.
    pub items: u32,
}

//! Functions, places and operations in the script's own terms.

use crate::bytecode::{Chunk, Family, Function, Instr, Op, short_name};
use crate::jit::policy::FunctionInfo;
use crate::jit::record::{Frame, Step};
use crate::runtime::{Instruction, Profile, Visibility};
use crate::stats::Position;
use crate::syntax;
use std::collections::BTreeMap;

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Unlike in error messages, a path is never shortened.
pub fn file(chunk: &Chunk) -> String {
    chunk.name.strip_prefix(b"@").map_or_else(|| text(&short_name(&chunk.name)), text)
}

/// The text of a line, or as much of it as a report can show.
pub fn source(chunk: &Chunk, line: u32) -> String {
    const WIDEST: usize = 160;
    let index = line.checked_sub(1).filter(|_| !chunk.stripped);
    let line =
        index.and_then(|index| syntax::lines(&chunk.source).nth(index as usize)).unwrap_or_default().trim_ascii();
    text(&line[..line.len().min(WIDEST)])
}

pub fn instr(step: &Step) -> Instr {
    step.frame.function.function.code[step.index as usize]
}

/// One instruction, of a function that may have died.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub chunk: &'a Chunk,
    pub function: &'a Function,
    pub index: usize,
    pub is_script: bool,
}

impl<'a> Spot<'a> {
    pub fn within(info: &'a FunctionInfo, index: usize) -> Spot<'a> {
        Spot { chunk: &info.chunk, function: &info.function, index, is_script: info.visibility == Visibility::Script }
    }

    pub fn at(Instruction { chunk, function, index }: &'a Instruction) -> Spot<'a> {
        Spot { chunk, function, index: *index, is_script: true }
    }

    /// A step, and then the calls that it is inlined in.
    pub fn chain(step: &'a Step) -> impl Iterator<Item = Spot<'a>> {
        let call = |frame: &'a Frame| {
            let (link, caller) = frame.caller.as_ref()?;
            Some(Spot::within(&caller.function, caller.function.index_of(link.site())))
        };
        std::iter::once(Spot::within(&step.frame.function, step.index as usize))
            .chain(step.frame.chain().map_while(call))
    }

    /// A step, or the script's call that led to it if it is inside the library.
    pub fn of(step: &'a Step) -> Spot<'a> {
        let own = Spot::within(&step.frame.function, step.index as usize);
        Spot::chain(step).find(|spot| spot.is_script).unwrap_or(own)
    }

    pub fn position(self) -> Position {
        match self.is_script {
            true => Position { file: file(self.chunk), line: self.function.lines[self.index] },
            false => Position { file: "[library]".into(), line: 0 },
        }
    }

    /// The text of its line.
    pub fn source(self) -> String {
        source(self.chunk, self.position().line)
    }

    pub fn function_name(self) -> String {
        match self.function.name {
            _ if !self.is_script => "library function".into(),
            Some(name) => text(&self.chunk.strings[name as usize]),
            None if self.function.first_line == 0 => "main chunk".into(),
            None => format!("function <{}:{}>", file(self.chunk), self.function.first_line),
        }
    }
}

pub fn position(step: &Step) -> Position {
    Spot::of(step).position()
}

pub fn function(info: &FunctionInfo) -> String {
    Spot::within(info, 0).function_name()
}

/// Where a function is defined.
pub fn definition(info: &FunctionInfo) -> Position {
    Spot::within(info, 0).position()
}

/// The lines of each file. Of chunks that share a name, the first is taken.
pub fn sources(profiles: &[Profile]) -> BTreeMap<String, Vec<String>> {
    let mut sources = BTreeMap::new();
    for chunk in profiles.iter().map(|profile| &profile.chunk).filter(|chunk| !chunk.stripped) {
        sources.entry(file(chunk)).or_insert_with(|| syntax::lines(&chunk.source).map(text).collect());
    }
    sources
}

/// The kind of operation that reports group an instruction's exits under.
pub fn operation(op: Op) -> &'static str {
    match (op, op.family()) {
        (Op::Negate | Op::Complement, _) | (_, Family::Binary(_)) => "arithmetic",
        (Op::Jump | Op::JumpIf | Op::JumpIs | Op::Not, _) | (_, Family::Branch(_) | Family::Compare(_)) => "condition",
        (Op::Length, _) | (_, Family::Get) => "table read",
        (Op::NewTable | Op::NewData | Op::InitField | Op::SetList | Op::ClassLiteral, _) | (_, Family::Set) => {
            "table write"
        }
        (Op::Concat, _) => "concatenation",
        (Op::Loop | Op::ForPrep | Op::ForLoop | Op::IterPrep | Op::IterCall | Op::IterLoop, _) => "loop",
        (Op::Call | Op::TailCall | Op::ProtectedCall | Op::Vararg, _) => "call",
        (Op::Enter | Op::EnterVararg | Op::EnterLibrary, _) => "call",
        (Op::Return | Op::Return0 | Op::Return1 | Op::ReturnTrue | Op::Unwind, _) => "return",
        (Op::Resume | Op::Yield, _) => "coroutine",
        _ => "variable",
    }
}

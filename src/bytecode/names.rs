//! Recovers source names from bytecode, for error messages, the debug library and reports.
//!
//! A local's name is on record. A temporary is named after the instruction that wrote it, provided that no jump
//! can have skipped that instruction: the value of `a.x or b.y` has no name.

use super::{Arith, Chunk, Family, Function, Instr, Op, Relation, StringId};

/// Where a value came from, in the reference's words: `global 'print'`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin<'a> {
    pub kind: &'static str,
    pub name: &'a [u8],
}

fn origin<'a>(kind: &'static str, name: &'a (impl AsRef<[u8]> + ?Sized)) -> Option<Origin<'a>> {
    Some(Origin { kind, name: name.as_ref() })
}

/// A chunk's name as messages show it, in at most 59 bytes.
pub fn short_name(name: &[u8]) -> Vec<u8> {
    short_name_parts(name).concat()
}

/// The same, as what comes before, a part of the name, and what comes after.
pub fn short_name_parts(name: &[u8]) -> [&[u8]; 3] {
    const ROOM: usize = 59;
    const TEXT_ROOM: usize = ROOM - r#"[string "..."]"#.len();
    let name = &name[..memchr::memchr(0, name).unwrap_or(name.len())];
    match name {
        [b'=', label @ ..] => [b"", &label[..label.len().min(ROOM)], b""],
        [b'@', path @ ..] if path.len() <= ROOM => [b"", path, b""],
        [b'@', path @ ..] => [b"...", &path[path.len() - (ROOM - 3)..], b""],
        text => {
            let shown = memchr::memchr(b'\n', text).unwrap_or(text.len()).min(TEXT_ROOM);
            [b"[string \"", &text[..shown], if shown < text.len() || shown == TEXT_ROOM { b"...\"]" } else { b"\"]" }]
        }
    }
}

/// Names the value that `register` holds just before the instruction at `pc`.
pub fn describe_register<'a>(chunk: &'a Chunk, function: &'a Function, pc: usize, register: u8) -> Option<Origin<'a>> {
    Names { chunk, function }.origin(pc, register)
}

/// Names the function that the instruction at `pc` calls, whether in so many words or as a metamethod.
pub fn describe_call<'a>(chunk: &'a Chunk, function: &'a Function, pc: usize) -> Option<Origin<'a>> {
    let instr = function.code.get(pc)?;
    match instr.op {
        Op::Call | Op::TailCall => describe_register(chunk, function, pc, instr.a),
        Op::IterCall => origin("for iterator", "for iterator"),
        op => origin("metamethod", event(op)?),
    }
}

/// The expression whose value `register` holds just before the instruction at `pc`, such as `body.vx`.
pub fn describe_expression(chunk: &Chunk, function: &Function, pc: usize, register: u8) -> Option<String> {
    const MAX_DEPTH: u32 = 4;
    Names { chunk, function }.expression(pc, register, MAX_DEPTH)
}

/// The name of the metamethod that an opcode may call, without its underscores.
fn event(op: Op) -> Option<&'static str> {
    Some(match (op, op.family()) {
        (Op::Negate, _) => "unm",
        (Op::Complement, _) => "bnot",
        (Op::Length, _) => "len",
        (Op::Concat, _) => "concat",
        (Op::Close, _) => "close",
        (_, Family::Get) => "index",
        (_, Family::Set) => "newindex",
        (_, Family::Branch(relation) | Family::Compare(relation)) => match relation {
            Relation::Eq => "eq",
            Relation::Lt | Relation::Gt => "lt",
            Relation::Le | Relation::Ge => "le",
        },
        (_, Family::Binary(op)) => match op {
            Arith::Add => "add",
            Arith::Sub => "sub",
            Arith::Mul => "mul",
            Arith::Mod => "mod",
            Arith::Pow => "pow",
            Arith::Div => "div",
            Arith::FloorDiv => "idiv",
            Arith::And => "band",
            Arith::Or => "bor",
            Arith::Xor => "bxor",
            Arith::Shl => "shl",
            Arith::Shr => "shr",
        },
        (_, Family::Other) => return None,
    })
}

/// What gave a register its value.
enum Source<'a> {
    Local(&'a [u8]),
    Written(usize, Instr),
}

struct Names<'a> {
    chunk: &'a Chunk,
    function: &'a Function,
}

impl<'a> Names<'a> {
    fn string(&self, id: impl Into<u64>) -> &'a [u8] {
        &self.chunk.strings[id.into() as usize]
    }

    fn local(&self, name: StringId) -> Option<Source<'a>> {
        (!self.chunk.stripped).then(|| Source::Local(self.string(name)))
    }

    fn upvalue(&self, index: u8) -> &'a [u8] {
        if self.chunk.stripped { b"?" } else { self.string(self.function.upvalues[usize::from(index)].name) }
    }

    /// Follows copies back to a local or to the instruction that made the value.
    fn source(&self, mut pc: usize, mut register: u8) -> Option<Source<'a>> {
        loop {
            let mut locals = self.function.locals.iter();
            let local =
                locals.find(|local| local.register == register && (local.start..local.end).contains(&(pc as u32)));
            if let Some(source) = local.and_then(|local| self.local(local.name)) {
                return Some(source);
            }
            pc = self.last_write(pc, register)?;
            let instr = self.function.code[pc];
            match instr.op {
                Op::GetCell => return self.local(self.function.captured[instr.d as usize]),
                Op::Move if instr.b < instr.a => register = instr.b,
                Op::GetMethod if register != instr.a => register = instr.b,
                _ => return Some(Source::Written(pc, instr)),
            }
        }
    }

    fn last_write(&self, pc: usize, register: u8) -> Option<usize> {
        let code = self.function.code.get(..pc)?;
        let write = code.iter().rposition(|instr| instr.writes().contains(&register.into()))?;
        let skips = |(from, instr): (usize, &Instr)| instr.target(from).is_some_and(|to| write < to && to <= pc);
        (!code[..write].iter().enumerate().any(skips)).then_some(write)
    }

    fn constant_string(&self, pc: usize, register: u8) -> Option<&'a [u8]> {
        match self.source(pc, register)? {
            Source::Written(_, Instr { op: Op::LoadStr, k, .. }) => Some(self.string(k)),
            _ => None,
        }
    }

    /// Whether a `Get` instruction indexes a variable called `_ENV`.
    fn reads_global(&self, pc: usize, instr: Instr) -> bool {
        let table = match instr.op {
            Op::GetGlobal => self.upvalue(instr.b),
            _ => match self.source(pc, instr.b) {
                Some(Source::Local(name)) => name,
                Some(Source::Written(_, Instr { op: Op::GetUpvalue, b, .. })) => self.upvalue(b),
                _ => return false,
            },
        };
        table == b"_ENV"
    }

    fn origin(&self, pc: usize, register: u8) -> Option<Origin<'a>> {
        let (pc, instr) = match self.source(pc, register)? {
            Source::Local(name) => return origin("local", name),
            Source::Written(pc, instr) => (pc, instr),
        };
        let field = |name: &'a [u8]| origin(if self.reads_global(pc, instr) { "global" } else { "field" }, name);
        match instr.op {
            Op::LoadStr => origin("constant", self.string(instr.k)),
            Op::GetUpvalue => origin("upvalue", self.upvalue(instr.b)),
            Op::GetMethod => origin("method", self.string(instr.k)),
            Op::GetGlobal | Op::GetField => field(self.string(instr.k)),
            // The reference has a special instruction, and so a special name, for the indices that fit in a byte.
            Op::GetItem if instr.k <= 255 => origin("field", "integer index"),
            Op::GetItem => field(b"?"),
            Op::GetIndex => match self.constant_string(pc, instr.c) {
                // Only a method with a long name is looked up in the register after its destination.
                Some(name) if instr.b == instr.a + 1 => origin("method", name),
                name => field(name.unwrap_or(b"?")),
            },
            _ => None,
        }
    }

    fn expression(&self, pc: usize, register: u8, depth: u32) -> Option<String> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (pc, instr) = match self.source(pc, register)? {
            Source::Local(name) => return Some(text(name)),
            Source::Written(pc, instr) => (pc, instr),
        };
        let part = |register| self.expression(pc, register, depth.checked_sub(1)?);
        let part_or_gap = |register| part(register).unwrap_or_else(|| "(...)".into());
        let name = || text(self.string(instr.k));
        Some(match instr.op {
            Op::LoadInt => (instr.k as i64).to_string(),
            Op::LoadStr => format!("{:?}", name()),
            Op::GetUpvalue => text(self.upvalue(instr.b)),
            Op::GetGlobal | Op::GetField if self.reads_global(pc, instr) => name(),
            Op::GetGlobal => format!("{}.{}", text(self.upvalue(instr.b)), name()),
            Op::GetField => format!("{}.{}", part_or_gap(instr.b), name()),
            Op::GetMethod => format!("{}:{}", part_or_gap(instr.b), name()),
            Op::GetItem => format!("{}[{}]", part(instr.b)?, instr.k as i64),
            Op::GetIndex => format!("{}[{}]", part(instr.b)?, part(instr.c).as_deref().unwrap_or("...")),
            Op::Length => format!("#{}", part(instr.b)?),
            Op::Call => format!("{}()", part(instr.a)?),
            _ => return None,
        })
    }
}

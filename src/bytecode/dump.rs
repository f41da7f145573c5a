//! Binary chunks, as `string.dump` makes them and `load` reads them.
//!
//! A dump holds the function's source text, and loading compiles it again. So the bytecode is free to change
//! between releases, and no crafted chunk can hand the interpreter code that the compiler did not write.
//! A VM that still has the compiled chunk need not do that: see [`Dumps`].
//!
//! ```text
//! | Lua 5.4's header | version | length of the body | body | checksum of the body |
//! ```
//!
//! Numbers are eight bytes, least significant first, and a string is its length and then its bytes.

use super::{Chunk, Function, StringId, Workshop};
use crate::syntax::tree::Constant;
use crate::syntax::{Interner, Number, Surroundings};
use std::rc::{Rc, Weak};

/// The parts of Lua 5.4's header, each with the complaint about a chunk that differs there.
const HEADER: [(&[u8], &str); 10] = [
    (b"\x1bLua", "not a binary chunk"),
    (&[0x54], "version mismatch"),
    (&[0], "format mismatch"),
    (b"\x19\x93\r\n\x1a\n", "corrupted chunk"),
    (&[4], "Instruction size mismatch"),
    (&[8], "lua_Integer size mismatch"),
    (&[8], "lua_Number size mismatch"),
    (&0x5678i64.to_le_bytes(), "integer format mismatch"),
    (&370.5f64.to_le_bytes(), "float format mismatch"),
    (&[VERSION], "not a chunk of this implementation"),
];

/// The reference has its main function's number of upvalues here, which is seldom this large.
const VERSION: u8 = 0xf1;
/// A few bytes may claim to start on any line, and must not cost gigabytes for that.
const MAX_BLANK_LINES: u32 = 1 << 16;
const CORRUPTED: &str = "corrupted chunk";

/// The kinds of constant.
const NIL: u64 = 0;
const BOOL: u64 = 1;
const INT: u64 = 2;
const FLOAT: u64 = 3;
const STRING: u64 = 4;

/// Serialises a function of `chunk`. A stripped dump loads without the chunk's name, lines or variable names.
pub fn dump(chunk: &Chunk, function: &Function, strip: bool) -> Vec<u8> {
    seal(&[&description(chunk, function, strip), &chunk.source[function.definition.text.clone()]])
}

/// The dump whose body has these parts.
fn seal(parts: &[&[u8]]) -> Vec<u8> {
    let length = parts.iter().map(|part| part.len()).sum::<usize>();
    let mut out = Writer(Vec::with_capacity(length + 64));
    HEADER.iter().for_each(|(bytes, _)| out.0.extend(*bytes));
    out.number(length as u64);
    parts.iter().for_each(|part| out.0.extend(*part));
    out.number(checksum(&out.0[out.0.len() - length..]));
    out.0
}

/// The body of a dump, up to the bytes of the function's text.
fn description(chunk: &Chunk, function: &Function, strip: bool) -> Vec<u8> {
    let (definition, strip) = (&function.definition, strip || chunk.stripped);
    let string = |id: StringId| chunk.strings.get(id);
    let mut body = Writer(Vec::with_capacity(chunk.name.len() + 256));
    body.number(strip);
    body.string(if strip { b"=?" } else { &chunk.name });
    body.string(function.name.filter(|_| !strip).map_or(b"", string));
    body.number(function.first_line);
    body.number(definition.is_method);
    body.number(function.upvalues.len() as u64);
    for upvalue in &function.upvalues {
        body.string(string(upvalue.name));
    }
    body.number(definition.constants.len() as u64);
    for &(name, constant) in &definition.constants {
        body.string(string(name));
        body.constant(chunk, constant);
    }
    body.number(definition.line);
    body.number(definition.text.len() as u64);
    body.0
}

/// Loads a dump. Its function becomes the chunk's `main`. `name` is only for the error message.
pub fn undump(bytes: &[u8], name: &[u8]) -> Result<Chunk, Vec<u8>> {
    Reader(bytes).body().and_then(|mut body| body.chunk(&mut Workshop::default())).map_err(|fault| {
        let name = match name {
            [b'@' | b'=', rest @ ..] => rest,
            [0x1b, ..] => b"binary string",
            _ => name,
        };
        [name, b": bad binary format (", fault.as_bytes(), b")"].concat()
    })
}

/// Knows the chunks behind a few recent dumps, for as long as something else keeps those chunks alive. Dumping a
/// function and loading it is how Lua copies one, and then there is nothing to compile.
#[derive(Default)]
pub struct Dumps([(u64, Weak<Chunk>); 32]);

impl Dumps {
    /// Notes that `bytes` may be the dump of the whole of `chunk`.
    pub fn remember(&mut self, bytes: &[u8], chunk: &Rc<Chunk>) {
        let key = Dumps::key(bytes);
        self.0[key as usize % self.0.len()] = (key, Rc::downgrade(chunk));
    }

    /// A chunk whose dump is `bytes`. The checksum only says where to look: every byte is compared.
    pub fn recall(&self, bytes: &[u8]) -> Option<Rc<Chunk>> {
        let key = Dumps::key(bytes);
        let (known, chunk) = &self.0[key as usize % self.0.len()];
        let chunk = chunk.upgrade().filter(|_| *known == key)?;
        let text = Reader(bytes).body().ok()?.0.strip_prefix(&description(&chunk, &chunk.main, false)[..])?;
        (*text == chunk.source[chunk.main.definition.text.clone()]).then_some(chunk)
    }

    fn key(bytes: &[u8]) -> u64 {
        bytes.last_chunk().map_or(0, |&checksum| u64::from_le_bytes(checksum))
    }
}

/// Mixes in eight bytes at a time. Each step can be undone, so damage to one word always shows.
fn checksum(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word)).chain(rest.iter().map(|&byte| byte.into()));
    words.fold(1, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29))
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: impl Into<u64>) {
        self.0.extend(number.into().to_le_bytes());
    }

    fn string(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn constant(&mut self, chunk: &Chunk, constant: Constant) {
        let (kind, payload) = match constant {
            Constant::Nil => (NIL, 0),
            Constant::Bool(truth) => (BOOL, truth.into()),
            Constant::Number(Number::Int(int)) => (INT, int as u64),
            Constant::Number(Number::Float(float)) => (FLOAT, float.to_bits()),
            Constant::String(id) => {
                self.number(STRING);
                return self.string(&chunk.strings[id as usize]);
            }
        };
        self.number(kind);
        self.number(payload);
    }
}

struct Reader<'a>(&'a [u8]);

type Read<T> = Result<T, &'static str>;

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        self.0.split_off(..length).ok_or("truncated chunk")
    }

    fn number(&mut self) -> Read<u64> {
        Ok(u64::from_le_bytes(self.take(8)?.try_into().expect("eight bytes")))
    }

    fn line(&mut self) -> Read<u32> {
        i32::try_from(self.number()?).ok().map(i32::cast_unsigned).ok_or(CORRUPTED)
    }

    fn string(&mut self) -> Read<&'a [u8]> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn constant(&mut self, strings: &mut Interner) -> Read<Constant> {
        Ok(match self.number()? {
            NIL => self.number().map(|_| Constant::Nil)?,
            BOOL => Constant::Bool(self.number()? != 0),
            INT => Constant::Number(Number::Int(self.number()? as i64)),
            FLOAT => Constant::Number(Number::Float(f64::from_bits(self.number()?))),
            STRING => Constant::String(strings.intern(self.string()?)),
            _ => return Err(CORRUPTED),
        })
    }

    /// Checks everything around the body.
    fn body(mut self) -> Read<Reader<'a>> {
        for (expected, complaint) in HEADER {
            if self.take(expected.len())? != expected {
                return Err(complaint);
            }
        }
        let body = self.string()?;
        if self.number()? == checksum(body) { Ok(Reader(body)) } else { Err(CORRUPTED) }
    }

    fn chunk(&mut self, workshop: &mut Workshop) -> Read<Chunk> {
        let (stripped, chunk_name, strings) = (self.number()? != 0, self.string()?.to_vec(), workshop.begin());
        let name = Some(self.string()?).filter(|name| !name.is_empty()).map(|name| strings.intern(name));
        let (first_line, is_method) = (self.line()?, self.number()? != 0);
        let upvalues = &(0..self.number()?).map(|_| Ok(strings.intern(self.string()?))).collect::<Read<Vec<_>>>()?;
        let constants = &(0..self.number()?)
            .map(|_| Ok((strings.intern(self.string()?), self.constant(strings)?)))
            .collect::<Read<Vec<_>>>()?;
        // Blank lines put the text back on the lines where it stood, so that reports can quote it.
        let (lines_before, text) = (self.line()?.saturating_sub(1), self.string()?);
        let blank_lines = lines_before.min(MAX_BLANK_LINES);
        let source = [&vec![b'\n'; blank_lines as usize], text].concat();
        let lines_before = lines_before - blank_lines;
        let surroundings = Surroundings { first_line, lines_before, is_method, upvalues, constants };
        let mut chunk = workshop.compile_in(&surroundings, source, chunk_name).or(Err(CORRUPTED))?;
        Rc::get_mut(&mut chunk.main).expect("the chunk is new").name = name;
        Ok(Chunk { stripped, ..chunk })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checksum is mended, so that the damage reaches the reader and the compiler, which verifies its output.
    #[test]
    fn damaged_dumps_are_refused_or_compiled() {
        let source = "local a, k <const>, s <const> = 1, 2.5, 'x'\nlocal t <const> = true\nlocal b
                      function a:m(x, ...) for i = 1, k do b = { i, s, t, self, ... } end return function() return a, x end end";
        let chunk = crate::bytecode::compile(source.into(), "=sample".into()).unwrap();
        let dumps = [dump(&chunk, &chunk.main, true), dump(&chunk, &chunk.main.children[0], false)];
        let (mut random, mut loaded) = (fastrand::Rng::with_seed(1), 0);
        for sound in dumps.iter().cycle().take(20_000) {
            let mut body = Reader(sound).body().unwrap().0.to_vec();
            let (at, other) = (random.usize(..body.len()), random.usize(..body.len()));
            match random.u8(..4) {
                0 => body[at] = random.u8(..),
                1 => body[at] ^= 1,
                2 => body.swap(at, other),
                _ => _ = body.remove(at),
            }
            match undump(&seal(&[&body]), b"=sample") {
                Ok(chunk) => loaded += u32::from(undump(&dump(&chunk, &chunk.main, false), b"").is_ok()),
                Err(message) => assert!(message.starts_with(b"sample: bad binary format")),
            }
        }
        assert!((1000..19_000).contains(&loaded), "{loaded} were loaded");
    }
}

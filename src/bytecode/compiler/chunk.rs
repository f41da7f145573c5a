//! Compiles a chunk, one function at a time, as the parser finishes each.

use super::{Compiler, Draft};
use crate::bytecode::{Chunk, Function, arith, short_name, verify};
use crate::syntax::tree::{self, Arith, Place};
use crate::syntax::{self, Backend, Interner, Number, Strings, Surroundings};
use bumpalo::Bump;
use std::rc::Rc;

/// After a source that is longer than this, the memory is given back.
const LONG_SOURCE: usize = 1 << 14;

/// Compiles a main chunk: a function with `...` whose one upvalue is `_ENV`. An error is Lua's message.
pub fn compile(source: Vec<u8>, name: Vec<u8>) -> Result<Chunk, Vec<u8>> {
    Workshop::default().compile(source, name)
}

/// The memory that compiling needs. Whoever compiles many chunks keeps one, and then allocates only the results.
#[derive(Default)]
pub struct Workshop {
    parser: syntax::Workspace,
    output: Output,
}

#[derive(Default)]
struct Output {
    draft: Draft,
    /// The functions that wait for the one around them.
    finished: Vec<Rc<Function>>,
    /// Where the registers first ran out.
    overflow: Option<Place>,
}

impl Backend for Output {
    fn fold(&self, op: Arith, left: Number, right: Number) -> Option<Number> {
        arith::apply(op, left, right)
    }

    fn function(&mut self, tree: &tree::Function, strings: &Strings, arena: &Bump) {
        let children = self.finished.drain(self.finished.len() - tree.declared.children..).collect();
        let (function, overflow) = Compiler::run(tree, children, strings, arena, &mut self.draft);
        self.overflow = self.overflow.into_iter().chain(overflow).min_by_key(|place| place.next_token);
        self.finished.push(function);
    }
}

impl Workshop {
    /// Like [`compile`].
    pub fn compile(&mut self, source: Vec<u8>, name: Vec<u8>) -> Result<Chunk, Vec<u8>> {
        let upvalues = &[self.begin().intern(b"_ENV")];
        self.compile_in(&Surroundings { upvalues, ..Surroundings::default() }, source, name)
    }

    /// Starts a chunk. Returns the place for the strings of its surroundings.
    pub(in crate::bytecode) fn begin(&mut self) -> &mut Interner {
        self.output.finished.clear();
        self.parser.interner.clear();
        &mut self.parser.interner
    }

    pub(in crate::bytecode) fn compile_in(
        &mut self,
        surroundings: &Surroundings,
        source: Vec<u8>,
        name: Vec<u8>,
    ) -> Result<Chunk, Vec<u8>> {
        let main = self.translate(surroundings, &source);
        let data = self.parser.data.take();
        let strings = if source.len() > LONG_SOURCE {
            std::mem::take(self).parser.interner.strings
        } else {
            self.parser.interner.strings.clone()
        };
        match main.map_err(|error| (error.line, error.message)) {
            Ok(main) => Ok(Chunk { name, source, strings, data, main, stripped: false }),
            Err((Some(line), message)) => Err([short_name(&name), format!(":{line}: ").into_bytes(), message].concat()),
            Err((None, message)) => Err(message),
        }
    }

    fn translate(&mut self, surroundings: &Surroundings, source: &[u8]) -> syntax::Result<Rc<Function>> {
        self.output.overflow = None;
        self.parser.parse(source, surroundings, &mut self.output)?;
        if let Some(place) = self.output.overflow {
            return Err(syntax::Error::at(source, place, "function or expression needs too many registers"));
        }
        let main = self.output.finished.pop().expect("the parser has handed over a function");
        debug_assert_eq!(verify(&main), Ok(()));
        Ok(main)
    }
}

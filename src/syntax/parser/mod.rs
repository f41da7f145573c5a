//! A recursive-descent parser. This file has its entry point and its handling of tokens.

mod data;
mod expression;
mod scope;
mod statement;

use super::lexer::Lexer;
use super::token::Token;
use super::tree::{Arith, Constant, Field, Function, List, Place};
use super::{Data, Error, Interner, Number, Result, StringId, Strings};
use bumpalo::Bump;
use scope::Scopes;

/// The reference allows 200 nested C calls, and has used three by the time a script's `load` starts parsing.
const MAX_DEPTH: u32 = 197;

/// What the parser hands its work to.
pub trait Backend {
    /// Computes an operator on two constants, or declines because it would raise an error.
    fn fold(&self, op: Arith, left: Number, right: Number) -> Option<Number>;

    /// Takes a function as soon as it ends, and so after all that stand in it. The arena may be used as scratch.
    fn function(&mut self, tree: &Function, strings: &Strings, arena: &Bump);
}

/// What a function's text relies on and does not say. Its strings are in the [`Workspace`].
#[derive(Debug, Default)]
pub struct Surroundings<'s> {
    /// The line of its `function` keyword, or 0 for a main chunk, which has no parameter list and no `end`.
    pub first_line: u32,
    /// How many lines come before the text.
    pub lines_before: u32,
    pub is_method: bool,
    pub upvalues: &'s [StringId],
    pub constants: &'s [(StringId, Constant)],
}

/// The parser's memory. It serves one chunk after another, so that a short one costs no allocation.
#[derive(Default)]
pub struct Workspace {
    pub interner: Interner,
    pub data: Data,
    scopes: Scopes,
    /// Those that no function is using.
    arenas: Vec<Bump>,
}

impl Workspace {
    /// Parses a main chunk, or the [text](Function::text) of one function.
    pub fn parse(&mut self, source: &[u8], surroundings: &Surroundings, backend: &mut dyn Backend) -> Result<()> {
        if i32::try_from(source.len()).is_err() {
            return Err(Error::new(None, "chunk is too large"));
        }
        let Workspace { interner, data, scopes, arenas } = self;
        // This parser only starts the one for the outermost function, and needs no room of its own.
        let (environment, arena) = (interner.intern(b"_ENV"), &Bump::new());
        let lexer = &mut Lexer::new(source, surroundings.lines_before + 1, interner);
        lexer.advance()?;
        scopes.restart(surroundings.upvalues, surroundings.constants);
        let fields = List::new_in(arena);
        let mut parser = Parser {
            arena,
            fields,
            lexer,
            data,
            tried_to: 0,
            single_tables: 0,
            scopes,
            arenas,
            backend,
            depth: 0,
            environment,
        };
        parser.function(surroundings.first_line, surroundings.is_method)?;
        parser.expect(Token::Eof)
    }
}

/// Parses one function.
struct Parser<'a, 's> {
    arena: &'a Bump,
    /// Those of the constructors being parsed. They wait here so that each gets no more than its exact size.
    fields: List<'a, Field<'a>>,
    lexer: &'a mut Lexer<'s>,
    data: &'a mut Data,
    /// How far a constructor was read that turned out not to be data.
    tried_to: usize,
    /// How many constructors there have been that run at most once.
    single_tables: usize,
    scopes: &'a mut Scopes,
    arenas: &'a mut Vec<Bump>,
    backend: &'a mut dyn Backend,
    depth: u32,
    /// The name `_ENV`.
    environment: StringId,
}

impl<'a, 's> Parser<'a, 's> {
    /// Has `parse` work in an arena that is emptied afterwards.
    fn in_new_arena<T>(&mut self, parse: impl FnOnce(Parser<'_, 's>) -> T) -> T {
        let mut own = self.arenas.pop().unwrap_or_default();
        let (arena, fields, depth, environment) = (&own, List::new_in(&own), self.depth, self.environment);
        let Parser { lexer, data, scopes, arenas, backend, .. } = self;
        let result = parse(Parser {
            arena,
            fields,
            lexer,
            data,
            tried_to: 0,
            single_tables: 0,
            scopes,
            arenas,
            backend: *backend,
            depth,
            environment,
        });
        own.reset();
        self.arenas.push(own);
        result
    }

    /// An empty list, with the room that most need.
    #[inline(always)]
    fn new_list<T>(&self) -> List<'a, T> {
        List::with_capacity_in(2, self.arena)
    }

    /// A list that starts with `first`.
    #[inline(always)]
    fn list<T>(&self, first: T) -> List<'a, T> {
        let mut list = self.new_list();
        list.push(first);
        list
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        self.lexer.advance()
    }

    #[inline(always)]
    fn place(&self) -> Place {
        self.lexer.place()
    }

    #[inline(always)]
    fn at(&self, token: Token) -> bool {
        self.lexer.token == token
    }

    #[inline(always)]
    fn accept(&mut self, token: Token) -> Result<bool> {
        let found = self.at(token);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    #[inline(always)]
    fn expect(&mut self, token: Token) -> Result<()> {
        if self.at(token) { self.advance() } else { Err(self.missing(token, None)) }
    }

    /// Expects the token that closes the `opener` on `line`.
    #[inline(always)]
    fn expect_closing(&mut self, closer: Token, opener: Token, line: u32) -> Result<()> {
        if self.at(closer) { self.advance() } else { Err(self.missing(closer, Some((opener, line)))) }
    }

    #[cold]
    fn missing(&self, token: Token, opener: Option<(Token, u32)>) -> Box<Error> {
        let opener = opener.filter(|&(_, line)| line != self.lexer.line);
        let purpose = opener.map(|(opener, line)| format!(" (to close {} at line {line})", opener.describe()));
        self.error(&format!("{} expected{}", token.describe(), purpose.unwrap_or_default()))
    }

    fn name(&mut self) -> Result<StringId> {
        if !self.at(Token::Name) {
            return Err(self.error("<name> expected"));
        }
        let name = self.lexer.string;
        self.advance()?;
        Ok(name)
    }

    /// The text of a name, which is ASCII.
    fn text(&self, name: StringId) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.lexer.interner.strings.get(name))
    }

    /// An error that quotes the current token.
    #[cold]
    fn error(&self, message: &str) -> Box<Error> {
        self.lexer.error_near(message)
    }

    /// Counts one more level of nesting. The caller takes it off again.
    #[inline(always)]
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::new(None, "C stack overflow")) } else { Ok(()) }
    }
}

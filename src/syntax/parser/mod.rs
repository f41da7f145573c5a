//! A recursive-descent parser. This file has its entry point and its handling of tokens.

mod expression;
mod scope;
mod statement;

use super::lexer::Lexer;
use super::token::{Lexeme, Token};
use super::tree::{Arith, Constant, Field, Function, List, Place};
use super::{Error, Number, Result, StringId, Strings};
use bumpalo::Bump;
use scope::Scope;

/// The reference allows 200 nested C calls, and has used three by the time a script's `load` starts parsing.
const MAX_DEPTH: u32 = 197;

/// Computes an operator on two constants, or declines because it would raise an error.
pub type Fold = fn(Arith, Number, Number) -> Option<Number>;

/// What a function's text relies on and does not say.
#[derive(Debug, Default)]
pub struct Surroundings {
    /// The table that the names below are in. The text's own strings are added to it.
    pub strings: Strings,
    /// The line of its `function` keyword, or 0 for a main chunk, which has no parameter list and no `end`.
    pub first_line: u32,
    /// How many lines come before the text.
    pub lines_before: u32,
    pub is_method: bool,
    pub name: Option<StringId>,
    pub upvalues: Vec<StringId>,
    pub constants: Vec<(StringId, Constant)>,
}

impl Surroundings {
    pub fn of_main_chunk() -> Surroundings {
        let mut strings = Strings::default();
        let upvalues = vec![strings.intern(b"_ENV")];
        Surroundings { strings, upvalues, ..Surroundings::default() }
    }
}

/// Parses a main chunk, or the [text](Function::text) of one function.
pub fn parse<'a>(
    arena: &'a Bump,
    source: &'a [u8],
    surroundings: Surroundings,
    fold: Fold,
) -> Result<(&'a Function<'a>, Strings)> {
    if i32::try_from(source.len()).is_err() {
        return Err(Error::new(None, "chunk is too large"));
    }
    let Surroundings { mut strings, first_line, lines_before, is_method, name, upvalues, constants } = surroundings;
    let environment = strings.intern(b"_ENV");
    let mut lexer = Lexer::new(source, lines_before + 1, strings);
    let current = lexer.scan()?;
    let scope = Scope::around(arena, &upvalues, &constants);
    let mut parser = Parser {
        arena,
        fields: Vec::new(),
        lexer,
        current,
        ahead: None,
        last_line: 1,
        depth: 0,
        scope,
        outer: List::with_capacity_in(2, arena),
        environment,
        fold,
    };
    let function = if first_line == 0 { parser.main_chunk()? } else { parser.function(first_line, is_method, name)? };
    parser.expect(Token::Eof)?;
    parser.lexer.strings.finish();
    Ok((function, parser.lexer.strings))
}

struct Parser<'a> {
    arena: &'a Bump,
    /// Those of the constructors being parsed. They wait here so that the arena holds no more than their exact size.
    fields: Vec<Field<'a>>,
    lexer: Lexer<'a>,
    current: Lexeme,
    ahead: Option<Lexeme>,
    /// The line of the token before the current one.
    last_line: u32,
    depth: u32,
    /// The function being parsed.
    scope: Scope<'a>,
    /// The functions around it, outermost first.
    outer: List<'a, Scope<'a>>,
    /// The name `_ENV`.
    environment: StringId,
    fold: Fold,
}

impl<'a> Parser<'a> {
    /// A list that starts with `first`.
    #[inline(always)]
    fn list<T>(&self, first: T) -> List<'a, T> {
        let mut list = List::with_capacity_in(1, self.arena);
        list.push(first);
        list
    }

    fn advance(&mut self) -> Result<()> {
        self.last_line = self.current.line;
        self.current = match self.ahead.take() {
            Some(next) => next,
            None => self.lexer.scan()?,
        };
        Ok(())
    }

    fn look_ahead(&mut self) -> Result<Token> {
        Ok(self.ahead.insert(self.lexer.scan()?).token)
    }

    fn place(&self) -> Place {
        Place { line: self.last_line, next_token: self.current.start }
    }

    #[inline(always)]
    fn at(&self, token: Token) -> bool {
        std::mem::discriminant(&self.current.token) == std::mem::discriminant(&token)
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
        let Token::Name(name) = self.current.token else { return Err(self.error("<name> expected")) };
        self.advance()?;
        Ok(name)
    }

    /// The text of a name, which is ASCII.
    fn text(&self, name: StringId) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.lexer.strings.get(name))
    }

    /// An error that quotes the current token.
    #[cold]
    fn error(&self, message: &str) -> Box<Error> {
        self.lexer.error_near(&self.current, message)
    }

    /// Counts one more level of nesting. The caller takes it off again.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::new(None, "C stack overflow")) } else { Ok(()) }
    }
}

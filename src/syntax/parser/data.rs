//! Reads a table constructor straight into [`Data`](crate::syntax::Data), if it is data.
//!
//! That is only known at its end. So this tries, gives up at anything else, errors included, and puts the lexer back
//! for the real parser.

use super::{MAX_DEPTH, Parser};
use crate::syntax::Part;
use crate::syntax::token::Token;
use crate::syntax::tree::{ExprKind, Flat, List, Node};

/// A constructor with less text than this stays code, which a trace can see through,
const LONG_TEXT: usize = 1 << 12;
/// unless it comes after this many fields of the constructors around it, or this many constructors that run once.
const MANY: usize = 256;

impl<'a> Parser<'a, '_> {
    /// The constructor that starts here, if it is data.
    pub(super) fn data(&mut self) -> Option<Node<'a>> {
        let mark = self.lexer.mark();
        let runs_once = self.scopes.runs_once();
        self.single_tables += usize::from(runs_once);
        let is_among_many = self.fields.len() >= MANY || runs_once && self.single_tables > MANY;
        let least_end = self.lexer.start + if is_among_many { 0 } else { LONG_TEXT };
        // Inside a constructor that has been tried, nothing can get further than that one did.
        if least_end > if self.lexer.start < self.tried_to { self.tried_to } else { self.lexer.source.len() } {
            return None;
        }
        let (start, numbers, mut lines) = (self.data.parts.len(), self.data.numbers.len(), List::new_in(self.arena));
        if self.flat_table(&mut lines, self.depth).is_some() && self.lexer.start >= least_end {
            return Some(self.node(ExprKind::Flat(self.arena.alloc(Flat { start, lines: lines.into_bump_slice() }))));
        }
        self.tried_to = self.tried_to.max(self.lexer.start);
        self.data.parts.truncate(start);
        self.data.numbers.truncate(numbers);
        self.lexer.go_back(mark);
        None
    }

    /// Notes that the reference would have code on the line of the last token.
    #[inline(always)]
    fn note_line(&self, lines: &mut List<u32>) {
        if lines.last() != Some(&self.lexer.last_line) {
            lines.push(self.lexer.last_line);
        }
    }

    fn flat_table(&mut self, lines: &mut List<u32>, depth: u32) -> Option<()> {
        let (start, mut items, mut names, mut has_keys) = (self.data.parts.len(), 0, 0u8, false);
        self.data.parts.push(Part::End);
        self.note_line(lines);
        self.advance().ok().filter(|()| depth + 2 < MAX_DEPTH)?;
        while !self.at(Token::CloseBrace) {
            let key = self.flat_key()?;
            let is_table = self.at(Token::OpenBrace);
            if is_table { self.flat_table(lines, depth + 1) } else { self.flat_constant() }?;
            match key {
                Token::Name => names = names.saturating_add(1),
                Token::Number => has_keys = true,
                _ => items += 1,
            }
            if key != Token::Nil {
                self.note_line(lines);
            }
            let more = self.accept(Token::Comma).ok()? || self.accept(Token::Semicolon).ok()?;
            if key == Token::Nil && !is_table && !self.at(Token::CloseBrace) {
                self.note_line(lines);
            }
            if !more {
                break;
            }
        }
        // Whether an item or a numbered field wins a key depends on how code would store the items.
        self.accept(Token::CloseBrace).ok().filter(|&closed| closed && !(has_keys && items > 0))?;
        if items > 0 {
            self.note_line(lines);
        }
        self.data.parts[start] = Part::Table { items, names };
        self.data.parts.push(Part::End);
        Some(())
    }

    /// Reads what comes before a field's value. Gives `Name` for a string key, `Number`, or `Nil` for none.
    #[inline(always)]
    fn flat_key(&mut self) -> Option<Token> {
        let is_bracketed = self.accept(Token::OpenBracket).ok()?;
        let kind = if self.at(if is_bracketed { Token::String } else { Token::Name }) {
            self.data.parts.push(Part::Name(self.lexer.string));
            self.advance().ok().map(|()| Token::Name)?
        } else if is_bracketed {
            self.data.parts.push(Part::Key);
            self.flat_number().map(|()| Token::Number)?
        } else {
            return Some(Token::Nil);
        };
        let is_whole = (!is_bracketed || self.accept(Token::CloseBracket).ok()?) && self.accept(Token::Assign).ok()?;
        is_whole.then_some(kind)
    }

    #[inline(always)]
    fn flat_constant(&mut self) -> Option<()> {
        self.data.parts.push(match self.lexer.token {
            Token::True | Token::False => Part::Bool(self.at(Token::True)),
            Token::String => Part::String(self.lexer.string),
            _ => return self.flat_number(),
        });
        self.advance().ok()
    }

    #[inline(always)]
    fn flat_number(&mut self) -> Option<()> {
        let is_negative = self.accept(Token::Minus).ok()?;
        let number = self.at(Token::Number).then_some(self.lexer.number)?;
        self.data.push_number(if is_negative { number.negated() } else { number });
        self.advance().ok()
    }
}

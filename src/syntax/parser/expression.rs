//! Parses expressions by precedence climbing, and folds constants on the way.
//!
//! Folding cannot wait for the compiler: whether `local n <const> = 2 * 3` is a variable at all depends on it.

use super::Parser;
use super::scope::Meaning;
use crate::syntax::token::Token;
use crate::syntax::tree::*;
use crate::syntax::{Number, Result, StringId};

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    Concat,
    Logic { stops_on: bool },
}

const UNARY_PRECEDENCE: u8 = 11;

/// The operator that a token stands for between two operands, and how tightly it binds.
fn infix(token: Token) -> Option<(Infix, u8)> {
    let arith = |op| Infix::Binary(BinaryOp::Arith(op));
    let compare = |relation, expected| Infix::Binary(BinaryOp::Compare { relation, expected });
    Some(match token {
        Token::Or => (Infix::Logic { stops_on: true }, 1),
        Token::And => (Infix::Logic { stops_on: false }, 2),
        Token::Equal => (compare(Relation::Eq, true), 3),
        Token::NotEqual => (compare(Relation::Eq, false), 3),
        Token::Less => (compare(Relation::Lt, true), 3),
        Token::LessEqual => (compare(Relation::Le, true), 3),
        Token::Greater => (compare(Relation::Gt, true), 3),
        Token::GreaterEqual => (compare(Relation::Ge, true), 3),
        Token::Bar => (arith(Arith::Or), 4),
        Token::Tilde => (arith(Arith::Xor), 5),
        Token::Ampersand => (arith(Arith::And), 6),
        Token::ShiftLeft => (arith(Arith::Shl), 7),
        Token::ShiftRight => (arith(Arith::Shr), 7),
        Token::DoubleDot => (Infix::Concat, 8),
        Token::Plus => (arith(Arith::Add), 9),
        Token::Minus => (arith(Arith::Sub), 9),
        Token::Star => (arith(Arith::Mul), 10),
        Token::Slash => (arith(Arith::Div), 10),
        Token::DoubleSlash => (arith(Arith::FloorDiv), 10),
        Token::Percent => (arith(Arith::Mod), 10),
        Token::Caret => (arith(Arith::Pow), 12),
        _ => return None,
    })
}

fn prefix(token: Token) -> Option<UnaryOp> {
    match token {
        Token::Minus => Some(UnaryOp::Negate),
        Token::Tilde => Some(UnaryOp::Complement),
        Token::Not => Some(UnaryOp::Not),
        Token::Hash => Some(UnaryOp::Length),
        _ => None,
    }
}

/// An expression that starts with a name or a parenthesis, and what assigning to it would mean.
pub struct Suffixed<'a> {
    pub expr: Expr<'a>,
    pub is_target: bool,
    /// Its name, if it is a variable that must not be assigned.
    pub read_only: Option<StringId>,
}

impl<'a> Parser<'a> {
    /// An expression that ends at the last token read.
    pub(super) fn node(&self, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, place: self.place() }
    }

    pub(super) fn string(&self, id: StringId) -> Expr<'a> {
        self.node(ExprKind::Constant(Constant::String(id)))
    }

    pub(super) fn expression(&mut self) -> Result<Expr<'a>> {
        self.operators(0)
    }

    pub(super) fn expression_list(&mut self) -> Result<&'a mut [Expr<'a>]> {
        let mut list = List::new_in(self.arena);
        loop {
            let mut expr = self.expression()?;
            let more = self.accept(Token::Comma)?;
            expr.want_at(self.place());
            list.push(expr);
            if !more {
                return Ok(list.into_bump_slice_mut());
            }
        }
    }

    /// Parses an expression whose operators all bind more tightly than `floor`.
    fn operators(&mut self, floor: u8) -> Result<Expr<'a>> {
        self.descend()?;
        let mut left = match prefix(self.current.token) {
            Some(op) => self.unary(op)?,
            None => self.operand()?,
        };
        while let Some((op, precedence)) = infix(self.current.token).filter(|&(_, precedence)| precedence > floor) {
            let groups_right = self.at(Token::DoubleDot) || self.at(Token::Caret);
            self.advance()?;
            let place = self.place();
            let right = self.operators(precedence - u8::from(groups_right))?;
            left.want_at(place);
            let kind = match op {
                Infix::Binary(op) => self.binary(left, Link { op, operand: right, line: place.line }),
                Infix::Concat => self.concat(left, right, place.line),
                Infix::Logic { stops_on } => self.logic(stops_on, left, right),
            };
            left = self.node(kind);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn unary(&mut self, op: UnaryOp) -> Result<Expr<'a>> {
        self.advance()?;
        let line = self.last_line;
        let operand = self.operators(UNARY_PRECEDENCE)?;
        let folded = match (op, operand.constant()) {
            (UnaryOp::Not, Some(constant)) => Some(Constant::Bool(!constant.is_true())),
            (UnaryOp::Negate, Some(Constant::Number(number))) => Some(Constant::Number(number.negated())),
            (UnaryOp::Complement, Some(Constant::Number(number))) => self.folded(Arith::Xor, number, Number::Int(-1)),
            _ => None,
        };
        let unfolded = || ExprKind::Unary { op, operand: self.arena.alloc(operand), line };
        Ok(self.node(folded.map_or_else(unfolded, ExprKind::Constant)))
    }

    /// A NaN is left to run time, so that every constant equals itself.
    fn folded(&self, op: Arith, left: Number, right: Number) -> Option<Constant> {
        (self.fold)(op, left, right).filter(|number| !number.to_float().is_nan()).map(Constant::Number)
    }

    fn binary(&self, left: Expr<'a>, link: Link<'a>) -> ExprKind<'a> {
        if let (BinaryOp::Arith(op), Some(Constant::Number(a)), Some(Constant::Number(b))) =
            (link.op, left.constant(), link.operand.constant())
            && let Some(constant) = self.folded(op, a, b)
        {
            return ExprKind::Constant(constant);
        }
        match left.kind {
            ExprKind::Chain(chain) => {
                chain.links.push(link);
                ExprKind::Chain(chain)
            }
            _ => ExprKind::Chain(self.arena.alloc(Chain { first: left, links: self.list(link) })),
        }
    }

    fn operand(&mut self) -> Result<Expr<'a>> {
        let kind = match self.current.token {
            Token::Nil => ExprKind::Constant(Constant::Nil),
            Token::True => ExprKind::Constant(Constant::Bool(true)),
            Token::False => ExprKind::Constant(Constant::Bool(false)),
            Token::Number(number) => ExprKind::Constant(Constant::Number(number)),
            Token::String(id) => ExprKind::Constant(Constant::String(id)),
            Token::Ellipsis if self.scope.function.is_vararg => ExprKind::Vararg,
            Token::Ellipsis => return Err(self.error("cannot use '...' outside a vararg function")),
            Token::OpenBrace => return self.table(),
            Token::Function => {
                self.advance()?;
                return self.closure(self.current.line, false, None);
            }
            _ => return Ok(self.suffixed()?.expr),
        };
        self.advance()?;
        Ok(self.node(kind))
    }

    pub(super) fn closure(&mut self, first_line: u32, is_method: bool, name: Option<StringId>) -> Result<Expr<'a>> {
        let function = self.function(first_line, is_method, name)?;
        Ok(self.node(ExprKind::Function(function)))
    }

    pub(super) fn variable(&mut self, name: StringId) -> Result<Suffixed<'a>> {
        let (kind, is_read_only) = match self.resolve(name)? {
            Some(Meaning::Constant(constant)) => (ExprKind::Constant(constant), true),
            Some(Meaning::Variable(slot)) => (ExprKind::Variable(slot), self.scope.attribute(slot) != Attribute::None),
            None if name == self.environment => return Err(self.error("no environment for a global")),
            None => {
                let environment = self.variable(self.environment)?.expr;
                (self.index(environment, self.string(name)).kind, false)
            }
        };
        Ok(Suffixed { expr: self.node(kind), is_target: true, read_only: is_read_only.then_some(name) })
    }

    pub(super) fn suffixed(&mut self) -> Result<Suffixed<'a>> {
        let mut result = self.primary()?;
        loop {
            let mut expr = result.expr;
            let expr = match self.current.token {
                Token::Dot => {
                    self.advance()?;
                    let name = self.name()?;
                    self.index(expr, self.string(name))
                }
                Token::OpenBracket => {
                    let key = self.bracketed()?;
                    self.index(expr, key)
                }
                Token::Colon => {
                    self.advance()?;
                    let method = self.name()?;
                    expr.want_at(self.place());
                    self.call(expr, Some(method))?
                }
                Token::OpenParen | Token::OpenBrace | Token::String(_) => self.call(expr, None)?,
                _ => return Ok(Suffixed { expr, ..result }),
            };
            result = Suffixed { is_target: !expr.is_call(), expr, read_only: None };
        }
    }

    fn primary(&mut self) -> Result<Suffixed<'a>> {
        if let Token::Name(name) = self.current.token {
            self.advance()?;
            return self.variable(name);
        }
        let line = self.current.line;
        if !self.accept(Token::OpenParen)? {
            return Err(self.error("unexpected symbol"));
        }
        let mut inner = self.expression()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        inner.want_at(self.place());
        let expr = self.node(self.first_value(inner));
        Ok(Suffixed { expr, is_target: false, read_only: None })
    }

    fn bracketed(&mut self) -> Result<Expr<'a>> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    pub(super) fn index(&self, table: Expr<'a>, key: Expr<'a>) -> Expr<'a> {
        self.extend(table, Suffix::Index { key, place: self.place() })
    }

    fn extend(&self, base: Expr<'a>, suffix: Suffix<'a>) -> Expr<'a> {
        let path = match base.kind {
            ExprKind::Path(path) => path,
            _ => self.arena.alloc(Path { base, suffixes: List::with_capacity_in(2, self.arena) }),
        };
        path.suffixes.push(suffix);
        self.node(ExprKind::Path(path))
    }

    fn call(&mut self, callee: Expr<'a>, method: Option<StringId>) -> Result<Expr<'a>> {
        let (callee_line, line) = (self.last_line, self.current.line);
        let arguments: &[Expr] = match self.current.token {
            Token::String(_) | Token::OpenBrace => self.arena.alloc([self.operand()?]),
            Token::OpenParen => {
                self.advance()?;
                let list = if self.at(Token::CloseParen) { &mut [] } else { self.expression_list()? };
                self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
                if let Some(last) = list.last_mut() {
                    last.want_at(self.place());
                }
                list
            }
            _ => return Err(self.error("function arguments expected")),
        };
        Ok(self.extend(callee, Suffix::Call { method, arguments, callee_line, line }))
    }

    fn table(&mut self) -> Result<Expr<'a>> {
        let (first_line, brace_line) = (self.last_line, self.current.line);
        self.advance()?;
        let first = self.fields.len();
        while !self.at(Token::CloseBrace) {
            let mut field = self.field()?;
            let more = self.accept(Token::Comma)? || self.accept(Token::Semicolon)?;
            if field.key.is_none() {
                field.value.want_at(self.place());
            }
            self.fields.push(field);
            if !more {
                break;
            }
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, brace_line)?;
        let fields = self.arena.alloc_slice_fill_iter(self.fields.drain(first..));
        if let [.., Field { key: None, value }] = fields {
            value.want_at(self.place());
        }
        Ok(self.node(ExprKind::Table(self.arena.alloc(Table { fields, first_line, last_line: self.last_line }))))
    }

    fn field(&mut self) -> Result<Field<'a>> {
        let token = self.current.token;
        let key = match token {
            Token::OpenBracket => self.bracketed()?,
            Token::Name(name) if self.look_ahead()? == Token::Assign => {
                self.advance()?;
                self.string(name)
            }
            _ => return Ok(Field { key: None, value: self.expression()? }),
        };
        self.expect(Token::Assign)?;
        let mut value = self.expression()?;
        if let Token::Name(name) = token {
            name_function(&mut value, name);
        }
        Ok(Field { key: Some(key), value })
    }

    fn first_value(&self, expr: Expr<'a>) -> ExprKind<'a> {
        if expr.is_multiple() { ExprKind::First(self.arena.alloc(expr)) } else { expr.kind }
    }

    fn concat(&self, left: Expr<'a>, right: Expr<'a>, line: u32) -> ExprKind<'a> {
        let concat = match right.kind {
            ExprKind::Concat(concat) => concat,
            _ => self.arena.alloc(Concat { operands: self.list(right), line }),
        };
        concat.operands.insert(0, left);
        ExprKind::Concat(concat)
    }

    fn logic(&self, stops_on: bool, left: Expr<'a>, right: Expr<'a>) -> ExprKind<'a> {
        let logic = match left.kind {
            ExprKind::Constant(constant) if constant.is_true() != stops_on => return self.first_value(right),
            ExprKind::Logic(logic) if logic.stops_on == stops_on => logic,
            _ => self.arena.alloc(Logic { stops_on, operands: self.list(left) }),
        };
        logic.operands.push(right);
        ExprKind::Logic(logic)
    }
}

/// Names a function expression after the variable or field that receives it.
pub fn name_function(value: &mut Expr, name: StringId) {
    if let ExprKind::Function(function) = &mut value.kind {
        function.name = Some(name);
    }
}

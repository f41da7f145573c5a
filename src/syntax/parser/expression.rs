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
#[inline(always)]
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

impl<'a> Parser<'a, '_> {
    /// An expression that ends at the last token read.
    #[inline(always)]
    pub(super) fn node(&self, kind: ExprKind<'a>) -> Node<'a> {
        self.arena.alloc(Expr { kind, place: self.place() })
    }

    #[inline(always)]
    pub(super) fn constant(&self, constant: Constant) -> Node<'a> {
        self.node(ExprKind::Constant(constant))
    }

    #[inline(always)]
    pub(super) fn string(&self, id: StringId) -> Node<'a> {
        self.constant(Constant::String(id))
    }

    pub(super) fn expression(&mut self) -> Result<Node<'a>> {
        self.operators(0)
    }

    pub(super) fn expression_list(&mut self) -> Result<&'a mut [Node<'a>]> {
        let mut list = self.new_list();
        loop {
            let expr = self.expression()?;
            let more = self.accept(Token::Comma)?;
            expr.want_at(self.place());
            list.push(expr);
            if !more {
                return Ok(list.into_bump_slice_mut());
            }
        }
    }

    /// Parses an expression whose operators all bind more tightly than `floor`.
    fn operators(&mut self, floor: u8) -> Result<Node<'a>> {
        self.descend()?;
        let mut left = match prefix(self.lexer.token) {
            Some(op) => self.unary(op)?,
            None => self.operand()?,
        };
        while let Some((op, precedence)) = infix(self.lexer.token).filter(|&(_, precedence)| precedence > floor) {
            let groups_right = self.at(Token::DoubleDot) || self.at(Token::Caret);
            self.advance()?;
            let place = self.place();
            let right = self.operators(precedence - u8::from(groups_right))?;
            left.want_at(place);
            left = match op {
                Infix::Binary(op) => self.binary(left, Link { op, operand: right, line: place.line }),
                Infix::Concat => self.concat(left, right, place.line),
                Infix::Logic { stops_on } => self.logic(stops_on, left, right),
            };
            left.place = self.place();
        }
        self.depth -= 1;
        Ok(left)
    }

    fn unary(&mut self, op: UnaryOp) -> Result<Node<'a>> {
        self.advance()?;
        let line = self.lexer.last_line;
        let operand = self.operators(UNARY_PRECEDENCE)?;
        let folded = match (op, operand.constant()) {
            (UnaryOp::Not, Some(constant)) => Some(Constant::Bool(!constant.is_true())),
            (UnaryOp::Negate, Some(Constant::Number(number))) => Some(Constant::Number(number.negated())),
            (UnaryOp::Complement, Some(Constant::Number(number))) => self.folded(Arith::Xor, number, Number::Int(-1)),
            _ => None,
        };
        Ok(match folded {
            Some(constant) => self.constant(constant),
            None => self.node(ExprKind::Unary(self.arena.alloc(Unary { op, operand, line }))),
        })
    }

    /// A NaN is left to run time, so that every constant equals itself. So is subtracting the integer 0, which
    /// there changes the sign of -0.0.
    fn folded(&self, op: Arith, left: Number, right: Number) -> Option<Constant> {
        if matches!((op, left, right), (Arith::Sub, Number::Float(_), Number::Int(0))) {
            return None;
        }
        self.backend.fold(op, left, right).filter(|number| !number.to_float().is_nan()).map(Constant::Number)
    }

    fn binary(&self, left: Node<'a>, link: Link<'a>) -> Node<'a> {
        if let (BinaryOp::Arith(op), Some(Constant::Number(a)), Some(Constant::Number(b))) =
            (link.op, left.constant(), link.operand.constant())
            && let Some(constant) = self.folded(op, a, b)
        {
            left.kind = ExprKind::Constant(constant);
            return left;
        }
        if let ExprKind::Chain(chain) = &mut left.kind {
            chain.links.push(link);
            return left;
        }
        self.node(ExprKind::Chain(self.arena.alloc(Chain { first: left, links: self.list(link) })))
    }

    fn operand(&mut self) -> Result<Node<'a>> {
        let expr = match self.lexer.token {
            Token::Nil => self.constant(Constant::Nil),
            Token::True => self.constant(Constant::Bool(true)),
            Token::False => self.constant(Constant::Bool(false)),
            Token::Number => self.constant(Constant::Number(self.lexer.number)),
            Token::String => self.string(self.lexer.string),
            Token::Ellipsis if self.scopes.declared().is_vararg => self.node(ExprKind::Vararg),
            Token::Ellipsis => return Err(self.error("cannot use '...' outside a vararg function")),
            Token::OpenBrace => return self.data().map_or_else(|| self.table(), Ok),
            Token::Function => {
                self.advance()?;
                return self.closure(self.lexer.line, false, None);
            }
            _ => return self.suffixed(),
        };
        self.advance()?;
        expr.place = self.place();
        Ok(expr)
    }

    pub(super) fn closure(&mut self, first_line: u32, is_method: bool, name: Option<StringId>) -> Result<Node<'a>> {
        let index = self.scopes.declared().children;
        self.function(first_line, is_method)?;
        let upvalues = self.arena.alloc_slice_copy(&self.scopes.leave_function().upvalues);
        Ok(self.node(ExprKind::Function(self.arena.alloc(Closure { index, name, upvalues, end: self.place() }))))
    }

    pub(super) fn variable(&mut self, name: StringId) -> Result<Node<'a>> {
        Ok(match self.resolve(name)? {
            Some(Meaning::Constant(constant)) => self.constant(constant),
            Some(Meaning::Variable(slot)) => self.node(ExprKind::Variable(slot)),
            None if name == self.environment => return Err(self.error("no environment for a global")),
            None => {
                let environment = self.variable(self.environment)?;
                self.index(environment, self.string(name))
            }
        })
    }

    /// Parses an expression that starts with a name or a parenthesis.
    pub(super) fn suffixed(&mut self) -> Result<Node<'a>> {
        let mut expr = self.primary()?;
        loop {
            expr = match self.lexer.token {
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
                Token::OpenParen | Token::OpenBrace | Token::String => self.call(expr, None)?,
                _ => return Ok(expr),
            };
        }
    }

    fn primary(&mut self) -> Result<Node<'a>> {
        let (name, line) = (self.lexer.string, self.lexer.line);
        if self.accept(Token::Name)? {
            return self.variable(name);
        }
        if !self.accept(Token::OpenParen)? {
            return Err(self.error("unexpected symbol"));
        }
        let inner = self.expression()?;
        self.expect_closing(Token::CloseParen, Token::OpenParen, line)?;
        inner.want_at(self.place());
        Ok(self.first_value(inner))
    }

    fn bracketed(&mut self) -> Result<Node<'a>> {
        self.advance()?;
        let key = self.expression()?;
        self.expect(Token::CloseBracket)?;
        Ok(key)
    }

    pub(super) fn index(&self, table: Node<'a>, key: Node<'a>) -> Node<'a> {
        self.extend(table, Suffix::Index { key, place: self.place() })
    }

    #[inline(always)]
    fn extend(&self, base: Node<'a>, suffix: Suffix<'a>) -> Node<'a> {
        if let ExprKind::Path(path) = &mut base.kind {
            path.suffixes.push(suffix);
            base.place = self.place();
            return base;
        }
        self.node(ExprKind::Path(self.arena.alloc(Path { base, suffixes: self.list(suffix) })))
    }

    fn call(&mut self, callee: Node<'a>, method: Option<StringId>) -> Result<Node<'a>> {
        let (callee_line, line) = (self.lexer.last_line, self.lexer.line);
        let arguments: &[Node] = match self.lexer.token {
            Token::String | Token::OpenBrace => self.arena.alloc([self.operand()?]),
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

    fn table(&mut self) -> Result<Node<'a>> {
        let (first_line, brace_line) = (self.lexer.last_line, self.lexer.line);
        self.advance()?;
        let first = self.fields.len();
        while !self.at(Token::CloseBrace) {
            let field = self.field()?;
            let more = self.accept(Token::Comma)? || self.accept(Token::Semicolon)?;
            if field.is_item() {
                field.value.want_at(self.place());
            }
            self.fields.push(field);
            if !more {
                break;
            }
        }
        self.expect_closing(Token::CloseBrace, Token::OpenBrace, brace_line)?;
        let fields = self.arena.alloc_slice_fill_iter(self.fields.drain(first..));
        if let [.., Field { key: Key::None, value }] = fields {
            value.want_at(self.place());
        }
        Ok(self.node(ExprKind::Table(self.arena.alloc(Table { fields, first_line, last_line: self.lexer.last_line }))))
    }

    fn field(&mut self) -> Result<Field<'a>> {
        let token = self.lexer.token;
        let key = match token {
            Token::OpenBracket => {
                let key = self.bracketed()?;
                key.string().map_or(Key::Other(key), Key::String)
            }
            Token::Name if self.lexer.precedes_assign()? => Key::String(self.name()?),
            _ => return Ok(Field { key: Key::None, value: self.expression()? }),
        };
        self.expect(Token::Assign)?;
        let value = self.expression()?;
        if let (Token::Name, &Key::String(name)) = (token, &key) {
            name_function(value, name);
        }
        Ok(Field { key, value })
    }

    fn first_value(&self, expr: Node<'a>) -> Node<'a> {
        if expr.is_multiple() { self.node(ExprKind::First(expr)) } else { expr }
    }

    fn concat(&self, left: Node<'a>, right: Node<'a>, line: u32) -> Node<'a> {
        if let ExprKind::Concat(concat) = &mut right.kind {
            concat.operands.insert(0, left);
            return right;
        }
        self.node(ExprKind::Concat(self.arena.alloc(Concat { operands: self.pair(left, right), line })))
    }

    fn logic(&self, stops_on: bool, left: Node<'a>, right: Node<'a>) -> Node<'a> {
        match &mut left.kind {
            ExprKind::Constant(constant) if constant.is_true() != stops_on => self.first_value(right),
            ExprKind::Logic(logic) if logic.stops_on == stops_on => {
                logic.operands.push(right);
                left
            }
            _ => self.node(ExprKind::Logic(self.arena.alloc(Logic { stops_on, operands: self.pair(left, right) }))),
        }
    }

    fn pair(&self, left: Node<'a>, right: Node<'a>) -> List<'a, Node<'a>> {
        let mut list = self.list(left);
        list.push(right);
        list
    }
}

/// Names a function expression after the variable or field that receives it.
pub fn name_function(value: &mut Expr, name: StringId) {
    if let ExprKind::Function(function) = &mut value.kind {
        function.name = Some(name);
    }
}

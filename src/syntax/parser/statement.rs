//! Parses functions, blocks and statements.

use super::Parser;
use super::expression::{Suffixed, name_function};
use crate::syntax::token::Token;
use crate::syntax::tree::*;
use crate::syntax::{Number, Result, StringId};

impl<'a> Parser<'a> {
    pub(super) fn main_chunk(&mut self) -> Result<&'a mut Function<'a>> {
        self.enter_function(0);
        self.resolve(self.environment)?;
        self.scope.function.is_vararg = true;
        let body = self.statements()?;
        let end = self.place();
        self.expect(Token::Eof)?;
        let function = self.leave_function()?;
        (function.body, function.end, function.text) = (body, end, 0..self.current.end as usize);
        Ok(function)
    }

    /// Parses from the parameter list to `end`.
    pub(super) fn function(
        &mut self,
        first_line: u32,
        is_method: bool,
        name: Option<StringId>,
    ) -> Result<&'a mut Function<'a>> {
        self.enter_function(first_line);
        let opening = self.current;
        self.parameters(is_method)?;
        let body = self.statements()?;
        let text = opening.start as usize..self.current.end as usize;
        self.expect_closing(Token::End, Token::Function, first_line)?;
        let function = self.leave_function()?;
        (function.body, function.end, function.name) = (body, self.place(), name);
        (function.text, function.text_line, function.is_method) = (text, opening.line, is_method);
        Ok(function)
    }

    fn parameters(&mut self, is_method: bool) -> Result<()> {
        self.expect(Token::OpenParen)?;
        if is_method {
            self.declare_implicit(b"self")?;
        }
        let mut more = !self.at(Token::CloseParen);
        while more {
            match self.current.token {
                Token::Name(_) => _ = self.declare_next()?,
                Token::Ellipsis => self.scope.function.is_vararg = self.accept(Token::Ellipsis)?,
                _ => return Err(self.error("<name> or '...' expected")),
            }
            more = !self.scope.function.is_vararg && self.accept(Token::Comma)?;
        }
        self.scope.function.params = self.scope.activate().len();
        self.expect(Token::CloseParen)
    }

    fn declare_next(&mut self) -> Result<VariableId> {
        let name = self.name()?;
        self.declare(name)
    }

    fn declare_implicit(&mut self, name: &[u8]) -> Result<VariableId> {
        let name = self.lexer.strings.intern(name);
        self.declare(name)
    }

    fn at_block_end(&self) -> bool {
        matches!(self.current.token, Token::End | Token::Else | Token::Elseif | Token::Until | Token::Eof)
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let enclosing = self.scope.enter_block();
        let block = self.statements()?;
        self.scope.leave_block(enclosing);
        Ok(block)
    }

    /// Parses to the end of a block, and leaves its names in scope.
    fn statements(&mut self) -> Result<Block<'a>> {
        let mut statements = List::new_in(self.arena);
        let mut returned = false;
        while !returned && !self.at_block_end() {
            returned = self.at(Token::Return);
            self.statement(&mut statements)?;
        }
        Ok(Block { statements: statements.into_bump_slice(), last_line: self.last_line })
    }

    fn statement(&mut self, list: &mut List<'a, Statement<'a>>) -> Result<()> {
        self.descend()?;
        let line = self.current.line;
        if self.accept(Token::DoubleColon)? {
            self.label(list, line)?;
        } else if !self.accept(Token::Semicolon)? {
            let parse = match self.current.token {
                Token::If => Self::if_statement,
                Token::While => Self::while_statement,
                Token::Repeat => Self::repeat_statement,
                Token::For => Self::for_statement,
                Token::Do => Self::do_statement,
                Token::Function => Self::function_statement,
                Token::Local => Self::local_statement,
                Token::Return => Self::return_statement,
                Token::Goto | Token::Break => Self::goto_statement,
                _ => Self::call_or_assignment,
            };
            list.push(parse(self, line)?);
        }
        self.depth -= 1;
        Ok(())
    }

    fn label(&mut self, list: &mut List<'a, Statement<'a>>, line: u32) -> Result<()> {
        let name = self.name()?;
        self.expect(Token::DoubleColon)?;
        while self.at(Token::Semicolon) || self.at(Token::DoubleColon) {
            self.statement(list)?;
        }
        // The condition after `until` still sees the block's variables.
        let ends_block = self.at_block_end() && !self.at(Token::Until);
        list.push(Statement::Label { label: self.define_label(name, line, ends_block)?, line: self.last_line });
        Ok(())
    }

    fn goto_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        let is_break = self.at(Token::Break);
        self.advance()?;
        let (line, name) = if is_break { (line, None) } else { (self.current.line, Some(self.name()?)) };
        Ok(Statement::Goto { index: self.scope.add_goto(name, line)?, line })
    }

    fn do_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let block = self.block()?;
        self.expect_closing(Token::End, Token::Do, line)?;
        Ok(Statement::Do(block))
    }

    fn if_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        let mut arms = List::new_in(self.arena);
        while arms.is_empty() || self.at(Token::Elseif) {
            self.advance()?;
            let mut condition = self.expression()?;
            self.expect(Token::Then)?;
            condition.want_at(self.place());
            arms.push((condition, self.block()?));
        }
        let otherwise = if self.accept(Token::Else)? { Some(self.block()?) } else { None };
        self.expect_closing(Token::End, Token::If, line)?;
        Ok(Statement::If { arms: arms.into_bump_slice(), otherwise })
    }

    /// Parses a loop's body, and returns it with the label that `break` leads to.
    fn loop_body<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, LabelId)> {
        let exit = self.scope.new_label();
        let outer_exit = self.scope.loop_exit.replace(exit);
        let enclosing = self.scope.enter_block();
        let body = parse(self)?;
        self.scope.leave_block(enclosing);
        self.scope.loop_exit = outer_exit;
        Ok((body, exit))
    }

    fn while_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let condition = self.expression()?;
        self.expect(Token::Do)?;
        let (body, exit) = self.loop_body(Self::statements)?;
        self.expect_closing(Token::End, Token::While, line)?;
        Ok(Statement::While { condition, body, exit })
    }

    fn repeat_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let ((body, condition), exit) = self.loop_body(|parser| {
            let body = parser.statements()?;
            parser.expect_closing(Token::Until, Token::Repeat, line)?;
            Ok((body, parser.expression()?))
        })?;
        Ok(Statement::Repeat { body, condition, exit })
    }

    fn for_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let name = self.name()?;
        let is_numeric = match self.current.token {
            Token::Assign => true,
            Token::Comma | Token::In => false,
            _ => return Err(self.error("'=' or 'in' expected")),
        };
        let state_size = if is_numeric { 3 } else { 4 };
        for _ in 0..state_size {
            self.declare_implicit(b"(for state)")?;
        }
        self.declare(name)?;
        let (values, step_line) = if is_numeric { (self.numeric_range()?, line) } else { self.iterator()? };

        let enclosing = self.scope.enter_block();
        let state = self.scope.activate_first(state_size);
        if !is_numeric {
            self.scope.function.variables[state.end - 1].attribute = Attribute::Close;
        }
        self.expect(Token::Do)?;
        let do_line = self.last_line;
        let ((variables, body), exit) = self.loop_body(|parser| Ok((parser.scope.activate(), parser.block()?)))?;
        self.expect_closing(Token::End, Token::For, line)?;
        self.scope.leave_block(enclosing);

        let end_line = self.last_line;
        let header = self.arena.alloc(For { values, state, variables, body, exit, step_line, do_line, end_line });
        Ok(if is_numeric { Statement::NumericFor(header) } else { Statement::GenericFor(header) })
    }

    fn numeric_range(&mut self) -> Result<&'a mut [Expr<'a>]> {
        self.advance()?;
        let start = self.expression()?;
        self.expect(Token::Comma)?;
        let limit = self.expression()?;
        let one = ExprKind::Constant(Constant::Number(Number::Int(1)));
        let step = if self.accept(Token::Comma)? { self.expression()? } else { self.node(one) };
        Ok(self.arena.alloc([start, limit, step]))
    }

    /// Parses the rest of a generic `for` up to `do`, and returns its values and the line on which they start.
    fn iterator(&mut self) -> Result<(&'a mut [Expr<'a>], u32)> {
        while self.accept(Token::Comma)? {
            self.declare_next()?;
        }
        self.expect(Token::In)?;
        let line = self.current.line;
        Ok((self.expression_list()?, line))
    }

    fn function_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let first = self.name()?;
        let mut target = self.variable(first)?;
        let mut full_name = List::with_capacity_in(32, self.arena);
        full_name.extend_from_slice_copy(self.lexer.strings.get(first));
        let mut is_method = false;
        while !is_method && (self.at(Token::Dot) || self.at(Token::Colon)) {
            is_method = self.at(Token::Colon);
            self.advance()?;
            let field = self.name()?;
            full_name.push(if is_method { b':' } else { b'.' });
            full_name.extend_from_slice_copy(self.lexer.strings.get(field));
            target = Suffixed { expr: self.index(target.expr, self.string(field)), is_target: true, read_only: None };
        }
        let name = self.lexer.strings.intern(&full_name);
        let values = self.arena.alloc([self.closure(line, is_method, Some(name))?]);
        let targets = self.arena.alloc([self.target(target)?]);
        Ok(Statement::Assign { targets, values, end: Place { line, ..self.place() } })
    }

    fn local_statement(&mut self, _line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        if self.accept(Token::Function)? {
            let variable = self.declare_next()?;
            self.scope.activate();
            let name = self.scope.function.variables[variable].name;
            let function = self.closure(self.current.line, false, Some(name))?;
            return Ok(Statement::LocalFunction { variable, function });
        }
        let first = self.scope.function.variables.len();
        self.local_names()?;
        let mut values = if self.accept(Token::Assign)? { self.expression_list()? } else { &mut [] };
        let declared = &self.scope.function.variables[first..];
        for (variable, value) in declared.iter().zip(&mut *values) {
            name_function(value, variable.name);
        }
        // As in the reference, only the last name of a list can become a compile-time constant.
        let may_fold = declared.len() == values.len() && declared[declared.len() - 1].attribute == Attribute::Const;
        let variables = match values.last().and_then(Expr::constant).filter(|_| may_fold) {
            Some(constant) => {
                values.split_off_last_mut();
                self.scope.activate_with_constant(constant)
            }
            None => self.scope.activate(),
        };
        Ok(Statement::Local { variables, values, end: self.place() })
    }

    fn local_names(&mut self) -> Result<()> {
        let mut closes = false;
        loop {
            let variable = self.declare_next()?;
            let attribute = self.attribute()?;
            if attribute == Attribute::Close && std::mem::replace(&mut closes, true) {
                return Err(self.lexer.error("multiple to-be-closed variables in local list"));
            }
            self.scope.function.variables[variable].attribute = attribute;
            if !self.accept(Token::Comma)? {
                return Ok(());
            }
        }
    }

    fn attribute(&mut self) -> Result<Attribute> {
        if !self.accept(Token::Less)? {
            return Ok(Attribute::None);
        }
        let name = self.name()?;
        self.expect(Token::Greater)?;
        match &*self.text(name) {
            "const" => Ok(Attribute::Const),
            "close" => Ok(Attribute::Close),
            other => Err(self.lexer.error(format!("unknown attribute '{other}'"))),
        }
    }

    fn return_statement(&mut self, _line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let values = if self.at_block_end() || self.at(Token::Semicolon) { &mut [] } else { self.expression_list()? };
        let line = self.last_line;
        self.accept(Token::Semicolon)?;
        Ok(Statement::Return { values, line })
    }

    fn call_or_assignment(&mut self, _line: u32) -> Result<Statement<'a>> {
        let first = self.suffixed()?;
        if !self.at(Token::Assign) && !self.at(Token::Comma) {
            return if first.expr.is_call() {
                Ok(Statement::Call(first.expr))
            } else {
                Err(self.error("syntax error"))
            };
        }
        let depth = self.depth;
        let mut targets = self.list(self.target(first)?);
        while self.accept(Token::Comma)? {
            let next = self.suffixed()?;
            // The reference recurses for each target, so each counts as a level.
            self.descend()?;
            targets.push(self.target(next)?);
        }
        self.expect(Token::Assign)?;
        let values = self.expression_list()?;
        self.depth = depth;
        for (target, value) in targets.iter().zip(&mut *values) {
            if let Some(name) = self.last_name(target) {
                name_function(value, name);
            }
        }
        Ok(Statement::Assign { targets: targets.into_bump_slice(), values, end: self.place() })
    }

    fn target(&self, target: Suffixed<'a>) -> Result<Expr<'a>> {
        if let Some(name) = target.read_only {
            return Err(self.lexer.error(format!("attempt to assign to const variable '{}'", self.text(name))));
        }
        if target.is_target { Ok(target.expr) } else { Err(self.error("syntax error")) }
    }

    /// The name that an assignment's target ends in.
    fn last_name(&self, target: &Expr<'a>) -> Option<StringId> {
        match &target.kind {
            ExprKind::Variable(slot) => Some(self.scope.function.name_of(*slot)),
            ExprKind::Path(path) => match path.suffixes.last()? {
                Suffix::Index { key, .. } => key.string(),
                _ => None,
            },
            _ => None,
        }
    }
}

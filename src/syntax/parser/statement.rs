//! Parses functions, blocks and statements.

use super::Parser;
use super::expression::name_function;
use crate::syntax::token::Token;
use crate::syntax::tree::*;
use crate::syntax::{Number, Result, StringId};

impl<'a> Parser<'a, '_> {
    /// Parses from the parameter list to `end`, or a whole main chunk if `first_line` is 0, and hands it over.
    pub(super) fn function(&mut self, first_line: u32, is_method: bool) -> Result<()> {
        self.scopes.enter_function(first_line);
        self.in_new_arena(|mut parser| parser.function_text(first_line == 0, is_method))
    }

    fn function_text(&mut self, is_main: bool, is_method: bool) -> Result<()> {
        let (start, text_line) = if is_main { (0, 1) } else { (self.lexer.start, self.lexer.line) };
        if is_main {
            self.resolve(self.environment)?;
            self.scopes.declared().is_vararg = true;
        } else {
            self.parameters(is_method)?;
        }
        let body = self.statements()?;
        let (text, first_line) = (start..self.lexer.position, self.scopes.declared().first_line);
        if !is_main {
            self.expect_closing(Token::End, Token::Function, first_line)?;
        } else if !self.at(Token::Eof) {
            return Err(self.missing(Token::Eof, None));
        }
        self.check_gotos()?;
        let tree = Function { body, end: self.place(), declared: self.scopes.declared(), text, text_line, is_method };
        self.backend.function(&tree, &self.lexer.interner.strings, self.arena);
        Ok(())
    }

    fn parameters(&mut self, is_method: bool) -> Result<()> {
        self.expect(Token::OpenParen)?;
        if is_method {
            self.declare_implicit(b"self", 1)?;
        }
        let mut more = !self.at(Token::CloseParen);
        while more {
            match self.lexer.token {
                Token::Name => _ = self.declare_next()?,
                Token::Ellipsis => self.scopes.declared().is_vararg = self.accept(Token::Ellipsis)?,
                _ => return Err(self.error("<name> or '...' expected")),
            }
            more = !self.scopes.declared().is_vararg && self.accept(Token::Comma)?;
        }
        self.scopes.declared().params = self.scopes.activate().len();
        self.expect(Token::CloseParen)
    }

    fn declare_next(&mut self) -> Result<VariableId> {
        let name = self.name()?;
        self.declare(name)
    }

    fn declare_implicit(&mut self, name: &[u8], count: usize) -> Result<()> {
        let name = self.lexer.interner.intern(name);
        (0..count).try_for_each(|_| self.declare(name).map(drop))
    }

    fn at_block_end(&self) -> bool {
        matches!(self.lexer.token, Token::End | Token::Else | Token::Elseif | Token::Until | Token::Eof)
    }

    fn block(&mut self) -> Result<Block<'a>> {
        let enclosing = self.scopes.enter_block();
        let block = self.statements()?;
        self.scopes.leave_block(enclosing);
        Ok(block)
    }

    /// Parses to the end of a block, and leaves its names in scope.
    fn statements(&mut self) -> Result<Block<'a>> {
        let mut statements = self.new_list();
        let mut returned = false;
        while !returned && !self.at_block_end() {
            returned = self.at(Token::Return);
            self.statement(&mut statements)?;
        }
        Ok(Block { statements: statements.into_bump_slice(), last_line: self.lexer.last_line })
    }

    fn statement(&mut self, list: &mut List<'a, Statement<'a>>) -> Result<()> {
        self.descend()?;
        let line = self.lexer.line;
        if self.accept(Token::DoubleColon)? {
            self.label(list, line)?;
        } else if !self.accept(Token::Semicolon)? {
            let parse = match self.lexer.token {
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
        list.push(Statement::Label { label: self.define_label(name, line, ends_block)?, line: self.lexer.last_line });
        Ok(())
    }

    fn goto_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        let is_break = self.at(Token::Break);
        self.advance()?;
        let (line, name) = if is_break { (line, None) } else { (self.lexer.line, Some(self.name()?)) };
        Ok(Statement::Goto { index: self.scopes.add_goto(name, line)?, line })
    }

    fn do_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let block = self.block()?;
        self.expect_closing(Token::End, Token::Do, line)?;
        Ok(Statement::Do(block))
    }

    fn if_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        let mut arms = self.new_list();
        while arms.is_empty() || self.at(Token::Elseif) {
            self.advance()?;
            let condition = self.expression()?;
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
        let exit = self.scopes.new_label();
        let outer_exit = self.scopes.current().loop_exit.replace(exit);
        let enclosing = self.scopes.enter_block();
        let body = parse(self)?;
        self.scopes.leave_block(enclosing);
        self.scopes.current().loop_exit = outer_exit;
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
        let is_numeric = match self.lexer.token {
            Token::Assign => true,
            Token::Comma | Token::In => false,
            _ => return Err(self.error("'=' or 'in' expected")),
        };
        let state_size = if is_numeric { 3 } else { 4 };
        self.declare_implicit(b"(for state)", state_size)?;
        let first_variable = self.declare(name)?;
        let (values, step_line) = if is_numeric { (self.numeric_range()?, line) } else { self.iterator()? };

        let variable_count = self.scopes.declared().variables.len() - first_variable;
        let enclosing = self.scopes.enter_block();
        let state = self.scopes.activate_all_but(variable_count);
        if !is_numeric {
            self.scopes.declared().variables[state.end - 1].attribute = Attribute::Close;
        }
        self.expect(Token::Do)?;
        let do_line = self.lexer.last_line;
        let ((variables, body), exit) = self.loop_body(|parser| Ok((parser.scopes.activate(), parser.block()?)))?;
        self.expect_closing(Token::End, Token::For, line)?;
        self.scopes.leave_block(enclosing);

        let end_line = self.lexer.last_line;
        let header = self.arena.alloc(For { values, state, variables, body, exit, step_line, do_line, end_line });
        Ok(if is_numeric { Statement::NumericFor(header) } else { Statement::GenericFor(header) })
    }

    fn numeric_range(&mut self) -> Result<&'a mut [Node<'a>]> {
        self.advance()?;
        let start = self.expression()?;
        self.expect(Token::Comma)?;
        let limit = self.expression()?;
        let one = Constant::Number(Number::Int(1));
        let step = if self.accept(Token::Comma)? { self.expression()? } else { self.constant(one) };
        Ok(self.arena.alloc([start, limit, step]))
    }

    /// Parses the rest of a generic `for` up to `do`, and returns its values and the line on which they start.
    fn iterator(&mut self) -> Result<(&'a mut [Node<'a>], u32)> {
        while self.accept(Token::Comma)? {
            self.declare_next()?;
        }
        self.expect(Token::In)?;
        let line = self.lexer.line;
        Ok((self.expression_list()?, line))
    }

    fn function_statement(&mut self, line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        let first = self.name()?;
        let mut target = self.variable(first)?;
        let mut full_name = List::with_capacity_in(32, self.arena);
        full_name.extend_from_slice_copy(self.lexer.interner.strings.get(first));
        let mut is_method = false;
        while !is_method && (self.at(Token::Dot) || self.at(Token::Colon)) {
            is_method = self.at(Token::Colon);
            self.advance()?;
            let field = self.name()?;
            full_name.push(if is_method { b':' } else { b'.' });
            full_name.extend_from_slice_copy(self.lexer.interner.strings.get(field));
            target = self.index(target, self.string(field));
        }
        let name = self.lexer.interner.intern(&full_name);
        let values = self.arena.alloc([self.closure(line, is_method, Some(name))?]);
        let targets = self.arena.alloc([self.writable(target, first)?]);
        Ok(Statement::Assign { targets, values, end: Place { line, ..self.place() } })
    }

    fn local_statement(&mut self, _line: u32) -> Result<Statement<'a>> {
        self.advance()?;
        if self.accept(Token::Function)? {
            let variable = self.declare_next()?;
            self.scopes.activate();
            let name = self.scopes.declared().variables[variable].name;
            let function = self.closure(self.lexer.line, false, Some(name))?;
            return Ok(Statement::LocalFunction { variable, function });
        }
        let first = self.scopes.declared().variables.len();
        self.local_names()?;
        let mut values = if self.accept(Token::Assign)? { self.expression_list()? } else { &mut [] };
        let declared = &self.scopes.declared().variables[first..];
        for (variable, value) in declared.iter().zip(&mut *values) {
            name_function(value, variable.name);
        }
        // As in the reference, only the last name of a list can become a compile-time constant.
        let may_fold = declared.len() == values.len() && declared[declared.len() - 1].attribute == Attribute::Const;
        let variables = match values.last().and_then(|value| value.constant()).filter(|_| may_fold) {
            Some(constant) => {
                values.split_off_last_mut();
                self.scopes.activate_with_constant(constant)
            }
            None => self.scopes.activate(),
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
            self.scopes.declared().variables[variable].attribute = attribute;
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
        let line = self.lexer.last_line;
        self.accept(Token::Semicolon)?;
        Ok(Statement::Return { values, line })
    }

    fn call_or_assignment(&mut self, _line: u32) -> Result<Statement<'a>> {
        let (name, first) = (self.lexer.string, self.suffixed()?);
        if !self.at(Token::Assign) && !self.at(Token::Comma) {
            return if first.is_call() { Ok(Statement::Call(first)) } else { Err(self.error("syntax error")) };
        }
        let depth = self.depth;
        let first = self.target(first, name)?;
        let mut targets = self.list(first);
        while self.accept(Token::Comma)? {
            let (name, next) = (self.lexer.string, self.suffixed()?);
            // The reference recurses for each target, so each counts as a level.
            self.descend()?;
            targets.push(self.target(next, name)?);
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

    /// Checks that the expression just read, which starts with `name` if with any, can be assigned to.
    fn target(&mut self, target: Node<'a>, name: StringId) -> Result<Node<'a>> {
        match self.lexer.last_token {
            Token::Name | Token::CloseBracket => self.writable(target, name),
            _ => Err(self.error("syntax error")),
        }
    }

    fn writable(&mut self, target: Node<'a>, name: StringId) -> Result<Node<'a>> {
        match target.kind {
            ExprKind::Path(_) => Ok(target),
            ExprKind::Variable(slot) if self.scopes.declared().attribute_of(slot) == Attribute::None => Ok(target),
            _ => Err(self.lexer.error(format!("attempt to assign to const variable '{}'", self.text(name)))),
        }
    }

    /// The name that an assignment's target ends in.
    fn last_name(&mut self, target: &Expr<'a>) -> Option<StringId> {
        match &target.kind {
            ExprKind::Variable(slot) => Some(self.scopes.declared().name_of(*slot)),
            ExprKind::Path(path) => match path.suffixes.last()? {
                Suffix::Index { key, .. } => key.string(),
                _ => None,
            },
            _ => None,
        }
    }
}

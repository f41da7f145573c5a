//! Compiles blocks, branches and loops.

use super::Compiler;
use super::assign::Target;
use super::expression::Value;
use crate::bytecode::Op;
use crate::syntax::Number;
use crate::syntax::tree::{Block, Constant, Expr, ExprKind, For, LabelId, Node, Slot, Statement, VariableId};

impl Compiler<'_> {
    /// Compiles a block, and leaves its variables in scope.
    pub(super) fn statements(&mut self, block: &Block) {
        for statement in block.statements {
            self.statement(statement);
            debug_assert_eq!(self.free, self.scope.len());
        }
        self.place.line = block.last_line;
    }

    fn block(&mut self, block: &Block) {
        let level = self.scope.len();
        self.statements(block);
        self.leave_to(level);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Local { variables, values, end } => {
                self.place = *end;
                self.push_exactly(values, variables.len());
                self.declare(variables.clone());
                self.place = *end;
                self.prepare(variables.clone());
            }
            Statement::LocalFunction { variable, function } => self.local_function(*variable, function),
            Statement::Assign { targets, values, end } => self.assign(targets, values, *end),
            Statement::Call(call) => self.push_results(call, Some(0)),
            Statement::Return { values, line } => self.return_statement(values, *line),
            Statement::Do(block) => self.block(block),
            Statement::If { arms, otherwise } => self.if_statement(arms, otherwise.as_ref()),
            Statement::While { condition, body, exit } => {
                let head = self.label_here();
                self.jump_if(condition, false, *exit);
                self.block(body);
                self.jump(head);
                self.bind(*exit);
            }
            Statement::Repeat { body, condition, exit } => self.repeat(body, condition, *exit),
            Statement::NumericFor(header) => self.numeric_for(header),
            Statement::GenericFor(header) => self.generic_for(header),
            Statement::Goto { index, line } => {
                let label = self.declared.goto_labels[*index];
                self.place.line = *line;
                self.close_to(self.declared.label_levels[label]);
                self.jump(label);
            }
            Statement::Label { label, line } => {
                // A label that ends its block is outside the scope of the block's variables.
                self.place.line = *line;
                self.leave_to(self.declared.label_levels[*label]);
                self.bind(*label);
            }
        }
    }

    fn local_function(&mut self, variable: VariableId, function: &Expr) {
        let variables = variable..variable + 1;
        if !self.declared.variables[variable].is_captured {
            self.push(function);
            return self.declare(variables);
        }
        // The closure may capture its own variable, so the cell must exist first.
        self.place = function.place;
        self.push_value(Value::Constant(Constant::Nil));
        self.declare(variables.clone());
        self.prepare(variables);
        let cell = self.value(&Expr { kind: ExprKind::Variable(Slot::Local(variable as u32)), place: function.place });
        self.assign_one(Target::Variable(cell), function, function.place);
        self.free = self.scope.len();
    }

    fn if_statement(&mut self, arms: &[(Node, Block)], otherwise: Option<&Block>) {
        let done = self.new_label();
        for (index, (condition, block)) in arms.iter().enumerate() {
            if let Some(label) = self.plain_forward_jump(block) {
                self.jump_if(condition, true, label);
                continue;
            }
            let next = self.new_label();
            self.jump_if(condition, false, next);
            self.block(block);
            if index + 1 < arms.len() || otherwise.is_some() {
                self.jump(done);
            }
            self.bind(next);
        }
        if let Some(block) = otherwise {
            self.block(block);
        }
        self.bind(done);
    }

    /// Where a block leads, if all it does is jump forward with nothing to close.
    fn plain_forward_jump(&self, block: &Block) -> Option<LabelId> {
        let [Statement::Goto { index, .. }] = block.statements[..] else { return None };
        let label = self.declared.goto_labels[index];
        (self.labels[label].is_none() && !self.must_close_above(self.declared.label_levels[label])).then_some(label)
    }

    fn repeat(&mut self, body: &Block, condition: &Expr, exit: LabelId) {
        let level = self.scope.len();
        let (head, finished) = (self.label_here(), self.new_label());
        self.statements(body);
        if !condition.constant().is_some_and(Constant::is_true) {
            self.jump_if(condition, true, finished);
            self.place = condition.place;
            self.close_to(level);
            self.jump(head);
        }
        self.bind(finished);
        self.leave_to(level);
        self.bind(exit);
    }

    /// Computes a loop's state, and returns its first register.
    fn for_state(&mut self, header: &For) -> usize {
        let base = self.free;
        self.push_exactly(header.values, header.state.len());
        self.declare(header.state.clone());
        self.place.line = header.do_line;
        base
    }

    /// Compiles a loop's body, and returns the label at its start.
    fn for_body(&mut self, header: &For) -> LabelId {
        let (level, head) = (self.scope.len(), self.label_here());
        self.receive(header.variables.clone());
        self.statements(&header.body);
        self.leave_to(level);
        self.place.line = header.step_line;
        head
    }

    fn for_exit(&mut self, header: &For, base: usize) {
        self.bind(header.exit);
        self.free = self.scope.len();
        self.place.line = header.end_line;
        self.leave_to(base);
    }

    fn numeric_for(&mut self, header: &For) {
        let base = self.for_state(header);
        let step = match header.values[2].constant() {
            Some(Constant::Number(Number::Int(step))) => step,
            _ => 0,
        };
        self.emit_jump(Op::ForPrep, base, 0, 0, header.exit).k = step as u64;
        let head = self.for_body(header);
        self.emit_jump(Op::ForLoop, base, 0, 0, head);
        self.for_exit(header, base);
    }

    fn generic_for(&mut self, header: &For) {
        let base = self.for_state(header);
        let (call, results) = (self.new_label(), header.variables.len());
        self.emit_jump(Op::IterPrep, base, 0, 0, call);
        let head = self.for_body(header);
        self.bind(call);
        // The iterator and its two arguments are copied above the state.
        self.need(base + 7);
        self.emit(Op::IterCall, base, 0, results);
        self.claim_to(base + 4 + results);
        self.emit_jump(Op::IterLoop, base, 0, 0, head);
        self.for_exit(header, base);
    }
}

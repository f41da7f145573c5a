//! Compiles assignments.
//!
//! The tables and keys of the targets are computed first, then the values, and the stores run from right to left.

use super::expression::Value;
use super::{Compiler, Register};
use crate::bytecode::Op;
use crate::syntax::tree::{Expr, ExprKind, List, Node, Path, Place};

#[derive(Clone, Copy)]
pub enum Target {
    Variable(Value),
    Field { table: Value, key: Value },
}

impl<'a> Compiler<'a> {
    pub(super) fn assign(&mut self, targets: &[Node], values: &[Node], end: Place) {
        let top = self.free;
        let mut targets = self.targets(targets);
        let first = self.free;
        match (&targets[..], values) {
            // The last value can go straight to its target, which is the first to be stored.
            ([others @ .., last], [.., value]) if targets.len() == values.len() => {
                for value in &values[..others.len()] {
                    self.push(value);
                }
                self.assign_one(*last, value, end);
                targets.pop();
            }
            _ => self.push_exactly(values, targets.len()),
        }
        self.place = end;
        for (index, &target) in targets.iter().enumerate().rev() {
            self.free = first + index + 1;
            self.store(target, first + index);
        }
        self.free = top;
    }

    fn targets(&mut self, exprs: &[Node]) -> List<'a, Target> {
        let mut targets = List::with_capacity_in(exprs.len(), self.arena);
        for expr in exprs {
            let target = if let ExprKind::Path(path) = &expr.kind {
                self.field_target(path)
            } else {
                let variable = self.value(expr);
                self.preserve(variable, &mut targets);
                Target::Variable(variable)
            };
            targets.push(target);
        }
        targets
    }

    fn field_target(&mut self, path: &Path) -> Target {
        let (mut table, key) = self.field(path);
        // The reference reads an upvalue now, unless one instruction can both read and index it.
        if matches!(table, Value::Upvalue(_)) && self.short_string(key).is_none() {
            table = Value::Register(self.push_value(table));
        }
        Target::Field { table, key }
    }

    /// Gives earlier targets a copy of a variable that will be assigned before them, as in `t[i], i = 1, 2`.
    fn preserve(&mut self, variable: Value, earlier: &mut [Target]) {
        let mut copy = None;
        for target in earlier {
            let Target::Field { table, key } = target else { continue };
            for part in [table, key].into_iter().filter(|part| **part == variable) {
                *part = Value::Register(*copy.get_or_insert_with(|| self.push_value(variable)));
            }
        }
    }

    pub(super) fn assign_one(&mut self, target: Target, value: &Expr, end: Place) {
        // `function f() ... end` stores on its first line, which takes an instruction of its own.
        if let Target::Variable(Value::Register(local)) = target
            && end.line == value.place.line
        {
            return self.compute(value, local);
        }
        let source = self.register(value);
        self.place = end;
        self.store(target, source);
    }

    fn store(&mut self, target: Target, source: Register) {
        match target {
            Target::Field { table, key } => self.set(table, key, source),
            Target::Variable(Value::Register(local)) => self.load(Value::Register(source), local),
            Target::Variable(Value::Cell { register, variable }) => {
                self.emit(Op::SetCell, source, register, 0).d = variable as i32;
            }
            Target::Variable(Value::Upvalue(index)) => {
                self.emit(Op::SetUpvalue, source, index.into(), 0);
            }
            Target::Variable(Value::Constant(_)) => unreachable!("the parser refuses to assign to a constant"),
        }
    }
}

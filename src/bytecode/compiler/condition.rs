//! Compiles conditions to jumps, and `and` and `or` to values.
//!
//! Both ask of each operand "jump if its truth is this, else fall through". When a value is wanted, the jump also
//! carries the operand to a destination. `x = a < b and c or d` becomes:
//!
//! ```text
//!         JumpLt  a b false -> other
//!         JumpIf  c false   -> other
//!         Move    x c
//!         Jump              -> done
//! other:  Move    x d
//! done:
//! ```

use super::expression::Value;
use super::{Compiler, Register};
use crate::bytecode::Op;
use crate::syntax::tree::{BinaryOp, Constant, Expr, ExprKind, LabelId, Link, Logic, Place, Unary, UnaryOp};

/// A jump to take if an expression has a certain truth.
#[derive(Clone, Copy)]
struct Exit {
    truth: bool,
    label: LabelId,
    /// The register that must hold the expression's value at the label.
    destination: Option<Register>,
}

impl Compiler<'_> {
    pub(super) fn jump_if(&mut self, expr: &Expr, truth: bool, label: LabelId) {
        self.test(expr, expr.place, Exit { truth, label, destination: None });
    }

    pub(super) fn logic(&mut self, logic: &Logic, destination: Register) {
        let label = self.new_label();
        let last = self.test_all_but_last(logic, Exit { truth: logic.stops_on, label, destination: Some(destination) });
        self.compute(last, destination);
        self.bind(label);
    }

    fn test_all_but_last<'e, 't>(&mut self, logic: &'e Logic<'t>, exit: Exit) -> &'e Expr<'t> {
        let (last, others) = logic.operands.split_last().expect("an operator has operands");
        for operand in others {
            self.test(operand, operand.place, exit);
        }
        last
    }

    /// Takes `exit` or falls through. The test itself belongs to `place`.
    fn test(&mut self, expr: &Expr, place: Place, exit: Exit) {
        let top = self.free;
        match &expr.kind {
            ExprKind::Constant(constant) if constant.is_true() != exit.truth => {}
            ExprKind::Constant(constant) => {
                self.place = place;
                self.take(exit, Value::Constant(*constant));
            }
            ExprKind::Logic(logic) => {
                let skip = self.new_label();
                let settled = Exit { truth: logic.stops_on, label: skip, destination: None };
                let last = self.test_all_but_last(logic, if logic.stops_on == exit.truth { exit } else { settled });
                self.test(last, place, exit);
                self.bind(skip);
            }
            _ if exit.destination.is_some() && is_boolean(expr) => {
                let skip = self.new_label();
                self.test(expr, place, Exit { truth: !exit.truth, label: skip, destination: None });
                self.take(exit, Value::Constant(Constant::Bool(exit.truth)));
                self.bind(skip);
            }
            ExprKind::Unary(Unary { op: UnaryOp::Not, operand, .. }) => {
                self.test(operand, place, Exit { truth: !exit.truth, ..exit });
            }
            ExprKind::Chain(chain) if is_boolean(expr) => {
                let (left, last, right) = self.last_operands(chain);
                let BinaryOp::Compare { relation, expected } = last.op else { unreachable!("it is a comparison") };
                self.place = last.operand.place;
                self.jump_comparing(relation, left, right, exit.truth == expected, exit.label);
            }
            _ => {
                let register = self.register(expr);
                self.place = place;
                self.test_register(register, top, exit);
            }
        }
        self.free = top;
    }

    fn test_register(&mut self, register: Register, top: Register, exit: Exit) {
        if exit.destination.is_none_or(|destination| destination == register) {
            self.emit_jump(Op::JumpIf, register, 0, exit.truth.into(), exit.label);
        } else if exit.destination == Some(top) {
            // Nothing needs the destination's old value, so copying first saves a jump.
            self.push_value(Value::Register(register));
            self.test_register(top, top, exit);
        } else {
            let skip = self.new_label();
            self.emit_jump(Op::JumpIf, register, 0, (!exit.truth).into(), skip);
            self.take(exit, Value::Register(register));
            self.bind(skip);
        }
    }

    fn take(&mut self, exit: Exit, value: Value) {
        let top = self.free;
        if let Some(destination) = exit.destination {
            self.load(value, destination);
            self.claim_to(top.max(destination + 1));
        }
        self.emit_jump(Op::Jump, 0, 0, 0, exit.label);
        self.free = top;
    }
}

/// Whether the outermost operator is `not` or a comparison.
fn is_boolean(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary(unary) => unary.op == UnaryOp::Not,
        ExprKind::Chain(chain) => matches!(chain.links.last(), Some(Link { op: BinaryOp::Compare { .. }, .. })),
        _ => false,
    }
}

//! Compiles binary operators, choosing an opcode with a constant operand wherever there is one.

use super::expression::Value;
use super::{Compiler, Register};
use crate::bytecode::{Arith, Op, Relation};
use crate::syntax::Number::{self, Float, Int};
use crate::syntax::tree::{BinaryOp, Chain, Constant, LabelId, Link};

impl Compiler<'_> {
    pub(super) fn chain(&mut self, chain: &Chain, destination: Register) {
        let (left, last, right) = self.last_operands(chain);
        self.binary(last, left, right, destination);
    }

    /// Computes a chain as far as the operands of its last link.
    pub(super) fn last_operands<'l, 't>(&mut self, chain: &'l Chain<'t>) -> (Value, &'l Link<'t>, Value) {
        let top = self.free;
        let (last, others) = chain.links.split_last().expect("a chain has a link");
        let mut left = self.operand(chain.first);
        for link in others {
            let right = self.operand(link.operand);
            self.binary(link, left, right, top);
            self.claim_to(top + 1);
            left = Value::Register(top);
        }
        (left, last, self.operand(last.operand))
    }

    fn binary(&mut self, link: &Link, left: Value, right: Value, destination: Register) {
        self.place = link.operand.place;
        match link.op {
            BinaryOp::Arith(op) => {
                self.place.line = link.line;
                self.arithmetic(op, left, right, destination);
            }
            BinaryOp::Compare { relation, expected } => {
                let ([op, _], b, c) = self.comparison(relation, left, right);
                self.emit(op, destination, b, c).d = expected.into();
            }
        }
    }

    fn arithmetic(&mut self, op: Arith, left: Value, right: Value, destination: Register) {
        let commutes = matches!(op, Arith::Add | Arith::Mul | Arith::And | Arith::Or | Arith::Xor);
        let (op, b, c, k) = if let Some((op, k)) = arithmetic_with_constant(op, right) {
            (op, self.fetch(left), 0, k)
        } else if let Some((op, k)) = arithmetic_with_constant(op, left).filter(|_| commutes) {
            (op, self.fetch(right), 1, k)
        } else {
            (arithmetic_on_registers(op), self.fetch(left), self.fetch(right), 0)
        };
        self.emit(op, destination, b, c).k = k;
    }

    /// Fetches the operands of a comparison, in the order that its value and jump opcodes take them.
    fn comparison(&mut self, relation: Relation, left: Value, right: Value) -> ([Op; 2], Register, Register) {
        let (left, right) = (self.fetch(left), self.fetch(right));
        match relation {
            Relation::Eq => ([Op::IsEq, Op::JumpEq], left, right),
            Relation::Lt => ([Op::IsLt, Op::JumpLt], left, right),
            Relation::Le => ([Op::IsLe, Op::JumpLe], left, right),
            Relation::Gt => ([Op::IsLt, Op::JumpLt], right, left),
            Relation::Ge => ([Op::IsLe, Op::JumpLe], right, left),
        }
    }

    /// Jumps if the truth of `left relation right` is `truth`.
    pub(super) fn jump_comparing(&mut self, relation: Relation, left: Value, right: Value, truth: bool, to: LabelId) {
        let (op, a, b, k) = if let Some((op, b, k)) = self.jump_with_constant(relation, right) {
            (op, self.fetch(left), b, k)
        } else if let Some((op, b, k)) = self.jump_with_constant(mirrored(relation), left) {
            (op, self.fetch(right), b, k)
        } else {
            let ([_, op], a, b) = self.comparison(relation, left, right);
            (op, a, b, 0)
        };
        self.emit_jump(op, a, b, truth.into(), to).k = k;
    }

    /// The opcode, `b` and `k` of a jump that has `right` as its constant.
    fn jump_with_constant(&self, relation: Relation, right: Value) -> Option<(Op, usize, u64)> {
        let Value::Constant(constant) = right else { return None };
        match (relation, constant) {
            (_, Constant::Number(number)) => jump_with_number(relation, number).map(|op| (op, 0, bits(number))),
            (Relation::Eq, Constant::Nil) => Some((Op::JumpIs, 0, 0)),
            (Relation::Eq, Constant::Bool(truth)) => Some((Op::JumpIs, 1 + usize::from(truth), 0)),
            (Relation::Eq, Constant::String(_)) => Some((Op::JumpEqStr, 0, self.short_string(right)?.into())),
            _ => None,
        }
    }
}

/// The relation that holds with the operands exchanged.
fn mirrored(relation: Relation) -> Relation {
    match relation {
        Relation::Eq => Relation::Eq,
        Relation::Lt => Relation::Gt,
        Relation::Le => Relation::Ge,
        Relation::Gt => Relation::Lt,
        Relation::Ge => Relation::Le,
    }
}

/// A number as the `k` of an instruction.
fn bits(number: Number) -> u64 {
    match number {
        Int(int) => int as u64,
        Float(float) => float.to_bits(),
    }
}

fn jump_with_number(relation: Relation, number: Number) -> Option<Op> {
    Some(match (relation, number) {
        (_, Int(int)) if i32::try_from(int).is_err() => return None,
        (Relation::Eq, Int(_)) => Op::JumpEqInt,
        (Relation::Lt, Int(_)) => Op::JumpLtInt,
        (Relation::Le, Int(_)) => Op::JumpLeInt,
        (Relation::Gt, Int(_)) => Op::JumpGtInt,
        (Relation::Ge, Int(_)) => Op::JumpGeInt,
        (Relation::Eq, Float(_)) => return None,
        (Relation::Lt, Float(_)) => Op::JumpLtFloat,
        (Relation::Le, Float(_)) => Op::JumpLeFloat,
        (Relation::Gt, Float(_)) => Op::JumpGtFloat,
        (Relation::Ge, Float(_)) => Op::JumpGeFloat,
    })
}

/// The opcode and `k` of an instruction that has `right` as its constant.
fn arithmetic_with_constant(op: Arith, right: Value) -> Option<(Op, u64)> {
    let Value::Constant(Constant::Number(number)) = right else { return None };
    let op = match (op, number) {
        (Arith::Add, Int(_)) => Op::AddInt,
        (Arith::Sub, Int(_)) => Op::SubInt,
        (Arith::Mul, Int(_)) => Op::MulInt,
        (Arith::Mod, Int(1..)) => Op::ModInt,
        (Arith::Div, Int(_)) => Op::DivInt,
        (Arith::FloorDiv, Int(1..)) => Op::FloorDivInt,
        (Arith::And, Int(_)) => Op::AndInt,
        (Arith::Or, Int(_)) => Op::OrInt,
        (Arith::Xor, Int(_)) => Op::XorInt,
        (Arith::Shl, Int(0..64)) => Op::ShlInt,
        (Arith::Shr, Int(0..64)) => Op::ShrInt,
        (Arith::Add, Float(_)) => Op::AddFloat,
        (Arith::Sub, Float(_)) => Op::SubFloat,
        (Arith::Mul, Float(_)) => Op::MulFloat,
        (Arith::Div, Float(_)) => Op::DivFloat,
        _ => return None,
    };
    Some((op, bits(number)))
}

fn arithmetic_on_registers(op: Arith) -> Op {
    match op {
        Arith::Add => Op::Add,
        Arith::Sub => Op::Sub,
        Arith::Mul => Op::Mul,
        Arith::Mod => Op::Mod,
        Arith::Pow => Op::Pow,
        Arith::Div => Op::Div,
        Arith::FloorDiv => Op::FloorDiv,
        Arith::And => Op::And,
        Arith::Or => Op::Or,
        Arith::Xor => Op::Xor,
        Arith::Shl => Op::Shl,
        Arith::Shr => Op::Shr,
    }
}

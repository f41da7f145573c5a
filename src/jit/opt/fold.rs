//! Constant folding and algebraic simplification.
//!
//! Rules for a fold:
//!
//! 1. It is exact for every operand: wrapped integers, NaN and -0.0 too. Constants go through `apply`.
//! 2. A constant ends up on the right, so that later rules and the back ends look only there.
//! 3. Inside the loop it does not look through an instruction from before the loop. That would keep the operands
//!    of the last trip alive, in registers, to save nothing.

use super::Builder;
use crate::jit::ir::{Binary, Class, Cond, Op, Ref, Unary};
use crate::stats::Pass;

type Comparison = (Cond, Ref, Ref);

impl Builder {
    /// `name` as `value op constant`, if that is how it was made.
    pub(super) fn made_by(&self, op: Binary, name: Ref) -> Option<(Ref, u64)> {
        let inst = self.ir[name];
        (inst.op == Op::Binary(op) && name > self.head)
            .then_some((self.best(inst.args[0]), self.constant(inst.args[1])?))
    }

    pub fn binary(&mut self, op: Binary, left: Ref, right: Ref) -> Ref {
        let (mut left, mut right) = (self.cast(left, op.class()), self.cast(right, op.class()));
        let is_number = |bits: u64| !f64::from_bits(bits).is_nan();
        if self.constant(left).is_some_and(|bits| op.commutes() || op == Binary::FMul && is_number(bits)) {
            std::mem::swap(&mut left, &mut right);
        }
        let start = self.ir.insts.len();
        if let Some(constant) = self.constant(right)
            && let Some(simpler) = self.fold_binary(op, left, constant)
        {
            return self.replace(Pass::Folding, Op::Binary(op), &[left, right], simpler, start);
        }
        let args = [left, right].map(|arg| self.materialize(arg));
        self.share(Op::Binary(op), op.class(), &args)
    }

    /// `left op constant`.
    pub fn binary_with(&mut self, op: Binary, left: Ref, constant: i64) -> Ref {
        let right = self.bits(op.class(), constant as u64);
        self.binary(op, left, right)
    }

    fn fold_binary(&mut self, op: Binary, left: Ref, constant: u64) -> Option<Ref> {
        let signed = constant as i64;
        if !self.passes.folding {
            return None;
        } else if let Some(left) = self.constant(left) {
            return Some(self.bits(op.class(), op.apply(left, constant)));
        }
        match op {
            Binary::Add | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr | Binary::Sar if constant == 0 => {
                return Some(left);
            }
            Binary::Mul | Binary::And if constant == 0 => return Some(self.int(0)),
            Binary::And if signed == -1 => return Some(left),
            Binary::FMul if constant == 2f64.to_bits() => return Some(self.binary(Binary::FAdd, left, left)),
            Binary::Add if matches!(self.ir[left].op, Op::New(_) | Op::Inside(_)) => return self.inside(left, signed),
            _ => {}
        }
        let (op, left, constant) = match op {
            Binary::Sub => (Binary::Add, left, signed.wrapping_neg()),
            Binary::AddWords => (Binary::Add, left, signed.wrapping_mul(8)),
            Binary::Mul if constant.is_power_of_two() => (Binary::Shl, left, constant.ilog2().into()),
            Binary::Add | Binary::And | Binary::Or | Binary::Xor => {
                let (inner, first) = self.made_by(op, left)?;
                (op, inner, op.apply(first, constant) as i64)
            }
            // Only a power of two has an exact reciprocal.
            Binary::FDiv if constant << 12 == 0 && f64::from_bits(constant).is_normal() => {
                let reciprocal = Some(f64::from_bits(constant).recip()).filter(|reciprocal| reciprocal.is_normal())?;
                (Binary::FMul, left, reciprocal.to_bits() as i64)
            }
            _ => return None,
        };
        Some(self.binary_with(op, left, constant))
    }

    pub fn unary(&mut self, op: Unary, value: Ref) -> Ref {
        if matches!(op, Unary::AsInt | Unary::AsFloat) {
            return self.cast(value, op.result());
        }
        let value = self.operand(value, op.operand());
        match self.constant(value).filter(|_| self.passes.folding) {
            Some(bits) => {
                let result = self.bits(op.result(), op.apply(bits));
                self.save(Pass::Folding, Op::Unary(op), &[value], result)
            }
            None => self.share(Op::Unary(op), op.result(), &[value]),
        }
    }

    /// If a float was made by dividing an integer by a positive whole constant: those two.
    pub fn as_quotient(&self, name: Ref) -> Option<(Ref, i64)> {
        let divided = self.made_by(Binary::FDiv, name).map(|(dividend, bits)| (dividend, f64::from_bits(bits)));
        let multiplied = self.made_by(Binary::FMul, name).filter(|(_, bits)| bits << 12 == 0);
        let (dividend, divisor) =
            divided.or(multiplied.map(|(dividend, bits)| (dividend, f64::from_bits(bits).recip())))?;
        let divisor = crate::bytecode::arith::float_to_int(divisor).filter(|&divisor| divisor > 0)?;
        (self.ir[dividend].op == Op::Unary(Unary::ToFloat)).then_some((self.ir[dividend].args[0], divisor))
    }

    /// 1 if the comparison holds, else 0.
    pub fn compare(&mut self, cond: Cond, left: Ref, right: Ref) -> Ref {
        match self.settle(cond, left, right) {
            Ok((pass, holds)) => {
                let result = self.int(holds.into());
                self.save(pass, Op::Compare(cond), &[left, right], result)
            }
            Err((cond, left, right)) => {
                let args = [left, right].map(|arg| self.materialize(arg));
                self.share(Op::Compare(cond), Class::Int, &args)
            }
        }
    }

    /// If `name` is a comparison's 0 or 1 plus a constant, as the tag of a boolean is: the comparison and that.
    pub(super) fn as_comparison(&self, name: Ref) -> Option<(Comparison, u64)> {
        let (name, offset) = self.made_by(Binary::Add, name).unwrap_or((name, 0));
        let inst = self.ir[name];
        let Op::Compare(cond) = inst.op else { return None };
        (name > self.head).then_some(((cond, inst.args[0], inst.args[1]), offset))
    }

    /// The answer to a comparison, or else its simplest form.
    pub(super) fn simplify_comparison(&mut self, cond: Cond, left: Ref, right: Ref) -> Result<bool, Comparison> {
        let (left, right) = (self.cast(left, cond.class()), self.cast(right, cond.class()));
        let is_int = cond.class() == Class::Int;
        match (self.constant(left), self.constant(right)) {
            (Some(left), Some(right)) => Ok(cond.holds(left, right)),
            (Some(_), None) if is_int => self.simplify_comparison(cond.swapped(), right, left),
            _ if !self.passes.folding || !is_int => Err((cond, left, right)),
            _ if left == right && cond < Cond::Clear => Ok(cond.holds(0, 0)),
            // Nothing else can be equal to an object that has not been made.
            _ if cond <= Cond::Ne && (self.is_unmade(left) || self.is_unmade(right)) => Ok(cond == Cond::Ne),
            (_, Some(0)) if matches!(cond, Cond::Below | Cond::NotBelow) => Ok(cond == Cond::NotBelow),
            (_, Some(constant)) => {
                let ((inner, left, right), offset) = self.as_comparison(left).ok_or((cond, left, right))?;
                match [offset, offset.wrapping_add(1)].map(|value| cond.holds(value, constant)) {
                    [if_false, if_true] if if_false == if_true => Ok(if_true),
                    [_, if_true] => self.simplify_comparison(inner.when(if_true), left, right),
                }
            }
            _ => Err((cond, left, right)),
        }
    }
}

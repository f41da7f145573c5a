//! Arithmetic, from three operands to the two of x86-64 and the fixed registers of its shifts and division.
//!
//! A scalar SSE instruction keeps the top of its destination, and so waits for whatever last wrote that. The
//! destination is therefore cleared, or made a copy of the operand, first.

use super::encoder::Encoder;
use super::forms::Size::{Byte, Dword, Qword};
use super::forms::*;
use super::{RAX, RCX, RDX, RSP, XMM15};
use crate::jit::emit::{Operand, Reg};
use crate::jit::ir::{Binary, Unary, Width};
use dynasmrt::DynasmApi;

const SIGN_BIT: u64 = 1 << 63;

/// The modes of `roundsd`, without the exception for an inexact result.
const ROUND_DOWN: u8 = 9;
const ROUND_UP: u8 = 10;

impl Encoder {
    pub fn binary(&mut self, op: Binary, to: Reg, left: Reg, right: Operand) {
        let (left, right) = match right {
            Operand::Reg(right) if right == to && op.commutes() => (right, Operand::Reg(left)),
            _ => (left, right),
        };
        match op {
            Binary::Add => self.add(to, left, right),
            Binary::Sub => self.subtract(to, left, right),
            Binary::Mul => self.multiply(to, left, right),
            Binary::And => self.in_place(Alu::And, to, left, right),
            Binary::Or => self.in_place(Alu::Or, to, left, right),
            Binary::Xor => self.in_place(Alu::Xor, to, left, right),
            Binary::Shl => self.shift(Shift::Left, SHLX, to, left, right),
            Binary::Shr => self.shift(Shift::Right, SHRX, to, left, right),
            Binary::Sar => self.shift(Shift::RightSigned, SARX, to, left, right),
            Binary::AddWords => self.add_words(to, left, right),
            Binary::MulHigh => self.multiply_high(to, left, right),
            Binary::Div => self.divide(to, left, right),
            Binary::Min | Binary::Max => self.extreme(op, to, left, right),
            Binary::FAdd => self.float(ADDSD, to, left, right.float()),
            Binary::FSub => self.float(SUBSD, to, left, right.float()),
            Binary::FMul => self.float(MULSD, to, left, right.float()),
            Binary::FDiv => self.float(DIVSD, to, left, right.float()),
            Binary::FMin => self.float(MINSD, to, left, right.float()),
            Binary::FMax => self.float(MAXSD, to, left, right.float()),
        }
    }

    pub fn unary(&mut self, op: Unary, to: Reg, from: Reg) {
        match op {
            Unary::FNeg => {
                let mask = self.literal(SIGN_BIT);
                self.copy(to, from);
                x64!(self.asm; xorps Rx(to.number()), [=>mask]);
            }
            Unary::FAbs => {
                let mask = self.literal(!SIGN_BIT);
                self.copy(to, from);
                x64!(self.asm; andps Rx(to.number()), [=>mask]);
            }
            Unary::FSqrt => self.float(SQRTSD, to, from, from),
            Unary::FFloor | Unary::FCeil => {
                self.float(ROUNDSD, to, from, from);
                self.asm.push(if op == Unary::FFloor { ROUND_DOWN } else { ROUND_UP });
            }
            Unary::ToInt => self.plain(CVTTSD2SI, Qword, to, from),
            Unary::ToFloat => {
                self.constant(to, 0);
                self.plain(CVTSI2SD, Qword, to, from);
            }
            Unary::AsInt | Unary::AsFloat => self.copy(to, from),
        }
    }

    /// `right` is only `to` if `left` is too.
    fn in_place(&mut self, op: Alu, to: Reg, left: Reg, right: Operand) {
        if (op, right) == (Alu::And, Operand::Imm(0xFF)) {
            return self.plain(MOVZX_BYTE, Byte, to, left);
        }
        self.copy(to, left);
        match right {
            Operand::Reg(right) => self.alu(op, Qword, to, right),
            Operand::Imm(-1) if op == Alu::Xor => self.extended(NOT, Qword, to),
            Operand::Imm(mask @ 0..) if op == Alu::And => self.alu_imm(op, Dword, to, mask),
            Operand::Imm(imm) => self.alu_imm(op, Qword, to, imm),
        }
    }

    fn add(&mut self, to: Reg, left: Reg, right: Operand) {
        match right {
            _ if to == left => self.in_place(Alu::Add, to, left, right),
            Operand::Reg(right) => self.plain(LEA, Qword, to, Place::indexed(left, right, 1)),
            Operand::Imm(imm) => self.plain(LEA, Qword, to, Place::at(left, imm)),
        }
    }

    fn subtract(&mut self, to: Reg, left: Reg, right: Operand) {
        match right {
            Operand::Imm(imm) if to != left && imm != i32::MIN => self.add(to, left, Operand::Imm(-imm)),
            Operand::Reg(right) if to != left && to == right => {
                self.extended(NEG, Qword, to);
                self.alu(Alu::Add, Qword, to, left);
            }
            _ => self.in_place(Alu::Sub, to, left, right),
        }
    }

    fn extreme(&mut self, op: Binary, to: Reg, left: Reg, right: Operand) {
        let right = match right {
            Operand::Reg(right) => right,
            Operand::Imm(imm) => {
                self.constant(RAX, imm as u64);
                RAX
            }
        };
        self.copy(to, left);
        self.alu(Alu::Cmp, Qword, to, right);
        match op {
            Binary::Min => x64!(self.asm; cmovg Rq(to.0), Rq(right.0)),
            _ => x64!(self.asm; cmovl Rq(to.0), Rq(right.0)),
        }
    }

    fn add_words(&mut self, to: Reg, left: Reg, right: Operand) {
        let words = match right {
            Operand::Reg(right) => right,
            Operand::Imm(words) => {
                if let Some(bytes) = words.checked_mul(8) {
                    return self.add(to, left, Operand::Imm(bytes));
                }
                self.constant(RAX, words as u64);
                RAX
            }
        };
        self.plain(LEA, Qword, to, Place::indexed(left, words, 8));
    }

    fn multiply(&mut self, to: Reg, left: Reg, right: Operand) {
        match right {
            Operand::Imm(factor @ (2 | 3 | 5 | 9)) => {
                self.plain(LEA, Qword, to, Place::indexed(left, left, factor as u8 - 1));
            }
            Operand::Imm(factor) => self.with_imm((IMUL_SHORT, IMUL_LONG), Qword, to, left.into(), factor),
            Operand::Reg(right) => {
                self.copy(to, left);
                self.plain(IMUL, Qword, to, right);
            }
        }
    }

    fn shift(&mut self, shift: Shift, with_bmi2: Opcode, to: Reg, left: Reg, count: Operand) {
        match count {
            Operand::Imm(1) if shift == Shift::Left => self.add(to, left, Operand::Reg(left)),
            Operand::Imm(count) => {
                self.copy(to, left);
                self.shift_by_imm(shift, to, count as u8 & 63);
            }
            Operand::Reg(count) if self.target.bmi2 => self.vex(with_bmi2, Qword, to, count, left),
            Operand::Reg(count) => {
                self.copy(RAX, left);
                self.exchange(RCX, count);
                self.shift_by_cl(shift, RAX);
                self.exchange(RCX, count);
                self.copy(to, RAX);
            }
        }
    }

    fn exchange(&mut self, one: Reg, other: Reg) {
        if one != other {
            self.plain(XCHG, Qword, one, other);
        }
    }

    fn multiply_high(&mut self, to: Reg, left: Reg, right: Operand) {
        match right {
            // `mulx` multiplies by `rdx`. If both halves of the product go to one register, the top one stays.
            Operand::Reg(right) if self.target.bmi2 => {
                let (left, right) = if right == RDX { (right, left) } else { (left, right) };
                if left == RDX || to == RDX {
                    self.copy(RDX, left);
                    self.vex(MULX, Qword, to, to, right);
                } else {
                    self.copy(RAX, RDX);
                    self.copy(RDX, left);
                    self.vex(MULX, Qword, to, to, right);
                    self.copy(RDX, RAX);
                }
            }
            _ => self.on_register_pair(to, left, right, RDX, |this, factor| this.extended(MUL, Qword, factor)),
        }
    }

    /// On many CPUs a 32-bit division is several times as fast, so that is used if both operands fit.
    fn divide(&mut self, to: Reg, left: Reg, right: Operand) {
        self.on_register_pair(to, left, right, RAX, |this, divisor| {
            let (narrow, done) = (this.asm.new_dynamic_label(), this.asm.new_dynamic_label());
            this.load(RDX, divisor);
            x64!(this.asm; or rdx, rax; shr rdx, 32; jz BYTE =>narrow; xor edx, edx);
            this.extended(DIV, Qword, divisor);
            x64!(this.asm; jmp BYTE =>done; =>narrow);
            this.extended(DIV, Dword, divisor);
            x64!(this.asm; =>done);
        });
    }

    /// Wraps an instruction that takes `left` in `rax`, overwrites `rdx`, and leaves its result in one of the two.
    fn on_register_pair(&mut self, to: Reg, left: Reg, right: Operand, result: Reg, body: fn(&mut Self, Place)) {
        let right = match right {
            Operand::Reg(right) if right != RDX => right.into(),
            _ => {
                let scratch = Place::at(RSP, 0);
                self.store_sized(scratch, Width::U64, right);
                scratch
            }
        };
        self.copy(RAX, left);
        if to != RDX {
            self.copy(XMM15, RDX);
        }
        body(self, right);
        self.copy(to, result);
        if to != RDX {
            self.copy(RDX, XMM15);
        }
    }

    /// The operands are never swapped, since their order decides which NaN comes out.
    fn float(&mut self, opcode: Opcode, to: Reg, left: Reg, right: Reg) {
        if self.target.avx {
            return self.vex(opcode, Dword, to, left, right);
        }
        let kept = if to == right && to != left { XMM15 } else { right };
        self.copy(kept, right);
        self.copy(to, left);
        self.sse(opcode, to, kept);
    }
}

//! Arithmetic. Each operation is one instruction, after an immediate that does not fit has been put in a register.

use super::encoder::Encoder;
use crate::jit::emit::{Operand, Reg};
use crate::jit::ir::{Binary, Unary};
use dynasmrt::aarch64::encode_logical_immediate_64bit;

/// The immediate of an addition or comparison: 12 bits that may be shifted by 12, and a sign that picks the opcode.
pub struct Addend {
    pub negative: bool,
    pub bits: u32,
    pub shift: u32,
}

impl Addend {
    pub fn new(value: i64) -> Option<Addend> {
        let size = value.unsigned_abs();
        let shift = [0, 12].into_iter().find(|shift| size & !(0xFFF << shift) == 0)?;
        Some(Addend { negative: value < 0, bits: (size >> shift) as u32, shift })
    }
}

/// `imm`, if it is one of the patterns that a logical instruction can hold.
pub fn mask(imm: i32) -> Option<u64> {
    encode_logical_immediate_64bit(imm as u64).and(Some(imm as u64))
}

impl Encoder {
    pub fn binary(&mut self, op: Binary, to: Reg, left: Reg, right: Operand) {
        let (t, l) = (to.number(), left.number());
        if let Operand::Imm(imm) = right
            && self.with_immediate(op, t, l, imm).is_some()
        {
            return;
        }
        let r = self.in_register(right).number();
        match op {
            Binary::Add => a64!(self.asm; add X(t), X(l), X(r)),
            Binary::Sub => a64!(self.asm; sub X(t), X(l), X(r)),
            Binary::Mul => a64!(self.asm; mul X(t), X(l), X(r)),
            Binary::And => a64!(self.asm; and X(t), X(l), X(r)),
            Binary::Or => a64!(self.asm; orr X(t), X(l), X(r)),
            Binary::Xor => a64!(self.asm; eor X(t), X(l), X(r)),
            Binary::Shl => a64!(self.asm; lsl X(t), X(l), X(r)),
            Binary::Shr => a64!(self.asm; lsr X(t), X(l), X(r)),
            Binary::Sar => a64!(self.asm; asr X(t), X(l), X(r)),
            Binary::AddWords => a64!(self.asm; add X(t), X(l), X(r), lsl 3),
            Binary::MulHigh => a64!(self.asm; umulh X(t), X(l), X(r)),
            Binary::Div => a64!(self.asm; udiv X(t), X(l), X(r)),
            Binary::Min => a64!(self.asm; cmp X(l), X(r); csel X(t), X(l), X(r), lt),
            Binary::Max => a64!(self.asm; cmp X(l), X(r); csel X(t), X(l), X(r), gt),
            Binary::FAdd => a64!(self.asm; fadd D(t), D(l), D(r)),
            Binary::FSub => a64!(self.asm; fsub D(t), D(l), D(r)),
            Binary::FMul => a64!(self.asm; fmul D(t), D(l), D(r)),
            Binary::FDiv => a64!(self.asm; fdiv D(t), D(l), D(r)),
            Binary::FMin => a64!(self.asm; fcmp D(l), D(r); fcsel D(t), D(l), D(r), mi),
            Binary::FMax => a64!(self.asm; fcmp D(l), D(r); fcsel D(t), D(l), D(r), gt),
        }
    }

    pub fn unary(&mut self, op: Unary, to: Reg, from: Reg) {
        let (t, f) = (to.number(), from.number());
        match op {
            Unary::FNeg => a64!(self.asm; fneg D(t), D(f)),
            Unary::FAbs => a64!(self.asm; fabs D(t), D(f)),
            Unary::FSqrt => a64!(self.asm; fsqrt D(t), D(f)),
            Unary::FFloor => a64!(self.asm; frintm D(t), D(f)),
            Unary::FCeil => a64!(self.asm; frintp D(t), D(f)),
            Unary::ToInt => a64!(self.asm; fcvtzs X(t), D(f)),
            Unary::ToFloat => a64!(self.asm; scvtf D(t), X(f)),
            Unary::AsInt | Unary::AsFloat => self.copy(to, from),
        }
    }

    /// Gives `None`, and emits nothing, if no instruction can hold `imm`.
    fn with_immediate(&mut self, op: Binary, t: u8, l: u8, imm: i32) -> Option<()> {
        let (value, count) = (i64::from(imm), imm as u32 & 63);
        match op {
            Binary::Add => self.add(t, l, Addend::new(value)?),
            Binary::Sub => self.add(t, l, Addend::new(-value)?),
            Binary::AddWords => self.add(t, l, Addend::new(8 * value)?),
            Binary::Mul if imm > 1 && (imm - 1).count_ones() == 1 => {
                a64!(self.asm; add X(t), X(l), X(l), lsl (imm - 1).ilog2());
            }
            Binary::And => mask(imm).map(|mask| a64!(self.asm; and XSP(t), X(l), mask))?,
            Binary::Or => mask(imm).map(|mask| a64!(self.asm; orr XSP(t), X(l), mask))?,
            Binary::Xor if imm == -1 => a64!(self.asm; mvn X(t), X(l)),
            Binary::Xor => mask(imm).map(|mask| a64!(self.asm; eor XSP(t), X(l), mask))?,
            Binary::Shl => a64!(self.asm; lsl X(t), X(l), count),
            Binary::Shr => a64!(self.asm; lsr X(t), X(l), count),
            Binary::Sar => a64!(self.asm; asr X(t), X(l), count),
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, t: u8, l: u8, Addend { negative, bits, shift }: Addend) {
        if negative {
            a64!(self.asm; sub XSP(t), XSP(l), bits, lsl shift);
        } else {
            a64!(self.asm; add XSP(t), XSP(l), bits, lsl shift);
        }
    }
}

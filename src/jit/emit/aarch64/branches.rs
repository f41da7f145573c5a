//! Comparisons and jumps.
//!
//! After `fcmp`, the conditions `mi` and `ls` are `<` and `<=` that a NaN fails, so any comparison is one branch.
//! `tbz` is not used: it reaches only 32 KiB, so it could seldom be aimed at another trace.

use super::arithmetic::{Addend, mask};
use super::encoder::Encoder;
use crate::jit::emit::{Label, Operand, Reg};
use crate::jit::ir::{Class, Cond};
use dynasmrt::{DynamicLabel, DynasmApi};

pub const B: u32 = 0x1400_0000;
pub const BL: u32 = 0x9400_0000;

/// Where the distance lies, in words: in `b` and `bl`, and in any conditional branch.
const DIRECT_DISTANCE: u32 = 0x03FF_FFFF;
const CONDITIONAL_DISTANCE: u32 = 0x00FF_FFE0;
const CONDITIONAL_REACH: isize = 1 << 20;

/// For each test of the flags, the comparisons that it decides.
macro_rules! conditions {
    ($($($cond:ident)|+ => $name:ident,)*) => {
        impl Encoder {
            fn jump_if(&mut self, cond: Cond, target: DynamicLabel) {
                match cond { $($(Cond::$cond)|+ => a64!(self.asm; b.$name =>target),)* }
            }

            fn set_if(&mut self, cond: Cond, Reg(to): Reg) {
                match cond { $($(Cond::$cond)|+ => a64!(self.asm; cset W(to), $name),)* }
            }
        }
    };
}

conditions! {
    Eq | Clear | FEq => eq,
    Ne | NotClear | FNe => ne,
    Lt => lt,
    Ge => ge,
    Le => le,
    Gt => gt,
    Below => lo,
    NotBelow => hs,
    NotAbove | FLe => ls,
    Above | FNotLe => hi,
    FLt => mi,
    FNotLt => pl,
}

/// A `B` or `BL` at `address`. It reaches all of code memory.
pub fn direct(opcode: u32, address: usize, target: usize) -> u32 {
    opcode | (target.wrapping_sub(address) >> 2) as u32 & DIRECT_DISTANCE
}

pub fn retarget(code: &[u8], address: usize, target: usize) -> Option<Vec<u8>> {
    let (before, last) = code.split_last_chunk()?;
    let (old, address) = (u32::from_le_bytes(*last), address + before.len());
    let distance = target.wrapping_sub(address) as isize;
    let new = match old & !DIRECT_DISTANCE {
        B => direct(B, address, target),
        _ if !(-CONDITIONAL_REACH..CONDITIONAL_REACH).contains(&distance) => return None,
        _ => old & !CONDITIONAL_DISTANCE | ((distance >> 2) as u32) << 5 & CONDITIONAL_DISTANCE,
    };
    Some([before, &new.to_le_bytes()].concat())
}

impl Encoder {
    pub fn direct(&mut self, opcode: u32, target: usize) {
        self.asm.push_u32(direct(opcode, self.here(), target));
    }

    pub fn jump(&mut self, target: Label) {
        let target = self.label(target);
        a64!(self.asm; b =>target);
    }

    pub fn branch(&mut self, cond: Cond, left: Reg, right: Operand, target: Label) {
        if self.target.far {
            let next = self.asm.new_dynamic_label();
            self.near_branch(cond.opposite(), left, right, next);
            self.jump(target);
            a64!(self.asm; =>next);
        } else {
            let target = self.label(target);
            self.near_branch(cond, left, right, target);
        }
    }

    pub fn compare(&mut self, cond: Cond, to: Reg, left: Reg, right: Operand) {
        self.set_flags(cond, left, right);
        self.set_if(cond, to);
    }

    fn near_branch(&mut self, cond: Cond, left: Reg, right: Operand, target: DynamicLabel) {
        match (cond, right) {
            (Cond::Eq, Operand::Imm(0)) => a64!(self.asm; cbz X(left.0), =>target),
            (Cond::Ne, Operand::Imm(0)) => a64!(self.asm; cbnz X(left.0), =>target),
            _ => {
                self.set_flags(cond, left, right);
                self.jump_if(cond, target);
            }
        }
    }

    fn set_flags(&mut self, cond: Cond, left: Reg, right: Operand) {
        let (l, tests_bits) = (left.number(), matches!(cond, Cond::Clear | Cond::NotClear));
        if let Operand::Imm(imm) = right {
            match (mask(imm), Addend::new(imm.into())) {
                (Some(mask), _) if tests_bits => return a64!(self.asm; tst X(l), mask),
                (_, Some(addend)) if !tests_bits => return self.compare_with(l, addend),
                _ => {}
            }
        }
        let r = self.in_register(right).number();
        match cond.class() {
            Class::Float => a64!(self.asm; fcmp D(l), D(r)),
            Class::Int if tests_bits => a64!(self.asm; tst X(l), X(r)),
            Class::Int => a64!(self.asm; cmp X(l), X(r)),
        }
    }

    fn compare_with(&mut self, l: u8, Addend { negative, bits, shift }: Addend) {
        if negative {
            a64!(self.asm; cmn XSP(l), bits, lsl shift);
        } else {
            a64!(self.asm; cmp XSP(l), bits, lsl shift);
        }
    }
}

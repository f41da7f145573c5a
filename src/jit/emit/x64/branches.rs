//! Comparisons and jumps.
//!
//! `ucomisd` reports a NaN as "below and equal", with the parity flag. With the operands swapped, `<` and `<=` become
//! "above" and "not below", which a NaN fails, so only equality has to look at parity too.

use super::RAX;
use super::encoder::Encoder;
use super::forms::Size::{Byte, Dword, Qword};
use super::forms::*;
use crate::jit::emit::{Address, Label, Operand, Reg};
use crate::jit::ir::{Class, Cond};
use dynasmrt::DynasmApi;

pub const JMP: u8 = 0xE9;
pub const CALL: u8 = 0xE8;

/// The opcode of `jp`, and the length of any conditional jump to a label.
const JP: [u8; 2] = [0x0F, 0x8A];
const BRANCH_LEN: usize = 6;

/// For each test of the flags: the comparisons that it decides, its number in the hardware, and its jump.
macro_rules! conditions {
    ($($($cond:ident)|+ => $number:literal $jump:ident,)*) => {
        fn condition_number(cond: Cond) -> u8 {
            match cond { $($(Cond::$cond)|+ => $number,)* }
        }

        impl Encoder {
            fn jump_if(&mut self, cond: Cond, target: Label) {
                let target = self.label(target);
                match cond { $($(Cond::$cond)|+ => x64!(self.asm; $jump =>target),)* }
            }
        }
    };
}

conditions! {
    Below | FNotLe => 2 jb,
    NotBelow | FLe => 3 jae,
    Eq | Clear | FEq => 4 je,
    Ne | NotClear | FNe => 5 jne,
    NotAbove | FNotLt => 6 jbe,
    Above | FLt => 7 ja,
    Lt => 12 jl,
    Ge => 13 jge,
    Le => 14 jle,
    Gt => 15 jg,
}

/// A `JMP` or `CALL` at `address`.
pub fn direct(opcode: u8, address: usize, target: usize) -> [u8; 5] {
    let [a, b, c, d] = distance(address + 5, target);
    [opcode, a, b, c, d]
}

/// The last four bytes of a jump that ends at `end`.
fn distance(end: usize, target: usize) -> [u8; 4] {
    (target.wrapping_sub(end) as u32).to_le_bytes()
}

pub fn retarget(code: &[u8], address: usize, target: usize) -> Option<Vec<u8>> {
    let mut code = code.to_vec();
    let last = code.len().checked_sub(BRANCH_LEN)?;
    // `FNe` has two jumps. The prefix of `ucomisd` tells it from an immediate that only looks like a `jp`.
    let parity = last.checked_sub(BRANCH_LEN).filter(|&at| code[0] == 0x66 && code[at..].starts_with(&JP));
    for end in parity.into_iter().chain([last]).map(|start| start + BRANCH_LEN) {
        code[end - 4..end].copy_from_slice(&distance(address + end, target));
    }
    Some(code)
}

impl Encoder {
    pub fn direct(&mut self, opcode: u8, target: usize) {
        self.asm.extend(direct(opcode, self.here(), target));
    }

    pub fn branch(&mut self, cond: Cond, left: Reg, right: Operand, target: Label) {
        self.set_flags(cond, left, right);
        if cond == Cond::FEq {
            x64!(self.asm; jp BYTE BRANCH_LEN as i8);
        } else if cond == Cond::FNe {
            let target = self.label(target);
            x64!(self.asm; jp =>target);
        }
        self.jump_if(cond, target);
    }

    pub fn branch_on_memory(&mut self, cond: Cond, left: Address, right: Operand, target: Label) {
        self.compare_integers(cond, left.width.into(), left.into(), right);
        self.jump_if(cond, target);
    }

    /// The result is cleared beforehand, since `setcc` writes only a byte of it.
    pub fn compare(&mut self, cond: Cond, to: Reg, left: Reg, right: Operand) {
        let result = if to == left || Operand::Reg(to) == right { RAX } else { to };
        let looks_at_parity = matches!(cond, Cond::FEq | Cond::FNe);
        self.constant(result, u64::from(cond == Cond::FNe));
        self.set_flags(cond, left, right);
        if looks_at_parity {
            let unordered = self.asm.new_dynamic_label();
            x64!(self.asm; jp BYTE =>unordered);
            self.set_if(condition_number(cond), result);
            x64!(self.asm; =>unordered);
        } else {
            self.set_if(condition_number(cond), result);
        }
        self.copy(to, result);
    }

    fn set_flags(&mut self, cond: Cond, left: Reg, right: Operand) {
        match cond.class() {
            Class::Int => self.compare_integers(cond, Qword, left.into(), right),
            Class::Float => self.sse(UCOMISD, right.float(), left),
        }
    }

    fn compare_integers(&mut self, cond: Cond, size: Size, left: Place, right: Operand) {
        let tests_bits = matches!(cond, Cond::Clear | Cond::NotClear);
        match (left, right) {
            (_, Operand::Reg(right)) if tests_bits => self.plain(TEST, size, right, left),
            (_, Operand::Reg(right)) => self.alu(Alu::Cmp, size, left, right),
            (_, Operand::Imm(mask @ 0..=0xFF)) if tests_bits => {
                self.extended(TEST_IMM_BYTE, Byte, left);
                self.asm.push(mask as u8);
            }
            (_, Operand::Imm(mask)) if tests_bits => {
                self.extended(TEST_IMM, if mask < 0 { size } else { Dword }, left);
                self.asm.push_i32(mask);
            }
            (Place::Reg(left), Operand::Imm(0)) => self.plain(TEST, size, left, left),
            (_, Operand::Imm(imm)) if size == Byte => {
                self.extended(CMP_IMM_BYTE, Byte, left);
                self.asm.push(imm as u8);
            }
            (_, Operand::Imm(imm)) => self.alu_imm(Alu::Cmp, size, left, imm),
        }
    }
}

//! Chooses the instructions for each operation, and has those for moves and constants.

use super::branches::{B, BL};
use super::{Aarch64, REGISTERS, X16, X17};
use crate::jit::emit::{Address, Loc, Mach, Operand, Reg, encoding, spill_offset};
use crate::jit::ir::Class;
use dynasmrt::aarch64::{Aarch64Relocation, encode_floating_point_immediate};

const LOOP_ALIGNMENT: usize = 16;

pub type Encoder = encoding::Encoder<Aarch64>;

impl encoding::Target for Aarch64 {
    type Relocation = Aarch64Relocation;

    const LITERAL_SIZE: usize = 8;
}

impl Encoder {
    pub fn operation(&mut self, op: Mach) {
        let ticks = REGISTERS.ticks.number();
        match op {
            Mach::Move { to, from } => self.transfer(to, from),
            Mach::Load { to, from } => self.load(to, from),
            Mach::Store { to, from } => self.store(to, from),
            Mach::Binary { op, to, left, right } => self.binary(op, to, left, right),
            Mach::Unary { op, to, from } => self.unary(op, to, from),
            Mach::Compare { cond, to, left, right } => self.compare(cond, to, left, right),
            Mach::Branch { cond, left, right, target } => self.branch(cond, left, right, target),
            Mach::BranchOnMemory { cond, left, right, target } => {
                self.load(X16, left);
                self.branch(cond, X16, right, target);
            }
            Mach::Label(label) => self.place(label),
            Mach::Align => {
                while !self.here().is_multiple_of(LOOP_ALIGNMENT) {
                    a64!(self.asm; nop);
                }
            }
            Mach::Jump(label) => self.jump(label),
            Mach::JumpTo(target) => self.direct(B, target),
            Mach::JumpIndirect(reg) => a64!(self.asm; br X(reg.0)),
            Mach::Call(function) => {
                self.wide_constant(X16, function as u64);
                a64!(self.asm; blr x16);
            }
            Mach::CallSaving(function) => {
                self.wide_constant(X16, function as u64);
                self.direct(BL, self.stubs.call_saving);
            }
            Mach::Exit(number) | Mach::Return(number) => {
                self.constant(X17, number.into());
                self.direct(B, if op == Mach::Exit(number) { self.stubs.exit } else { self.stubs.leave });
            }
            Mach::Count(counter) => {
                self.wide_constant(X16, counter as u64);
                a64!(self.asm; ldr x17, [x16]; add x17, x17, 1; str x17, [x16]);
            }
            // No instruction makes a 1 in a float register, but this one makes -1.
            Mach::Tick => a64!(self.asm; movi d31, u64::MAX; sub D(ticks), D(ticks), d31),
            Mach::Ticks(None) => self.constant(REGISTERS.ticks, 0),
            Mach::Ticks(Some(counter)) => {
                self.wide_constant(X16, counter as u64);
                a64!(self.asm; ldr d31, [x16]; add d31, d31, D(ticks); str d31, [x16]);
            }
        }
    }

    fn transfer(&mut self, to: Loc, from: Loc) {
        let spill = |slot| Address::word(REGISTERS.state, spill_offset(slot));
        match (to, from) {
            (Loc::Const(_), _) => unreachable!("a constant is never a destination"),
            (Loc::Reg(to), Loc::Reg(from)) => self.copy(to, from),
            (Loc::Reg(to), Loc::Spill(from)) => self.load(to, spill(from)),
            (Loc::Reg(to), Loc::Const(bits)) => self.constant(to, bits),
            (Loc::Spill(to), Loc::Reg(from)) => self.store(spill(to), Operand::Reg(from)),
            (Loc::Spill(to), Loc::Const(0)) => self.store(spill(to), Operand::Imm(0)),
            (Loc::Spill(to), _) => {
                self.transfer(Loc::Reg(X17), from);
                self.store(spill(to), Operand::Reg(X17));
            }
        }
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        let (t, f) = (to.number(), from.number());
        match (to.class(), from.class()) {
            _ if to == from => {}
            (Class::Int, Class::Int) => a64!(self.asm; mov X(t), X(f)),
            (Class::Float, Class::Float) => a64!(self.asm; mov V(t).B16, V(f).B16),
            (Class::Float, Class::Int) => a64!(self.asm; fmov D(t), X(f)),
            (Class::Int, Class::Float) => a64!(self.asm; fmov X(t), D(f)),
        }
    }

    /// The register that holds `operand`, which for an immediate is `x17`.
    pub fn in_register(&mut self, operand: Operand) -> Reg {
        match operand {
            Operand::Reg(reg) => reg,
            Operand::Imm(imm) => {
                self.constant(X17, imm as u64);
                X17
            }
        }
    }

    pub fn constant(&mut self, to: Reg, bits: u64) {
        let (t, single) = (to.number(), f64::from_bits(bits) as f32);
        let (low, high) = (bits as u32 & 0xFFFF, bits as u32 >> 16);
        match (to.class(), bits as i64) {
            (Class::Float, 0) => a64!(self.asm; movi V(t).D2, 0),
            (Class::Float, _) if is_float_immediate(bits) => a64!(self.asm; fmov D(t), single),
            (Class::Int, 0..=0xFFFF_FFFF) if low == 0 && high != 0 => a64!(self.asm; movz X(t), high, lsl 16),
            (Class::Int, 0..=0xFFFF_FFFF) => {
                a64!(self.asm; movz X(t), low);
                if high != 0 {
                    a64!(self.asm; movk X(t), high, lsl 16);
                }
            }
            (Class::Int, -0x1_0000_0000..0) => {
                a64!(self.asm; movn X(t), low ^ 0xFFFF);
                if high != 0xFFFF {
                    a64!(self.asm; movk X(t), high, lsl 16);
                }
            }
            _ => self.wide_constant(to, bits),
        }
    }

    /// The length of this does not depend on `bits`.
    fn wide_constant(&mut self, to: Reg, bits: u64) {
        if self.target.far {
            let via = if to.class() == Class::Int { to } else { X17 };
            let [a, b, c, d] = [0, 16, 32, 48].map(|shift| (bits >> shift) as u32 & 0xFFFF);
            let v = via.0;
            a64!(self.asm; movz X(v), a; movk X(v), b, lsl 16; movk X(v), c, lsl 32; movk X(v), d, lsl 48);
            return self.copy(to, via);
        }
        let literal = self.literal(bits);
        match to.class() {
            Class::Int => a64!(self.asm; ldr X(to.number()), =>literal),
            Class::Float => a64!(self.asm; ldr D(to.number()), =>literal),
        }
    }
}

fn is_float_immediate(bits: u64) -> bool {
    let single = f64::from_bits(bits) as f32;
    f64::from(single).to_bits() == bits && encode_floating_point_immediate(single).is_some()
}

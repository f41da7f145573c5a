//! Chooses the instructions for each operation, and has those for moves and memory.

use super::branches::{CALL, JMP};
use super::forms::Size::{Byte, Dword, Qword};
use super::forms::*;
use super::{RAX, REGISTERS, X64, XMM15};
use crate::jit::emit::{Address, Loc, Mach, Operand, Reg, encoding, spill_offset};
use crate::jit::ir::{Class, Width};
use dynasmrt::DynasmApi;
use dynasmrt::x64::X64Relocation;

/// The head of a loop starts a block of instruction fetch.
const LOOP_ALIGNMENT: usize = 32;

/// The instruction that does nothing, for each length from 1 to 8.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0F, 0x1F, 0],
    &[0x0F, 0x1F, 0x40, 0],
    &[0x0F, 0x1F, 0x44, 0, 0],
    &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
    &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
    &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
];

pub type Encoder = encoding::Encoder<X64>;

impl encoding::Target for X64 {
    type Relocation = X64Relocation;

    /// A literal is the low half of an aligned vector, as SSE's logical instructions need.
    const LITERAL_SIZE: usize = 16;
}

impl Encoder {
    pub fn operation(&mut self, op: Mach) {
        let ticks = REGISTERS.ticks;
        match op {
            Mach::Move { to, from } => self.transfer(to, from),
            Mach::Load { to, from } => self.load_sized(to, from),
            Mach::Store { to, from } => self.store_sized(to.into(), to.width, from),
            Mach::Binary { op, to, left, right } => self.binary(op, to, left, right),
            Mach::Unary { op, to, from } => self.unary(op, to, from),
            Mach::Compare { cond, to, left, right } => self.compare(cond, to, left, right),
            Mach::Branch { cond, left, right, target } => self.branch(cond, left, right, target),
            Mach::BranchOnMemory { cond, left, right, target } => self.branch_on_memory(cond, left, right, target),
            Mach::Label(label) => self.place(label),
            Mach::Align => self.align(),
            Mach::Jump(label) => {
                let label = self.label(label);
                x64!(self.asm; jmp =>label);
            }
            Mach::JumpTo(target) => self.direct(JMP, target),
            Mach::JumpIndirect(reg) => self.extended(JMP_INDIRECT, Dword, reg),
            Mach::Call(function) => x64!(self.asm; mov rax, QWORD function as i64; call rax),
            Mach::CallSaving(function) => {
                x64!(self.asm; mov rax, QWORD function as i64);
                self.direct(CALL, self.stubs.call_saving);
            }
            Mach::Exit(number) | Mach::Return(number) => {
                x64!(self.asm; mov eax, DWORD number as i32);
                self.direct(JMP, if op == Mach::Exit(number) { self.stubs.exit } else { self.stubs.leave });
            }
            Mach::Count(counter) => x64!(self.asm; mov rax, QWORD counter as i64; add QWORD [rax], 1),
            Mach::Tick => {
                let one = self.literal(1);
                x64!(self.asm; paddq Rx(ticks.number()), [=>one]);
            }
            Mach::Ticks(None) => self.constant(ticks, 0),
            Mach::Ticks(Some(counter)) => {
                x64!(self.asm; mov rax, QWORD counter as i64);
                self.load(XMM15, Place::at(RAX, 0));
                self.sse(PADDQ, XMM15, ticks);
                self.store(Place::at(RAX, 0), XMM15);
            }
        }
    }

    fn align(&mut self) {
        while let gap @ 1.. = self.asm.offset().0.wrapping_neg() % LOOP_ALIGNMENT {
            self.asm.extend(NOPS[gap.min(NOPS.len()) - 1]);
        }
    }

    fn transfer(&mut self, to: Loc, from: Loc) {
        let spill = |slot| Place::at(REGISTERS.state, spill_offset(slot));
        match (to, from) {
            (Loc::Const(_), _) => unreachable!("a constant is never a destination"),
            (Loc::Reg(to), Loc::Reg(from)) => self.copy(to, from),
            (Loc::Reg(to), Loc::Spill(from)) => self.load(to, spill(from)),
            (Loc::Reg(to), Loc::Const(bits)) => self.constant(to, bits),
            (Loc::Spill(to), Loc::Reg(from)) => self.store(spill(to), from),
            (Loc::Spill(to), Loc::Const(bits)) if bits as i32 as u64 == bits => {
                self.store_sized(spill(to), Width::U64, Operand::Imm(bits as i32));
            }
            (Loc::Spill(to), _) => {
                self.transfer(Loc::Reg(RAX), from);
                self.store(spill(to), RAX);
            }
        }
    }

    pub fn copy(&mut self, to: Reg, from: Reg) {
        match (to.class(), from.class()) {
            _ if to == from => {}
            (Class::Int, Class::Int) => self.plain(LOAD, Qword, to, from),
            (Class::Float, Class::Float) => self.sse(MOVAPS, to, from),
            (Class::Float, Class::Int) => self.plain(MOVQ_IN, Qword, to, from),
            (Class::Int, Class::Float) => self.plain(MOVQ_OUT, Qword, from, to),
        }
    }

    pub fn constant(&mut self, to: Reg, bits: u64) {
        match to.class() {
            Class::Float if bits == 0 => self.sse(XORPS, to, to),
            Class::Float => {
                let literal = self.literal(bits);
                x64!(self.asm; movsd Rx(to.number()), QWORD [=>literal]);
            }
            Class::Int if bits == 0 => self.alu(Alu::Xor, Dword, to, to),
            Class::Int if bits >> 32 == 0 => self.load_imm32(to, bits as u32),
            Class::Int if bits as i32 as u64 == bits => {
                self.store_sized(to.into(), Width::U64, Operand::Imm(bits as i32));
            }
            Class::Int => x64!(self.asm; mov Rq(to.0), QWORD bits as i64),
        }
    }

    pub fn load(&mut self, to: Reg, from: Place) {
        match to.class() {
            Class::Int => self.plain(LOAD, Qword, to, from),
            Class::Float => self.sse(MOVSD_LOAD, to, from),
        }
    }

    pub fn store(&mut self, to: Place, from: Reg) {
        match from.class() {
            Class::Int => self.plain(STORE, Qword, from, to),
            Class::Float => self.sse(MOVSD_STORE, from, to),
        }
    }

    fn load_sized(&mut self, to: Reg, from: Address) {
        match from.width {
            Width::U8 => self.plain(MOVZX_BYTE, Dword, to, from),
            Width::U32 => self.plain(LOAD, Dword, to, from),
            Width::I32 => self.plain(MOVSXD, Qword, to, from),
            Width::U64 => self.load(to, from.into()),
        }
    }

    pub fn store_sized(&mut self, to: Place, width: Width, from: Operand) {
        match (Size::from(width), from) {
            (Byte, Operand::Reg(from)) => self.plain(STORE_BYTE, Byte, from, to),
            (Dword, Operand::Reg(from)) => self.plain(STORE, Dword, from, to),
            (Qword, Operand::Reg(from)) => self.store(to, from),
            (Byte, Operand::Imm(imm)) => {
                self.extended(STORE_IMM_BYTE, Byte, to);
                self.asm.push(imm as u8);
            }
            (size, Operand::Imm(imm)) => {
                self.extended(STORE_IMM, size, to);
                self.asm.push_i32(imm);
            }
        }
    }
}

//! The code that all traces share: the way in, the way out, and a call that keeps every register.

use super::encoder::Encoder;
use super::{REGISTERS, SP};
use crate::jit::emit::{Address, Operand, Reg};

/// The return address and the caller's frame pointer, at the bottom of a frame.
const RECORD_SIZE: i32 = 16;

/// What `enter` must keep for its caller.
fn kept_for_caller() -> impl Iterator<Item = Reg> {
    REGISTERS.callee_saved.iter().copied().chain([REGISTERS.state, REGISTERS.base])
}

fn slots(regs: impl Iterator<Item = Reg>) -> Vec<(Reg, Address)> {
    regs.zip(0..).map(|(reg, slot)| (reg, Address::word(SP, RECORD_SIZE + 8 * slot))).collect()
}

fn frame_size(slots: &[(Reg, Address)]) -> i32 {
    RECORD_SIZE + 8 * slots.len().next_multiple_of(2) as i32
}

impl Encoder {
    pub fn enter(&mut self) {
        self.open_frame(kept_for_caller());
        a64!(self.asm; mov X(REGISTERS.state.0), x0; mov X(REGISTERS.base.0), x1; br x2);
    }

    pub fn exit(&mut self) {
        for reg in REGISTERS.saved_by_exit() {
            self.store(Address::word(REGISTERS.state, reg.saved_at()), Operand::Reg(reg));
        }
    }

    /// The exit's number is in `w17`.
    pub fn leave(&mut self) {
        a64!(self.asm; mov w0, w17);
        self.close_frame(kept_for_caller());
    }

    /// The function is in `x16`.
    pub fn call_saving(&mut self) {
        self.open_frame(REGISTERS.lost_in_call());
        a64!(self.asm; mov x0, X(REGISTERS.state.0); blr x16);
        self.close_frame(REGISTERS.lost_in_call());
    }

    fn open_frame(&mut self, regs: impl Iterator<Item = Reg>) {
        let slots = slots(regs);
        a64!(self.asm; stp x29, x30, [sp, -frame_size(&slots)]!; mov x29, sp);
        slots.into_iter().for_each(|(reg, slot)| self.store(slot, Operand::Reg(reg)));
    }

    fn close_frame(&mut self, regs: impl Iterator<Item = Reg>) {
        let slots = slots(regs);
        slots.iter().for_each(|&(reg, slot)| self.load(reg, slot));
        a64!(self.asm; ldp x29, x30, [sp], frame_size(&slots); ret);
    }
}

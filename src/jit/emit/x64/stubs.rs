//! The code that all traces share: the way in, the way out, and a call that keeps every register.

use super::encoder::Encoder;
use super::forms::Place;
use super::{REGISTERS, RSP};

impl Encoder {
    /// The last push aligns the stack, and makes room for the scratch word.
    pub fn enter(&mut self) {
        x64!(self.asm; push rbp; push rbx; push r12; push r13; push r14; push r15; push rax);
        self.copy(REGISTERS.state, REGISTERS.int_arguments[0]);
        self.copy(REGISTERS.base, REGISTERS.int_arguments[1]);
        x64!(self.asm; jmp rdx);
    }

    pub fn exit(&mut self) {
        for reg in REGISTERS.saved_by_exit() {
            self.store(Place::at(REGISTERS.state, reg.saved_at()), reg);
        }
    }

    /// The exit's number is in `eax`.
    pub fn leave(&mut self) {
        x64!(self.asm; pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret);
    }

    /// The function is in `rax`. With the return address, an odd number of words aligns the stack.
    pub fn call_saving(&mut self) {
        let slots = || REGISTERS.lost_in_call().zip((0..).map(|slot| Place::at(RSP, 8 * slot)));
        let frame = 8 * (slots().count() as i32 | 1);
        x64!(self.asm; sub rsp, frame);
        slots().for_each(|(reg, slot)| self.store(slot, reg));
        self.copy(REGISTERS.int_arguments[0], REGISTERS.state);
        x64!(self.asm; call rax);
        slots().for_each(|(reg, slot)| self.load(reg, slot));
        x64!(self.asm; add rsp, frame; ret);
    }
}

//! What the encoders of both architectures need.

use super::{Operand, Reg, Registers};

impl Operand {
    /// The operand of a float operation.
    pub(super) fn float(self) -> Reg {
        match self {
            Operand::Reg(reg) => reg,
            Operand::Imm(_) => unreachable!("only integer operations take an immediate"),
        }
    }
}

impl Registers {
    pub(super) fn saved_by_exit(&self) -> impl Iterator<Item = Reg> {
        self.lost_in_call().chain(self.callee_saved.iter().copied()).chain([self.base])
    }

    pub(super) fn lost_in_call(&self) -> impl Iterator<Item = Reg> {
        self.caller_saved.iter().copied().chain([self.ticks])
    }
}

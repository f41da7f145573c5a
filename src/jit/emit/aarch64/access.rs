//! Loads and stores. An instruction takes an index or a small offset, but not both, so the rest goes into `x16`.

use super::encoder::Encoder;
use super::{X16, ZERO};
use crate::jit::emit::{Address, Operand, Reg};
use crate::jit::ir::{Class, Width};

/// What an instruction can add to its base register.
#[derive(Clone, Copy)]
enum Mode {
    /// Up to 4095 times the width.
    Scaled(u32),
    /// From -256 to 255.
    Unscaled(i32),
    /// This register times the width.
    Index(Reg),
    /// This register.
    Bytes(Reg),
}

impl Mode {
    fn of_offset(offset: i32, width: Width) -> Option<Mode> {
        if offset % width.bytes() == 0 && (0..4096).contains(&(offset / width.bytes())) {
            Some(Mode::Scaled(offset as u32))
        } else {
            (-256..256).contains(&offset).then_some(Mode::Unscaled(offset))
        }
    }
}

/// One kind of load or store, in any mode.
macro_rules! access {
    ($asm:expr, $place:ident, $op:ident | $unscaled:ident $size:ident($reg:ident), lsl $shift:tt) => {{
        let (Reg(base), mode) = $place;
        match mode {
            Mode::Scaled(offset) => a64!($asm; $op $size($reg), [XSP(base), offset]),
            Mode::Unscaled(offset) => a64!($asm; $unscaled $size($reg), [XSP(base), offset]),
            Mode::Index(Reg(index)) => a64!($asm; $op $size($reg), [XSP(base), X(index), lsl $shift]),
            Mode::Bytes(Reg(bytes)) => a64!($asm; $op $size($reg), [XSP(base), X(bytes)]),
        }
    }};
}

impl Encoder {
    pub fn load(&mut self, to: Reg, from: Address) {
        let (place, reg) = (self.reach(from), to.number());
        match (from.width, to.class()) {
            (_, Class::Float) => access!(self.asm, place, ldr | ldur D(reg), lsl 3),
            (Width::U8, _) => access!(self.asm, place, ldrb | ldurb W(reg), lsl 0),
            (Width::U32, _) => access!(self.asm, place, ldr | ldur W(reg), lsl 2),
            (Width::I32, _) => access!(self.asm, place, ldrsw | ldursw X(reg), lsl 2),
            (Width::U64, _) => access!(self.asm, place, ldr | ldur X(reg), lsl 3),
        }
    }

    pub fn store(&mut self, to: Address, from: Operand) {
        let place = self.reach(to);
        let from = if from == Operand::Imm(0) { ZERO } else { self.in_register(from) };
        let reg = from.number();
        match (to.width, from.class()) {
            (_, Class::Float) => access!(self.asm, place, str | stur D(reg), lsl 3),
            (Width::U8, _) => access!(self.asm, place, strb | sturb W(reg), lsl 0),
            (Width::U32 | Width::I32, _) => access!(self.asm, place, str | stur W(reg), lsl 2),
            (Width::U64, _) => access!(self.asm, place, str | stur X(reg), lsl 3),
        }
    }

    /// Gives a base register and a mode for `address`. Only `x16` is changed.
    fn reach(&mut self, Address { base, index, offset, width }: Address) -> (Reg, Mode) {
        match (index, Mode::of_offset(offset, width)) {
            (None, Some(mode)) => (base, mode),
            (Some(index), _) if offset == 0 => (base, Mode::Index(index)),
            (Some(index), Some(mode)) => {
                a64!(self.asm; add x16, X(base.0), X(index.0), lsl width.bytes().ilog2());
                (X16, mode)
            }
            (_, None) => {
                self.constant(X16, offset as u64);
                if let Some(index) = index {
                    a64!(self.asm; add x16, x16, X(index.0), lsl width.bytes().ilog2());
                }
                (base, Mode::Bytes(X16))
            }
        }
    }
}

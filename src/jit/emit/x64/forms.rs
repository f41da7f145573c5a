//! The shortest encoding of an instruction whose operands are only known at run time.
//!
//! dynasm fixes an instruction's length when offramp is built, so it gives every such instruction a REX prefix, an
//! index byte and a 32-bit offset: 8 bytes for a load that needs 3. Here each part is only present if it is needed:
//!
//! ```text
//! [prefix] [REX] [0F [38|3A]] opcode ModRM [SIB] [offset] [immediate]
//! '------- or VEX ----------'
//! ```

use super::encoder::Encoder;
use crate::jit::emit::{Address, Reg};
use crate::jit::ir::Width;
use dynasmrt::DynasmApi;

/// The operand that may be in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Reg(Reg),
    Memory { base: Reg, index: Option<Reg>, scale: u8, offset: i32 },
}

impl Place {
    pub const fn at(base: Reg, offset: i32) -> Place {
        Place::Memory { base, index: None, scale: 1, offset }
    }

    pub fn indexed(base: Reg, index: Reg, scale: u8) -> Place {
        Place::Memory { base, index: Some(index), scale, offset: 0 }
    }
}

impl From<Reg> for Place {
    fn from(reg: Reg) -> Place {
        Place::Reg(reg)
    }
}

impl From<Address> for Place {
    fn from(Address { base, index, offset, width }: Address) -> Place {
        Place::Memory { base, index, scale: width.bytes() as u8, offset }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Byte,
    Dword,
    Qword,
}

impl From<Width> for Size {
    fn from(width: Width) -> Size {
        match width {
            Width::U8 => Size::Byte,
            Width::U32 | Width::I32 => Size::Dword,
            Width::U64 => Size::Qword,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Opcode {
    /// 0 for none.
    prefix: u8,
    /// The escape bytes, numbered as in VEX.
    map: u8,
    byte: u8,
}

const ESCAPES: [&[u8]; 4] = [&[], &[0x0F], &[0x0F, 0x38], &[0x0F, 0x3A]];

/// Takes apart an opcode as the manuals write it, with its prefix and escape bytes: `0xF2_0F_58`.
const fn opcode(bytes: u32) -> Opcode {
    let (prefix, map) = match bytes.to_be_bytes() {
        [0, 0, 0, _] => (0, 0),
        [0, prefix, 0x0F, _] => (prefix, 1),
        [prefix, 0x0F, 0x38, _] => (prefix, 2),
        [prefix, 0x0F, 0x3A, _] => (prefix, 3),
        _ => panic!("not an opcode"),
    };
    Opcode { prefix, map, byte: bytes as u8 }
}

macro_rules! opcodes {
    ($($name:ident = $bytes:literal),* $(,)?) => { $(pub const $name: Opcode = opcode($bytes);)* };
}

opcodes! {
    STORE_BYTE = 0x88, STORE = 0x89, LOAD = 0x8B, MOVZX_BYTE = 0x0F_B6, MOVSXD = 0x63, LEA = 0x8D, XCHG = 0x87,
    TEST = 0x85, IMUL = 0x0F_AF, IMUL_SHORT = 0x6B, IMUL_LONG = 0x69,
    SHLX = 0x66_0F_38_F7, SHRX = 0xF2_0F_38_F7, SARX = 0xF3_0F_38_F7, MULX = 0xF2_0F_38_F6,
    MOVAPS = 0x0F_28, MOVSD_LOAD = 0xF2_0F_10, MOVSD_STORE = 0xF2_0F_11, MOVQ_IN = 0x66_0F_6E, MOVQ_OUT = 0x66_0F_7E,
    ADDSD = 0xF2_0F_58, SUBSD = 0xF2_0F_5C, MULSD = 0xF2_0F_59, DIVSD = 0xF2_0F_5E, SQRTSD = 0xF2_0F_51,
    MINSD = 0xF2_0F_5D, MAXSD = 0xF2_0F_5F,
    ROUNDSD = 0x66_0F_3A_0B, CVTSI2SD = 0xF2_0F_2A, CVTTSD2SI = 0xF2_0F_2C, UCOMISD = 0x66_0F_2E,
    XORPS = 0x0F_57, PADDQ = 0x66_0F_D4,
}

/// An instruction that has three more bits of opcode in place of a register operand.
#[derive(Clone, Copy)]
pub struct Extended(Opcode, u8);

pub const STORE_IMM_BYTE: Extended = Extended(opcode(0xC6), 0);
pub const STORE_IMM: Extended = Extended(opcode(0xC7), 0);
pub const CMP_IMM_BYTE: Extended = Extended(opcode(0x80), Alu::Cmp as u8);
pub const TEST_IMM_BYTE: Extended = Extended(opcode(0xF6), 0);
pub const TEST_IMM: Extended = Extended(opcode(0xF7), 0);
pub const NEG: Extended = Extended(opcode(0xF7), 3);
pub const NOT: Extended = Extended(opcode(0xF7), 2);
pub const MUL: Extended = Extended(opcode(0xF7), 4);
pub const DIV: Extended = Extended(opcode(0xF7), 6);
pub const JMP_INDIRECT: Extended = Extended(opcode(0xFF), 4);

/// The operations that share their encodings, by the number that tells them apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

impl Encoder {
    pub fn plain(&mut self, opcode: Opcode, size: Size, reg: Reg, place: impl Into<Place>) {
        let place = place.into();
        if opcode.prefix != 0 {
            self.asm.push(opcode.prefix);
        }
        let rex = u8::from(size == Size::Qword) << 3 | high_bits(reg, place);
        // Without REX, the byte registers from 4 to 7 are `ah` and its kin.
        let has_low_byte = size == Size::Byte && (reg.0 >= 4 || matches!(place, Place::Reg(Reg(4..))));
        if rex != 0 || has_low_byte {
            self.asm.push(0x40 | rex);
        }
        self.asm.extend(ESCAPES[opcode.map as usize]);
        self.asm.push(opcode.byte);
        self.operands(reg, place);
    }

    pub fn extended(&mut self, Extended(opcode, extension): Extended, size: Size, place: impl Into<Place>) {
        let place = place.into();
        // The extension is not a byte register, so it calls for no prefix.
        let size = if size == Size::Byte && matches!(place, Place::Memory { .. }) { Size::Dword } else { size };
        self.plain(opcode, size, Reg(extension), place);
    }

    /// The VEX form, which has room for a third operand.
    pub fn vex(&mut self, opcode: Opcode, size: Size, reg: Reg, third: Reg, place: impl Into<Place>) {
        let place = place.into();
        let prefix = match opcode.prefix {
            0x66 => 1,
            0xF3 => 2,
            0xF2 => 3,
            _ => 0,
        };
        let (high, last) = (high_bits(reg, place), (!third.0 & 15) << 3 | prefix);
        if high & 3 == 0 && opcode.map == 1 && size != Size::Qword {
            self.asm.extend([0xC5, (!high & 4) << 5 | last, opcode.byte]);
        } else {
            self.asm.extend([0xC4, !high << 5 | opcode.map, u8::from(size == Size::Qword) << 7 | last, opcode.byte]);
        }
        self.operands(reg, place);
    }

    /// An SSE instruction on two floats.
    pub fn sse(&mut self, opcode: Opcode, reg: Reg, place: impl Into<Place>) {
        self.plain(opcode, Size::Dword, reg, place);
    }

    /// `place = place op reg`.
    pub fn alu(&mut self, op: Alu, size: Size, place: impl Into<Place>, reg: Reg) {
        self.plain(Opcode { prefix: 0, map: 0, byte: (op as u8) << 3 | 1 }, size, reg, place);
    }

    pub fn alu_imm(&mut self, op: Alu, size: Size, place: impl Into<Place>, imm: i32) {
        self.with_imm(const { (opcode(0x83), opcode(0x81)) }, size, Reg(op as u8), place.into(), imm);
    }

    /// An instruction with one opcode for an 8-bit immediate, and one for a 32-bit one.
    pub fn with_imm(&mut self, (short, long): (Opcode, Opcode), size: Size, reg: Reg, place: Place, imm: i32) {
        if let Ok(imm) = i8::try_from(imm) {
            self.plain(short, size, reg, place);
            self.asm.push_i8(imm);
        } else {
            self.plain(long, size, reg, place);
            self.asm.push_i32(imm);
        }
    }

    pub fn load_imm32(&mut self, to: Reg, imm: u32) {
        if to.0 >= 8 {
            self.asm.push(0x41);
        }
        self.asm.push(0xB8 | to.0 & 7);
        self.asm.push_u32(imm);
    }

    pub fn shift_by_imm(&mut self, shift: Shift, reg: Reg, count: u8) {
        self.extended(Extended(opcode(0xC1), shift as u8), Size::Qword, reg);
        self.asm.push(count);
    }

    pub fn shift_by_cl(&mut self, shift: Shift, reg: Reg) {
        self.extended(Extended(opcode(0xD3), shift as u8), Size::Qword, reg);
    }

    /// Sets the low byte of `reg` to whether the condition of this number holds.
    pub fn set_if(&mut self, condition: u8, reg: Reg) {
        self.extended(Extended(Opcode { prefix: 0, map: 1, byte: 0x90 | condition }, 0), Size::Byte, reg);
    }

    /// The ModRM byte and what it calls for.
    fn operands(&mut self, reg: Reg, place: Place) {
        let fields = |top: u8, middle: u8, low: u8| top << 6 | (middle & 7) << 3 | low & 7;
        match place {
            Place::Reg(other) => self.asm.push(fields(3, reg.0, other.0)),
            Place::Memory { base, index, scale, offset } => {
                // With no offset, the number of `rbp` or `r13` would mean no base.
                let (mode, offset_len) = match offset {
                    0 if base.0 & 7 != 5 => (0, 0),
                    -128..=127 => (1, 1),
                    _ => (2, 4),
                };
                // In ModRM, the number of `rsp` or `r12` calls for an index byte. In that, 4 means no index.
                if index.is_some() || base.0 & 7 == 4 {
                    let index_byte = fields(scale.ilog2() as u8, index.map_or(4, |index| index.0), base.0);
                    self.asm.extend([fields(mode, reg.0, 4), index_byte]);
                } else {
                    self.asm.push(fields(mode, reg.0, base.0));
                }
                self.asm.extend(&offset.to_le_bytes()[..offset_len]);
            }
        }
    }
}

/// The fourth bit of each register's number, in the order of a REX prefix.
fn high_bits(reg: Reg, place: Place) -> u8 {
    let high = |reg: Reg| reg.0 >> 3 & 1;
    match place {
        Place::Reg(other) => high(reg) << 2 | high(other),
        Place::Memory { base, index, .. } => high(reg) << 2 | index.map_or(0, high) << 1 | high(base),
    }
}

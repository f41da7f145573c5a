//! The AArch64 back end, for AAPCS64.
//!
//! `x16` is scratch for addresses, `x17` for integers and `d31` for floats. `x18` belongs to the platform, and `x29`
//! holds the frame record that `enter` makes. The stack is aligned to 16 bytes throughout.
//!
//! A conditional branch and the load of a literal reach only 1 MiB. Code in which one falls short is encoded again,
//! with longer forms of both.

#![expect(clippy::useless_conversion, reason = "dynasm converts each register number")]

/// Assembles instructions into a `VecAssembler`.
macro_rules! a64 {
    ($asm:expr; $($code:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        dynasm::dynasm!($asm; .arch aarch64; $($code)*)
    }};
}

mod access;
mod arithmetic;
mod branches;
mod encoder;
mod stubs;

use super::{Backend, Code, Mach, Reg, Registers, Stubs};
use crate::jit::ir::Class;
use encoder::Encoder;

const X16: Reg = x(16);
const X17: Reg = x(17);
/// Number 31 is the stack pointer as the base of an address, and 0 as the value of a store.
const SP: Reg = x(31);
const ZERO: Reg = x(31);

const fn x(number: u8) -> Reg {
    Reg(number)
}

const fn d(number: u8) -> Reg {
    Reg(32 + number)
}

#[rustfmt::skip]
static REGISTERS: Registers = Registers {
    state: x(19),
    base: x(20),
    ticks: d(30),
    caller_saved: &[
        x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7), x(8), x(9), x(10), x(11), x(12), x(13), x(14), x(15),
        d(0), d(1), d(2), d(3), d(4), d(5), d(6), d(7),
        d(16), d(17), d(18), d(19), d(20), d(21), d(22), d(23), d(24), d(25), d(26), d(27), d(28), d(29),
    ],
    callee_saved: &[
        x(21), x(22), x(23), x(24), x(25), x(26), x(27), x(28),
        d(8), d(9), d(10), d(11), d(12), d(13), d(14), d(15),
    ],
    int_arguments: &[x(0), x(1), x(2), x(3), x(4), x(5), x(6), x(7)],
    float_arguments: &[d(0), d(1), d(2), d(3), d(4), d(5), d(6), d(7)],
    int_result: x(0),
    float_result: d(0),
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Aarch64 {
    /// Whether to use the long forms of branches and constants.
    pub far: bool,
}

impl Backend for Aarch64 {
    fn registers(&self) -> &'static Registers {
        &REGISTERS
    }

    fn register_name(&self, reg: Reg) -> String {
        format!("{}{}", if reg.class() == Class::Int { 'x' } else { 'd' }, reg.number())
    }

    fn can_round(&self) -> bool {
        true
    }

    fn stubs(&self, address: usize) -> (Vec<u8>, Stubs) {
        Encoder::shared_code(*self, address, [Encoder::enter, Encoder::exit, Encoder::leave, Encoder::call_saving])
    }

    fn encode(&self, ops: &[Mach], address: usize, stubs: &Stubs) -> Code {
        let attempt = |target| Encoder::new(target, address, *stubs, ops.len()).encode(ops, Encoder::operation);
        attempt(*self).or_else(|_| attempt(Aarch64 { far: true })).expect("every label is placed once")
    }

    fn jump(&self, address: usize, target: usize) -> Vec<u8> {
        branches::direct(branches::B, address, target).to_le_bytes().to_vec()
    }

    fn retarget(&self, code: &[u8], address: usize, target: usize) -> Option<Vec<u8>> {
        branches::retarget(code, address, target)
    }

    fn disassemble(&self, code: &[u8], address: usize) -> Vec<(usize, String)> {
        let words = (0..).step_by(4).zip(code.as_chunks::<4>().0);
        words.map(|(offset, word)| (offset, instruction_text(word, address + offset))).collect()
    }
}

/// The decoder shows a target as its distance, which is replaced with the address.
fn instruction_text(word: &[u8; 4], address: usize) -> String {
    use yaxpeax_arch::{Decoder, U8Reader};
    use yaxpeax_arm::armv8::a64::{InstDecoder, Operand};
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
        return format!(".word {:#010x}", u32::from_le_bytes(*word));
    };
    instruction.operands.iter().fold(instruction.to_string(), |text, operand| match *operand {
        Operand::PCOffset(distance) => {
            text.replace(&operand.to_string(), &format!("{:#x}", address.wrapping_add(distance as usize)))
        }
        _ => text,
    })
}

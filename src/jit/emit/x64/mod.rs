//! The x86-64 back end, for the System V calling convention.
//!
//! `rax` and `xmm15` are scratch registers, and the word at `[rsp]` is scratch memory. The stack is aligned for a call
//! throughout. Every jump to a label ends in a 32-bit distance, so it can be aimed anywhere in code memory later.

#![expect(clippy::useless_conversion, reason = "dynasm converts each register number")]

/// Assembles instructions into a `VecAssembler`.
macro_rules! x64 {
    ($asm:expr; $($code:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        dynasm::dynasm!($asm; .arch x64; $($code)*)
    }};
}

mod arithmetic;
mod branches;
mod encoder;
mod forms;
mod stubs;

use super::{Backend, Code, Mach, Reg, Registers, Stubs};
use crate::jit::ir::Class;
use encoder::Encoder;

const RAX: Reg = Reg(0);
const RCX: Reg = Reg(1);
const RDX: Reg = Reg(2);
const RSP: Reg = Reg(4);
const XMM15: Reg = xmm(15);

const fn xmm(number: u8) -> Reg {
    Reg(32 + number)
}

/// `rcx` and `rdx` come late, since shifts and division have to move what they hold out of the way.
#[rustfmt::skip]
static REGISTERS: Registers = Registers {
    state: Reg(5),
    base: Reg(3),
    ticks: xmm(14),
    caller_saved: &[
        Reg(6), Reg(7), RCX, Reg(8), Reg(9), Reg(10), Reg(11), RDX,
        xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6),
        xmm(7), xmm(8), xmm(9), xmm(10), xmm(11), xmm(12), xmm(13),
    ],
    callee_saved: &[Reg(14), Reg(15), Reg(13), Reg(12)],
    int_arguments: &[Reg(7), Reg(6), RDX, RCX, Reg(8), Reg(9)],
    float_arguments: &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)],
    int_result: RAX,
    float_result: xmm(0),
};

/// The back end, as the extensions that it may use. The default is none.
#[derive(Clone, Copy, Debug, Default)]
pub struct X64 {
    pub sse41: bool,
    pub avx: bool,
    pub bmi2: bool,
}

impl X64 {
    /// What this CPU has. On another architecture the code is only for show, and uses everything.
    pub fn detect() -> X64 {
        #[cfg(target_arch = "x86_64")]
        return X64 {
            sse41: is_x86_feature_detected!("sse4.1"),
            avx: is_x86_feature_detected!("avx"),
            bmi2: is_x86_feature_detected!("bmi2"),
        };
        #[cfg(not(target_arch = "x86_64"))]
        X64 { sse41: true, avx: true, bmi2: true }
    }
}

impl Backend for X64 {
    fn registers(&self) -> &'static Registers {
        &REGISTERS
    }

    fn register_name(&self, reg: Reg) -> String {
        match (reg.class(), reg.number()) {
            (Class::Float, number) => format!("xmm{number}"),
            (Class::Int, number @ 8..) => format!("r{number}"),
            (Class::Int, number) => ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"][number as usize].into(),
        }
    }

    fn can_round(&self) -> bool {
        self.sse41
    }

    fn stubs(&self, address: usize) -> (Vec<u8>, Stubs) {
        Encoder::shared_code(*self, address, [Encoder::enter, Encoder::exit, Encoder::leave, Encoder::call_saving])
    }

    fn encode(&self, ops: &[Mach], address: usize, stubs: &Stubs) -> Code {
        Encoder::new(*self, address, *stubs, ops.len())
            .encode(ops, Encoder::operation)
            .expect("every label is placed once")
    }

    fn jump(&self, address: usize, target: usize) -> Vec<u8> {
        branches::direct(branches::JMP, address, target).to_vec()
    }

    fn retarget(&self, code: &[u8], address: usize, target: usize) -> Option<Vec<u8>> {
        branches::retarget(code, address, target)
    }

    fn disassemble(&self, code: &[u8], address: usize) -> Vec<(usize, String)> {
        use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);
        let instructions = Decoder::with_ip(64, code, address as u64, DecoderOptions::NONE).into_iter();
        let lines = instructions.map(|instruction| {
            let mut text = String::new();
            formatter.format(&instruction, &mut text);
            (instruction.ip() as usize - address, text)
        });
        lines.collect()
    }
}

//! The instructions that both back ends choose, seen on any host.

use super::*;
use crate::jit::ir::{Binary, Cond, Unary, Width};

const START: usize = 0x1000;
const STUBS: Stubs = Stubs { enter: 0x100, exit: 0x200, leave: 0x200, call_saving: 0x300 };

/// Each instruction after its length.
fn listing(backend: &dyn Backend) -> Vec<String> {
    let (int, other, target) = (Reg(6), Reg(1), Label(0));
    let [x, y, z] = [32, 33, 34].map(Reg);
    let at = |offset, width| Address { base: other, index: None, offset, width };
    let ops = [
        Mach::Label(target),
        Mach::Move { to: Loc::Reg(int), from: Loc::Const(0) },
        Mach::BranchOnMemory { cond: Cond::Ne, left: at(8, Width::U8), right: Operand::Imm(3), target },
        Mach::Load { to: x, from: at(0, Width::U64) },
        Mach::Binary { op: Binary::Add, to: int, left: other, right: Operand::Imm(-1) },
        Mach::Binary { op: Binary::FMul, to: x, left: y, right: Operand::Reg(z) },
        Mach::Unary { op: Unary::ToFloat, to: y, from: int },
        Mach::Branch { cond: Cond::FNotLt, left: x, right: Operand::Reg(y), target },
        Mach::Branch { cond: Cond::Eq, left: int, right: Operand::Imm(0), target },
        Mach::Exit(5),
    ];
    let code = backend.encode(&ops, START, &STUBS).bytes;
    let lines = backend.disassemble(&code, START);
    let ends = lines.iter().skip(1).map(|line| line.0).chain([code.len()]);
    lines.iter().zip(ends).map(|((start, text), end)| format!("{} {text}", end - start)).collect()
}

#[test]
fn x64_uses_short_forms() {
    let expected = [
        "2 xor esi, esi",
        "4 cmp byte ptr [rcx+8], 3",
        "6 jne 0x1000",
        "4 movsd xmm0, [rcx]",
        "4 lea rsi, [rcx-1]",
        "4 vmulsd xmm0, xmm1, xmm2",
        "3 xorps xmm1, xmm1",
        "5 cvtsi2sd xmm1, rsi",
        "4 ucomisd xmm1, xmm0",
        "6 jbe 0x1000",
        "3 test rsi, rsi",
        "6 je 0x1000",
        "5 mov eax, 5",
        "5 jmp 0x200",
    ];
    assert_eq!(listing(&X64 { avx: true, ..X64::default() }), expected);
    assert_eq!(listing(&X64::default())[5..7], ["3 movaps xmm0, xmm1", "4 mulsd xmm0, xmm2"]);
}

#[test]
fn aarch64_uses_short_forms() {
    let expected = [
        "4 mov x6, #0x0",
        "4 ldrb w16, [x1, #0x8]",
        "4 cmp x16, #0x3",
        "4 b.ne 0x1000",
        "4 ldr d0, [x1]",
        "4 sub x6, x1, #0x1",
        "4 fmul d0, d1, d2",
        "4 scvtf d1, x6",
        "4 fcmp d0, d1",
        "4 b.pl 0x1000",
        "4 cbz x6, 0x1000",
        "4 mov x17, #0x5",
        "4 b 0x200",
    ];
    assert_eq!(listing(&Aarch64::default()), expected);
}

#[test]
fn the_size_of_code_does_not_depend_on_addresses() {
    for backend in Arch::ALL.map(Arch::backend) {
        let offsets = |address: usize| {
            let constant = Mach::Move { to: Loc::Reg(Reg(1)), from: Loc::Const(address as u64 | 1 << 32) };
            let uses = [Mach::Call, Mach::CallSaving, Mach::Count, Mach::JumpTo].map(|op| op(address));
            let stubs = Stubs { exit: address, leave: address, call_saving: address, ..STUBS };
            backend.encode(&[&uses[..], &[constant, Mach::Align, Mach::Exit(0)]].concat(), address, &stubs).offsets
        };
        assert_eq!([offsets(1 << 32), offsets(0x7F12_3456_7880)], [offsets(START), offsets(START)]);
    }
}

#[test]
fn architectures_and_registers_have_names() {
    assert_eq!(Arch::ALL.map(|arch| arch.to_string().parse()), Arch::ALL.map(Ok));
    assert_eq!("mips".parse::<Arch>(), Err("expected x86-64 or aarch64".into()));
    let names = Arch::ALL.map(|arch| [6, 12, 33].map(|number| arch.backend().register_name(Reg(number))));
    assert_eq!(names, [["rsi", "r12", "xmm1"], ["x6", "x12", "d1"]]);
}

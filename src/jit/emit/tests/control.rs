//! Jumps, calls, exits and counters, and the patches that link traces.

use super::*;
use crate::jit::ir::{Binary, Cond, Width};

/// More than a conditional branch or the load of a literal reaches on AArch64.
const FAR: usize = 3 << 19;

const COUNTER: Reg = Reg(6);

fn add(reg: Reg, imm: i32) -> Mach {
    Mach::Binary { op: Binary::Add, to: reg, left: reg, right: Operand::Imm(imm) }
}

fn set(reg: Reg, bits: u64) -> Mach {
    Mach::Move { to: Loc::Reg(reg), from: Loc::Const(bits) }
}

fn unless_zero(left: Reg, target: Label) -> Mach {
    Mach::Branch { cond: Cond::Ne, left, right: Operand::Imm(0), target }
}

#[test]
fn a_loop_is_aligned_and_counts_its_trips() {
    each_machine(|machine| {
        for padding in 0..16 {
            let mut counters = [u64::from(u32::MAX); 2];
            let [counted, ticked] = counters.each_mut().map(|counter| counter as *mut u64 as usize);
            let head = [Mach::Ticks(None), Mach::Align, Mach::Label(Label(0))];
            let body = [Mach::Count(counted), Mach::Tick, add(COUNTER, -1), unless_zero(COUNTER, Label(0))];
            let ops = [&vec![set(COUNTER, 300); 1 + padding][..], &head, &body, &[Mach::Ticks(Some(ticked))]].concat();
            assert_eq!(machine.load(&ops).offsets[padding + 3] % 16, 0);
            machine.check(&holding(&[]), &holding(&[(COUNTER, 0), (machine.backend.registers().ticks, 300)]), 0);
            assert_eq!(counters, [u64::from(u32::MAX) + 300; 2]);
        }
    });
}

#[test]
fn branches_and_constants_work_in_long_code() {
    each_machine(|machine| {
        let (float, half) = (Reg(33), (-0.3f64).to_bits());
        let start = [Mach::Label(Label(0)), set(float, half), unless_zero(Reg(1), Label(1))];
        let end = [Mach::Label(Label(1)), add(COUNTER, -1), unless_zero(COUNTER, Label(0))];
        machine.load(&[&start[..], &vec![add(Reg(2), 1); FAR / 4], &end].concat());
        for (skip, sum) in [(1, 0), (0, FAR as u64 / 2)] {
            let after = holding(&[(Reg(1), skip), (Reg(2), sum), (COUNTER, 0), (float, half)]);
            machine.check(&holding(&[(Reg(1), skip), (Reg(2), 0), (COUNTER, 2)]), &after, 0);
        }
    });
}

#[test]
fn a_return_gives_its_number_and_saves_nothing() {
    each_machine(|machine| {
        let (before, after) = (holding(&[]), holding(&[]).map(|value| !value));
        machine.load(&[]);
        machine.check(&before, &before, 0);
        machine.load(&[Mach::Return(0x8000_0007)]);
        machine.check(&after, &before, 0x8000_0007);
    });
}

#[test]
fn an_exit_gives_its_number_and_can_become_a_jump() {
    each_machine(|machine| {
        let values = holding(&[]);
        for number in [0, 1, 0xFFFF, 0x1_0000, 0x1234_5678, u32::MAX] {
            let code = machine.load(&[Mach::Exit(number)]);
            machine.check(&values, &values, number);
            let other = machine.append(&[Mach::Exit(7)]);
            let jump = machine.backend.jump(machine.body, other);
            assert!(jump.len() <= code.offsets[1] as usize);
            assert_eq!(jump, machine.backend.encode(&[Mach::JumpTo(other)], machine.body, &machine.stubs).bytes);
            machine.memory.write(machine.body, &jump).unwrap();
            machine.check(&values, &values, 7);
        }
    });
}

#[test]
fn jumps_reach_labels_and_other_code() {
    each_machine(|machine| {
        for reg in machine.sample(Class::Int) {
            machine.load(&[Mach::Jump(Label(3)), Mach::Exit(1), Mach::Label(Label(3)), Mach::JumpIndirect(reg)]);
            let last = machine.append(&[Mach::Exit(9)]);
            machine.memory.append(&vec![0; FAR]).unwrap();
            let values = holding(&[(reg, machine.append(&[Mach::JumpTo(last)]) as u64)]);
            machine.check(&values, &values, 9);
        }
    });
}

#[test]
fn a_branch_can_be_aimed_at_other_code() {
    let target = Label(0);
    // These are followed by bytes that could be taken for a `jp` on x86-64.
    let left = Address { base: Reg(12), index: None, offset: 0x8A0F_0000_u32 as i32, width: Width::U64 };
    let on_memory = Mach::BranchOnMemory { cond: Cond::Eq, left, right: Operand::Imm(0x8A0F), target };
    let on_registers = Cond::ALL.iter().map(|&cond| match cond.class() {
        Class::Int => Mach::Branch { cond, left: Reg(1), right: Operand::Imm(0), target },
        Class::Float => Mach::Branch { cond, left: Reg(33), right: Operand::Reg(Reg(34)), target },
    });
    let words = [0x8A0F_u64, 0, 1, 2];
    let inputs = [0.0, 1.0, -1.0, f64::NAN].map(f64::to_bits).into_iter().zip(&words).map(|(bits, word)| {
        let base = (&raw const *word as u64).wrapping_sub(left.offset as u64);
        holding(&[(Reg(1), bits), (Reg(33), bits), (Reg(34), 0), (left.base, base)])
    });
    each_machine(|machine| {
        for branch in on_registers.clone().chain([on_memory]) {
            for gap in [0, FAR] {
                let code = machine.load(&branching(branch));
                let exits: Vec<u32> = inputs.clone().map(|values| machine.run(&values)).collect();
                machine.memory.append(&vec![0; gap]).unwrap();
                let (old, other) = (&code.bytes[..code.offsets[1] as usize], machine.append(&[Mach::Exit(2)]));
                let Some(new) = machine.backend.retarget(old, machine.body, other) else {
                    assert_eq!((Arch::host(), gap), (Some(Arch::Aarch64), FAR));
                    continue;
                };
                assert_eq!(new.len(), old.len());
                machine.memory.write(machine.body, &new).unwrap();
                inputs.clone().zip(exits).for_each(|(values, exit)| machine.check(&values, &values, 2 * exit));
            }
        }
    });
}

/// Asserts that the caller aligned the stack, on which the compiler relies to place a `u128`.
fn check_stack() {
    let aligned = 0u128;
    assert_eq!(std::hint::black_box(&raw const aligned) as usize % 16, 0);
}

#[test]
fn a_call_takes_arguments_and_keeps_callee_saved_registers() {
    extern "C" fn digits(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
        check_stack();
        [a, b, c, d, e, f].into_iter().fold(0, |sum, digit| 10 * sum + digit)
    }
    extern "C" fn power(x: f64, y: f64) -> f64 {
        x.powf(y)
    }
    each_machine(|machine| {
        let regs = machine.backend.registers();
        let ints = regs.int_arguments.iter().copied().zip(1..=6);
        let floats = regs.float_arguments.iter().copied().zip([2.0, 10.0].map(f64::to_bits));
        let before = holding(&ints.chain(floats).collect::<Vec<_>>());
        let calls =
            [(digits as *const (), regs.int_result, 123_456), (power as _, regs.float_result, 1024f64.to_bits())];
        for (function, result, expected) in calls {
            machine.load(&[Mach::Call(function as usize), Mach::Move { to: Loc::Spill(99), from: Loc::Reg(result) }]);
            assert_eq!((machine.run(&before), machine.state.spills[99]), (0, expected));
            for &reg in regs.callee_saved.iter().chain([&regs.base]) {
                assert_eq!(machine.saved(reg), before[reg.0 as usize]);
            }
        }
    });
}

#[test]
fn a_saving_call_keeps_every_register() {
    /// Enters generated code again, which overwrites every register that it may.
    extern "C" fn disturb(state: &mut State) {
        check_stack();
        let mut inner = Machine::new(Arch::host().unwrap().backend());
        inner.load(&[Mach::Exit(5)]);
        state.spills[99] = inner.run(&[0; 64]).into();
    }
    each_machine(|machine| {
        machine.load(&[Mach::CallSaving(disturb as *const () as usize)]);
        machine.check(&holding(&[]), &holding(&[]), 0);
        assert_eq!(machine.state.spills[99], 5);
    });
}

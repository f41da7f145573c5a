//! Runs every machine-level operation on the host, and compares all registers with what should be in them.

mod code_memory;
mod control;
mod listings;
mod operations;

use super::aarch64::Aarch64;
use super::x64::X64;
use super::*;
use crate::jit::ir::Class;
use crate::runtime::State;

/// The value of each register, by its `Reg`.
type Values = [u64; 64];

struct Machine {
    backend: Box<dyn Backend>,
    memory: CodeMemory,
    stubs: Stubs,
    state: Box<State>,
    /// The registers that an exit saves. They are loaded from the first spill slots by the code at `start`.
    registers: Vec<Reg>,
    start: usize,
    /// Where the operations under test are.
    body: usize,
    ops: Vec<Mach>,
}

/// Calls `test` with the host's back end as it is used, and again with its fall-back forms.
fn each_machine(test: impl Fn(&mut Machine)) {
    let arch = Arch::host().expect("there is a back end for this CPU");
    test(&mut Machine::new(arch.backend()));
    test(&mut Machine::new(match arch {
        Arch::X64 => Box::new(X64 { avx: false, bmi2: false, ..X64::detect() }),
        Arch::Aarch64 => Box::new(Aarch64 { far: true }),
    }));
}

/// Registers that hold these values, or else one of their own.
fn holding(values: &[(Reg, u64)]) -> Values {
    let mut all = std::array::from_fn(|number| 0x0123_4567_89AB_CDEF_u64.wrapping_mul(number as u64 + 1));
    values.iter().for_each(|&(reg, value)| all[reg.0 as usize] = value);
    all
}

fn with(mut values: Values, reg: Reg, value: u64) -> Values {
    values[reg.0 as usize] = value;
    values
}

/// A branch to label 0, in code that gives exit 1 if it is taken.
fn branching(branch: Mach) -> [Mach; 4] {
    [branch, Mach::Exit(0), Mach::Label(Label(0)), Mach::Exit(1)]
}

impl Machine {
    fn new(backend: Box<dyn Backend>) -> Machine {
        let mut memory = CodeMemory::new(16 << 20).unwrap();
        let (code, stubs) = backend.stubs(memory.next_address());
        memory.append(&code).unwrap();
        let registers: Vec<Reg> = backend.registers().saved_by_exit().collect();
        let start = memory.next_address();
        // On a page of its own, so that an emulator need not translate the rest again.
        let body = start.next_multiple_of(1 << 16) + (1 << 16);
        let loads = registers.iter().map(|&reg| Mach::Move { to: Loc::Reg(reg), from: Loc::Spill(reg.0.into()) });
        let mut code = backend.encode(&loads.chain([Mach::JumpTo(body)]).collect::<Vec<_>>(), start, &stubs).bytes;
        code.resize(body - start, 0);
        memory.append(&code).unwrap();
        Machine { backend, memory, stubs, state: State::new(), registers, start, body, ops: Vec::new() }
    }

    /// Registers that stand for all: on x86-64 these are `rcx` and `rdx`, one whose low byte needs a prefix, and the
    /// two that are special as a base.
    fn sample(&self, class: Class) -> Vec<Reg> {
        let chosen = |reg: &Reg| reg.class() == class && [1, 2, 6, 12, 13, 28].contains(&reg.number());
        self.registers.iter().copied().filter(chosen).collect()
    }

    /// Replaces the code under test. It ends with exit 0.
    fn load(&mut self, ops: &[Mach]) -> Code {
        self.ops = [ops, &[Mach::Exit(0)]].concat();
        self.memory.truncate(self.body);
        let code = self.backend.encode(&self.ops, self.body, &self.stubs);
        assert_eq!(self.memory.append(&code.bytes).unwrap(), Some(self.body));
        code
    }

    /// Adds another piece of code, and gives its address.
    fn append(&mut self, ops: &[Mach]) -> usize {
        let code = self.backend.encode(ops, self.memory.next_address(), &self.stubs);
        self.memory.append(&code.bytes).unwrap().unwrap()
    }

    fn run(&mut self, before: &Values) -> u32 {
        self.state.spills[..before.len()].copy_from_slice(before);
        self.memory.seal().unwrap();
        // SAFETY: the code is the host's and sealed, and each test keeps its accesses within its own buffers.
        unsafe { enter(&self.stubs, &mut *self.state, std::ptr::null_mut(), self.start) }
    }

    #[track_caller]
    fn check(&mut self, before: &Values, after: &Values, exit: u32) {
        let taken = self.run(before);
        let wrong = self.registers.iter().find(|reg| self.saved(**reg) != after[reg.0 as usize]);
        let wrong = wrong.map(|&reg| (reg, self.saved(reg), after[reg.0 as usize]));
        let ops = &self.ops[..self.ops.len().min(5)];
        assert_eq!((taken, wrong), (exit, None), "(register, found, wanted) after {ops:?} on {before:x?}");
    }

    fn saved(&self, reg: Reg) -> u64 {
        self.state.saved_registers[reg.0 as usize]
    }
}

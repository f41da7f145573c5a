//! The machine-level operations, which are all that a back end has to encode.
//!
//! Rules for a back end:
//!
//! 1. Any operation takes any registers of the right class, equal or not, and any immediate or offset. It changes
//!    no register but its result and the back end's own scratch registers. `Call` is the exception.
//! 2. No flags are live between operations.
//! 3. The size of the code does not depend on addresses: a constant wider than 32 bits has one fixed length.

use crate::jit::ir::{Binary, Class, Cond, Unary, Width};
use crate::runtime::State;
use std::mem::offset_of;

/// A register by its hardware number, plus 32 for a float register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u8);

impl Reg {
    pub fn class(self) -> Class {
        if self.0 < 32 { Class::Int } else { Class::Float }
    }

    pub fn number(self) -> u8 {
        self.0 % 32
    }

    /// Where an exit saves it, from the state register.
    pub fn saved_at(self) -> i32 {
        (offset_of!(State, saved_registers) + 8 * self.0 as usize) as i32
    }
}

/// Where a spill slot lies, from the state register.
pub fn spill_offset(slot: u16) -> i32 {
    (offset_of!(State, spills) + 8 * slot as usize) as i32
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loc {
    Reg(Reg),
    Spill(u16),
    /// Never a destination.
    Const(u64),
}

/// An immediate is sign-extended, and is only given to integer operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Imm(i32),
}

/// `base + index * width + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Reg,
    pub index: Option<Reg>,
    pub offset: i32,
    pub width: Width,
}

impl Address {
    pub fn word(base: Reg, offset: i32) -> Address {
        Address { base, index: None, offset, width: Width::U64 }
    }
}

/// Labels are numbered from 0 in each piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mach {
    /// Copies 64 bits between any two places, of either class.
    Move {
        to: Loc,
        from: Loc,
    },
    /// A float register is only loaded or stored as `U64`.
    Load {
        to: Reg,
        from: Address,
    },
    Store {
        to: Address,
        from: Operand,
    },
    Binary {
        op: Binary,
        to: Reg,
        left: Reg,
        right: Operand,
    },
    Unary {
        op: Unary,
        to: Reg,
        from: Reg,
    },
    /// Gives 1 if the comparison holds, else 0.
    Compare {
        cond: Cond,
        to: Reg,
        left: Reg,
        right: Operand,
    },
    /// Jumps if the comparison holds.
    Branch {
        cond: Cond,
        left: Reg,
        right: Operand,
        target: Label,
    },
    /// The same for an integer in memory. Unless that is a `U64`, `cond` is not a signed one and `right` is an
    /// immediate that is not negative and fits the width.
    BranchOnMemory {
        cond: Cond,
        left: Address,
        right: Operand,
        target: Label,
    },
    Label(Label),
    /// Pads to a good address for the head of a loop. Code always starts at a multiple of 64.
    Align,
    Jump(Label),
    /// Jumps to an address in code memory. Its bytes are those of [`Backend::jump`].
    JumpTo(usize),
    JumpIndirect(Reg),
    /// Calls a C function, whose arguments are already in their registers. Only callee-saved registers survive.
    Call(usize),
    /// Calls an `extern "C" fn(&mut State)` through [`Stubs::call_saving`]. Every register survives.
    CallSaving(usize),
    /// Leaves generated code through [`Stubs::exit`], which returns this number. It is as long as a `JumpTo`, or
    /// longer, so that one can be written over it.
    Exit(u32),
    /// The same through [`Stubs::leave`], so no register is saved.
    Return(u32),
    /// Adds 1 to the `u64` at this address.
    Count(usize),
    /// Adds 1 to the integer in the tick register.
    Tick,
    /// Adds the tick register to the `u64` at this address. With no address, sets the register to 0 instead.
    Ticks(Option<usize>),
}

/// The roles of an architecture's registers.
pub struct Registers {
    /// Holds the address of the [`State`]. Callee-saved, like `base`.
    pub state: Reg,
    /// Holds the base of a Lua frame.
    pub base: Reg,
    /// A float register that only `Tick` and `Ticks` use, to count the trips of a loop.
    pub ticks: Reg,
    /// What the allocator may use, of both classes, in order of preference.
    pub caller_saved: &'static [Reg],
    pub callee_saved: &'static [Reg],
    pub int_arguments: &'static [Reg],
    pub float_arguments: &'static [Reg],
    /// These two may be scratch registers: a `Move` from one directly follows the `Call`.
    pub int_result: Reg,
    pub float_result: Reg,
}

/// The addresses of the code that all traces share.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stubs {
    /// An `extern "C" fn(state, base, code) -> u32`, which sets up the two fixed registers and jumps to `code`.
    pub enter: usize,
    /// Stores every allocatable register, `base` and `ticks` at [`Reg::saved_at`], and runs on into `leave`.
    pub exit: usize,
    /// Returns from `enter`.
    pub leave: usize,
    pub call_saving: usize,
}

pub struct Code {
    pub bytes: Vec<u8>,
    /// Where each operation starts, and then where the last one ends.
    pub offsets: Vec<u32>,
}

pub trait Backend {
    fn registers(&self) -> &'static Registers;

    fn register_name(&self, reg: Reg) -> String;

    /// Whether `FFloor` and `FCeil` may be used.
    fn can_round(&self) -> bool;

    /// The shared code, to be placed at `address`.
    fn stubs(&self, address: usize) -> (Vec<u8>, Stubs);

    /// Encodes `ops`, to be placed at `address`.
    fn encode(&self, ops: &[Mach], address: usize, stubs: &Stubs) -> Code;

    /// A jump at `address` to anywhere in code memory. It always has the same length.
    fn jump(&self, address: usize, target: usize) -> Vec<u8>;

    /// `code` is a `Branch` or `BranchOnMemory` at `address`. Gives the same with another target, if that can be.
    fn retarget(&self, code: &[u8], address: usize, target: usize) -> Option<Vec<u8>>;

    /// The instructions of `code`, as text, each with its offset.
    fn disassemble(&self, code: &[u8], address: usize) -> Vec<(usize, String)>;
}

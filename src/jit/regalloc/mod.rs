//! Register allocation: one linear scan forwards, driven by the lowering as it goes.
//!
//! When registers run out, the value whose next use is farthest off loses its own. A value that ever does is stored
//! to a spill slot right where it is defined, which is decided after the fact. So each value has one *home* that is
//! right at every exit, its slot or else its only register, and exits need no maps of their own. Being in a
//! snapshot keeps a value alive, but is no reason to keep it in a register.

mod checker;
mod liveness;
mod loops;
mod moves;

use super::emit::{Loc, Mach, Operand, Reg, Registers};
use super::ir::{Class, Ir, Op, Ref};
pub use checker::check;
pub use liveness::Liveness;

/// The first spill slots carry the arguments of slow paths, and break cycles of moves.
pub const RESERVED_SLOTS: u16 = 4;
const SLOTS: usize = 512;

/// Why an operation is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Work,
    Spill,
    Reload,
    /// Between two registers.
    Copy,
    /// Puts a value where the loop's head expects it.
    Resolution,
    /// A slow path or an exit's stub.
    Cold,
    /// Only there for statistics or for alignment, and left out of code sizes.
    Padding,
}

#[derive(Clone, Copy, Debug)]
pub struct Emitted {
    pub mach: Mach,
    pub role: Role,
    /// The instruction that it belongs to.
    pub source: Ref,
}

#[derive(Clone, Copy, Default)]
struct Value {
    reg: Option<Reg>,
    /// The register that it was defined in, and how many operations there were by then.
    definition: Option<(Reg, usize)>,
    slot: Option<u16>,
    /// Whether its definition has to be followed by a store.
    needs_store: bool,
    /// The register of the phi that it feeds.
    hint: Option<Reg>,
}

pub struct Allocator<'a> {
    ir: &'a Ir,
    pub liveness: Liveness,
    pub registers: &'static Registers,
    /// For each class, what may be allocated: first the caller-saved registers, then the others.
    pools: [Vec<Reg>; 2],
    callee_saved: u64,
    values: Vec<Value>,
    holders: [Ref; 64],
    /// The registers that the current instruction is using.
    locked: u64,
    /// For each spill slot, the position after which it is free.
    slot_ends: Vec<u16>,
    /// Where each phi and each invariant is at the head of the loop.
    at_head: Vec<(Ref, Loc)>,
    phi_registers: u64,
    current: Ref,
    code: Vec<Emitted>,
}

fn bit(reg: Reg) -> u64 {
    1 << reg.0
}

impl<'a> Allocator<'a> {
    /// Uses at most `most` registers of each class.
    pub fn new(ir: &'a Ir, registers: &'static Registers, most: usize) -> Allocator<'a> {
        let all = registers.caller_saved.iter().chain(registers.callee_saved).copied();
        let mut allocator = Allocator {
            ir,
            liveness: Liveness::new(ir),
            registers,
            pools: [Class::Int, Class::Float]
                .map(|class| all.clone().filter(|reg| reg.class() == class).take(most).collect()),
            callee_saved: registers.callee_saved.iter().map(|&reg| bit(reg)).sum(),
            values: vec![Value::default(); ir.insts.len()],
            holders: [Ref::NONE; 64],
            locked: 0,
            slot_ends: vec![u16::MAX; RESERVED_SLOTS.into()],
            at_head: Vec::new(),
            phi_registers: 0,
            current: Ref::STATE,
            code: Vec::with_capacity(ir.insts.len() * 2),
        };
        for name in ir.refs() {
            allocator.values[name.index()].reg = match ir[name].op {
                Op::State => Some(registers.state),
                Op::Base | Op::Rebase => Some(registers.base),
                _ => None,
            };
        }
        allocator
    }

    /// Says that a side trace finds the value `name` at `loc`. Call it before anything is allocated.
    pub fn inherit(&mut self, name: Ref, loc: Loc) {
        match loc {
            Loc::Reg(reg) => {
                self.assign(name, reg);
                self.values[name.index()].definition = Some((reg, 0));
            }
            Loc::Spill(slot) => {
                self.slot_ends.resize(self.slot_ends.len().max(slot as usize + 1), 0);
                self.slot_ends[slot as usize] = self.liveness.end(name).0;
                self.values[name.index()].slot = Some(slot);
            }
            Loc::Const(_) => unreachable!("constants are not passed"),
        }
    }

    /// Moves on to the instruction `name`.
    pub fn start(&mut self, name: Ref) {
        (self.current, self.locked) = (name, 0);
    }

    pub fn emit(&mut self, mach: Mach) {
        self.emit_as(Role::Work, mach);
    }

    pub fn emit_as(&mut self, role: Role, mach: Mach) {
        self.code.push(Emitted { mach, role, source: self.current });
    }

    /// Where a value is now.
    pub fn location(&self, name: Ref) -> Loc {
        let value = self.values[name.index()];
        let elsewhere = || self.ir.constant(name).map(Loc::Const).or(value.slot.map(Loc::Spill));
        value.reg.map(Loc::Reg).or_else(elsewhere).expect("a live value is somewhere")
    }

    /// Has `name` in a register for the current instruction.
    pub fn register(&mut self, name: Ref) -> Reg {
        let from = self.location(name);
        let reg = if let Loc::Reg(reg) = from { reg } else { self.load(name, from) };
        self.locked |= bit(reg);
        reg
    }

    fn load(&mut self, name: Ref, from: Loc) -> Reg {
        let reg = self.choose(name, self.current, &[]);
        self.assign(name, reg);
        self.emit_as(
            if let Loc::Spill(_) = from { Role::Reload } else { Role::Work },
            Mach::Move { to: Loc::Reg(reg), from },
        );
        reg
    }

    /// An immediate if `name` fits one, else a register.
    pub fn operand(&mut self, name: Ref) -> Operand {
        liveness::immediate(self.ir, name).map_or_else(|| Operand::Reg(self.register(name)), Operand::Imm)
    }

    /// A register for the current instruction's value. It may be that of an operand that dies here, and if it can
    /// be it is one of `preferred`.
    pub fn result(&mut self, preferred: &[Reg]) -> Reg {
        self.locked = 0;
        self.define(Ref(self.current.0 + 1), preferred)
    }

    /// A register for the current instruction's value that none of its operands is in.
    pub fn separate_result(&mut self) -> Reg {
        self.define(self.current, &[])
    }

    fn define(&mut self, needed_from: Ref, preferred: &[Reg]) -> Reg {
        let reg = self.choose(self.current, needed_from, preferred);
        self.assign(self.current, reg);
        self.locked |= bit(reg);
        reg
    }

    /// Says that the operations so far have put the current instruction's value in its register.
    pub fn defined(&mut self) {
        let value = &mut self.values[self.current.index()];
        value.definition = value.reg.map(|reg| (reg, self.code.len()));
    }

    /// An integer register that the current instruction may overwrite.
    pub fn temporary(&mut self) -> Reg {
        let reg = self.choose(Ref::STATE, self.current, &[]);
        self.release(reg);
        self.locked |= bit(reg);
        reg
    }

    fn release(&mut self, reg: Reg) {
        let holder = std::mem::replace(&mut self.holders[reg.0 as usize], Ref::NONE);
        if holder.is_some() {
            self.values[holder.index()].reg = None;
        }
    }

    fn assign(&mut self, name: Ref, reg: Reg) {
        self.release(reg);
        (self.holders[reg.0 as usize], self.values[name.index()].reg) = (name, Some(reg));
    }

    /// Whether `reg` holds nothing that is needed at or after `position`.
    fn is_free(&self, reg: Reg, position: Ref) -> bool {
        let holder = self.holders[reg.0 as usize];
        self.locked & bit(reg) == 0 && (!holder.is_some() || self.liveness.end(holder) < position)
    }

    fn free_register(&self, name: Ref, position: Ref, preferred: &[Reg]) -> Option<Reg> {
        let pool = &self.pools[self.ir[name].class as usize];
        let crosses_call = name != Ref::STATE && self.liveness.crosses_call(name, self.current);
        let hint = self.values[name.index()].hint;
        let cost = |&reg: &Reg| match reg {
            _ if Some(reg) == hint => 0,
            _ if crosses_call && self.callee_saved & bit(reg) == 0 => 6,
            _ if preferred.first() == Some(&reg) => 1,
            _ if preferred.contains(&reg) => 2,
            _ => 3 + usize::from(self.phi_registers & bit(reg) != 0),
        };
        pool.iter().copied().filter(|&reg| self.is_free(reg, position)).min_by_key(cost)
    }

    fn choose(&mut self, name: Ref, position: Ref, preferred: &[Reg]) -> Reg {
        self.free_register(name, position, preferred).unwrap_or_else(|| {
            let pool = self.pools[self.ir[name].class as usize].iter().copied();
            let distance = |&reg: &Reg| {
                let holder = self.holders[reg.0 as usize];
                // A constant is cheaper to get back than any other value.
                self.liveness.distance(holder, position) << u32::from(self.ir.constant(holder).is_some())
            };
            let victim = pool
                .filter(|&reg| self.locked & bit(reg) == 0)
                .max_by_key(distance)
                .expect("operands leave a register");
            self.evict(victim);
            victim
        })
    }

    /// Takes a register from a value that is still needed.
    fn evict(&mut self, reg: Reg) {
        let name = self.holders[reg.0 as usize];
        self.release(reg);
        self.spill(name);
    }

    fn spill(&mut self, name: Ref) {
        if self.values[name.index()].slot.is_none() && self.ir.constant(name).is_none() {
            let start = if let Op::Param(_) = self.ir[name].op { Ref::STATE } else { name };
            self.give_slot(name, start, self.liveness.end(name));
            self.values[name.index()].needs_store = true;
        }
    }

    fn give_slot(&mut self, name: Ref, start: Ref, end: Ref) -> u16 {
        // Phis are all defined at once, at the loop's head.
        let start = if self.ir[name].op == Op::Phi { self.liveness.head } else { start };
        let slot = self
            .slot_ends
            .iter()
            .position(|&free_after| free_after < start.0 || free_after == 0)
            .unwrap_or(self.slot_ends.len());
        self.slot_ends.resize(self.slot_ends.len().max(slot + 1), 0);
        self.slot_ends[slot] = end.0;
        *self.values[name.index()].slot.insert(slot as u16)
    }

    /// Puts the arguments of a call in their registers, and empties the registers that it will overwrite.
    pub fn prepare_call(&mut self, args: impl Iterator<Item = Ref>) {
        let mut targets = [self.registers.int_arguments.iter(), self.registers.float_arguments.iter()];
        let mut target = |class: Class| Loc::Reg(*targets[class as usize].next().expect("helpers have few arguments"));
        let moves: Vec<_> = args.map(|arg| (target(self.ir[arg].class), self.location(arg))).collect();
        for &reg in self.registers.caller_saved {
            if self.is_free(reg, Ref(self.current.0 + 1)) { self.release(reg) } else { self.evict(reg) }
        }
        self.move_all(moves, Role::Copy);
    }

    /// The finished code, with a store after the definition of each spilled value, and every value's home. Gives
    /// nothing if that took more spill slots than there are.
    pub fn finish(self) -> Option<(Vec<Emitted>, Vec<Option<Loc>>)> {
        let spill = |(name, value): (Ref, &Value)| {
            let ((reg, position), slot) = (value.definition?, value.slot.filter(|_| value.needs_store)?);
            let mach = Mach::Move { to: Loc::Spill(slot), from: Loc::Reg(reg) };
            Some((position, Emitted { mach, role: Role::Spill, source: name }))
        };
        let mut spills: Vec<_> = self.ir.refs().zip(&self.values).filter_map(spill).collect();
        spills.sort_by_key(|spill| spill.0);
        let (mut code, mut copied) = (Vec::with_capacity(self.code.len() + spills.len() + 2 * self.ir.exits.len()), 0);
        for (position, spill) in spills {
            code.extend_from_slice(&self.code[copied..position]);
            code.push(spill);
            copied = position;
        }
        code.extend_from_slice(&self.code[copied..]);
        let home = |value: &Value| value.slot.map(Loc::Spill).or(value.definition.map(|(reg, _)| Loc::Reg(reg)));
        (self.slot_ends.len() <= SLOTS).then(|| (code, self.values.iter().map(home).collect()))
    }
}

//! Lowering: turns each IR instruction into machine-level operations, for any back end.
//!
//! The code is laid out as the trace itself, then its slow paths, then a stub for each guard. So what runs is
//! dense, and every branch on it falls through.

use super::{Address, Label, Loc, Mach, Operand, Reg, Registers};
use crate::jit::helpers;
use crate::jit::ir::{Access, Binary, Class, Cond, Effect, ExitId, Inst, Ir, Op, Ref, Width};
use crate::jit::regalloc::{Allocator, Emitted, Role};
use crate::runtime::heap::{Run, cell_size};
use crate::runtime::table::Entry;
use crate::runtime::{Header, Heap, State, Tag};
use std::mem::offset_of;

/// Where a trace counts its runs, when statistics are on.
#[derive(Clone, Copy, Debug)]
pub struct Counters {
    /// Counts the runs that reach its end, or go round its loop.
    pub end: usize,
    /// The counter of the parent, if the trace takes over from a loop that has trips in the tick register.
    pub parent_trips: Option<usize>,
}

/// Whether a trace tells the sampler where its outermost frame is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShownFrame {
    Never,
    /// Its parent has, so only if it goes on in another frame altogether.
    IfMoved,
    /// At its start too, when that frame's base is this many bytes from its own.
    At(i32),
}

impl Emitted {
    /// Whether it is one of the operations that do so.
    pub fn shows_frame(&self) -> bool {
        self.role == Role::Padding && matches!(self.mach, Mach::Store { .. } | Mach::Binary { .. })
    }
}

pub struct Request<'a> {
    pub ir: &'a Ir,
    pub registers: &'static Registers,
    /// The most registers of each class to use.
    pub most_registers: usize,
    /// Where the parent left each `Param`.
    pub params: &'a [Loc],
    /// The number that exit 0 is known by outside the trace.
    pub first_exit: u32,
    pub counters: Option<Counters>,
    pub shown_frame: ShownFrame,
}

pub struct Lowered {
    pub code: Vec<Emitted>,
    /// Where each value is at the exits that need it.
    pub homes: Vec<Option<Loc>>,
    /// Whether the loop counts its trips in the tick register.
    pub ticks: bool,
}

struct Lowering<'a> {
    request: &'a Request<'a>,
    ir: &'a Ir,
    allocator: Allocator<'a>,
    cold: Vec<Emitted>,
    current: Ref,
    /// The labels below the number of exits are their stubs'. The next is the loop's.
    labels: u32,
}

/// Gives nothing if the trace needs more spill slots than there are.
pub fn lower(request: &Request) -> Option<Lowered> {
    let ir = request.ir;
    let allocator = Allocator::new(ir, request.registers, request.most_registers);
    let mut lowering =
        Lowering { request, ir, allocator, cold: Vec::new(), current: Ref::STATE, labels: ir.exits.len() as u32 + 1 };
    for name in ir.refs() {
        if let Op::Param(index) = ir[name].op {
            lowering.allocator.inherit(name, request.params[index as usize]);
        }
    }
    if let Some(parent_trips) = request.counters.and_then(|counters| counters.parent_trips) {
        lowering.allocator.emit_as(Role::Padding, Mach::Ticks(Some(parent_trips)));
    }
    // No register holds a value yet at the start of a root trace.
    let (base, free) = (request.registers.base, request.registers.caller_saved[0]);
    match request.shown_frame {
        ShownFrame::At(0) => lowering.show_frame(base),
        ShownFrame::At(offset) => {
            let sum = Mach::Binary { op: Binary::Add, to: free, left: base, right: Operand::Imm(offset) };
            lowering.allocator.emit_as(Role::Padding, sum);
            lowering.show_frame(free);
        }
        ShownFrame::Never | ShownFrame::IfMoved => {}
    }
    ir.refs().for_each(|name| lowering.lower(name));
    let ticks = lowering.ticks();
    let (mut code, homes) = lowering.allocator.finish()?;
    code.append(&mut lowering.cold);
    for source in ir.refs() {
        if let Op::Guard(_, exit) = ir[source].op {
            let stub = [Mach::Label(Label(exit.into())), Mach::Exit(request.first_exit + u32::from(exit))];
            code.extend(stub.map(|mach| Emitted { mach, role: Role::Cold, source }));
        }
    }
    let mut lowered = Lowered { code, homes, ticks };
    debug_assert_eq!(crate::jit::regalloc::check(request, &lowered), Ok(()), "in the allocation of\n{ir}");
    super::rotate::rotate(&mut lowered.code, Label(ir.exits.len() as u32), Label(lowering.labels));
    Some(lowered)
}

fn at(base: Reg, offset: usize, width: Width) -> Address {
    Address { base, index: None, offset: offset as i32, width }
}

impl Lowering<'_> {
    fn lower(&mut self, name: Ref) {
        let inst = self.ir[name];
        let [first, second, third, ..] = inst.args;
        self.current = name;
        self.allocator.start(name);
        let mach = match inst.op {
            Op::Nop | Op::State | Op::Base | Op::Const(_) | Op::Param(_) | Op::Phi => return,
            Op::New(_) | Op::Inside(_) | Op::Clobber(_) => return,
            Op::Load(_) if self.allocator.liveness.is_fused(name) => return,
            Op::Binary(Binary::Add) if self.is_rebased(name) => return,
            Op::Rebase => return self.rebase(first),
            Op::Binary(op) => self.binary(op, first, second),
            Op::Unary(op) => {
                let from = self.allocator.register(first);
                Mach::Unary { op, to: self.allocator.result(&[from]), from }
            }
            Op::Compare(cond) => {
                let (left, right) = (self.allocator.register(first), self.allocator.operand(second));
                Mach::Compare { cond, to: self.allocator.result(&[]), left, right }
            }
            Op::Guard(cond, exit) => self.guard(cond, first, second, exit),
            Op::Load(access) => {
                let from = self.address(access, inst);
                Mach::Load { to: self.allocator.result(&[]), from }
            }
            Op::Store(access) => Mach::Store { to: self.address(access, inst), from: self.allocator.operand(third) },
            Op::Alloc(class) => self.alloc(class.into()),
            Op::Barrier(tag) => self.barrier(tag, inst),
            Op::Probe(tag) => self.probe(tag, inst),
            Op::Call(helper) => {
                let state = (helper.effect != Effect::Pure).then_some(Ref::STATE);
                self.allocator.prepare_call(state.into_iter().chain(inst.operands()));
                self.allocator.emit(Mach::Call((helper.address)()));
                let registers = self.request.registers;
                let from = if helper.result == Class::Int { registers.int_result } else { registers.float_result };
                let to = self.allocator.result(&[from]);
                if to == from || self.allocator.liveness.end(name) == name {
                    return self.allocator.defined();
                }
                Mach::Move { to: Loc::Reg(to), from: Loc::Reg(from) }
            }
            Op::Loop => return self.enter_loop(),
            Op::Repeat(_) => {
                self.count_end();
                return self.allocator.repeat_loop(Mach::Jump(self.loop_label()));
            }
            Op::Exit(exit) => {
                self.count_end();
                Mach::Exit(self.request.first_exit + u32::from(exit))
            }
            Op::Jump(_) => {
                self.count_end();
                Mach::JumpIndirect(self.allocator.register(first))
            }
        };
        self.allocator.emit(mach);
        self.allocator.defined();
    }

    fn binary(&mut self, op: Binary, first: Ref, second: Ref) -> Mach {
        let (left, right) = (self.allocator.register(first), self.allocator.operand(second));
        let other = if let Operand::Reg(other) = right
            && op.commutes()
        {
            other
        } else {
            left
        };
        Mach::Binary { op, to: self.allocator.result(&[left, other]), left, right }
    }

    fn guard(&mut self, cond: Cond, first: Ref, second: Ref, exit: ExitId) -> Mach {
        let (cond, target) = (cond.opposite(), Label(exit.into()));
        if let Op::Load(access) = self.ir[first].op
            && self.allocator.liveness.is_fused(first)
        {
            let left = self.address(access, self.ir[first]);
            return Mach::BranchOnMemory { cond, left, right: self.allocator.operand(second), target };
        }
        Mach::Branch { cond, left: self.allocator.register(first), right: self.allocator.operand(second), target }
    }

    fn address(&mut self, Access { width, offset, .. }: Access, inst: Inst) -> Address {
        let [base, index, ..] = inst.args;
        Address {
            base: self.allocator.register(base),
            index: index.is_some().then(|| self.allocator.register(index)),
            offset,
            width,
        }
    }

    /// Whether an addition to the frame base serves only the `Rebase` right after it, which then does it in place.
    fn is_rebased(&self, sum: Ref) -> bool {
        let (next, [left, right, ..]) = (Ref(sum.0 + 1), self.ir[sum].args);
        self.ir[sum].op == Op::Binary(Binary::Add)
            && matches!(self.ir[left].op, Op::Base | Op::Rebase)
            && self.ir.constant(right).is_some()
            && (self.ir[next].op, self.ir[next].args[0]) == (Op::Rebase, sum)
            && self.allocator.liveness.end(sum) == next
    }

    fn rebase(&mut self, address: Ref) {
        let base = self.request.registers.base;
        let mach = match self.is_rebased(address) {
            true => Mach::Binary {
                op: Binary::Add,
                to: base,
                left: base,
                right: self.allocator.operand(self.ir[address].args[1]),
            },
            false => Mach::Move { to: Loc::Reg(base), from: self.allocator.location(address) },
        };
        self.allocator.emit(mach);
        let is_end = matches!(self.ir[Ref(self.current.0 + 1)].op, Op::Exit(_) | Op::Jump(_));
        if self.request.shown_frame != ShownFrame::Never && !is_end {
            self.show_frame(base);
        }
    }

    fn show_frame(&mut self, frame: Reg) {
        let to = at(self.request.registers.state, offset_of!(State, activity.frame), Width::U64);
        self.allocator.emit_as(Role::Padding, Mach::Store { to, from: Operand::Reg(frame) });
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| {
            self.labels += 1;
            Label(self.labels - 1)
        })
    }

    fn emit_cold(&mut self, ops: impl IntoIterator<Item = Mach>) {
        self.cold.extend(ops.into_iter().map(|mach| Emitted { mach, role: Role::Cold, source: self.current }));
    }

    /// Bumps the cursor of a size class, or calls for a new run.
    fn alloc(&mut self, class: usize) -> Mach {
        let (to, end, [slow, done]) = (self.allocator.separate_result(), self.allocator.temporary(), self.labels());
        let run = offset_of!(State, heap) + Heap::RUNS + class * size_of::<Run>();
        let [cursor, limit] = [offset_of!(Run, cursor), offset_of!(Run, limit)]
            .map(|field| at(self.request.registers.state, run + field, Width::U64));
        self.allocator.emit(Mach::Load { to, from: cursor });
        self.allocator.emit(Mach::Binary {
            op: Binary::Add,
            to: end,
            left: to,
            right: Operand::Imm(cell_size(class) as i32),
        });
        self.allocator.emit(Mach::BranchOnMemory {
            cond: Cond::Below,
            left: limit,
            right: Operand::Reg(end),
            target: slow,
        });
        self.allocator.emit(Mach::Store { to: cursor, from: Operand::Reg(end) });
        self.emit_cold([
            Mach::Label(slow),
            Mach::Move { to: Loc::Spill(0), from: Loc::Const(class as u64) },
            Mach::CallSaving(helpers::allocate as *const () as usize),
            Mach::Move { to: Loc::Reg(to), from: Loc::Spill(0) },
            Mach::Jump(done),
        ]);
        Mach::Label(done)
    }

    /// Tests one byte of the owner. Only if that is set does the slow path look at the value.
    fn barrier(&mut self, owner_tag: Tag, inst: Inst) -> Mach {
        let ([owner, tag, bits, ..], [slow, done]) = (inst.args, self.labels());
        let owner = self.allocator.register(owner);
        let tag = tag.is_some().then(|| self.allocator.operand(tag));
        let bits = bits.is_some().then(|| self.allocator.register(bits));
        let is_set = |base, field, target| Mach::BranchOnMemory {
            cond: Cond::Ne,
            left: at(base, field, Width::U8),
            right: Operand::Imm(0),
            target,
        };
        self.allocator.emit(is_set(owner, offset_of!(Header, armed), slow));
        self.emit_cold([Mach::Label(slow)]);
        let tag = match tag {
            Some(Operand::Reg(left)) => {
                self.emit_cold([Mach::Branch {
                    cond: Cond::Below,
                    left,
                    right: Operand::Imm(Tag::Str as i32),
                    target: done,
                }]);
                Loc::Reg(left)
            }
            Some(Operand::Imm(tag)) => Loc::Const(tag as u64),
            None => Loc::Const(Tag::Nil as u64),
        };
        self.emit_cold(bits.map(|bits| is_set(bits, offset_of!(Header, mark), done)));
        let args = [Loc::Reg(owner), Loc::Const(owner_tag as u64), bits.map_or(Loc::Const(0), Loc::Reg), tag];
        self.emit_cold((0..).zip(args).map(|(slot, from)| Mach::Move { to: Loc::Spill(slot), from }));
        self.emit_cold([Mach::CallSaving(helpers::remember as *const () as usize), Mach::Jump(done)]);
        Mach::Label(done)
    }

    /// Follows a hash chain. Finding the key in the first entry falls straight through.
    fn probe(&mut self, tag: Tag, inst: Inst) -> Mach {
        let (entries, link) = (self.allocator.register(inst.args[0]), self.allocator.register(inst.args[1]));
        let key = self.allocator.operand(inst.args[2]);
        let (to, [check, next, absent, done]) = (self.allocator.separate_result(), self.labels());
        let field = |offset: usize, width| at(to, offset.wrapping_sub(size_of::<Entry>()), width);
        let differs = |left, right| Mach::BranchOnMemory { cond: Cond::Ne, left, right, target: next };
        let follow = |link| Mach::Binary { op: Binary::AddWords, to, left: entries, right: Operand::Reg(link) };
        let is_end = |left| Mach::Branch { cond: Cond::Eq, left, right: Operand::Imm(0), target: absent };
        let (key_bits, key_tag) =
            (field(offset_of!(Entry, key_bits), Width::U64), field(offset_of!(Entry, key_tag), Width::U8));
        for mach in [
            is_end(link),
            follow(link),
            Mach::Label(check),
            differs(key_bits, key),
            differs(key_tag, Operand::Imm(tag as i32)),
        ] {
            self.allocator.emit(mach);
        }
        let load_next = Mach::Load { to, from: field(offset_of!(Entry, next), Width::U32) };
        let nothing = Mach::Move { to: Loc::Reg(to), from: Loc::Const(helpers::absent_entry()) };
        self.emit_cold([
            Mach::Label(next),
            load_next,
            is_end(to),
            follow(to),
            Mach::Jump(check),
            Mach::Label(absent),
            nothing,
            Mach::Jump(done),
        ]);
        Mach::Label(done)
    }

    fn loop_label(&self) -> Label {
        Label(self.ir.exits.len() as u32)
    }

    fn enter_loop(&mut self) {
        self.allocator.enter_loop();
        if self.ticks() {
            self.allocator.emit_as(Role::Padding, Mach::Ticks(None));
        }
        self.allocator.emit_as(Role::Padding, Mach::Align);
        self.allocator.emit(Mach::Label(self.loop_label()));
        self.allocator.define_phis();
    }

    /// A counter in memory would slow a tight loop, so one without calls counts in a register.
    fn ticks(&self) -> bool {
        let liveness = &self.allocator.liveness;
        self.request.counters.is_some() && liveness.head.is_some() && !liveness.loop_has_call()
    }

    fn count_end(&mut self) {
        if let Some(counters) = self.request.counters {
            self.allocator.emit_as(Role::Padding, if self.ticks() { Mach::Tick } else { Mach::Count(counters.end) });
        }
    }
}

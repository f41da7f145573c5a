//! Checks an allocation without knowing how it was made. Debug builds do so for every trace.
//!
//! It runs the machine operations on names instead of numbers: each register and spill slot holds the names of the
//! values that it is sure to be equal to. An operation must then find its instruction's operands where it reads, and
//! an exit must find each value of its snapshot at its home.
//!
//! At the loop's head a place holds only what it does both on the way in and on the back edge. That is found by
//! running the loop until nothing more is lost. Only then are faults believed.

use super::{Emitted, RESERVED_SLOTS, Role};
use crate::jit::emit::{Address, Loc, Lowered, Mach, Operand, Reg, Request};
use crate::jit::ir::{Class, Effect, Ir, Op, Ref};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Value(Ref),
    Const(u64),
    /// Something that this instruction has made for its own use.
    Scratch(Ref),
}

type Contents = FxHashMap<Loc, Vec<Name>>;

struct Checker<'a> {
    request: &'a Request<'a>,
    ir: &'a Ir,
    lowered: &'a Lowered,
    /// The operations of each instruction, moves and padding aside: those in line, and then the slow path's.
    work: Vec<Vec<&'a Emitted>>,
    contents: Contents,
    fault: Option<String>,
}

pub fn check(request: &Request, lowered: &Lowered) -> Result<(), String> {
    let ir = request.ir;
    let mut work = vec![Vec::new(); ir.insts.len()];
    lowered.code.iter().filter(|op| is_work(op)).for_each(|op| work[op.source.index()].push(op));
    let params = ir.refs().filter_map(|name| match ir[name].op {
        Op::State => Some((Loc::Reg(request.registers.state), name)),
        Op::Base => Some((Loc::Reg(request.registers.base), name)),
        Op::Param(index) => Some((request.params[index as usize], name)),
        _ => None,
    });
    let contents = params.map(|(loc, name)| (loc, vec![Name::Value(name)])).collect();
    let mut checker = Checker { request, ir, lowered, work, contents, fault: None };
    let code = &lowered.code[..lowered.code.partition_point(|op| op.role != Role::Cold)];
    let is_head = |op: &Emitted| ir[op.source].op == Op::Loop && matches!(op.mach, Mach::Label(_));
    let (before, body) = code.split_at(code.iter().position(is_head).unwrap_or(code.len()));
    checker.run(before);
    if let Some(head) = ir.loop_head().filter(|_| checker.fault.is_none()) {
        checker.run_loop(head, body);
    }
    checker.fault.map_or(Ok(()), Err)
}

fn is_work(op: &Emitted) -> bool {
    op.role == Role::Cold || op.role != Role::Padding && !matches!(op.mach, Mach::Move { .. })
}

/// What an operation reads, in the order of its instruction's operands, and what it writes.
fn effects(mach: Mach) -> (Vec<Loc>, Option<Loc>) {
    let reg = Loc::Reg;
    let operand = |operand| match operand {
        Operand::Reg(register) => reg(register),
        Operand::Imm(int) => Loc::Const(int as u64),
    };
    let at = |address: Address| [address.base].into_iter().chain(address.index).map(reg);
    match mach {
        Mach::Move { to, from } => (vec![from], Some(to)),
        Mach::Load { to, from } => (at(from).collect(), Some(reg(to))),
        Mach::Store { to: address, from: value } | Mach::BranchOnMemory { left: address, right: value, .. } => {
            (at(address).chain([operand(value)]).collect(), None)
        }
        Mach::Binary { to, left, right, .. } | Mach::Compare { to, left, right, .. } => {
            (vec![reg(left), operand(right)], Some(reg(to)))
        }
        Mach::Unary { to, from, .. } => (vec![reg(from)], Some(reg(to))),
        Mach::Branch { left, right, .. } => (vec![reg(left), operand(right)], None),
        Mach::JumpIndirect(target) => (vec![reg(target)], None),
        _ => (Vec::new(), None),
    }
}

impl Checker<'_> {
    fn name(&self, value: Ref) -> Name {
        match self.ir[value].op {
            Op::Const(bits) => Name::Const(bits),
            Op::Rebase => self.name(self.ir[value].args[0]),
            _ => Name::Value(value),
        }
    }

    fn names_at(&self, loc: Loc) -> Vec<Name> {
        if let Loc::Const(bits) = loc {
            vec![Name::Const(bits)]
        } else {
            self.contents.get(&loc).cloned().unwrap_or_default()
        }
    }

    /// Notes a fault unless `loc` holds one of `wanted`.
    fn expect(&mut self, user: Ref, loc: Loc, wanted: &[Name]) {
        let found = self.names_at(loc);
        if !wanted.iter().any(|name| found.contains(name)) {
            self.fault.get_or_insert(format!("{user} wants {wanted:?} in {loc:?}, which holds {found:?}"));
        }
    }

    /// What an instruction reads. An operand that has no code of its own has been left to it to compute.
    fn inputs(&self, inst: Ref) -> Vec<Name> {
        let flatten = |operand: Ref| match self.ir[operand].op {
            Op::Load(_) | Op::Binary(_) if self.work[operand.index()].is_empty() => self.inputs(operand),
            _ => vec![self.name(operand)],
        };
        self.ir[inst].operands().flat_map(flatten).collect()
    }

    fn run(&mut self, code: &[Emitted]) {
        for op in code {
            if let Mach::Move { to, from } = op.mach {
                self.contents.insert(to, self.names_at(from));
            } else if self.work[op.source.index()].first().is_some_and(|&first| std::ptr::eq(first, op)) {
                self.run_instruction(op.source);
            }
        }
    }

    fn run_instruction(&mut self, inst: Ref) {
        let (inputs, work) = (self.inputs(inst), self.work[inst.index()].clone());
        match self.ir[inst].op {
            Op::Call(helper) => self.call(inst, helper.effect),
            Op::Alloc(_) | Op::Barrier(_) | Op::Probe(_) => self.run_sequence(inst, inputs, &work),
            _ => {
                let (reads, written) = effects(work[0].mach);
                if reads.len() != inputs.len() {
                    self.fault.get_or_insert(format!("{inst} wants {inputs:?}, but reads {reads:?}"));
                }
                reads.into_iter().zip(inputs).for_each(|(loc, input)| self.expect(inst, loc, &[input]));
                self.contents.extend(written.map(|loc| (loc, vec![self.name(inst)])));
            }
        }
        self.check_exit(inst);
    }

    /// An instruction of several operations may read its operands, the state and what it has written, in any
    /// order. The first place that it writes gets its value.
    fn run_sequence(&mut self, inst: Ref, mut readable: Vec<Name>, work: &[&Emitted]) {
        readable.extend([Name::Value(Ref::STATE), Name::Value(inst), Name::Scratch(inst)]);
        let result = work.iter().find_map(|op| effects(op.mach).1).filter(|loc| matches!(loc, Loc::Reg(_)));
        for (reads, written) in work.iter().map(|op| effects(op.mach)) {
            for loc in reads.into_iter().filter(|loc| !matches!(loc, Loc::Const(_))) {
                self.expect(inst, loc, &readable);
            }
            let name = if written == result { Name::Value(inst) } else { Name::Scratch(inst) };
            self.contents.extend(written.map(|loc| (loc, vec![name])));
        }
        self.contents.retain(|loc, _| !matches!(loc, Loc::Spill(0..RESERVED_SLOTS)));
    }

    fn call(&mut self, inst: Ref, effect: Effect) {
        let registers = self.request.registers;
        let mut places = [registers.int_arguments.iter(), registers.float_arguments.iter()];
        for arg in (effect != Effect::Pure).then_some(Ref::STATE).into_iter().chain(self.ir[inst].operands()) {
            let place = places[self.ir[arg].class as usize].next().expect("helpers have few arguments");
            self.expect(inst, Loc::Reg(*place), &[self.name(arg)]);
        }
        let survives =
            |reg: &Reg| [registers.state, registers.base].contains(reg) || registers.callee_saved.contains(reg);
        self.contents.retain(|loc, _| !matches!(loc, Loc::Reg(reg) if !survives(reg)));
        let result = if self.ir[inst].class == Class::Int { registers.int_result } else { registers.float_result };
        self.contents.insert(Loc::Reg(result), vec![Name::Value(inst)]);
    }

    fn check_exit(&mut self, inst: Ref) {
        let (ir, registers) = (self.ir, self.request.registers);
        let Some(exit) = ir[inst].op.exit() else { return };
        let base = (0..inst.0).map(Ref).rfind(|&name| ir[name].op == Op::Rebase).unwrap_or(Ref::BASE);
        self.expect(inst, Loc::Reg(registers.base), &[self.name(base)]);
        self.expect(inst, Loc::Reg(registers.state), &[Name::Value(Ref::STATE)]);
        for value in ir.snapshot_of(exit).refs() {
            match (ir[value].op, self.lowered.homes[value.index()]) {
                (Op::Const(_) | Op::New(_) | Op::Inside(_), _) => {}
                (_, Some(home)) => self.expect(inst, home, &[self.name(value)]),
                (_, None) => _ = self.fault.get_or_insert(format!("{inst} needs {value}, which has no home")),
            }
        }
    }

    /// What each place holds after a jump to the loop's head that gives each phi its operand number `edge`.
    fn across_edge(&self, head: Ref, edge: usize) -> Contents {
        let phis: Vec<_> = self.ir.refs().filter(|&name| self.ir[name].op == Op::Phi).collect();
        let cross = |names: &[Name]| {
            let lasting = names.iter().filter(|name| !matches!(name, Name::Value(value) if *value > head));
            let fed = phis.iter().filter(|&&phi| names.contains(&self.name(self.ir[phi].args[edge])));
            lasting.copied().chain(fed.map(|&phi| Name::Value(phi))).collect()
        };
        self.contents.iter().map(|(&loc, names)| (loc, cross(names))).collect()
    }

    fn run_loop(&mut self, head: Ref, body: &[Emitted]) {
        let mut at_head = self.across_edge(head, 0);
        loop {
            (self.contents, self.fault) = (at_head.clone(), None);
            self.run(body);
            let (before, again) = (at_head.clone(), self.across_edge(head, 1));
            for (loc, names) in &mut at_head {
                names.retain(|name| again.get(loc).is_some_and(|again| again.contains(name)));
            }
            if at_head == before {
                return;
            }
        }
    }
}

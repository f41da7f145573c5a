//! Loop peeling, which moves invariant code out of a loop.
//!
//! Hoisting in the usual way fails on a trace: nearly every instruction comes after a guard, and may not run before
//! it. So the recorded trip is kept as it is, and then put through the builder a second time, with each operand
//! replaced by its value in that second trip. Whatever is invariant is now a common subexpression, a forwarded load
//! or a guard already passed, and drops out. What is left is the loop.
//!
//! ```text
//!   v1 = load t.len                       v1 = load t.len
//!   guard i <= v1                         guard i <= v1
//!   v2 = add i, 1                   =>    v2 = add i, 1
//!   (i is now v2)                         loop:  v3 = phi v2, v4
//!                                         guard v3 <= v1
//!                                         v4 = add v3, 1
//! ```
//!
//! Where the second trip uses a value of the first, that stands for "its value in the trip before". If the second
//! trip computed it anew, it needs a phi.

use super::Builder;
use crate::jit::ir::{Access, Class, Exit, Inst, Op, Ref, Region, SlotState, Snapshot, Width};

const SLOT_SIZE: i32 = 16;

impl Builder {
    /// Closes the loop. `carried` are the dirty slots at the end of the recorded trip, with nothing unmade in them.
    /// The trip must not have written them to the stack. Gives nothing if a second trip could not pass the guards of the first.
    pub fn peel(mut self, carried: &[SlotState], back_edge: Exit) -> Option<Builder> {
        let (head, first_snapshot) = (self.append(Op::Loop, Class::Int, &[]), self.ir.snapshots.len());
        self.head = head;
        self.facts.retain_stack(|offset| carried.iter().all(|slot| slot.index != offset.div_euclid(SLOT_SIZE)));
        let (savings, changes) = (self.savings, self.changes.take());
        let mut copies: Vec<Ref> = Vec::with_capacity(head.index());
        let mut last_snapshot = None;
        for name in (0..head.0).map(Ref) {
            let Inst { op, class, args } = self.ir[name];
            let args = args.map(|arg| arg.map(|arg| copies[arg.index()]));
            self.step = self.ir.steps[name.index()];
            let copy = match op {
                Op::Guard(cond, exit) => {
                    if let Some(question) = self.open_question(cond, args[0], args[1]) {
                        let exit = self.ir.exits[exit as usize];
                        let snapshot = match last_snapshot {
                            Some((original, copy)) if original == exit.snapshot => copy,
                            _ => self.copy_snapshot(exit.snapshot, &copies, carried),
                        };
                        last_snapshot = Some((exit.snapshot, snapshot));
                        self.guard(question, Exit { snapshot, ..exit });
                    }
                    name
                }
                Op::Load(access) if access.region == Region::Stack => {
                    match carried.iter().find(|slot| slot.index == access.offset.div_euclid(SLOT_SIZE)) {
                        Some(slot) if access.width == Width::U8 => slot.tag,
                        Some(slot) if slot.bits.is_some() => slot.bits,
                        Some(_) => self.int(0),
                        None => self.load(access, args[0], args[1]),
                    }
                }
                Op::New(_) | Op::Inside(_) | Op::Alloc(_) => self.append(op, class, &args),
                Op::Store(Access { region: Region::Stack, offset, .. }) | Op::Clobber(offset)
                    if cfg!(debug_assertions)
                        && carried.iter().any(|slot| slot.index >= offset.div_euclid(SLOT_SIZE)) =>
                {
                    panic!("a carried slot is overwritten by v{}", name.0)
                }
                _ => self.emit(Inst { op, class, args }).unwrap_or(name),
            };
            copies.push(copy);
            if self.contradicted {
                return None;
            }
        }
        let (first_trip, body) = self.ir.insts.split_at(head.index());
        let size = |insts: &[Inst]| insts.iter().filter(|inst| !matches!(inst.op, Op::Const(_))).count() as u32;
        self.savings = super::Savings { hoisted: size(first_trip).saturating_sub(size(body)), ..savings };
        self.changes = changes;
        self.add_phis(&copies, first_snapshot);
        let exit = self.add_exit(back_edge);
        self.ir.insts.push(Inst::new(Op::Repeat(exit), Class::Int, &[]));
        self.ir.steps.push(back_edge.step);
        Some(self)
    }

    /// Puts an instruction without an exit through the builder. Gives its value, if it makes one.
    pub fn emit(&mut self, Inst { op, args, .. }: Inst) -> Option<Ref> {
        let [first, second, third, ..] = args;
        match op {
            Op::Binary(op) => return Some(self.binary(op, first, second)),
            Op::Unary(op) => return Some(self.unary(op, first)),
            Op::Compare(cond) => return Some(self.compare(cond, first, second)),
            Op::Load(access) => return Some(self.load(access, first, second)),
            Op::Probe(tag) => return Some(self.probe(tag, first, second, third)),
            Op::Call(helper) => return Some(self.call(helper, &args)),
            Op::Store(access) => self.store(access, first, second, third),
            Op::Barrier(tag) => self.barrier(tag, first, second, third),
            Op::Clobber(offset) => self.clobber(offset),
            _ => {}
        }
        None
    }

    /// A snapshot for the second trip: the original's slots, over those that the first trip left dirty.
    fn copy_snapshot(&mut self, original: u16, copies: &[Ref], carried: &[SlotState]) -> u16 {
        let mut snapshot: Snapshot = self.ir.snapshots[original as usize].clone();
        snapshot.rename(|name| self.best(copies[name.index()]));
        for slot in carried.iter().filter(|slot| slot.index < snapshot.end).map(|slot| slot.map(|part| self.best(part)))
        {
            match snapshot.slots.binary_search_by_key(&slot.index, |other| other.index) {
                Ok(at) if snapshot.slots[at].dirty => {}
                Ok(at) => snapshot.slots[at] = slot,
                Err(at) => snapshot.slots.insert(at, slot),
            }
        }
        self.ir.snapshots.push(snapshot);
        self.ir.snapshots.len() as u16 - 1
    }

    /// Puts a phi after the loop's head for each value of the first trip that the loop uses and changes.
    fn add_phis(&mut self, copies: &[Ref], first_snapshot: usize) {
        let head = self.head.index();
        let in_body = self.ir.insts[head..].iter().flat_map(Inst::operands);
        let mut used: Vec<Ref> =
            in_body.chain(self.ir.snapshots[first_snapshot..].iter().flat_map(Snapshot::refs)).collect();
        let (mut phis, mut phi_of) = (Vec::new(), vec![None; head]);
        while let Some(name) = used.pop() {
            if name.index() < head && copies[name.index()] != name && phi_of[name.index()].is_none() {
                phi_of[name.index()] = Some(Ref((head + 1 + phis.len()) as u16));
                self.notes[name.index()].flexible = false;
                let next = self.cast(copies[name.index()], self.ir[name].class);
                phis.push((name, next));
                // A cast is a new instruction, whose operand is used too.
                used.extend([next].into_iter().chain(self.ir[next].operands().filter(|_| next.index() > head)));
            }
        }
        let count = phis.len() as u16;
        let rename = |name: Ref| phi_of.get(name.index()).map_or(Ref(name.0 + count), |phi| phi.unwrap_or(name));
        for inst in &mut self.ir.insts[head..] {
            inst.args = inst.args.map(|arg| arg.map(rename));
        }
        self.ir.snapshots[first_snapshot..].iter_mut().for_each(|snapshot| snapshot.rename(rename));
        let phis: Vec<_> = phis
            .iter()
            .map(|&(first, next)| Inst::new(Op::Phi, self.ir[first].class, &[first, rename(next)]))
            .collect();
        self.ir.steps.splice(head + 1..head + 1, vec![0; phis.len()]);
        self.ir.insts.splice(head + 1..head + 1, phis);
    }
}

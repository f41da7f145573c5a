//! The optimiser.
//!
//! Most of it runs while the trace is being recorded: every instruction passes through the [`Builder`], which tries
//! [`fold`], then [`sink`] and [`memory`], then common subexpressions, before it appends anything. A straight line
//! needs no more analysis than that. [`peel`] and [`dead_code`] then run over the whole trace.

mod changes;
mod dead_code;
mod fold;
mod memory;
mod peel;
mod sink;
#[cfg(test)]
mod tests;

use super::ir::{Class, Cond, Effect, Exit, Helper, Inst, Ir, Op, Ref, Unary};
use crate::runtime::Tag;
use crate::stats::Pass;
pub use changes::{Change, Savings};
pub use dead_code::remove_dead_code;
use rustc_hash::FxHashMap;

/// Which optimisations are on.
#[derive(Clone, Copy, Debug)]
pub struct Passes {
    pub folding: bool,
    pub cse: bool,
    pub forwarding: bool,
    pub sinking: bool,
}

/// What the builder knows of one value.
#[derive(Clone, Copy)]
struct Note {
    /// A better name for it: the constant that a guard has shown it to be, or the allocation that it became.
    better: Ref,
    /// It is a loaded word whose class no use has settled yet.
    flexible: bool,
}

#[derive(Clone)]
pub struct Builder {
    pub ir: Ir,
    /// The current frame base.
    pub base: Ref,
    /// The recorded step that new instructions come from.
    pub step: u16,
    /// A guard was asked for that can never pass.
    pub contradicted: bool,
    pub savings: Savings,
    /// What the passes have done, if that is wanted.
    pub changes: Option<Vec<Change>>,
    passes: Passes,
    notes: Vec<Note>,
    /// Every pure instruction and every guard so far.
    common: FxHashMap<Inst, Ref>,
    /// The small integer constants so far, which are asked for too often to look up there.
    small: [Ref; 64],
    facts: memory::Facts,
    unmade: sink::Unmade,
    /// The loop's head, or `STATE` while there is none.
    head: Ref,
}

impl Builder {
    pub fn new(passes: Passes) -> Builder {
        let mut builder = Builder {
            ir: Ir { insts: Vec::with_capacity(256), steps: Vec::with_capacity(256), ..Ir::default() },
            base: Ref::BASE,
            step: 0,
            contradicted: false,
            savings: Savings::default(),
            changes: None,
            passes,
            notes: Vec::with_capacity(256),
            common: FxHashMap::with_capacity_and_hasher(128, Default::default()),
            small: [Ref::NONE; 64],
            facts: memory::Facts::default(),
            unmade: sink::Unmade::default(),
            head: Ref::STATE,
        };
        builder.append(Op::State, Class::Int, &[]);
        builder.append(Op::Base, Class::Int, &[]);
        builder
    }

    fn append(&mut self, op: Op, class: Class, args: &[Ref]) -> Ref {
        self.ir.insts.push(Inst::new(op, class, args));
        self.ir.steps.push(self.step);
        self.notes.push(Note { better: Ref::NONE, flexible: false });
        Ref(self.ir.insts.len() as u16 - 1)
    }

    /// Appends a pure instruction, unless the same one is already there.
    fn share(&mut self, op: Op, class: Class, args: &[Ref]) -> Ref {
        let (fresh, is_const) = (Ref(self.ir.insts.len() as u16), matches!(op, Op::Const(_)));
        let name = if self.passes.cse || is_const {
            *self.common.entry(Inst::new(op, class, args)).or_insert(fresh)
        } else {
            fresh
        };
        if name == fresh {
            return self.append(op, class, args);
        }
        if is_const { name } else { self.save(Pass::Cse, op, args, self.best(name)) }
    }

    /// The best name for a value.
    #[inline]
    pub fn best(&self, name: Ref) -> Ref {
        self.notes.get(name.index()).map(|note| note.better).filter(|better| better.is_some()).unwrap_or(name)
    }

    pub fn constant(&self, name: Ref) -> Option<u64> {
        self.ir.constant(self.best(name))
    }

    #[inline]
    pub fn bits(&mut self, class: Class, bits: u64) -> Ref {
        if class != Class::Int || bits >= self.small.len() as u64 {
            return self.share(Op::Const(bits), class, &[]);
        } else if !self.small[bits as usize].is_some() {
            self.small[bits as usize] = self.append(Op::Const(bits), class, &[]);
        }
        self.small[bits as usize]
    }

    pub fn int(&mut self, int: i64) -> Ref {
        self.bits(Class::Int, int as u64)
    }

    pub fn param(&mut self, index: u16, class: Class) -> Ref {
        self.append(Op::Param(index), class, &[])
    }

    /// The same 64 bits as a value of `class`.
    fn cast(&mut self, name: Ref, class: Class) -> Ref {
        let name = self.best(name);
        if std::mem::take(&mut self.notes[name.index()].flexible) {
            self.ir.insts[name.index()].class = class;
        }
        let inst = self.ir[name];
        match inst.op {
            _ if inst.class == class => name,
            Op::Const(bits) => self.bits(class, bits),
            Op::Unary(Unary::AsInt | Unary::AsFloat) => self.best(inst.args[0]),
            _ => {
                let name = self.materialize(name);
                self.share(Op::Unary(if class == Class::Int { Unary::AsInt } else { Unary::AsFloat }), class, &[name])
            }
        }
    }

    /// `name` as the operand of a real instruction.
    fn operand(&mut self, name: Ref, class: Class) -> Ref {
        let name = self.cast(name, class);
        self.materialize(name)
    }

    /// Adds an exit, for the instruction that is appended next.
    fn add_exit(&mut self, exit: Exit) -> u16 {
        self.ir.exits.push(exit);
        self.ir.exits.len() as u16 - 1
    }

    /// The guard that is left of a comparison once everything known is taken into account, if any. Ask this first,
    /// since most guards turn out to need no snapshot.
    pub fn open_question(&mut self, cond: Cond, left: Ref, right: Ref) -> Option<(Cond, Ref, Ref)> {
        let (pass, answer) = match self.settle(cond, left, right) {
            Ok(settled) => settled,
            Err(question) => return Some(question),
        };
        self.contradicted |= !answer;
        self.save(pass, Op::Guard(cond, 0), &[left, right], Ref::NONE);
        None
    }

    /// The answer to a comparison and the pass that found it, or else its simplest form.
    #[inline]
    fn settle(&mut self, cond: Cond, left: Ref, right: Ref) -> Result<(Pass, bool), (Cond, Ref, Ref)> {
        match self.simplify_comparison(cond, left, right) {
            Ok(holds) => Ok((Pass::Folding, holds)),
            Err(question) => self.answer(question).map(|holds| (Pass::Cse, holds)).ok_or(question),
        }
    }

    /// What an earlier guard says of a comparison.
    fn answer(&self, (cond, left, right): (Cond, Ref, Ref)) -> Option<bool> {
        let guarded = |cond| self.common.contains_key(&Inst::new(Op::Guard(cond, 0), Class::Int, &[left, right]));
        [true, false].into_iter().find(|&holds| self.passes.cse && guarded(cond.when(holds)))
    }

    /// Appends a guard for what [`Self::open_question`] returned.
    pub fn guard(&mut self, (cond, left, right): (Cond, Ref, Ref), exit: Exit) {
        let (left, right) = (self.materialize(left), self.materialize(right));
        let snapshot = self.settle_booleans((cond, left, right), exit.snapshot);
        let exit = self.add_exit(Exit { snapshot, ..exit });
        let guard = self.append(Op::Guard(cond, exit), Class::Int, &[left, right]);
        self.common.insert(Inst::new(Op::Guard(cond, 0), Class::Int, &[left, right]), guard);
        if cond == Cond::Eq && self.ir.constant(right).is_some() && self.ir.constant(left).is_none() {
            self.notes[left.index()].better = right;
        }
    }

    /// A boolean that a guard tests is known both after the guard and at its exit, so it need not be computed. Gives
    /// the snapshot for that exit.
    fn settle_booleans(&mut self, (cond, left, right): (Cond, Ref, Ref), original: u16) -> u16 {
        let mut settled = Vec::new();
        for slot in self.ir.snapshots[original as usize].slots.iter().filter(|slot| slot.dirty) {
            if let Some(((tested, a, b), offset)) = self.as_comparison(slot.tag)
                && (a, b) == (left, right)
                && (tested == cond || tested == cond.opposite())
            {
                settled.push((slot.tag, offset + u64::from(tested == cond), offset + u64::from(tested != cond)));
            }
        }
        if settled.is_empty() {
            return original;
        }
        let mut snapshot = self.ir.snapshots[original as usize].clone();
        for (tag, if_passed, if_failed) in settled {
            self.notes[tag.index()].better = self.bits(Class::Int, if_passed);
            let known = self.bits(Class::Int, if_failed);
            snapshot.rename(|name| if name == tag { known } else { name });
        }
        self.ir.snapshots.push(snapshot);
        self.ir.snapshots.len() as u16 - 1
    }

    pub fn call(&mut self, helper: &'static Helper, args: &[Ref]) -> Ref {
        let args: Vec<_> = args.iter().zip(helper.params).map(|(&arg, &class)| self.operand(arg, class)).collect();
        match helper.effect {
            Effect::Pure | Effect::Interns => return self.share(Op::Call(helper), helper.result, &args),
            Effect::Writes => self.facts.forget_heap(),
            Effect::Reads => {}
        }
        self.append(Op::Call(helper), helper.result, &args)
    }

    pub fn probe(&mut self, tag: Tag, entries: Ref, link: Ref, key: Ref) -> Ref {
        let args = [entries, link, key].map(|arg| self.operand(arg, Class::Int));
        self.share(Op::Probe(tag), Class::Int, &args)
    }

    /// Makes `address` the frame base.
    pub fn rebase(&mut self, address: Ref) {
        let address = self.operand(address, Class::Int);
        if address != self.base {
            self.base = self.append(Op::Rebase, Class::Int, &[address]);
            self.facts.forget_stack(i32::MIN);
        }
    }

    /// Ends the trace, with a jump to `target` if there is one.
    pub fn leave(&mut self, target: Option<Ref>, exit: Exit) {
        let target = target.map(|target| self.operand(target, Class::Int));
        let exit = self.add_exit(exit);
        self.append(if target.is_some() { Op::Jump(exit) } else { Op::Exit(exit) }, Class::Int, target.as_slice());
    }
}

//! What the passes that run during a recording have done. Their input never exists as IR, so a listing can only show
//! it if they say what they were asked for.

use super::Builder;
use crate::jit::ir::{Class, Inst, Op, Ref};
use crate::stats::Pass;
use std::ops::Range;

/// How many instructions each optimisation has saved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Savings {
    pub folded: u32,
    pub common: u32,
    pub forwarded: u32,
    pub sunk: u32,
    pub hoisted: u32,
    pub dead: u32,
}

/// A pass has put some instructions, or none, in the place of one that was asked for.
#[derive(Clone, Debug)]
pub struct Change {
    pub pass: Pass,
    pub step: u16,
    pub asked: Option<Inst>,
    /// What stands for its value, if it has one.
    pub value: Ref,
    pub made: Range<u16>,
}

impl Builder {
    /// Notes that `pass` has made an instruction needless, and gives the `value` that stands for it.
    #[inline(always)]
    pub(super) fn save(&mut self, pass: Pass, op: Op, args: &[Ref], value: Ref) -> Ref {
        self.replace(pass, op, args, value, self.ir.insts.len())
    }

    /// The same, if the instructions from `start` on have taken its place.
    #[inline(always)]
    pub(super) fn replace(&mut self, pass: Pass, op: Op, args: &[Ref], value: Ref, start: usize) -> Ref {
        match pass {
            Pass::Folding => self.savings.folded += 1,
            Pass::Cse => self.savings.common += 1,
            Pass::Forwarding => self.savings.forwarded += 1,
            _ => {}
        }
        if self.changes.is_some() {
            self.note_change(pass, Some(Inst::new(op, Class::Int, args)), value, start);
        }
        value
    }

    #[cold]
    pub(super) fn note_change(&mut self, pass: Pass, asked: Option<Inst>, value: Ref, start: usize) {
        let change = Change { pass, step: self.step, asked, value, made: start as u16..self.ir.insts.len() as u16 };
        self.changes.iter_mut().for_each(|changes| changes.push(change.clone()));
    }
}

//! Where and how a recording ends.
//!
//! A trace ends at the header of a loop, at the start of a function that is not inlined, and, once its tree has used
//! its budget, where paths merge. It then writes its slots to the stack and jumps to the trace for that place, which
//! assumes nothing. If the header is its own, it becomes a loop instead.

use super::guards::access;
use super::slots::ALL;
use super::{End, Flow, Halt, Recorder};
use crate::bytecode::MULTI;
use crate::jit::ir::{Exit, Ref, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Stack, State};
use crate::stats::{Limit, Reason};
use std::mem::offset_of;
use std::rc::Rc;

const TOP: usize = offset_of!(State, stack) + offset_of!(Stack, top);
const MAX_STEPS: usize = 8000;
const SHORT_STEPS: usize = 24;

impl Recorder<'_> {
    /// Ends the trace before the current instruction, if this is a place to. Says whether the trace is to be kept.
    pub(super) fn try_to_end(&mut self) -> Option<bool> {
        let (function, index) = (self.frame.function.clone(), self.index());
        if let Some(header) = self.own_loop.filter(|_| self.is_in_first_frame()) {
            let range = function.loops.iter().find(|range| *range.start() == function.index_of(header));
            if self.pc == header {
                return Some(self.close_loop());
            } else if !range.is_some_and(|range| range.contains(&index)) || self.pc.op.is_return() {
                self.own_loop = None;
                if self.plan.may_retry {
                    return Some(false);
                }
            }
        }
        let is_merge = self.is(Mark::Merge) && self.b.step > 0;
        if index == 0 || function.function.code[0].op == crate::bytecode::Op::EnterLibrary {
            return None;
        } else if self.b.ir.insts.len() > self.plan.max_length || self.steps.len() > MAX_STEPS {
            self.limit = Some(Limit::TraceLength);
        } else if is_merge && self.plan.over_budget {
            self.limit = Some(Limit::SideTraceBudget);
        } else {
            let is_header = self.is(Mark::LoopHeader) && !self.unrolled.contains(&self.pc);
            let has_merged =
                is_merge && self.own_loop.is_none() && self.frame.caller.is_none() && (self.has_trace)(self.pc);
            let is_long_enough = is_merge && self.plan.is_short && self.steps.len() > SHORT_STEPS;
            if !(is_header || has_merged || is_long_enough || self.must_link) {
                return None;
            }
        }
        self.link();
        Some(true)
    }

    /// Whether the current frame is the one that a root trace started in.
    pub(super) fn is_in_first_frame(&self) -> bool {
        self.frame.base == 0
    }

    /// A script may be waiting for a collection, so objects that were never made count towards one all the same.
    pub(super) fn charge_for_unmade(&mut self) {
        if let bytes @ 1.. = self.b.unmade_bytes() {
            self.snapshot = None;
            self.count_down(offset_of!(State, unmade_bytes), bytes, Reason::GcDue);
        }
    }

    fn close_loop(&mut self) -> bool {
        if self.params.peeling {
            // The frame of a generic `for`'s iterator lies over the loop's variables. If that used the real slots, they
            // cannot also go round the loop in registers.
            self.flush_from(self.in_memory_from);
            let carried = self.materialize(ALL);
            self.charge_for_unmade();
            let back_edge = self.bare_exit(Reason::TraceEnd, false);
            if let Some(peeled) = self.b.clone().peel(&carried, back_edge) {
                (self.b, self.end) = (peeled, End::Loop);
                return true;
            } else if self.plan.may_retry {
                return false;
            }
        }
        self.link();
        true
    }

    fn link(&mut self) {
        self.materialize(ALL);
        self.charge_for_unmade();
        self.flush_from(i32::MIN);
        if let Some(top) = self.top.filter(|_| self.frame.function.proto.live(self.pc) == MULTI) {
            self.store_top(top);
        }
        self.rebase(self.frame.base);
        self.frame = Rc::new(self.frame.moved(0, usize::MAX));
        let exit = self.bare_exit(Reason::TraceEnd, false);
        self.b.leave(None, exit);
    }

    /// An exit at the trace's end, where the stack already holds everything.
    fn bare_exit(&mut self, reason: Reason, is_done: bool) -> Exit {
        let (slots, top) = (std::mem::take(&mut self.slots), self.top.take());
        let snapshot = self.snapshot_at(self.pc, is_done);
        (self.slots, self.top) = (slots, top);
        Exit { snapshot, reason, step: self.b.step, subject: None, expected: None }
    }

    /// Ends the trace, as the last thing that the current instruction does, with a jump to `target`.
    pub(super) fn jump(&mut self, target: Ref, base: i32) -> Flow {
        self.rebase(base);
        let exit = self.bare_exit(Reason::TraceEnd, true);
        self.b.leave(Some(target), exit);
        self.end = End::Jump;
        Err(Halt::Ended)
    }

    pub(super) fn end_by_interpreting(&mut self) {
        self.snapshot = None;
        let exit = self.exit(Reason::Interpreted);
        self.b.leave(None, exit);
        self.end = End::Interpret;
    }

    fn rebase(&mut self, index: i32) {
        if index != 0 {
            let address = self.address_of(index);
            self.b.rebase(address);
        }
    }

    pub(super) fn load_top(&mut self) -> Ref {
        self.b.load(access(Region::Volatile, Width::U64, TOP), Ref::STATE, Ref::NONE)
    }

    pub(super) fn store_top(&mut self, index: i32) {
        let address = self.address_of(index);
        self.store(Region::Volatile, Width::U64, Ref::STATE, TOP, address);
    }
}

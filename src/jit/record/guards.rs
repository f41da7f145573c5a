//! Guards, constants and assumptions: the three ways in which a trace comes to know something.

use super::{Place, Recorder, Subject, Sym};
use crate::bytecode::MULTI;
use crate::jit::ir::{Access, Binary, Class, Cond, Exit, Ref, Region, Width};
use crate::runtime::{Assumption, Heap, Interrupt, Pc, State, Tag, Value};
use crate::stats::{Invalidation, Reason};
use std::mem::offset_of;

/// A comparison, and how it comes out during the recording.
#[derive(Clone, Copy)]
pub struct Test {
    pub cond: Cond,
    pub left: Ref,
    pub right: Ref,
    pub holds: bool,
}

pub fn access(region: Region, width: Width, offset: usize) -> Access {
    Access { region, width, offset: offset as i32 }
}

impl Recorder<'_> {
    pub(super) fn tag(&mut self, tag: Tag) -> Ref {
        self.b.int(tag as i64)
    }

    pub(super) fn has_payload(&self, tag: Ref) -> bool {
        self.b.constant(tag).is_none_or(|tag| tag > Tag::True as u64)
    }

    /// A value with a known tag. What it is during the recording is read from the stack if it is needed again.
    pub(super) fn typed(&mut self, tag: Tag, bits: Ref) -> Sym {
        Sym { tag: self.tag(tag), bits, seen: Value::NIL, register: None }
    }

    /// An object stays a constant only as long as something else keeps it alive.
    pub(super) fn constant(&mut self, value: Value) -> Sym {
        if value.tag.is_object() {
            self.state.heap.keep(value);
            self.dependencies.constants.push(value);
        }
        let class = if value.tag == Tag::Float { Class::Float } else { Class::Int };
        let bits = self.b.bits(class, if value.tag.has_payload() { value.bits } else { 0 });
        Sym { seen: value, ..self.typed(value.tag, bits) }
    }

    pub(super) fn is_constant(&self, value: Sym) -> bool {
        self.b.constant(value.tag).is_some() && (!self.has_payload(value.tag) || self.b.constant(value.bits).is_some())
    }

    pub(super) fn assume(&mut self, assumption: Assumption, reason: Invalidation, name: &[u8]) {
        if self.dependencies.assumptions.iter().all(|known| known.0 != assumption) {
            self.state.assume(assumption);
            self.dependencies.assumptions.push((assumption, Subject { reason, name: name.to_vec() }));
        }
    }

    pub(super) fn load(&mut self, region: Region, width: Width, base: Ref, offset: usize) -> Ref {
        self.b.load(access(region, width, offset), base, Ref::NONE)
    }

    pub(super) fn store(&mut self, region: Region, width: Width, base: Ref, offset: usize, value: Ref) {
        self.b.store(access(region, width, offset), base, Ref::NONE, value);
    }

    /// Loads a value whose tag and payload lie at these offsets.
    pub(super) fn load_value(&mut self, region: Region, base: Ref, [tag, bits]: [usize; 2], seen: Value) -> Sym {
        let (tag, bits) = (self.load(region, Width::U8, base, tag), self.load(region, Width::U64, base, bits));
        Sym { tag, bits, seen, register: None }
    }

    /// The caller sees to the write barrier.
    pub(super) fn store_value(&mut self, region: Region, base: Ref, [tag, bits]: [usize; 2], value: Sym) {
        self.store(region, Width::U8, base, tag, value.tag);
        if self.has_payload(value.tag) {
            self.store(region, Width::U64, base, bits, value.bits);
        }
    }

    /// A snapshot for going on at `pc` in the current frame, with the current step done or still to do.
    pub(super) fn snapshot_at(&mut self, pc: Pc, is_done: bool) -> u16 {
        let (end, function) = (self.live_end(pc), &self.frame.function);
        let top = self.top.filter(|_| function.proto.live(pc) == MULTI || function.index_of(pc) == 0);
        let done = self.b.step + u16::from(is_done);
        self.places.push(Place {
            frame: self.frame.clone(),
            pc,
            top,
            checked: self.checked,
            done,
            has_raw_results: false,
        });
        self.b.snapshot(self.live_slots(end), end, self.places.len() as u16 - 1)
    }

    /// An exit from which the current instruction runs again.
    pub(super) fn exit(&mut self, reason: Reason) -> Exit {
        let snapshot = self.snapshot.unwrap_or_else(|| self.snapshot_at(self.pc, false));
        self.snapshot = Some(snapshot);
        Exit { snapshot, reason, step: self.b.step, subject: None, expected: None }
    }

    /// An exit that goes on at `pc`, after the current instruction.
    pub(super) fn exit_to(&mut self, pc: Pc, reason: Reason) -> Exit {
        Exit { snapshot: self.snapshot_at(pc, true), reason, step: self.b.step, subject: None, expected: None }
    }

    pub(super) fn guard_about(&mut self, subject: Option<Sym>, cond: Cond, left: Ref, right: Ref, reason: Reason) {
        if let Some(question) = self.b.open_question(cond, left, right) {
            let (expected, subject) = (subject.map(|value| value.seen.tag), subject.and_then(|value| value.register));
            let exit = Exit { subject, expected, ..self.exit(reason) };
            self.b.guard(question, exit);
        }
    }

    pub(super) fn guard(&mut self, cond: Cond, left: Ref, right: Ref, reason: Reason) {
        self.guard_about(None, cond, left, right, reason);
    }

    pub(super) fn guard_with(&mut self, cond: Cond, left: Ref, constant: i64, reason: Reason) {
        let right = self.b.int(constant);
        self.guard(cond, left, right, reason);
    }

    /// Guards that a test comes out as it does now, and says how that is.
    pub(super) fn guard_test(&mut self, test: Test, reason: Reason) -> bool {
        self.guard(test.cond.when(test.holds), test.left, test.right, reason);
        test.holds
    }

    /// Compares a value's tag with a constant.
    pub(super) fn test_tag(&mut self, value: Sym, cond: Cond, tag: Tag) -> Test {
        Test { cond, left: value.tag, right: self.tag(tag), holds: cond.holds(value.seen.tag as u64, tag as u64) }
    }

    /// Guards that a value has the tag that it has now.
    pub(super) fn expect_for(&mut self, value: Sym, reason: Reason) {
        let tag = self.tag(value.seen.tag);
        self.guard_about(Some(value), Cond::Eq, value.tag, tag, reason);
    }

    pub(super) fn expect(&mut self, value: Sym) {
        self.expect_for(value, Reason::TypeMismatch);
    }

    /// Guards that a value is the very one that it is now.
    pub(super) fn expect_same(&mut self, value: Sym, reason: Reason) -> Sym {
        let constant = self.constant(value.seen);
        self.expect_for(value, reason);
        if value.seen.tag.has_payload() {
            self.guard_about(Some(value), Cond::Eq, value.bits, constant.bits, reason);
        }
        Sym { register: value.register, ..constant }
    }

    /// Guards that a value is nil, or is not, as it is now. Says whether it is nil.
    pub(super) fn guard_nil(&mut self, value: Sym, reason: Reason) -> bool {
        let test = self.test_tag(value, Cond::Eq, Tag::Nil);
        self.guard_test(test, reason)
    }

    fn interrupts(&mut self) -> Ref {
        self.load(Region::Volatile, Width::U8, Ref::STATE, offset_of!(State, heap) + offset_of!(Heap, interrupt))
    }

    /// Leaves if a collection is due, or the user has pressed Ctrl-C.
    pub(super) fn poll(&mut self) {
        let interrupts = self.interrupts();
        self.guard_with(Cond::Eq, interrupts, 0, Reason::GcDue);
    }

    /// Leaves if the instruction that has just run broke an assumption, since this trace may be relying on it.
    pub(super) fn poll_after_write(&mut self) {
        let (interrupts, flag) = (self.interrupts(), self.b.int(Interrupt::INVALIDATE.into()));
        let exit = self.exit_to(self.state.stack.pc, Reason::Invalidated);
        self.b.guard((Cond::Clear, interrupts, flag), exit);
    }

    /// Counts down `counter`, a field of the state, and leaves when it runs out.
    pub(super) fn count_down(&mut self, counter: usize, amount: usize, reason: Reason) {
        let left = self.load(Region::Volatile, Width::U64, Ref::STATE, counter);
        let left = self.b.binary_with(Binary::Sub, left, amount as i64);
        self.store(Region::Volatile, Width::U64, Ref::STATE, counter, left);
        self.guard_with(Cond::Ge, left, 0, reason);
    }
}

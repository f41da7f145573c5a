//! Starting a recording: from nothing but the stack, or from what a parent trace holds at an exit.

use super::slots::Slots;
use super::{Dependencies, End, Frame, Place, Plan, Recorder};
use crate::bytecode::MULTI;
use crate::jit::emit::Loc;
use crate::jit::ir::{Binary, Cond, Ref, SlotState, Snapshot};
use crate::jit::opt::Builder;
use crate::jit::policy::{Functions, Mark, Params};
use crate::jit::trace::Home;
use crate::runtime::{Pc, State, Tag};
use crate::stats::Reason;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What a side trace takes over.
pub struct Inheritance<'a> {
    pub snapshot: &'a Snapshot,
    pub homes: &'a [Home],
    /// Filled in with the place of each `Param`.
    pub params: &'a mut Vec<Loc>,
}

pub struct Start<'a> {
    pub place: Place,
    pub inheritance: Option<Inheritance<'a>>,
    pub plan: Plan,
}

impl<'a> Recorder<'a> {
    pub fn new(
        state: &'a mut State,
        params: &'a Params,
        functions: &'a mut Functions,
        has_trace: &'a dyn Fn(Pc) -> bool,
        Start { place, inheritance, plan }: Start,
    ) -> Recorder<'a> {
        let mut recorder = Recorder {
            state,
            params,
            functions,
            has_trace,
            plan,
            b: Builder::new(params.passes()),
            slots: Slots::default(),
            frame: place.frame.clone(),
            top: place.top,
            checked: place.checked,
            in_memory_from: i32::MAX,
            pc: place.pc,
            own_loop: None,
            unrolled: Vec::new(),
            tail_called: Vec::new(),
            must_link: false,
            must_poll: false,
            executed: None,
            snapshot: None,
            end: End::Link,
            places: Vec::new(),
            steps: Vec::new(),
            dependencies: Dependencies::default(),
            decisions: Vec::new(),
            limit: None,
            observing_seconds: 0.0,
        };
        recorder.b.changes = plan.keeps_changes.then(Vec::new);
        match inheritance {
            Some(inheritance) => recorder.inherit(inheritance),
            None => recorder.start_root(&place.frame, place.has_raw_results),
        }
        if place.has_raw_results {
            recorder.pad_results();
        }
        recorder
    }

    fn start_root(&mut self, frame: &Frame, is_continuation: bool) {
        for frame in frame.chain() {
            self.constant(frame.function.proto.into());
            if let (Some(index), Some((link, _))) = (frame.call_slot, &frame.caller) {
                let (tag, word) = (self.tag(Tag::Function), self.constant_word(*link));
                self.slots.put(SlotState { index, tag, bits: Ref::NONE, word, dirty: false });
            }
        }
        let is_loop = frame.function.is(self.index(), Mark::LoopHeader) && !is_continuation;
        self.own_loop = is_loop.then_some(self.pc);
        // Every cycle of traces passes a loop's header or a function's start.
        if is_loop || self.index() <= 1 {
            self.poll();
        }
        if is_loop {
            self.equate_loop_variable();
        }
    }

    fn inherit(&mut self, Inheritance { snapshot, homes, params }: Inheritance) {
        let mut names = FxHashMap::<Ref, Ref>::default();
        for name in snapshot.refs() {
            let own = match homes[name.index()] {
                _ if names.contains_key(&name) => continue,
                Home::At(Loc::Const(bits), class) => self.b.bits(class, bits),
                Home::At(loc, class) => {
                    params.push(loc);
                    self.b.param(params.len() as u16 - 1, class)
                }
                Home::Unmade(class) => self.b.new_object(class, |_, _| {}),
                Home::Inside(..) | Home::Nowhere => continue,
            };
            names.insert(name, own);
        }
        for object in &snapshot.objects {
            for &(access, value) in &object.fields {
                let value = match homes[value.index()] {
                    Home::Inside(object, offset) => self.b.binary_with(Binary::Add, names[&object], offset.into()),
                    _ => names[&value],
                };
                self.b.store(access, names[&object.name], Ref::NONE, value);
            }
        }
        snapshot.slots.iter().for_each(|slot| self.slots.put(slot.map(|part| names[&part])));
    }

    /// After a return from a function that was not inlined, which wrote at least one value and set the top.
    fn pad_results(&mut self) {
        let site = self.pc.offset(-1);
        let (first, wanted) = (self.at(site.function_register()), site.c);
        if wanted < 2 || wanted == MULTI {
            return;
        }
        let count = (self.index_of_real(self.state.stack.top) - first).min(wanted.into());
        let (top, end) = (self.load_top(), self.address_of(first + count));
        self.exit(Reason::CountMismatch);
        self.places.last_mut().expect("the exit has a place").has_raw_results = true;
        self.guard(if count < wanted.into() { Cond::Eq } else { Cond::NotBelow }, top, end, Reason::CountMismatch);
        self.set_results(first + count, &[], wanted - count as u8);
    }
}

impl Place {
    /// Where a root trace starts. After a return, the frame base is still the callee's.
    pub fn of_root(frame: &Frame, pc: Pc, depth: usize, is_continuation: bool) -> Place {
        let base = if is_continuation { -1 - i32::from(pc.offset(-1).function_register()) } else { 0 };
        let is_entered = frame.function.index_of(pc) > 0;
        let frame = if is_entered { frame.moved(base, depth) } else { Frame::alone(frame.function.clone(), 0, false) };
        let checked = base + if is_entered { frame.function.function.frame_size.into() } else { 0 };
        Place { frame: Rc::new(frame), pc, top: None, checked, done: 0, has_raw_results: is_continuation }
    }
}

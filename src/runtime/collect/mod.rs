//! The collector: marks what is reachable, then sees to weak tables and finalizers.
//!
//! A minor collection starts from the roots and from what the write barrier noted, and stops at old objects. A
//! major one unmarks everything first. They are otherwise the same code.

mod mark;
mod weak;

use super::heap::Pause;
use super::{Gc, Interrupt, State, Table, Value};
use mark::STRETCH;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Minor,
    Major,
}

#[derive(Default)]
pub struct Finalizers {
    /// Objects with a `__gc`, in the order that they got it.
    pub waiting: Vec<Value>,
    /// Those before this have survived a collection.
    first_young: usize,
    /// Objects found dead, whose `__gc` is still to be called.
    pub due: VecDeque<Value>,
    pub running: bool,
}

struct Collector<'a> {
    state: &'a mut State,
    major: bool,
    /// Reached, but not yet looked at. A list, not recursion, so that depth does not matter.
    reached: Vec<Value>,
    /// Long arrays, each with the end of the items that have still to be reached.
    unfinished: Vec<(Gc<Table>, usize)>,
    weak_values: Vec<Gc<Table>>,
    weak_keys: Vec<Gc<Table>>,
    /// By the address of each weak key that has not been reached, the values that it would keep alive.
    awaited: FxHashMap<u64, Vec<Value>>,
    /// Tables whose hash still names the object keys of deleted entries.
    with_deleted_keys: Vec<Gc<Table>>,
    stack_bytes: usize,
    weak_bytes: usize,
}

impl State {
    /// The collection that is due.
    pub fn due_collection(&self) -> Collection {
        if self.heap.pace.wants_major(self.heap.old_bytes) { Collection::Major } else { Collection::Minor }
    }

    /// The size of the heap with its gaps, and with the lists that index it and the room that those need to double.
    fn footprint(&self) -> usize {
        let waiting = size_of_val(&self.finalizers.waiting[..]);
        self.heap.bytes()
            + self.heap.stranded()
            + 4 * (self.strings.bytes() + 2 * waiting + size_of_val(self.heap.boxed()))
    }

    pub fn is_over_limit(&self) -> bool {
        self.footprint() > self.heap.pace.ceiling()
    }

    /// Says, after a collection, whether the script is to be told that it is out of memory. If so it gets a little
    /// more, or it could not even let go of what it holds.
    pub fn runs_out_of_memory(&mut self) -> bool {
        let (is_over, excess) = (self.is_over_limit(), self.footprint().saturating_sub(self.heap.pace.limit));
        let pace = &mut self.heap.pace;
        if is_over {
            pace.grace = (excess + pace.limit / 32).min(pace.limit / 4);
        } else if excess == 0 {
            pace.grace = 0;
        }
        is_over
    }

    /// Collects. Every live value of the running coroutine is below the stack's top. Finalizers are only queued.
    pub fn collect(&mut self, collection: Collection) {
        let (started, phase) = (std::time::Instant::now(), self.activity.replace(crate::stats::Phase::Collector));
        let major = collection == Collection::Major;
        let (allocated, old_before) = (self.heap.allocated(), self.heap.old_bytes);
        if major {
            self.heap.start_major();
            self.finalizers.first_young = 0;
        }
        let [weak_values, weak_keys, with_deleted_keys] = Default::default();
        let mut collector = Collector {
            state: self,
            major,
            reached: Vec::new(),
            unfinished: Vec::new(),
            weak_values,
            weak_keys,
            awaited: FxHashMap::default(),
            with_deleted_keys,
            stack_bytes: 0,
            weak_bytes: 0,
        };
        collector.run();
        let Collector { stack_bytes, weak_bytes, .. } = collector;
        if major {
            self.heap.pace.weak_bytes = weak_bytes;
            self.sweep_shapes();
            self.fields.expire();
            if let Some(mut tier) = self.tier.take() {
                tier.sweep(self);
                self.tier = Some(tier);
            }
        }
        if self.heap.pace.is_audited() {
            self.audit_heap();
        }
        self.activity.forget_dead(&self.heap);
        self.observer.iter().for_each(|observer| observer.before_sweep(&self.heap, major));
        self.strings.sweep(&self.heap, major);
        self.heap.sweep(major);
        self.heap.interrupt.take(Interrupt::COLLECT);
        self.collections += 1;
        let (live, pace) = (self.heap.old_bytes, &mut self.heap.pace);
        pace.collected(major, allocated, live.saturating_sub(old_before), live, stack_bytes);
        let pause = started.elapsed().as_secs_f64();
        pace.totals.seconds += pause;
        pace.totals.longest_pause_seconds = pace.totals.longest_pause_seconds.max(pause);
        if let Some(pauses) = pace.pauses.as_mut().filter(|pauses| pauses.len() < Pause::MOST) {
            pauses.push(Pause { started, seconds: pause, major, live });
        }
        self.activity.set(phase);
    }

    /// The roots of every collection.
    pub(super) fn lasting_roots(&self) -> Vec<Value> {
        let mut roots = vec![self.globals.into(), self.registry.into(), self.main_thread.into(), self.thread.into()];
        roots.extend(self.type_metatables.map(Value::from));
        roots.extend(self.controls.iter().map(|&closure| Value::from(closure)));
        roots.extend(&self.finalizers.due);
        roots
    }

    /// The indexes of freed shapes are used again, so no cache may go on naming them.
    fn sweep_shapes(&mut self) {
        if self.shapes.sweep(&mut self.heap, |heap, key| heap.mark_string(Gc::from_bits(key.bits))) {
            self.fields.clear();
            let protos = self.heap.boxed().iter().filter_map(|object| object.as_proto());
            protos.flat_map(Gc::instructions).filter(|pc| pc.has_inline_cache()).for_each(|mut pc| pc.d = 0);
        }
    }

    /// Makes every finalizer due, as the state closes.
    pub fn finalize_all(&mut self) {
        self.finalizers.due.extend(self.finalizers.waiting.drain(..).rev());
        self.finalizers.first_young = 0;
    }
}

impl Collector<'_> {
    fn run(&mut self) {
        self.mark_roots();
        self.converge();
        // An object that is about to be finalized leaves weak values first, and weak keys only once it is freed.
        let cleared = self.weak_values.len();
        self.clear_values(0);
        self.queue_finalizers();
        self.converge();
        self.clear_values(cleared);
        self.clear_keys();
    }

    fn mark_roots(&mut self) {
        let state = &mut *self.state;
        let mut roots = std::mem::take(&mut state.heap.kept);
        roots.extend(state.lasting_roots());
        if self.major || state.collections == 0 {
            roots
                .extend(state.characters.iter().flatten().chain(&state.event_names).map(|&string| Value::from(string)));
        }
        state.heap.remember(state.thread.into());
        let remembered = std::mem::take(&mut state.heap.remembered);
        roots.into_iter().for_each(|root| self.mark(root));
        for object in if self.major { &[][..] } else { &remembered } {
            self.scan(*object);
            if self.reached.len() > STRETCH {
                self.drain();
            }
        }
    }
}

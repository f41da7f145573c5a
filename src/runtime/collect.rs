//! The collector: marks what is reachable, then sees to weak tables and finalizers.
//!
//! A minor collection starts from the roots and from what the write barrier noted, and stops at old objects. A
//! major one unmarks everything first. They are otherwise the same code.

use super::heap::{Pause, prefetch};
use super::{Assumption, Cell, Closure, Coroutine, Event, Gc, Header, Heap, Interrupt, Meta, Native, Proto};
use super::{ShapeId, State, Str, Table, Tag, Userdata, Value};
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

impl Heap {
    /// Marks a string, which refers to nothing that needs scanning.
    #[inline]
    pub fn mark_string(&mut self, mut string: Gc<Str>) {
        if string.header.mark != self.epoch {
            string.header.mark = self.epoch;
            self.mark_memory(string.bits() as usize, string.size());
            if let Some(buffer) = string.buffer() {
                self.mark_string(buffer);
            }
        }
    }
}

/// How many objects are being fetched from memory at a time, so that the misses overlap.
const WAITING: usize = 16;
/// How many items of an array are reached at a time.
const STRETCH: usize = 1024;

struct Collector<'a> {
    state: &'a mut State,
    major: bool,
    /// Reached, but not yet looked at. A list, not recursion, so that depth does not matter.
    reached: Vec<Value>,
    /// Long arrays, each with the end of the items that have still to be reached.
    unfinished: Vec<(Gc<Table>, usize)>,
    weak_values: Vec<Gc<Table>>,
    weak_keys: Vec<Gc<Table>>,
    /// Tables whose hash still names the object keys of deleted entries.
    with_deleted_keys: Vec<Gc<Table>>,
    stack_bytes: usize,
}

impl State {
    /// The collection that is due.
    pub fn due_collection(&self) -> Collection {
        if self.heap.pace.wants_major(self.heap.old_bytes) { Collection::Major } else { Collection::Minor }
    }

    /// Whether the heap is too big, with the lists that index it and the room that those need to double.
    pub fn is_over_limit(&self) -> bool {
        let lists = self.strings.bytes() + size_of_val(&self.finalizers.waiting[..]) + size_of_val(self.heap.boxed());
        self.heap.bytes() + 4 * lists > self.heap.pace.limit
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
            with_deleted_keys,
            stack_bytes: 0,
        };
        collector.run();
        let stack_bytes = collector.stack_bytes;
        if major {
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
        self.strings.sweep(&self.heap, major);
        self.heap.sweep();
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
        for table in std::mem::take(&mut self.weak_keys).into_iter().chain(std::mem::take(&mut self.with_deleted_keys))
        {
            for mut entry in table.extra.all_entries().filter(|entry| self.state.heap.is_dead(entry.key())) {
                (entry.key_tag, entry.value_tag) = (Tag::DeadKey, Tag::Nil);
            }
        }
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

    /// Has `value` marked and scanned by the next [`Self::drain`].
    #[inline(always)]
    fn mark(&mut self, value: Value) {
        if value.tag.is_object() {
            self.reached.push(value);
        }
    }

    #[inline(always)]
    fn visit(&mut self, value: Value) {
        let heap = &mut self.state.heap;
        if let Some(mut header) = value.header().filter(|header| header.mark != heap.epoch) {
            if let Some(string) = value.as_str() {
                return heap.mark_string(string);
            }
            header.mark = heap.epoch;
            match value.tag {
                Tag::Proto | Tag::Thread | Tag::Userdata => self.count_boxed(value),
                _ => heap.mark_memory(value.bits as usize, 0),
            }
            self.scan(value);
        }
    }

    #[inline(never)]
    fn count_boxed(&mut self, object: Value) {
        self.state.heap.old_bytes += match (object.as_proto(), object.as_thread()) {
            (Some(proto), _) => proto.size(),
            (_, Some(thread)) => size_of::<Coroutine>() + self.state.stack_of(&thread).bytes(),
            _ => 2 * size_of::<Userdata>(),
        };
    }

    /// Visits all that has been reached, and all that that leads to.
    fn drain(&mut self) {
        let (mut waiting, mut oldest, mut next) = ([Value::NIL; WAITING], 0, 0);
        loop {
            while next - oldest < WAITING
                && let Some(value) = self.reached.pop()
            {
                prefetch(value.bits);
                prefetch(value.bits + 56);
                waiting[next % WAITING] = value;
                next += 1;
            }
            if oldest < next {
                self.visit(waiting[oldest % WAITING]);
                oldest += 1;
            } else if let Some((table, end)) = self.unfinished.pop() {
                self.reach_items(table, end);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn reach_items(&mut self, table: Gc<Table>, end: usize) {
        let start = end.saturating_sub(STRETCH);
        if start > 0 {
            self.unfinished.push((table, start));
        }
        (start..end).rev().for_each(|index| self.mark(table.item_place(index).get()));
    }

    #[inline(always)]
    fn scan(&mut self, object: Value) {
        Gc::<Header>::from_bits(object.bits).armed = 1;
        match object.tag {
            Tag::Table | Tag::Class => self.scan_table(Gc::from_bits(object.bits)),
            Tag::Cell => self.mark(Gc::<Cell>::from_bits(object.bits).get()),
            Tag::Function => {
                let closure = Gc::<Closure>::from_bits(object.bits);
                self.mark(closure.proto.into());
                (0..closure.count as usize).for_each(|index| self.mark((*closure.upvalue(index)).into()));
            }
            Tag::Native => {
                let native = Gc::<Native>::from_bits(object.bits);
                (0..native.count.into()).for_each(|index| self.mark(*native.upvalue(index)));
            }
            Tag::Userdata => self.mark(Gc::<Userdata>::from_bits(object.bits).metatable.into()),
            Tag::Thread => self.scan_thread(Gc::from_bits(object.bits)),
            _ => self.scan_proto(Gc::from_bits(object.bits)),
        }
    }

    fn scan_thread(&mut self, thread: Gc<Coroutine>) {
        let stack = self.state.stack_of(&thread);
        let (start, count) = (stack.start, stack.top.since(stack.start));
        if thread == self.state.thread {
            self.stack_bytes += count * 16;
        }
        start.values(count).chain(thread.closing.iter().map(|&(_, value)| value)).for_each(|value| self.mark(value));
        self.mark(thread.resumer.into());
        self.mark(thread.error.into());
        self.mark(thread.hook.as_ref().map(|hook| hook.function).into());
    }

    fn scan_proto(&mut self, proto: Gc<Proto>) {
        if self.state.heap.is_dead(proto.strings.into()) {
            self.state.heap.old_bytes += proto.chunk_size();
            self.visit(proto.strings.into());
        }
        proto.children.iter().for_each(|&child| self.mark(child.into()));
        proto.sites.iter().flatten().for_each(|site| self.mark_shape(site.layout.shape));
    }

    #[inline(always)]
    fn mark_shape(&mut self, id: ShapeId) {
        let shape = &mut self.state.shapes[id];
        if self.major && !std::mem::replace(&mut shape.marked, true) {
            let (meta, keys) = (shape.meta, shape.keys.clone());
            self.mark(meta.table().into());
            keys.into_iter().for_each(|key| self.mark(key.into()));
        }
    }

    #[inline(always)]
    fn scan_table(&mut self, table: Gc<Table>) {
        table.mark_blocks(&mut self.state.heap);
        self.mark_shape(table.shape);
        let shape = &self.state.shapes[table.shape];
        let (meta, inline, slots) = (shape.meta, shape.inline, shape.keys.len());
        if meta == Meta::PerTable {
            self.mark(table.extra.metatable.into());
        }
        let mode = match meta {
            Meta::Fixed(_) | Meta::PerTable => self.state.metamethod(table.into(), Event::Mode).as_str(),
            _ => None,
        };
        let [weak_keys, weak_values] =
            [b'k', b'v'].map(|letter| mode.is_some_and(|mode| mode.bytes().contains(&letter)));
        // Strings are values, not objects, to a weak table.
        let strong = |weak: bool, value: Value| if weak && value.tag != Tag::Str { Value::NIL } else { value };
        if weak_values {
            (0..=table.len as usize).for_each(|index| self.mark(strong(true, table.item_place(index).get())));
        } else {
            self.reach_items(table, table.len as usize + 1);
        }
        for position in (0..slots).rev() {
            let slot = if position < inline {
                super::SlotId::inline(position)
            } else {
                super::SlotId::overflow(position - inline)
            };
            self.mark(strong(weak_values, table.slot(slot).get()));
        }
        let mut has_deleted = false;
        for entry in table.extra.all_entries() {
            if entry.value_tag == Tag::Nil {
                has_deleted |= entry.key_tag.is_object();
            } else {
                // With both sides weak, a string key lives only if its value does, which `clear_values` finds out.
                if !(weak_keys && weak_values) {
                    self.mark(strong(weak_keys, entry.key()));
                }
                self.mark(strong(weak_values || weak_keys, entry.place().get()));
            }
        }
        if weak_values {
            self.weak_values.push(table);
        }
        if weak_keys && !weak_values {
            self.weak_keys.push(table);
        } else if has_deleted || weak_keys {
            self.with_deleted_keys.push(table);
        }
    }

    /// Marks the values of weak keys that are alive, until that finds no more. Passes go in turns forwards and
    /// backwards, which finishes a chain in either direction at once.
    fn converge(&mut self) {
        self.drain();
        for backwards in [false, true].into_iter().cycle() {
            let (mut found, mut next) = (false, 0);
            while let Some(&table) = self.weak_keys.get(next) {
                let count = table.extra.count as usize;
                for entry in
                    (0..count).map(|index| table.extra.entry(if backwards { count - 1 - index } else { index }))
                {
                    let (heap, value) = (&self.state.heap, entry.place().get());
                    if heap.is_dead(value) && !heap.is_dead(entry.key()) {
                        self.mark(value);
                        self.drain();
                        found = true;
                    }
                }
                next += 1;
            }
            if !found {
                break;
            }
        }
    }

    fn clear_values(&mut self, first: usize) {
        let state = &mut *self.state;
        for &table in &self.weak_values[first..] {
            let items = (0..=table.len as usize).map(|index| table.item_place(index));
            let places = items.chain(table.extra.all_entries().map(|entry| entry.place()));
            places.filter(|place| state.heap.is_dead(place.get())).for_each(|place| place.set(Value::NIL));
            table.trim();
            let survivors = table.extra.all_entries().filter(|entry| entry.value_tag != Tag::Nil);
            survivors.filter_map(|entry| entry.key().as_str()).for_each(|key| state.heap.mark_string(key));
            for position in 0..state.shapes[table.shape].keys.len() {
                let shape = &state.shapes[table.shape];
                let (key, place) = (shape.keys[position], table.slot(shape.slot_at(position)));
                if state.heap.is_dead(place.get()) {
                    place.set(Value::NIL);
                    state.break_assumption(Assumption::Field(table.shape.index(), key));
                }
            }
        }
    }

    fn queue_finalizers(&mut self) {
        let (finalizers, heap) = (&mut self.state.finalizers, &self.state.heap);
        let dead: Vec<_> =
            finalizers.waiting.extract_if(finalizers.first_young.., |object| heap.is_dead(*object)).collect();
        finalizers.first_young = finalizers.waiting.len();
        finalizers.due.extend(dead.iter().rev());
        dead.into_iter().for_each(|object| self.mark(object));
    }
}

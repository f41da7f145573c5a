//! Marking: what each kind of object leads to.
//!
//! In a large heap nearly every object is a miss in the cache. So one that is reached is only noted. It is fetched
//! while a few others are visited, and then marked and scanned in one go.

use super::Collector;
use crate::runtime::heap::prefetch;
use crate::runtime::{Cell, Closure, Coroutine, Event, Gc, Header, Heap, Meta, Native, Proto};
use crate::runtime::{ShapeId, SlotId, Status, Str, Table, Tag, Userdata, Value};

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
pub const STRETCH: usize = 1024;

impl Collector<'_> {
    /// Has `value` marked and scanned by the next [`Self::drain`].
    #[inline(always)]
    pub(super) fn mark(&mut self, value: Value) {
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
            if !self.awaited.is_empty() {
                self.release(value);
            }
        }
    }

    #[cold]
    fn release(&mut self, key: Value) {
        self.reached.extend(self.awaited.remove(&key.bits).unwrap_or_default());
    }

    #[inline(never)]
    fn count_boxed(&mut self, object: Value) {
        self.state.heap.old_bytes += match (object.as_proto(), object.as_thread()) {
            (Some(proto), _) => proto.size(),
            (_, Some(mut thread)) => {
                if matches!(thread.status, Status::Suspended | Status::Dead) {
                    thread.stack.shrink();
                }
                size_of::<Coroutine>() + self.state.stack_of(&thread).bytes() + 2 * size_of_val(&thread.closing[..])
            }
            _ => 2 * size_of::<Userdata>(),
        };
    }

    /// Visits all that has been reached, and all that that leads to.
    pub(super) fn drain(&mut self) {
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
    pub(super) fn scan(&mut self, object: Value) {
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
        let before = self.state.heap.old_bytes;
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
            let slot = if position < inline { SlotId::inline(position) } else { SlotId::overflow(position - inline) };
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
        if weak_keys || weak_values {
            self.weak_bytes += self.state.heap.old_bytes - before;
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
}

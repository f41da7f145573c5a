//! What comes after marking: ephemerons, clearing weak tables, and finding the finalizers that are due.

use super::Collector;
use crate::runtime::{Assumption, Tag, Value};

impl Collector<'_> {
    /// Marks the values of weak keys that are alive, until that finds no more. A pass or two usually does it. If not,
    /// the values that are left wait for their keys, so a long chain takes linear time in whatever order it lies.
    pub(super) fn converge(&mut self) {
        self.drain();
        if self.pass(false) && self.pass(false) {
            self.pass(true);
            self.awaited.clear();
        }
    }

    /// Says whether it has marked anything.
    fn pass(&mut self, is_last: bool) -> bool {
        let (mut found, mut next) = (false, 0);
        while let Some(&table) = self.weak_keys.get(next) {
            for entry in table.extra.all_entries() {
                let (heap, value) = (&self.state.heap, entry.place().get());
                if heap.is_dead(value) && !heap.is_dead(entry.key()) {
                    self.mark(value);
                    self.drain();
                    found = true;
                } else if is_last && heap.is_dead(value) {
                    self.awaited.entry(entry.key_bits).or_default().push(value);
                }
            }
            next += 1;
        }
        found
    }

    pub(super) fn clear_values(&mut self, first: usize) {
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
                    // It may have been an `__index` that the cache looked through.
                    state.fields.expire();
                }
            }
        }
    }

    pub(super) fn clear_keys(&mut self) {
        for table in std::mem::take(&mut self.weak_keys).into_iter().chain(std::mem::take(&mut self.with_deleted_keys))
        {
            for mut entry in table.extra.all_entries().filter(|entry| self.state.heap.is_dead(entry.key())) {
                (entry.key_tag, entry.value_tag) = (Tag::DeadKey, Tag::Nil);
            }
        }
    }

    pub(super) fn queue_finalizers(&mut self) {
        let (finalizers, heap) = (&mut self.state.finalizers, &self.state.heap);
        let dead: Vec<_> =
            finalizers.waiting.extract_if(finalizers.first_young.., |object| heap.is_dead(*object)).collect();
        finalizers.first_young = finalizers.waiting.len();
        finalizers.due.extend(dead.iter().rev());
        dead.into_iter().for_each(|object| self.mark(object));
    }
}

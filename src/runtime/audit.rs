//! Checks a collection's work, under `--jit-stress=gc` in debug builds.
//!
//! A minor collection trusts the write barrier, and so stops at old objects. This walk trusts nothing: it follows
//! every reference from the roots, weak ones too, and each object that it comes to must have been marked. If a
//! store skipped the barrier, the young object that it stored is found here, just before it would be freed.

use super::{Cell, Gc, State, Tag, Value};
use rustc_hash::FxHashSet;

impl State {
    /// Call it between marking and freeing.
    pub(super) fn audit_heap(&mut self) {
        let mut roots = self.lasting_roots();
        roots.extend(&self.finalizers.waiting);
        let mut pending: Vec<_> = roots.into_iter().map(|root| (Tag::Nil, root)).collect();
        let (mut seen, marked_bytes) = (FxHashSet::default(), self.heap.old_bytes);
        while let Some((owner, value)) = pending.pop() {
            let Some(header) = value.header().filter(|_| seen.insert(value.bits)) else { continue };
            assert!(!self.heap.is_dead(value), "a {owner:?} refers to a {:?} that is not marked", value.tag);
            assert!(header.armed == 1 || value.tag == Tag::Str, "an old {:?} has no barrier", value.tag);
            if let Some(table) = value.as_table() {
                table.mark_blocks(&mut self.heap);
                assert_eq!(self.heap.old_bytes, marked_bytes, "a part of a table is not marked");
            }
            self.visit_references(value, |target| pending.push((value.tag, target)));
        }
    }

    fn visit_references(&self, object: Value, mut visit: impl FnMut(Value)) {
        if let Some(table) = object.as_table() {
            let shape = &self.shapes[table.shape];
            (0..=table.len as usize).for_each(|index| visit(table.item_place(index).get()));
            for (position, &key) in shape.keys.iter().enumerate() {
                [key.into(), table.slot(shape.slot_at(position)).get()].into_iter().for_each(&mut visit);
            }
            table.extra.all_entries().flat_map(|entry| [entry.key(), entry.place().get()]).for_each(&mut visit);
            visit(self.meta_of(object).table().into());
        } else if let Some(closure) = object.as_closure() {
            visit(closure.proto.into());
            (0..closure.count as usize).for_each(|index| visit((*closure.upvalue(index)).into()));
        } else if let Some(native) = object.as_native() {
            (0..native.count.into()).for_each(|index| visit(*native.upvalue(index)));
        } else if let Some(thread) = object.as_thread() {
            let stack = self.stack_of(&thread);
            stack.start.values(stack.top.since(stack.start)).for_each(&mut visit);
            [thread.resumer.into(), thread.error.into()].into_iter().for_each(visit);
        } else if let Some(proto) = object.as_proto() {
            proto.children.iter().map(|&child| child.into()).chain([proto.strings.into()]).for_each(visit);
        } else {
            visit(match object.tag {
                Tag::Cell => Gc::<Cell>::from_bits(object.bits).get(),
                Tag::Str => object.as_str().and_then(|string| string.buffer()).into(),
                _ => object.as_userdata().and_then(|userdata| userdata.metatable).into(),
            });
        }
    }
}

//! Allocation sinking.
//!
//! A new table, closure or cell starts out *unmade*: only a list of its fields, here in the builder. Loads and
//! stores use that list, and a snapshot copies it, so that an exit can make the object if it has to. Only when a
//! real instruction needs its address is it allocated, at that point, with the fields that it has by then.
//!
//! ```text
//!   p = new; store p.x, v1                      guard ...   exit with { p: x = v1 }
//!   guard ...                             =>    v3 = add v1, v1
//!   v2 = load p.x; v3 = add v2, v2
//! ```
//!
//! A side trace starts with its parent's unmade objects still unmade.

use super::Builder;
use super::memory::Place;
use crate::jit::ir::{Access, Binary, Class, Object, Op, Ref, Region, SlotState, Snapshot, Width};
use crate::runtime::heap::cell_size;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

const MAX_UNMADE: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Unmade {
    fields: FxHashMap<Ref, Vec<(Access, Ref)>>,
    has_allocated: bool,
}

impl Builder {
    /// Makes an object of a size class with these fields.
    pub fn new_object(&mut self, class: u8, fields: impl FnOnce(&mut Builder, Ref)) -> Ref {
        let object = self.append(Op::New(class), Class::Int, &[]);
        self.unmade.fields.insert(object, Vec::with_capacity(16));
        self.savings.sunk += 1;
        fields(self, object);
        if self.passes.sinking { object } else { self.materialize(object) }
    }

    pub(super) fn is_unmade(&self, name: Ref) -> bool {
        matches!(self.ir[name].op, Op::New(_))
    }

    /// The address `offset` bytes past `address`, if that is in an unmade object.
    pub(super) fn inside(&mut self, address: Ref, offset: i64) -> Option<Ref> {
        let (object, start) = match self.ir[address].op {
            Op::New(_) => (address, 0),
            Op::Inside(start) => (self.ir[address].args[0], start),
            _ => return None,
        };
        let offset = start.checked_add(offset.try_into().ok()?)?;
        Some(self.share(Op::Inside(offset), Class::Int, &[object]))
    }

    pub(super) fn load_unmade(&mut self, place: Place) -> Option<Ref> {
        let fields = self.unmade.fields.get(&place.base)?;
        let field = fields.iter().find(|field| field.0.offset == place.access.offset).map(|field| field.1);
        // What has not been written is the payload of a nil, and any value will do.
        Some(field.map_or_else(|| self.int(0), std::convert::identity)).map(|value| self.best(value))
    }

    pub(super) fn store_unmade(&mut self, place: Place, value: Ref) -> bool {
        let Some(fields) = self.unmade.fields.get_mut(&place.base) else { return false };
        fields.retain(|field| field.0.offset != place.access.offset);
        fields.push((place.access, value));
        true
    }

    /// Gives a name that real instructions can use, allocating the object that `name` is or points into.
    #[inline]
    pub fn materialize(&mut self, name: Ref) -> Ref {
        let name = self.best(name);
        match self.ir[name].op {
            Op::New(class) => self.allocate(name, class),
            Op::Inside(offset) => {
                let object = self.materialize(self.ir[name].args[0]);
                self.binary_with(Binary::Add, object, offset.into())
            }
            _ => name,
        }
    }

    fn allocate(&mut self, name: Ref, class: u8) -> Ref {
        let fields = self.unmade.fields.remove(&name).unwrap_or_default();
        let object = self.append(Op::Alloc(class), Class::Int, &[]);
        self.notes[name.index()].better = object;
        self.savings.sunk -= 1;
        self.unmade.has_allocated = true;
        let fields: Vec<_> = fields.into_iter().map(|(access, value)| (access, self.materialize(value))).collect();
        // Constants that share a word are written together, and first, since they overwrite the rest of it.
        let mut words = BTreeMap::<i32, u64>::new();
        for &(access, value) in &fields {
            if let Some(bits) = self.constant(value).filter(|_| access.width != Width::U64) {
                *words.entry(access.offset & !7).or_default() |= bits << (8 * (access.offset & 7));
            }
        }
        for (offset, bits) in words {
            let word = self.int(bits as i64);
            self.append(
                Op::Store(Access { region: Region::Fresh, width: Width::U64, offset }),
                Class::Int,
                &[object, Ref::NONE, word],
            );
        }
        for (access, value) in fields {
            if access.width == Width::U64 || self.constant(value).is_none() {
                self.append(Op::Store(access), Class::Int, &[object, Ref::NONE, value]);
            }
            self.facts.add(Place { access, base: object, index: Ref::NONE }, value);
        }
        if self.changes.is_some() {
            self.note_change(crate::stats::Pass::Sinking, None, object, object.index());
        }
        object
    }

    /// The size of the objects that the trace has left unmade, unless it also allocates.
    pub fn unmade_bytes(&self) -> usize {
        let size = |name: &Ref| if let Op::New(class) = self.ir[*name].op { cell_size(class.into()) } else { 0 };
        if self.unmade.has_allocated { 0 } else { self.unmade.fields.keys().map(size).sum() }
    }

    /// How many fields a snapshot may have to hold.
    pub fn unmade_fields(&self, name: Ref) -> usize {
        self.unmade.fields.get(&self.best(name)).map_or(0, Vec::len)
    }

    /// Whether it is time to allocate, since every snapshot repeats all that is unmade.
    pub fn has_heavy_snapshots(&self) -> bool {
        let objects = self.ir.snapshots.last().map_or(&[][..], |snapshot| &snapshot.objects);
        objects.len() > MAX_UNMADE && self.unmade.fields.contains_key(&objects[0].name)
    }

    /// Adds a snapshot of `slots`, and of the unmade objects that they lead to.
    pub fn snapshot(&mut self, mut slots: Vec<SlotState>, end: i32, place: u16) -> u16 {
        let settle = |slot: SlotState| {
            slot.map(|part| {
                Some(self.best(part)).filter(|&part| slot.dirty || self.constant(part).is_some()).unwrap_or(Ref::NONE)
            })
        };
        slots.retain_mut(|slot| {
            *slot = settle(*slot);
            slot.tag.is_some()
        });
        let mut objects: Vec<Object> = Vec::new();
        if !self.unmade.fields.is_empty() {
            let mut pending: Vec<_> = slots.iter().map(|slot| slot.bits).filter(|bits| bits.is_some()).collect();
            while let Some(name) = pending.pop() {
                if let Some(fields) =
                    self.unmade.fields.get(&name).filter(|_| objects.iter().all(|object| object.name != name))
                {
                    let fields: Vec<_> = fields.iter().map(|&(access, value)| (access, self.best(value))).collect();
                    pending.extend(fields.iter().map(|field| field.1));
                    objects.push(Object { name, fields });
                }
            }
        }
        self.ir.snapshots.push(Snapshot { slots, objects, end, place });
        self.ir.snapshots.len() as u16 - 1
    }
}

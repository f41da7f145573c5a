//! Shapes, also known as hidden classes.
//!
//! Tables that were given the same fields in the same order, and the same metatable, share a shape. Adding a field
//! or setting the metatable moves a table along an edge to another shape.
//!
//! A metatable, a class, an environment or a module is *watched* instead: it has a shape of its own, which changes
//! in place. Traces may treat its fields as constants, so stores to it check what they break. No other table pays.

use super::{SlotId, Table};
use crate::runtime::{Gc, Heap, Str, Value};
use rustc_hash::FxHashMap;

pub(super) const MAX_SHARED_KEYS: usize = crate::bytecode::MAX_TEMPLATE_FIELDS;
pub(super) const MAX_WATCHED_KEYS: usize = 1024;
/// With this many shapes alive, new fields go to the hash.
const MAX_SHAPES: usize = 1 << 17;

/// A shape's index, above a few of its properties. Code can test those without looking the shape up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ShapeId(pub u32);

impl ShapeId {
    pub const HAS_META: u32 = 1;
    pub const HAS_SLOTS: u32 = 2;
    /// Short string keys that have no slot may be in the hash. The shape then gains no more slots.
    pub const STRING_HASH: u32 = 4;
    pub const WATCHED: u32 = 8;
    const FLAG_BITS: u32 = 4;
    /// Index 0 is left unused, so that an empty inline cache matches nothing.
    pub const EMPTY: ShapeId = ShapeId(1 << ShapeId::FLAG_BITS);

    #[inline(always)]
    pub fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> ShapeId::FLAG_BITS) as usize
    }
}

/// What a shape says of the metatable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Meta {
    #[default]
    None,
    /// This one, which is watched.
    Fixed(Gc<Table>),
    /// `{__index = class}`, made for each table only if something asks for it. The class is watched.
    Index(Gc<Table>),
    /// Whichever the table's `Extra` holds.
    PerTable,
}

impl Meta {
    pub fn table(self) -> Option<Gc<Table>> {
        match self {
            Meta::Fixed(table) | Meta::Index(table) => Some(table),
            Meta::None | Meta::PerTable => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge {
    /// A new field, and whether it is inline.
    Field(Gc<Str>, bool),
    Meta(Meta),
    StringHash,
}

#[derive(Default)]
pub struct Shape {
    pub keys: Vec<Gc<Str>>,
    /// How many of the slots are inside the table.
    pub inline: usize,
    pub meta: Meta,
    pub string_hash: bool,
    pub watched: Option<Box<Watched>>,
    /// How many tables have left this shape to be watched.
    pub(in crate::runtime) promotions: u32,
    /// A trace relies on it, so it outlives its tables.
    pub pinned: bool,
    pub(in crate::runtime) marked: bool,
    pub(in crate::runtime) parent: usize,
}

#[derive(Default)]
pub struct Watched {
    positions: FxHashMap<Gc<Str>, usize>,
    /// For each key, whether its value has been replaced. Such a field is never assumed to be constant again.
    pub mutable: Vec<bool>,
    /// One bit for each event that this table, as a metatable, is known to lack.
    pub absent_events: u32,
    /// The field cache holds something that a new key here would falsify.
    pub cached: bool,
    /// How often it has been given another metatable.
    pub meta_changes: u32,
}

impl Shape {
    #[inline]
    pub fn position(&self, key: Gc<Str>) -> Option<usize> {
        match &self.watched {
            _ if key.header.flags & Str::FIELD == 0 => None,
            Some(watched) => watched.positions.get(&key).copied(),
            None => self.keys.iter().position(|&other| other == key),
        }
    }

    #[inline(always)]
    pub fn slot_at(&self, position: usize) -> SlotId {
        if position < self.inline { SlotId::inline(position) } else { SlotId::overflow(position - self.inline) }
    }

    pub fn slot_of(&self, key: Gc<Str>) -> Option<SlotId> {
        self.position(key).map(|position| self.slot_at(position))
    }

    /// Whether a table with `capacity` inline slots would put its next field in one.
    pub fn fits_inline(&self, capacity: u8) -> bool {
        self.inline == self.keys.len() && self.inline < capacity as usize
    }

    fn copy(&self) -> Shape {
        Shape {
            keys: self.keys.clone(),
            inline: self.inline,
            meta: self.meta,
            string_hash: self.string_hash,
            ..Shape::default()
        }
    }

    fn apply(&mut self, heap: &mut Heap, edge: Edge) {
        match edge {
            Edge::Field(mut key, inline) => {
                key.header.flags |= Str::FIELD;
                heap.keep(key.into());
                if let Some(watched) = &mut self.watched {
                    watched.positions.insert(key, self.keys.len());
                    watched.mutable.push(false);
                }
                self.keys.push(key);
                self.inline += usize::from(inline);
            }
            Edge::Meta(meta) => {
                heap.keep(meta.table().into());
                self.meta = meta;
            }
            Edge::StringHash => self.string_hash = true,
        }
    }
}

pub struct Shapes {
    all: Vec<Shape>,
    free: Vec<usize>,
    /// How many watched tables have died, and how often tables have asked to be watched.
    wasted: u64,
    uses: u64,
    edges: FxHashMap<(ShapeId, Edge), ShapeId>,
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline(always)]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.index()]
    }
}

impl std::ops::IndexMut<ShapeId> for Shapes {
    #[inline(always)]
    fn index_mut(&mut self, id: ShapeId) -> &mut Shape {
        &mut self.all[id.index()]
    }
}

impl Shapes {
    pub(in crate::runtime) fn new() -> Shapes {
        Shapes {
            all: vec![Shape::default(), Shape::default()],
            free: Vec::new(),
            wasted: 0,
            uses: 0,
            edges: FxHashMap::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.all.len() - self.free.len() < MAX_SHAPES
    }

    /// Whether a use of a table as a metatable is to count towards its being watched. A script whose prototypes die
    /// young, such as the scopes of an interpreter, has ever fewer counted, so that only the lasting ones get there.
    pub fn counts_use(&mut self) -> bool {
        self.uses += 1;
        let odds = 1 + (self.wasted / 256).min(255);
        (self.uses.wrapping_mul(super::HASH_MULTIPLIER) >> 32).is_multiple_of(odds)
    }

    fn id_of(&self, index: usize) -> ShapeId {
        let shape = &self.all[index];
        let flag = |set: bool, flag: u32| if set { flag } else { 0 };
        let flags = flag(shape.meta != Meta::None, ShapeId::HAS_META)
            | flag(!shape.keys.is_empty(), ShapeId::HAS_SLOTS)
            | flag(shape.string_hash, ShapeId::STRING_HASH)
            | flag(shape.watched.is_some(), ShapeId::WATCHED | ShapeId::HAS_SLOTS);
        ShapeId((index as u32) << ShapeId::FLAG_BITS | flags)
    }

    fn add(&mut self, heap: &mut Heap, shape: Shape) -> ShapeId {
        // Only a major collection frees shapes, so they count as old.
        heap.old_bytes += size_of::<Shape>() + 8 * shape.keys.len();
        let index = self.free.pop().unwrap_or(self.all.len());
        self.all.resize_with(self.all.len().max(index + 1), Shape::default);
        self.all[index] = shape;
        self.id_of(index)
    }

    /// The shape that a table of shape `from` has after `edge`. A watched shape is changed instead.
    pub fn follow(&mut self, heap: &mut Heap, from: ShapeId, edge: Edge) -> ShapeId {
        if from.has(ShapeId::WATCHED) {
            self[from].apply(heap, edge);
            return self.id_of(from.index());
        } else if let Some(&to) = self.edges.get(&(from, edge)) {
            return to;
        }
        // Replacing a metatable goes back a step first. Otherwise switching between two would make shapes for ever.
        let parent = self[from].parent;
        if let Edge::Meta(meta) = edge
            && parent != 0
            && self.all[parent].meta != self[from].meta
        {
            return if self.all[parent].meta == meta {
                self.id_of(parent)
            } else {
                self.follow(heap, self.id_of(parent), edge)
            };
        }
        let mut shape = Shape { parent: from.index(), ..self[from].copy() };
        shape.apply(heap, edge);
        let to = self.add(heap, shape);
        self.edges.insert((from, edge), to);
        to
    }

    /// A watched copy of the shape `from`, which has not yet taken back the keys in the hash.
    pub(in crate::runtime) fn watched_copy(&mut self, heap: &mut Heap, from: ShapeId) -> ShapeId {
        self[from].promotions += 1;
        let keys = &self[from].keys;
        let positions = keys.iter().enumerate().map(|(position, &key)| (key, position)).collect();
        let watched = Watched { positions, mutable: vec![false; keys.len()], ..Watched::default() };
        let shape = Shape { watched: Some(Box::new(watched)), string_hash: false, ..self[from].copy() };
        self.add(heap, shape)
    }

    /// After a major collection's marking, frees the shapes that nothing needs, and says whether there were any.
    /// A shape that only leads to a needed one is kept too, unless its metatable has died.
    pub(in crate::runtime) fn sweep(&mut self, heap: &mut Heap, mut mark: impl FnMut(&mut Heap, Value)) -> bool {
        let usable = |heap: &Heap, shape: &Shape| !heap.is_dead(shape.meta.table().into());
        let mut needed = vec![false; self.all.len()];
        (needed[0], needed[1]) = (true, true);
        for (mut index, shape) in self.all.iter().enumerate() {
            if shape.marked || shape.pinned && shape.watched.is_none() {
                while !needed[index] && usable(heap, &self.all[index]) {
                    needed[index] = true;
                    index = self.all[index].parent;
                }
            }
        }
        let free_before = std::mem::take(&mut self.free).len();
        for (index, shape) in self.all.iter_mut().enumerate().rev() {
            if needed[index] {
                shape.keys.iter().for_each(|&key| mark(heap, key.into()));
                heap.old_bytes += size_of::<Shape>() + 8 * shape.keys.len();
                shape.marked = false;
                shape.parent *= usize::from(needed[shape.parent]);
            } else {
                self.wasted += u64::from(shape.watched.is_some());
                *shape = Shape::default();
                self.free.push(index);
            }
        }
        self.edges.retain(|(from, _), to| needed[from.index()] && needed[to.index()]);
        self.free.len() > free_before
    }

    /// Right after a major collection, whether a pinned shape has been freed.
    pub fn was_freed(&self, id: ShapeId) -> bool {
        !self[id].pinned
    }
}

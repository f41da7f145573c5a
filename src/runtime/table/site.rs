//! Making tables, and learning at each constructor how much room they will need.

use super::shape::Edge;
use super::{NO_ARRAY, NO_EXTRA, ShapeId, SlotId, Table, array, slots};
use crate::runtime::heap::{cell_size, class_of};
use crate::runtime::{Gc, Header, Heap, State, Str, Value};

/// How many of its tables a site looks at.
const SAMPLES: u32 = 48;
/// Until it has seen a few, it leaves room for this many more fields than the constructor names.
const SLACK: usize = 8;
const MAX_INLINE_ITEMS: usize = 32;

/// The size and first state of a new table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub shape: ShapeId,
    /// How many slots the shape has. They start as nil.
    pub fields: u8,
    pub slots: u8,
    /// The capacity of the array inside the table's cell.
    pub items: u8,
    pub class: u8,
}

impl Layout {
    pub fn new(shape: ShapeId, fields: usize, slots: usize, len: usize) -> Layout {
        let items = if len == 0 { 0 } else { len.min(MAX_INLINE_ITEMS) + 1 };
        let class = class_of(slots::size_with(slots) + array::size(items));
        let items = if len == 0 { 0 } else { (cell_size(class) - slots::size_with(slots)) / 9 };
        Layout { shape, fields: fields as u8, slots: slots as u8, items: items as u8, class: class as u8 }
    }

    pub fn array_offset(self) -> usize {
        slots::size_with(self.slots as usize)
    }

    #[inline(always)]
    pub fn allocate(self, heap: &mut Heap) -> Gc<Table> {
        let address = heap.allocate_cell(self.class as usize);
        let array = if self.items == 0 { NO_ARRAY.as_ptr() as usize } else { address + self.array_offset() };
        let table = Gc::<Table>::from_bits(address as u64);
        // SAFETY: the cell has room for the table, its slots and its items.
        unsafe {
            table.as_ptr().write(Table {
                header: Header { capacity: self.slots, ..Header::default() },
                shape: self.shape,
                len: 0,
                capacity: self.items.into(),
                array: array as *mut u64,
                extra: Gc::from_bits(&raw const NO_EXTRA as u64),
            });
            for first in (0..self.fields as usize).step_by(8) {
                ((address + SlotId::inline(first).tag_offset()) as *mut u64).write_volatile(0);
            }
        }
        if self.items != 0 {
            table.item_place(0).set(Value::NIL);
        }
        table
    }
}

/// A table constructor in the source.
///
/// Each time it runs, early on, it looks at what has become of the table that it made before. Later tables then
/// get their fields and a small array in one allocation.
pub struct Site {
    pub layout: Layout,
    items: usize,
    samples: u32,
    most_slots: usize,
    total_len: usize,
    /// The last table made and one from a little earlier, since a tree's node gets its fields only after its
    /// children are made. With them, the number of collections by then: the next collection may free them.
    previous: Option<([Gc<Table>; 2], u64)>,
}

impl Site {
    pub fn new(state: &mut State, fields: impl Iterator<Item = Gc<Str>>, items: usize, slack: bool) -> Site {
        let shape = fields.fold(ShapeId::EMPTY, |shape, key| {
            state.note_key(key);
            state.shapes.follow(&mut state.heap, shape, Edge::Field(key, true))
        });
        let fields = state.shapes[shape].keys.len();
        let layout = Layout::new(shape, fields, fields + if slack && items == 0 { SLACK } else { 0 }, items);
        Site { layout, items, samples: 0, most_slots: fields, total_len: 0, previous: None }
    }

    #[inline(always)]
    pub fn allocate(&mut self, state: &mut State) -> Gc<Table> {
        if self.samples < SAMPLES { self.learn(state) } else { self.layout.allocate(&mut state.heap) }
    }

    /// Stops learning, because a trace is about to fix the layout.
    pub fn settle(&mut self) -> Layout {
        self.samples = SAMPLES;
        self.layout
    }

    #[inline(never)]
    fn learn(&mut self, state: &mut State) -> Gc<Table> {
        let previous = self.previous.filter(|&(_, collections)| collections == state.collections);
        if let Some((tables @ [table, _], _)) = previous {
            self.samples += 1;
            let slots = tables.map(|table| state.shapes[table.shape].keys.len().min(super::shape::MAX_SHARED_KEYS));
            self.most_slots = slots.into_iter().fold(self.most_slots, usize::max);
            self.total_len += (table.len as usize).min(MAX_INLINE_ITEMS);
            let slots =
                if self.samples < 4 { self.most_slots.max(self.layout.slots as usize) } else { self.most_slots };
            let len = (self.total_len + self.samples as usize * 3 / 4) / self.samples as usize;
            self.layout = Layout::new(self.layout.shape, self.layout.fields as usize, slots, len.max(self.items));
        }
        let table = self.layout.allocate(&mut state.heap);
        let earlier = previous.filter(|_| !self.samples.is_multiple_of(5)).map_or(table, |([_, earlier], _)| earlier);
        self.previous = Some(([table, earlier], state.collections));
        table
    }
}

impl State {
    /// Makes an empty table with room for some named `fields`, and for up to 32 of `items` items.
    pub fn new_table(&mut self, fields: usize, items: usize) -> Gc<Table> {
        Layout::new(ShapeId::EMPTY, 0, fields.min(super::shape::MAX_SHARED_KEYS), items).allocate(&mut self.heap)
    }
}

//! The Lua stack on trace. A register is loaded when it is first read, and written back only when the trace ends.

use super::{Recorder, Sym};
use crate::bytecode::MULTI;
use crate::jit::ir::{Access, Binary, Ref, Region, SlotState, Width};
use crate::runtime::{Link, Pc, RawSlot, Slot, Tag, Value};
use std::ops::Range;

pub const ALL: Range<i32> = i32::MIN..i32::MAX;
pub const SLOT: i32 = size_of::<RawSlot>() as i32;

/// The slots that the trace has touched, in order of index.
#[derive(Default)]
pub struct Slots(Vec<SlotState>);

impl Slots {
    fn find(&self, index: i32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&index, |slot| slot.index)
    }

    pub fn get(&self, index: i32) -> SlotState {
        let unknown = SlotState { index, tag: Ref::NONE, bits: Ref::NONE, word: Ref::NONE, dirty: false };
        self.find(index).map_or(unknown, |at| self.0[at])
    }

    pub fn put(&mut self, slot: SlotState) {
        match self.find(slot.index) {
            Ok(at) => self.0[at] = slot,
            Err(at) => self.0.insert(at, slot),
        }
    }

    pub fn forget_from(&mut self, index: i32) {
        while self.0.pop_if(|slot| slot.index >= index).is_some() {}
    }
}

fn stack(width: Width, index: i32, part: i32) -> Access {
    Access { region: Region::Stack, width, offset: index * SLOT + part }
}

impl Recorder<'_> {
    /// The real slot that stands where `index` does.
    pub(super) fn real(&self, index: i32) -> Slot {
        self.state.stack.base.offset(index - self.frame.base)
    }

    /// The index of a real slot.
    pub(super) fn index_of_real(&self, slot: Slot) -> i32 {
        self.frame.base + ((slot.0 as isize - self.state.stack.base.0 as isize) / SLOT as isize) as i32
    }

    pub(super) fn address_of(&mut self, index: i32) -> Ref {
        self.b.binary_with(Binary::Add, self.b.base, (index * SLOT).into())
    }

    /// The index of a register of the current frame.
    pub(super) fn at(&self, register: u8) -> i32 {
        self.frame.base + i32::from(register)
    }

    /// Where the live slots end before an instruction of the current frame.
    pub(super) fn live_end(&self, pc: Pc) -> i32 {
        match self.frame.function.proto.live(pc) {
            live if live == MULTI || self.frame.function.index_of(pc) == 0 => self.top.unwrap_or(i32::MAX),
            live => self.at(live),
        }
    }

    pub(super) fn slot(&mut self, index: i32) -> Sym {
        let mut slot = self.slots.get(index);
        if !slot.tag.is_some() {
            slot.tag = self.b.load(stack(Width::U8, index, 8), self.b.base, Ref::NONE);
        }
        if !slot.bits.is_some() {
            slot.bits = if slot.dirty {
                self.b.int(0)
            } else {
                self.b.load(stack(Width::U64, index, 0), self.b.base, Ref::NONE)
            };
        }
        self.slots.put(slot);
        Sym {
            tag: slot.tag,
            bits: slot.bits,
            seen: self.real(index).get(),
            register: (index - self.frame.base).try_into().ok(),
        }
    }

    pub(super) fn register(&mut self, register: u8) -> Sym {
        self.slot(self.at(register))
    }

    pub(super) fn slot_run(&mut self, first: i32, count: usize) -> Vec<Sym> {
        (first..).take(count).map(|index| self.slot(index)).collect()
    }

    pub(super) fn set_slot(&mut self, index: i32, value: Sym) {
        self.slots.put(SlotState { index, tag: value.tag, bits: value.bits, word: Ref::NONE, dirty: true });
    }

    pub(super) fn set(&mut self, register: u8, value: Sym) {
        self.set_slot(self.at(register), value);
    }

    /// Sets the slots from `first` on to `values`, as many as are `wanted`.
    pub(super) fn set_results(&mut self, first: i32, values: &[Sym], wanted: u8) {
        let count = if wanted == MULTI { values.len() } else { wanted.into() };
        for offset in 0..count {
            let value = values.get(offset).copied().unwrap_or_else(|| self.constant(Value::NIL));
            self.set_slot(first + offset as i32, value);
        }
        if wanted == MULTI {
            self.top = Some(first + count as i32);
        }
    }

    /// The word of tag and link in a frame's function slot.
    pub(super) fn link_word(&mut self, index: i32) -> Ref {
        let word = self.slots.get(index).word;
        if word.is_some() { word } else { self.b.load(stack(Width::U64, index, 8), self.b.base, Ref::NONE) }
    }

    pub(super) fn constant_word(&mut self, link: Link) -> Ref {
        self.b.int((link.0 | Tag::Function as u64) as i64)
    }

    /// Makes a slot the start of a frame of the Lua function `closure`.
    pub(super) fn set_function(&mut self, index: i32, closure: Ref, word: Ref) {
        let tag = self.tag(Tag::Function);
        self.slots.put(SlotState { index, tag, bits: closure, word, dirty: true });
    }

    /// The slots below `end`, without the payloads of nils and booleans.
    pub(super) fn live_slots(&self, end: i32) -> Vec<SlotState> {
        let trim =
            |&slot: &SlotState| if self.has_payload(slot.tag) { slot } else { SlotState { bits: Ref::NONE, ..slot } };
        self.slots.0[..self.slots.0.partition_point(|slot| slot.index < end)].iter().map(trim).collect()
    }

    /// Allocates the unmade objects in the dirty ones of these slots.
    pub(super) fn materialize(&mut self, indexes: Range<i32>) -> Vec<SlotState> {
        let dirty = self.live_slots(indexes.end).into_iter().filter(|slot| slot.dirty && slot.index >= indexes.start);
        dirty.map(|slot| slot.map(|part| self.b.materialize(part))).collect()
    }

    /// Makes the stack hold these slots.
    pub(super) fn write_back(&mut self, indexes: Range<i32>) {
        for slot @ SlotState { index, bits, word, .. } in self.materialize(indexes) {
            if bits.is_some() {
                self.b.store(stack(Width::U64, index, 0), self.b.base, Ref::NONE, bits);
            }
            let width = if word.is_some() { Width::U64 } else { Width::U8 };
            self.b.store(stack(width, index, 8), self.b.base, Ref::NONE, slot.word_or_tag());
            self.slots.put(SlotState { dirty: false, ..slot });
            (self.snapshot, self.in_memory_from) = (None, self.in_memory_from.min(index));
        }
    }

    /// Writes the slots from `first` on to the stack, and forgets them.
    pub(super) fn flush_from(&mut self, first: i32) {
        self.write_back(first..i32::MAX);
        self.slots.forget_from(first);
        (self.snapshot, self.in_memory_from) = (None, self.in_memory_from.min(first));
    }

    /// Says that a helper is about to overwrite the slots from `first` on.
    pub(super) fn clobber_from(&mut self, first: i32) {
        self.b.clobber(first * SLOT);
        self.in_memory_from = self.in_memory_from.min(first);
    }
}

//! Rebuilding the interpreter's state at an exit.
//!
//! A snapshot names values, and finding where each one is means visiting half a dozen of the trace's tables. In a big
//! program those are all out of the cache. So the first time that an exit is taken it is boiled down to a *recipe*,
//! one short list of what to copy where, and following that takes no decisions.

use super::emit::{Loc, spill_offset};
use super::ir::{Access, ExitId, Ref, Width};
use super::trace::{Home, Trace};
use crate::bytecode::MULTI;
use crate::runtime::{Gc, Pc, RawSlot, Slot, State};

/// A value, as the sum of a word of the state, the address of a new object and a constant. Any may be left out.
#[derive(Clone, Copy, Default)]
struct Source {
    constant: u64,
    /// The offset of a saved register or a spill slot, or 0.
    word: u16,
    /// Counted from 1, or 0.
    object: u16,
}

type Fields = Box<[(Access, Source)]>;

pub struct Recipe {
    /// The size class and the fields of each object to allocate.
    objects: Box<[(u8, Fields)]>,
    /// Each slot's index, payload, and word of tag and link.
    slots: Box<[(i32, Source, Source)]>,
    pc: Pc,
    base: i32,
    top: Option<i32>,
    has_raw_results: bool,
}

/// Pads the results of the call at `site`, which end at the top, to as many as it wants.
pub fn pad_results(state: &mut State, site: Pc) {
    if site.c != MULTI {
        state.stack.top.clear_to(state.stack.base.at(site.function_register()).at(site.c));
    }
}

impl Recipe {
    pub fn new(trace: &Trace, exit: ExitId) -> Recipe {
        let (snapshot, place) = (trace.snapshot(exit), trace.place(exit));
        let inside = |name: Ref, offset: i32| {
            let position = snapshot.objects.iter().position(|object| object.name == name);
            Source { constant: offset as u64, word: 0, object: position.expect("it is in the snapshot") as u16 + 1 }
        };
        let source = |name: Ref| match trace.homes.get(name.index()) {
            None => Source::default(),
            Some(&Home::At(Loc::Reg(reg), _)) => Source { word: reg.saved_at() as u16, ..Source::default() },
            Some(&Home::At(Loc::Spill(slot), _)) => Source { word: spill_offset(slot) as u16, ..Source::default() },
            Some(&Home::At(Loc::Const(constant), _)) => Source { constant, ..Source::default() },
            Some(&Home::Unmade(_)) => inside(name, 0),
            Some(&Home::Inside(object, offset)) => inside(object, offset),
            Some(&Home::Nowhere) => unreachable!("a snapshot keeps its values alive"),
        };
        let objects = snapshot.objects.iter().map(|object| {
            let Home::Unmade(class) = trace.homes[object.name.index()] else { unreachable!("it is unmade") };
            (class, object.fields.iter().map(|&(access, field)| (access, source(field))).collect())
        });
        let dirty = snapshot.slots.iter().filter(|slot| slot.dirty);
        let slots = dirty.map(|slot| (slot.index, source(slot.bits), source(slot.word_or_tag())));
        Recipe {
            objects: objects.collect(),
            slots: slots.collect(),
            pc: place.pc,
            base: place.frame.base,
            top: place.top,
            has_raw_results: place.has_raw_results,
        }
    }

    /// Writes the slots above `base`, and moves the state to the exit's place. `made` is scratch space.
    #[inline]
    pub fn follow(&self, state: &mut State, base: Slot, made: &mut Vec<u64>) {
        made.resize(1, 0);
        for object in &self.objects {
            made.push(state.heap.allocate_cell(object.0.into()) as u64);
        }
        let words = &raw const *state as u64;
        let value = |Source { constant, word, object }: Source| {
            let word = *Gc::<u64>::from_bits(words + u64::from(word)) * u64::from(word != 0);
            constant.wrapping_add(word).wrapping_add(made[object as usize])
        };
        for ((_, fields), &address) in self.objects.iter().zip(&made[1..]) {
            *Gc::<u64>::from_bits(address) = 0;
            for &(access, field) in fields {
                let (at, bits) = (address + access.offset as u64, value(field));
                match access.width {
                    Width::U8 => *Gc::<u8>::from_bits(at) = bits as u8,
                    Width::U32 | Width::I32 => *Gc::<u32>::from_bits(at) = bits as u32,
                    Width::U64 => *Gc::<u64>::from_bits(at) = bits,
                }
            }
        }
        for &(index, bits, word) in &self.slots {
            *Gc::<RawSlot>::from_bits(base.offset(index).0 as u64) = RawSlot { bits: value(bits), word: value(word) };
        }
        (state.stack.base, state.stack.pc) = (base.offset(self.base), self.pc);
        if let Some(top) = self.top {
            state.stack.top = base.offset(top);
        } else if self.has_raw_results {
            pad_results(state, self.pc.offset(-1));
        }
    }
}

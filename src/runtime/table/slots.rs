//! Where a table's slots lie: first inside the table, then inside its `Extra`.

use super::{Place, Table};
use crate::runtime::Gc;

/// A slot's place. Both a `Table` and an `Extra` are 32 bytes long, so the same offsets serve in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SlotId(pub u16);

const START: usize = size_of::<Table>();
const _: () = assert!(START == size_of::<super::Extra>());

/// The size of a table or an `Extra` with `slots` slots.
pub(super) const fn size_with(slots: usize) -> usize {
    START + 8 * (slots + slots.div_ceil(8))
}

impl SlotId {
    const OVERFLOW: u16 = 0x8000;
    pub const NONE: SlotId = SlotId(u16::MAX);

    pub fn inline(index: usize) -> SlotId {
        SlotId(index as u16)
    }

    pub fn overflow(index: usize) -> SlotId {
        SlotId(index as u16 | SlotId::OVERFLOW)
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        self.0 & SlotId::OVERFLOW == 0
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 & !SlotId::OVERFLOW) as usize
    }

    #[inline(always)]
    pub fn tag_offset(self) -> usize {
        START + self.index() + (self.index() & !7) * 8
    }

    #[inline(always)]
    pub fn payload_offset(self) -> usize {
        START + 8 + self.index() * 8 + (self.index() & !7)
    }
}

impl Gc<Table> {
    #[inline(always)]
    pub fn has_room_for(self, slot: SlotId) -> bool {
        slot.index() < if slot.is_inline() { self.header.capacity.into() } else { self.extra.slot_capacity as usize }
    }

    /// `slot` is one that the table's shape has.
    #[inline(always)]
    pub fn slot(self, slot: SlotId) -> Place {
        let holder = if slot.is_inline() { self.bits() } else { self.extra.bits() } as usize;
        Place { tag: (holder + slot.tag_offset()) as *mut _, bits: (holder + slot.payload_offset()) as *mut _ }
    }
}

//! Finding the callers of what a sample has interrupted.
//!
//! The stack may be in the middle of any change, so the signal handler trusts nothing on it. It follows the links as
//! plain numbers, within the stack's bounds, and copies the address of each call. Only later, in ordinary code, is an
//! address looked up among the functions that are alive. One that lies in none is left out.

use crate::runtime::{Gc, Heap, HostCall, Link, Proto, RawSlot, Stack, Visibility};
use std::collections::BTreeMap;

/// Of a deeper stack, only the innermost callers are kept.
pub const MAX_DEPTH: usize = 100;

/// The calls that lead to the frame whose base is at `address`, innermost first. It does what `Frame::caller` does,
/// without following any pointer that it finds.
pub fn sites(stack: &Stack, address: usize) -> impl Iterator<Item = u64> {
    // While a trace switches coroutines, either of these may be the other stack's.
    let end = stack.limit.min(stack.start.at(stack.size));
    let slots = end.0.addr().saturating_sub(stack.start.0.addr()) / size_of::<RawSlot>();
    let below = move |index: usize, count: u64| {
        let index = index.checked_sub(count as usize).filter(|&index| index < slots)?;
        // SAFETY: the slot lies within the stack's memory.
        Some((index, unsafe { stack.start.at(index).0.read_volatile() }))
    };
    let mut base = address.wrapping_sub(stack.start.0.addr()) / size_of::<RawSlot>();
    let next = move || {
        let (mut function, mut slot) = below(base, 1)?;
        if slot.word & !0xff == Link::VARARG.0 {
            (function, slot) = below(function, below(function, 1)?.1.bits.saturating_add(2))?;
        }
        let link = Link(slot.word);
        let offset = if link.offset() == Link::FAR { below(function, 1)?.1.bits } else { link.offset().into() };
        base = below(function, offset)?.0;
        // A finalizer or a hook has interrupted an instruction, which lies below its frame.
        let interrupts =
            [HostCall::Finalizer, HostCall::Hook].iter().any(|why| why.link().site_address() == link.site_address());
        Some(if interrupts { below(function, 2)?.1.bits } else { link.site_address() }).filter(|&site| site != 0)
    };
    std::iter::from_fn(next).take(MAX_DEPTH)
}

/// The scripts' functions that have not been freed, by the address of their code.
#[derive(Default)]
pub struct CodeMap {
    functions: BTreeMap<u64, Gc<Proto>>,
    /// Those that a minor collection may free.
    young: Vec<Gc<Proto>>,
}

impl CodeMap {
    pub fn add(&mut self, proto: Gc<Proto>) {
        if proto.visibility == Visibility::Script {
            self.functions.insert(proto.pc(0).bits(), proto);
            self.young.push(proto);
        }
    }

    /// The function and the index of the instruction at `address`.
    pub fn find(&self, address: u64) -> Option<(Gc<Proto>, usize)> {
        let (_, &proto) = self.functions.range(..=address).next_back()?;
        let index = proto.index_of(Gc::from_bits(address));
        (index < proto.function.code.len()).then_some((proto, index))
    }

    pub fn forget_dead(&mut self, heap: &Heap, major: bool) {
        for proto in self.young.drain(..).filter(|&proto| heap.is_dead(proto.into())) {
            self.functions.remove(&proto.pc(0).bits());
        }
        if major {
            self.functions.retain(|_, &mut proto| !heap.is_dead(proto.into()));
        }
    }
}

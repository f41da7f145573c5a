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
    old: BTreeMap<u64, Gc<Proto>>,
    /// Those loaded since the last collection. They may die before a sample is taken, so they are sorted only for one.
    young: Vec<(u64, Gc<Proto>)>,
    sorted: usize,
}

impl CodeMap {
    pub fn add(&mut self, proto: Gc<Proto>) {
        if proto.visibility == Visibility::Script {
            self.young.push((proto.pc(0).bits(), proto));
        }
    }

    /// The function and the index of the instruction at `address`.
    pub fn find(&mut self, address: u64) -> Option<(Gc<Proto>, usize)> {
        if std::mem::replace(&mut self.sorted, self.young.len()) != self.young.len() {
            self.young.sort_unstable_by_key(|function| function.0);
        }
        let young = self.young[..self.young.partition_point(|function| function.0 <= address)].last();
        let old = self.old.range(..=address).next_back().map(|(&start, &proto)| (start, proto));
        let (_, proto) = young.copied().into_iter().chain(old).max_by_key(|function| function.0)?;
        let index = proto.index_of(Gc::from_bits(address));
        (index < proto.function.code.len()).then_some((proto, index))
    }

    pub fn forget_dead(&mut self, heap: &Heap, major: bool) {
        if major {
            self.old.retain(|_, &mut proto| !heap.is_dead(proto.into()));
        }
        self.old.extend(self.young.drain(..).filter(|&(_, proto)| !heap.is_dead(proto.into())));
        self.sorted = 0;
    }
}

//! Loop rotation. A loop starts with its poll and ends with a jump back, which makes two branches a trip. Polling at
//! the end instead makes the poll itself the jump back.
//!
//! ```text
//!   head:  if interrupt goto exit             again: if interrupt goto exit
//!          ...                          =>    head:  ...
//!          goto head                                 if not interrupt goto head
//!                                                    goto again
//! ```

use super::{Label, Mach};
use crate::jit::regalloc::Emitted;

/// Rotates the loop at `head`, if there is one that starts with a test of memory. `again` is an unused label.
pub fn rotate(code: &mut Vec<Emitted>, head: Label, again: Label) -> Option<()> {
    let start = code.iter().position(|op| op.mach == Mach::Label(head))?;
    let end = code.iter().position(|op| op.mach == Mach::Jump(head))?;
    let (poll, back_edge) = (code[start + 1], code[end]);
    let Mach::BranchOnMemory { cond, left, right, .. } = poll.mach else { return None };
    let rotated = [Mach::BranchOnMemory { cond: cond.opposite(), left, right, target: head }, Mach::Jump(again)];
    code.splice(end..=end, rotated.map(|mach| Emitted { mach, ..back_edge }));
    // The label is preceded by its alignment, which stays with it.
    code.remove(start + 1);
    code.splice(start - 1..start - 1, [Emitted { mach: Mach::Label(again), ..poll }, poll]);
    Some(())
}

//! Parallel moves: each destination gets what its source held before any of them ran.

use super::{Allocator, RESERVED_SLOTS, Role};
use crate::jit::emit::{Loc, Mach};

impl Allocator<'_> {
    /// Takes (destination, source) pairs. A move is safe once no other still reads its destination. If none is,
    /// those that are left form cycles, and one value waits in a spare slot.
    pub(super) fn move_all(&mut self, mut moves: Vec<(Loc, Loc)>, role: Role) {
        moves.retain(|(to, from)| to != from);
        while !moves.is_empty() {
            let (to, from) = match moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
                Some(safe) => moves.remove(safe),
                None => {
                    let (blocked, spare) = (moves[0].0, Loc::Spill(RESERVED_SLOTS - 1));
                    moves.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = spare);
                    (spare, blocked)
                }
            };
            let role = match (role, to, from) {
                (Role::Copy, _, Loc::Const(_)) => Role::Work,
                (Role::Copy, _, Loc::Spill(_)) => Role::Reload,
                (Role::Copy, Loc::Spill(_), _) => Role::Spill,
                _ => role,
            };
            self.emit_as(role, Mach::Move { to, from });
        }
    }
}

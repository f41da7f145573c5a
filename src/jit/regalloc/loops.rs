//! Register allocation around the loop.
//!
//! At the loop's head the allocator decides where the phis and the invariants are. The body may move them about,
//! and the back edge puts them back. Hints usually leave it nothing to do.

use super::{Allocator, Role, bit};
use crate::jit::emit::{Loc, Mach};
use crate::jit::ir::{Op, Ref};

/// How many registers of each class the phis and invariants leave to the body.
const WORKING_REGISTERS: usize = 3;

impl Allocator<'_> {
    fn phis(&self) -> Vec<Ref> {
        let after_head = self.ir.refs().skip(self.liveness.head.index() + 1);
        after_head
            .take_while(|&name| matches!(self.ir[name].op, Op::Phi | Op::Nop))
            .filter(|&name| self.ir[name].op == Op::Phi)
            .collect()
    }

    fn is_roomy(&self, name: Ref, position: Ref) -> bool {
        self.pools[self.ir[name].class as usize].iter().filter(|&&reg| self.is_free(reg, position)).count()
            > WORKING_REGISTERS
    }

    /// Emits what comes before the loop's label.
    pub fn enter_loop(&mut self) {
        let (head, body, mut phis) = (self.liveness.head, Ref(self.liveness.head.0 + 1), self.phis());
        phis.sort_by_key(|&phi| self.liveness.next_use(phi, head).is_none());
        let firsts: Vec<_> = phis.iter().map(|&phi| self.location(self.ir[phi].args[0])).collect();
        // Every invariant gives up its register, and the most used get one back below. This runs only once.
        let invariants = self.liveness.invariants();
        let was_at: Vec<_> = invariants.iter().map(|&name| self.location(name)).collect();
        let before = self.holders;
        self.pools.concat().into_iter().for_each(|reg| self.release(reg));
        let has_call = self.liveness.loop_has_call();
        let mut moves = Vec::new();
        for (name, from) in phis.iter().copied().zip(firsts).chain(invariants.into_iter().zip(was_at)) {
            let preferred = if let Loc::Reg(reg) = from { vec![reg] } else { Vec::new() };
            let survives = |reg| name > head || !has_call || self.callee_saved & bit(reg) != 0;
            let to = match self
                .free_register(name, body, &preferred)
                .filter(|&reg| self.is_roomy(name, body) && survives(reg))
            {
                Some(reg) => {
                    self.assign(name, reg);
                    self.locked |= bit(reg);
                    Loc::Reg(reg)
                }
                None if name > head => Loc::Spill(self.give_slot(name, head, self.liveness.last)),
                None => continue,
            };
            if let (Loc::Reg(reg), true) = (to, name > head) {
                self.phi_registers |= bit(reg);
                self.values[self.ir[name].args[1].index()].hint = Some(reg);
            }
            self.at_head.push((name, to));
            moves.push((to, from));
        }
        // What is no longer in the register that it was defined in needs a slot, to be its home.
        for reg in self.pools.concat() {
            let holder = before[reg.0 as usize];
            if holder.is_some() && self.liveness.end(holder) > head && self.holders[reg.0 as usize] != holder {
                self.spill(holder);
            }
        }
        self.move_all(moves, Role::Resolution);
    }

    /// Says that the label has been emitted: the phis are defined there.
    pub fn define_phis(&mut self) {
        for phi in self.phis() {
            let value = &mut self.values[phi.index()];
            value.definition = value.reg.map(|reg| (reg, self.code.len()));
        }
    }

    /// Emits what comes before the jump back, and then `jump`.
    pub fn repeat_loop(&mut self, jump: Mach) {
        let source = |name: Ref| if self.ir[name].op == Op::Phi { self.ir[name].args[1] } else { name };
        let moves = self.at_head.iter().map(|&(name, to)| (to, self.location(source(name)))).collect();
        self.move_all(moves, Role::Resolution);
        self.emit(jump);
    }
}

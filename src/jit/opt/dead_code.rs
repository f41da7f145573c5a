//! Dead code elimination.
//!
//! The recorder loads both parts of every value and computes whatever the script does, and leaves it to this pass
//! to notice what is never used. An instruction is live if it has an effect, or a live instruction or a snapshot
//! uses it. A work list and not one backward sweep finds that, since a phi's operand lies ahead of it.

use crate::jit::ir::{Class, Inst, Ir, Op, Ref};

/// Turns dead instructions into `Nop`, and returns how many there were.
pub fn remove_dead_code(ir: &mut Ir) -> u32 {
    let mut live = vec![false; ir.insts.len()];
    let mut pending: Vec<Ref> = ir.refs().filter(|&name| ir[name].op.has_effect()).collect();
    let mut is_used = vec![false; ir.snapshots.len()];
    for exit in &ir.exits {
        if !std::mem::replace(&mut is_used[exit.snapshot as usize], true) {
            ir.snapshots[exit.snapshot as usize].refs().for_each(|name| pending.push(name));
        }
    }
    while let Some(name) = pending.pop() {
        if !std::mem::replace(&mut live[name.index()], true) {
            pending.extend(ir[name].operands());
        }
    }
    let dead = ir.insts.iter_mut().zip(live).filter(|(inst, live)| !live && !matches!(inst.op, Op::Const(_)));
    dead.map(|(inst, _)| *inst = Inst::new(Op::Nop, Class::Int, &[])).count() as u32
}

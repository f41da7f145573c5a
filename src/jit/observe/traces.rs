//! Traces for reports: how often each ran, how big it is, and what register allocation cost it.

use super::flow::{ExitFlow, Flow};
use super::names::{self, Spot};
use super::{Run, listing};
use crate::jit::emit::{Loc, Mach};
use crate::jit::ir::Op;
use crate::jit::record::End;
use crate::jit::regalloc::{Emitted, RESERVED_SLOTS, Role};
use crate::jit::trace::{Details, ExitState, Origin, Trace};
use crate::jit::{EntryKind, Jit};
use crate::stats::{Allocation, Block, Compiled, Moves, TraceCount};
use std::collections::BTreeSet;

pub fn kind(jit: &Jit, trace: &Trace) -> &'static str {
    let Origin::Root(entry) = trace.origin else { return "side" };
    match jit.entries[entry].kind {
        EntryKind::Loop => "loop",
        EntryKind::Function | EntryKind::Call => "function",
        EntryKind::Return | EntryKind::Merge => "continuation",
    }
}

pub fn end(trace: &Trace) -> &'static str {
    match trace.end {
        End::Loop => "loop",
        End::Link => "link",
        End::Jump => "jump",
        End::Interpret => "interpreter",
    }
}

pub fn sizes(trace: &Trace) -> Compiled {
    let Some(Details { ir, ops, savings, .. }) = trace.details.as_deref() else { return Compiled::default() };
    let count = |counts: fn(Op) -> bool| ir.insts.iter().filter(|inst| counts(inst.op)).count() as u64;
    let is_real = |op: &&Emitted| op.role != Role::Padding && !matches!(op.mach, Mach::Label(_));
    Compiled {
        bytecodes: trace.steps.len() as u64,
        ir_instructions: count(|op| !matches!(op, Op::Nop | Op::Const(_) | Op::State | Op::Base)),
        guards: count(|op| matches!(op, Op::Guard(..))),
        machine_operations: ops.iter().filter(is_real).count() as u64,
        code_bytes: trace.code_bytes as u64,
        folded: savings.folded.into(),
        shared: savings.common.into(),
        forwarded: savings.forwarded.into(),
        sunk: savings.sunk.into(),
        hoisted: savings.hoisted.into(),
        dead: savings.dead.into(),
    }
}

/// Each machine-level operation, with its block (0 the entry, 1 the loop, 2 the stubs) and how often it ran. The
/// slow paths among the stubs are not counted.
fn operations<'a>(details: &'a Details, flow: &'a Flow) -> impl Iterator<Item = (&'a Emitted, usize, u64)> {
    let (mut block, mut runs) = (0, flow.entries);
    details.ops.iter().map(move |op| {
        let source = details.ir[op.source].op;
        let exit = source.exit().map(|exit| &flow.exits[exit as usize]);
        match op.mach {
            _ if op.role == Role::Cold => return (op, 2, exit.map_or(0, |exit| exit.came_out)),
            Mach::Label(_) if source == Op::Loop => (block, runs) = (1, flow.trips),
            Mach::Branch { .. } | Mach::BranchOnMemory { .. } => {
                let arrivals = runs;
                runs -= exit.map_or(0, |exit| exit.count);
                return (op, block, arrivals);
            }
            _ => {}
        }
        (op, block, runs)
    })
}

/// Whether a side trace cannot leave what it takes over where it is, and so starts with a block of moves.
fn starts_with_moves(side: &Trace) -> bool {
    let first = side.details.iter().flat_map(|details| &details.ops).find(|op| op.role != Role::Padding);
    first.is_some_and(|op| op.role == Role::Spill)
}

/// `split_edges` has how often each of those was taken.
fn allocation(details: &Details, flow: &Flow, split_edges: &[u64]) -> Allocation {
    let came_out = flow.exits.iter().map(|exit| exit.came_out).sum();
    let blocks = [("entry", flow.entries), ("loop", flow.trips), ("stubs", came_out)];
    let mut blocks = blocks.map(|(name, runs)| Block { name, runs, ..Block::default() });
    let mut slots: [BTreeSet<u16>; 3] = Default::default();
    for (op, block, runs) in operations(details, flow) {
        let Mach::Move { to, from } = op.mach else { continue };
        let counter: fn(&mut Moves) -> &mut u64 = match op.role {
            Role::Spill => |moves| &mut moves.spills,
            Role::Reload => |moves| &mut moves.reloads,
            Role::Copy => |moves| &mut moves.copies,
            Role::Resolution => |moves| &mut moves.resolution_moves,
            Role::Work | Role::Cold | Role::Padding => continue,
        };
        *counter(&mut blocks[block].moves) += 1;
        *counter(&mut blocks[block].weighted) += runs;
        let slot = |loc| if let Loc::Spill(slot @ RESERVED_SLOTS..) = loc { Some(slot) } else { None };
        slots[block].extend([to, from].into_iter().filter_map(slot));
        blocks[block].spill_slots = slots[block].len() as u64;
    }
    (blocks[2].moves.split_edges, blocks[2].weighted.split_edges) =
        (split_edges.len() as u64, split_edges.iter().sum());
    let has_loop = details.ir.loop_head().is_some();
    Allocation {
        moves: blocks.iter().map(|block| block.moves).sum(),
        spill_slots: slots.iter().flatten().collect::<BTreeSet<_>>().len() as u64,
        weighted: blocks.iter().map(|block| block.weighted).sum(),
        blocks: blocks.into_iter().filter(|block| has_loop || block.name != "loop").collect(),
    }
}

impl Run<'_> {
    /// For each exit of a trace that has a block of moves of its own, in a shortcut or at the start of a side trace:
    /// how often that ran.
    fn split_edges(&self, trace: &Trace, flow: &Flow) -> Vec<u64> {
        let edge = |(state, exit): (&ExitState, &ExitFlow)| {
            let sides = exit.side_traces.iter().filter(|&&side| starts_with_moves(&self.jit.traces[side as usize]));
            let since = state.count_at_reset.max(self.jit.params.hot_shortcut.into());
            let shortcut = state.has_shortcut.then(|| state.count - since);
            sides.map(|&side| self.flows[side as usize].entries).chain(shortcut).reduce(|sum, runs| sum + runs)
        };
        trace.exit_states.iter().zip(&flow.exits).filter_map(edge).collect()
    }

    pub(super) fn trace_counts(&self, with_listings: bool) -> Vec<TraceCount> {
        let count = |(id, trace, flow): (_, &Trace, &Flow)| TraceCount {
            id,
            kind: kind(self.jit, trace),
            parent: if let Origin::Side(parent, _) = trace.origin { Some(parent) } else { None },
            at: names::position(&trace.steps[0]),
            function: Spot::of(&trace.steps[0]).function_name(),
            end: end(trace),
            alive: trace.is_alive,
            runs: flow.entries + flow.trips,
            entries: flow.entries,
            length: trace.steps.len() as u64,
            bytecodes: flow.bytecodes(trace),
            code_bytes: trace.code_bytes as u64,
            regalloc: trace
                .details
                .as_ref()
                .filter(|details| !details.ops.is_empty())
                .map(|details| allocation(details, flow, &self.split_edges(trace, flow)))
                .unwrap_or_default(),
            listing: with_listings.then(|| listing::list(self.jit, id)).flatten(),
        };
        let mut traces: Vec<_> = self.traces().map(count).collect();
        traces.sort_by_key(|trace| std::cmp::Reverse(trace.runs));
        traces
    }
}

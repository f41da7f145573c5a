//! What the JIT knows of each function: its loops and merge points, and what its sites have turned out to need.

use crate::bytecode::{Chunk, Function, Instr, Op};
use crate::runtime::{Gc, Heap, Pc, Proto, Visibility};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// A property of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    LoopHeader = 1,
    /// More than one path leads here.
    Merge = 2,
    /// Its values have varied in type or sign, so nothing is checked of them that it does not need.
    Untyped = 4,
    /// It has seen too many shapes, callees or counts, and is recorded in the form that takes any.
    Generic = 8,
    /// It has called a library function that needed a real frame.
    NeedsFrame = 16,
    /// For reports: it has had a long string for a key.
    LongKey = 128,
}

/// It outlives its prototype, for the sake of reports.
pub struct FunctionInfo {
    /// Only to be followed while a trace or a frame keeps it alive.
    pub proto: Gc<Proto>,
    first: Pc,
    /// Functions are numbered in the order that the JIT meets them.
    pub id: u32,
    pub chunk: Rc<Chunk>,
    pub function: Rc<Function>,
    pub visibility: Visibility,
    marks: Vec<Cell<u8>>,
    /// From each header to its last back edge.
    pub loops: Vec<RangeInclusive<usize>>,
    /// For each instruction, the fewest branches on the way from there to a back edge or a return.
    branches_ahead: Vec<u16>,
    /// For how many levels of callers it has copies.
    pub split_depth: Cell<u8>,
}

fn falls_through(instr: &Instr) -> bool {
    !matches!(instr.op, Op::Jump | Op::Loop | Op::IterPrep) && !instr.op.is_return()
}

fn branches_ahead(code: &[Instr]) -> Vec<u16> {
    let mut ahead = vec![0u16; code.len() + 1];
    for (index, instr) in code.iter().enumerate().rev() {
        // An earlier instruction still has 0.
        let next = instr.target(index).into_iter().chain(falls_through(instr).then_some(index + 1));
        let is_branch = next.clone().count() > 1;
        ahead[index] = next.map(|next| ahead[next]).min().unwrap_or(0).saturating_add(is_branch.into());
    }
    ahead
}

impl FunctionInfo {
    fn new(proto: Gc<Proto>, id: u32) -> FunctionInfo {
        let code = &proto.function.code;
        let (mut arrivals, mut loop_ends) = (vec![0u32; code.len() + 1], vec![0; code.len()]);
        for (index, instr) in code.iter().enumerate() {
            arrivals[index + 1] += u32::from(falls_through(instr));
            match instr.target(index) {
                Some(target) if target <= index => loop_ends[target] = index,
                Some(target) => arrivals[target] += 1,
                None => {}
            }
        }
        let mark = |(&arrivals, &end): (&u32, &usize)| {
            Cell::new(u8::from(end > 0) * Mark::LoopHeader as u8 + u8::from(arrivals > 1) * Mark::Merge as u8)
        };
        FunctionInfo {
            proto,
            first: proto.pc(0),
            id,
            chunk: proto.chunk.clone(),
            function: proto.function.clone(),
            visibility: proto.visibility,
            marks: arrivals.iter().zip(&loop_ends).map(mark).collect(),
            loops: loop_ends
                .iter()
                .enumerate()
                .filter(|&(_, &end)| end > 0)
                .map(|(header, &end)| header..=end)
                .collect(),
            branches_ahead: branches_ahead(code),
            split_depth: Cell::new(0),
        }
    }

    pub fn index_of(&self, pc: Pc) -> usize {
        (pc.bits() - self.first.bits()) as usize / size_of::<Instr>()
    }

    pub fn is(&self, index: usize, mark: Mark) -> bool {
        self.marks[index].get() & mark as u8 != 0
    }

    pub fn mark(&self, index: usize, mark: Mark) {
        self.marks[index].update(|marks| marks | mark as u8);
    }

    /// How many ordinary trips to the interpreter one that starts at `pc` is worth. It runs all the branches ahead
    /// uncounted, so in a long row of them each would otherwise get hot only after the one before has its trace.
    pub fn weight(&self, pc: Pc) -> u8 {
        1 + (self.branches_ahead[self.index_of(pc)] / 4).min(63) as u8
    }

    pub fn innermost_loop(&self, index: usize) -> Option<&RangeInclusive<usize>> {
        self.loops.iter().rfind(|range| range.contains(&index))
    }
}

#[derive(Default)]
pub struct Functions {
    known: FxHashMap<Gc<Proto>, Rc<FunctionInfo>>,
    count: u32,
}

impl Functions {
    pub fn get(&mut self, heap: &mut Heap, proto: Gc<Proto>) -> Rc<FunctionInfo> {
        let info = self.known.entry(proto).or_insert_with(|| {
            // Only a major collection tells the JIT what has died.
            heap.keep(proto.into());
            self.count += 1;
            Rc::new(FunctionInfo::new(proto, self.count))
        });
        info.clone()
    }

    /// Forgets the functions that a major collection has found dead.
    pub fn sweep(&mut self, heap: &Heap) {
        self.known.retain(|&proto, _| !heap.is_dead(proto.into()));
    }
}

//! What reports need to know of a trace's IR, which is too big to keep: fresh memory is the chief cost of observing
//! a large program.

use crate::bytecode::Op::{Closure, Concat, NewTable, Resume, Yield};
use crate::jit::helpers;
use crate::jit::ir::{Cond, ExitId, Helper, Ir, Op, Ref};
use crate::jit::record::Step;
use crate::jit::regalloc::Emitted;
use crate::runtime::heap::cell_size;
use crate::stats::Reason;

/// What an object is taken to weigh if a helper makes it.
const USUAL_BYTES: u16 = 48;

/// The work of an instruction, if it is a kind that reports tell apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    Other,
    Library,
    Concat,
    /// The general forms, for tables of any shape, any function, strings of any length and numbers of any sign.
    AnyTable,
    AnyCall,
    LongStrings,
    AnyNumber,
}

impl Work {
    fn of(op: Op) -> Work {
        use helpers::*;
        let Op::Call(helper) = op else { return Work::Other };
        let is = |helpers: &[&Helper]| helpers.iter().any(|&other| std::ptr::eq(helper, other));
        match () {
            _ if is(&[&CALL_READER, &CALL_WRITER]) => Work::Library,
            _ if is(&[&CONCAT, &CONCAT_TWO]) => Work::Concat,
            _ if is(&[&GET_FIELD, &SET_FIELD]) => Work::AnyTable,
            _ if is(&[&STRINGS_EQUAL]) => Work::LongStrings,
            _ if is(&[&INT_MOD, &INT_FLOOR_DIV, &SHIFT_LEFT]) => Work::AnyNumber,
            _ => Work::Other,
        }
    }
}

/// Where an instruction came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Probe {
    pub step: u16,
    pub is_in_loop: bool,
    pub work: Work,
    /// It tells the sampler where the frame is, or moves to another coroutine. Meanwhile the callers found are wrong.
    pub moves_frame: bool,
}

pub struct Probes {
    /// Where in the code each run of operations starts that has one probe.
    code: Box<[(u32, Probe)]>,
    /// The shape or the function that each guard on one wants.
    constants: Box<[(ExitId, u64)]>,
    /// Each object that is made, with its bytes.
    pub allocations: Box<[(Probe, u16)]>,
}

impl Probes {
    /// `ops` are the code of `ir`, and each starts at its offset.
    pub fn new(ir: &Ir, steps: &[Step], ops: &[Emitted], offsets: &[u32]) -> Probes {
        let head = ir.loop_head();
        let probe = |name: Ref| Probe {
            step: ir.steps[name.index()],
            is_in_loop: head.is_some_and(|head| name > head),
            work: Work::of(ir[name].op),
            moves_frame: matches!(super::names::instr(&steps[ir.steps[name.index()] as usize]).op, Resume | Yield),
        };
        let probe_of = |op: &Emitted| {
            let probe = probe(op.source);
            Probe { moves_frame: probe.moves_frame || op.shows_frame(), ..probe }
        };
        let mut code: Vec<_> = offsets.iter().zip(ops).map(|(&offset, op)| (offset, probe_of(op))).collect();
        code.dedup_by_key(|run| run.1);
        let (mut constants, mut allocations) = (Vec::new(), Vec::new());
        for name in ir.refs() {
            match ir[name].op {
                Op::Guard(Cond::Eq, exit)
                    if matches!(ir.exits[exit as usize].reason, Reason::ShapeMismatch | Reason::CalleeChanged) =>
                {
                    constants.extend(ir.constant(ir[name].args[1]).map(|bits| (exit, bits)));
                }
                Op::Alloc(class) => allocations.push((probe(name), cell_size(class.into()) as u16)),
                Op::Call(_) if makes_object(&steps[probe(name).step as usize]) => {
                    allocations.push((probe(name), USUAL_BYTES));
                }
                _ => {}
            }
        }
        Probes { code: code[..].into(), constants: constants[..].into(), allocations: allocations[..].into() }
    }

    /// The probe of the code at this offset into the trace.
    pub fn at(&self, offset: usize) -> Option<Probe> {
        let passed = self.code.partition_point(|run| run.0 as usize <= offset);
        Some(self.code[passed.checked_sub(1)?].1)
    }

    pub fn all(&self) -> impl Iterator<Item = Probe> {
        self.code.iter().map(|run| run.1)
    }

    pub fn constant(&self, exit: ExitId) -> Option<u64> {
        self.constants.iter().find(|guard| guard.0 == exit).map(|guard| guard.1)
    }
}

fn makes_object(step: &Step) -> bool {
    matches!(super::names::instr(step).op, NewTable | Closure | Concat)
}

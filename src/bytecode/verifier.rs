//! Checks the promises that compiled code makes to the runtime, above all those of [`Function::live`].
//!
//! They can be checked one instruction at a time. If each instruction reads only live registers, and each register
//! that is live after it was either live before or written by it, then by induction every live register holds a
//! value on every path.

use super::{Capture, Function, Instr, MULTI, Op, Operand};
use std::ops::Range;

/// Checks a function and its children.
pub fn verify(function: &Function) -> Result<(), String> {
    let length = function.code.len();
    if function.lines.len() != length || function.live.len() != length {
        return Err("the tables beside the code differ in length".into());
    }
    if !matches!(function.code.first(), Some(Instr { op: Op::Enter | Op::EnterVararg, .. })) {
        return Err("the code does not start with an entry".into());
    }
    // The registers below an open run, which reaches each instruction from the one before it.
    let mut below_run = 0;
    for (pc, instr) in function.code.iter().enumerate() {
        let is_open = function.live[pc] == MULTI;
        let live = if is_open { below_run } else { function.live[pc].into() };
        check(function, pc, live)
            .map_err(|fault| format!("line {}, pc {pc}, {instr:?}: {fault}", function.lines[pc]))?;
        if opens_run(instr) {
            below_run = instr.a.into();
        }
    }
    for local in &function.locals {
        if function.live[local.start as usize..local.end as usize].iter().any(|&live| live <= local.register) {
            return Err(format!("{local:?} is in scope but not live"));
        }
    }
    function.children.iter().try_for_each(|child| verify(child))
}

fn opens_run(instr: &Instr) -> bool {
    matches!(instr.op, Op::Call | Op::TailCall | Op::Vararg) && instr.c == MULTI
}

fn takes_run(instr: &Instr) -> bool {
    matches!(instr.op, Op::Call | Op::TailCall | Op::Return | Op::SetList) && instr.b == MULTI
}

fn check(function: &Function, pc: usize, live: usize) -> Result<(), &'static str> {
    let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
    let instr = &function.code[pc];
    let is_open = function.live[pc] == MULTI;
    let frame_size = usize::from(function.frame_size);
    require(is_open == takes_run(instr) || instr.op == Op::Close, "an open run and its consumer do not match")?;
    require(read_limit(function, instr) <= live, "it reads a register that is not live")?;
    require(live.max(instr.writes().end) <= frame_size, "the frame is too small")?;
    require(instr.op != Op::IterCall || usize::from(instr.a) + 7 <= frame_size, "no room for the iterator's call")?;

    let target = instr.target(pc);
    let goes_back = instr.op.is_back_edge();
    require(target.is_none_or(|target| (target <= pc) == goes_back), "it jumps the wrong way")?;
    let falls = !matches!(instr.op, Op::Jump | Op::Loop | Op::IterPrep | Op::Return | Op::Return0 | Op::Return1);
    let leaves_run = opens_run(instr) || (is_open && instr.op == Op::Close);
    for (next, jumped) in target.map(|target| (target, true)).into_iter().chain(falls.then_some((pc + 1, false))) {
        let &next_live = function.live.get(next).ok_or("it leaves the code")?;
        require((next_live == MULTI) == leaves_run, "an open run and its producer do not match")?;
        // A numeric loop sets its variable only on the way into its body.
        let leaves_loop = instr.op == if jumped { Op::ForPrep } else { Op::ForLoop };
        let written = if leaves_loop { 0..0 } else { instr.writes() };
        let kept = live.min(first_clobbered(instr));
        let valid = if written.start <= kept { kept.max(written.end) } else { kept };
        require(leaves_run || usize::from(next_live) <= valid, "a register becomes live without a value")?;
    }
    Ok(())
}

/// One more than the highest register that an instruction reads, not counting an open run.
fn read_limit(function: &Function, instr: &Instr) -> usize {
    let (a, b, c) = (usize::from(instr.a), usize::from(instr.b), usize::from(instr.c));
    let count = if instr.b == MULTI { 0 } else { b };
    match instr.op {
        Op::NewCell => a + 1,
        Op::Call | Op::TailCall | Op::SetList => a + 1 + count,
        Op::Return => a + count,
        Op::Concat => b + c,
        Op::ClassLiteral | Op::ForPrep | Op::ForLoop => a + 3,
        Op::IterPrep | Op::IterCall => a + 4,
        Op::IterLoop => a + 5,
        Op::Closure => {
            let limit =
                |source| if let Capture::Local { register, .. } = source { usize::from(register) + 1 } else { 0 };
            function.children[instr.d as usize].upvalues.iter().map(|up| limit(up.source)).max().unwrap_or(0)
        }
        op => {
            let read = op.operands().into_iter().zip([a, b, c]).filter(|(operand, _)| *operand == Operand::In);
            read.map(|(_, register)| register + 1).max().unwrap_or(0)
        }
    }
}

/// From this register on, an instruction leaves nothing but its results.
fn first_clobbered(instr: &Instr) -> usize {
    match instr.op {
        Op::Call | Op::TailCall | Op::IterCall => instr.writes().start,
        Op::Concat => instr.b.into(),
        _ => usize::MAX,
    }
}

impl Instr {
    /// Where the instruction at `pc` may jump to.
    pub fn target(&self, pc: usize) -> Option<usize> {
        (self.op.operands()[3] == Operand::To).then(|| pc.wrapping_add_signed(self.d as isize))
    }

    /// The registers in which an instruction from the compiler leaves results. An open run counts as one.
    pub fn writes(&self) -> Range<usize> {
        let (offset, count) = match self.op {
            Op::LoadNil => (0, self.b),
            Op::GetMethod => (0, 2),
            Op::Call | Op::TailCall | Op::Vararg => (0, if self.c == MULTI { 1 } else { self.c }),
            Op::ClassLiteral | Op::IterLoop => (2, 1),
            Op::ForPrep | Op::ForLoop => (3, 1),
            Op::IterCall => (4, self.c),
            op => (0, u8::from(op == Op::NewCell || op.operands()[0] == Operand::Out)),
        };
        let first = usize::from(self.a) + offset;
        first..first + usize::from(count)
    }
}

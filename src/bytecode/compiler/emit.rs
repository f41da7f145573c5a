//! Appends instructions, claims registers and links jumps.
//!
//! Until a function is finished, a jump holds the number of its label in place of a distance.

use super::{Compiler, Register};
use crate::bytecode::{Instr, MAX_REGISTERS, MULTI, Op, Operand};
use crate::syntax::tree::LabelId;

/// Stands for the line of whatever instruction comes next.
pub const NEXT_LINE: u32 = 0;

/// The address of a label, once it is known.
pub type Label = Option<u32>;

/// A number of values, or `None` for all that there are.
pub type Count = Option<usize>;

pub fn encode(count: Count) -> usize {
    count.unwrap_or(MULTI.into())
}

impl Compiler<'_> {
    pub(super) fn pc(&self) -> u32 {
        self.out.code.len() as u32
    }

    /// Returns the instruction, for the caller to fill in `d` and `k`.
    #[inline(always)]
    pub(super) fn emit(&mut self, op: Op, a: usize, b: usize, c: usize) -> &mut Instr {
        if op.operands()[0] == Operand::Out {
            self.need(a + 1);
        }
        self.out.live.push(if self.top_is_open { MULTI } else { self.free as u8 });
        self.out.lines.push(self.place.line);
        self.out.code.push(Instr::new(op, a as u8, b as u8, c as u8));
        self.out.code.last_mut().expect("just pushed")
    }

    /// Sets registers to nil, if possible by extending the last instruction.
    pub(super) fn load_nil(&mut self, first: Register, count: usize) {
        self.need(first + count);
        let is_joined = self.last_bound == self.pc();
        match self.out.code.last_mut() {
            Some(last) if last.op == Op::LoadNil && last.writes().end == first && !is_joined => {
                last.b = last.b.saturating_add(count as u8);
            }
            _ => _ = self.emit(Op::LoadNil, first, count, 0),
        }
    }

    /// Makes the frame hold at least `size` registers.
    pub(super) fn need(&mut self, size: usize) {
        if size > MAX_REGISTERS {
            self.overflow.get_or_insert(self.place);
        } else {
            self.frame_size = self.frame_size.max(size as u8);
        }
    }

    /// Says that exactly the registers below `top` hold values.
    pub(super) fn claim_to(&mut self, top: Register) {
        self.need(top);
        self.free = top;
        self.top_is_open = false;
    }

    /// Claims the results that the last instruction left from `first` on.
    pub(super) fn claim_results(&mut self, first: Register, count: Count) {
        self.need(first + 1);
        self.claim_to(first + count.unwrap_or(0));
        self.top_is_open = count.is_none();
    }

    pub(super) fn new_label(&mut self) -> LabelId {
        self.labels.push(None);
        self.labels.len() - 1
    }

    pub(super) fn bind(&mut self, label: LabelId) {
        self.last_bound = self.pc();
        self.labels[label] = Some(self.last_bound);
    }

    pub(super) fn label_here(&mut self) -> LabelId {
        let label = self.new_label();
        self.bind(label);
        label
    }

    pub(super) fn emit_jump(&mut self, op: Op, a: usize, b: usize, c: usize, label: LabelId) -> &mut Instr {
        let jump = self.emit(op, a, b, c);
        jump.d = label as i32;
        jump
    }

    pub(super) fn jump(&mut self, label: LabelId) {
        let op = if self.labels[label].is_some() { Op::Loop } else { Op::Jump };
        self.emit_jump(op, 0, 0, 0, label);
    }

    /// Turns labels into distances and settles the lines. It runs backward, so a jump that lands on a `Jump` finds
    /// that one already leading to the end of the chain.
    pub(super) fn finish(&mut self) {
        let (code, lines) = (&mut self.out.code, &mut self.out.lines);
        for pc in (0..code.len()).rev() {
            if lines[pc] == NEXT_LINE {
                lines[pc] = lines[pc + 1];
            }
            let Instr { op, d: label, .. } = code[pc];
            if op.operands()[3] == Operand::To {
                let mut target = self.labels[label as usize].expect("every label is bound") as usize;
                if target > pc && code[target].op == Op::Jump && op != Op::ForPrep {
                    target += code[target].d as usize;
                }
                code[pc].d = target as i32 - pc as i32;
            }
        }
    }
}

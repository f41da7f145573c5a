//! Inlining by observation.
//!
//! Recording through a call costs nothing at run time, but it gives the caller its own copy of every path through
//! the callee. So the recorder looks at the real target first: how much there is of it, and how much of that this
//! call would fold away.

use super::{FunctionInfo, Params};
use crate::bytecode::{Family, Op};
use crate::runtime::{Closure, Gc, State, Value};
use crate::stats::{Inlining, Observations};

/// A call counts as this many simple operations.
const CALL_COST: u32 = 4;

/// What the recorder knows at a call.
pub struct CallSite<'a> {
    pub callee: &'a FunctionInfo,
    pub closure: Gc<Closure>,
    /// One bit for each argument that is a constant or a closure made on this trace.
    pub known_arguments: u64,
    pub recursion: u32,
    pub depth: u32,
    pub has_budget: bool,
}

impl CallSite<'_> {
    pub fn observe(&self, state: &mut State, is_intrinsic: impl Fn(Value) -> bool) -> Observations {
        let (function, proto) = (&self.callee.function, self.callee.proto);
        let mut seen = Observations {
            bytecodes: function.code.len() as u32 - 1,
            loops: self.callee.loops.len() as u32,
            recursion: self.recursion,
            constant_arguments: self.known_arguments.count_ones(),
            ..Observations::default()
        };
        // One pass in code order, following only globals, upvalues and their fields, finds most callees.
        let (mut values, mut deciding) = (vec![Value::NIL; function.frame_size as usize + 1], 0u64);
        let argument = |register: u8| if register < function.params.min(64) { 1 << register } else { 0 };
        for pc in proto.instructions().take(512) {
            let mut field =
                |table: Value| table.as_table().map_or(Value::NIL, |table| state.raw_get_field(table, pc.string()));
            let value = match (pc.op, pc.op.family()) {
                (Op::GetUpvalue, _) => self.closure.upvalue(pc.b.into()).get(),
                (Op::GetGlobal, _) => field(self.closure.upvalue(pc.b.into()).get()),
                (Op::GetField, _) => field(values[pc.b as usize]),
                (Op::Call | Op::TailCall, _) => {
                    seen.calls += 1;
                    seen.intrinsic_calls += u32::from(is_intrinsic(values[pc.a as usize]));
                    Value::NIL
                }
                (Op::JumpIf | Op::JumpIs, _) | (_, Family::Branch(_)) => {
                    deciding |= argument(pc.a);
                    continue;
                }
                (Op::Move, _) => {
                    // An argument is moved mostly to be called or passed on.
                    deciding |= if self.known_arguments & argument(pc.b) != 0 && pc.offset(1).op != Op::Return {
                        argument(pc.b)
                    } else {
                        0
                    };
                    values[pc.b as usize]
                }
                _ => Value::NIL,
            };
            values[pc.a as usize] = value;
        }
        Observations { deciding_arguments: (deciding & self.known_arguments).count_ones(), ..seen }
    }

    pub fn decide(&self, seen: &Observations, params: &Params) -> Inlining {
        let cost = seen.bytecodes + (CALL_COST - 1) * (seen.calls - seen.intrinsic_calls);
        match () {
            () if self.callee.function.code[0].op == Op::EnterLibrary => Inlining::Library,
            () if !params.inlining => Inlining::Disabled,
            () if seen.recursion > 1 => Inlining::Recursive,
            () if self.depth >= params.inline_depth => Inlining::TooDeep,
            () if cost <= params.inline_small => Inlining::Small,
            () if !self.has_budget => Inlining::TraceFull,
            () if seen.deciding_arguments > 0 && cost <= 2 * params.inline_size => Inlining::Specializes,
            () if cost <= params.inline_size => Inlining::Affordable,
            () => Inlining::TooBig,
        }
    }
}

//! Reading a stack as frames, for errors, tracebacks and the debug library.

use super::{Gc, HostCall, Link, Pc, Proto, Slot, Stack, State, Value, Visibility};
pub use crate::bytecode::Origin;
use crate::bytecode::{self, Chunk, Family, Op, Operand};
use std::rc::Rc;

/// A line of a script.
#[derive(Clone, Debug)]
pub struct Location {
    pub chunk: Rc<Chunk>,
    pub line: u32,
}

/// One activation. It is good until the stack next grows.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub base: Slot,
    /// The instruction that it is at. It means nothing in a native function's frame.
    pub pc: Pc,
    /// Where its callee's frame starts, or else the stack's top.
    pub end: Slot,
}

impl Value {
    /// The prototype of a function that a script sees as written in Lua.
    pub fn script_proto(self) -> Option<Gc<Proto>> {
        Some(self.as_closure()?.proto).filter(|proto| proto.visibility == Visibility::Script)
    }

    /// Whether it is a part of a library function, which no script may get hold of.
    pub fn is_hidden_function(self) -> bool {
        self.as_closure().is_some_and(|closure| closure.proto.visibility == Visibility::Hidden)
            || self.as_native().is_some_and(|native| native.hidden)
    }
}

impl Frame {
    pub fn function(self) -> Value {
        self.base.below(1).get()
    }

    /// Library functions written in Lua have one too.
    pub fn proto(self) -> Option<Gc<Proto>> {
        Some(self.function().as_closure()?.proto)
    }

    fn script_proto(self) -> Option<Gc<Proto>> {
        self.function().script_proto()
    }

    /// Whether a script sees a Lua function here.
    pub fn is_lua(self) -> bool {
        self.script_proto().is_some()
    }

    pub fn is_hidden(self) -> bool {
        self.function().is_hidden_function()
            || self.is_called_as(HostCall::Finalizer)
            || self.is_called_as(HostCall::Protected)
    }

    pub fn is_called_as(self, why: HostCall) -> bool {
        self.link().site() == why.link().site()
    }

    pub fn line(self) -> Option<u32> {
        self.script_proto()
            .filter(|proto| !proto.chunk.stripped)
            .map(|proto| proto.function.lines[proto.index_of(self.pc)])
    }

    pub fn location(self) -> Option<Location> {
        let proto = self.script_proto()?;
        Some(Location { chunk: proto.chunk.clone(), line: proto.function.lines[proto.index_of(self.pc)] })
    }

    /// The slot that it was called in, which holds its link and will hold its first result.
    #[inline(always)]
    pub fn call_slot(base: Slot) -> Slot {
        let function = base.below(1);
        if function.link() == Link::VARARG { function.below(function.below(1).bits() as usize + 2) } else { function }
    }

    pub fn link(self) -> Link {
        Frame::call_slot(self.base).link()
    }

    /// The first value of `...`, and how many there are.
    #[inline(always)]
    pub fn varargs(base: Slot, params: usize) -> (Slot, usize) {
        let first = Frame::call_slot(base).at(1 + params);
        (first, if base.below(1).link() == Link::VARARG { base.below(2).since(first) } else { 0 })
    }

    /// The frame that it returns to. That of a stack's first frame has nil for its function.
    pub fn caller(self) -> Frame {
        let slot = Frame::call_slot(self.base);
        let link = slot.link();
        if link.offset() != Link::FAR {
            return Frame { base: slot.below(link.offset().into()), pc: link.site(), end: slot };
        }
        let base = slot.below(slot.below(1).bits() as usize);
        match link.site().op {
            Op::HostCall => Frame { base, pc: Gc::from_bits(slot.below(2).bits()), end: slot.below(2) },
            _ => Frame { base, pc: link.site(), end: slot.below(1) },
        }
    }

    /// What its caller called it.
    pub fn called_as<'a>(self) -> Option<Origin<'a>> {
        let link = self.link();
        if link.has(Link::TAIL) {
            return None;
        } else if self.is_called_as(HostCall::Hook) {
            return Some(Origin { kind: "hook", name: b"?" });
        } else if link.site().op == Op::ProtectedCall && self.caller().is_called_as(HostCall::Finalizer) {
            return Some(Origin { kind: "metamethod", name: b"__gc" });
        }
        let proto = self.caller().script_proto().filter(|_| link.site().op != Op::HostCall)?;
        let (chunk, function) = proto.compiled();
        bytecode::describe_call(chunk, function, proto.index_of(link.site()))
    }

    /// The variable from which the current instruction took `value`.
    pub(super) fn origin_of<'a>(self, value: Value, called: bool) -> Option<Origin<'a>> {
        let proto = self.script_proto()?;
        let ((chunk, function), index) = (proto.compiled(), proto.index_of(self.pc));
        let instr = function.code[index];
        if called {
            return bytecode::describe_call(chunk, function, index);
        } else if let Op::GetGlobal | Op::SetGlobal = instr.op {
            let name =
                if chunk.stripped { b"?" } else { &chunk.strings[function.upvalues[instr.b as usize].name as usize] };
            let cell = *self.function().as_closure()?.upvalue(instr.b.into());
            return cell.get().is_identical(value).then_some(Origin { kind: "upvalue", name });
        }
        let holds = |register: &u8| self.base.at(*register).get().is_identical(value);
        let register = match (instr.op, instr.op.family()) {
            // Of two neighbours, the left one is blamed.
            (Op::Concat, _) => {
                let last = (instr.b..instr.b + instr.c).rfind(holds)?;
                last - u8::from(last > instr.b && holds(&(last - 1)))
            }
            (_, Family::Binary(_)) if instr.op.operands()[2] == Operand::In => {
                [instr.b, instr.c].into_iter().find(holds)?
            }
            _ => Some(instr.b).filter(holds)?,
        };
        bytecode::describe_register(chunk, function, index, register)
    }
}

impl Stack {
    /// Innermost first.
    pub fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        let bottom = self.bottom();
        let running = Frame { base: self.base, pc: self.pc, end: self.top };
        std::iter::successors(Some(running), move |frame| (frame.base > bottom).then(|| frame.caller()))
            .take_while(move |frame| frame.base > bottom)
    }

    /// The frames that a script can see. Level 0 is the first.
    pub fn visible_frames(&self) -> impl Iterator<Item = Frame> + use<> {
        self.frames().filter(|frame| !frame.is_hidden())
    }
}

impl State {
    pub fn frames(&self) -> impl Iterator<Item = Frame> + use<> {
        self.stack.frames()
    }

    pub fn visible_frames(&self) -> impl Iterator<Item = Frame> + use<> {
        self.stack.visible_frames()
    }
}

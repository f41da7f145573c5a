//! Calls and returns in their general form.

use super::Stop;
use super::fast::closure_at;
use crate::bytecode::{MULTI, Op};
use crate::runtime::{Error, Event, Frame, Gc, Link, Native, Pc, Result, Slot, State, Tag, Value, Visibility};

impl Value {
    /// Whether a tail call to it replaces the caller's frame. One to a library function does not.
    #[inline(always)]
    pub fn is_script_function(self) -> bool {
        self.as_closure().is_some_and(|closure| closure.proto.visibility != Visibility::Library)
    }
}

impl State {
    /// Runs the instruction that starts a function, whose arguments end at the top.
    pub(super) fn enter(&mut self) -> Result<()> {
        let (pc, params) = (self.stack.pc, self.stack.pc.a as usize);
        let count = self.stack.top.since(self.stack.base);
        let extra = if pc.op == Op::Enter { 0 } else { count.max(params) + 2 };
        let base = self.ensure_stack(self.stack.base, pc.b as usize + extra)?;
        if pc.op == Op::EnterLibrary {
            return self.check_control_arguments(count);
        }
        self.stack.base = self.place_arguments(pc, base);
        Ok(())
    }

    /// Makes parameters of the arguments from `base` to the top, for the function that starts at `pc`. Gives its base.
    #[inline(always)]
    pub(super) fn place_arguments(&mut self, pc: Pc, base: Slot) -> Slot {
        if pc.op == Op::EnterVararg {
            return self.move_above_varargs(base, pc.a.into());
        }
        self.stack.top.clear_to(base.at(pc.a));
        base
    }

    /// Moves the frame at `base` above its arguments, which end at the top, and gives its new base.
    #[inline]
    pub fn move_above_varargs(&mut self, base: Slot, params: usize) -> Slot {
        let count = self.stack.top.since(base).max(params);
        let function = base.at(count + 1);
        self.stack.top.clear_to(base.at(params));
        function.below(1).set(count as i64);
        function.copy_from(base.below(1), 1 + params);
        function.set_link(Tag::Function, Link::VARARG);
        base.clear_to(base.at(params));
        function.at(1u8)
    }

    /// The function that starts at `pc` is hot. The tier takes over after that instruction, unless it is a library
    /// function's, whose arguments are still a run of unknown length.
    #[cold]
    pub(super) fn enter_hot(&mut self, pc: Pc) -> Result<Stop> {
        self.enter()?;
        self.stack.pc = pc.offset(1);
        Ok(Stop::Hot(pc))
    }

    pub(super) fn call_slowly(&mut self) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        let (offset, count) = (pc.function_register(), if pc.op == Op::IterCall { 2 } else { pc.b });
        let function = base.at(offset);
        self.stack.top = function.at(1 + self.run_length(function.at(1u8), count));
        if pc.op != Op::TailCall {
            return self.call_value(function, Link::new(pc, offset));
        }
        let function = self.resolve_callee(function)?;
        if !function.get().is_script_function() {
            return self.call_value(function, Link::new(pc, offset));
        }
        let (replaced, count) = (Frame::call_slot(self.stack.base), self.stack.top.since(function));
        let link = replaced.link().with(Link::TAIL);
        replaced.copy_from(function, count);
        self.stack.top = replaced.at(count);
        self.call_value(replaced, link)
    }

    /// Puts `__call` metamethods before the values from `function` to the top, until the first is a function.
    fn resolve_callee(&mut self, mut function: Slot) -> Result<Slot> {
        while !function.get().is_function() {
            let handler = self.metamethod(function.get(), Event::Call);
            if handler.is_nil() {
                return Err(Error::operand("call", function.get()));
            }
            let count = self.stack.top.since(function);
            if count > 5000 && function.values(5000).all(|value| !value.is_function() && value.tag.is_object()) {
                return Err(Error::runtime("stack overflow"));
            }
            function = self.ensure_stack(function, count + 1)?;
            (0..count).rev().for_each(|index| function.at(index + 1).set(function.at(index).get()));
            function.set(handler);
            self.stack.top = function.at(count + 1);
        }
        Ok(function)
    }

    /// Calls the value in `function` with the arguments above it. A Lua function is only started.
    #[inline]
    pub(super) fn call_value(&mut self, function: Slot, link: Link) -> Result<Option<Stop>> {
        let function = if function.get().is_function() { function } else { self.resolve_callee(function)? };
        function.set_link(function.tag(), link);
        let Some(native) = function.get().as_native() else {
            self.stack.base = function.at(1u8);
            self.stack.pc = closure_at(self.stack.base).proto.pc(0);
            return Ok(None);
        };
        let count = match self.thread.hook {
            Some(_) => self.run_hooked_native(native, function)?,
            None => self.run_native(native, function, self.stack.top)?,
        };
        self.leave(self.stack.top.below(count), count)
    }

    /// Runs a native function in the frame that starts at `function`. Its results end at the top.
    #[inline(always)]
    pub fn run_native(&mut self, native: Gc<Native>, function: Slot, top: Slot) -> Result<usize> {
        (self.stack.base, self.stack.top) = (function.at(1u8), top);
        self.arg_count = top.since(self.stack.base);
        (native.function)(self)
    }

    /// Copies `count` results to `to`, as many as are `wanted`. With `MULTI`, the top marks their end.
    #[inline(always)]
    pub fn place_results(&mut self, to: Slot, from: Slot, count: usize, wanted: u8) {
        if wanted == 1 {
            to.set(if count == 0 { Value::NIL } else { from.get() });
        } else if wanted == MULTI {
            to.copy_from(from, count);
            self.stack.top = to.at(count);
        } else if wanted != 0 {
            to.copy_from(from, count.min(wanted.into()));
            to.at(count).clear_to(to.at(wanted));
        }
    }

    /// Returns `count` values from the running frame, to whatever called it.
    #[inline(never)]
    pub fn leave(&mut self, first: Slot, count: usize) -> Result<Option<Stop>> {
        let function = Frame::call_slot(self.stack.base);
        self.return_through(function, function.link(), first, count)
    }

    #[inline]
    pub(super) fn return_through(
        &mut self,
        function: Slot,
        link: Link,
        first: Slot,
        count: usize,
    ) -> Result<Option<Stop>> {
        let site = link.site();
        let offset = if link.offset() == Link::FAR { function.below(1).bits() as usize } else { link.offset().into() };
        (self.stack.base, self.stack.pc) = (function.below(offset), site);
        if !link.has(Link::SPECIAL) {
            self.place_results(function, first, count, site.c);
            self.stack.pc = site.offset(1);
            return Ok((site.d > 0).then_some(Stop::Hot(site)));
        }
        let result = if count == 0 { Value::NIL } else { first.get() };
        match site.op {
            Op::HostCall => {
                self.place_results(function, first, count, MULTI);
                Ok(Some(Stop::Returned))
            }
            Op::CoroutineBase => self.finish_coroutine(first, count),
            Op::Unwind => Ok(None),
            Op::Concat => {
                function.below(2).set(result);
                self.concat_registers(offset - site.b as usize - 1)
            }
            _ => {
                self.stack.top = function.below(1);
                self.finish_operation(if link.has(Link::NEGATE) { (!result.is_truthy()).into() } else { result })
            }
        }
    }
}

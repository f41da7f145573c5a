//! Calling Lua from Rust, and the loop that passes control between the interpreter and the JIT.

use super::dispatch::{self, COUNTING, PLAIN, SAMPLED};
use super::{Control, Stop};
use crate::runtime::{
    Collection, Error, Event, Fault, Gc, Header, HostCall, Interrupt, MAX_NESTING, Outcome, Pc, Result, State, Value,
};
use crate::stats::Phase;

impl State {
    /// Calls the function that lies below the top `count` values, with those as its arguments. Replaces them all by
    /// its results, and returns how many there are.
    ///
    /// On an error the stack stays as it was where the error arose, so the caller must pass the error on.
    pub fn call(&mut self, count: usize) -> Result<usize> {
        self.call_as(HostCall::Plain, count)
    }

    pub fn call_as(&mut self, why: HostCall, count: usize) -> Result<usize> {
        self.need_frame()?;
        if self.nesting >= MAX_NESTING + if self.running_handlers > 0 { 20 } else { 0 } {
            return Err(if self.running_handlers > 0 {
                self.handler_failure()
            } else {
                Error::runtime("C stack overflow")
            });
        }
        // Two slots go in below the function: the caller's instruction, and the distance to its base.
        let first = self.ensure_stack(self.stack.top.below(count + 1), count + 3)?;
        (0..=count).rev().for_each(|index| first.at(index + 2).set(first.at(index).get()));
        let (function, pc, arg_count, nesting) = (first.at(2u8), self.stack.pc, self.arg_count, self.nesting);
        first.set(pc.bits() as i64);
        first.at(1u8).set(function.since(self.stack.base) as i64);
        self.stack.top = function.at(count + 1);
        let (index, thread) = (function.since(self.stack.start), self.thread);
        self.nesting += 1;
        self.forbid_yields(function.at(1u8));
        let phase = self.activity.phase();
        let started = self.call_value(function, why.link());
        let has_frame = self.stack.base > self.stack.start.at(index) || started.is_ok();
        let result = if has_frame { self.run_from(started) } else { started.map(drop) };
        (self.arg_count, self.nesting) = (arg_count, nesting);
        self.activity.set(phase);
        let function = self.stack_of(&thread).start.at(index);
        if result.is_err() && has_frame {
            function.set_link(function.tag(), HostCall::Abandoned.link());
        }
        result?;
        self.allow_yields(function.at(1u8));
        if self.thread.hook.is_some() {
            self.heap.interrupt.raise(Interrupt::HOOK);
        }
        let count = self.stack.top.since(function);
        function.below(2).copy_from(function, count);
        (self.stack.top, self.stack.pc) = (self.stack.top.below(2), pc);
        Ok(count)
    }

    /// Pushes a function and its arguments, for [`Self::call`].
    pub(super) fn push_call(&mut self, function: Value, args: &[Value]) -> Result<()> {
        self.need_frame()?;
        self.ensure_stack(self.stack.top, args.len() + 1)?;
        std::iter::once(&function).chain(args).for_each(|&value| self.push(value));
        Ok(())
    }

    /// Calls `function` for its first result.
    pub fn call_once(&mut self, function: Value, args: &[Value]) -> Result<Value> {
        self.push_call(function, args)?;
        let count = self.call(args.len())?;
        self.stack.top = self.stack.top.below(count);
        Ok(if count == 0 { Value::NIL } else { self.stack.top.get() })
    }

    /// Calls `function` as `pcall` would, for its first result or its error. The outer error is `os.exit`, or a
    /// failure to make the call at all.
    pub fn try_call(&mut self, function: Value, args: &[Value]) -> Result<std::result::Result<Value, Value>> {
        self.try_call_as(HostCall::Protected, function, args)
    }

    fn try_call_as(
        &mut self,
        why: HostCall,
        function: Value,
        args: &[Value],
    ) -> Result<std::result::Result<Value, Value>> {
        let pcall = self.control(Control::Pcall);
        self.push_call(pcall.into(), &[&[function], args].concat())?;
        let count = self.call_as(why, args.len() + 1)?;
        self.stack.top = self.stack.top.below(count);
        let result = if count > 1 { self.stack.top.at(1u8).get() } else { Value::NIL };
        Ok(if self.stack.top.get().is_truthy() { Ok(result) } else { Err(result) })
    }

    /// The value of an operator, with its metamethod called if it has one.
    #[inline]
    pub fn resolve(&mut self, outcome: Outcome) -> Result<Value> {
        match outcome {
            Outcome::Done(value) => Ok(value),
            Outcome::Call(call) if call.negate => Ok((!self.call_once(call.function, call.args())?.is_truthy()).into()),
            Outcome::Call(call) => self.call_once(call.function, call.args()),
        }
    }

    /// `object[key]`, with metamethods.
    pub fn get(&mut self, object: Value, key: Value) -> Result<Value> {
        self.index(object, key).and_then(|outcome| self.resolve(outcome))
    }

    /// `object[key] = value`, with metamethods.
    pub fn set(&mut self, object: Value, key: Value, value: Value) -> Result<()> {
        self.new_index(object, key, value, false).and_then(|outcome| self.resolve(outcome)).map(drop)
    }

    /// Runs until the function that Rust called has returned.
    fn run_from(&mut self, mut last: Result<Option<Stop>>) -> Result<()> {
        let mut has_left_tier = false;
        loop {
            // A trace may be left anywhere, even between a store to a weak table and the load that follows it. Scripts
            // count on no collection there, so it waits until the interpreter next polls.
            let ignored =
                Interrupt::INVALIDATE | if std::mem::take(&mut has_left_tier) { Interrupt::COLLECT } else { 0 };
            last = match last {
                Err(error) => Ok(self.throw(error)?),
                Ok(Some(Stop::Returned)) => return Ok(()),
                Ok(_) if self.heap.interrupt.pending() & !ignored != 0 => self.poll().and(last),
                Ok(_) if self.active_hook().is_some() => self.run_hooked().map(Some),
                Ok(Some(Stop::Hot(trigger))) => self.run_tier(Some(trigger)).inspect(|_| has_left_tier = true),
                Ok(Some(Stop::Stepped)) => self.run_tier(None).inspect(|_| has_left_tier = true),
                Ok(_) => {
                    self.heap.interrupt.take(Interrupt::INVALIDATE);
                    self.activity.set(if self.thread.hook.is_some() { Phase::Hooked } else { Phase::Interpreter });
                    match (&self.profiles, &self.observer) {
                        (Some(_), _) => dispatch::run::<COUNTING>(self).map(Some),
                        (_, Some(_)) => dispatch::run::<SAMPLED>(self).map(Some),
                        _ => dispatch::run::<PLAIN>(self).map(Some),
                    }
                }
            };
        }
    }

    #[inline(always)]
    fn run_tier(&mut self, trigger: Option<Pc>) -> Result<Option<Stop>> {
        let Some(mut tier) = self.tier.take() else {
            trigger.inspect(|trigger| trigger.set_countdown(i32::MAX));
            return Ok(None);
        };
        self.activity.set(Phase::Exit);
        let wants_step = tier.run(self, trigger);
        self.tier = Some(tier);
        if !wants_step? {
            return Ok(None);
        }
        self.activity.set(if self.stack.pc.op == crate::bytecode::Op::Call {
            Phase::Library
        } else {
            Phase::Interpreter
        });
        dispatch::count(self, self.stack.base, self.stack.pc);
        Ok(Some(if dispatch::step(self)? == Stop::Returned { Stop::Returned } else { Stop::Stepped }))
    }

    /// Answers the interrupts that are pending, between two instructions.
    #[cold]
    pub fn poll(&mut self) -> Result<()> {
        self.heap.interrupt.take(Interrupt::HOOK | Interrupt::INVALIDATE);
        if self.heap.interrupt.take(Interrupt::CANCEL) {
            return Err(Error::library("interrupted!"));
        } else if self.heap.interrupt.take(Interrupt::COLLECT) {
            self.settle_top();
            self.collect(self.due_collection());
            if self.is_over_limit() {
                self.collect(Collection::Major);
            }
            self.run_finalizers()?;
            // A `pcall` that is unwinding would only catch the error again.
            if self.runs_out_of_memory() && self.stack.pc.op != crate::bytecode::Op::Unwind {
                return Err(Error::out_of_memory());
            }
        }
        Ok(())
    }

    /// Calls the finalizers that are due. An error in one is only a warning.
    pub fn run_finalizers(&mut self) -> Result<()> {
        if self.finalizers.running || self.nesting + 2 >= MAX_NESTING || self.ensure_stack(self.stack.top, 8).is_err() {
            return Ok(());
        }
        self.finalizers.running = true;
        let hook = self.thread.hook.as_mut().map(|hook| std::mem::replace(&mut hook.running, true));
        // Those that fall due meanwhile must wait, or a finalizer that leaves another behind could run for ever.
        let result = (0..self.finalizers.due.len())
            .try_for_each(|_| self.finalizers.due.pop_front().map_or(Ok(()), |object| self.finalize(object)));
        if let (Some(hook), Some(was_running)) = (&mut self.thread.hook, hook) {
            hook.running = was_running;
        }
        self.finalizers.running = false;
        result
    }

    fn finalize(&mut self, object: Value) -> Result<()> {
        Gc::<Header>::from_bits(object.bits).flags &= !Header::FINALIZE;
        let handler = self.metamethod(object, Event::Gc);
        if !handler.is_nil()
            && let Err(error) = self.try_call_as(HostCall::Finalizer, handler, &[object])?
        {
            let message = error.as_str().map_or(&b"error object is not a string"[..], |message| message.bytes());
            self.warn(&[b"error in __gc (", message, b")"].concat());
        }
        Ok(())
    }
}

impl Error {
    /// The status of `os.exit`, and whether it asks for the state to be closed.
    pub fn exit_status(&self) -> Option<(i32, bool)> {
        if let Fault::Exit { status, close } = *self.0 { Some((status, close)) } else { None }
    }
}

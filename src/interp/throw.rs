//! Throwing an error: finding what catches it, calling the message handler, and closing variables on the way.

use super::Stop;
use crate::bytecode::{MULTI, Op};
use crate::runtime::{
    Coroutine, Error, Event, Fault, Frame, Gc, HANDLER_FAILURE, HostCall, Interrupt, Result, State, Status, Value,
};

/// How many times a message handler may fail and be called on its own error.
const MAX_HANDLER_FAILURES: usize = 200;

enum Catcher {
    /// The frame of a `pcall` or `xpcall`.
    Protected(Frame),
    /// A Rust function that called Lua. It passes the error on, with the stack still whole.
    Host,
    /// Nothing: the coroutine dies.
    Resumer,
}

impl State {
    fn catcher(&self) -> Catcher {
        for frame in self.frames() {
            let is_protected = frame.proto().is_some() && matches!(frame.pc.op, Op::ProtectedCall | Op::Unwind);
            if is_protected {
                return Catcher::Protected(frame);
            } else if frame.link().site().op == Op::HostCall && !frame.is_called_as(HostCall::Abandoned) {
                return Catcher::Host;
            }
        }
        if self.thread.resumer.is_some() { Catcher::Resumer } else { Catcher::Host }
    }

    /// Moves the state on to where `error` is caught, or returns it if Rust comes first.
    pub fn throw(&mut self, mut error: Error) -> Result<Option<Stop>> {
        loop {
            match *error.0 {
                Fault::Exit { .. } => return Err(error),
                Fault::HandedOver => return Ok(None),
                _ => {}
            }
            let skips_handler = matches!(*error.0, Fault::OutOfMemory);
            if skips_handler {
                // What the error leaves behind must be free before the script asks for memory again.
                self.heap.pace.demand_major();
                self.heap.interrupt.raise(Interrupt::COLLECT);
            }
            let value = self.error_value(error);
            self.settle_top();
            let result = match self.catcher() {
                Catcher::Host => return Err(if skips_handler { Error::out_of_memory() } else { Error::value(value) }),
                Catcher::Protected(frame) => self.catch(frame, value, skips_handler),
                Catcher::Resumer => self.kill_coroutine(value),
            };
            match result {
                Err(next) => error = next,
                done => return done,
            }
        }
    }

    /// Makes the top the end of the running frame's live values.
    pub fn settle_top(&mut self) {
        let (base, pc) = (self.stack.base, self.stack.pc);
        if let Some(closure) = base.below(1).get().as_closure()
            && closure.proto.index_of(pc) != 0
            && closure.proto.live(pc) != MULTI
        {
            self.stack.top = base.at(closure.proto.live(pc));
        }
    }

    fn catch(&mut self, frame: Frame, mut error: Value, skips_handler: bool) -> Result<Option<Stop>> {
        let index = frame.base.since(self.stack.start);
        if frame.pc.a == 1 && !skips_handler {
            error = self.run_handler(frame.base.get(), error)?;
        }
        let (base, register) = (self.stack.start.at(index), frame.pc.a as usize);
        // The variables still to be closed now count as the catcher's, since new frames will cover their slots.
        self.thread
            .closing
            .iter_mut()
            .rev()
            .take_while(|(open, _)| *open >= index)
            .for_each(|(open, _)| *open = index + register);
        self.allow_yields(base.at(1u8));
        base.at(register).set(error);
        self.stack.base = base;
        self.stack.restore_limit();
        if self.thread.hook.as_ref().is_some_and(|hook| hook.running)
            && !self.is_inside_hook()
            && let Some(hook) = &mut self.thread.hook
        {
            (hook.running, hook.transfer) = Default::default();
        }
        self.stack.pc = if frame.pc.op == Op::Unwind { frame.pc } else { frame.pc.offset(2) };
        Ok(None)
    }

    /// Calls a message handler where the error was raised. If it fails, it is called again, there, on its own error.
    fn run_handler(&mut self, handler: Value, mut error: Value) -> Result<Value> {
        self.running_handlers += 1;
        let mut outcome = None;
        for _ in 0..MAX_HANDLER_FAILURES {
            match self.call_once(handler, &[error]) {
                Ok(result) => outcome = Some(Ok(result)),
                Err(failure) if matches!(*failure.0, Fault::Exit { .. } | Fault::OutOfMemory) => {
                    outcome = Some(Err(failure))
                }
                Err(failure) => error = self.error_value(failure),
            }
            if outcome.is_some() {
                break;
            }
        }
        self.running_handlers -= 1;
        outcome.unwrap_or_else(|| Ok(self.name(HANDLER_FAILURE).into()))
    }

    /// Ends the running coroutine. Its stack is left as it is, for a traceback.
    fn kill_coroutine(&mut self, mut error: Value) -> Result<Option<Stop>> {
        let mut thread = self.thread;
        (thread.error, thread.barrier) = (Some(error), 0);
        self.leave_coroutine(Status::Dead);
        if self.stack.pc.b != 0 {
            error = self.close_coroutine(thread)?.unwrap_or(error);
        }
        self.fail_resume(error)
    }

    /// Closes the open variables of a coroutine that is suspended or dead, and leaves it dead. Returns its error.
    pub fn close_coroutine(&mut self, mut thread: Gc<Coroutine>) -> Result<Option<Value>> {
        self.need_frame()?;
        if !thread.closing.is_empty() && self.nesting >= crate::runtime::MAX_NESTING {
            return Err(Error::runtime("C stack overflow"));
        }
        thread.stack.clear();
        thread.resumer = Some(self.thread);
        self.nesting += 1;
        self.switch_threads(thread, Status::Normal);
        self.close_variables()?;
        self.leave_coroutine(Status::Dead);
        Ok(thread.error.take())
    }

    /// Closes every open variable of the running coroutine, whose `error` each one is given and may replace.
    pub fn close_variables(&mut self) -> Result<()> {
        self.thread.closing.iter_mut().for_each(|(open, _)| *open = 0);
        while let Some((_, value)) = self.thread.closing.pop() {
            let handler = self.metamethod(value, Event::Close);
            if let Err(error) = self.try_call(handler, &[value, self.thread.error.into()])? {
                self.thread.error = Some(error);
            }
        }
        Ok(())
    }
}

//! `pcall`, `xpcall`, and resuming and yielding coroutines.
//!
//! These are not native functions but tiny functions of special instructions. Their frames are on the Lua stack
//! like any other, so a yield can cross them and a trace can inline them.

use super::Stop;
use super::fast::closure_at;
use crate::bytecode::{Capture, Chunk, Function, Instr, MULTI, Op, Upvalue};
use crate::runtime::{Closure, Coroutine, Error, Frame, Gc, Interrupt, MAX_NESTING, Result, Slot, State};
use crate::runtime::{Status, Value, Visibility};
use std::rc::Rc;

/// It is the `c` of the function's `EnterLibrary`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Pcall,
    Xpcall,
    Resume,
    /// What `coroutine.wrap` returns, with the coroutine as its upvalue.
    Wrapped,
    Yield,
}

impl Control {
    pub const ALL: [Control; 5] = [Control::Pcall, Control::Xpcall, Control::Resume, Control::Wrapped, Control::Yield];

    fn chunk(self) -> Chunk {
        let catching = |first: Instr| {
            vec![first, Instr::new(Op::ReturnTrue, first.a, 0, 0), Instr::new(Op::Unwind, first.a, 0, 0)]
        };
        let passing = |first: Instr| vec![first, Instr::new(Op::Return, 0, MULTI, 0)];
        let (name, least, body) = match self {
            Control::Pcall => ("pcall", 1, catching(Instr::new(Op::ProtectedCall, 0, MULTI, MULTI))),
            Control::Xpcall => ("xpcall", 2, catching(Instr::new(Op::ProtectedCall, 1, MULTI, MULTI))),
            Control::Resume => ("coroutine.resume", 1, catching(Instr::new(Op::Resume, 0, 0, MULTI))),
            Control::Wrapped => ("coroutine.wrap", 0, passing(Instr::new(Op::Resume, 0, 1, MULTI))),
            Control::Yield => ("coroutine.yield", 0, passing(Instr::new(Op::Yield, 0, 0, MULTI))),
        };
        let code = [vec![Instr::new(Op::EnterLibrary, least, 3, self as u8)], body].concat();
        let mut strings = crate::syntax::Strings::default();
        let main = Function {
            lines: vec![0; code.len()].into(),
            live: code.iter().map(|instr| if instr.op == Op::Unwind { instr.a + 1 } else { MULTI }).collect(),
            frame_size: 3,
            upvalues: Box::from_iter(
                (self == Control::Wrapped).then_some(Upvalue { name: 0, source: Capture::Upvalue(0) }),
            ),
            name: Some(strings.push(name.as_bytes())),
            code: code.into_boxed_slice().into(),
            ..Function::default()
        };
        let (source, data) = Default::default();
        Chunk { name: b"=[C]".to_vec(), source, strings, data, main: Rc::new(main), stripped: false }
    }
}

impl State {
    pub fn control(&mut self, control: Control) -> Gc<Closure> {
        if self.controls.is_empty() {
            let load = |control: Control| self.load(control.chunk(), Value::NIL, Visibility::Library);
            self.controls =
                Control::ALL.map(load).map(|closure| closure.expect("small allocations do not fail")).to_vec();
        }
        self.controls[control as usize]
    }

    /// The function that `coroutine.wrap` returns for `thread`.
    pub fn wrap_coroutine(&mut self, thread: Gc<Coroutine>) -> Gc<Closure> {
        let proto = self.control(Control::Wrapped).proto;
        self.count_cell(&proto.upvalues[0]);
        self.new_closure(proto, |state, _| state.new_cell(thread.into()))
    }

    pub(super) fn check_control_arguments(&mut self, count: usize) -> Result<()> {
        self.arg_count = count;
        match Control::ALL[self.stack.pc.c as usize] {
            Control::Pcall => drop(self.check_any(1)?),
            Control::Xpcall => {
                let (function, handler) = (self.arg(1), self.check_function(2)?);
                self.stack.base.set(handler);
                self.stack.base.at(1u8).set(function);
            }
            Control::Resume if self.arg(1).as_thread().is_none() => return Err(self.type_error(1, "thread")),
            Control::Resume | Control::Wrapped | Control::Yield => {}
        }
        Ok(())
    }

    pub(super) fn execute_control(&mut self) -> Result<Option<Stop>> {
        let (pc, base) = (self.stack.pc, self.stack.base);
        let first = base.at(pc.a);
        match pc.op {
            Op::ReturnTrue => self.return_with_status(true),
            Op::Unwind => {
                if let Some(call) = self.next_to_close(first, first.get()) {
                    return self.call_metamethod(&call);
                }
                self.stack.top = first.at(1u8);
                self.return_with_status(false)
            }
            Op::Resume => self.resume(),
            _ => self.suspend(),
        }
    }

    /// Returns `status` and then the values from `R[a]` to the top.
    fn return_with_status(&mut self, status: bool) -> Result<Option<Stop>> {
        let (function, first) = (Frame::call_slot(self.stack.base), self.stack.base.at(self.stack.pc.a).below(1));
        // The status may overwrite the function's slot.
        let link = function.link();
        first.set(status);
        self.return_through(function, link, first, self.stack.top.since(first))
    }

    /// Runs a `Resume`.
    #[inline]
    pub fn resume(&mut self) -> Result<Option<Stop>> {
        let (base, wrapped) = (self.stack.base, self.stack.pc.b != 0);
        let (thread, args) =
            if wrapped { (closure_at(base).upvalue(0).get(), base) } else { (base.get(), base.at(1u8)) };
        let mut thread = thread.as_thread().ok_or_else(|| Error::library("cannot resume non-suspended coroutine"))?;
        let (status, count) = (thread.status, self.stack.top.since(args));
        let refusal = match status {
            Status::Dead => Some("cannot resume dead coroutine"),
            Status::Running | Status::Normal => Some("cannot resume non-suspended coroutine"),
            _ if self.nesting >= MAX_NESTING => Some("C stack overflow"),
            _ if thread.stack.top.since(thread.stack.start) + count >= crate::runtime::MAX_STACK => {
                Some("too many arguments to resume")
            }
            _ => None,
        };
        if let Some(message) = refusal {
            let message = self.name(message);
            return self.fail_resume(message.into());
        }
        self.nesting += 1;
        thread.resumer = Some(self.thread);
        self.switch_threads(thread, Status::Normal);
        if status == Status::Fresh {
            let function = self.receive(self.stack.top, args, count)?.below(1);
            return self.call_value(function, Coroutine::base_link());
        }
        self.receive(self.stack.base, args, count)?;
        self.jump(1)
    }

    #[inline(always)]
    pub(super) fn switch_threads(&mut self, next: Gc<Coroutine>, status: Status) {
        if next.hook.is_some() || self.thread.hook.is_some() {
            self.heap.interrupt.raise(Interrupt::HOOK);
        }
        self.switch_to(next, status);
    }

    /// Runs a `Yield`.
    #[inline]
    pub fn suspend(&mut self) -> Result<Option<Stop>> {
        if self.thread == self.main_thread {
            return Err(Error::runtime("attempt to yield from outside a coroutine"));
        } else if self.thread.barrier != 0 {
            return Err(Error::runtime("attempt to yield across a C-call boundary"));
        }
        let (first, count) = (self.stack.base, self.stack.top.since(self.stack.base));
        self.stack.top = first;
        self.return_to_resumer(Status::Suspended, first, count)
    }

    pub(super) fn finish_coroutine(&mut self, first: Slot, count: usize) -> Result<Option<Stop>> {
        self.stack.clear();
        self.return_to_resumer(Status::Dead, first, count)
    }

    /// Switches back to the coroutine that resumed this one.
    #[inline(always)]
    pub(super) fn leave_coroutine(&mut self, status: Status) {
        let resumer = self.thread.resumer.take().expect("a running coroutine was resumed");
        self.nesting -= 1;
        self.switch_threads(resumer, status);
    }

    #[inline(always)]
    fn return_to_resumer(&mut self, status: Status, first: Slot, count: usize) -> Result<Option<Stop>> {
        self.leave_coroutine(status);
        if self.receive(self.stack.base, first, count).is_err() {
            let message = self.name("too many results to resume");
            return self.fail_resume(message.into());
        }
        self.jump(1)
    }

    /// Ends the current `Resume` with an error: `resume` returns it, and a wrapped coroutine raises it.
    pub(super) fn fail_resume(&mut self, error: Value) -> Result<Option<Stop>> {
        if self.stack.pc.b == 0 {
            self.stack.base.set(error);
            return self.jump(2);
        }
        Err(match error.as_str().map(Gc::bytes) {
            Some(b"not enough memory") => Error::out_of_memory(),
            Some(message) => Error::library(message),
            None => Error::value(error),
        })
    }
}

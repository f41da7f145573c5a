//! Debug hooks. While one is set, the interpreter runs one instruction at a time and the JIT stays out.
//!
//! Events are found by looking at each instruction before it runs, so the dispatch loop knows nothing of them.

use super::Stop;
use super::fast::closure_at;
use crate::bytecode::Op;
use crate::runtime::{
    Frame, Gc, Hook, HostCall, Instruction, Link, Native, Result, Slot, State, Transfer, Value, Visibility,
};
use crate::stats::Phase;

impl State {
    /// The hook of the running coroutine, unless it is being called.
    #[inline]
    pub(super) fn active_hook(&mut self) -> Option<&mut Hook> {
        self.thread.hook.as_deref_mut().filter(|hook| !hook.running)
    }

    /// Whether the running frame was called, however indirectly, as a hook or a finalizer.
    pub fn is_inside_hook(&self) -> bool {
        self.frames().any(|frame| frame.is_called_as(HostCall::Hook) || frame.is_called_as(HostCall::Finalizer))
    }

    /// Runs one instruction, and the events that go with it.
    pub(super) fn run_hooked(&mut self) -> Result<Stop> {
        let (pc, proto) = (self.stack.pc, closure_at(self.stack.base).proto);
        self.activity.set(Phase::Hooked);
        if self.hooked.1 == 0 {
            self.hooked.0 = self.activity.interpreted().map(|(proto, index)| Instruction::new(proto, index));
        }
        self.hooked.1 += 1;
        self.settle_top();
        match pc.op {
            Op::Enter | Op::EnterVararg => {
                super::step(self)?;
                self.settle_top();
                return self.call_event(pc.a.into()).map(|()| Stop::Paused);
            }
            Op::EnterLibrary => self.call_event(self.stack.top.since(self.stack.base))?,
            _ if proto.visibility == Visibility::Script => self.count_and_line_events()?,
            _ => {}
        }
        let first = self.stack.base.at(pc.a);
        match pc.op {
            Op::Return0 => self.return_event(first, 0)?,
            Op::Return1 => self.return_event(first, 1)?,
            Op::Return => self.return_event(first, self.run_length(first, pc.b))?,
            Op::ReturnTrue => self.return_event(first, self.stack.top.since(first))?,
            Op::Unwind if self.thread.closing.last().is_none_or(|&(open, _)| open < first.since(self.stack.start)) => {
                // The frame must not look as if it could catch an error of the hook.
                self.stack.pc = pc.offset(-1);
                self.return_event(first, 1)?;
                self.stack.pc = pc;
            }
            // A library function that hands its frame to a hidden part of itself is not seen again.
            Op::TailCall
                if first.get().as_closure().is_some_and(|callee| callee.proto.visibility == Visibility::Hidden) =>
            {
                self.return_event(first, 0)?;
            }
            _ => {}
        }
        super::dispatch::count(self, self.stack.base, pc);
        super::step(self)
    }

    /// Runs a native function between its call and return events.
    pub(super) fn run_hooked_native(&mut self, native: Gc<Native>, function: Slot) -> Result<usize> {
        self.stack.base = function.at(1u8);
        self.call_event(self.stack.top.since(self.stack.base))?;
        let count = self.run_native(native, self.stack.base.below(1), self.stack.top)?;
        self.return_event(self.stack.top.below(count), count).map(|()| count)
    }

    fn call_event(&mut self, arguments: usize) -> Result<()> {
        if !self.active_hook().is_some_and(|hook| hook.on_call) {
            return Ok(());
        }
        let is_tail = Frame::call_slot(self.stack.base).link().has(Link::TAIL);
        self.call_hook(if is_tail { "tail call" } else { "call" }, None, (1, arguments))
    }

    /// The running function is about to return `count` values from `first` on.
    pub fn return_event(&mut self, first: Slot, count: usize) -> Result<()> {
        if !self.active_hook().is_some_and(|hook| hook.on_return) {
            return Ok(());
        }
        self.call_hook("return", None, (first.since(self.stack.base) + 1, count))
    }

    fn count_and_line_events(&mut self) -> Result<()> {
        let (proto, frame) = (closure_at(self.stack.base).proto, self.stack.base.since(self.stack.start));
        let index = proto.index_of(self.stack.pc);
        let Some(hook) = self.active_hook() else { return Ok(()) };
        while hook.trail.pop_if(|(other, _)| *other > frame).is_some() {}
        let previous = hook.trail.pop_if(|(other, _)| *other == frame).map_or(index - 1, |(_, previous)| previous);
        hook.trail.push((frame, index));
        if hook.every > 0 {
            hook.countdown -= 1;
            if hook.countdown == 0 {
                hook.countdown = hook.every;
                self.call_hook("count", None, (0, 0))?;
            }
        }
        let lines = &proto.function.lines;
        let is_new = index == 1 || index <= previous || !proto.chunk.stripped && lines[index] != lines[previous];
        if is_new && self.active_hook().is_some_and(|hook| hook.on_line) {
            self.call_hook("line", (!proto.chunk.stripped).then(|| lines[index].into()), (0, 0))?;
        }
        Ok(())
    }

    /// After an error, the hook counts as running until the error is caught.
    fn call_hook(&mut self, event: &str, line: Option<i64>, (first, count): (usize, usize)) -> Result<()> {
        let frame = self.stack.base.since(self.stack.start);
        let is_hidden = self.frames().next().is_some_and(Frame::is_hidden);
        let Some(hook) = self.active_hook().filter(|_| !is_hidden) else { return Ok(()) };
        (hook.running, hook.transfer) = (true, Transfer { frame, first, count });
        let function = hook.function;
        let args: [Value; 2] = [self.name(event).into(), line.into()];
        self.push_call(function, &args)?;
        let results = self.call_as(HostCall::Hook, args.len())?;
        self.stack.top = self.stack.top.below(results);
        if let Some(hook) = &mut self.thread.hook {
            (hook.running, hook.transfer) = (false, Transfer::default());
        }
        Ok(())
    }
}

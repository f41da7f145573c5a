//! Coroutines. Switching from one to another swaps the state's stack, and nothing else.

use super::{Gc, Header, Link, Result, Slot, Stack, State, Value};
use crate::bytecode::{Instr, MULTI, Op};

const FIRST_STACK: usize = 24;
/// The most coroutines that may be resuming one another, together with calls made from Rust.
pub const MAX_NESTING: u32 = 195;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    /// Stopped at a `Yield`.
    Suspended,
    /// Not yet started: its function lies on its stack.
    Fresh,
    Running,
    /// It has resumed another.
    Normal,
    Dead,
}

/// What `debug.sethook` has set.
#[derive(Clone, Debug)]
pub struct Hook {
    pub function: Value,
    pub on_call: bool,
    pub on_return: bool,
    pub on_line: bool,
    /// 0 for none.
    pub every: u32,
    pub countdown: u32,
    pub running: bool,
    pub transfer: Transfer,
    /// For each frame that has run with the hook: its index in the stack, and that of its last instruction.
    pub trail: Vec<(usize, usize)>,
}

/// The values that the event being reported passes into or out of a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Transfer {
    /// The index of the function's frame in the stack, or 0 between events.
    pub frame: usize,
    /// As `debug.getlocal` numbers them.
    pub first: usize,
    pub count: usize,
}

#[repr(C)]
pub struct Coroutine {
    pub header: Header,
    pub status: Status,
    /// While it runs, its stack is in the state and this is a stale copy.
    pub stack: std::mem::ManuallyDrop<Stack>,
    pub resumer: Option<Gc<Coroutine>>,
    /// The index of the lowest frame that cannot be yielded across, or 0.
    pub barrier: usize,
    /// The open `<close>` variables, innermost last: each one's index in the stack, and its value.
    pub closing: Vec<(usize, Value)>,
    /// The error that killed it, until it is closed.
    pub error: Option<Value>,
    pub hook: Option<Box<Hook>>,
}

impl Drop for Coroutine {
    fn drop(&mut self) {
        if self.status != Status::Running {
            // SAFETY: the stack is here and not in the state.
            unsafe { std::mem::ManuallyDrop::drop(&mut self.stack) };
        }
    }
}

impl Coroutine {
    pub(super) fn new(stack: Stack, status: Status) -> Coroutine {
        let stack = std::mem::ManuallyDrop::new(stack);
        Coroutine {
            header: Header::default(),
            status,
            stack,
            resumer: None,
            barrier: 0,
            closing: Vec::new(),
            error: None,
            hook: None,
        }
    }

    /// The link of a coroutine's first frame.
    pub fn base_link() -> Link {
        static SITE: Instr = Instr::new(Op::CoroutineBase, 0, 0, MULTI);
        Link::new(Gc::from_bits(&raw const SITE as u64), 0).with(Link::SPECIAL)
    }
}

impl State {
    pub fn new_coroutine(&mut self, function: Value) -> Result<Gc<Coroutine>> {
        let mut stack = Stack::new(FIRST_STACK)?;
        stack.top.set(function);
        stack.top = stack.top.at(1u8);
        let size = size_of::<Coroutine>() + stack.bytes();
        Ok(self.heap.new_boxed(Coroutine::new(stack, Status::Fresh), size))
    }

    /// The stack of any coroutine.
    pub fn stack_of<'a>(&'a self, thread: &'a Gc<Coroutine>) -> &'a Stack {
        if *thread == self.thread { &self.stack } else { &thread.stack }
    }

    /// Makes `next` the running coroutine, and leaves the current one with `status`.
    #[inline(always)]
    pub fn switch_to(&mut self, mut next: Gc<Coroutine>, status: Status) {
        let mut current = self.thread;
        // SAFETY: each stack has one owner before and after. The copy left in `next` is marked stale by its status.
        unsafe {
            std::ptr::copy_nonoverlapping(&self.stack, &mut *current.stack, 1);
            std::ptr::copy_nonoverlapping(&*next.stack, &mut self.stack, 1);
        }
        (current.status, next.status, self.thread) = (status, Status::Running, next);
        self.heap.remember(current.into());
    }

    /// Pushes `count` values from another stack at `to`, and returns where that now is.
    #[inline(always)]
    pub fn receive(&mut self, to: Slot, from: Slot, count: usize) -> Result<Slot> {
        let to = self.ensure_stack(to, count + 1)?;
        to.copy_from(from, count);
        self.stack.top = to.at(count);
        Ok(to)
    }

    /// Takes the variable in `slot` off the list of open ones, if it is the innermost, and gives its value.
    pub fn take_open_variable(&mut self, slot: Slot) -> Option<Value> {
        let index = slot.since(self.stack.start);
        self.thread.closing.pop_if(|(open, _)| *open == index).map(|(_, value)| value)
    }

    /// Forbids yields until [`Self::allow_yields`] is called for the same frame, or an error leaves it.
    pub fn forbid_yields(&mut self, base: Slot) {
        if self.thread.barrier == 0 {
            self.thread.barrier = base.since(self.stack.start);
        }
    }

    pub fn allow_yields(&mut self, base: Slot) {
        if self.thread.barrier >= base.since(self.stack.start) {
            self.thread.barrier = 0;
        }
    }
}

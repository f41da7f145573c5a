//! The Lua stack. Each coroutine has one, on the heap; the Rust stack holds no Lua frames.
//!
//! A frame is its function followed by its registers. A slot has seven bytes to spare beside its tag, and in the
//! function's slot they hold the *link* to the caller. So a call writes one word, and there is no second stack.
//!
//! ```text
//!   | caller's registers | function + link | R[0] | R[1] | ...
//!                                           ^base
//! ```
//!
//! Every slot below the top holds a valid value, so the collector scans a stack without knowing about frames.

use super::{Error, Fault, Frame, Gc, MAX_NESTING, Pc, Proto, Result, State, Tag, Value};
use crate::bytecode::{Instr, MULTI, Op};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// Slots that are always there beyond the limit: for a metamethod's arguments, a native function's results, and
/// the small frames that a trace inlines.
pub const STACK_SLACK: usize = 24;
pub const MAX_STACK: usize = 1_000_000;
/// What a message handler may use beyond that.
const HANDLER_ROOM: usize = 5_000;
/// What an error comes to when even its message handler cannot run.
pub const HANDLER_FAILURE: &str = "error in error handling";
/// The slots that a stack keeps the use of after an error.
const SHALLOW_STACK: usize = 1024;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawSlot {
    pub bits: u64,
    /// The tag is its lowest byte.
    pub word: u64,
}

/// The address of a slot. It is good until the stack next grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Slot(pub(crate) *mut RawSlot);

impl Slot {
    #[inline(always)]
    pub fn at(self, index: impl Into<usize>) -> Slot {
        Slot(self.0.wrapping_add(index.into()))
    }

    #[inline(always)]
    pub fn below(self, count: usize) -> Slot {
        Slot(self.0.wrapping_sub(count))
    }

    /// The slot `distance` above this one, or below if that is negative.
    #[inline(always)]
    pub fn offset(self, distance: i32) -> Slot {
        Slot(self.0.wrapping_offset(distance as isize))
    }

    /// How many slots it lies above `other`.
    #[inline(always)]
    pub fn since(self, other: Slot) -> usize {
        (self.0 as usize - other.0 as usize) / size_of::<RawSlot>()
    }

    #[inline(always)]
    fn raw(self) -> Gc<RawSlot> {
        Gc::from_bits(self.0 as u64)
    }

    #[inline(always)]
    fn tag_place(self) -> Gc<Tag> {
        Gc::from_bits(self.0 as u64 + 8)
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        *self.tag_place()
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.raw().bits
    }

    #[inline(always)]
    pub fn get(self) -> Value {
        Value::new(self.tag(), self.bits())
    }

    #[inline(always)]
    pub fn set(self, value: impl Into<Value>) {
        let value = value.into();
        self.set_bits(value.bits);
        self.set_tag(value.tag);
    }

    #[inline(always)]
    pub fn set_tag(self, tag: Tag) {
        *self.tag_place() = tag;
    }

    #[inline(always)]
    pub fn set_bits(self, bits: u64) {
        self.raw().bits = bits;
    }

    #[inline(always)]
    pub fn link(self) -> Link {
        Link(self.raw().word & !0xff)
    }

    /// Turns a slot that holds a function with this `tag` into the start of a frame.
    #[inline(always)]
    pub fn set_link(self, tag: Tag, link: Link) {
        self.raw().word = link.0 | tag as u64;
    }

    /// The `count` values from here on.
    #[inline(always)]
    pub fn values(self, count: usize) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone {
        (0..count).map(move |index| self.at(index).get())
    }

    /// Copies `count` values from `source`, which lies above this slot or on another stack.
    #[inline(always)]
    pub fn copy_from(self, source: Slot, count: usize) {
        for index in 0..count {
            self.at(index).set(source.at(index).get());
        }
    }

    /// Sets the slots from here up to `end`, if that is higher, to nil.
    #[inline(always)]
    pub fn clear_to(mut self, end: Slot) {
        while self < end {
            self.set_tag(Tag::Nil);
            self = self.at(1u8);
        }
    }
}

/// How a frame returns: the instruction that called it, and how far its function lies above the caller's base.
///
/// ```text
///   | site, whose low four bits are flags: 48 | offset: 8 | 0: 8 |
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link(pub u64);

impl Link {
    /// A tail call replaced the function that the site called.
    pub const TAIL: u64 = 1 << 16;
    /// The site is not a plain call: it has an operation to finish, or is not in a function at all.
    pub const SPECIAL: u64 = 2 << 16;
    /// A function with `...` has moved its frame above its arguments. The slot below says how many those are, and
    /// the real link lies below them.
    pub const VARARG: Link = Link(4 << 16);
    /// The result is to be negated: `__lt` is standing in for `__le`.
    pub const NEGATE: u64 = 8 << 16;
    /// As an offset, says that the real one is in the slot below.
    pub const FAR: u8 = MULTI;

    #[inline(always)]
    pub fn new(site: Pc, offset: u8) -> Link {
        Link(site.bits() << 16 | u64::from(offset) << 8)
    }

    /// The link of the metamethod of the instruction at `site`, unless that lies too far up the stack.
    pub fn of_metamethod(proto: Gc<Proto>, site: Pc) -> Option<Link> {
        let offset = if site.op == Op::Concat { site.b + site.c } else { proto.live(site) };
        (proto.live(site) != MULTI).then(|| Link::new(site, offset).with(Link::SPECIAL))
    }

    #[inline(always)]
    pub fn with(self, flags: u64) -> Link {
        Link(self.0 | flags)
    }

    #[inline(always)]
    pub fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    #[inline(always)]
    pub fn site(self) -> Pc {
        Gc::from_bits(self.site_address())
    }

    #[inline(always)]
    pub fn site_address(self) -> u64 {
        self.0 >> 16 & !15
    }

    #[inline(always)]
    pub fn offset(self) -> u8 {
        (self.0 >> 8) as u8
    }
}

/// Why Rust called a function. It is the `a` of the `HostCall` that stands for the call's site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostCall {
    Plain,
    Hook,
    /// This and the next call `pcall`, whose frame is not shown.
    Finalizer,
    Protected,
    /// An error has passed this call, and its Rust caller has returned.
    Abandoned,
}

impl HostCall {
    pub fn link(self) -> Link {
        static SITES: [Instr; 5] = [site(0), site(1), site(2), site(3), site(4)];
        const fn site(why: u8) -> Instr {
            Instr::new(Op::HostCall, why, 0, MULTI)
        }
        Link::new(Gc::from_bits(&raw const SITES[self as usize] as u64), Link::FAR).with(Link::SPECIAL)
    }
}

#[repr(C)]
pub struct Stack {
    /// The base of the running frame.
    pub base: Slot,
    /// The end of a native function's values, or of a run of values of unknown length. Otherwise stale.
    pub top: Slot,
    /// The instruction that the running frame is at, as of the last slow path.
    pub pc: Pc,
    /// No frame may reach past this.
    pub limit: Slot,
    pub start: Slot,
    pub(crate) size: usize,
}

impl Stack {
    /// A stack whose bottom frame has nil for its function.
    pub(super) fn new(size: usize) -> Result<Stack> {
        let none = Slot(std::ptr::null_mut());
        let mut stack =
            Stack { base: none, top: none, pc: HostCall::Plain.link().site(), limit: none, start: none, size: 0 };
        stack.resize(size)?;
        stack.start.set_link(Tag::Nil, Link(0));
        stack.clear();
        Ok(stack)
    }

    pub fn clear(&mut self) {
        (self.base, self.top) = (self.bottom(), self.bottom());
    }

    /// The base of the bottom frame.
    #[inline(always)]
    pub fn bottom(&self) -> Slot {
        self.start.at(1u8)
    }

    fn resize(&mut self, size: usize) -> Result<()> {
        // A sampler that interrupts this finds an empty stack.
        let limit = std::mem::replace(&mut self.limit, Slot(std::ptr::null_mut()));
        compiler_fence(SeqCst);
        // SAFETY: `start` is null or came from this call.
        let start =
            Slot(unsafe { libc::realloc(self.start.0.cast(), (size + STACK_SLACK) * size_of::<RawSlot>()) }.cast());
        if start.0.is_null() {
            self.limit = limit;
            return Err(Error::out_of_memory());
        }
        (self.base, self.top) = (start.at(self.base.since(self.start)), start.at(self.top.since(self.start)));
        (self.start, self.size) = (start, size);
        compiler_fence(SeqCst);
        self.limit = start.at(size);
        Ok(())
    }

    /// Takes back the room that a message handler was lent, and most of what the frames that an error has left were
    /// using. The memory stays, but growing into it is checked again.
    pub fn restore_limit(&mut self) {
        self.limit = self.start.at(self.size.min(MAX_STACK).min(2 * self.base.since(self.start) + SHALLOW_STACK));
    }

    /// Gives back most of the memory of a stack that is not running, if it uses little of it.
    pub(super) fn shrink(&mut self) {
        // The frames below the top count on all their registers being there.
        let needed = self.top.max(self.base).since(self.start) + usize::from(u8::MAX);
        if self.size > 4 * needed {
            _ = self.resize(2 * needed);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        (self.size + STACK_SLACK) * size_of::<RawSlot>()
    }

    /// Makes room for `count` slots from `from` on, up to `most` in all. Returns where `from` now is.
    #[cold]
    pub(super) fn grow(&mut self, from: Slot, count: usize, most: usize) -> Result<Slot> {
        let index = from.since(self.start);
        let needed = index.saturating_add(count);
        if needed > most {
            return Err(Error::runtime("stack overflow"));
        }
        let limit = needed.max(2 * self.limit.since(self.start)).min(most);
        if limit > self.size {
            self.resize(limit)?;
        }
        self.limit = self.start.at(limit);
        Ok(self.start.at(index))
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: it came from `realloc`.
        unsafe { libc::free(self.start.0.cast()) };
    }
}

impl State {
    /// Makes room for `count` slots from `from` on, and returns where `from` now is.
    #[inline(always)]
    pub fn ensure_stack(&mut self, from: Slot, count: usize) -> Result<Slot> {
        if count <= MAX_STACK && from.at(count) <= self.stack.limit { Ok(from) } else { self.grow_stack(from, count) }
    }

    #[cold]
    fn grow_stack(&mut self, from: Slot, count: usize) -> Result<Slot> {
        self.need_frame()?;
        let (before, in_handler) = (self.stack.bytes(), self.running_handlers > 0);
        let grown = self.stack.grow(from, count, MAX_STACK + if in_handler { HANDLER_ROOM } else { 0 });
        self.heap.charge(self.stack.bytes().saturating_sub(before));
        if self.nests_too_deep(grown.is_err()) {
            return Err(Error::runtime("C stack overflow"));
        }
        grown.map_err(|error| {
            if before > (MAX_STACK + STACK_SLACK) * 16 && in_handler { self.handler_failure() } else { error }
        })
    }

    /// Library functions written in Lua stand for native ones, and may not nest much deeper. Counting them only as
    /// the stack doubles costs a call nothing. The reference calls metamethods and iterators from C too, so a stack
    /// that `has_overflowed` with those ends in its words.
    fn nests_too_deep(&self, has_overflowed: bool) -> bool {
        let is_from_c = |link: Link| link.has(Link::SPECIAL) || link.site().op == Op::IterCall;
        let is_library = |frame: &Frame| frame.proto().is_some() && !frame.is_lua();
        let latest = self.visible_frames().take(if has_overflowed { 10_000 } else { usize::MAX });
        latest.filter(|frame| is_library(frame) || has_overflowed && is_from_c(frame.link())).count()
            > 2 * MAX_NESTING as usize
    }

    /// Makes room for `count` slots above the frame base before they are needed, unless that would raise an error.
    pub fn grow_ahead(&mut self, count: usize) -> bool {
        let end = self.stack.base.at(count);
        end <= self.stack.limit
            || end.since(self.stack.start) <= MAX_STACK
                && !self.nests_too_deep(false)
                && self.grow_stack(self.stack.base, count).is_ok()
    }

    pub fn handler_failure(&mut self) -> Error {
        Fault::Value(self.name(HANDLER_FAILURE).into()).into()
    }
}

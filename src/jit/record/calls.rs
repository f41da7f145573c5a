//! Calls of Lua functions, and what a function does first.
//!
//! An inlined call builds nothing. Its function, link and arguments are only dirty slots, which reach the stack if
//! the trace is left inside the callee.

use super::runs::Run;
use super::{Decision, Flow, Frame, Halt, Recorder, Sym};
use crate::bytecode::{Family, MULTI, Op};
use crate::interp::Control;
use crate::jit::ir::{Binary, Cond, Ref, Region, Width};
use crate::jit::policy::{CallSite, FunctionInfo, Mark};
use crate::runtime::{Closure, Event, Gc, Link, Proto, Stack, State, Tag, Visibility};
use crate::stats::{Inlining, Observations, Reason};
use std::mem::offset_of;
use std::rc::Rc;

/// A check of the stack asks for this many more slots than it needs, which usually covers the next call too.
pub const STACK_MARGIN: i32 = 12;
pub const STACK_LIMIT: usize = offset_of!(State, stack) + offset_of!(Stack, limit);

impl Recorder<'_> {
    pub(super) fn call_instruction(&mut self) -> Flow {
        let (pc, function) = (self.pc, self.at(self.pc.a));
        let (args, callee) = (self.run_from(function + 1, pc.b), self.slot(function));
        self.call(function, callee, args, Link::new(pc, pc.a))
    }

    pub(super) fn call_metamethod(&mut self, handler: Sym, args: &[Sym], negate: bool) -> Flow {
        let link = Link::of_metamethod(self.frame.function.proto, self.pc).ok_or(Halt::Interpret)?;
        // A library function has finished by the time that a branch or a closing would be recorded.
        let is_simple = !negate && self.pc.op != Op::Close && !matches!(self.pc.op.family(), Family::Branch(_));
        if !(handler.seen.tag == Tag::Function || handler.seen.tag == Tag::Native && is_simple) {
            return Err(Halt::Interpret);
        }
        let link = link.with(if negate { Link::NEGATE } else { 0 });
        self.call(self.at(link.offset()), handler, args.to_vec().into(), link)
    }

    /// Calls `callee` in a frame that starts at the slot `function`. That and `args` need not be there yet.
    pub(super) fn call(&mut self, function: i32, mut callee: Sym, mut args: Run, link: Link) -> Flow {
        if callee.seen.tag == Tag::Native {
            return self.call_native(function, callee, &args, link);
        } else if callee.seen.tag != Tag::Function {
            args.values.insert(0, callee);
            callee = self
                .metamethod(callee, Event::Call)
                .filter(|handler| handler.seen.tag == Tag::Function && args.rest.is_none())
                .ok_or(Halt::Interpret)?;
        }
        let closure: Gc<Closure> = Gc::from_bits(callee.seen.bits);
        let is_tail = self.pc.op == Op::TailCall && callee.seen.is_script_function();
        let target = if is_tail { self.call_slot() } else { Some(function) };
        self.expect_for(callee, Reason::CalleeChanged);
        let proto = self.load(Region::Fixed, Width::U64, callee.bits, offset_of!(Closure, proto));
        let is_known = self.is_constant(callee) || self.b.constant(proto).is_some();
        let info = self.functions.get(&mut self.state.heap, closure.proto);
        let is_generic = !is_known && self.is(Mark::Generic) && !link.has(Link::SPECIAL);
        if is_generic && self.pc.op == Op::TailCall {
            let visibility = self.load(Region::Fixed, Width::U8, proto, offset_of!(Proto, visibility));
            self.guard_with(Cond::Ne.when(is_tail), visibility, Visibility::Library as i64, Reason::CalleeChanged);
        } else if !is_generic {
            let expected = self.constant(closure.proto.into()).bits;
            if closure.proto.closures < 2 || self.is_constant(callee) {
                self.expect_same(callee, Reason::CalleeChanged);
            } else {
                self.guard_about(Some(callee), Cond::Eq, proto, expected, Reason::CalleeChanged);
            }
            self.must_link = !self.decide_inlining(&info, callee, &args.values, is_tail).is_inlined();
        }
        let target = self.abandon_frame(target);
        self.start_frame(target, callee, &args, link, is_tail, info.clone());
        if !is_generic {
            return Ok(());
        }
        let (observations, reason) = (Observations::default(), Inlining::Megamorphic);
        self.decisions.push(Decision { step: self.b.step, callee: info, observations, reason });
        self.pc = closure.proto.pc(0);
        self.jump_to_function(proto, target + 1)
    }

    /// Ends the trace by entering whichever function has the prototype `proto`, with its arguments at `base`.
    pub(super) fn jump_to_function(&mut self, proto: Ref, base: i32) -> Flow {
        self.flush_from(i32::MIN);
        self.top.inspect(|&top| self.store_top(top));
        let first = self.load(Region::Fixed, Width::U64, proto, offset_of!(Proto, code));
        let entry = self.load(Region::Volatile, Width::U64, first, offset_of!(crate::bytecode::Instr, k));
        self.jump(entry, base)
    }

    fn start_frame(
        &mut self,
        slot: i32,
        callee: Sym,
        args: &Run,
        link: Link,
        is_tail: bool,
        function: Rc<FunctionInfo>,
    ) {
        let (word, caller) = if is_tail {
            self.tail_called.push((function.id, callee.seen.bits));
            self.own_loop = self.own_loop.filter(|_| !self.is_in_first_frame());
            let word = self.link_word(slot);
            let caller = self.frame.caller.clone().map(|(link, caller)| (link.with(Link::TAIL), caller));
            (self.b.binary_with(Binary::Or, word, Link::TAIL as i64), caller)
        } else {
            (self.constant_word(link), Some((link, self.frame.clone())))
        };
        self.slots.forget_from(slot);
        self.set_function(slot, callee.bits, word);
        if is_tail || args.rest.is_none() {
            self.put_run(slot + 1, args, MULTI);
        }
        self.frame = Rc::new(Frame { function, base: slot + 1, call_slot: Some(slot), caller });
    }

    fn decide_inlining(&mut self, callee: &Rc<FunctionInfo>, value: Sym, args: &[Sym], is_tail: bool) -> Inlining {
        let closure = Gc::from_bits(value.seen.bits);
        let started = self.plan.is_timed.then(std::time::Instant::now);
        let is_known =
            |arg: Sym| self.is_constant(arg) || arg.seen.tag == Tag::Function && self.b.unmade_fields(arg.bits) > 0;
        // Known closures of one function, such as wrappers of one another, are as good as different functions.
        let is_same = |id: u32, other: u64| id == callee.id && (other == value.seen.bits || !self.is_constant(value));
        let frames =
            self.frame.chain().filter(|frame| is_same(frame.function.id, self.real(frame.base - 1).bits())).count();
        let tail_calls = self.tail_called.iter().filter(|&&(id, other)| is_same(id, other)).count();
        let site = CallSite {
            callee,
            closure,
            known_arguments: args
                .iter()
                .take(64)
                .enumerate()
                .map(|(index, &arg)| u64::from(is_known(arg)) << index)
                .sum(),
            // Inlining a function's tail call of itself would gain nothing over jumping to its start.
            recursion: if is_tail && frames > 0 { 2 } else { (frames + tail_calls) as u32 },
            depth: self.frame.chain().count() as u32,
            has_budget: !self.plan.over_budget && self.b.ir.insts.len() < self.plan.max_length / 2,
        };
        let observations = site.observe(self.state, super::intrinsics::is_intrinsic);
        let reason = site.decide(&observations, self.params);
        self.decisions.push(Decision { step: self.b.step, callee: callee.clone(), observations, reason });
        self.observing_seconds += started.map_or(0.0, |started| started.elapsed().as_secs_f64());
        reason
    }

    /// Guards that the stack reaches the slot `end`.
    pub(super) fn check_stack(&mut self, end: i32) -> Flow {
        if end > self.checked {
            let base = self.address_of(self.frame.base);
            self.check_room(base, 0, end + STACK_MARGIN - self.frame.base)?;
            self.checked = end + STACK_MARGIN;
        }
        Ok(())
    }

    pub(super) fn enter(&mut self) -> Flow {
        let (pc, base, params) = (self.pc, self.frame.base, i32::from(self.pc.a));
        if pc.op == Op::EnterVararg && self.is_open(base, MULTI) {
            return self.enter_open();
        }
        let stays_open = if pc.op == Op::Enter { self.top.is_none() } else { self.is_open(base, MULTI) };
        if stays_open && self.real_length(base) >= params as usize {
            let (top, end) = (self.load_top(), self.address_of(base + params));
            self.guard(Cond::NotBelow, top, end, Reason::CountMismatch);
            self.check_stack(self.at(pc.b))?;
            return if pc.op == Op::Enter { Ok(()) } else { self.check_control_arguments(params) };
        }
        let count = self.fixed_length(base, MULTI) as i32;
        let moved_base = if pc.op == Op::EnterVararg { base + count.max(params) + 2 } else { base };
        self.check_stack(moved_base + i32::from(pc.b))?;
        if pc.op == Op::EnterLibrary {
            return self.check_control_arguments(count);
        }
        self.set_results(base + count, &[], (params - count).max(0) as u8);
        if pc.op == Op::EnterVararg {
            let (closure, args) = (self.slot(base - 1), self.slot_run(base, params as usize));
            let (total, word) = (self.constant(i64::from(count.max(params)).into()), self.constant_word(Link::VARARG));
            self.set_results(base, &[], pc.a);
            self.set_slot(moved_base - 2, total);
            self.set_function(moved_base - 1, closure.bits, word);
            self.set_results(moved_base, &args, pc.a);
            self.frame = Rc::new(Frame { base: moved_base, ..(*self.frame).clone() });
            self.own_loop = self.own_loop.filter(|_| base > 0);
        }
        Ok(())
    }

    fn check_control_arguments(&mut self, count: i32) -> Flow {
        if count < self.pc.a.into() {
            return Err(Halt::Interpret);
        }
        let checked = match Control::ALL[self.pc.c as usize] {
            Control::Xpcall => Some(self.register(1)).filter(|handler| handler.seen.is_function()),
            Control::Resume => Some(self.register(0)).filter(|thread| thread.seen.tag == Tag::Thread),
            _ => return Ok(()),
        };
        let (checked, first) = (checked.ok_or(Halt::Interpret)?, self.register(0));
        self.expect(checked);
        if checked.seen.is_function() {
            self.set_results(self.frame.base, &[checked, first], 2);
        }
        Ok(())
    }
}

//! Calls of library functions that are not intrinsics. Their arguments go to the stack, but no frame is built.

use super::runs::Run;
use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{MULTI, Op};
use crate::jit::helpers;
use crate::jit::ir::{Cond, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Effect, Fault, Gc, Link, Native};
use crate::stats::Reason;
use std::mem::offset_of;

impl Recorder<'_> {
    pub(super) fn call_native(&mut self, function: i32, callee: Sym, args: &Run, link: Link) -> Flow {
        let (native, is_metamethod) = (Gc::<Native>::from_bits(callee.seen.bits), link.has(Link::SPECIAL));
        let wanted = if is_metamethod { 1 } else { self.pc.c };
        let is_generic = self.is(Mark::Generic) && !self.is_constant(callee);
        self.expect_for(callee, Reason::CalleeChanged);
        if !is_generic && (native.count == 0 || super::intrinsics::is_intrinsic(callee.seen)) {
            self.expect_same(callee, Reason::CalleeChanged);
            if args.rest.is_none()
                && !is_metamethod
                && let Some(results) = self.intrinsic(native, &args.values)
            {
                if self.executed.is_none() {
                    self.slots.forget_from(function);
                    self.set_results(function, &results, wanted);
                }
                return Ok(());
            }
        } else if !is_generic && !self.is_constant(callee) {
            let effect = self.load(Region::Fixed, Width::U8, callee.bits, offset_of!(Native, effect));
            self.guard_with(Cond::Eq, effect, native.effect as i64, Reason::CalleeChanged);
        }
        if self.is(Mark::NeedsFrame) {
            return Err(Halt::Interpret);
        }
        self.run_without_frame(function, callee, args, link)?;
        // Those of a generic `for` and of a metamethod are copies, above the live slots.
        if self.pc.op == Op::IterCall || is_metamethod {
            self.set_slot(function, callee);
            self.set_results(function + 1, &args.values, args.values.len() as u8);
        }
        self.flush_from(function);
        let writes = is_generic || native.effect == Effect::Writes;
        let count = args.rest.map_or_else(|| self.b.int(args.values.len() as i64), |(_, count)| count);
        let args = [self.address_of(function), count, self.b.int(wanted.into())];
        self.clobber_from(function);
        let is_done = self.b.call(if writes { &helpers::CALL_WRITER } else { &helpers::CALL_READER }, &args);
        self.guard_with(Cond::Ne, is_done, 0, Reason::LibraryFailed);
        self.top = self.top.filter(|_| wanted != MULTI);
        self.must_poll = writes;
        if is_metamethod && matches!(self.executed, Some(Ok(()))) {
            let result = self.slot(function);
            return self.finish_operation(self.pc, result);
        }
        Ok(())
    }

    /// Makes the real call as a trace would, to find out whether it can.
    fn run_without_frame(&mut self, function: i32, callee: Sym, args: &Run, link: Link) -> Flow {
        let (pc, base, top, slot) = (self.pc, self.state.stack.base, self.state.stack.top, self.real(function));
        let values = std::iter::once(&callee).chain(&args.values);
        values.enumerate().for_each(|(index, value)| slot.at(index).set(value.seen));
        slot.set_link(callee.seen.tag, link);
        let end = if args.rest.is_some() { top } else { slot.at(args.values.len() + 1) };
        self.state.frameless = true;
        let result = self.state.run_native(Gc::from_bits(callee.seen.bits), slot, end);
        self.state.frameless = false;
        self.executed = Some(match result {
            Ok(count) => self.state.leave(self.state.stack.top.below(count), count).map(drop),
            Err(error) if matches!(*error.0, Fault::NeedsFrame) => {
                (self.state.stack.base, self.state.stack.top) = (base, top);
                return Err(Halt::Interpret);
            }
            Err(error) => Err(error),
        });
        crate::interp::count(self.state, base, pc);
        Ok(())
    }
}

//! Calls of library functions that are not intrinsics. Their arguments go to the stack, but no frame is built.

use super::{Flow, Halt, Recorder, Sym};
use crate::bytecode::{MULTI, Op};
use crate::jit::helpers;
use crate::jit::ir::{Cond, Region, Width};
use crate::jit::policy::Mark;
use crate::runtime::{Effect, Fault, Gc, Link, Native};
use crate::stats::Reason;
use std::mem::offset_of;

impl Recorder<'_> {
    pub(super) fn call_native(&mut self, function: i32, callee: Sym, args: &[Sym]) -> Flow {
        let (native, wanted) = (Gc::<Native>::from_bits(callee.seen.bits), self.pc.c);
        let is_generic = self.is(Mark::Generic) && !self.is_constant(callee);
        self.expect_for(callee, Reason::CalleeChanged);
        if !is_generic && (native.count == 0 || super::intrinsics::is_intrinsic(callee.seen)) {
            self.expect_same(callee, Reason::CalleeChanged);
            if let Some(results) = self.intrinsic(native, args) {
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
        self.run_without_frame(function, callee, args)?;
        // Those of a generic `for` are copies, above the live slots.
        if self.pc.op == Op::IterCall {
            self.set_slot(function, callee);
            self.set_results(function + 1, args, 2);
        }
        self.flush_from(function);
        let writes = is_generic || native.effect == Effect::Writes;
        let args = [self.address_of(function), self.b.int(args.len() as i64), self.b.int(wanted.into())];
        self.b.clobber(function * super::slots::SLOT);
        let is_done = self.b.call(if writes { &helpers::CALL_WRITER } else { &helpers::CALL_READER }, &args);
        self.guard_with(Cond::Ne, is_done, 0, Reason::LibraryFailed);
        self.top = self.top.filter(|_| wanted != MULTI);
        self.must_poll = writes;
        Ok(())
    }

    /// Makes the real call as a trace would, to find out whether it can.
    fn run_without_frame(&mut self, function: i32, callee: Sym, args: &[Sym]) -> Flow {
        let (pc, base, top, slot) = (self.pc, self.state.stack.base, self.state.stack.top, self.real(function));
        std::iter::once(&callee).chain(args).enumerate().for_each(|(index, value)| slot.at(index).set(value.seen));
        slot.set_link(callee.seen.tag, Link::new(pc, pc.function_register()));
        self.state.frameless = true;
        let result = self.state.run_native(Gc::from_bits(callee.seen.bits), slot, slot.at(args.len() + 1));
        self.state.frameless = false;
        self.executed = Some(match result {
            Ok(count) => {
                self.state.place_results(slot, self.state.stack.top.below(count), count, pc.c);
                (self.state.stack.base, self.state.stack.pc) = (base, pc.offset(1));
                Ok(())
            }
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

//! `<close>` variables. The list of open ones is kept as the interpreter keeps it, so that an error finds them.

use super::closures::VALUE;
use super::{Flow, Halt, Recorder};
use crate::jit::helpers;
use crate::jit::ir::{Cond, Region};
use crate::runtime::{Cell, Event, Gc, Tag, Value};
use crate::stats::Reason;

impl Recorder<'_> {
    pub(super) fn mark_close(&mut self, register: u8) -> Flow {
        let value = self.register(register);
        self.expect(value);
        if value.seen.is_truthy() {
            self.metamethod(value, Event::Close).ok_or(Halt::Interpret)?;
            let slot = self.address_of(self.at(register));
            self.b.call(&helpers::OPEN_VARIABLE, &[slot, value.tag, value.bits]);
        }
        Ok(())
    }

    pub(super) fn close(&mut self) -> Flow {
        let (mut value, index) = (self.register(self.pc.a), self.at(self.pc.a));
        self.expect(value);
        if value.seen.tag == Tag::Cell {
            value = self.load_value(Region::Volatile, value.bits, VALUE, Gc::<Cell>::from_bits(value.seen.bits).get());
            self.expect(value);
        }
        if !value.seen.is_truthy() || value.seen.tag == Tag::Cursor {
            return Ok(());
        }
        let (handler, nil) = (self.metamethod(value, Event::Close).ok_or(Halt::Interpret)?, self.constant(Value::NIL));
        self.call_metamethod(handler, &[value, nil], false)?;
        let slot = self.address_of(index);
        self.b.call(&helpers::CLOSE_VARIABLE, &[slot]);
        Ok(())
    }

    /// Guards that no variable is open in the slots from `first` on.
    pub(super) fn expect_nothing_to_close(&mut self, first: i32) -> Flow {
        let index = self.real(first).since(self.state.stack.start);
        if self.state.thread.closing.last().is_some_and(|&(open, _)| open >= index) {
            return Err(Halt::Interpret);
        }
        let address = self.address_of(first);
        let is_open = self.b.call(&helpers::HAS_OPEN_VARIABLES, &[address]);
        self.guard_with(Cond::Eq, is_open, 0, Reason::NeedsMetamethod);
        Ok(())
    }
}

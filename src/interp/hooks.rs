//! Debug hooks. While one is set, the interpreter runs one instruction at a time and the JIT stays out.

use super::Stop;
use crate::runtime::{Gc, Native, Result, Slot, State};

impl State {
    /// Runs with the hook of the running coroutine, until there is something for the caller to see to.
    pub(super) fn run_hooked(&mut self) -> Result<Stop> {
        super::dispatch::count(self.stack.base, self.stack.pc);
        super::step(self)
    }

    /// Runs a native function between its call and return events.
    pub(super) fn run_hooked_native(&mut self, native: Gc<Native>, function: Slot) -> Result<usize> {
        self.run_native(native, function, self.stack.top)
    }
}

//! Statistics, for Rust and for scripts.

use super::Vm;
use crate::jit::observe::Watch;
use crate::stats::Report;

impl Vm {
    /// Starts to gather statistics and to tell `watch`'s listener of events, unless that has been started already.
    pub fn watch(&mut self, watch: Watch) {
        self.monitor.borrow_mut().start(&mut self.state, watch);
    }

    /// The statistics so far, if they are being gathered.
    ///
    /// ```
    /// let mut vm = offramp::Vm::new(offramp::Options { statistics: true, ..Default::default() })?;
    /// vm.run("sum", "local sum = 0\nfor i = 1, 1000 do\n  sum = sum + i\nend")?;
    /// let busiest = &vm.stats().unwrap().lines[0];
    /// assert_eq!(busiest.count, 1000);
    /// # Ok::<(), offramp::Error>(())
    /// ```
    pub fn stats(&self) -> Option<Report> {
        self.state.profiles.is_some().then(|| self.monitor.borrow().report(&self.state))
    }

    /// The JIT itself, for tools that look inside it. It may change in any release.
    #[doc(hidden)]
    pub fn jit(&self) -> Option<&crate::jit::Jit> {
        crate::jit::observe::jit_of(&self.state)
    }

    /// Starts all counts and times again from zero. Compiled code stays, so this can end a warm-up.
    pub fn reset_stats(&mut self) {
        self.monitor.borrow_mut().reset(&mut self.state);
    }
}

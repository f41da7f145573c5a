//! How much compiling a program has earned.
//!
//! Compiling a bytecode costs as much as interpreting it several hundred times. A program with a few hot loops gets
//! that back at once, and should not have to wait. One with thousands of lukewarm paths, such as a compiler, would
//! spend longer compiling than running. So the more that has been recorded, the hotter the next place has to be.

use super::Params;

#[derive(Default)]
pub struct Budget {
    recorded: u64,
    /// How often code memory has filled. Each time doubles the thresholds, so that what fits is the hottest.
    pub flushes: u32,
}

impl Budget {
    /// Counts a recording of this many bytecodes.
    pub fn spend(&mut self, bytecodes: usize) {
        /// What any trace costs, however short.
        const OVERHEAD: u64 = 20;
        self.recorded += OVERHEAD + bytecodes as u64;
    }

    /// What a threshold has grown to.
    pub fn scale(&self, threshold: u32, params: &Params) -> u64 {
        let thrift = (1 + self.recorded / u64::from(params.thrift.max(1))).min(params.most_thrift.max(1).into());
        u64::from(threshold).saturating_mul(thrift << self.flushes.min(12)).min(1 << 32)
    }
}

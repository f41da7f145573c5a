//! How much compiling a program has earned.
//!
//! Compiling a bytecode costs as much as interpreting it several hundred times. A program with a few hot loops gets
//! that back at once, and should not have to wait. One with thousands of lukewarm paths, such as a compiler, would
//! spend longer compiling than running. So the more that has been recorded, the hotter the next place has to be.
//!
//! If the program then goes on and on leaving its traces, it has earned more, and the thresholds come down again.

use super::Params;

/// What any trace costs, however short, in bytecodes recorded.
const OVERHEAD: u64 = 20;
/// What a bytecode usually comes to, constants included.
const INSTRUCTIONS_PER_BYTECODE: u64 = 4;
/// With this many exits for each bytecode recorded, the exits have cost clearly more than the compiling.
const EXITS_PER_BYTECODE: u64 = 14;

pub struct Budget {
    recorded: u64,
    exits: u64,
    /// How often code memory has filled. Each time doubles the thresholds, so that what fits is the hottest.
    flushes: u32,
    factor: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { recorded: 0, exits: 0, flushes: 0, factor: 1 }
    }
}

impl Budget {
    /// Counts a recording of this many IR instructions.
    pub fn spend(&mut self, instructions: usize, params: &Params) {
        self.recorded += OVERHEAD + instructions as u64 / INSTRUCTIONS_PER_BYTECODE;
        let thrift = (1 + self.recorded / u64::from(params.thrift.max(1))).min(params.most_thrift.max(1).into());
        self.factor = thrift.min(1 << 16) << self.flushes.min(12);
    }

    /// Counts an exit from a trace.
    #[inline]
    pub fn earn(&mut self) {
        self.exits += 1;
    }

    /// True after about one exit in 64, in no short cycle that a program could fall in step with.
    #[inline]
    pub fn is_time_to_look(&self) -> bool {
        self.exits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58 == 0
    }

    pub fn note_flush(&mut self) {
        self.flushes += 1;
    }

    /// What a threshold has grown to for a place whose every visit has this `weight`.
    #[inline]
    pub fn scale_for(&self, threshold: u32, weight: u8) -> u64 {
        (self.scale(threshold) / u64::from(weight)).max(threshold.into())
    }

    /// What a threshold has grown to.
    #[inline]
    pub fn scale(&self, threshold: u32) -> u64 {
        let has_surplus = self.exits > EXITS_PER_BYTECODE * self.recorded;
        (u64::from(threshold) * if has_surplus { self.factor.div_ceil(5) } else { self.factor }).min(1 << 32)
    }
}

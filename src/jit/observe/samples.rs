//! What the sampler has gathered.
//!
//! A signal handler can neither allocate nor keep a function alive. So a sample starts out *fresh*, with bare
//! addresses, and is settled before the collector next frees anything. Only the functions that were sampled are held
//! on to.

use super::callers::{CodeMap, MAX_DEPTH};
use crate::bytecode::Function;
use crate::runtime::{Gc, Instruction, Proto};
use crate::stats::Phase;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// When there are this many, every other sample is dropped.
pub const CAPACITY: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    pub phase: Phase,
    /// In a trace: the interrupted instruction, or the last byte of the call of a helper.
    pub address: usize,
    pub is_in_helper: bool,
    pub exit: u32,
    pub traces: u32,
    /// Whether the interpreter has run since the last trace, so that the callers are those of its instruction.
    pub has_interpreters_frame: bool,
    pub script: Script,
}

/// The instruction that the interpreter last started, and the calls that lead to the running frame.
#[derive(Clone, Copy)]
pub enum Script {
    /// `sites` is where its own start among those of the samples, and `depth` how many they are.
    Fresh { interpreted: Option<(Gc<Proto>, usize)>, sites: u32, depth: u8 },
    /// Indexes into the `instructions` and the `calls` of the samples.
    Settled { interpreted: Option<usize>, call: Option<u32> },
}

/// A node of the tree of calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub instruction: usize,
    pub outer: Option<u32>,
}

#[derive(Default)]
pub struct Samples {
    pub all: Vec<Sample>,
    pub instructions: Vec<Instruction>,
    pub calls: Vec<Call>,
    /// Present if callers are wanted.
    pub code: Option<CodeMap>,
    sites: Vec<u64>,
    instruction_indexes: FxHashMap<(*const Function, usize), usize>,
    call_indexes: FxHashMap<Call, u32>,
}

impl Samples {
    /// With all the room that the handler will need. Memory that it does not come to is never touched.
    pub fn new(wants_callers: bool) -> Samples {
        let sites = Vec::with_capacity(if wants_callers { CAPACITY * MAX_DEPTH / 2 } else { 0 });
        Samples {
            all: Vec::with_capacity(CAPACITY),
            code: wants_callers.then(CodeMap::default),
            sites,
            ..Samples::default()
        }
    }

    /// Keeps the addresses of a new sample's callers, if they are wanted and there is room.
    pub fn fresh(&mut self, interpreted: Option<(Gc<Proto>, usize)>, sites: impl Iterator<Item = u64>) -> Script {
        let start = self.sites.len();
        if self.sites.capacity() - start >= MAX_DEPTH {
            sites.for_each(|site| self.sites.push(site));
        }
        if let Some(&Sample { script: Script::Fresh { sites, depth, .. }, .. }) = self.all.last()
            && self.sites[sites as usize..][..depth.into()] == self.sites[start..]
        {
            self.sites.truncate(start);
            return Script::Fresh { interpreted, sites, depth };
        }
        Script::Fresh { interpreted, sites: start as u32, depth: (self.sites.len() - start) as u8 }
    }

    /// Merges each pair of samples into one.
    pub fn halve(&mut self) {
        for index in 0..self.all.len() / 2 {
            let (kept, dropped) = (self.all[2 * index], self.all[2 * index + 1]);
            self.all[index] = Sample { seconds: kept.seconds + dropped.seconds, ..kept };
        }
        self.all.truncate(self.all.len() / 2);
    }

    pub fn settle(&mut self) {
        for index in (0..self.all.len()).rev() {
            let Script::Fresh { interpreted, sites, depth } = self.all[index].script else { break };
            let (interpreted, sites) = (interpreted.map(|place| self.hold(place)), sites as usize);
            let call = (sites..sites + usize::from(depth))
                .rfold(None, |outer, at| self.call_at(self.sites[at], outer).or(outer));
            self.all[index].script = Script::Settled { interpreted, call };
        }
        self.sites.clear();
    }

    fn hold(&mut self, (proto, index): (Gc<Proto>, usize)) -> usize {
        *self.instruction_indexes.entry((Rc::as_ptr(&proto.function), index)).or_insert_with(|| {
            self.instructions.push(Instruction::new(proto, index));
            self.instructions.len() - 1
        })
    }

    fn call_at(&mut self, site: u64, outer: Option<u32>) -> Option<u32> {
        let place = self.code.as_mut()?.find(site)?;
        let call = Call { instruction: self.hold(place), outer };
        Some(*self.call_indexes.entry(call).or_insert_with(|| {
            self.calls.push(call);
            self.calls.len() as u32 - 1
        }))
    }

    /// The instructions of a call and of those that lead to it.
    pub fn callers(&self, call: Option<u32>) -> impl Iterator<Item = usize> {
        let at = |index: Option<u32>| index.map(|index| self.calls[index as usize]);
        std::iter::successors(at(call), move |call| at(call.outer)).map(|call| call.instruction)
    }
}

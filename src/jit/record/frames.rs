//! The frames that a trace has entered without building them, and the places where it can be left.

use crate::jit::policy::{Context, FunctionInfo, MAX_CONTEXT};
use crate::runtime::{Link, Pc};
use std::rc::Rc;

/// A frame as the recorder sees it. Slots are counted from the trace's frame base.
#[derive(Clone)]
pub struct Frame {
    pub function: Rc<FunctionInfo>,
    pub base: i32,
    /// The slot with its link. In a function with `...` that the trace started in, it takes a guard to find it.
    pub call_slot: Option<i32>,
    /// Known if the trace made the call, or is a copy for this caller.
    pub caller: Option<(Link, Rc<Frame>)>,
}

impl Frame {
    /// A frame of which only the function is known.
    pub fn alone(function: Rc<FunctionInfo>, base: i32, is_entered: bool) -> Frame {
        let call_slot = (!function.function.is_vararg || !is_entered).then_some(base - 1);
        Frame { function, base, call_slot, caller: None }
    }

    /// This frame and then its callers.
    pub fn chain(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(self), |frame| frame.caller.as_ref().map(|caller| &*caller.1))
    }

    pub fn context(&self) -> Context {
        let level = |frame: &Frame| Some((frame.caller.as_ref()?.0, frame.base - frame.call_slot?));
        self.chain().map_while(level).take(MAX_CONTEXT).collect()
    }

    /// The same frame with its base at `base`, and only `depth` of its callers.
    pub fn moved(&self, base: i32, depth: usize) -> Frame {
        let shift = base - self.base;
        match self.caller.as_ref().filter(|_| depth > 0) {
            Some((link, caller)) => Frame {
                function: self.function.clone(),
                base,
                call_slot: self.call_slot.map(|slot| slot + shift),
                caller: Some((*link, Rc::new(caller.moved(caller.base + shift, depth - 1)))),
            },
            None => Frame::alone(self.function.clone(), base, true),
        }
    }
}

/// One recorded instruction.
#[derive(Clone)]
pub struct Step {
    pub frame: Rc<Frame>,
    pub index: u32,
}

/// Where execution goes on after an exit.
#[derive(Clone)]
pub struct Place {
    pub frame: Rc<Frame>,
    pub pc: Pc,
    /// What the state's top is to be set to.
    pub top: Option<i32>,
    pub checked: i32,
    /// How many of the trace's steps are complete by then.
    pub done: u16,
    /// A call has just returned here, and its results have not yet been padded with nils.
    pub has_raw_results: bool,
}

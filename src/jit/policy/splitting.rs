//! Splitting by caller.
//!
//! A loop in `each(list, f)` is shared by all callers, so it is polymorphic even if each caller always passes the
//! same `f`. No bytecode is cloned to mend that. A place's traces are simply looked up by a *context* too: the chain
//! of calls that led there, as far as the trace that arrives knows it.
//!
//! When a guard on a type, shape or callee turns hot, the real callers are compared with those under which the
//! trace was recorded. The first level at which they differ is how deep that function's contexts have to go.

use super::{FunctionInfo, Params};
use crate::runtime::{Link, State};
use crate::stats::Refusal;
use std::rc::Rc;

pub const MAX_CONTEXT: usize = 5;
/// Even the smallest program may copy this many bytecodes.
const MIN_BUDGET: u64 = 2000;

/// Innermost first: each frame's link, and how far its base lies above the slot that holds the link.
pub type Context = Vec<(Link, i32)>;

/// The call sites above the frame of `function` that is running, or that is nearest to it.
pub fn real_callers(state: &State, function: &FunctionInfo) -> Vec<(Link, bool)> {
    let frames = state.frames().take(32).skip_while(|frame| frame.proto() != Some(function.proto));
    frames.take(MAX_CONTEXT).map(|frame| (frame.link(), frame.caller().proto() == Some(function.proto))).collect()
}

#[derive(Default)]
pub struct Splitting {
    /// In bytecodes, like the budget.
    pub used: u64,
    pub forced: Vec<Rc<FunctionInfo>>,
    pub refusals: Vec<(Rc<FunctionInfo>, Refusal)>,
}

impl Splitting {
    pub fn budget(state: &State, params: &Params) -> u64 {
        (state.bytecodes_loaded * u64::from(params.split_growth) / 100)
            .max(MIN_BUDGET.min(40 * u64::from(params.split_growth)))
    }

    /// Considers a function that has turned polymorphic, whose trace was recorded under the callers `recorded`.
    /// Says whether its contexts now go deeper.
    pub fn consider(
        &mut self,
        state: &State,
        params: &Params,
        function: &Rc<FunctionInfo>,
        recorded: &[(Link, bool)],
    ) -> bool {
        let callers = real_callers(state, function);
        let refusal = match callers.iter().zip(recorded).position(|(now, then)| now.0.site() != then.0.site()) {
            None => Refusal::NotPossible,
            Some(level) if level < function.split_depth.get().into() => return false,
            Some(level) if callers[..=level].iter().chain(&recorded[..=level]).any(|caller| caller.1) => {
                Refusal::Recursive
            }
            Some(_) if function.function.code.len() > params.split_size as usize => Refusal::TooBig,
            Some(_) if self.used >= Splitting::budget(state, params) => Refusal::OutOfBudget,
            Some(level) => {
                function.split_depth.set(level as u8 + 1);
                return true;
            }
        };
        self.refuse(function, refusal);
        false
    }

    pub fn refuse(&mut self, function: &Rc<FunctionInfo>, refusal: Refusal) {
        if !self.refusals.iter().rev().take(64).any(|(other, why)| other.id == function.id && *why == refusal) {
            self.refusals.push((function.clone(), refusal));
        }
    }
}

//! Statistics, for Rust and for scripts.

use super::{Value, Vm};
use crate::jit::observe::{Monitor, Watch, with_jit};
use crate::jit::policy::MAX_CONTEXT;
use crate::runtime::{Effect, Error, Interrupt, NativeFn, Result, State};
use crate::stats::Report;
use crate::stdlib;
use serde_json::Value as Json;
use std::cell::RefCell;
use std::rc::Rc;

type Shared = Rc<RefCell<Monitor>>;

const FUNCTIONS: [(&str, NativeFn); 3] =
    [("offramp.stats", stats), ("offramp.reset_stats", reset_stats), ("offramp.split", split)];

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
        self.monitor.borrow().report(&self.state)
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

/// Makes `require "offramp"` work.
pub(super) fn offer_module(state: &mut State, monitor: Shared) -> Result<()> {
    let holder = state.new_userdata(monitor);
    let loader = state.new_native("offramp", Effect::Writes, open, &[holder.into()]);
    stdlib::offer(state, "offramp", loader.into())
}

/// The running function's upvalue. Asking for a frame makes sure that no trace is in progress.
fn monitor(state: &mut State) -> Result<Shared> {
    state.need_frame()?;
    let holder = state.callee().upvalue(0).as_userdata();
    let monitor = holder.and_then(|holder| holder.data.downcast_ref::<Shared>().cloned());
    monitor.ok_or_else(|| Error::library("the function's upvalue was replaced"))
}

fn open(state: &mut State) -> Result<usize> {
    monitor(state)?.borrow_mut().start(state, Watch::default());
    // This makes the interpreter choose its loop again.
    state.heap.interrupt.raise(Interrupt::HOOK);
    let (module, holder) = (state.new_table(FUNCTIONS.len(), 0), *state.callee().upvalue(0));
    for (name, function) in FUNCTIONS {
        let native = state.new_native(name, Effect::Writes, function, &[holder]);
        state.set_field(module, name.trim_start_matches("offramp."), native)?;
    }
    state.give(module)
}

fn from_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or(0.0).into(), Value::Integer),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::list(items.into_iter().map(from_json)),
        Json::Object(map) => Value::Table(map.into_iter().map(|(key, value)| (key.into(), from_json(value))).collect()),
    }
}

fn stats(state: &mut State) -> Result<usize> {
    let report = monitor(state)?.borrow().report(state);
    let table = from_json(serde_json::to_value(report).expect("a report has only string keys")).to_lua(state)?;
    state.give(table)
}

fn reset_stats(state: &mut State) -> Result<usize> {
    monitor(state)?.borrow_mut().reset(state);
    Ok(0)
}

/// `split(f [, depth])` gives `f` a copy for each caller. It says whether there is a JIT that splits.
fn split(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let closure = state.arg(1).as_closure().filter(|_| state.arg(1).is_script_function());
    let closure = closure.ok_or_else(|| Error::argument(1, "Lua function expected"))?;
    let depth = u8::try_from(state.opt_int(2, 1)?).ok().filter(|&depth| (1..=MAX_CONTEXT).contains(&depth.into()));
    let depth = depth.ok_or_else(|| Error::argument(2, format!("depth must be from 1 to {MAX_CONTEXT}")))?;
    let is_split = with_jit(state, |jit, state| jit.force_split(state, closure.proto, depth));
    state.give(is_split == Some(true))
}

//! The coroutine library. Switching is the interpreter's work: see [`Control`].

use super::{Entry, module};
use crate::interp::Control;
use crate::runtime::Effect::Reads;
use crate::runtime::{Coroutine, Error, Gc, Result, State, Status};

const FUNCTIONS: &[Entry] = &[
    ("coroutine.close", Reads, close),
    ("coroutine.create", Reads, create),
    ("coroutine.isyieldable", Reads, isyieldable),
    ("coroutine.running", Reads, running),
    ("coroutine.status", Reads, status),
    ("coroutine.wrap", Reads, wrap),
];

pub fn open(state: &mut State) -> Result<()> {
    let library = module(state, "coroutine", FUNCTIONS)?;
    [("resume", Control::Resume), ("yield", Control::Yield)].into_iter().try_for_each(|(name, control)| {
        let function = state.control(control);
        state.set_field(library, name, function)
    })
}

fn check_thread(state: &mut State) -> Result<Gc<Coroutine>> {
    state.arg(1).as_thread().ok_or_else(|| state.type_error(1, "thread"))
}

fn new_thread(state: &mut State) -> Result<Gc<Coroutine>> {
    let function = state.check_function(1)?;
    state.new_coroutine(function)
}

fn create(state: &mut State) -> Result<usize> {
    let thread = new_thread(state)?;
    state.give(thread)
}

fn wrap(state: &mut State) -> Result<usize> {
    let function = new_thread(state).map(|thread| state.wrap_coroutine(thread))?;
    state.give(function)
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Suspended | Status::Fresh => "suspended",
        Status::Running => "running",
        Status::Normal => "normal",
        Status::Dead => "dead",
    }
}

fn status(state: &mut State) -> Result<usize> {
    let name = check_thread(state).map(|thread| state.name(status_name(thread.status)))?;
    state.give(name)
}

fn running(state: &mut State) -> Result<usize> {
    state.give_all([state.thread.into(), (state.thread == state.main_thread).into()])
}

fn isyieldable(state: &mut State) -> Result<usize> {
    let thread = if state.arg_count == 0 { state.thread } else { check_thread(state)? };
    state.give(thread != state.main_thread && thread.barrier == 0)
}

fn close(state: &mut State) -> Result<usize> {
    let thread = check_thread(state)?;
    if let Status::Running | Status::Normal = thread.status {
        return Err(Error::library(format!("cannot close a {} coroutine", status_name(thread.status))));
    }
    match state.close_coroutine(thread)? {
        Some(error) => state.give_all([false.into(), error]),
        None => state.give(true),
    }
}

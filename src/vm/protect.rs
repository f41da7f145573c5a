//! Calling Lua with nothing below the call, so that whatever happens the stack ends up empty again.

use super::{Error, Result, Vm};
use crate::interp::Control;
use crate::runtime::{self, Effect, Event, State, Status, Value};
use crate::stdlib;

impl Vm {
    /// Calls `function`. The results last until Lua code next runs.
    pub(crate) fn call_raw(&mut self, function: Value, args: &[Value]) -> Result<Vec<Value>> {
        let mut results = self.attempt(|state| call_with_traceback(state, function, args))?;
        match results.remove(0).is_truthy() {
            true => Ok(results),
            false => Err(Error::runtime(&describe(&mut self.state, results[0]))),
        }
    }

    /// Does `work` on the state, and turns its error into one of the API's.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut State) -> runtime::Result<T>) -> Result<T> {
        let mut result = self.attempt_once(work);
        if let Err(Error::Exit { close: true, .. }) = result {
            result = self.clean_up(State::close_variables).and(result);
        }
        self.state.thread.closing.clear();
        self.state.thread.error = None;
        let _ = self.state.console.output.flush();
        result
    }

    /// Runs the finalizers that are left. It fails if one of them calls `os.exit`.
    pub(crate) fn finalize(&mut self) -> Result<()> {
        self.state.finalize_all();
        self.clean_up(State::run_finalizers)
    }

    /// Does work that calls handlers one by one, and takes it up again if one exits but still wants the rest to run.
    fn clean_up(&mut self, work: fn(&mut State) -> runtime::Result<()>) -> Result<()> {
        let mut last_exit = Ok(());
        loop {
            match self.attempt_once(work) {
                exit @ Err(Error::Exit { close: true, .. }) => last_exit = exit,
                result => return result.and(last_exit),
            }
        }
    }

    fn attempt_once<T>(&mut self, work: impl FnOnce(&mut State) -> runtime::Result<T>) -> Result<T> {
        let state = &mut *self.state;
        let result = work(state).map_err(|error| match error.exit_status() {
            Some((status, close)) => Error::Exit { status, close },
            None => {
                let error = state.error_value(error);
                Error::runtime(&describe(state, error))
            }
        });
        result.inspect_err(|_| abandon_calls(state))
    }
}

/// Returns what `xpcall` would.
fn call_with_traceback(state: &mut State, function: Value, args: &[Value]) -> runtime::Result<Vec<Value>> {
    // No library holds this copy of `xpcall`, so tracebacks end in a nameless function, as the reference's do.
    let xpcall = state.control(Control::Xpcall).proto;
    let xpcall = state.new_closure(xpcall, |state, _| state.new_cell(Value::NIL));
    let handler = state.new_native("message handler", Effect::Writes, add_traceback, &[]);
    state.reserve(args.len() + 3, "too many arguments")?;
    [xpcall.into(), function, handler.into()].iter().chain(args).for_each(|&value| state.push(value));
    let count = state.call(args.len() + 2)?;
    state.stack.top = state.stack.top.below(count);
    Ok(state.stack.top.values(count).collect())
}

/// The message handler. An error object that can describe itself does, and gets no traceback.
fn add_traceback(state: &mut State) -> runtime::Result<usize> {
    let error = state.arg(1);
    let to_string = state.metamethod(error, Event::ToString);
    if state.to_str(error).is_none()
        && !to_string.is_nil()
        && let Some(message) = state.call_once(to_string, &[error])?.as_str()
    {
        return state.give(message);
    }
    let message = describe(state, error);
    let text = stdlib::traceback(state, state.thread, Some(&message), 1);
    let text = state.new_string(&text)?;
    state.give(text)
}

fn describe(state: &mut State, error: Value) -> Vec<u8> {
    match state.to_str(error) {
        Some(message) => message.bytes().to_vec(),
        None => format!("(error object is a {} value)", error.type_name()).into(),
    }
}

/// Forgets the calls and resumes that `os.exit` left unfinished.
fn abandon_calls(state: &mut State) {
    while let Some(resumer) = state.thread.resumer.take() {
        state.stack.clear();
        state.switch_to(resumer, Status::Dead);
    }
    state.stack.clear();
    state.stack.restore_limit();
    (state.nesting, state.running_handlers, state.thread.barrier) = (0, 0, 0);
}

//! The debug library. Unlike the reference's, it cannot be used to crash the process.

mod info;
mod variables;

use super::{Entry, load_chunk, module, registry_table, to_string};
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Coroutine, Frame, Gc, Hook, Interrupt, MAX_NESTING, Result, State, Transfer, Value};
use std::io::BufRead;

const FUNCTIONS: &[Entry] = &[
    ("debug.debug", Writes, debug),
    ("debug.gethook", Reads, gethook),
    ("debug.getinfo", Reads, info::getinfo),
    ("debug.getlocal", Reads, variables::getlocal),
    ("debug.getmetatable", Writes, getmetatable),
    ("debug.getregistry", Reads, |state| state.give(state.registry)),
    ("debug.getupvalue", Reads, variables::getupvalue),
    ("debug.getuservalue", Reads, getuservalue),
    ("debug.setcstacklimit", Reads, |state| state.check_int(1).and_then(|_| state.give(i64::from(MAX_NESTING)))),
    ("debug.sethook", Writes, sethook),
    ("debug.setlocal", Writes, variables::setlocal),
    ("debug.setmetatable", Writes, setmetatable),
    ("debug.setupvalue", Writes, variables::setupvalue),
    ("debug.setuservalue", Reads, setuservalue),
    ("debug.traceback", Reads, traceback),
    ("debug.upvalueid", Reads, variables::upvalueid),
    ("debug.upvaluejoin", Writes, variables::upvaluejoin),
];

pub fn open(state: &mut State) -> Result<()> {
    let well_known = [state.main_thread.into(), state.globals.into()];
    state.registry.set_list(&mut state.heap, 1, well_known.into_iter())?;
    module(state, "debug", FUNCTIONS).map(drop)
}

/// The coroutine that a function is to look at, and the index of its first other argument.
fn optional_thread(state: &State) -> (Gc<Coroutine>, usize) {
    state.arg(1).as_thread().map_or((state.thread, 1), |thread| (thread, 2))
}

fn frame_at(state: &State, thread: Gc<Coroutine>, level: i64) -> Result<Option<Frame>> {
    state.need_frame()?;
    Ok(usize::try_from(level).ok().and_then(|level| state.stack_of(&thread).visible_frames().nth(level)))
}

/// The event that a hook is being told of, if it happened in `frame`.
fn event_in(state: &State, thread: Gc<Coroutine>, frame: Frame) -> Option<Transfer> {
    let transfer = thread.hook.as_ref()?.transfer;
    (transfer.frame == frame.base.since(state.stack_of(&thread).start)).then_some(transfer)
}

fn getmetatable(state: &mut State) -> Result<usize> {
    let metatable = state.check_any(1).and_then(|value| state.metatable(value))?;
    state.give(metatable)
}

fn setmetatable(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let (value, metatable) = (state.arg(1), super::base::check_metatable(state)?);
    state.set_metatable(value, metatable)?;
    state.give(value)
}

/// No userdata has user values, so this and [`setuservalue`] always fail.
fn getuservalue(state: &mut State) -> Result<usize> {
    state.opt_int(2, 1)?;
    state.give(Value::NIL)
}

fn setuservalue(state: &mut State) -> Result<usize> {
    state.opt_int(3, 1)?;
    state.arg(1).as_userdata().ok_or_else(|| state.type_error(1, "userdata"))?;
    state.check_any(2)?;
    state.give(Value::NIL)
}

fn traceback(state: &mut State) -> Result<usize> {
    let (thread, first) = optional_thread(state);
    let message = state.to_str(state.arg(first));
    if message.is_none() && !state.arg(first).is_nil() {
        return state.give(state.arg(first));
    }
    state.need_frame()?;
    let level = state.opt_int(first + 1, (thread == state.thread).into())?;
    let text = super::traceback(state, thread, message.map(Gc::bytes), level.try_into().unwrap_or(usize::MAX));
    state.new_string(&text).and_then(|text| state.give(text))
}

fn sethook(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let (mut thread, first) = optional_thread(state);
    let hook = if state.arg(first).is_nil() { None } else { check_hook(state, first)? };
    list_hook(state, thread, state.arg(first))?;
    let old = std::mem::replace(&mut thread.hook, hook.map(Box::new));
    state.heap.remember(thread.into());
    state.heap.interrupt.raise(Interrupt::HOOK);
    let is_current = thread == state.thread;
    match (old, &mut thread.hook) {
        (Some(old), Some(new)) => (new.running, new.transfer, new.trail) = (old.running, old.transfer, old.trail),
        (None, Some(new)) if is_current => {
            new.running = state.is_inside_hook();
            // This call began without a hook, so the interpreter will not report its end.
            state.return_event(state.stack.top, 0)?;
        }
        _ => {}
    }
    Ok(0)
}

/// The hook that the arguments from `first` on describe, unless they ask for no event.
fn check_hook(state: &mut State, first: usize) -> Result<Option<Hook>> {
    let (mask, function) = (state.check_str(first + 1)?.bytes(), state.check_function(first)?);
    let every = (state.opt_int(first + 2, 0)? as i32).max(0) as u32;
    let [on_call, on_return, on_line] = [b'c', b'r', b'l'].map(|letter| mask.contains(&letter));
    let (transfer, trail) = Default::default();
    let hook = Hook { function, on_call, on_return, on_line, every, countdown: every, running: false, transfer, trail };
    Ok((on_call || on_return || on_line || every > 0).then_some(hook))
}

/// Debuggers find the hooks of all coroutines in a weak table in the registry.
fn list_hook(state: &mut State, thread: Gc<Coroutine>, function: Value) -> Result<()> {
    let (hooks, weak_keys) = (registry_table(state, "_HOOKKEY")?, state.name("k"));
    state.set_field(hooks, "__mode", weak_keys)?;
    state.set_metatable(hooks.into(), hooks.into())?;
    state.raw_set(hooks, thread.into(), function)
}

fn gethook(state: &mut State) -> Result<usize> {
    let (thread, _) = optional_thread(state);
    let Some(hook) = &thread.hook else { return state.give(Value::NIL) };
    let letters = [(hook.on_call, b'c'), (hook.on_return, b'r'), (hook.on_line, b'l')];
    let mask = state.name(Vec::from_iter(letters.into_iter().filter_map(|(set, letter)| set.then_some(letter))));
    state.give_all([hook.function, mask.into(), i64::from(hook.every).into()])
}

/// Runs lines from standard input, until one says `cont`.
fn debug(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    loop {
        state.console.complain(b"lua_debug> ");
        let mut line = Vec::new();
        if !state.console.input.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) || line == b"cont\n" {
            return Ok(0);
        }
        let message = match load_chunk(state, line.into(), b"=(debug command)", b"bt", state.globals.into())? {
            Ok(command) => match state.try_call(command.into(), &[])? {
                Ok(_) => continue,
                Err(error) => to_string(state, error)?.bytes().to_vec(),
            },
            Err(message) => message,
        };
        state.console.complain(&[&message[..], b"\n"].concat());
    }
}

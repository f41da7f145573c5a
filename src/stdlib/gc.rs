//! `collectgarbage`.
//!
//! The collector has no increments. In incremental mode a step earns credit instead, and the step that has earned
//! enough runs a whole collection. The tuning parameters are remembered, and steer nothing.

use crate::runtime::{Collection, Effect, Error, Result, State, Value};

/// The function's upvalues.
const PAUSE: usize = 0;
const MULTIPLIER: usize = 1;
const CREDIT: usize = 2;

/// The bytes of heap that a step pays for, and that each kilobyte of its argument adds.
const BASIC_STEP: i64 = 64 * 1024;
const STEP_PER_KILOBYTE: i64 = 4 * 1024;

pub fn open(state: &mut State) -> Result<()> {
    let function = state.new_native("collectgarbage", Effect::Reads, collectgarbage, &[200, 100, 0].map(Value::from));
    state.set_field(state.globals, function.name, function)
}

fn collectgarbage(state: &mut State) -> Result<usize> {
    let option = state.opt_str(1)?.map_or(&b"collect"[..], |option| option.bytes());
    if option != b"count" {
        state.need_frame()?;
    }
    let action: fn(&mut State, &[u8]) -> Result<Value> = match option {
        b"collect" => |state, _| collect(state, Collection::Major).map(|()| 0.into()),
        b"count" => |state, _| Ok((state.heap.bytes() as f64 / 1024.0).into()),
        b"step" => |state, _| step(state).map(Value::from),
        b"isrunning" => |state, _| Ok(state.heap.pace.running.into()),
        b"stop" | b"restart" => |state, option| {
            state.heap.pace.running = option == b"restart";
            Ok(0.into())
        },
        b"setpause" => |state, _| set_parameter(state, PAUSE),
        b"setstepmul" => |state, _| set_parameter(state, MULTIPLIER),
        b"generational" | b"incremental" => |state, option| set_mode(state, option == b"generational"),
        _ => return Err(Error::argument(1, [b"invalid option '", option, b"'"].concat())),
    };
    let result = if state.finalizers.running { Value::NIL } else { action(state, option)? };
    state.give(result)
}

fn collect(state: &mut State, collection: Collection) -> Result<()> {
    state.collect(collection);
    state.run_finalizers()
}

/// Says whether the step finished a collection.
fn step(state: &mut State) -> Result<bool> {
    let (kilobytes, mut credit) = (state.opt_int(2, 0)?.clamp(0, i32::MAX.into()), state.callee().upvalue(CREDIT));
    let earned = credit.as_int().unwrap_or(0) + BASIC_STEP + kilobytes * STEP_PER_KILOBYTE;
    let is_paid = earned as usize >= state.heap.bytes();
    let finishes = is_paid || state.heap.pace.generational;
    *credit = if finishes { 0 } else { earned }.into();
    if finishes {
        collect(state, if is_paid && kilobytes > 0 { Collection::Major } else { state.due_collection() })?;
    }
    Ok(finishes)
}

/// Returns the old value. The reference keeps these in steps of four.
fn set_parameter(state: &mut State, parameter: usize) -> Result<Value> {
    let value = (state.opt_int(2, 0)? / 4) as u8;
    Ok(std::mem::replace(&mut state.callee().upvalue(parameter), (i64::from(value) * 4).into()))
}

/// Returns the name of the old mode.
fn set_mode(state: &mut State, generational: bool) -> Result<Value> {
    for (index, parameter) in [(2, PAUSE), (3, MULTIPLIER)] {
        let value = state.opt_int(index, 0)?;
        if value != 0 && !generational {
            *state.callee().upvalue(parameter) = value.into();
        }
    }
    let was_generational = std::mem::replace(&mut state.heap.pace.generational, generational);
    if generational && !was_generational {
        collect(state, Collection::Major)?;
    }
    Ok(state.name(if was_generational { "generational" } else { "incremental" }).into())
}

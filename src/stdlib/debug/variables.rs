//! The debug library's view of locals and upvalues.
//!
//! Cells are looked through, and the runtime's own values read as nil. A write to a place whose contents the
//! interpreter or a library function relies on is accepted and has no effect.

use super::{event_in, frame_at, optional_thread};
use crate::bytecode::{Local, StringId};
use crate::runtime::{Closure, Coroutine, Error, Frame, Gc, Proto, Result, Slot, State, Tag, Value};

/// What a script may see of a value on a stack.
fn shown(value: Value) -> Value {
    let value = value.as_cell().map_or(value, Gc::get);
    if Tag::VISIBLE.contains(&value.tag) && !value.is_hidden_function() { value } else { Value::NIL }
}

fn name_in(proto: &Proto, name: StringId) -> Option<&[u8]> {
    (!proto.chunk.stripped).then(|| &proto.chunk.strings[name as usize])
}

/// A local variable, a value of `...` or a temporary.
struct Variable {
    name: Vec<u8>,
    /// Unless it holds nothing at the moment.
    slot: Option<Slot>,
    access: Access,
}

enum Access {
    ReadOnly,
    Direct,
    /// It is this captured variable of this function.
    Cell(Gc<Proto>, usize),
}

/// Finds the variable that arguments `first` and the next name by its level and its number.
fn find_variable(state: &mut State, thread: Gc<Coroutine>, first: usize) -> Result<Option<Variable>> {
    let (level, number) = (state.check_int(first)?, state.check_int(first + 1)?);
    let frame = frame_at(state, thread, level)?.ok_or_else(|| Error::argument(first, "level out of range"))?;
    let (index, proto) = ((number.unsigned_abs() as usize).wrapping_sub(1), frame.function().script_proto());
    let slot = (index < frame.end.since(frame.base)).then(|| frame.base.at(index));
    let variable = |name: &[u8], slot, access| Some(Variable { name: name.to_vec(), slot, access });
    Ok(match proto {
        // The locals of a library function that is written in Lua are its own business.
        None if frame.proto().is_some_and(|proto| !proto.function.locals.is_empty()) => None,
        None if number > 0 && slot.is_some() => variable(b"(C temporary)", slot, Access::ReadOnly),
        Some(proto) if number < 0 => {
            let (values, count) = Frame::varargs(frame.base, proto.function.params.into());
            (index < count).then(|| variable(b"(vararg)", Some(values.at(index)), Access::Direct)).flatten()
        }
        // Seen from a hook, a frame also has the registers that it is not using yet.
        Some(proto)
            if slot.is_some()
                || index < proto.function.frame_size.into() && event_in(state, thread, frame).is_some() =>
        {
            let pc = proto.index_of(frame.pc) as u32;
            let in_scope =
                |local: &&Local| usize::from(local.register) == index && (local.start..local.end).contains(&pc);
            let local = proto.function.locals.iter().find(in_scope);
            let position = frame.base.since(state.stack_of(&thread).start) + index;
            let access = match slot.filter(|_| thread.closing.iter().all(|&(open, _)| open != position)) {
                Some(slot) => access_to(proto, local, slot.tag()),
                None => Access::ReadOnly,
            };
            variable(local.and_then(|local| name_in(&proto, local.name)).unwrap_or(b"(temporary)"), slot, access)
        }
        _ => None,
    })
}

/// How a register that holds a value with this `tag` may be written.
fn access_to(proto: Gc<Proto>, local: Option<&Local>, tag: Tag) -> Access {
    match local {
        Some(&Local { captured: Some(index), .. }) if tag == Tag::Cell => Access::Cell(proto, index as usize),
        Some(local) if proto.chunk.strings[local.name as usize] != *b"(for state)" => Access::Direct,
        None if tag <= Tag::Float || tag == Tag::Str => Access::Direct,
        _ => Access::ReadOnly,
    }
}

pub fn getlocal(state: &mut State) -> Result<usize> {
    let (thread, first) = optional_thread(state);
    let index = state.check_int(first + 1)?.wrapping_sub(1) as usize;
    if state.arg(first).is_function() {
        let proto = state.arg(first).script_proto().filter(|proto| index < proto.function.params.into());
        let name = proto.as_ref().and_then(|proto| name_in(proto, proto.function.locals[index].name));
        let name = name.map(|name| state.new_string(name)).transpose()?;
        return state.give(name);
    }
    let Some(Variable { name, slot, .. }) = find_variable(state, thread, first)? else { return state.give(Value::NIL) };
    let name = state.new_string(&name)?;
    state.give_all([name.into(), slot.map(|slot| shown(slot.get())).into()])
}

pub fn setlocal(state: &mut State) -> Result<usize> {
    let (thread, first) = optional_thread(state);
    let (variable, value) = (find_variable(state, thread, first)?, state.check_any(first + 2)?);
    let Some(Variable { name, slot, access }) = variable else { return state.give(Value::NIL) };
    match (access, slot) {
        (Access::Cell(proto, index), Some(slot)) => {
            state.set_cell(&proto.captured[index], Gc::from_bits(slot.bits()), value);
        }
        (Access::Direct, Some(slot)) => {
            slot.set(value);
            state.heap.remember(thread.into());
        }
        _ => {}
    }
    state.new_string(&name).and_then(|name| state.give(name))
}

/// A library function written in Lua shows none.
pub fn upvalue_count(function: Value) -> usize {
    let of_native = function.as_native().map(|native| native.count.into());
    of_native.or(function.script_proto().map(|proto| proto.upvalues.len())).unwrap_or(0)
}

/// The function in argument `first`, and the index of the upvalue that the next argument numbers, if it has one.
fn check_upvalue(state: &mut State, first: usize) -> Result<Option<(Value, usize)>> {
    let (index, function) = (state.check_int(first + 1)?.wrapping_sub(1) as usize, state.check_function(first)?);
    Ok((index < upvalue_count(function)).then_some((function, index)))
}

fn upvalue_name(state: &mut State, function: Value, index: usize) -> Result<Value> {
    let Some(proto) = function.script_proto() else { return Ok(state.name("").into()) };
    state.new_string(name_in(&proto, proto.function.upvalues[index].name).unwrap_or(b"(no name)")).map(Value::from)
}

/// The value of an upvalue, and an address that stands for the variable.
fn read_upvalue(function: Value, index: usize) -> (Value, u64) {
    let place = function.as_native().map(|native| native.upvalue(index));
    place.map(|place| (*place, place.bits())).unwrap_or_else(|| {
        let cell = *Gc::<Closure>::from_bits(function.bits).upvalue(index);
        (cell.get(), cell.bits())
    })
}

pub fn getupvalue(state: &mut State) -> Result<usize> {
    let Some((function, index)) = check_upvalue(state, 1)? else { return Ok(0) };
    let name = upvalue_name(state, function, index)?;
    let value = shown(read_upvalue(function, index).0);
    state.give_all([name, value])
}

pub fn setupvalue(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let value = state.check_any(3)?;
    let Some((function, index)) = check_upvalue(state, 1)? else { return Ok(0) };
    if let Some(closure) = function.as_closure() {
        state.set_cell(&closure.proto.upvalues[index], *closure.upvalue(index), value);
    }
    upvalue_name(state, function, index).and_then(|name| state.give(name))
}

pub fn upvalueid(state: &mut State) -> Result<usize> {
    let upvalue = check_upvalue(state, 1)?;
    state.give(upvalue.map(|(function, index)| Value::new(Tag::Light, read_upvalue(function, index).1)))
}

pub fn upvaluejoin(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let mut check = |first| {
        let upvalue = check_upvalue(state, first)?;
        let (function, index) = upvalue.ok_or_else(|| Error::argument(first + 1, "invalid upvalue index"))?;
        function
            .as_closure()
            .map(|closure| (closure, index))
            .ok_or_else(|| Error::argument(first, "Lua function expected"))
    };
    let ((closure, index), (source, source_index)) = (check(1)?, check(3)?);
    state.join_upvalues(closure, index, source, source_index);
    Ok(0)
}

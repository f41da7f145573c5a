//! `debug.getinfo`.

use super::{event_in, frame_at, optional_thread, variables};
use crate::bytecode::short_name;
use crate::runtime::{Error, Frame, Gc, Link, Proto, Result, State, Table, Transfer, Value};

/// What is being described.
struct Subject {
    function: Value,
    /// Unless it is a library function.
    proto: Option<Gc<Proto>>,
    /// If it was given as a level.
    frame: Option<Frame>,
    transfer: Transfer,
}

pub fn getinfo(state: &mut State) -> Result<usize> {
    let (thread, first) = optional_thread(state);
    let options = state.opt_str(first + 1)?.map_or(&b"flnSrtu"[..], Gc::bytes);
    if options.starts_with(b">") {
        return Err(Error::argument(first + 1, "invalid option '>'"));
    }
    let (function, frame) = if state.arg(first).is_function() {
        (state.arg(first), None)
    } else {
        let level = state.check_int(first)?;
        let Some(frame) = frame_at(state, thread, level)? else { return state.give(Value::NIL) };
        (frame.function(), Some(frame))
    };
    let transfer = frame.and_then(|frame| event_in(state, thread, frame)).unwrap_or_default();
    let (subject, info) =
        (Subject { function, proto: function.script_proto(), frame, transfer }, state.new_table(16, 0));
    for option in options {
        let fields = subject.fields(state, *option)?.ok_or_else(|| Error::argument(first + 1, "invalid option"))?;
        for (name, value) in fields {
            state.set_field(info, name, value)?;
        }
    }
    state.give(info)
}

impl Subject {
    /// The fields that the letter `option` asks for, if it means anything.
    fn fields(&self, state: &mut State, option: u8) -> Result<Option<Vec<(&'static str, Value)>>> {
        let int = |int: usize| Value::from(int as i64);
        let Subject { function, proto, frame, transfer } = *self;
        Ok(Some(match option {
            b'S' => self.source_fields(state)?,
            b'l' => vec![("currentline", frame.and_then(Frame::line).map_or(-1, i64::from).into())],
            b'u' => vec![
                ("nups", int(variables::upvalue_count(function))),
                ("nparams", int(proto.map_or(0, |proto| proto.function.params.into()))),
                ("isvararg", proto.is_none_or(|proto| proto.function.is_vararg).into()),
            ],
            b'n' => match frame.and_then(Frame::called_as) {
                Some(origin) => {
                    vec![("name", state.new_string(origin.name)?.into()), ("namewhat", state.name(origin.kind).into())]
                }
                None => vec![("namewhat", state.name("").into())],
            },
            b'r' => vec![("ftransfer", int(transfer.first)), ("ntransfer", int(transfer.count))],
            b't' => vec![("istailcall", frame.is_some_and(|frame| frame.link().has(Link::TAIL)).into())],
            b'L' => vec![("activelines", proto.map(|proto| active_lines(state, proto)).transpose()?.into())],
            b'f' => vec![("func", function)],
            _ => return Ok(None),
        }))
    }

    fn source_fields(&self, state: &mut State) -> Result<Vec<(&'static str, Value)>> {
        let (source, first, last) = match &self.proto {
            Some(proto) => (&proto.chunk.name[..], proto.function.first_line.into(), proto.function.last_line.into()),
            None => (&b"=[C]"[..], -1, -1),
        };
        let what = match first {
            -1 => "C",
            0 => "main",
            _ => "Lua",
        };
        Ok(vec![
            ("source", state.new_string(source)?.into()),
            ("short_src", state.name(short_name(source)).into()),
            ("linedefined", i64::into(first)),
            ("lastlinedefined", i64::into(last)),
            ("what", state.name(what).into()),
        ])
    }
}

fn active_lines(state: &mut State, proto: Gc<Proto>) -> Result<Gc<Table>> {
    let lines = state.new_table(0, 0);
    for &line in proto.function.lines.iter().skip(1).filter(|_| !proto.chunk.stripped) {
        lines.set_int(&mut state.heap, line.into(), true.into())?;
    }
    Ok(lines)
}

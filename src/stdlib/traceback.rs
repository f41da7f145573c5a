//! Tracebacks, in the reference's format.

use crate::bytecode::short_name;
use crate::runtime::{Coroutine, Frame, Gc, Link, State};

/// How many frames are shown from the top of a deep stack, and how many from its bottom.
const FIRST_FRAMES: usize = 10;
const LAST_FRAMES: usize = 11;

/// `message`, and then the frames of `thread` from `level` on.
pub fn traceback(state: &mut State, thread: Gc<Coroutine>, message: Option<&[u8]>, level: usize) -> Vec<u8> {
    let mut text = message.map_or(Vec::new(), |message| [message, b"\n"].concat());
    text.extend(b"stack traceback:");
    let count = state.stack_of(&thread).visible_frames().skip(level).count();
    let skipped = if count > FIRST_FRAMES + LAST_FRAMES + 1 { FIRST_FRAMES..count - LAST_FRAMES } else { 0..0 };
    for (index, frame) in state.stack_of(&thread).visible_frames().skip(level).enumerate() {
        if !skipped.contains(&index) {
            text.extend(describe(state, frame));
        } else if index == skipped.start {
            text.extend(format!("\n\t...\t(skipping {} levels)", skipped.len() - 1).bytes());
        }
    }
    text
}

fn describe(state: &mut State, frame: Frame) -> Vec<u8> {
    let proto = frame.proto().filter(|_| frame.is_lua());
    let source = proto.map_or(b"[C]".to_vec(), |proto| short_name(&proto.chunk.name));
    let line = frame.line().map_or(String::new(), |line| format!(":{line}"));
    let name = match (state.global_name(frame.function()), frame.called_as(), proto) {
        (Some(name), ..) => [b"function '", &name[..], b"'"].concat(),
        (_, Some(origin), _) => [origin.kind.as_bytes(), b" '", origin.name, b"'"].concat(),
        (.., Some(proto)) if proto.function.first_line == 0 => b"main chunk".to_vec(),
        (.., Some(proto)) => {
            [b"function <", &source[..], format!(":{}>", proto.function.first_line).as_bytes()].concat()
        }
        _ => b"?".to_vec(),
    };
    let tail_calls: &[u8] = if frame.link().has(Link::TAIL) { b"\n\t(...tail calls...)" } else { b"" };
    [b"\n\t", &source[..], line.as_bytes(), b": in ", &name, tail_calls].concat()
}

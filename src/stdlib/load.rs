//! Loading chunks from strings, functions and files: `load`, `loadfile` and `dofile`.

use super::{Entry, helper, register, written_in_lua};
use crate::bytecode;
use crate::runtime::Effect::Reads;
use crate::runtime::{Closure, Error, Gc, Result, State, Value, Visibility};
use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

const FUNCTIONS: &[Entry] = &[("load", Reads, load), ("loadfile", Reads, loadfile)];

/// The file runs under Lua frames only, so it may yield.
const DOFILE: &str = "local open = ...
    local function pass(...) return ... end
    return function(path) return pass(open(path)()) end";

/// How much memory the compiler may need for each byte of source. It cannot fail for want of it.
const COMPILER_BYTES: usize = 64;

/// The first byte of a binary chunk.
const ESCAPE: u8 = 0x1b;

/// A chunk's function, or the message that says why there is none.
pub type Loaded = std::result::Result<Gc<Closure>, Vec<u8>>;

pub fn open(state: &mut State) -> Result<()> {
    register(state, state.globals, FUNCTIONS)?;
    let open = helper(state, ("dofile.open", Reads, open_for_dofile), &[]);
    let dofile = written_in_lua(state, DOFILE, &[open])?;
    state.set_field(state.globals, "dofile", dofile)
}

/// Loads text or a binary chunk, as far as the letters `t` and `b` in `mode` allow.
pub fn load_chunk(
    state: &mut State,
    source: Cow<[u8]>,
    name: &[u8],
    mode: &[u8],
    environment: Value,
) -> Result<Loaded> {
    let is_binary = source.first() == Some(&ESCAPE);
    let kind = if is_binary { "binary" } else { "text" };
    if !mode.contains(&kind.as_bytes()[0]) {
        return Ok(Err([format!("attempt to load a {kind} chunk (mode is '").as_bytes(), mode, b"')"].concat()));
    }
    if state.heap.check_room(source.len() * COMPILER_BYTES).is_err() {
        return Ok(Err("not enough memory".into()));
    }
    if is_binary {
        return load_dump(state, &source, name, environment);
    }
    match state.loader.workshop.compile(source.into(), name.to_vec()) {
        Ok(chunk) => state.load(chunk, environment, Visibility::Script).map(Ok),
        Err(message) => Ok(Err(message)),
    }
}

fn load_dump(state: &mut State, bytes: &[u8], name: &[u8], environment: Value) -> Result<Loaded> {
    let chunk = match state.loader.dumps.recall(bytes).map_or_else(|| bytecode::undump(bytes, name).map(Rc::new), Ok) {
        Ok(chunk) => chunk,
        Err(message) => return Ok(Err(message)),
    };
    let function = state.load(chunk, environment, Visibility::Script)?;
    state.loader.dumps.remember(bytes, &function.proto.chunk);
    Ok(Ok(function))
}

/// Loads the file at `path`, or standard input.
pub fn load_file(state: &mut State, path: Option<&[u8]>, mode: &[u8], environment: Value) -> Result<Loaded> {
    let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
    match read_source(state, path).and_then(without_preamble) {
        Ok(source) => load_chunk(state, source.into(), &name, mode, environment),
        Err((action, reason)) => {
            Ok(Err([b"cannot ", action.as_bytes(), b" ", &name[1..], b": ", reason.as_bytes()].concat()))
        }
    }
}

/// What could not be done to a file, and why.
type Refusal = (&'static str, String);

fn read_source(state: &mut State, path: Option<&[u8]>) -> std::result::Result<Vec<u8>, Refusal> {
    let refusal = |action, error: std::io::Error| (action, super::system::reason(&error));
    let mut source = Vec::new();
    let read = match path.map(|path| std::fs::File::open(OsStr::from_bytes(path))) {
        Some(file) => file.map_err(|error| refusal("open", error))?.read_to_end(&mut source),
        None => state.console.input.read_to_end(&mut source),
    };
    read.map(|_| source).map_err(|error| refusal("read", error))
}

/// Drops a byte-order mark, and a first line that starts with `#`. Text keeps that line's end, for the numbering.
fn without_preamble(mut source: Vec<u8>) -> std::result::Result<Vec<u8>, Refusal> {
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = source[..] {
        return Err(("load", "the file is encoded as UTF-16; save it as UTF-8".into()));
    }
    let mut start = if source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    if source.get(start) == Some(&b'#') {
        start = memchr::memchr(b'\n', &source).unwrap_or(source.len());
        start += usize::from(source.get(start + 1) == Some(&ESCAPE));
    }
    source.drain(..start);
    Ok(source)
}

/// Returns the function, or nil and the message.
fn give_loaded(state: &mut State, loaded: Loaded) -> Result<usize> {
    match loaded {
        Ok(function) => state.give(function),
        Err(message) => state.new_string(&message).and_then(|message| state.give_all([Value::NIL, message.into()])),
    }
}

/// The mode in argument `index`, and the environment after it.
fn mode_and_environment(state: &mut State, index: usize) -> Result<(&'static [u8], Value)> {
    let mode = state.opt_str(index)?.map_or(&b"bt"[..], Gc::bytes);
    Ok((mode, if state.arg_count > index { state.arg(index + 1) } else { state.globals.into() }))
}

fn load(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let (mode, environment) = mode_and_environment(state, 3)?;
    let name = state.opt_str(2)?.map(Gc::bytes);
    let (source, default_name) = match state.to_str(state.arg(1)) {
        Some(text) => (Cow::from(text.bytes()), text.bytes()),
        None => match read_pieces(state)? {
            Ok(source) => (source.into(), &b"=(load)"[..]),
            Err(error) => return state.give_all([Value::NIL, error]),
        },
    };
    let loaded = load_chunk(state, source, name.unwrap_or(default_name), mode, environment)?;
    give_loaded(state, loaded)
}

/// Calls the function in argument 1 until it returns nothing more, or fails.
fn read_pieces(state: &mut State) -> Result<std::result::Result<Vec<u8>, Value>> {
    let (reader, mut source) = (state.check_function(1)?, Vec::new());
    loop {
        let piece = match state.try_call(reader, &[])? {
            Ok(piece) => piece,
            Err(error) => return Ok(Err(error)),
        };
        match state.to_str(piece) {
            Some(text) if text.len > 0 => state.extend(&mut source, text.bytes())?,
            None if !piece.is_nil() => {
                return Ok(Err(state.error_value(Error::library("reader function must return a string"))));
            }
            _ => return Ok(Ok(source)),
        }
    }
}

fn loadfile(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let path = state.opt_str(1)?.map(Gc::bytes);
    let (mode, environment) = mode_and_environment(state, 2)?;
    let loaded = load_file(state, path, mode, environment)?;
    give_loaded(state, loaded)
}

fn open_for_dofile(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let path = state.opt_str(1)?.map(Gc::bytes);
    let function = load_file(state, path, b"bt", state.globals.into())?;
    state.give(function.map_err(Error::runtime)?)
}

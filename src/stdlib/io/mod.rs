//! The `io` library and the methods of files.

mod handle;
mod read;

use super::system::{check_name, give_failure, give_outcome, reason};
use super::{Entry, module, register, registry_table};
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Buffering, Error, Fault, Gc, Result, State, Value, number};
use crate::syntax::Number;
use handle::{Handle, TYPE_NAME, with_retry};
use std::ffi::OsStr;
use std::io::{self, SeekFrom};
use std::os::unix::ffi::OsStrExt;

const FUNCTIONS: &[Entry] = &[
    ("io.close", Reads, close),
    ("io.flush", Reads, |state| Role::Output.handle(state).and_then(|handle| flush(state, handle))),
    ("io.input", Writes, |state| Role::Input.choose(state)),
    ("io.lines", Reads, lines),
    ("io.open", Reads, open_file),
    ("io.output", Writes, |state| Role::Output.choose(state)),
    ("io.popen", Reads, popen),
    ("io.read", Reads, |state| Role::Input.handle(state).and_then(|handle| read::read(state, handle, 1))),
    ("io.tmpfile", Reads, |state| give_opened(state, Handle::temporary, None)),
    ("io.type", Reads, type_of),
    ("io.write", Reads, |state| Role::Output.handle(state).and_then(|handle| write(state, handle, 1))),
];

const METHODS: &[Entry] = &[
    ("file:close", Reads, |state| Handle::check_open(state)?.close(state)),
    ("file:flush", Reads, |state| Handle::check_open(state).and_then(|handle| flush(state, handle))),
    ("file:lines", Reads, file_lines),
    ("file:read", Reads, |state| Handle::check_open(state).and_then(|handle| read::read(state, handle, 2))),
    ("file:seek", Reads, seek),
    ("file:setvbuf", Reads, setvbuf),
    ("file:write", Reads, |state| Handle::check_open(state).and_then(|handle| write(state, handle, 2))),
];

const METAMETHODS: &[Entry] =
    &[("file:__close", Reads, release), ("file:__gc", Reads, release), ("file:__tostring", Reads, describe)];

pub(super) fn open(state: &mut State) -> Result<()> {
    let library = module(state, "io", FUNCTIONS)?;
    let (metatable, methods) = (registry_table(state, TYPE_NAME)?, state.new_table(METHODS.len(), 0));
    let name = state.name(TYPE_NAME);
    for (table, entries) in [(methods, METHODS), (metatable, METAMETHODS)] {
        state.watch(table);
        register(state, table, entries)?;
    }
    state.set_field(metatable, "__index", methods)?;
    state.set_field(metatable, "__name", name)?;
    for (name, handle, role) in [
        ("stdin", Handle::Stdin, Some(Role::Input)),
        ("stdout", Handle::Stdout, Some(Role::Output)),
        ("stderr", Handle::Stderr, None),
    ] {
        let file = handle.into_value(state)?;
        state.set_field(library, name, file)?;
        role.map_or(Ok(()), |role| role.assign(state, file))?;
    }
    Ok(())
}

/// Writes to standard output for `print`, which ignores every failure but that nobody is left to read.
pub fn write_stdout(state: &mut State, bytes: &[u8]) -> Result<()> {
    match state.console.print(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Fault::Exit { status: 128 + libc::SIGPIPE, close: false }.into())
        }
        _ => Ok(()),
    }
}

/// Flushes every open file, as must be done before the process ends or starts another.
pub fn flush_all(state: &mut State) {
    let _ = state.console.output.flush();
    for mut handle in state.heap.boxed().iter().filter_map(|&object| Handle::of(object)) {
        if handle.is_open() {
            let _ = handle.stream(&mut state.console).synchronize();
        }
    }
}

/// One of the two default files. The number is its index in the registry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input = 3,
    Output = 4,
}

impl Role {
    fn file(self, state: &State) -> Value {
        state.registry.get_int(self as i64)
    }

    fn assign(self, state: &mut State, file: Value) -> Result<()> {
        state.raw_set(state.registry, (self as i64).into(), file)
    }

    #[inline]
    fn handle(self, state: &State) -> Result<Gc<Handle>> {
        Handle::of(self.file(state)).filter(|handle| handle.is_open()).ok_or_else(|| {
            Error::library(format!("default {} file is closed", if self == Role::Input { "input" } else { "output" }))
        })
    }

    /// `io.input` and `io.output`.
    fn choose(self, state: &mut State) -> Result<usize> {
        if state.to_str(state.arg(1)).is_some() {
            let file = open_or_raise(state, if self == Role::Input { b"r" } else { b"w" })?;
            self.assign(state, file)?;
        } else if !state.arg(1).is_nil() {
            Handle::check_open(state)?;
            self.assign(state, state.arg(1))?;
        }
        state.give(self.file(state))
    }

    /// The handle of the default file, for a function that treats it as an argument that was left out.
    fn as_argument(self, state: &State) -> Result<Gc<Handle>> {
        self.handle(state).map_err(|_| Error::library("attempt to use a closed file"))
    }
}

fn give_opened(state: &mut State, open: impl Fn() -> io::Result<Handle>, name: Option<&OsStr>) -> Result<usize> {
    match with_retry(state, open)? {
        Ok(handle) => handle.into_value(state).and_then(|file| state.give(file)),
        Err(error) => give_failure(state, error, name),
    }
}

/// Opens the file that the first argument names.
fn open_or_raise(state: &mut State, mode: &[u8]) -> Result<Value> {
    let name = check_name(state, 1)?;
    let handle = with_retry(state, || Handle::open(name, mode))?.map_err(|error| {
        Error::library([b"cannot open file '", name.as_bytes(), b"' (", reason(&error).as_bytes(), b")"].concat())
    })?;
    handle.into_value(state)
}

fn open_file(state: &mut State) -> Result<usize> {
    let (name, mode) = (check_name(state, 1)?, state.opt_str(2)?.map_or(&b"r"[..], Gc::bytes));
    match mode {
        [b'r' | b'w' | b'a', b'+', flags @ ..] | [b'r' | b'w' | b'a', flags @ ..]
            if flags.iter().all(|&flag| flag == b'b') =>
        {
            give_opened(state, || Handle::open(name, mode), Some(name))
        }
        _ => Err(Error::argument(2, "invalid mode")),
    }
}

fn popen(state: &mut State) -> Result<usize> {
    let command = check_name(state, 1)?;
    let writable = match state.opt_str(2)?.map(Gc::bytes) {
        None | Some(b"r") => false,
        Some(b"w") => true,
        Some(_) => return Err(Error::argument(2, "invalid mode")),
    };
    flush_all(state);
    give_opened(state, || Handle::spawn(command, writable), Some(command))
}

fn close(state: &mut State) -> Result<usize> {
    if state.arg_count == 0 { Role::Output.as_argument(state) } else { Handle::check_open(state) }?.close(state)
}

fn release(state: &mut State) -> Result<usize> {
    Handle::check(state)?.close(state).map(|_| 0)
}

fn lines(state: &mut State) -> Result<usize> {
    if state.arg(1).is_nil() {
        Role::Input.as_argument(state)?;
        return read::lines(state, Role::Input.file(state), false).and_then(|iterator| state.give(iterator));
    }
    let file = open_or_raise(state, b"r")?;
    let iterator = read::lines(state, file, true)?;
    state.give_all([iterator, Value::NIL, Value::NIL, file])
}

fn file_lines(state: &mut State) -> Result<usize> {
    Handle::check_open(state)?;
    read::lines(state, state.arg(1), false).and_then(|iterator| state.give(iterator))
}

/// Writes the arguments from `first` on. The file is the argument before them, or else the default one.
#[inline]
fn write(state: &mut State, mut handle: Gc<Handle>, first: usize) -> Result<usize> {
    if matches!(*handle, Handle::Stderr | Handle::Pipe(..)) {
        handle.yield_to_stdout(&mut state.console);
    }
    let mut outcome = Ok(());
    for index in first..=state.arg_count {
        let (value, mut digits, mut text) = (state.arg(index), itoa::Buffer::new(), Vec::new());
        let bytes = match (value.as_str(), value.as_number()) {
            (Some(string), _) => string.bytes(),
            (_, Some(Number::Int(int))) => digits.format(int).as_bytes(),
            (_, Some(Number::Float(float))) => {
                number::write_float(&mut text, float);
                &text
            }
            _ => return Err(state.type_error(index, "string")),
        };
        outcome = outcome.and_then(|()| handle.stream(&mut state.console).write(bytes));
    }
    match outcome {
        Ok(()) => state.give(if first == 1 { Role::Output.file(state) } else { state.arg(1) }),
        Err(error) => give_failure(state, error, None),
    }
}

fn flush(state: &mut State, mut handle: Gc<Handle>) -> Result<usize> {
    handle.yield_to_stdout(&mut state.console);
    let outcome = handle.stream(&mut state.console).synchronize();
    give_outcome(state, outcome, None)
}

fn seek(state: &mut State) -> Result<usize> {
    let mut handle = Handle::check_open(state)?;
    let set: fn(i64) -> SeekFrom = |offset| SeekFrom::Start(offset as u64);
    let origins = [("set", set), ("cur", SeekFrom::Current), ("end", SeekFrom::End)];
    let target = state.check_option(2, Some("cur"), &origins)?(state.opt_int(3, 0)?);
    match handle.stream(&mut state.console).seek(target) {
        Ok(position) => state.give(position as i64),
        Err(error) => give_failure(state, error, None),
    }
}

/// The size is only checked, since buffers find their own.
fn setvbuf(state: &mut State) -> Result<usize> {
    let mut handle = Handle::check_open(state)?;
    let modes = [("no", Buffering::None), ("full", Buffering::Full), ("line", Buffering::Line)];
    let buffering = state.check_option(2, None, &modes)?;
    state.opt_int(3, 0)?;
    handle.stream(&mut state.console).buffering = buffering;
    flush(state, handle)
}

fn type_of(state: &mut State) -> Result<usize> {
    let handle = Handle::of(state.check_any(1)?);
    let name = handle.map(|handle| state.name(if handle.is_open() { "file" } else { "closed file" }));
    state.give(name)
}

fn describe(state: &mut State) -> Result<usize> {
    let handle = Handle::check(state)?;
    let text = state.name(if handle.is_open() { format!("file ({handle:?})") } else { "file (closed)".into() });
    state.give(text)
}

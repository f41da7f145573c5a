//! What a file's userdata holds, and the ways to open and close one.

use crate::runtime::{Collection, Console, Error, Gc, Result, State, Stream, Value};
use crate::stdlib::system::{give_outcome, give_status, temporary_file};
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::{ffi::OsStrExt, process::CommandExt};
use std::process::{Child, Command, Stdio};

/// The name of the type, and the key of its metatable in the registry.
pub const TYPE_NAME: &str = "FILE*";

pub enum Handle {
    Closed,
    Stdin,
    Stdout,
    Stderr,
    File(Stream),
    Pipe(Stream, Child),
}

impl Handle {
    /// The handle in `value`, which lasts as long as that does.
    #[inline]
    pub fn of(value: Value) -> Option<Gc<Handle>> {
        value.as_userdata()?.data.downcast_mut::<Handle>().map(|handle| Gc::from_bits(&raw mut *handle as u64))
    }

    /// The handle in the first argument.
    #[inline]
    pub fn check(state: &mut State) -> Result<Gc<Handle>> {
        Handle::of(state.arg(1)).ok_or_else(|| state.type_error(1, TYPE_NAME))
    }

    #[inline]
    pub fn check_open(state: &mut State) -> Result<Gc<Handle>> {
        let handle = Handle::check(state)?;
        if handle.is_open() { Ok(handle) } else { Err(Error::library("attempt to use a closed file")) }
    }

    pub fn is_open(&self) -> bool {
        !matches!(self, Handle::Closed)
    }

    /// The stream of a handle that is open.
    #[inline]
    pub fn stream<'a>(&'a mut self, console: &'a mut Console) -> &'a mut Stream {
        match self {
            Handle::Stdin => &mut console.input,
            Handle::Stdout => &mut console.output,
            Handle::Stderr => &mut console.error,
            Handle::File(stream) | Handle::Pipe(stream, _) => stream,
            Handle::Closed => unreachable!("callers check that a file is open"),
        }
    }

    /// Lets out what was printed, before this file does something that could show it to be late.
    pub fn yield_to_stdout(&self, console: &mut Console) {
        if !matches!(self, Handle::Stdout) {
            let _ = console.output.flush();
        }
    }

    /// Opens a file in one of C's modes.
    pub fn open(name: &OsStr, mode: &[u8]) -> io::Result<Handle> {
        let (kind, both) = (mode[0], mode.contains(&b'+'));
        let writable = both || kind != b'r';
        let mut options = OpenOptions::new();
        options.read(both || kind == b'r').write(writable).create(kind != b'r');
        let mut file = options.truncate(kind == b'w').append(kind == b'a').open(name)?;
        if kind == b'a' && !both {
            // A device may have no end to go to.
            let _ = file.seek(SeekFrom::End(0));
        }
        Ok(Handle::File(Stream::new(file, writable)))
    }

    /// A file without a name, which is gone once it is closed.
    pub fn temporary() -> io::Result<Handle> {
        let (file, name) = temporary_file()?;
        std::fs::remove_file(OsStr::from_bytes(&name))?;
        Ok(Handle::File(Stream::new(file, true)))
    }

    /// Starts a shell command, to write to it or else to read from it.
    pub fn spawn(command: &OsStr, writable: bool) -> io::Result<Handle> {
        let mut shell = Command::new("/bin/sh");
        shell.arg0("sh").arg("-c").arg(command);
        let mut child = if writable { shell.stdin(Stdio::piped()) } else { shell.stdout(Stdio::piped()) }.spawn()?;
        let pipe = child.stdin.take().map(OwnedFd::from).or(child.stdout.take().map(OwnedFd::from));
        Ok(Handle::Pipe(Stream::new(File::from(pipe.expect("one end was piped")), writable), child))
    }

    /// Makes the userdata.
    pub fn into_value(self, state: &mut State) -> Result<Value> {
        let (file, metatable) = (state.new_userdata(self).into(), state.field(state.registry, TYPE_NAME));
        // Its buffer counts too, so that files that a script forgets to close are soon collected.
        state.heap.charge(4096);
        state.set_metatable(file, metatable.as_table().into())?;
        Ok(file)
    }

    /// Closes it, and returns what `close` does.
    pub fn close(&mut self, state: &mut State) -> Result<usize> {
        self.yield_to_stdout(&mut state.console);
        match std::mem::replace(self, Handle::Closed) {
            Handle::File(mut stream) => give_outcome(state, stream.flush(), None),
            Handle::Pipe(stream, mut child) => {
                drop(stream);
                give_status(state, child.wait())
            }
            standard => {
                *self = standard;
                let message = state.name("cannot close standard file");
                state.give_all([Value::NIL, message.into()])
            }
        }
    }
}

/// Calls `open`. If the process has too many files, closes those that are garbage and tries again.
pub fn with_retry(state: &mut State, open: impl Fn() -> io::Result<Handle>) -> Result<io::Result<Handle>> {
    match open() {
        Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
            state.need_frame()?;
            state.collect(Collection::Major);
            state.run_finalizers().map(|()| open())
        }
        opened => Ok(opened),
    }
}

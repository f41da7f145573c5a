//! The `os` library, but for its dates.

use super::system::{check_c_string, check_name, checked, give_outcome, give_status, temporary_file};
use super::{Entry, date, io, module};
use crate::runtime::Effect::{Reads, Writes};
use crate::runtime::{Error, Fault, Gc, Result, State};
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::process::ExitStatus;

const FUNCTIONS: &[Entry] = &[
    ("os.clock", Reads, clock),
    ("os.date", Reads, date::date),
    ("os.difftime", Reads, difftime),
    ("os.execute", Reads, execute),
    ("os.exit", Reads, exit),
    ("os.getenv", Reads, getenv),
    ("os.remove", Reads, remove),
    ("os.rename", Reads, rename),
    ("os.setlocale", Reads, setlocale),
    ("os.time", Writes, date::time),
    ("os.tmpname", Reads, tmpname),
];

pub fn open(state: &mut State) -> Result<()> {
    module(state, "os", FUNCTIONS).map(drop)
}

/// The processor time of the process, in whole microseconds like C's `clock`.
fn clock(state: &mut State) -> Result<usize> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    state.give((time.tv_sec * 1_000_000 + time.tv_nsec / 1000) as f64 / 1e6)
}

fn difftime(state: &mut State) -> Result<usize> {
    let difference = i128::from(state.check_int(1)?) - i128::from(state.check_int(2)?);
    state.give(difference as f64)
}

/// This is C's `system`, which also leaves Ctrl-C to the command while that runs.
fn execute(state: &mut State) -> Result<usize> {
    if state.arg(1).is_nil() {
        return state.give(std::path::Path::new("/bin/sh").exists());
    }
    let command = check_c_string(state, 1)?;
    io::flush_all(state);
    // SAFETY: the command is a C string.
    let status = checked(unsafe { libc::system(command.as_ptr()) });
    give_status(state, status.map(ExitStatus::from_raw))
}

/// Whoever runs the script ends the process, so that it can write its reports first.
fn exit(state: &mut State) -> Result<usize> {
    state.need_frame()?;
    let status = match state.arg(1) {
        success if success.type_name() == "boolean" => i32::from(!success.is_truthy()),
        _ => state.opt_int(1, 0)? as i32,
    };
    Err(Fault::Exit { status, close: state.arg(2).is_truthy() }.into())
}

fn getenv(state: &mut State) -> Result<usize> {
    let value = std::env::var_os(check_name(state, 1)?).map(|value| state.new_string(value.as_bytes())).transpose()?;
    state.give(value)
}

fn remove(state: &mut State) -> Result<usize> {
    let (name, path) = (check_name(state, 1)?, check_c_string(state, 1)?);
    // SAFETY: the path is a C string.
    give_outcome(state, checked(unsafe { libc::remove(path.as_ptr()) }).map(drop), Some(name))
}

fn rename(state: &mut State) -> Result<usize> {
    let outcome = std::fs::rename(check_name(state, 1)?, check_name(state, 2)?);
    give_outcome(state, outcome, None)
}

/// There is only the C locale, so the results of a program never depend on the machine's.
fn setlocale(state: &mut State) -> Result<usize> {
    let locale = state.opt_str(1)?.map(Gc::bytes);
    let categories = ["all", "collate", "ctype", "monetary", "numeric", "time"].map(|name| (name, ()));
    state.check_option(2, Some("all"), &categories)?;
    let name = matches!(locale, None | Some(b"" | b"C" | b"POSIX")).then(|| state.name("C"));
    state.give(name)
}

fn tmpname(state: &mut State) -> Result<usize> {
    let (_, name) = temporary_file().map_err(|_| Error::library("unable to generate a unique filename"))?;
    let name = state.name(name);
    state.give(name)
}

//! What `io` and `os` share: names for the system, and its answers in the form that Lua gives them.

use crate::runtime::{Result, State, Value};
use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// Argument `index` as the system sees it, which is up to its first zero byte.
pub fn check_name<'a>(state: &mut State, index: usize) -> Result<&'a OsStr> {
    let bytes = state.check_str(index)?.bytes();
    Ok(OsStr::from_bytes(&bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]))
}

pub fn check_c_string(state: &mut State, index: usize) -> Result<CString> {
    Ok(CString::new(check_name(state, index)?.as_bytes()).expect("a name has no zero byte"))
}

/// What C's `strerror` says.
pub fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

/// Returns nil, a message that starts with any `name`, and the error's number.
#[cold]
pub fn give_failure(state: &mut State, error: io::Error, name: Option<&OsStr>) -> Result<usize> {
    let name = name.map_or(Vec::new(), |name| [name.as_bytes(), b": "].concat());
    let message = state.new_string(&[name, reason(&error).into()].concat())?;
    state.give_all([Value::NIL, message.into(), i64::from(error.raw_os_error().unwrap_or(0)).into()])
}

/// Returns true, or the failure.
pub fn give_outcome(state: &mut State, outcome: io::Result<()>, name: Option<&OsStr>) -> Result<usize> {
    match outcome {
        Ok(()) => state.give(true),
        Err(error) => give_failure(state, error, name),
    }
}

/// Returns how a command ended: whether it succeeded, `exit` or `signal`, and a number.
pub fn give_status(state: &mut State, status: io::Result<ExitStatus>) -> Result<usize> {
    let status = match status {
        Ok(status) => status,
        Err(error) => return give_failure(state, error, None),
    };
    let how = state.name(if status.signal().is_some() { "signal" } else { "exit" });
    let number = i64::from(status.signal().or(status.code()).unwrap_or(0));
    state.give_all([status.success().then_some(true).into(), how.into(), number.into()])
}

/// The result of a C function that returns -1 and sets `errno` when it fails.
pub fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Makes an empty file with a fresh name.
pub fn temporary_file() -> io::Result<(File, Vec<u8>)> {
    let mut name = b"/tmp/lua_XXXXXX\0".to_vec();
    // SAFETY: the name ends in a zero byte, and nothing else owns the new descriptor.
    let file = unsafe { File::from_raw_fd(checked(libc::mkstemp(name.as_mut_ptr().cast()))?) };
    name.pop();
    Ok((file, name))
}

//! The `io` library.

use crate::runtime::{Fault, Result, State};

/// Writes to standard output for `print`, which ignores every failure but that nobody is left to read.
pub fn write_stdout(state: &mut State, bytes: &[u8]) -> Result<()> {
    match state.console.print(bytes) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
            Err(Fault::Exit { status: 128 + libc::SIGPIPE, close: false }.into())
        }
        _ => Ok(()),
    }
}

/// Flushes every open file.
pub fn flush_all(state: &mut State) {
    let _ = state.console.output.flush();
}

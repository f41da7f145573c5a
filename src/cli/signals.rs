//! Ctrl-C and closed pipes.

use crate::CancelHandle;
use std::sync::OnceLock;

/// A signal handler can reach nothing but statics.
static TARGET: OnceLock<CancelHandle> = OnceLock::new();

/// Has writing to a closed pipe end the process quietly. Rust programs ignore that signal unless told otherwise.
pub fn die_of_closed_pipes() {
    set_handler(libc::SIGPIPE, libc::SIG_DFL);
}

/// Has the next Ctrl-C raise an error in the script. The one after that kills the process.
pub fn cancel_on_interrupt(handle: CancelHandle) {
    extern "C" fn cancel(_: libc::c_int) {
        TARGET.get().inspect(|handle| handle.cancel());
    }
    TARGET.get_or_init(|| handle);
    set_handler(libc::SIGINT, cancel as *const () as libc::sighandler_t);
}

/// Without `SA_RESTART`, so that a script that is waiting for input stops too.
fn set_handler(signal: libc::c_int, handler: libc::sighandler_t) {
    // SAFETY: all zeros is a valid `sigaction`, and the one handler touches only atomics.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESETHAND);
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

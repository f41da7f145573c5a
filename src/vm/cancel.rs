//! Stopping a running script from outside.

use crate::runtime::{Gc, Interrupt};
use std::sync::{Arc, RwLock};

/// Stops the script that a [`Vm`](super::Vm) is running, from another thread or from a signal handler.
///
/// ```
/// let mut vm = offramp::Vm::new(offramp::Options::default())?;
/// let handle = vm.cancel_handle();
/// std::thread::spawn(move || handle.cancel());
/// let error = vm.run("spin", "while true do end").unwrap_err();
/// assert!(error.to_string().contains("interrupted!"));
/// # Ok::<(), offramp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CancelHandle {
    /// The address of the VM's interrupt flags, while the VM exists.
    flags: Arc<RwLock<Option<u64>>>,
}

impl CancelHandle {
    /// The caller keeps `interrupt` in place until it calls [`Self::detach`].
    pub(super) fn attach(interrupt: &Interrupt) -> CancelHandle {
        CancelHandle { flags: Arc::new(RwLock::new(Some(&raw const *interrupt as u64))) }
    }

    pub(super) fn detach(&self) {
        *self.flags.write().expect("no holder of the lock panics") = None;
    }

    /// Raises the error `interrupted!` in the running script, or else in the next one. Like Ctrl-C's, it is an
    /// error that `pcall` can catch. This never blocks, and does nothing once the VM is gone.
    pub fn cancel(&self) {
        if let Ok(flags) = self.flags.try_read()
            && let Some(address) = *flags
        {
            Gc::<Interrupt>::from_bits(address).raise(Interrupt::CANCEL);
        }
    }
}

//! Why a call into a [`Vm`](super::Vm) gave no result.

use std::fmt;

/// What the methods of a [`Vm`](super::Vm) return.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. The VM goes on working after any of them. Messages are bytes, as Lua's strings are.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// One of the [`Options`](super::Options) is unknown or out of range.
    Options(String),
    /// A chunk could not be read or compiled.
    Load(Vec<u8>),
    /// An error was raised and nothing caught it.
    Runtime {
        /// What was raised, as text.
        message: Vec<u8>,
        /// The calls that led to it. It may be empty.
        traceback: Vec<u8>,
    },
    /// The script called `os.exit`. Ending the process is up to the caller.
    Exit {
        /// The exit status that it asked for.
        status: i32,
        /// Whether it asked for finalizers to run, which dropping the VM does.
        close: bool,
    },
}

impl Error {
    /// What the command line prints for it: the message, and then any traceback.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Error::Options(message) => message.clone().into(),
            Error::Load(message) => message.clone(),
            Error::Runtime { message, traceback } if traceback.is_empty() => message.clone(),
            Error::Runtime { message, traceback } => [message, &b"\n"[..], traceback].concat(),
            Error::Exit { status, .. } => format!("the script exited with status {status}").into(),
        }
    }

    /// Divides what a message handler made into the message and the traceback.
    pub(super) fn runtime(text: &[u8]) -> Error {
        let end = memchr::memmem::rfind(text, b"\nstack traceback:").unwrap_or(text.len());
        Error::Runtime { message: text[..end].to_vec(), traceback: text.get(end + 1..).unwrap_or_default().to_vec() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_bytes()))
    }
}

impl std::error::Error for Error {}

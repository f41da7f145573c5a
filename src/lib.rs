//! A tracing JIT for Lua 5.4 that explains itself.
//!
//! To run Lua from Rust, start at [`Vm`]. The modules are the implementation, and may change in any release.

pub mod bytecode;
pub mod cli;
pub mod interp;
pub mod jit;
pub mod pattern;
pub mod report;
pub mod runtime;
pub mod stats;
pub mod stdlib;
pub mod syntax;
mod vm;

pub use vm::{CancelHandle, Error, Options, Result, Value, Vm};

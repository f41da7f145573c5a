//! A tracing JIT for Lua 5.4 that explains itself.

pub mod bytecode;
pub mod interp;
pub mod runtime;
pub mod stdlib;
pub mod syntax;

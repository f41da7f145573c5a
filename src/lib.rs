//! A tracing JIT for Lua 5.4 that explains itself.

pub mod bytecode;
pub mod syntax;

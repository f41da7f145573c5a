//! The tracing JIT.

pub mod emit;
pub mod ir;

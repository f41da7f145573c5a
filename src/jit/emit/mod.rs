//! From IR to machine code: one shared lowering, and an encoder for each architecture.

mod mach;

pub use mach::*;

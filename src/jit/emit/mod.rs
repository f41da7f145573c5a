//! From IR to machine code: one shared lowering, and an encoder for each architecture.

mod aarch64;
mod arch;
mod encoding;
mod lower;
mod mach;
mod memory;
mod rotate;
#[cfg(test)]
mod tests;
mod x64;

pub use arch::Arch;
pub use lower::{Counters, Lowered, Request, ShownFrame, lower};
pub use mach::*;
pub use memory::{CodeMemory, enter};

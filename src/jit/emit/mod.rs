//! From IR to machine code: one shared lowering, and an encoder for each architecture.

mod arch;
mod encoding;
mod mach;
mod memory;
mod x64;

pub use arch::Arch;
pub use mach::*;
pub use memory::{CodeMemory, enter};

//! The instruction set, its compiler and its listing.

mod function;
mod instr;

pub use function::*;
pub use instr::*;

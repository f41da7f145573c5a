//! The instruction set, its compiler and its listing.

pub mod arith;
mod code;
mod compiler;
mod dump;
mod function;
mod instr;
mod listing;
mod names;
#[cfg(test)]
mod tests;
mod verifier;

pub use code::Code;
pub use compiler::{Workshop, compile};
pub use dump::{Dumps, dump, undump};
pub use function::*;
pub use instr::*;
pub use listing::format_instr;
pub use names::{Origin, describe_call, describe_expression, describe_register, short_name, short_name_parts};
pub use verifier::verify;

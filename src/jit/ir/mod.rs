//! The intermediate representation.

mod operators;

pub use operators::*;

//! Values, the heap, and what each operation means. The interpreter, the libraries and the traces all call this.

mod activity;
mod args;
mod assume;
mod audit;
mod collect;
mod coroutine;
mod error;
mod frame;
mod function;
pub mod heap;
mod interner;
mod meta;
pub mod number;
mod operators;
mod stack;
mod state;
mod stream;
mod string;
pub mod table;
mod value;

pub use activity::Activity;
pub use assume::*;
pub use collect::Collection;
pub use coroutine::*;
pub use error::*;
pub use frame::*;
pub use function::*;
pub use heap::{Gc, Header, Heap, Interrupt};
pub use meta::*;
pub use operators::*;
pub use stack::*;
pub use state::*;
pub use stream::*;
pub use string::*;
pub use table::{Meta, ShapeId, Site, SlotId, Table};
pub use value::*;

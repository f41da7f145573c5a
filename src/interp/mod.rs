//! The interpreter.
//!
//! [`dispatch`] is the loop with the fast paths. Whatever it cannot do at once goes to [`slow`] or [`calls`], which
//! work on the state alone, and leave there the instruction and frame to go on with. [`host`] starts the loop, and
//! passes control between it, the JIT, [`throw`] and [`hooks`].

mod calls;
mod control;
mod dispatch;
mod fast;
mod hooks;
mod host;
mod slow;
mod throw;

pub use control::Control;
pub use dispatch::{Stop, count, step};
pub use fast::selected;
pub use slow::{Operands, operands};

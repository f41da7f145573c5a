//! What to compile, inline and split. No decision here depends on an address, a clock or a statistics flag.

mod budget;
mod function;
mod inlining;
mod params;
mod splitting;

pub use budget::Budget;
pub use function::{FunctionInfo, Functions, Mark};
pub use inlining::CallSite;
pub use params::{Params, Stress};
pub use splitting::{Context, MAX_CONTEXT, Splitting, real_callers};

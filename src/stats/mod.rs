//! Reasons, and the data model of a report. It depends on nothing else in the package.

mod listing;
mod model;
mod reasons;
mod timing;

pub use listing::*;
pub use model::*;
pub use reasons::*;
pub use timing::*;

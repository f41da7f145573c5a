//! Reasons, counters, and the data model of a report. It depends on nothing else in the package.

mod reasons;

pub use reasons::*;

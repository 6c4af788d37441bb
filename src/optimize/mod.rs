//! From the resolved plan to the stages of one that runs well.

mod conditions;
mod optimizer;
mod scan_filters;

pub use optimizer::{JoinKey, Optimizer, Stage};

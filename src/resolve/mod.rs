//! From the unresolved plan to DataFusion's, by Spark's rules for names and types.
//!
//! Inside DataFusion every column has an opaque id, and names return at the very end. So
//! duplicate names and lookup that ignores case need no special cases.

mod projection;
mod relation;
mod scope;
mod steps;

pub use relation::{Context, Relation};

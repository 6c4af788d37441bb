//! From the unresolved plan to the resolved one, by Spark's rules for names and types.
//!
//! In the resolved plan every column has an opaque id, and names return at the very end. So
//! duplicate names and lookup that ignores case need no special cases.

mod column;
mod draws;
mod equivalence;
mod file_columns;
mod generate;
mod groups;
mod join;
mod names;
mod observe;
mod order;
mod outer;
mod outputs;
mod padding;
mod pivot;
mod python;
mod query;
mod references;
mod relation;
mod routines;
mod scope;
mod sets;
mod stars;
mod steps;
mod subquery;
mod table_function;
mod time_window;
mod variables;
mod window;

pub use draws::has_draw;
pub use generate::is_generator;
pub use query::has_aggregate;
pub use relation::{Context, Relation};
pub use routines::{call_of_routine, constant};
pub use variables::{Variable, Variables};

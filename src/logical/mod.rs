//! The resolved plan, as plain data.
//!
//! Columns are named by opaque ids, and no node drops one, short of an aggregate, a union or a
//! Python function. So a step costs the same however wide the DataFrame is, and a filter can use a
//! column that was deselected. The optimizer computes only the columns that the result needs.

mod cache;
mod dependent;
mod join;
mod node;
mod print;
mod shared;

pub use cache::{Cache, CacheSlot, CachedRows};
pub use dependent::{is_parameter, parameter, parameter_index};
pub use join::{Join, JoinKind};
pub use node::{
    AggregateCall, Edge, Generate, Layout, MapPython, Node, Observed, Op, RankLimit, SortKey, Tag,
    WindowCall, WindowFunction, sort_keys, unchanged, window_keys,
};
pub use print::{Line, Printer, RowEstimates, address, print, tree};
pub use shared::{Reason, Shared, Subplan, rewrite_with_subplans};

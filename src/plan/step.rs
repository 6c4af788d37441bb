//! The operations that build a DataFrame.

use arrow::array::RecordBatch;

use super::expr::ExprRef;
use super::types::Field;

/// One operation on a DataFrame.
#[derive(Debug)]
pub enum Step {
    Select(Vec<ExprRef>),
    /// Replaces columns in place, or adds them at the end.
    WithColumns(Vec<(String, ExprRef)>),
    /// Pairs of old and new names. Unknown names are ignored.
    Rename(Vec<(String, String)>),
    /// A new name for every column, by position.
    RenameAll(Vec<String>),
    /// Column references. Unknown ones are ignored.
    Drop(Vec<ExprRef>),
    Filter(ExprRef),
    Limit(i64),
    Coalesce(i64),
    /// Deals rows out evenly, or by the hash of `keys`.
    Repartition {
        partitions: Option<i64>,
        keys: Vec<ExprRef>,
    },
}

/// Rows that the program holds in memory.
#[derive(Debug)]
pub struct LocalData {
    pub fields: Vec<Field>,
    pub batches: Vec<RecordBatch>,
}

//! What a table's log notes of a file that was written.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct FileSummary {
    /// Relative to the output's folder.
    pub name: String,
    pub bytes: u64,
    pub rows: u64,
    pub leaves: Vec<LeafSummary>,
}

/// Of a column, or of a field inside structs.
#[derive(Serialize, Deserialize)]
pub struct LeafSummary {
    pub path: Vec<String>,
    pub nulls: u64,
    /// No value lies outside them. `None` if there is a NaN, or no value.
    pub bounds: Option<(Bound, Bound)>,
}

#[derive(Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Bound {
    /// An integer, the digits of a decimal, days or microseconds.
    Whole(i128),
    Float(f64),
    Text(String),
}

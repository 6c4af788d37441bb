//! The operations that build a DataFrame, and the requests to read and write one.

use std::str::FromStr;

use arrow::array::RecordBatch;

use super::expr::ExprRef;
use super::types::Field;
use crate::error::{Class, Error};
use crate::settings::Options;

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

#[derive(Debug)]
pub struct ReadRequest {
    pub format: Option<String>,
    pub schema: Option<Vec<Field>>,
    pub options: Options,
}

#[derive(Debug)]
pub struct WriteRequest {
    pub format: Option<String>,
    pub mode: SaveMode,
    /// `path` is one of these.
    pub options: Options,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveMode {
    ErrorIfExists,
    Ignore,
    Append,
    Overwrite,
}

impl FromStr for SaveMode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_lowercase().as_str() {
            "error" | "errorifexists" | "default" => Ok(Self::ErrorIfExists),
            "ignore" => Ok(Self::Ignore),
            "append" => Ok(Self::Append),
            "overwrite" => Ok(Self::Overwrite),
            _ => Err(Class::Analysis.error(
                "INVALID_SAVE_MODE",
                format!("'{name}' is not a save mode. Use append, overwrite, ignore or error."),
            )),
        }
    }
}

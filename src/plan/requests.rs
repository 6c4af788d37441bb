//! The requests to read and to write a DataFrame.

use std::str::FromStr;

use super::types::Field;
use crate::error::{Class, Error};
use crate::settings::Options;

#[derive(Clone, Debug)]
pub struct ReadRequest {
    pub format: Option<String>,
    /// Files, folders or globs. If there are none, the option `path` gives one.
    pub paths: Vec<String>,
    /// It may name partition columns too, and so settle their types.
    pub schema: Option<Vec<Field>>,
    pub options: Options,
}

#[derive(Debug)]
pub struct WriteRequest {
    pub format: Option<String>,
    pub mode: SaveMode,
    pub partition_by: Vec<String>,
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

//! JSON text: how it is parsed, typed and printed, and the functions that do so inside columns.
//! The file format uses the same parser.

mod calls;
mod convert;
mod infer;
mod path;
mod print;
mod tape;

pub use convert::JsonRows;
pub use infer::{JsonInference, Shape};
pub use print::JsonStyle;
pub use tape::{JsonSyntax, Kind, SyntaxError, Tape, Value};

use super::Function;

pub const FAMILIES: &[&[Function]] = &[calls::FUNCTIONS, path::FUNCTIONS];

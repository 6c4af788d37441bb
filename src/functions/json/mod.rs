//! JSON and CSV text: how it is parsed, typed and printed, and the functions that do so inside
//! columns. The file formats use the same parsers.

mod builder;
mod calls;
mod convert;
pub mod csv;
mod infer;
mod lines;
mod malformed;
mod path;
mod print;
mod tape;
mod values;

pub use builder::Builder;
pub use convert::JsonRows;
pub use infer::{JsonInference, Shape};
pub use lines::LineEnd;
pub use malformed::{Fault, Malformed, Mode, excerpt};
pub use print::JsonStyle;
pub use tape::{JsonSyntax, Kind, SyntaxError, Tape, Value};
pub use values::{ValueReader, time_patterns, zone_of};

use super::Function;

pub const FAMILIES: &[&[Function]] = &[calls::FUNCTIONS, path::FUNCTIONS];

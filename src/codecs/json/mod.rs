//! JSON text: how it is parsed, typed and printed.

mod convert;
mod infer;
mod print;
mod tape;
mod variant;

pub use convert::JsonRows;
pub use infer::{JsonInference, Shape};
pub use print::{JsonStyle, push_compact};
pub use tape::{JsonSyntax, Kind, SyntaxError, Tape, Value};
pub use variant::parse_variant;

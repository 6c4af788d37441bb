//! The type VARIANT: any JSON-like value, in Parquet's binary encoding.
//!
//! Bytes are validated once, where they come in from a file or from Python. Everything else takes
//! them to be sound.

mod column;
mod node;
mod path;
mod print;
mod scalar;

pub use column::{check_variants, decode, from_stored, variant_column, variants_of};
pub use node::Node;
pub use parquet_variant::Variant;
pub use path::{Path, Step};
pub use print::{push_json, to_json};
pub use scalar::Scalar;

//! XML text: finding records, their types and their values, and printing them.
//!
//! No entity but XML's own five is ever expanded, and nothing that a document names is fetched.

mod convert;
mod infer;
mod print;
mod records;
mod syntax;
mod tree;

pub use convert::XmlRows;
pub use infer::{Shape, XmlInference};
pub use print::XmlStyle;
pub use records::{Found, RecordFinder};
pub use syntax::XmlSyntax;
pub use tree::{Element, Kind, Tree};

//! CSV text: cutting it into fields, finding their types, converting them, and quoting values.

mod cells;
mod dialect;
mod infer;
mod quotes;
mod record;
mod row_bounds;
mod rows;
mod syntax;
mod tokenizer;

pub use cells::CellStyle;
pub use dialect::Dialect;
pub use infer::{Observed, TypeGuesser};
pub use quotes::Quoting;
pub use record::Record;
pub use row_bounds::Table;
pub use rows::CsvRows;
pub use syntax::CsvSyntax;
pub use tokenizer::Tokenizer;

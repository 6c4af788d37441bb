//! CSV files. What is read and written is what Spark reads and writes, except where Spark would
//! lose something: `docs/text-files.md` lists those cases.

mod head;
mod object_ids;
mod read;
mod survey;
mod write;

pub use read::CsvDecoder;
pub use write::format;

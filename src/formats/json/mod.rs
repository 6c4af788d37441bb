//! JSON files: one record on each line, or with `multiLine` any number of documents.

mod documents;
mod read;
mod write;

pub use read::JsonDecoder;
pub use write::format;

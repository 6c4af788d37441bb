//! Avro files.

mod container;
mod read;
mod write;

pub use read::AvroDecoder;
pub use write::Avro;

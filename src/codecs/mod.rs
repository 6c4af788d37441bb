//! Records to and from Arrow, for the file formats and for functions such as `from_json`.

pub mod avro;
pub mod csv;
pub mod json;
pub mod records;
pub mod xml;

//! The event log, whose format `docs/ui.md` describes.
//!
//! S3 cannot append, so a run's log is a folder of numbered files, each written whole. The last is
//! replaced until it is full. Whenever the writer dies, what it has stored is therefore complete.

mod read;
mod write;

use serde::{Deserialize, Serialize};

pub use read::History;
pub use write::LogWriter;

const FORMAT: &str = "firesteel-events";
const VERSION: u64 = 1;
const FOLDER_PREFIX: &str = "firesteel-";
const EXTENSION: &str = ".jsonl";

/// A file's first line, which is the same in every version.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

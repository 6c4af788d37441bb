//! What is particular to PostgreSQL, with pgjdbc's properties and types.

mod connect;
mod decode;
mod describe;
mod snapshot;

pub use connect::{connect, start_session};
pub use decode::Form;
pub use describe::{as_text, describe};
pub use snapshot::{estimate_rows, export_snapshot, import_snapshot, page_cuts};

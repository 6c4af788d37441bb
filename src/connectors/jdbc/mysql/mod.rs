//! What is particular to MySQL and MariaDB, with Connector/J's properties and types.

mod catalog;
mod connect;
mod decode;
mod describe;
mod keys;
mod snapshot;

pub use catalog::{engine, is_referenced};
pub use connect::{clock, connect, start_session};
pub use decode::Form;
pub use describe::{as_text, describe};
pub use keys::{estimate_rows, key_cuts};
pub use snapshot::{share_snapshot, start_snapshot};

//! The Python processes that run users' functions, and the conversation with one of them.
//! `python/firesteel/_worker` is the other end.

mod message;
mod pool;

pub use message::{Message, Tag};
pub use pool::{Pool, WorkerSetup};

//! HDFS, through a client that speaks its protocols with no JVM.

mod config;
mod errors;
mod folder;
mod lease;
mod service;
mod store;
mod upload;

pub use folder::HdfsFolder;
pub use service::ServiceAddress;
pub use store::HdfsStore;

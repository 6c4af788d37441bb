//! S3 and the stores that speak its protocol.
//!
//! [`S3Store`] reads and edits files, and [`S3Folder`] takes a commit. Both stand on a `Bucket`,
//! whose `Client` makes the requests.

mod bucket;
mod checksum;
mod client;
mod config;
mod credentials;
mod delete;
mod edit;
mod errors;
mod folder;
mod headers;
mod input;
mod lease;
mod listing;
mod markers;
mod multipart;
mod objects;
mod settings;
mod snapshot;
mod strays;
mod transport;
mod upload;
mod xml;

pub use bucket::BucketAddress;
pub use credentials::Credentials;
pub use errors::root_cause;
pub use folder::S3Folder;
pub use input::S3Store;

const CONCURRENT_REQUESTS: usize = 32;

//! Readers of job events: progress, the web UI and the event log.

mod application;
mod log;
mod progress;
mod record;
mod secrets;
mod service;
mod ui;

use std::io::Write;

pub use log::History;
pub use progress::Progress;
pub use record::Origin;
pub use secrets::{hide_if_secret, hide_secrets};
pub use service::Monitor;
pub use ui::{Address, Server, Site};

fn warn(message: impl std::fmt::Display) {
    // A closed terminal must not end the job.
    let _ = writeln!(std::io::stderr(), "firesteel: {message}");
}

//! Readers of job events.

mod progress;

pub use progress::Progress;

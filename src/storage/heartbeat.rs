//! What a lease is where the store has no locks: a file that names its holder, who keeps renewing it.

use std::fmt::Display;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const RENEW_EVERY: Duration = Duration::from_secs(2);
pub const EXPIRES_AFTER_SECONDS: i64 = 30;
pub const POLL_EVERY: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
struct Holder {
    version: u64,
    pid: u32,
    /// Equal for processes that can see each other's ids.
    pid_space: Option<String>,
}

/// The content of a lease that this process holds.
pub fn own_lease() -> Result<Vec<u8>> {
    let holder = Holder { version: 1, pid: std::process::id(), pid_space: pid_space() };
    serde_json::to_vec(&holder).map_err(Error::internal)
}

/// A holder on this machine need not be waited for once it has died.
pub fn is_known_dead(lease: &[u8]) -> bool {
    serde_json::from_slice::<Holder>(lease).is_ok_and(|holder| {
        holder.pid_space.is_some()
            && holder.pid_space == pid_space()
            && !std::path::Path::new(&format!("/proc/{}", holder.pid)).exists()
    })
}

/// The error for a writer whose own lease has gone.
pub fn taken_over(folder: impl Display) -> Error {
    Error::External(format!("Another job took over {folder}."))
}

fn pid_space() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let namespace = std::fs::read_link("/proc/self/ns/pid").ok()?;
    // The system may hide one user's processes from another.
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let user =
        status.lines().find_map(|line| line.strip_prefix("Uid:"))?.split_whitespace().next()?;
    Some(format!("{} {} {user}", boot.trim(), namespace.display()))
}

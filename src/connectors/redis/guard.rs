//! Redis answers OK to a write that pushes other keys out, and to one that a failover is about to
//! lose. So a write looks at the server between its pipelines, and once more at its end.

use std::collections::HashMap;

use redis::{Arg, Cmd, Pipeline};
use serde::{Deserialize, Serialize};

use super::info::Info;
use super::link::Link;
use super::nodes::Links;
use crate::error::{Error, Result};

const ADVICE: &str = "Raise maxmemory or free some memory. If losing keys is fine, as in a cache, set the option allow.eviction to true.";

/// More than the memory that a command takes: in the connection's buffer, in the replication
/// backlog, and as part of a key or of a transaction's queue.
pub fn bytes_for(command: &Cmd) -> u64 {
    let argument = |argument: Arg<&[u8]>| match argument {
        Arg::Simple(bytes) => 3 * bytes.len() as u64 + 64,
        _ => 0,
    };
    256 + command.args_iter().map(argument).sum::<u64>()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Guard {
    /// How many keys each primary had evicted when the write began, by its [`identity`].
    evicted: HashMap<String, u64>,
    /// A sentence on what a failure leaves.
    consequence: String,
}

/// It changes when the server restarts, or another takes over its address.
fn identity(link: &Link, info: &Info) -> String {
    format!("{} {}", link.endpoint, info.text("run_id"))
}

impl Guard {
    pub async fn begin(links: &Links, consequence: String) -> Result<Self> {
        let mut evicted = HashMap::new();
        for link in links.all().await? {
            let info = Info::of(link).await?;
            // One that takes writes drops them at its next full synchronization.
            if info.is_replica() {
                return Err(Error::External(format!(
                    "{} is a replica. Write to its primary, {}.",
                    link.endpoint,
                    info.primary()
                )));
            }
            evicted.insert(identity(link, &info), info.number("evicted_keys"));
        }
        Ok(Self { evicted, consequence })
    }

    /// The most evictions that the servers may show in all. `None` if any number will do.
    pub fn eviction_limit(&self, links: &Links) -> Option<u64> {
        (!links.endpoint.allows_eviction).then(|| self.evicted.values().sum())
    }

    /// Fails if the server may have lost a key since the write began.
    async fn look(&self, link: &Link) -> Result<Info> {
        let (info, endpoint, consequence) =
            (Info::of(link).await?, &link.endpoint, &self.consequence);
        let before = self.evicted.get(&identity(link, &info)).filter(|_| !info.is_replica());
        let before = before.ok_or_else(|| Error::DataLoss(format!(
            "{endpoint} restarted or failed over during the write, which may have lost rows. {consequence} Run the write again."
        )))?;
        match info.number("evicted_keys").saturating_sub(*before) {
            evicted @ 1.. if !endpoint.allows_eviction => Err(Error::DataLoss(format!(
                "{endpoint} ran out of memory during the write and evicted {evicted} keys, which may be any table's. {consequence} {ADVICE}"
            ))),
            _ => Ok(info),
        }
    }

    pub async fn check_all(&self, links: &Links) -> Result<()> {
        for link in links.all().await? {
            self.look(link).await?;
        }
        Ok(())
    }

    /// The bytes that may be sent, for up to `new_keys` keys. `None` if there is no limit to keep.
    pub async fn room(&self, link: &Link, new_keys: u64) -> Result<Option<u64>> {
        Ok(self.look(link).await?.room(new_keys).filter(|_| !link.endpoint.allows_eviction))
    }

    /// Fails unless the commands, which add no more than a key, fit.
    pub async fn require_room(&self, link: &Link, commands: &Pipeline) -> Result<()> {
        match self.room(link, 1).await? {
            Some(room) if room <= commands.cmd_iter().map(bytes_for).sum::<u64>() => {
                Err(self.full(link))
            }
            _ => Ok(()),
        }
    }

    pub fn full(&self, link: &Link) -> Error {
        Error::DataLoss(format!(
            "{} is so near its maxmemory that it would evict keys to take more, so the write stopped. {} {ADVICE}",
            link.endpoint, self.consequence
        ))
    }
}

//! What a server says of itself in INFO, which managed servers answer although they forbid CONFIG.

use redis::cmd;

use super::link::Link;
use crate::error::Result;

/// Kept free for the buffers of connections, which count towards `maxmemory` too.
const BUFFER_BYTES: u64 = 512 << 10;
/// The size of a bucket in the server's tables of keys and of expiry times.
const BUCKET_BYTES: u64 = 8;

pub struct Info {
    text: String,
    database: u32,
}

impl Info {
    pub async fn of(link: &Link) -> Result<Self> {
        Ok(Self { text: link.ask(&cmd("INFO")).await?, database: link.endpoint.database })
    }

    /// Empty if the server does not say.
    pub fn text(&self, name: &str) -> &str {
        let value = self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        value.unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> u64 {
        self.text(name).parse().unwrap_or(0)
    }

    pub fn is_replica(&self) -> bool {
        self.text("role") == "slave"
    }

    /// The address of a replica's primary.
    pub fn primary(&self) -> String {
        format!("{}:{}", self.text("master_host"), self.text("master_port"))
    }

    /// The bytes that the server can take, in up to `new_keys` keys, before it evicts. `None` if it
    /// never would.
    pub fn room(&self, new_keys: u64) -> Option<u64> {
        let limit = self.number("maxmemory");
        if limit == 0 || self.text("maxmemory_policy") == "noeviction" {
            return None;
        }
        let uncounted = self.number("mem_not_counted_for_evict");
        let used = self.number("used_memory").saturating_sub(uncounted);
        let growth = self.table_growth("keys=", new_keys) + self.table_growth("expires=", new_keys);
        Some(limit.saturating_sub(used + growth + BUFFER_BYTES))
    }

    /// A table doubles, all at once, when its entries pass a power of two.
    fn table_growth(&self, count_name: &str, new_keys: u64) -> u64 {
        let mut counts = self.text(&format!("db{}", self.database)).split(',');
        let count = counts.find_map(|count| count.strip_prefix(count_name)?.parse::<u64>().ok());
        let count = count.unwrap_or(0);
        let buckets = (count + new_keys).next_power_of_two();
        if buckets > count.next_power_of_two() { buckets * BUCKET_BYTES } else { 0 }
    }
}

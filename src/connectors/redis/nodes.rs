//! The servers that hold the keys: one, or each primary of a cluster.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use futures::future::try_join_all;
use redis::cluster_routing::Slot;
use redis::{Value, cmd, from_redis_value_ref};
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::options::Endpoint;
use crate::error::{Error, Result};

pub const SLOTS: usize = 16384;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    host: String,
    port: u16,
    /// None outside a cluster.
    slots: Vec<RangeInclusive<u16>>,
}

impl Node {
    pub async fn connect(&self, endpoint: &Endpoint) -> Result<Link> {
        Link::open(Endpoint { host: self.host.clone(), port: self.port, ..endpoint.clone() }).await
    }
}

/// Asks the server that the user named.
pub async fn discover(endpoint: &Endpoint) -> Result<Vec<Node>> {
    let link = Link::open(endpoint.clone()).await?;
    if !link.ask::<String>(cmd("INFO").arg("cluster")).await?.contains("cluster_enabled:1") {
        return Ok(vec![Node {
            host: endpoint.host.clone(),
            port: endpoint.port,
            slots: Vec::new(),
        }]);
    }
    let parse = |range: &Vec<Value>| {
        let [first, last, Value::Array(primary), ..] = &range[..] else { return None };
        // A node that does not know its own address is the one that was asked.
        let host =
            from_redis_value_ref::<String>(primary.first()?).ok().filter(|host| !host.is_empty());
        let slots = from_redis_value_ref(first).ok()?..=from_redis_value_ref(last).ok()?;
        Some((
            host.unwrap_or_else(|| endpoint.host.clone()),
            from_redis_value_ref(primary.get(1)?).ok()?,
            slots,
        ))
    };
    let reply: Vec<Vec<Value>> = link.ask(cmd("CLUSTER").arg("SLOTS")).await?;
    let mut ranges: Vec<(String, u16, RangeInclusive<u16>)> =
        reply.iter().filter_map(parse).collect();
    if ranges.iter().map(|(.., slots)| slots.len()).sum::<usize>() != SLOTS {
        return Err(Error::External(format!(
            "The cluster of {endpoint} has slots that no node serves."
        )));
    }
    ranges.sort_by_key(|(host, port, slots)| (host.clone(), *port, *slots.start()));
    let node = |ranges: &[(String, u16, RangeInclusive<u16>)]| Node {
        host: ranges[0].0.clone(),
        port: ranges[0].1,
        slots: ranges.iter().map(|(.., slots)| slots.clone()).collect(),
    };
    Ok(ranges.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)).map(node).collect())
}

/// A connection to every node.
pub struct Links {
    pub all: Vec<Link>,
    owners: HashMap<Slot, usize, foldhash::fast::RandomState>,
}

impl Links {
    pub async fn open(endpoint: &Endpoint, nodes: &[Node]) -> Result<Self> {
        let owners = nodes.iter().enumerate().flat_map(|(position, node)| {
            node.slots
                .iter()
                .cloned()
                .flatten()
                .filter_map(Slot::new)
                .map(move |slot| (slot, position))
        });
        let owners = owners.collect();
        Ok(Self {
            all: try_join_all(nodes.iter().map(|node| node.connect(endpoint))).await?,
            owners,
        })
    }

    pub fn is_cluster(&self) -> bool {
        !self.owners.is_empty()
    }

    /// The position of the node that holds a key.
    pub fn owner(&self, key: &[u8]) -> usize {
        self.is_cluster()
            .then(|| self.owners.get(&Slot::for_key(key)).copied())
            .flatten()
            .unwrap_or(0)
    }

    pub fn to(&self, key: &str) -> &Link {
        &self.all[self.owner(key.as_bytes())]
    }

    /// Any key that matches the pattern.
    pub async fn find(&self, pattern: &str) -> Result<Option<Vec<u8>>> {
        for link in &self.all {
            if let Some(mut keys) = link.scan(pattern.to_owned()).next().await? {
                return Ok(keys.pop());
            }
        }
        Ok(None)
    }
}

//! The servers that hold the keys: one, or each primary of a cluster.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::BoxStream;
use redis::cluster_routing::Slot;
use redis::{Cmd, FromRedisValue, Pipeline, Value, cmd, from_redis_value_ref};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::info::Info;
use super::link::{Link, without_restart};
use super::options::Endpoint;
use super::scan::{Key, Scan};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};

pub const SLOTS: usize = 16384;
/// Enough for a slot to finish moving. A whole resharding is not waited for.
const SETTLING: Duration = Duration::from_secs(2);
/// Where a table's keys are few among many, they are gathered up to this many for each pipeline.
const LEAST_PAGE: usize = 100;

/// Some keys, with the server that holds them.
pub type Pages<'a> = BoxStream<'a, Result<(&'a Link, Vec<Key>)>>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    host: String,
    port: u16,
    /// None outside a cluster.
    slots: Vec<RangeInclusive<u16>>,
    /// It grows when the node gains a slot, even one that it had before.
    epoch: Option<String>,
}

impl Node {
    /// The node's epoch, if it has all the keys that it should and no others. Otherwise a scan would
    /// miss some without a sign, so the error is [`Error::Restart`].
    async fn settled_epoch(&self, link: &Link) -> Result<Option<String>> {
        let endpoint = &link.endpoint;
        if self.slots.is_empty() {
            let info = Info::of(link).await?;
            return match info.is_replica() && info.text("master_link_status") != "up" {
                true => Err(Error::Restart(format!(
                    "{endpoint} is a replica that is not in step with its primary, so it may lack rows. Use the primary, {}.",
                    info.primary()
                ))),
                false => Ok(None),
            };
        }
        let members: String = link.ask(cmd("CLUSTER").arg("NODES")).await?;
        // Only a node's own line shows the slots that are on their way, as `[slot->-node]`.
        let own = members.lines().find(|line| line.contains("myself,master")).unwrap_or_default();
        let own: Vec<_> = own.split(' ').collect();
        let slots = self.slots.iter().map(|range| match (range.start(), range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        match &own[..] {
            [_, _, _, _, _, _, epoch, _, held @ ..] if slots.eq(held.iter().copied()) => {
                Ok(Some((*epoch).to_owned()))
            }
            _ => Err(keys_moved(endpoint)),
        }
    }
}

fn keys_moved(endpoint: &Endpoint) -> Error {
    Error::Restart(format!(
        "The cluster of {endpoint} is moving keys between its nodes. Try again once it has finished, or end a move that is stuck with redis-cli --cluster fix."
    ))
}

async fn primaries(link: &Link) -> Result<Vec<Node>> {
    let endpoint = &link.endpoint;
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
        epoch: None,
    };
    Ok(ranges.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)).map(node).collect())
}

/// A connection to each node, opened when it is first needed.
pub struct Links {
    pub endpoint: Endpoint,
    pub nodes: Vec<Node>,
    links: Vec<OnceCell<Link>>,
    owners: HashMap<Slot, usize, foldhash::fast::RandomState>,
}

impl Links {
    pub fn new(endpoint: &Endpoint, nodes: &[Node]) -> Self {
        let owners = nodes.iter().enumerate().flat_map(|(position, node)| {
            let slots = node.slots.iter().cloned().flatten();
            slots.filter_map(Slot::new).map(move |slot| (slot, position))
        });
        Self {
            endpoint: endpoint.clone(),
            nodes: nodes.to_vec(),
            links: nodes.iter().map(|_| OnceCell::new()).collect(),
            owners: owners.collect(),
        }
    }

    /// Asks the server that the user named.
    pub async fn discover(endpoint: &Endpoint) -> Result<Self> {
        let link = Link::open(endpoint.clone()).await?;
        if Info::of(&link).await?.number("cluster_enabled") == 1 {
            return Ok(Self::new(endpoint, &primaries(&link).await?));
        }
        let (host, port) = (endpoint.host.clone(), endpoint.port);
        let node = Node { host, port, slots: Vec::new(), epoch: None };
        Ok(Self { links: vec![link.into()], ..Self::new(endpoint, &[node]) })
    }

    /// The links at a moment when scans can be trusted. [`Self::require_unmoved`] tells if it lasts.
    pub async fn once_settled(mut self) -> Result<Self> {
        let (began, mut outage) = (Instant::now(), Outage::default());
        loop {
            match self.note_epochs().await {
                Err(Error::Restart(_)) if began.elapsed() < SETTLING => _ = outage.wait().await,
                outcome => return outcome.map(|()| self).map_err(without_restart),
            }
            self = self.rediscover().await?;
        }
    }

    async fn note_epochs(&mut self) -> Result<()> {
        for node in 0..self.nodes.len() {
            let epoch = self.nodes[node].settled_epoch(self.at(node).await?).await?;
            self.nodes[node].epoch = epoch;
        }
        Ok(())
    }

    pub async fn require_all_unmoved(&self) -> Result<()> {
        try_join_all((0..self.nodes.len()).map(|node| self.require_unmoved(node))).await.map(drop)
    }

    pub async fn require_unmoved(&self, node: usize) -> Result<()> {
        let (link, node) = (self.at(node).await?, &self.nodes[node]);
        match node.settled_epoch(link).await? == node.epoch {
            true => Ok(()),
            false => Err(keys_moved(&link.endpoint)),
        }
    }

    /// The nodes as they are now, from any that still answers.
    pub async fn rediscover(&self) -> Result<Self> {
        let mut found = Self::discover(&self.endpoint).await;
        for node in self.nodes.iter().filter(|node| !node.slots.is_empty()) {
            if found.is_err() {
                found = Self::discover(&self.endpoint_of(node)).await;
            }
        }
        found
    }

    fn endpoint_of(&self, node: &Node) -> Endpoint {
        Endpoint { host: node.host.clone(), port: node.port, ..self.endpoint.clone() }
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

    pub async fn at(&self, node: usize) -> Result<&Link> {
        let open = || Link::open(self.endpoint_of(&self.nodes[node]));
        self.links[node].get_or_try_init(open).await
    }

    pub async fn all(&self) -> Result<Vec<&Link>> {
        try_join_all((0..self.nodes.len()).map(|node| self.at(node))).await
    }

    pub async fn to(&self, key: &[u8]) -> Result<&Link> {
        self.at(self.owner(key)).await
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.to(key.as_bytes()).await?.ask(&Cmd::get(key)).await
    }

    pub async fn delete(&self, key: &str) -> Result<()> {
        self.to(key.as_bytes()).await?.ask(&Cmd::del(key)).await
    }

    /// The reply to a command such as `TYPE` for each key, wherever that lies.
    pub async fn ask_about<T: FromRedisValue>(&self, name: &str, keys: &[Key]) -> Result<Vec<T>> {
        let mut questions = vec![Pipeline::new(); self.nodes.len()];
        let owners: Vec<_> = keys.iter().map(|key| self.owner(key)).collect();
        for (key, node) in keys.iter().zip(&owners) {
            questions[*node].cmd(name).arg(key);
        }
        let mut replies = Vec::new();
        for (node, questions) in questions.iter().enumerate() {
            replies.push(match questions.is_empty() {
                true => Vec::new().into_iter(),
                false => self.at(node).await?.ask_all::<T>(questions).await?.into_iter(),
            });
        }
        Ok(owners.into_iter().filter_map(|node| replies[node].next()).collect())
    }

    /// The keys of every node that match the pattern.
    pub fn scan(&self, pattern: String) -> Pages<'_> {
        let pages = async_stream::try_stream! {
            for link in self.all().await? {
                let mut scan = Scan::new(link, pattern.clone());
                while let Some(keys) = scan.next(LEAST_PAGE).await? {
                    yield (link, keys);
                }
            }
        };
        pages.boxed()
    }
}

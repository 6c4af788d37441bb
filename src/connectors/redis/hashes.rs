//! The hashes whose keys match a pattern, a pipeline at a time.

use futures::Stream;
use redis::{Value, cmd, from_redis_value};
use serde::{Deserialize, Serialize};

use super::nodes::{self, Links, Node};
use super::options::{Endpoint, RESERVED};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::operators::Task;

/// A split remembers 16 bytes for each of its keys. Each goes through all the keys of its node.
const KEYS_PER_SPLIT: u64 = 4_000_000;
/// Bounds the first pipeline, until the size of the hashes is known, and those after it.
const FIRST_PIPELINE: usize = 16;
const PIPELINE_BYTES: usize = 4 << 20;

pub struct Hash {
    pub key: Vec<u8>,
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Selection {
    pub endpoint: Endpoint,
    pub pattern: String,
    pub skips_other_types: bool,
}

/// One share of the keys of one node.
#[derive(Serialize, Deserialize)]
pub struct Split {
    nodes: Vec<Node>,
    node: usize,
    part: u64,
    parts: u64,
}

impl Selection {
    /// At least `partitions` of them.
    pub async fn splits(&self, partitions: u64) -> Result<Vec<Split>> {
        let (nodes, mut splits) = (nodes::discover(&self.endpoint).await?, Vec::new());
        for (node, link) in Links::open(&self.endpoint, &nodes).await?.all.iter().enumerate() {
            let keys: u64 = link.ask(&cmd("DBSIZE")).await?;
            let parts =
                keys.div_ceil(KEYS_PER_SPLIT).max(partitions.div_ceil(nodes.len() as u64)).max(1);
            splits.extend((0..parts).map(|part| Split { nodes: nodes.clone(), node, part, parts }));
        }
        Ok(splits)
    }

    pub fn hashes(self, split: Split, task: Task) -> impl Stream<Item = Result<Vec<Hash>>> + Send {
        async_stream::try_stream! {
            let link = split.nodes[split.node].connect(&self.endpoint).await?;
            let mut scan = link.scan(self.pattern.clone()).share(split.part, split.parts);
            let (memory, mut wanted) = (task.reserve("Redis scan"), FIRST_PIPELINE);
            while let Some(mut keys) = scan.next().await? {
                memory.resize(scan.bytes() + 2 * PIPELINE_BYTES);
                keys.retain(|key| !key.starts_with(RESERVED.as_bytes()));
                while !keys.is_empty() {
                    let count = wanted.clamp(1, self.endpoint.pipeline_size).min(keys.len());
                    let (keys, mut fetch) = (keys.split_off(keys.len() - count), redis::pipe());
                    for key in &keys {
                        fetch.cmd("HGETALL").arg(key);
                    }
                    let hashes = self.pair(keys, link.ask_all(fetch.ignore_errors()).await?)?;
                    let fields = hashes.iter().flat_map(|hash| &hash.fields);
                    let bytes: usize = fields.map(|(name, value)| name.len() + value.len()).sum();
                    task.job.report(Event::Advanced { units: hashes.len() as u64, bytes: bytes as u64 });
                    wanted = PIPELINE_BYTES * count / bytes.max(count);
                    yield hashes;
                }
            }
            if nodes::discover(&self.endpoint).await? != split.nodes {
                Err(self.keys_moved())?;
            }
        }
    }

    fn keys_moved(&self) -> Error {
        Error::Restart(format!(
            "The cluster of {} moved keys between its nodes during a read.",
            self.endpoint
        ))
    }

    fn pair(&self, keys: Vec<Vec<u8>>, replies: Vec<Value>) -> Result<Vec<Hash>> {
        let mut hashes = Vec::with_capacity(keys.len());
        for (key, reply) in keys.into_iter().zip(replies) {
            let Value::ServerError(refusal) = reply else {
                let fields: Vec<_> = from_redis_value(reply).map_err(Error::internal)?;
                // One that is empty has expired or been deleted since the scan saw it.
                hashes.extend((!fields.is_empty()).then_some(Hash { key, fields }));
                continue;
            };
            let (key, endpoint) = (String::from_utf8_lossy(&key), &self.endpoint);
            match refusal.code() {
                "WRONGTYPE" if self.skips_other_types => {}
                "WRONGTYPE" => {
                    return Err(Error::DataLoss(format!(
                        "The Redis key {key} is not a hash. Set the option filter.keys.by.type to true to skip such keys."
                    )));
                }
                "MOVED" | "ASK" => return Err(self.keys_moved()),
                _ => {
                    return Err(Error::External(format!(
                        "{endpoint} refused to give the key {key}: {refusal}"
                    )));
                }
            }
        }
        Ok(hashes)
    }
}

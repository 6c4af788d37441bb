//! The hashes whose keys match a pattern, a pipeline at a time.

use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use redis::{Cmd, Value, cmd, from_redis_value};
use serde::{Deserialize, Serialize};

use super::info::Info;
use super::link::{Link, REPLY_MS, pipeline};
use super::nodes::{Links, Node};
use super::options::{Endpoint, prefix_length};
use super::pushdown::Ids;
use super::scan::{Key, Scan};
use super::schema::Stored;
use super::table::{RESERVED, Table};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::io::Task;

/// A split remembers 16 bytes for each of its keys. Each goes through all the keys of its node.
const KEYS_PER_SPLIT: u64 = 4_000_000;
/// Bounds the first pipeline, until the size of the hashes is known, and those after it.
const FIRST_PIPELINE: usize = 16;
const PIPELINE_BYTES: u64 = 4 << 20;
/// Replies count towards `maxmemory`, so near it a pipeline shrinks to this share of the room.
const SHARES_OF_ROOM: u64 = 16;
const LEAST_PIPELINE_BYTES: u64 = 32 << 10;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Hash {
    pub key: Key,
    pub fields: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Selection {
    pub endpoint: Endpoint,
    pub pattern: String,
    /// `None` under `keys.pattern`, which takes the keys of any table.
    pub table: Option<Table>,
    pub ids: Option<Ids>,
    pub skips_other_types: bool,
}

/// One share of the keys of one node.
#[derive(Serialize, Deserialize)]
pub struct Split {
    nodes: Vec<Node>,
    node: usize,
    part: u64,
    parts: u64,
    /// The table's latest overwrite when the read began.
    overwrite_id: Option<String>,
}

impl Selection {
    /// At least `partitions` of them, unless the keys are known.
    pub async fn splits(&self, partitions: u64) -> Result<Vec<Split>> {
        let links = Links::discover(&self.endpoint).await?.once_settled().await?;
        let overwrite_id = match &self.table {
            Some(table) => finished_overwrite(&links, table).await?,
            None => None,
        };
        let (nodes, is_scan, mut splits) = (&links.nodes, self.known_keys().is_none(), Vec::new());
        for (node, link) in links.all().await?.into_iter().enumerate() {
            let keys: u64 = link.ask(&cmd("DBSIZE")).await?;
            let parts = keys.div_ceil(KEYS_PER_SPLIT).max(partitions.div_ceil(nodes.len() as u64));
            let parts = if is_scan { parts.max(1) } else { 1 };
            splits.extend((0..parts).map(|part| Split {
                nodes: nodes.clone(),
                node,
                part,
                parts,
                overwrite_id: overwrite_id.clone(),
            }));
        }
        Ok(splits)
    }

    /// The only keys that can hold a wanted row, where no scan is needed to tell.
    fn known_keys(&self) -> Option<Vec<Key>> {
        let (table, ids) = (self.table.as_ref()?, self.ids.as_ref()?);
        (!ids.are_numbers).then(|| ids.texts.iter().map(|id| table.key_of(id.as_bytes())).collect())
    }

    /// The split's keys that match the pattern and the filters.
    fn keys<'a>(
        &'a self,
        links: &'a Links,
        split: &'a Split,
        task: &'a Task,
    ) -> BoxStream<'a, Result<Vec<Key>>> {
        if let Some(mut keys) = self.known_keys() {
            keys.retain(|key| links.owner(key) == split.node);
            let pages = keys.chunks(self.endpoint.scan_count).map(|page| Ok(page.to_vec()));
            return futures::stream::iter(pages.collect::<Vec<_>>()).boxed();
        }
        let pages = async_stream::try_stream! {
            let scan = Scan::new(links.at(split.node).await?, self.pattern.clone());
            let (mut scan, memory) = (scan.share(split.part, split.parts), task.reserve("Redis scan"));
            let id_start = prefix_length(&self.pattern);
            while let Some(mut keys) = scan.next(1).await? {
                memory.resize(scan.bytes() + 2 * PIPELINE_BYTES as usize);
                keys.retain(|key| !key.starts_with(RESERVED.as_bytes()));
                if let Some(ids) = &self.ids {
                    keys.retain(|key| key.get(id_start..).is_none_or(|id| ids.may_allow(id)));
                }
                yield keys;
            }
        };
        pages.boxed()
    }

    pub fn hashes(self, split: Split, task: Task) -> impl Stream<Item = Result<Vec<Hash>>> + Send {
        async_stream::try_stream! {
            let links = Links::new(&self.endpoint, &split.nodes);
            let link = links.at(split.node).await?;
            let share = Info::of(link).await?.room(0).unwrap_or(u64::MAX) / SHARES_OF_ROOM;
            let most_bytes = share.clamp(LEAST_PIPELINE_BYTES, PIPELINE_BYTES) as usize;
            let (mut pages, mut wanted) = (self.keys(&links, &split, &task), FIRST_PIPELINE);
            while let Some(mut keys) = pages.try_next().await? {
                if let Some(table) = &self.table {
                    keys = table.own_keys(&links, keys).await?;
                }
                while !keys.is_empty() {
                    let count = wanted.clamp(1, self.endpoint.pipeline_size).min(keys.len());
                    let hashes = self.fetch(link, keys.split_off(keys.len() - count)).await?;
                    let fields = hashes.iter().flat_map(|hash| &hash.fields);
                    let bytes: usize = fields.map(|(name, value)| name.len() + value.len()).sum();
                    task.job.report(Event::Advanced { units: hashes.len() as u64, bytes: bytes as u64 });
                    wanted = most_bytes * count / bytes.max(count);
                    yield hashes;
                }
            }
            self.require_undisturbed(&links, &split).await?;
        }
    }

    /// Fails if the split may have missed rows, or given some of two versions of the table.
    async fn require_undisturbed(&self, links: &Links, split: &Split) -> Result<()> {
        links.require_unmoved(split.node).await?;
        let Some(table) = &self.table else { return Ok(()) };
        match Stored::latest_overwrite(links, table).await? == split.overwrite_id {
            true => Ok(()),
            false => Err(Error::Restart(format!(
                "The Redis table {table} was overwritten during a read."
            ))),
        }
    }

    async fn fetch(&self, link: &Link, keys: Vec<Key>) -> Result<Vec<Hash>> {
        let commands = pipeline(keys.iter().map(Cmd::hgetall));
        let replies = link.try_all(commands).await?;
        let mut hashes = Vec::with_capacity(keys.len());
        for (key, reply) in keys.into_iter().zip(replies) {
            match reply {
                Value::ServerError(refusal) if refusal.code() != "WRONGTYPE" => {
                    link.check::<()>(Err(refusal.into()))?
                }
                Value::ServerError(_) if self.skips_other_types => {}
                Value::ServerError(_) => {
                    return Err(Error::DataLoss(format!(
                        "The Redis key {} is not a hash. Set the option filter.keys.by.type to true to skip such keys.",
                        String::from_utf8_lossy(&key)
                    )));
                }
                reply => {
                    let fields: Vec<_> = from_redis_value(reply).map_err(Error::internal)?;
                    // One that is empty does not exist, or no longer does.
                    hashes.extend((!fields.is_empty()).then_some(Hash { key, fields }));
                }
            }
        }
        Ok(hashes)
    }
}

/// The table's latest overwrite. If a cluster is in the middle of its last step, this waits as long
/// as for a reply.
async fn finished_overwrite(links: &Links, table: &Table) -> Result<Option<String>> {
    let patience = links.endpoint.timeout_ms.filter(|millis| *millis > 0).unwrap_or(REPLY_MS);
    let (began, marker) = (Instant::now(), table.replacing_key());
    loop {
        let id = Stored::latest_overwrite(links, table).await?;
        // The last step replaces the schema first, so without an id no row has changed.
        if !links.is_cluster() || id.is_none() || links.get(&marker).await?.is_none() {
            return Ok(id);
        }
        if began.elapsed() > Duration::from_millis(patience.into()) {
            return Err(Error::DataLoss(format!(
                "The Redis table {table} is partly replaced, by an overwrite that is still running or was killed. Overwrite it again, or delete the key {marker} to read it as it is."
            )));
        }
        tokio::time::sleep(PAUSE).await;
    }
}

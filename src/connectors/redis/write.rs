//! One partition's rows as pipelines of HSET.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use futures::future::{try_join, try_join_all};
use redis::{Cmd, Pipeline, cmd};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::guard::{Guard, bytes_for};
use super::link::{Link, pipeline, without_restart};
use super::nodes::{Links, Node};
use super::options::Endpoint;
use super::scan::Key;
use super::staging::{Staging, Version};
use super::table::Table;
use super::values::{EMPTY_ROW, Texts};
use crate::error::{Error, Result};
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Task, in_background};
use crate::plan::Field;
use crate::values::time::Zone;

/// How often rows are sent again after a lost connection or a move of their slot. That changes
/// nothing if they had arrived.
pub const RETRIES: usize = 3;
/// Other tasks see the same room on the server, so a pipeline takes no more than this share of it.
const SHARES_OF_ROOM: u64 = 64;
/// For how long a task relies on having seen that the servers have no limit.
const TRUST: Duration = Duration::from_millis(250);

/// Its receipt is the number of rows, as JSON.
#[derive(Serialize, Deserialize)]
pub struct RedisWriter {
    pub endpoint: Endpoint,
    pub nodes: Vec<Node>,
    pub table: Table,
    pub fields: Arc<[Field]>,
    pub key_column: Option<usize>,
    /// With a row's place, this makes the id of a row that has no key column.
    pub write_id: u64,
    pub ttl: Option<i64>,
    pub staging: Option<Staging>,
    pub zone: String,
    pub guard: Guard,
    /// Near the server's limit, the tasks of a process take turns.
    #[serde(skip)]
    pub turn: Mutex<()>,
}

/// A task's connections.
struct Route {
    links: Links,
    /// When the last pipelines ended, if no server had a limit then.
    unlimited_at: Option<Instant>,
}

/// The rows of a batch that go to one node.
#[derive(Clone, Default)]
struct Rows {
    commands: Pipeline,
    /// How many commands each row has.
    lengths: Vec<usize>,
    /// They fail on a key that is no hash, which must not be given the rows' time to live.
    type_checks: Pipeline,
}

impl Rows {
    fn each(&self) -> Vec<Vec<&Cmd>> {
        let mut commands = self.commands.cmd_iter();
        self.lengths.iter().map(|length| commands.by_ref().take(*length).collect()).collect()
    }
}

impl RedisWriter {
    /// The commands for each node, and the keys whose ids hold a colon. `first` is the place of the
    /// batch's first row.
    fn commands(
        &self,
        batch: &RecordBatch,
        first: u64,
        links: &Links,
    ) -> Result<(Vec<Rows>, Vec<Key>)> {
        let (zone, fields) = (Zone::parse(&self.zone)?, &self.fields[..]);
        let columns = batch.columns().iter().zip(fields);
        let columns: Vec<_> =
            columns.map(|(array, field)| Texts::new(array, &field.data_type, &zone)).collect();
        let (mut by_node, mut nested) = (vec![Rows::default(); links.nodes.len()], Vec::new());
        let (prefix, mut key, mut text) = (self.table.key_of(b""), Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            key.clone_from(&prefix);
            match self.key_column {
                Some(column) if columns[column].push(&mut key, row) => {}
                Some(column) => {
                    return Err(Error::DataLoss(format!(
                        "The key column `{}` holds a null.",
                        fields[column].name
                    )));
                }
                None => {
                    key.extend(format!("{:016x}{:016x}", self.write_id, first + row as u64).bytes())
                }
            }
            if key[prefix.len()..].contains(&b':') {
                nested.push(key.clone());
            }
            let rows = &mut by_node[links.owner(&key)];
            if let Some(staging) = &self.staging {
                key = staging.key_for(Version::New, &key, links);
            }
            let (mut set, mut unset, mut is_empty) = (cmd("HSET"), None::<Cmd>, true);
            set.arg(&key);
            for (position, (column, field)) in columns.iter().zip(fields).enumerate() {
                text.clear();
                if Some(position) == self.key_column {
                    continue;
                } else if column.push(&mut text, row) {
                    set.arg(&field.name).arg(&text);
                    is_empty = false;
                } else {
                    // Otherwise an earlier value would show through the null.
                    unset.get_or_insert_with(|| cmd("HDEL").arg(&key).take()).arg(&field.name);
                }
            }
            if is_empty {
                set.arg(EMPTY_ROW).arg("");
            }
            let expire = self.ttl.map(|seconds| Cmd::expire(&key, seconds));
            if expire.is_some() && self.staging.is_none() {
                rows.type_checks.hlen(&key);
            }
            let before = rows.commands.len();
            for command in [set].into_iter().chain(unset).chain(expire) {
                rows.commands.add_command(command);
            }
            rows.lengths.push(rows.commands.len() - before);
        }
        Ok((by_node, nested))
    }

    /// Sends the rows, but none for which the server would evict a key. Returns whether it is known
    /// to have no limit.
    async fn send_to(&self, node: usize, rows: &Rows, route: &Route) -> Result<bool> {
        if rows.lengths.is_empty() {
            return Ok(false);
        }
        let link = route.links.at(node).await?;
        if !rows.type_checks.is_empty() {
            link.run_all(&rows.type_checks).await?;
        }
        let room = match route.unlimited_at {
            Some(seen) if seen.elapsed() < TRUST => None,
            _ => self.guard.room(link, rows.lengths.len() as u64 * SHARES_OF_ROOM).await?,
        };
        let Some(room) = room else {
            // The look for the next pipeline follows this one, and so costs no round trip.
            let sent = try_join(link.run_all(&rows.commands), self.guard.room(link, 0));
            return Ok(sent.await?.1.is_none());
        };
        match rows.commands.cmd_iter().map(bytes_for).sum::<u64>() <= room / SHARES_OF_ROOM {
            true => link.run_all(&rows.commands).await?,
            false => self.send_in_steps(link, &rows.each()).await?,
        }
        Ok(false)
    }

    /// Measures the room after each few rows, since a row that replaces another may take none.
    async fn send_in_steps(&self, link: &Link, mut rows: &[Vec<&Cmd>]) -> Result<()> {
        let _turn = self.turn.lock().await;
        while !rows.is_empty() {
            let room = self.guard.room(link, rows.len() as u64).await?.unwrap_or(u64::MAX);
            let count = rows_in_step(rows, room).ok_or_else(|| self.guard.full(link))?;
            let step = pipeline(rows[..count].concat().into_iter().cloned());
            link.run_all(&step).await?;
            rows = &rows[count..];
        }
        Ok(())
    }

    /// An inner table may appear at any moment, so a write in place looks for one afterwards too. An
    /// overwrite does that in its last step.
    async fn send_once(&self, batch: &RecordBatch, first: u64, route: &mut Route) -> Result<()> {
        let (by_node, nested) = self.commands(batch, first, &route.links)?;
        self.table.require_own(&route.links, &nested).await?;
        let sent = (0..by_node.len()).map(|node| self.send_to(node, &by_node[node], route));
        let are_unlimited = try_join_all(sent).await?;
        route.unlimited_at = (!are_unlimited.contains(&false)).then(Instant::now);
        match self.staging {
            Some(_) => Ok(()),
            None => self.table.require_own(&route.links, &nested).await,
        }
    }

    async fn send(&self, batch: &RecordBatch, first: u64, route: &mut Route) -> Result<()> {
        let mut retries = 0..RETRIES;
        loop {
            match self.send_once(batch, first, route).await {
                Err(Error::Restart(_)) if retries.next().is_some() => {
                    let links = route.links.rediscover().await?.once_settled().await?;
                    *route = Route { links, unlimited_at: None };
                }
                outcome => return outcome,
            }
        }
    }
}

/// How many rows fit in a share of the room. One may take all of it. `None` if not even one fits.
fn rows_in_step(rows: &[Vec<&Cmd>], room: u64) -> Option<usize> {
    let (mut bytes, mut count) = (0, 0);
    for row in rows {
        bytes += row.iter().copied().map(bytes_for).sum::<u64>();
        if bytes > if count == 0 { room } else { room / SHARES_OF_ROOM } {
            break;
        }
        count += 1;
    }
    (count > 0).then_some(count)
}

#[async_trait]
impl PartitionWriter for RedisWriter {
    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        Recipe::new(self)
    }

    async fn write(&self, partition: usize, batches: Batches, _: &Task) -> Result<Receipt> {
        let (mut batches, mut rows) = (in_background(batches), 0u64);
        let links = Links::new(&self.endpoint, &self.nodes);
        let mut route = Route { links, unlimited_at: None };
        while let Some(batch) = batches.try_next().await? {
            for start in (0..batch.num_rows()).step_by(self.endpoint.pipeline_size) {
                let slice =
                    batch.slice(start, self.endpoint.pipeline_size.min(batch.num_rows() - start));
                let first = ((partition as u64) << 40) + rows;
                self.send(&slice, first, &mut route).await.map_err(without_restart)?;
                rows += slice.num_rows() as u64;
            }
        }
        serde_json::to_vec(&rows).map_err(Error::internal)
    }
}

//! How a read reaches its documents, and in how many pieces.
//!
//! Pieces are ranges of the `_id` index. Its order runs across all BSON types, unlike `$gte` and
//! `$lt`, so the ranges hold every document exactly once whatever the keys are.

use std::sync::Arc;

use datafusion::execution::memory_pool::MemoryLimit;
use mongodb::bson::{Bson, Document, doc};
use serde::{Deserialize, Serialize};

use super::connection::{CollectionInfo, Connection, Size};
use super::cursor::Query;
use super::keys::sample_keys;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::operators::{RowLimit, Task};

/// Large enough to spread a round trip's cost, small enough to keep memory flat.
const BATCH_BYTES: u64 = 2 << 20;
/// Bounds the Arrow batch of tiny documents that have thousands of columns between them.
const BATCH_CELLS: u64 = 1 << 20;
/// How many times its size a document takes between the network and a Parquet file, as measured.
const COPIES_IN_FLIGHT: u64 = 16;
const KEYS_PER_SPLIT: u64 = 10;
const LEAST_KEYS: u64 = 1000;
const YIELD_SAMPLE: u64 = 200;
/// An index of the user's is better than all cores if it leaves one document in this many.
const SELECTIVE: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Through the `_id` index, between each split's bounds.
    IdRanges,
    /// One cursor through the index that the server likes, sorted by `_id` so that it can resume.
    SortedById,
    /// One cursor over the pipeline as it is.
    AsGiven,
}

/// A bound is the BSON of `{_id: key}`. The lower one is inclusive.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Split {
    pub number: usize,
    pub min: Option<Vec<u8>>,
    pub max: Option<Vec<u8>>,
    pub expected_rows: u64,
}

#[derive(Clone)]
pub struct Read {
    pub connection: Arc<Connection>,
    pub query: Query,
    pub route: Route,
    pub batch_size: u32,
    /// Tells the collection from a later one of the same name.
    pub uuid: Option<Bson>,
    pub splits: Vec<Split>,
}

impl Read {
    /// One cursor, for the query as it is.
    pub fn as_given(
        connection: Arc<Connection>,
        collection: &CollectionInfo,
        query: Query,
    ) -> Self {
        let by_bytes = BATCH_BYTES / collection.size.map_or(1024, |size| size.average_bytes);
        let wanted = query.limit.map(|(RowLimit::Exactly(rows) | RowLimit::AtLeast(rows))| {
            match query.limit {
                // A filter that the server does not apply may pass few of them.
                Some(RowLimit::AtLeast(_)) if query.filters.is_empty() => u64::MAX,
                _ => rows as u64,
            }
        });
        let limits = [
            Some(by_bytes),
            Some(BATCH_CELLS / query.columns.max(1) as u64),
            wanted,
            connection.options.batch_size.map(u64::from),
        ];
        let batch_size = limits.into_iter().flatten().min().unwrap_or(1).max(1) as u32;
        Self {
            connection,
            query,
            route: Route::AsGiven,
            batch_size,
            uuid: collection.uuid.clone(),
            splits: vec![Split::default()],
        }
    }

    pub async fn plan(
        connection: Arc<Connection>,
        collection: &CollectionInfo,
        query: Query,
        task: &Task,
    ) -> Result<Self> {
        let mut read = Self::as_given(connection.clone(), collection, query);
        let options = &connection.options;
        let divisible = options.pipeline.is_per_document()
            && options.hint.is_none()
            && options.collation.is_none();
        let Some(size) = collection.size.filter(|_| divisible) else {
            return Ok(read);
        };
        let pieces = options
            .partitions
            .unwrap_or(size.bytes().div_ceil(options.partition_bytes).min(most_pieces(size, task)))
            .min(size.documents);
        if pieces <= 1 && size.bytes() <= options.partition_bytes {
            return Ok(read);
        }
        let filter = read.index_filter();
        let indexed = !filter.is_empty() && read.has_index_for(&filter).await?;
        if read.query.limit.is_some() {
            read.route = if indexed { Route::AsGiven } else { Route::IdRanges };
            return Ok(read);
        }
        if indexed && let Some(rows) = read.count_if_few(filter, size).await? {
            read.route = if options.pipeline.only_filters() && options.allow_disk_use {
                Route::SortedById
            } else {
                Route::AsGiven
            };
            read.splits[0].expected_rows = rows;
        } else {
            read.route = Route::IdRanges;
            let keys = sample_keys(&connection, (pieces * KEYS_PER_SPLIT).max(LEAST_KEYS)).await?;
            read.splits = ranges(&keys, pieces as usize, read.estimate_rows(size).await?)?;
        }
        task.job.report(Event::Expected(read.splits.iter().map(|split| split.expected_rows).sum()));
        Ok(read)
    }

    /// The conditions on the stored documents, which an index could serve.
    pub fn index_filter(&self) -> Document {
        let pipeline = &self.connection.options.pipeline;
        let pushed = self.query.filters.iter().filter(|_| pipeline.only_filters());
        match pipeline.leading_matches().chain(pushed).cloned().collect::<Vec<_>>() {
            all if all.is_empty() => Document::new(),
            all => doc! {"$and": all},
        }
    }

    async fn has_index_for(&self, filter: &Document) -> Result<bool> {
        #[recursive::recursive]
        fn scans_collection(plan: &Bson) -> bool {
            match plan {
                Bson::String(stage) => stage == "COLLSCAN",
                Bson::Array(parts) => parts.iter().any(scans_collection),
                Bson::Document(parts) => {
                    parts.iter().any(|(key, part)| key != "filter" && scans_collection(part))
                }
                _ => false,
            }
        }
        let find = doc! {"find": &self.connection.server.address.collection, "filter": filter};
        let reply = self.connection.server.check(
            self.connection
                .server
                .command(doc! {"explain": find, "verbosity": "queryPlanner"})
                .await?,
        )?;
        Ok(reply
            .get_document("queryPlanner")
            .ok()
            .and_then(|planner| planner.get("winningPlan"))
            .is_some_and(|plan| !scans_collection(plan)))
    }

    async fn count_if_few(&self, filter: Document, size: Size) -> Result<Option<u64>> {
        let many = size.documents / SELECTIVE + 1;
        let (server, collection) = (&self.connection.server, self.connection.server.collection()?);
        let count = || collection.count_documents(filter.clone()).limit(many).into_future();
        let count = server.check(server.persist(count).await)?;
        Ok((count < many).then_some(count))
    }

    /// For the progress report alone.
    async fn estimate_rows(&self, size: Size) -> Result<u64> {
        let stages = self.query.stages(&self.connection.options.pipeline);
        if stages.is_empty() {
            return Ok(size.documents);
        }
        let sample = [doc! {"$sample": {"size": YIELD_SAMPLE as i64}}]
            .into_iter()
            .chain(stages)
            .chain([doc! {"$count": "rows"}]);
        let rows = self
            .connection
            .aggregate(sample.collect())
            .await?
            .first()
            .and_then(|count| count.get_i32("rows").ok());
        Ok(size.documents.saturating_mul(rows.unwrap_or(0) as u64)
            / YIELD_SAMPLE.min(size.documents).max(1))
    }
}

/// A batch holds at least one document. If the memory cannot take one on every core, there are only
/// as many pieces as may run at once.
fn most_pieces(size: Size, task: &Task) -> u64 {
    let MemoryLimit::Finite(budget) = task.resources.memory.memory_limit() else { return u64::MAX };
    let at_once = budget as u64 / COPIES_IN_FLIGHT / size.average_bytes;
    match at_once < task.resources.concurrency as u64 && !task.is_remote() {
        true => at_once.max(1),
        false => u64::MAX,
    }
}

/// Cuts at evenly spaced keys. The first and the last range are open.
fn ranges(keys: &[Bson], pieces: usize, rows: u64) -> Result<Vec<Split>> {
    let pieces = pieces.clamp(1, keys.len().max(1));
    let bound = |piece: usize| {
        let key = (piece > 0 && piece < pieces).then(|| &keys[piece * keys.len() / pieces]);
        key.map(|key| doc! {"_id": key}.to_vec().map_err(Error::internal)).transpose()
    };
    let split = |number| {
        Ok(Split {
            number,
            min: bound(number)?,
            max: bound(number + 1)?,
            expected_rows: rows / pieces as u64,
        })
    };
    (0..pieces).map(split).collect()
}

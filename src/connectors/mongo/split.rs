//! How a read reaches its documents, and in how many pieces.
//!
//! Pieces are ranges of the `_id` index. Its order runs across all BSON types, unlike `$gte` and
//! `$lt`, so the ranges hold every document exactly once whatever the keys are.
//!
//! An `_id` never changes, but any other key may. A cursor on another index meets a document again
//! if an update moves its key ahead, and never if one moves it behind. So the server is made to
//! finish with such an index before it gives the first document.

use std::sync::Arc;

use mongodb::bson::{Bson, Document, doc};
use mongodb::options::ReadConcern;
use serde::{Deserialize, Serialize};

use super::connection::{CollectionInfo, Connection, Ids, Size};
use super::cursor::Query;
use super::indexes::IndexUse;
use super::keys::sample_keys;
use super::server::count_in;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::io::{RowLimit, Task};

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
/// Well within the 100 MB that the server sorts without its disk.
const SORTED_IN_MEMORY: u64 = 32 << 20;
/// How long to wait for a majority of members to have the latest writes.
const SNAPSHOT_WAIT_MS: i32 = 2000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    /// Through the `_id` index, between each split's bounds.
    IdRanges,
    /// One cursor through another index, whose documents the server collects and sorts by `_id`.
    SortedById,
    /// One cursor over the pipeline as it is.
    AsGiven,
}

/// How the cursors of a read get at its documents.
#[derive(Clone, Serialize, Deserialize)]
pub struct AccessPath {
    pub route: Route,
    /// The index to insist on. Asked for `_id` order, the server might walk all of that index.
    pub index: Option<String>,
    /// Whether the server goes through an index in which an update can move a document.
    pub walks_changing_keys: bool,
    /// Whether it can do so in a snapshot, where none moves.
    pub has_snapshots: bool,
    /// Whether each `$sort` also goes by `_id`, so that no such index can serve it as a stream.
    pub breaks_ties: bool,
    pub ids: Ids,
    pub read_concern: Option<String>,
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
    pub access: AccessPath,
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
            access: AccessPath {
                route: Route::AsGiven,
                index: None,
                walks_changing_keys: false,
                has_snapshots: false,
                breaks_ties: false,
                ids: collection.ids,
                read_concern: collection.read_concern.clone(),
            },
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
        let pieces = |size: Size| {
            let by_size = size.bytes().div_ceil(options.partition_bytes);
            options.partitions.unwrap_or(by_size.min(most_pieces(size, task))).min(size.documents)
        };
        let is_large = |size: &Size| pieces(*size) > 1 || size.bytes() > options.partition_bytes;
        match collection.size.filter(|size| options.is_divisible() && is_large(size)) {
            Some(size) => read.plan_large(collection, size, pieces(size)).await?,
            None => read.plan_one_cursor(collection).await?,
        }
        match read.splits.iter().map(|split| split.expected_rows).sum() {
            0 => {}
            rows => task.job.report(Event::Expected(rows)),
        }
        Ok(read)
    }

    async fn plan_large(
        &mut self,
        collection: &CollectionInfo,
        size: Size,
        pieces: u64,
    ) -> Result<()> {
        let indexes = self.index_use().await?;
        if self.query.limit.is_some() {
            match indexes.scans_collection {
                true => self.walk_id_index(),
                false => self.access.walks_changing_keys = indexes.has_changing_keys(),
            }
            return Ok(());
        }
        if !indexes.scans_collection && self.plan_if_selective(collection, size, indexes).await? {
            return Ok(());
        }
        self.walk_id_index();
        let keys = sample_keys(&self.connection, (pieces * KEYS_PER_SPLIT).max(LEAST_KEYS)).await?;
        self.splits = ranges(&keys, pieces as usize, self.estimate_rows(size).await?)?;
        Ok(())
    }

    /// For a small collection, a view, a time series, or a query that cannot be divided.
    async fn plan_one_cursor(&mut self, collection: &CollectionInfo) -> Result<()> {
        let connection = self.connection.clone();
        let (options, pipeline) = (&connection.options, &connection.options.pipeline);
        let is_per_document = collection.is_per_document && pipeline.is_per_document();
        if !is_per_document && !pipeline.keeps_ids() {
            return Ok(());
        }
        let small = collection.size.filter(|_| options.is_divisible());
        let indexes = self.secondary_index_use(collection).await?;
        self.access.walks_changing_keys = indexes.has_changing_keys();
        match small {
            Some(size) if indexes.has_changing_keys() => {
                if !self.plan_if_selective(collection, size, indexes).await? {
                    self.walk_id_index();
                }
            }
            // Shards answer in any order, which a new cursor would not repeat. And the server may
            // find an index for a filter that it moves ahead of a join.
            Some(_) if collection.deployment.is_routed || self.filters_after_join() => {
                self.walk_id_index()
            }
            _ if !indexes.has_changing_keys() || !self.may_sort(collection.size) => {}
            _ if is_per_document && self.query.limit.is_none() => {
                self.sort_by_id(collection, indexes).await?
            }
            _ => {
                let is_small =
                    collection.size.is_some_and(|size| size.bytes() <= options.partition_bytes);
                self.access.breaks_ties = is_small && !pipeline.has_stage("$limit");
            }
        }
        Ok(())
    }

    fn walk_id_index(&mut self) {
        (self.access.route, self.access.walks_changing_keys) = (Route::IdRanges, false);
    }

    /// Takes the server's index if that leaves few documents, and says whether it did.
    async fn plan_if_selective(
        &mut self,
        collection: &CollectionInfo,
        size: Size,
        indexes: IndexUse,
    ) -> Result<bool> {
        let is_sortable = |rows: &u64| self.may_sort(Some(Size { documents: *rows, ..size }));
        let counted = self.count_if_few(size).await?;
        let Some(rows) = counted.filter(is_sortable) else { return Ok(false) };
        self.splits[0].expected_rows = rows;
        self.sort_by_id(collection, indexes).await?;
        Ok(true)
    }

    fn may_sort(&self, size: Option<Size>) -> bool {
        self.connection.options.allow_disk_use
            || size.is_some_and(|size| size.bytes() <= SORTED_IN_MEMORY)
    }

    async fn sort_by_id(&mut self, collection: &CollectionInfo, indexes: IndexUse) -> Result<()> {
        self.access.route = Route::SortedById;
        self.access.walks_changing_keys = indexes.has_changing_keys();
        self.access.has_snapshots =
            indexes.has_changing_keys() && self.has_fresh_snapshot(collection).await?;
        // The plan of a view may name the indexes of other collections.
        self.access.index = indexes.only_index().filter(|_| collection.size.is_some());
        Ok(())
    }

    /// A snapshot holds only what a majority of members has, which must include every write that
    /// came before this read.
    async fn has_fresh_snapshot(&self, collection: &CollectionInfo) -> Result<bool> {
        let server = &self.connection.server;
        let is_stricter = server.options().read_concern == Some(ReadConcern::linearizable());
        let Some(time) = collection.deployment.time.filter(|_| !is_stricter) else {
            return Ok(false);
        };
        let probe = doc! {
            "find": &server.address.collection,
            "projection": {"_id": 1},
            "limit": 1,
            "readConcern": {"level": "snapshot", "afterClusterTime": time},
            "maxTimeMS": SNAPSHOT_WAIT_MS,
        };
        Ok(server.command(probe).await?.is_ok())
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

    /// How many documents the filters leave, unless that is many.
    async fn count_if_few(&self, size: Size) -> Result<Option<u64>> {
        let many = size.documents / SELECTIVE + 1;
        let mut stages = match self.index_filter() {
            filter if filter.is_empty() => self.stages_on_collection(),
            filter => vec![doc! {"$match": filter}],
        };
        stages.push(doc! {"$limit": many as i64});
        Ok(Some(self.count(stages).await?).filter(|count| *count < many))
    }

    async fn count(&self, mut stages: Vec<Document>) -> Result<u64> {
        stages.push(doc! {"$count": "rows"});
        Ok(self.connection.aggregate(stages).await?.first().map_or(0, |it| count_in(it, "rows")))
    }

    /// For the progress report alone.
    async fn estimate_rows(&self, size: Size) -> Result<u64> {
        let stages = self.query.stages(&self.connection.options.pipeline);
        if stages.is_empty() {
            return Ok(size.documents);
        }
        let sample = [doc! {"$sample": {"size": YIELD_SAMPLE as i64}}].into_iter().chain(stages);
        let rows = self.count(sample.collect()).await?;
        Ok(size.documents.saturating_mul(rows) / YIELD_SAMPLE.min(size.documents).max(1))
    }
}

/// A batch holds at least one document. If the memory cannot take one on every core, there are only
/// as many pieces as may run at once.
fn most_pieces(size: Size, task: &Task) -> u64 {
    let at_once = task.streaming_bytes() as u64 / COPIES_IN_FLIGHT / size.average_bytes;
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

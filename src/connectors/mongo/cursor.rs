//! The documents of one split, from a cursor that is opened again if it is lost.
//!
//! After an error the driver's cursor can skip a batch or look finished, so it is never polled again.

use std::sync::Arc;

use futures::{Stream, TryStreamExt};
use mongodb::bson::{Document, doc};
use mongodb::options::{AggregateOptions, FindOptions, Hint, ReadConcern};
use mongodb::raw_batch_cursor::RawBatchCursor;

use super::connection::Ids;
use super::errors::{Reply, is_transient};
use super::pipeline::Pipeline;
use super::position::{Documents, Position};
use super::server::uuid_of;
use super::split::{AccessPath, Read, Route, Split};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};
use crate::io::RowLimit;

type Attempt<T> = Result<Reply<T>>;

/// What a read adds to the user's pipeline.
#[derive(Clone, Default)]
pub struct Query {
    /// Stages that pick documents before the pipeline, for a sample.
    pub first: Vec<Document>,
    pub filters: Vec<Document>,
    pub projection: Option<Document>,
    pub limit: Option<RowLimit>,
    /// How many columns the documents are decoded into.
    pub columns: usize,
}

impl Query {
    /// The stages that decide which documents there are.
    pub fn stages(&self, pipeline: &Pipeline) -> Vec<Document> {
        let filters = self.filters.iter().map(|filter| doc! {"$match": filter});
        self.first.iter().chain(&pipeline.stages).cloned().chain(filters).collect()
    }

    pub fn exact_limit(&self) -> Option<i64> {
        match self.limit {
            Some(RowLimit::Exactly(rows)) => Some(rows.max(1) as i64),
            _ => None,
        }
    }
}

impl Read {
    /// Whether a `find` in `_id` order can stand for the pipeline.
    fn finds(&self) -> bool {
        let given = &self.connection.options;
        self.access.route != Route::AsGiven
            && self.access.ids != Ids::Unreliable
            && given.pipeline.only_filters()
            && given.collation.is_none()
    }

    fn start(&self) -> Position {
        let (ids, pipeline) = (self.access.ids, &self.connection.options.pipeline);
        let are_unique = ids == Ids::Unique && pipeline.keeps_ids();
        let position = match self.finds() {
            true if are_unique => Position::after_key(),
            true => Position::before_key(),
            false => Position::replaying(are_unique),
        };
        position.dropping_repeats(are_unique && self.access.walks_changing_keys)
    }

    pub fn documents(
        self: Arc<Self>,
        split: Split,
    ) -> impl Stream<Item = Result<Documents>> + Send {
        async_stream::try_stream! {
            let (mut position, mut outage) = (self.start(), Outage::default());
            let mut access = self.access.clone();
            loop {
                let failure = match self.open(&split, &mut position, &access).await? {
                    Err(failure) => failure,
                    Ok(mut cursor) => loop {
                        match self.connection.server.watched(cursor.try_next()).await {
                            Err(failure) => break failure,
                            Ok(None) => match self.confirm_end(&position).await? {
                                Ok(()) => {
                                    if let Some(last) = position.finish() {
                                        yield last;
                                    }
                                    return;
                                }
                                Err(failure) => break failure,
                            },
                            Ok(Some(reply)) => {
                                let documents = position.advance(reply)?.ok_or_else(|| self.cannot_resume())?;
                                if documents.count > 0 {
                                    outage = Outage::default();
                                    yield documents;
                                }
                            }
                        }
                    },
                };
                let goes_on = match is_transient(&failure) {
                    true => outage.wait().await,
                    // A snapshot expires after minutes, some stages cannot run in one, and an
                    // index may be dropped. The read can do without either.
                    false => std::mem::take(&mut access.has_snapshots) || access.index.take().is_some(),
                };
                if !goes_on {
                    self.connection.server.check(Err(failure))?;
                }
            }
        }
    }

    fn cannot_resume(&self) -> Error {
        Error::Restart(format!(
            "The cursor on {} was lost, and the pipeline now gives other documents or another order, so the read cannot resume. \
             End the pipeline with a $sort on a unique key.",
            self.connection.server.address
        ))
    }

    /// A cursor on a dropped collection is empty, which must not pass for the end of the data.
    async fn confirm_end(&self, position: &Position) -> Attempt<()> {
        let server = &self.connection.server;
        match server.entry(&server.address.collection).await? {
            Ok(entry)
                if entry.as_ref().is_none_or(|entry| uuid_of(entry) != self.uuid.as_ref()) =>
            {
                Err(Error::External(format!(
                    "The collection {} was dropped or replaced while it was being read.",
                    self.connection.server.address
                )))
            }
            Ok(_) if !position.has_caught_up() => Err(self.cannot_resume()),
            outcome => Ok(outcome.map(drop)),
        }
    }

    async fn open(
        &self,
        split: &Split,
        position: &mut Position,
        access: &AccessPath,
    ) -> Attempt<RawBatchCursor> {
        let parse = |bound: &[u8]| Document::from_reader(bound).map_err(Error::internal);
        let resumed = position.rewind();
        let min = resumed.as_deref().or(split.min.as_deref()).map(parse).transpose()?;
        let max = split.max.as_deref().map(parse).transpose()?;
        match self.finds() {
            true => self.find(min, max, access, resumed.is_some()).await,
            false => self.aggregate(min, max, access).await,
        }
    }

    fn hint(&self, access: &AccessPath) -> Option<Hint> {
        match access.route {
            Route::IdRanges => Some(id_index()),
            _ => self.connection.options.hint.clone().or(access.index.clone().map(Hint::Name)),
        }
    }

    /// Repeats count towards the server's limit, so it leaves room for them.
    fn limit(&self) -> Option<i64> {
        let factor = if self.access.walks_changing_keys { 2 } else { 1 };
        self.query.exact_limit().map(|rows| rows.saturating_mul(factor))
    }

    async fn find(
        &self,
        min: Option<Document>,
        max: Option<Document>,
        access: &AccessPath,
        resumes: bool,
    ) -> Attempt<RawBatchCursor> {
        let given = &self.connection.options;
        let mut filter = self.index_filter();
        let mut options = FindOptions::default();
        // `min` with no `max` stops short of a document whose key is MaxKey.
        match max {
            Some(max) => (options.min, options.max) = (min, Some(max)),
            None => filter.extend(between(min, None)),
        }
        options.hint = self.hint(access);
        options.sort = Some(doc! {"_id": 1});
        options.allow_disk_use =
            (self.access.route == Route::SortedById).then_some(given.allow_disk_use);
        options.projection = self.query.projection.clone();
        options.limit = self.limit().map(|rows| rows.saturating_add(resumes.into()));
        options.batch_size = Some(self.batch_size);
        options.comment = given.comment.clone();
        options.read_concern = read_concern(access);
        let (server, collection) = (&self.connection.server, self.connection.server.collection()?);
        Ok(server.watched(collection.find(filter).with_options(options).batch()).await)
    }

    async fn aggregate(
        &self,
        min: Option<Document>,
        max: Option<Document>,
        access: &AccessPath,
    ) -> Attempt<RawBatchCursor> {
        let given = &self.connection.options;
        let range = Some(between(min, max))
            .filter(|range| !range.is_empty())
            .map(|range| doc! {"$match": range});
        // The server moves filters ahead of this sort. The `_id` index gives its order anyway, but
        // shards merge their results in it only if asked.
        let order = (self.access.route != Route::AsGiven).then(|| doc! {"$sort": {"_id": 1}});
        let mut stages: Vec<_> =
            range.into_iter().chain(order).chain(self.query.stages(&given.pipeline)).collect();
        if access.breaks_ties {
            for keys in stages.iter_mut().filter_map(|stage| stage.get_document_mut("$sort").ok()) {
                keys.entry("_id".to_owned()).or_insert(1.into());
            }
        }
        stages.extend(self.limit().map(|rows| doc! {"$limit": rows}));
        stages.extend(self.query.projection.iter().map(|projection| doc! {"$project": projection}));
        let mut options = AggregateOptions::default();
        options.hint = self.hint(access);
        options.collation = given.collation.clone().map(|(collation, _)| collation);
        options.allow_disk_use = Some(given.allow_disk_use);
        options.batch_size = Some(self.batch_size);
        options.comment = given.comment.clone();
        options.read_concern = read_concern(access);
        let (server, collection) = (&self.connection.server, self.connection.server.collection()?);
        Ok(server.watched(collection.aggregate(stages).with_options(options).batch()).await)
    }
}

fn read_concern(access: &AccessPath) -> Option<ReadConcern> {
    match access.has_snapshots {
        true => Some(ReadConcern::snapshot()),
        false => access.read_concern.as_ref().map(ReadConcern::custom),
    }
}

fn id_index() -> Hint {
    Hint::Keys(doc! {"_id": 1})
}

/// Inside `$expr`, comparisons run across types, as the index does.
fn between(min: Option<Document>, max: Option<Document>) -> Document {
    let bound = |operator: &str, key: Option<Document>| {
        Some(doc! {operator: ["$_id", {"$literal": key?.remove("_id")?}]})
    };
    match [bound("$gte", min), bound("$lt", max)].into_iter().flatten().collect::<Vec<_>>() {
        bounds if bounds.is_empty() => Document::new(),
        bounds => doc! {"$expr": {"$and": bounds}},
    }
}

//! The documents of one split, from a cursor that is opened again if it is lost.
//!
//! After an error the driver's cursor can skip a batch or look finished, so it is never polled again.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use futures::{Stream, TryStreamExt};
use mongodb::bson::{Document, doc};
use mongodb::options::{AggregateOptions, FindOptions, Hint};
use mongodb::raw_batch_cursor::{RawBatch, RawBatchCursor};

use super::errors::is_transient;
use super::pipeline::Pipeline;
use super::raw::{Malformed, Value, tag};
use super::server::uuid_of;
use super::split::{Read, Route, Split};
use crate::connectors::network::Outage;
use crate::error::{Error, Result};
use crate::operators::RowLimit;

type Attempt<T> = Result<mongodb::error::Result<T>>;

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

/// One reply from the server.
pub struct Documents {
    reply: RawBatch,
    /// How many at its start were delivered before the cursor was lost.
    repeated: usize,
    pub count: usize,
}

impl Documents {
    pub fn bytes(&self) -> usize {
        self.reply.as_raw_document().as_bytes().len()
    }

    pub fn iter(&self) -> Result<impl Iterator<Item = Value<'_>> + Clone> {
        Ok(members(&self.reply)?
            .map_while(Result::ok)
            .map(|(_, document)| document)
            .skip(self.repeated))
    }
}

fn members(reply: &RawBatch) -> Result<super::raw::Members<'_>> {
    Ok(Value::at(tag::ARRAY, reply.doc_slices().map_err(|_| Malformed)?.as_bytes())?.members())
}

/// How far a split has come.
enum Position {
    /// In `_id` order: the last key, as the document `{_id: key}`.
    AfterKey(Option<Vec<u8>>),
    /// In any other order, a new cursor must give the same documents again, and they are skipped.
    Replay { delivered: Trail, replayed: Trail, by_id: bool },
}

/// A count and a hash of documents in their order.
#[derive(Clone, Copy, Default, PartialEq)]
struct Trail {
    count: u64,
    hash: u64,
}

impl Trail {
    fn add(&mut self, bytes: &[u8]) {
        let mut hasher = foldhash::quality::FixedState::with_seed(self.hash).build_hasher();
        hasher.write(bytes);
        *self = Self { count: self.count + 1, hash: hasher.finish() };
    }
}

/// The document `{_id: key}`.
fn key_document(id: Value) -> Vec<u8> {
    let length = (id.bytes.len() as u32 + 10).to_le_bytes();
    [&length[..], &[id.tag], b"_id\0", id.bytes, &[0]].concat()
}

impl Position {
    /// Moves past a reply's documents. `None` if a new cursor does not repeat the old one.
    fn advance(&mut self, reply: RawBatch) -> Result<Option<Documents>> {
        let (mut total, mut repeated, mut last) = (0, 0, None);
        for member in members(&reply)? {
            let document =
                Some(member?.1).filter(|value| value.tag == tag::DOCUMENT).ok_or(Malformed)?;
            match self {
                Self::AfterKey(key)
                    if total == 0 && key.is_some() && *key == document.id().map(key_document) =>
                {
                    repeated += 1
                }
                Self::AfterKey(_) => last = Some(document),
                Self::Replay { delivered, replayed, by_id } => {
                    let is_repeat = replayed.count < delivered.count;
                    replayed.add(document.id().filter(|_| *by_id).unwrap_or(document).bytes);
                    match is_repeat {
                        true if replayed.count == delivered.count && replayed != delivered => {
                            return Ok(None);
                        }
                        true => repeated += 1,
                        false => *delivered = *replayed,
                    }
                }
            }
            total += 1;
        }
        if let (Self::AfterKey(key), Some(last)) = (self, last) {
            *key = Some(key_document(last.id().ok_or(Malformed)?));
        }
        Ok(Some(Documents { reply, repeated, count: total - repeated }))
    }

    fn has_caught_up(&self) -> bool {
        !matches!(self, Self::Replay { delivered, replayed, .. } if replayed != delivered)
    }
}

impl Read {
    /// Whether a `find` in `_id` order can stand for the pipeline.
    fn finds(&self) -> bool {
        self.route != Route::AsGiven && self.connection.options.pipeline.only_filters()
    }

    pub fn documents(
        self: Arc<Self>,
        split: Split,
    ) -> impl Stream<Item = Result<Documents>> + Send {
        async_stream::try_stream! {
            let by_id = self.connection.options.pipeline.only_filters();
            let mut position = match self.finds() {
                true => Position::AfterKey(None),
                false => Position::Replay { delivered: Trail::default(), replayed: Trail::default(), by_id },
            };
            let mut outage = Outage::default();
            loop {
                let failure = match self.open(&split, &mut position).await? {
                    Err(failure) => failure,
                    Ok(mut cursor) => loop {
                        match self.connection.server.watched(cursor.try_next()).await {
                            Err(failure) => break failure,
                            Ok(None) => match self.confirm_end(&position).await? {
                                Ok(()) => return,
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
                if !is_transient(&failure) || !outage.wait().await {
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
        match self.connection.server.entry().await? {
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

    async fn open(&self, split: &Split, position: &mut Position) -> Attempt<RawBatchCursor> {
        let parse =
            |bound: &Vec<u8>| Document::from_reader(bound.as_slice()).map_err(Error::internal);
        let (min, max) = (
            split.min.as_ref().map(parse).transpose()?,
            split.max.as_ref().map(parse).transpose()?,
        );
        match position {
            Position::AfterKey(last) => {
                self.find(last.as_ref().map(parse).transpose()?.or(min), max, last.is_some()).await
            }
            Position::Replay { replayed, .. } => {
                *replayed = Trail::default();
                self.aggregate(min, max).await
            }
        }
    }

    async fn find(
        &self,
        min: Option<Document>,
        max: Option<Document>,
        resumes: bool,
    ) -> Attempt<RawBatchCursor> {
        let mut filter = self.index_filter();
        let mut options = FindOptions::default();
        match self.route {
            Route::IdRanges => options.hint = Some(id_index()),
            _ => options.allow_disk_use = Some(true),
        }
        // `min` with no `max` stops short of a document whose key is MaxKey.
        match max {
            Some(max) => (options.min, options.max) = (min, Some(max)),
            None => filter.extend(between(min, None)),
        }
        options.sort = Some(doc! {"_id": 1});
        options.projection = self.query.projection.clone();
        options.limit = self.query.exact_limit().map(|rows| rows + i64::from(resumes));
        options.batch_size = Some(self.batch_size);
        options.comment = self.connection.options.comment.clone();
        let (server, collection) = (&self.connection.server, self.connection.server.collection()?);
        Ok(server.watched(collection.find(filter).with_options(options).batch()).await)
    }

    async fn aggregate(
        &self,
        min: Option<Document>,
        max: Option<Document>,
    ) -> Attempt<RawBatchCursor> {
        let given = &self.connection.options;
        let range = Some(between(min, max))
            .filter(|range| !range.is_empty())
            .map(|range| doc! {"$match": range});
        // The index gives this order anyway, but shards merge their results in it only if asked.
        let order = (self.route == Route::IdRanges).then(|| doc! {"$sort": {"_id": 1}});
        let mut stages: Vec<_> =
            range.into_iter().chain(order).chain(self.query.stages(&given.pipeline)).collect();
        stages.extend(self.query.exact_limit().map(|rows| doc! {"$limit": rows}));
        stages.extend(self.query.projection.iter().map(|projection| doc! {"$project": projection}));
        let mut options = AggregateOptions::default();
        options.hint =
            if self.route == Route::IdRanges { Some(id_index()) } else { given.hint.clone() };
        options.collation = given.collation.clone();
        options.allow_disk_use = Some(given.allow_disk_use);
        options.batch_size = Some(self.batch_size);
        options.comment = given.comment.clone();
        let (server, collection) = (&self.connection.server, self.connection.server.collection()?);
        Ok(server.watched(collection.aggregate(stages).with_options(options).batch()).await)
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

//! A split's documents as batches, with the next fetch under way while one is decoded.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, TryStreamExt};
use mongodb::bson::{self, Bson, Document};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::cursor::Query;
use super::decode::Decoder;
use super::options::{Given, MongoOptions};
use super::split::{AccessPath, Read, Split};
use super::types::{Layout, Origin, Schema};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::io::{
    Batches, Ingredients, Recipe, RowLimit, ScanRequest, SplitReader, Task, decode_split,
    in_background,
};
use crate::plan::Field;
use crate::values::time::Zone;

pub struct Reader {
    read: Arc<Read>,
    schema: Arc<Schema>,
    /// The positions in the schema of the columns to decode.
    columns: Vec<usize>,
    open_ended: bool,
    /// The positions, among `columns`, of those to return.
    returned: Vec<usize>,
    /// The splits in which every document fitted the schema.
    finished: Mutex<HashSet<usize>>,
    started: AtomicBool,
    missed: AtomicBool,
}

impl Reader {
    pub fn new(read: Read, schema: Arc<Schema>, request: ScanRequest, returned: &[usize]) -> Self {
        let places: HashMap<_, _> = request.columns.iter().zip(0..).collect();
        let returned = returned.iter().filter_map(|column| places.get(column).copied()).collect();
        Self::unread(read, schema, request.columns, request.open_ended, returned)
    }

    fn unread(
        read: Read,
        schema: Arc<Schema>,
        columns: Vec<usize>,
        open_ended: bool,
        returned: Vec<usize>,
    ) -> Self {
        Self {
            read: Arc::new(read),
            schema,
            columns,
            open_ended,
            returned,
            finished: Mutex::default(),
            started: AtomicBool::new(false),
            missed: AtomicBool::new(false),
        }
    }

    /// Whether a document did not fit the inferred schema, or may not have: nothing is known of a
    /// scan that runs in other processes.
    pub fn may_have_missed(&self) -> bool {
        self.missed.load(Ordering::Relaxed) || !self.started.load(Ordering::Relaxed)
    }

    /// Whether the scan checks every field of every document.
    pub fn is_everything(&self) -> bool {
        let query = &self.read.query;
        self.open_ended
            && query.filters.is_empty()
            && query.projection.is_none()
            && query.limit.is_none()
    }

    /// The splits that have not been checked to their end.
    pub fn remainder(&self, task: &Task) -> Read {
        let (mut read, finished) = (Read::clone(&self.read), self.finished.lock());
        read.splits.retain(|split| !finished.contains(&split.number));
        task.job.report(Event::Expected(read.splits.iter().map(|split| split.expected_rows).sum()));
        read
    }
}

impl SplitReader for Reader {
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(&self.spec()?)
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let split: Split = decode_split(split)?;
        self.started.store(true, Ordering::Relaxed);
        let stream = async_stream::try_stream! {
            let mut decoder = Decoder::new(&self.schema, &self.columns, self.open_ended, &self.read.connection.options);
            let (memory, mut rows) = (task.reserve("MongoDB scan"), 0);
            let mut replies = in_background(self.read.clone().documents(split.clone()));
            while let Some(documents) = replies.try_next().await? {
                // The next reply, this one's batch, and the decoder's room for the next.
                memory.resize(3 * documents.bytes());
                let batch = decoder.decode(documents.iter()?).inspect_err(|error| {
                    self.missed.fetch_or(matches!(error, Error::SchemaMiss(_)), Ordering::Relaxed);
                })?;
                rows += documents.count as u64;
                task.job.report(Event::Advanced { units: documents.count as u64, bytes: documents.bytes() as u64 });
                drop(documents);
                yield batch.project(&self.returned)?;
            }
            task.job.report(Event::Settled { expected: split.expected_rows, actual: rows });
            self.finished.lock().insert(split.number);
        };
        Ok(stream.boxed())
    }
}

/// A planned scan as plain data, from which another process can read its splits.
#[derive(Serialize, Deserialize)]
struct ReaderSpec {
    given: Given,
    zone: String,
    layouts: Vec<(String, Layout)>,
    origin: Origin,
    columns: Vec<usize>,
    open_ended: bool,
    returned: Vec<usize>,
    /// The BSON of a [`Cursor`], since no other format keeps the types of its values.
    cursor: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    filters: Vec<Document>,
    projection: Option<Document>,
    limit: Option<i64>,
    access: AccessPath,
    batch_size: u32,
    uuid: Option<Bson>,
}

impl Reader {
    fn spec(&self) -> Result<ReaderSpec> {
        let (Read { connection, query, access, batch_size, uuid, .. }, schema) =
            (&*self.read, &self.schema);
        let cursor = Cursor {
            filters: query.filters.clone(),
            projection: query.projection.clone(),
            limit: query.exact_limit(),
            access: access.clone(),
            batch_size: *batch_size,
            uuid: uuid.clone(),
        };
        let names = schema.fields.iter().map(|field| field.name.clone());
        Ok(ReaderSpec {
            given: connection.options.given.clone(),
            zone: connection.options.zone.id().to_owned(),
            layouts: names.zip(schema.layouts.iter().cloned()).collect(),
            origin: schema.origin,
            columns: self.columns.clone(),
            open_ended: self.open_ended,
            returned: self.returned.clone(),
            cursor: bson::serialize_to_vec(&cursor).map_err(Error::internal)?,
        })
    }
}

impl Ingredients<dyn SplitReader> for ReaderSpec {
    async fn build(self, task: Task) -> Result<Arc<dyn SplitReader>> {
        let Cursor { filters, projection, limit, access, batch_size, uuid } =
            bson::deserialize_from_slice(&self.cursor).map_err(Error::internal)?;
        let options = MongoOptions::new(self.given.clone(), Zone::parse(&self.zone)?)?;
        let connection = Arc::new(Connection::open(options, task.resources.concurrency).await?);
        let limit = limit.map(|rows| RowLimit::Exactly(rows as usize));
        let query = Query { filters, projection, limit, ..Query::default() };
        let read = Read { connection, query, access, batch_size, uuid, splits: Vec::new() };
        let field = |(name, layout): &(String, Layout)| Field::new(name, layout.data_type());
        let schema = Arc::new(Schema {
            fields: self.layouts.iter().map(field).collect(),
            layouts: self.layouts.iter().map(|(_, layout)| layout.clone()).collect(),
            origin: self.origin,
        });
        let (columns, returned) = (self.columns.clone(), self.returned.clone());
        Ok(Arc::new(Reader::unread(read, schema, columns, self.open_ended, returned)))
    }
}

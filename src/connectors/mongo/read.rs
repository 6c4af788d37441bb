//! A split's documents as batches, with the next fetch under way while one is decoded.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::decode::Decoder;
use super::split::{Read, Split};
use super::types::Schema;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::operators::{Batches, ScanRequest, SplitReader, Task, decode_split, in_background};

pub struct Reader {
    read: Arc<Read>,
    schema: Arc<Schema>,
    request: ScanRequest,
    /// The positions, among the request's columns, of those to return.
    returned: Vec<usize>,
    /// The splits in which every document fitted the schema.
    finished: Mutex<HashSet<usize>>,
    missed: AtomicBool,
}

impl Reader {
    pub fn new(read: Read, schema: Arc<Schema>, request: ScanRequest, returned: &[usize]) -> Self {
        let returned = returned
            .iter()
            .filter_map(|column| request.columns.iter().position(|other| other == column))
            .collect();
        Self {
            read: Arc::new(read),
            schema,
            request,
            returned,
            finished: Mutex::default(),
            missed: AtomicBool::new(false),
        }
    }

    /// Whether a document did not fit the inferred schema.
    pub fn missed(&self) -> bool {
        self.missed.load(Ordering::Relaxed)
    }

    /// Whether the scan checks every field of every document.
    pub fn is_everything(&self) -> bool {
        let query = &self.read.query;
        self.request.open_ended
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
    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let split: Split = decode_split(split)?;
        let stream = async_stream::try_stream! {
            let mut decoder = Decoder::new(&self.schema, &self.request.columns, self.request.open_ended, &self.read.connection.options);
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

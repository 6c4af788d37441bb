//! The MongoDB source and sink, with the options and types of both generations of Spark's connector.
//!
//! A small collection's schema is inferred exactly. A large one's comes from a sample, and the
//! scan checks every document against it; `docs/mongodb.md` says what happens on a miss.

mod address;
mod client;
mod connection;
mod cursor;
mod decode;
mod errors;
mod indexes;
mod infer;
mod json;
mod keys;
mod options;
mod pipeline;
mod position;
mod pushdown;
mod raw;
mod read;
mod server;
mod split;
mod types;
mod uri;
mod write;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

pub use address::Generation;
pub use write::sink;

use crate::error::{Error, Result};
use crate::events::{Event, Phase};
use crate::functions::Rules;
use crate::io::{
    Inference, Scan, ScanRequest, Source, SourceSchema, Statistics, Task, encode_splits,
};
use crate::plan::ReadRequest;
use crate::settings::Settings;
use connection::Connection;
use cursor::Query;
use options::{Given, MongoOptions};
use read::Reader;
use server::kind_of;
use split::Read;
use types::{Schema, Shape};

pub struct MongoSource {
    connection: Arc<Connection>,
    state: Mutex<State>,
}

struct State {
    schema: Arc<Schema>,
    /// What has been seen so far, unless the user gave the schema.
    shape: Option<Shape>,
    sampled: bool,
    /// Those of the latest plan, and of any other that is still in use.
    scans: Vec<Arc<Reader>>,
}

impl MongoSource {
    pub async fn open(
        generation: Generation,
        request: &ReadRequest,
        settings: &Settings,
        task: &Task,
    ) -> Result<Self> {
        let options = MongoOptions::new(
            Given::new(generation, request, settings)?,
            Rules::new(settings)?.zone,
        )?;
        let connection = Arc::new(Connection::open(options, task.resources.concurrency).await?);
        let collection = connection.describe().await?;
        let state = match &request.schema {
            Some(fields) => State {
                schema: Arc::new(Schema::declared(fields)?),
                shape: None,
                sampled: false,
                scans: Vec::new(),
            },
            None => {
                task.job.report(Event::Began(Phase::Inferring));
                let (shape, sampled) = infer::first_shape(&connection, &collection, task).await?;
                let schema = Arc::new(Schema::inferred(&shape, &connection.options)?);
                State { schema, shape: Some(shape), sampled, scans: Vec::new() }
            }
        };
        Ok(Self { connection, state: Mutex::new(state) })
    }
}

impl fmt::Display for MongoSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MongoDB {}", self.connection.server.address)
    }
}

#[async_trait]
impl Source for MongoSource {
    fn schema(&self) -> SourceSchema {
        let state = self.state.lock();
        SourceSchema { fields: state.schema.fields.clone(), sampled: state.sampled }
    }

    /// A view has no count at hand, and a pipeline may give any number of documents.
    async fn statistics(&self, _: &Task) -> Option<Arc<Statistics>> {
        let server = &self.connection.server;
        let entry = server.entry(&server.address.collection).await.ok()?.ok()??;
        if kind_of(&entry) != "collection" || !self.connection.options.pipeline.keeps_ids() {
            return None;
        }
        let documents = self.connection.estimated_documents().await.ok()?;
        Some(Arc::new(Statistics::of_rows(documents as f64)))
    }

    async fn scan(&self, mut request: ScanRequest, task: &Task) -> Result<Scan> {
        let schema = self.state.lock().schema.clone();
        if schema.fields != request.fields {
            return Err(Error::Restart(format!(
                "The schema of {self} changed while a job was being planned."
            )));
        }
        let returned = request.columns.clone();
        if self.connection.options.judges_whole_documents() {
            request.columns = (0..schema.fields.len()).collect();
        }
        let collection = self.connection.describe().await?;
        let query = pushdown::query(&request, &schema, &self.connection, &collection).await?;
        let read = Read::plan(self.connection.clone(), &collection, query, task).await?;
        let splits = encode_splits(&read.splits)?;
        let reader = Arc::new(Reader::new(read, schema, request, &returned));
        let scans = &mut self.state.lock().scans;
        scans.retain(|scan| Arc::strong_count(scan) > 1);
        scans.push(reader.clone());
        Ok(Scan { splits, reader })
    }

    async fn infer(&self, inference: Inference, task: &Task) -> Result<()> {
        let mut missed = {
            let mut state = self.state.lock();
            if state.shape.is_none() {
                return Ok(());
            }
            std::mem::take(&mut state.scans)
        };
        missed.retain(|scan| scan.may_have_missed());
        let collapse_at = self.connection.options.map_rule.collapse_at;
        let (seen, is_everything) = match inference {
            Inference::AfterMiss if missed.is_empty() => return Ok(()),
            Inference::AfterMiss => {
                task.job.report(Event::Began(Phase::Inferring));
                let mut seen = Shape::default();
                for scan in &missed {
                    seen.merge(&infer::observe(&scan.remainder(task), task).await?, collapse_at);
                }
                (seen, missed.iter().any(|scan| scan.is_everything()))
            }
            Inference::Exact => {
                task.job.report(Event::Began(Phase::Inferring));
                let read = Read::plan(
                    self.connection.clone(),
                    &self.connection.describe().await?,
                    Query::default(),
                    task,
                )
                .await?;
                (infer::observe(&read, task).await?, true)
            }
        };
        let state = &mut *self.state.lock();
        if let Some(shape) = &mut state.shape {
            shape.merge(&seen, collapse_at);
            state.schema = Arc::new(Schema::inferred(shape, &self.connection.options)?);
            state.sampled &= !is_everything;
        }
        Ok(())
    }
}

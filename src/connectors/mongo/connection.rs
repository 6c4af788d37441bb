//! A read's server and options, and what the catalog says about its collection.

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::options::MongoOptions;
use super::pipeline::Pipeline;
use super::server::{Deployment, Server, kind_of, uuid_of};
use crate::error::{Class, Error, Result, near_names};

const SIZE_SAMPLE: i32 = 100;
/// To sample a twentieth of a collection or more, the server sorts all its documents, however large.
const SAMPLED_FROM: u64 = 20 * SIZE_SAMPLE as u64;
/// The server's own limit on views of views.
const MAX_VIEW_DEPTH: usize = 20;

pub struct Connection {
    pub options: MongoOptions,
    pub server: Server,
}

pub struct CollectionInfo {
    /// Views and time series have no `_id` index to divide, and no cheap count.
    pub size: Option<Size>,
    /// Whether strings may compare otherwise than by their bytes.
    pub collated: bool,
    pub uuid: Option<Bson>,
    /// Whether each of its documents comes from one stored document, as it may not in a view.
    pub is_per_document: bool,
    pub ids: Ids,
    pub deployment: Deployment,
    /// The level of read concern, where the connection string's will not do.
    pub read_concern: Option<String>,
}

/// How far an `_id` tells one document from the others.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ids {
    Unique,
    /// Two shards may each hold a document with the same one.
    UniqueInShard,
    /// There may be none, or equal ones that only the server can tell to be so.
    Unreliable,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub documents: u64,
    pub average_bytes: u64,
}

impl Size {
    pub fn bytes(self) -> u64 {
        self.documents.saturating_mul(self.average_bytes)
    }
}

impl Connection {
    pub async fn open(options: MongoOptions, concurrency: usize) -> Result<Self> {
        Ok(Self {
            server: Server::open(options.given.address.clone(), concurrency).await?,
            options,
        })
    }

    /// A short aggregation of our own.
    pub async fn aggregate(&self, stages: Vec<Document>) -> Result<Vec<Document>> {
        let collection = self.server.collection()?;
        let run = || async {
            collection.aggregate(stages.clone()).allow_disk_use(true).await?.try_collect().await
        };
        self.server.check(self.server.persist(run).await)
    }

    pub async fn describe(&self) -> Result<CollectionInfo> {
        let server = &self.server;
        let Some(entry) = server.check(server.entry(&server.address.collection).await?)? else {
            return Err(self.not_found().await?);
        };
        let has_id_index = kind_of(&entry) == "collection";
        let collated = self.options.collation.is_some()
            || entry
                .get_document("options")
                .ok()
                .is_none_or(|given| given.contains_key("collation"));
        let deployment = server.deployment().await?;
        let definition = self.definition(entry.clone()).await?;
        let keeps_ids = definition
            .as_ref()
            .is_some_and(|(stored, view)| kind_of(stored) == "collection" && view.keeps_ids());
        let ids = match deployment.is_routed {
            false if has_id_index || (keeps_ids && !collated) => Ids::Unique,
            true if keeps_ids && !collated => Ids::UniqueInShard,
            _ => Ids::Unreliable,
        };
        Ok(CollectionInfo {
            size: if has_id_index { Some(self.size().await?) } else { None },
            collated,
            uuid: uuid_of(&entry).cloned(),
            is_per_document: definition.is_some_and(|(_, view)| view.is_per_document()),
            ids,
            deployment,
            read_concern: self.read_concern(deployment).await?,
        })
    }

    /// The entry of the collection that stores the documents, and the stages of any views above
    /// it. `None` if the user may not see them.
    async fn definition(&self, mut entry: Document) -> Result<Option<(Document, Pipeline)>> {
        let mut stages = Vec::new();
        for _ in 0..=MAX_VIEW_DEPTH {
            if kind_of(&entry) != "view" {
                return Ok(Some((entry, Pipeline { stages })));
            }
            let Ok(view) = entry.get_document("options") else { break };
            let own =
                view.get_array("pipeline").into_iter().flatten().filter_map(Bson::as_document);
            stages = own.cloned().chain(stages).collect();
            let source = self.server.entry(view.get_str("viewOn").unwrap_or_default()).await?;
            let Some(source) = self.server.check(source)? else { break };
            entry = source;
        }
        Ok(None)
    }

    /// A sharded cluster's default may be `available`, which also gives orphans. On the
    /// secondaries of version 4.4 it always is.
    async fn read_concern(&self, deployment: Deployment) -> Result<Option<String>> {
        if !deployment.is_routed || self.server.options().read_concern.is_some() {
            return Ok(None);
        }
        let admin = self.server.client()?.database("admin");
        let ask = || admin.run_command(doc! {"getDefaultRWConcern": 1}).into_future();
        let defaults = self.server.persist(ask).await.unwrap_or_default();
        let level = defaults.get_document("defaultReadConcern").and_then(|it| it.get_str("level"));
        Ok(Some(level.ok().filter(|level| *level != "available").unwrap_or("local").to_owned()))
    }

    /// Needs no privilege beyond reading, unlike `collStats`.
    pub async fn estimated_documents(&self) -> Result<u64> {
        let collection = self.server.collection()?;
        let count = self.server.persist(|| collection.estimated_document_count().into_future());
        self.server.check(count.await)
    }

    async fn size(&self) -> Result<Size> {
        let documents = self.estimated_documents().await?;
        let mut stages = vec![
            doc! {"$project": {"_id": 0, "bytes": {"$bsonSize": "$$ROOT"}}},
            doc! {"$group": {"_id": null, "bytes": {"$avg": "$bytes"}}},
        ];
        if documents > SAMPLED_FROM {
            stages.insert(0, doc! {"$sample": {"size": SIZE_SAMPLE}});
        }
        let sample = self.aggregate(stages).await?;
        let average_bytes =
            sample.first().and_then(|sample| sample.get_f64("bytes").ok()).unwrap_or(0.0) as u64;
        Ok(Size { documents, average_bytes: average_bytes.max(1) })
    }

    /// Spark's connectors give an empty DataFrame, which an overwrite then writes over good data.
    async fn not_found(&self) -> Result<Error> {
        let Address { database, collection, .. } = &self.server.address;
        let entries = self.server.check(self.server.entries(Document::new()).await?)?;
        let names = entries
            .iter()
            .filter_map(|entry| entry.get_str("name").ok())
            .filter(|name| !name.starts_with("system."));
        let hint = match near_names(collection, names) {
            near if !near.is_empty() => format!("Did you mean {near}?"),
            _ => {
                let databases = self
                    .server
                    .client()?
                    .list_database_names()
                    .authorized_databases(true)
                    .await
                    .unwrap_or_default();
                let near = near_names(database, databases.iter().map(String::as_str));
                let near = if near.is_empty() {
                    near
                } else {
                    format!(" The nearest databases are {near}.")
                };
                format!(
                    "The database `{database}` has no collection that this user may read.{near}"
                )
            }
        };
        let message = format!(
            "The MongoDB collection `{collection}` does not exist in the database `{database}`. {hint}"
        );
        Ok(Class::Analysis.error("TABLE_OR_VIEW_NOT_FOUND", message))
    }
}

//! A read's server and options, and what the catalog says about its collection.

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};

use super::address::Address;
use super::options::MongoOptions;
use super::server::{Server, uuid_of};
use crate::error::{Class, Error, Result, near_names};

const SIZE_SAMPLE: i32 = 100;
/// To sample a twentieth of a collection or more, the server sorts all its documents, however large.
const SAMPLED_FROM: u64 = 20 * SIZE_SAMPLE as u64;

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
        let Some(entry) = self.server.check(self.server.entry().await?)? else {
            return Err(self.not_found().await?);
        };
        let has_id_index = entry.get_str("type").is_ok_and(|kind| kind == "collection");
        Ok(CollectionInfo {
            size: if has_id_index { Some(self.size().await?) } else { None },
            collated: self.options.collation.is_some()
                || entry
                    .get_document("options")
                    .ok()
                    .is_none_or(|options| options.contains_key("collation")),
            uuid: uuid_of(&entry).cloned(),
        })
    }

    /// Needs no privilege beyond reading, unlike `collStats`.
    async fn size(&self) -> Result<Size> {
        let collection = self.server.collection()?;
        let count = self.server.persist(|| collection.estimated_document_count().into_future());
        let documents = self.server.check(count.await)?;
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

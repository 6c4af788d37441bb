//! The client, and what the server's catalog says about the collection.

use std::time::Duration;

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use mongodb::options::ClientOptions;
use mongodb::{Client, Database};
use tokio::runtime::Handle;

use super::errors::{UNAUTHORIZED, code, explain};
use super::options::MongoOptions;
use crate::error::{Class, Error, Result, near_names};

/// The driver's 30 seconds are too long a wait to learn of a wrong host.
const SERVER_TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);
const SIZE_SAMPLE: i32 = 100;

pub struct Connection {
    pub options: MongoOptions,
    /// Always present, until the drop.
    client: Option<Client>,
    runtime: Handle,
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
        let parsed =
            tokio::time::timeout(LOOKUP_TIMEOUT, ClientOptions::parse(options.uri.for_driver()))
                .await;
        let slow_dns = |_| {
            Error::External(format!(
                "The DNS lookup of {} timed out. Check the option {}.",
                options.uri.hosts,
                options.generation.uri_option()
            ))
        };
        let mut client = parsed.map_err(slow_dns)?.map_err(|error| explain(&options, &error))?;
        client.server_selection_timeout.get_or_insert(SERVER_TIMEOUT);
        client.max_pool_size.get_or_insert(concurrency as u32 + 8);
        client.app_name.get_or_insert_with(|| "firesteel".to_owned());
        let client = Client::with_options(client).map_err(|error| explain(&options, &error))?;
        Ok(Self { options, client: Some(client), runtime: Handle::current() })
    }

    pub fn namespace(&self) -> String {
        format!("{}.{}", self.options.database, self.options.collection)
    }

    fn client(&self) -> Result<&Client> {
        self.client.as_ref().ok_or(Error::Cancelled)
    }

    fn database(&self) -> Result<Database> {
        Ok(self.client()?.database(&self.options.database))
    }

    pub fn collection(&self) -> Result<mongodb::Collection<Document>> {
        Ok(self.database()?.collection(&self.options.collection))
    }

    pub fn check<T>(&self, result: mongodb::error::Result<T>) -> Result<T> {
        result.map_err(|error| explain(&self.options, &error))
    }

    /// A short aggregation of our own.
    pub async fn aggregate(&self, stages: Vec<Document>) -> Result<Vec<Document>> {
        let cursor = self.check(self.collection()?.aggregate(stages).allow_disk_use(true).await)?;
        self.check(cursor.try_collect().await)
    }

    /// Runs a command where the reads go, which may be a secondary.
    pub async fn command(&self, command: Document) -> Result<mongodb::error::Result<Document>> {
        let database = self.database()?;
        let mut action = database.run_command(command);
        if let Some(criteria) = database.selection_criteria() {
            action = action.selection_criteria(criteria.clone());
        }
        Ok(action.await)
    }

    /// The catalog's entries. A user who may read only some collections gets their names alone.
    async fn entries(&self, filter: Document) -> Result<mongodb::error::Result<Vec<Document>>> {
        let list = |names_only: bool| doc! {"listCollections": 1, "filter": &filter, "nameOnly": names_only, "authorizedCollections": names_only};
        let reply = match self.command(list(filter.is_empty())).await? {
            Err(error) if code(&error) == Some(UNAUTHORIZED) => self.command(list(true)).await?,
            reply => reply,
        };
        Ok(reply.map(|reply| {
            let entries =
                reply.get_document("cursor").and_then(|cursor| cursor.get_array("firstBatch"));
            entries.into_iter().flatten().filter_map(Bson::as_document).cloned().collect()
        }))
    }

    /// The collection's entry in the catalog, if it has one.
    pub async fn entry(&self) -> Result<mongodb::error::Result<Option<Document>>> {
        Ok(self
            .entries(doc! {"name": &self.options.collection})
            .await?
            .map(|mut entries| entries.pop()))
    }

    pub async fn describe(&self) -> Result<CollectionInfo> {
        let Some(entry) = self.check(self.entry().await?)? else {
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
        let documents = self.check(self.collection()?.estimated_document_count().await)?;
        let average = doc! {"$group": {"_id": null, "bytes": {"$avg": {"$bsonSize": "$$ROOT"}}}};
        let sample = self.aggregate(vec![doc! {"$sample": {"size": SIZE_SAMPLE}}, average]).await?;
        let average_bytes =
            sample.first().and_then(|sample| sample.get_f64("bytes").ok()).unwrap_or(0.0) as u64;
        Ok(Size { documents, average_bytes: average_bytes.max(1) })
    }

    /// Spark's connectors give an empty DataFrame, which an overwrite then writes over good data.
    async fn not_found(&self) -> Result<Error> {
        let MongoOptions { database, collection, .. } = &self.options;
        let entries = self.check(self.entries(Document::new()).await?)?;
        let names = entries
            .iter()
            .filter_map(|entry| entry.get_str("name").ok())
            .filter(|name| !name.starts_with("system."));
        let hint = match near_names(collection, names) {
            near if !near.is_empty() => format!("Did you mean {near}?"),
            _ => {
                let databases = self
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

pub fn uuid_of(entry: &Document) -> Option<&Bson> {
    entry.get_document("info").ok()?.get("uuid")
}

/// The client ends its sessions on a task, and Python may drop it from any thread.
impl Drop for Connection {
    fn drop(&mut self) {
        let _in_runtime = self.runtime.enter();
        self.client = None;
    }
}

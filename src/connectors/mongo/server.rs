//! The client, and the commands that reads and writes share.

use std::time::Duration;

use mongodb::bson::{Bson, Document, doc};
use mongodb::options::ClientOptions;
use mongodb::{Client, Database};
use tokio::runtime::Handle;

use super::address::{Access, Address};
use super::errors::{UNAUTHORIZED, code, explain};
use crate::error::{Error, Result};

/// The driver's 30 seconds are too long a wait to learn of a wrong host.
const SERVER_TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Server {
    pub address: Address,
    /// Always present, until the drop.
    client: Option<Client>,
    runtime: Handle,
}

impl Server {
    pub async fn open(address: Address, concurrency: usize) -> Result<Self> {
        let parsed =
            tokio::time::timeout(LOOKUP_TIMEOUT, ClientOptions::parse(address.uri.for_driver()))
                .await;
        let slow_dns = |_| {
            Error::External(format!(
                "The DNS lookup of {} timed out. Check the option {}.",
                address.uri.hosts,
                address.generation.uri_option()
            ))
        };
        let mut client = parsed.map_err(slow_dns)?.map_err(|error| explain(&address, &error))?;
        client.server_selection_timeout.get_or_insert(SERVER_TIMEOUT);
        client.max_pool_size.get_or_insert(concurrency as u32 + 8);
        client.app_name.get_or_insert_with(|| "firesteel".to_owned());
        let client = Client::with_options(client).map_err(|error| explain(&address, &error))?;
        Ok(Self { address, client: Some(client), runtime: Handle::current() })
    }

    pub fn client(&self) -> Result<&Client> {
        self.client.as_ref().ok_or(Error::Cancelled)
    }

    pub fn database(&self) -> Result<Database> {
        Ok(self.client()?.database(&self.address.database))
    }

    pub fn collection(&self) -> Result<mongodb::Collection<Document>> {
        Ok(self.database()?.collection(&self.address.collection))
    }

    pub fn check<T>(&self, result: mongodb::error::Result<T>) -> Result<T> {
        result.map_err(|error| explain(&self.address, &error))
    }

    /// Runs a command on the primary for a write, and otherwise where the reads go.
    pub async fn command(&self, command: Document) -> Result<mongodb::error::Result<Document>> {
        let database = self.database()?;
        let mut action = database.run_command(command);
        if let Some(criteria) = database.selection_criteria()
            && self.address.access == Access::Read
        {
            action = action.selection_criteria(criteria.clone());
        }
        Ok(action.await)
    }

    /// The catalog's entries. A user who may read only some collections gets their names alone.
    pub async fn entries(&self, filter: Document) -> Result<mongodb::error::Result<Vec<Document>>> {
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
            .entries(doc! {"name": &self.address.collection})
            .await?
            .map(|mut entries| entries.pop()))
    }
}

pub fn uuid_of(entry: &Document) -> Option<&Bson> {
    entry.get_document("info").ok()?.get("uuid")
}

/// The client ends its sessions on a task, and Python may drop it from any thread.
impl Drop for Server {
    fn drop(&mut self) {
        let _in_runtime = self.runtime.enter();
        self.client = None;
    }
}

//! A collection that is filled out of sight, and then takes the target's place in one step.

use std::time::Duration;

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};
use twox_hash::XxHash64;

use super::bulk::faults;
use crate::connectors::mongo::server::{Server, uuid_of};
use crate::error::{Error, Result};

/// How long an abort waits for the server.
const ABORT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Staging {
    pub name: String,
    /// Tells it from one that a late insert made after it was dropped.
    uuid: Option<Bson>,
    concern: Document,
}

/// What the names of all staging collections for the target start with.
fn prefix(server: &Server) -> String {
    format!(
        "firesteel_staging_{:016x}_",
        XxHash64::oneshot(0, server.address.collection.as_bytes())
    )
}

impl Staging {
    /// Only chooses the name, so that an abort knows it whenever it comes.
    pub fn new(server: &Server, concern: Document) -> Self {
        Self {
            name: format!("{}{:016x}", prefix(server), rand::random::<u64>()),
            uuid: None,
            concern,
        }
    }

    async fn run(&self, server: &Server, database: &str, mut command: Document) -> Result<()> {
        command.extend(self.concern.clone());
        let database = server.client()?.database(database);
        let reply =
            server.check(server.watched(database.run_command(command).into_future()).await)?;
        let fault = faults(&reply).next();
        fault.map_or(Ok(()), |(code, fault)| {
            let (address, message) = (&server.address, fault.get_str("errmsg").unwrap_or_default());
            Err(Error::External(format!(
                "MongoDB did not confirm the write to {address}: {message} (error {code})"
            )))
        })
    }

    async fn current_uuid(&self, server: &Server) -> Result<Option<Bson>> {
        let entries = server.check(server.entries(doc! {"name": &self.name}).await?)?;
        Ok(entries.first().and_then(uuid_of).cloned())
    }

    /// Creates it with the target's options and indexes, and drops any that a killed job left.
    pub async fn create(&mut self, server: &Server) -> Result<()> {
        let (database, earlier) =
            (&server.address.database, doc! {"name": {"$regex": format!("^{}", prefix(server))}});
        for entry in server.check(server.entries(earlier).await?)? {
            self.run(server, database, doc! {"drop": entry.get("name")}).await?;
        }
        let mut create = doc! {"create": &self.name};
        let target = server.check(server.entry().await?)?;
        create.extend(
            target.iter().flat_map(|entry| entry.get_document("options").cloned()).flatten(),
        );
        self.run(server, database, create).await?;
        self.uuid = self.current_uuid(server).await?;
        self.copy_indexes(server).await
    }

    async fn copy_indexes(&self, server: &Server) -> Result<()> {
        let Some(target) = server.check(server.entry().await?)? else { return Ok(()) };
        let is_collated =
            target.get_document("options").is_ok_and(|options| options.contains_key("collation"));
        let (database, command) =
            (server.database()?, doc! {"listIndexes": &server.address.collection});
        let list =
            || async { database.run_cursor_command(command.clone()).await?.try_collect().await };
        let mut indexes: Vec<Document> = server.check(server.persist(list).await)?;
        indexes.retain(|index| {
            !index.contains_key("clustered") && index.get_str("name").ok() != Some("_id_")
        });
        for index in &mut indexes {
            index.remove("ns");
            // An index that names no collation would take the collection's.
            if is_collated && !index.contains_key("collation") {
                index.insert("collation", doc! {"locale": "simple"});
            }
        }
        if indexes.is_empty() {
            return Ok(());
        }
        self.run(
            server,
            &server.address.database,
            doc! {"createIndexes": &self.name, "indexes": indexes},
        )
        .await
    }

    /// Unless it `replaces`, this fails if the target has come to exist.
    pub async fn publish(&self, server: &Server, replaces: bool) -> Result<()> {
        let address = &server.address;
        // The target may have gained an index meanwhile.
        self.copy_indexes(server).await?;
        if self.current_uuid(server).await? != self.uuid {
            return Err(Error::External(format!(
                "Another job began to overwrite {address}, so this write was abandoned."
            )));
        }
        let from = format!("{}.{}", address.database, self.name);
        self.run(
            server,
            "admin",
            doc! {"renameCollection": from, "to": address.to_string(), "dropTarget": replaces},
        )
        .await
    }

    /// What this leaves, the next write of the same kind drops.
    pub async fn discard(&self, server: &Server) {
        let discard = async {
            // An insert that is still under way would create the collection again.
            while self.is_in_use(server).await.unwrap_or(false) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            self.run(server, &server.address.database, doc! {"drop": &self.name}).await
        };
        let _ = tokio::time::timeout(ABORT_TIMEOUT, discard).await;
    }

    async fn is_in_use(&self, server: &Server) -> Result<bool> {
        let commands = ["insert", "update", "create", "createIndexes"];
        let on_staging: Vec<_> =
            commands.iter().map(|name| doc! {format!("command.{name}"): &self.name}).collect();
        let namespace = doc! {"ns": format!("{}.{}", server.address.database, self.name)};
        let stages =
            [doc! {"$currentOp": {}}, doc! {"$match": {"$or": [namespace, {"$or": on_staging}]}}];
        let mut cursor =
            server.check(server.client()?.database("admin").aggregate(stages).await)?;
        server.check(cursor.advance().await)
    }
}

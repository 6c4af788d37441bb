//! The collection that is written to, as the catalog describes it at one moment.

use futures::TryStreamExt;
use mongodb::bson::{Bson, Document, doc};

use crate::connectors::mongo::server::{Deployment, Server, kind_of, uuid_of};
use crate::error::{Error, Result};

pub struct Target {
    entry: Document,
    pub is_sharded: bool,
}

impl Target {
    /// `None` if it does not exist.
    pub async fn find(server: &Server, deployment: Deployment) -> Result<Option<Self>> {
        let name = &server.address.collection;
        let Some(entry) = server.check(server.entry(name).await?)? else { return Ok(None) };
        if kind_of(&entry) == "view" {
            let address = &server.address;
            return Err(Error::argument(format!(
                "{address} is a view, which cannot be written to."
            )));
        }
        // Behind a router, a collection counts as sharded unless it is known not to be.
        let is_sharded = deployment.is_routed && {
            let statistics = server.command(doc! {"collStats": name}).await?;
            statistics
                .ok()
                .and_then(|statistics| statistics.get_bool("sharded").ok())
                .unwrap_or(true)
        };
        Ok(Some(Self { entry, is_sharded }))
    }

    pub fn is_time_series(&self) -> bool {
        kind_of(&self.entry) == "timeseries"
    }

    pub fn time_field(&self) -> Option<String> {
        let series = self.entry.get_document("options").ok()?.get_document("timeseries").ok()?;
        series.get_str("timeField").ok().map(str::to_owned)
    }

    pub fn uuid(&self) -> Option<&Bson> {
        uuid_of(&self.entry)
    }

    /// The options with which to create its successor, unless a rename would lose some.
    pub fn options_to_keep(&self, server: &Server) -> Result<&Document> {
        let address = &server.address;
        if self.is_sharded || self.is_time_series() {
            return Err(Error::unsupported(format!(
                "overwriting the sharded or time series collection {address}. Empty it, and append"
            )));
        }
        self.entry.get_document("options").map_err(|_| {
            Error::External(format!(
                "To overwrite {address} and keep its options, the user needs the privilege listCollections."
            ))
        })
    }
}

/// The indexes of a collection that it was not created with.
pub async fn indexes_of(server: &Server, collection: &str) -> Result<Vec<Document>> {
    let (database, command) = (server.database()?, doc! {"listIndexes": collection});
    let list = || async { database.run_cursor_command(command.clone()).await?.try_collect().await };
    let mut indexes: Vec<Document> = server.check(server.persist(list).await)?;
    indexes.retain(|index| {
        !index.contains_key("clustered") && index.get_str("name").ok() != Some("_id_")
    });
    indexes.iter_mut().for_each(|index| drop(index.remove("ns")));
    Ok(indexes)
}

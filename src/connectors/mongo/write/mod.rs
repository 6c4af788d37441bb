//! The MongoDB sink. An append writes in place; any other mode fills a staging collection.

mod bulk;
mod bytes;
mod encode;
mod ids;
mod options;
mod partition;
mod staging;
mod text;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use mongodb::bson::{Document, doc};

use super::address::{Access, Address, Generation};
use super::errors::{UNAUTHORIZED, code};
use super::raw::tag;
use super::server::Server;
use super::types::marks::Marks;
use crate::connectors::sink::{NullKeys, PartitionWriter, Receipt, Sink, UniqueKey};
use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::operators::Task;
use crate::plan::{DataType, Field, SaveMode, WriteRequest};
use crate::settings::Settings;
use ids::NewIds;
use options::{Operation, WriteOptions};
use partition::MongoWriter;
use staging::Staging;

struct MongoSink {
    server: Server,
    options: WriteOptions,
    mode: SaveMode,
    zone: String,
    is_sharded: bool,
    staging: Option<Staging>,
}

pub async fn sink(
    generation: Generation,
    request: &WriteRequest,
    settings: &Settings,
    task: &Task,
) -> Result<Option<Box<dyn Sink>>> {
    let (address, options) =
        Address::settle(generation, Access::Write, &request.options, settings)?;
    let (options, mode) = (WriteOptions::new(&address, &options)?, request.mode);
    if generation == Generation::Ten && matches!(mode, SaveMode::ErrorIfExists | SaveMode::Ignore) {
        return Err(Class::Analysis.error(
            "UNSUPPORTED_DATA_SOURCE_SAVE_MODE",
            "The format mongodb needs the save mode append or overwrite.",
        ));
    }
    let server = Server::open(address, task.resources.concurrency).await?;
    let entry = server.check(server.entry().await?)?;
    let is_sharded = entry.is_some() && is_sharded(&server).await?;
    let kind = entry.as_ref().map(|entry| entry.get_str("type").unwrap_or_default());
    let address = &server.address;
    match (mode, kind) {
        (SaveMode::Ignore, Some(_)) => return Ok(None),
        (SaveMode::ErrorIfExists, Some(_)) => {
            let message = format!(
                "The MongoDB collection {address} already exists. Use the save mode append or overwrite."
            );
            return Err(Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message));
        }
        (_, Some("view")) => {
            return Err(Error::argument(format!(
                "{address} is a view, which cannot be written to."
            )));
        }
        (SaveMode::Overwrite, Some(kind)) if is_sharded || kind == "timeseries" => {
            return Err(Error::unsupported(format!(
                "overwriting the sharded or time series collection {address}. Empty it, and append"
            )));
        }
        _ => {}
    }
    let zone = Rules::new(settings)?.zone.id().to_owned();
    Ok(Some(Box::new(MongoSink { server, options, mode, zone, is_sharded, staging: None })))
}

/// Behind a router, a collection counts as sharded unless it is known not to be.
async fn is_sharded(server: &Server) -> Result<bool> {
    let greeting = server.check(server.command(doc! {"isMaster": 1}).await?)?;
    if greeting.get_str("msg").ok() != Some("isdbgrid") {
        return Ok(false);
    }
    let statistics = server.command(doc! {"collStats": &server.address.collection}).await?;
    Ok(statistics.ok().and_then(|statistics| statistics.get_bool("sharded").ok()).unwrap_or(true))
}

impl MongoSink {
    /// Whether a string `_id` may be the text of an ObjectId that no mark vouches for, as after a
    /// declared schema or a stay in a file. A user who may only write cannot find out.
    async fn must_look_up_ids(&self, fields: &[Field]) -> Result<bool> {
        let id =
            fields.iter().find(|field| field.name == "_id" && field.data_type == DataType::String);
        let Some(marks) = id.map(Marks::of) else { return Ok(false) };
        if marks.has(tag::OBJECT_ID) || marks.has(tag::STRING) {
            return Ok(marks.is_ambiguous);
        }
        let filter = doc! {"_id": {"$type": "objectId"}};
        let find = doc! {"find": &self.server.address.collection, "filter": filter, "projection": {"_id": 1}, "limit": 1};
        let has_any = |reply: Document| {
            let found =
                reply.get_document("cursor").and_then(|cursor| cursor.get_array("firstBatch"));
            found.is_ok_and(|found| !found.is_empty())
        };
        match self.server.command(find).await? {
            Err(error) if code(&error) == Some(UNAUTHORIZED) => Ok(false),
            reply => self.server.check(reply).map(has_any),
        }
    }
}

impl fmt::Display for MongoSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MongoDB {}", self.server.address)
    }
}

#[async_trait]
impl Sink for MongoSink {
    fn is_staged(&self) -> bool {
        self.mode != SaveMode::Append
    }

    fn reads_metadata(&self) -> bool {
        true
    }

    fn check(&self, fields: &[Field]) -> Result<Option<UniqueKey>> {
        encode::check(fields)?;
        // The server would take it for an operator, once the document replaces another.
        if let Some(field) = fields.iter().find(|field| field.name.starts_with('$')) {
            return Err(Error::argument(format!(
                "The name of the column `{}` cannot start with $ in MongoDB. Rename it.",
                field.name
            )));
        }
        let WriteOptions { operation, is_operation_given, key, omits_null_fields, .. } =
            &self.options;
        let position = |name: &String| fields.iter().position(|field| field.name == *name);
        let columns: Option<Vec<_>> = key.iter().map(position).collect();
        let Some(columns) =
            columns.filter(|_| *operation != Operation::Insert && !is_operation_given)
        else {
            return Ok(None);
        };
        let keeps_nulls = match &columns[..] {
            [only] if fields[*only].name == "_id" => Marks::of(&fields[*only]).has(tag::NULL),
            _ => !omits_null_fields,
        };
        Ok(Some(UniqueKey {
            columns,
            nulls: if keeps_nulls { NullKeys::Equal } else { NullKeys::Distinct },
            advice: "Call dropDuplicates on the key, or set the option operationType to replace to keep any one of them.",
        }))
    }

    async fn prepare(&mut self, fields: &[Field], _: &Task) -> Result<Arc<dyn PartitionWriter>> {
        let mut collection = self.server.address.collection.clone();
        if self.is_staged() {
            let staging = self.staging.insert(Staging::new(&self.server, self.options.concern()));
            staging.create(&self.server).await?;
            collection.clone_from(&staging.name);
        }
        Ok(Arc::new(MongoWriter {
            address: self.server.address.clone(),
            collection,
            options: self.options.clone(),
            fields: fields.into(),
            zone: self.zone.clone(),
            new_ids: NewIds::from_now(),
            looks_up_ids: self.must_look_up_ids(fields).await?,
            is_sharded: self.is_sharded,
            server: Default::default(),
        }))
    }

    async fn commit(&mut self, _: Vec<Receipt>, _: &Task) -> Result<()> {
        match &self.staging {
            Some(staging) => staging.publish(&self.server, self.mode == SaveMode::Overwrite).await,
            None => Ok(()),
        }
    }

    async fn abort(&mut self) {
        if let Some(staging) = &self.staging {
            staging.discard(&self.server).await;
        }
    }
}

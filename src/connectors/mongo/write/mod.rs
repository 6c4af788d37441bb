//! The MongoDB sink. An append writes in place; any other mode fills a staging collection.

mod bulk;
mod bytes;
mod encode;
mod ids;
mod options;
mod partition;
mod replies;
mod staging;
mod target;
mod text;
mod time_series;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use mongodb::bson::doc;

use super::address::{Access, Address, Generation};
use super::errors::{UNAUTHORIZED, code};
use super::raw::tag;
use super::server::{Deployment, Server, first_batch};
use super::types::marks::Marks;
use crate::error::{Class, Error, Result};
use crate::functions::Rules;
use crate::io::{NullKeys, PartitionWriter, Receipt, Sink, Task, UniqueKey};
use crate::plan::{DataType, Field, SaveMode, WriteRequest};
use crate::settings::Settings;
use bulk::Destination;
use ids::NewIds;
use options::{Operation, WriteOptions};
use partition::{MongoWriter, Tally};
use staging::Staging;
use target::Target;

struct MongoSink {
    server: Server,
    options: WriteOptions,
    mode: SaveMode,
    zone: String,
    deployment: Deployment,
    target: Option<Target>,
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
    let deployment = server.deployment().await?;
    let address = &server.address;
    if matches!(mode, SaveMode::Ignore | SaveMode::ErrorIfExists)
        && server.check(server.entry(&address.collection).await?)?.is_some()
    {
        if mode == SaveMode::Ignore {
            return Ok(None);
        }
        let message = format!(
            "The MongoDB collection {address} already exists. Use the save mode append or overwrite."
        );
        return Err(Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message));
    }
    let target = Target::find(&server, deployment).await?;
    if let Some(target) = target.as_ref().filter(|_| mode == SaveMode::Overwrite) {
        target.options_to_keep(&server)?;
    }
    task.job.keep_clock_to_milliseconds();
    let zone = Rules::new(settings)?.zone.id().to_owned();
    Ok(Some(Box::new(MongoSink { server, options, mode, zone, deployment, target, staging: None })))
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
        match self.server.command(find).await? {
            Err(error) if code(&error) == Some(UNAUTHORIZED) => Ok(false),
            reply => self.server.check(reply).map(|reply| !first_batch(&reply).is_empty()),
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

    async fn prepare(&mut self, fields: &[Field], task: &Task) -> Result<Arc<dyn PartitionWriter>> {
        let mut name = self.server.address.collection.clone();
        if self.is_staged() {
            let replaces = self.mode == SaveMode::Overwrite;
            let staging = self.staging.insert(Staging::new(
                &self.server,
                self.deployment,
                &self.options,
                replaces,
            ));
            staging.create(&self.server).await?;
            name.clone_from(&staging.name);
        }
        let target = self.target.as_ref().filter(|_| !self.is_staged());
        let destination = Destination {
            name,
            is_sharded: target.is_some_and(|target| target.is_sharded),
            is_time_series: target.is_some_and(Target::is_time_series),
            time_field: target.and_then(Target::time_field),
            has_retryable_writes: self.deployment.time.is_some()
                && self.server.options().retry_writes != Some(false),
        };
        Ok(Arc::new(MongoWriter {
            address: self.server.address.clone(),
            destination,
            options: self.options.clone(),
            fields: fields.into(),
            zone: self.zone.clone(),
            new_ids: NewIds::from_now(),
            looks_up_ids: self.must_look_up_ids(fields).await?,
            may_rerun: task.is_remote(),
            server: Default::default(),
        }))
    }

    async fn commit(&mut self, receipts: Vec<Receipt>, _: &Task) -> Result<()> {
        let Some(staging) = &self.staging else { return Ok(()) };
        let (mut rows, mut created) = (0, 0);
        for receipt in receipts {
            let tally: Tally = serde_json::from_slice(&receipt).map_err(Error::internal)?;
            (rows, created) = (rows + tally.rows, created + tally.created);
        }
        let least = if self.options.may_merge_rows() { created.min(rows) } else { rows };
        staging.publish(&self.server, least..=rows).await
    }

    async fn abort(&mut self) {
        if let Some(staging) = &self.staging {
            staging.discard(&self.server).await;
        }
    }
}

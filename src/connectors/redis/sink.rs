//! The Redis sink. An overwrite is staged, and any other mode writes in place.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::nodes::{self, Links, Node};
use super::options::{Endpoint, RESERVED, Table};
use super::schema::Stored;
use super::staging::{Commit, Staging};
use super::values;
use super::write::RedisWriter;
use crate::connectors::sink::{NullKeys, PartitionWriter, Receipt, Sink, UniqueKey};
use crate::error::{Class, Error, Result, near_names};
use crate::functions::Rules;
use crate::operators::Task;
use crate::plan::{Field, SaveMode, WriteRequest};
use crate::settings::Settings;

struct RedisSink {
    endpoint: Endpoint,
    nodes: Vec<Node>,
    table: Table,
    mode: SaveMode,
    key_column: Option<String>,
    ttl: Option<i64>,
    zone: String,
    /// An overwrite's rows so far, and their schema.
    staged: Option<(Staging, Stored)>,
}

pub async fn sink(request: &WriteRequest, settings: &Settings) -> Result<Option<Box<dyn Sink>>> {
    let (options, mode) = (&request.options, request.mode);
    let table = Table::given(options)?
        .ok_or_else(|| Error::argument("A write to Redis needs the option table."))?;
    let (endpoint, ttl) = (Endpoint::new(options, settings)?, options.number::<i32>("ttl")?);
    let nodes = nodes::discover(&endpoint).await?;
    let (links, name) = (Links::open(&endpoint, &nodes).await?, &table.0);
    match mode {
        SaveMode::Ignore if links.find(&table.rows_pattern()).await?.is_some() => return Ok(None),
        SaveMode::ErrorIfExists if links.find(&table.rows_pattern()).await?.is_some() => {
            let message = format!(
                "The Redis table {name} already exists. Use the save mode append or overwrite."
            );
            return Err(Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message));
        }
        SaveMode::Overwrite
            if let Some(key) = links.find(&table.inner_schemas_pattern()).await? =>
        {
            let inner = String::from_utf8_lossy(&key[RESERVED.len()..key.len() - ":schema".len()]);
            return Err(Error::DataLoss(format!(
                "Overwriting the Redis table {name} would also delete the table {inner}, whose keys start the same. \
                 Use another name, or delete the key {RESERVED}{inner}:schema to allow it."
            )));
        }
        _ => {}
    }
    Ok(Some(Box::new(RedisSink {
        endpoint,
        nodes,
        table,
        mode,
        key_column: options.get("key.column").map(str::to_owned),
        ttl: ttl.filter(|seconds| *seconds > 0).map(i64::from),
        zone: Rules::new(settings)?.zone.id().to_owned(),
        staged: None,
    })))
}

impl RedisSink {
    /// Each step connects anew, since the server may drop a client that idles while rows are computed.
    async fn links(&self) -> Result<Links> {
        Links::open(&self.endpoint, &self.nodes).await
    }

    fn key_position(&self, fields: &[Field]) -> Result<Option<usize>> {
        let find = |name: &String| {
            fields.iter().position(|field| field.name == *name).ok_or_else(|| {
                let near = near_names(name, fields.iter().map(|field| field.name.as_str()));
                let message = format!("The option key.column names `{name}`, which is not a column. Did you mean {near}?");
                Class::Analysis.error("UNRESOLVED_COLUMN.WITH_SUGGESTION", message)
            })
        };
        self.key_column.as_ref().map(find).transpose()
    }

    /// Stores a schema that fits both the new rows and any that are there.
    async fn extend_schema(&self, mut schema: Stored, links: &Links) -> Result<()> {
        if let Some(old) = Stored::load(links, &self.table).await? {
            // spark-redis can go on reading a schema of its own.
            if old.fields == schema.fields
                && (old.is_from_spark || old.key_column == schema.key_column)
            {
                return Ok(());
            }
            if links.find(&self.table.rows_pattern()).await?.is_some() {
                schema = schema.joined(&old, &self.table)?;
            }
        }
        links.to(&self.table.schema_key()).ask(&schema.save(&self.table)?).await
    }
}

impl fmt::Display for RedisSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(f)
    }
}

#[async_trait]
impl Sink for RedisSink {
    fn is_staged(&self) -> bool {
        self.mode == SaveMode::Overwrite
    }

    fn check(&self, fields: &[Field]) -> Result<Option<UniqueKey>> {
        values::check(fields)?;
        Ok(self.key_position(fields)?.map(|column| UniqueKey {
            columns: vec![column],
            nulls: NullKeys::Refused,
            advice: "Call dropDuplicates on the key column, or leave out the option key.column.",
        }))
    }

    async fn prepare(&mut self, fields: &[Field], _: &Task) -> Result<Arc<dyn PartitionWriter>> {
        let (links, schema) = (self.links().await?, Stored::new(fields, self.key_column.clone()));
        match self.is_staged() {
            true => self.staged.insert((Staging::new(&self.table), schema)).0.begin(&links).await?,
            false => self.extend_schema(schema, &links).await?,
        }
        Ok(Arc::new(RedisWriter {
            endpoint: self.endpoint.clone(),
            nodes: self.nodes.clone(),
            table: self.table.clone(),
            fields: fields.into(),
            key_column: self.key_position(fields)?,
            write_id: rand::random(),
            // A staged row's time starts at the commit.
            ttl: self.ttl.filter(|_| !self.is_staged()),
            staging: self.staged.as_ref().map(|(staging, _)| staging.clone()),
            zone: self.zone.clone(),
        }))
    }

    async fn commit(&mut self, receipts: Vec<Receipt>, _: &Task) -> Result<()> {
        let Some((staging, schema)) = &self.staged else { return Ok(()) };
        let counts = receipts
            .iter()
            .map(|receipt| serde_json::from_slice::<u64>(receipt).map_err(Error::internal));
        let commit = Commit {
            rows: counts.sum::<Result<_>>()?,
            ttl: self.ttl,
            save_schema: schema.save(&self.table)?,
        };
        let (links, staging) = (self.links().await?, staging.clone());
        if !links.is_cluster() {
            return staging
                .publish_atomically(&links, self.nodes[0].connect(&self.endpoint).await?, commit)
                .await;
        }
        staging.verify(&links, &commit).await?;
        // From here on, an abort would delete the only copy of a row.
        self.staged = None;
        staging.publish_by_key(&links, commit).await.map_err(|error| {
            Error::DataLoss(format!(
                "{error} The table {} is only partly replaced. The other new rows are under the keys {} until the next overwrite.",
                self.table.0,
                staging.pattern()
            ))
        })
    }

    async fn abort(&mut self) {
        // What this leaves, the next overwrite deletes.
        if let Some((staging, _)) = &self.staged
            && let Ok(links) = self.links().await
        {
            let _ = staging.discard(&links).await;
        }
    }
}

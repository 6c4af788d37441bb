//! The Redis sink. An overwrite is staged, and any other mode writes in place.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use redis::Pipeline;

use super::guard::Guard;
use super::link::without_restart;
use super::nodes::{Links, Node};
use super::options::Endpoint;
use super::publish::{Outcome, Publication};
use super::schema::Stored;
use super::staging::{Staging, Version};
use super::table::Table;
use super::values;
use super::write::{RETRIES, RedisWriter};
use crate::error::{Class, Error, Result, near_names};
use crate::functions::Rules;
use crate::io::{NullKeys, PartitionWriter, Receipt, Sink, Task, UniqueKey};
use crate::plan::{Field, SaveMode, WriteRequest};
use crate::settings::Settings;

struct RedisSink {
    endpoint: Endpoint,
    /// As they last were. Any of them can name the others.
    nodes: Vec<Node>,
    table: Table,
    mode: SaveMode,
    key_column: Option<String>,
    ttl: Option<i64>,
    zone: String,
    /// There from `prepare` on.
    guard: Option<Guard>,
    /// An overwrite's rows so far, and their schema.
    staged: Option<(Staging, Stored)>,
}

pub async fn sink(request: &WriteRequest, settings: &Settings) -> Result<Option<Box<dyn Sink>>> {
    let (options, mode) = (&request.options, request.mode);
    let table = Table::given(options)?
        .ok_or_else(|| Error::argument("A write to Redis needs the option table."))?;
    let (endpoint, ttl) = (Endpoint::new(options, settings)?, options.number::<i32>("ttl")?);
    let links = Links::discover(&endpoint).await?.once_settled().await?;
    Stored::require_free_name(&links, &table).await?;
    match mode {
        SaveMode::Ignore if exists(&table, &links).await? => return Ok(None),
        SaveMode::ErrorIfExists if exists(&table, &links).await? => {
            let message = format!(
                "The Redis table {table} already exists. Use the save mode append or overwrite."
            );
            return Err(Class::Analysis.error("TABLE_OR_VIEW_ALREADY_EXISTS", message));
        }
        _ => {}
    }
    Ok(Some(Box::new(RedisSink {
        endpoint,
        nodes: links.nodes,
        table,
        mode,
        key_column: options.get("key.column").map(str::to_owned),
        ttl: ttl.filter(|seconds| *seconds > 0).map(i64::from),
        zone: Rules::new(settings)?.zone.id().to_owned(),
        guard: None,
        staged: None,
    })))
}

async fn exists(table: &Table, links: &Links) -> Result<bool> {
    let stored = Stored::load_if_readable(links, table).await?;
    let is_from_spark = stored.is_some_and(|stored| stored.is_from_spark);
    Ok(table.any_row(links, is_from_spark).await?.is_some())
}

impl RedisSink {
    /// Each step connects anew, since the server may drop a client that idles while rows are computed.
    async fn links(&self) -> Result<Links> {
        Links::new(&self.endpoint, &self.nodes).rediscover().await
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
        // Rows may have come while this write's were computed.
        Stored::require_free_name(links, &self.table).await?;
        if let Some(old) = Stored::load(links, &self.table).await? {
            // spark-redis can go on reading a schema of its own.
            if old.fields == schema.fields
                && (old.is_from_spark || old.key_column == schema.key_column)
            {
                return Ok(());
            }
            schema.overwrite_id = old.overwrite_id.clone();
            if exists(&self.table, links).await? {
                schema = schema.joined(&old, &self.table)?;
            }
        }
        schema.save(links, self.table.schema_key().as_bytes()).await
    }

    /// Ends a write in place. Its rows are all there, so a lost connection is no reason to fail.
    async fn confirm(&self, guard: &Guard) -> Result<()> {
        let mut retries = 0..RETRIES;
        loop {
            match async { guard.check_all(&self.links().await?).await }.await {
                Err(Error::Restart(_)) if retries.next().is_some() => {}
                outcome => return outcome,
            }
        }
    }

    /// Makes the table ready for rows with this schema.
    async fn begin(&mut self, mut schema: Stored) -> Result<Guard> {
        let (links, table) = (self.links().await?, &self.table);
        self.nodes = links.nodes.clone();
        if self.mode != SaveMode::Overwrite {
            let consequence = format!("The rows that were sent stay in the table {table}.");
            let guard = Guard::begin(&links, consequence).await?;
            let link = links.to(table.schema_key().as_bytes()).await?;
            guard.require_room(link, &Pipeline::new()).await?;
            return self.extend_schema(schema, &links).await.map(|()| guard);
        }
        let consequence = format!("The table {table} was not replaced.");
        let (guard, staging) = (Guard::begin(&links, consequence).await?, Staging::new(table));
        schema.overwrite_id = Some(staging.id.clone());
        // This comes before any look at the room, since it frees what a killed job has staged.
        self.staged.insert((staging, schema)).0.begin(&links).await?;
        Ok(guard)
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
        let schema = Stored::new(fields, self.key_column.clone());
        let guard = self.begin(schema).await.map_err(without_restart)?;
        self.guard = Some(guard.clone());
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
            guard,
            turn: Default::default(),
        }))
    }

    async fn commit(&mut self, receipts: Vec<Receipt>, _: &Task) -> Result<()> {
        let guard =
            self.guard.as_ref().ok_or_else(|| Error::internal("a commit without a write"))?;
        let Some((staging, schema)) = &self.staged else { return self.confirm(guard).await };
        let counts = receipts
            .iter()
            .map(|receipt| serde_json::from_slice::<u64>(receipt).map_err(Error::internal));
        let (rows, links) = (counts.sum::<Result<_>>()?, self.links().await?.once_settled().await?);
        let publication =
            Publication { links: &links, staging, guard, schema, rows, ttl: self.ttl };
        let Outcome::Torn(cause) = publication.run().await? else { return Ok(()) };
        let message = format!(
            "{cause} The table {} may be only partly replaced. Until the next overwrite, the other new rows are under the keys {}, and replaced ones under {}.",
            self.table,
            staging.pattern(Version::New, "*"),
            staging.pattern(Version::Old, "*")
        );
        // An abort would delete them.
        self.staged = None;
        Err(Error::DataLoss(message))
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

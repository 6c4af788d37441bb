//! A table or a query as a source: its schema, and the plan of each scan.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::clock::Clock;
use super::column::Column;
use super::connection::Connection;
use super::failure::despite_lost_connections;
use super::options::ReadOptions;
use super::pushdown::Translator;
use super::read::{Query, Reader};
use super::server::{Dialect, Server};
use super::split::Splitter;
use super::strides::{Requested, requested};
use super::{mysql, postgres};
use crate::error::{Class, Error, Result};
use crate::events::Event;
use crate::operators::{RowLimit, Scan, ScanRequest, Source, SourceSchema, Task, encode_splits};
use crate::plan::{DataType, Field, ReadRequest};
use crate::settings::Settings;

pub struct JdbcSource {
    server: Arc<Server>,
    options: ReadOptions,
    clock: Clock,
    fields: Arc<[Field]>,
    requested: Option<Requested>,
    tasks_are_remote: bool,
}

async fn columns(connection: &mut Connection, options: &ReadOptions) -> Result<Vec<Column>> {
    let (dialect, relation) = (connection.dialect(), &options.relation);
    let local_time = if options.prefers_ntz { DataType::TimestampNtz } else { DataType::Timestamp };
    let as_text = if dialect == Dialect::MySql { mysql::as_text } else { postgres::as_text };
    let mut columns = connection.describe(relation, local_time).await?;
    for column in &mut columns {
        let is_named = |field: &&Field| options.rules.same_name(&field.name, &column.name);
        if let Some(field) = options.custom_schema.iter().find(is_named) {
            column.declare(&field.data_type, as_text(&dialect.quote(&column.name)))?;
        }
    }
    Ok(columns)
}

impl JdbcSource {
    pub async fn open(
        request: &ReadRequest,
        settings: &Settings,
        tasks_are_remote: bool,
    ) -> Result<Self> {
        let options = ReadOptions::new(request, settings)?;
        let server = Arc::new(options.server.clone());
        let describe = || async {
            let mut connection = Connection::open(&server).await?;
            let found = (connection.clock().await?, columns(&mut connection, &options).await?);
            connection.close().await;
            Ok(found)
        };
        let (clock, columns) = despite_lost_connections(describe).await?;
        let fields: Arc<[Field]> = columns
            .iter()
            .map(|each| {
                Field::new(&each.name, each.data_type.clone())
                    .with_char_length(each.char_length.filter(|_| !each.is_declared))
            })
            .collect();
        let shape = |fields: &[Field]| {
            Vec::from_iter(fields.iter().map(|each| (each.name.clone(), each.data_type.nullable())))
        };
        if request.schema.as_ref().is_some_and(|given| shape(given) != shape(&fields)) {
            let message =
                "A JDBC source has its own schema. Use the option customSchema.".to_owned();
            return Err(Error::User { class: Class::Analysis, condition: None, message });
        }
        let requested = requested(&options, &columns, &clock.zones()?)?;
        Ok(Self { server, options, clock, fields, requested, tasks_are_remote })
    }

    /// The columns of the schema as they are now, since the table may have been altered.
    async fn current_columns(&self, connection: &mut Connection) -> Result<Vec<Column>> {
        let mut columns = columns(connection, &self.options).await?;
        columns.retain(|column| {
            self.fields.iter().any(|f| f.name == column.name && f.data_type == column.data_type)
        });
        Ok(columns)
    }

    fn query(&self, request: &ScanRequest, all: &[Column], wanted: &[Column]) -> Result<Query> {
        let ReadOptions { relation, hint, pushes_filters, pushes_limit, .. } = &self.options;
        let selected: Vec<_> = wanted.iter().map(|column| column.selected.as_str()).collect();
        let selected = if selected.is_empty() { "1".to_owned() } else { selected.join(", ") };
        let mut translator = Translator {
            dialect: self.server.dialect,
            columns: all,
            zones: &self.clock.zones()?,
            parameters: Vec::new(),
        };
        Ok(Query {
            select: format!("{}SELECT {hint} {selected} FROM {}", relation.prefix, relation.from),
            conditions: translator.conditions(if *pushes_filters { &request.filters } else { &[] }),
            parameters: translator.parameters,
            limit: match request.limit {
                Some(RowLimit::Exactly(rows)) if *pushes_limit => Some(rows.min(i64::MAX as usize)),
                _ => None,
            },
        })
    }
}

impl fmt::Display for JdbcSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.options.relation, self.server)
    }
}

#[async_trait]
impl Source for JdbcSource {
    fn schema(&self) -> SourceSchema {
        SourceSchema { fields: self.fields.clone(), sampled: false }
    }

    fn has_fixed_schema(&self) -> bool {
        true
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let mut connection = Connection::open(&self.server).await?;
        let all = self.current_columns(&mut connection).await?;
        let wanted = request.columns.iter().map(|position| {
            let name = &request.fields[*position].name;
            all.iter().find(|column| column.name == *name).cloned().ok_or_else(|| {
                Error::External(format!(
                    "The column `{name}` of {self} was dropped or altered after load(). Load it again."
                ))
            })
        });
        let columns = wanted.collect::<Result<Vec<_>>>()?;
        let query = self.query(&request, &all, &columns)?;
        let splitter = Splitter {
            relation: &self.options.relation,
            query: &query,
            requested: self.requested.as_ref(),
            is_limited: request.limit.is_some(),
            concurrency: task.resources.slots(),
            tasks_are_remote: self.tasks_are_remote,
        };
        let (splits, snapshot) = splitter.split(connection).await?;
        task.job.report(Event::Expected(splits.iter().map(|split| split.expected_rows).sum()));
        let (server, source, clock) = (self.server.clone(), self.to_string(), self.clock.clone());
        let reader = Reader { server, source, query, columns, clock, snapshot };
        Ok(Scan { splits: encode_splits(splits)?, reader: Arc::new(reader) })
    }
}

//! A table or a query as a source: its schema, and the plan of each scan.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::options::ReadOptions;
use super::pushdown::Translator;
use super::reader::Reader;
use super::split::{Splitter, estimate};
use super::strides::{Requested, requested};
use crate::connectors::jdbc::clock::Clock;
use crate::connectors::jdbc::column::Column;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::SplitQuery;
use crate::connectors::jdbc::failure::despite_lost_connections;
use crate::connectors::jdbc::relation::Query;
use crate::connectors::jdbc::server::Server;
use crate::error::{Class, Error, Result};
use crate::events::Event;
use crate::io::{
    RowLimit, Scan, ScanRequest, Source, SourceSchema, Statistics, Task, encode_splits,
};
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

/// The columns as they are now, and whether it took `sessionInitStatement` to see them.
///
/// As in Spark, that statement is left to the connections that read. But where the relation
/// cannot be seen without it, it runs here too.
async fn describe(
    server: &Arc<Server>,
    options: &ReadOptions,
    connection: &mut Connection,
) -> Result<(Vec<Column>, bool)> {
    let (dialect, relation) = (server.dialect(), &options.relation);
    let local_time = if options.prefers_ntz { DataType::TimestampNtz } else { DataType::Timestamp };
    let described = dialect.describe(connection, relation, local_time.clone()).await;
    let (mut columns, needs_init) = match described {
        Err(error) if relation.init.is_some() && !matches!(error, Error::Restart(_)) => {
            let query = Query::all(relation);
            let mut reader = dialect.begin_read(server, SplitQuery::whole(&query)).await?;
            let columns = dialect.describe(&mut reader, relation, local_time).await?;
            reader.close().await;
            (columns, true)
        }
        described => (described?, false),
    };
    for column in &mut columns {
        let is_named = |field: &&Field| options.rules.same_name(&field.name, &column.name);
        if let Some(field) = options.custom_schema.iter().find(is_named) {
            column.declare(&field.data_type, dialect.as_text(&dialect.quote(&column.name)))?;
        }
    }
    Ok((columns, needs_init))
}

impl JdbcSource {
    pub async fn open(
        request: &ReadRequest,
        settings: &Settings,
        tasks_are_remote: bool,
    ) -> Result<Self> {
        let options = ReadOptions::new(request, settings)?;
        let server = Arc::new(options.server.clone());
        let load = || async {
            let mut connection = Connection::open(&server).await?;
            let clock = server.dialect().clock(&mut connection).await?;
            let (columns, _) = describe(&server, &options, &mut connection).await?;
            let requested = requested(&mut connection, &options, &columns, &clock.zones()?).await?;
            connection.close().await;
            Ok((clock, columns, requested))
        };
        let (clock, columns, requested) = despite_lost_connections(load).await?;
        let field = |column: &Column| {
            Field::new(&column.name, column.data_type.clone()).with_char_length(column.char_length)
        };
        let fields: Arc<[Field]> = columns.iter().map(field).collect();
        let shape = |fields: &[Field]| {
            Vec::from_iter(fields.iter().map(|each| (each.name.clone(), each.data_type.nullable())))
        };
        if request.schema.as_ref().is_some_and(|given| shape(given) != shape(&fields)) {
            let message =
                "A JDBC source has its own schema. Use the option customSchema.".to_owned();
            return Err(Error::User { class: Class::Analysis, condition: None, message });
        }
        Ok(Self { server, options, clock, fields, requested, tasks_are_remote })
    }

    fn query(&self, request: &ScanRequest, all: &[Column], wanted: &[Column]) -> Result<Query> {
        let ReadOptions { relation, hint, pushes_filters, pushes_limit, .. } = &self.options;
        let selected: Vec<_> = wanted.iter().map(|column| column.selected.as_str()).collect();
        let selected = if selected.is_empty() { "1".to_owned() } else { selected.join(", ") };
        let mut translator = Translator {
            dialect: self.server.dialect(),
            columns: all,
            zones: &self.clock.zones()?,
            parameters: Vec::new(),
        };
        Ok(Query {
            relation: relation.clone(),
            selected: format!("{hint} {selected}"),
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

    async fn statistics(&self, _: &Task) -> Option<Arc<Statistics>> {
        // To explain a subquery, a server may run parts of it.
        self.options.relation.name()?;
        let mut connection = Connection::open(&self.server).await.ok()?;
        let rows = estimate(&mut connection, &Query::all(&self.options.relation)).await.ok()?;
        connection.close().await;
        (rows > 0).then(|| Arc::new(Statistics::of_rows(rows as f64)))
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let mut connection = Connection::open(&self.server).await?;
        let (mut all, needs_init) = describe(&self.server, &self.options, &mut connection).await?;
        // The table may have been altered since it was loaded.
        all.retain(|column| {
            self.fields.iter().any(|f| f.name == column.name && f.data_type == column.data_type)
        });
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
            query: &query,
            requested: self.requested.as_ref(),
            is_limited: request.limit.is_some(),
            concurrency: task.resources.slots(),
            tasks_are_remote: self.tasks_are_remote,
        };
        let (splits, snapshot) = match needs_init {
            true => {
                connection.close().await;
                splitter.whole(0)
            }
            false => splitter.split(connection).await?,
        };
        task.job.report(Event::Expected(splits.iter().map(|split| split.expected_rows).sum()));
        let (server, source, clock) = (self.server.clone(), self.to_string(), self.clock.clone());
        let reader = Reader { server, source, query, columns, clock, snapshot };
        Ok(Scan { splits: encode_splits(splits)?, reader: Arc::new(reader) })
    }
}

//! The Redis source, and where its schema comes from.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;
use indexmap::IndexSet;
use parking_lot::Mutex;

use super::hashes::Selection;
use super::nodes::Links;
use super::options::Endpoint;
use super::pushdown::Ids;
use super::read::{KeyColumn, RedisReader};
use super::schema::{Stored, nullable};
use super::table::Table;
use super::values::{self, EMPTY_ROW};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Phase};
use crate::functions::Rules;
use crate::io::{Inference, Scan, ScanRequest, Source, SourceSchema, Task, encode_splits};
use crate::plan::{DataType, Field, ReadRequest};
use crate::settings::Settings;

const DEFAULT_KEY_COLUMN: &str = "_id";
const MAX_COLUMNS: usize = 10_000;

struct RedisSource {
    selection: Selection,
    fields: Mutex<Arc<[Field]>>,
    is_inferred: bool,
    key_column: Option<KeyColumn>,
    partitions: u64,
    zone: String,
}

pub async fn open(
    request: &ReadRequest,
    settings: &Settings,
    task: &Task,
) -> Result<Arc<dyn Source>> {
    let options = &request.options;
    let (endpoint, table) = (Endpoint::new(options, settings)?, Table::given(options)?);
    let pattern =
        table.as_ref().map(Table::rows_pattern).or(options.get("keys.pattern").map(str::to_owned));
    let pattern = pattern.ok_or_else(|| {
        Error::argument("A read from Redis needs the option table or keys.pattern.")
    })?;
    let is_inferred = request.schema.is_none() && options.flag("infer.schema", false)?;
    let (links, mut stored) = (Links::discover(&endpoint).await?, None);
    if let Some(table) = &table {
        Stored::require_free_name(&links, table).await?;
        stored = match request.schema.is_some() || is_inferred {
            true => Stored::load_if_readable(&links, table).await?,
            false => Stored::load(&links, table).await?,
        };
    }
    drop(links);
    let key_column = key_column(options.get("key.column"), stored.as_ref(), is_inferred);
    let fields = match (&request.schema, stored) {
        (Some(fields), _) => nullable(fields),
        _ if is_inferred => Vec::new(),
        (None, Some(stored)) => stored.fields,
        (None, None) => {
            let message = format!(
                "{endpoint} holds no schema for the keys {pattern}. Check the name, or give a schema, or set the option infer.schema to true."
            );
            return Err(Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message));
        }
    };
    values::check(&fields)?;
    let source = RedisSource {
        selection: Selection {
            endpoint,
            pattern,
            table,
            ids: None,
            skips_other_types: options.flag("filter.keys.by.type", false)?,
        },
        fields: Mutex::new(fields.into()),
        is_inferred,
        key_column,
        partitions: options.number::<u16>("partitions.number")?.unwrap_or(1).into(),
        zone: Rules::new(settings)?.zone.id().to_owned(),
    };
    source.infer(Inference::Exact, task).await?;
    Ok(Arc::new(source))
}

fn key_column(
    given: Option<&str>,
    stored: Option<&Stored>,
    is_inferred: bool,
) -> Option<KeyColumn> {
    let implied = match stored {
        Some(Stored { key_column: Some(name), .. }) if !is_inferred => Some(name.as_str()),
        // There the keys are made up, and a column `_id` is like any other.
        Some(stored)
            if !stored.is_from_spark
                && !is_inferred
                && stored.fields.iter().any(|field| field.name == DEFAULT_KEY_COLUMN) =>
        {
            None
        }
        _ => Some(DEFAULT_KEY_COLUMN),
    };
    given.or(implied).map(|name| KeyColumn { name: name.to_owned(), hides_field: given.is_some() })
}

impl RedisSource {
    /// The names of the fields of every hash.
    async fn field_names(&self, task: &Task) -> Result<IndexSet<Vec<u8>>> {
        let (mut names, pattern) = (IndexSet::new(), &self.selection.pattern);
        for split in self.selection.splits(1).await? {
            let mut replies = std::pin::pin!(self.selection.clone().hashes(split, task.clone()));
            while let Some(hashes) = replies.try_next().await? {
                names.extend(hashes.into_iter().flat_map(|hash| hash.fields).map(|(name, _)| name));
                if names.len() > MAX_COLUMNS {
                    return Err(Error::argument(format!(
                        "The Redis hashes {pattern} have too many different fields for columns. Give a schema."
                    )));
                }
            }
        }
        Ok(names)
    }
}

/// A sink on the same server shows the same, since any pattern may match the keys that it writes.
impl fmt::Display for RedisSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.selection.endpoint.fmt(f)
    }
}

#[async_trait]
impl Source for RedisSource {
    fn schema(&self) -> SourceSchema {
        SourceSchema { fields: self.fields.lock().clone(), sampled: false }
    }

    async fn scan(&self, request: ScanRequest, _: &Task) -> Result<Scan> {
        // Where a hash's own field may stand in for the id, the key says nothing about the column.
        let key_column = self.key_column.as_ref().filter(|key| key.hides_field);
        let ids = key_column.and_then(|key| Ids::allowed_by(&request.filters, &key.name));
        let selection = Selection { ids, ..self.selection.clone() };
        let splits = encode_splits(selection.splits(self.partitions).await?)?;
        let reader = RedisReader {
            selection,
            fields: request.fields,
            columns: request.columns,
            key_column: self.key_column.clone(),
            wants_all_fields: self.is_inferred && request.open_ended,
            zone: self.zone.clone(),
        };
        Ok(Scan { splits, reader: Arc::new(reader) })
    }

    async fn infer(&self, _: Inference, task: &Task) -> Result<()> {
        if !self.is_inferred {
            return Ok(());
        }
        task.job.report(Event::Began(Phase::Inferring));
        let (seen, Selection { endpoint, pattern, .. }) =
            (self.field_names(task).await?, &self.selection);
        if seen.is_empty() {
            let message = format!("{endpoint} holds no hash {pattern} to infer a schema from.");
            return Err(Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message));
        }
        let mut fields = self.fields.lock();
        let mut names: IndexSet<_> = fields.iter().map(|field| field.name.clone()).collect();
        for name in seen.into_iter().filter(|name| name != EMPTY_ROW.as_bytes()) {
            names.insert(String::from_utf8(name).map_err(|_| {
                Error::DataLoss(format!("A field of the Redis hashes {pattern} has a name that is not UTF-8. Give a schema."))
            })?);
        }
        let key = self.key_column.iter().map(|key| key.name.clone());
        names.retain(|name| key.clone().all(|key| key != *name));
        *fields =
            names.into_iter().chain(key).map(|name| Field::new(name, DataType::String)).collect();
        Ok(())
    }
}

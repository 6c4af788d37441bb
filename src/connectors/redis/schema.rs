//! The schema that a table keeps beside its rows.

use std::sync::Arc;

use redis::Cmd;
use serde::{Deserialize, Serialize};

use super::java;
use super::nodes::Links;
use super::table::Table;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    version: u32,
    key_column: Option<String>,
    schema: serde_json::Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overwrite_id: Option<String>,
}

pub struct Stored {
    pub fields: Vec<Field>,
    /// The column whose values are in the rows' keys.
    pub key_column: Option<String>,
    /// spark-redis does not say which column that is.
    pub is_from_spark: bool,
    /// That of the latest overwrite, which tells whether one has happened.
    pub overwrite_id: Option<String>,
}

/// Any field may be absent from a hash.
pub fn nullable(fields: &[Field]) -> Vec<Field> {
    let loosen = |field: &Field| Field {
        data_type: field.data_type.nullable(),
        nullable: true,
        ..field.clone()
    };
    fields.iter().map(loosen).collect()
}

/// A type that reads the text of either.
fn holding_both(a: &DataType, b: &DataType) -> DataType {
    match (a, b) {
        _ if a == b => a.clone(),
        (DataType::Null, other) | (other, DataType::Null) => other.clone(),
        _ if a.is_integral() && b.is_integral() => {
            if a.bits() > b.bits() {
                a.clone()
            } else {
                b.clone()
            }
        }
        (DataType::Double, other) | (other, DataType::Double)
            if other.is_numeric() && other.bits() <= 32 =>
        {
            DataType::Double
        }
        (DataType::Binary, _) | (_, DataType::Binary) => DataType::Binary,
        _ => DataType::String,
    }
}

impl Stored {
    pub fn new(fields: &[Field], key_column: Option<String>) -> Self {
        Self { fields: nullable(fields), key_column, is_from_spark: false, overwrite_id: None }
    }

    pub async fn load(links: &Links, table: &Table) -> Result<Option<Self>> {
        let key = table.schema_key();
        let Some(bytes) = links.get(&key).await? else {
            return Ok(None);
        };
        if let Some(fields) = java::struct_fields(&bytes) {
            return Ok(Some(Self {
                fields,
                key_column: None,
                is_from_spark: true,
                overwrite_id: None,
            }));
        }
        let record = serde_json::from_slice::<Record>(&bytes)
            .ok()
            .filter(|record| record.version == VERSION);
        let record = record.ok_or_else(|| Error::External(format!(
            "The Redis key {key} holds no schema that this version can read. Give a schema to read the table, or delete that key."
        )))?;
        let stored = Self::new(&fields_of_json(&record.schema.to_string())?, record.key_column);
        Ok(Some(Self { overwrite_id: record.overwrite_id, ..stored }))
    }

    /// For callers that can do without a schema that is damaged, or that the user may not read.
    pub async fn load_if_readable(links: &Links, table: &Table) -> Result<Option<Self>> {
        match Self::load(links, table).await {
            Err(lost @ Error::Restart(_)) => Err(lost),
            stored => Ok(stored.unwrap_or(None)),
        }
    }

    pub async fn latest_overwrite(links: &Links, table: &Table) -> Result<Option<String>> {
        Ok(Self::load_if_readable(links, table).await?.and_then(|stored| stored.overwrite_id))
    }

    pub async fn save(&self, links: &Links, key: &[u8]) -> Result<()> {
        let record = Record {
            version: VERSION,
            key_column: self.key_column.clone(),
            schema: DataType::struct_of(self.fields.clone()).to_json(),
            overwrite_id: self.overwrite_id.clone(),
        };
        let set = Cmd::set(key, serde_json::to_vec(&record).map_err(Error::internal)?);
        links.to(key).await?.ask(&set).await
    }

    /// Neither a number nor a made-up id has one.
    fn may_have_colons_in_ids(&self) -> bool {
        let is_key = |field: &&Field| Some(&field.name) == self.key_column.as_ref();
        self.is_from_spark
            || self.fields.iter().find(is_key).is_some_and(|key| !key.data_type.is_numeric())
    }

    /// Fails if `table` is new and is named like `t:2020`, while `t` has rows such as `t:2020:1`,
    /// which it would take for its own.
    pub async fn require_free_name(links: &Links, table: &Table) -> Result<()> {
        for outer in table.outer_tables() {
            let stored = Self::load_if_readable(links, &outer).await?;
            if stored.is_some_and(|stored| stored.may_have_colons_in_ids())
                && links.get(&table.schema_key()).await?.is_none()
                && let Some(key) = table.any_row(links, false).await?
            {
                return Err(Error::DataLoss(format!(
                    "The Redis key {} is a row of the table {outer}, so there can be no table {table}. Use another name, or read those keys with the option keys.pattern.",
                    String::from_utf8_lossy(&key)
                )));
            }
        }
        Ok(())
    }

    /// The schema for these rows together with the old ones, which spark-redis would forget.
    pub fn joined(mut self, old: &Self, table: &Table) -> Result<Self> {
        if let (Some(new), Some(old)) = (&self.key_column, &old.key_column)
            && new != old
        {
            return Err(Error::argument(format!(
                "The Redis table {table} has the key column `{old}`, so an append cannot have key.column set to `{new}`."
            )));
        }
        self.key_column = self.key_column.or(old.key_column.clone());
        let mut fields = old.fields.clone();
        for new in self.fields {
            match fields.iter_mut().find(|field| field.name == new.name) {
                Some(field) => field.data_type = holding_both(&field.data_type, &new.data_type),
                None => fields.push(new),
            }
        }
        Ok(Self { fields, ..self })
    }
}

fn fields_of_json(schema: &str) -> Result<Arc<[Field]>> {
    match DataType::from_json(schema)? {
        DataType::Struct(fields) => Ok(fields),
        other => Err(Error::argument(format!("A schema must be a struct, not {}.", other.sql()))),
    }
}

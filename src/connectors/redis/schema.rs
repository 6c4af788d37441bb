//! The schema that a table keeps beside its rows.

use std::sync::Arc;

use redis::{Cmd, cmd};
use serde::{Deserialize, Serialize};

use super::java;
use super::nodes::Links;
use super::options::Table;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    version: u32,
    key_column: Option<String>,
    schema: serde_json::Value,
}

pub struct Stored {
    pub fields: Vec<Field>,
    /// The column whose values are in the rows' keys.
    pub key_column: Option<String>,
    /// spark-redis does not say which column that is.
    pub is_from_spark: bool,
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
        Self { fields: nullable(fields), key_column, is_from_spark: false }
    }

    pub async fn load(links: &Links, table: &Table) -> Result<Option<Self>> {
        let key = table.schema_key();
        let Some(bytes) = links.to(&key).ask::<Option<Vec<u8>>>(cmd("GET").arg(&key)).await? else {
            return Ok(None);
        };
        if let Some(fields) = java::struct_fields(&bytes) {
            return Ok(Some(Self { fields, key_column: None, is_from_spark: true }));
        }
        let record = serde_json::from_slice::<Record>(&bytes)
            .ok()
            .filter(|record| record.version == VERSION);
        let record = record.ok_or_else(|| Error::External(format!(
            "The Redis key {key} holds no schema that this version can read. Give a schema to read the table, or delete that key."
        )))?;
        Ok(Some(Self::new(&fields_of_json(&record.schema.to_string())?, record.key_column)))
    }

    pub fn save(&self, table: &Table) -> Result<Cmd> {
        let schema = DataType::struct_of(self.fields.clone()).to_json();
        let record = Record { version: VERSION, key_column: self.key_column.clone(), schema };
        Ok(Cmd::set(table.schema_key(), serde_json::to_vec(&record).map_err(Error::internal)?))
    }

    /// The schema for these rows together with the old ones, which spark-redis would forget.
    pub fn joined(mut self, old: &Self, table: &Table) -> Result<Self> {
        if let (Some(new), Some(old)) = (&self.key_column, &old.key_column)
            && new != old
        {
            return Err(Error::argument(format!(
                "The Redis table {} has the key column `{old}`, so an append cannot have key.column set to `{new}`.",
                table.0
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

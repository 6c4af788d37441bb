//! What a metastore keeps, under the names of Glue's JSON. Each record's `rest` has what firesteel
//! does not read, so that a change keeps it.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::catalog::{Properties, TableName};
use crate::error::{Error, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct DatabaseRecord {
    pub name: String,
    pub description: Option<String>,
    pub location_uri: Option<String>,
    pub parameters: Properties,
    pub owner: Option<String>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Column {
    pub name: String,
    pub r#type: String,
    pub comment: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct SerDe {
    pub serialization_library: String,
    pub parameters: Properties,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Storage {
    pub columns: Vec<Column>,
    pub location: Option<String>,
    pub input_format: String,
    pub output_format: String,
    pub serde_info: SerDe,
    pub number_of_buckets: i32,
    pub bucket_columns: Vec<String>,
    pub parameters: Properties,
    pub stored_as_sub_directories: bool,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct TableRecord {
    pub name: String,
    pub database_name: String,
    pub table_type: String,
    pub owner: Option<String>,
    /// In seconds since 1970.
    pub create_time: Option<f64>,
    pub storage_descriptor: Storage,
    pub partition_keys: Vec<Column>,
    pub parameters: Properties,
    pub view_original_text: Option<String>,
    pub view_expanded_text: Option<String>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct PartitionRecord {
    pub values: Vec<String>,
    pub database_name: String,
    pub table_name: String,
    pub storage_descriptor: Storage,
    pub parameters: Properties,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A null is the same as nothing, and neither server takes one.
#[recursive::recursive]
fn without_nulls(json: &mut Value) {
    match json {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(without_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(without_nulls),
        _ => {}
    }
}

pub fn to_json(record: impl Serialize) -> Value {
    let mut json = serde_json::to_value(record).unwrap_or_default();
    without_nulls(&mut json);
    json
}

pub fn from_json<T: DeserializeOwned>(mut json: Value) -> Result<T> {
    without_nulls(&mut json);
    serde_json::from_value(json)
        .map_err(|error| Error::External(format!("The metastore's reply is garbled: {error}.")))
}

/// Why a call did nothing.
pub enum Failure {
    Missing(Error),
    Exists(Error),
    /// The server understood it, and would not.
    Refused(Error),
    Broken(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        use Failure::{Broken, Exists, Missing, Refused};
        let (Missing(error) | Exists(error) | Refused(error) | Broken(error)) = failure;
        error
    }
}

pub type Reply<T> = Result<T, Failure>;

pub fn unless_missing<T>(reply: Reply<T>) -> Result<Option<T>> {
    match reply {
        Err(Failure::Missing(_)) => Ok(None),
        reply => Ok(Some(reply?)),
    }
}

/// No call deletes a file.
#[async_trait]
pub trait Server: Send + Sync {
    async fn database_names(&self) -> Reply<Vec<String>>;
    async fn database(&self, name: &str) -> Reply<DatabaseRecord>;
    async fn create_database(&self, database: &DatabaseRecord) -> Reply<()>;
    async fn alter_database(&self, database: &DatabaseRecord) -> Reply<()>;
    async fn drop_database(&self, name: &str) -> Reply<()>;

    async fn table_names(&self, database: &str, only_views: bool) -> Reply<Vec<String>>;
    async fn table(&self, name: &TableName) -> Reply<TableRecord>;
    async fn create_table(&self, table: &TableRecord) -> Reply<()>;
    /// With another name in the record, the server moves a managed table's folder.
    async fn alter_table(&self, name: &TableName, table: &TableRecord) -> Reply<()>;
    async fn drop_table(&self, name: &TableName) -> Reply<()>;

    /// Whether a date in a condition has quotes.
    fn quotes_dates(&self) -> bool;
    async fn partitions(
        &self,
        name: &TableName,
        condition: Option<&str>,
    ) -> Reply<Vec<PartitionRecord>>;
    /// Those that exist, of the ones with these values of these columns.
    async fn partitions_at(
        &self,
        name: &TableName,
        columns: &[String],
        values: &[Vec<String>],
    ) -> Reply<Vec<PartitionRecord>>;
    /// One that exists stays as it is.
    async fn add_partitions(&self, name: &TableName, partitions: &[PartitionRecord]) -> Reply<()>;
    async fn alter_partitions(&self, name: &TableName, partitions: &[PartitionRecord])
    -> Reply<()>;
    /// One that does not exist is passed over.
    async fn drop_partitions(&self, name: &TableName, values: &[Vec<String>]) -> Reply<()>;
}

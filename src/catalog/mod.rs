//! Databases and tables: names for folders of files under a warehouse.
//!
//! As in Spark, the names last as long as the session, unless Hive support is on. Then each is a
//! small JSON file in the warehouse, which later sessions find.

mod entries;

use serde::{Deserialize, Serialize};

use crate::error::{Class, Error, Result, near_names};
use crate::plan::{DataType, Field};
use crate::settings::{Options, Settings};
use crate::storage::Directory;
use entries::Entries;

pub const DEFAULT_DATABASE: &str = "default";
const WAREHOUSE: &str = "spark.sql.warehouse.dir";
const IMPLEMENTATION: &str = "spark.sql.catalogImplementation";

#[derive(Serialize, Deserialize)]
struct Database {
    location: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub format: String,
    pub location: String,
    /// Whether dropping the table deletes its files.
    pub is_managed: bool,
    pub options: Vec<(String, String)>,
    /// Spark's schema JSON, with the partition columns last.
    pub schema: serde_json::Value,
    pub partition_by: Vec<String>,
}

impl Table {
    pub fn fields(&self) -> Result<Vec<Field>> {
        match DataType::from_json(&self.schema.to_string())? {
            DataType::Struct(fields) => Ok(fields.to_vec()),
            other => Err(Error::External(format!(
                "The table at {} has {other} for a schema.",
                self.location
            ))),
        }
    }
}

/// Both parts are in lower case, and safe as names of folders.
#[derive(Clone)]
pub struct TableName {
    pub database: String,
    pub table: String,
}

impl TableName {
    fn key(&self) -> String {
        format!("{}.{}", self.database, self.table)
    }
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`.`{}`", self.database, self.table)
    }
}

pub fn checked_name(name: &str) -> Result<String> {
    match !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        true => Ok(name.to_lowercase()),
        false => Err(Class::Analysis.error(
            "INVALID_SCHEMA_OR_RELATION_NAME",
            format!("`{name}` is not a valid name: use letters, digits and _."),
        )),
    }
}

pub struct Catalog {
    warehouse: String,
    entries: Entries,
}

impl Catalog {
    pub fn new(settings: &Settings) -> Self {
        let given = settings.get(WAREHOUSE);
        let warehouse = given.unwrap_or("spark-warehouse").trim_end_matches('/');
        let hadoop = settings.hadoop(&Options::default());
        let on_hdfs = hadoop.text("fs.defaultFS").is_some_and(|url| url.starts_with("hdfs:"));
        // The program may change its directory later.
        let absolute = std::path::absolute(warehouse).ok().filter(|_| !warehouse.contains(":/"));
        let warehouse = match (absolute, on_hdfs, given) {
            (Some(path), false, _) => path.display().to_string(),
            // As in Spark, the default stays on the local disk.
            (Some(path), true, None) => format!("file:{}", path.display()),
            _ => warehouse.to_owned(),
        };
        let stored_in = (settings.get(IMPLEMENTATION) == Some("hive"))
            .then(|| format!("{warehouse}/_firesteel_catalog"));
        Self { warehouse, entries: Entries::new(stored_in) }
    }

    pub async fn databases(&self, hadoop: &Options) -> Result<Vec<String>> {
        let mut names = self.entries.keys(hadoop).await?;
        names.retain(|key| !key.contains('.'));
        names.push(DEFAULT_DATABASE.to_owned());
        names.sort();
        Ok(names)
    }

    /// Where a database keeps its tables.
    pub async fn location(&self, database: &str, hadoop: &Options) -> Result<String> {
        if database == DEFAULT_DATABASE {
            return Ok(self.warehouse.clone());
        }
        match self.entries.get::<Database>(&checked_name(database)?, hadoop).await? {
            Some(found) => Ok(found.location),
            None => {
                let near =
                    near_names(database, self.databases(hadoop).await?.iter().map(String::as_str));
                Err(Class::Analysis.error(
                    "SCHEMA_NOT_FOUND",
                    format!("There is no database `{database}`. Did you mean {near}?"),
                ))
            }
        }
    }

    pub async fn create_database(
        &self,
        name: &str,
        location: Option<String>,
        hadoop: &Options,
    ) -> Result<()> {
        let location = location.unwrap_or_else(|| format!("{}/{name}.db", self.warehouse));
        self.entries.put(name, &Database { location }, hadoop).await
    }

    pub async fn drop_database(&self, name: &str, hadoop: &Options) -> Result<()> {
        self.entries.remove(name, hadoop).await
    }

    pub async fn tables(&self, database: &str, hadoop: &Options) -> Result<Vec<TableName>> {
        let keys = self.entries.keys(hadoop).await?;
        let tables = keys
            .iter()
            .filter_map(|key| key.split_once('.'))
            .filter(|(other, _)| *other == database);
        Ok(tables
            .map(|(database, table)| TableName {
                database: database.to_owned(),
                table: table.to_owned(),
            })
            .collect())
    }

    pub async fn table(&self, name: &TableName, hadoop: &Options) -> Result<Option<Table>> {
        self.entries.get(&name.key(), hadoop).await
    }

    /// Keys and passwords among the options are not kept.
    pub async fn put_table(
        &self,
        name: &TableName,
        mut table: Table,
        hadoop: &Options,
    ) -> Result<()> {
        table.options.retain(|(key, _)| !key.starts_with("fs."));
        self.entries.put(&name.key(), &table, hadoop).await
    }

    pub async fn drop_table(
        &self,
        name: &TableName,
        table: &Table,
        hadoop: &Options,
    ) -> Result<()> {
        self.entries.remove(&name.key(), hadoop).await?;
        match table.is_managed {
            true => Directory::open(&table.location, hadoop).await?.delete_all().await,
            false => Ok(()),
        }
    }
}

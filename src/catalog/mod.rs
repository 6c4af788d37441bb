//! Databases and tables: names for folders of files under a warehouse.
//!
//! As in Spark, the names last as long as the session, unless Hive support is on. Then each is a
//! small JSON file in the warehouse, which later sessions find.

mod entries;
mod shared;
mod table;
mod view;

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use shared::{SESSION_CATALOG, refuse_plugin};
pub use table::{Table, TableName};
pub use view::{View, found_view};

use crate::error::{Class, Result, near_names};
use crate::settings::{CASE_SENSITIVE, Options, Settings};
use entries::Entries;
use view::Entry;

pub const DEFAULT_DATABASE: &str = "default";
/// The folder of the entries, in the warehouse.
pub const ENTRIES_FOLDER: &str = "_firesteel_catalog";
const WAREHOUSE: &str = "spark.sql.warehouse.dir";
const DEFAULT_WAREHOUSE: &str = "spark-warehouse";
const IMPLEMENTATION: &str = "spark.sql.catalogImplementation";

#[derive(Serialize, Deserialize)]
struct Database {
    location: String,
}

pub fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub struct Catalog {
    warehouse: String,
    entries: Entries,
    /// What `hive-site.xml` says. One that cannot be read stops only the jobs that use tables.
    site: Result<Options>,
    /// Each table's `fs.*` options, which last as long as the session.
    unstored_options: Mutex<HashMap<String, Vec<(String, String)>>>,
}

/// The folder in a form that stays true if the program changes its directory.
fn warehouse_at(given: Option<&str>, start: &Path, settings: &Settings) -> String {
    let warehouse = given.unwrap_or(DEFAULT_WAREHOUSE).trim_end_matches('/');
    let hadoop = settings.hadoop(&Options::default());
    let on_hdfs = hadoop.text("fs.defaultFS").is_some_and(|url| url.starts_with("hdfs:"));
    let absolute =
        std::path::absolute(start.join(warehouse)).ok().filter(|_| !warehouse.contains(":/"));
    match (absolute, on_hdfs, given) {
        (Some(path), false, _) => path.display().to_string(),
        // As in Spark, the default stays on the local disk.
        (Some(path), true, None) => format!("file:{}", path.display()),
        _ => warehouse.to_owned(),
    }
}

impl Catalog {
    /// A relative warehouse lies in the folder `start`.
    pub fn new(settings: &Settings, start: &Path) -> Self {
        let is_lasting = settings.get(IMPLEMENTATION) == Some("hive");
        let site =
            if is_lasting { shared::read_site_file(settings) } else { Ok(Options::default()) };
        let properties = site.clone().unwrap_or_default();
        let sparks = shared::given(settings, WAREHOUSE);
        let hives = shared::hive_setting("hive.metastore.warehouse.dir", settings, &properties);
        let given = sparks.or(hives.first().map(|(_, folder)| folder.trim()));
        // Entries in the default warehouse stay in use when only Hive's setting names another.
        let has_default_entries = start.join(DEFAULT_WAREHOUSE).join(ENTRIES_FOLDER).is_dir();
        let home = warehouse_at(if has_default_entries { sparks } else { given }, start, settings);
        Self {
            warehouse: warehouse_at(given, start, settings),
            entries: Entries::new(is_lasting.then(|| format!("{home}/{ENTRIES_FOLDER}"))),
            site,
            unstored_options: Mutex::default(),
        }
    }

    /// Fails if the settings name another catalog than this.
    pub fn check_settings(&self, settings: &Settings) -> Result<()> {
        shared::refuse_shared_catalog(settings, self.site.as_ref().map_err(Clone::clone)?)
    }

    /// Where the entries are stored, if they outlast the session.
    pub fn folder(&self) -> Option<&str> {
        match &self.entries {
            Entries::Folder(folder) => Some(folder),
            Entries::Memory(_) => None,
        }
    }

    /// A database's or a table's name as it is kept. As in Hive, one that lasts has no case.
    pub fn checked_name(&self, name: &str, settings: &Settings) -> Result<String> {
        if !is_valid_name(name) {
            let message = format!("`{name}` is not a valid name: use letters, digits and _.");
            return Err(Class::Analysis.error("INVALID_SCHEMA_OR_RELATION_NAME", message));
        }
        let keeps_case = self.folder().is_none() && settings.flag(CASE_SENSITIVE)?;
        Ok(if keeps_case { name.to_owned() } else { name.to_lowercase() })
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
        match self.entries.get::<Database>(database, hadoop).await? {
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

    /// The names of its tables and views.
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

    /// Fails if the name is a view's.
    pub async fn table(&self, name: &TableName, hadoop: &Options) -> Result<Option<Table>> {
        let found = self.entries.get::<Entry>(&name.key(), hadoop).await?;
        let found = found.map(|entry| entry.into_table(name)).transpose()?;
        Ok(found.map(|mut table| {
            let kept = self.unstored_options.lock().get(&name.key()).cloned();
            table.options.extend(kept.into_iter().flatten());
            table
        }))
    }

    /// Keys and passwords among the options are not stored.
    pub async fn put_table(
        &self,
        name: &TableName,
        mut table: Table,
        hadoop: &Options,
    ) -> Result<()> {
        let is_unstored = |(key, _): &mut (String, String)| key.to_lowercase().starts_with("fs.");
        let unstored: Vec<_> = table.options.extract_if(.., is_unstored).collect();
        table.unstored_options = unstored.iter().map(|(key, _)| key.to_lowercase()).collect();
        self.entries.put(&name.key(), &table, hadoop).await?;
        self.unstored_options.lock().insert(name.key(), unstored);
        Ok(())
    }

    /// Forgets the name, and leaves the files.
    pub async fn remove_table(&self, name: &TableName, hadoop: &Options) -> Result<()> {
        self.entries.remove(&name.key(), hadoop).await?;
        self.unstored_options.lock().remove(&name.key());
        Ok(())
    }
}

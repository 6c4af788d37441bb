//! A table as a source. A plan only names the table, and each action lists its files.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::formats;
use crate::io::{
    Batches, Identity, Recipe, Scan, ScanRequest, Source, SourceSchema, SplitReader, Statistics,
    Task,
};
use crate::plan::{Field, ReadRequest};
use crate::resolve::Relation;
use crate::session::files::by_name;
use crate::settings::{Options, Settings};

/// A reader's options that ask for another state of a table than its present one, or for other files.
const REFUSED_OPTIONS: [&str; 4] = ["versionAsOf", "timestampAsOf", "readChangeFeed", "path"];

pub struct TableSource {
    catalog: Arc<Catalog>,
    name: TableName,
    /// The entry when the DataFrame was made.
    table: Table,
    fields: Arc<[Field]>,
    options: Options,
    settings: Arc<Settings>,
    /// The files that the latest action found, by which it both estimates and reads.
    listing: Mutex<Option<(Job, Listing)>>,
}

/// `None` before the first write has made the table's folder.
type Listing = Option<Arc<dyn Source>>;

fn label(name: &TableName) -> String {
    format!("table {name}")
}

pub fn reads_table(relation: &Relation, name: &TableName) -> bool {
    relation.sources().any(|source| source.to_string() == label(name))
}

impl TableSource {
    pub fn new(
        catalog: Arc<Catalog>,
        name: TableName,
        table: Table,
        options: &Options,
        settings: Arc<Settings>,
    ) -> Result<Self> {
        if let Some(key) = REFUSED_OPTIONS.iter().find(|key| options.get(key).is_some()) {
            return Err(Error::unsupported(format!("the option {key} in reading a table")));
        }
        let (fields, options) = (table.fields()?.into(), options.clone());
        Ok(Self { catalog, name, table, fields, options, settings, listing: Mutex::default() })
    }

    fn changed(&self, how: &str) -> Error {
        let message = format!(
            "The table {} {how} since this DataFrame was made. Read the table again.",
            self.name
        );
        Class::Analysis.error("INCOMPATIBLE_TABLE_CHANGE_AFTER_ANALYSIS", message)
    }

    async fn listing(&self, task: &Task) -> Result<Listing> {
        let known = self.listing.lock().clone();
        if let Some((_, files)) = known.filter(|(job, _)| job.is(&task.job)) {
            return Ok(files);
        }
        let files = self.list(task).await?;
        *self.listing.lock() = Some((task.job.clone(), files.clone()));
        Ok(files)
    }

    async fn list(&self, task: &Task) -> Result<Listing> {
        let hadoop = self.settings.hadoop(&Options::default());
        let table = match self.catalog.table(&self.name, &hadoop).await? {
            Some(table) => table,
            None if self.table.is_managed => return Err(self.changed("was dropped")),
            None => self.table.clone(),
        };
        let request = ReadRequest {
            format: Some(table.format.clone()),
            paths: vec![table.location.clone()],
            schema: Some(table.fields()?),
            options: table.options().iter().chain(self.options.iter()).collect(),
        };
        match formats::open(&table.format, &request, &self.settings, task).await {
            Err(error) if error.condition() == Some("PATH_NOT_FOUND") => Ok(None),
            files => Ok(Some(Arc::new(files?))),
        }
    }
}

impl fmt::Display for TableSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&label(&self.name))
    }
}

#[async_trait]
impl Source for TableSource {
    fn schema(&self) -> SourceSchema {
        SourceSchema { fields: self.fields.clone(), sampled: false }
    }

    fn has_fixed_schema(&self) -> bool {
        true
    }

    fn reads_files(&self) -> bool {
        true
    }

    async fn files(&self, task: &Task) -> Result<Vec<String>> {
        match self.listing(task).await? {
            Some(files) => files.files(task).await,
            None => Ok(Vec::new()),
        }
    }

    fn paths(&self) -> &[String] {
        std::slice::from_ref(&self.table.location)
    }

    fn identity(&self) -> Identity {
        Identity::Current(format!("{self} {:?}", Vec::from_iter(self.options.iter())).into())
    }

    async fn statistics(&self, task: &Task) -> Option<Arc<Statistics>> {
        match self.listing(task).await.ok()? {
            Some(files) => files.statistics(task).await,
            None => Some(Arc::new(Statistics::of_rows(0.0))),
        }
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let Some(files) = self.listing(task).await? else { return Ok(NoRows::scan()) };
        let lost = |name: &str| self.changed(&format!("has lost or changed its column `{name}`"));
        files.scan(by_name(request, &*files, lost)?, task).await
    }
}

#[derive(Serialize, Deserialize)]
struct NoRows;

impl NoRows {
    /// It has one partition, so that a write of it still makes the file that carries the schema.
    fn scan() -> Scan {
        Scan { splits: vec![Vec::new()], reader: Arc::new(Self) }
    }
}

impl SplitReader for NoRows {
    fn read(self: Arc<Self>, _: &[u8], _: Task) -> Result<Batches> {
        Ok(futures::stream::empty().boxed())
    }

    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(self)
    }

    fn bytes(&self) -> Option<usize> {
        Some(0)
    }
}

//! A table as a source. A plan only names the table, and each action lists its files.

use std::fmt;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use futures::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::events::Job;
use crate::formats::{self, Files, ListedPartitions, by_name};
use crate::io::{
    Batches, Filter, Identity, Recipe, Scan, ScanRequest, Source, SourceSchema, SplitReader,
    Statistics, Task,
};
use crate::plan::{Field, ReadRequest};
use crate::resolve::Relation;
use crate::settings::{Options, Settings};

/// A reader's options that ask for another state of a table than its present one, or for other files.
const REFUSED_OPTIONS: [&str; 4] = ["versionAsOf", "timestampAsOf", "readChangeFeed", "path"];

pub struct TableSource {
    catalog: Catalog,
    name: TableName,
    /// The entry when the DataFrame was made.
    table: Table,
    fields: Arc<[Field]>,
    options: Options,
    settings: Arc<Settings>,
    /// By name, what a column gives in files that lack it.
    defaults: Vec<(String, ArrayRef)>,
    /// All the files that the latest action found, by which it both estimates and reads.
    listing: Mutex<Option<(Job, Listing)>>,
}

/// `None` before the first write has made the table's folder, or if no partition is wanted.
type Listing = Option<Arc<dyn Source>>;

fn label(name: &TableName) -> String {
    format!("table {name}")
}

pub fn reads_table(relation: &Relation, name: &TableName) -> bool {
    relation.sources().any(|source| source.to_string() == label(name))
}

impl TableSource {
    pub fn new(
        catalog: Catalog,
        name: TableName,
        table: Table,
        options: &Options,
        settings: Arc<Settings>,
    ) -> Result<Self> {
        if let Some(key) = REFUSED_OPTIONS.iter().find(|key| options.get(key).is_some()) {
            return Err(Error::unsupported(format!("the option {key} in reading a table")));
        }
        let (fields, options) = (table.fields()?.into(), options.clone());
        let (defaults, listing) = Default::default();
        Ok(Self { catalog, name, table, fields, options, settings, defaults, listing })
    }

    pub fn with_defaults(self, defaults: Vec<(String, ArrayRef)>) -> Self {
        Self { defaults, ..self }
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
        let files = self.list(&[], task).await?;
        *self.listing.lock() = Some((task.job.clone(), files.clone()));
        Ok(files)
    }

    /// At least the files with rows that pass the filters.
    async fn list(&self, filters: &[Filter], task: &Task) -> Result<Listing> {
        let table = match self.catalog.table(&self.name).await? {
            Some(table) => table,
            None if self.table.is_managed || self.table.tracks_partitions => {
                return Err(self.changed("was dropped"));
            }
            None => self.table.clone(),
        };
        let request = ReadRequest {
            format: Some(table.format.clone()),
            paths: vec![table.location.clone()],
            schema: Some(table.fields()?),
            options: table.options().iter().chain(self.options.iter()).collect(),
        };
        let partitions = match table.tracks_partitions {
            true => Some(self.partitions(&table, filters, &request.options).await?),
            false => None,
        };
        let files = partitions.as_ref().map_or(Files::AtPaths, Files::InPartitions);
        match formats::open_table(&table.format, &request, files, &self.settings, task).await {
            Err(error) if error.condition() == Some("PATH_NOT_FOUND") => Ok(None),
            Ok(files) if partitions.is_some() && files.is_empty() => Ok(None),
            files => Ok(Some(Arc::new(files?.with_defaults(self.defaults.clone())?))),
        }
    }

    async fn partitions(
        &self,
        table: &Table,
        filters: &[Filter],
        options: &Options,
    ) -> Result<ListedPartitions> {
        let found = self.catalog.partitions(&self.name, table, filters).await?;
        let mut listed = ListedPartitions {
            columns: table.partition_fields()?,
            partitions: found.iter().map(|it| (it.location.clone(), it.values.clone())).collect(),
        };
        let passes = listed.may_pass(filters, options, &self.settings)?;
        listed.partitions.clear();
        for (partition, _) in found.into_iter().zip(passes).filter(|(_, passes)| *passes) {
            partition.require_format_of(&self.name, table)?;
            listed.partitions.push((partition.location, partition.values));
        }
        listed.partitions.sort();
        Ok(listed)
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
        // Which of the listed partitions are read is not known yet, and all may be very many.
        if self.table.tracks_partitions {
            return Some(Arc::new(Statistics::of_rows(self.table.statistics?.rows? as f64)));
        }
        match self.listing(task).await.ok()? {
            Some(files) => files.statistics(task).await,
            None => Some(Arc::new(Statistics::of_rows(0.0))),
        }
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let files = match self.table.tracks_partitions {
            true => self.list(&request.filters, task).await?,
            false => self.listing(task).await?,
        };
        let Some(files) = files else { return Ok(NoRows::scan()) };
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

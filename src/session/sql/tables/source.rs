//! A table as a source. A plan only names the table, and each action lists its files.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Table, TableName};
use crate::error::{Class, Error, Result};
use crate::formats::{self, FILE_NAME_COLUMN};
use crate::io::{Batches, Recipe, Scan, ScanRequest, Source, SourceSchema, SplitReader, Task};
use crate::plan::{Field, ReadRequest};
use crate::resolve::Relation;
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
}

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
        Ok(Self { catalog, name, table, fields, options, settings })
    }

    fn changed(&self, how: &str) -> Error {
        let message = format!(
            "The table {} {how} since this DataFrame was made. Read the table again.",
            self.name
        );
        Class::Analysis.error("INCOMPATIBLE_TABLE_CHANGE_AFTER_ANALYSIS", message)
    }

    /// The files that the table has now. `None` before the first write has made its folder.
    async fn open(&self, task: &Task) -> Result<Option<impl Source + use<>>> {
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
            files => files.map(Some),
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

    async fn current_files(&self, task: &Task) -> Result<Vec<String>> {
        Ok(self.open(task).await?.map(|files| files.files()).unwrap_or_default())
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let Some(files) = self.open(task).await? else { return Ok(NoRows::scan()) };
        // The files have their own order of columns, and the table may have been replaced.
        let file_name = request.fields.iter().filter(|field| field.name == FILE_NAME_COLUMN);
        let present = files.schema().fields;
        let fields: Arc<[Field]> = present.iter().chain(file_name).cloned().collect();
        let position = |column: &usize| {
            let Field { name, data_type, .. } = &request.fields[*column];
            let is_same = |field: &Field| {
                field.name == *name && field.data_type.to_arrow() == data_type.to_arrow()
            };
            let lost = || self.changed(&format!("has lost or changed its column `{name}`"));
            fields.iter().position(is_same).ok_or_else(lost)
        };
        let columns = request.columns.iter().map(position).collect::<Result<_>>()?;
        files.scan(ScanRequest { fields, columns, ..request }, task).await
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

//! A table, or some of its rows, as a source.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::actions::DataFile;
use super::columns::Mapping;
use super::conflicts::Reads;
use super::definition::Definition;
use super::log::Log;
use super::parts::Part;
use super::skipping::may_pass;
use super::snapshot::Snapshot;
use crate::error::{Class, Result};
use crate::formats::{self, FileColumn, Files, by_name};
use crate::functions::Rules;
use crate::io::{Filter, Identity, Scan, ScanRequest, Source, SourceSchema, Statistics, Task};
use crate::plan::{Field, ReadRequest};

const LABEL: &str = "Delta ";
const READS_IDS: &str = "spark.sql.parquet.fieldId.read.enabled";

enum Content {
    /// As in Spark, each action reads the table as it is by then.
    Latest,
    Version(Arc<Snapshot>),
    Parts(Box<Definition>, Vec<Part>),
}

pub struct DeltaSource {
    log: Log,
    content: Content,
    fields: Arc<[Field]>,
    /// Where a transaction notes the filters of its scans.
    reads: Option<Arc<Reads>>,
}

impl DeltaSource {
    fn new(log: &Log, content: Content, table: &Definition) -> Self {
        Self { log: log.clone(), content, fields: table.visible_fields().into(), reads: None }
    }

    pub fn latest(log: &Log, now: &Snapshot) -> Self {
        Self::new(log, Content::Latest, &now.definition)
    }

    pub fn at(log: &Log, snapshot: &Arc<Snapshot>) -> Self {
        Self::new(log, Content::Version(snapshot.clone()), &snapshot.definition)
    }

    pub fn of_parts(log: &Log, table: &Definition, parts: Vec<Part>) -> Self {
        Self::new(log, Content::Parts(table.clone().into(), parts), table)
    }

    /// The folder of the table that a source follows, if it is such a one.
    pub fn followed_by(source: &dyn Source) -> Option<&String> {
        source.paths().first().filter(|_| source.to_string().starts_with(LABEL))
    }

    /// With a last column that has the id of each row.
    pub fn with_row_ids(self) -> Self {
        let id = Field::new(FileColumn::RowId.name(), FileColumn::RowId.data_type());
        Self { fields: self.fields.iter().cloned().chain([id]).collect(), ..self }
    }

    pub(super) fn noting(self, reads: Arc<Reads>) -> Self {
        Self { reads: Some(reads), ..self }
    }

    /// The parts that may hold a row that passes the filters.
    async fn parts(&self, filters: &[Filter], task: &Task) -> Result<(Definition, Vec<Part>)> {
        let zone = Rules::new(&self.log.settings)?.zone;
        let passing = |table: &Definition, files: Vec<&DataFile>| {
            let passes = may_pass(table, &files, filters, &zone)?;
            Result::<_>::Ok(Vec::from_iter((0..passes.len()).filter(|at| passes[*at])).into_iter())
        };
        let snapshot = match &self.content {
            Content::Latest => self.log.current(&task.job).await?,
            Content::Version(snapshot) => snapshot.clone(),
            Content::Parts(table, parts) => {
                let chosen = passing(table, parts.iter().map(|part| &part.file).collect())?;
                return Ok((*table.clone(), chosen.map(|at| parts[at].clone()).collect()));
            }
        };
        let (table, files) = (&snapshot.definition, snapshot.files(&self.log).await?);
        let chosen = passing(table, files.iter().collect())?;
        Ok((table.clone(), chosen.map(|at| Part::whole(&files, at)).collect()))
    }

    async fn open(&self, table: Definition, parts: Vec<Part>, task: &Task) -> Result<impl Source> {
        let (mapping, Log { options, settings, .. }) = (table.mapping(), &self.log);
        let mut fixed = vec![("ignoreStoredPartitionColumns", "true")];
        // What a change passed over would be gone from the table for good.
        if self.reads.is_some() || matches!(self.content, Content::Parts(..)) {
            fixed.extend([("ignoreMissingFiles", "false"), ("ignoreCorruptFiles", "false")]);
        }
        let request = ReadRequest {
            format: None,
            paths: Vec::new(),
            schema: Some(table.fields.iter().map(|field| mapping.to_read(field)).collect()),
            options: options.iter().chain(fixed).collect(),
        };
        let settings = settings.with(READS_IDS, &(mapping == Mapping::ById).to_string());
        let open = move |log: &Log| match parts.iter().any(|it| it.file.deletion_vector.is_some()) {
            true => log.folder().ask_each(&parts, |part| part.open(log, &table)),
            false => parts.iter().map(|part| part.open(log, &table)).collect(),
        };
        let files = self.log.run(open).await?;
        formats::open_table("parquet", &request, Files::Logged(&files), &settings, task).await
    }
}

impl fmt::Display for DeltaSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{LABEL}{}", self.log.folder())?;
        match &self.content {
            Content::Version(snapshot) => write!(f, " at version {}", snapshot.version),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Source for DeltaSource {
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
        let (_, parts) = self.parts(&[], task).await?;
        parts.iter().map(|part| Ok(self.log.locate(&part.file)?.url())).collect()
    }

    /// No write changes an earlier version.
    fn paths(&self) -> &[String] {
        match self.content {
            Content::Latest => std::slice::from_ref(&self.log.location),
            _ => &[],
        }
    }

    fn identity(&self) -> Identity {
        let options = self.log.options.iter().filter(|(key, _)| *key != "path");
        match self.content {
            Content::Latest => {
                Identity::Current(format!("{self} {:?}", Vec::from_iter(options)).into())
            }
            _ => Identity::Unique,
        }
    }

    async fn statistics(&self, task: &Task) -> Option<Arc<Statistics>> {
        let (table, mut parts) = self.parts(&[], task).await.ok()?;
        // An estimate is not worth fetching them.
        parts.iter_mut().for_each(|part| part.file.deletion_vector = None);
        self.open(table, parts, task).await.ok()?.statistics(task).await
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        self.reads.iter().for_each(|reads| reads.note(request.filters.clone()));
        let (table, parts) = self.parts(&request.filters, task).await?;
        let files = self.open(table, parts, task).await?;
        let lost = |name: &str| {
            let message = format!(
                "The column `{name}` of {} has changed since this DataFrame was made. Read the table again.",
                self.log
            );
            Class::Analysis.error("DELTA_SCHEMA_CHANGE_SINCE_ANALYSIS", message)
        };
        files.scan(by_name(request, &files, lost)?, task).await
    }
}

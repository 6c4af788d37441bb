//! Files as a source: which files, how they are cut into splits, and the columns that come from
//! their paths. A [`Decoder`] supplies what is particular to a format.

mod columnar;
mod columns;
mod file_columns;
mod logged;
mod logs;
mod piece;
mod prune;
mod read;
mod request;
mod select;
mod splits;
mod statistics;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, new_null_array};
use async_trait::async_trait;
use datafusion::common::ScalarValue;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

pub use columnar::{Access, ColumnReader, NextGroup, RowGroup, RowSet, bits_where};
pub use file_columns::FileColumn;
pub use logged::{FileRows, LoggedFile, RowMask};
pub use prune::{Bounds, may_hold, may_pass};
pub use read::opened_at_once;
pub use request::by_name;
pub use select::{Files, job_of};
pub use splits::{Sizing, even_ranges};

use super::partitions::Partitioning;
use super::{Decoding, Setup, check_distinct};
use crate::error::{Class, Error, Result};
use crate::events::{Event, Phase, Scope};
use crate::functions::Rules;
use crate::io::{
    Filter, Inference, Scan, ScanRequest, Source, SourceSchema, Statistics, Task, UsedFields,
    encode_splits,
};
use crate::plan::{Field, ReadRequest, arrow_schema};
use crate::storage::{FILE_DAMAGED, FILE_GONE, InputFile};
use columnar::OpenGroups;
use columns::{Columns, sample_of};
use piece::{FileScan, Origin};
use read::FileReader;
use serde::{Deserialize, Serialize};
use splits::Piece;

/// How many of its paths a source shows in a plan.
const MOST_SHOWN: usize = 100;

/// Some rows of the wanted columns.
pub struct Rows {
    pub columns: Vec<ArrayRef>,
    pub count: usize,
    /// How many of the file's bytes they stand for.
    pub bytes: u64,
    /// The memory that their reader holds.
    pub held: usize,
}

/// A range of a file that is ready to be read.
pub enum Opened {
    /// Gives the next rows. It may block.
    Rows(Box<dyn FnMut() -> Result<Option<Rows>> + Send>),
    Groups(OpenGroups),
}

impl Opened {
    pub fn rows(next: impl FnMut() -> Result<Option<Rows>> + Send + 'static) -> Self {
        Self::Rows(Box::new(next))
    }
}

/// What a scan needs from inside the files.
#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub fields: Vec<Field>,
    /// Positions in `fields`.
    pub columns: Vec<usize>,
    /// By those positions, for the columns of which only some fields are used.
    pub used_fields: BTreeMap<usize, UsedFields>,
    pub filters: Vec<Filter>,
    /// The positions in `fields` of partition columns, which may come in any type.
    pub shadowed: Vec<usize>,
    pub basis: SchemaBasis,
    /// How the files were cut, if a file's ranges may share its rows among them in any way.
    pub free_split_bytes: Option<u64>,
}

/// Whether a file may turn out to hold more than the schema.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum SchemaBasis {
    Settled,
    /// With `open_ended`, a column that the sample lacks is wanted too.
    Sample {
        open_ended: bool,
    },
}

impl Wanted {
    pub fn selected(&self) -> impl Iterator<Item = Field> {
        self.columns.iter().map(|column| self.fields[*column].clone())
    }
}

/// The files that a schema is found from.
pub struct Sample<'a> {
    pub files: &'a [InputFile],
    pub sizing: Sizing,
    pub skipped: Skipped,
    pub task: &'a Task,
}

/// A format with its reading options.
#[async_trait]
pub trait Decoder: Send + Sync + 'static {
    fn name(&self) -> &'static str;

    /// The columns in the files: those `given`, once checked, or else those found.
    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>>;

    /// The columns by some of the files, if those will do for a start. [`Self::open`] must then
    /// report a file that does not fit as an [`Error::SchemaMiss`].
    async fn sampled_fields(self: Arc<Self>, _sample: Sample<'_>) -> Result<Option<Vec<Field>>> {
        Ok(None)
    }

    /// Whether a column that a file lacks is null, and disturbs no other.
    fn finds_columns_by_name(&self) -> bool {
        false
    }

    /// Whether it opens files as [`Opened::Groups`].
    fn is_columnar(&self) -> bool {
        false
    }

    /// Ranges that can be read apart.
    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        task: &Task,
    ) -> Result<Vec<Range<u64>>>;

    /// The header that [`Self::fields`] found every file should have.
    fn expected_header(&self) -> Option<&OnceLock<Vec<String>>> {
        None
    }

    /// Whether these columns can only be known by reading all the others.
    fn needs_every_column(&self, _wanted: &Wanted) -> bool {
        false
    }

    /// What a file says about its rows, if the format has a place for that. It may block.
    fn statistics(&self, _file: &InputFile) -> Result<Option<Statistics>> {
        Ok(None)
    }

    /// It may block.
    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<Opened>;
}

/// The files that the options say to pass over instead of failing.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Skipped {
    missing: bool,
    corrupt: bool,
}

impl Skipped {
    pub const ALL: Self = Self { missing: true, corrupt: true };

    pub fn covers(self, error: &Error) -> bool {
        match error.condition() {
            Some(FILE_GONE) => self.missing,
            Some(FILE_DAMAGED) => self.corrupt,
            _ => false,
        }
    }

    pub fn excuse<T>(self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if self.covers(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let scope = Scope::current();
    tokio::task::spawn_blocking(move || scope.compute(work)).await?
}

pub struct FileSource {
    decoding: Arc<Decoding>,
    decoder: Arc<dyn Decoder>,
    /// The files and folders that its paths name.
    roots: Vec<String>,
    files: Arc<[InputFile]>,
    partitioning: Arc<Partitioning>,
    logged_rows: Arc<[FileRows]>,
    columns: Mutex<Arc<Columns>>,
    /// Whether the first schema came from a sample of the files.
    was_sampled: bool,
    /// By name, the one value that a column has in files that lack it, where that is not null.
    defaults: Vec<(String, ArrayRef)>,
    checks_stored_partitions: bool,
    rules: Rules,
    sizing: Sizing,
    skipped: Skipped,
    statistics: OnceCell<Arc<Statistics>>,
}

impl FileSource {
    /// Lists the files, which the source then keeps to, and finds the schema.
    pub(super) async fn open(
        decoding: Decoding,
        request: &ReadRequest,
        files: Files<'_>,
        setup: &Setup<'_>,
        task: &Task,
    ) -> Result<Self> {
        let (Setup { options, settings, rules }, decoder) = (setup, decoding.decoder()?);
        let given: Option<Vec<_>> = request.schema.as_ref().map(|fields| {
            let nullable = |field: &Field| Field {
                data_type: field.data_type.nullable(),
                nullable: true,
                ..field.clone()
            };
            fields.iter().map(nullable).collect()
        });
        check_distinct(given.as_deref().unwrap_or_default(), rules)?;
        let (format, declared) = (decoder.name(), given.as_deref().unwrap_or_default());
        let mut logged_rows = Vec::new();
        let select::Selection { roots, files, partitioning, found_any } = match files {
            Files::AtPaths => select::at_paths(&request.paths, format, declared, setup).await?,
            Files::InPartitions(listed) => select::in_partitions(listed, format, setup).await?,
            Files::Logged(logged) => {
                logged_rows.extend(logged.iter().map(|file| file.rows.clone()));
                select::logged(logged, declared, setup)?
            }
        };
        if !found_any && given.is_none() && !matches!(decoder.name(), "text" | "binaryFile") {
            let message = format!(
                "There is no {} file to take a schema from. Give a schema, or set the option \
                 recursiveFileLookup to true if the files lie in folders further down.",
                decoder.name()
            );
            return Err(Class::Analysis.error("UNABLE_TO_INFER_SCHEMA", message));
        }
        let is_stored = |field: &Field| {
            !partitioning.fields.iter().any(|other| rules.same_name(&other.name, &field.name))
        };
        let given = given.map(|fields| fields.into_iter().filter(is_stored).collect());
        let skipped = Skipped {
            missing: setup.options.flag("ignoreMissingFiles", false)?,
            corrupt: setup.options.flag("ignoreCorruptFiles", false)?,
        };
        let mut sizing = Sizing::new(settings, task)?;
        if let Some(splits) = options.number("firesteel.minSplits")? {
            sizing = sizing.as_hadoop(files.iter(), splits);
        }
        let all = Sample { files: &files, sizing: sizing.for_files(files.iter()), skipped, task };
        let sampled = match sample_of(&files) {
            Some(some) => decoder.clone().sampled_fields(Sample { files: &some, ..all }).await?,
            None => None,
        };
        let (stored, was_sampled) = match sampled {
            Some(stored) => (stored, true),
            None => (decoder.clone().fields(given, all).await?, false),
        };
        let columns = Columns::new(stored, &partitioning, &*decoder, rules, was_sampled)?;
        Ok(Self {
            decoding: Arc::new(decoding),
            decoder,
            roots,
            files: files.into(),
            partitioning: Arc::new(partitioning),
            logged_rows: logged_rows.into(),
            columns: Mutex::new(Arc::new(columns)),
            was_sampled,
            defaults: Vec::new(),
            checks_stored_partitions: !options.flag("ignoreStoredPartitionColumns", false)?,
            rules: rules.clone(),
            sizing,
            skipped,
            statistics: OnceCell::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn with_defaults(self, defaults: Vec<(String, ArrayRef)>) -> Result<Self> {
        match defaults.first().filter(|_| !self.decoder.is_columnar()) {
            Some((name, _)) => Err(Error::unsupported(format!(
                "a DEFAULT for {} files that lack the column `{name}`",
                self.decoder.name()
            ))),
            None => Ok(Self { defaults, ..self }),
        }
    }

    /// Whether the partition values of a file allow a row that passes the filters.
    fn may_match(&self, file: usize, filters: &[Filter]) -> bool {
        let Partitioning { fields, values, .. } = &*self.partitioning;
        let bounds = |name: &str| {
            let column = fields.iter().position(|field| field.name == name)?;
            ScalarValue::try_from_array(&values[column], file).ok().map(Bounds::exactly)
        };
        filters.iter().all(|filter| may_hold(filter, &bounds))
    }
}

impl fmt::Display for FileSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.decoder.name(),
            self.roots[..self.roots.len().min(MOST_SHOWN)].join(", ")
        )?;
        if self.roots.len() > MOST_SHOWN {
            write!(f, " and {} more", self.roots.len() - MOST_SHOWN)?;
        }
        Ok(())
    }
}

#[async_trait]
impl Source for FileSource {
    fn schema(&self) -> SourceSchema {
        let columns = self.columns.lock();
        SourceSchema { fields: columns.fields.clone(), sampled: columns.is_sampled }
    }

    fn has_fixed_schema(&self) -> bool {
        !self.was_sampled
    }

    fn reads_files(&self) -> bool {
        true
    }

    async fn files(&self, _: &Task) -> Result<Vec<String>> {
        Ok(self.files.iter().map(InputFile::url).collect())
    }

    async fn statistics(&self, _: &Task) -> Option<Arc<Statistics>> {
        let columns = self.columns.lock().stored.len();
        let estimate = || async {
            statistics::estimate(&self.decoder, &self.files, columns).await.map(Arc::new)
        };
        self.statistics.get_or_try_init(estimate).await.ok().cloned()
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        let columns = self.columns.lock().clone();
        if self.was_sampled && !request.fields.starts_with(&columns.fields) {
            let message = format!("The schema of {self} changed while a job was being planned.");
            return Err(Error::Restart(message));
        }
        let matching: Vec<_> =
            (0..self.files.len()).filter(|file| self.may_match(*file, &request.filters)).collect();
        let mut sizing = self.sizing.for_files(matching.iter().map(|file| &self.files[*file]));
        if request.limit.is_some() {
            sizing = sizing.for_reading_in_order();
        }
        let (mut files, mut pieces) = (self.files.clone(), Vec::new());
        for file in matching {
            if let Some(rewritten) = files[file].rewritten() {
                Arc::make_mut(&mut files)[file] = rewritten;
            }
            let ranges = self.decoder.clone().cut(&files[file], sizing, task).await;
            let ranges = self.skipped.excuse(ranges)?.into_iter().flatten();
            pieces.extend(ranges.map(|range| Piece { file, range }));
        }
        let origin = |column: &usize| match columns.origins.get(*column) {
            Some(origin) => Ok(*origin),
            None => FileColumn::named(&request.fields[*column].name)
                .map(Origin::File)
                .ok_or_else(|| Error::internal("a scan asked for a column that its files lack")),
        };
        let origins = request.columns.iter().map(origin).collect::<Result<Vec<_>>>()?;
        let schema: Vec<_> = request.columns.iter().map(|at| request.fields[*at].clone()).collect();
        let used_fields = origins.iter().zip(request.used_fields).filter_map(|pair| match pair {
            (Origin::Stored(at), used @ UsedFields::Only(_)) => Some((*at, used)),
            _ => None,
        });
        let default = |name: &str| self.defaults.iter().find(|(column, _)| column == name);
        let fallback = |field: &Field| match default(&field.name) {
            Some((_, value)) => value.clone(),
            None => new_null_array(&field.data_type.to_arrow(), 1),
        };
        // A decoder would take a missing column for nulls, and pass over the file.
        let mut filters = request.filters;
        filters.retain(|filter| !filter.tests(&|name| default(name).is_some()));
        let mut wanted = Wanted {
            fields: columns.stored.clone(),
            columns: (0..columns.stored.len())
                .filter(|at| origins.contains(&Origin::Stored(*at)))
                .collect(),
            used_fields: used_fields.collect(),
            filters,
            shadowed: columns.shadows.iter().map(|(stored, _)| *stored).collect(),
            free_split_bytes: request.ignores_order.then_some(sizing.split_bytes),
            basis: match columns.is_sampled {
                true => SchemaBasis::Sample { open_ended: request.open_ended },
                false => SchemaBasis::Settled,
            },
        };
        let mut shadows = columns.shadows.clone();
        shadows.retain(|(_, column)| {
            self.checks_stored_partitions && origins.contains(&Origin::Partition(*column))
        });
        if self.decoder.needs_every_column(&wanted) {
            wanted.columns = (0..columns.stored.len()).collect();
        } else {
            wanted.columns.extend(shadows.iter().map(|(stored, _)| stored));
            wanted.columns.sort_unstable();
        }
        let scan = FileScan {
            decoding: self.decoding.clone(),
            partitioning: self.partitioning.clone(),
            logged_rows: self.logged_rows.clone(),
            skipped: self.skipped,
            wanted: Arc::new(wanted),
            origins,
            fallbacks: schema.iter().map(fallback).collect(),
            shadows,
            schema: arrow_schema(&schema),
            total_bytes: pieces.iter().map(Piece::bytes).sum(),
        };
        let splits = sizing.pack(pieces);
        let certain = if request.limit.is_some() { &[][..] } else { &splits };
        let reader = FileReader::new(self.decoder.clone(), files, scan.into(), certain);
        Ok(Scan { splits: encode_splits(splits)?, reader: Arc::new(reader) })
    }

    /// Either kind of inference reads every file's schema, which costs little beside the files.
    async fn infer(&self, _: Inference, task: &Task) -> Result<()> {
        if !self.schema().sampled {
            return Ok(());
        }
        task.job.report(Event::Began(Phase::Inferring));
        let sample =
            Sample { files: &self.files, sizing: self.sizing, skipped: self.skipped, task };
        let stored = self.decoder.clone().fields(None, sample).await?;
        let columns = Columns::new(stored, &self.partitioning, &*self.decoder, &self.rules, false)?;
        *self.columns.lock() = Arc::new(columns);
        Ok(())
    }
}

//! Reading Parquet files, a row group at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::FieldRef;
use async_trait::async_trait;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::basic::Type as Physical;
use parquet::file::metadata::{ParquetStatisticsPolicy, RowGroupMetaData};
use parquet::schema::types::Type;

use super::bounds::bounds;
use super::conform::Conformer;
use super::footer::Footer;
use super::infer::Inference;
use super::leaves::map_leaves;
use super::matching::Matcher;
use super::times::{FileTimes, TimeOptions};
use super::{field_id, library_options, statistics};
use crate::error::{Class, Error, Result};
use crate::execute::batch_bytes;
use crate::formats::Setup;
use crate::formats::source::{
    Decoder, NextRows, Rows, Sample, Sizing, Wanted, even_ranges, may_hold,
};
use crate::io::{Statistics, Task};
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

const BATCH_BYTES: usize = 4 << 20;
const MAX_BATCH_ROWS: i64 = 16 << 10;
const IGNORES_MISSING_IDS: &str = "spark.sql.parquet.fieldId.read.ignoreMissing";

pub struct ParquetDecoder {
    /// `None` if the schema is given.
    inference: Option<Arc<Inference>>,
    matcher: Matcher,
    times: TimeOptions,
    requires_ids: bool,
    skips_row_groups: bool,
}

impl ParquetDecoder {
    pub fn new(given: Option<&[Field]>, setup: &Setup) -> Result<Self> {
        library_options(setup)?;
        let (settings, times) = (setup.settings, TimeOptions::new(setup)?);
        let inference = Inference::new(setup, times.infers_ntz)?;
        let uses_ids = settings.flag("spark.sql.parquet.fieldId.read.enabled")?;
        Ok(Self {
            inference: given.is_none().then(|| Arc::new(inference)),
            matcher: Matcher { rules: setup.rules.clone(), uses_ids },
            times,
            requires_ids: uses_ids && !settings.flag(IGNORES_MISSING_IDS)?,
            skips_row_groups: settings.parsed("spark.sql.parquet.filterPushdown")?.unwrap_or(true),
        })
    }

    /// Matched by id, every column of a file that has no ids would be null.
    fn check_ids(&self, footer: &Footer, file: &InputFile, wanted: &Wanted) -> Result<()> {
        #[recursive::recursive]
        fn has_ids(node: &Type) -> bool {
            node.get_basic_info().has_id()
                || (node.is_group() && node.get_fields().iter().any(|field| has_ids(field)))
        }
        let names_ids = |inner: &DataType| matches!(inner, DataType::Struct(fields) if fields.iter().any(|field| field_id(field).is_some()));
        if self.requires_ids
            && DataType::struct_of(wanted.selected()).contains(&names_ids)
            && !has_ids(footer.stored.root_schema())
        {
            let message = format!(
                "The schema has field ids, and {file} has none. To read nulls from such files, \
                 set {IGNORES_MISSING_IDS} to true."
            );
            return Err(Class::Runtime.error("FAILED_READ_FILE.PARQUET_FIELD_IDS_MISSING", message));
        }
        Ok(())
    }
}

/// A wanted column that a file has.
#[derive(Clone)]
struct StoredColumn {
    /// Its position among the file's top-level fields.
    root: usize,
    field: FieldRef,
    /// The types of its leaves, if any may be a date or a timestamp that needs converting.
    leaves: Option<Vec<Physical>>,
}

/// The columns that a scan wants, in one file.
struct Projection {
    decoder: Arc<ParquetDecoder>,
    file: InputFile,
    wanted: Arc<Wanted>,
    times: FileTimes,
    /// One for each wanted column.
    columns: Vec<Option<StoredColumn>>,
    /// A batch has just these top-level fields, in the file's order.
    roots: Vec<usize>,
}

impl Projection {
    fn new(
        decoder: Arc<ParquetDecoder>,
        file: &InputFile,
        footer: &Footer,
        wanted: &Arc<Wanted>,
    ) -> Result<Self> {
        let (times, stored) = (decoder.times.for_file(footer)?, footer.arrow.schema().fields());
        // The library leaves out a group that has no leaves, so the leaves are counted by field.
        let mut leaves: Vec<(usize, Vec<Physical>)> = Vec::new();
        for (at, leaf) in footer.stored.columns().iter().enumerate() {
            match (leaves.last_mut(), footer.stored.get_column_root_idx(at)) {
                (Some((last, types)), root) if *last == root => types.push(leaf.physical_type()),
                (_, root) => leaves.push((root, vec![leaf.physical_type()])),
            }
        }
        let column = |at: usize| {
            let (root, types) = leaves.get(at)?;
            let leaves = types.iter().any(|leaf| times.affects(*leaf)).then(|| types.clone());
            Some(StoredColumn { root: *root, field: stored[at].clone(), leaves })
        };
        let places = decoder.matcher.places(&wanted.fields, stored, file)?;
        let columns: Vec<_> =
            wanted.columns.iter().map(|at| places[*at].and_then(column)).collect();
        let mut roots: Vec<_> = columns.iter().flatten().map(|column| column.root).collect();
        roots.sort_unstable();
        roots.dedup();
        Ok(Self { decoder, file: file.clone(), wanted: wanted.clone(), times, columns, roots })
    }

    /// The row groups whose middle lies in the range, and that may hold a wanted row.
    fn row_groups(&self, footer: &Footer, range: &Range<u64>) -> Vec<usize> {
        let (wanted, groups) = (&*self.wanted, footer.arrow.metadata().row_groups());
        let is_wanted = |group: &RowGroupMetaData| {
            let bounds_of = |name: &str| {
                let mut columns = wanted.columns.iter().zip(&self.columns);
                let (at, stored) = columns.find(|(at, _)| wanted.fields[**at].name == name)?;
                let stored = &stored.as_ref()?.field;
                let is_unchanged = *stored.data_type() == wanted.fields[*at].data_type.to_arrow();
                bounds(footer, stored, group, &self.times.datetime)
                    .filter(|_| is_unchanged && !wanted.shadowed.contains(at))
            };
            let start = group.columns().first().map_or(0, |column| column.byte_range().0);
            // A size that is wrong must not put the row group outside every range.
            let middle = start.saturating_add(group.compressed_size() as u64 / 2);
            range.contains(&middle.min(self.file.size() - 1))
                && wanted.filters.iter().all(|filter| may_hold(filter, &bounds_of))
        };
        (0..groups.len())
            .filter(|at| groups[*at].num_rows() > 0 && is_wanted(&groups[*at]))
            .collect()
    }

    fn columns_of(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let column = |(at, stored): (&usize, &Option<StoredColumn>)| {
            let Field { name, data_type, .. } = &self.wanted.fields[*at];
            let Some(stored) = stored else {
                return Ok(new_null_array(&data_type.to_arrow(), batch.num_rows()));
            };
            let conformer = Conformer {
                file: &self.file,
                column: name,
                matcher: &self.decoder.matcher,
                truncates_nanos: self.decoder.times.truncates_nanos,
            };
            let mut values =
                batch.column(self.roots.partition_point(|root| *root < stored.root)).clone();
            if let Some(leaves) = &stored.leaves {
                let mut types = leaves.iter();
                values = map_leaves(&values, &mut |leaf| {
                    let stored =
                        types.next().ok_or_else(|| Error::internal("a leaf has no type"))?;
                    self.times.read(leaf, *stored, &|| conformer.place())
                })?;
            }
            match self.wanted.shadowed.contains(at) {
                true => conformer.conform(&values, &DataType::from_arrow(values.data_type())?),
                false => conformer.conform(&values, data_type),
            }
        };
        self.wanted.columns.iter().zip(&self.columns).map(column).collect()
    }
}

/// How many rows of these columns make a batch of the usual size.
fn batch_rows(group: &RowGroupMetaData, columns: &ProjectionMask) -> usize {
    let chunks =
        group.columns().iter().enumerate().filter(|(leaf, _)| columns.leaf_included(*leaf));
    let wanted = batch_bytes(BATCH_BYTES, chunks.clone().count()) as i64;
    let bytes: i64 = chunks
        .map(|(_, chunk)| {
            chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0))
        })
        .sum();
    (wanted.saturating_mul(group.num_rows()) / bytes.max(1)).clamp(1, MAX_BATCH_ROWS) as usize
}

#[async_trait]
impl Decoder for ParquetDecoder {
    fn name(&self) -> &'static str {
        "Parquet"
    }

    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        match &self.inference {
            Some(inference) => inference.clone().fields(sample).await,
            None => Ok(given.unwrap_or_default()),
        }
    }

    async fn sampled_fields(self: Arc<Self>, sample: Sample<'_>) -> Result<Option<Vec<Field>>> {
        match &self.inference {
            Some(inference) => inference.clone().sampled_fields(sample).await,
            None => Ok(None),
        }
    }

    fn finds_columns_by_name(&self) -> bool {
        true
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        Ok(even_ranges(file.size(), sizing.split_bytes))
    }

    fn statistics(&self, file: &InputFile) -> Result<Option<Statistics>> {
        statistics::of_file(file).map(Some)
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<NextRows> {
        let statistics = match self.skips_row_groups && !wanted.filters.is_empty() {
            true => ParquetStatisticsPolicy::KeepAll,
            false => ParquetStatisticsPolicy::SkipAll,
        };
        let footer = Footer::read(file, statistics)?;
        if let Some(inference) = &self.inference {
            inference.check(&footer, file, wanted)?;
        }
        self.check_ids(&footer, file, wanted)?;
        let projection = Projection::new(self, file, &footer, wanted)?;
        let mask = ProjectionMask::roots(footer.arrow.parquet_schema(), projection.roots.clone());
        let chosen = projection.row_groups(&footer, &range);
        let groups = || chosen.iter().map(|at| footer.arrow.metadata().row_group(*at));
        let mut rows_left = groups().map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add);
        let bytes_per_row = (range.end - range.start) as f64 / rows_left as f64;
        let mut decoder = ParquetPushDecoderBuilder::new_with_metadata(footer.arrow.clone())
            .with_batch_size(groups().map(|group| batch_rows(group, &mask)).min().unwrap_or(1))
            .with_projection(mask)
            .with_row_groups(chosen.clone())
            .build()
            .map_err(|error| file.damaged(error))?;
        let mut held = 0;
        Ok(Box::new(move || {
            let file = &projection.file;
            loop {
                match decoder.try_decode().map_err(|error| file.damaged(error))? {
                    DecodeResult::NeedsData(ranges) => {
                        let data = file.ranges(&ranges)?;
                        held = data.iter().map(|bytes| bytes.len()).sum();
                        decoder.push_ranges(ranges, data).map_err(|error| file.damaged(error))?;
                    }
                    DecodeResult::Data(batch) => {
                        let (columns, count) = (projection.columns_of(&batch)?, batch.num_rows());
                        rows_left -= count as i64;
                        let bytes = (bytes_per_row * count as f64) as u64;
                        return Ok(Some(Rows { columns, count, bytes, held }));
                    }
                    DecodeResult::Finished if rows_left == 0 => return Ok(None),
                    DecodeResult::Finished => {
                        return Err(file.damaged("its pages and its footer count different rows"));
                    }
                }
            }
        }))
    }
}

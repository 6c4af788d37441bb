//! Reading Parquet files, a row group at a time.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, new_null_array};
use async_trait::async_trait;
use parquet::DecodeResult;
use parquet::arrow::ProjectionMask;
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::file::metadata::RowGroupMetaData;

use super::conform::{Conformer, FieldIndex};
use super::footer::Footer;
use crate::error::{Class, Result};
use crate::formats::Setup;
use crate::formats::source::{
    Decoder, NextRows, Rows, Sample, Sizing, Wanted, blocking, even_ranges, may_hold,
};
use crate::functions::Rules;
use crate::operators::{Task, batch_bytes};
use crate::plan::{DataType, Field};
use crate::storage::InputFile;

const BATCH_BYTES: usize = 4 << 20;
const MAX_BATCH_ROWS: i64 = 16 << 10;
const FOOTERS_AT_ONCE: usize = 8;

pub struct ParquetDecoder {
    rules: Rules,
    merges_schemas: bool,
    binary_as_string: bool,
    /// Whether the options say that every file has old dates on the Julian calendar.
    assumes_julian_dates: bool,
}

impl ParquetDecoder {
    pub fn new(setup: &Setup) -> Result<Self> {
        let is_legacy =
            |key| setup.options.get(key).is_some_and(|mode| mode.eq_ignore_ascii_case("LEGACY"));
        Ok(Self {
            rules: setup.rules.clone(),
            merges_schemas: setup.options.flag("mergeSchema", false)?,
            binary_as_string: setup.settings.flag("spark.sql.parquet.binaryAsString")?,
            assumes_julian_dates: is_legacy("datetimeRebaseMode") || is_legacy("int96RebaseMode"),
        })
    }

    fn merge_fields(&self, fields: &mut Vec<Field>, others: &[Field]) -> Result<()> {
        if fields == others {
            return Ok(());
        }
        for other in others {
            match fields.iter_mut().find(|field| self.rules.same_name(&field.name, &other.name)) {
                Some(field) => {
                    field.data_type =
                        self.merge_types(&field.data_type, &other.data_type, &other.name)?
                }
                None => fields.push(other.clone()),
            }
        }
        Ok(())
    }

    fn merge_types(&self, a: &DataType, b: &DataType, name: &str) -> Result<DataType> {
        use DataType::{Array, Decimal, Map, Struct};
        Ok(match (a, b) {
            _ if a == b => a.clone(),
            (Struct(a), Struct(b)) => {
                let mut fields = a.to_vec();
                self.merge_fields(&mut fields, b)?;
                DataType::struct_of(fields)
            }
            (Array { element: a, .. }, Array { element: b, .. }) => {
                DataType::array(self.merge_types(a, b, name)?, true)
            }
            (Map { key: k, value: a, .. }, Map { key: l, value: b, .. }) => {
                DataType::map(self.merge_types(k, l, name)?, self.merge_types(a, b, name)?, true)
            }
            (Decimal(p, s), Decimal(q, t)) if s == t => Decimal(*p.max(q), *s),
            _ => {
                let message = format!(
                    "The column `{name}` is {} in one file and {} in another. Give a schema with a type that holds both.",
                    a.sql(),
                    b.sql()
                );
                return Err(Class::Runtime.error("CANNOT_MERGE_SCHEMAS", message));
            }
        })
    }

    /// The row groups whose middle lies in the range, and that may hold a wanted row.
    fn row_groups(
        footer: &Footer,
        index: &FieldIndex,
        range: &Range<u64>,
        wanted: &Wanted,
    ) -> Vec<usize> {
        let (stored, groups) = (footer.0.schema().fields(), footer.0.metadata().row_groups());
        let is_wanted = |group: &RowGroupMetaData| {
            let start = group.columns().first().map_or(0, |column| column.byte_range().0);
            let bounds = |name: &str| {
                let field = wanted.selected().find(|field| field.name == name)?;
                let column = &stored[index.find(name)?];
                footer
                    .bounds(column, group)
                    .filter(|_| *column.data_type() == field.data_type.to_arrow())
            };
            range.contains(&(start + group.compressed_size() as u64 / 2))
                && wanted.filters.iter().all(|filter| may_hold(filter, &bounds))
        };
        (0..groups.len())
            .filter(|at| groups[*at].num_rows() > 0 && is_wanted(&groups[*at]))
            .collect()
    }

    fn conform(
        &self,
        batch: &RecordBatch,
        places: &[Option<usize>],
        file: &InputFile,
        wanted: &Wanted,
        has_julian_dates: bool,
    ) -> Result<Rows> {
        let (rules, count) = (&self.rules, batch.num_rows());
        let columns =
            wanted.selected().zip(places).map(|(Field { name, data_type, .. }, place)| {
                let conformer = Conformer { file, column: &name, rules, has_julian_dates };
                match *place {
                    Some(at) => conformer.conform(batch.column(at), &data_type),
                    None => Ok(new_null_array(&data_type.to_arrow(), count)),
                }
            });
        Ok(Rows { columns: columns.collect::<Result<_>>()?, count, bytes: 0, held: 0 })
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

    /// As in Spark, the first file speaks for all unless `mergeSchema` is on.
    async fn fields(
        self: Arc<Self>,
        given: Option<Vec<Field>>,
        sample: Sample<'_>,
    ) -> Result<Vec<Field>> {
        if let Some(fields) = given {
            return Ok(fields);
        }
        let (skipped, binary_as_string) = (sample.skipped, self.binary_as_string);
        let read = |file: InputFile| {
            blocking(move || {
                skipped
                    .excuse(Footer::read(&file).and_then(|footer| footer.fields(binary_as_string)))
            })
        };
        let mut merged: Option<Vec<Field>> = None;
        let mut by_path = sample.files.to_vec();
        by_path.sort_by(|a, b| a.path().cmp(b.path()));
        for files in by_path.chunks(if self.merges_schemas { 256 } else { 1 }) {
            let schemas =
                sample.task.for_each_waiting(FOOTERS_AT_ONCE, files.to_vec(), read).await?;
            for fields in schemas.into_iter().flatten() {
                match &mut merged {
                    Some(merged) => self.merge_fields(merged, &fields)?,
                    None if self.merges_schemas => merged = Some(fields),
                    None => return Ok(fields),
                }
            }
        }
        merged.ok_or_else(|| {
            Class::Analysis
                .error("UNABLE_TO_INFER_SCHEMA", "No Parquet file has a schema. Give one.")
        })
    }

    async fn cut(
        self: Arc<Self>,
        file: &InputFile,
        sizing: Sizing,
        _: &Task,
    ) -> Result<Vec<Range<u64>>> {
        Ok(even_ranges(file.size(), sizing.split_bytes))
    }

    fn open(
        self: Arc<Self>,
        file: &InputFile,
        range: Range<u64>,
        wanted: &Arc<Wanted>,
    ) -> Result<NextRows> {
        let (footer, file, wanted) = (Footer::read(file)?, file.clone(), wanted.clone());
        let index = FieldIndex::new(footer.0.schema().fields(), &self.rules);
        let found: Vec<_> = wanted.selected().map(|field| index.find(&field.name)).collect();
        let mut roots: Vec<_> = found.iter().flatten().copied().collect();
        roots.sort_unstable();
        roots.dedup();
        // A batch has just these columns, in the file's order.
        let places: Vec<_> = found.iter().map(|root| roots.binary_search(&(*root)?).ok()).collect();
        let columns = ProjectionMask::roots(footer.0.parquet_schema(), roots);
        let chosen = Self::row_groups(&footer, &index, &range, &wanted);
        let groups = || chosen.iter().map(|at| footer.0.metadata().row_group(*at));
        let rows = groups().map(|group| group.num_rows() as f64).sum::<f64>();
        let bytes_per_row = (range.end - range.start) as f64 / rows;
        let has_julian_dates = self.assumes_julian_dates || footer.has_julian_dates();
        let mut decoder = ParquetPushDecoderBuilder::new_with_metadata(footer.0.clone())
            .with_batch_size(groups().map(|group| batch_rows(group, &columns)).min().unwrap_or(1))
            .with_projection(columns)
            .with_row_groups(chosen.clone())
            .build()
            .map_err(|error| file.damaged(error))?;
        let mut held = 0;
        Ok(Box::new(move || {
            loop {
                match decoder.try_decode().map_err(|error| file.damaged(error))? {
                    DecodeResult::NeedsData(ranges) => {
                        let data = file.ranges(&ranges)?;
                        held = data.iter().map(|bytes| bytes.len()).sum();
                        decoder.push_ranges(ranges, data).map_err(|error| file.damaged(error))?;
                    }
                    DecodeResult::Data(batch) => {
                        let rows =
                            self.conform(&batch, &places, &file, &wanted, has_julian_dates)?;
                        return Ok(Some(Rows {
                            bytes: (bytes_per_row * rows.count as f64) as u64,
                            held,
                            ..rows
                        }));
                    }
                    DecodeResult::Finished => return Ok(None),
                }
            }
        }))
    }
}

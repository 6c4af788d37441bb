//! What a footer says about a file's size and values, for the optimizer's estimates.

use arrow::array::ArrayRef;
use arrow::datatypes::FieldRef;
use datafusion::common::ScalarValue;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::Type as Physical;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics as Bounds;

use super::footer::Footer;
use crate::error::Result;
use crate::io::{Sample, Statistics};
use crate::storage::InputFile;

/// Finding a column takes time in proportion to the number of columns.
const MOST_COLUMNS: usize = 200;
/// Writers give up on a dictionary at about 1 MB, so one near that size may lack values.
const FULL_DICTIONARY_BYTES: f64 = 900e3;
const PAGE_HEADER_BYTES: f64 = 14.0;
/// A dictionary is taken to compress once more for each so many of its bytes, up to a limit.
const BYTES_PER_COMPRESSION: f64 = 128.0;
const MOST_COMPRESSION: f64 = 5.0;

pub fn of_file(file: &InputFile) -> Result<Statistics> {
    let footer = Footer::read(file)?;
    let (schema, metadata) = (footer.arrow.schema(), footer.arrow.metadata());
    let mut statistics = Statistics::of_rows(metadata.file_metadata().num_rows() as f64);
    let bounds = |column: &FieldRef| -> Option<[ArrayRef; 2]> {
        let leaves = footer.arrow.parquet_schema();
        let converter = StatisticsConverter::try_new(column.name(), schema, leaves).ok()?;
        let groups = metadata.row_groups();
        Some([converter.row_group_mins(groups).ok()?, converter.row_group_maxes(groups).ok()?])
    };
    let ordered = schema.fields().iter().filter(|column| column.data_type().is_primitive());
    for column in ordered.take(MOST_COLUMNS) {
        for values in bounds(column).into_iter().flatten() {
            for value in (0..values.len()).flat_map(|at| ScalarValue::try_from_array(&values, at)) {
                statistics.include(column.name(), value);
            }
        }
    }
    let largest = metadata.row_groups().iter().max_by_key(|group| group.num_rows());
    for chunk in largest.into_iter().flat_map(|group| group.columns()).take(MOST_COLUMNS) {
        if let ([name], Some(sample)) = (chunk.column_path().parts(), sample_of(chunk)) {
            statistics.add_sample(name, sample);
        }
    }
    Ok(statistics)
}

fn sample_of(chunk: &ColumnChunkMetaData) -> Option<Sample> {
    let (bounds, rows) = (chunk.statistics()?, chunk.num_values() as f64);
    let width = match bounds {
        Bounds::Int32(it) => it.min_opt().zip(it.max_opt()).map(|(a, b)| *b as f64 - *a as f64),
        Bounds::Int64(it) => it.min_opt().zip(it.max_opt()).map(|(a, b)| *b as f64 - *a as f64),
        _ => None,
    };
    let counted = bounds.distinct_count_opt().map(|count| count as f64);
    let distinct = counted.or_else(|| dictionary_values(chunk, bounds))?.min(rows).max(1.0);
    Some(Sample { rows, distinct, span: width.map(|width| width.abs() + 1.0) })
}

/// Few writers count a column's values, but the size of its dictionary tells roughly.
fn dictionary_values(chunk: &ColumnChunkMetaData, bounds: &Bounds) -> Option<f64> {
    let start = chunk.dictionary_page_offset().filter(|start| *start > 0)?;
    let stored = chunk.data_page_offset() as f64 - start as f64 - PAGE_HEADER_BYTES;
    // The pages that refer to it hardly compress, unless they repeat a pattern.
    let saved = (chunk.uncompressed_size() as f64 - chunk.compressed_size() as f64).max(0.0);
    let most = stored * (stored / BYTES_PER_COMPRESSION).clamp(1.0, MOST_COMPRESSION);
    let bytes = most.min(stored + saved);
    let of_bounds = (bounds.min_bytes_opt()?.len() + bounds.max_bytes_opt()?.len()) as f64 / 2.0;
    let of_length = if chunk.column_type() == Physical::BYTE_ARRAY { size_of::<u32>() } else { 0 };
    (0.0..FULL_DICTIONARY_BYTES).contains(&bytes).then(|| bytes / (of_bounds + of_length as f64))
}

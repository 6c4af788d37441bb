//! What a footer says about a file's size and values, for the optimizer's estimates.

use arrow::array::ArrayRef;
use arrow::datatypes::FieldRef;
use datafusion::common::ScalarValue;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;

use super::footer::Footer;
use crate::error::Result;
use crate::io::Statistics;
use crate::storage::InputFile;

/// Finding a column takes time in proportion to the number of columns.
const MOST_COLUMNS: usize = 200;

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
    Ok(statistics)
}

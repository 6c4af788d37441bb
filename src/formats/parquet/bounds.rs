//! What statistics prove about a column in a row group or a page. Some writers' prove less than
//! they say.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use parquet::DecodeResult;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{
    FileMetaData, PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder, RowGroupMetaData,
};

use super::decode::schema_of_one;
use super::footer::Footer;
use super::projection::StoredColumn;
use crate::formats::source::Bounds;
use crate::formats::stored::calendar::Rebase;
use crate::storage::InputFile;

/// What a writer noted about some rows.
struct Stated {
    /// Arrays of one value.
    least: ArrayRef,
    greatest: ArrayRef,
    is_greatest_exact: bool,
    nulls: Option<u64>,
    rows: u64,
}

/// The bounds of a flat column in a row group.
pub fn of_chunk(
    footer: &Footer,
    column: &StoredColumn,
    group: &RowGroupMetaData,
    rebase: &Rebase,
) -> Option<Bounds> {
    let (leaf, schema) = (column.first_leaf, footer.arrow.parquet_schema());
    let statistics = group.column(leaf).statistics()?;
    let is_text = statistics.physical_type() == Physical::BYTE_ARRAY;
    if !is_ordered(footer, column) || (is_text && statistics.is_min_max_deprecated()) {
        return None;
    }
    let converter = StatisticsConverter::from_column_index(leaf, &column.field, schema).ok()?;
    let stated = Stated {
        least: converter.row_group_mins([group]).ok()?,
        greatest: converter.row_group_maxes([group]).ok()?,
        is_greatest_exact: statistics.max_is_exact(),
        nulls: statistics.null_count_opt(),
        rows: group.num_rows() as u64,
    };
    stated.believed(rebase)
}

/// The rows and bounds of each page of a flat column. `None` if it has no sound index.
pub fn of_pages(
    file: &InputFile,
    footer: &Footer,
    column: &StoredColumn,
    group: &RowGroupMetaData,
    rebase: &Rebase,
) -> Option<Vec<(Range<u32>, Option<Bounds>)>> {
    let chunk = group.column(column.first_leaf);
    chunk.column_index_offset().filter(|_| is_ordered(footer, column))?;
    let schema = Arc::new(schema_of_one(column.root.clone()).ok()?);
    let alone = RowGroupMetaData::builder(schema.clone()).set_num_rows(group.num_rows());
    let alone = alone.set_column_metadata(vec![chunk.clone()]).build().ok()?;
    let about = FileMetaData::new(1, group.num_rows(), None, None, schema.clone(), None);
    let alone = ParquetMetaData::new(about, vec![alone]);
    // Asked for both indexes, the library would read those of all the columns between them too.
    let (read, skip) = (PageIndexPolicy::Required, PageIndexPolicy::Skip);
    let with_values = with_index(file, alone.clone(), read, skip)?;
    let with_places = with_index(file, alone, skip, read)?;
    let (values, places) = (with_values.column_index()?, with_places.offset_index()?);

    let pages = places.first()?.first()?.page_locations();
    let starts = pages.iter().map(|page| page.first_row_index).chain([group.num_rows()]);
    let starts = starts.map(|row| u32::try_from(row).ok()).collect::<Option<Vec<_>>>()?;
    let index = values.first()?.first()?;
    let converter = StatisticsConverter::from_column_index(0, &column.field, &schema).ok()?;
    let least = converter.data_page_mins(values, places, &[0]).ok()?;
    let greatest = converter.data_page_maxes(values, places, &[0]).ok()?;
    if !starts.is_sorted() || least.len() != pages.len() || greatest.len() != pages.len() {
        return None;
    }
    let of_page = |(page, rows): (usize, &[u32])| {
        let nulls = index.null_counts().and_then(|counts| u64::try_from(*counts.get(page)?).ok());
        let stated = Stated {
            least: least.slice(page, 1),
            greatest: greatest.slice(page, 1),
            is_greatest_exact: false,
            nulls,
            rows: u64::from(rows[1] - rows[0]),
        };
        (rows[0]..rows[1], stated.believed(rebase))
    };
    Some(starts.windows(2).enumerate().map(of_page).collect())
}

/// A failure to read the file is left for its pages to report.
fn with_index(
    file: &InputFile,
    metadata: ParquetMetaData,
    values: PageIndexPolicy,
    places: PageIndexPolicy,
) -> Option<ParquetMetaData> {
    let decoder = ParquetMetaDataPushDecoder::try_new_with_metadata(file.size(), metadata).ok()?;
    let mut decoder = decoder.with_column_index_policy(values).with_offset_index_policy(places);
    if let DecodeResult::NeedsData(ranges) = decoder.try_decode().ok()? {
        let bytes = file.ranges(&ranges).ok()?;
        decoder.push_ranges(ranges, bytes).ok()?;
    }
    match decoder.try_decode().ok()? {
        DecodeResult::Data(metadata) => Some(metadata),
        _ => None,
    }
}

/// Whether every writer orders the column's type alike. That leaves out floats, whose bounds may
/// omit NaN, and decimals and unsigned integers in the order of bytes.
fn is_ordered(footer: &Footer, column: &StoredColumn) -> bool {
    let order = footer.arrow.metadata().file_metadata().column_order(column.first_leaf);
    match (footer.stored.column(column.first_leaf).physical_type(), column.field.data_type()) {
        (Physical::INT32 | Physical::INT64, stored) => {
            !stored.is_unsigned_integer() && order != ColumnOrder::UNKNOWN
        }
        (_, Arrow::Utf8) => order == ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED),
        _ => false,
    }
}

impl Stated {
    fn believed(self, rebase: &Rebase) -> Option<Bounds> {
        let min = ScalarValue::try_from_array(&self.least, 0).ok()?;
        let mut max = ScalarValue::try_from_array(&self.greatest, 0).ok()?;
        // A long string's bound may be only its beginning.
        if let ScalarValue::Utf8(Some(text)) = &mut max
            && !self.is_greatest_exact
        {
            text.push(char::MAX);
        }
        let is_datetime = matches!(self.least.data_type(), Arrow::Date32 | Arrow::Timestamp(..));
        let is_moved = is_datetime && !rebase.spares(&self.least).ok()?;
        if is_moved || (!max.is_null() && min.partial_cmp(&max) == Some(Ordering::Greater)) {
            return None;
        }
        // A count of nulls is believed only if the bounds bear it out.
        let has_bounds = !min.is_null() || !max.is_null();
        Some(Bounds {
            min,
            max,
            may_have_nulls: self.nulls != Some(0) || !has_bounds,
            may_have_values: self.nulls != Some(self.rows) || has_bounds,
        })
    }
}

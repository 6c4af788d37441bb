//! What a row group's statistics prove about a column. Some writers' prove less than they say.

use std::cmp::Ordering;

use arrow::datatypes::{DataType as Arrow, FieldRef};
use datafusion::common::ScalarValue;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::RowGroupMetaData;

use super::calendar::Rebase;
use super::footer::Footer;
use crate::formats::source::Bounds;

/// The bounds of a top-level column, for the types that every writer orders alike. Those leave out
/// floats, whose bounds may omit NaN, and decimals and unsigned integers in the order of bytes.
pub fn bounds(
    footer: &Footer,
    column: &FieldRef,
    group: &RowGroupMetaData,
    rebase: &Rebase,
) -> Option<Bounds> {
    let (schema, leaves) = (footer.arrow.schema(), footer.arrow.parquet_schema());
    let converter = StatisticsConverter::try_new(column.name(), schema, leaves).ok()?;
    let leaf = converter.parquet_column_index()?;
    let statistics = group.column(leaf).statistics()?;
    let order = footer.arrow.metadata().file_metadata().column_order(leaf);
    let is_ordered = match (statistics.physical_type(), column.data_type()) {
        (Physical::INT32 | Physical::INT64, stored) => {
            !stored.is_unsigned_integer() && order != ColumnOrder::UNKNOWN
        }
        (_, Arrow::Utf8) => {
            order == ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::UNSIGNED)
                && !statistics.is_min_max_deprecated()
        }
        _ => false,
    };
    if !is_ordered {
        return None;
    }
    let least = converter.row_group_mins([group]).ok()?;
    let min = ScalarValue::try_from_array(&least, 0).ok()?;
    let mut max = ScalarValue::try_from_array(&converter.row_group_maxes([group]).ok()?, 0).ok()?;
    // A long string's bound may be only its beginning.
    if let ScalarValue::Utf8(Some(text)) = &mut max
        && !statistics.max_is_exact()
    {
        text.push(char::MAX);
    }
    let is_datetime = matches!(column.data_type(), Arrow::Date32 | Arrow::Timestamp(..));
    let is_moved = is_datetime && !rebase.spares(&least).ok()?;
    if is_moved || (!max.is_null() && min.partial_cmp(&max) == Some(Ordering::Greater)) {
        return None;
    }
    // A count of nulls is believed only if the bounds bear it out.
    let (nulls, has_bounds) = (statistics.null_count_opt(), !min.is_null() || !max.is_null());
    Some(Bounds {
        min,
        max,
        may_have_nulls: nulls != Some(0) || !has_bounds,
        may_have_values: nulls != Some(group.num_rows() as u64) || has_bounds,
    })
}

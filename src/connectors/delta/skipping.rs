//! Which files may hold a row that passes some filters, by their partitions and statistics.

use std::borrow::Cow;
use std::collections::HashMap;

use arrow::array::{Array, ArrayRef};
use datafusion::common::ScalarValue;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::actions::DataFile;
use super::definition::Definition;
use crate::error::Result;
use crate::formats::{Bounds, may_hold, partition_values};
use crate::io::Filter;
use crate::plan::{DataType, Field};
use crate::values::time::Zone;

/// Some writers state a decimal's bounds as doubles, which have no more digits than this.
const TRUSTED_DIGITS: u8 = 15;

type ByColumn<'a> = Option<HashMap<Cow<'a, str>, &'a RawValue>>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Statistics<'a> {
    num_records: Option<u64>,
    #[serde(borrow)]
    min_values: ByColumn<'a>,
    #[serde(borrow)]
    max_values: ByColumn<'a>,
    #[serde(borrow)]
    null_count: ByColumn<'a>,
}

fn text_of(values: &ByColumn, column: &str) -> Option<String> {
    let json = values.as_ref()?.get(column)?.get();
    match json.starts_with('"') {
        true => serde_json::from_str(json).ok(),
        false => (json != "null").then(|| json.to_owned()),
    }
}

/// An empty text is null.
pub fn partition_text<'a>(file: &'a DataFile, physical_name: &str) -> Option<&'a str> {
    file.partition_values.get(physical_name)?.as_deref().filter(|text| !text.is_empty())
}

/// For each partition column, the value of each file.
pub fn partition_columns(
    table: &Definition,
    files: &[&DataFile],
    zone: &Zone,
) -> Result<Vec<ArrayRef>> {
    let column = |field: &Field| {
        let name = table.mapping().physical_name(field);
        let texts: Vec<_> = files.iter().map(|file| partition_text(file, name)).collect();
        partition_values(&texts, &field.data_type, zone)
    };
    table.partition_fields().into_iter().map(column).collect()
}

/// The bounds of a column in each file.
fn stored_bounds(
    name: &str,
    data_type: &DataType,
    files: &[Statistics],
) -> Result<Vec<Option<Bounds>>> {
    let is_trusted = match data_type {
        DataType::Decimal(digits, _) => *digits <= TRUSTED_DIGITS,
        other => !other.is_nested() && *other != DataType::Binary,
    };
    if !is_trusted {
        return Ok(vec![None; files.len()]);
    }
    let typed = |texts: Vec<Option<String>>| {
        partition_values(
            &Vec::from_iter(texts.iter().map(Option::as_deref)),
            data_type,
            &Zone::utc(),
        )
    };
    let least = typed(files.iter().map(|file| text_of(&file.min_values, name)).collect())?;
    let greatest = typed(files.iter().map(|file| text_of(&file.max_values, name)).collect())?;
    let bounds = |(at, file): (usize, &Statistics)| {
        let nulls = text_of(&file.null_count, name).and_then(|count| count.parse::<u64>().ok());
        let max = match ScalarValue::try_from_array(&greatest, at)? {
            // Other writers cut it to milliseconds.
            ScalarValue::TimestampMicrosecond(micros, zone) => {
                ScalarValue::TimestampMicrosecond(micros.and_then(|it| it.checked_add(999)), zone)
            }
            other => other,
        };
        Ok(Some(Bounds {
            min: ScalarValue::try_from_array(&least, at)?,
            max,
            may_have_nulls: nulls != Some(0),
            may_have_values: nulls.is_none() || nulls != file.num_records,
        }))
    };
    files.iter().enumerate().map(bounds).collect()
}

/// Whether each file may hold a row that passes all the filters. A time without a zone in a
/// partition's value is in `zone`.
pub fn may_pass(
    table: &Definition,
    files: &[&DataFile],
    filters: &[Filter],
    zone: &Zone,
) -> Result<Vec<bool>> {
    let is_tested = |field: &Field| filters.iter().any(|it| it.tests(&|name| name == field.name));
    let mut known = HashMap::new();
    for (field, values) in
        table.partition_fields().into_iter().zip(partition_columns(table, files, zone)?)
    {
        let name = table.mapping().physical_name(field);
        // A text that is no value of the type is for the scan to report.
        let bounds = |at| match values.is_null(at) && partition_text(files[at], name).is_some() {
            true => None,
            false => ScalarValue::try_from_array(&values, at).ok().map(Bounds::exactly),
        };
        known.extend(
            is_tested(field).then(|| (&*field.name, Vec::from_iter((0..files.len()).map(bounds)))),
        );
    }
    let mut statistics = None;
    for field in table.fields.iter().filter(|it| is_tested(it) && !table.is_partition_column(it)) {
        let statistics = statistics.get_or_insert_with(|| {
            let parsed = files.iter().map(|file| serde_json::from_str(file.stats.as_ref()?).ok());
            Vec::from_iter(parsed.map(Option::unwrap_or_default))
        });
        let name = table.mapping().physical_name(field);
        known.insert(&field.name, stored_bounds(name, &field.data_type, statistics)?);
    }
    let passes = |at: usize| {
        filters.iter().all(|filter| may_hold(filter, &|name| known.get(name)?[at].clone()))
    };
    Ok((0..files.len()).map(passes).collect())
}

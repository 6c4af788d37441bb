//! The row groups and pages that hold no wanted row, by their bounds and Bloom filters.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType as Arrow;
use datafusion::common::ScalarValue;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;

use super::bounds::{of_chunk, of_pages};
use super::projection::{Projection, StoredColumn};
use crate::error::Result;
use crate::formats::source::{Bounds, may_hold, may_pass};
use crate::formats::stored::calendar::Mode;
use crate::io::{Filter, KeyFilter, Test};

const BLOOM_FILTERS_AT_ONCE: usize = 16;
/// A smaller chunk is decoded about as quickly as its index.
const LEAST_INDEXED_BYTES: i64 = 16 << 10;
/// Pages are ordered like their row groups or not at all, so few indexes need be tried.
const MOST_FRUITLESS_INDEXES: usize = 2;

pub struct Skipper {
    projection: Arc<Projection>,
    tested: Vec<TestedColumn>,
}

/// A flat column that is stored in the type of the filters on it.
struct TestedColumn {
    name: String,
    stored: Arc<StoredColumn>,
    keys: Vec<Arc<KeyFilter>>,
    /// Whether a filter lists the values that it may have.
    is_listed: bool,
    /// How many of its page indexes in a row have spared nothing.
    fruitless: usize,
}

#[recursive::recursive]
fn tests_in<'a>(filter: &'a Filter, found: &mut Vec<(&'a [String], &'a Test)>) {
    match filter {
        Filter::And(a, b) | Filter::Or(a, b) => [a, b].iter().for_each(|it| tests_in(it, found)),
        Filter::Test { path, test, .. } => found.push((path, test)),
    }
}

impl Skipper {
    /// Each of the `keys` has its column's position in the schema of the read.
    pub fn new(projection: Arc<Projection>, keys: &[(usize, Arc<KeyFilter>)]) -> Self {
        let (wanted, mut tests) = (&projection.wanted, Vec::new());
        wanted.filters.iter().for_each(|filter| tests_in(filter, &mut tests));
        let tested = |stored: &Arc<StoredColumn>| {
            let field = &wanted.fields[stored.wanted];
            let mut own =
                tests.iter().filter(|(path, _)| *path == [field.name.as_str()]).peekable();
            let keys = keys.iter().filter(|(column, _)| *column == stored.wanted);
            let keys = Vec::from_iter(keys.map(|(_, keys)| keys.clone()));
            let is_usable = (own.peek().is_some() || !keys.is_empty())
                && !field.data_type.is_nested()
                && *stored.field.data_type() == field.data_type.to_arrow()
                && !wanted.shadowed.contains(&stored.wanted);
            is_usable.then(|| TestedColumn {
                name: field.name.clone(),
                stored: stored.clone(),
                keys,
                is_listed: own.any(|(_, test)| matches!(test, Test::In(_))),
                fruitless: 0,
            })
        };
        let trusts_statistics = projection.decoder.trusts_statistics;
        let tested = projection.stored().filter(|_| trusts_statistics).filter_map(tested).collect();
        Self { projection, tested }
    }

    /// Those of the row groups that may hold a wanted row.
    pub fn row_groups(&self, groups: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let Projection { footer, times, .. } = &*self.projection;
        let is_in_bounds = |group: &usize| {
            let of_column = |column: &TestedColumn| {
                of_chunk(footer, &column.stored, footer.row_group(*group), &times.datetime)
            };
            self.allows(&Vec::from_iter(self.tested.iter().map(of_column)))
        };
        let mut groups = Vec::from_iter(groups.filter(is_in_bounds));
        for column in self.tested.iter().filter(|column| column.is_listed) {
            let some = groups.chunks(BLOOM_FILTERS_AT_ONCE);
            let kept = some.map(|groups| self.by_bloom_filters(column, groups));
            groups = kept.collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(groups)
    }

    /// Whether a row within these bounds, one for each tested column, may be wanted.
    fn allows(&self, bounds: &[Option<Bounds>]) -> bool {
        let columns = || self.tested.iter().zip(bounds);
        let named = |name: &str| columns().find(|(column, _)| column.name == name)?.1.clone();
        let has_keys = |(column, bounds): (&TestedColumn, &Option<Bounds>)| {
            bounds.iter().all(|bounds| column.keys.iter().all(|keys| bounds.may_have_key(keys)))
        };
        self.tested.is_empty()
            || (self.projection.wanted.filters.iter().all(|filter| may_hold(filter, &named))
                && columns().all(has_keys))
    }

    fn by_bloom_filters(&self, column: &TestedColumn, groups: &[usize]) -> Result<Vec<usize>> {
        let Projection { file, footer, wanted, times, .. } = &*self.projection;
        let leaf = column.stored.first_leaf;
        let is_time =
            matches!(column.stored.field.data_type(), Arrow::Date32 | Arrow::Timestamp(..));
        if is_time && times.datetime.mode != Mode::Corrected {
            return Ok(groups.to_vec());
        }
        let place = |group: &usize| {
            let chunk = footer.row_group(*group).column(leaf);
            let start = u64::try_from(chunk.bloom_filter_offset()?).ok()?;
            let end = start + u64::try_from(chunk.bloom_filter_length()?).ok()?;
            (end <= file.size()).then_some((*group, start..end))
        };
        let (filtered, ranges): (Vec<_>, Vec<_>) = groups.iter().filter_map(place).unzip();
        let filters = if ranges.is_empty() { Vec::new() } else { file.ranges(&ranges)? };
        let (physical, mut kept) = (footer.stored.column(leaf).physical_type(), groups.to_vec());
        for (group, bytes) in filtered.into_iter().zip(filters) {
            let bloom = Sbbf::from_bytes(&bytes).ok().filter(|bloom| bloom.num_blocks() > 0);
            let Some(bloom) = bloom else { continue };
            let passes = |name: &str, test: &Test| match test {
                Test::In(values) if name == column.name => {
                    values.iter().any(|value| may_contain(&bloom, physical, value))
                }
                _ => true,
            };
            if !wanted.filters.iter().all(|filter| may_pass(filter, &passes)) {
                kept.retain(|other| *other != group);
            }
        }
        Ok(kept)
    }

    /// The ascending ranges, among these rows of a row group, that may hold a wanted row.
    pub fn rows(&mut self, group: usize, among: Range<u32>) -> Vec<Range<u32>> {
        let projection = self.projection.clone();
        let Projection { file, footer, times, .. } = &*projection;
        let metadata = footer.row_group(group);
        let mut rows = Vec::from_iter(Some(among).filter(|rows| !rows.is_empty()));
        // A remote chunk is fetched whole, and its index would take a further request.
        for at in (0..self.tested.len()).filter(|_| !file.is_remote()) {
            let TestedColumn { stored, fruitless, .. } = &self.tested[at];
            if *fruitless >= MOST_FRUITLESS_INDEXES
                || metadata.column(stored.first_leaf).uncompressed_size() < LEAST_INDEXED_BYTES
            {
                continue;
            }
            let pages = of_pages(file, footer, stored, metadata, &times.datetime);
            let (mut bounds, mut is_fruitful) = (vec![None; self.tested.len()], false);
            for (page, known) in pages.unwrap_or_default() {
                bounds[at] = known;
                if !self.allows(&bounds) {
                    (rows, is_fruitful) = (without(&rows, &page), true);
                }
            }
            self.tested[at].fruitless = if is_fruitful { 0 } else { fruitless + 1 };
        }
        rows
    }
}

fn without(ranges: &[Range<u32>], gap: &Range<u32>) -> Vec<Range<u32>> {
    let around = |range: &Range<u32>| {
        [range.start..range.end.min(gap.start), range.start.max(gap.end)..range.end]
    };
    ranges.iter().flat_map(around).filter(|range| !range.is_empty()).collect()
}

/// Floats are left out, since two that are equal may differ in their bits.
fn may_contain(bloom: &Sbbf, stored: Physical, value: &ScalarValue) -> bool {
    use ScalarValue::*;
    match (stored, value) {
        (Physical::INT32, Int32(Some(value)) | Date32(Some(value))) => bloom.check(value),
        (Physical::INT64, Int64(Some(value)) | TimestampMicrosecond(Some(value), _)) => {
            bloom.check(value)
        }
        (Physical::BYTE_ARRAY, Utf8(Some(text))) => bloom.check(text.as_bytes()),
        (Physical::BYTE_ARRAY, Binary(Some(bytes))) => bloom.check(&bytes[..]),
        _ => true,
    }
}

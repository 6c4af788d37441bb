//! Combining filters, in a shape that servers take: shallow, and with one list for each field.

use datafusion::common::ScalarValue;
use indexmap::{IndexMap, IndexSet};

use crate::io::{Comparison, Filter, Test};
use crate::plan::DataType;

/// A source may leave a longer list out, so it also gets the range that the values lie in.
const LONG_LIST: usize = 10_000;

/// The rows that a source must give.
pub(in crate::optimize) enum Rows {
    All,
    None,
    Where(Filter),
}

impl Rows {
    pub(super) fn in_all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut filters = Vec::new();
        for part in parts {
            match part {
                Self::All => {}
                Self::None => return Self::None,
                Self::Where(filter) => filters.push(filter),
            }
        }
        balanced(filters, Filter::And).map_or(Self::All, Self::Where)
    }

    pub(super) fn in_any(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut lists, mut others) = (IndexMap::<_, IndexSet<_>>::new(), Vec::new());
        for part in parts {
            match part {
                Self::All => return Self::All,
                Self::None => {}
                Self::Where(Filter::Test { path, data_type, test: Test::In(values) }) => {
                    lists.entry((path, data_type)).or_default().extend(values)
                }
                Self::Where(filter) => others.push(filter),
            }
        }
        let lists = lists.into_iter().filter_map(|((path, data_type), values)| {
            list_filter(&path, &data_type, values.into_iter().collect())
        });
        balanced(lists.chain(others).collect(), Filter::Or).map_or(Self::None, Self::Where)
    }
}

/// `None` for an empty list.
fn list_filter(path: &[String], data_type: &DataType, values: Vec<ScalarValue>) -> Option<Filter> {
    let least = values.iter().reduce(|a, b| if b < a { b } else { a })?.clone();
    let greatest = values.iter().reduce(|a, b| if b > a { b } else { a })?.clone();
    let mut tests = Vec::new();
    if values.len() > LONG_LIST {
        tests.push(Test::Compare(Comparison::GreaterOrEqual, least));
        tests.push(Test::Compare(Comparison::LessOrEqual, greatest));
    }
    tests.push(Test::In(values));
    let filter = |test| Filter::Test { path: path.to_vec(), data_type: data_type.clone(), test };
    balanced(tests.into_iter().map(filter).collect(), Filter::And)
}

/// Joins filters in their order, as a tree of the least depth.
fn balanced(
    mut filters: Vec<Filter>,
    join: fn(Box<Filter>, Box<Filter>) -> Filter,
) -> Option<Filter> {
    if filters.len() < 2 {
        return filters.pop();
    }
    let later = filters.split_off(filters.len() / 2);
    Some(join(balanced(filters, join)?.into(), balanced(later, join)?.into()))
}

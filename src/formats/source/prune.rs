//! Whether a partition or a row group can be passed over.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use datafusion::common::ScalarValue;

use crate::io::{Comparison, Filter, KeyFilter, Test};

/// What is known of a column's values.
#[derive(Clone)]
pub struct Bounds {
    /// These two are null if they are unknown.
    pub min: ScalarValue,
    pub max: ScalarValue,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Bounds {
    pub fn exactly(value: ScalarValue) -> Self {
        let is_null = value.is_null();
        Self { min: value.clone(), max: value, may_have_nulls: is_null, may_have_values: !is_null }
    }

    pub fn may_have_key(&self, keys: &KeyFilter) -> bool {
        (self.may_have_values && keys.overlaps(&self.min, &self.max))
            || (self.may_have_nulls && keys.may_hold_null())
    }
}

/// Floats are left alone, since Spark orders NaN and the two zeros in its own way.
fn compare(bound: &ScalarValue, value: &ScalarValue) -> Option<Ordering> {
    let is_usable =
        !bound.is_null() && !bound.data_type().is_floating() && !value.data_type().is_floating();
    bound.cast_to(&value.data_type()).ok().filter(|_| is_usable)?.partial_cmp(value)
}

/// False only if no row within the bounds passes the filter.
pub fn may_hold(filter: &Filter, bounds: &dyn Fn(&str) -> Option<Bounds>) -> bool {
    may_pass(filter, &|column, test| bounds(column).is_none_or(|known| is_possible(test, &known)))
}

/// Whether a row may pass the filter, given whether it may pass each test of a whole column.
#[recursive::recursive]
pub fn may_pass(filter: &Filter, passes: &dyn Fn(&str, &Test) -> bool) -> bool {
    match filter {
        Filter::And(a, b) => may_pass(a, passes) && may_pass(b, passes),
        Filter::Or(a, b) => may_pass(a, passes) || may_pass(b, passes),
        Filter::Test { path, test, .. } => path.len() != 1 || passes(&path[0], test),
    }
}

fn is_possible(test: &Test, known: &Bounds) -> bool {
    let (min, max) = (|value| compare(&known.min, value), |value| compare(&known.max, value));
    match test {
        Test::IsNull => known.may_have_nulls,
        _ if !known.may_have_values => false,
        Test::IsNotNull => true,
        Test::In(values) => {
            values.iter().any(|value| min(value) != Some(Greater) && max(value) != Some(Less))
        }
        Test::Compare(comparison, value) => match comparison {
            Comparison::NotEqual => min(value) != Some(Equal) || max(value) != Some(Equal),
            Comparison::Less => min(value).is_none_or(Ordering::is_lt),
            Comparison::LessOrEqual => min(value).is_none_or(Ordering::is_le),
            Comparison::Greater => max(value).is_none_or(Ordering::is_gt),
            Comparison::GreaterOrEqual => max(value).is_none_or(Ordering::is_ge),
        },
        Test::StartsWith(prefix) => {
            let (min, max) = (known.min.try_as_str().flatten(), known.max.try_as_str().flatten());
            max.is_none_or(|max| max >= prefix.as_str())
                && min.is_none_or(|min| min <= prefix.as_str() || min.starts_with(prefix))
        }
    }
}

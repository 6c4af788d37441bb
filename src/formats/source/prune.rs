//! Whether a partition or a row group can be passed over.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use datafusion::common::ScalarValue;

use crate::io::{Comparison, Filter, Test};

/// What is known of a column's values.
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
}

/// Floats are left alone, since Spark orders NaN and the two zeros in its own way.
fn compare(bound: &ScalarValue, value: &ScalarValue) -> Option<Ordering> {
    let is_usable =
        !bound.is_null() && !bound.data_type().is_floating() && !value.data_type().is_floating();
    bound.cast_to(&value.data_type()).ok().filter(|_| is_usable)?.partial_cmp(value)
}

/// False only if no row within the bounds passes the filter.
#[recursive::recursive]
pub fn may_hold(filter: &Filter, bounds: &dyn Fn(&str) -> Option<Bounds>) -> bool {
    let (known, test) = match filter {
        Filter::And(a, b) => return may_hold(a, bounds) && may_hold(b, bounds),
        Filter::Or(a, b) => return may_hold(a, bounds) || may_hold(b, bounds),
        Filter::Test { path, test, .. } => match &path[..] {
            [column] if let Some(known) = bounds(column) => (known, test),
            _ => return true,
        },
    };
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

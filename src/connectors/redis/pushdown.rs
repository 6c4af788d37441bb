//! The ids that filters on the key column allow, so that no other hash is fetched.

use std::collections::BTreeSet;

use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::io::{Filter, Test};
use crate::plan::DataType;

#[derive(Clone, Serialize, Deserialize)]
pub struct Ids {
    pub texts: BTreeSet<String>,
    /// A number has other spellings, such as `007`, which only a scan finds.
    pub are_numbers: bool,
}

impl Ids {
    /// `None` unless the filters, which all hold, allow only certain values of the column.
    pub fn allowed_by(filters: &[Filter], column: &str) -> Option<Self> {
        filters.iter().filter_map(|filter| Self::of(filter, column)).reduce(Self::intersection)
    }

    #[recursive::recursive]
    fn of(filter: &Filter, column: &str) -> Option<Self> {
        match filter {
            Filter::And(left, right) => {
                let sides = [Self::of(left, column), Self::of(right, column)];
                sides.into_iter().flatten().reduce(Self::intersection)
            }
            Filter::Or(left, right) => {
                let mut ids = Self::of(left, column)?;
                ids.texts.extend(Self::of(right, column)?.texts);
                Some(ids)
            }
            Filter::Test { path, data_type, test: Test::In(values) } if *path == [column] => {
                let are_numbers = data_type.is_integral();
                let text = |value: &ScalarValue| match data_type {
                    DataType::String => value.try_as_str()?.map(str::to_owned),
                    _ if are_numbers && value.data_type().is_integer() => Some(value.to_string()),
                    _ => None,
                };
                Some(Self { texts: values.iter().map(text).collect::<Option<_>>()?, are_numbers })
            }
            _ => None,
        }
    }

    fn intersection(mut self, other: Self) -> Self {
        self.texts.retain(|text| other.texts.contains(text));
        self
    }

    /// Whether a row with this id may pass. An id that is hard to judge is left to the filter.
    pub fn may_allow(&self, id: &[u8]) -> bool {
        match std::str::from_utf8(id) {
            Ok(id) if !self.are_numbers => self.texts.contains(id),
            Ok(id) if let Ok(number) = id.parse::<i64>() => {
                self.texts.contains(&number.to_string())
            }
            _ => true,
        }
    }
}

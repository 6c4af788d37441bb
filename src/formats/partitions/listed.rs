//! Partitions that a catalog lists. Their values come from there, and not from their folders.

use datafusion::common::ScalarValue;

use super::values::convert;
use crate::codecs::records::zone_of;
use crate::error::Result;
use crate::formats::source::{Bounds, may_hold};
use crate::functions::Rules;
use crate::io::Filter;
use crate::plan::Field;
use crate::settings::{Options, Settings};

pub struct ListedPartitions {
    pub columns: Vec<Field>,
    /// Each one's location, and the text of its value for each column.
    pub partitions: Vec<(String, Vec<Option<String>>)>,
}

impl ListedPartitions {
    /// Whether each may hold a row that passes the filters. No file is listed to tell.
    pub fn may_pass(
        &self,
        filters: &[Filter],
        options: &Options,
        settings: &Settings,
    ) -> Result<Vec<bool>> {
        let zone = zone_of(options, &Rules::new(settings)?.zone)?;
        let typed = |(at, column): (usize, &Field)| {
            let texts = self.partitions.iter().map(|(_, values)| values.get(at)?.as_deref());
            convert(&Vec::from_iter(texts), &column.data_type, &zone)
        };
        let values = self.columns.iter().enumerate().map(typed).collect::<Result<Vec<_>>>()?;
        let passes = |partition: usize| {
            let bounds = |name: &str| {
                let at = self.columns.iter().position(|column| column.name == name)?;
                ScalarValue::try_from_array(&values[at], partition).ok().map(Bounds::exactly)
            };
            filters.iter().all(|filter| may_hold(filter, &bounds))
        };
        Ok((0..self.partitions.len()).map(passes).collect())
    }
}

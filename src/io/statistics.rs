//! What a source can tell of its rows without reading them. It only guides the choice of a plan,
//! and so may be rough or stale.

use datafusion::common::ScalarValue;
use foldhash::HashMap;

pub struct Statistics {
    pub rows: f64,
    /// The least and the greatest value of some columns, by name.
    pub ranges: HashMap<String, (ScalarValue, ScalarValue)>,
}

impl Statistics {
    pub fn of_rows(rows: f64) -> Self {
        Self { rows, ranges: HashMap::default() }
    }

    /// Widens a column's range to hold a value.
    pub fn include(&mut self, column: &str, value: ScalarValue) {
        match self.ranges.get_mut(column) {
            _ if value.is_null() => {}
            Some((min, _)) if value < *min => *min = value,
            Some((_, max)) if value > *max => *max = value,
            Some(_) => {}
            None => drop(self.ranges.insert(column.to_owned(), (value.clone(), value))),
        }
    }
}

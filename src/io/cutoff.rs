//! What a top-n knows of its first key, for the scan below it: no row behind this value is wanted.
//! The value moves up as the partitions find better rows.

use arrow::array::{Array, ArrayRef, make_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::SortOptions;
use datafusion::common::ScalarValue;
use parking_lot::Mutex;

use crate::error::Result;
use crate::functions::ordering::{comparable, precedes};

#[derive(Debug)]
pub struct Cutoff {
    options: SortOptions,
    /// One value, as it is in its column.
    last: Mutex<Option<ArrayRef>>,
}

impl Cutoff {
    pub fn new(options: SortOptions) -> Self {
        Self { options, last: Mutex::new(None) }
    }

    /// Takes one value, at or before which enough rows are known.
    pub fn tighten(&self, value: ArrayRef) -> Result<()> {
        let mut last = self.last.lock();
        if last
            .as_ref()
            .map_or(Ok(true), |last| self.not_behind(&value, last).map(|it| it.value(0)))?
        {
            *last = Some(value);
        }
        Ok(())
    }

    fn not_behind(&self, values: &ArrayRef, last: &ArrayRef) -> Result<BooleanBuffer> {
        Ok(!&precedes(&comparable(values)?, &comparable(last)?, !self.options)?)
    }

    /// Which values may be wanted. All may, if they are not stored in their column's own type.
    pub fn test(&self, values: &dyn Array) -> BooleanBuffer {
        let last = self.last.lock().clone().filter(|last| last.data_type() == values.data_type());
        let passes =
            last.and_then(|last| self.not_behind(&make_array(values.to_data()), &last).ok());
        passes.unwrap_or_else(|| BooleanBuffer::new_set(values.len()))
    }

    /// Whether a value between these two may be wanted. Statistics of floats leave out NaN.
    pub fn overlaps(&self, low: &ScalarValue, high: &ScalarValue) -> bool {
        let best = if self.options.descending { high } else { low };
        best.is_null()
            || best.data_type().is_floating()
            || best.to_array().map_or(true, |best| self.test(&best).value(0))
    }
}

//! What a source can tell of its rows without reading them. It only guides the choice of a plan,
//! and so may be rough or stale.

use arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::ScalarValue;
use foldhash::{HashMap, HashSet};

use crate::functions::keys::Encoder;

/// Rows in memory are sampled in a run of this length, unless they are too few to matter.
const SAMPLED_ROWS: usize = 1000;
const SAMPLED_COLUMNS: usize = 50;

pub struct Statistics {
    pub rows: f64,
    /// The least and the greatest value of some columns, by name.
    pub ranges: HashMap<String, (ScalarValue, ScalarValue)>,
    pub samples: HashMap<String, Sample>,
}

/// A run of one column's rows, in which the different values were counted.
#[derive(Clone, Copy)]
pub struct Sample {
    pub rows: f64,
    pub distinct: f64,
    /// How many whole numbers lie between its least value and its greatest, if it holds those.
    pub span: Option<f64>,
}

impl Sample {
    fn of(values: &ArrayRef) -> Option<Self> {
        let data_type = Some(values.data_type()).filter(|it| !it.is_nested())?;
        let encoder = Encoder::new([data_type.clone()]).ok()?;
        let keys = encoder.values(std::slice::from_ref(values)).ok()?;
        let distinct = keys.iter().collect::<HashSet<_>>().len() as f64;
        Some(Self { rows: values.len() as f64, distinct, span: None })
    }
}

impl Statistics {
    pub fn of_rows(rows: f64) -> Self {
        Self { rows, ranges: HashMap::default(), samples: HashMap::default() }
    }

    /// For rows in memory.
    pub fn of_batches<'a>(batches: impl Iterator<Item = &'a RecordBatch> + Clone) -> Self {
        let rows: usize = batches.clone().map(RecordBatch::num_rows).sum();
        let mut statistics = Self::of_rows(rows as f64);
        let longest = batches.max_by_key(|batch| batch.num_rows());
        if let Some(batch) = longest.filter(|_| rows >= SAMPLED_ROWS) {
            let run = batch.slice(0, batch.num_rows().min(SAMPLED_ROWS));
            for (field, values) in
                run.schema().fields().iter().zip(run.columns()).take(SAMPLED_COLUMNS)
            {
                statistics.samples.extend(Sample::of(values).map(|it| (field.name().clone(), it)));
            }
        }
        statistics
    }

    /// Keeps the sample of a column that has the most values.
    pub fn add_sample(&mut self, column: &str, sample: Sample) {
        if self.samples.get(column).is_none_or(|known| known.distinct < sample.distinct) {
            self.samples.insert(column.to_owned(), sample);
        }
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

//! `spark.range`.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use async_trait::async_trait;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::events::Event;
use crate::execute::batch_of;
use crate::io::{
    Batches, Identity, Recipe, Scan, ScanRequest, Source, SourceSchema, SplitReader, Statistics,
    Task, decode_split, encode_splits,
};
use crate::plan::{DataType, Field, arrow_schema};

const BATCH_ROWS: u64 = 8192;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Range {
    start: i64,
    step: i64,
    rows: u64,
    partitions: usize,
}

impl Range {
    pub fn new(start: i64, end: i64, step: i64, partitions: usize) -> Result<Self> {
        if step == 0 {
            return Err(Error::argument("The step of a range cannot be 0."));
        }
        let rows = if (end > start) == (step > 0) {
            end.abs_diff(start).div_ceil(step.unsigned_abs())
        } else {
            0
        };
        Ok(Self { start, step, rows, partitions })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "range of {} from {} by {}", self.rows, self.start, self.step)
    }
}

#[async_trait]
impl Source for Range {
    fn schema(&self) -> SourceSchema {
        SourceSchema {
            fields: [Field::new("id", DataType::Long).with_nullable(false)].into(),
            sampled: false,
        }
    }

    fn has_fixed_schema(&self) -> bool {
        true
    }

    fn identity(&self) -> Identity {
        Identity::Current(format!("{self} in {}", self.partitions).into())
    }

    async fn statistics(&self, _: &Task) -> Option<Arc<Statistics>> {
        let mut statistics = Statistics::of_rows(self.rows as f64);
        let last =
            self.start.wrapping_add(self.step.wrapping_mul(self.rows.saturating_sub(1) as i64));
        [self.start, last].into_iter().for_each(|id| statistics.include("id", id.into()));
        Some(Arc::new(statistics))
    }

    async fn scan(&self, request: ScanRequest, task: &Task) -> Result<Scan> {
        task.job.report(Event::Expected(self.rows));
        let bound = |partition: usize| {
            (partition as u128 * u128::from(self.rows) / self.partitions as u128) as u64
        };
        let splits = encode_splits(
            (0..self.partitions).map(|partition| bound(partition)..bound(partition + 1)),
        )?;
        let columns =
            request.columns.iter().map(|column| request.fields[*column].clone()).collect();
        Ok(Scan { splits, reader: Arc::new(RangeReader { range: *self, columns }) })
    }
}

#[derive(Serialize, Deserialize)]
struct RangeReader {
    range: Range,
    /// `id`, or nothing.
    columns: Vec<Field>,
}

impl SplitReader for RangeReader {
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        Recipe::new(self)
    }

    fn rows(&self) -> Option<usize> {
        Some(self.range.rows as usize)
    }

    fn bytes(&self) -> Option<usize> {
        Some((self.range.rows as usize).saturating_mul(8))
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let rows: std::ops::Range<u64> = decode_split(split)?;
        let (Range { start, step, .. }, schema) = (self.range, arrow_schema(&self.columns));
        let batches = rows.clone().step_by(BATCH_ROWS as usize).map(move |first| {
            let count = BATCH_ROWS.min(rows.end - first);
            let ids = || {
                (first..first + count)
                    .map(|row| start.wrapping_add(step.wrapping_mul(row.cast_signed())))
            };
            let columns = self
                .columns
                .iter()
                .map(|_| Arc::new(Int64Array::from_iter_values(ids())) as ArrayRef);
            task.job.report(Event::Advanced { units: count, bytes: 8 * count });
            batch_of(schema.clone(), columns.collect(), count as usize)
        });
        Ok(futures::stream::iter(batches).boxed())
    }
}

//! Finds where to cut a sort's keys into ranges: tasks sample them, and the driver chooses.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch, UInt64Array};
use arrow::datatypes::{DataType as Arrow, Schema, SchemaRef, UInt64Type};
use futures::{StreamExt, TryStreamExt};

use crate::error::{Error, Result};
use crate::execute::batches::schema_of;
use crate::execute::sort::{SortKeys, bounds};
use crate::execute::spill::Prepared;
use crate::execute::{Operator, Plan, in_order};
use crate::io::Batches;
use crate::logical::SortKey;

const MOST_SAMPLES: usize = 512;

/// Gives evenly spaced keys of a partition, each with the number of rows that it stands for.
pub(super) struct Sample(SortKeys);

impl Sample {
    pub fn new(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        SortKeys::new(schema, keys).map(Self)
    }

    async fn take(self: Arc<Self>, mut batches: Batches) -> Result<RecordBatch> {
        let (mut samples, mut stride, mut seen) = (Vec::new(), 1, 0_u64);
        while let Some(batch) = batches.try_next().await? {
            for key in &self.0.of(&batch)? {
                if seen % stride == 0 {
                    samples.push(key.data().to_vec());
                }
                if samples.len() > MOST_SAMPLES {
                    (samples, stride) = (samples.into_iter().step_by(2).collect(), 2 * stride);
                }
                seen += 1;
            }
        }
        let rows = Arc::new(UInt64Array::from_value(stride, samples.len()));
        let keys = Arc::new(BinaryArray::from_iter_values(samples));
        Ok(RecordBatch::try_new(sample_schema(), vec![keys, rows])?)
    }
}

fn sample_schema() -> SchemaRef {
    schema_of([("key", Arrow::Binary), ("rows", Arrow::UInt64)])
}

impl Operator for Sample {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        sample_schema()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        Ok(futures::stream::once(self.take(input.read(partition))).boxed())
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sample")
    }
}

/// Gives the last key of each of this many ranges, from every partition's sample.
pub(super) struct Bounds(usize, Prepared<RecordBatch>);

impl Bounds {
    pub fn new(ranges: usize) -> Self {
        Self(ranges, Prepared::default())
    }

    async fn choose(&self, input: Plan) -> Result<RecordBatch> {
        let (partitions, mut samples) = (input.partitions(), Vec::new());
        for batch in in_order(input, 0..partitions).try_collect::<Vec<_>>().await? {
            let keys = batch.column(0).as_binary::<i32>().iter().flatten().map(<[u8]>::to_vec);
            let rows = batch.column(1).as_primitive::<UInt64Type>().values().iter();
            samples.extend(keys.zip(rows.map(|rows| *rows as usize)));
        }
        let keys = BinaryArray::from_iter_values(bounds(samples.iter().collect(), self.0));
        Ok(RecordBatch::try_new(bounds_schema(), vec![Arc::new(keys)])?)
    }
}

fn bounds_schema() -> SchemaRef {
    schema_of([("key", Arrow::Binary)])
}

impl Operator for Bounds {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        bounds_schema()
    }

    fn partitions(&self, _: usize) -> usize {
        1
    }

    fn execute(self: Arc<Self>, input: Plan, _: usize) -> Result<Batches> {
        let bounds = async move { Ok::<_, Error>(self.1.get(self.choose(input)).await?.clone()) };
        Ok(futures::stream::once(bounds).boxed())
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bounds: {}", self.0)
    }
}

//! Finds where to cut sort keys into ranges: each partition is sampled, and the samples choose the
//! bounds. Both are batches, so that they can travel on a cluster.

use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{DataType as Arrow, Schema, SchemaRef, UInt64Type};
use futures::{StreamExt, TryStreamExt};

use crate::error::{Error, Result};
use crate::execute::batches::{positions_of, schema_of};
use crate::execute::spill::{Assign, Prepared};
use crate::execute::{Operator, Plan, in_order};
use crate::functions::keys::Encoder;
use crate::io::Batches;
use crate::logical::SortKey;

const MOST_SAMPLES: usize = 512;

/// Encodes rows' keys as bytes that compare as the rows do.
struct KeyEncoder {
    encoder: Encoder,
    positions: Vec<usize>,
}

impl KeyEncoder {
    fn new(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        let positions = positions_of(schema, keys.iter().map(|(id, _)| id))?;
        let types = positions.iter().map(|position| schema.field(*position).data_type().clone());
        let encoder = Encoder::ordered(types.zip(keys.iter().map(|(_, options)| *options)))?;
        Ok(Self { encoder, positions })
    }
}

/// Takes evenly spaced keys of a partition.
pub(super) struct Sampler {
    keys: KeyEncoder,
    samples: Vec<Vec<u8>>,
    /// The number of rows that each sample stands for.
    stride: usize,
    seen: usize,
}

impl Sampler {
    pub fn new(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        Ok(Self { keys: KeyEncoder::new(schema, keys)?, samples: Vec::new(), stride: 1, seen: 0 })
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let rows = self.seen..self.seen + batch.num_rows();
        while rows.end > MOST_SAMPLES * self.stride {
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
        let due = (rows.start.next_multiple_of(self.stride)..rows.end).step_by(self.stride);
        let due = UInt32Array::from_iter_values(due.map(|row| (row - rows.start) as u32));
        let taken = take_record_batch(&batch.project(&self.keys.positions)?, &due)?;
        let keys = self.keys.encoder.keys(taken.columns(), due.len())?;
        self.samples.extend(keys.iter().map(|key| key.data().to_vec()));
        self.seen = rows.end;
        Ok(())
    }

    pub fn finish(&self) -> Result<RecordBatch> {
        let rows = Arc::new(UInt64Array::from_value(self.stride as u64, self.samples.len()));
        let keys = Arc::new(BinaryArray::from_iter_values(&self.samples));
        Ok(RecordBatch::try_new(sample_schema(), vec![keys, rows])?)
    }
}

fn sample_schema() -> SchemaRef {
    schema_of([("key", Arrow::Binary), ("rows", Arrow::UInt64)])
}

fn bounds_schema() -> SchemaRef {
    schema_of([("key", Arrow::Binary)])
}

fn keys_in(batch: &RecordBatch) -> impl Iterator<Item = &[u8]> {
    batch.column(0).as_binary::<i32>().iter().flatten()
}

/// The last key of each range but the last.
pub(super) fn choose_bounds(samples: &[RecordBatch], ranges: usize) -> Result<RecordBatch> {
    let mut weighted = Vec::new();
    for batch in samples {
        let rows = batch.column(1).as_primitive::<UInt64Type>().values().iter();
        weighted.extend(keys_in(batch).zip(rows.map(|rows| *rows as usize)));
    }
    weighted.sort();
    let total: usize = weighted.iter().map(|(_, rows)| rows).sum();
    let (mut bounds, mut seen) = (Vec::new(), 0);
    for (key, rows) in weighted {
        seen += rows;
        let is_due = seen * ranges >= total * (bounds.len() + 1);
        if is_due && bounds.len() + 1 < ranges && bounds.last() != Some(&key) {
            bounds.push(key);
        }
    }
    Ok(RecordBatch::try_new(bounds_schema(), vec![Arc::new(BinaryArray::from_vec(bounds))])?)
}

pub fn ranged(schema: &Schema, keys: &[SortKey], bounds: &[RecordBatch]) -> Result<Assign> {
    let KeyEncoder { encoder, positions } = KeyEncoder::new(schema, keys)?;
    let bounds: Vec<_> = bounds.iter().flat_map(keys_in).map(<[u8]>::to_vec).collect();
    Ok(Arc::new(move |batch, _, _| {
        let keys = encoder.keys(batch.project(&positions)?.columns(), batch.num_rows())?;
        let place = |key: &[u8]| bounds.partition_point(|bound| bound.as_slice() < key);
        Ok(keys.iter().map(|key| place(key.data())).collect())
    }))
}

/// Gives each partition's sample.
pub struct Sample(pub Vec<SortKey>);

impl Operator for Sample {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        sample_schema()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let mut sampler = Sampler::new(&input.node.schema(), &self.0)?;
        let sample = async move {
            let mut batches = input.read(partition);
            while let Some(batch) = batches.try_next().await? {
                sampler.add(&batch)?;
            }
            sampler.finish()
        };
        Ok(futures::stream::once(sample).boxed())
    }
}

/// Gives the bounds of this many ranges, from every partition's sample.
pub struct Bounds {
    ranges: usize,
    chosen: Prepared<RecordBatch>,
}

impl Bounds {
    pub fn new(ranges: usize) -> Self {
        Self { ranges, chosen: Prepared::default() }
    }

    async fn choose(&self, input: Plan) -> Result<RecordBatch> {
        let partitions = input.partitions();
        choose_bounds(&in_order(input, 0..partitions).try_collect::<Vec<_>>().await?, self.ranges)
    }
}

impl Operator for Bounds {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        bounds_schema()
    }

    fn partitions(&self, _: usize) -> usize {
        1
    }

    fn execute(self: Arc<Self>, input: Plan, _: usize) -> Result<Batches> {
        let bounds =
            async move { Ok::<_, Error>(self.chosen.get(self.choose(input)).await?.clone()) };
        Ok(futures::stream::once(bounds).boxed())
    }
}

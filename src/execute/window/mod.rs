//! Window functions, over rows that are sorted by their partition keys and then their order.
//!
//! The rows are cut into segments of whole keys. A segment's results are then computed block by
//! block, with one pass over all the keys in a block, so a key may be of any size.

mod aggregates;
mod calls;
mod distinct;
mod folds;
mod frames;
mod groups;
mod picks;
mod ranked;
mod results;
mod segment;
mod spans;
mod statistics;

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};

use super::batches::{columns_of, positions_of, rows_for_width, schema_of};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::functions::program::Id;
use crate::io::{Batches, Task};
use crate::logical::{SortKey, WindowCall};
use calls::Call;
use groups::Groups;
use segment::{Keyed, Segmenter};

pub(super) struct Window {
    partition: Vec<usize>,
    /// The columns in which peers agree, if a call asks.
    order: Vec<usize>,
    calls: Vec<Call>,
    schema: SchemaRef,
}

impl Window {
    pub fn new(
        input: &Schema,
        partition: &[Id],
        order: &[SortKey],
        calls: Vec<WindowCall>,
    ) -> Result<Self> {
        let results = calls.iter().map(|call| (&*call.id, call.output.to_arrow()));
        let schema = schema_of(columns_of(input).chain(results));
        let ordered = positions_of(input, order.iter().map(|(id, _)| id))?;
        let sort_key = ordered.first().zip(order.first()).map(|(at, key)| (*at, key.1));
        let calls = calls.into_iter().map(|call| Call::new(call, input, sort_key));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        let order = if calls.iter().any(Call::needs_peers) { ordered } else { Vec::new() };
        Ok(Self { partition: positions_of(input, partition)?, order, calls, schema })
    }

    fn evaluate(self: Arc<Self>, Keyed { segment, key_starts, peer_starts }: Keyed) -> Batches {
        let stream = async_stream::try_stream! {
            let calls = self.calls.iter().map(|call| call.start(&segment));
            let mut calls = calls.collect::<Result<Vec<_>>>()?;
            let mut groups = Groups::new(key_starts, peer_starts);
            for block in 0..segment.blocks() {
                let (batch, mut done) = (segment.batch(block)?, 0);
                groups.advance(segment.rows_of(block));
                calls.iter_mut().try_for_each(|call| call.start_block(&groups))?;
                while done < batch.num_rows() {
                    let mut rows = rows_for_width(self.schema.fields().len());
                    for call in &mut calls {
                        rows = rows.min(call.prepare(done)?);
                    }
                    let mut columns = batch.slice(done, rows).columns().to_vec();
                    for call in &mut calls {
                        columns.push(call.next_results(rows)?);
                    }
                    done += rows;
                    yield batch_of(self.schema.clone(), columns, rows)?;
                }
            }
        };
        stream.boxed()
    }
}

impl Operator for Window {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let mut segmenter = Segmenter::new(&self.partition, &self.order, Task::of(&input.context)?);
        let segments = async_stream::try_stream! {
            let mut batches = input.read(partition);
            while let Some(batch) = batches.try_next().await? {
                if let Some(complete) = segmenter.push(batch)? {
                    yield complete;
                }
            }
            if let Some(last) = segmenter.close() {
                yield last;
            }
        };
        let evaluate = move |keyed: Result<Keyed>| keyed.map(|keyed| self.clone().evaluate(keyed));
        Ok(segments.map(evaluate).try_flatten().boxed())
    }
}

//! Adds a column whose values depend on each row's partition and its place there.

use std::sync::Arc;

use arrow::array::{Array, AsArray, Int32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{Int32Type, Schema, SchemaRef};
use futures::StreamExt;

use super::batches::{columns_of, schema_of};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::functions::series::Series;
use crate::io::Batches;

pub(super) struct AddSeries {
    series: Series,
    /// The position of the column of sizes.
    sizes: Option<usize>,
    schema: SchemaRef,
}

impl AddSeries {
    pub fn new(input: &Schema, id: &str, series: Series, sizes: Option<&str>) -> Result<Self> {
        let schema = schema_of(columns_of(input).chain([(id, series.data_type().to_arrow())]));
        Ok(Self { series, sizes: sizes.map(|id| input.index_of(id)).transpose()?, schema })
    }
}

/// For each row that has a size, how many such rows come before it.
fn ranks(sizes: &Int32Array) -> UInt32Array {
    let mut ranks = 0..;
    sizes.iter().map(|size| size.and_then(|_| ranks.next())).collect()
}

impl Operator for AddSeries {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let mut next = self.series.start(partition);
        let batches = input.read(partition).map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            let values = match self.sizes.map(|at| columns[at].as_primitive::<Int32Type>()) {
                None => next(rows, &[])?,
                Some(sizes) if sizes.null_count() == 0 => next(rows, sizes.values())?,
                Some(sizes) => {
                    let present: Vec<_> = sizes.iter().flatten().collect();
                    take(&next(present.len(), &present)?, &ranks(sizes), None)?
                }
            };
            columns.push(values);
            batch_of(self.schema.clone(), columns, rows)
        });
        Ok(batches.boxed())
    }
}

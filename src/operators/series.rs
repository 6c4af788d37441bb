//! Adds a column whose values depend on each row's partition and its place there.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use futures::StreamExt;

use super::batches::{columns_of, schema_of};
use super::{Batches, Operator, Plan, batch_of};
use crate::error::Result;
use crate::functions::series::Series;

pub(super) struct AddSeries {
    series: Series,
    schema: SchemaRef,
}

impl AddSeries {
    pub fn new(input: &Schema, id: &str, series: Series) -> Self {
        let schema = schema_of(columns_of(input).chain([(id, series.data_type().to_arrow())]));
        Self { series, schema }
    }
}

impl Operator for AddSeries {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let mut next = self.series.start(partition);
        let batches = input.read(partition).map(move |batch| {
            let (_, mut columns, rows) = batch?.into_parts();
            columns.push(next(rows));
            batch_of(self.schema.clone(), columns, rows)
        });
        Ok(batches.boxed())
    }
}

impl fmt::Display for AddSeries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Series: {:?}", self.series)
    }
}

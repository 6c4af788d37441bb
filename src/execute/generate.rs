//! Repeats each row for the items of an array or a map, or for a count.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, NullArray, RecordBatch, UInt32Array};
use arrow::compute::{take, take_arrays};
use arrow::datatypes::{DataType as Arrow, Int64Type, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};

use super::batches::{columns_at, columns_of, row_bytes, rows_per_batch, schema_of};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::io::Batches;
use crate::logical::Generate;

pub(super) struct Spread {
    items: usize,
    outer: bool,
    repeated: Vec<usize>,
    schema: SchemaRef,
}

impl Spread {
    pub fn new(input: &Schema, generate: &Generate) -> Result<Self> {
        let items = input.index_of(&generate.items)?;
        let repeated: Vec<_> = (0..input.fields().len()).filter(|at| *at != items).collect();
        let item = match input.field(items).data_type() {
            Arrow::List(item) | Arrow::Map(item, _) => item.data_type().clone(),
            _ => Arrow::Null,
        };
        let added = [(&*generate.position, Arrow::Int32), (&*generate.item, item)];
        let schema = schema_of(columns_of(&input.project(&repeated)?).chain(added));
        Ok(Self { items, outer: generate.outer, repeated, schema })
    }

    /// All the items, unless they are just counted, and which of them belong to each row.
    fn spans(items: &ArrayRef) -> (Option<ArrayRef>, Vec<Range<usize>>) {
        let span = |(row, ends): (usize, &[i32])| match items.is_valid(row) {
            true => ends[0] as usize..ends[1] as usize,
            false => 0..0,
        };
        let spans = |offsets: &[i32]| offsets.windows(2).enumerate().map(span).collect();
        if let Some(lists) = items.as_list_opt::<i32>() {
            return (Some(lists.values().clone()), spans(lists.value_offsets()));
        }
        if let Some(maps) = items.as_map_opt() {
            return (Some(Arc::new(maps.entries().clone())), spans(maps.value_offsets()));
        }
        let counts = items.as_primitive::<Int64Type>().iter();
        (None, counts.map(|count| 0..count.unwrap_or(0).max(0) as usize).collect())
    }

    fn spread(self: Arc<Self>, batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch>> {
        let ((values, spans), outer) = (Self::spans(batch.column(self.items)), self.outer);
        let mut cells = spans.into_iter().enumerate().flat_map(move |(row, span)| {
            let padding = (outer && span.is_empty()).then_some((row as u32, None));
            span.enumerate().map(move |item| (row as u32, Some(item))).chain(padding)
        });
        let size = rows_per_batch(batch.project(&self.repeated).map_or(0, |kept| row_bytes(&kept)));
        let build = move |cells: Vec<(u32, Option<(usize, usize)>)>| {
            let rows = UInt32Array::from_iter_values(cells.iter().map(|cell| cell.0));
            let mut columns = take_arrays(&columns_at(&batch, &self.repeated), &rows, None)?;
            let items = || cells.iter().map(|cell| cell.1);
            columns.push(Arc::new(Int32Array::from_iter(items().map(|item| Some(item?.0 as i32)))));
            columns.push(match &values {
                Some(values) => take(
                    values,
                    &UInt32Array::from_iter(items().map(|item| Some(item?.1 as u32))),
                    None,
                )?,
                None => Arc::new(NullArray::new(cells.len())),
            });
            batch_of(self.schema.clone(), columns, cells.len())
        };
        let chunk = move || Some(cells.by_ref().take(size).collect::<Vec<_>>());
        std::iter::from_fn(chunk).take_while(|cells| !cells.is_empty()).map(build)
    }
}

impl Operator for Spread {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let spread = move |batch| futures::stream::iter(self.clone().spread(batch));
        Ok(input.read(partition).map_ok(spread).try_flatten().boxed())
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.outer { "Generate: outer" } else { "Generate" })
    }
}

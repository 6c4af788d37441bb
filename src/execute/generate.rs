//! Repeats each row for the items of an array or a map, or for a count.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, NullArray, NullBufferBuilder, RecordBatch, UInt32Array,
};
use arrow::datatypes::{DataType as Arrow, Int64Type, Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt};

use super::batches::{columns_at, columns_of, row_bytes, rows_per_batch, schema_of};
use super::{Operator, Plan, batch_of};
use crate::error::Result;
use crate::io::Batches;
use crate::logical::Generate;
use crate::values::copy::{take, take_all};

/// Copies of a smaller batch would be too small to be worth passing on.
const LEAST_ROWS_TO_COPY: usize = 512;

pub(super) struct Spread {
    items: usize,
    outer: bool,
    is_for_groups: bool,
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
        let Generate { outer, is_for_groups, .. } = *generate;
        Ok(Self { items, outer, is_for_groups, repeated, schema })
    }

    /// All the items, unless they are just counted, and which of them belong to each row.
    fn spans(items: &ArrayRef) -> (Option<ArrayRef>, Vec<Range<usize>>) {
        let nulls = items.nulls();
        let span = |(row, ends): (usize, &[i32])| match nulls {
            Some(nulls) if nulls.is_null(row) => 0..0,
            _ => ends[0] as usize..ends[1] as usize,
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

    /// The whole batch once for each position, which copies no values.
    fn copies(self: Arc<Self>, batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch>> {
        let count = batch.column(self.items).as_primitive::<Int64Type>().value(0);
        (0..count as i32).map(move |position| {
            let (mut columns, rows) = (columns_at(&batch, &self.repeated), batch.num_rows());
            columns.push(Arc::new(Int32Array::from_value(position, rows)));
            columns.push(Arc::new(NullArray::new(rows)));
            batch_of(self.schema.clone(), columns, rows)
        })
    }

    fn spread(self: Arc<Self>, batch: RecordBatch) -> impl Iterator<Item = Result<RecordBatch>> {
        let (values, spans) = Self::spans(batch.column(self.items));
        let size = rows_per_batch(batch.project(&self.repeated).map_or(0, |kept| row_bytes(&kept)));
        let mut cursor = Cursor { spans, row: 0, position: 0 };
        std::iter::from_fn(move || {
            let cells = cursor.next_cells(size, self.outer);
            (!cells.rows.is_empty()).then(|| self.build(&batch, values.as_ref(), cells))
        })
    }

    fn build(
        &self,
        batch: &RecordBatch,
        values: Option<&ArrayRef>,
        Cells { rows, positions, items, mut present }: Cells,
    ) -> Result<RecordBatch> {
        let (count, nulls) = (rows.len(), present.finish());
        let rows = UInt32Array::from(rows);
        let mut columns = take_all(&columns_at(batch, &self.repeated), &rows)?;
        columns.push(Arc::new(Int32Array::new(positions.into(), nulls.clone())));
        let are_adjacent = nulls.is_none() && items.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        columns.push(match values {
            Some(values) if are_adjacent => values.slice(items[0] as usize, count),
            Some(values) => take(values, &UInt32Array::new(items.into(), nulls))?,
            None => Arc::new(NullArray::new(count)),
        });
        batch_of(self.schema.clone(), columns, count)
    }
}

/// The next item of an input batch.
struct Cursor {
    spans: Vec<Range<usize>>,
    row: usize,
    position: usize,
}

/// For each row of an output batch: the input's row, the item's position in it and among all the
/// items, and whether there is an item.
struct Cells {
    rows: Vec<u32>,
    positions: Vec<i32>,
    items: Vec<u32>,
    present: NullBufferBuilder,
}

const FEW_ITEMS: usize = 8;

/// Few values are written as [`FEW_ITEMS`] and cut back, since a loop's end is hard to foresee.
#[inline(always)]
fn push_each<T: Copy>(out: &mut Vec<T>, positions: Range<usize>, value: impl Fn(usize) -> T) {
    if positions.len() > FEW_ITEMS {
        return out.extend(positions.map(value));
    }
    let end = out.len() + positions.len();
    out.extend_from_slice(&std::array::from_fn::<_, FEW_ITEMS, _>(|at| {
        value(positions.start + at)
    }));
    out.truncate(end);
}

impl Cursor {
    fn next_cells(&mut self, most: usize, outer: bool) -> Cells {
        let room = most.min(self.spans.len()) + FEW_ITEMS;
        let (mut rows, mut positions, mut items) =
            (Vec::with_capacity(room), Vec::with_capacity(room), Vec::with_capacity(room));
        let mut present = NullBufferBuilder::new(most);
        while let Some(span) = self.spans.get(self.row).filter(|_| rows.len() < most) {
            let length = if outer { span.len().max(1) } else { span.len() };
            let taken = self.position..length.min(self.position + most - rows.len());
            match span.is_empty() {
                true if outer => present.append_null(),
                _ => present.append_n_non_nulls(taken.len()),
            }
            push_each(&mut rows, taken.clone(), |_| self.row as u32);
            push_each(&mut positions, taken.clone(), |position| position as i32);
            push_each(&mut items, taken.clone(), |position| (span.start + position) as u32);
            (self.row, self.position) =
                if taken.end < length { (self.row, taken.end) } else { (self.row + 1, 0) };
        }
        Cells { rows, positions, items, present }
    }
}

impl Operator for Spread {
    fn schema(&self, _: SchemaRef) -> SchemaRef {
        self.schema.clone()
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let spread = move |batch: RecordBatch| match self.is_for_groups
            && batch.num_rows() >= LEAST_ROWS_TO_COPY
        {
            true => futures::stream::iter(self.clone().copies(batch)).left_stream(),
            false => futures::stream::iter(self.clone().spread(batch)).right_stream(),
        };
        Ok(input.read(partition).map_ok(spread).try_flatten().boxed())
    }
}

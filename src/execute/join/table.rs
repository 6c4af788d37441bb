//! The build side of a join, in memory, and the stream of the probe side past it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::{DataType as Arrow, FieldRef};
use datafusion::execution::memory_pool::MemoryReservation;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::existence::{Marks, NullIndexes};
use super::index::{Index, Layout};
use super::output::merged;
use super::pairs::Pairing;
use super::spec::{Side, Spec};
use crate::error::Result;
use crate::events::give_way;
use crate::execute::batch_of;
use crate::execute::batches::{row_bytes, rows_per_batch, slices_of};
use crate::execute::spill::{SMALL_BYTES, Size};
use crate::io::Batches;
use crate::logical::JoinKind;
use crate::values::sizes::sizer;

/// What the probe side's rows do at a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// They come out with each match. With `pads`, one without a match comes out beside nulls.
    Pair { pads: bool },
    /// They come out, or not, by whether they have a match.
    TestProbe,
    /// They only mark the table's rows that they match.
    MarkBuild,
}

impl Role {
    pub fn of(spec: &Spec, build: Side) -> Self {
        match build {
            _ if !spec.kind.only_tests() => {
                Self::Pair { pads: spec.keeps_unmatched(build.other()) }
            }
            Side::Right => Self::TestProbe,
            Side::Left => Self::MarkBuild,
        }
    }
}

pub struct Table {
    pub spec: Arc<Spec>,
    pub side: Side,
    pub role: Role,
    pub rows: RecordBatch,
    /// By all the keys.
    pub index: Index,
    pub null_indexes: NullIndexes,
    /// Which rows have a match, if that shows in the result.
    pub marks: Option<Marks>,
    /// Copies of the only row, if there is just one, which every batch shares.
    pub copies: Mutex<Option<RecordBatch>>,
    row_bytes: usize,
    widest_row: usize,
    pub memory: MemoryReservation,
}

impl Table {
    pub async fn new(
        spec: &Arc<Spec>,
        side: Side,
        role: Role,
        batches: Vec<RecordBatch>,
    ) -> Result<Arc<Self>> {
        let memory = spec.task.reserve("join");
        let rows = concatenated(spec, side, batches).await?;
        memory.grow(Size::of(&rows).in_table());
        let keys = [&spec.keys[..], &spec.null_aware_keys[..]].concat();
        let index = Index::new(spec, &rows, side, keys, None, Layout::of(spec, role)).await?;
        let is_marked = spec.keeps_unmatched(side) || role == Role::MarkBuild;
        Ok(Arc::new(Self {
            spec: spec.clone(),
            side,
            role,
            index,
            null_indexes: NullIndexes::new(spec, &rows, side),
            marks: is_marked.then(|| Marks::new(rows.num_rows())),
            copies: Mutex::default(),
            row_bytes: row_bytes(&rows),
            widest_row: widest_row(&rows),
            rows,
            memory,
        }))
    }

    /// What these rows of the probe side give at once.
    pub fn probe(self: Arc<Self>, mut batches: Batches) -> Batches {
        let stream = async_stream::try_stream! {
            while let Some(batch) = batches.try_next().await? {
                match self.role {
                    Role::TestProbe => yield self.test_probe(&batch).await?,
                    Role::MarkBuild => self.mark_build(&batch).await?,
                    Role::Pair { pads } => {
                        let most = self.pairs_per_batch(&batch);
                        for batch in slices_of(batch, most) {
                            let mut pairing = Pairing::new(&self, &batch, pads, most)?;
                            yield pairing.next_batch()?;
                            while !pairing.is_done() {
                                give_way().await;
                                yield pairing.next_batch()?;
                            }
                        }
                    }
                }
            }
        };
        merged(stream.boxed())
    }

    /// How many pairs of these rows and the table's make a batch of a good size.
    pub fn pairs_per_batch(&self, batch: &RecordBatch) -> usize {
        // One long value may be in every pair.
        const MOST_BYTES: usize = 128 << 20;
        let repeated = if self.index.is_unique() { 0 } else { widest_row(batch) };
        let most = MOST_BYTES / (repeated + self.widest_row).max(1);
        rows_per_batch(row_bytes(batch) + self.row_bytes).min(most.max(1))
    }

    pub fn is_single(&self) -> bool {
        self.spec.kind == JoinKind::Single
    }
}

/// One batch of all the rows. Each column's parts are freed as soon as it is whole.
async fn concatenated(spec: &Spec, side: Side, batches: Vec<RecordBatch>) -> Result<RecordBatch> {
    let (schema, mut size) = (spec.inputs[side].clone(), Size::default());
    batches.iter().for_each(|batch| size += Size::of(batch));
    let parts_of = |(at, field): (usize, &FieldRef)| match batches.is_empty() {
        true => vec![new_empty_array(field.data_type())],
        false => batches.iter().map(|batch| batch.column(at).clone()).collect(),
    };
    let columns: Vec<Vec<ArrayRef>> = schema.fields().iter().enumerate().map(parts_of).collect();
    drop(batches);
    let whole = |parts: Vec<ArrayRef>| -> Result<ArrayRef> {
        Ok(concat(&Vec::from_iter(parts.iter().map(|part| &**part)))?)
    };
    let columns = match size.bytes < SMALL_BYTES {
        true => columns.into_iter().map(whole).collect::<Result<_>>()?,
        false => spec.task.for_each(columns, |parts| async move { whole(parts) }).await?,
    };
    batch_of(schema, columns, size.rows)
}

/// No row has more bytes than this in its values of varying length.
fn widest_row(batch: &RecordBatch) -> usize {
    let longest = |ends: &[i32]| ends.iter().zip(&ends[1..]).map(|(a, b)| b - a).max().unwrap_or(0);
    let widest = |column: &ArrayRef| {
        if let Some(texts) = column.as_string_opt::<i32>() {
            return longest(texts.value_offsets()) as usize;
        }
        if column.data_type().is_primitive() || *column.data_type() == Arrow::Boolean {
            return 0;
        }
        let size = sizer(column);
        (0..column.len()).map(|row| size(row..row + 1)).max().unwrap_or(0)
    };
    batch.columns().iter().map(widest).sum()
}

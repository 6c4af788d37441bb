//! Rows in memory, numbered across their batches and counted against the budget.

use arrow::array::RecordBatch;
use arrow::compute::SortOptions;
use datafusion::execution::memory_pool::MemoryReservation;

use super::order::KeyColumn;
use crate::error::Result;
use crate::execute::batches::{bytes_of, gather};
use crate::io::Task;

/// What sorting costs for each row, beyond the row itself.
const ROW_OVERHEAD: usize = 48;
/// Row numbers must fit in 32 bits, and no step of a sort should keep a cancellation waiting long.
const MOST_ROWS: usize = 1 << 26;
/// One in this many rows has its batch noted.
const STRIDE: usize = 256;

pub(super) struct Unsorted {
    batches: Vec<RecordBatch>,
    /// The row at which each batch starts, and then the number of rows.
    starts: Vec<usize>,
    batch_at_stride: Vec<u32>,
    bytes: usize,
    memory: MemoryReservation,
    task: Task,
}

impl Unsorted {
    pub fn new(task: &Task) -> Self {
        let (batches, batch_at_stride) = Default::default();
        let (memory, task) = (task.reserve("sort"), task.clone());
        Self { batches, starts: vec![0], batch_at_stride, bytes: 0, memory, task }
    }

    pub fn push(&mut self, batch: RecordBatch) {
        if batch.num_rows() == 0 {
            return;
        }
        let (end, bytes) = (self.len() + batch.num_rows(), bytes_of(&batch));
        self.batch_at_stride.resize(end.div_ceil(STRIDE), self.batches.len() as u32);
        self.starts.push(end);
        self.bytes += bytes;
        self.memory.grow(bytes + ROW_OVERHEAD * batch.num_rows());
        self.batches.push(batch);
    }

    /// Leaves none behind.
    pub fn take(&mut self) -> Self {
        let empty = Self::new(&self.task);
        std::mem::replace(self, empty)
    }

    pub fn len(&self) -> usize {
        self.starts[self.batches.len()]
    }

    pub fn row_bytes(&self) -> usize {
        self.bytes.div_ceil(self.len().max(1))
    }

    pub fn is_full(&self) -> bool {
        self.len() >= MOST_ROWS || self.task.must_spill(self.memory.size())
    }

    pub fn batches(&self) -> &[RecordBatch] {
        &self.batches
    }

    pub fn into_batches(self) -> Vec<RecordBatch> {
        self.batches
    }

    pub fn key_columns(&self, keys: &[(usize, SortOptions)]) -> Vec<KeyColumn> {
        let column =
            |at: usize| self.batches.iter().map(|batch| batch.column(at).clone()).collect();
        keys.iter().map(|(position, options)| (column(*position), *options)).collect()
    }

    pub fn gather(&self, rows: impl Iterator<Item = usize>) -> Result<RecordBatch> {
        let locate = |row: usize| {
            let mut batch = self.batch_at_stride[row / STRIDE] as usize;
            // Unless batches are tiny, this step without a branch is all that it takes.
            batch += usize::from(self.starts[batch + 1] <= row);
            while self.starts[batch + 1] <= row {
                batch += 1;
            }
            (batch, row - self.starts[batch])
        };
        gather(&self.batches, &Vec::from_iter(rows.map(locate)))
    }
}

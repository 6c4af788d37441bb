//! Rows as they arrive, gathered into columns of raw bytes.
//!
//! This is all that happens to a row on the task that reads the network. Text is then already in
//! Arrow's layout, and the other types are decoded a column at a time on another task.

use arrow::array::BinaryArray;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use crate::values::bytes::push_short;

const BATCH_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 8192;

pub struct Cells {
    pub columns: Vec<BinaryArray>,
    pub rows: usize,
    pub bytes: usize,
}

/// Arrow's builder takes a call to copy each cell, and sets a bit for it.
struct RawColumn {
    bytes: Vec<u8>,
    offsets: Vec<i32>,
    null_rows: Vec<u32>,
}

impl RawColumn {
    fn with_capacity(rows: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes), offsets, null_rows: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, cell: Option<&[u8]>) {
        match cell {
            Some(cell) => push_short(&mut self.bytes, cell),
            None => self.null_rows.push(self.offsets.len() as u32 - 1),
        }
        self.offsets.push(self.bytes.len() as i32);
    }

    fn finish(self) -> BinaryArray {
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut valid = vec![true; self.offsets.len() - 1];
            self.null_rows.iter().for_each(|row| valid[*row as usize] = false);
            NullBuffer::new(BooleanBuffer::collect_bool(valid.len(), |row| valid[row]))
        });
        BinaryArray::new(OffsetBuffer::new(self.offsets.into()), self.bytes.into(), nulls)
    }
}

pub struct CellsBuilder {
    columns: Vec<RawColumn>,
    rows: usize,
    bytes: usize,
    most_rows: usize,
}

impl CellsBuilder {
    /// For a result with this many columns.
    pub fn new(width: usize) -> Self {
        let columns = (0..width).map(|_| RawColumn::with_capacity(0, 0)).collect();
        Self { columns, rows: 0, bytes: 0, most_rows: BATCH_ROWS }
    }

    /// With room that is sized by the batch before.
    pub fn like(before: &Cells) -> Self {
        let builder = |column: &BinaryArray| {
            let bytes = column.value_data().len();
            RawColumn::with_capacity(before.rows, bytes + bytes / 8)
        };
        Self { columns: before.columns.iter().map(builder).collect(), ..Self::new(0) }
    }

    /// Makes it full after the next row, or with `false` after a whole batch again.
    pub fn stop_after_next_row(&mut self, stops: bool) {
        self.most_rows = if stops { self.rows + 1 } else { BATCH_ROWS };
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.rows >= self.most_rows || self.bytes >= BATCH_BYTES
    }

    /// Adds a row, whose cells `next_cell` gives in turn by their position.
    #[inline]
    pub fn push_row<'a, E>(
        &mut self,
        mut next_cell: impl FnMut(usize) -> Result<Option<&'a [u8]>, E>,
    ) -> Result<(), E> {
        for (position, column) in self.columns.iter_mut().enumerate() {
            let cell = next_cell(position)?;
            self.bytes += size_of::<i32>() + cell.map_or(0, <[u8]>::len);
            column.push(cell);
        }
        self.rows += 1;
        Ok(())
    }

    pub fn finish(self) -> Cells {
        let columns = self.columns.into_iter().map(RawColumn::finish).collect();
        Cells { columns, rows: self.rows, bytes: self.bytes }
    }
}

//! Rows as they arrive, gathered into columns of raw bytes.
//!
//! This is all that happens to a row on the task that reads the network. Text is then already in
//! Arrow's layout, and the other types are decoded a column at a time on another task.

use arrow::array::{BinaryArray, BinaryBuilder};

const BATCH_BYTES: usize = 1 << 20;
const BATCH_ROWS: usize = 8192;

pub struct Cells {
    pub columns: Vec<BinaryArray>,
    pub rows: usize,
    pub bytes: usize,
}

pub struct CellsBuilder {
    columns: Vec<BinaryBuilder>,
    rows: usize,
    bytes: usize,
    most_rows: usize,
}

impl CellsBuilder {
    /// For a result with this many columns.
    pub fn new(width: usize) -> Self {
        let columns = (0..width).map(|_| BinaryBuilder::with_capacity(0, 0)).collect();
        Self { columns, rows: 0, bytes: 0, most_rows: BATCH_ROWS }
    }

    /// With room that is sized by the batch before.
    pub fn like(before: &Cells) -> Self {
        let builder = |column: &BinaryArray| {
            let bytes = column.value_data().len();
            BinaryBuilder::with_capacity(before.rows, bytes + bytes / 8)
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
            column.append_option(cell);
        }
        self.rows += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Cells {
        let columns = self.columns.iter_mut().map(BinaryBuilder::finish).collect();
        Cells { columns, rows: self.rows, bytes: self.bytes }
    }
}

//! Decoding just some rows of a column chunk.
//!
//! The library reads every page. It also decodes most nested columns and the rarer types and
//! encodings. Flat columns and plain lists are decoded here, since the library can neither pick
//! scattered rows quickly nor give the dictionary of a column of numbers.

mod bits;
mod chunk;
mod decompress;
mod flat;
mod gather;
mod library;
mod lists;
mod nulls;
mod page;
mod runs;

use std::sync::Arc;

use arrow::array::ArrayRef;
use parquet::errors::{ParquetError, Result as ParquetResult};

pub use chunk::Chunk;
pub use decompress::SpareBuffers;
pub use library::schema_of_one;

use super::projection::{Projection, StoredColumn};
use crate::error::{Error, Result};
use crate::formats::source::{Access, ColumnReader, RowSet};
use flat::FlatReader;
use library::LibraryReader;

fn malformed(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

fn miscounted() -> ParquetError {
    malformed("its pages and its footer count different rows")
}

/// One column of one row group, in the type of the read's schema.
pub struct ChunkColumn {
    projection: Arc<Projection>,
    column: Arc<StoredColumn>,
    /// One for each of the column's wanted leaves.
    chunks: Vec<Arc<Chunk>>,
    flat: Option<FlatReader>,
    library: LibraryReader,
    /// Whether the dictionary has a value that cannot be read. No row that is wanted need have it.
    has_bad_entry: bool,
}

impl ChunkColumn {
    pub fn new(
        projection: &Arc<Projection>,
        column: &Arc<StoredColumn>,
        chunks: Vec<Arc<Chunk>>,
        batch_rows: u32,
    ) -> Self {
        let flat = match &chunks[..] {
            [only] => FlatReader::new(only, column.field.data_type()),
            _ => None,
        };
        let library = LibraryReader::new(column.clone(), chunks.clone(), batch_rows);
        let (projection, column) = (projection.clone(), column.clone());
        Self { projection, column, chunks, flat, library, has_bad_entry: false }
    }

    /// `None` if the column is left to the library.
    fn with_flat<T>(
        &mut self,
        read: impl FnOnce(&mut FlatReader) -> ParquetResult<T>,
    ) -> Result<Option<T>> {
        match self.flat.as_mut().map(read).transpose() {
            // The footer did not list the encoding of some page.
            Err(ParquetError::NYI(_)) => {
                self.flat = None;
                Ok(None)
            }
            outcome => outcome.map_err(|error| self.explain(error)),
        }
    }

    /// A disk that fails is no sign of a corrupt file, which the options may say to skip.
    fn explain(&self, error: ParquetError) -> Error {
        let of_disk = self.chunks.iter().find_map(|chunk| chunk.failure());
        of_disk.unwrap_or_else(|| self.projection.file.damaged(error))
    }
}

impl ColumnReader for ChunkColumn {
    fn values(&mut self, rows: RowSet, access: Access) -> Result<ArrayRef> {
        let stored = match self.with_flat(|flat| flat.values(rows, access))? {
            Some(stored) => stored,
            None => self.library.values(rows, access).map_err(|error| self.explain(error))?,
        };
        self.projection.convert(&self.column, stored)
    }

    fn dictionary(&mut self, at_most: usize) -> Result<Option<ArrayRef>> {
        let entries = self.with_flat(FlatReader::dictionary_len)?.flatten();
        if self.has_bad_entry || entries.is_none_or(|entries| entries > at_most) {
            return Ok(None);
        }
        let stored = self.flat.as_ref().and_then(FlatReader::dictionary);
        let values = stored.and_then(|stored| self.projection.convert(&self.column, stored).ok());
        self.has_bad_entry = values.is_none();
        Ok(values)
    }

    fn keys(&mut self, rows: RowSet) -> Result<Option<Vec<u32>>> {
        Ok(self.with_flat(|flat| flat.keys(rows))?.flatten())
    }

    fn release(&mut self, before: u32) {
        self.flat.iter_mut().for_each(|flat| flat.release(before));
        self.library.release(before);
    }

    fn held(&self) -> usize {
        self.flat.as_ref().map_or_else(|| self.library.held(), FlatReader::held)
    }

    fn bytes_per_row(&self) -> f64 {
        let of_chunk =
            |chunk: &Arc<Chunk>| chunk.metadata().uncompressed_size() as f64 / chunk.rows() as f64;
        self.chunks.iter().map(of_chunk).sum()
    }
}

//! Any column, decoded in whole batches of which the wanted rows are then taken. That is the
//! library's work, but for plain lists that are read from their start.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{concat, take};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelector};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::chunk::Chunk;
use super::lists::ListReader;
use super::{malformed, miscounted};
use crate::formats::parquet::projection::StoredColumn;
use crate::formats::source::{Access, RowSet};

/// The library takes time in proportion to a schema's width, so it is shown one field at a time.
pub fn schema_of_one(field: TypePtr) -> Result<SchemaDescriptor> {
    let root = Type::group_type_builder("schema").with_fields(vec![field]).build()?;
    Ok(SchemaDescriptor::new(Arc::new(root)))
}

pub struct LibraryReader {
    leaves: Leaves,
    batch_rows: u32,
    /// It starts at the first row that is asked for.
    reader: Option<Batches>,
    /// The batches that held a wanted row, each with its rows.
    loaded: VecDeque<(Range<u32>, ArrayRef)>,
    next_row: u32,
}

enum Batches {
    Library(ParquetRecordBatchReader),
    Lists(Box<ListReader>),
}

impl Batches {
    fn next(&mut self) -> Result<Option<ArrayRef>> {
        match self {
            Self::Library(reader) => {
                Ok(reader.next().transpose()?.and_then(|it| it.columns().first().cloned()))
            }
            Self::Lists(reader) => reader.next_batch(),
        }
    }
}

/// The wanted leaves of a column, of which there is at least one.
struct Leaves {
    column: Arc<StoredColumn>,
    chunks: Vec<Arc<Chunk>>,
}

impl LibraryReader {
    pub fn new(column: Arc<StoredColumn>, chunks: Vec<Arc<Chunk>>, batch_rows: u32) -> Self {
        let leaves = Leaves { column, chunks };
        Self { leaves, batch_rows, reader: None, loaded: VecDeque::new(), next_row: 0 }
    }

    pub fn values(&mut self, mut rows: RowSet, access: Access) -> Result<ArrayRef> {
        let first_held = self.loaded.front().map_or(self.next_row, |(held, _)| held.start);
        if self.reader.is_none() || rows.span().start < first_held {
            self.open(rows.span().start)?;
        }
        let mut pieces = Vec::new();
        while rows.len() > 0 {
            let row = rows.span().start;
            if access == Access::Last {
                self.release(row);
            }
            while self.next_row <= row {
                self.load_next()?;
                self.loaded.pop_back_if(|(held, _)| held.end <= row);
            }
            let at = self.loaded.partition_point(|(held, _)| held.end <= row);
            let found = self.loaded.get(at).filter(|(held, _)| held.contains(&row));
            let (held, values) = found.ok_or_else(miscounted)?;
            let own;
            (own, rows) = rows.split_before(held.end);
            pieces.push(match own {
                RowSet::Run { start, .. } => values.slice((start - held.start) as usize, own.len()),
                RowSet::Listed(listed) => {
                    let positions = listed.iter().map(|row| row - held.start);
                    take(values, &UInt32Array::from_iter_values(positions), None)?
                }
            });
        }
        Ok(concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?)
    }

    fn open(&mut self, row: u32) -> Result<()> {
        let lists = match &self.leaves.chunks[..] {
            [only] if row < self.batch_rows => {
                ListReader::new(only, self.leaves.column.field.data_type(), self.batch_rows)?
            }
            _ => None,
        };
        self.loaded.clear();
        (self.reader, self.next_row) = match lists {
            Some(lists) => (Some(Batches::Lists(Box::new(lists))), 0),
            None => (Some(self.library_from(row)?), row),
        };
        Ok(())
    }

    fn library_from(&self, row: u32) -> Result<Batches> {
        let (column, rows) = (&self.leaves.column, self.leaves.num_rows());
        let schema = schema_of_one(column.root.clone())?;
        let leaves = column.leaves.iter().map(|leaf| leaf - column.first_leaf);
        let levels =
            parquet_to_arrow_field_levels(&schema, ProjectionMask::leaves(&schema, leaves), None)?;
        let from_row = || {
            vec![RowSelector::skip(row as usize), RowSelector::select(rows - row as usize)].into()
        };
        Ok(Batches::Library(ParquetRecordBatchReader::try_new_with_row_groups(
            &levels,
            &self.leaves,
            self.batch_rows as usize,
            (row > 0).then(from_row),
        )?))
    }

    fn load_next(&mut self) -> Result<()> {
        let mut reader = self.reader.take().ok_or_else(miscounted)?;
        let values = match (reader.next(), &reader) {
            // The footer did not list the encoding of some page.
            (Err(ParquetError::NYI(_)), Batches::Lists(_)) => {
                reader = self.library_from(self.next_row)?;
                reader.next()?
            }
            (values, _) => values?,
        };
        let (values, reader) = (values.ok_or_else(miscounted)?, self.reader.insert(reader));
        let (end, all) = (self.next_row as usize + values.len(), self.leaves.num_rows());
        if end > all || (end == all && reader.next()?.is_some()) {
            return Err(miscounted());
        }
        self.loaded.push_back((self.next_row..end as u32, values));
        self.next_row = end as u32;
        Ok(())
    }

    pub fn release(&mut self, before: u32) {
        while self.loaded.pop_front_if(|(held, _)| held.end <= before).is_some() {}
    }

    pub fn held(&self) -> usize {
        self.loaded.iter().map(|(_, values)| values.get_array_memory_size()).sum()
    }
}

impl RowGroups for Leaves {
    fn num_rows(&self) -> usize {
        self.chunks[0].rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let at = self.column.leaves.binary_search(&(self.column.first_leaf + leaf));
        let chunk = &self.chunks[at.map_err(|_| malformed("its schema is malformed"))?];
        Ok(Box::new(OneChunk(Some(chunk.pages()?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.chunks[0].row_group()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.chunks[0].footer.arrow.metadata()
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}

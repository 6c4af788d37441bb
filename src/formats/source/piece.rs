//! One piece of a file as batches, with the columns that come from its path.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use super::columnar::{Check, OpenGroups, ScanColumn, SelectedRows};
use super::splits::Piece;
use super::{Bounds, Decoder, FileColumn, FileRows, Opened, Rows, Skipped, Wanted};
use crate::error::Result;
use crate::execute::batch_of;
use crate::formats::Decoding;
use crate::formats::partitions::Partitioning;
use crate::io::Selection;
use crate::portable;
use crate::storage::InputFile;

/// Where a column's values come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Stored(usize),
    Partition(usize),
    File(FileColumn),
}

/// What is the same for all the pieces of a scan.
#[derive(Serialize, Deserialize)]
pub struct FileScan {
    pub decoding: Arc<Decoding>,
    pub partitioning: Arc<Partitioning>,
    /// One for each file, if a log named them.
    pub logged_rows: Arc<[FileRows]>,
    pub skipped: Skipped,
    pub wanted: Arc<Wanted>,
    pub origins: Vec<Origin>,
    /// For each column, its one value in a file that lacks it.
    #[serde(with = "portable::columns")]
    pub fallbacks: Vec<ArrayRef>,
    /// The stored columns that are read only to be checked, each with its partition column.
    pub shadows: Vec<(usize, usize)>,
    #[serde(with = "portable::schema")]
    pub schema: SchemaRef,
    pub total_bytes: u64,
}

/// A batch, which may be empty, and what it took to read it.
pub struct Read {
    pub batch: RecordBatch,
    /// How many of the file's rows and bytes it stands for.
    pub rows: usize,
    pub bytes: u64,
    /// The memory that its reader holds.
    pub held: usize,
}

/// It may block.
pub type NextRead = Box<dyn FnMut() -> Result<Option<Read>> + Send>;

impl FileScan {
    /// It may block.
    pub fn open(
        self: &Arc<Self>,
        decoder: Arc<dyn Decoder>,
        file: &InputFile,
        piece: &Piece,
        selection: &Selection,
    ) -> Result<NextRead> {
        let mut next = match decoder.open(file, piece.range.clone(), &self.wanted)? {
            Opened::Groups(open) => return self.selected(open, file, piece, selection),
            Opened::Rows(next) => next,
        };
        let (scan, file, piece) = (self.clone(), file.clone(), piece.clone());
        Ok(Box::new(move || {
            let Some(rows) = next()? else { return Ok(None) };
            let batch = scan.batch(&rows, &file, &piece)?;
            Ok(Some(Read { batch, rows: rows.count, bytes: rows.bytes, held: rows.held }))
        }))
    }

    /// Whether the partition values of the file at this position may be among the joins' keys.
    pub fn may_have_keys(&self, file: usize, selection: &Selection) -> bool {
        selection.key_filters.iter().all(|(column, keys)| match self.origins[*column] {
            Origin::Partition(at) => {
                ScalarValue::try_from_array(&self.partitioning.values[at], file)
                    .map_or(true, |value| Bounds::exactly(value).may_have_key(keys))
            }
            _ => true,
        })
    }

    /// The position of a stored column among those that the decoder gives.
    fn decoded(&self, stored: usize) -> usize {
        self.wanted.columns.partition_point(|column| *column < stored)
    }

    fn batch(&self, rows: &Rows, file: &InputFile, piece: &Piece) -> Result<RecordBatch> {
        let position = piece.file;
        if rows.count == 0 {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        for &(at, column) in &self.shadows {
            self.partitioning.check_stored(
                column,
                position,
                &rows.columns[self.decoded(at)],
                file,
            )?;
        }
        let column = |origin: &Origin| -> Result<ArrayRef> {
            Ok(match *origin {
                Origin::Stored(at) => rows.columns[self.decoded(at)].clone(),
                Origin::Partition(at) => {
                    let repeated = UInt32Array::from_value(position as u32, rows.count);
                    arrow::compute::take(&self.partitioning.values[at], &repeated, None)?
                }
                Origin::File(column) => {
                    let repeated = UInt32Array::from_value(0, rows.count);
                    arrow::compute::take(&column.value(file, &piece.range)?, &repeated, None)?
                }
            })
        };
        let columns = self.origins.iter().map(column).collect::<Result<_>>()?;
        batch_of(self.schema.clone(), columns, rows.count)
    }

    fn selected(
        &self,
        open: OpenGroups,
        file: &InputFile,
        piece: &Piece,
        selection: &Selection,
    ) -> Result<NextRead> {
        let position = piece.file;
        let on_stored = selection.key_filters.iter().filter_map(|(column, keys)| {
            let Origin::Stored(at) = self.origins[*column] else { return None };
            (self.fallbacks[*column].logical_null_count() > 0).then(|| (at, keys.clone()))
        });
        let next_group = open(&Vec::from_iter(on_stored))?;
        let rows = self.logged_rows.get(position).cloned().unwrap_or_default();
        let column = |(at, origin): (usize, &Origin)| {
            Ok(match *origin {
                Origin::Stored(stored) => {
                    ScanColumn::Stored(self.decoded(stored), self.fallbacks[at].clone())
                }
                Origin::Partition(at) => {
                    ScanColumn::Constant(self.partitioning.values[at].slice(position, 1))
                }
                Origin::File(FileColumn::RowId) => ScanColumn::RowId(rows.first_id),
                Origin::File(column) => ScanColumn::Constant(column.value(file, &piece.range)?),
            })
        };
        let check = |&(stored, column): &(usize, usize)| -> Check {
            let (partitioning, file) = (self.partitioning.clone(), file.clone());
            let check =
                move |values: &ArrayRef| partitioning.check_stored(column, position, values, &file);
            (self.decoded(stored), Box::new(check))
        };
        let columns = self.origins.iter().enumerate().map(column).collect::<Result<_>>()?;
        let checks = self.shadows.iter().map(check).collect();
        let mut selected = SelectedRows::new(next_group, columns, checks, rows.mask, selection);
        let mut fields = self.schema.project(&selection.outputs)?.fields().to_vec();
        for program in &*selection.computed {
            fields.push(Arc::new(Field::new("", program.data_type()?, true)));
        }
        let schema = Arc::new(Schema::new(fields));
        Ok(Box::new(move || {
            let Some((Rows { columns, count, bytes, held }, rows)) = selected.next()? else {
                return Ok(None);
            };
            let batch = match count {
                0 => RecordBatch::new_empty(schema.clone()),
                _ => batch_of(schema.clone(), columns, count)?,
            };
            Ok(Some(Read { batch, rows, bytes, held }))
        }))
    }
}

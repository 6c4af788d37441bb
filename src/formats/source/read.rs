//! A split's pieces as batches.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow::datatypes::SchemaRef;
use futures::StreamExt;

use super::splits::Piece;
use super::{Decoder, FileSource, NextRows, Rows, Skipped, Wanted, blocking};
use crate::error::Result;
use crate::events::Event;
use crate::formats::partitions::Partitioning;
use crate::operators::{Batches, SplitReader, Task, batch_of, decode_split};
use crate::plan::{Field, arrow_schema};
use crate::storage::InputFile;

/// Where a column's values come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Stored(usize),
    Partition(usize),
    FileName,
}

pub struct FileReader {
    decoder: Arc<dyn Decoder>,
    files: Arc<[InputFile]>,
    partitioning: Arc<Partitioning>,
    skipped: Skipped,
    wanted: Arc<Wanted>,
    origins: Vec<Origin>,
    schema: SchemaRef,
    total_bytes: u64,
    /// Taken from the scan's first batch, for its progress.
    rows_per_byte: OnceLock<f64>,
}

impl FileReader {
    pub fn new(
        source: &FileSource,
        wanted: Wanted,
        origins: Vec<Origin>,
        fields: &[Field],
        pieces: &[Piece],
    ) -> Self {
        Self {
            decoder: source.decoder.clone(),
            files: source.files.clone(),
            partitioning: source.partitioning.clone(),
            skipped: source.skipped,
            wanted: Arc::new(wanted),
            origins,
            schema: arrow_schema(fields),
            total_bytes: pieces.iter().map(Piece::bytes).sum(),
            rows_per_byte: OnceLock::new(),
        }
    }

    fn batch(&self, rows: &Rows, file: usize) -> Result<RecordBatch> {
        let column = |origin: &Origin| -> Result<ArrayRef> {
            Ok(match *origin {
                Origin::Stored(at) => {
                    rows.columns[self.wanted.columns.partition_point(|column| *column < at)].clone()
                }
                Origin::Partition(at) => {
                    let repeated = UInt32Array::from_value(file as u32, rows.count);
                    arrow::compute::take(&self.partitioning.values[at], &repeated, None)?
                }
                Origin::FileName => {
                    Arc::new(StringArray::new_repeated(self.files[file].url(), rows.count))
                }
            })
        };
        batch_of(
            self.schema.clone(),
            self.origins.iter().map(column).collect::<Result<_>>()?,
            rows.count,
        )
    }

    fn report(&self, rows: &Rows, task: &Task) {
        if rows.bytes > 0 && self.rows_per_byte.set(rows.count as f64 / rows.bytes as f64).is_ok() {
            task.job.report(Event::Expected(self.expected_rows(self.total_bytes)));
        }
        task.job.report(Event::Advanced { units: rows.count as u64, bytes: rows.bytes });
    }

    fn expected_rows(&self, bytes: u64) -> u64 {
        self.rows_per_byte.get().map_or(0, |rate| (rate * bytes as f64) as u64)
    }

    /// Opens the piece unless it is open, and reads its next rows.
    fn advance(&self, piece: &Piece, open: Option<NextRows>) -> Result<Option<(Rows, NextRows)>> {
        let Piece { file, range } = piece.clone();
        let mut next = match open {
            Some(next) => next,
            None => self.decoder.clone().open(&self.files[file], range, &self.wanted)?,
        };
        Ok(next()?.map(|rows| (rows, next)))
    }
}

impl SplitReader for FileReader {
    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let pieces: Vec<Piece> = decode_split(split)?;
        let stream = async_stream::try_stream! {
            let memory = task.reserve("file scan");
            for piece in pieces {
                let (mut open, mut actual) = (None, 0);
                loop {
                    let (reader, own, state) = (self.clone(), piece.clone(), open.take());
                    let outcome = blocking(move || reader.advance(&own, state)).await;
                    let Some((rows, next)) = self.skipped.excuse(outcome)?.flatten() else { break };
                    open = Some(next);
                    if rows.count > 0 {
                        actual += rows.count as u64;
                        self.report(&rows, &task);
                        let batch = self.batch(&rows, piece.file)?;
                        memory.resize(rows.held + batch.get_array_memory_size());
                        drop(rows);
                        yield batch;
                    }
                }
                task.job.report(Event::Settled { expected: self.expected_rows(piece.bytes()), actual });
            }
        };
        Ok(stream.boxed())
    }
}

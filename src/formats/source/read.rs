//! A split's pieces as batches.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow::datatypes::SchemaRef;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

use super::splits::Piece;
use super::{Decoder, FileSource, NextRows, Rows, Skipped, Wanted, blocking};
use crate::error::Result;
use crate::events::Event;
use crate::formats::Decoding;
use crate::formats::partitions::Partitioning;
use crate::operators::{Batches, Ingredients, Recipe, SplitReader, Task, batch_of, decode_split};
use crate::plan::{Field, arrow_schema};
use crate::portable;
use crate::storage::{InputFile, PortableFiles};

/// Where a column's values come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Stored(usize),
    Partition(usize),
    FileName,
}

pub struct FileReader {
    decoder: Arc<dyn Decoder>,
    files: Arc<[InputFile]>,
    scan: FileScan,
    /// Taken from the scan's first batch, for its progress.
    rows_per_byte: OnceLock<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
struct FileScan {
    decoding: Arc<Decoding>,
    partitioning: Arc<Partitioning>,
    skipped: Skipped,
    wanted: Arc<Wanted>,
    origins: Vec<Origin>,
    #[serde(with = "portable::schema")]
    schema: SchemaRef,
    total_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct PortableReader {
    scan: FileScan,
    files: PortableFiles,
    header: Option<Vec<String>>,
}

impl Ingredients<dyn SplitReader> for PortableReader {
    async fn build(self, _: Task) -> Result<Arc<dyn SplitReader>> {
        let (decoder, files) = (self.scan.decoding.decoder()?, self.files.open().await?.into());
        if let Some((expected, header)) = decoder.expected_header().zip(self.header) {
            expected.get_or_init(|| header);
        }
        // Each executor would otherwise add its own estimate of the whole scan's rows.
        Ok(Arc::new(FileReader { decoder, files, scan: self.scan, rows_per_byte: 0.0.into() }))
    }
}

impl FileReader {
    pub fn new(
        source: &FileSource,
        wanted: Wanted,
        origins: Vec<Origin>,
        fields: &[Field],
        pieces: &[Piece],
    ) -> Self {
        let scan = FileScan {
            decoding: source.decoding.clone(),
            partitioning: source.partitioning.clone(),
            skipped: source.skipped,
            wanted: Arc::new(wanted),
            origins,
            schema: arrow_schema(fields),
            total_bytes: pieces.iter().map(Piece::bytes).sum(),
        };
        let (decoder, files) = (source.decoder.clone(), source.files.clone());
        Self { decoder, files, scan, rows_per_byte: OnceLock::new() }
    }

    fn batch(&self, rows: &Rows, file: usize) -> Result<RecordBatch> {
        let column = |origin: &Origin| -> Result<ArrayRef> {
            Ok(match *origin {
                Origin::Stored(at) => rows.columns
                    [self.scan.wanted.columns.partition_point(|column| *column < at)]
                .clone(),
                Origin::Partition(at) => {
                    let repeated = UInt32Array::from_value(file as u32, rows.count);
                    arrow::compute::take(&self.scan.partitioning.values[at], &repeated, None)?
                }
                Origin::FileName => {
                    Arc::new(StringArray::new_repeated(self.files[file].url(), rows.count))
                }
            })
        };
        batch_of(
            self.scan.schema.clone(),
            self.scan.origins.iter().map(column).collect::<Result<_>>()?,
            rows.count,
        )
    }

    fn report(&self, rows: &Rows, task: &Task) {
        if rows.bytes > 0 && self.rows_per_byte.set(rows.count as f64 / rows.bytes as f64).is_ok() {
            task.job.report(Event::Expected(self.expected_rows(self.scan.total_bytes)));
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
            None => self.decoder.clone().open(&self.files[file], range, &self.scan.wanted)?,
        };
        Ok(next()?.map(|rows| (rows, next)))
    }
}

impl SplitReader for FileReader {
    fn recipe(&self) -> Result<Recipe<dyn SplitReader>> {
        let header = self.decoder.expected_header().and_then(OnceLock::get).cloned();
        Recipe::new(&PortableReader {
            scan: self.scan.clone(),
            files: PortableFiles::new(&*self.files),
            header,
        })
    }

    fn bytes(&self) -> Option<usize> {
        Some(self.scan.total_bytes as usize)
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let pieces: Vec<Piece> = decode_split(split)?;
        let stream = async_stream::try_stream! {
            let memory = task.reserve("file scan");
            for piece in pieces {
                let (mut open, mut actual) = (None, 0);
                loop {
                    let (reader, own, state) = (self.clone(), piece.clone(), open.take());
                    let outcome = blocking(move || reader.advance(&own, state)).await;
                    let Some((rows, next)) = self.scan.skipped.excuse(outcome)?.flatten() else { break };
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

//! A split's pieces as batches.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch, StringArray, UInt32Array};
use arrow::datatypes::SchemaRef;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::splits::Piece;
use super::{Decoder, FileSource, NextRows, Rows, Skipped, Wanted, blocking};
use crate::error::Result;
use crate::events::Event;
use crate::execute::batch_of;
use crate::formats::Decoding;
use crate::formats::partitions::Partitioning;
use crate::io::{Batches, Ingredients, Recipe, SplitReader, Task, decode_split};
use crate::plan::{Field, arrow_schema};
use crate::portable;
use crate::storage::{InputFile, PortableFiles};

const SMALL_FILE_BYTES: u64 = 512 << 10;

/// How many of these files one core opens at once. A small file costs waiting rather than work.
pub fn opened_at_once<'a>(mut files: impl Iterator<Item = &'a InputFile> + Clone) -> usize {
    match files.clone().all(|file| file.size() <= SMALL_FILE_BYTES) {
        true if files.any(InputFile::is_remote) => 16,
        true => 2,
        false => 1,
    }
}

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
    /// The stored columns that are read only to be checked, each with its partition column.
    shadows: Vec<(usize, usize)>,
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
        shadows: Vec<(usize, usize)>,
        fields: &[Field],
        pieces: &[Piece],
    ) -> Self {
        let scan = FileScan {
            decoding: source.decoding.clone(),
            partitioning: source.partitioning.clone(),
            skipped: source.skipped,
            wanted: Arc::new(wanted),
            origins,
            shadows,
            schema: arrow_schema(fields),
            total_bytes: pieces.iter().map(Piece::bytes).sum(),
        };
        let (decoder, files) = (source.decoder.clone(), source.files.clone());
        Self { decoder, files, scan, rows_per_byte: OnceLock::new() }
    }

    fn batch(&self, rows: &Rows, file: usize) -> Result<RecordBatch> {
        let stored = |at: usize| {
            &rows.columns[self.scan.wanted.columns.partition_point(|column| *column < at)]
        };
        for &(at, column) in &self.scan.shadows {
            self.scan.partitioning.check_stored(column, file, stored(at), &self.files[file])?;
        }
        let column = |origin: &Origin| -> Result<ArrayRef> {
            Ok(match *origin {
                Origin::Stored(at) => stored(at).clone(),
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

    /// Opens a piece and reads its first rows. A small file is read to its end, as a rule.
    fn start(&self, Piece { file, range }: Piece) -> Progress {
        let is_small = self.files[file].size() <= SMALL_FILE_BYTES;
        let opened = self.decoder.clone().open(&self.files[file], range, &self.scan.wanted);
        let mut progress = Progress { rows: Vec::new(), rest: opened.map(Some) };
        progress.advance();
        let is_light = |rows: &Rows| {
            let bytes = rows.columns.iter().map(|column| column.get_buffer_memory_size());
            bytes.sum::<usize>() as u64 <= SMALL_FILE_BYTES
        };
        if is_small && progress.rows.iter().all(is_light) {
            progress.advance();
        }
        progress
    }
}

/// Rows of a piece that are still to be handed on, and what follows them.
struct Progress {
    rows: Vec<Rows>,
    rest: Result<Option<NextRows>>,
}

impl Progress {
    /// It may block.
    fn advance(&mut self) {
        let Ok(Some(next)) = &mut self.rest else { return };
        match next() {
            Ok(Some(rows)) => self.rows.push(rows),
            end => self.rest = end.map(|_| None),
        }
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
            let lookahead = opened_at_once(pieces.iter().map(|piece| &self.files[piece.file]));
            let reader = self.clone();
            let start = move |piece: Piece| {
                let reader = reader.clone();
                blocking(move || Ok((reader.start(piece.clone()), piece)))
            };
            let mut started = futures::stream::iter(pieces).map(start).buffered(lookahead);
            while let Some((mut progress, piece)) = started.try_next().await? {
                let mut actual = 0;
                loop {
                    for rows in progress.rows.into_iter().filter(|rows| rows.count > 0) {
                        actual += rows.count as u64;
                        self.report(&rows, &task);
                        let batch = self.batch(&rows, piece.file)?;
                        memory.resize(rows.held + batch.get_array_memory_size());
                        drop(rows);
                        yield batch;
                    }
                    let Some(next) = self.scan.skipped.excuse(progress.rest)?.flatten() else { break };
                    let mut further = Progress { rows: Vec::new(), rest: Ok(Some(next)) };
                    progress = blocking(move || {
                        further.advance();
                        Ok(further)
                    }).await?;
                }
                task.job.report(Event::Settled { expected: self.expected_rows(piece.bytes()), actual });
            }
        };
        Ok(stream.boxed())
    }
}

//! A split's pieces as a stream of batches: which are opened when, and on which threads.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::piece::{FileScan, NextRead, Read};
use super::splits::Piece;
use super::{Decoder, blocking};
use crate::error::Result;
use crate::events::{Event, give_way};
use crate::io::{Batches, Ingredients, Recipe, Selection, SplitReader, Task, decode_split};
use crate::storage::{InputFile, PortableFiles};

const SMALL_FILE_BYTES: u64 = 512 << 10;
/// How much of remote files one core has open at a time, unless one file is larger.
const OPEN_REMOTE_BYTES: u64 = 12 << 20;
const MOST_OPEN_FILES: usize = 16;

/// How many of these files one core opens at once. A small file costs waiting rather than work.
pub fn opened_at_once<'a>(mut files: impl Iterator<Item = &'a InputFile> + Clone) -> usize {
    let largest = files.clone().map(InputFile::size).max().unwrap_or(0);
    match files.any(InputFile::is_remote) {
        true => ((OPEN_REMOTE_BYTES / largest.max(1)) as usize).clamp(1, MOST_OPEN_FILES),
        false if largest <= SMALL_FILE_BYTES => 2,
        false => 1,
    }
}

type Starting = BoxFuture<'static, Result<Progress>>;

pub struct FileReader {
    decoder: Arc<dyn Decoder>,
    files: Arc<[InputFile]>,
    scan: Arc<FileScan>,
    /// Taken from the scan's first batch, for its progress.
    rows_per_byte: OnceLock<f64>,
    /// Where each split is one small remote file, as for an RDD, these are the splits' pieces.
    lone_pieces: Vec<Piece>,
    /// By their files, those that were opened ahead of their splits. `None` once a split has begun.
    opened_ahead: Mutex<HashMap<usize, Option<Starting>>>,
}

#[derive(Serialize, Deserialize)]
struct PortableReader {
    scan: Arc<FileScan>,
    files: PortableFiles,
    header: Option<Vec<String>>,
}

impl Ingredients<dyn SplitReader> for PortableReader {
    async fn build(self, _: Task) -> Result<Arc<dyn SplitReader>> {
        let (decoder, files) = (self.scan.decoding.decoder()?, self.files.open().await?.into());
        if let Some((expected, header)) = decoder.expected_header().zip(self.header) {
            expected.get_or_init(|| header);
        }
        // An executor does not know which splits it will get.
        let reader = FileReader::new(decoder, files, self.scan, &[]);
        // Each executor would otherwise add its own estimate of the whole scan's rows.
        Ok(Arc::new(FileReader { rows_per_byte: 0.0.into(), ..reader }))
    }
}

impl FileReader {
    /// `splits` are those that this process is sure to read.
    pub fn new(
        decoder: Arc<dyn Decoder>,
        files: Arc<[InputFile]>,
        scan: Arc<FileScan>,
        splits: &[Vec<Piece>],
    ) -> Self {
        let lone = |split: &Vec<Piece>| match &split[..] {
            [piece] if !decoder.is_columnar() && files[piece.file].is_remote() => {
                let size = files[piece.file].size();
                (size <= SMALL_FILE_BYTES && size == piece.bytes()).then(|| piece.clone())
            }
            _ => None,
        };
        let lone_pieces = splits.iter().filter_map(lone).collect();
        let (rows_per_byte, opened_ahead) = Default::default();
        Self { decoder, files, scan, rows_per_byte, lone_pieces, opened_ahead }
    }

    fn report(&self, read: &Read, task: &Task) {
        if read.bytes > 0 && self.rows_per_byte.set(read.rows as f64 / read.bytes as f64).is_ok() {
            task.job.report(Event::Expected(self.expected_rows(self.scan.total_bytes)));
        }
        task.job.report(Event::Advanced { units: read.rows as u64, bytes: read.bytes });
    }

    fn expected_rows(&self, bytes: u64) -> u64 {
        self.rows_per_byte.get().map_or(0, |rate| (rate * bytes as f64) as u64)
    }

    /// A local file of columns is read in short steps that wait for no server. Those stay on the
    /// thread that uses the rows, in whose cache they then are.
    fn stays_on_thread(&self, piece: &Piece) -> bool {
        self.decoder.is_columnar() && !self.files[piece.file].is_remote()
    }

    /// Opens a piece and reads its first rows.
    fn start(&self, piece: &Piece, selection: &Selection) -> Starting {
        let (scan, decoder) = (self.scan.clone(), self.decoder.clone());
        let (file, own, selection) =
            (self.files[piece.file].clone(), piece.clone(), selection.clone());
        let start = move || {
            let opened = scan.open(decoder, &file, &own, &selection);
            Ok(Progress::start(opened, file.size() <= SMALL_FILE_BYTES))
        };
        match self.stays_on_thread(piece) {
            true => async { start() }.boxed(),
            false => blocking(start).boxed(),
        }
    }

    /// Like [`Self::start`]. Only a few splits run at once, so it opens the next ones' files too.
    fn start_with_next(&self, piece: &Piece, selection: &Selection) -> Starting {
        let Ok(at) = self.lone_pieces.binary_search_by_key(&piece.file, |lone| lone.file) else {
            return self.start(piece, selection);
        };
        let mut ahead = self.opened_ahead.lock();
        let own = ahead.insert(piece.file, None).flatten();
        let next = self.lone_pieces[at + 1..].iter().take(MOST_OPEN_FILES);
        for next in next.filter(|next| self.scan.may_have_keys(next.file, selection)) {
            ahead.entry(next.file).or_insert_with(|| {
                let mut starting = self.start(next, selection);
                // The first poll hands the work to another thread.
                Some(match (&mut starting).now_or_never() {
                    Some(started) => std::future::ready(started).boxed(),
                    None => starting,
                })
            });
        }
        own.unwrap_or_else(|| self.start(piece, selection))
    }
}

/// Rows of a piece that are still to be handed on, and what follows them.
struct Progress {
    reads: Vec<Read>,
    rest: Result<Option<NextRead>>,
}

impl Progress {
    /// A small file is read to its end, as a rule. It may block.
    fn start(opened: Result<NextRead>, is_small: bool) -> Self {
        let progress = Self { reads: Vec::new(), rest: opened.map(Some) }.advance();
        let is_light = |read: &Read| read.batch.get_array_memory_size() as u64 <= SMALL_FILE_BYTES;
        if is_small && progress.reads.iter().all(is_light) { progress.advance() } else { progress }
    }

    /// It may block.
    fn advance(mut self) -> Self {
        if let Ok(Some(next)) = &mut self.rest {
            match next() {
                Ok(Some(read)) => self.reads.push(read),
                end => self.rest = end.map(|_| None),
            }
        }
        self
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

    fn applies_conditions(&self) -> bool {
        self.decoder.is_columnar()
    }

    fn read(self: Arc<Self>, split: &[u8], task: Task) -> Result<Batches> {
        let selection = Selection::everything(self.scan.origins.len());
        self.read_selected(split, selection, task)
    }

    fn read_selected(
        self: Arc<Self>,
        split: &[u8],
        selection: Selection,
        task: Task,
    ) -> Result<Batches> {
        let mut pieces: Vec<Piece> = decode_split(split)?;
        pieces.retain(|piece| self.scan.may_have_keys(piece.file, &selection));
        let stream = async_stream::try_stream! {
            let memory = task.reserve("file scan");
            let lookahead = match pieces.iter().all(|piece| self.stays_on_thread(piece)) {
                true => 1,
                false => opened_at_once(pieces.iter().map(|piece| &self.files[piece.file])),
            };
            let reader = self.clone();
            let start = move |piece: Piece| {
                let starting = reader.start_with_next(&piece, &selection);
                starting.map(|started| started.map(|progress| (progress, piece)))
            };
            let mut started = futures::stream::iter(pieces).map(start).buffered(lookahead);
            while let Some((mut progress, piece)) = started.try_next().await? {
                let mut actual = 0;
                loop {
                    for read in progress.reads.into_iter().filter(|read| read.rows > 0) {
                        actual += read.rows as u64;
                        self.report(&read, &task);
                        memory.resize(read.held + read.batch.get_array_memory_size());
                        match read.batch.num_rows() {
                            0 => give_way().await,
                            _ => yield read.batch,
                        }
                    }
                    let Some(next) = self.scan.skipped.excuse(progress.rest)?.flatten() else { break };
                    let further = Progress { reads: Vec::new(), rest: Ok(Some(next)) };
                    progress = match self.stays_on_thread(&piece) {
                        true => further.advance(),
                        false => blocking(move || Ok(further.advance())).await?,
                    };
                }
                task.job.report(Event::Settled { expected: self.expected_rows(piece.bytes()), actual });
                give_way().await;
            }
        };
        Ok(stream.boxed())
    }
}

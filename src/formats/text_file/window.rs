//! A view that moves through a range of a text file. Positions count the bytes of its UTF-8 text,
//! which in a file that can be cut are the file's own.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::AsArray;

use super::expand::{Content, expanded, read_error};
use super::{MAX_RECORD_SIZE, TextInput};
use crate::codecs::records::{Builder, Fault, LineEnd};
use crate::error::{Error, Result};
use crate::formats::source::Rows;
use crate::storage::InputFile;

const CHUNK_BYTES: usize = 2 << 20;
/// How much is read past a range's end in the hope of finishing its last record.
const OVERRUN_BYTES: u64 = 64 << 10;
/// What must be seen past a record to know that it has ended.
const LINE_END_BYTES: usize = 4;

pub struct Chunk<'a> {
    pub text: &'a str,
    /// A record that starts here or later belongs to the next range.
    pub stop: usize,
    /// Whether the file ends with the text.
    pub last: bool,
}

pub struct Window {
    file: InputFile,
    input: TextInput,
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// Where the buffer starts.
    pub position: u64,
    end: u64,
    exhausted: bool,
    /// Whether the latest chunk left so much that the next needs nothing new.
    has_plenty: bool,
    /// The file's own bytes that were read since the last batch.
    bytes_read: Arc<AtomicU64>,
    pub chunk_bytes: usize,
    /// Finding an error's line takes reading the file again up to there.
    pub names_lines: bool,
}

struct Counting(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counting {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl Window {
    /// Starts at the first line that starts in the range.
    pub fn open(file: &InputFile, range: Range<u64>, input: &TextInput) -> Result<Self> {
        let line_end = input.line_end.clone().unwrap_or_default();
        let before = line_end.0.as_ref().map_or(1, String::len) as u64;
        let mut window = Self::behind(file, range.clone(), input, before)?;
        if range.start > 0 {
            window.skip_line(&line_end)?;
        }
        Ok(window)
    }

    /// Starts where the range does, which is known to be at a record.
    pub fn open_exactly(file: &InputFile, range: Range<u64>, input: &TextInput) -> Result<Self> {
        Self::behind(file, range, input, 0)
    }

    fn behind(file: &InputFile, range: Range<u64>, input: &TextInput, bytes: u64) -> Result<Self> {
        let end = if range.end >= file.size() { u64::MAX } else { range.end };
        let mut position = range.start.saturating_sub(bytes);
        let bytes_read = Arc::default();
        let mut reader: Box<dyn Read + Send> =
            Box::new(Counting(file.stream(position..end)?, Arc::clone(&bytes_read)));
        if range.start == 0 {
            let plain = expanded(file, reader, Content::Text);
            let decoded = plain.and_then(|plain| input.charset.decode(plain));
            (reader, position) = decoded.map_err(|error| read_error(file, error))?;
        }
        Ok(Self {
            file: file.clone(),
            input: input.clone(),
            reader,
            buffer: Vec::new(),
            position,
            // The line after a byte order mark belongs to the first range.
            end: if range.start == 0 { end.max(position + 1) } else { end },
            exhausted: false,
            has_plenty: false,
            bytes_read,
            chunk_bytes: CHUNK_BYTES,
            names_lines: true,
        })
    }

    /// Passes the end of the line, or of the range if that comes first.
    fn skip_line(&mut self, line_end: &LineEnd) -> Result<()> {
        while !self.is_done() {
            self.fill()?;
            let passable = self.passable(line_end);
            if let Some((_, length)) = line_end.first_line(&self.buffer[..passable], false) {
                self.advance(length);
                break;
            }
            self.advance(passable);
        }
        Ok(())
    }

    /// How much of the buffer can be passed without cutting a line's end in two.
    fn passable(&self, line_end: &LineEnd) -> usize {
        let undecided = if self.exhausted { 0 } else { line_end.0.as_ref().map_or(1, String::len) };
        line_end.whole_lines(&self.buffer).max(self.buffer.len().saturating_sub(undecided))
    }

    pub fn is_at_file_end(&self) -> bool {
        self.exhausted && self.buffer.is_empty()
    }

    pub fn is_done(&self) -> bool {
        self.is_at_file_end() || self.position >= self.end
    }

    /// Reads at least as much again as is held, so that a long record is not parsed too often.
    fn fill(&mut self) -> Result<()> {
        let held = self.buffer.len();
        let ahead = self.end.saturating_sub(self.position).saturating_add(OVERRUN_BYTES);
        let room = (self.input.max_record_bytes + LINE_END_BYTES).saturating_sub(held);
        let wanted = ahead.min(self.chunk_bytes as u64).max(held as u64).min(room.max(1) as u64);
        self.buffer.reserve(wanted.min(self.file.size()) as usize);
        let read = self.reader.by_ref().take(wanted).read_to_end(&mut self.buffer);
        self.exhausted = (read.map_err(|error| read_error(&self.file, error))? as u64) < wanted;
        Ok(())
    }

    fn advance(&mut self, bytes: usize) {
        self.buffer.drain(..bytes);
        self.position += bytes as u64;
    }

    /// Shows `take` the next text. It returns how much it took, and sees the rest again with more.
    pub fn feed(&mut self, take: impl FnOnce(Chunk) -> Result<usize, Fault>) -> Result<()> {
        if !self.exhausted && !self.has_plenty {
            self.fill()?;
        }
        let whole = match &self.input.line_end {
            _ if self.exhausted => self.buffer.len(),
            Some(line_end) => line_end.whole_lines(&self.buffer),
            None => self.buffer.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0),
        };
        let stop = self.end.saturating_sub(self.position).try_into().unwrap_or(usize::MAX);
        let taken = match simdutf8::compat::from_utf8(&self.buffer[..whole]) {
            Err(error) => Err(self.garbled(error.valid_up_to())),
            // UTF-16 with no byte order mark can pass for UTF-8, and so can Hadoop's blocks.
            Ok(text)
                if self.position == 0
                    && matches!(
                        text.as_bytes(),
                        [0, _, 0, _, ..] | [_, 0, _, 0, ..] | [0, _, _, _, 0, ..]
                    ) =>
            {
                Err(self.garbled(0))
            }
            Ok(text) => take(Chunk { text, stop, last: self.exhausted }),
        };
        let taken = taken.map_err(|fault| self.locate(fault))?;
        if taken == 0 && self.buffer.len() >= self.input.max_record_bytes + LINE_END_BYTES {
            return Err(self.locate(self.too_long()));
        }
        self.advance(taken);
        self.has_plenty = taken > 0 && self.buffer.len() >= self.chunk_bytes / 2;
        Ok(())
    }

    fn too_long(&self) -> Fault {
        let message = format!(
            "The record that starts here is longer than the option {MAX_RECORD_SIZE} allows, {} \
             bytes. Raise that, up to 1g, or check the option lineSep. A JSON file that is one \
             array can have any size with the option multiLine and no mode.",
            self.input.max_record_bytes
        );
        Fault { at: 0, error: Error::argument(message) }
    }

    fn garbled(&self, at: usize) -> Fault {
        let charset = &self.input.charset.name;
        let message = format!(
            "The bytes are not {charset} text. Give the file's charset in the option encoding, \
             such as windows-1252, CP949 or UTF-16LE. If the file is compressed with snappy, lz4 or \
             deflate, its name must end in that."
        );
        Fault::loss(at, message)
    }

    pub fn locate(&self, Fault { at, error }: Fault) -> Error {
        let line = self.names_lines.then(|| self.line_at(self.position + at as u64).ok()).flatten();
        let place =
            line.map_or(self.file.to_string(), |line| format!("{}, line {line}", self.file));
        match error {
            Error::DataLoss(message) => Error::DataLoss(format!("{place}: {message}")),
            Error::User { class, condition, message } => {
                Error::User { class, condition, message: format!("{place}: {message}") }
            }
            other => other,
        }
    }

    fn line_at(&self, target: u64) -> Result<u64> {
        let line_end = self.input.line_end.clone().unwrap_or_default();
        let (mut window, mut line) = (Self::open(&self.file, 0..u64::MAX, &self.input)?, 1);
        loop {
            window.fill()?;
            let before = target.saturating_sub(window.position) as usize;
            let arrives = before <= window.buffer.len() || window.exhausted;
            let length = match arrives {
                true => before.min(window.buffer.len()),
                false => window.passable(&line_end),
            };
            let mut text = &window.buffer[..length];
            while let Some((_, length)) = line_end.first_line(text, false) {
                (text, line) = (&text[length..], line + 1);
            }
            if arrives {
                return Ok(line);
            }
            window.advance(length);
        }
    }

    pub fn take_bytes_read(&self) -> u64 {
        self.bytes_read.swap(0, Ordering::Relaxed)
    }

    /// Empties a builder of structs into a batch.
    pub fn batch(&self, rows: &mut Builder) -> Result<Rows> {
        let count = rows.rows();
        let columns = rows.finish()?.as_struct().columns().to_vec();
        Ok(Rows { columns, count, bytes: self.take_bytes_read(), held: self.buffer.capacity() })
    }
}

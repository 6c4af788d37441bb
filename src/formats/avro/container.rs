//! The blocks of an Avro file. The library would take a file that is cut short for a whole one, cannot
//! start in the middle, and never returns from a block that has more rows than it says. So it is given
//! only rows that were found and unpacked here.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use arrow_avro::compression::CODEC_METADATA_KEY;
use arrow_avro::schema::SCHEMA_METADATA_KEY;
use foldhash::HashMap;
use memchr::memmem;

use crate::error::Result;
use crate::formats::text_file::read_error;
use crate::storage::InputFile;

const MAGIC: &[u8] = b"Obj\x01";
/// What ends the header and each block.
type Marker = [u8; 16];
const MARKER_BYTES: u64 = size_of::<Marker>() as u64;
/// How much of a remote file is asked for ahead, to find its header.
const HEADER_BYTES: u64 = 64 << 10;

/// Counts the bytes that it gives.
struct Input {
    bytes: BufReader<Box<dyn Read + Send>>,
    position: u64,
    file_size: u64,
}

impl Input {
    /// It may be read past the range's end.
    fn open(file: &InputFile, range: Range<u64>) -> Result<Self> {
        let position = range.start;
        Ok(Self { bytes: BufReader::new(file.stream(range)?), position, file_size: file.size() })
    }

    fn take(&mut self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if count > self.file_size.saturating_sub(self.position)
            || self.bytes.by_ref().take(count).read_to_end(&mut bytes)? as u64 != count
        {
            return Err(io::Error::other("it is cut short"));
        }
        self.position += count;
        Ok(bytes)
    }

    fn number(&mut self) -> io::Result<i64> {
        let mut zigzag = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.take(1)?[0];
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
        Err(io::Error::other("a number has too many bytes"))
    }

    fn text(&mut self) -> io::Result<String> {
        let length = self.number()?;
        Ok(String::from_utf8_lossy(&self.take(length as u64)?).into_owned())
    }

    /// Moves past the next marker that ends before `end`, or else to there.
    fn pass_marker(&mut self, marker: &Marker, end: u64) -> io::Result<()> {
        let mut seen = Vec::new();
        while self.position < end {
            seen.drain(..seen.len().saturating_sub(marker.len() - 1));
            let kept = seen.len();
            seen.extend_from_slice(self.bytes.fill_buf()?);
            let found = memmem::find(&seen, marker).map(|at| at + marker.len());
            self.take((found.unwrap_or(seen.len()) - kept).max(1) as u64)?;
            if found.is_some() {
                break;
            }
        }
        Ok(())
    }
}

pub struct Header {
    notes: HashMap<String, String>,
    marker: Marker,
    length: u64,
}

impl Header {
    pub fn of(file: &InputFile) -> Result<Self> {
        Self::read(&mut Input::open(file, 0..HEADER_BYTES.min(file.size()))?, file)
    }

    fn read(input: &mut Input, file: &InputFile) -> Result<Self> {
        let mut read = || {
            if file.size() < MAGIC.len() as u64 || input.take(MAGIC.len() as u64)? != MAGIC {
                return Err(io::Error::other("it is not an Avro file"));
            }
            let mut notes = HashMap::default();
            while let count = input.number()?
                && count != 0
            {
                // A negative count is followed by the size of its entries.
                if count < 0 {
                    input.number()?;
                }
                for _ in 0..count.unsigned_abs() {
                    notes.insert(input.text()?, input.text()?);
                }
            }
            let marker = input.take(MARKER_BYTES)?.try_into().unwrap_or_default();
            Ok(Self { notes, marker, length: input.position })
        };
        read().map_err(|error| read_error(file, error))
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        self.notes.get(key).map(String::as_str)
    }
}

/// A file of one block. It claims twice as many rows as it should have, so that a reader that takes
/// `count` at a time finds either its end or an error after the first batch.
pub fn file_of_rows(schema: &str, rows: &[u8], count: usize) -> Vec<u8> {
    let marker = Marker::default();
    let mut bytes = header_bytes(&[(SCHEMA_METADATA_KEY, schema)], &marker);
    push_count(&mut bytes, count.saturating_mul(2));
    push_count(&mut bytes, rows.len());
    bytes.extend_from_slice(rows);
    bytes.extend_from_slice(&marker);
    bytes
}

fn unpack(codec: &str, block: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut plain: Box<dyn Read> = match codec {
        "null" => Box::new(block),
        "deflate" => Box::new(flate2::bufread::DeflateDecoder::new(block)),
        "bzip2" => Box::new(bzip2::bufread::BzDecoder::new(block)),
        "xz" => Box::new(liblzma::bufread::XzDecoder::new(block)),
        "zstandard" => Box::new(zstd::Decoder::with_buffer(block)?),
        "snappy" => {
            let (packed, checksum) = block.split_last_chunk().unwrap_or((block, &[0; 4]));
            let rows = snap::raw::Decoder::new().decompress_vec(packed)?;
            if crc32fast::hash(&rows) != u32::from_be_bytes(*checksum) {
                return Err(io::Error::other("a block does not match its checksum"));
            }
            Box::new(io::Cursor::new(rows))
        }
        other => return Err(io::Error::other(format!("there is no codec '{other}'"))),
    };
    plain.read_to_end(out).map(drop)
}

pub fn header_bytes(notes: &[(&str, &str)], marker: &[u8]) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    push_count(&mut bytes, notes.len());
    for text in notes.iter().flat_map(|(key, value)| [key, value]) {
        push_count(&mut bytes, text.len());
        bytes.extend_from_slice(text.as_bytes());
    }
    push_count(&mut bytes, 0);
    bytes.extend_from_slice(marker);
    bytes
}

fn push_count(out: &mut Vec<u8>, count: usize) {
    let mut zigzag = count << 1;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

/// The blocks that start in a range.
pub struct Blocks {
    pub header: Header,
    file: InputFile,
    input: Input,
    end: u64,
}

impl Blocks {
    pub fn open(file: &InputFile, range: Range<u64>) -> Result<Self> {
        let mut input = Input::open(file, range.start.saturating_sub(MARKER_BYTES)..range.end)?;
        let header = match input.position {
            0 => Header::read(&mut input, file)?,
            _ => Header::of(file)?,
        };
        let passed = match range.start <= header.length {
            true => input.take(header.length - input.position).map(drop),
            false => input.pass_marker(&header.marker, range.end),
        };
        passed.map_err(|error| read_error(file, error))?;
        Ok(Self { header, file: file.clone(), input, end: range.end })
    }

    pub fn position(&self) -> u64 {
        self.input.position
    }

    pub fn is_done(&self) -> bool {
        self.input.position >= self.end
    }

    /// Appends the rows of the next block, and gives their number.
    pub fn append_next(&mut self, out: &mut Vec<u8>) -> Result<usize> {
        let mut read = || {
            let (rows, length) = (self.input.number()?, self.input.number()?);
            let block = self.input.take((length as u64).saturating_add(MARKER_BYTES))?;
            let (Ok(rows), Some(block)) =
                (rows.try_into(), block.strip_suffix(&self.header.marker))
            else {
                return Err(io::Error::other("a block does not end where it says"));
            };
            unpack(self.header.note(CODEC_METADATA_KEY).unwrap_or("null"), block, out)
                .map(|()| rows)
        };
        read().map_err(|error| read_error(&self.file, error))
    }
}

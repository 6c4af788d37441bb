//! The bytes of one leaf in one row group.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::PageReader;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

use super::decompress::{Codec, Decompressed, SpareBuffers};
use super::malformed;
use crate::error::Error;
use crate::formats::parquet::footer::Footer;
use crate::formats::parquet::projection::Projection;
use crate::storage::LocalFile;

/// A read takes this much more than a page, which as a rule holds the next one's header.
const READ_AHEAD_BYTES: u64 = 4 << 10;
const LARGE_PAGE_BYTES: usize = 64 << 10;

/// A local file is read a page at a time, which leaves the bytes in the processor's cache and
/// those of unwanted pages on the disk. A remote chunk is fetched whole.
pub struct Chunk {
    pub footer: Arc<Footer>,
    buffers: Arc<SpareBuffers>,
    group: usize,
    leaf: usize,
    /// The bytes at hand, after their position in the file.
    buffer: Mutex<(u64, Bytes)>,
    file: Option<Arc<LocalFile>>,
    failure: OnceLock<Error>,
}

impl Chunk {
    pub fn local(of: &Projection, group: usize, leaf: usize, file: Arc<LocalFile>) -> Self {
        Self { file: Some(file), ..Self::fetched(of, group, leaf, Bytes::new()) }
    }

    pub fn fetched(of: &Projection, group: usize, leaf: usize, bytes: Bytes) -> Self {
        let (footer, buffers) = (of.footer.clone(), of.buffers.clone());
        let buffer = Mutex::new((footer.chunk_range(group, leaf).start, bytes));
        Self { footer, buffers, group, leaf, buffer, file: None, failure: OnceLock::new() }
    }

    pub fn row_group(&self) -> &RowGroupMetaData {
        self.footer.row_group(self.group)
    }

    pub fn rows(&self) -> u32 {
        self.row_group().num_rows() as u32
    }

    pub fn metadata(&self) -> &ColumnChunkMetaData {
        self.row_group().column(self.leaf)
    }

    /// With the type that the library is to read it as.
    pub fn leaf(&self) -> &ColumnDescriptor {
        &self.footer.arrow.parquet_schema().columns()[self.leaf]
    }

    pub fn pages(self: &Arc<Self>) -> Result<Box<dyn PageReader>> {
        let (bytes, rows) = (Arc::new(ChunkBytes(self.clone())), self.rows() as usize);
        let codec = match self.metadata().compression() {
            Compression::SNAPPY => Codec::Snappy(self.buffers.clone()),
            Compression::LZ4 if self.footer.frames_lz4_as_hadoop() => Codec::HadoopLz4,
            _ => {
                return Ok(Box::new(SerializedPageReader::new(
                    bytes,
                    self.metadata(),
                    rows,
                    None,
                )?));
            }
        };
        let as_stored =
            self.metadata().clone().into_builder().set_compression(Compression::UNCOMPRESSED);
        let stored = Box::new(SerializedPageReader::new(bytes, &as_stored.build()?, rows, None)?);
        Ok(Box::new(Decompressed { stored, codec }))
    }

    /// Whether the footer lists an encoding that only the library decodes.
    pub fn has_rare_encoding(&self) -> bool {
        use Encoding::*;
        let rare =
            [DELTA_BINARY_PACKED, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT];
        self.metadata().encodings().any(|encoding| rare.contains(&encoding))
    }

    /// Why the disk failed, if it did. The library keeps only the text of such an error.
    pub fn failure(&self) -> Option<Error> {
        self.failure.get().cloned()
    }

    /// At least the bytes of a range, and perhaps some that follow.
    fn bytes_from(&self, range: Range<u64>) -> Result<Bytes> {
        let mut buffer = self.buffer.lock();
        if range.start < buffer.0 || range.end > buffer.0 + buffer.1.len() as u64 {
            let end = self.footer.chunk_range(self.group, self.leaf).end;
            let file = self.file.as_ref().filter(|_| range.end <= end);
            let file = file.ok_or_else(|| malformed("a page runs past the end of its column"))?;
            let bytes = file.read(range.start..end.min(range.end + READ_AHEAD_BYTES));
            let failed = |error| malformed(&self.failure.get_or_init(|| error).to_string());
            *buffer = (range.start, bytes.map_err(failed)?);
        }
        Ok(buffer.1.slice((range.start - buffer.0) as usize..))
    }
}

struct ChunkBytes(Arc<Chunk>);

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.0.footer.chunk_range(self.0.group, self.0.leaf).end
    }
}

impl ChunkReader for ChunkBytes {
    type T = HeaderBytes;

    fn get_read(&self, start: u64) -> Result<HeaderBytes> {
        Ok(HeaderBytes { chunk: self.0.clone(), bytes: Bytes::new(), end: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let end = start + length as u64;
        let bytes = self.0.bytes_from(start..end)?;
        // A large page's bytes are then freed as soon as it is decompressed.
        if self.0.file.is_some() && length > LARGE_PAGE_BYTES {
            *self.0.buffer.lock() = (end, Bytes::copy_from_slice(&bytes[length..]));
        }
        Ok(bytes.slice(..length))
    }
}

/// A header's length is known only once it has been read.
struct HeaderBytes {
    chunk: Arc<Chunk>,
    bytes: Bytes,
    /// The position that follows `bytes`.
    end: u64,
}

impl Read for HeaderBytes {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.bytes.is_empty() {
            self.bytes = self.chunk.bytes_from(self.end..self.end + 1).map_err(io::Error::other)?;
            self.end += self.bytes.len() as u64;
        }
        (&mut self.bytes).reader().read(out)
    }
}

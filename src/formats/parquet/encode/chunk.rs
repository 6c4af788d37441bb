//! The finished pages of a chunk, and what the footer and the page index say of them.

use std::collections::VecDeque;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use parquet::basic::{Encoding, PageType, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnIndexBuilder, OffsetIndexBuilder, PageEncodingStats,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::{SerializedPageWriter, SerializedRowGroupWriter, TrackedWrite};

use super::Leaf;
use super::bounds::Bounds;

/// More than a header without statistics takes.
const HEADER_BYTES: usize = 64;

pub struct PageSummary {
    pub rows: usize,
    pub nulls: usize,
    /// The length of its strings or binary values, before any encoding.
    pub text_bytes: usize,
    pub bounds: Bounds,
}

struct StoredPage {
    /// With its header.
    bytes: Bytes,
    plain_bytes: usize,
    values: u32,
    kind: (PageType, Encoding),
}

impl StoredPage {
    fn new(page: Page, plain_bytes: usize) -> Result<Self> {
        let (values, kind) = (page.num_values(), (page.page_type(), page.encoding()));
        let mut out = TrackedWrite::new(Vec::with_capacity(HEADER_BYTES + page.buffer().len()));
        let page = CompressedPage::new(page, plain_bytes);
        let plain_bytes = SerializedPageWriter::new(&mut out).write_page(page)?.uncompressed_size;
        Ok(Self { bytes: out.into_inner()?.into(), plain_bytes, values, kind })
    }
}

#[derive(Default)]
pub struct Chunk {
    dictionary: Option<StoredPage>,
    pages: Vec<(StoredPage, PageSummary)>,
    bytes: usize,
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn push(&mut self, page: Page, plain_bytes: usize, summary: PageSummary) -> Result<()> {
        let page = StoredPage::new(page, plain_bytes)?;
        self.bytes += page.bytes.len();
        self.pages.push((page, summary));
        Ok(())
    }

    pub fn needs_dictionary(&self) -> bool {
        self.pages.iter().any(|(page, _)| page.kind.1 == Encoding::RLE_DICTIONARY)
    }

    pub fn set_dictionary(&mut self, page: Page, plain_bytes: usize) -> Result<()> {
        self.bytes += self.dictionary.insert(StoredPage::new(page, plain_bytes)?).bytes.len();
        Ok(())
    }

    pub fn append_to(
        self,
        group: &mut SerializedRowGroupWriter<Vec<u8>>,
        leaf: &Leaf,
    ) -> Result<()> {
        let closed = ColumnCloseResult {
            bytes_written: self.bytes as u64,
            rows_written: self.total(|summary| summary.rows) as u64,
            metadata: self.metadata(leaf)?,
            bloom_filter: None,
            column_index: if leaf.has_page_index { self.column_index(leaf)? } else { None },
            offset_index: leaf.has_page_index.then(|| self.offset_index()),
        };
        group.append_column(&self, closed)
    }

    fn all_pages(&self) -> impl Iterator<Item = &StoredPage> {
        self.dictionary.iter().chain(self.pages.iter().map(|(page, _)| page))
    }

    fn total(&self, of: fn(&PageSummary) -> usize) -> usize {
        self.pages.iter().map(|(_, summary)| of(summary)).sum()
    }

    fn data_offset(&self) -> i64 {
        self.dictionary.as_ref().map_or(0, |page| page.bytes.len() as i64)
    }

    fn metadata(&self, leaf: &Leaf) -> Result<ColumnChunkMetaData> {
        let kinds: Vec<_> = self.all_pages().map(|page| page.kind).collect();
        let counts = kinds.chunk_by(|a, b| a == b).map(|alike| PageEncodingStats {
            page_type: alike[0].0,
            encoding: alike[0].1,
            count: alike.len() as i32,
        });
        let physical = leaf.stored.physical_type();
        let text_bytes = self.total(|summary| summary.text_bytes) as i64;
        let mut builder = ColumnChunkMetaData::builder(leaf.stored.clone())
            .set_compression(leaf.codec.compression())
            .set_encodings(kinds.iter().map(|kind| kind.1).chain([Encoding::RLE]).collect())
            .set_page_encoding_stats(counts.collect())
            .set_total_compressed_size(self.bytes as i64)
            .set_total_uncompressed_size(self.all_pages().map(|it| it.plain_bytes as i64).sum())
            .set_num_values(self.pages.iter().map(|(page, _)| i64::from(page.values)).sum())
            .set_dictionary_page_offset(self.dictionary.as_ref().map(|_| 0))
            .set_data_page_offset(self.data_offset())
            .set_unencoded_byte_array_data_bytes(
                (physical == Physical::BYTE_ARRAY).then_some(text_bytes),
            );
        if leaf.has_statistics {
            let each = self.pages.iter().map(|(_, summary)| summary.bounds.clone());
            let bounds = each.fold(Bounds::Empty, |all, page| all.union(page, physical));
            let nulls = self.total(|summary| summary.nulls) as u64;
            builder = builder.set_statistics(bounds.statistics(physical, nulls));
        }
        builder.build()
    }

    fn column_index(&self, leaf: &Leaf) -> Result<Option<ColumnIndexMetaData>> {
        let mut index = ColumnIndexBuilder::new(leaf.stored.physical_type());
        for (_, PageSummary { nulls, bounds, .. }) in &self.pages {
            match bounds {
                Bounds::Unknown => return Ok(None),
                Bounds::Empty => index.append(true, Vec::new(), Vec::new(), *nulls as i64),
                Bounds::Known(least, greatest) => {
                    index.append(false, least.bytes.clone(), greatest.bytes.clone(), *nulls as i64)
                }
            }
        }
        index.build().map(Some)
    }

    fn offset_index(&self) -> OffsetIndexMetaData {
        let (mut index, mut offset) = (OffsetIndexBuilder::new(), self.data_offset());
        for (page, summary) in &self.pages {
            index.append_row_count(summary.rows as i64);
            index.append_offset_and_size(offset, page.bytes.len() as i32);
            offset += page.bytes.len() as i64;
        }
        index.build()
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.bytes as u64
    }
}

/// The library takes a chunk by reading it once, from its start.
impl ChunkReader for Chunk {
    type T = PageBytes;

    fn get_read(&self, start: u64) -> Result<PageBytes> {
        let mut bytes = PageBytes(self.all_pages().map(|page| page.bytes.clone()).collect());
        io::copy(&mut bytes.by_ref().take(start), &mut io::sink())?;
        Ok(bytes)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes).map_err(ParquetError::from)?;
        Ok(bytes.into())
    }
}

pub struct PageBytes(VecDeque<Bytes>);

impl Read for PageBytes {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.pop_front_if(|page| page.is_empty());
        self.0.front_mut().map_or(Ok(0), |page| page.reader().read(out))
    }
}

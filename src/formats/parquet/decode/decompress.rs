//! Decompressing the pages of two codecs. For Snappy, the library clears a new buffer for each page,
//! which adds a tenth to the time. Of Hadoop's LZ4, it reads only pages that have a single part.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;

use super::malformed;
use crate::formats::hadoop_blocks;

/// Three bytes stand for 64 at most in Snappy, and one for 255 in LZ4.
const MOST_SNAPPY_GROWTH: usize = 22;
const MOST_LZ4_GROWTH: usize = 255;
const MOST_SPARE_BYTES: usize = 8 << 20;
const MOST_SPARE_BUFFERS: usize = 16;

/// The buffers of pages that are no longer needed, the latest last.
#[derive(Default)]
pub struct SpareBuffers(Mutex<Vec<Vec<u8>>>);

impl SpareBuffers {
    fn lend(self: &Arc<Self>, length: usize) -> Lent {
        let mut spare = self.0.lock();
        let suited = spare.iter().rposition(|it| (length..=2 * length).contains(&it.capacity()));
        let mut bytes =
            suited.map_or_else(|| Vec::with_capacity(length + length / 16), |at| spare.remove(at));
        bytes.resize(length, 0);
        Lent { bytes, lender: self.clone() }
    }
}

struct Lent {
    bytes: Vec<u8>,
    lender: Arc<SpareBuffers>,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let mut spare = self.lender.0.lock();
        spare.push(std::mem::take(&mut self.bytes));
        while spare.len() > MOST_SPARE_BUFFERS
            || spare.iter().map(Vec::capacity).sum::<usize>() > MOST_SPARE_BYTES
        {
            spare.remove(0);
        }
    }
}

pub enum Codec {
    Snappy(Arc<SpareBuffers>),
    HadoopLz4,
}

pub struct Decompressed {
    /// It takes the pages for uncompressed ones.
    pub stored: Box<dyn PageReader>,
    pub codec: Codec,
}

fn from_snappy(levels: &[u8], compressed: &[u8], buffers: &Arc<SpareBuffers>) -> Result<Bytes> {
    let length = snap::raw::decompress_len(compressed)?;
    if length > compressed.len() * MOST_SNAPPY_GROWTH {
        return Err(malformed("a page is too short for the size that it claims"));
    }
    let mut buffer = buffers.lend(levels.len() + length);
    let (start, rest) = buffer.bytes.split_at_mut(levels.len());
    start.copy_from_slice(levels);
    snap::raw::Decoder::new().decompress(compressed, rest)?;
    Ok(Bytes::from_owner(buffer))
}

fn from_hadoop_lz4(levels: &[u8], mut compressed: &[u8]) -> Result<Bytes> {
    let (mut page, most) = (levels.to_vec(), compressed.len() * MOST_LZ4_GROWTH);
    while hadoop_blocks::read_next(&mut compressed, hadoop_blocks::expand_lz4, most, &mut page)? {}
    Ok(page.into())
}

impl Decompressed {
    /// A page whose first `plain` bytes are not compressed.
    fn decompress(&self, page: &Bytes, plain: usize) -> Result<Bytes> {
        let (levels, compressed) = page
            .split_at_checked(plain)
            .ok_or_else(|| malformed("a page is shorter than its levels"))?;
        match &self.codec {
            _ if compressed.is_empty() => Ok(page.clone()),
            Codec::Snappy(buffers) => from_snappy(levels, compressed, buffers),
            Codec::HadoopLz4 => from_hadoop_lz4(levels, compressed),
        }
    }
}

impl PageReader for Decompressed {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.stored.get_next_page()?;
        match &mut page {
            None | Some(Page::DataPageV2 { is_compressed: false, .. }) => {}
            Some(Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                let levels = *def_levels_byte_len as usize + *rep_levels_byte_len as usize;
                *buf = self.decompress(buf, levels)?;
            }
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => {
                *buf = self.decompress(buf, 0)?;
            }
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.stored.at_record_boundary()
    }
}

impl Iterator for Decompressed {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

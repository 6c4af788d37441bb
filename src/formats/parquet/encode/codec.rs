//! Compressing pages.

use std::io::{self, Write};

use bytes::Bytes;
use parquet::basic::Compression;

use super::PAGE_BYTES;
use super::runs::push_varint;
use crate::error::{Error, Result};
use crate::formats::{hadoop_blocks, unknown_codec};
use crate::values::sizes::check_bytes;

/// So much of a page is compressed to see whether that pays. It does if it saves an eighth.
const SAMPLE_BYTES: usize = 16 << 10;
/// The quickest levels that still compress well.
const ZSTD_LEVEL: i32 = 1;
const BROTLI_QUALITY: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    None,
    Snappy,
    Gzip,
    Zstd,
    Brotli,
    HadoopLz4,
    RawLz4,
}

impl Codec {
    /// The codec, and what it adds to a file's name.
    pub fn parse(name: &str) -> Result<(Self, &'static str)> {
        Ok(match name.to_lowercase().as_str() {
            "none" | "uncompressed" => (Self::None, ""),
            "snappy" => (Self::Snappy, ".snappy"),
            "gzip" => (Self::Gzip, ".gz"),
            "zstd" => (Self::Zstd, ".zstd"),
            "brotli" => (Self::Brotli, ".br"),
            "lz4" => (Self::HadoopLz4, ".lz4hadoop"),
            "lz4_raw" => (Self::RawLz4, ".lz4raw"),
            _ => {
                return Err(unknown_codec(
                    name,
                    "none, snappy, gzip, zstd, brotli, lz4 and lz4_raw",
                ));
            }
        })
    }

    pub(super) fn compression(self) -> Compression {
        match self {
            Self::None => Compression::UNCOMPRESSED,
            Self::Snappy => Compression::SNAPPY,
            Self::Gzip => Compression::GZIP(Default::default()),
            Self::Zstd => Compression::ZSTD(Default::default()),
            Self::Brotli => Compression::BROTLI(Default::default()),
            Self::HadoopLz4 => Compression::LZ4,
            Self::RawLz4 => Compression::LZ4_RAW,
        }
    }
}

/// What all the leaves of a file compress their pages with.
pub struct Compressor {
    codec: Codec,
    /// Room for a page before it is compressed, and after.
    plain: Vec<u8>,
    compressed: Vec<u8>,
    snappy: snap::raw::Encoder,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Compressor {
    pub fn new(codec: Codec) -> Self {
        let (plain, compressed) = Default::default();
        Self { codec, plain, compressed, snappy: snap::raw::Encoder::new(), zstd: None }
    }

    /// For the next call of [`Self::compress`].
    pub(super) fn empty_buffer(&mut self) -> Vec<u8> {
        self.plain.clear();
        std::mem::take(&mut self.plain)
    }

    /// `shrinks` is whether Snappy pays for pages like this one, and is filled in if not known.
    pub(super) fn compress(&mut self, page: Vec<u8>, shrinks: &mut Option<bool>) -> Result<Bytes> {
        check_bytes(page.len())?;
        let compressed = self.compressed(&page, shrinks).map_err(Error::internal)?;
        match page.capacity() <= 2 * PAGE_BYTES {
            true => self.plain = page,
            false => self.compressed = Vec::new(),
        }
        Ok(compressed.into())
    }

    fn compressed(&mut self, page: &[u8], shrinks: &mut Option<bool>) -> io::Result<Vec<u8>> {
        Ok(match self.codec {
            Codec::None => page.to_vec(),
            Codec::Snappy => {
                if shrinks.is_none() && page.len() > 4 * SAMPLE_BYTES {
                    let sample = self.snappy(&page[page.len() / 2..][..SAMPLE_BYTES])?;
                    *shrinks = Some(sample.len() < SAMPLE_BYTES / 8 * 7);
                }
                match shrinks {
                    Some(false) => snappy_literal(page),
                    _ => self.snappy(page)?.to_vec(),
                }
            }
            Codec::Gzip => {
                let mut out = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                out.write_all(page).and_then(|()| out.finish())?
            }
            Codec::Zstd => match &mut self.zstd {
                Some(zstd) => zstd.compress(page)?,
                none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?).compress(page)?,
            },
            Codec::Brotli => {
                let (mut rest, mut out) = (page, Vec::new());
                let params = brotli::enc::BrotliEncoderParams {
                    quality: BROTLI_QUALITY,
                    ..Default::default()
                };
                brotli::BrotliCompress(&mut rest, &mut out, &params)?;
                out
            }
            Codec::HadoopLz4 => {
                let mut out = Vec::new();
                hadoop_blocks::write(page, hadoop_blocks::compress_lz4, &mut out)?;
                out
            }
            Codec::RawLz4 => lz4_flex::block::compress(page),
        })
    }

    fn snappy(&mut self, bytes: &[u8]) -> io::Result<&[u8]> {
        let room = snap::raw::max_compress_len(bytes.len()).max(self.compressed.len());
        self.compressed.resize(room, 0);
        let length = self.snappy.compress(bytes, &mut self.compressed)?;
        Ok(&self.compressed[..length])
    }
}

/// The bytes as they are, in Snappy's format. Hashes and random numbers are written and read several
/// times as fast in this way, and are hardly larger.
fn snappy_literal(bytes: &[u8]) -> Vec<u8> {
    /// Snappy's own compressor makes no longer literal.
    const BLOCK_BYTES: usize = 1 << 16;
    /// The tag of a literal whose length, less one, follows in two bytes.
    const LITERAL: u8 = 61 << 2;
    let mut out = Vec::with_capacity(snap::raw::max_compress_len(bytes.len()));
    push_varint(&mut out, bytes.len());
    for block in bytes.chunks(BLOCK_BYTES) {
        out.push(LITERAL);
        out.extend_from_slice(&((block.len() - 1) as u16).to_le_bytes());
        out.extend_from_slice(block);
    }
    out
}

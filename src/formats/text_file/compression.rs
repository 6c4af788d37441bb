//! Compression of whole text files, with Hadoop's codecs and suffixes.

use std::io::{self, Write};

use arrow::array::RecordBatch;

use crate::error::{Error, Result};
use crate::formats::hadoop_blocks;
use crate::formats::{Encoder, unknown_codec};
use crate::settings::{Options, Settings};

const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";

#[derive(Clone, Copy, Debug)]
pub enum Codec {
    Gzip,
    Deflate,
    Bzip2,
    Zstd,
    Snappy,
    Lz4,
}

impl Codec {
    /// Takes a short name or a Hadoop class, from the options or else from Hadoop's settings.
    pub fn for_writing(options: &Options, settings: &Settings) -> Result<Option<Self>> {
        let hadoop = settings.hadoop(options);
        let compresses = hadoop.flag(COMPRESS, hadoop.flag("mapred.output.compress", false)?)?;
        let default = match hadoop.text(CODEC).or(hadoop.text("mapred.output.compression.codec")) {
            _ if !compresses => "none",
            codec => codec.unwrap_or("deflate"),
        };
        let name = options.get("compression").or(options.get("codec")).unwrap_or(default);
        let lower = name.to_lowercase();
        Ok(Some(
            match lower
                .trim_start_matches("org.apache.hadoop.io.compress.")
                .trim_end_matches("codec")
            {
                "none" | "uncompressed" => return Ok(None),
                "gzip" => Self::Gzip,
                "deflate" | "default" => Self::Deflate,
                "bzip2" => Self::Bzip2,
                "zstd" | "zstandard" => Self::Zstd,
                "snappy" => Self::Snappy,
                "lz4" => Self::Lz4,
                _ => {
                    return Err(unknown_codec(
                        name,
                        "none, gzip, deflate, bzip2, zstd, snappy and lz4",
                    ));
                }
            },
        ))
    }

    pub fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Deflate => ".deflate",
            Self::Bzip2 => ".bz2",
            Self::Zstd => ".zst",
            Self::Snappy => ".snappy",
            Self::Lz4 => ".lz4",
        }
    }

    pub fn around(self, inner: Box<dyn Encoder>) -> Result<Box<dyn Encoder>> {
        let stream = match self {
            Self::Gzip => Stream::Gzip(flate2::write::GzEncoder::new(
                Vec::new(),
                flate2::Compression::default(),
            )),
            Self::Deflate => Stream::Deflate(flate2::write::ZlibEncoder::new(
                Vec::new(),
                flate2::Compression::default(),
            )),
            Self::Bzip2 => {
                Stream::Bzip2(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best()))
            }
            Self::Zstd => Stream::Zstd(zstd::Encoder::new(Vec::new(), 0).map_err(Error::internal)?),
            Self::Snappy => {
                Stream::Blocks(|block| Ok(snap::raw::Encoder::new().compress_vec(block)?))
            }
            Self::Lz4 => Stream::Blocks(hadoop_blocks::compress_lz4),
        };
        Ok(Box::new(Compressed { inner, stream, plain: Vec::new() }))
    }
}

enum Stream {
    Gzip(flate2::write::GzEncoder<Vec<u8>>),
    Deflate(flate2::write::ZlibEncoder<Vec<u8>>),
    Bzip2(bzip2::write::BzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
    Blocks(hadoop_blocks::Compress),
}

impl Stream {
    fn push(&mut self, plain: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Self::Gzip(stream) => stream.write_all(plain).map(|()| out.append(stream.get_mut())),
            Self::Deflate(stream) => stream.write_all(plain).map(|()| out.append(stream.get_mut())),
            Self::Bzip2(stream) => stream.write_all(plain).map(|()| out.append(stream.get_mut())),
            Self::Zstd(stream) => stream.write_all(plain).map(|()| out.append(stream.get_mut())),
            Self::Blocks(compress) => hadoop_blocks::write(plain, *compress, out),
        }
    }

    fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(stream) => stream.finish(),
            Self::Deflate(stream) => stream.finish(),
            Self::Bzip2(stream) => stream.finish(),
            Self::Zstd(stream) => stream.finish(),
            Self::Blocks(_) => Ok(Vec::new()),
        }
    }
}

struct Compressed {
    inner: Box<dyn Encoder>,
    stream: Stream,
    plain: Vec<u8>,
}

impl Encoder for Compressed {
    fn encode(&mut self, batch: &RecordBatch, out: &mut Vec<u8>) -> Result<()> {
        self.inner.encode(batch, &mut self.plain)?;
        self.stream.push(&self.plain, out).map_err(Error::internal)?;
        self.plain.clear();
        Ok(())
    }

    fn buffered(&self) -> usize {
        self.plain.capacity()
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> Result<()> {
        let Self { inner, mut stream, mut plain } = *self;
        inner.finish(&mut plain)?;
        stream.push(&plain, out).map_err(Error::internal)?;
        out.append(&mut stream.finish().map_err(Error::internal)?);
        Ok(())
    }
}

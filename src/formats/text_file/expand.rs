//! Decompression. A file's first bytes say what it holds, and its suffix does where they cannot.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use super::compression::Codec;
use super::decode::{BLOCK_BYTES, Blocks};
use crate::error::{Error, Result};
use crate::formats::hadoop_blocks;
use crate::storage::InputFile;

/// Enough to reach the signature of a tar archive.
pub const HEAD_BYTES: u64 = 263;
/// A file may have been compressed again on its way, but not without end.
const MAX_LAYERS: usize = 3;

type Reader = Box<dyn Read + Send>;

/// What a file is expected to hold once it is decompressed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Text,
    /// Any bytes, so only a suffix says that the file is compressed.
    Bytes,
}

#[derive(Clone, Copy)]
enum Packing {
    Hadoop(Codec),
    /// What the `lz4` and `snzip` commands write.
    Lz4Frames,
    SnappyFrames,
    /// Something that cannot be read as text, with its description.
    Foreign(&'static str),
}

impl Packing {
    /// No text starts like any of these.
    fn of_head(head: &[u8]) -> Option<Self> {
        const SIGNATURES: &[(&[u8], Packing)] = &[
            (b"\x1f\x8b", Packing::Hadoop(Codec::Gzip)),
            (b"\x78\x9c", Packing::Hadoop(Codec::Deflate)),
            (b"\x28\xb5\x2f\xfd", Packing::Hadoop(Codec::Zstd)),
            (b"\x50\x2a\x4d\x18", Packing::Hadoop(Codec::Zstd)),
            (b"\x04\x22\x4d\x18", Packing::Lz4Frames),
            (b"\xff\x06\0\0sNaPpY", Packing::SnappyFrames),
            (b"\x82SNAPPY\0", Packing::Foreign("in snappy-java's stream format")),
            (b"PK\x03\x04", Packing::Foreign("a zip archive or an Excel workbook")),
            (b"PK\x05\x06", Packing::Foreign("a zip archive")),
            (b"PK\x07\x08", Packing::Foreign("a zip archive")),
            (b"\xd0\xcf\x11\xe0\xa1\xb1", Packing::Foreign("an Excel workbook")),
            (b"7z\xbc\xaf\x27\x1c", Packing::Foreign("a 7z archive")),
            (b"Rar!\x1a\x07", Packing::Foreign("a RAR archive")),
            (b"\xfd7zXZ\0", Packing::Foreign("compressed with xz")),
            (b"\x5d\0\0\x80\0", Packing::Foreign("compressed with lzma")),
            (b"\x89LZO\0", Packing::Foreign("compressed with lzo")),
            (b"\x1f\x9d", Packing::Foreign("compressed with Unix's compress")),
            (b"PAR1\x15", Packing::Foreign("a Parquet file")),
            (b"ARROW1\0\0", Packing::Foreign("an Arrow file")),
            (b"SEQ\x06", Packing::Foreign("a Hadoop sequence file")),
        ];
        // POSIX's signature, and GNU's after the end of a name.
        let is_tar = head.get(257..263) == Some(b"ustar\0".as_slice())
            || head.get(256..263) == Some(b"\0ustar ".as_slice());
        match head {
            [b'B', b'Z', b'h', b'1'..=b'9', block @ ..]
                if block.starts_with(b"1AY&SY") || block.starts_with(b"\x17rE8P\x90") =>
            {
                Some(Self::Hadoop(Codec::Bzip2))
            }
            [b'O', b'b', b'j', 1, 2..=8, ..] => Some(Self::Foreign("an Avro file")),
            _ if is_tar => Some(Self::Foreign("a tar archive")),
            _ => SIGNATURES.iter().find(|(start, _)| head.starts_with(start)).map(|known| known.1),
        }
    }

    fn of_name(path: &str) -> Option<Self> {
        let suffix = path.rsplit_once('.')?.1.to_lowercase();
        Some(match suffix.as_str() {
            "gz" | "gzip" => Self::Hadoop(Codec::Gzip),
            "deflate" => Self::Hadoop(Codec::Deflate),
            "bz2" => Self::Hadoop(Codec::Bzip2),
            "zst" | "zstd" => Self::Hadoop(Codec::Zstd),
            "snappy" => Self::Hadoop(Codec::Snappy),
            "lz4" => Self::Hadoop(Codec::Lz4),
            "lzo" | "lzo_deflate" => Self::Foreign("compressed with lzo"),
            "lzma" => Self::Foreign("compressed with lzma"),
            "orc" => Self::Foreign("an ORC file"),
            _ => return None,
        })
    }

    fn expand(self, input: Reader) -> io::Result<Reader> {
        let (codec, plain): (_, Reader) = match self {
            Self::Hadoop(codec) => (codec, expand_codec(codec, input)?),
            Self::Lz4Frames => {
                let open = |input| lz4_flex::frame::FrameDecoder::new(MustContinue(input));
                (Codec::Lz4, every_stream(input, open, |frame| frame.into_inner().0))
            }
            Self::SnappyFrames => (Codec::Snappy, Box::new(snap::read::FrameDecoder::new(input))),
            Self::Foreign(what) => {
                return Err(io::Error::other(format!(
                    "it is {what}. Text can be read plain, or compressed with gzip, deflate, \
                     bzip2, zstd, snappy or lz4"
                )));
            }
        };
        Ok(Box::new(Expanding { codec, plain }))
    }
}

/// Whether the file's name shows that its bytes are not its text.
pub fn is_named_as_packed(file: &InputFile) -> bool {
    Packing::of_name(file.path()).is_some()
}

pub fn starts_as_packed(head: &[u8]) -> bool {
    Packing::of_head(head).is_some()
}

/// Decompresses the bytes of a whole file, if they need it.
pub fn expanded(file: &InputFile, mut input: Reader, content: Content) -> io::Result<Reader> {
    let mut by_name = Packing::of_name(file.path());
    for _ in 0..=MAX_LAYERS {
        if content == Content::Bytes && by_name.is_none() {
            return Ok(input);
        }
        let mut head = Vec::new();
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let packing = Packing::of_head(&head).or(by_name.take()).filter(|_| !head.is_empty());
        input = Box::new(Cursor::new(head).chain(input));
        match packing {
            Some(packing) => input = packing.expand(input)?,
            None => return Ok(input),
        }
    }
    Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over")))
}

fn is_from_store(error: &io::Error) -> bool {
    error.raw_os_error().is_some() || error.get_ref().is_some_and(|cause| cause.is::<Error>())
}

/// Tells the store's failures from the decompressor's.
pub fn read_error(file: &InputFile, error: io::Error) -> Error {
    match error.downcast::<Error>() {
        Ok(ours) => ours,
        Err(error) if is_from_store(&error) => {
            Error::External(format!("Cannot read {file}: {error}"))
        }
        Err(error) => file.damaged(error),
    }
}

/// The whole of a file, decompressed, unless that is longer than `most`.
pub fn read_expanded(file: &InputFile, content: Content, most: u64) -> Result<Option<Vec<u8>>> {
    let (stored, mut bytes) = (file.stream(0..file.size())?, Vec::new());
    let read = expanded(file, stored, content)
        .and_then(|plain| plain.take(most + 1).read_to_end(&mut bytes));
    Ok((read.map_err(|error| read_error(file, error))? as u64 <= most).then_some(bytes))
}

fn expand_codec(codec: Codec, input: Reader) -> io::Result<Reader> {
    use flate2::bufread::ZlibDecoder;
    Ok(match codec {
        Codec::Gzip => Box::new(flate2::read::MultiGzDecoder::new(input)),
        Codec::Deflate => every_stream(input, ZlibDecoder::new, ZlibDecoder::into_inner),
        Codec::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(input)),
        Codec::Zstd => Box::new(zstd::Decoder::new(input)?),
        Codec::Snappy => every_block(input, |block, plain| {
            Ok(snap::raw::Decoder::new().decompress(block, plain)?)
        }),
        Codec::Lz4 => every_block(input, hadoop_blocks::expand_lz4),
    })
}

/// Files may be joined with `cat`, and some decoders stop after the first one.
fn every_stream<D: Read + Send + 'static>(
    input: Reader,
    open: fn(BufReader<Reader>) -> D,
    close: fn(D) -> BufReader<Reader>,
) -> Reader {
    let mut next = Some(open(BufReader::with_capacity(BLOCK_BYTES as usize, input)));
    Blocks::of(move |plain| {
        let Some(mut stream) = next.take() else {
            return Ok(false);
        };
        next = match stream.by_ref().take(BLOCK_BYTES).read_to_end(plain)? as u64 {
            BLOCK_BYTES => Some(stream),
            _ => {
                let mut input = close(stream);
                if input.fill_buf()?.is_empty() { None } else { Some(open(input)) }
            }
        };
        Ok(true)
    })
}

fn every_block(mut input: Reader, expand: hadoop_blocks::Expand) -> Reader {
    const MAX_BLOCK_BYTES: usize = 64 << 20;
    Blocks::of(move |plain| hadoop_blocks::read_next(&mut input, expand, MAX_BLOCK_BYTES, plain))
}

/// Fails at the end of its input, which LZ4's decoder would take for the end of a frame.
struct MustContinue(BufReader<Reader>);

impl Read for MustContinue {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out)? {
            0 if !out.is_empty() => Err(io::Error::other("a frame has no end")),
            count => Ok(count),
        }
    }
}

/// Names the codec in a decoder's errors.
struct Expanding {
    codec: Codec,
    plain: Reader,
}

impl Read for Expanding {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.plain.read(out).map_err(|error| {
            if is_from_store(&error) || error.kind() == io::ErrorKind::Interrupted {
                return error;
            }
            let codec = format!("{:?}", self.codec).to_lowercase();
            io::Error::other(format!("it is not whole and sound {codec} data ({error})"))
        })
    }
}

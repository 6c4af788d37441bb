//! Hadoop's framing for Snappy and LZ4. Each block is its plain length, and then compressed parts,
//! each after its own length.

use std::io::{self, Read};

/// Hadoop's readers refuse larger parts than their 256 KiB buffer.
const BLOCK_BYTES: usize = 128 << 10;

pub type Compress = fn(&[u8]) -> io::Result<Vec<u8>>;
/// Fills the start of a buffer, and gives how much.
pub type Expand = fn(&[u8], &mut [u8]) -> io::Result<usize>;

pub fn compress_lz4(plain: &[u8]) -> io::Result<Vec<u8>> {
    Ok(lz4_flex::block::compress(plain))
}

pub fn expand_lz4(part: &[u8], plain: &mut [u8]) -> io::Result<usize> {
    lz4_flex::block::decompress_into(part, plain).map_err(io::Error::other)
}

pub fn write(plain: &[u8], compress: Compress, out: &mut Vec<u8>) -> io::Result<()> {
    for block in plain.chunks(BLOCK_BYTES) {
        let compressed = compress(block)?;
        let lengths = [block.len(), compressed.len()].map(|length| (length as u32).to_be_bytes());
        out.extend_from_slice(lengths.as_flattened());
        out.extend_from_slice(&compressed);
    }
    Ok(())
}

/// Appends the next block, of `most` bytes at most. False at the end of the input.
pub fn read_next(
    input: &mut impl Read,
    expand: Expand,
    most: usize,
    plain: &mut Vec<u8>,
) -> io::Result<bool> {
    let length = |bytes: [u8; 4]| match u32::from_be_bytes(bytes) as usize {
        length if length <= most => Ok(length),
        _ => Err(io::Error::other("it does not have Hadoop's block format")),
    };
    let (mut header, mut filled) = ([0; 4], plain.len());
    if input.read(&mut header[..1])? == 0 {
        return Ok(false);
    }
    input.read_exact(&mut header[1..])?;
    plain.resize(filled + length(header)?, 0);
    while filled < plain.len() {
        input.read_exact(&mut header)?;
        let mut part = vec![0; length(header)?];
        input.read_exact(&mut part)?;
        filled += expand(&part, &mut plain[filled..])?;
    }
    Ok(true)
}

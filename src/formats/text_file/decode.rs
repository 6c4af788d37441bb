//! Bytes in any charset to UTF-8.

use std::io::{self, Cursor, Read};

use encoding_rs::{DecoderResult, Encoding};

use super::charset::{Charset, Kind};

pub const BLOCK_BYTES: u64 = 64 << 10;

/// Stands for bytes that the charset lacks. It is never UTF-8, so the reader stops at its line.
const INVALID: u8 = 0xff;

/// A reader of the blocks that a function makes, until it returns false.
pub struct Blocks<F> {
    make: F,
    block: Cursor<Vec<u8>>,
    has_more: bool,
}

impl<F: FnMut(&mut Vec<u8>) -> io::Result<bool> + Send + 'static> Blocks<F> {
    pub fn of(make: F) -> Box<dyn Read + Send> {
        Box::new(Self { make, block: Cursor::default(), has_more: true })
    }
}

impl<F: FnMut(&mut Vec<u8>) -> io::Result<bool>> Read for Blocks<F> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.has_more && self.block.position() == self.block.get_ref().len() as u64 {
            self.block.set_position(0);
            self.block.get_mut().clear();
            self.has_more = (self.make)(self.block.get_mut())?;
        }
        self.block.read(out)
    }
}

impl Charset {
    /// A whole file as UTF-8, and the length of its byte order mark, which overrides the charset.
    pub fn decode(
        &self,
        mut input: Box<dyn Read + Send>,
    ) -> io::Result<(Box<dyn Read + Send>, u64)> {
        let mut start = Vec::new();
        input.by_ref().take(4).read_to_end(&mut start)?;
        let (kind, mark) = match start[..] {
            [0xff, 0xfe, 0, 0] => (Kind::Utf32(u32::to_le_bytes), 4),
            [0, 0, 0xfe, 0xff] => (Kind::Utf32(u32::to_be_bytes), 4),
            _ => Encoding::for_bom(&start)
                .map_or((self.kind, 0), |(found, mark)| (Kind::Other(found), mark)),
        };
        let input = Box::new(Cursor::new(start.split_off(mark)).chain(input));
        let reader = match kind {
            Kind::Utf8 | Kind::UpTo('\x7f') => input,
            Kind::Other(encoding) if encoding == encoding_rs::UTF_8 => input,
            Kind::Other(encoding) => transcode(input, encoding),
            Kind::Utf16(bytes) if bytes(1) == [1, 0] => transcode(input, encoding_rs::UTF_16LE),
            Kind::Utf16(_) => transcode(input, encoding_rs::UTF_16BE),
            Kind::UpTo(_) => by_blocks(input, |bytes, out| {
                out.extend_from_slice(encoding_rs::mem::decode_latin1(bytes).as_bytes())
            }),
            Kind::Utf32(order) => by_blocks(input, move |bytes, out| {
                for unit in bytes.chunks(4) {
                    let point = unit.try_into().map(|unit| order(u32::from_be_bytes(unit)));
                    match point.ok().map(u32::from_be_bytes).and_then(char::from_u32) {
                        Some(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                        None => out.push(INVALID),
                    }
                }
            }),
        };
        Ok((reader, mark as u64))
    }
}

/// `convert` is given an empty block at the end.
fn by_blocks(
    mut input: Box<dyn Read + Send>,
    mut convert: impl FnMut(&[u8], &mut Vec<u8>) + Send + 'static,
) -> Box<dyn Read + Send> {
    let mut bytes = Vec::new();
    Blocks::of(move |out| {
        bytes.clear();
        input.by_ref().take(BLOCK_BYTES).read_to_end(&mut bytes)?;
        convert(&bytes, out);
        Ok(!bytes.is_empty())
    })
}

fn transcode(input: Box<dyn Read + Send>, encoding: &'static Encoding) -> Box<dyn Read + Send> {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    by_blocks(input, move |bytes, out| {
        out.resize(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0), 0);
        let (outcome, _, written) =
            decoder.decode_to_utf8_without_replacement(bytes, out, bytes.is_empty());
        out.truncate(written);
        out.extend((outcome != DecoderResult::InputEmpty).then_some(INVALID));
    })
}

//! What the text formats share: charsets, compression, and reading a part of a file in chunks of
//! whole lines.

mod charset;
mod compression;
mod decode;
mod expand;
mod window;
mod write;

use std::ops::Range;

pub use expand::{Content, expanded, read_error, read_expanded};
pub use window::{Chunk, Window};
pub use write::{Lines, TextOutput};

use super::source::even_ranges;
use crate::codecs::records::LineEnd;
use crate::error::{Error, Result};
use crate::settings::{Options, parse_size};
use crate::storage::InputFile;
use charset::Charset;

/// Our own option, which keeps an endless line from taking all memory.
const MAX_RECORD_SIZE: &str = "maxRecordSize";
/// Arrow's strings have 32-bit offsets.
const LARGEST_RECORD_BYTES: usize = 1 << 30;

/// How the bytes of an input file become text.
#[derive(Clone)]
pub struct TextInput {
    charset: Charset,
    /// `None` if lines mean nothing to the format.
    pub line_end: Option<LineEnd>,
    max_record_bytes: usize,
}

impl TextInput {
    pub fn new(options: &Options, by_lines: bool) -> Result<Self> {
        let line_end = Some(LineEnd::new(options)?).filter(|_| by_lines);
        let max_record_bytes =
            parse_size(MAX_RECORD_SIZE, options.text(MAX_RECORD_SIZE).unwrap_or("256m"))?;
        if max_record_bytes > LARGEST_RECORD_BYTES {
            return Err(Error::argument(format!(
                "The option {MAX_RECORD_SIZE} may be 1g at most."
            )));
        }
        Ok(Self { charset: Charset::from_options(options)?, line_end, max_record_bytes })
    }

    /// Ranges of about `bytes`, or just one if lines cannot be found from the middle of the file.
    /// A line belongs to the range that it starts in.
    pub async fn cut(&self, file: &InputFile, bytes: u64) -> Result<Vec<Range<u64>>> {
        // Nothing tells where an end such as `||` starts within `|||`.
        let has_plain_ends =
            |LineEnd(end): &LineEnd| end.as_ref().is_none_or(|end| end.len() == 1 || end == "\r\n");
        let can_cut = file.size() > bytes.max(2)
            && self.line_end.as_ref().is_some_and(has_plain_ends)
            && self.is_plain(file).await?;
        Ok(even_ranges(file.size(), if can_cut { bytes } else { u64::MAX }))
    }

    /// Whether the file's bytes are its UTF-8 text.
    pub async fn is_plain(&self, file: &InputFile) -> Result<bool> {
        if !self.charset.is_utf8() || expand::is_named_as_packed(file) {
            return Ok(false);
        }
        let file = file.clone();
        let head = 0..file.size().min(expand::HEAD_BYTES);
        let read = move || file.ranges(std::slice::from_ref(&head));
        let head = tokio::task::spawn_blocking(read).await??.concat();
        // The other byte order marks start with one of these.
        Ok(!matches!(head[..], [0 | 0xfe | 0xff, ..]) && !expand::starts_as_packed(&head))
    }
}

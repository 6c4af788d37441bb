//! Where lines end.

use memchr::{memchr2, memmem, memrchr2};

use crate::error::{Class, Result};
use crate::settings::Options;

/// The option `lineSep`. Without it, `\n`, `\r\n` and `\r` all end a line.
#[derive(Clone, Default)]
pub struct LineEnd(pub Option<String>);

impl LineEnd {
    pub fn new(options: &Options) -> Result<Self> {
        match options.get("lineSep") {
            Some("") => Err(Class::IllegalArgument
                .error("INVALID_LINE_SEPARATOR.EMPTY", "The option lineSep cannot be empty.")),
            given => Ok(Self(given.map(str::to_owned))),
        }
    }

    /// The length of the line end that `bytes` start with.
    #[inline]
    pub fn opening(&self, bytes: &[u8]) -> Option<usize> {
        match (&self.0, bytes) {
            (Some(end), _) => bytes.starts_with(end.as_bytes()).then_some(end.len()),
            (None, [b'\r', b'\n', ..]) => Some(2),
            (None, [b'\n' | b'\r', ..]) => Some(1),
            (None, _) => None,
        }
    }

    /// The length of the first line, without and with its end. Only the `last` text of a file
    /// may hold a line with no end.
    pub fn first_line(&self, bytes: &[u8], last: bool) -> Option<(usize, usize)> {
        let found = match &self.0 {
            Some(end) => memmem::find(bytes, end.as_bytes()),
            None => memchr2(b'\n', b'\r', bytes),
        };
        match found {
            Some(at) => Some((at, at + self.opening(&bytes[at..])?)),
            None => (last && !bytes.is_empty()).then_some((bytes.len(), bytes.len())),
        }
    }

    /// The length of the lines that are known to be whole. A final `\r` may await its `\n`.
    pub fn whole_lines(&self, bytes: &[u8]) -> usize {
        match &self.0 {
            Some(end) => memmem::rfind(bytes, end.as_bytes()).map_or(0, |at| at + end.len()),
            None => memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes))
                .map_or(0, |at| at + 1),
        }
    }
}

//! The charset of a text file.

use encoding_rs::{EncoderResult, Encoding};

use crate::error::{Class, Result};
use crate::settings::Options;
use crate::values::text::{encoding_named, plain_charset_name};

#[derive(Clone)]
pub struct Charset {
    pub name: String,
    pub(super) kind: Kind,
    /// Java's `UTF-16` and Python's `utf-8-sig` start each file with one.
    pub byte_order_mark: bool,
}

/// encoding_rs follows the web, which never writes UTF-16 or UTF-32, and takes Latin-1 and ASCII
/// for windows-1252.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
    Utf32(fn(u32) -> [u8; 4]),
    /// One byte for each character up to this one.
    UpTo(char),
    Other(&'static Encoding),
}

impl Charset {
    pub fn from_options(options: &Options) -> Result<Self> {
        Self::named(options.get("encoding").or(options.get("charset")).unwrap_or("UTF-8"))
    }

    pub fn named(name: &str) -> Result<Self> {
        let plain = plain_charset_name(name);
        let kind = match plain.as_str() {
            "utf8" | "utf8sig" => Kind::Utf8,
            "utf16" | "utf16be" => Kind::Utf16(u16::to_be_bytes),
            "utf16le" => Kind::Utf16(u16::to_le_bytes),
            "utf32" | "utf32be" => Kind::Utf32(u32::to_be_bytes),
            "utf32le" => Kind::Utf32(u32::to_le_bytes),
            "usascii" | "ascii" => Kind::UpTo('\x7f'),
            "iso88591" | "latin1" => Kind::UpTo('\u{ff}'),
            _ => Kind::Other(encoding_named(name).ok_or_else(|| {
                let message = format!("The option encoding names no known charset: '{name}'.");
                Class::IllegalArgument.error("INVALID_PARAMETER_VALUE.CHARSET", message)
            })?),
        };
        Ok(Self {
            name: name.to_owned(),
            kind,
            byte_order_mark: matches!(&*plain, "utf16" | "utf8sig"),
        })
    }

    pub fn is_utf8(&self) -> bool {
        matches!(self.kind, Kind::Utf8)
    }

    /// Fails with the first character that the charset lacks.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self.kind {
            Kind::Utf8 => out.extend_from_slice(text.as_bytes()),
            Kind::Utf16(bytes) => out.extend(text.encode_utf16().flat_map(bytes)),
            Kind::Utf32(bytes) => out.extend(text.chars().flat_map(|c| bytes(c.into()))),
            Kind::UpTo(last) => match text.chars().find(|c| *c > last) {
                Some(lacking) => return Err(lacking),
                None => out.extend(text.chars().map(|c| c as u8)),
            },
            Kind::Other(encoding) => {
                let mut encoder = encoding.new_encoder();
                out.reserve(
                    encoder
                        .max_buffer_length_from_utf8_without_replacement(text.len())
                        .unwrap_or(usize::MAX),
                );
                if let (EncoderResult::Unmappable(lacking), _) =
                    encoder.encode_from_utf8_to_vec_without_replacement(text, out, true)
                {
                    return Err(lacking);
                }
            }
        }
        Ok(())
    }
}

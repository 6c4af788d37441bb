//! Text to bytes and back, in the charsets that Spark allows, and checks of UTF-8.

use encoding_rs::Encoding;

use super::basic::text_or_bytes;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Run;
use crate::functions::kernel::rows::{Rows, push_char, push_text};
use crate::functions::legacy::MORE_CHARSETS;
use crate::functions::{self, Call, Function, MANY, Rules, Typed};
use crate::plan::DataType::{self, Binary, Boolean, String};
use crate::values::text::{encoding_named, plain_charset_name};

pub const FUNCTIONS: &[Function] = &[
    ("encode", 2..=2, encode),
    ("decode", 2..=MANY, |call| if call.args.len() == 2 { decode(call) } else { look_up(call) }),
    ("is_valid_utf8", 1..=1, |call| {
        of_bytes(call, Boolean, |args| Rows::of(args)?.map(|bytes: &[u8]| utf8(bytes).is_some()))
    }),
    ("make_valid_utf8", 1..=1, |call| {
        of_bytes(call, String, |args| {
            Rows::of(args)?.write(|bytes: &[u8], out| {
                push_text(out, &std::string::String::from_utf8_lossy(bytes));
            })
        })
    }),
    ("try_validate_utf8", 1..=1, |call| {
        of_bytes(call, String, |args| {
            Rows::of(args)?.try_write(|bytes: &[u8], out| Ok(Charset::Utf8.decode(bytes, out)))
        })
    }),
    ("validate_utf8", 1..=1, |call| {
        of_bytes(call, String, |args| {
            Rows::of(args)?.try_write(|bytes: &[u8], out| {
                Charset::Utf8.decode(bytes, out).then_some(true).ok_or_else(|| {
                    let message = format!("{} is not valid UTF-8.", bytes.escape_ascii());
                    Class::IllegalArgument.error("INVALID_UTF8_STRING", message)
                })
            })
        })
    }),
];

fn of_bytes(call: Call, output: DataType, run: Run) -> Result<Typed> {
    let input = text_or_bytes(&call.args);
    call.taking(&[input])?.partial_kernel(output, run)
}

fn utf8(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    /// One byte for each character up to this one.
    UpTo(u8),
    Utf16Big,
    Utf16Little,
    /// Written with a byte order mark, and read as the mark says.
    Utf16,
    Utf32,
    Other(&'static Encoding),
}

const CHARSETS: [(&str, Charset); 7] = [
    ("UTF-8", Charset::Utf8),
    ("US-ASCII", Charset::UpTo(0x7f)),
    ("ISO-8859-1", Charset::UpTo(0xff)),
    ("UTF-16BE", Charset::Utf16Big),
    ("UTF-16LE", Charset::Utf16Little),
    ("UTF-16", Charset::Utf16),
    ("UTF-32", Charset::Utf32),
];

impl Charset {
    /// The charset of this name, which is mostly the very name of the `last` row's.
    #[inline]
    fn like(last: &mut Option<(*const str, Self)>, name: &str, rules: &Rules) -> Result<Self> {
        match last {
            Some((known, charset)) if std::ptr::eq(*known, name) => Ok(*charset),
            _ => Ok(last.insert((name, Self::named(name, rules)?)).1),
        }
    }

    fn named(name: &str, rules: &Rules) -> Result<Self> {
        let found = CHARSETS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let other = || rules.legacy.more_charsets.then(|| Self::by_alias(name))?;
        found.map(|(_, charset)| *charset).or_else(other).ok_or_else(|| {
            let known = CHARSETS.map(|(known, _)| known).join(", ");
            let message = format!("The charset must be one of {known}, not '{name}'. With {MORE_CHARSETS} set to true, most others work too.");
            Class::IllegalArgument.error("INVALID_PARAMETER_VALUE.CHARSET", message)
        })
    }

    fn by_alias(name: &str) -> Option<Self> {
        let plain = plain_charset_name(name);
        match CHARSETS.iter().find(|(known, _)| plain_charset_name(known) == plain) {
            Some((_, charset)) => Some(*charset),
            None if plain == "ascii" => Some(Self::UpTo(0x7f)),
            None if plain == "latin1" => Some(Self::UpTo(0xff)),
            None => encoding_named(name).map(Self::Other),
        }
    }

    /// False if the charset lacks a character.
    fn encode(self, text: &str, out: &mut Vec<u8>) -> bool {
        match self {
            Self::Utf8 => push_text(out, text),
            Self::UpTo(last) if text.chars().any(|c| c > char::from(last)) => return false,
            Self::UpTo(_) => out.extend(text.chars().map(|c| c as u8)),
            Self::Utf16 if !text.is_empty() => {
                out.extend([0xfe, 0xff]);
                return Self::Utf16Big.encode(text, out);
            }
            Self::Utf16 | Self::Utf16Big => {
                out.extend(text.encode_utf16().flat_map(u16::to_be_bytes))
            }
            Self::Utf16Little => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf32 => out.extend(text.chars().flat_map(|c| u32::from(c).to_be_bytes())),
            Self::Other(encoding) => match encoding.encode(text) {
                (.., true) => return false,
                (bytes, ..) => out.extend_from_slice(&bytes),
            },
        }
        true
    }

    /// False if the bytes are malformed.
    fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> bool {
        match (self, bytes) {
            (Self::Utf8, _) => utf8(bytes).map(|text| push_text(out, text)).is_some(),
            (Self::Other(encoding), _) => {
                let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
                text.map(|text| push_text(out, &text)).is_some()
            }
            (Self::UpTo(last), _) => {
                push_all(out, bytes.iter().map(|byte| (*byte <= last).then_some((*byte).into())))
            }
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) => push_utf16(out, rest, u16::from_le_bytes),
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) | (Self::Utf16 | Self::Utf16Big, rest) => {
                push_utf16(out, rest, u16::from_be_bytes)
            }
            (Self::Utf16Little, _) => push_utf16(out, bytes, u16::from_le_bytes),
            (Self::Utf32, [0xff, 0xfe, 0, 0, rest @ ..]) => {
                push_utf32(out, rest, u32::from_le_bytes)
            }
            (Self::Utf32, [0, 0, 0xfe, 0xff, rest @ ..] | rest) => {
                push_utf32(out, rest, u32::from_be_bytes)
            }
        }
    }
}

fn push_all(out: &mut Vec<u8>, mut characters: impl Iterator<Item = Option<char>>) -> bool {
    characters.all(|c| c.map(|c| push_char(out, c)).is_some())
}

fn push_utf16(out: &mut Vec<u8>, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> bool {
    let (units, rest) = bytes.as_chunks();
    let characters = char::decode_utf16(units.iter().copied().map(unit));
    rest.is_empty() && push_all(out, characters.map(Result::ok))
}

fn push_utf32(out: &mut Vec<u8>, bytes: &[u8], unit: fn([u8; 4]) -> u32) -> bool {
    let (units, rest) = bytes.as_chunks();
    rest.is_empty() && push_all(out, units.iter().copied().map(unit).map(char::from_u32))
}

fn malformed(function: &str, charset: &str) -> Error {
    let message = format!("`{function}` met a value that the charset {charset} cannot hold.");
    Class::Runtime.error("MALFORMED_CHARACTER_CODING", message)
}

fn encode(call: Call) -> Result<Typed> {
    call.taking(&[String])?.partial_kernel(Binary, |args| {
        let mut last = None;
        Rows::of(args)?.try_write(|(text, charset): (&str, &str), out| {
            let encoded = Charset::like(&mut last, charset, args.rules)?.encode(text, out);
            encoded.then_some(true).ok_or_else(|| malformed("encode", charset))
        })
    })
}

fn decode(call: Call) -> Result<Typed> {
    call.taking(&[Binary, String])?.partial_kernel(String, |args| {
        let mut last = None;
        Rows::of(args)?.try_write(|(bytes, charset): (&[u8], &str), out| {
            let decoded = Charset::like(&mut last, charset, args.rules)?.decode(bytes, out);
            decoded.then_some(true).ok_or_else(|| malformed("decode", charset))
        })
    })
}

/// `decode(value, key, result, ..., default)`, in which null equals null.
fn look_up(call: Call) -> Result<Typed> {
    let (pairs, default) = call.args[1..].as_chunks();
    let mut branches = Vec::new();
    for [key, result] in pairs {
        branches.push(functions::call("<=>", vec![call.args[0].clone(), key.clone()], call.rules)?);
        branches.push(result.clone());
    }
    // Spark's default is a null of text, which takes part in choosing the type.
    let null = || Typed::constant(None::<&str>, String);
    branches.push(default.first().cloned().unwrap_or_else(null));
    call.rewritten("when", branches)
}

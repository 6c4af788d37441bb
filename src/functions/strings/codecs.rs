//! Bytes written as hex, Base32 or Base64.

use arrow::array::ArrayRef;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Rows, push_text};
use crate::functions::math::bases::push_digits;
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{Binary, Long, String};

pub const FUNCTIONS: &[Function] = &[
    ("hex", 1..=1, hex),
    ("unhex", 1..=1, |call| {
        call.taking(&[String])?.partial_kernel(Binary, |args| {
            Rows::of(args)?.try_write(|text: &[u8], out| Ok(push_unhexed(text, out)))
        })
    }),
    ("base64", 1..=1, |call| call.taking(&[Binary])?.kernel(String, base64)),
    ("unbase64", 1..=1, unbase64),
    ("to_base32", 1..=1, |call| {
        call.taking(&[Binary])?.kernel(String, |args| Rows::of(args)?.write(push_base32))
    }),
    ("from_base32", 1..=1, |call| {
        call.taking(&[String])?.kernel(Binary, |args| Rows::of(args)?.write(push_unbase32))
    }),
    ("to_binary", 1..=2, to_binary::<true>),
    ("try_to_binary", 1..=2, to_binary::<false>),
];

pub(super) const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";
const BASE32_DIGITS: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

/// For each byte, the digit that it stands for, or [`NO_DIGIT`].
type DigitValues = [u8; 256];
const NO_DIGIT: u8 = u8::MAX;

static HEX_VALUES: DigitValues = digit_values(HEX_DIGITS, true);
static BASE32_VALUES: DigitValues = digit_values(BASE32_DIGITS, true);
static BASE64_VALUES: DigitValues =
    digit_values(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", false);

const fn digit_values(digits: &[u8], in_any_case: bool) -> DigitValues {
    let (mut values, mut at) = ([NO_DIGIT; 256], 0);
    while at < digits.len() {
        values[digits[at] as usize] = at as u8;
        if in_any_case {
            values[digits[at].to_ascii_lowercase() as usize] = at as u8;
        }
        at += 1;
    }
    values
}

#[inline]
fn digit_in(values: &DigitValues, byte: u8) -> Option<u8> {
    Some(values[usize::from(byte)]).filter(|digit| *digit != NO_DIGIT)
}

#[inline]
pub(super) fn push_hex(out: &mut Vec<u8>, bytes: &[u8], digits: &[u8; 16]) {
    let pair = |byte: &u8| [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]];
    out.extend(bytes.iter().flat_map(pair));
}

fn hex(call: Call) -> Result<Typed> {
    let input = match call.arg_type(0) {
        number if number.is_numeric() => Long,
        Binary => Binary,
        _ => String,
    };
    call.taking(&[input])?.kernel(String, |args| match args.types[0] {
        Long => Rows::of(args)?.write(|number: i64, out| push_digits(out, number as u64, 16)),
        _ => Rows::of(args)?.write(|bytes: &[u8], out| push_hex(out, bytes, HEX_DIGITS)),
    })
}

/// An odd number of digits reads as if a 0 came first.
fn push_unhexed(text: &[u8], out: &mut Vec<u8>) -> bool {
    let (mut seen, (odd, pairs)) = (0, text.as_rchunks());
    let mut digit = |byte: u8| {
        seen |= HEX_VALUES[usize::from(byte)];
        HEX_VALUES[usize::from(byte)]
    };
    out.extend(odd.iter().map(|low| digit(*low)));
    out.extend(pairs.iter().map(|&[high, low]| digit(high) << 4 | digit(low)));
    seen != NO_DIGIT
}

/// Appends the whole bytes in a stream of digits of `width` bits. Returns the latest bits, and
/// how many of them are left over.
#[inline]
fn push_unpacked(out: &mut Vec<u8>, digits: impl Iterator<Item = u8>, width: u32) -> (u32, u32) {
    let (mut pending, mut bits) = (0u32, 0);
    for digit in digits {
        (pending, bits) = (pending << width | u32::from(digit), bits + width);
        if bits >= 8 {
            bits -= 8;
            out.push((pending >> bits) as u8);
        }
    }
    (pending, bits)
}

/// MIME's form, in lines of 76 characters.
fn base64(args: &Args) -> Result<ArrayRef> {
    let line_break = if args.rules.legacy.unbroken_base64 { "" } else { "\r\n" };
    Rows::of(args)?.write(|bytes: &[u8], out| push_base64(bytes, line_break, out))
}

fn push_base64(bytes: &[u8], line_break: &str, out: &mut Vec<u8>) {
    let mut line = [0; 76];
    for (index, chunk) in bytes.chunks(57).enumerate() {
        if index > 0 {
            push_text(out, line_break);
        }
        let size = STANDARD.encode_slice(chunk, &mut line).unwrap_or(0);
        out.extend_from_slice(&line[..size]);
    }
}

#[inline]
fn base64_digit(byte: u8) -> Option<u8> {
    digit_in(&BASE64_VALUES, byte)
}

/// Like Java's MIME decoder, this skips foreign characters but checks the ending.
fn push_unbase64(text: &[u8], out: &mut Vec<u8>) -> bool {
    let (body, ending) = text.split_at(memchr::memchr(b'=', text).unwrap_or(text.len()));
    let mut count = 0;
    push_unpacked(
        out,
        body.iter().filter_map(|byte| base64_digit(*byte)).inspect(|_| count += 1),
        6,
    );
    let padded = match count % 4 {
        0 => ending.is_empty(),
        1 => false,
        2 => ending.is_empty() || ending.starts_with(b"=="),
        _ => true,
    };
    padded && ending.iter().all(|byte| base64_digit(*byte).is_none())
}

/// Whether there is nothing but digits, white space and the right padding.
fn is_strict_base64(text: &[u8]) -> bool {
    let significant = || text.iter().filter(|byte| !byte.is_ascii_whitespace());
    let padding = significant().filter(|byte| **byte == b'=').count();
    significant().all(|byte| *byte == b'=' || base64_digit(*byte).is_some())
        && (padding == 0
            || (padding <= 2 && text.ends_with(b"=") && significant().count().is_multiple_of(4)))
}

fn unbase64(call: Call) -> Result<Typed> {
    call.taking(&[String])?.kernel(Binary, |args| {
        Rows::of(args)?.try_write(|text: &str, out| match push_unbase64(text.as_bytes(), out) {
            true => Ok(true),
            false => Err(Error::argument(format!(
                "'{text}' does not end as Base64 does. Use `try_to_binary` to get NULL instead."
            ))),
        })
    })
}

fn push_base32(bytes: &[u8], out: &mut Vec<u8>) {
    for chunk in bytes.chunks(5) {
        let mut group = [0; 8];
        group[..chunk.len()].copy_from_slice(chunk);
        let (bits, digits) = (u64::from_be_bytes(group), (chunk.len() * 8).div_ceil(5));
        out.extend((0..8).map(|index| match index < digits {
            true => BASE32_DIGITS[(bits >> (59 - 5 * index)) as usize & 31],
            false => b'=',
        }));
    }
}

/// Foreign characters are skipped, and a lone last digit still makes a byte.
fn push_unbase32(text: &[u8], out: &mut Vec<u8>) {
    let digit = |byte: &u8| digit_in(&BASE32_VALUES, *byte);
    let digits = text.iter().take_while(|byte| **byte != b'=').filter_map(digit);
    if let (latest, 5) = push_unpacked(out, digits, 5) {
        out.push((latest >> 2) as u8);
    }
}

fn to_binary<const STRICT: bool>(call: Call) -> Result<Typed> {
    let mut call = call.taking(&[String])?;
    if call.args.len() == 1 {
        call.args.push(Typed::text("hex"));
    }
    let format = call.foldable_text(1)?;
    if STRICT && format.is_some_and(|format| decoder(format).is_none()) {
        let detail = "the format must be 'hex', 'utf-8', 'utf8' or 'base64'";
        return Err(call.mismatch("DATATYPE_MISMATCH.INVALID_ARG_VALUE", detail));
    }
    call.partial_kernel(Binary, decoded::<STRICT>)
}

/// Appends the bytes that some text stands for, and tells whether it was valid.
type Decoder = fn(&[u8], &mut Vec<u8>) -> bool;

fn decoder(format: &str) -> Option<Decoder> {
    match format.to_ascii_lowercase().as_str() {
        "hex" => Some(push_unhexed),
        "base64" => Some(|text, out| is_strict_base64(text) && push_unbase64(text, out)),
        "utf-8" | "utf8" => Some(|text, out| {
            out.extend_from_slice(text);
            true
        }),
        _ => None,
    }
}

fn decoded<const STRICT: bool>(args: &Args) -> Result<ArrayRef> {
    let mut known = None;
    Rows::of(args)?.try_write(|(text, format): (&str, &str), out| {
        let decode = known.get_or_insert_with(|| decoder(format));
        let valid = decode.is_some_and(|decode| decode(text.as_bytes(), out));
        if STRICT && !valid {
            let message =
                format!("'{text}' is not valid {format}. Use `try_to_binary` to get NULL instead.");
            return Err(Class::IllegalArgument.error("CONVERSION_INVALID_INPUT", message));
        }
        Ok(valid)
    })
}

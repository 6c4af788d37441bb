//! Searching text eight bytes at a time.

use std::ops::Range;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = ONES << 7;

/// The high bit of the first byte that is less than `limit`, which is ASCII. Later bytes may have
/// theirs set wrongly.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & HIGH_BITS
}

#[inline(always)]
fn equal_to(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// Eight bytes from a position on, with zeros for those past the end.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    match (bytes.get(at..).and_then(<[u8]>::first_chunk), bytes.last_chunk()) {
        (Some(whole), _) => u64::from_le_bytes(*whole),
        (_, Some(last)) => {
            u64::from_le_bytes(*last).unbounded_shr(8 * (at + 8 - bytes.len()) as u32)
        }
        _ => bytes.iter().skip(at).rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    }
}

/// The position of the first byte from `at` on whose high bit `flags` sets, or else the end.
#[inline(always)]
fn first_flagged(bytes: &[u8], mut at: usize, flags: impl Fn(u64) -> u64) -> usize {
    while at < bytes.len() {
        match flags(word_at(bytes, at)) {
            0 => at += 8,
            found => return bytes.len().min(at + found.trailing_zeros() as usize / 8),
        }
    }
    bytes.len()
}

/// The position of the next such byte, or else the end. For a near one it is quicker than `memchr`.
#[inline(always)]
pub fn find_byte(bytes: &[u8], at: usize, byte: u8) -> usize {
    first_flagged(bytes, at, |word| equal_to(word, byte))
}

/// Quotes, backslashes and control characters, which have a meaning inside a JSON string.
#[inline(always)]
fn special(word: u64, quote: u8) -> u64 {
    below(word, b' ') | equal_to(word, quote) | equal_to(word, b'\\')
}

/// The position of the next [`special`] byte, or else the end.
#[inline(always)]
pub fn plain_end(bytes: &[u8], at: usize, quote: u8) -> usize {
    first_flagged(bytes, at, |word| special(word, quote))
}

/// Whether none of some bytes is [`special`] between double quotes.
#[inline(always)]
pub fn is_plain(bytes: &[u8], span: Range<usize>) -> bool {
    span.clone().step_by(8).all(|at| {
        let found = special(word_at(bytes, at), b'"');
        found == 0 || at + found.trailing_zeros() as usize / 8 >= span.end
    })
}

/// The position of the next byte that is no digit, or else the end.
#[inline(always)]
pub fn digits_end(bytes: &[u8], at: usize) -> usize {
    first_flagged(bytes, at, |word| {
        let values = word ^ (ONES * u64::from(b'0'));
        (values.wrapping_add(ONES * (0x80 - 10)) | values) & HIGH_BITS
    })
}

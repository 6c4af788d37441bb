//! Integers written in other bases.

use arrow::array::{Array, ArrayRef, AsArray};

use super::signs::too_large;
use crate::error::Result;
use crate::functions::Function;
use crate::functions::kernel::Args;
use crate::plan::DataType::{Integer, Long, String};
use crate::values::text::build_texts;

pub const FUNCTIONS: &[Function] = &[
    ("bin", 1..=1, |call| call.taking(&[Long])?.kernel(String, bin)),
    ("conv", 3..=3, |call| {
        Ok(call.taking(&[String, Integer])?.kernel(String, conv)?.with_nullable(true))
    }),
];

/// With a constant base, it divides quickly.
#[inline(always)]
pub fn push_digits(out: &mut Vec<u8>, mut value: u64, base: u64) {
    let (mut digits, mut first) = ([0; u64::BITS as usize], u64::BITS as usize);
    while value > 0 || first == digits.len() {
        first -= 1;
        digits[first] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[(value % base) as usize];
        value /= base;
    }
    out.extend_from_slice(&digits[first..]);
}

fn bin(args: &Args) -> Result<ArrayRef> {
    let values = args.longs(0)?;
    build_texts(args.rows, |out, row| {
        Ok(values.is_valid(row).then(|| push_digits(out, values.value(row) as u64, 2)))
    })
}

/// Reads up to the first character that is no digit. The number is 64 unsigned bits, unless
/// the target base is negative.
fn conv(args: &Args) -> Result<ArrayRef> {
    let (texts, sources, targets) = (args.array(0)?, args.longs(1)?, args.longs(2)?);
    let is_base = |base: i64| (2..=36).contains(&base);
    build_texts(args.rows, |out, row| {
        let text = texts.as_string::<i32>().value(row).trim_matches(' ');
        let (from, to) = (sources.value(row), targets.value(row));
        let present = texts.is_valid(row) && sources.is_valid(row) && targets.is_valid(row);
        if !present || text.is_empty() || !is_base(from) || !is_base(to.abs()) {
            return Ok(None);
        }
        let mut digits =
            text.strip_prefix('-').unwrap_or(text).chars().map_while(|c| c.to_digit(from as u32));
        let value = match digits.try_fold(0u64, |value, digit| {
            value.checked_mul(from as u64)?.checked_add(digit.into())
        }) {
            None if args.rules.ansi => return Err(too_large(&Long)),
            value => value.unwrap_or(u64::MAX).cast_signed(),
        };
        let negative = text.starts_with('-');
        if to < 0 && (negative || value < 0) {
            out.push(b'-');
        }
        let magnitude = match (to < 0, negative) {
            (true, _) => value.unsigned_abs(),
            (false, true) if value < 0 => u64::MAX,
            (false, true) => (-value).cast_unsigned(),
            (false, false) => value.cast_unsigned(),
        };
        push_digits(out, magnitude, to.unsigned_abs());
        Ok(Some(()))
    })
}

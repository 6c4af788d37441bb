//! Tests of text against a prefix, a suffix, a part or a LIKE pattern.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, Scalar, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::comparison;
use arrow::error::ArrowError;

use super::basic::text_or_bytes;
use super::columns::Occurrences;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::rows::Rows;
use crate::functions::kernel::{Args, Guarantees, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;
use crate::values::arrays::span;

pub const FUNCTIONS: &[Function] = &[
    ("startswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::starts_with))),
    ("endswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::ends_with))),
    ("contains", 2..=2, |call| test(call, contains)),
    ("like", 2..=3, |call| {
        let names = call.arg_names();
        let escape = names.get(2).filter(|escape| **escape != r"\");
        let escape = escape.map_or_else(String::new, |escape| format!(" ESCAPE '{escape}'"));
        let name = format!("{} LIKE {}{escape}", names[0], names[1]);
        like(call.named(name), |args| match like_without_regex(&Rows::of(args)?) {
            Some(matches) => Ok(matches),
            None => matches_like(args, comparison::like),
        })
    }),
    ("ilike", 2..=3, |call| {
        let name = format!("ilike({})", call.arg_names()[..2].join(", "));
        like(call.named(name), |args| matches_like(args, comparison::ilike))
    }),
];

/// A pattern of up to this many bytes is never too long for Arrow.
const SHORT_PATTERN: usize = 200;

type Comparison = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;

fn test(call: Call, run: Run) -> Result<Typed> {
    let input = text_or_bytes(&call.args);
    call.taking(&[input])?.total_kernel(DataType::Boolean, run)
}

fn with_arrow(args: &Args, compare: Comparison) -> Result<ArrayRef> {
    Ok(Arc::new(compare(&args.array(0)?, &*args.datum(1)?)?))
}

fn contains(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    if let Some(texts) = rows.texts(0)
        && let Some(part) = rows.constant::<&str>(1)
    {
        return Ok(has_pieces(texts, "", &[part], ""));
    }
    with_arrow(args, comparison::contains)
}

/// For a constant pattern with several `%`, and no other wildcard or escape.
fn like_without_regex(rows: &Rows) -> Option<ArrayRef> {
    let (pattern, escape) = (rows.constant::<&str>(1)?, rows.constant::<&str>(2)?);
    if pattern.contains('_') || pattern.contains(escape) {
        return None;
    }
    match &Vec::from_iter(pattern.split('%'))[..] {
        [start, middle @ .., end] if !middle.is_empty() => {
            Some(has_pieces(rows.texts(0)?, start, middle, end))
        }
        _ => None,
    }
}

/// Whether each value has this start and this end, and between them these pieces in their order.
fn has_pieces(texts: &StringArray, start: &str, middle: &[&str], end: &str) -> ArrayRef {
    let pieces = middle.iter().filter(|piece| !piece.is_empty());
    let mut pieces: Vec<_> = pieces.map(|piece| Occurrences::new(piece, texts)).collect();
    let matches = BooleanBuffer::collect_bool(texts.len(), |row| {
        let (whole, text) = (span(texts.value_offsets(), row), texts.value(row));
        let has_ends = text.len() >= start.len() + end.len()
            && (start.is_empty() || text.starts_with(start))
            && (end.is_empty() || text.ends_with(end));
        let after =
            |from, piece: &mut Occurrences| Some(piece.first_in(from..whole.end - end.len())?.end);
        has_ends && pieces.iter_mut().try_fold(whole.start + start.len(), after).is_some()
    });
    Arc::new(BooleanArray::new(matches, texts.nulls().cloned()))
}

fn like(mut call: Call, run: Run) -> Result<Typed> {
    if call.args.len() == 2 {
        call.args.push(Typed::text(r"\"));
    }
    let escape = call.args[2].value().and_then(|value| value.try_as_str().flatten());
    let Some(escape) = escape.and_then(|escape| escape.parse::<char>().ok()) else {
        return Err(
            call.mismatch("INVALID_ESCAPE_CHAR", "the escape must be one constant character")
        );
    };
    let pattern = call.args[1].value().and_then(|value| value.try_as_str().flatten());
    let is_valid = pattern.is_some_and(|pattern| {
        pattern.len() <= SHORT_PATTERN && with_backslashes(pattern, escape).is_ok()
    });
    let guarantees = Guarantees::keeping_null(is_valid);
    call.taking(&[DataType::String])?.kernel_with(guarantees, DataType::Boolean, run)
}

fn matches_like(args: &Args, compare: Comparison) -> Result<ArrayRef> {
    let (texts, patterns, escape) = (args.array(0)?, args.datum(1)?, args.datum(2)?);
    let escape = escape.get().0.as_string::<i32>().value(0).chars().next().unwrap_or('\\');
    let (patterns, constant) = patterns.get();
    let patterns = patterns.as_string::<i32>().iter().enumerate().map(|(row, pattern)| {
        let pattern = pattern.filter(|_| constant || texts.is_valid(row));
        pattern.map(|pattern| with_backslashes(pattern, escape)).transpose()
    });
    let patterns = patterns.collect::<Result<StringArray>>()?;
    let matches = match constant {
        true => compare(&texts, &Scalar::new(patterns)),
        false => compare(&texts, &patterns),
    };
    // Arrow fails only where the regular expression that it makes of a pattern is too large.
    Ok(Arc::new(matches.map_err(|_| Error::unsupported("a LIKE pattern so long"))?))
}

/// The text ahead of a pattern's first wildcard.
pub enum LikePrefix {
    /// It has no wildcard.
    Whole(String),
    Start(String),
}

/// `None` if the pattern is invalid.
pub fn like_prefix(pattern: &str, escape: char) -> Option<LikePrefix> {
    let pattern = with_backslashes(pattern, escape).ok()?;
    let (mut prefix, mut characters) = (String::new(), pattern.chars());
    while let Some(c) = characters.next() {
        match c {
            '%' | '_' => return Some(LikePrefix::Start(prefix)),
            '\\' => prefix.push(characters.next()?),
            c => prefix.push(c),
        }
    }
    Some(LikePrefix::Whole(prefix))
}

/// The pattern as Arrow reads it. Spark lets an escape precede only a wildcard or itself.
fn with_backslashes(pattern: &str, escape: char) -> Result<String> {
    let invalid = |condition, problem: &str| {
        Class::Analysis.error(condition, format!("The LIKE pattern '{pattern}' {problem}."))
    };
    let (mut rewritten, mut characters) = (String::new(), pattern.chars());
    while let Some(c) = characters.next() {
        let escaped = c == escape;
        let c = match if escaped { characters.next() } else { Some(c) } {
            Some(c) if !escaped || c == escape || c == '%' || c == '_' => c,
            Some(c) => {
                let problem = format!("escapes '{c}', which is no wildcard");
                return Err(invalid("INVALID_FORMAT.ESC_IN_THE_MIDDLE", &problem));
            }
            None => return Err(invalid("INVALID_FORMAT.ESC_AT_THE_END", "ends with its escape")),
        };
        if c == '\\' || (escaped && (c == '%' || c == '_')) {
            rewritten.push('\\');
        }
        rewritten.push(c);
    }
    Ok(rewritten)
}

//! Tests of text against a prefix, a suffix, a part or a LIKE pattern.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Datum, Scalar, StringArray};
use arrow::compute::kernels::comparison;
use arrow::error::ArrowError;

use super::basic::text_or_bytes;
use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;

pub const FUNCTIONS: &[Function] = &[
    ("startswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::starts_with))),
    ("endswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::ends_with))),
    ("contains", 2..=2, |call| test(call, |args| with_arrow(args, comparison::contains))),
    ("like", 2..=3, |call| {
        let names = call.arg_names();
        let escape = names.get(2).filter(|escape| **escape != r"\");
        let escape = escape.map_or_else(String::new, |escape| format!(" ESCAPE '{escape}'"));
        let name = format!("{} LIKE {}{escape}", names[0], names[1]);
        like(call.named(name), |args| matches_like(args, comparison::like))
    }),
    ("ilike", 2..=3, |call| {
        let name = format!("ilike({})", call.arg_names()[..2].join(", "));
        like(call.named(name), |args| matches_like(args, comparison::ilike))
    }),
];

type Comparison = fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>;

fn test(call: Call, run: Run) -> Result<Typed> {
    let input = text_or_bytes(&call.args);
    call.taking(&[input])?.kernel(DataType::Boolean, run)
}

fn with_arrow(args: &Args, compare: Comparison) -> Result<ArrayRef> {
    Ok(Arc::new(compare(&args.array(0)?, &*args.datum(1)?)?))
}

fn like(mut call: Call, run: Run) -> Result<Typed> {
    if call.args.len() == 2 {
        call.args.push(Typed::text(r"\"));
    }
    let escape = call.args[2].value().and_then(|value| value.try_as_str().flatten());
    if escape.is_none_or(|escape| escape.chars().count() != 1) {
        return Err(
            call.mismatch("INVALID_ESCAPE_CHAR", "the escape must be one constant character")
        );
    }
    call.taking(&[DataType::String])?.kernel(DataType::Boolean, run)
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

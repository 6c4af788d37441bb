//! Tests of text against a prefix, a LIKE pattern or a regular expression.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Datum};
use arrow::compute::kernels::comparison;
use arrow::error::ArrowError;
use fancy_regex::Regex;

use crate::error::{Class, Error, Result};
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType;

pub const FUNCTIONS: &[Function] = &[
    ("startswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::starts_with))),
    ("endswith", 2..=2, |call| test(call, |args| with_arrow(args, comparison::ends_with))),
    ("contains", 2..=2, |call| test(call, |args| with_arrow(args, comparison::contains))),
    ("ilike", 2..=2, |call| test(call, |args| with_arrow(args, comparison::ilike))),
    ("like", 2..=2, |call| {
        let name = call.arg_names().join(" LIKE ");
        test(call.named(name), |args| with_arrow(args, comparison::like))
    }),
    ("rlike", 2..=2, |call| test(call.spelt("RLIKE"), matches_regex)),
];

fn test(call: Call, run: Run) -> Result<Typed> {
    call.taking(&[DataType::String])?.kernel(DataType::Boolean, run)
}

fn with_arrow(
    args: &Args,
    kernel: fn(&dyn Datum, &dyn Datum) -> Result<BooleanArray, ArrowError>,
) -> Result<ArrayRef> {
    Ok(Arc::new(kernel(&args.array(0)?, &*args.datum(1)?)?))
}

fn matches_regex(args: &Args) -> Result<ArrayRef> {
    let (texts, patterns) = (args.array(0)?, args.array(1)?);
    let mut last: Option<(&str, Regex)> = None;
    let rows = texts.as_string::<i32>().iter().zip(patterns.as_string::<i32>());
    let tests = rows.map(|(text, pattern)| {
        let Some((text, pattern)) = text.zip(pattern) else {
            return Ok(None);
        };
        let regex = match last.take() {
            Some((known, regex)) if known == pattern => regex,
            _ => java_regex(pattern)?,
        };
        let found = regex.is_match(text).map_err(|error| bad_regex(pattern, &error))?;
        last = Some((pattern, regex));
        Ok(Some(found))
    });
    Ok(Arc::new(tests.collect::<Result<BooleanArray>>()?))
}

fn bad_regex(pattern: &str, error: &fancy_regex::Error) -> Error {
    let message = format!("The regular expression '{pattern}' cannot be used: {error}");
    Class::Runtime.error("INVALID_PARAMETER_VALUE.PATTERN", message)
}

/// Java's classes, such as `\d` and `\p{Alpha}`, hold only ASCII; `\Q...\E` quotes text; and `$`
/// also matches before a final line break.
fn java_regex(pattern: &str) -> Result<Regex> {
    let mut translated = String::new();
    let (mut rest, mut class_depth) = (pattern, 0usize);
    while let Some(c) = rest.chars().next() {
        let length =
            if c == '\\' { rest.chars().take(2).map(char::len_utf8).sum() } else { c.len_utf8() };
        let token;
        (token, rest) = rest.split_at(length);
        match token {
            r"\d" => translated.push_str("[0-9]"),
            r"\D" => translated.push_str("[^0-9]"),
            r"\w" => translated.push_str("[0-9A-Za-z_]"),
            r"\W" => translated.push_str("[^0-9A-Za-z_]"),
            r"\s" => translated.push_str(r"[ \t\n\x0B\f\r]"),
            r"\S" => translated.push_str(r"[^ \t\n\x0B\f\r]"),
            r"\<" | r"\>" => translated.push_str(&token[1..]),
            r"\Q" => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                translated.push_str(&regex::escape(quoted));
            }
            r"\p" | r"\P" if let Some((class, after)) = posix_class(rest) => {
                translated
                    .push_str(&format!("[{}[:{class}:]]", if token == r"\P" { "^" } else { "" }));
                rest = after;
            }
            "$" if class_depth == 0 => translated.push_str(r"(?:$|(?=\r?\n\z))"),
            _ => {
                class_depth = (class_depth + usize::from(token == "["))
                    .saturating_sub(usize::from(token == "]"));
                translated.push_str(token);
            }
        }
    }
    Regex::new(&translated).map_err(|error| bad_regex(pattern, &error))
}

fn posix_class(text: &str) -> Option<(String, &str)> {
    const CLASSES: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
        "Cntrl", "XDigit", "Space",
    ];
    let (name, after) = text.strip_prefix('{')?.split_once('}')?;
    CLASSES.contains(&name).then(|| (name.to_lowercase(), after))
}

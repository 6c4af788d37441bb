//! Functions that take one of Java's regular expressions.

use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray};
use datafusion::common::ScalarValue;

use super::columns::split_at_byte;
use super::java_regex::{JavaRegex, Matcher};
use crate::error::{Class, Error, Result};
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Read, Rows, push_text, texts_of};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Boolean, Integer};
use crate::plan::list_element;
use crate::values::arrays::gather;
use crate::values::sizes::append;

const TEXT: DataType = DataType::String;

pub const FUNCTIONS: &[Function] = &[
    ("rlike", 2..=2, rlike),
    ("regexp", 2..=2, rlike),
    ("regexp_like", 2..=2, rlike),
    ("regexp_count", 2..=2, |call| call.taking(&[TEXT])?.kernel(Integer, count)),
    ("regexp_substr", 2..=2, |call| call.taking(&[TEXT])?.partial_kernel(TEXT, first_match)),
    ("regexp_instr", 2..=3, |call| numbered(call, 0)?.kernel(Integer, position)),
    ("regexp_extract", 2..=3, |call| numbered(call, 1)?.kernel(TEXT, extract)),
    ("regexp_extract_all", 2..=3, |call| {
        numbered(call, 1)?.kernel(DataType::array(TEXT, true), extract_all)
    }),
    ("regexp_replace", 3..=4, regexp_replace),
    ("split", 2..=3, |call| numbered(call, -1)?.kernel(DataType::array(TEXT, false), split)),
];

/// The matcher for the pattern of the row before, which is nearly always that of the next.
#[derive(Default)]
pub struct Patterns<'a> {
    last: Option<(&'a str, Matcher)>,
}

impl<'a> Patterns<'a> {
    fn matcher(&mut self, pattern: &'a str) -> Result<&mut Matcher> {
        self.or_fail(pattern, |message| {
            Class::Runtime.error("INVALID_PARAMETER_VALUE.PATTERN", message)
        })
    }

    fn or_fail(&mut self, pattern: &'a str, error: fn(String) -> Error) -> Result<&mut Matcher> {
        self.last.take_if(|(known, _)| !std::ptr::eq(*known, pattern) && *known != pattern);
        let (_, matcher) = match &mut self.last {
            Some(last) => last,
            none => none.insert((pattern, Matcher::new(JavaRegex::cached(pattern, error)?))),
        };
        Ok(matcher)
    }
}

/// A call of text, a pattern and an optional number.
fn numbered(call: Call, default: i32) -> Result<Call> {
    call.defaulting(2, [Typed::int(default)]).taking(&[TEXT, TEXT, Integer])
}

fn rlike(call: Call) -> Result<Typed> {
    let spelling = call.function.to_uppercase();
    call.spelt(&spelling).taking(&[TEXT])?.kernel(Boolean, |args| {
        let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
        rows.try_map(|(text, pattern): (&str, &str)| {
            patterns.matcher(pattern)?.regex.is_match(text).map(Some)
        })
    })
}

fn count(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    rows.try_map(|(text, pattern): (&str, &str)| {
        let (mut search, mut count) = (patterns.matcher(pattern)?.search(text, false), 0);
        while search.find()?.is_some() {
            count += 1;
        }
        Ok(Some(count))
    })
}

/// An empty match counts as none.
fn first_match(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    rows.try_write(|(text, pattern): (&str, &str), out| {
        let found = patterns.matcher(pattern)?.search(text, false).find()?.unwrap_or(0..0);
        push_text(out, &text[found.clone()]);
        Ok(!found.is_empty())
    })
}

/// Spark ignores the group.
fn position(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    rows.try_map(|(text, pattern, _): (&str, &str, i32)| {
        let found = patterns.matcher(pattern)?.search(text, false).find()?;
        Ok(Some(found.map_or(0, |found| text[..found.start].chars().count() as i32 + 1)))
    })
}

/// Spark checks the group only once there is a match.
fn checked_group(groups: usize, group: i32) -> Result<usize> {
    usize::try_from(group).ok().filter(|group| *group <= groups).ok_or_else(|| {
        let message = format!("The pattern has the groups 0 to {groups}, and no group {group}.");
        Class::Runtime.error("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", message)
    })
}

fn extract(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    rows.try_write(|(text, pattern, group): (&str, &str, i32), out| {
        let matcher = patterns.matcher(pattern)?;
        let (groups, mut search) = (matcher.regex.groups, matcher.search(text, group != 0));
        if search.find()?.is_some() {
            push_text(out, search.group(checked_group(groups, group)?));
        }
        Ok(true)
    })
}

/// An array of texts for each row of text, a pattern and a number.
fn text_lists<'a>(
    rows: &'a Rows,
    mut push: impl FnMut((&'a str, &'a str, i32), &mut Vec<&'a str>) -> Result<()>,
) -> Result<ArrayRef> {
    let read = <(&str, &str, i32)>::reader(&rows.operands);
    let (pieces, offsets, nulls) = gather(rows.count, |row, out| {
        read(row).map_or(Ok(false), |values| push(values, out).map(|()| true))
    })?;
    let pieces = texts_of(pieces.iter().copied().map(Some))?;
    Ok(Arc::new(ListArray::try_new(list_element(&TEXT), offsets, pieces, nulls)?))
}

fn extract_all(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    text_lists(&rows, |(text, pattern, group), out| {
        let matcher = patterns.matcher(pattern)?;
        let (groups, mut search) = (matcher.regex.groups, matcher.search(text, group != 0));
        while search.find()?.is_some() {
            out.push(search.group(checked_group(groups, group)?));
        }
        Ok(())
    })
}

fn split(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    let is_unlimited = rows.constant::<i32>(2).is_some_and(|limit| limit <= 0);
    let separator = rows.constant(1).and_then(single_byte).filter(|_| is_unlimited);
    if let Some((texts, separator)) = rows.texts(0).zip(separator) {
        return split_at_byte(texts, separator);
    }
    text_lists(&rows, |(text, pattern, limit), out| {
        split_pieces(&mut patterns, text, pattern, limit, out)
    })
}

/// The separator of a pattern that matches just one.
pub fn single_byte(pattern: &str) -> Option<u8> {
    match *pattern.as_bytes() {
        [separator] | [b'\\', separator] if separator.is_ascii_alphanumeric() => None,
        [separator] if br".$|()[{^?*+\".contains(&separator) => None,
        [separator] | [b'\\', separator] => Some(separator),
        _ => None,
    }
}

/// Appends the pieces between matches, no more than `limit` if that is positive.
pub fn split_pieces<'a>(
    patterns: &mut Patterns<'a>,
    text: &'a str,
    pattern: &'a str,
    limit: i32,
    out: &mut Vec<&'a str>,
) -> Result<()> {
    let limit = if limit > 0 { limit as usize } else { usize::MAX };
    if let Some(separator) = single_byte(pattern) {
        out.extend(text.splitn(limit, char::from(separator)));
        return Ok(());
    }
    let mut search = patterns.or_fail(pattern, Error::argument)?.search(text, false);
    let (mut start, mut pieces) = (0, 1);
    while pieces < limit
        && let Some(found) = search.find()?
    {
        // An empty match at the start cuts nothing off, and neither does no pattern at the end.
        if found.end > 0 && !(pattern.is_empty() && found.end == text.len()) {
            out.push(&text[start..found.start]);
            (start, pieces) = (found.end, pieces + 1);
        }
    }
    out.push(&text[start..]);
    Ok(())
}

fn regexp_replace(call: Call) -> Result<Typed> {
    let call = call.defaulting(3, [Typed::int(1)]).taking(&[TEXT, TEXT, TEXT, Integer])?;
    if matches!(call.foldable(3)?, ScalarValue::Int32(Some(..=0))) {
        return Err(call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "positions start at 1"));
    }
    call.kernel(TEXT, replace)
}

fn replace(args: &Args) -> Result<ArrayRef> {
    let (rows, mut patterns) = (Rows::of(args)?, Patterns::default());
    let mut last: Option<Replacement> = None;
    rows.try_write(|(text, pattern, template, position): (&str, &str, &str, i32), out| {
        let matcher = patterns.matcher(pattern)?;
        let skipped = text.char_indices().nth(position as usize - 1).map(|(at, _)| at);
        let Some(start) = skipped.or((position == 1).then_some(0)) else {
            push_text(out, text);
            return Ok(true);
        };
        last.take_if(|last| !Rc::ptr_eq(&last.regex, &matcher.regex) || last.template != template);
        let replacement = last.get_or_insert_with(|| Replacement::new(template, &matcher.regex));
        let (kept, text) = text.split_at(start);
        push_text(out, kept);
        let (mut search, mut copied) = (matcher.search(text, replacement.uses_groups), 0);
        while let Some(found) = search.find()? {
            push_text(out, &text[copied..found.start]);
            for piece in replacement.pieces()? {
                match piece {
                    Piece::Text(text) => append(out, text)?,
                    Piece::Group(group) => append(out, search.group(*group))?,
                }
            }
            copied = found.end;
        }
        push_text(out, &text[copied..]);
        Ok(true)
    })
}

enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

/// A template in which `$1` and `${name}` stand for groups, and a backslash quotes.
struct Replacement<'a> {
    template: &'a str,
    regex: Rc<JavaRegex>,
    /// `None` if the template is invalid, which matters only once there is a match.
    pieces: Option<Vec<Piece<'a>>>,
    uses_groups: bool,
}

impl<'a> Replacement<'a> {
    fn new(template: &'a str, regex: &Rc<JavaRegex>) -> Self {
        let pieces = Self::parse(template, regex);
        let uses_groups = pieces.iter().flatten().any(|piece| matches!(piece, Piece::Group(1..)));
        Self { template, regex: regex.clone(), pieces, uses_groups }
    }

    fn parse(mut rest: &'a str, regex: &JavaRegex) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        while !rest.is_empty() {
            let (piece, size) = if let Some(quoted) = rest.strip_prefix('\\') {
                let size = quoted.chars().next()?.len_utf8();
                (Piece::Text(&quoted[..size]), size + 1)
            } else if let Some(named) = rest.strip_prefix("${") {
                let (name, _) = named.split_once('}')?;
                (Piece::Group(*regex.names.get(name)?), name.len() + 3)
            } else if let Some(number) = rest.strip_prefix('$') {
                // The longest number that names a group.
                let digits = number.bytes().take_while(u8::is_ascii_digit).count();
                (1..=digits).rev().find_map(|size| {
                    let group =
                        number[..size].parse().ok().filter(|group| *group <= regex.groups)?;
                    Some((Piece::Group(group), size + 1))
                })?
            } else {
                let size = rest.find(['\\', '$']).unwrap_or(rest.len());
                (Piece::Text(&rest[..size]), size)
            };
            pieces.push(piece);
            rest = &rest[size..];
        }
        Some(pieces)
    }

    fn pieces(&self) -> Result<&[Piece<'a>]> {
        self.pieces.as_deref().ok_or_else(|| {
            let message = format!(
                "In the replacement '{}', a $ must name a group of the pattern, and a backslash \
                 must precede a character. Write \\$ for a dollar sign.",
                self.template
            );
            Class::Runtime.error("INVALID_REGEXP_REPLACE", message)
        })
    }
}

//! `to_char` and `to_number`, whose formats look like `S$9,999.00`.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array};

use crate::error::{Class, Error, Result};
use crate::functions::coercion::decimal_for;
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Read, Rows};
use crate::functions::{self, Call, Function, Typed};
use crate::plan::DataType::{self, Binary, Decimal};
use crate::values::decimal::{Exact, as_decimal};

pub const FUNCTIONS: &[Function] = &[
    ("to_char", 2..=2, to_char),
    ("to_varchar", 2..=2, to_char),
    ("to_number", 2..=2, to_number::<true>),
    ("try_to_number", 2..=2, to_number::<false>),
];

fn to_char(mut call: Call) -> Result<Typed> {
    let number = match call.arg_type(0) {
        time if time.is_datetime() || time.is_time() => {
            return functions::call("date_format", call.args, call.rules);
        }
        Binary => return bytes_to_char(call),
        other => decimal_for(other),
    };
    call = call.spelt("to_char").taking(&[number, DataType::String])?;
    call.foldable_text(1)?.map(Format::parse).transpose()?;
    call.kernel(DataType::String, |args| {
        let rows = Rows::of(args)?;
        let format = constant_format(&rows)?;
        let scale = as_decimal(&args.types[0]).map_or(0, |(_, scale)| scale);
        rows.try_write(|unscaled: i128, out| {
            Ok(format.as_ref().map(|format| out.extend(format.print(unscaled, scale))).is_some())
        })
    })
}

fn bytes_to_char(call: Call) -> Result<Typed> {
    let bytes = call.args[0].clone();
    match call.foldable_text(1)?.map(str::to_lowercase).as_deref() {
        Some(function @ ("hex" | "base64")) => functions::call(function, vec![bytes], call.rules),
        Some("utf-8") => functions::call("decode", vec![bytes, Typed::text("UTF-8")], call.rules),
        _ => Err(call.mismatch(
            "INVALID_PARAMETER_VALUE.BINARY_FORMAT",
            "the format of bytes must be 'base64', 'hex' or 'utf-8'",
        )),
    }
}

fn constant_format(rows: &Rows) -> Result<Option<Format>> {
    <&str>::reader(&rows.operands[1..])(0).map(Format::parse).transpose()
}

fn to_number<const STRICT: bool>(call: Call) -> Result<Typed> {
    let call = call.taking(&[DataType::String])?;
    let output = match call.foldable_text(1)?.map(Format::parse).transpose()? {
        Some(format) => {
            let (whole, decimals) = (width(&format.whole) as u64, width(&format.fraction) as u64);
            DataType::decimal(whole + decimals, decimals)?
        }
        None => Decimal(10, 0),
    };
    let result = call.kernel(output, read_numbers::<STRICT>)?;
    Ok(Typed { nullable: result.nullable || !STRICT, ..result })
}

fn read_numbers<const STRICT: bool>(args: &Args) -> Result<ArrayRef> {
    let rows = Rows::of(args)?;
    let format = constant_format(&rows)?;
    let (precision, scale) = as_decimal(args.output).unwrap_or_default();
    let numbers = rows.iter::<(&str, &str)>().map(|row| {
        let Some(((text, source), format)) = row.zip(format.as_ref()) else { return Ok(None) };
        match format.read(text).and_then(|number| number.rounded(precision, scale)) {
            None if STRICT => {
                let message = format!(
                    "'{text}' does not fit the format '{source}'. \
                     Use `try_to_number` to get NULL instead."
                );
                Err(Class::IllegalArgument.error("INVALID_FORMAT.MISMATCH_INPUT", message))
            }
            number => Ok(number),
        }
    });
    let numbers = numbers.collect::<Result<Decimal128Array>>()?;
    Ok(Arc::new(numbers.with_data_type(args.output.to_arrow())))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    /// `S`
    Sign,
    /// `MI`
    Minus,
    Dollar,
    Whole,
    Point,
    Fraction,
    /// `PR`, which puts a negative number in angle brackets.
    Brackets,
    Unknown,
}

/// The digits between two separators.
struct Group {
    size: usize,
    /// Whether it starts with 0, and so always has all its digits.
    padded: bool,
}

fn width(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.size).sum()
}

#[derive(Default)]
struct Format {
    tokens: Vec<Token>,
    whole: Vec<Group>,
    fraction: Vec<Group>,
}

impl Format {
    fn parse(source: &str) -> Result<Self> {
        let text = source.to_uppercase().replace('G', ",");
        let (mut format, mut rest) = (Self::default(), text.as_str());
        while let Some(c) = rest.chars().next() {
            let (token, size) = match c {
                '0' | '9' | ',' => {
                    let size = rest.find(|c| !"09,".contains(c)).unwrap_or(rest.len());
                    (format.add_digits(&rest[..size]), size)
                }
                '.' | 'D' => (Token::Point, 1),
                '$' => (Token::Dollar, 1),
                'S' => (Token::Sign, 1),
                _ if rest.starts_with("MI") => (Token::Minus, 2),
                _ if rest.starts_with("PR") => (Token::Brackets, 2),
                _ => (Token::Unknown, c.len_utf8()),
            };
            format.tokens.push(token);
            rest = &rest[size..];
        }
        match format.problem() {
            Some((condition, problem)) => Err(invalid(condition, source, problem)),
            None => Ok(format),
        }
    }

    fn add_digits(&mut self, digits: &str) -> Token {
        let is_whole = !self.tokens.contains(&Token::Point);
        let groups = digits
            .split(',')
            .map(|group| Group { size: group.len(), padded: is_whole && group.starts_with('0') });
        if is_whole { &mut self.whole } else { &mut self.fraction }.extend(groups);
        if is_whole { Token::Whole } else { Token::Fraction }
    }

    fn problem(&self) -> Option<(&'static str, &'static str)> {
        use Token::*;
        const ORDER: [&[Token]; 8] = [
            &[Sign, Minus],
            &[Dollar],
            &[Whole],
            &[Point],
            &[Fraction],
            &[Dollar],
            &[Sign, Minus],
            &[Brackets],
        ];
        let first = |wanted: &[Token]| self.tokens.iter().position(|token| wanted.contains(token));
        let before_dollar = |wanted| first(wanted).is_some_and(|at| Some(at) < first(&[Dollar]));
        let count = |token| self.tokens.iter().filter(|other| **other == token).count();
        let mut slots = ORDER.iter();
        Some(if self.tokens.is_empty() {
            ("INVALID_FORMAT.EMPTY", "is empty")
        } else if width(&self.whole) + width(&self.fraction) == 0 {
            ("INVALID_FORMAT.WRONG_NUM_DIGIT", "has no digit")
        } else if before_dollar(&[Whole, Fraction]) {
            ("INVALID_FORMAT.CUR_MUST_BEFORE_DIGIT", "has a $ after a digit")
        } else if before_dollar(&[Point]) {
            ("INVALID_FORMAT.CUR_MUST_BEFORE_DEC", "has a $ after the point")
        } else if self.whole.iter().any(|group| group.size == 0) {
            ("INVALID_FORMAT.CONT_THOUSANDS_SEPS", "has a separator without digits on both sides")
        } else if self.fraction.len() > count(Fraction) {
            ("INVALID_FORMAT.THOUSANDS_SEPS_MUST_BEFORE_DEC", "has a separator after the point")
        } else if [Point, Sign, Minus, Dollar, Brackets].into_iter().any(|token| count(token) > 1) {
            ("INVALID_FORMAT.WRONG_NUM_TOKEN", "repeats a point, a sign or a $")
        } else if !self.tokens.iter().all(|token| slots.any(|slot| slot.contains(token))) {
            (
                "INVALID_FORMAT.UNEXPECTED_TOKEN",
                "is not of the form [MI|S][$][0|9|,][.][0|9][PR|MI|S]",
            )
        } else {
            return None;
        })
    }

    fn read(&self, text: &str) -> Option<Exact> {
        let text = match text.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Cow::Borrowed(text),
            false => text.replace(char::is_whitespace, "").into(),
        };
        let (mut rest, mut digits, mut negative) =
            (&*text, String::with_capacity(1 + text.len()), false);
        digits.push('0');
        if self.tokens.contains(&Token::Brackets)
            && let Some(inner) = rest.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'))
        {
            (rest, negative) = (inner, true);
        }
        for token in &self.tokens {
            match (token, rest.bytes().next()) {
                (Token::Whole | Token::Fraction, _) => {
                    let run;
                    let end = rest.find(|c: char| !c.is_ascii_digit() && c != ',');
                    (run, rest) = rest.split_at(end.unwrap_or(rest.len()));
                    fits(run, if *token == Token::Whole { &self.whole } else { &self.fraction })?;
                    digits.extend(run.chars().filter(|c| *c != ','));
                    continue;
                }
                (Token::Sign | Token::Minus, Some(b'-')) => negative = !negative,
                (Token::Sign, Some(b'+')) | (Token::Dollar, Some(b'$')) => {}
                (Token::Point, Some(b'.')) => digits.push('.'),
                (Token::Dollar, _) => return None,
                _ => continue,
            }
            rest = &rest[1..];
        }
        let has_digits = text.contains(|c: char| c.is_ascii_digit());
        let number = Exact::parse(&digits).filter(|_| rest.is_empty() && has_digits)?;
        Some(if negative { Exact { unscaled: -number.unscaled, ..number } } else { number })
    }

    /// A number with too many digits on either side of the point prints as `#`s.
    fn print(&self, unscaled: i128, scale: u8) -> Vec<u8> {
        let digits = format!("{:01$}", unscaled.unsigned_abs(), usize::from(scale));
        let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (places, decimals) = (width(&self.whole), width(&self.fraction));
        let (whole, fraction) = match whole.len() > places || fraction.len() > decimals {
            true => ("#".repeat(places), "#".repeat(decimals)),
            false => (
                " ".repeat(places - whole.len()) + whole,
                fraction.to_owned() + &"0".repeat(decimals - fraction.len()),
            ),
        };
        let (negative, mut line) = (unscaled < 0, Line::default());
        if negative && self.tokens.contains(&Token::Brackets) {
            line.0.push(b'<');
        }
        for token in &self.tokens {
            match token {
                Token::Whole => line.push_whole(&whole, &self.whole),
                Token::Point => {
                    line.0
                        .last_mut()
                        .into_iter()
                        .filter(|last| **last == b' ')
                        .for_each(|last| *last = b'0');
                    line.0.push(if decimals > 0 { b'.' } else { b' ' });
                }
                Token::Fraction => line.0.extend(fraction.bytes()),
                Token::Dollar => line.0.push(b'$'),
                Token::Sign | Token::Minus if negative => line.push_sign(b'-'),
                Token::Sign => line.push_sign(b'+'),
                Token::Brackets if negative => line.push_sign(b'>'),
                Token::Brackets => line.0.extend(b"  "),
                Token::Minus | Token::Unknown => line.0.push(b' '),
            }
        }
        line.0
    }
}

fn invalid(condition: &'static str, format: &str, problem: &str) -> Error {
    Class::Analysis.error(condition, format!("The number format '{format}' {problem}."))
}

/// Checks digits and commas against the format's groups, from the right.
fn fits(run: &str, groups: &[Group]) -> Option<()> {
    let mut sizes = run.as_bytes().rsplit(|byte| *byte == b',').map(<[u8]>::len);
    let all_fit = groups.iter().rev().all(|group| {
        let size = sizes.next().unwrap_or(0);
        size == group.size || (size < group.size && !group.padded)
    });
    (all_fit && sizes.next().is_none()).then_some(())
}

/// Printed text in which a sign stays next to its digits, and the blanks go outside.
#[derive(Default)]
struct Line(Vec<u8>);

impl Line {
    fn push_sign(&mut self, sign: u8) {
        let blanks = self.0.iter().rev().take_while(|byte| **byte == b' ').count();
        self.0.insert(self.0.len() - blanks, sign);
    }

    fn push_blank(&mut self) {
        let signs = self.0.iter().rev().take_while(|byte| b"<+-".contains(byte)).count();
        self.0.insert(self.0.len() - signs, b' ');
    }

    fn push_whole(&mut self, digits: &str, groups: &[Group]) {
        let mut digits = digits.bytes();
        for (index, group) in groups.iter().enumerate() {
            match self.0.last() {
                _ if index == 0 => {}
                Some(b'0'..=b'9') => self.0.push(b','),
                _ => self.push_blank(),
            }
            for digit in digits.by_ref().take(group.size) {
                match digit {
                    b' ' if group.padded => self.0.push(b'0'),
                    b' ' => self.push_blank(),
                    _ => self.0.push(digit),
                }
            }
        }
    }
}

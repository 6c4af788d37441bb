//! `format_number`, by the rules of `java.text.DecimalFormat`.

use arrow::array::ArrayRef;
use arrow::datatypes::i256;

use crate::error::{Error, Result};
use crate::functions::kernel::Args;
use crate::functions::kernel::rows::{Read, Rows, push_text};
use crate::functions::{Call, Function, Typed};
use crate::plan::DataType::{self, Decimal, Double, Integer, Long, Null};
use crate::values::decimal::power_of_ten;
use crate::values::sizes::reserve;

pub const FUNCTIONS: &[Function] = &[("format_number", 2..=2, format_number)];

/// Java shows no more decimals of a double or an integer.
const MAX_DECIMALS: usize = 340;

fn format_number(mut call: Call) -> Result<Typed> {
    let number = match call.arg_type(0) {
        decimal @ Decimal(..) => decimal.clone(),
        whole if whole.is_integral() => Long,
        other if other.is_floating() || *other == Null => Double,
        _ => return Err(call.unexpected(0, "a number")),
    };
    call.cast(0, &number)?;
    match call.arg_type(1) {
        DataType::String => {}
        Integer | Null => call.cast(1, &Integer)?,
        _ => return Err(call.unexpected(1, "INT or STRING")),
    }
    call.partial_kernel(DataType::String, |args| match args.types[0] {
        Decimal(_, scale) => format_rows(args, |unscaled| Number::Exact(unscaled, scale)),
        Long => format_rows(args, |whole: i64| Number::Exact(whole.into(), 0)),
        _ => format_rows(args, Number::Double),
    })
}

fn format_rows<T: for<'a> Read<'a>>(args: &Args, number: impl Fn(T) -> Number) -> Result<ArrayRef> {
    let (rows, mut known, mut format) = (Rows::of(args)?, "", Format::with_decimals(0));
    if args.types[1] == Integer {
        let most = if matches!(args.types[0], Decimal(..)) { usize::MAX } else { MAX_DECIMALS };
        return rows.try_write(|(value, decimals): (T, i32), out| {
            let Ok(decimals) = usize::try_from(decimals) else { return Ok(false) };
            let decimals = decimals.min(most);
            reserve(out, decimals)?;
            Format::with_decimals(decimals).push(out, number(value));
            Ok(true)
        });
    }
    rows.try_write(|(value, pattern): (T, &str), out| {
        if known != pattern {
            (known, format) = (pattern, Format::parse(pattern)?);
        }
        format.push(out, number(value));
        Ok(true)
    })
}

/// Digits with a comma between groups of `size`, unless that is 0.
pub(super) fn grouped(digits: &str, size: usize) -> String {
    let mut text = String::with_capacity(digits.len() * 2);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(size) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

#[derive(Clone, Copy)]
enum Number {
    /// Unscaled, with its scale.
    Exact(i128, u8),
    Double(f64),
}

impl Number {
    /// The magnitude times `10^shift`, rounded half to even to at most `decimals`.
    fn digits(self, shift: u32, decimals: usize) -> String {
        match self {
            Self::Double(value) => {
                let value = value.abs() * f64::from(10u32.pow(shift));
                let shortest = value.to_string();
                let fits = shortest.split_once('.').is_none_or(|(_, rest)| rest.len() <= decimals);
                if fits { shortest } else { format!("{value:.decimals$}") }
            }
            Self::Exact(unscaled, scale) => {
                let power = |exponent| power_of_ten(exponent).unwrap_or(i256::ONE);
                let kept = decimals.min(scale.into());
                let value = i256::from_i128(unscaled).wrapping_abs() * power(shift);
                let unit = power(u32::from(scale) - kept as u32);
                let (quotient, rest) = (value / unit, value % unit);
                let up = rest + rest + (quotient & i256::ONE) > unit;
                let digits = (quotient + i256::from_i128(up.into())).to_string();
                let mut digits = format!("{digits:0>kept$}");
                digits.insert(digits.len() - kept, '.');
                digits
            }
        }
    }
}

/// The text around a number.
#[derive(Default)]
struct Affixes {
    prefix: String,
    suffix: String,
}

#[derive(Default)]
struct Format {
    positive: Affixes,
    /// Without these, a minus sign goes before the positive form.
    negative: Option<Affixes>,
    /// 2 for a percentage, 3 for per mille.
    shift: u32,
    group_size: usize,
    least_whole: usize,
    least_decimals: usize,
    most_decimals: usize,
    always_point: bool,
}

impl Format {
    fn with_decimals(decimals: usize) -> Self {
        Self {
            group_size: 3,
            least_whole: 1,
            least_decimals: decimals,
            most_decimals: decimals.min(MAX_DECIMALS),
            ..Self::default()
        }
    }

    fn parse(pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            return Ok(Self::with_decimals(0));
        }
        let (mut format, mut characters) = (Self::default(), pattern.chars().peekable());
        let (positive, digits) = format.section(&mut characters)?;
        if characters.peek().is_some() {
            format.negative =
                Some(Self::default().section(&mut characters)?.0).filter(|negative| {
                    (&negative.prefix, &negative.suffix) != (&positive.prefix, &positive.suffix)
                });
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let plain_whole = whole.replace(',', "");
        let malformed = whole.ends_with(',')
            || plain_whole.contains("0#")
            || fraction.contains(['.', ','])
            || fraction.contains("#0");
        if malformed {
            return Err(Error::argument(format!("The number pattern '{pattern}' is malformed.")));
        }
        let zeros = |digits: &str| digits.matches('0').count();
        // With no 0 at all, the digit next to the point counts as one.
        let implied = digits.contains('.') && zeros(&digits) == 0;
        Ok(Self {
            positive,
            group_size: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            least_whole: zeros(whole) + usize::from(implied && !whole.is_empty()),
            least_decimals: zeros(fraction) + usize::from(implied && whole.is_empty()),
            most_decimals: fraction.len().min(MAX_DECIMALS),
            always_point: digits.starts_with('.') || digits.ends_with('.'),
            ..format
        })
    }

    /// Reads up to a semicolon: the affixes, and the digits between them.
    fn section(
        &mut self,
        characters: &mut std::iter::Peekable<std::str::Chars>,
    ) -> Result<(Affixes, String)> {
        let (mut affixes, mut digits, mut quoted) = (Affixes::default(), String::new(), false);
        while let Some(c) = characters.next() {
            let ends_digits = !digits.is_empty() && affixes.suffix.is_empty();
            let affix = if digits.is_empty() { &mut affixes.prefix } else { &mut affixes.suffix };
            match c {
                '\'' if characters.next_if_eq(&'\'').is_some() => affix.push(c),
                '\'' => quoted = !quoted,
                _ if quoted => affix.push(c),
                ';' => break,
                '#' | '0' | ',' | '.' => digits.push(c),
                'E' if ends_digits => return Err(Error::unsupported("exponents in format_number")),
                '¤' if characters.next_if_eq(&'¤').is_some() => affix.push_str("USD"),
                '¤' => affix.push('$'),
                '%' | '‰' => {
                    self.shift = if c == '%' { 2 } else { 3 };
                    affix.push(c);
                }
                _ => affix.push(c),
            }
        }
        Ok((affixes, digits))
    }

    fn push(&self, out: &mut Vec<u8>, number: Number) {
        let negative = match number {
            Number::Double(value) if value.is_nan() => return push_text(out, "NaN"),
            Number::Double(value) => value.is_sign_negative(),
            Number::Exact(unscaled, _) => unscaled < 0,
        };
        let affixes = self.negative.as_ref().filter(|_| negative).unwrap_or(&self.positive);
        if negative && self.negative.is_none() {
            out.push(b'-');
        }
        push_text(out, &affixes.prefix);
        match number {
            Number::Double(value) if (value * f64::from(10u32.pow(self.shift))).is_infinite() => {
                push_text(out, "∞")
            }
            _ => self.push_magnitude(out, &number.digits(self.shift, self.most_decimals)),
        }
        push_text(out, &affixes.suffix);
    }

    fn push_magnitude(&self, out: &mut Vec<u8>, digits: &str) {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let decimals = fraction.len().max(self.least_decimals);
        let missing = self.least_whole.max(usize::from(decimals == 0)).saturating_sub(whole.len());
        push_text(out, &grouped(&("0".repeat(missing) + whole), self.group_size));
        if decimals > 0 || self.always_point {
            out.push(b'.');
        }
        push_text(out, fraction);
        out.resize(out.len() + decimals - fraction.len(), b'0');
    }
}

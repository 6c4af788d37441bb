//! Which type keeps the digits of a column's numbers, when they are not all whole.

use crate::plan::DataType;

/// A double keeps any number of this many digits.
const SAFE_DIGITS: usize = f64::DIGITS as usize;

#[derive(Clone, Copy, Default)]
pub struct Digits {
    /// The most digits seen before the point, and after it.
    whole: usize,
    scale: usize,
    no_double: bool,
    no_decimal: bool,
}

impl Digits {
    /// Takes a number with no exponent, and the counts of its digits.
    #[inline]
    pub fn add_plain(&mut self, text: &str, whole: usize, scale: usize) {
        (self.whole, self.scale) = (self.whole.max(whole), self.scale.max(scale));
        if whole + scale > SAFE_DIGITS && !self.no_double {
            self.no_double = !double_keeps(text);
        }
    }

    /// Takes a number in any notation, or a word such as `NaN`.
    pub fn add(&mut self, text: &str) {
        let unsigned = text.trim_start_matches(['+', '-']).as_bytes();
        let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match &unsigned[whole..] {
            [] => self.add_plain(text, whole, 0),
            [b'.', fraction @ ..] if fraction.iter().all(u8::is_ascii_digit) => {
                self.add_plain(text, whole, fraction.len())
            }
            [first, ..] if whole == 0 && *first != b'.' => self.no_decimal = true,
            _ => self.add_scientific(text),
        }
    }

    fn add_scientific(&mut self, text: &str) {
        self.no_double = self.no_double || !double_keeps(text);
        let Some(number) = Number::parse(text) else {
            return self.rule_out_decimal();
        };
        let count = |digits: i64| usize::try_from(digits).unwrap_or(0);
        self.whole = self.whole.max(count(number.digits() as i64 + number.exponent));
        self.scale = self.scale.max(count(-number.exponent));
    }

    pub fn rule_out_double(&mut self) {
        self.no_double = true;
    }

    pub fn rule_out_decimal(&mut self) {
        self.no_decimal = true;
    }

    pub fn merge(&mut self, other: Self) {
        (self.whole, self.scale) = (self.whole.max(other.whole), self.scale.max(other.scale));
        self.no_double |= other.no_double;
        self.no_decimal |= other.no_decimal;
    }

    /// A double, as in Spark, or else a decimal, or else a string.
    pub fn data_type(self) -> DataType {
        let decimal = || DataType::decimal((self.whole + self.scale) as u64, self.scale as u64);
        match (self.no_double, self.no_decimal) {
            (false, _) => DataType::Double,
            (true, false) => decimal().unwrap_or(DataType::String),
            (true, true) => DataType::String,
        }
    }
}

/// A magnitude, `significand × 10^exponent`. The significand ends in no zero, so that equal
/// numbers compare equal however they were written.
#[derive(Clone, Copy, PartialEq)]
struct Number {
    significand: u128,
    exponent: i64,
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let unsigned = mantissa.trim_start_matches(['+', '-']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let fraction = fraction.trim_end_matches('0');
        let kept = if fraction.is_empty() { whole.trim_end_matches('0') } else { whole };
        let significand = kept.bytes().chain(fraction.bytes()).try_fold(0u128, |sum, byte| {
            sum.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.into())
        })?;
        let shift = (whole.len() - kept.len()) as i64 - fraction.len() as i64;
        let exponent = if significand == 0 { 0 } else { i64::from(exponent) + shift };
        Some(Self { significand, exponent })
    }

    fn digits(self) -> usize {
        self.significand.checked_ilog10().unwrap_or(0) as usize + 1
    }
}

/// Whether the nearest double prints as this number again: in its shortest form, or to as many
/// digits as the text has, which is how `%.17g` writes doubles.
fn double_keeps(text: &str) -> bool {
    const EXACT_WHOLE_NUMBERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let double = text.parse::<f64>().ok().map(f64::abs).filter(|double| double.is_finite());
    let (Some(number), Some(double)) = (Number::parse(text), double) else {
        return false;
    };
    let is_number = |printed: &str| Number::parse(printed) == Some(number);
    let is_shortest = || is_number(zmij::Buffer::new().format_finite(double));
    if !text.contains(['.', 'e', 'E']) {
        // Every digit of a whole number counts.
        return double < EXACT_WHOLE_NUMBERS
            || (is_shortest() && is_number(&format!("{double:.0}")));
    }
    (number.digits() <= SAFE_DIGITS && double.is_normal())
        || is_shortest()
        || is_number(&format!("{double:.places$e}", places = number.digits() - 1))
}

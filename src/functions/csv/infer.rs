//! The type of a column of untyped text.

use crate::functions::decimal::Exact;
use crate::functions::records::{ValueReader, boolean};
use crate::plan::{DataType, MAX_PRECISION};

/// The narrowest type that holds the values seen so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guess {
    Null,
    Integer,
    Long,
    /// A whole number of this many digits.
    Digits(u8),
    Double,
    Date,
    Timestamp,
    Boolean,
    String,
}

impl Guess {
    /// The decimal type for a number that has no fraction, unless it is too long for one.
    pub fn of_whole(number: Exact) -> Option<Self> {
        let zeros = u32::try_from(number.scale.checked_neg()?).ok()?;
        let digits = u8::try_from(number.precision() + zeros).ok()?;
        (digits <= MAX_PRECISION).then_some(Self::Digits(digits))
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Integer => DataType::Integer,
            Self::Long => DataType::Long,
            Self::Digits(digits) => DataType::Decimal(digits, 0),
            Self::Double => DataType::Double,
            Self::Date => DataType::Date,
            Self::Timestamp => DataType::Timestamp,
            Self::Boolean => DataType::Boolean,
            Self::Null | Self::String => DataType::String,
        }
    }
}

pub struct TypeGuesser<'a> {
    pub values: &'a ValueReader,
    pub prefers_dates: bool,
}

impl TypeGuesser<'_> {
    /// Text stays a string wherever another type would change it, as with `02134` or `1d`.
    #[inline]
    pub fn guess(&self, text: &str) -> Guess {
        let unsigned = match text.as_bytes() {
            [] => return Guess::Null,
            [b'+' | b'-', rest @ ..] | rest => rest,
        };
        let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match unsigned.split_at(digits) {
            ([] | [b'0', _, ..], _) => self.guess_slowly(text),
            (_, []) if digits < 10 || text.parse::<i32>().is_ok() => Guess::Integer,
            (_, []) if text.parse::<i64>().is_ok() => Guess::Long,
            (_, [] | [b'.']) if digits <= MAX_PRECISION.into() => Guess::Digits(digits as u8),
            (_, []) => Guess::String,
            (_, [b'.', fraction @ ..]) if fraction.iter().all(u8::is_ascii_digit) => Guess::Double,
            _ => self.guess_slowly(text),
        }
    }

    fn guess_slowly(&self, text: &str) -> Guess {
        let is_code = matches!(
            text.trim_ascii().trim_start_matches(['+', '-']).as_bytes(),
            [b'0', b'0'..=b'9', ..] | [.., b'0'..=b'9' | b'.', b'd' | b'D' | b'f' | b'F']
        );
        let has_date_form = self.values.patterns.date.is_some()
            || matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9']);
        if !is_code && self.values.float(text, |special| special).is_some() {
            // Spark takes `1.5e1` for a decimal, as it has no digit after the point.
            let whole = Exact::parse(text).filter(|number| number.scale == 0);
            whole.and_then(Guess::of_whole).unwrap_or(Guess::Double)
        } else if self.prefers_dates && has_date_form && self.values.date(text).is_some() {
            Guess::Date
        } else if self.values.is_timestamp(text) {
            Guess::Timestamp
        } else if boolean(text).is_some() {
            Guess::Boolean
        } else {
            Guess::String
        }
    }

    #[inline]
    pub fn merge(&self, a: Guess, b: Guess) -> Guess {
        if a == b {
            return a;
        }
        let patterns = &self.values.patterns;
        let iso_dates = || patterns.date.as_ref().is_none_or(|date| date.text() == "yyyy-MM-dd");
        match (a.min(b), a.max(b)) {
            (Guess::Integer, Guess::Digits(digits)) => Guess::Digits(digits.max(10)),
            (Guess::Long, Guess::Digits(digits)) => Guess::Digits(digits.max(20)),
            (Guess::Null, wider) => wider,
            (_, wider) if wider <= Guess::Double => wider,
            (Guess::Date, Guess::Timestamp) if patterns.timestamp.is_none() && iso_dates() => {
                Guess::Timestamp
            }
            _ => Guess::String,
        }
    }
}

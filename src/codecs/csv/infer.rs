//! The type of a column of untyped text. It is Spark's, unless that would change a value.

use crate::codecs::records::{Digits, ISO_DATE, ValueReader, boolean};
use crate::plan::{DataType, MAX_PRECISION};
use crate::values::decimal::Exact;

/// With this many digits after a plus, a whole number is taken for a telephone number.
const PHONE_DIGITS: usize = 7;

/// The narrowest kind of type that takes the values seen so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Guess {
    #[default]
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
    fn of_whole(number: Exact) -> Option<Self> {
        let zeros = u32::try_from(number.scale.checked_neg()?).ok()?;
        let digits = u8::try_from(number.precision() + zeros).ok()?;
        (digits <= MAX_PRECISION).then_some(Self::Digits(digits))
    }

    #[inline]
    fn of_integer(text: &str, digits: usize) -> Self {
        match digits {
            _ if digits < 10 || text.parse::<i32>().is_ok() => Self::Integer,
            _ if text.parse::<i64>().is_ok() => Self::Long,
            _ if digits <= MAX_PRECISION.into() => Self::Digits(digits as u8),
            _ => Self::String,
        }
    }

    fn data_type(self) -> DataType {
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

/// What is known of a column.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    guess: Guess,
    digits: Digits,
    /// Whether a value such as `+44`, `12E345` or `-0` may be a code as well as a number.
    has_code: bool,
    /// Whether a fraction or a negative number shows that the column holds quantities.
    has_quantity: bool,
    has_point: bool,
}

impl Observed {
    /// Whether no further value can change the type.
    pub fn is_settled(&self) -> bool {
        self.guess == Guess::String
    }
}

pub struct TypeGuesser<'a> {
    pub values: &'a ValueReader,
    pub prefers_dates: bool,
}

fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn may_be_code(text: &str) -> bool {
    text == "-0"
        || text.strip_prefix('+').is_some_and(all_digits)
        || text.split_once(['e', 'E']).is_some_and(|(a, b)| all_digits(a) && all_digits(b))
}

/// Text that a number's type would change, whatever else its column holds.
fn is_code(text: &str) -> bool {
    text.strip_prefix('+').is_some_and(|rest| rest.len() >= PHONE_DIGITS && all_digits(rest))
        || matches!(
            text.trim_start_matches(['+', '-']).as_bytes(),
            [b'0', b'0'..=b'9', ..] | [.., b'0'..=b'9' | b'.', b'd' | b'D' | b'f' | b'F']
        )
}

impl TypeGuesser<'_> {
    /// Plain integers and fractions, which most values are, take one look at each byte.
    #[inline]
    pub fn observe(&self, column: &mut Observed, text: &str) {
        let is_negative = text.starts_with('-');
        let unsigned = &text.as_bytes()[usize::from(is_negative)..];
        let whole = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (guess, scale) = match unsigned.split_at(whole) {
            ([] | [b'0', _, ..], _) => return self.observe_slowly(column, text),
            ([b'0'], []) if is_negative => return self.observe_slowly(column, text),
            (_, []) => (Guess::of_integer(text, whole), 0),
            (_, [b'.', fraction @ ..])
                if !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) =>
            {
                (Guess::Double, fraction.len())
            }
            _ => return self.observe_slowly(column, text),
        };
        column.guess = self.merge(column.guess, guess);
        column.digits.add_plain(text, whole, scale);
        column.has_quantity |= is_negative | (scale > 0);
        column.has_point |= scale > 0;
    }

    fn observe_slowly(&self, column: &mut Observed, text: &str) {
        let guess = self.guess(text);
        column.guess = self.merge(column.guess, guess);
        if !(Guess::Integer..=Guess::Double).contains(&guess) {
            return;
        }
        let number = text.trim_ascii();
        // Neither a word for NaN nor a number between blanks reads as a decimal.
        if number.len() < text.len() || self.values.is_number_word(text) {
            column.digits.rule_out_decimal();
        }
        if !self.values.is_number_word(text) {
            column.digits.add(number);
        }
        column.has_point |= number.contains('.');
        match may_be_code(number) {
            true => column.has_code = true,
            false => column.has_quantity |= number.contains(['.', '-']),
        }
    }

    fn guess(&self, text: &str) -> Guess {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let has_dash = matches!(text.as_bytes(), [_, _, _, b'0'..=b'9', b'-', ..]);
        let may_be_number =
            (!has_dash || self.values.is_number_word(text)) && !is_code(text.trim_ascii());
        let has_date_form = self.values.patterns.date.is_some()
            || matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9']);
        if text.is_empty() {
            Guess::Null
        } else if may_be_number && all_digits(unsigned) {
            Guess::of_integer(text, unsigned.len())
        } else if may_be_number && self.values.float(text, |special| special).is_some() {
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
    fn merge(&self, a: Guess, b: Guess) -> Guess {
        if a == b {
            return a;
        }
        let patterns = &self.values.patterns;
        let iso_dates = || patterns.date.as_ref().is_none_or(|date| date.text() == ISO_DATE);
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

    /// Adds what another part of the column has shown.
    pub fn combine(&self, column: &mut Observed, other: Observed) {
        column.guess = self.merge(column.guess, other.guess);
        column.digits.merge(other.digits);
        column.has_code |= other.has_code;
        column.has_quantity |= other.has_quantity;
        column.has_point |= other.has_point;
    }

    pub fn data_type(&self, column: Observed) -> DataType {
        let data_type = match column.guess {
            _ if column.has_code && !column.has_quantity => DataType::String,
            _ if column.has_point && self.values.groups_with_points() => DataType::String,
            Guess::Double => column.digits.data_type(),
            other => other.data_type(),
        };
        if self.values.check(&data_type).is_ok() { data_type } else { DataType::String }
    }
}

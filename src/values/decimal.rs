//! Decimal numbers: steps in 128 bits, which give up where a value outgrows them, and [`Exact`],
//! which is wide enough for the product of two of Spark's decimals.

use std::cmp::Ordering;

use arrow::datatypes::i256;

use crate::plan::DataType;

/// The most digits that fit 256 bits.
const MAX_DIGITS: u32 = 76;

/// `unscaled × 10^-scale`.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub unscaled: i256,
    pub scale: i32,
}

/// The precision and scale of the decimal that holds every value of a type.
pub fn as_decimal(data_type: &DataType) -> Option<(u8, u8)> {
    match data_type {
        DataType::Byte => Some((3, 0)),
        DataType::Short => Some((5, 0)),
        DataType::Integer => Some((10, 0)),
        DataType::Long => Some((20, 0)),
        DataType::Decimal(precision, scale) => Some((*precision, *scale)),
        _ => None,
    }
}

/// The powers of ten that fit 128 bits.
const POWERS: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

#[inline]
pub fn narrow_power(exponent: impl TryInto<usize>) -> Option<i128> {
    POWERS.get(exponent.try_into().ok()?).copied()
}

pub fn power_of_ten(exponent: u32) -> Option<i256> {
    match narrow_power(exponent) {
        Some(power) => Some(i256::from_i128(power)),
        None => i256::from_i128(10).checked_pow(exponent),
    }
}

/// Whether an unscaled value has at most this many digits.
#[inline]
pub fn fits(unscaled: i128, precision: u8) -> bool {
    narrow_power(precision).is_none_or(|limit| unscaled.unsigned_abs() < limit as u128)
}

/// Most values fit 64 bits, whose product needs no check.
#[inline]
pub fn product(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

#[inline]
pub fn quotient(dividend: i128, divisor: i128, rounding: Rounding) -> Option<i128> {
    let (a, b) = (dividend.unsigned_abs(), divisor.unsigned_abs());
    let whole = match (u64::try_from(a), u64::try_from(b)) {
        (Ok(a), Ok(b)) => a.checked_div(b)?.into(),
        _ => a.checked_div(b)?,
    };
    let (rest, is_positive) = (a - whole * b, (dividend < 0) == (divisor < 0));
    let goes_away =
        rest != 0 && rounding.goes_away(rest.cmp(&(b - rest)), whole & 1 == 1, is_positive);
    let magnitude = i128::try_from(whole + u128::from(goes_away)).ok()?;
    Some(if is_positive { magnitude } else { -magnitude })
}

/// Brings unscaled values of one scale to a decimal type, rounding half up.
#[derive(Clone, Copy)]
pub struct Rescale {
    factor: i128,
    adds_digits: bool,
    precision: u8,
}

impl Rescale {
    pub fn new(from_scale: u8, precision: u8, scale: u8) -> Option<Self> {
        let factor = narrow_power(scale.abs_diff(from_scale))?;
        Some(Self { factor, adds_digits: scale > from_scale, precision })
    }

    #[inline]
    pub fn apply(self, unscaled: i128) -> Option<i128> {
        let value = match self {
            Self { factor: 1, .. } => unscaled,
            Self { adds_digits: true, factor, .. } => product(unscaled, factor)?,
            Self { factor, .. } => quotient(unscaled, factor, Rounding::HalfUp)?,
        };
        fits(value, self.precision).then_some(value)
    }
}

/// The nearest double, if the value and its power of ten are exact doubles, which divide to it.
#[inline]
pub fn narrow_to_double(unscaled: i128, scale: i32) -> Option<f64> {
    const DOUBLES: [f64; 23] = {
        let (mut powers, mut exponent) = ([1.0; 23], 0);
        while exponent < powers.len() {
            powers[exponent] = POWERS[exponent] as f64;
            exponent += 1;
        }
        powers
    };
    let power = DOUBLES.get(usize::try_from(scale).ok()?)?;
    (unscaled.unsigned_abs() < 1 << 53).then(|| unscaled as i64 as f64 / power)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// Halves go away from zero.
    HalfUp,
    HalfEven,
    /// Towards positive infinity.
    Up,
    Down,
}

impl Rounding {
    /// Whether an inexact quotient moves away from zero, given how its fraction compares to a half.
    #[inline]
    fn goes_away(self, fraction: Ordering, is_odd: bool, is_positive: bool) -> bool {
        match self {
            Self::HalfEven if fraction.is_eq() => is_odd,
            Self::HalfUp | Self::HalfEven => fraction.is_ge(),
            Self::Up => is_positive,
            Self::Down => !is_positive,
        }
    }
}

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    if let (Some(dividend), Some(divisor)) = (dividend.to_i128(), divisor.to_i128())
        && let Some(narrow) = quotient(dividend, divisor, rounding)
    {
        return Some(i256::from_i128(narrow));
    }
    let whole = dividend.checked_div(divisor)?;
    let rest = dividend.wrapping_sub(whole.wrapping_mul(divisor)).wrapping_abs();
    let is_positive = dividend.is_negative() == divisor.is_negative();
    let fraction = rest.cmp(&(divisor.wrapping_abs() - rest));
    if rest == i256::ZERO || !rounding.goes_away(fraction, whole.as_i128() & 1 == 1, is_positive) {
        return Some(whole);
    }
    Some(whole + if is_positive { i256::ONE } else { i256::MINUS_ONE })
}

impl Exact {
    pub fn new(unscaled: impl Into<i128>, scale: impl Into<i32>) -> Self {
        Self { unscaled: i256::from_i128(unscaled.into()), scale: scale.into() }
    }

    /// The shortest decimal that reads back as this double.
    pub fn from_double(value: f64) -> Option<Self> {
        Self::parse(zmij::Buffer::new().format(value))
    }

    /// Reads `-1.5` or `1E+3`. Digits past the 76th are dropped, which no rounding to 38 can see.
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_short(text).or_else(|| Self::parse_any(text))
    }

    /// Most numbers have only a few digits and perhaps a point, and take one pass.
    #[inline]
    fn parse_short(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        if unsigned.len() > 18 || !unsigned.first()?.is_ascii_digit() {
            return None;
        }
        let (mut value, mut point) = (0i64, None);
        for (at, byte) in unsigned.iter().enumerate() {
            match byte {
                b'0'..=b'9' => value = 10 * value + i64::from(byte - b'0'),
                b'.' if point.is_none() => point = Some(at),
                _ => return None,
            }
        }
        let value = if unsigned.len() < text.len() { -value } else { value };
        Some(Self::new(value, point.map_or(0, |at| (unsigned.len() - 1 - at) as i32)))
    }

    fn parse_any(text: &str) -> Option<Self> {
        let (mantissa, exponent) = match text.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut scale = i32::try_from(fraction.len()).ok()?.checked_sub(exponent)?;
        let mut all = whole.bytes().chain(fraction.bytes());
        // Most numbers end within the digits that 64 bits hold.
        let first = all.by_ref().take(19).try_fold(0u64, |value, byte| {
            Some(value * 10 + u64::from(char::from(byte).to_digit(10)?))
        })?;
        let mut unscaled = i256::from_i128(first.into());
        let mut digits = first.checked_ilog10().map_or(0, |log| log + 1);
        for byte in all {
            let digit = char::from(byte).to_digit(10)?;
            if digits < MAX_DIGITS {
                unscaled = unscaled
                    .wrapping_mul(i256::from_i128(10))
                    .wrapping_add(i256::from_i128(digit.into()));
                digits += u32::from(unscaled != i256::ZERO);
            } else {
                scale = scale.checked_sub(1)?;
            }
        }
        let unscaled = if mantissa.starts_with('-') { unscaled.wrapping_neg() } else { unscaled };
        (whole.len() + fraction.len() > 0).then_some(Self { unscaled, scale })
    }

    pub fn times(self, factor: i64) -> Option<Self> {
        Some(Self { unscaled: self.unscaled.checked_mul(i256::from_i128(factor.into()))?, ..self })
    }

    /// The quotient at a scale, rounded half up.
    pub fn divided(self, divisor: Self, scale: i32) -> Option<Self> {
        let unscaled =
            divide(self.at_scale(scale + divisor.scale)?, divisor.unscaled, Rounding::HalfUp)?;
        Some(Self { unscaled, scale })
    }

    /// With at most this many places after the point.
    pub fn round(self, places: i32, rounding: Rounding) -> Self {
        let dropped = u32::try_from(self.scale.saturating_sub(places)).ok();
        let factor = dropped.and_then(|dropped| power_of_ten(dropped.min(MAX_DIGITS)));
        let unscaled = factor.and_then(|factor| divide(self.unscaled, factor, rounding));
        unscaled.map_or(self, |unscaled| Self { unscaled, scale: places })
    }

    /// The unscaled value at another scale, rounded half up.
    pub fn at_scale(self, scale: i32) -> Option<i256> {
        if scale == self.scale {
            return Some(self.unscaled);
        }
        let factor = power_of_ten(scale.abs_diff(self.scale));
        match factor {
            _ if self.unscaled == i256::ZERO => Some(i256::ZERO),
            _ if scale >= self.scale => self.unscaled.checked_mul(factor?),
            Some(factor) => divide(self.unscaled, factor, Rounding::HalfUp),
            None => Some(i256::ZERO),
        }
    }

    /// The value for a `decimal(precision, scale)` column, unless it is too large.
    pub fn rounded(self, precision: u8, scale: u8) -> Option<i128> {
        let unscaled = self.at_scale(scale.into())?.to_i128()?;
        fits(unscaled, precision).then_some(unscaled)
    }

    /// The value for a `decimal(precision, scale)` column, unless any digit would be lost.
    pub fn unrounded(self, precision: u8, scale: u8) -> Option<i128> {
        let unscaled = self.rounded(precision, scale)?;
        let lossless = self.scale <= scale.into()
            || Self::new(unscaled, scale).at_scale(self.scale)? == self.unscaled;
        lossless.then_some(unscaled)
    }

    /// The number of digits in the unscaled value.
    pub fn precision(self) -> u32 {
        match self.unscaled.to_i128() {
            Some(small) => small.unsigned_abs().checked_ilog10().unwrap_or(0) + 1,
            None => self.unscaled.wrapping_abs().to_string().len() as u32,
        }
    }

    pub fn to_double(self) -> f64 {
        let narrow = self.unscaled.to_i128().and_then(|small| narrow_to_double(small, self.scale));
        narrow.unwrap_or_else(|| {
            format!("{}e{}", self.unscaled, -i64::from(self.scale)).parse().unwrap_or(f64::NAN)
        })
    }
}

/// The fewest bytes that hold so many digits and a sign.
pub fn decimal_bytes(precision: u8) -> i32 {
    (10u128.pow(precision.into()).ilog2() + 2).div_ceil(8) as i32
}

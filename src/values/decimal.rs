//! Exact decimal numbers, wide enough for the product of two of Spark's.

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

pub fn power_of_ten(exponent: u32) -> Option<i256> {
    match 10i128.checked_pow(exponent) {
        Some(power) => Some(i256::from_i128(power)),
        None => i256::from_i128(10).checked_pow(exponent),
    }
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

fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let quotient = match dividend.to_i128().zip(divisor.to_i128()) {
        Some((dividend, divisor)) => i256::from_i128(dividend.checked_div(divisor)?),
        None => dividend.checked_div(divisor)?,
    };
    let remainder = dividend.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let (positive, to_next) =
        (dividend.is_negative() == divisor.is_negative(), divisor.wrapping_abs() - remainder);
    let goes_away = match rounding {
        _ if remainder == i256::ZERO => false,
        Rounding::HalfEven if remainder == to_next => quotient.as_i128() & 1 == 1,
        Rounding::HalfUp | Rounding::HalfEven => remainder >= to_next,
        Rounding::Up => positive,
        Rounding::Down => !positive,
    };
    let away = if positive { i256::ONE } else { i256::MINUS_ONE };
    Some(if goes_away { quotient + away } else { quotient })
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
    pub fn parse(text: &str) -> Option<Self> {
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
        (unscaled.unsigned_abs() < 10u128.pow(precision.into())).then_some(unscaled)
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
        // Two exact doubles divide to the nearest one.
        if let (Some(small), 0..=22) = (self.unscaled.to_i128(), self.scale)
            && small.unsigned_abs() < 1 << 53
        {
            return small as f64 / 10f64.powi(self.scale);
        }
        format!("{}e{}", self.unscaled, -i64::from(self.scale)).parse().unwrap_or(f64::NAN)
    }
}

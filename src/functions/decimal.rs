//! Exact decimal numbers, wide enough for the product of two of Spark's.

use arrow::datatypes::i256;

/// The most digits that fit 256 bits.
const MAX_DIGITS: u32 = 76;

/// `unscaled × 10^-scale`.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    pub unscaled: i256,
    pub scale: i32,
}

pub fn power_of_ten(exponent: u32) -> Option<i256> {
    match 10i128.checked_pow(exponent) {
        Some(power) => Some(i256::from_i128(power)),
        None => i256::from_i128(10).checked_pow(exponent),
    }
}

/// Divides, with halves rounded away from zero.
pub fn divide_half_up(dividend: i256, divisor: i256) -> Option<i256> {
    let (quotient, remainder) =
        (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?.wrapping_abs());
    let away =
        if dividend.is_negative() == divisor.is_negative() { i256::ONE } else { i256::MINUS_ONE };
    Some(if remainder >= divisor.wrapping_abs() - remainder { quotient + away } else { quotient })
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
        let (mut unscaled, mut digits) = (i256::ZERO, 0);
        for byte in whole.bytes().chain(fraction.bytes()) {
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

    /// The unscaled value at another scale, rounded half up.
    pub fn at_scale(self, scale: i32) -> Option<i256> {
        let factor = power_of_ten(scale.abs_diff(self.scale));
        match factor {
            _ if self.unscaled == i256::ZERO => Some(i256::ZERO),
            _ if scale >= self.scale => self.unscaled.checked_mul(factor?),
            Some(factor) => divide_half_up(self.unscaled, factor),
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
        format!("{}e{}", self.unscaled, -i64::from(self.scale)).parse().unwrap_or(f64::NAN)
    }
}

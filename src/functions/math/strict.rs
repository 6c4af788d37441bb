//! The exponential and the logarithm as Java's `StrictMath` defines them. The system's are a little
//! more accurate, and so differ from Spark in the last digit for about one value in ten.

#![expect(clippy::excessive_precision, reason = "the constants are given as they are published")]

use std::f64::consts::LOG2_E;

/// The logarithm of 2 in two parts, the first of which any exponent multiplies exactly.
const LN_2_HIGH: f64 = 6.931_471_803_691_238_164_90e-1;
const LN_2_LOW: f64 = 1.908_214_929_270_587_700_02e-10;
const EXP_TERMS: [f64; 5] = [
    1.666_666_666_666_660_190_37e-1,
    -2.777_777_777_701_559_338_42e-3,
    6.613_756_321_437_934_361_17e-5,
    -1.653_390_220_546_525_153_90e-6,
    4.138_136_797_057_238_460_39e-8,
];
const LN_ODD_TERMS: [f64; 4] = [
    6.666_666_666_666_735_130e-1,
    2.857_142_874_366_239_149e-1,
    1.818_357_216_161_805_012e-1,
    1.479_819_860_511_658_591e-1,
];
const LN_EVEN_TERMS: [f64; 3] =
    [3.999_999_999_940_941_908e-1, 2.222_219_843_214_978_396e-1, 1.531_383_769_920_937_332e-1];
/// The upper word of half the logarithm of 2.
const HALF_LN_2: u64 = 0x3fd6_2e42;

fn polynomial(terms: &[f64], x: f64) -> f64 {
    terms.iter().rev().fold(0.0, |sum, term| term + x * sum)
}

fn upper_word(x: f64) -> u64 {
    x.abs().to_bits() >> 32
}

pub fn exp(x: f64) -> f64 {
    if !(2f64.powi(-28)..746.0).contains(&x.abs()) {
        return if x.abs() < 1.0 { 1.0 + x } else { x.exp() };
    }
    let power = match upper_word(x) {
        ..=HALF_LN_2 => 0.0,
        word if word < 0x3ff0_a2b2 => x.signum(),
        _ => (LOG2_E * x + 0.5f64.copysign(x)).trunc(),
    };
    let (high, low) = (x - power * LN_2_HIGH, power * LN_2_LOW);
    let rest = high - low;
    let correction = rest - rest * rest * polynomial(&EXP_TERMS, rest * rest);
    let fraction = 1.0 - ((low - rest * correction / (2.0 - correction)) - high);
    // In two steps, since the whole power may lie outside a double's range.
    let half = power as i32 / 2;
    fraction * 2f64.powi(half) * 2f64.powi(power as i32 - half)
}

pub fn ln(x: f64) -> f64 {
    if !(x.is_finite() && x > 0.0) {
        return x.ln();
    }
    let (x, shift) = if x.is_normal() { (x, 0) } else { (x * 2f64.powi(54), 54) };
    let leading = upper_word(x) & 0xf_ffff;
    // Brings the mantissa between the square roots of a half and of 2.
    let is_halved = leading + 0x9_5f64 >= 1 << 20;
    let power = ((x.to_bits() >> 52) as i64 - 1023 - shift + i64::from(is_halved)) as f64;
    let mantissa = x.to_bits() & ((1 << 52) - 1) | (1023 - u64::from(is_halved)) << 52;
    let (rest, low) = (f64::from_bits(mantissa) - 1.0, power * LN_2_LOW);
    let ratio = rest / (2.0 + rest);
    let (square, fourth) = (ratio * ratio, ratio * ratio * (ratio * ratio));
    let series =
        square * polynomial(&LN_ODD_TERMS, fourth) + fourth * polynomial(&LN_EVEN_TERMS, fourth);
    let half_square = 0.5 * rest * rest;
    let excess = match leading {
        0 | 0xf_fffe.. => rest * rest * (0.5 - 1.0 / 3.0 * rest) - low,
        0x6_147a..=0x6_b851 => half_square - (ratio * (half_square + series) + low),
        _ => ratio * (rest - series) - low,
    };
    power * LN_2_HIGH - (excess - rest)
}

pub fn cosh(x: f64) -> f64 {
    match upper_word(x) > HALF_LN_2 && x.abs() < 709.0 {
        true => 0.5 * exp(x.abs()) + 0.5 / exp(x.abs()),
        false => x.cosh(),
    }
}

//! Numbers as Java prints them.

use crate::values::bytes::push_short;

#[inline]
pub fn push_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    push_short(out, itoa::Buffer::new().format(value).as_bytes());
}

/// The shortest digits that read back as the value: plain from 0.001 up to 10^7, else `1.0E7`.
pub fn push_float<F: zmij::Float + Into<f64> + Copy>(out: &mut Vec<u8>, value: F) {
    let wide: f64 = value.into();
    if !wide.is_finite() {
        let name = if wide.is_nan() {
            "NaN"
        } else if wide > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        };
        return out.extend_from_slice(name.as_bytes());
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(value);
    if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        return push_short(out, shortest.as_bytes());
    }
    let (mantissa, exponent) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let mantissa = mantissa.trim_start_matches('-');
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = whole.bytes().chain(fraction.bytes());
    let is_zero = |digit: &u8| *digit == b'0';
    let (leading, trailing) =
        (all.clone().take_while(is_zero).count(), all.clone().rev().take_while(is_zero).count());
    let count = whole.len() + fraction.len() - leading - trailing;
    // Java prints two digits at least, and among the smallest numbers the second need not be 0.
    if count == 1 && wide.abs() < f32::MIN_POSITIVE.into() {
        return out.extend_from_slice(format!("{wide:.1E}").as_bytes());
    }
    let mut digits = all.skip(leading).chain([b'0']).take(count.max(2));
    out.extend((wide < 0.0).then_some(b'-'));
    out.extend(digits.next());
    out.push(b'.');
    out.extend(digits);
    out.push(b'E');
    push_integer(
        out,
        exponent.parse::<i32>().unwrap_or(0) + whole.len() as i32 - leading as i32 - 1,
    );
}

/// With `scientific`, a value below 10^-6 prints as `1.00E-8`, as `BigDecimal.toString` has it.
pub fn push_decimal(out: &mut Vec<u8>, unscaled: i128, scale: u8, scientific: bool) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(unscaled.unsigned_abs()) {
        Ok(short) => buffer.format(short).as_bytes(),
        Err(_) => buffer.format(unscaled.unsigned_abs()).as_bytes(),
    };
    let exponent = digits.len() as i32 - 1 - i32::from(scale);
    let scientific = scientific && exponent < -6;
    let scale = if scientific { digits.len() - 1 } else { scale.into() };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if unscaled < 0 {
        out.push(b'-');
    }
    push_short(out, if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        push_short(out, fraction);
    }
    if scientific {
        out.push(b'E');
        push_integer(out, exponent);
    }
}

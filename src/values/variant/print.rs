//! A variant as JSON.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet_variant::Variant;

use super::Scalar;
use crate::values::text::{
    push_decimal, push_float, push_integer, push_json_string, push_sequence,
};
use crate::values::time::{Civil, Zone, push_date, push_fraction, push_offset, push_time};

pub fn to_json(variant: &Variant, zone: &Zone) -> String {
    let mut out = Vec::new();
    push_json(&mut out, variant, zone);
    String::from_utf8_lossy(&out).into_owned()
}

#[recursive::recursive]
pub fn push_json(out: &mut Vec<u8>, variant: &Variant, zone: &Zone) {
    match variant {
        Variant::List(items) => push_sequence(out, ["[", ",", "]"], items.iter(), |out, item| {
            push_json(out, &item, zone)
        }),
        Variant::Object(members) => {
            push_sequence(out, ["{", ",", "}"], members.iter(), |out, (key, member)| {
                push_json_string(out, key.as_bytes());
                out.push(b':');
                push_json(out, &member, zone);
            })
        }
        leaf => Scalar::of(leaf).into_iter().for_each(|it| push_scalar(out, it, zone)),
    }
}

fn push_scalar(out: &mut Vec<u8>, scalar: Scalar, zone: &Zone) {
    match scalar {
        Scalar::Null => out.extend_from_slice(b"null"),
        Scalar::Boolean(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Scalar::Long(value) => push_integer(out, value),
        Scalar::Decimal(unscaled, scale) => push_decimal(out, unscaled, scale, false),
        Scalar::Float(value) if value.is_finite() => push_float(out, value),
        Scalar::Double(value) if value.is_finite() => push_float(out, value),
        Scalar::Float(value) => quoted(out, |out| push_float(out, value)),
        Scalar::Double(value) => quoted(out, |out| push_float(out, value)),
        Scalar::Text(text) => push_json_string(out, text.as_bytes()),
        Scalar::Binary(bytes) => push_json_string(out, BASE64_STANDARD.encode(bytes).as_bytes()),
        Scalar::Date(days) => quoted(out, |out| push_date(out, &Civil::from_days(days.into()))),
        Scalar::TimestampNtz(micros) => quoted(out, |out| push_clock(out, micros, 0)),
        Scalar::Timestamp(micros) => quoted(out, |out| {
            let offset = zone.offset_at(micros);
            push_clock(out, micros, offset);
            if offset == 0 { out.extend_from_slice(b"+00:00") } else { push_offset(out, offset) }
        }),
    }
}

fn quoted(out: &mut Vec<u8>, push: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    push(out);
    out.push(b'"');
}

fn push_clock(out: &mut Vec<u8>, micros: i64, offset: i32) {
    let civil = Civil::at(micros, offset);
    push_date(out, &civil);
    out.push(b' ');
    push_time(out, &civil);
    push_fraction(out, civil.micro);
}

//! The typed values of pipeline text: words, the shell's constructors and Extended JSON's wrappers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use mongodb::bson::oid::ObjectId;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{
    Binary, Bson, DateTime, Document, JavaScriptCodeWithScope, Regex, Timestamp, doc,
};

use crate::connectors::mongo::raw::tag;
use crate::values::time::{MICROS_PER_DAY, Zone, days_from_civil, parse_timestamp};

/// The error is a phrase, to which the parser adds the position.
type Outcome = Result<Bson, String>;

/// A bare word, or a constructor with its arguments.
pub fn construct(name: &str, args: Option<&[Bson]>, with_new: bool) -> Outcome {
    let value = match (name, args) {
        ("true" | "True", None) => Some(true.into()),
        ("false" | "False", None) => Some(false.into()),
        ("null" | "None", None) => Some(Bson::Null),
        ("undefined", None) => Some(Bson::Undefined),
        ("NaN" | "nan", None) => Some(f64::NAN.into()),
        ("Infinity" | "inf", None) => Some(f64::INFINITY.into()),
        ("MinKey", None | Some([])) => Some(Bson::MinKey),
        ("MaxKey", None | Some([])) => Some(Bson::MaxKey),
        // The last argument of a Python datetime in UTC, which is what a naive one means too.
        ("tzinfo=datetime.timezone.utc", None) => Some(0.into()),
        (_, None) => return Err(format!("{name} is not a value; text needs quotes")),
        ("Date", _) if !with_new => return Err(
            "Date() without new is the current time as text; write new Date(...) or ISODate(...)"
                .into(),
        ),
        ("Date" | "ISODate", Some([])) => Some(DateTime::now().into()),
        ("Date" | "ISODate", Some([only])) => date(only),
        ("Date", Some(parts)) => date_from_parts(parts, 1, 1000),
        ("datetime.datetime", Some(parts)) => date_from_parts(parts, 0, 1),
        ("ObjectId", Some([id])) => object_id(id),
        ("NumberInt", Some([number])) => {
            number_text(number).and_then(|text| text.parse().ok()).map(Bson::Int32)
        }
        ("NumberLong" | "Int64", Some([number])) => {
            number_text(number).and_then(|text| text.parse().ok()).map(Bson::Int64)
        }
        ("NumberDecimal" | "Decimal128", Some([number])) => {
            number_text(number).and_then(|text| text.parse().ok()).map(Bson::Decimal128)
        }
        ("BinData", Some([Bson::Int32(subtype), Bson::String(text)])) => {
            binary(*subtype, BASE64_STANDARD.decode(text).ok())
        }
        ("HexData", Some([Bson::Int32(subtype), Bson::String(text)])) => {
            binary(*subtype, hex::decode(text).ok())
        }
        ("UUID", Some([text])) => uuid(text),
        ("Timestamp", Some([time, increment])) => timestamp(time, increment),
        ("RegExp", Some([Bson::String(pattern)])) => return regex(pattern, ""),
        ("RegExp", Some([Bson::String(pattern), Bson::String(flags)])) => {
            return regex(pattern, flags);
        }
        _ => return Err(format!("there is no constructor {name} with these arguments")),
    };
    value.ok_or_else(|| format!("the arguments of {name} are invalid"))
}

/// `{"$oid": "..."}` and its kind become values. Any other document stays one.
pub fn unwrap_extended(document: Document) -> Outcome {
    let members: Vec<_> = document.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let pair = |value: &'_ Bson, first: &str, second: &str| {
        Some((value.as_document()?.get(first)?.clone(), value.as_document()?.get(second)?.clone()))
    };
    let encoded = |data: &Bson, subtype: &Bson| {
        binary(
            i32::from_str_radix(subtype.as_str()?, 16).ok()?,
            BASE64_STANDARD.decode(data.as_str()?).ok(),
        )
    };
    let value = match members.as_slice() {
        [("$oid", id)] => object_id(id),
        [("$date", value)] => date(value),
        [("$numberInt", number)] => {
            return construct("NumberInt", Some(std::slice::from_ref(number)), false);
        }
        [("$numberLong", number)] => {
            return construct("NumberLong", Some(std::slice::from_ref(number)), false);
        }
        [("$numberDecimal", number)] => {
            return construct("NumberDecimal", Some(std::slice::from_ref(number)), false);
        }
        [("$numberDouble", number)] => {
            number_text(number).and_then(|text| text.parse().ok()).map(Bson::Double)
        }
        [("$binary", value)] => {
            pair(value, "base64", "subType").and_then(|(data, subtype)| encoded(&data, &subtype))
        }
        [("$binary", data), ("$type", subtype)] | [("$type", subtype), ("$binary", data)] => {
            encoded(data, subtype)
        }
        [("$uuid", text)] => uuid(text),
        [("$timestamp", value)] => {
            pair(value, "t", "i").and_then(|(time, increment)| timestamp(&time, &increment))
        }
        [("$regularExpression", value)] => pair(value, "pattern", "options")
            .and_then(|(pattern, flags)| regex(pattern.as_str()?, flags.as_str()?).ok()),
        [("$regex", Bson::String(pattern)), ("$options", Bson::String(flags))]
        | [("$options", Bson::String(flags)), ("$regex", Bson::String(pattern))] => {
            return regex(pattern, flags);
        }
        [("$symbol", Bson::String(symbol))] => Some(Bson::Symbol(symbol.clone())),
        [("$code", Bson::String(code))] => Some(Bson::JavaScriptCode(code.clone())),
        [("$code", Bson::String(code)), ("$scope", Bson::Document(scope))] => {
            Some(JavaScriptCodeWithScope { code: code.clone(), scope: scope.clone() }.into())
        }
        [("$dbPointer", value)] => pair(value, "$ref", "$id")
            .and_then(|(namespace, id)| db_pointer(namespace.as_str()?, id.as_object_id()?)),
        [("$minKey", _)] => Some(Bson::MinKey),
        [("$maxKey", _)] => Some(Bson::MaxKey),
        [("$undefined", _)] => Some(Bson::Undefined),
        _ => return Ok(document.into()),
    };
    value.ok_or_else(|| format!("the value of {} is invalid", members[0].0))
}

pub fn regex(pattern: &str, flags: &str) -> Outcome {
    let mut flags: Vec<char> = flags.chars().collect();
    if let Some(unknown) = flags.iter().find(|flag| !"imxsu".contains(**flag)) {
        return Err(format!("{unknown} is not a flag of a regular expression"));
    }
    flags.sort_unstable();
    let c_string = |text: String| {
        text.try_into().map_err(|_| "a regular expression cannot hold a NUL character".to_owned())
    };
    Ok(Regex {
        pattern: c_string(pattern.to_owned())?,
        options: c_string(flags.into_iter().collect())?,
    }
    .into())
}

fn integer(value: &Bson) -> Option<i64> {
    value.as_i64().or(value.as_i32().map(i64::from))
}

fn number_text(value: &Bson) -> Option<String> {
    match value {
        Bson::String(text) => Some(text.clone()),
        Bson::Double(number) => Some(format!("{number:?}")),
        other => integer(other).map(|number| number.to_string()),
    }
}

fn object_id(text: &Bson) -> Option<Bson> {
    ObjectId::parse_str(text.as_str()?).ok().map(Bson::from)
}

fn binary(subtype: i32, bytes: Option<Vec<u8>>) -> Option<Bson> {
    Some(Binary { subtype: BinarySubtype::from(u8::try_from(subtype).ok()?), bytes: bytes? }.into())
}

fn uuid(text: &Bson) -> Option<Bson> {
    binary(4, Some(uuid::Uuid::parse_str(text.as_str()?).ok()?.as_bytes().to_vec()))
}

/// The bson crate makes this type only from bytes.
fn db_pointer(namespace: &str, id: ObjectId) -> Option<Bson> {
    let mut bytes = doc! {"": namespace}.to_vec().ok()?;
    let (end, length) = (bytes.len() - 1, u32::try_from(bytes.len() + 12).ok()?);
    bytes.splice(end..end, id.bytes());
    bytes.splice(..5, length.to_le_bytes().into_iter().chain([tag::DB_POINTER]));
    Document::from_reader(bytes.as_slice()).ok()?.remove("")
}

fn timestamp(time: &Bson, increment: &Bson) -> Option<Bson> {
    Some(
        Timestamp {
            time: integer(time)?.try_into().ok()?,
            increment: integer(increment)?.try_into().ok()?,
        }
        .into(),
    )
}

/// Milliseconds, a date, or a date and time with its zone.
fn date(value: &Bson) -> Option<Bson> {
    let Some(text) = value.as_str() else {
        return integer(value).map(|millis| DateTime::from_millis(millis).into());
    };
    if let Ok(printed) = jiff::civil::DateTime::strptime(
        "%a %b %d %Y %H:%M:%S",
        text.rsplit_once(' ').unwrap_or_default().0,
    ) {
        return date(&format!("{printed}{}", text.rsplit(' ').next()?).into());
    }
    let (day, time) = text.split_at_checked("yyyy-mm-dd".len())?;
    let names_zone =
        time.contains(|c: char| matches!(c, '+' | '-') || (c.is_ascii_alphabetic() && c != 'T'));
    let micros = parse_timestamp(text, Some(&Zone::utc()))
        .filter(|_| !day.contains(':') && (time.is_empty() || names_zone))?;
    Some(DateTime::from_millis(micros.div_euclid(1000)).into())
}

/// Year, month, day, and then hour, minute, second and fraction, all in UTC.
fn date_from_parts(parts: &[Bson], month_shift: i64, micros_per_fraction: i64) -> Option<Bson> {
    let parts =
        parts.iter().map(|part| part.as_i32().map(i64::from)).collect::<Option<Vec<_>>>()?;
    let [year, month, day, time @ ..] = parts.as_slice() else {
        return None;
    };
    let days =
        days_from_civil(*year, (month + month_shift).try_into().ok()?, (*day).try_into().ok()?)?;
    let units = [3_600_000_000, 60_000_000, 1_000_000, micros_per_fraction];
    let micros: i64 = time.iter().zip(units).map(|(part, unit)| part * unit).sum();
    Some(
        DateTime::from_millis(
            days.checked_mul(MICROS_PER_DAY)?.checked_add(micros)?.div_euclid(1000),
        )
        .into(),
    )
}

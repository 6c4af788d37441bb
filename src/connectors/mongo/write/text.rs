//! The value that a string stands for, where it is not just a string.

use mongodb::bson::oid::ObjectId;
use mongodb::bson::{Bson, DateTime};

use super::options::ConvertJson;
use crate::connectors::mongo::pipeline::parse_value;
use crate::connectors::mongo::raw::tag;
use crate::connectors::mongo::types::marks::{Look, Marks};
use crate::values::text::push_float;
use crate::values::time::{Zone, parse_timestamp};

/// The value that a read turned into this text, if the marks leave no doubt.
pub fn restored(text: &str, marks: &Marks) -> Option<Bson> {
    let is_marked = |value: &Bson| marks.has(value.element_type() as u8);
    match Look::of(text.as_bytes()) {
        Look::Other => None,
        Look::Hex if marks.has(tag::STRING) => None,
        Look::Hex => ObjectId::parse_str(text).ok().map(Bson::from),
        Look::Boolean => Some((text == "true").into()),
        Look::Date => {
            let micros = parse_timestamp(text, Some(&Zone::utc()))?;
            Some(DateTime::from_millis(micros.div_euclid(1000)).into())
        }
        Look::Json | Look::Wrapper => parse_value(text, "").ok(),
        Look::Number => {
            let prints_as_text = |double: &f64| {
                let mut printed = Vec::new();
                push_float(&mut printed, *double);
                printed == text.as_bytes()
            };
            let readings = [
                text.parse().ok().map(Bson::Int32),
                text.parse().ok().map(Bson::Int64),
                text.parse().ok().filter(prints_as_text).map(Bson::Double),
                text.parse().ok().map(Bson::Decimal128),
            ];
            readings.into_iter().flatten().find(is_marked)
        }
    }
    .filter(is_marked)
}

/// What the option `convertJson` makes of the text.
pub fn converted(text: &str, which: ConvertJson) -> Option<Bson> {
    let is_parsed = match which {
        ConvertJson::None => false,
        ConvertJson::Nested => matches!(Look::of(text.as_bytes()), Look::Json | Look::Wrapper),
        // Our parser also takes Python's words, and the connector's does not.
        ConvertJson::Any => !matches!(text.trim(), "True" | "False" | "None"),
    };
    is_parsed.then(|| parse_value(text, "").ok())?
}

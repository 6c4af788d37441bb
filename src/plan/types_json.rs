//! Spark's schema JSON, which carries types to and from Python and into Parquet footers.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::types::{DataType, Field, Metadata, SIMPLE_TYPES};
use crate::error::{Error, Result};

impl DataType {
    #[recursive::recursive]
    pub fn to_json(&self) -> Value {
        match self {
            Self::Array { element, contains_null } => object([
                ("type", "array".into()),
                ("elementType", element.to_json()),
                ("containsNull", (*contains_null).into()),
            ]),
            Self::Map { key, value, contains_null } => object([
                ("type", "map".into()),
                ("keyType", key.to_json()),
                ("valueType", value.to_json()),
                ("valueContainsNull", (*contains_null).into()),
            ]),
            Self::Struct(fields) => object([
                ("type", "struct".into()),
                ("fields", fields.iter().map(field_to_json).collect()),
            ]),
            other => match SIMPLE_TYPES.into_iter().find(|(simple, ..)| simple == other) {
                Some((.., name)) => name.into(),
                None => other.to_string().into(),
            },
        }
    }

    pub fn from_json(text: &str) -> Result<Self> {
        from_raw(parse(text)?, 0)
    }
}

/// `json!` would copy each member, by recursion.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().collect()
}

fn field_to_json(field: &Field) -> Value {
    object([
        ("name", field.name.as_str().into()),
        ("type", field.data_type.to_json()),
        ("nullable", field.nullable.into()),
        ("metadata", field.metadata.as_deref().cloned().unwrap_or_default().into()),
    ])
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    let invalid = |error| Error::argument(format!("The schema is not valid JSON: {error}."));
    serde_json::from_str(text).map_err(invalid)
}

/// An object whose members are parsed on demand. Parsed whole, a schema could hold only 42 nested
/// structs, since serde_json stops at 128 levels.
struct Members<'a>(HashMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    fn of(json: &'a RawValue) -> Result<Self> {
        parse(json.get()).map(Self)
    }

    fn optional<T: Deserialize<'a>>(&self, key: &str) -> Result<Option<T>> {
        self.0.get(key).map_or(Ok(None), |json| parse(json.get()))
    }

    fn required<T: Deserialize<'a>>(&self, key: &str) -> Result<T> {
        let missing = || Error::argument(format!("A part of the schema has no {key}."));
        self.optional(key)?.ok_or_else(missing)
    }

    fn allows_null(&self, key: &str) -> bool {
        !matches!(self.optional(key), Ok(Some(false)))
    }
}

#[recursive::recursive]
fn from_raw(json: &RawValue, depth: usize) -> Result<DataType> {
    let unsupported = || Error::unsupported(format!("the data type {json}"));
    if json.get().starts_with('"') {
        return from_name(&parse::<String>(json.get())?).ok_or_else(unsupported)?;
    }
    let (members, depth) = (Members::of(json)?, DataType::deeper(depth)?);
    let inner = |key| from_raw(members.required(key)?, depth);
    match members.required::<String>("type")?.as_str() {
        "array" => Ok(DataType::array(inner("elementType")?, members.allows_null("containsNull"))),
        "map" => Ok(DataType::map(
            inner("keyType")?,
            inner("valueType")?,
            members.allows_null("valueContainsNull"),
        )),
        "struct" => {
            let fields = members.required::<Vec<&RawValue>>("fields")?.into_iter();
            let fields = fields.map(|field| field_from(&Members::of(field)?, depth));
            Ok(DataType::Struct(fields.collect::<Result<_>>()?))
        }
        _ => Err(unsupported()),
    }
}

fn from_name(name: &str) -> Option<Result<DataType>> {
    if let Some(fields) = name.strip_prefix("interval ") {
        return DataType::interval_named(fields).map(Ok);
    }
    if name.starts_with("char(") || name.starts_with("varchar(") {
        return Some(Ok(DataType::String));
    }
    if let Some(digits) = name.strip_prefix("time(") {
        return Some(DataType::time(digits.strip_suffix(')')?.trim().parse().ok()?));
    }
    let Some(parameters) = name.strip_prefix("decimal(") else {
        return DataType::named(name).map(Ok);
    };
    let (precision, scale) = parameters.strip_suffix(')')?.split_once(',')?;
    Some(DataType::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?))
}

fn field_from(members: &Members, depth: usize) -> Result<Field> {
    let metadata = members.optional::<Metadata>("metadata")?;
    Ok(Field {
        name: members.required("name")?,
        data_type: from_raw(members.required("type")?, depth)?,
        nullable: members.allows_null("nullable"),
        metadata: metadata.filter(|metadata| !metadata.is_empty()).map(Arc::new),
    })
}

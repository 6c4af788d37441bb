//! Spark's schema JSON, which carries types to and from Python and into Parquet footers.

use std::sync::Arc;

use serde_json::{Value, json};

use super::types::{DataType, Field, SIMPLE_TYPES};
use crate::error::{Error, Result};

impl DataType {
    pub fn to_json(&self) -> Value {
        match self {
            Self::Array { element, contains_null } => {
                json!({"type": "array", "elementType": element.to_json(), "containsNull": contains_null})
            }
            Self::Map { key, value, contains_null } => json!({
                "type": "map",
                "keyType": key.to_json(),
                "valueType": value.to_json(),
                "valueContainsNull": contains_null,
            }),
            Self::Struct(fields) => {
                json!({"type": "struct", "fields": fields.iter().map(field_to_json).collect::<Vec<_>>()})
            }
            other => match SIMPLE_TYPES.into_iter().find(|(simple, ..)| simple == other) {
                Some((.., name)) => name.into(),
                None => other.to_string().into(),
            },
        }
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let invalid = |error| Error::argument(format!("The schema is not valid JSON: {error}."));
        from_value(&serde_json::from_str(text).map_err(invalid)?)
    }
}

fn field_to_json(field: &Field) -> Value {
    json!({
        "name": field.name,
        "type": field.data_type.to_json(),
        "nullable": field.nullable,
        "metadata": field.metadata.as_deref().cloned().unwrap_or_default(),
    })
}

fn from_value(json: &Value) -> Result<DataType> {
    let unsupported = || Error::unsupported(format!("the data type {json}"));
    let allows_null = |key: &str| json[key].as_bool().unwrap_or(true);
    if let Some(name) = json.as_str() {
        return from_name(name).ok_or_else(unsupported)?;
    }
    match json["type"].as_str() {
        Some("array") => {
            Ok(DataType::array(from_value(&json["elementType"])?, allows_null("containsNull")))
        }
        Some("map") => Ok(DataType::map(
            from_value(&json["keyType"])?,
            from_value(&json["valueType"])?,
            allows_null("valueContainsNull"),
        )),
        Some("struct") => {
            let fields = json["fields"].as_array().ok_or_else(unsupported)?;
            Ok(DataType::Struct(fields.iter().map(field_from_value).collect::<Result<_>>()?))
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
    let Some(parameters) = name.strip_prefix("decimal(") else {
        return DataType::named(name).map(Ok);
    };
    let (precision, scale) = parameters.strip_suffix(')')?.split_once(',')?;
    Some(DataType::decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?))
}

fn field_from_value(json: &Value) -> Result<Field> {
    let name = json["name"]
        .as_str()
        .ok_or_else(|| Error::argument("A field of the schema has no name."))?;
    let metadata = json["metadata"].as_object().filter(|metadata| !metadata.is_empty());
    Ok(Field {
        name: name.to_owned(),
        data_type: from_value(&json["type"])?,
        nullable: json["nullable"].as_bool().unwrap_or(true),
        metadata: metadata.cloned().map(Arc::new),
    })
}

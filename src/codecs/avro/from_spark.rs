//! The Avro schema that Spark gives a type.

use serde_json::{Value, json};

use super::SPARK_TYPE;
use crate::error::{Class, Result};
use crate::plan::{DataType, Field};
use crate::values::decimal::decimal_bytes;

/// A struct becomes a record with the field's name, in the namespace.
#[recursive::recursive]
pub fn schema_for(field: &Field, namespace: &str) -> Result<Value> {
    let Field { name, data_type, .. } = field;
    let within = if namespace.is_empty() { name.clone() } else { format!("{namespace}.{name}") };
    let inner = |data_type: &DataType, nullable: bool| {
        schema_for(&Field::new(name, data_type.clone()).with_nullable(nullable), namespace)
    };
    let schema = match data_type {
        DataType::Null => return Ok(json!("null")),
        DataType::Boolean => json!("boolean"),
        DataType::Byte | DataType::Short | DataType::Integer => json!("int"),
        DataType::Long => json!("long"),
        DataType::Float => json!("float"),
        DataType::Double => json!("double"),
        DataType::String => json!("string"),
        DataType::Binary => json!("bytes"),
        DataType::Date => json!({"type": "int", "logicalType": "date"}),
        DataType::Timestamp => json!({"type": "long", "logicalType": "timestamp-micros"}),
        DataType::TimestampNtz => json!({"type": "long", "logicalType": "local-timestamp-micros"}),
        DataType::YearMonth(..) => json!({"type": "int", SPARK_TYPE: data_type.to_string()}),
        DataType::DayTime(..) => json!({"type": "long", SPARK_TYPE: data_type.to_string()}),
        DataType::Decimal(precision, scale) => json!({
            "type": "fixed", "name": "fixed", "namespace": within, "size": decimal_bytes(*precision),
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
        DataType::Array { element, contains_null } => {
            json!({"type": "array", "items": inner(element, *contains_null)?})
        }
        DataType::Map { key, value, contains_null } if **key == DataType::String => {
            json!({"type": "map", "values": inner(value, *contains_null)?})
        }
        DataType::Struct(fields) => {
            let member = |field: &Field| {
                check_name(&field.name)?;
                Ok(json!({"name": field.name, "type": schema_for(field, &within)?}))
            };
            let members = fields.iter().map(member).collect::<Result<Vec<_>>>()?;
            let mut record = json!({"type": "record", "name": name, "fields": members});
            if !namespace.is_empty() {
                record["namespace"] = json!(namespace);
            }
            record
        }
        DataType::Map { .. }
        | DataType::CalendarInterval
        | DataType::Variant
        | DataType::Time(_) => {
            let message = format!("Avro cannot hold `{name}`, which is {}.", data_type.sql());
            return Err(Class::Analysis.error("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
        }
    };
    Ok(if field.nullable { json!([schema, "null"]) } else { schema })
}

fn check_name(name: &str) -> Result<()> {
    let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if starts_well && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return Ok(());
    }
    let message = format!(
        "Avro cannot hold the name `{name}`. Rename it to letters, digits and `_`, with no digit \
         at the start."
    );
    Err(Class::Analysis.error("INVALID_COLUMN_NAME_AS_PATH", message))
}

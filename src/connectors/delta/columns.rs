//! What a table's schema notes of its columns, and the names that they have in its files.

use std::sync::Arc;

use crate::formats::{FIELD_ID_KEY, STORED_NAME_KEY};
use crate::plan::{DataType, Field};

/// Keys of a field's metadata.
pub const INVARIANT_KEY: &str = "delta.invariants";
const ID_KEY: &str = "delta.columnMapping.id";
const NAME_KEY: &str = "delta.columnMapping.physicalName";

/// How columns are found in files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    None,
    ByName,
    ById,
}

/// Changes the field and then each one inside it.
#[recursive::recursive]
pub fn changed(field: &Field, change: &mut dyn FnMut(Field) -> Field) -> Field {
    fn inside(data_type: &DataType, change: &mut dyn FnMut(Field) -> Field) -> DataType {
        match data_type {
            DataType::Struct(fields) => {
                DataType::struct_of(fields.iter().map(|field| changed(field, change)))
            }
            DataType::Array { element, contains_null } => {
                DataType::array(inside(element, change), *contains_null)
            }
            DataType::Map { key, value, contains_null } => {
                DataType::map(inside(key, change), inside(value, change), *contains_null)
            }
            other => other.clone(),
        }
    }
    let field = change(field.clone());
    Field { data_type: inside(&field.data_type, change), ..field }
}

/// Whether one of the fields, or a field inside them, passes the test.
pub fn any_field(fields: &[Field], test: impl Fn(&Field) -> bool) -> bool {
    let has_one = |inner: &DataType| matches!(inner, DataType::Struct(it) if it.iter().any(&test));
    DataType::Struct(fields.into()).contains(&has_one)
}

fn noting(mut field: Field, key: &str, value: serde_json::Value) -> Field {
    Arc::make_mut(field.metadata.get_or_insert_default()).insert(key.to_owned(), value);
    field
}

/// Without the notes that concern only the table that it came from.
pub fn without_internals(field: &Field) -> Field {
    changed(field, &mut |mut field| {
        if let Some(metadata) = &mut field.metadata {
            Arc::make_mut(metadata).retain(|key, _| !key.starts_with("delta."));
        }
        field.metadata.take_if(|metadata| metadata.is_empty());
        field
    })
}

impl Mapping {
    /// The field's name in files, statistics and partition values.
    pub fn physical_name(self, field: &Field) -> &str {
        field.metadata_text(NAME_KEY).filter(|_| self != Self::None).unwrap_or(&field.name)
    }

    fn with_id(self, field: Field) -> Field {
        match field.metadata.as_ref().and_then(|it| it.get(ID_KEY)).cloned() {
            Some(id) if self != Self::None => noting(field, FIELD_ID_KEY, id),
            _ => field.without_metadata(FIELD_ID_KEY),
        }
    }

    /// The field as a reader of files needs it.
    pub fn to_read(self, field: &Field) -> Field {
        changed(field, &mut |field| {
            let name = self.physical_name(&field).into();
            noting(self.with_id(field), STORED_NAME_KEY, name)
        })
    }

    /// The field as files have it.
    pub fn to_write(self, field: &Field) -> Field {
        without_internals(&changed(field, &mut |field| Field {
            name: self.physical_name(&field).to_owned(),
            ..self.with_id(field)
        }))
    }
}

/// Gives each field that has none an id after `last_id`, and a physical name. That is its own name
/// if files already have it so.
pub fn with_mapping(field: &Field, last_id: &mut i64, is_stored: bool) -> Field {
    changed(field, &mut |field| {
        if field.metadata_text(NAME_KEY).is_some() {
            return field;
        }
        *last_id += 1;
        let name =
            if is_stored { field.name.clone() } else { format!("col-{}", uuid::Uuid::new_v4()) };
        noting(noting(field, ID_KEY, (*last_id).into()), NAME_KEY, name.into())
    })
}

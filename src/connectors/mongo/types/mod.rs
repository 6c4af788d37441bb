//! From BSON to Spark's types. A [`Shape`] records what documents hold; a [`Layout`] is the type
//! that holds all of it, with what the decoder must check.

mod layout;
pub mod marks;
mod numbers;
mod shape;
pub mod special;

use std::sync::Arc;

pub use layout::{Layout, Origin};
pub use numbers::{decimal_is_a_double, long_is_a_double};
pub use shape::Shape;

use super::Generation;
use super::options::MongoOptions;
use crate::error::{Error, Result};
use crate::plan::{DataType, Field};

/// More distinct keys than this make a map, whatever the options say.
const MAX_STRUCT_FIELDS: usize = 10_000;

/// When a subdocument with many keys is a map.
#[derive(Clone, Copy)]
pub struct MapRule {
    /// From this many keys, if their values agree in type.
    pub minimum_keys: usize,
    /// From this many keys in any case, so that the keys need not be remembered.
    pub collapse_at: usize,
}

impl MapRule {
    pub fn new(minimum_keys: Option<usize>, generation: Generation) -> Self {
        let minimum_keys = minimum_keys.unwrap_or(usize::MAX).clamp(1, MAX_STRUCT_FIELDS);
        Self {
            minimum_keys,
            collapse_at: if generation == Generation::Ten {
                minimum_keys
            } else {
                MAX_STRUCT_FIELDS
            },
        }
    }
}

/// The columns of a read, and how each is decoded.
pub struct Schema {
    pub fields: Arc<[Field]>,
    pub layouts: Vec<Layout>,
    pub origin: Origin,
}

impl Schema {
    /// Any field may be absent from a document, so all are nullable.
    pub fn declared(fields: &[Field]) -> Result<Self> {
        let nullable = |field: &Field| Field {
            data_type: field.data_type.nullable(),
            nullable: true,
            ..field.clone()
        };
        Ok(Self {
            fields: fields.iter().map(nullable).collect(),
            layouts: fields
                .iter()
                .map(|field| Layout::declared(&field.data_type))
                .collect::<Result<_>>()?,
            origin: Origin::Declared,
        })
    }

    pub fn inferred(shape: &Shape, options: &MongoOptions) -> Result<Self> {
        let too_wide = || {
            Error::argument(format!(
                "The documents of {} have too many different top-level fields for columns. Give a schema, or nest them in one field with a pipeline.",
                options.given.address.collection
            ))
        };
        let mut columns = Layout::columns(shape, options).ok_or_else(too_wide)?;
        for hint in &options.schema_hints {
            Layout::apply_hint(&mut columns, &hint.name, &hint.data_type)?;
        }
        layout::sort_by_name(&mut columns);
        if let Some(name) = options
            .corrupt_column
            .as_ref()
            .filter(|name| columns.iter().all(|(other, _)| other != *name))
        {
            columns.push((name.clone(), Layout::declared(&DataType::String)?));
        }
        Ok(Self {
            fields: marks::fields(&columns, shape, options),
            layouts: columns.into_iter().map(|(_, layout)| layout).collect(),
            origin: Origin::Inferred,
        })
    }
}

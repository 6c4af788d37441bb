//! The columns of a write, and the values that are stored for them.

use std::sync::Arc;

use arrow::array::ArrayRef;
use parquet::file::metadata::KeyValue;
use parquet::schema::types::{SchemaDescriptor, Type};

use super::ZONE_KEY;
use super::style::Style;
use crate::error::{Error, Result};
use crate::formats::Setup;
use crate::formats::stored::calendar::Mode;
use crate::plan::Field;
use crate::values::leaves::map_leaves;

pub struct Columns {
    /// The schema in the footer.
    pub stored: SchemaDescriptor,
    style: Style,
    /// For each column, its name if the style may change its values.
    converted: Vec<Option<String>>,
}

impl Columns {
    pub fn new(fields: &[Field], setup: &Setup) -> Result<Self> {
        let style = Style::new(setup)?;
        let root = Type::group_type_builder("spark_schema");
        let root = style.members(fields).and_then(|members| root.with_fields(members).build());
        let stored = SchemaDescriptor::new(Arc::new(root.map_err(Error::internal)?));
        let converted = |field: &Field| {
            field.data_type.contains(&|inner| style.converts(inner)).then(|| field.name.clone())
        };
        let converted = fields.iter().map(converted).collect();
        Ok(Self { stored, style, converted })
    }

    /// What a reader must be told about the calendar.
    pub fn notes(&self) -> Vec<KeyValue> {
        let rebases = [&self.style.datetime, &self.style.int96].into_iter();
        let legacy = rebases.filter(|rebase| rebase.mode == Mode::Legacy);
        let mut notes: Vec<_> = legacy.map(|rebase| (rebase.kind.legacy_key(), "")).collect();
        if !notes.is_empty() {
            notes.push((ZONE_KEY, self.style.datetime.zone.id()));
        }
        notes.into_iter().map(|(key, value)| KeyValue::new(key.into(), value.to_owned())).collect()
    }

    /// Whether a leaf's stored values may be other than the rows'.
    pub fn may_convert(&self, leaf: usize) -> bool {
        self.converted[self.stored.get_column_root_idx(leaf)].is_some()
    }

    /// The values that are stored for those of the column at this position.
    pub fn convert(&self, at: usize, values: &ArrayRef) -> Result<ArrayRef> {
        match &self.converted[at] {
            Some(name) => map_leaves(values, &mut |leaf| self.style.convert(leaf, name)),
            None => Ok(values.clone()),
        }
    }
}

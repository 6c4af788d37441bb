//! `char(n)` and `varchar(n)` columns, on the way into a table and out of it.

use std::sync::Arc;

use super::nested::{changed_array, changed_map, item, key, member, rebuilt_struct};
use crate::error::Result;
use crate::plan::{DataType, Expr, ExprRef, Field, Step, TextType};
use crate::session::Frame;
use crate::session::sql::Builder;

const AS_STRING: &str = "spark.sql.legacy.charVarcharAsString";
const PADS_ON_READ: &str = "spark.sql.readSideCharPadding";

/// The function that a string of some declared type passes through, and the length.
type Treatment = fn(TextType) -> Option<(&'static str, i32)>;

fn on_write(text: TextType) -> Option<(&'static str, i32)> {
    match text {
        TextType::String => None,
        TextType::Char(length) => Some(("$char_as_stored", length)),
        TextType::Varchar(length) => Some(("$varchar_as_stored", length)),
    }
}

fn on_read(text: TextType) -> Option<(&'static str, i32)> {
    match text {
        TextType::Char(length) => Some(("$char_as_read", length)),
        TextType::String | TextType::Varchar(_) => None,
    }
}

/// `None` if no string of the column needs anything.
fn treated_column(value: &ExprRef, column: &Field, treatment: Treatment) -> Option<ExprRef> {
    let mut texts = column.text_types()?.into_iter();
    let treated = treated(value, &column.data_type, &mut texts, treatment)?;
    Some(treated.cast(column.data_type.clone()))
}

#[recursive::recursive]
fn treated(
    value: &ExprRef,
    data_type: &DataType,
    texts: &mut std::vec::IntoIter<TextType>,
    treatment: Treatment,
) -> Option<ExprRef> {
    match data_type {
        DataType::String => {
            let (function, length) = treatment(texts.next()?)?;
            Some(Expr::call(function, [value.clone(), Expr::literal(length, DataType::Integer)]))
        }
        DataType::Array { element, .. } => {
            changed_array(value, treated(&item(), element, texts, treatment))
        }
        DataType::Map { key: key_type, value: value_type, .. } => {
            let keys = treated(&key(), key_type, texts, treatment);
            changed_map(value, keys, treated(&item(), value_type, texts, treatment))
        }
        DataType::Struct(fields) => {
            let mut members = Vec::new();
            for Field { name, data_type, .. } in fields.iter() {
                let changed = treated(&member(value, name), data_type, texts, treatment);
                members.push((name.as_str(), changed));
            }
            let is_changed = members.iter().any(|(_, changed)| changed.is_some());
            is_changed.then(|| rebuilt_struct(value, members))
        }
        _ => None,
    }
}

impl Builder<'_> {
    /// A value of the column's type, as it is stored.
    pub fn with_lengths_checked(&self, value: ExprRef, column: &Field) -> Result<ExprRef> {
        let is_plain = self.settings().flag(AS_STRING)?;
        Ok(treated_column(&value, column, on_write).filter(|_| !is_plain).unwrap_or(value))
    }

    /// Another program may have stored values with no padding.
    pub async fn with_chars_padded(&self, rows: Frame) -> Result<Frame> {
        let (fields, settings) = (rows.known_fields()?, self.settings());
        if fields.iter().all(|field| field.text_types().is_none()) {
            return Ok(rows);
        }
        let is_plain = settings.flag(AS_STRING)?;
        let pads = !is_plain && settings.parsed(PADS_ON_READ)?.unwrap_or(true);
        let column = |field: Field| {
            let value = Expr::named(&field.name);
            let value = treated_column(&value, &field, on_read).filter(|_| pads).unwrap_or(value);
            let field = if is_plain { field.with_text_types(&[]) } else { field };
            let metadata = Some(field.metadata.unwrap_or_default());
            Arc::new(Expr::Alias { value, name: field.name, metadata })
        };
        rows.then(Step::Select(fields.into_iter().map(column).collect()), self.job).await
    }
}

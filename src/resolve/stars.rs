//! The columns that a star stands for, less those after its EXCEPT.

use super::column::{ColumnRef, Output};
use super::names::{find_among, is_qualified_by, unresolved_among};
use super::scope::Scope;
use crate::error::{Class, Result};
use crate::functions::Typed;
use crate::functions::collections::{make_struct, struct_field};
use crate::plan::{Binding, DataType, Expr, Field};

impl<'a> Scope<'a> {
    pub(super) fn expand(
        &mut self,
        path: &[String],
        origin: Option<Binding>,
    ) -> Result<Vec<Output>> {
        let relation = match origin {
            Some(binding) => self
                .input
                .ancestor(binding.relation)
                .ok_or_else(|| self.input.missing("*", self.rules))?,
            None => &**self.input,
        };
        let hidden = relation.hidden.iter().filter(|_| !path.is_empty());
        let is_meant = |column: &&ColumnRef| is_qualified_by(column, path, self.rules);
        let columns: Vec<_> = hidden.chain(&relation.columns).filter(is_meant).collect();
        if path.is_empty() || !columns.is_empty() {
            self.saw_star = true;
            let present = |column: &'a ColumnRef| {
                let Some(binding) = origin.filter(|_| relation.id != self.input.id) else {
                    return Ok(Output::unchanged(column));
                };
                let binding = column.binding(binding.relation);
                let name = std::slice::from_ref(&column.field.name);
                Ok(Output::unchanged(self.column(name, Some(binding))?.0))
            };
            return columns.into_iter().map(present).collect();
        }
        let cannot_expand = |what: String| {
            let message =
                format!("Only a struct or a DataFrame's alias expands with *, but {what}.");
            Class::Analysis.error("CANNOT_RESOLVE_STAR_EXPAND", message)
        };
        if relation.find(path, self.rules)?.is_none() {
            if let Some(metadata) = self.file_metadata(path)? {
                return self.fields_of(&metadata);
            }
            return match &self.context.outer {
                Some(outer) => outer.expand(path),
                None => Err(cannot_expand(format!("there is no `{}`", path.join(".")))),
            };
        }
        let parent = self.value(
            &relation.bind(&Expr::Column { path: path.to_vec(), origin: None }, self.rules)?,
        )?;
        match &parent.data_type {
            DataType::Struct(_) => self.fields_of(&parent),
            other => Err(cannot_expand(format!("`{}` is {}", parent.name, other.sql()))),
        }
    }

    pub fn fields_of(&self, parent: &Typed) -> Result<Vec<Output>> {
        let DataType::Struct(fields) = &parent.data_type else { return Ok(Vec::new()) };
        let member = |(position, field): (usize, &Field)| {
            let value = struct_field(parent.clone(), position, self.rules)?;
            Ok(Output::computed(
                &field.name,
                value.named(format!("{}.{}", parent.name, field.name)),
            ))
        };
        fields.iter().enumerate().map(member).collect()
    }

    /// Each path names one of the outputs, or a field inside one.
    pub(super) fn without(
        &self,
        outputs: Vec<Output>,
        paths: &[Vec<String>],
    ) -> Result<Vec<Output>> {
        if paths.is_empty() {
            return Ok(outputs);
        }
        // An output's column has no id until it is in the plan, and the search needs one.
        let as_column = |(position, output): (usize, &Output)| match &*output.column.id {
            "" => output.column.edited(|column| column.id = position.to_string().into()),
            _ => output.column.clone(),
        };
        let columns: Vec<_> = outputs.iter().enumerate().map(as_column).collect();
        let find = |path| find_among(&columns, &[], path, self.rules);
        let mut excepted = Vec::new();
        for path in paths {
            excepted.push(find(path)?.ok_or_else(|| unresolved_among(&columns, path))?);
        }
        let mut kept = Vec::new();
        for (column, output) in columns.iter().zip(outputs) {
            let own = excepted.iter().filter(|(named, _)| {
                (&named.id, &named.field.name) == (&column.id, &column.field.name)
            });
            let fields: Vec<_> = own.map(|(_, fields)| fields.to_vec()).collect();
            match fields.iter().filter(|path| path.is_empty()).count() {
                0 if fields.is_empty() => kept.push(output),
                0 => kept.push(self.without_fields(output, &fields)?),
                whole if whole == fields.len() => {}
                _ => {
                    let message =
                        format!("EXCEPT names both `{}` and a field inside it.", output.name());
                    return Err(Class::Analysis.error("EXCEPT_OVERLAPPING_COLUMNS", message));
                }
            }
        }
        Ok(kept)
    }

    /// As in Spark, a null struct becomes one whose fields are null.
    fn without_fields(&self, parent: Output, paths: &[Vec<String>]) -> Result<Output> {
        for path in paths {
            self.field_at(parent.value.clone(), path)?;
        }
        if !matches!(parent.value.data_type, DataType::Struct(_)) {
            let message = format!(
                "EXCEPT takes fields only out of a struct, but `{}` is {}.",
                parent.name(),
                parent.value.data_type.sql()
            );
            return Err(Class::Analysis.error("EXCEPT_NESTED_COLUMN_INVALID_TYPE", message));
        }
        let kept = self.without(self.fields_of(&parent.value)?, paths)?;
        let members = kept.into_iter().map(|field| (field.name().to_owned(), field.value));
        Ok(Output::computed(parent.name(), make_struct(members.collect(), self.rules)?))
    }
}

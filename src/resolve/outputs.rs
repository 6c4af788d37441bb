//! Expressions as the columns of a result: their names, and stars that stand for several.

use super::column::{ColumnRef, Output};
use super::names::is_qualified_by;
use super::scope::Scope;
use crate::error::{Class, Error, Result};
use crate::functions::Typed;
use crate::functions::collections::struct_field;
use crate::plan::{Binding, DataType, Expr, Field};

impl<'a> Scope<'a> {
    /// The columns that one expression of a `select` gives.
    pub fn outputs(&mut self, expr: &Expr) -> Result<Vec<Output>> {
        if let Some(outputs) = self.generated(expr, false)? {
            return Ok(outputs);
        }
        Ok(vec![match expr {
            Expr::Star { path, origin } => return self.expand(path, *origin),
            Expr::Matching(pattern) => return self.matching(pattern),
            Expr::Alias { value, name, metadata } => {
                let mut output = self.named(name, value)?;
                if metadata.is_some() {
                    output.column =
                        output.column.edited(|column| column.field.metadata = metadata.clone());
                }
                output
            }
            _ => match self.plain_column(expr) {
                Some((column, name)) if column.field.name == name => Output::unchanged(column),
                Some((column, name)) => {
                    Output::unchanged(&column.edited(|column| column.field.name = name.into()))
                }
                None => {
                    let value = self.value(expr)?;
                    Output::computed(
                        &own_name(expr).map_or_else(|| value.name.clone(), str::to_owned),
                        value,
                    )
                }
            },
        }])
    }

    /// The column, and its name as it is spelt here, if the expression is just that.
    pub fn plain_column<'e>(&self, expr: &'e Expr) -> Option<(&'a ColumnRef, &'e str)>
    where
        'a: 'e,
    {
        if let Expr::Ordinal(position @ 1..) = expr
            && !self.prefers_aliases
        {
            let column = self
                .input
                .columns
                .get(*position as usize - 1)
                .filter(|_| self.input.require_all_columns().is_ok())?;
            return Some((column, &column.field.name));
        }

        let Expr::Column { path, origin } = expr else { return None };
        let (column, fields) = self.column(path, *origin).ok()?;
        Some((column, path.last().filter(|_| fields.is_empty())?))
    }

    /// An expression under a new name. A plain column keeps its metadata.
    pub fn named(&mut self, name: &str, expr: &Expr) -> Result<Output> {
        Ok(match (self.plain_column(expr), expr) {
            (Some((column, _)), _) => Output::unchanged(column).renamed(name),
            (_, Expr::Alias { .. }) => self.outputs(expr)?.remove(0).renamed(name),
            _ => Output::computed(name, self.value(expr)?),
        })
    }

    fn matching(&mut self, pattern: &str) -> Result<Vec<Output>> {
        self.input.require_all_columns()?;
        let flags = if self.rules.case_sensitive { "" } else { "(?i)" };
        let regex =
            fancy_regex::Regex::new(&format!("{flags}^(?:{pattern})$")).map_err(Error::argument)?;
        let columns = self.input.columns.iter();
        Ok(columns
            .filter(|column| regex.is_match(&column.field.name).unwrap_or(false))
            .map(Output::unchanged)
            .collect())
    }

    fn expand(&mut self, path: &[String], origin: Option<Binding>) -> Result<Vec<Output>> {
        let relation = match origin {
            Some(binding) => self
                .input
                .ancestor(binding.relation)
                .ok_or_else(|| self.input.missing("*", self.rules))?,
            None => self.input,
        };
        let hidden = relation.hidden.iter().filter(|_| !path.is_empty());
        let all = hidden.chain(&relation.columns);
        let columns: Vec<_> =
            all.filter(|column| is_qualified_by(column, path, self.rules)).collect();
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
            return Err(cannot_expand(format!("there is no `{}`", path.join("."))));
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
}

/// The name that an expression brings with it. A cast passes on that of a top-level column.
pub fn own_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Column { path, .. } => path.last().map(String::as_str),
        Expr::Alias { name, .. } => Some(name),
        Expr::Cast { value, .. } if !matches!(&**value, Expr::Column { path, .. } if path.len() > 1) => {
            own_name(value)
        }
        _ => None,
    }
}

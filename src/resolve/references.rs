//! What a name in an expression stands for: a lambda's parameter, an output of the select list, or
//! a column of the input.

use super::column::Output;
use super::names::{Found, is_qualified_by};
use super::query::has_aggregate;
use super::scope::{Clause, Scope};
use crate::error::{Class, Result};
use crate::functions::Typed;
use crate::functions::collections::extract;
use crate::functions::program::ids_in;
use crate::logical::is_parameter;
use crate::plan::{Binding, DataType, Expr};

/// Which meaning a name has where an output and a column of the input share it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precedence {
    Columns,
    /// The column in an expression over the grouping keys, and else the output.
    GroupingKeys,
    Outputs,
}

/// The function that a name calls without brackets, where no column has it.
fn bare_function(path: &[String]) -> Option<&'static str> {
    let [name] = path else { return None };
    match name.to_lowercase().as_str() {
        "current_date" => Some("current_date"),
        "current_time" => Some("current_time"),
        "current_timestamp" => Some("current_timestamp"),
        "localtimestamp" => Some("localtimestamp"),
        "grouping__id" => Some("grouping_id"),
        _ => None,
    }
}

impl<'a> Scope<'a> {
    pub(super) fn reference(&mut self, path: &[String], origin: Option<Binding>) -> Result<Typed> {
        if origin.is_some() {
            let own = self.column_value(path, origin);
            return own.or_else(|error| self.outer_reference(path, origin, error));
        }
        let is_named = |(name, _): &&(String, Typed)| self.rules.same_name(name, &path[0]);
        if let Some((_, parameter)) = self.parameters.iter().rfind(is_named) {
            return self.field_at(parameter.clone(), &path[1..]);
        }
        // An aggregate's arguments are about rows, which have no outputs yet.
        let sees_outputs = self.clause != Clause::AggregateArgument;
        if sees_outputs && self.precedence != Precedence::Columns {
            match self.output(path) {
                Ok(Some(output)) => return Ok(output),
                Ok(None) => {}
                // An output that is ambiguous, or lacks the field, gives way to a column.
                Err(error) => return self.column_value(path, None).map_err(|_| error),
            }
        }
        match self.column_value(path, None) {
            Err(error) if error.is_unresolved_column() => {
                if sees_outputs && let Some(output) = self.output(path)? {
                    return Ok(output);
                }
                if let Some(metadata) = self.file_metadata(path)? {
                    return Ok(metadata);
                }
                if let Some(name) = bare_function(path) {
                    return self.value(&Expr::call(name, []));
                } else if let Some(window) = self.named_time_window(path) {
                    return window;
                }
                match self.outer_reference(path, None, error) {
                    Err(error) if error.is_unresolved_column() => {
                        self.variable(path).unwrap_or(Err(error))
                    }
                    found => found,
                }
            }
            found => found,
        }
    }

    /// The expression's value, if the grouping keys alone give it.
    pub(super) fn over_keys(&mut self, expr: &Expr) -> Option<Typed> {
        if self.groups.is_none()
            || self.is_in_lambda()
            || has_aggregate(expr)
            || expr.has_subquery()
        {
            return None;
        }
        let aliases = std::mem::take(&mut self.aliases);
        let precedence = std::mem::replace(&mut self.precedence, Precedence::Columns);
        let value = self.value(expr);
        (self.aliases, self.precedence) = (aliases, precedence);
        // An output goes ahead of a column of the enclosing query.
        let is_own = |value: &Typed| !ids_in(&value.expr).iter().any(|id| is_parameter(id));
        value.ok().filter(|value| is_own(value) && self.grouped(value.expr.clone()).is_ok())
    }

    /// As with columns, the longest qualifier wins.
    fn output(&self, path: &[String]) -> Result<Option<Typed>> {
        for (length, name) in path.iter().enumerate().rev() {
            let mut matches = self.aliases.iter().filter(|output| {
                self.rules.same_name(output.name(), name)
                    && is_qualified_by(&output.column, &path[..length], self.rules)
            });
            let Some(Output { value, .. }) = matches.next() else { continue };
            if matches.any(|other| other.value.expr != value.expr) {
                let condition = match self.precedence {
                    Precedence::Columns => "AMBIGUOUS_LATERAL_COLUMN_ALIAS",
                    _ => "AMBIGUOUS_REFERENCE",
                };
                let message = format!("The select list has several columns named `{name}`.");
                return Err(Class::Analysis.error(condition, message));
            }
            let value = value.clone().named(format!("lateralAliasReference({name})"));
            return self.field_at(value, &path[length + 1..]).map(Some);
        }
        Ok(None)
    }

    fn column_value(&self, path: &[String], origin: Option<Binding>) -> Result<Typed> {
        let (column, fields) = self.column(path, origin)?;
        let name = &path[path.len() - fields.len() - 1];
        self.field_at(column.typed().named(name), fields)
    }

    pub(super) fn field_at(&self, value: Typed, path: &[String]) -> Result<Typed> {
        path.iter().try_fold(value, |base, name| match base.data_type {
            // A null of no type has every field.
            DataType::Null => Ok(base),
            _ => extract(base, Typed::text(name), self.rules),
        })
    }

    pub fn column<'p>(&self, path: &'p [String], origin: Option<Binding>) -> Result<Found<'a, 'p>> {
        let depth =
            if matches!(self.clause, Clause::Filter | Clause::Keys) { usize::MAX } else { 1 };
        for relation in self.input.lineage().take(depth) {
            let found = match origin {
                Some(binding) => relation.find_bound(binding)?.map(|column| (column, &path[1..])),
                None => relation.find(path, self.rules)?,
            };
            if let Some(found) = found {
                return Ok(found);
            }
        }
        Err(if origin.is_some() {
            self.input.missing(&path[0], self.rules)
        } else {
            self.input.unresolved(path)
        })
    }

    pub(super) fn ordinal(&self, position: i64) -> Result<Typed> {
        self.input.require_all_columns()?;
        let index = usize::try_from(position.saturating_sub(1)).unwrap_or(usize::MAX);
        let found = match self.precedence {
            Precedence::Columns => self.input.columns.get(index).map(|column| column.typed()),
            _ => self.aliases.get(index).map(|output| output.value.clone()),
        };
        found.ok_or_else(|| {
            Class::Analysis.error(
                "ORDER_BY_POS_OUT_OF_RANGE",
                format!("There is no column at position {position}."),
            )
        })
    }
}

//! Finding the column that a name, or `df["name"]`, stands for.

use super::Relation;
use super::column::ColumnRef;
use crate::error::{Class, Error, Result, near_names};
use crate::functions::Rules;
use crate::plan::{Binding, Expr};

/// A column, and the names of the fields inside it that the path goes on to.
pub type Found<'a, 'p> = (&'a ColumnRef, &'p [String]);

pub fn is_qualified_by(column: &ColumnRef, qualifier: &[String], rules: &Rules) -> bool {
    let mut pairs = column.qualifier.iter().rev().zip(qualifier.iter().rev());
    qualifier.len() <= column.qualifier.len() && pairs.all(|(a, b)| rules.same_name(a, b))
}

/// A path may start with a qualifier, and the longest one wins. Only then is `hidden` searched.
pub fn find_among<'a, 'p>(
    columns: &'a [ColumnRef],
    hidden: &'a [ColumnRef],
    path: &'p [String],
    rules: &Rules,
) -> Result<Option<Found<'a, 'p>>> {
    for (length, name) in path.iter().enumerate().rev() {
        let hidden = hidden.iter().filter(|_| length > 0);
        let mut matches = columns.iter().chain(hidden).filter(|column| {
            rules.same_name(&column.field.name, name)
                && is_qualified_by(column, &path[..length], rules)
        });
        let Some(first) = matches.next() else { continue };
        if let Some(other) = matches.find(|other| other.id != first.id) {
            let [a, b] = [first, other].map(|column| {
                [&column.qualifier[..], std::slice::from_ref(&column.field.name)].concat().join(".")
            });
            let message = format!("The name `{name}` is ambiguous: it could be `{a}` or `{b}`.");
            return Err(Class::Analysis.error("AMBIGUOUS_REFERENCE", message));
        }
        return Ok(Some((first, &path[length + 1..])));
    }
    Ok(None)
}

pub fn unresolved_among(columns: &[ColumnRef], path: &[String]) -> Error {
    let (name, names) = (path.join("."), columns.iter().map(|column| column.field.name.as_str()));
    match near_names(&name, names) {
        near if near.is_empty() => Class::Analysis
            .error("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", format!("There is no column `{name}`.")),
        near => Class::Analysis.error(
            "UNRESOLVED_COLUMN.WITH_SUGGESTION",
            format!("There is no column `{name}`. Did you mean {near}?"),
        ),
    }
}

impl Relation {
    pub(super) fn find<'p>(
        &self,
        path: &'p [String],
        rules: &Rules,
    ) -> Result<Option<Found<'_, 'p>>> {
        find_among(&self.columns, &self.hidden, path, rules)
    }

    pub(super) fn unresolved(&self, path: &[String]) -> Error {
        unresolved_among(&self.columns, path)
    }

    pub(super) fn missing(&self, name: &str, rules: &Rules) -> Error {
        let condition =
            match self.columns.iter().any(|column| rules.same_name(&column.field.name, name)) {
                true => "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_APPEAR_IN_OPERATION",
                false => "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT",
            };
        let message = format!(
            "The column `{name}` belongs to another DataFrame, or an earlier step dropped or replaced it."
        );
        Class::Analysis.error(condition, message)
    }

    /// The columns that a binding may mean. Only a self-join gives several.
    pub(super) fn copies(&self, binding: Binding) -> Vec<&ColumnRef> {
        let has_identity = |column: &&ColumnRef| column.is_bound_by(binding);
        let mut copies: Vec<_> = self.columns.iter().filter(has_identity).collect();
        if copies.is_empty() {
            copies.extend(self.hidden.iter().filter(has_identity));
        }
        copies.dedup_by_key(|column| &column.id);
        copies
    }

    /// The copy that comes from the binding's DataFrame.
    pub(super) fn find_bound(&self, binding: Binding) -> Result<Option<&ColumnRef>> {
        let mut copies = self.copies(binding);
        let first = copies.first().copied();
        copies.extend(self.hidden.iter().filter(|column| column.is_bound_by(binding)));
        let descends = |column: &&ColumnRef| {
            column.branch.as_ref().is_some_and(|branch| branch.ancestor(binding.relation).is_some())
        };
        let is_visible =
            |column: &&&ColumnRef| self.columns.iter().any(|shown| shown.id == column.id);
        copies.retain(descends);
        match copies.iter().filter(is_visible).collect::<Vec<_>>()[..] {
            [column, _, ..] => {
                let message = format!(
                    "The column `{}` is on both sides of a self-join. Give each side an alias, and use a qualified name such as col(\"a.{0}\").",
                    column.field.name
                );
                Err(Class::Analysis.error("_LEGACY_ERROR_TEMP_1182", message))
            }
            _ => Ok(copies.first().copied().or(first)),
        }
    }

    /// A column reference that keeps to this relation's column wherever it is used.
    pub fn bind(&self, expr: &Expr, rules: &Rules) -> Result<Expr> {
        match expr {
            Expr::Star { path, except, .. } => Ok(Expr::Star {
                path: path.clone(),
                except: except.clone(),
                origin: Some(Binding { relation: self.id, identity: 0, original: 0 }),
            }),
            Expr::Column { path, .. } => {
                let (column, fields) =
                    self.find(path, rules)?.ok_or_else(|| self.unresolved(path))?;
                let path = path[path.len() - fields.len() - 1..].to_vec();
                Ok(Expr::Column { path, origin: Some(column.binding(self.id)) })
            }
            _ => Err(Error::internal("only a column can be bound")),
        }
    }
}

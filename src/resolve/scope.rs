//! Expressions, resolved against the columns of one relation.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::projection::expose;
use super::relation::{Column, Relation};
use crate::error::{Class, Error, Result, near_names};
use crate::functions::cast::cast;
use crate::functions::collections::{extract, make_struct, struct_field};
use crate::functions::{self, Rules, Typed};
use crate::plan::{DataType, Expr, ExprRef, Field, RelationId};

pub struct Scope<'a> {
    input: &'a Relation,
    rules: &'a Rules,
    /// A filter may use a column that an earlier step dropped. These are the ones it did use.
    borrowed: Option<Vec<&'a Column>>,
    /// Whether a star was expanded into all the input's columns.
    pub saw_star: bool,
}

/// An expression as a column of a result.
pub struct Output {
    pub column: Column,
    pub value: Typed,
}

impl Output {
    fn unchanged(column: &Column) -> Self {
        Self { column: column.clone(), value: column.typed() }
    }

    pub fn computed(name: &str, value: Typed) -> Self {
        Self {
            column: Column::new(
                Field::new(name, value.data_type.clone()).with_nullable(value.nullable),
            ),
            value,
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(input: &'a Relation, rules: &'a Rules) -> Self {
        Self { input, rules, borrowed: None, saw_star: false }
    }

    pub fn with_dropped_columns(self) -> Self {
        Self { borrowed: Some(Vec::new()), ..self }
    }

    /// The input's plan, with every column that the expressions use.
    pub fn plan(&self) -> Result<Arc<LogicalPlan>> {
        let with = |plan: Arc<LogicalPlan>, column: &&Column| {
            expose(Arc::unwrap_or_clone(plan), column).map(Arc::new)
        };
        self.borrowed.iter().flatten().try_fold(self.input.plan.clone(), with)
    }

    /// The columns that one expression of a `select` gives.
    pub fn outputs(&mut self, expr: &Expr) -> Result<Vec<Output>> {
        let output = match expr {
            Expr::Star { path, origin } => return self.expand(path, *origin),
            Expr::Column { path, origin } if path.len() == 1 => {
                let mut output = Output::unchanged(self.column(&path[0], *origin)?);
                output.column.field.name.clone_from(&path[0]);
                output
            }
            Expr::Alias { value, name, metadata } => {
                let mut output = self.named(name, value)?;
                output.column.field.metadata = metadata.clone().or(output.column.field.metadata);
                output
            }
            _ => {
                let value = self.value(expr)?;
                Output::computed(
                    &own_name(expr).map_or_else(|| value.name.clone(), str::to_owned),
                    value,
                )
            }
        };
        Ok(vec![output])
    }

    /// An expression under a new name. A plain column keeps its metadata.
    pub fn named(&mut self, name: &str, expr: &Expr) -> Result<Output> {
        let mut output = Output::computed(name, self.value(expr)?);
        if let Expr::Column { path, origin } = expr
            && path.len() == 1
        {
            output.column.field.metadata = self.column(&path[0], *origin)?.field.metadata.clone();
        }
        Ok(output)
    }

    fn expand(&mut self, path: &[String], origin: Option<RelationId>) -> Result<Vec<Output>> {
        if path.is_empty() {
            self.saw_star = true;
            let columns = self.relation(origin, "*")?.columns.iter();
            return columns.map(|column| self.available(column).map(Output::unchanged)).collect();
        }
        let parent = self.reference(path, origin)?;
        let DataType::Struct(fields) = parent.data_type.clone() else {
            let message = format!(
                "Only a struct expands with *, but `{}` is {}.",
                parent.name,
                parent.data_type.sql()
            );
            return Err(Class::Analysis.error("CANNOT_RESOLVE_STAR_EXPAND", message));
        };
        let member = |(position, field): (usize, &Field)| {
            let value = struct_field(parent.clone(), position, self.rules)?
                .named(format!("{}.{}", parent.name, field.name));
            Ok(Output::computed(&field.name, value))
        };
        fields.iter().enumerate().map(member).collect()
    }

    #[recursive::recursive]
    pub fn value(&mut self, expr: &Expr) -> Result<Typed> {
        match expr {
            Expr::Column { path, origin } => self.reference(path, *origin),
            Expr::Star { .. } => {
                Err(Class::Analysis
                    .error("INVALID_USAGE_OF_STAR_OR_REGEX", "* cannot be used here."))
            }
            Expr::Literal(literal) => Typed::literal(literal, self.rules),
            Expr::Extract { base, key } => extract(self.value(base)?, self.value(key)?, self.rules),
            Expr::Cast { value, to, null_on_error } => {
                cast(self.value(value)?, to, *null_on_error, self.rules)
            }
            Expr::Alias { value, name, .. } => self
                .value(value)
                .map(|value| Typed { name: format!("{} AS {name}", value.name), ..value }),
            Expr::Call { name, args } if name == "struct" => {
                make_struct(self.members(args)?, self.rules)
            }
            Expr::Call { name, args } => functions::call(name, self.values(args)?, self.rules),
        }
    }

    /// The arguments of a call, with stars expanded.
    pub fn values(&mut self, args: &[ExprRef]) -> Result<Vec<Typed>> {
        Ok(self.members(args)?.into_iter().map(|(_, value)| value).collect())
    }

    /// Arguments with the names that they would have as fields of a struct.
    fn members(&mut self, args: &[ExprRef]) -> Result<Vec<(String, Typed)>> {
        let mut members = Vec::new();
        for arg in args {
            if let Expr::Star { path, origin } = &**arg {
                members.extend(
                    self.expand(path, *origin)?
                        .into_iter()
                        .map(|output| (output.column.field.name, output.value)),
                );
                continue;
            }
            let name = own_name(arg).filter(|_| !matches!(**arg, Expr::Cast { .. }));
            members.push((
                name.map_or_else(|| format!("col{}", members.len() + 1), str::to_owned),
                self.value(arg)?,
            ));
        }
        Ok(members)
    }

    fn reference(&mut self, path: &[String], origin: Option<RelationId>) -> Result<Typed> {
        let column = self.column(&path[0], origin)?.typed().named(&path[0]);
        let field = |base, name: &String| {
            extract(base, Typed::constant(name.as_str(), DataType::String), self.rules)
        };
        path[1..].iter().try_fold(column, field)
    }

    /// The input, or the ancestor that `df[name]` was taken from.
    fn relation(&self, origin: Option<RelationId>, name: &str) -> Result<&'a Relation> {
        let found = self.input.lineage().find(|relation| origin.is_none_or(|id| id == relation.id));
        found.ok_or_else(|| missing(name, "belongs to another DataFrame"))
    }

    pub fn column(&mut self, name: &str, origin: Option<RelationId>) -> Result<&'a Column> {
        let start = self.relation(origin, name)?;
        let searches_ancestors = origin.is_none() && self.borrowed.is_some();
        for relation in start.lineage().take(if searches_ancestors { usize::MAX } else { 1 }) {
            let mut matches = relation
                .columns
                .iter()
                .filter(|column| self.rules.same_name(&column.field.name, name));
            let Some(first) = matches.next() else {
                continue;
            };
            if let Some(other) = matches.find(|other| other.id != first.id) {
                let message = format!(
                    "The name `{name}` is ambiguous: it could be `{}` or `{}`.",
                    first.field.name, other.field.name
                );
                return Err(Class::Analysis.error("AMBIGUOUS_REFERENCE", message));
            }
            return if relation.id == self.input.id { Ok(first) } else { self.available(first) };
        }
        Err(match near_names(name, start.columns.iter().map(|column| column.field.name.as_str())) {
            near if near.is_empty() => Class::Analysis.error(
                "UNRESOLVED_COLUMN.WITHOUT_SUGGESTION",
                format!("There is no column `{name}`."),
            ),
            near => Class::Analysis.error(
                "UNRESOLVED_COLUMN.WITH_SUGGESTION",
                format!("There is no column `{name}`. Did you mean {near}?"),
            ),
        })
    }

    /// Checks that an ancestor's column is still there, or may be brought back.
    fn available(&mut self, column: &'a Column) -> Result<&'a Column> {
        if !self.input.columns.iter().any(|present| present.id == column.id) {
            self.borrowed
                .as_mut()
                .ok_or_else(|| {
                    missing(&column.field.name, "was dropped or replaced by an earlier step")
                })?
                .push(column);
        }
        Ok(column)
    }
}

fn missing(name: &str, why: &str) -> Error {
    Class::Analysis.error(
        "MISSING_ATTRIBUTES.RESOLVED_ATTRIBUTE_MISSING_FROM_INPUT",
        format!("The column `{name}` {why}."),
    )
}

/// The name that an expression brings with it. A cast passes on that of a top-level column.
fn own_name(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Column { path, .. } => path.last().map(String::as_str),
        Expr::Alias { name, .. } => Some(name),
        Expr::Cast { value, .. } if !matches!(&**value, Expr::Column { path, .. } if path.len() > 1) => {
            own_name(value)
        }
        _ => None,
    }
}

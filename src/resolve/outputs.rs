//! Expressions as the columns of a result, and their names.

use super::column::{ColumnRef, Output};
use super::references::Precedence;
use super::scope::Scope;
use crate::error::{Error, Result};
use crate::plan::{Expr, ExprRef};

impl<'a> Scope<'a> {
    pub fn all_outputs(&mut self, exprs: &[ExprRef]) -> Result<Vec<Output>> {
        Ok(exprs.iter().map(|expr| self.outputs(expr)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The columns that one expression of a `select` gives.
    pub fn outputs(&mut self, expr: &Expr) -> Result<Vec<Output>> {
        if let Some(outputs) = self.generated(expr, false)? {
            return Ok(outputs);
        }
        Ok(vec![match expr {
            Expr::Star { path, origin, except } => {
                let outputs = self.expand(path, *origin)?;
                return self.without(outputs, except);
            }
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
                    // Without its brackets, `current_date` is still named as a call.
                    let is_call =
                        |name: &str| value.name.contains(&format!("{}()", name.to_lowercase()));
                    let name = own_name(expr).filter(|name| !is_call(name));
                    Output::computed(&name.map_or_else(|| value.name.clone(), str::to_owned), value)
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
            && self.precedence == Precedence::Columns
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

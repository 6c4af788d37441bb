//! Sort keys.

use std::sync::Arc;

use arrow::compute::SortOptions;

use super::references::Precedence;
use super::scope::Scope;
use crate::error::Result;
use crate::functions::Typed;
use crate::functions::aggregates::check_orderable;
use crate::logical::SortKey;
use crate::plan::{Expr, ExprRef};

fn split(key: &ExprRef) -> (ExprRef, SortOptions) {
    match **key {
        Expr::Sorted { ref value, descending, nulls_first } => {
            (value.clone(), SortOptions { descending, nulls_first })
        }
        _ => (key.clone(), SortOptions::default()),
    }
}

impl Scope<'_> {
    /// The keys of a window, a range or WITHIN GROUP.
    pub fn ordering(&mut self, keys: &[ExprRef]) -> Result<Vec<(Typed, SortOptions)>> {
        keys.iter().map(|key| self.sort_key(split(key))).collect()
    }

    /// The keys of a sort, among which a number is a position, and ALL alone is every column.
    pub fn row_order(&mut self, keys: &[ExprRef]) -> Result<Vec<SortKey>> {
        let names: Vec<_> = match self.precedence {
            Precedence::Columns => self.input.columns.iter().map(|c| &*c.field.name).collect(),
            _ => self.aliases.iter().map(|output| output.name()).collect(),
        };
        let is_all = |name: &str| name.eq_ignore_ascii_case("all");
        let mut keys: Vec<_> = keys.iter().map(split).collect();
        if let [(key, options)] = &keys[..]
            && matches!(&**key, Expr::Column { path, origin: None } if is_all(&path.join(".")))
            && !names.iter().any(|name| is_all(name))
            && self.plain_column(key).is_none()
        {
            let key_at = |position| (Arc::new(Expr::Ordinal(position)), *options);
            keys = (1..=names.len() as i64).map(key_at).collect();
        }
        let resolve =
            |(key, options): (ExprRef, _)| self.sort_key((key.number_as_position(), options));
        let ordering = keys.into_iter().map(resolve).collect::<Result<_>>()?;
        self.sort_keys(ordering)
    }

    fn sort_key(&mut self, (key, options): (ExprRef, SortOptions)) -> Result<(Typed, SortOptions)> {
        let value = self.value(&key)?;
        check_orderable(&value, "A sort").map(|()| (value, options))
    }

    pub fn sort_keys(&mut self, ordering: Vec<(Typed, SortOptions)>) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for (key, mut options) in ordering {
            // Inside a struct or an array a null is the least value, wherever whole nulls go.
            if key.data_type.is_nested() && options.nulls_first == options.descending {
                let nulls = SortOptions { descending: options.nulls_first, nulls_first: true };
                keys.push((self.materialize(key.expr.clone().is_null())?, nulls));
                options.nulls_first = !options.descending;
            }
            keys.push((self.materialize(key.expr)?, options));
        }
        Ok(keys)
    }
}

//! How many rows a join gives. The side with fewer keys is taken to have only keys of the other.

use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::split_conjunction;
use foldhash::HashSet;

use super::columns::{Basis, Unique};
use super::{Estimator, ONE_VALUE};
use crate::functions::program::ids_in;
use crate::logical::{Join, JoinKind};
use crate::optimize::expressions::as_equality;
use crate::optimize::join_keys::as_null_aware_equality;

/// One operand of an equality.
#[derive(Clone, Copy)]
pub struct KeyEstimate {
    table: Option<usize>,
    table_rows: f64,
    /// The values that it draws from. A filter on another column leaves them as they are.
    domain: f64,
    /// The values that it still has.
    values: f64,
    basis: Basis,
    unique: Option<Unique>,
    span: Option<f64>,
}

impl KeyEstimate {
    /// This key, given that it is joined with these. It is taken to draw from those that are unique.
    pub fn among(self, others: &[Self]) -> Self {
        // The other's values, within this one's range.
        let within = |other: Unique| Some(self.span? * other.density?);
        let unique = others.iter().filter_map(|other| other.unique);
        let domain = match self.basis {
            Basis::Count => {
                unique.filter_map(within).reduce(f64::min).unwrap_or(0.0).max(self.domain)
            }
            _ if self.unique.is_some_and(|own| own.density == Some(1.0)) => self.domain,
            _ => unique.map(|it| within(it).unwrap_or(it.values)).fold(self.domain, f64::min),
        };
        Self { domain: domain.max(1.0), ..self }.in_rows(domain.max(1.0))
    }

    /// This key, once it has come through a step with so few rows.
    pub fn in_rows(self, rows: f64) -> Self {
        Self { values: self.values.min(rows), ..self }
    }

    /// The key that two are once they are equal.
    pub fn merged(self, other: Self) -> Self {
        let larger = if other.table_rows > self.table_rows { other } else { self };
        Self {
            domain: self.domain.min(other.domain),
            values: self.values.min(other.values),
            ..larger
        }
    }
}

/// The values over which the rows of both sides are spread.
fn shared_values([left, right]: &[KeyEstimate; 2], rows: [f64; 2]) -> f64 {
    let most = left.values.min(rows[0]).max(right.values.min(rows[1]));
    left.domain.min(right.domain).max(most).max(1.0)
}

/// How many pairs of two sides' rows agree in all the keys.
pub fn matching_pairs(keys: &[[KeyEstimate; 2]], rows: [f64; 2]) -> f64 {
    let tables = |key: &[KeyEstimate; 2]| key.map(|side| side.table);
    let mut pairs = rows[0] * rows[1];
    for (at, key) in keys.iter().enumerate() {
        if keys[..at].iter().any(|earlier| tables(earlier) == tables(key)) {
            continue;
        }
        // Keys between the same two tables are the parts of one, and so are not independent.
        let parts = keys.iter().filter(|other| tables(other) == tables(key));
        let values = parts.map(|part| shared_values(part, rows));
        let most = values.clone().fold(key[0].table_rows.min(key[1].table_rows), f64::max);
        pairs /= values.product::<f64>().min(most);
    }
    pairs
}

/// A join's condition, for sides of any size.
pub struct JoinEstimate {
    keys: Vec<[KeyEstimate; 2]>,
    /// Of the pairs with equal keys, those that pass the rest.
    share: f64,
}

impl JoinEstimate {
    pub fn has_key(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn rows(&self, kind: &JoinKind, sides @ [left, right]: [f64; 2]) -> f64 {
        let pairs = matching_pairs(&self.keys, sides) * self.share;
        let covered = |key: &[KeyEstimate; 2]| key[1].values.min(right) / shared_values(key, sides);
        let matched = self.keys.iter().map(covered).fold((pairs / left).min(1.0), f64::min);
        match kind {
            JoinKind::Inner => pairs,
            JoinKind::Left => pairs.max(left),
            JoinKind::Full => pairs.max(left + right - pairs),
            JoinKind::Semi => left * matched,
            JoinKind::Anti => left * (1.0 - matched).max(ONE_VALUE),
            JoinKind::Single | JoinKind::Mark(_) => left,
        }
    }
}

impl Estimator {
    /// For a value of an input with so many rows.
    pub fn key(&self, value: &Expr, rows: f64) -> KeyEstimate {
        let column = self.variable(value);
        let table = column.map(|column| self.tables[column.table]);
        let domain = column.map_or(rows, |column| column.distinct);
        KeyEstimate {
            table: column.map(|column| column.table),
            table_rows: table.map_or(rows, |table| table.rows),
            domain,
            values: table.map_or(domain, |table| domain.min(table.rows_left)).min(rows).max(1.0),
            basis: column.map_or(Basis::Guess, |column| column.basis),
            unique: column.and_then(|column| column.unique),
            span: column.and_then(|column| column.span()),
        }
    }

    /// The two operands of an equality, each with the rows of its side.
    pub fn key_pair(&self, values: [&Expr; 2], rows: [f64; 2]) -> [KeyEstimate; 2] {
        let keys = [0, 1].map(|side| self.key(values[side], rows[side]));
        keys.map(|key| key.among(&keys))
    }

    pub fn join(&mut self, join: &Join, condition: Option<&Expr>, rows: [f64; 2]) -> JoinEstimate {
        let right_columns: HashSet<_> = join.right_columns().collect();
        let is_on = |right, value: &Expr| {
            ids_in(value).iter().all(|id| right_columns.contains(id) == right)
        };
        let mut estimate = JoinEstimate { keys: Vec::new(), share: 1.0 };
        for part in condition.into_iter().flat_map(split_conjunction) {
            let operands = as_equality(part).map(|(a, b, _)| (a, b));
            let operands = operands.or_else(|| as_null_aware_equality(part)).into_iter();
            let mut both_ways = operands.flat_map(|(a, b)| [[a, b], [b, a]]);
            match both_ways.find(|[left, right]| is_on(false, left) && is_on(true, right)) {
                Some(values) => estimate.keys.push(self.key_pair(values, rows)),
                None => estimate.share *= self.filter(part),
            }
        }
        estimate
    }
}

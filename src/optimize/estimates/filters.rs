//! The share of rows that a condition keeps.

use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, lit};

use super::columns::{Basis, Range, number};
use super::{Estimator, ONE_VALUE, SOME_VALUES};
use crate::functions::program::ids_in;
use crate::optimize::expressions::column_in;

/// A comparison of a column with a constant.
struct Bound<'a> {
    column: &'a str,
    share: f64,
    /// The range that it leaves.
    range: Range,
}

impl Estimator {
    /// The share of rows that a filter keeps. It leaves less of the columns that it tests, for the
    /// filters and joins that follow.
    pub fn filter(&mut self, condition: &Expr) -> f64 {
        split_conjunction(condition).into_iter().map(|part| self.apply(part)).product()
    }

    fn apply(&mut self, condition: &Expr) -> f64 {
        let ids = ids_in(condition);
        if !ids.is_empty() && !self.applied.insert(condition.clone()) {
            return 1.0;
        }
        let (share, bound) = (self.share(condition), self.bound(condition));
        if let [only] = &ids[..]
            && let Some(column) = self.columns.get_mut(only)
        {
            column.distinct = (column.distinct * share).max(1.0);
            column.range = bound.map(|bound| bound.range).or(column.range);
        }
        let mut tables = ids.iter().map(|id| self.columns.get(id).map(|column| column.table));
        if let Some(Some(table)) = tables.next()
            && tables.all(|other| other == Some(table))
        {
            self.tables[table].rows_left *= share;
        }
        share
    }

    fn bound<'a>(&self, condition: &'a Expr) -> Option<Bound<'a>> {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
        let (value, op, constant) = match right.as_literal() {
            Some(constant) => (left, *op, constant),
            None => (right, op.swap()?, left.as_literal()?),
        };
        let (column, constant) = (column_in(value)?, number(constant)?);
        let estimate = self.columns.get(column)?;
        let (whole, Range { min, max, is_discrete }) = (estimate.range?, estimate.range?);
        // From one value to the next.
        let step = if is_discrete { 1.0 } else { (max - min) / estimate.distinct };
        let (low, high) = match op {
            Operator::Lt => (min, constant - step),
            Operator::LtEq => (min, constant),
            Operator::Gt => (constant + step, max),
            Operator::GtEq => (constant, max),
            _ => return None,
        };
        // Statistics may be stale, so even a bound outside the range keeps a value.
        let range = Range { min: low.max(min).min(max), max: high.min(max).max(min), ..whole };
        let share =
            if max > min { (range.max - range.min + step) / (max - min + step) } else { 1.0 };
        Some(Bound { column, share, range })
    }

    fn share_of_one_value(&self, value: &Expr) -> f64 {
        match self.variable(value) {
            Some(column) if column.basis == Basis::Guess => ONE_VALUE.max(1.0 / column.distinct),
            Some(column) => 1.0 / column.distinct,
            None => ONE_VALUE,
        }
    }

    fn share_of_equal(&self, left: &Expr, right: &Expr) -> f64 {
        let variables = [left, right].into_iter().filter(|side| side.as_literal().is_none());
        variables.map(|side| self.share_of_one_value(side)).fold(1.0, f64::min)
    }

    /// Two bounds of one column, as in `BETWEEN`, cut off different rows.
    fn share_of_all(&self, parts: &[&Expr]) -> f64 {
        let (mut bounds, mut share) = (Vec::<Bound>::new(), 1.0);
        for part in parts {
            let Some(bound) = self.bound(part) else {
                share *= self.share(part);
                continue;
            };
            match bounds.iter_mut().find(|earlier| earlier.column == bound.column) {
                Some(earlier) => {
                    let independent = earlier.share * bound.share;
                    earlier.share =
                        (earlier.share + bound.share - 1.0).max(independent * ONE_VALUE);
                }
                None => bounds.push(bound),
            }
        }
        bounds.iter().map(|bound| bound.share).product::<f64>() * share
    }

    #[recursive::recursive]
    fn share(&self, condition: &Expr) -> f64 {
        if let Some(bound) = self.bound(condition) {
            return bound.share;
        }
        let opposite = |share: f64| (1.0 - share).max(ONE_VALUE);
        match condition {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::And => self.share_of_all(&split_conjunction(condition)),
                Operator::Or => {
                    let branches = split_binary(condition, *op).into_iter();
                    1.0 - branches.map(|branch| 1.0 - self.share(branch)).product::<f64>()
                }
                Operator::Eq | Operator::IsNotDistinctFrom => self.share_of_equal(left, right),
                Operator::NotEq | Operator::IsDistinctFrom => {
                    opposite(self.share_of_equal(left, right))
                }
                _ => SOME_VALUES,
            },
            Expr::InList(InList { expr, list, negated }) => {
                let listed =
                    (self.share_of_one_value(expr) * list.len() as f64).min(1.0 - ONE_VALUE);
                if *negated { opposite(listed) } else { listed }
            }
            Expr::Not(inner) => opposite(self.share(inner)),
            Expr::IsNull(_) | Expr::ScalarFunction(_) => ONE_VALUE,
            Expr::IsNotNull(_) => opposite(ONE_VALUE),
            Expr::Literal(..) => f64::from(u8::from(*condition == lit(true))),
            _ => SOME_VALUES,
        }
    }
}

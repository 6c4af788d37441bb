//! How many different values a column has, and in what range.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::Expr;
use foldhash::HashMap;

use super::{Estimator, SOME_VALUES};
use crate::functions::program::{Id, ids_in};
use crate::io::{Sample, Statistics};
use crate::logical::Node;
use crate::optimize::expressions::column_in;
use crate::plan::DataType;

/// A sample in which each value comes this often has met them all.
const REPEATS_OF_ALL_VALUES: f64 = 20.0;

/// Columns that come from one source, union or aggregate. Together they have no more values than
/// it has rows.
#[derive(Clone, Copy)]
pub struct Table {
    pub rows: f64,
    /// After the filters so far.
    pub rows_left: f64,
}

#[derive(Clone, Copy)]
pub struct ColumnEstimate {
    /// Its place among the estimator's tables.
    pub table: usize,
    /// As the filters on this column leave it.
    pub distinct: f64,
    pub basis: Basis,
    /// If no value repeats at the source.
    pub unique: Option<Unique>,
    pub range: Option<Range>,
}

/// A column without repeats, before any filter.
#[derive(Clone, Copy)]
pub struct Unique {
    pub values: f64,
    /// The share of the whole numbers in its range that it has.
    pub density: Option<f64>,
}

/// What a number of distinct values rests on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// It is only an upper bound, such as the number of rows.
    Guess,
    /// The whole numbers in the range.
    Span,
    Count,
}

/// Of numbers, dates or times.
#[derive(Clone, Copy)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    pub is_discrete: bool,
}

impl Range {
    fn of((min, max): &(ScalarValue, ScalarValue)) -> Option<Self> {
        let is_discrete = min.data_type().is_integer() || matches!(min, ScalarValue::Date32(_));
        Some(Self { min: number(min)?, max: number(max)?, is_discrete })
    }

    /// How many whole numbers it has room for, if it holds those.
    pub fn span(self) -> Option<f64> {
        self.is_discrete.then_some(self.max - self.min + 1.0)
    }

    fn merged(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ..self }
    }
}

/// `None` unless it is finite.
pub fn number(value: &ScalarValue) -> Option<f64> {
    let number = match value {
        ScalarValue::Date32(days) => days.map(f64::from),
        ScalarValue::TimestampMicrosecond(micros, _) => micros.map(|micros| micros as f64),
        number if number.data_type().is_numeric() => {
            number.cast_to(&DataType::Double.to_arrow()).ok()?.try_into().ok()
        }
        _ => None,
    };
    number.filter(|number| number.is_finite())
}

/// The values of a whole column, from those of a part.
fn extrapolated(sample: &Sample, rows: f64, span: Option<f64>) -> f64 {
    if sample.distinct * REPEATS_OF_ALL_VALUES > sample.rows {
        return sample.distinct * rows / sample.rows.max(1.0);
    }
    // The rows may be in the order of this column, so that each part has values of its own.
    sample.distinct * span.zip(sample.span).map_or(1.0, |(whole, part)| (whole / part).max(1.0))
}

impl ColumnEstimate {
    fn at_source(table: usize, statistics: &Statistics, name: &str) -> Self {
        let (rows, range) = (statistics.rows, statistics.ranges.get(name).and_then(Range::of));
        let span = range.and_then(Range::span);
        let most = span.map_or(rows, |span| span.min(rows));
        let (distinct, basis) = match statistics.samples.get(name) {
            Some(sample) => match extrapolated(sample, rows, span) {
                // A count is rough, and most ranges of whole numbers have no gaps.
                count if span.is_some() && count * 2.0 > most => (most, Basis::Count),
                count => (count.min(most), Basis::Count),
            },
            None => (most, if span.is_some() { Basis::Span } else { Basis::Guess }),
        };
        let density = span.map(|span| distinct / span);
        let unique = (distinct >= rows).then_some(Unique { values: rows, density });
        Self { table, distinct: distinct.max(1.0), basis, unique, range }
    }

    pub fn span(&self) -> Option<f64> {
        self.range?.span()
    }

    /// The column of a union. The branches are taken to have their values in common, unless they
    /// are constants or their ranges say otherwise.
    fn merged(self, other: Self) -> Self {
        let range = self.range.zip(other.range).map(|(a, b)| a.merged(b));
        let (sum, most) = (self.distinct + other.distinct, self.distinct.max(other.distinct));
        let distinct = match range.and_then(Range::span) {
            Some(span) => sum.min(span),
            None if other.distinct <= 1.0 => sum,
            None => most,
        };
        Self { distinct, basis: self.basis.min(other.basis), unique: None, range, ..self }
    }
}

impl Estimator {
    fn add_table(&mut self, rows: f64) -> usize {
        self.tables.push(Table { rows, rows_left: rows });
        self.tables.len() - 1
    }

    /// Takes each column's id and its name in the statistics, and gives the rows.
    pub(super) fn add_source<'a>(
        &mut self,
        statistics: &Statistics,
        columns: impl Iterator<Item = (&'a Id, &'a str)>,
    ) -> f64 {
        let table = self.add_table(statistics.rows);
        for (id, name) in columns {
            self.columns.insert(id.clone(), ColumnEstimate::at_source(table, statistics, name));
        }
        statistics.rows
    }

    /// For another reader of some rows. Takes each column's new id, and its old one.
    pub(super) fn add_copy(&mut self, columns: &[(Id, Id)], rows: f64) {
        let table = self.add_table(rows);
        for (id, from) in columns {
            let copy = self.columns.get(from).map(|it| ColumnEstimate { table, ..*it });
            self.columns.extend(copy.map(|copy| (id.clone(), copy)));
        }
    }

    pub(super) fn add_union(&mut self, ids: &[Id], branches: &[(Arc<Node>, Vec<Id>)], rows: f64) {
        let table = self.add_table(rows);
        for (at, id) in ids.iter().enumerate() {
            let parts = branches.iter().filter_map(|(_, own)| self.columns.get(&own[at]).copied());
            let merged = parts.reduce(ColumnEstimate::merged);
            self.columns.extend(merged.map(|it| (id.clone(), ColumnEstimate { table, ..it })));
        }
    }

    /// The number of groups, which are a table from here on.
    pub(super) fn add_groups(&mut self, keys: &[Id], rows: f64) -> f64 {
        let (mut by_table, mut groups) = (HashMap::<usize, f64>::default(), 1.0);
        for key in keys {
            match self.columns.get(key) {
                Some(column) if column.basis == Basis::Guess => {
                    let distinct = column.distinct.min(rows * SOME_VALUES).max(1.0);
                    *by_table.entry(column.table).or_insert(1.0) *= distinct;
                }
                Some(column) => *by_table.entry(column.table).or_insert(1.0) *= column.distinct,
                None => groups *= (rows * SOME_VALUES).max(1.0),
            }
        }
        let mut by_table: Vec<_> = by_table.into_iter().collect();
        by_table.sort_by_key(|(table, _)| *table);
        for (table, values) in by_table {
            groups *= values.min(self.tables[table].rows_left).max(1.0);
        }
        let groups = groups.min(rows);
        let table = self.add_table(groups);
        for key in keys {
            if let Some(column) = self.columns.get_mut(key) {
                (column.table, column.unique) = (table, None);
            }
        }
        groups
    }

    /// A function has no more values than its arguments together.
    pub(super) fn column(&mut self, value: &Expr) -> Option<ColumnEstimate> {
        if value.as_literal().is_some() {
            let (table, basis) = (self.add_table(1.0), Basis::Count);
            return Some(ColumnEstimate { table, distinct: 1.0, basis, unique: None, range: None });
        }
        self.variable(value)
    }

    pub(super) fn variable(&self, value: &Expr) -> Option<ColumnEstimate> {
        if let Some(id) = column_in(value) {
            return self.columns.get(id).copied();
        }
        let arguments: Vec<_> =
            ids_in(value).iter().map(|id| self.columns.get(id)).collect::<Option<_>>()?;
        let widest = arguments.iter().max_by(|a, b| a.distinct.total_cmp(&b.distinct))?;
        let product: f64 = arguments.iter().map(|argument| argument.distinct).product();
        let most = product.min(self.tables[widest.table].rows).max(1.0);
        let (distinct, basis) = match divisor_of(value) {
            Some(divisor) => (most.min(divisor), Basis::Span),
            None => (most, Basis::Guess),
        };
        Some(ColumnEstimate { table: widest.table, distinct, basis, unique: None, range: None })
    }
}

/// Of a remainder, which has as many values.
fn divisor_of(value: &Expr) -> Option<f64> {
    let Expr::ScalarFunction(call) = value else { return None };
    let divisor = call.args.last().filter(|_| matches!(call.name(), "%" | "mod" | "pmod"))?;
    Some(number(divisor.as_literal()?)?.abs().max(1.0))
}

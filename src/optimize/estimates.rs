//! How many rows a plan may give, from what the sources say of themselves.
//!
//! Conditions are taken to be independent, and a column's values to be spread evenly.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use foldhash::{HashMap, HashSet};
use futures::{StreamExt, stream};

use super::expressions::column_in;
use crate::functions::program::Id;
use crate::io::{Source, Statistics, Task};
use crate::logical::{JoinKind, Node, Op};
use crate::plan::DataType;

/// Of a source that cannot tell.
const UNKNOWN_ROWS: f64 = 1e6;
/// The shares of rows that pass a test for one value, and any other test.
const ONE_VALUE: f64 = 0.1;
const SOME_VALUES: f64 = 0.3;
const BYTES_PER_VALUE: f64 = 12.0;
const SOURCES_AT_ONCE: usize = 8;

/// The least value and the greatest.
type Range = (f64, f64);

#[derive(Clone, Copy)]
pub struct Size {
    pub rows: f64,
    /// False if it rests on a source that cannot tell its size.
    pub is_known: bool,
}

#[derive(Clone, Copy)]
pub struct ColumnEstimate {
    /// These two are as at the source, before any filter.
    pub rows: f64,
    pub distinct: f64,
    /// Of a number or a date, as the filters so far leave it.
    range: Option<Range>,
    /// How many whole numbers its range has room for, if it holds those. Without it, `distinct` is
    /// a guess.
    span: Option<f64>,
}

impl ColumnEstimate {
    pub fn unique(rows: f64) -> Self {
        Self { rows, distinct: rows.max(1.0), range: None, span: None }
    }

    /// Its distinct values, given that it is joined with these columns. Keys with gaps between them
    /// show on the side where they are unique.
    pub fn distinct_among(&self, others: impl Iterator<Item = Self>) -> f64 {
        let bound = |other: Self| match self.span.zip(other.span) {
            Some((span, other_span)) => other.distinct * span / other_span,
            None => other.distinct,
        };
        others.map(bound).fold(self.distinct, f64::min).max(1.0)
    }
}

/// It is told of a plan's nodes from the sources up.
#[derive(Default)]
pub struct Estimator {
    /// By the source's address.
    statistics: HashMap<usize, Arc<Statistics>>,
    columns: HashMap<Id, ColumnEstimate>,
    /// A condition drops no rows after its tentative copy.
    applied: HashSet<Expr>,
}

fn address(source: &Arc<dyn Source>) -> usize {
    Arc::as_ptr(source).addr()
}

fn number(value: &ScalarValue) -> Option<f64> {
    match value {
        ScalarValue::Date32(days) => days.map(f64::from),
        ScalarValue::TimestampMicrosecond(micros, _) => micros.map(|micros| micros as f64),
        number if number.data_type().is_numeric() => {
            number.cast_to(&DataType::Double.to_arrow()).ok()?.try_into().ok()
        }
        _ => None,
    }
}

/// The sources below an inner join, each once. `None` if there is no such join.
fn joined_sources(plan: &Node) -> Option<HashMap<usize, Arc<dyn Source>>> {
    let (mut open, mut sources) = (vec![(plan, false)], None::<HashMap<_, _>>);
    while let Some((node, mut is_joined)) = open.pop() {
        match node {
            Node::Join(join) if join.kind == JoinKind::Inner => {
                is_joined = true;
                sources.get_or_insert_default();
            }
            Node::Scan { source, .. } if is_joined => {
                sources.get_or_insert_default().insert(address(source), source.clone());
            }
            _ => {}
        }
        open.extend(node.inputs().into_iter().map(|input| (&**input, is_joined)));
    }
    sources
}

impl Estimator {
    /// Asks the sources that are joined. `None` if the plan has no inner join.
    pub async fn for_joins(plan: &Node, task: &Task) -> Option<Self> {
        let ask = async |address: usize, source: Arc<dyn Source>| {
            Some((address, source.statistics(task).await?))
        };
        let requests: Vec<_> =
            joined_sources(plan)?.into_iter().map(|(at, source)| ask(at, source)).collect();
        let answers: Vec<_> =
            stream::iter(requests).buffer_unordered(SOURCES_AT_ONCE).collect().await;
        Some(Self { statistics: answers.into_iter().flatten().collect(), ..Self::default() })
    }

    /// For a column, or a conversion of one.
    pub fn column(&self, value: &Expr) -> Option<ColumnEstimate> {
        self.columns.get(column_in(value)?).copied()
    }

    /// The size of a node whose inputs have these. An inner join is estimated as it is ordered.
    pub fn size(&mut self, node: &Node, inputs: &[Size]) -> Size {
        let (first, all) =
            (inputs.first().map_or(0.0, |it| it.rows), inputs.iter().map(|it| it.rows));
        let mut is_known = inputs.iter().all(|input| input.is_known);
        let rows = match node {
            Node::Scan { source, .. } => {
                let statistics = self.statistics.get(&address(source)).cloned();
                is_known = statistics.is_some();
                self.scan(
                    node,
                    &statistics.unwrap_or_else(|| Arc::new(Statistics::of_rows(UNKNOWN_ROWS))),
                )
            }
            Node::Local { partitions, .. } => {
                let rows: usize = partitions.iter().flatten().map(|batch| batch.num_rows()).sum();
                self.held_rows(node, rows as f64)
            }
            Node::Cached(slot) => slot.get().map_or(0.0, |rows| {
                let row_bytes = BYTES_PER_VALUE * rows.schema().fields().len().max(1) as f64;
                self.held_rows(node, rows.bytes() as f64 / row_bytes)
            }),
            Node::Shared(_) => {
                is_known = false;
                self.held_rows(node, UNKNOWN_ROWS)
            }
            Node::Unary(op, _) => self.after(op, first),
            Node::Join(join) if join.kind == JoinKind::Semi => first * SOME_VALUES,
            Node::Join(join) if join.kind != JoinKind::Full => first,
            Node::Join(_) | Node::Union { .. } => all.sum(),
        };
        Size { rows: rows.max(1.0), is_known }
    }

    fn scan(&mut self, scan: &Node, Statistics { rows, ranges }: &Statistics) -> f64 {
        let Node::Scan { fields, ids, .. } = scan else { return *rows };
        for (field, id) in fields.iter().zip(ids.iter()) {
            let mut column = ColumnEstimate::unique(*rows);
            column.range =
                ranges.get(&field.name).and_then(|(min, max)| number(min).zip(number(max)));
            let is_discrete = field.data_type.is_integral() || field.data_type == DataType::Date;
            if let Some((min, max)) = column.range.filter(|_| is_discrete) {
                let span = max - min + 1.0;
                (column.distinct, column.span) = (span.min(*rows).max(1.0), Some(span));
            }
            self.columns.insert(id.clone(), column);
        }
        *rows
    }

    fn held_rows(&mut self, node: &Node, rows: f64) -> f64 {
        let ids = node.columns().into_iter();
        self.columns.extend(ids.map(|id| (id, ColumnEstimate::unique(rows))));
        rows
    }

    fn after(&mut self, op: &Op, rows: f64) -> f64 {
        match op {
            Op::Extend(id, value) => {
                self.columns.extend(self.column(value).map(|column| (id.clone(), column)));
                rows
            }
            Op::Filter(condition) | Op::TentativeFilter(condition) => rows * self.filter(condition),
            Op::Slice { take: most, .. } | Op::Tail(most) => rows.min(*most as f64),
            Op::Aggregate { keys, .. } => {
                let counted = |key: &Id| self.columns.get(key).filter(|it| it.span.is_some());
                let distinct = |key| counted(key).map_or(rows * SOME_VALUES, |it| it.distinct);
                keys.iter().map(distinct).product::<f64>().min(rows)
            }
            Op::Generate(_) => rows / SOME_VALUES,
            _ => rows,
        }
    }

    /// The share of rows that a filter keeps. A bound narrows its column's range for the next one.
    pub fn filter(&mut self, condition: &Expr) -> f64 {
        if !self.applied.insert(condition.clone()) {
            return 1.0;
        }
        let share = self.share(condition);
        if let Some((id, _, range)) = self.bounded(condition)
            && let Some(column) = self.columns.get_mut(id)
        {
            column.range = Some(range);
        }
        share
    }

    /// For a comparison with a constant: its column, and that one's range before and after it.
    fn bounded<'a>(&self, condition: &'a Expr) -> Option<(&'a str, Range, Range)> {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
        let (value, op, bound) = match right.as_literal() {
            Some(bound) => (left, *op, bound),
            None => (right, op.swap()?, left.as_literal()?),
        };
        let ((min, max), bound) = (self.column(value)?.range?, number(bound)?);
        let narrowed = match op {
            Operator::Lt | Operator::LtEq => (min, max.min(bound).max(min)),
            Operator::Gt | Operator::GtEq => (min.max(bound).min(max), max),
            _ => return None,
        };
        Some((column_in(value)?, (min, max), narrowed))
    }

    #[recursive::recursive]
    fn share(&self, condition: &Expr) -> f64 {
        let one_value = |value: &Expr| {
            self.column(value)
                .filter(|it| it.span.is_some())
                .map_or(ONE_VALUE, |it| 1.0 / it.distinct)
        };
        let shares = |op| split_binary(condition, op).into_iter().map(|part| self.share(part));
        if let Some((_, (min, max), (low, high))) = self.bounded(condition) {
            return (high - low + 1.0) / (max - min + 1.0);
        }
        match condition {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
                Operator::And => shares(*op).product(),
                Operator::Or => 1.0 - shares(*op).map(|share| 1.0 - share).product::<f64>(),
                Operator::Eq | Operator::IsNotDistinctFrom => {
                    one_value(if left.as_literal().is_some() { right } else { left })
                }
                Operator::NotEq | Operator::IsDistinctFrom => 1.0 - ONE_VALUE,
                _ => SOME_VALUES,
            },
            Expr::InList(InList { expr, list, negated }) => {
                let listed = (one_value(expr) * list.len() as f64).min(1.0 - ONE_VALUE);
                if *negated { 1.0 - listed } else { listed }
            }
            Expr::Not(inner) => (1.0 - self.share(inner)).max(ONE_VALUE),
            Expr::IsNull(_) | Expr::ScalarFunction(_) => ONE_VALUE,
            Expr::IsNotNull(_) => 1.0 - ONE_VALUE,
            _ => SOME_VALUES,
        }
    }
}

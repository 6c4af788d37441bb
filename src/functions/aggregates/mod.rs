//! Aggregate functions. Each is a few [`Accumulator`]s and an expression over their results, so
//! one definition serves groups and window frames alike.

mod accumulators;
mod bitmaps;
mod chosen;
mod collected;
mod distinct_sketch;
mod lists;
mod mode;
pub mod moments;
mod numbers;
mod percentiles;
mod picks;
mod quantile_sketch;
mod runs;
mod selection;
pub mod statistic;
mod sums;
mod vectors;

use arrow::compute::SortOptions;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::Expr;

pub use accumulators::{Accumulator, AccumulatorKind};
pub use mode::{in_table_order, table_hashes};
pub use picks::any_row;

use super::cast::{CAST, implicit_cast};
use super::kernel::Run;
use super::program::{Id, fresh_id};
use super::registry::{self, Builder, Row};
use super::{Call, Rules, Typed};
use crate::error::{Class, Result};
use crate::plan::DataType;
use statistic::Statistic;

pub(super) type Build = fn(Call, &mut Aggregation) -> Result<Typed>;
type Aggregate = Row<Build>;

pub(super) const FAMILIES: &[&[Aggregate]] = &[
    bitmaps::FUNCTIONS,
    distinct_sketch::FUNCTIONS,
    lists::FUNCTIONS,
    mode::FUNCTIONS,
    moments::FUNCTIONS,
    percentiles::FUNCTIONS,
    picks::FUNCTIONS,
    sums::FUNCTIONS,
    vectors::FUNCTIONS,
];

/// One accumulator over one expression, whose result is the column `id`.
#[derive(Clone, Debug)]
pub struct Measure {
    pub id: Id,
    pub kind: AccumulatorKind,
    pub input: Typed,
    pub output: DataType,
}

/// The clauses of one call, and the accumulators that it turns out to need.
#[derive(Clone, Default)]
pub struct Aggregation {
    pub ignore_nulls: bool,
    /// Whether the call says RESPECT NULLS.
    pub respect_nulls: bool,
    pub within_group: Vec<(Typed, SortOptions)>,
    pub measures: Vec<Measure>,
    /// The same result by other means than the measures, with its arguments.
    pub statistic: Option<(Statistic, Vec<Typed>)>,
}

impl Aggregation {
    pub fn add(&mut self, kind: AccumulatorKind, input: Typed, output: DataType) -> Typed {
        let id = fresh_id();
        let result = Typed::column(&id, output.clone());
        self.measures.push(Measure { id, kind, input, output });
        result
    }

    /// An accumulator whose result has the type of its input.
    fn reduce(&mut self, kind: AccumulatorKind, input: Typed) -> Typed {
        let output = input.data_type.clone();
        self.add(kind, input, output)
    }

    pub fn count(&mut self, input: Typed) -> Typed {
        self.add(AccumulatorKind::Count, input, DataType::Long).with_nullable(false)
    }
}

pub fn call(
    name: &str,
    args: Vec<Typed>,
    aggregation: &mut Aggregation,
    rules: &Rules,
) -> Result<Typed> {
    let entry = registry::get(name)?;
    let Builder::Aggregate(build) = entry.builder else { return Err(entry.wrong_kind()) };
    let result = build(entry.call(args, rules)?, aggregation)?;
    // A function takes the clauses that it understands.
    if aggregation.ignore_nulls || !aggregation.within_group.is_empty() {
        let message = format!("`{name}` takes neither IGNORE NULLS nor WITHIN GROUP.");
        return Err(
            Class::Analysis.error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", message)
        );
    }
    Ok(result)
}

/// The arguments, with text converted as the function would convert it. DISTINCT compares those
/// values, so that `'1'` and `'01'` are one number.
pub fn with_text_converted(
    name: &str,
    args: Vec<Typed>,
    clauses: &Aggregation,
    rules: &Rules,
) -> Result<Vec<Typed>> {
    let is_text = |arg: &Typed| arg.data_type == DataType::String && arg.value().is_none();
    if !args.iter().any(is_text) {
        return Ok(args);
    }
    let mut trial = clauses.clone();
    call(name, args.clone(), &mut trial, rules)?;
    let convert = |arg: Typed| {
        let mut converted = None;
        for measure in trial.measures.iter().filter(|_| is_text(&arg)) {
            measure.input.expr.apply(|part| match part {
                Expr::ScalarFunction(cast) if cast.name() == CAST && cast.args[0] == arg.expr => {
                    converted = Some(cast.func.return_type(&[])?);
                    Ok(TreeNodeRecursion::Stop)
                }
                _ => Ok(TreeNodeRecursion::Continue),
            })?;
        }
        // Text that is only joined as bytes must still give text.
        match converted.filter(|to| *to != DataType::Binary.to_arrow()) {
            Some(to) => implicit_cast(arg, &DataType::from_arrow(&to)?, rules),
            None => Ok(arg),
        }
    };
    args.into_iter().map(convert).collect()
}

/// The call's result, as a kernel over the results of its accumulators.
fn finish(call: &Call, states: Vec<Typed>, output: DataType, run: Run) -> Result<Typed> {
    let result = Call::new(call.function, states, call.rules).kernel(output, run)?;
    Ok(result.named(&call.name).with_nullable(true))
}

/// The value, for the rows in which no argument is null.
fn both_present(call: &Call, value: Typed) -> Typed {
    let tests = call.args.iter().map(|arg| arg.expr.clone().is_not_null());
    match tests.reduce(|a, b| a.and(b)) {
        Some(present) => value.only_where(present),
        None => value,
    }
}

pub fn check_orderable(value: &Typed, user: &str) -> Result<()> {
    if !value.data_type.is_orderable() {
        let message =
            format!("{user} needs an order, but \"{}\" is {}.", value.name, value.data_type.sql());
        return Err(Class::Analysis.error("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", message));
    }
    Ok(())
}

/// Sort keys as they are spelt in a column's name.
pub fn order_text(keys: &[(Typed, SortOptions)]) -> String {
    let sorted = |(key, options): &(Typed, SortOptions)| {
        let direction = if options.descending { "DESC" } else { "ASC" };
        format!(
            "{} {direction} NULLS {}",
            key.name,
            if options.nulls_first { "FIRST" } else { "LAST" }
        )
    };
    keys.iter().map(sorted).collect::<Vec<_>>().join(", ")
}

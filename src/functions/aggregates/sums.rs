//! Counts, sums, averages and the other aggregates that combine numbers or booleans.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Decimal128Type;

use super::{AccumulatorKind, Aggregate, Aggregation, both_present, finish};
use crate::error::{Class, Result};
use crate::functions::cast::{cast, implicit_cast};
use crate::functions::kernel::Args;
use crate::functions::{self, Call, MANY, Rules, Typed};
use crate::plan::{DataType, MAX_PRECISION};
use crate::values::ansi::ansi_error;
use crate::values::decimal::Exact;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    ("count", 1..=MANY, count),
    ("regr_count", 2..=2, |call, aggregation| count(text_as_doubles(call)?, aggregation)),
    ("count_if", 1..=1, |call, aggregation| {
        let call = call.taking(&[DataType::Boolean])?;
        let condition = call.args[0].clone();
        Ok(aggregation.count(condition.clone().only_where(condition.expr)).named(call.name))
    }),
    ("sum", 1..=1, sum),
    ("try_sum", 1..=1, |call, aggregation| leniently(call, aggregation, try_sum)),
    ("avg", 1..=1, average),
    ("mean", 1..=1, average),
    ("try_avg", 1..=1, |call, aggregation| leniently(call, aggregation, average)),
    ("regr_avgy", 2..=2, |call, aggregation| average_of_pairs(call, aggregation, 0)),
    ("regr_avgx", 2..=2, |call, aggregation| average_of_pairs(call, aggregation, 1)),
    ("product", 1..=1, |call, aggregation| {
        whole(call.taking(&[DataType::Double])?, aggregation, AccumulatorKind::Product)
    }),
    ("bit_and", 1..=1, |call, aggregation| bits(call, aggregation, AccumulatorKind::BitAnd)),
    ("bit_or", 1..=1, |call, aggregation| bits(call, aggregation, AccumulatorKind::BitOr)),
    ("bit_xor", 1..=1, |call, aggregation| bits(call, aggregation, AccumulatorKind::BitXor)),
    ("bool_and", 1..=1, all),
    ("every", 1..=1, all),
    ("bool_or", 1..=1, any),
    ("some", 1..=1, any),
    ("any", 1..=1, any),
];

pub(super) fn whole(
    mut call: Call,
    aggregation: &mut Aggregation,
    kind: AccumulatorKind,
) -> Result<Typed> {
    Ok(aggregation.reduce(kind, call.args.remove(0)).named(call.name))
}

fn all(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    whole(call.taking(&[DataType::Boolean])?, aggregation, AccumulatorKind::Min)
}

fn any(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    whole(call.taking(&[DataType::Boolean])?, aggregation, AccumulatorKind::Max)
}

fn count(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let counted = match call.args.as_slice() {
        [only] => only.clone(),
        _ => both_present(&call, Typed::constant(true, DataType::Boolean)),
    };
    Ok(aggregation.count(counted).named(call.name))
}

fn bits(call: Call, aggregation: &mut Aggregation, kind: AccumulatorKind) -> Result<Typed> {
    let (output, rules) =
        (call.arg_type(0).replacing(&DataType::Null, &DataType::Integer), call.rules);
    if !output.is_integral() {
        return Err(call.unexpected(0, "an integer"));
    }
    implicit_cast(whole(call.cast_all(&DataType::Long)?, aggregation, kind)?, &output, rules)
}

fn sum(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    match *call.arg_type(0) {
        DataType::Decimal(precision, scale) => {
            let output = DataType::Decimal(MAX_PRECISION.min(precision + 10), scale);
            let call = call.cast_all(&output)?;
            let total = aggregation.reduce(AccumulatorKind::Sum, call.args[0].clone());
            finish(&call, vec![total], output, within_precision)
        }
        ref other if other.is_integral() => {
            let kind =
                if call.rules.ansi { AccumulatorKind::Sum } else { AccumulatorKind::WrappingSum };
            whole(call.cast_all(&DataType::Long)?, aggregation, kind)
        }
        DataType::DayTime(..) | DataType::YearMonth(..) => {
            whole(call, aggregation, AccumulatorKind::Sum)
        }
        _ => whole(as_doubles(call)?, aggregation, AccumulatorKind::Sum),
    }
}

fn text_as_doubles(mut call: Call) -> Result<Call> {
    for index in 0..call.args.len() {
        if *call.arg_type(index) == DataType::String {
            call.cast(index, &DataType::Double)?;
        }
    }
    Ok(call)
}

/// A timestamp counts as its seconds.
fn as_doubles(call: Call) -> Result<Call> {
    match call.arg_type(0) {
        DataType::Timestamp => call.cast_all(&DataType::Double),
        _ => call.taking(&[DataType::Double]),
    }
}

fn within_precision(args: &Args) -> Result<ArrayRef> {
    let totals = args.array(0)?;
    let totals = totals.as_primitive::<Decimal128Type>();
    if args.rules.ansi && totals.validate_decimal_precision(totals.precision()).is_err() {
        let problem = format!("A sum does not fit {}.", args.output.sql());
        return Err(ansi_error(Class::Arithmetic, "ARITHMETIC_OVERFLOW", &problem, "try_sum"));
    }
    let fitting = totals.null_if_overflow_precision(totals.precision());
    Ok(Arc::new(fitting.with_data_type(args.output.to_arrow())))
}

/// An overflow gives null. Under ANSI, text that is no number is still an error.
fn leniently(
    call: Call,
    aggregation: &mut Aggregation,
    build: fn(Call, &mut Aggregation) -> Result<Typed>,
) -> Result<Typed> {
    let call = text_as_doubles(call)?;
    build(Call { rules: &Rules { ansi: false, ..call.rules.clone() }, ..call }, aggregation)
}

fn try_sum(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let (given, name, rules) = (call.arg_type(0).clone(), call.name.clone(), call.rules);
    // These are added as decimals, which have room to spare, and then cast back.
    let (exact, output) = match given {
        DataType::DayTime(..) => (DataType::Decimal(20, 6), given),
        DataType::YearMonth(..) => (DataType::Decimal(20, 0), given),
        _ if given.is_integral() => (DataType::Decimal(20, 0), DataType::Long),
        _ => return sum(call, aggregation),
    };
    let total = sum(call.cast_all(&exact)?, aggregation)?;
    Ok(cast(total, &output, true, rules)?.named(name))
}

fn average(call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let (name, rules) = (call.name.clone(), call.rules);
    let (call, output) = match call.arg_type(0).clone() {
        DataType::Decimal(precision, scale) => {
            let wider = |digits: u8| MAX_PRECISION.min(digits + 4);
            (call, DataType::Decimal(wider(precision), wider(scale)))
        }
        DataType::DayTime(..) => (call, DataType::DAY_TIME),
        DataType::YearMonth(..) => (call, DataType::YEAR_MONTH),
        _ => (as_doubles(call)?, DataType::Double),
    };
    let count = aggregation.count(call.args[0].clone());
    let any = count.expr.clone().gt(datafusion::logical_expr::lit(0i64));
    let tries_intervals = call.function == "try_avg" && output.is_interval();
    let total = if tries_intervals { try_sum(call, aggregation)? } else { sum(call, aggregation)? };
    let quotient = match output {
        DataType::Decimal(..) => {
            Call::new("avg", vec![total, count], rules).kernel(output, divide)?
        }
        _ => functions::call("/", vec![total, count], rules)?,
    };
    Ok(quotient.only_where(any).named(name))
}

/// Rounds once, at the result's scale, which the `/` operator would not reach.
fn divide(args: &Args) -> Result<ArrayRef> {
    let (totals, counts) = (args.array(0)?, args.array(1)?);
    let totals = totals.as_primitive::<Decimal128Type>();
    let &DataType::Decimal(precision, scale) = args.output else { return args.array(0) };
    let counts = counts.as_primitive::<arrow::datatypes::Int64Type>().values();
    let quotient = |total: i128, count: i64| {
        Exact::new(total, totals.scale())
            .divided(Exact::new(count, 0), scale.into())?
            .rounded(precision, scale)
    };
    let means = totals.iter().zip(counts).map(|(total, count)| {
        match total.map(|total| quotient(total, *count)) {
            Some(None) if args.rules.ansi => {
                let problem = format!("An average does not fit {}.", args.output.sql());
                Err(ansi_error(Class::Arithmetic, "ARITHMETIC_OVERFLOW", &problem, "try_avg"))
            }
            mean => Ok(mean.flatten()),
        }
    });
    let means = means.collect::<Result<arrow::array::Decimal128Array>>()?;
    Ok(Arc::new(means.with_data_type(args.output.to_arrow())))
}

fn average_of_pairs(call: Call, aggregation: &mut Aggregation, index: usize) -> Result<Typed> {
    let call = text_as_doubles(call)?;
    let args = vec![both_present(&call, call.args[index].clone())];
    average(Call { args, ..call }, aggregation)
}

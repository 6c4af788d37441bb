//! The parts of a join's condition that order a value of one side and a value of the other.
//!
//! They only narrow the candidates, and the whole condition is still tested on those. So they may
//! let too much through, and one whose operand fails is just not used.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType as Arrow, Float64Type, SchemaRef};
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::packing::ordinal;
use super::spec::Side;
use crate::error::Result;
use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::CAST;
use crate::functions::kernel::{rules_of, types_of};
use crate::functions::program::{Program, ids_in};
use crate::plan::DataType;
use crate::values::arrays::stored_longs;
use crate::values::time::MICROS_PER_DAY;

/// The operand of the `lesser` side is at most that of the other side.
pub struct Inequality {
    operands: [Program; 2],
    pub lesser: Side,
    pub is_strict: bool,
    pub band: Option<Band>,
}

/// How far the lesser operand may exceed the other, in a test of their difference.
#[derive(Clone, Copy)]
pub struct Band {
    width: f64,
    /// From this magnitude on, the difference of two integers may overflow.
    overflows_at: Option<f64>,
}

/// `lesser <= greater`, before it is known which side each is on.
struct Comparison<'a> {
    lesser: &'a Expr,
    greater: &'a Expr,
    is_strict: bool,
    band: Option<Band>,
}

impl Inequality {
    /// The two at most that narrow the candidates best, as far as the condition shows.
    pub fn all_in(condition: &Expr, inputs: &[SchemaRef; 2]) -> Result<Vec<Self>> {
        let side_of = |expr: &Expr| {
            let ids = ids_in(expr);
            let has_all = |side: &Side| ids.iter().all(|id| inputs[*side].index_of(id).is_ok());
            [Side::Left, Side::Right].into_iter().find(has_all).filter(|_| !ids.is_empty())
        };
        let mut found = Vec::new();
        for comparison in split_conjunction(condition).into_iter().flat_map(comparisons_in) {
            let Comparison { lesser, greater, is_strict, band } = comparison;
            let (side, left, right) = match (side_of(lesser), side_of(greater)) {
                (Some(Side::Left), Some(Side::Right)) => (Side::Left, lesser, greater),
                (Some(Side::Right), Some(Side::Left)) => (Side::Right, greater, lesser),
                _ => continue,
            };
            let operands = [Program::over(left, &inputs[0])?, Program::over(right, &inputs[1])?];
            found.push(Self { operands, lesser: side, is_strict, band });
        }
        // A lower and an upper bound usually leave the least between them.
        if let Some(at) = found.iter().position(|other| other.lesser != found[0].lesser) {
            found.swap(1, at);
        }
        found.truncate(2);
        Ok(found)
    }

    /// One side's operand, for a batch of that side. `None` if it fails.
    pub fn operand(&self, side: Side, batch: &RecordBatch) -> Option<ArrayRef> {
        let program = &self.operands[side];
        let columns = program.positions.iter().map(|at| batch.column(*at).clone());
        program.run(columns.collect(), batch.num_rows()).ok()
    }
}

impl Band {
    /// Integers that are in order for every pair within the band, whatever rounding does.
    pub fn ordinals(&self, operand: &ArrayRef, is_lesser: bool) -> Option<Vec<i64>> {
        let numbers = numbers_in(operand)?;
        let overflows = |limit: f64| {
            (0..numbers.len()).any(|at| numbers[at].abs() >= limit && operand.is_valid(at))
        };
        if self.overflows_at.is_some_and(overflows) {
            return None;
        }
        let width = self.width + self.width.abs() * 1e-6;
        let widened = |x: &f64| match is_lesser {
            // A difference with NaN is above every number.
            true if x.is_nan() => i64::MIN,
            true => ordinal(*x),
            false => ordinal(x + width + x.abs() * 1e-14),
        };
        Some(numbers.iter().map(widened).collect())
    }
}

/// Numbers as they are, and dates, times and intervals in the units that they are stored in.
fn numbers_in(array: &ArrayRef) -> Option<Vec<f64>> {
    if array.data_type().is_numeric() {
        let doubles = cast(array, &Arrow::Float64).ok()?;
        return Some(doubles.as_primitive::<Float64Type>().values().to_vec());
    }
    Some(stored_longs(array)?.iter().map(|value| *value as f64).collect())
}

fn comparisons_in(condition: &Expr) -> Vec<Comparison<'_>> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return Vec::new() };
    let (lesser, greater) = match op {
        Operator::Lt | Operator::LtEq => (&**left, &**right),
        Operator::Gt | Operator::GtEq => (&**right, &**left),
        _ => return Vec::new(),
    };
    let within = |difference: &Difference<'_>, width: f64| {
        let width = width / difference.unit + difference.error;
        Some(Band { width, overflows_at: difference.overflows_at })
    };
    let mut bands = Vec::new();
    if let Some(most) = constant(greater) {
        let magnitude = call_of(lesser).filter(|call| call.name() == "abs");
        if let Some(it) = Difference::new(magnitude.map_or(lesser, |call| &call.args[0])) {
            bands.push((it.minuend, it.subtrahend, within(&it, most)));
            bands.extend(magnitude.map(|_| (it.subtrahend, it.minuend, within(&it, most))));
        }
    } else if let Some(least) = constant(lesser) {
        bands.extend(
            Difference::new(greater).map(|it| (it.subtrahend, it.minuend, within(&it, -least))),
        );
    } else {
        let is_strict = matches!(op, Operator::Lt | Operator::Gt);
        return vec![Comparison { lesser, greater, is_strict, band: None }];
    }
    let comparison =
        |(lesser, greater, band)| Comparison { lesser, greater, is_strict: false, band };
    bands.into_iter().map(comparison).collect()
}

fn constant(expr: &Expr) -> Option<f64> {
    let value = expr.as_literal().filter(|value| !value.is_null())?;
    numbers_in(&value.to_array().ok()?)?.pop().filter(|number| number.is_finite())
}

/// The call that an expression is, apart from conversions that keep a number's value.
fn call_of(expr: &Expr) -> Option<&ScalarFunction> {
    let Expr::ScalarFunction(call) = expr else { return None };
    let keeps_value = match types_of(call)? {
        ([from], DataType::Double) => from.is_numeric(),
        ([from], DataType::Long) => from.is_integral(),
        ([from], to @ DataType::Decimal(..)) => {
            scale_of(from).is_some() && scale_of(from) <= scale_of(to)
        }
        _ => false,
    };
    match call.name() {
        NORMALIZE_FLOAT => call_of(call.args.first()?),
        CAST if keeps_value => call_of(call.args.first()?),
        _ => Some(call),
    }
}

fn scale_of(data_type: &DataType) -> Option<u8> {
    match data_type {
        DataType::Decimal(_, scale) => Some(*scale),
        other => other.is_integral().then_some(0),
    }
}

struct Difference<'a> {
    minuend: &'a Expr,
    subtrahend: &'a Expr,
    /// The result's units in one of the operands'.
    unit: f64,
    /// How far the result may be from the difference of the stored values.
    error: f64,
    overflows_at: Option<f64>,
}

impl<'a> Difference<'a> {
    fn new(expr: &'a Expr) -> Option<Self> {
        use DataType::*;
        let call = call_of(expr)?;
        let ([minuend, subtrahend], ([first, second], output)) = (&call.args[..], types_of(call)?)
        else {
            return None;
        };
        let exact = Self { minuend, subtrahend, unit: 1.0, error: 0.0, overflows_at: None };
        let day = MICROS_PER_DAY as f64;
        match (call.name(), first, second) {
            ("datediff" | "date_diff", Date, Date) | ("-", TimestampNtz, TimestampNtz) => {
                Some(exact)
            }
            ("-", Date, Date) => Some(Self { unit: day, ..exact }),
            // This is the difference of local times, which a change of the clocks moves.
            ("-", Timestamp, Timestamp) => match rules_of(call)?.zone.id() {
                "UTC" | "Etc/UTC" => Some(exact),
                _ => Some(Self { error: 2.0 * day, ..exact }),
            },
            ("-", Float | Double, Float | Double) => Some(exact),
            ("-", Decimal(_, a), Decimal(_, b)) if scale_of(output) >= Some(*a.max(b)) => {
                Some(exact)
            }
            ("-", ..) if first.is_integral() && second.is_integral() => {
                // Under ANSI an overflow is an error, and so never a match.
                let limit = 2f64.powi(output.bits() as i32 - 2);
                let wraps = !rules_of(call)?.ansi;
                Some(Self { overflows_at: wraps.then_some(limit), ..exact })
            }
            _ => None,
        }
    }
}

//! Where a constant lies among the values of a field that is converted before it is compared.
//!
//! A conversion that keeps the order has no need of an inverse. The field's values are numbered
//! in order, and a binary search runs the conversion itself, so rounding and zones come out as in
//! the plan.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Decimal128Array, Float32Array};
use arrow::compute::kernels::cmp::{gt, gt_eq};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::expr::ScalarFunction;

use crate::functions::NORMALIZE_FLOAT;
use crate::functions::cast::{CAST, TRY_CAST};
use crate::functions::kernel::rules_of;
use crate::functions::program::{Program, reference};
use crate::plan::DataType::{self, Date, Decimal, Float, Timestamp, TimestampNtz};
use crate::values::cast::{from_longs, to_longs};
use crate::values::time::{MICROS_PER_DAY, Zone};

const YEAR: &str = "year";
/// The years 1 to 9999. Further out, a date may be too far away for a timestamp.
const DAYS: RangeInclusive<i128> = -719_162..=2_932_896;
/// No change of a zone's clocks has been greater than a day.
const CLOCK_CHANGE: i64 = MICROS_PER_DAY;

pub fn is_conversion(call: &ScalarFunction) -> bool {
    [CAST, TRY_CAST, NORMALIZE_FLOAT, YEAR].contains(&call.name())
}

/// Values of the field, by how they compare with a constant once converted. Each is `None` if the
/// field has no such value.
pub struct Span {
    /// The one that equals it, if just one does.
    pub only: Option<ScalarValue>,
    pub last_less: Option<ScalarValue>,
    pub first_not_less: Option<ScalarValue>,
    pub last_not_greater: Option<ScalarValue>,
    pub first_greater: Option<ScalarValue>,
}

pub struct Conversion {
    from: DataType,
    /// The ranks of the field's values, which count up in their order.
    ranks: RangeInclusive<i128>,
    program: Program,
    /// Whether it only makes an integer wider, so that a constant is its own rank.
    keeps_ranks: bool,
    /// The zone that it reads a clock in. The order breaks where those clocks change.
    zone: Option<Zone>,
}

impl Conversion {
    /// `None` unless the calls, innermost first, keep the order and take every value.
    pub fn new(from: &DataType, calls: &[&ScalarFunction]) -> Option<Self> {
        let (mut expr, mut current) = (reference("field"), from.clone());
        let (mut keeps_ranks, mut zone) = (from.is_integral(), None);
        for (step, call) in calls.iter().enumerate() {
            let to = DataType::from_arrow(&call.func.return_type(&[]).ok()?).ok()?;
            match (&current, &to) {
                (Timestamp, Date | TimestampNtz) | (TimestampNtz, Timestamp) if step == 0 => {
                    zone = Some(rules_of(call)?.zone.clone())
                }
                (Date, Timestamp | TimestampNtz) | (TimestampNtz, Date) => {}
                (Date, _) if call.name() == YEAR => {}
                (a, b) if a.is_integral() && b.is_integral() && a.bits() <= b.bits() => {}
                (a, b) if a.is_numeric() && (b.is_floating() || matches!(b, Decimal(..))) => {}
                _ => return None,
            }
            keeps_ranks &= to.is_integral();
            (expr, current) = (call.func.call(vec![expr]), to);
        }
        let program = Program::new(&expr, |_| Some((0, from.to_arrow()))).ok()?;
        let conversion =
            Self { from: from.clone(), ranks: ranks_of(from)?, program, keeps_ranks, zone };
        // Whatever is too large to convert lies at an end.
        conversion.converted(&[*conversion.ranks.start(), *conversion.ranks.end()])?;
        Some(conversion)
    }

    /// One for each constant. None of them is null.
    pub fn spans(&self, constants: &[ScalarValue]) -> Option<Vec<Span>> {
        let constants = ScalarValue::iter_to_array(constants.iter().cloned()).ok()?;
        let (starts, ends) = (self.first(&constants, false)?, self.first(&constants, true)?);
        starts.into_iter().zip(ends).map(|(start, end)| self.span(start, end)).collect()
    }

    /// The ranks from `start` up to, but without, `end` convert to the constant.
    fn span(&self, start: i128, end: i128) -> Option<Span> {
        let doubt = self.doubt_at(start).max(self.doubt_at(end));
        let value = |rank: i128| match self.ranks.contains(&rank) {
            true => ScalarValue::try_from_array(&self.values(&[rank])?, 0).ok().map(Some),
            false => Some(None),
        };
        Some(Span {
            only: if end == start + 1 && doubt == 0 { value(start)? } else { None },
            last_less: value(start - 1 - doubt)?,
            first_not_less: value(start + doubt)?,
            last_not_greater: value(end - 1 - doubt)?,
            first_greater: value(end + doubt)?,
        })
    }

    /// How far from a boundary that the search found there may be another.
    fn doubt_at(&self, rank: i128) -> i128 {
        // A local time is itself less than a day from its instant.
        let offset = |zone: &Zone, side: i64| zone.offset_at(rank as i64 + side * 2 * CLOCK_CHANGE);
        let changes = self.zone.as_ref().is_some_and(|zone| offset(zone, -1) != offset(zone, 1));
        if changes { CLOCK_CHANGE.into() } else { 0 }
    }

    /// For each constant, the first rank that converts to something greater, or to something equal
    /// unless `is_strict`. It is one past the last if there is none.
    fn first(&self, constants: &ArrayRef, is_strict: bool) -> Option<Vec<i128>> {
        let (least, greatest) = (*self.ranks.start(), *self.ranks.end());
        if self.keeps_ranks {
            let rank =
                |n: &i64| (i128::from(*n) + i128::from(is_strict)).clamp(least, greatest + 1);
            return Some(to_longs(constants).ok()?.values().iter().map(rank).collect());
        }
        let mut open = vec![least..greatest + 1; constants.len()];
        while open.iter().any(|range| !range.is_empty()) {
            let middles: Vec<_> = (open.iter())
                .map(|range| range.start + (range.end.abs_diff(range.start) / 2) as i128)
                .map(|middle| middle.min(greatest))
                .collect();
            let compare = if is_strict { gt } else { gt_eq };
            let reached = compare(&self.converted(&middles)?, constants).ok()?;
            for ((range, middle), reached) in open.iter_mut().zip(middles).zip(reached.values()) {
                match reached {
                    _ if range.start == range.end => {}
                    true => range.end = middle,
                    false => range.start = middle + 1,
                }
            }
        }
        Some(open.into_iter().map(|range| range.start).collect())
    }

    /// `None` if any fails or becomes null.
    fn converted(&self, ranks: &[i128]) -> Option<ArrayRef> {
        let values = self.program.run(vec![self.values(ranks)?], ranks.len()).ok()?;
        (values.null_count() == 0).then_some(values)
    }

    fn values(&self, ranks: &[i128]) -> Option<ArrayRef> {
        let ranks = ranks.iter().copied();
        match self.from {
            Float => Some(Arc::new(Float32Array::from_iter_values(ranks.map(float_at)))),
            Decimal(..) => Some(Arc::new(
                Decimal128Array::from_iter_values(ranks).with_data_type(self.from.to_arrow()),
            )),
            _ => from_longs(ranks.map(|rank| rank as i64).collect(), &self.from).ok(),
        }
    }
}

/// An integer, a date and a timestamp are their own ranks, and a decimal's is its digits.
fn ranks_of(data_type: &DataType) -> Option<RangeInclusive<i128>> {
    let (day, infinity) = (i128::from(MICROS_PER_DAY), i128::from(f32::INFINITY.to_bits()));
    Some(match data_type {
        Float => -infinity..=infinity + 1,
        Decimal(precision, _) => {
            let nines = 10i128.pow((*precision).into()) - 1;
            -nines..=nines
        }
        Date => DAYS,
        Timestamp | TimestampNtz => DAYS.start() * day..=(DAYS.end() + 1) * day - 1,
        whole if whole.is_integral() => {
            let half = 1i128 << (whole.bits() - 1);
            -half..=half - 1
        }
        _ => return None,
    })
}

/// A float's rank is its bits, with a sign. As in Spark, there is one zero, and NaN comes last.
fn float_at(rank: i128) -> f32 {
    match f32::from_bits(rank.unsigned_abs() as u32) {
        magnitude if magnitude.is_nan() => f32::NAN,
        magnitude if rank < 0 => -magnitude,
        magnitude => magnitude,
    }
}

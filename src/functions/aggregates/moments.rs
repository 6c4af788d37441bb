//! Variance, correlation and their kin. The running updates are ordered as Spark's are, so that
//! the last digits agree.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, ListArray};
use arrow::buffer::{OffsetBuffer, ScalarBuffer};
use arrow::datatypes::Float64Type;
use datafusion::logical_expr::lit;

use super::accumulators::{AccumulatorKind, Reduction};
use super::{Aggregate, Aggregation, both_present, finish};
use crate::error::Result;
use crate::functions::kernel::{Args, Run};
use crate::functions::{Call, Typed};
use crate::plan::{DataType, list_element};

/// The count, the mean, and the second to fourth moments. For pairs: the count, both means, the
/// co-moment and both second moments.
pub type State = [f64; WIDTH];
const WIDTH: usize = 6;

macro_rules! statistic {
    ($name:literal, $arity:literal, $formula:expr) => {
        ($name, $arity..=$arity, |call, aggregation| {
            statistic(call, aggregation, |args| each(args, $formula))
        })
    };
}

pub(super) const FUNCTIONS: &[Aggregate] = &[
    statistic!("var_samp", 1, sample_variance),
    statistic!("variance", 1, sample_variance),
    statistic!("var_pop", 1, |[n, _, m2, ..]| Some(m2 / n)),
    statistic!("stddev_samp", 1, |state| sample_variance(state).map(f64::sqrt)),
    statistic!("stddev", 1, |state| sample_variance(state).map(f64::sqrt)),
    statistic!("std", 1, |state| sample_variance(state).map(f64::sqrt)),
    statistic!("stddev_pop", 1, |[n, _, m2, ..]| Some((m2 / n).sqrt())),
    statistic!("skewness", 1, |[n, _, m2, m3, ..]| {
        (m2 != 0.0).then(|| n.sqrt() * m3 / (m2 * m2 * m2).sqrt())
    }),
    statistic!("kurtosis", 1, |[n, _, m2, _, m4, _]| (m2 != 0.0).then(|| n * m4 / (m2 * m2) - 3.0)),
    statistic!("covar_pop", 2, |[n, _, _, ab, ..]| Some(ab / n)),
    statistic!("covar_samp", 2, |[n, _, _, ab, ..]| (n > 1.0).then(|| ab / (n - 1.0))),
    statistic!("corr", 2, |[.., ab, aa, bb]| (aa * bb != 0.0).then(|| ab / (aa * bb).sqrt())),
    statistic!("regr_sxy", 2, |[_, _, _, xy, ..]| Some(xy)),
    statistic!("regr_syy", 2, |[.., yy, _]| Some(yy)),
    statistic!("regr_sxx", 2, |[.., xx]| Some(xx)),
    statistic!("regr_slope", 2, |[.., xy, _, xx]| (xx != 0.0).then(|| xy / xx)),
    statistic!("regr_intercept", 2, |[_, y, x, xy, _, xx]| (xx != 0.0).then(|| y - xy / xx * x)),
    statistic!("regr_r2", 2, |[.., xy, yy, xx]| {
        let r = xy / (xx * yy).sqrt();
        (xx != 0.0).then_some(if yy == 0.0 { 1.0 } else { r * r })
    }),
];

fn sample_variance([n, _, m2, ..]: State) -> Option<f64> {
    (n > 1.0).then(|| m2 / (n - 1.0))
}

fn statistic(call: Call, aggregation: &mut Aggregation, run: Run) -> Result<Typed> {
    let call = call.taking(&[DataType::Double])?;
    let (kind, input) = match call.args.as_slice() {
        [single] => (AccumulatorKind::Moments, single.clone()),
        pair => {
            let values = crate::functions::call("array", pair.to_vec(), call.rules)?;
            (AccumulatorKind::CoMoments, both_present(&call, values))
        }
    };
    let state = aggregation.add(kind, input.clone(), DataType::array(DataType::Double, false));
    let result = finish(&call, vec![state], DataType::Double, run)?;
    if !call.rules.legacy.nan_statistics || call.function.starts_with("regr_") {
        return Ok(result);
    }
    // Spark 3.0 gave NaN where it would divide by zero, but for a correlation of several rows.
    let count = aggregation.count(input).expr;
    let is_nan = if call.function == "corr" { count.eq(lit(1i64)) } else { count.gt(lit(0i64)) };
    let nan = Typed::constant(f64::NAN, DataType::Double).only_where(is_nan);
    call.rewritten("coalesce", vec![result, nan])
}

fn states(lists: &ArrayRef) -> impl Iterator<Item = State> {
    let lists = lists.as_list::<i32>();
    let values = lists.values().as_primitive::<Float64Type>().values();
    let starts = &lists.value_offsets()[..lists.len()];
    starts.iter().map(|start| std::array::from_fn(|index| values[*start as usize + index]))
}

fn each(args: &Args, formula: fn(State) -> Option<f64>) -> Result<ArrayRef> {
    let lists = args.array(0)?;
    let results = states(&lists).map(|state| formula(state).filter(|_| state[0] > 0.0));
    Ok(Arc::new(results.collect::<Float64Array>()))
}

pub(super) struct Moments {
    pub pairs: bool,
}

impl Reduction for Moments {
    type State = State;
    /// A row is one number, a pair, or an earlier state.
    type Input = (ScalarBuffer<f64>, Option<OffsetBuffer<i32>>);

    fn read(&self, values: &ArrayRef) -> Result<Self::Input> {
        let lists = values.as_list_opt::<i32>();
        let numbers = lists.map_or(values, |lists| lists.values()).as_primitive::<Float64Type>();
        Ok((numbers.values().clone(), lists.map(|lists| lists.offsets().clone())))
    }

    #[inline(always)]
    fn add(
        &self,
        state: &mut State,
        (numbers, offsets): &Self::Input,
        row: usize,
    ) -> Result<usize> {
        let span = offsets
            .as_ref()
            .map_or(row..row + 1, |offsets| offsets[row] as usize..offsets[row + 1] as usize);
        *state = match numbers[span] {
            [x] => add_number(*state, x),
            [a, b] => add_pair(*state, a, b),
            ref other => match State::try_from(other) {
                Ok(other) if other[0] > 0.0 && self.pairs => merge_pairs(*state, other),
                Ok(other) if other[0] > 0.0 => merge_numbers(*state, other),
                _ => *state,
            },
        };
        Ok(0)
    }

    fn write(&self, states: Vec<State>) -> Result<ArrayRef> {
        write(states)
    }
}

pub fn write(states: Vec<State>) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::from_repeated_length(WIDTH, states.len());
    let values = Arc::new(Float64Array::from(states.into_flattened()));
    Ok(Arc::new(ListArray::try_new(list_element(&DataType::Double), offsets, values, None)?))
}

#[inline]
pub fn add_number([n, mean, m2, m3, m4, _]: State, x: f64) -> State {
    let (n, d) = (n + 1.0, x - mean);
    let e = d / n;
    let m2 = m2 + d * (d - e);
    let m3 = m3 - 3.0 * e * m2 + d * (d * d - e * e);
    let m4 = m4 - 4.0 * e * m3 - 6.0 * (e * e) * m2 + d * (d * (d * d) - e * (e * e));
    [n, mean + e, m2, m3, m4, 0.0]
}

fn merge_numbers([n, mean, a2, a3, a4, _]: State, [m, other, b2, b3, b4, _]: State) -> State {
    let d = other - mean;
    let e = d / (n + m);
    let m2 = a2 + b2 + d * e * n * m;
    let m3 = a3 + b3 + e * e * d * n * m * (n - m) + 3.0 * e * (n * b2 - m * a2);
    let m4 = (a4 + b4 + e * e * e * d * n * m * (n * n - n * m + m * m))
        + 6.0 * e * e * (n * n * b2 + m * m * a2)
        + 4.0 * e * (n * b3 - m * a3);
    [n + m, mean + e * m, m2, m3, m4, 0.0]
}

#[inline]
pub fn add_pair([n, mean_a, mean_b, ab, aa, bb]: State, a: f64, b: f64) -> State {
    let (n, da, db) = (n + 1.0, a - mean_a, b - mean_b);
    let (mean_a, mean_b) = (mean_a + da / n, mean_b + db / n);
    [n, mean_a, mean_b, ab + da * (b - mean_b), aa + da * (a - mean_a), bb + db * (b - mean_b)]
}

fn merge_pairs([n, a, b, ab, aa, bb]: State, [m, c, d, cd, cc, dd]: State) -> State {
    let (da, db) = (c - a, d - b);
    let (ea, eb) = (da / (n + m), db / (n + m));
    let weighted = |product: f64| product * n * m;
    let [ab, aa, bb] =
        [ab + cd + weighted(da * eb), aa + cc + weighted(da * ea), bb + dd + weighted(db * eb)];
    [n + m, a + ea * m, b + eb * m, ab, aa, bb]
}

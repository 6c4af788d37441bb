//! The functions whose values come from a row's place, not from its columns. With a seed, the
//! random ones give Spark's values for the same partitions.
//!
//! No other function is random. An operator computes each of these once for a row, as a column, so
//! an expression always has the same value and may be copied.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, Int64Array, StringArray};
use arrow::compute::concat;
use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use super::cast::implicit_cast;
use super::collections::random::{order_type, orders, shuffle_size, shuffled};
use super::kernel::Args;
use super::kernel::rows::Rows;
use super::random::{MersenneTwister, Poisson, XorShift};
use super::registry::{self, Builder, Row};
use super::{Call, Rules, Typed, wider_type};
use crate::error::{Error, Result};
use crate::plan::DataType;
use crate::values::sizes::check_bytes;

const ALPHABET: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Series {
    Partition,
    Increasing,
    Uniform {
        seed: i64,
    },
    Normal {
        seed: i64,
    },
    Uuid {
        seed: i64,
    },
    /// Letters and digits.
    Text {
        seed: i64,
        length: usize,
    },
    /// The positions of an array of the row's size, shuffled.
    Order {
        seed: i64,
    },
    /// How often a sample with replacement takes each row.
    Poisson {
        seed: i64,
        mean: f64,
    },
}

/// Makes the series from the call and its seed.
pub(super) type Build = fn(&Call, i64) -> Result<Series>;

/// An optional argument is the seed.
pub(super) const FUNCTIONS: &[Row<Build>] = &[
    ("spark_partition_id", 0..=0, |_, _| Ok(Series::Partition)),
    ("monotonically_increasing_id", 0..=0, |_, _| Ok(Series::Increasing)),
    ("rand", 0..=1, |_, seed| Ok(Series::Uniform { seed })),
    ("random", 0..=1, |_, seed| Ok(Series::Uniform { seed })),
    ("randn", 0..=1, |_, seed| Ok(Series::Normal { seed })),
    ("uuid", 0..=1, |_, seed| Ok(Series::Uuid { seed })),
    ("randstr", 1..=2, randstr),
    ("shuffle", 1..=2, |_, seed| Ok(Series::Order { seed })),
    ("uniform", 2..=3, |_, seed| Ok(Series::Uniform { seed })),
    ("$sample_copies", 1..=2, sample_copies),
];

pub struct SeriesCall {
    pub series: Series,
    /// The size that the series needs for each row, if it [`Series::is_sized`].
    pub size: Option<Typed>,
    /// The call's result, in terms of the column that holds the series.
    pub value: Typed,
    pub has_seed: bool,
}

/// `id` is the series' column. Inside lambdas, `elements` has the index of each one's element.
pub fn call(
    name: &str,
    args: Vec<Typed>,
    id: &str,
    elements: Vec<Typed>,
    rules: &Rules,
) -> Result<SeriesCall> {
    let entry = registry::get(name)?;
    let Builder::Series(build) = entry.builder else { return Err(entry.wrong_kind()) };
    let mut call = entry.call(args, rules)?;
    let given_seed = call.args.get(*entry.arity.start());
    let has_seed = given_seed.is_some();
    let seed = match given_seed {
        None => rand::random(),
        Some(seed) if seed.value().is_some_and(ScalarValue::is_null) => 0,
        Some(seed) => seed.integer().ok_or_else(|| {
            call.mismatch("SEED_EXPRESSION_IS_UNFOLDABLE", "the seed must be a constant integer")
        })?,
    };
    let mut series = build(&call, seed)?;
    let mut size = series.is_sized().then(|| shuffle_size(&mut call)).transpose()?;
    let mut drawn = Typed::column(id, series.data_type());
    if !elements.is_empty() && !matches!(series, Series::Partition) {
        drawn = for_elements(series, size.take(), id, elements, rules)?;
        series = Series::Increasing;
    }
    let drawn = drawn.with_nullable(false);
    let value = match name {
        "spark_partition_id" => drawn.named(call.name.to_uppercase()),
        "uuid" => drawn.named("uuid()"),
        "uniform" => {
            call.args.truncate(2);
            between(call, drawn)?
        }
        "shuffle" => {
            let name = format!("shuffle({})", call.args[0].name);
            shuffled(call.named(name), drawn)?
        }
        _ => drawn.named(call.name),
    };
    Ok(SeriesCall { series, size, value, has_seed })
}

fn randstr(call: &Call, seed: i64) -> Result<Series> {
    let call =
        Call::new("randstr", call.args[..1].to_vec(), call.rules).taking(&[DataType::Integer])?;
    call.foldable(0)?;
    let length = call.args[0].integer().unwrap_or(0).try_into().map_err(|_| {
        call.mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "the length is negative")
    })?;
    Ok(Series::Text { seed, length })
}

fn sample_copies(call: &Call, seed: i64) -> Result<Series> {
    match call.args[0].value() {
        Some(&ScalarValue::Float64(Some(mean @ 0.0..1e9))) => Ok(Series::Poisson { seed, mean }),
        _ => Err(call.unexpected(0, "a constant, positive DOUBLE")),
    }
}

/// An operator cannot draw inside a lambda. There each element starts the series anew, from a hash
/// of its indexes and of the row's number, which is in the column `id`.
fn for_elements(
    series: Series,
    size: Option<Typed>,
    id: &str,
    mut place: Vec<Typed>,
    rules: &Rules,
) -> Result<Typed> {
    if matches!(series, Series::Increasing) {
        return Err(Error::unsupported("monotonically_increasing_id in a lambda"));
    }
    place.push(Typed::column(id, DataType::Long));
    let args = vec![
        Typed::text(&serde_json::to_string(&series).map_err(Error::internal)?),
        super::call("xxhash64", place, rules)?,
        size.unwrap_or_else(|| Typed::int(0)),
    ];
    Call::new("first_of_series", args, rules).kernel(series.data_type(), first_values)
}

fn first_values(args: &Args) -> Result<ArrayRef> {
    let (rows, mut values) = (Rows::of(args)?, Vec::new());
    for (series, place, size) in rows.iter::<(&str, i64, Option<i32>)>().flatten() {
        let series: Series = serde_json::from_str(series).map_err(Error::internal)?;
        values.push(series.start(place as usize)(1, &[size.unwrap_or(0)])?);
    }
    Ok(concat(&values.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// The number that lies this fraction of the way between the call's two bounds.
fn between(call: Call, fraction: Typed) -> Result<Typed> {
    use DataType::{Double, Float, Null};
    for index in 0..2 {
        if !call.arg_type(index).is_numeric() && *call.arg_type(index) != Null {
            return Err(call.unexpected(index, "a number"));
        }
        call.foldable(index)?;
    }
    let (rules, name) = (call.rules, call.name.clone());
    let output = match (call.arg_type(0), call.arg_type(1)) {
        (Null | Double, _) | (_, Null | Double) => Double,
        (Float, _) | (_, Float) => Float,
        (a, b) if a.is_integral() != b.is_integral() => if a.is_integral() { b } else { a }.clone(),
        (a, b) if wider_type(a, b, rules).as_ref() == Some(a) => a.clone(),
        (_, b) => b.clone(),
    };
    let number = call.cast_all(&Double)?.expression(Double, |bounds| {
        bounds[0].clone() + (bounds[1].clone() - bounds[0].clone()) * fraction.expr
    })?;
    Ok(implicit_cast(number, &output, rules)?.named(name))
}

impl Series {
    pub fn is_sized(self) -> bool {
        matches!(self, Self::Order { .. })
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Partition => DataType::Integer,
            Self::Increasing | Self::Poisson { .. } => DataType::Long,
            Self::Uniform { .. } | Self::Normal { .. } => DataType::Double,
            Self::Uuid { .. } | Self::Text { .. } => DataType::String,
            Self::Order { .. } => order_type(),
        }
    }

    /// Gives a partition's next values, for so many rows, with these sizes if it needs any.
    pub fn start(
        self,
        partition: usize,
    ) -> impl FnMut(usize, &[i32]) -> Result<ArrayRef> + Send + use<> {
        let seed = match self {
            Self::Uniform { seed }
            | Self::Normal { seed }
            | Self::Uuid { seed }
            | Self::Text { seed, .. }
            | Self::Order { seed }
            | Self::Poisson { seed, .. } => seed,
            Self::Partition | Self::Increasing => 0,
        };
        let own_seed = seed.wrapping_add(partition as i64);
        // The last two are slow to seed, and most series use neither.
        let (mut random, mut twister, mut copies) = (XorShift::new(own_seed), None, None);
        let mut next_id = (partition as i64) << 33;
        move |rows, sizes| {
            let new_twister = || MersenneTwister::new(own_seed);
            Ok(match self {
                Self::Partition => Arc::new(Int32Array::from_value(partition as i32, rows)),
                Self::Increasing => {
                    next_id += rows as i64;
                    Arc::new(Int64Array::from_iter_values(next_id - rows as i64..next_id))
                }
                Self::Uniform { .. } => {
                    Arc::new(Float64Array::from_iter_values((0..rows).map(|_| random.uniform())))
                }
                Self::Normal { .. } => {
                    Arc::new(Float64Array::from_iter_values((0..rows).map(|_| random.normal())))
                }
                Self::Poisson { mean, .. } => {
                    let copies = copies.get_or_insert_with(|| Poisson::new(mean, seed, partition));
                    Arc::new(Int64Array::from_iter_values((0..rows).map(|_| copies.next())))
                }
                Self::Uuid { .. } => {
                    let twister = twister.get_or_insert_with(new_twister);
                    Arc::new(StringArray::from_iter_values((0..rows).map(|_| next_uuid(twister))))
                }
                Self::Text { length, .. } => {
                    check_bytes(rows.saturating_mul(length))?;
                    let texts = (0..rows).map(|_| next_text(&mut random, length));
                    Arc::new(StringArray::from_iter_values(texts))
                }
                Self::Order { .. } => orders(twister.get_or_insert_with(new_twister), sizes)?,
            })
        }
    }
}

fn next_uuid(random: &mut MersenneTwister) -> String {
    let bits = (0..4).fold(0u128, |bits, _| bits << 32 | u128::from(random.next()));
    uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string()
}

fn next_text(random: &mut XorShift, length: usize) -> String {
    let letter = |_| ALPHABET[(random.bits(32) as i32 % 62).unsigned_abs() as usize];
    (0..length).map(letter).map(char::from).collect()
}

//! The functions whose values come from a row's place, not from its columns. With a seed, the
//! random ones give Spark's numbers for the same partitions.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, Int64Array, StringArray};
use datafusion::common::ScalarValue;
use serde::{Deserialize, Serialize};

use super::cast::implicit_cast;
use super::random::{MersenneTwister, Poisson, XorShift};
use super::{Call, Rules, Typed, check_arity, wider_type};
use crate::error::Result;
use crate::plan::DataType;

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
    /// How often a sample with replacement takes each row.
    Poisson {
        seed: i64,
        mean: f64,
    },
}

pub fn exists(name: &str) -> bool {
    matches!(
        name,
        "spark_partition_id"
            | "monotonically_increasing_id"
            | "rand"
            | "random"
            | "randn"
            | "uniform"
            | "uuid"
            | "sample_copies"
    )
}

/// The series, and the call's result in terms of `id`, the column that holds the series.
pub fn call(name: &str, mut args: Vec<Typed>, id: &str, rules: &Rules) -> Result<(Series, Typed)> {
    if name == "uniform" {
        check_arity(name, &(2..=3), args.len())?;
        let spelling = Call::new("uniform", args.clone(), rules).name;
        let (series, fraction) = call("rand", args.split_off(2), id, rules)?;
        return Ok((series, between(Call::new("uniform", args, rules).named(spelling), fraction)?));
    }
    let (series, name) = named_series(name, args, rules)?;
    Ok((series, Typed::column(id, series.data_type()).named(name).with_nullable(false)))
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

fn named_series(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<(Series, String)> {
    let arity = match name {
        "spark_partition_id" | "monotonically_increasing_id" => 0..=0,
        "sample_copies" => 2..=2,
        _ => 0..=1,
    };
    check_arity(name, &arity, args.len())?;
    let call = Call::new("series", args, rules).spelt(name);
    let seed = match call.args.first() {
        None => rand::random(),
        Some(seed) if seed.value().is_some_and(ScalarValue::is_null) => 0,
        Some(seed) => seed.integer().ok_or_else(|| {
            call.mismatch("SEED_EXPRESSION_IS_UNFOLDABLE", "the seed must be a constant integer")
        })?,
    };
    let series = match (name, call.args.get(1).and_then(Typed::value)) {
        ("spark_partition_id", _) => return Ok((Series::Partition, call.name.to_uppercase())),
        ("monotonically_increasing_id", _) => Series::Increasing,
        ("randn", _) => Series::Normal { seed },
        ("uuid", _) => return Ok((Series::Uuid { seed }, "uuid()".into())),
        ("sample_copies", Some(&ScalarValue::Float64(Some(mean @ 0.0..1e9)))) => {
            Series::Poisson { seed, mean }
        }
        ("sample_copies", _) => return Err(call.unexpected(1, "a constant, positive DOUBLE")),
        _ => Series::Uniform { seed },
    };
    Ok((series, call.name))
}

impl Series {
    pub fn data_type(self) -> DataType {
        match self {
            Self::Partition => DataType::Integer,
            Self::Increasing | Self::Poisson { .. } => DataType::Long,
            Self::Uniform { .. } | Self::Normal { .. } => DataType::Double,
            Self::Uuid { .. } => DataType::String,
        }
    }

    /// Gives a partition's next values, as many as are asked for.
    pub fn start(self, partition: usize) -> impl FnMut(usize) -> ArrayRef + Send + use<> {
        let seed = match self {
            Self::Uniform { seed }
            | Self::Normal { seed }
            | Self::Uuid { seed }
            | Self::Poisson { seed, .. } => seed,
            _ => 0,
        };
        let mut random = XorShift::new(seed.wrapping_add(partition as i64));
        let mut uuids = MersenneTwister::new(seed.wrapping_add(partition as i64));
        let mean = if let Self::Poisson { mean, .. } = self { mean } else { 0.0 };
        let mut copies = Poisson::new(mean, seed, partition);
        let mut next_id = (partition as i64) << 33;
        move |rows| match self {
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
            Self::Poisson { .. } => {
                Arc::new(Int64Array::from_iter_values((0..rows).map(|_| copies.next())))
            }
            Self::Uuid { .. } => Arc::new(StringArray::from_iter_values((0..rows).map(|_| {
                let bits = (0..4).fold(0u128, |bits, _| bits << 32 | u128::from(uuids.next()));
                uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().to_string()
            }))),
        }
    }
}

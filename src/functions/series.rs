//! The functions whose values come from a row's place, not from its columns. With a seed, the
//! random ones give Spark's numbers for the same partitions.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, Int64Array, StringArray};
use datafusion::common::ScalarValue;

use super::{Call, Rules, Typed, check_arity};
use crate::error::Result;
use crate::plan::DataType;

#[derive(Clone, Copy, Debug)]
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
            | "uuid"
            | "sample_copies"
    )
}

/// The series, and the name of its column.
pub fn call(name: &str, args: Vec<Typed>, rules: &Rules) -> Result<(Series, String)> {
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
        ("uuid", _) => Series::Uuid { seed },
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
        let mut uuids: rand::rngs::StdRng = rand::SeedableRng::seed_from_u64(random.state);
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
            Self::Poisson { mean, .. } => {
                Arc::new(Int64Array::from_iter_values((0..rows).map(|_| random.poisson(mean))))
            }
            Self::Uuid { .. } => Arc::new(StringArray::from_iter_values((0..rows).map(|_| {
                uuid::Builder::from_random_bytes(rand::Rng::random(&mut uuids))
                    .into_uuid()
                    .to_string()
            }))),
        }
    }
}

/// Spark's generator, under the distributions of `java.util.Random`.
struct XorShift {
    state: u64,
    spare_normal: Option<f64>,
}

/// Murmur3 of a seed's big-endian bytes.
fn scramble(seed: i64, start: u32) -> u32 {
    let round = |state: u32, half: i64| {
        let word = (half as u32).swap_bytes().wrapping_mul(0xcc9e_2d51).rotate_left(15);
        (state ^ word.wrapping_mul(0x1b87_3593))
            .rotate_left(13)
            .wrapping_mul(5)
            .wrapping_add(0xe654_6b64)
    };
    let avalanche =
        |state: u32, (shift, factor): (u32, u32)| (state ^ (state >> shift)).wrapping_mul(factor);
    [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)]
        .into_iter()
        .fold(round(round(start, seed >> 32), seed) ^ 8, avalanche)
}

impl XorShift {
    fn new(seed: i64) -> Self {
        let low = scramble(seed, 0x3c07_4a61);
        let high = scramble(seed, low);
        Self { state: u64::from(high) << 32 | u64::from(low), spare_normal: None }
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    fn uniform(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// The polar method, which gives two at a time.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * square.ln() / square).sqrt();
                self.spare_normal = Some(y * factor);
                return x * factor;
            }
        }
    }

    /// Counts the arrivals within `mean`, each after an exponential wait.
    fn poisson(&mut self, mean: f64) -> i64 {
        let mut time = 0.0;
        let waits = std::iter::repeat_with(|| -(1.0 - self.uniform()).ln());
        waits
            .take_while(|wait| {
                time += wait;
                time < mean
            })
            .count() as i64
    }
}

//! `approx_count_distinct`. A group keeps the hashes of its values while they are few, which counts
//! them exactly, and after that a HyperLogLog sketch.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, Int64Array};
use foldhash::HashSet;

use super::accumulators::{AccumulatorKind, Reduction};
use super::statistic::Statistic;
use super::{Aggregate, Aggregation, finish};
use crate::error::Result;
use crate::functions::group_table::hashes_of;
use crate::functions::kernel::Args;
use crate::functions::{Call, Typed};
use crate::plan::DataType;
use crate::values::arrays::gather;

pub(super) const FUNCTIONS: &[Aggregate] = &[("approx_count_distinct", 1..=2, estimate)];

/// 16 kB of registers, which give a standard error of 0.8%.
const LEAST_BITS: u8 = 14;
const MOST_BITS: u8 = 28;

/// A stored sketch ends in one of these, after its hashes or its registers.
const HASHES: u8 = 0;
const REGISTERS: u8 = 1;

/// How many bits of a hash choose its register, for the relative error that a call allows.
fn index_bits(call: &mut Call) -> Result<u8> {
    if call.args.len() < 2 {
        return Ok(LEAST_BITS);
    }
    let bits = |error: f64| (2.0 * (1.106 / error).log2()).ceil();
    if call.arg_type(1).is_numeric() {
        call.cast(1, &DataType::Double)?;
    }
    match f64::try_from(call.foldable(1)?.clone()).map(bits) {
        Ok(bits) if bits >= 4.0 => Ok((bits as u8).clamp(LEAST_BITS, MOST_BITS)),
        _ => Err(call.mismatch("FAILED_FUNCTION_CALL", "the error is a number from 0 to 0.39")),
    }
}

fn estimate(mut call: Call, aggregation: &mut Aggregation) -> Result<Typed> {
    let bits = index_bits(&mut call)?;
    call.args.truncate(1);
    let call = call.spelt("approx_count_distinct");
    aggregation.statistic = Some((Statistic::DistinctCount, call.args.clone()));
    let kind = AccumulatorKind::DistinctSketch { bits, merges: false };
    let sketches = aggregation.add(kind, call.args[0].clone(), DataType::Binary);
    Ok(finish(&call, vec![sketches], DataType::Long, counts)?.with_nullable(false))
}

fn counts(args: &Args) -> Result<ArrayRef> {
    let count = |stored: Option<&[u8]>| match stored {
        Some([registers @ .., REGISTERS]) => cardinality(registers).round() as i64,
        hashes => (hashes.unwrap_or_default().len() / size_of::<u64>()) as i64,
    };
    let sketches = args.array(0)?;
    Ok(Arc::new(Int64Array::from_iter_values(sketches.as_binary::<i32>().iter().map(count))))
}

/// Ertl's improved estimator, which needs no table of biases ("New cardinality estimation
/// algorithms for HyperLogLog sketches"). With 64-bit hashes, its term for full registers is nil.
fn cardinality(registers: &[u8]) -> f64 {
    let mut histogram = [0u32; 1 << u8::BITS];
    registers.iter().for_each(|rank| histogram[usize::from(*rank)] += 1);
    let size = registers.len() as f64;
    let filled = histogram[1..].iter().rfold(0.0, |sum, count| (sum + f64::from(*count)) / 2.0);
    let mut power = f64::from(histogram[0]) / size;
    let mut empty = power;
    for step in 0..u64::BITS as i32 {
        power *= power;
        empty += power * 2f64.powi(step);
    }
    size * size / (2.0 * std::f64::consts::LN_2) / (filled + size * empty)
}

#[derive(Clone, Default)]
pub(super) struct Sketch {
    /// Empty once there are registers.
    hashes: HashSet<u64>,
    /// For each, the most leading zeros among its hashes, plus one.
    registers: Vec<u8>,
}

impl Sketch {
    fn bytes(&self) -> usize {
        self.hashes.capacity() * size_of::<u64>() + self.registers.len()
    }

    #[inline]
    fn add(&mut self, hash: u64, bits: u8) {
        if let Some(register) = self.registers.get_mut((hash >> (64 - bits)) as usize) {
            *register = (*register).max((hash << bits).leading_zeros() as u8 + 1);
        } else if self.hashes.insert(hash) && self.hashes.len() * size_of::<u64>() > 1 << bits {
            self.make_registers(bits);
        }
    }

    fn make_registers(&mut self, bits: u8) {
        self.registers.resize(1 << bits, 0);
        std::mem::take(&mut self.hashes).into_iter().for_each(|hash| self.add(hash, bits));
    }

    fn merge(&mut self, stored: &[u8], bits: u8) {
        if let [registers @ .., REGISTERS] = stored {
            self.make_registers(bits);
            let pairs = self.registers.iter_mut().zip(registers);
            pairs.for_each(|(own, other)| *own = (*own).max(*other));
        } else {
            let hashes = stored.as_chunks().0.iter();
            hashes.for_each(|hash| self.add(u64::from_le_bytes(*hash), bits));
        }
    }
}

pub(super) struct DistinctSketch {
    pub bits: u8,
    pub merges: bool,
}

pub(super) enum Input {
    Hashes(Vec<u64>),
    Sketches(BinaryArray),
}

impl Reduction for DistinctSketch {
    type State = Sketch;
    type Input = Input;

    fn read(&self, values: &ArrayRef) -> Result<Input> {
        Ok(match self.merges {
            true => Input::Sketches(values.as_binary().clone()),
            false => Input::Hashes(hashes_of(std::slice::from_ref(values), values.len(), 0)?),
        })
    }

    #[inline]
    fn add(&self, sketch: &mut Sketch, input: &Input, row: usize) -> Result<usize> {
        let before = sketch.bytes();
        match input {
            Input::Hashes(hashes) => sketch.add(hashes[row], self.bits),
            Input::Sketches(stored) => sketch.merge(stored.value(row), self.bits),
        }
        Ok(sketch.bytes().saturating_sub(before))
    }

    fn write(&self, sketches: Vec<Sketch>) -> Result<ArrayRef> {
        let (bytes, offsets, _) = gather(sketches.len(), |group, out: &mut Vec<u8>| {
            let Sketch { hashes, registers } = &sketches[group];
            out.extend(hashes.iter().flat_map(|hash| hash.to_le_bytes()));
            out.extend_from_slice(registers);
            out.push(if registers.is_empty() { HASHES } else { REGISTERS });
            Ok(true)
        })?;
        Ok(Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?))
    }
}

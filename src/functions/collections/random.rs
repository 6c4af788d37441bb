//! Arrays in a random order. The order is a [`crate::functions::series`], and the call applies it.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int32Array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Int32Type;

use super::build::{elements, list_of, lists};
use super::typing::array_or_null_arg;
use crate::error::Result;
use crate::functions::kernel::rows::Rows;
use crate::functions::random::MersenneTwister;
use crate::functions::{self, Call, Typed};
use crate::plan::DataType;
use crate::values::arrays::Span;

/// How many positions the order of the call's array needs.
pub fn shuffle_size(call: &mut Call) -> Result<Typed> {
    array_or_null_arg(call, 0)?;
    functions::call("array_size", vec![call.args[0].clone()], call.rules)
}

pub fn order_type() -> DataType {
    DataType::array(DataType::Integer, false)
}

/// For each size, the positions below it in a random order, by an inside-out Fisher-Yates shuffle.
pub fn orders(random: &mut MersenneTwister, sizes: &[i32]) -> Result<ArrayRef> {
    let mut positions = Vec::new();
    for size in sizes {
        let start = positions.len();
        for position in 0..*size {
            let other = below(random, position.cast_unsigned() + 1);
            positions.push(position);
            positions[start..].swap(position as usize, other as usize);
        }
    }
    let offsets = OffsetBuffer::from_lengths(sizes.iter().map(|size| *size as usize));
    list_of(&order_type(), offsets, |_| Ok(Arc::new(Int32Array::from(positions))), None)
}

/// Uses up the generator's bits as Java's `nextInt(bound)` does, so that a seed gives Spark's order.
fn below(random: &mut MersenneTwister, bound: u32) -> u32 {
    loop {
        let bits = random.next() >> 1;
        if bound.is_power_of_two() {
            return ((u64::from(bound) * u64::from(bits)) >> 31) as u32;
        }
        if bits - bits % bound + (bound - 1) <= i32::MAX.cast_unsigned() {
            return bits % bound;
        }
    }
}

/// The call's array, in this order of its positions.
pub fn shuffled(mut call: Call, order: Typed) -> Result<Typed> {
    let output = call.arg_type(0).clone();
    call.args = vec![call.args.remove(0), order];
    call.kernel(output, |args| {
        let rows = Rows::of(args)?;
        let positions = elements(&rows, 1).as_primitive::<Int32Type>().values();
        lists(&rows, &[elements(&rows, 0)], |(array, order): (Span, Span), out| {
            out.extend(positions[order].iter().map(|at| (0, array.start + *at as usize)));
            Ok(())
        })
    })
}

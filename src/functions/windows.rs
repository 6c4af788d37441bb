//! The functions that exist only over a window, and depend on where a row is in it.

use serde::{Deserialize, Serialize};

use super::registry::{self, Builder, Row};
use super::{Call, MANY, Rules, Typed};
use crate::error::Result;
use crate::plan::DataType;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Positional {
    Ranking(Ranking),
    /// The value this many rows ahead, or else the second argument if there is one.
    Shifted {
        offset: i64,
        ignore_nulls: bool,
    },
    /// The value at this place in the frame, from 0.
    Nth {
        index: usize,
        ignore_nulls: bool,
    },
}

/// A function of the row's place alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
}

pub struct WindowOnly {
    pub function: Positional,
    pub args: Vec<Typed>,
    pub output: DataType,
    pub nullable: bool,
    pub name: String,
}

/// The flag is whether the call says IGNORE NULLS.
pub(super) type Build = fn(Call, bool) -> Result<WindowOnly>;

pub(super) const FUNCTIONS: &[Row<Build>] = &[
    ("row_number", 0..=0, |call, _| ranking(Ranking::RowNumber, call.name)),
    ("rank", 0..=MANY, |_, _| ranking(Ranking::Rank, "RANK()")),
    ("dense_rank", 0..=MANY, |_, _| ranking(Ranking::DenseRank, "DENSE_RANK()")),
    ("percent_rank", 0..=MANY, |_, _| ranking(Ranking::PercentRank, "PERCENT_RANK()")),
    ("cume_dist", 0..=0, |call, _| ranking(Ranking::CumeDist, call.name)),
    ("ntile", 0..=1, |call, _| ranking(Ranking::Ntile(positive(&call, 0)?), call.name)),
    ("lag", 1..=3, |call, ignore_nulls| shifted(call, -1, ignore_nulls)),
    ("lead", 1..=3, |call, ignore_nulls| shifted(call, 1, ignore_nulls)),
    ("nth_value", 2..=3, nth_value),
];

pub fn call(name: &str, args: Vec<Typed>, ignore_nulls: bool, rules: &Rules) -> Result<WindowOnly> {
    let entry = registry::get(name)?;
    let Builder::Window(build) = entry.builder else { return Err(entry.wrong_kind()) };
    build(entry.call(args, rules)?, ignore_nulls)
}

fn ranking(ranking: Ranking, name: impl Into<String>) -> Result<WindowOnly> {
    let output = match ranking {
        Ranking::PercentRank | Ranking::CumeDist => DataType::Double,
        _ => DataType::Integer,
    };
    let function = Positional::Ranking(ranking);
    Ok(WindowOnly { function, args: Vec::new(), output, nullable: false, name: name.into() })
}

fn shifted(mut call: Call, direction: i64, ignore_nulls: bool) -> Result<WindowOnly> {
    let distance = constant(&call, 1)?;
    let function = Positional::Shifted { offset: distance.saturating_mul(direction), ignore_nulls };
    let default = call.args.get(2).cloned().map_or_else(|| Typed::null(DataType::Null), Ok)?;
    let name = format!("{}({}, {distance}, {})", call.function, call.args[0].name, default.name);
    let output = call.arg_type(0).clone();
    call.args = vec![call.args.remove(0), default];
    let mut args = call.taking(std::slice::from_ref(&output))?.args;
    args.pop_if(|default| default.value().is_some_and(|value| value.is_null()));
    Ok(WindowOnly { function, args, output, nullable: true, name })
}

fn nth_value(mut call: Call, ignore_nulls: bool) -> Result<WindowOnly> {
    let flag = call.args.get(2).and_then(Typed::value) == Some(&true.into());
    let (number, ignore_nulls) = (positive(&call, 1)?, ignore_nulls || flag);
    let function = Positional::Nth { index: number - 1, ignore_nulls };
    let clause = if ignore_nulls { " ignore nulls" } else { "" };
    let name = format!("nth_value({}, {number}){clause}", call.args[0].name);
    let output = call.arg_type(0).clone();
    call.args.truncate(1);
    Ok(WindowOnly { function, args: call.args, output, nullable: true, name })
}

/// An integer argument, which is 1 if it is left out.
fn constant(call: &Call, index: usize) -> Result<i64> {
    match call.args.get(index) {
        None => Ok(1),
        Some(arg) if !arg.data_type.is_integral() => Err(call.unexpected(index, "INT")),
        Some(arg) => arg.integer().ok_or_else(|| {
            call.mismatch("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the number must be a constant")
        }),
    }
}

fn positive(call: &Call, index: usize) -> Result<usize> {
    let condition = "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE";
    match constant(call, index)? {
        number @ 1.. => Ok(number as usize),
        _ => Err(call.mismatch(condition, "the number must be positive")),
    }
}

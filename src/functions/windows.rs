//! The functions that exist only over a window, and depend on where a row is in it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int32Array, new_null_array};
use arrow::compute::interleave;
use serde::{Deserialize, Serialize};

use super::registry::{self, Builder, Row};
use super::{Call, MANY, Rules, Typed};
use crate::error::Result;
use crate::plan::DataType;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Positional {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(usize),
    /// The value this many rows ahead, or else the second argument.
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
    ("row_number", 0..=0, |call, _| ranking(Positional::RowNumber, call.name)),
    ("rank", 0..=MANY, |_, _| ranking(Positional::Rank, "RANK()")),
    ("dense_rank", 0..=MANY, |_, _| ranking(Positional::DenseRank, "DENSE_RANK()")),
    ("percent_rank", 0..=MANY, |_, _| ranking(Positional::PercentRank, "PERCENT_RANK()")),
    ("cume_dist", 0..=0, |call, _| ranking(Positional::CumeDist, call.name)),
    ("ntile", 0..=1, |call, _| ranking(Positional::Ntile(positive(&call, 0)?), call.name)),
    ("lag", 1..=3, |call, ignore_nulls| shifted(call, -1, ignore_nulls)),
    ("lead", 1..=3, |call, ignore_nulls| shifted(call, 1, ignore_nulls)),
    ("nth_value", 2..=3, nth_value),
];

pub fn call(name: &str, args: Vec<Typed>, ignore_nulls: bool, rules: &Rules) -> Result<WindowOnly> {
    let entry = registry::get(name)?;
    let Builder::Window(build) = entry.builder else { return Err(entry.wrong_kind()) };
    build(entry.call(args, rules)?, ignore_nulls)
}

/// A function of the row's place alone.
fn ranking(function: Positional, name: impl Into<String>) -> Result<WindowOnly> {
    let output = match function {
        Positional::PercentRank | Positional::CumeDist => DataType::Double,
        _ => DataType::Integer,
    };
    Ok(WindowOnly { function, args: Vec::new(), output, nullable: false, name: name.into() })
}

fn shifted(mut call: Call, direction: i64, ignore_nulls: bool) -> Result<WindowOnly> {
    let distance = constant(&call, 1)?;
    let function = Positional::Shifted { offset: distance.saturating_mul(direction), ignore_nulls };
    let default = call.args.get(2).cloned().map_or_else(|| Typed::null(DataType::Null), Ok)?;
    let name = format!("{}({}, {distance}, {})", call.function, call.args[0].name, default.name);
    let output = call.arg_type(0).clone();
    call.args = vec![call.args.remove(0), default];
    let args = call.taking(std::slice::from_ref(&output))?.args;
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

/// Sorted rows, cut by their partition keys, and further by their order keys.
pub struct Groups {
    pub partitions: Vec<Range<usize>>,
    pub peers: Vec<Range<usize>>,
}

pub struct Place<'a> {
    pub row: usize,
    pub partition: &'a Range<usize>,
    pub peers: &'a Range<usize>,
    /// How many groups of peers come before these in the partition.
    earlier_peers: usize,
}

impl Groups {
    pub fn places(&self) -> impl Iterator<Item = Place<'_>> {
        let (mut index, mut first_peers) = (0, 0);
        self.peers.iter().enumerate().flat_map(move |(number, peers)| {
            if peers.start == self.partitions[index].end {
                (index, first_peers) = (index + 1, number);
            }
            let (partition, earlier_peers) = (&self.partitions[index], number - first_peers);
            peers.clone().map(move |row| Place { row, partition, peers, earlier_peers })
        })
    }
}

impl Positional {
    pub fn evaluate(
        self,
        args: &[ArrayRef],
        groups: &Groups,
        frames: impl FnOnce() -> Result<Vec<Range<usize>>>,
    ) -> Result<ArrayRef> {
        let from_one = |number: &dyn Fn(Place) -> usize| -> ArrayRef {
            Arc::new(groups.places().map(|place| number(place) as i32 + 1).collect::<Int32Array>())
        };
        let share = |ratio: &dyn Fn(Place) -> (usize, usize)| -> ArrayRef {
            let shares =
                groups.places().map(ratio).map(|(part, all)| part as f64 / all.max(1) as f64);
            Arc::new(shares.collect::<Float64Array>())
        };
        Ok(match self {
            Self::RowNumber => from_one(&|at| at.row - at.partition.start),
            Self::Rank => from_one(&|at| at.peers.start - at.partition.start),
            Self::DenseRank => from_one(&|at| at.earlier_peers),
            Self::Ntile(tiles) => {
                from_one(&|at| tile(at.row - at.partition.start, at.partition.len(), tiles))
            }
            Self::PercentRank => {
                share(&|at| (at.peers.start - at.partition.start, at.partition.len() - 1))
            }
            Self::CumeDist => share(&|at| (at.peers.end - at.partition.start, at.partition.len())),
            Self::Shifted { offset, ignore_nulls } => {
                let counted = Counted::new(&args[0], ignore_nulls && offset != 0);
                let source = |at: Place| {
                    let row = match offset {
                        ..=0 => counted.after(at.row, offset),
                        _ => counted.after(at.row + 1, offset - 1),
                    };
                    row.filter(|row| at.partition.contains(row)).map_or((1, at.row), |row| (0, row))
                };
                interleave(&[&args[0], &args[1]], &groups.places().map(source).collect::<Vec<_>>())?
            }
            Self::Nth { index, ignore_nulls } => {
                let counted = Counted::new(&args[0], ignore_nulls);
                let source = |frame: Range<usize>| {
                    let row = counted.after(frame.start, index as i64);
                    row.filter(|row| frame.contains(row)).map_or((1, 0), |row| (0, row))
                };
                let null = new_null_array(args[0].data_type(), 1);
                interleave(
                    &[&args[0], &null],
                    &frames()?.into_iter().map(source).collect::<Vec<_>>(),
                )?
            }
        })
    }
}

/// The first tiles take a row more than the rest.
fn tile(row: usize, rows: usize, tiles: usize) -> usize {
    let (size, larger) = (rows / tiles, rows % tiles);
    match row.checked_sub(larger * (size + 1)) {
        Some(rest) => larger + rest / size.max(1),
        None => row / (size + 1),
    }
}

/// The rows that an offset counts, if not all.
struct Counted(Option<Vec<usize>>);

impl Counted {
    fn new(values: &ArrayRef, ignore_nulls: bool) -> Self {
        Self(
            values
                .logical_nulls()
                .filter(|_| ignore_nulls)
                .map(|nulls| nulls.valid_indices().collect()),
        )
    }

    /// The row that is `steps` from the first one at or after `row`.
    fn after(&self, row: usize, steps: i64) -> Option<usize> {
        let Some(rows) = &self.0 else { return row.checked_add_signed(steps as isize) };
        rows.get(rows.partition_point(|other| *other < row).checked_add_signed(steps as isize)?)
            .copied()
    }
}

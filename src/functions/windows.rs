//! The functions that exist only over a window, and depend on where a row is in it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int32Array, new_null_array};
use arrow::compute::interleave;
use serde::{Deserialize, Serialize};

use super::{Call, MANY, Rules, Typed, check_arity};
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

const RANKS: [(&str, Positional); 5] = [
    ("row_number", Positional::RowNumber),
    ("rank", Positional::Rank),
    ("dense_rank", Positional::DenseRank),
    ("percent_rank", Positional::PercentRank),
    ("cume_dist", Positional::CumeDist),
];

pub fn exists(name: &str) -> bool {
    matches!(name, "ntile" | "lag" | "lead" | "nth_value")
        || RANKS.iter().any(|rank| rank.0 == name)
}

pub struct WindowOnly {
    pub function: Positional,
    pub args: Vec<Typed>,
    pub output: DataType,
    pub nullable: bool,
    pub name: String,
}

pub fn call(name: &str, args: Vec<Typed>, ignore_nulls: bool, rules: &Rules) -> Result<WindowOnly> {
    let arity = match name {
        "ntile" => 0..=1,
        "lag" | "lead" => 1..=3,
        "nth_value" => 2..=3,
        "rank" | "dense_rank" | "percent_rank" => 0..=MANY,
        _ => 0..=0,
    };
    check_arity(name, &arity, args.len())?;
    let mut call = Call::new("window", args, rules).spelt(name);
    let constant = |index: usize| match call.args.get(index) {
        None => Ok(1),
        Some(arg) if !arg.data_type.is_integral() => Err(call.unexpected(index, "INT")),
        Some(arg) => arg.integer().ok_or_else(|| {
            call.mismatch("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT", "the number must be a constant")
        }),
    };
    let positive =
        |index| match constant(index)? {
            number @ 1.. => Ok(number as usize),
            _ => Err(call
                .mismatch("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "the number must be positive")),
        };
    let (function, name) = match name {
        "ntile" => (Positional::Ntile(positive(0)?), call.name.clone()),
        "nth_value" => {
            let flag = call.args.get(2).and_then(Typed::value) == Some(&true.into());
            let (number, ignore_nulls) = (positive(1)?, ignore_nulls || flag);
            let clause = if ignore_nulls { " ignore nulls" } else { "" };
            let name = format!("nth_value({}, {number}){clause}", call.args[0].name);
            call.args.truncate(1);
            (Positional::Nth { index: number - 1, ignore_nulls }, name)
        }
        "lag" | "lead" => {
            let distance = constant(1)?;
            let offset = if name == "lag" { distance.saturating_neg() } else { distance };
            let default =
                call.args.get(2).cloned().map_or_else(|| Typed::null(DataType::Null), Ok)?;
            let name = format!("{name}({}, {distance}, {})", call.args[0].name, default.name);
            let output = call.arg_type(0).clone();
            call.args = vec![call.args.remove(0), default];
            call = call.taking(&[output])?;
            (Positional::Shifted { offset, ignore_nulls }, name)
        }
        _ => {
            let rank = RANKS.iter().find(|rank| rank.0 == name).unwrap_or(&RANKS[0]).1;
            let is_upper =
                matches!(rank, Positional::Rank | Positional::DenseRank | Positional::PercentRank);
            (rank, format!("{}()", if is_upper { name.to_uppercase() } else { name.to_owned() }))
        }
    };
    let (output, args) = match function {
        Positional::Shifted { .. } | Positional::Nth { .. } => {
            (call.arg_type(0).clone(), call.args)
        }
        Positional::PercentRank | Positional::CumeDist => (DataType::Double, Vec::new()),
        _ => (DataType::Integer, Vec::new()),
    };
    Ok(WindowOnly { function, nullable: !args.is_empty(), args, output, name })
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

//! Chooses how each call is computed, from its function and its frame.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType as Arrow, Schema};

use super::aggregates::{Lists, Sliding, Whole};
use super::distinct::{DistinctCount, DistinctSet, Mode};
use super::folds::{Running, fold};
use super::frames::{EdgeFinder, Frame, Search, frames};
use super::groups::Groups;
use super::picks::{Count, Counted, Origin, Pick};
use super::ranked::Ranked;
use super::results::{Evaluator, Results};
use super::segment::{Column, Segment};
use super::spans::Aggregate;
use super::statistics::{NewTally, Statistics, Tally};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::execute::batches::positions_of;
use crate::functions::aggregates::AccumulatorKind;
use crate::functions::aggregates::statistic::Statistic;
use crate::functions::windows::{Positional, Ranking};
use crate::logical::{Edge, WindowCall, WindowFunction};

/// A call, with the positions of its columns.
pub(super) struct Call {
    call: WindowCall,
    /// The arguments, and then the bounds of the frame.
    inputs: Vec<usize>,
    sort_key: Option<(usize, SortOptions)>,
}

/// A call's progress through one segment.
pub(super) struct Progress {
    method: Method,
    /// Those of the current block.
    frames: Vec<Frame>,
    /// For the next rows.
    results: Results,
}

enum Method {
    Ranking(Ranking),
    Framed([EdgeFinder; 2], Box<dyn Evaluator>),
}

impl Progress {
    pub fn start_block(&mut self, groups: &Groups) -> Result<()> {
        match &mut self.method {
            Method::Ranking(ranking) => self.results = Results::Own(groups.ranks(*ranking)),
            Method::Framed(edges, _) => self.frames = frames(edges, groups)?,
        }
        Ok(())
    }

    /// Computes the results of some rows from this one of the block on, and says of how many.
    pub fn prepare(&mut self, row: usize) -> Result<usize> {
        if let Method::Framed(_, evaluator) = &mut self.method
            && self.results.is_empty()
        {
            self.results = evaluator.evaluate(&self.frames[row..])?;
        }
        Ok(self.results.rows_that_fit())
    }

    pub fn next_results(&mut self, rows: usize) -> Result<ArrayRef> {
        self.results.remove_first(rows)
    }
}

impl Call {
    pub fn new(
        call: WindowCall,
        input: &Schema,
        sort_key: Option<(usize, SortOptions)>,
    ) -> Result<Self> {
        Ok(Self { inputs: positions_of(input, call.inputs())?, call, sort_key })
    }

    /// Whether it matters which rows agree in their order keys.
    pub fn needs_peers(&self) -> bool {
        match self.call.function {
            WindowFunction::Positional(Positional::Ranking(ranking)) => {
                !matches!(ranking, Ranking::RowNumber | Ranking::Ntile(_))
            }
            _ => self.call.frame.contains(&Edge::Peers),
        }
    }

    pub fn start(&self, segment: &Arc<Segment>) -> Result<Progress> {
        let arg = |index: usize| Column::new(segment, self.inputs[index]);
        let framed = |evaluator: Box<dyn Evaluator>| -> Result<_> {
            Ok(Method::Framed(self.edges(segment)?, evaluator))
        };
        let method = match &self.call.function {
            WindowFunction::Positional(Positional::Ranking(ranking)) => Method::Ranking(*ranking),
            &WindowFunction::Positional(Positional::Shifted { offset, ignore_nulls }) => {
                let defaults = (self.call.args.len() > 1).then(|| arg(1));
                let pick = pick(arg(0), ignore_nulls && offset != 0, Origin::CurrentRow, offset)?;
                let edges = [EdgeFinder::Partition, EdgeFinder::Partition];
                Method::Framed(edges, Box::new(Pick { defaults, ..pick }))
            }
            &WindowFunction::Positional(Positional::Nth { index, ignore_nulls }) => {
                framed(Box::new(pick(arg(0), ignore_nulls, Origin::FrameStart, index as i64)?))?
            }
            WindowFunction::Aggregate(kind) => framed(self.aggregate(*kind, arg(0))?)?,
            WindowFunction::Statistic(statistic) => {
                let args = (0..self.call.args.len()).map(arg).collect();
                framed(tallied(args, self.tally(statistic.clone())))?
            }
        };
        let results = Results::Own(new_empty_array(&Arrow::Null));
        Ok(Progress { method, frames: Vec::new(), results })
    }

    fn edges(&self, segment: &Arc<Segment>) -> Result<[EdgeFinder; 2]> {
        let mut bounds = self.inputs[self.call.args.len()..].iter();
        let mut finder = |edge: &Edge| -> Result<_> {
            Ok(match edge {
                Edge::Partition => EdgeFinder::Partition,
                Edge::Peers => EdgeFinder::Peers,
                Edge::Rows(offset) => EdgeFinder::Rows(*offset),
                Edge::Value(_) => {
                    let ((key, options), bounds) = (self.sort_key.zip(bounds.next()))
                        .ok_or_else(|| Error::internal("a range without a sort key"))?;
                    let (key, bounds) = (Column::new(segment, key), Column::new(segment, *bounds));
                    EdgeFinder::Value(Box::new(Search { key, options, bounds, at: 0 }))
                }
            })
        };
        Ok([finder(&self.call.frame[0])?, finder(&self.call.frame[1])?])
    }

    fn aggregate(&self, kind: AccumulatorKind, mut values: Column) -> Result<Box<dyn Evaluator>> {
        let aggregate = Aggregate { kind, output: self.call.output.to_arrow() };
        Ok(match (kind, &self.call.frame, fold(kind, &aggregate.output)) {
            (AccumulatorKind::Count, ..) => Box::new(Count(Counted::without_nulls(&mut values)?)),
            (AccumulatorKind::First, ..) => Box::new(pick(values, true, Origin::FrameStart, 0)?),
            (AccumulatorKind::Last, ..) => Box::new(pick(values, true, Origin::FrameEnd, -1)?),
            (_, [Edge::Partition, Edge::Partition], _) => {
                Box::new(Whole { aggregate, values, last: None })
            }
            (_, [Edge::Partition, _], Some(fold)) => {
                Box::new(Running { values, fold, covered: 0..0 })
            }
            (AccumulatorKind::Collect { distinct: false }, ..) => {
                Box::new(Lists { aggregate, values })
            }
            (AccumulatorKind::Collect { distinct: true }, ..) => {
                let new_tally = move |args: Vec<ArrayRef>, job: &Job| -> Result<Box<dyn Tally>> {
                    Ok(Box::new(DistinctSet::new(aggregate.clone(), args[0].clone(), job)?))
                };
                tallied(vec![values], Box::new(new_tally))
            }
            _ => Box::new(Sliding { aggregate, values, queue: None }),
        })
    }

    fn tally(&self, statistic: Statistic) -> NewTally {
        let output = self.call.output.clone();
        Box::new(move |args: Vec<ArrayRef>, job: &Job| -> Result<Box<dyn Tally>> {
            Ok(match statistic.clone() {
                Statistic::Ranked { ranks, descending } => {
                    Box::new(Ranked::new(ranks, descending, output.clone(), args, job)?)
                }
                Statistic::Mode { descending } => {
                    Box::new(Mode::new(args[0].clone(), &output, descending, job)?)
                }
                Statistic::DistinctCount => Box::new(DistinctCount::new(&args[0], job)?),
            })
        })
    }
}

fn pick(mut values: Column, ignore_nulls: bool, origin: Origin, steps: i64) -> Result<Pick> {
    let counted = if ignore_nulls { Counted::without_nulls(&mut values)? } else { Counted::All };
    Ok(Pick { values, defaults: None, counted, origin, steps, next_row: 0 })
}

fn tallied(args: Vec<Column>, new_tally: NewTally) -> Box<dyn Evaluator> {
    Box::new(Statistics { args, new_tally, loaded: None })
}

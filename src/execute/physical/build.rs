//! From a node's plain data to the operator that runs it, on the driver and on executors alike.

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::union::UnionExec;

use super::{JoinSpec, PhysicalOp};
use crate::error::{Error, Result};
use crate::execute::aggregate::{FinalAggregate, Observe, PartialAggregate};
use crate::execute::cache::ReadCache;
use crate::execute::coalesce::{Coalesce, Slice, Tail};
use crate::execute::compute::Compute;
use crate::execute::exchange::Exchange;
use crate::execute::generate::Spread;
use crate::execute::join::Join;
use crate::execute::measure::Opaque;
use crate::execute::partition_join::PartitionJoin;
use crate::execute::python::{Calls, MapPartitions};
use crate::execute::series::AddSeries;
use crate::execute::sort::{Sort, TopPerKey};
use crate::execute::window::Window;
use crate::execute::{Operator, over};
use crate::io::Task;
use crate::logical::{Layout, Op};
use crate::plan::arrow_schema;

type Exec = Arc<dyn ExecutionPlan>;

impl PhysicalOp {
    /// A computation that changes nothing gives its input.
    pub fn build(&self, inputs: &[Exec], task: &Task) -> Result<Exec> {
        let nothing = || Arc::new(EmptyExec::new(Arc::new(Schema::empty()))) as Exec;
        let input = inputs.first().cloned().unwrap_or_else(nothing);
        let schema = input.schema();
        Ok(match self {
            Self::Scan(scan, reader) => scan.reading_with(reader.clone(), task)?,
            Self::Local(rows) => over(rows.clone(), Opaque),
            Self::Cache(slot) => over(input, ReadCache::new(slot.clone())),
            Self::Compute { ops, columns } => match Compute::new(&schema, ops, columns)? {
                compute if compute.changes(&schema) => over(input, compute),
                _ => input,
            },
            Self::CallPython(number, calls) => over(input, Calls::new(&schema, *number, calls)?),
            Self::MapPython(number, map) => {
                let operator = MapPartitions {
                    operator: *number,
                    function: map.function.clone(),
                    takes_chunks: map.takes_chunks,
                    gives_chunks: map.gives_chunks,
                    output: arrow_schema(&map.outputs),
                };
                over(input, operator)
            }
            Self::Observe(number, observed) => {
                over(input, Observe::new(&schema, observed.observer, *number, &observed.calls)?)
            }
            Self::PerPartition(op) => per_partition(op.clone(), input)?,
            Self::TopOfScan { keys, rows } => {
                over(input, Sort::new(&schema, keys, *rows)?.cutting_scan())
            }
            Self::PartialAggregate { keys, calls } => {
                over(input, PartialAggregate::new(&schema, keys, calls, task)?)
            }
            Self::FinalAggregate { keys, calls } => {
                over(input, FinalAggregate::new(&schema, keys, calls, task)?)
            }
            Self::Join(join) => over(input, join.operator(&schema, inputs[1].clone(), task)?),
            Self::PartitionJoin(join) => {
                over(input, PartitionJoin::new(join.clone(), &schema, inputs[1].clone(), task)?)
            }
            Self::Union => over(UnionExec::try_new(inputs.to_vec())?, Opaque),
            Self::Exchange(distribution) => over(input, Exchange::new(distribution.clone())),
        })
    }
}

impl JoinSpec {
    pub(in crate::execute) fn operator(
        &self,
        left: &Schema,
        right: Exec,
        task: &Task,
    ) -> Result<impl Operator + use<>> {
        Join::new(self, left, right, task)
    }
}

fn per_partition(op: Op, input: Exec) -> Result<Exec> {
    let schema = input.schema();
    Ok(match op {
        Op::Series { id, series, sizes } => {
            over(input, AddSeries::new(&schema, &id, series, sizes.as_deref())?)
        }
        Op::Slice { skip, take } => over(input, Slice { skip, take }),
        Op::Tail(rows) => over(input, Tail(rows)),
        Op::Coalesce(partitions) => over(input, Coalesce(partitions)),
        Op::Sort { keys, layout: Layout::Top(rows) } => {
            over(input, Sort::new(&schema, &keys, rows)?)
        }
        Op::Sort { keys, .. } => over(input, Sort::new(&schema, &keys, usize::MAX)?),
        Op::Window { partition, order, calls } => {
            over(input, Window::new(&schema, &partition, &order, calls)?)
        }
        Op::TopPerKey(top) => over(input, TopPerKey::new(&schema, &top)?),
        Op::Generate(generate) => over(input, Spread::new(&schema, &generate)?),
        _ => return Err(Error::internal("an operator that does not work on one partition")),
    })
}

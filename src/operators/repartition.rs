//! The shuffle. All input is divided first, so output partitions can be read in any order and a
//! few at a time, which DataFusion's streaming repartition does not allow.

use std::fmt;
use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::interleave;
use arrow::datatypes::Int32Type;
use datafusion::physical_expr::PhysicalExpr;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;

use super::spool::Block;
use super::{Batches, Operator, Plan, Spool, Task, batch_of};
use crate::error::Result;

/// How much input one task gathers before dividing it, so that the blocks are not tiny.
const GATHERED_BYTES: usize = 16 << 20;

pub(super) struct Repartition {
    partitions: usize,
    target: Option<Arc<dyn PhysicalExpr>>,
    shuffled: OnceCell<Result<Shuffled>>,
}

struct Shuffled {
    spool: Arc<Spool>,
    /// For each output partition, its blocks in the order of the input.
    blocks: Vec<Vec<Block>>,
}

impl Repartition {
    pub fn new(partitions: usize, target: Option<Arc<dyn PhysicalExpr>>) -> Self {
        Self { partitions, target, shuffled: OnceCell::new() }
    }

    async fn shuffle(self: Arc<Self>, input: Plan) -> Result<Shuffled> {
        let task = Task::of(&input.context)?;
        let spool = Arc::new(Spool::new(&task));
        let divide = |partition| self.clone().divide(input.clone(), partition, spool.clone());
        let mut blocks: Vec<_> = (0..self.partitions).map(|_| Vec::new()).collect();
        for (target, block) in
            task.for_each(0..input.partitions(), divide).await?.into_iter().flatten()
        {
            blocks[target].push(block);
        }
        Ok(Shuffled { spool, blocks })
    }

    /// Divides one input partition into blocks, each with the output partition it belongs to.
    async fn divide(
        self: Arc<Self>,
        input: Plan,
        partition: usize,
        spool: Arc<Spool>,
    ) -> Result<Vec<(usize, Block)>> {
        let memory = Task::of(&input.context)?.reserve("repartition");
        let mut turn = partition * self.partitions / input.partitions();
        let (mut batches, mut gathered, mut blocks) =
            (input.read(partition), Vec::new(), Vec::new());
        loop {
            let batch = batches.try_next().await?;
            let ended = batch.is_none();
            memory.grow(
                batch
                    .as_ref()
                    .map_or(0, |batch| batch.get_array_memory_size() + 16 * batch.num_rows()),
            );
            gathered.extend(batch);
            if ended || memory.size() >= GATHERED_BYTES {
                for (target, rows) in self.assign(&gathered, &mut turn)?.iter().enumerate() {
                    if !rows.is_empty() {
                        blocks.push((target, spool.put(gather(&gathered, rows)?)?));
                    }
                }
                gathered.clear();
                memory.free();
            }
            if ended {
                return Ok(blocks);
            }
        }
    }

    /// For each output partition, the batch and row numbers of its rows.
    fn assign(
        &self,
        batches: &[RecordBatch],
        turn: &mut usize,
    ) -> Result<Vec<Vec<(usize, usize)>>> {
        let mut rows = vec![Vec::new(); self.partitions];
        for (index, batch) in batches.iter().enumerate() {
            let targets = self
                .target
                .as_ref()
                .map(|target| target.evaluate(batch)?.into_array(batch.num_rows()))
                .transpose()?;
            let targets = targets.as_ref().map(AsArray::as_primitive::<Int32Type>);
            for row in 0..batch.num_rows() {
                let target =
                    targets.map_or(*turn % self.partitions, |targets| targets.value(row) as usize);
                rows[target].push((index, row));
                *turn += 1;
            }
        }
        Ok(rows)
    }
}

fn gather(batches: &[RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
    let column = |index| {
        interleave(
            &batches.iter().map(|batch| batch.column(index).as_ref()).collect::<Vec<_>>(),
            rows,
        )
    };
    let columns = (0..batches[0].num_columns()).map(column).collect::<Result<_, _>>()?;
    batch_of(batches[0].schema(), columns, rows.len())
}

impl Operator for Repartition {
    fn partitions(&self, _: usize) -> usize {
        self.partitions
    }

    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let stream = async_stream::try_stream! {
            let shuffled = self.shuffled.get_or_init(|| self.clone().shuffle(input)).await;
            let Shuffled { spool, blocks } = shuffled.as_ref().map_err(Clone::clone)?;
            for block in &blocks[partition] {
                yield spool.get(block)?;
            }
        };
        Ok(stream.boxed())
    }
}

impl fmt::Display for Repartition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Repartition: {} {}",
            self.partitions,
            if self.target.is_some() { "by hash" } else { "in turn" }
        )
    }
}

//! Brings the rows of each folder together, in the order that they came in, so that a task has
//! one file open at a time. It is a merge sort by the folder's name, whose runs lie in a spill buffer.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::interleave_record_batch;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;

use super::Layout;
use crate::error::Result;
use crate::execute::{SpillBuffer, batch_bytes, bytes_of};
use crate::io::{Batches, Task};

const RUN_BYTES: usize = 24 << 20;
/// The merge holds one block of every run.
const BLOCK_BYTES: usize = 256 << 10;

/// Rows in the order of their folders.
struct Run {
    /// Each folder and its number of rows.
    folders: VecDeque<(Arc<str>, usize)>,
    blocks: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
    /// What is left of the block being read.
    current: Option<RecordBatch>,
}

#[derive(Default)]
struct Unsorted {
    batches: Vec<RecordBatch>,
    /// For each folder, the batch and the position of its rows.
    rows: IndexMap<Vec<u8>, Vec<(usize, usize)>, foldhash::fast::RandomState>,
    bytes: usize,
}

impl Unsorted {
    fn push(&mut self, batch: &RecordBatch, layout: &Layout) -> Result<()> {
        layout.check_keys(batch)?;
        let mut places = (0..).map(|row| (self.batches.len(), row));
        layout.each_folder(batch, |folder| match self.rows.get_mut(folder) {
            Some(rows) => rows.extend(places.next()),
            None => drop(self.rows.insert(folder.to_vec(), Vec::from_iter(places.next()))),
        });
        let stored = batch.project(&layout.stored)?;
        self.bytes += bytes_of(&stored) + batch.num_rows() * size_of::<(usize, usize)>();
        self.batches.push(stored);
        Ok(())
    }

    fn sort(mut self, spill: &Arc<SpillBuffer>, block_bytes: usize) -> Result<Run> {
        self.rows.sort_unstable_keys();
        let folders =
            self.rows.iter().map(|(name, rows)| (String::from_utf8_lossy(name).into(), rows.len()));
        let folders = folders.collect();
        let order: Vec<_> = self.rows.into_values().flatten().collect();
        let batches: Vec<_> = self.batches.iter().collect();
        let blocks = order
            .chunks((block_bytes * order.len() / self.bytes.max(1)).max(1))
            .map(|rows| spill.put(interleave_record_batch(&batches, rows)?));
        let (blocks, spill) = (blocks.collect::<Result<Vec<_>>>()?, spill.clone());
        let blocks = Box::new(blocks.into_iter().map(move |block| spill.get(&block)));
        Ok(Run { folders, blocks, current: None })
    }
}

impl Run {
    /// The next rows, if they belong in this folder.
    fn take(&mut self, folder: &str) -> Result<Option<RecordBatch>> {
        let Some((_, left)) = self.folders.front_mut().filter(|(name, _)| **name == *folder) else {
            return Ok(None);
        };
        let block = match self.current.take() {
            Some(block) => block,
            None if let Some(next) = self.blocks.next() => next?,
            None => return Ok(None),
        };
        let rows = block.num_rows().min(*left);
        self.current =
            (rows < block.num_rows()).then(|| block.slice(rows, block.num_rows() - rows));
        *left -= rows;
        if *left == 0 {
            self.folders.pop_front();
        }
        Ok(Some(block.slice(0, rows)))
    }
}

/// Batches of the stored columns, each with its folder. Those of one folder follow each other.
pub fn by_folder(
    mut input: Batches,
    layout: Arc<Layout>,
    task: Task,
) -> BoxStream<'static, Result<(Arc<str>, RecordBatch)>> {
    if !layout.is_partitioned() {
        return input.map_ok(|batch| ("".into(), batch)).boxed();
    }
    let block_bytes = batch_bytes(BLOCK_BYTES, layout.stored.len() / 2);
    let stream = async_stream::try_stream! {
        let (spill, memory) = (Arc::new(SpillBuffer::new(&task)), task.reserve("partitioned write"));
        let (mut runs, mut unsorted) = (Vec::new(), Unsorted::default());
        while let Some(batch) = input.try_next().await? {
            unsorted.push(&batch, &layout)?;
            memory.resize(unsorted.bytes);
            if unsorted.bytes >= RUN_BYTES {
                runs.push(std::mem::take(&mut unsorted).sort(&spill, block_bytes)?);
            }
        }
        drop(input);
        runs.push(unsorted.sort(&spill, block_bytes)?);
        memory.resize(runs.len() * block_bytes);
        while let Some((folder, _)) = runs.iter().filter_map(|run| run.folders.front()).min().cloned() {
            for run in &mut runs {
                while let Some(rows) = run.take(&folder)? {
                    yield (folder.clone(), rows);
                }
            }
        }
    };
    stream.boxed()
}

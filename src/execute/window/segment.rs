//! Sorted rows, cut into segments that hold whole keys. A segment of many small keys is a few
//! batches in memory, while one with a large key goes on in a spill buffer.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanBufferBuilder, RecordBatch, make_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp::distinct;
use datafusion::common::scalar::copy_array_data;

use super::results::joined;
use crate::error::Result;
use crate::events::Job;
use crate::execute::batches::{BATCH_ROWS, bytes_of};
use crate::execute::{Block, SpillBuffer};
use crate::functions::ordering::comparable;
use crate::io::Task;
use crate::values::sizes::{check_bytes, sizer};

/// A segment ends with the key at which it has reached one of these sizes.
const SEGMENT_ROWS: usize = 4 * BATCH_ROWS;
const SEGMENT_BYTES: usize = 1 << 20;

pub(super) struct Segment {
    blocks: Vec<Block>,
    /// The row at which each block starts, and then the number of rows.
    starts: Vec<usize>,
    bytes: usize,
    spill: SpillBuffer,
    pub job: Job,
}

impl Segment {
    fn new(task: &Task) -> Self {
        let (spill, job) = (SpillBuffer::within_budget(task), task.job.clone());
        Self { blocks: Vec::new(), starts: vec![0], bytes: 0, spill, job }
    }

    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let is_small = self.bytes < 4 * SEGMENT_BYTES;
        self.bytes += bytes_of(&batch);
        self.starts.push(self.rows() + batch.num_rows());
        self.blocks.push(if is_small { Block::Memory(batch) } else { self.spill.put(batch)? });
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    pub fn rows_of(&self, block: usize) -> Range<usize> {
        self.starts[block]..self.starts[block + 1]
    }

    /// The last block stands in for the place after its end.
    pub fn block_at(&self, row: usize) -> usize {
        self.starts[..self.blocks.len()].partition_point(|start| *start <= row) - 1
    }

    /// The rows, cut where one block ends and the next starts.
    pub fn pieces(&self, rows: Range<usize>) -> Vec<Range<usize>> {
        let blocks = self.block_at(rows.start)..=self.block_at(rows.end);
        let pieces = blocks.map(|block| overlap(&self.rows_of(block), &rows));
        pieces.filter(|piece| !piece.is_empty()).collect()
    }

    pub fn batch(&self, block: usize) -> Result<RecordBatch> {
        self.job.check_cancelled()?;
        self.spill.get(&self.blocks[block])
    }
}

pub(super) fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// A complete segment, with a bit for each row that starts a key, or a group of peers.
pub(super) struct Keyed {
    pub segment: Arc<Segment>,
    pub key_starts: BooleanBuffer,
    pub peer_starts: BooleanBuffer,
}

pub(super) struct Segmenter {
    task: Task,
    partition: Changes,
    order: Changes,
    open: Segment,
    key_starts: BooleanBufferBuilder,
    peer_starts: BooleanBufferBuilder,
}

impl Segmenter {
    pub fn new(partition: &[usize], order: &[usize], task: Task) -> Self {
        Self {
            partition: Changes::new(partition),
            order: Changes::new(order),
            open: Segment::new(&task),
            key_starts: BooleanBufferBuilder::new(0),
            peer_starts: BooleanBufferBuilder::new(0),
            task,
        }
    }

    /// Takes the next rows, and gives the segment that they complete.
    pub fn push(&mut self, batch: RecordBatch) -> Result<Option<Keyed>> {
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(None);
        }
        let keys = self.partition.of(&batch)?;
        let peers = &self.order.of(&batch)? | &keys;
        let is_full = self.open.rows() + rows >= SEGMENT_ROWS
            || self.open.bytes + bytes_of(&batch) >= SEGMENT_BYTES;
        let append = |this: &mut Self, start: usize, end: usize| {
            this.key_starts.append_buffer(&keys.slice(start, end - start));
            this.peer_starts.append_buffer(&peers.slice(start, end - start));
            if start < end { this.open.push(batch.slice(start, end - start)) } else { Ok(()) }
        };
        let Some(cut) = keys.set_indices().last().filter(|_| is_full) else {
            return append(self, 0, rows).map(|()| None);
        };
        append(self, 0, cut)?;
        let complete = self.close();
        append(self, cut, rows)?;
        Ok(complete)
    }

    pub fn close(&mut self) -> Option<Keyed> {
        (self.open.rows() > 0).then(|| Keyed {
            segment: Arc::new(std::mem::replace(&mut self.open, Segment::new(&self.task))),
            key_starts: self.key_starts.finish(),
            peer_starts: self.peer_starts.finish(),
        })
    }
}

/// Finds the rows that differ from the one before in some columns, from batch to batch.
struct Changes {
    /// Each column's position, and its value in the last row so far.
    columns: Vec<(usize, Option<ArrayRef>)>,
}

impl Changes {
    fn new(positions: &[usize]) -> Self {
        Self { columns: positions.iter().map(|position| (*position, None)).collect() }
    }

    fn of(&mut self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        let pairs = batch.num_rows() - 1;
        let (mut first, mut others) = (false, BooleanBuffer::new_unset(pairs));
        for (position, last) in &mut self.columns {
            let values = comparable(batch.column(*position))?;
            if let Some(before) = last.replace(values.slice(pairs, 1)) {
                first |= distinct(&before, &values.slice(0, 1))?.value(0);
            }
            others = &others | distinct(&values.slice(0, pairs), &values.slice(1, pairs))?.values();
        }
        let mut changes = BooleanBufferBuilder::new(batch.num_rows());
        changes.append(first);
        changes.append_buffer(&others);
        Ok(changes.finish())
    }
}

/// Reads one column of a segment, by the numbers of its rows.
pub(super) struct Column {
    pub segment: Arc<Segment>,
    position: usize,
    /// The blocks that were read from disk last. A frame's two ends each move through a few.
    loaded: VecDeque<(usize, ArrayRef)>,
}

impl Column {
    pub fn new(segment: &Arc<Segment>, position: usize) -> Self {
        Self { segment: segment.clone(), position, loaded: VecDeque::new() }
    }

    pub fn block(&mut self, block: usize) -> Result<ArrayRef> {
        const KEPT_BLOCKS: usize = 6;
        if let Some((_, values)) = self.loaded.iter().find(|(number, _)| *number == block) {
            return Ok(values.clone());
        }
        let values = self.segment.batch(block)?.column(self.position).clone();
        if matches!(self.segment.blocks[block], Block::Memory(_)) {
            return Ok(values);
        }
        // The columns of a block from disk share one buffer, all of which this one would keep.
        let values = make_array(copy_array_data(&values.to_data()));
        self.loaded.truncate(KEPT_BLOCKS - 1);
        self.loaded.push_front((block, values.clone()));
        Ok(values)
    }

    pub fn read(&mut self, rows: Range<usize>) -> Result<ArrayRef> {
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        for piece in self.segment.pieces(rows.clone()) {
            let block = self.segment.block_at(piece.start);
            let offset = piece.start - self.segment.rows_of(block).start;
            let values = self.block(block)?.slice(offset, piece.len());
            bytes += sizer(&values)(0..piece.len());
            check_bytes(bytes)?;
            pieces.push(values);
        }
        if pieces.is_empty() {
            return Ok(self.block(self.segment.block_at(rows.start))?.slice(0, 0));
        }
        joined(&pieces)
    }

    /// The usual size of a value near this row.
    pub fn value_bytes(&mut self, row: usize) -> Result<usize> {
        let values = self.block(self.segment.block_at(row))?;
        Ok(sizer(&values)(0..values.len()).div_ceil(values.len()))
    }
}

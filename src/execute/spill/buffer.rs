//! Batches put aside for later: the first few in memory, the rest on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use arrow::array::RecordBatch;
use datafusion::execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::events::Scope;
use crate::execute::bytes_of;
use crate::io::Task;
use crate::portable::{batch_from_bytes, batch_to_bytes};
use crate::settings::LOCAL_DIR;

pub enum Block {
    Memory(RecordBatch),
    Disk { offset: u64, length: usize },
}

pub struct SpillBuffer {
    memory: MemoryReservation,
    room: usize,
    task: Task,
    /// It has no name, so even a killed process leaves nothing behind.
    file: Mutex<Option<File>>,
}

/// Slices of one array, and the columns of one message, share their memory. Arrow counts all of it
/// for each.
fn held_bytes(batch: &RecordBatch) -> usize {
    const COLUMN_BYTES: usize = 256;
    batch.get_array_memory_size().min(2 * bytes_of(batch) + COLUMN_BYTES * batch.num_columns())
}

impl SpillBuffer {
    /// For a step that streams, and so keeps little in memory whatever the budget is.
    pub fn new(task: &Task) -> Self {
        Self {
            memory: task.reserve("spill buffer"),
            room: task.buffer_bytes(),
            task: task.clone(),
            file: Mutex::new(None),
        }
    }

    /// For the rows of a join, an aggregate, a sort, a window or a cache, which stay in memory
    /// while the budget has room.
    pub fn within_budget(task: &Task) -> Self {
        // The other half is for what is made of these rows.
        Self { room: task.spare_bytes() / 2, ..Self::new(task) }
    }

    pub fn on_disk(task: &Task) -> Self {
        Self { room: 0, ..Self::new(task) }
    }

    pub fn put(&self, batch: RecordBatch) -> Result<Block> {
        let size = held_bytes(&batch);
        if self.memory.size() + size <= self.room && size <= self.task.spare_bytes() {
            self.memory.grow(size);
            return Ok(Block::Memory(batch));
        }
        let bytes = batch_to_bytes(&batch)?;
        let offset = self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| offset)
        })?;
        Scope::current().change(|clock| clock.measures.spilled += bytes.len() as u64);
        Ok(Block::Disk { offset, length: bytes.len() })
    }

    pub fn get(&self, block: &Block) -> Result<RecordBatch> {
        let (offset, mut bytes) = match block {
            Block::Memory(batch) => return Ok(batch.clone()),
            Block::Disk { offset, length } => (*offset, vec![0; *length]),
        };
        self.with_file(|file| {
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes))
        })?;
        batch_from_bytes(&bytes)
    }

    /// For a block that is read only once.
    pub fn take(&self, block: Block) -> Result<RecordBatch> {
        if let Block::Memory(batch) = &block {
            self.memory.shrink(held_bytes(batch));
        }
        self.get(&block)
    }

    fn with_file<T>(&self, access: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let dir = &self.task.resources.spill_dir;
        let outcome = match &mut *self.file.lock() {
            Some(file) => access(file),
            unopened => std::fs::create_dir_all(dir)
                .and_then(|()| tempfile::tempfile_in(dir))
                .and_then(|file| access(unopened.insert(file))),
        };
        let dir = dir.display();
        outcome.map_err(|error| {
            Error::External(format!("Cannot spill to {dir}: {error}. {LOCAL_DIR} sets the folder."))
        })
    }
}

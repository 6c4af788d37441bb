//! Batches put aside for later: the first few in memory, the rest on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use arrow::array::RecordBatch;
use datafusion::execution::memory_pool::MemoryReservation;
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::events::Scope;
use crate::io::Task;
use crate::portable::{batch_from_bytes, batch_to_bytes};
use crate::settings::LOCAL_DIR;

/// Past this, the operating system's page cache is the better place.
const MAX_IN_MEMORY: usize = 32 << 20;

pub enum Block {
    Memory(RecordBatch),
    Disk { offset: u64, length: usize },
}

pub struct SpillBuffer {
    memory: MemoryReservation,
    room: usize,
    dir: PathBuf,
    /// It has no name, so even a killed process leaves nothing behind.
    file: Mutex<Option<File>>,
}

impl SpillBuffer {
    pub fn new(task: &Task) -> Self {
        Self {
            memory: task.reserve("spill buffer"),
            room: MAX_IN_MEMORY.min(task.working_bytes()),
            dir: task.resources.spill_dir.clone(),
            file: Mutex::new(None),
        }
    }

    pub fn on_disk(task: &Task) -> Self {
        Self { room: 0, ..Self::new(task) }
    }

    pub fn put(&self, batch: RecordBatch) -> Result<Block> {
        let size = batch.get_array_memory_size();
        if self.memory.size() + size <= self.room && self.memory.try_grow(size).is_ok() {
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

    fn with_file<T>(&self, access: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T> {
        let outcome = match &mut *self.file.lock() {
            Some(file) => access(file),
            unopened => std::fs::create_dir_all(&self.dir)
                .and_then(|()| tempfile::tempfile_in(&self.dir))
                .and_then(|file| access(unopened.insert(file))),
        };
        let dir = self.dir.display();
        outcome.map_err(|error| {
            Error::External(format!("Cannot spill to {dir}: {error}. {LOCAL_DIR} sets the folder."))
        })
    }
}

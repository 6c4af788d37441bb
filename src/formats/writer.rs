//! A task's side of a write to files. Its receipt lists the files that it has staged, and a file
//! in no receipt is never seen.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use tokio_util::task::AbortOnDropHandle;

use super::partitions::by_folder;
use super::{Encoder, FileWrite, Format, Layout};
use crate::error::{Error, Result};
use crate::execute::{batch_bytes, bytes_of};
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Task};
use crate::storage::{Staged, Stager, Upload};

/// Rows are encoded and written in slices of about this size, which stay in a core's cache.
const SLICE_BYTES: usize = 256 << 10;
const SMALL_FILES_IN_FLIGHT: usize = 8;

pub struct FileWriter {
    pub format: Arc<dyn Format>,
    pub layout: Arc<Layout>,
    pub stager: Stager,
    pub max_rows_per_file: usize,
    pub write: FileWrite,
}

/// A file is staged once it has bytes to send, so that a small one can be stored in the background.
struct Outgoing {
    name: String,
    stager: Stager,
    upload: Option<Box<dyn Upload>>,
    bytes: Vec<u8>,
}

impl Outgoing {
    async fn send(&mut self) -> Result<Box<dyn Upload>> {
        let mut upload = match self.upload.take() {
            Some(upload) => upload,
            None => self.stager.stage(self.name.clone()).await?,
        };
        upload.write(&mut self.bytes).await?;
        Ok(upload)
    }
}

struct OpenFile {
    encoder: Box<dyn Encoder>,
    out: Outgoing,
    rows: usize,
}

impl OpenFile {
    async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.encode(batch, &mut self.out.bytes)?;
        self.rows += batch.num_rows();
        if self.out.bytes.len() >= SLICE_BYTES / 2 {
            self.out.upload = Some(self.out.send().await?);
        }
        Ok(())
    }

    fn buffered(&self) -> usize {
        let sending = self.out.upload.as_ref().map_or(0, |upload| upload.buffered());
        self.out.bytes.capacity() + self.encoder.buffered() + sending
    }
}

/// The files that have all their rows. A small one costs round trips rather than bytes, so several
/// are stored at once.
#[derive(Default)]
struct Finished {
    storing: VecDeque<AbortOnDropHandle<Result<Staged>>>,
    staged: Vec<Staged>,
}

impl Finished {
    fn len(&self) -> usize {
        self.storing.len() + self.staged.len()
    }

    async fn add(&mut self, OpenFile { encoder, mut out, .. }: OpenFile) -> Result<()> {
        encoder.finish(&mut out.bytes)?;
        let is_small = out.upload.is_none() && out.bytes.len() <= SLICE_BYTES;
        let store = async move { out.send().await?.finish().await };
        self.storing.push_back(AbortOnDropHandle::new(tokio::spawn(store)));
        self.wait_until_storing(if is_small { SMALL_FILES_IN_FLIGHT } else { 0 }).await
    }

    async fn wait_until_storing(&mut self, at_most: usize) -> Result<()> {
        while self.storing.len() > at_most
            && let Some(oldest) = self.storing.pop_front()
        {
            self.staged.push(oldest.await??);
        }
        Ok(())
    }
}

impl FileWriter {
    fn open(&self, folder: &str, partition: usize, number: usize) -> Result<OpenFile> {
        let (id, extension) = (&self.stager.id, self.format.extension());
        let link = if self.layout.is_partitioned() { '.' } else { '-' };
        let name = match self.format.has_hadoop_names() && number == 0 {
            true => format!("{folder}part-{partition:05}{extension}"),
            false => format!("{folder}part-{partition:05}-{id}{link}c{number:03}{extension}"),
        };
        let out = Outgoing { name, stager: self.stager.clone(), upload: None, bytes: Vec::new() };
        Ok(OpenFile { encoder: self.format.clone().encoder()?, out, rows: 0 })
    }
}

#[async_trait]
impl PartitionWriter for FileWriter {
    async fn write(&self, partition: usize, batches: Batches, task: &Task) -> Result<Receipt> {
        let memory = task.reserve("file sink");
        let mut batches = by_folder(batches, self.layout.clone(), task.clone());
        let (mut finished, mut current) = (Finished::default(), None::<OpenFile>);
        // The folder being written, and how many files were finished before it.
        let (mut folder, mut earlier) = (Arc::from(""), 0);
        while let Some((destination, batch)) = batches.try_next().await? {
            if destination != folder {
                if let Some(file) = current.take() {
                    finished.add(file).await?;
                }
                (folder, earlier) = (destination, finished.len());
            }
            let slice_bytes = batch_bytes(SLICE_BYTES, batch.num_columns());
            let slice_rows = (slice_bytes * batch.num_rows() / bytes_of(&batch).max(1)).max(1);
            let mut done = 0;
            while done < batch.num_rows() {
                let mut file = match current.take() {
                    Some(file) => file,
                    None => self.open(&folder, partition, finished.len() - earlier)?,
                };
                let rows =
                    slice_rows.min(batch.num_rows() - done).min(self.max_rows_per_file - file.rows);
                file.write(&batch.slice(done, rows)).await?;
                done += rows;
                memory.resize(file.buffered());
                match file.rows == self.max_rows_per_file {
                    true => finished.add(file).await?,
                    false => current = Some(file),
                }
            }
        }
        // As in Spark, only the first partition writes a file with no rows, to carry the schema.
        if (partition == 0 || self.format.has_hadoop_names())
            && finished.len() == 0
            && current.is_none()
            && !self.layout.is_partitioned()
        {
            current = Some(self.open("", partition, 0)?);
        }
        if let Some(file) = current {
            finished.add(file).await?;
        }
        finished.wait_until_storing(0).await?;
        serde_json::to_vec(&finished.staged).map_err(Error::internal)
    }

    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        self.write.recipe(&self.stager)
    }
}

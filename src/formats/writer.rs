//! A task's side of a write to files. Its receipt accounts for the files that it has written, and a
//! file in no receipt is never seen.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::partitions::by_folder;
use super::{Encoder, FileSummary, FileWrite, Format, Layout};
use crate::error::Result;
use crate::execute::{batch_bytes, bytes_of};
use crate::io::{Batches, PartitionWriter, Receipt, Recipe, Task};
use crate::portable::to_bytes;
use crate::storage::{Stager, Upload, Written};

/// Rows are encoded and written in slices of about this size, which stay in a core's cache.
const SLICE_BYTES: usize = 256 << 10;

pub struct FileWriter {
    pub format: Arc<dyn Format>,
    pub layout: Arc<Layout>,
    pub stager: Stager,
    pub max_rows_per_file: usize,
    pub write: FileWrite,
}

/// What a task has written, with a summary of each file if they are for a log.
#[derive(Default, Serialize, Deserialize)]
pub struct FileReceipt {
    pub written: Written,
    pub summaries: Vec<FileSummary>,
}

/// A file is staged once it is known not to be small, since small ones are staged in groups.
struct Outgoing {
    name: String,
    stager: Stager,
    upload: Option<Box<dyn Upload>>,
    bytes: Vec<u8>,
    /// How many bytes went before those.
    sent: u64,
}

impl Outgoing {
    fn is_small(&self) -> bool {
        self.upload.is_none() && self.bytes.len() <= self.stager.small_bytes()
    }

    async fn send(&mut self) -> Result<Box<dyn Upload>> {
        let mut upload = match self.upload.take() {
            Some(upload) => upload,
            None => self.stager.stage(self.name.clone()).await?,
        };
        self.sent += self.bytes.len() as u64;
        upload.write(&mut self.bytes).await?;
        Ok(upload)
    }
}

struct OpenFile {
    encoder: Box<dyn Encoder>,
    out: Outgoing,
    rows: usize,
    is_logged: bool,
}

impl OpenFile {
    async fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.encode(batch, &mut self.out.bytes)?;
        self.rows += batch.num_rows();
        if self.out.bytes.len() >= SLICE_BYTES / 2 && !self.out.is_small() {
            self.out.upload = Some(self.out.send().await?);
        }
        Ok(())
    }

    fn buffered(&self) -> usize {
        let sending = self.out.upload.as_ref().map_or(0, |upload| upload.buffered());
        self.out.bytes.capacity() + self.encoder.buffered() + sending
    }

    async fn finish(self, FileReceipt { written, summaries }: &mut FileReceipt) -> Result<()> {
        let Self { mut encoder, mut out, rows, is_logged } = self;
        let leaves = is_logged.then(|| encoder.summarize(&mut out.bytes)).transpose()?;
        encoder.finish(&mut out.bytes)?;
        summaries.extend(leaves.map(|leaves| FileSummary {
            name: out.name.clone(),
            bytes: out.sent + out.bytes.len() as u64,
            rows: rows as u64,
            leaves,
        }));
        if out.is_small() {
            let Outgoing { name, stager, bytes, .. } = out;
            return stager.stage_small(name, bytes, written).await;
        }
        written.add(out.send().await?.finish().await?);
        Ok(())
    }
}

impl FileWriter {
    fn open(
        &self,
        stager: &Stager,
        folder: &str,
        partition: usize,
        number: usize,
    ) -> Result<OpenFile> {
        let (id, extension) = (&stager.id, self.format.extension());
        let (folder, bucket) = folder.split_at(folder.rfind('/').map_or(0, |slash| slash + 1));
        let link = if self.layout.is_partitioned() { '.' } else { '-' };
        let name = match self.format.has_hadoop_names() && number == 0 {
            true => format!("{folder}part-{partition:05}{extension}"),
            false => {
                format!("{folder}part-{partition:05}-{id}{bucket}{link}c{number:03}{extension}")
            }
        };
        let out =
            Outgoing { name, stager: stager.clone(), upload: None, bytes: Vec::new(), sent: 0 };
        let (encoder, is_logged) = (self.format.clone().encoder()?, self.write.is_logged);
        Ok(OpenFile { encoder, out, rows: 0, is_logged })
    }
}

#[async_trait]
impl PartitionWriter for FileWriter {
    async fn write(&self, partition: usize, batches: Batches, task: &Task) -> Result<Receipt> {
        let memory = task.reserve("file sink");
        let mut batches = by_folder(batches, self.layout.clone(), task.clone());
        let stager = self.stager.for_task();
        let (mut receipt, mut current) = (FileReceipt::default(), None::<OpenFile>);
        // The folder being written, and how many files were finished before it.
        let (mut folder, mut earlier) = (Arc::from(""), 0);
        while let Some((destination, batch)) = batches.try_next().await? {
            if destination != folder {
                if let Some(file) = current.take() {
                    file.finish(&mut receipt).await?;
                }
                (folder, earlier) = (destination, receipt.written.files());
            }
            let slice_bytes = batch_bytes(SLICE_BYTES, batch.num_columns());
            let slice_rows = (slice_bytes * batch.num_rows() / bytes_of(&batch).max(1)).max(1);
            let mut done = 0;
            while done < batch.num_rows() {
                let mut file = match current.take() {
                    Some(file) => file,
                    None => {
                        self.open(&stager, &folder, partition, receipt.written.files() - earlier)?
                    }
                };
                let rows =
                    slice_rows.min(batch.num_rows() - done).min(self.max_rows_per_file - file.rows);
                file.write(&batch.slice(done, rows)).await?;
                done += rows;
                memory.resize(file.buffered());
                match file.rows == self.max_rows_per_file {
                    true => file.finish(&mut receipt).await?,
                    false => current = Some(file),
                }
            }
        }
        // As in Spark, only the first partition writes a file with no rows, to carry the schema.
        if (partition == 0 || self.format.has_hadoop_names())
            && receipt.written.files() == 0
            && !self.write.is_logged
            && current.is_none()
            && !self.layout.is_partitioned()
        {
            current = Some(self.open(&stager, "", partition, 0)?);
        }
        if let Some(file) = current {
            file.finish(&mut receipt).await?;
        }
        to_bytes(&FileReceipt { written: stager.end_task(receipt.written).await?, ..receipt })
    }

    fn recipe(&self) -> Result<Recipe<dyn PartitionWriter>> {
        self.write.recipe(&self.stager)
    }
}

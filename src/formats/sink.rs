//! The driver's side of a write to a folder of files.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::writer::FileReceipt;
use super::{FileSummary, FileWrite};
use crate::error::{Error, Result};
use crate::events::Job;
use crate::io::{PartitionWriter, Receipt, Sink, Task};
use crate::plan::{Field, SaveMode};
use crate::portable::from_bytes;
use crate::storage::{Output, Scope, Written};

pub struct FileSink {
    write: FileWrite,
    extension: String,
    /// `None` once the write is committed or aborted.
    output: Option<Output>,
    /// Those that got files, once it is committed.
    pub folders: BTreeSet<String>,
    /// The files themselves, if they are for a log.
    pub summaries: Vec<FileSummary>,
}

impl FileSink {
    /// Takes the folder's lease. `scope` is what an overwrite replaces. `None` if the mode is
    /// `ignore` and the folder exists. It watches for Ctrl-C itself, and must not be dropped.
    pub async fn open(
        write: FileWrite,
        mode: SaveMode,
        scope: Scope,
        job: &Job,
    ) -> Result<Option<Self>> {
        // Bad options fail before the folder is touched.
        let extension = write.check()?.extension();
        let FileWrite { options, settings, .. } = &write;
        let path = options.get("path").ok_or_else(|| Error::argument("A write needs a path."))?;
        let hadoop = settings.hadoop(options);
        let Some(output) = Output::begin(path, mode, scope, write.is_logged, &hadoop, job).await?
        else {
            return Ok(None);
        };
        let (folders, summaries) = Default::default();
        Ok(Some(Self { write, extension, output: Some(output), folders, summaries }))
    }
}

fn ended() -> Error {
    Error::internal("a write went on after its end")
}

#[async_trait]
impl Sink for FileSink {
    fn is_staged(&self) -> bool {
        true
    }

    fn commits_in_turn(&self) -> bool {
        true
    }

    async fn prepare(&mut self, fields: &[Field], task: &Task) -> Result<Arc<dyn PartitionWriter>> {
        let stager = self.output.as_mut().ok_or_else(ended)?.attempt(task.resources.concurrency);
        let mut write = self.write.clone();
        // A log's files have its own names for the columns.
        if !write.is_logged {
            write.fields = fields.to_vec();
        } else if fields.len() != write.fields.len() {
            return Err(Error::DataLoss("The rows have gained a column meanwhile.".to_owned()));
        }
        Ok(Arc::new(write.writer(stager)?))
    }

    async fn commit(&mut self, receipts: Vec<Receipt>, _: &Task) -> Result<()> {
        let mut written = Written::default();
        for receipt in receipts {
            let receipt: FileReceipt = from_bytes(&receipt)?;
            written.join(receipt.written);
            self.summaries.extend(receipt.summaries);
        }
        let output = self.output.take().ok_or_else(ended)?;
        if self.write.is_logged {
            return output.publish(written).await;
        }
        self.folders = output.commit(written).await?;
        Ok(())
    }

    async fn abort(&mut self) {
        if let Some(output) = self.output.take() {
            output.abort().await;
        }
    }

    async fn start_over(&mut self) -> Result<()> {
        self.output.as_ref().ok_or_else(ended)?.discard_attempt().await
    }
}

impl fmt::Display for FileSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.extension)
    }
}

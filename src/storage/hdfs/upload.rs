//! Writing one file.
//!
//! The library's writer cannot go on after a request to the NameNode has failed. A small file is
//! then written again from memory. A large one makes sure that a NameNode is active just before it
//! needs one, and so waits a failover out. If one still falls in between, the action runs again.

use std::sync::Arc;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;

use super::errors::{self, Cause};
use super::service::Service;
use crate::error::{Error, Result};
use crate::storage::file_system::partial_path;

/// A file's bytes are kept until it has this many.
const REPLAY_BYTES: u64 = 4 << 20;
/// The most that the library holds of one file: two queues of 100 packets.
const PIPELINE_BYTES: u64 = 200 * (64 << 10);

pub struct HdfsFile {
    service: Arc<Service>,
    path: String,
    writer: Writer,
    written: u64,
    stage: Stage,
}

enum Stage {
    Small(Vec<Bytes>),
    Large { block_size: u64 },
}

/// Unless it is closed, the library's writer keeps its connection to a DataNode for ever.
struct Writer(Option<FileWriter>);

impl Writer {
    /// Writes the bytes, or with none closes the file.
    async fn send(&mut self, bytes: Option<Bytes>) -> hdfs_native::Result<()> {
        match (&mut self.0, bytes) {
            (Some(writer), Some(bytes)) => writer.write(bytes).await.map(drop),
            (Some(writer), None) => writer.close().await.map(|()| self.0 = None),
            (None, _) => Err(HdfsError::InternalError("the file is closed".to_owned())),
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((mut writer, runtime)) =
            self.0.take().zip(tokio::runtime::Handle::try_current().ok())
        {
            runtime.spawn(async move { writer.close().await });
        }
    }
}

/// Creates the file, whose folder must exist, and sends it these steps.
async fn start(service: &Service, path: &str, steps: &[Option<Bytes>]) -> Result<Writer> {
    let started = service.call(|client| async move {
        let mut writer = Writer(Some(client.create(path, &service.config.new_file).await?));
        for step in steps {
            writer.send(step.clone()).await?;
        }
        Ok(writer)
    });
    started.await.map_err(|error| service.failure("write to", path, &error))
}

/// Writes a small file in place.
pub async fn put(service: &Service, path: &str, content: Bytes) -> Result<()> {
    start(service, path, &[Some(content), None]).await.map(drop)
}

/// Has `write` make a hidden file, and gives that its name once it is whole.
pub async fn atomically<F: Future<Output = Result<()>>>(
    service: &Service,
    path: &str,
    write: impl FnOnce(String) -> F,
) -> Result<()> {
    let partial = partial_path(path);
    let outcome = async {
        write(partial.clone()).await?;
        let removed = || Error::External(format!("{} was removed.", service.url(&partial)));
        service.rename(&partial, path).await?.then_some(()).ok_or_else(removed)
    }
    .await;
    if outcome.is_err() {
        let _ = service.in_time(service.client().delete(&partial, false)).await;
    }
    outcome
}

impl HdfsFile {
    pub async fn create(service: Arc<Service>, path: String) -> Result<Self> {
        let writer = start(&service, &path, &[]).await?;
        Ok(Self { service, path, writer, written: 0, stage: Stage::Small(Vec::new()) })
    }

    pub async fn write(&mut self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            let room = match self.stage {
                Stage::Small(_) if self.written < REPLAY_BYTES => REPLAY_BYTES - self.written,
                Stage::Small(_) => {
                    self.stage = Stage::Large { block_size: self.wait_for_name_node().await? };
                    continue;
                }
                Stage::Large { block_size } => {
                    if self.written.is_multiple_of(block_size) {
                        self.wait_for_name_node().await?;
                    }
                    block_size - self.written % block_size
                }
            };
            let piece = bytes.split_to(bytes.len().min(room as usize));
            self.written += piece.len() as u64;
            self.send(Some(piece)).await?;
        }
        Ok(())
    }

    pub fn buffered(&self) -> usize {
        match self.stage {
            Stage::Small(_) => 2 * self.written as usize,
            Stage::Large { .. } => self.written.min(PIPELINE_BYTES) as usize,
        }
    }

    pub async fn close(mut self) -> Result<()> {
        if let Stage::Large { .. } = self.stage {
            self.wait_for_name_node().await?;
        }
        self.send(None).await
    }

    /// Returns the file's block size.
    async fn wait_for_name_node(&self) -> Result<u64> {
        let status = self.service.status(&self.path).await?;
        status.and_then(|status| status.blocksize).filter(|size| *size > 0).ok_or_else(|| {
            let url = self.service.url(&self.path);
            Error::External(format!("{url} was removed while it was being written."))
        })
    }

    async fn send(&mut self, step: Option<Bytes>) -> Result<()> {
        let Self { service, path, writer, stage, .. } = self;
        if let Stage::Small(sent) = stage {
            sent.extend(step.clone());
        }
        let closes = step.is_none();
        let Err(error) = service.in_time(writer.send(step)).await else {
            return Ok(());
        };
        let failure = service.failure("write to", path, &error);
        match stage {
            _ if errors::cause(&error) == Cause::Final => Err(failure),
            Stage::Large { .. } => Err(Error::Restart(failure.to_string())),
            Stage::Small(sent) => {
                let steps: Vec<_> =
                    sent.iter().cloned().map(Some).chain(closes.then_some(None)).collect();
                start(service, path, &steps).await.map(|fresh| *writer = fresh)
            }
        }
    }
}

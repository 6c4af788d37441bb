//! One attempt at one partition in a worker.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use tokio::io::BufReader;
use tokio::net::unix::OwnedWriteHalf;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::error::{Class, Error, Result};
use crate::events::Event;
use crate::execute::SpillBuffer;
use crate::execute::spill::Block;
use crate::io::Task;
use crate::plan::PythonFunction;
use crate::workers::{Message, Tag};

const IDLE_WORKERS_PER_CORE: usize = 4;

/// Why an attempt ended early.
pub enum Stop {
    /// The worker's process ended, in this way.
    Died(String),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Attempted<T> = BoxStream<'static, Result<T, Stop>>;
pub type Input = BoxStream<'static, Result<Message>>;

pub struct Attempt {
    /// The operator's number, under which its accumulators count once.
    pub operator: u64,
    pub partition: usize,
    pub number: usize,
    pub task: Task,
}

impl Attempt {
    /// The worker's `Data` and `Taken` messages.
    pub fn converse(
        self,
        functions: Vec<Arc<PythonFunction>>,
        mut input: Input,
    ) -> Attempted<Message> {
        let stream = async_stream::try_stream! {
            // No worker is held while earlier stages run.
            let first = input.try_next().await?;
            let rest = if first.is_some() { input } else { futures::stream::empty().boxed() };
            let opening = self.opening(&functions).into_iter().chain(first).map(Ok);
            let resources = &self.task.resources;
            let mut worker = resources.workers.lease()?;
            let (reader, writer) = worker.connect()?.into_split();
            let mut reader = BufReader::new(reader);
            let mut feeder = Feeder::start(writer, futures::stream::iter(opening).chain(rest).boxed());
            let mut spilled = Spilled { spill: SpillBuffer::new(&self.task), blocks: Vec::new() };
            loop {
                let Ok(message) = Message::read(&mut reader).await else {
                    let how = worker.end();
                    // A failed input hangs up on the worker.
                    feeder.finish().await?;
                    Err(Stop::Died(how))?;
                    return;
                };
                match message.tag {
                    Tag::Progress => self.advance(message.numbers),
                    Tag::Spill => spilled.put(&message.bytes)?,
                    Tag::Fetch => {
                        let block = spilled.get(message.numbers[0] as usize)?;
                        // If the worker has gone, the next read shows it.
                        let _ = block.write(feeder.finish().await?).await;
                    }
                    Tag::Failed => {
                        let traceback = String::from_utf8_lossy(&message.bytes);
                        Err(Class::Python.error("PYTHON_EXCEPTION", traceback))?;
                    }
                    Tag::Done => {
                        feeder.finish().await?;
                        feeder.keep_open();
                        self.accumulate(&message.bytes);
                        resources.workers.release(worker, IDLE_WORKERS_PER_CORE * resources.concurrency);
                        return;
                    }
                    _ => yield message,
                }
            }
        };
        stream.boxed()
    }

    fn opening(&self, functions: &[Arc<PythonFunction>]) -> Vec<Message> {
        let copies = self.task.resources.workers.setup().and_then(|it| it.broadcasts_dir.clone());
        let broadcasts = functions.iter().flat_map(|function| &function.broadcasts).map(|each| {
            let copy = copies.as_ref().map(|folder| folder.join(each.id.to_string()));
            (each.id, copy.as_ref().unwrap_or(&each.path).to_string_lossy().into_owned())
        });
        let files = functions.iter().flat_map(|function| &function.files);
        let importable = files.filter(|file| file.is_importable);
        let task = json!({
            "stage": self.operator,
            "partition": self.partition,
            "attempt": self.number,
            "zones": functions.iter().map(|function| &function.batching.zone).collect::<Vec<_>>(),
            "broadcasts": broadcasts.collect::<Vec<_>>(),
            "importable": importable.map(|file| file.path.to_string_lossy()).collect::<Vec<_>>(),
        });
        let pickles =
            functions.iter().map(|each| Message::new(Tag::Function, each.pickled.clone()));
        std::iter::once(Message::new(Tag::Start, task.to_string())).chain(pickles).collect()
    }

    fn advance(&self, [units, expected]: [u64; 2]) {
        if self.number == 0 {
            self.task.job.report(Event::Expected(expected));
            self.task.job.report(Event::Advanced { units, bytes: 0 });
        }
    }

    fn accumulate(&self, updates: &[u8]) {
        if !updates.is_empty() {
            let Self { operator, partition, .. } = *self;
            self.task.job.report(Event::Accumulated {
                operator,
                partition,
                updates: updates.to_vec(),
            });
        }
    }
}

/// Writes to a worker while its answers are being read.
struct Feeder {
    running: Option<AbortOnDropHandle<Result<OwnedWriteHalf>>>,
    writer: Option<OwnedWriteHalf>,
    enough: CancellationToken,
}

impl Feeder {
    fn start(mut writer: OwnedWriteHalf, mut input: Input) -> Self {
        let enough = CancellationToken::new();
        let is_enough = enough.clone();
        let feed = async move {
            while let Some(Some(message)) = is_enough.run_until_cancelled(input.next()).await {
                if message?.write(&mut writer).await.is_err() {
                    break;
                }
            }
            let _ = Message::new(Tag::End, Vec::new()).write(&mut writer).await;
            Ok(writer)
        };
        Self { running: Some(AbortOnDropHandle::new(tokio::spawn(feed))), writer: None, enough }
    }

    /// Ends the input, of which the worker may have wanted only a part.
    async fn finish(&mut self) -> Result<&mut OwnedWriteHalf> {
        self.enough.cancel();
        if let Some(running) = self.running.take() {
            self.writer = Some(running.await??);
        }
        self.writer.as_mut().ok_or_else(|| Error::internal("a worker's input failed twice"))
    }

    /// Dropping the writer would hang up on the worker.
    fn keep_open(self) {
        self.writer.into_iter().for_each(OwnedWriteHalf::forget);
    }
}

/// What a worker has put aside while it groups or sorts more than it may hold.
struct Spilled {
    spill: SpillBuffer,
    blocks: Vec<Block>,
}

impl Spilled {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let column: ArrayRef = Arc::new(BinaryArray::from_vec(vec![bytes]));
        self.blocks.push(self.spill.put(RecordBatch::try_from_iter([("block", column)])?)?);
        Ok(())
    }

    fn get(&self, number: usize) -> Result<Message> {
        let block = self.blocks.get(number).ok_or_else(|| Error::internal("an unknown block"))?;
        let bytes = self.spill.get(block)?.column(0).as_binary::<i32>().value(0).to_vec();
        Ok(Message::new(Tag::Spill, bytes))
    }
}

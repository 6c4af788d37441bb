//! A partition whose worker dies runs again in another.

use std::hash::Hasher;

use arrow::array::{ArrayData, RecordBatch};
use futures::StreamExt;
use twox_hash::XxHash64;

use super::conversation::{Attempt, Attempted, Stop};
use crate::error::Error;
use crate::io::{Batches, Task};

const ATTEMPTS: usize = 4;

/// Batches that have already left are skipped, once they prove to be the same again. If they are
/// not, only a rerun of the whole job gives each row once.
pub fn with_reruns(
    operator: u64,
    partition: usize,
    task: Task,
    run: impl Fn(Attempt) -> Attempted<RecordBatch> + Send + 'static,
) -> Batches {
    let stream = async_stream::try_stream! {
        let (mut given, mut given_digest, mut death) = (0, 0, String::new());
        for number in 0..ATTEMPTS {
            let mut batches = run(Attempt { operator, partition, number, task: task.clone() });
            let (mut seen, mut digest) = (0, XxHash64::default());
            loop {
                match batches.next().await {
                    Some(Ok(batch)) => {
                        batch.columns().iter().for_each(|column| absorb(&mut digest, &column.to_data()));
                        seen += 1;
                        if seen > given {
                            (given, given_digest) = (seen, digest.finish());
                            yield batch;
                        } else if seen == given && digest.finish() != given_digest {
                            Err(diverged(partition, &death))?;
                        }
                    }
                    None if seen < given => Err(diverged(partition, &death))?,
                    None => return,
                    Some(Err(Stop::Failed(error))) => Err(error)?,
                    Some(Err(Stop::Died(how))) => {
                        death = how;
                        break;
                    }
                }
            }
        }
        Err(Error::External(format!(
            "The Python worker for partition {partition} died {ATTEMPTS} times ({death}). The \
             system kills a worker that runs out of memory, and a crash in an extension module \
             ends one. Anything that it printed is on stderr."
        )))?;
    };
    stream.boxed()
}

fn diverged(partition: usize, death: &str) -> Error {
    Error::Restart(format!(
        "The Python worker for partition {partition} died ({death}) after some of its results had \
         been used, and the function gave others when it ran again."
    ))
}

fn absorb(digest: &mut XxHash64, data: &ArrayData) {
    digest.write_usize(data.len());
    let nulls = data.nulls().map(|nulls| nulls.buffer());
    data.buffers().iter().chain(nulls).for_each(|buffer| digest.write(buffer));
    data.child_data().iter().for_each(|child| absorb(digest, child));
}

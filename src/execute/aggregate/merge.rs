//! The second half: it merges the partial results of some keys. If those outgrow memory, it divides
//! them by key on disk, and merges each part by itself.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::pass::{Groups, Pass};
use crate::events::give_way;
use crate::execute::batches::columns_at;
use crate::execute::spill::{Assign, SpillBuffer, divided};
use crate::functions::group_table::parts_of;
use crate::io::{Batches, Task};

const PARTS: usize = 32;
/// What is still too large after so many divisions is a few huge groups.
const MOST_DIVISIONS: u64 = 4;

pub fn merged(pass: Arc<Pass>, batches: Batches, task: Task) -> Batches {
    merged_part(pass, batches, task, 0)
}

fn merged_part(pass: Arc<Pass>, mut batches: Batches, task: Task, divisions: u64) -> Batches {
    let stream = async_stream::try_stream! {
        let (mut groups, mut overflows) = (Groups::new(pass.clone(), &task)?, false);
        while !overflows {
            let Some(batch) = batches.try_next().await? else { break };
            groups.add(&batch)?;
            overflows = groups.len() > 1 && divisions < MOST_DIVISIONS && groups.is_full(&task);
        }
        let mut results = stream::iter(groups.drain()?).boxed();
        if overflows {
            results = part_by_part(pass, results.chain(batches).boxed(), task, divisions + 1);
        }
        while let Some(batch) = results.try_next().await? {
            yield batch;
        }
    };
    stream.boxed()
}

fn part_by_part(pass: Arc<Pass>, batches: Batches, task: Task, divisions: u64) -> Batches {
    let keys = pass.keys.clone();
    let assign: Assign = Arc::new(move |batch, _, _| {
        parts_of(&columns_at(batch, &keys), batch.num_rows(), PARTS, divisions)
    });
    let stream = async_stream::try_stream! {
        let spill = Arc::new(SpillBuffer::on_disk(&task));
        let mut parts: Vec<_> = (0..PARTS).map(|_| Vec::new()).collect();
        let mut pieces = divided(batches, 0, PARTS, assign, task.clone());
        while let Some((part, batch)) = pieces.try_next().await? {
            parts[part].push(spill.put(batch)?);
            give_way().await;
        }
        drop(pieces);
        for blocks in parts {
            let spill = spill.clone();
            let part = stream::iter(blocks).then(move |block| {
                let batch = spill.get(&block);
                async move {
                    give_way().await;
                    batch
                }
            });
            let mut results = merged_part(pass.clone(), part.boxed(), task.clone(), divisions);
            while let Some(batch) = results.try_next().await? {
                yield batch;
            }
        }
    };
    stream.boxed()
}

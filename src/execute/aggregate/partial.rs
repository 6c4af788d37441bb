//! The first half: each partition aggregates its own rows, for as long as that makes them fewer.
//! A key may come out several times, in the order of its rows.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::pass::{Groups, Pass};
use crate::io::{Batches, Task};

/// After so many rows, it is first judged whether grouping them pays.
const FIRST_TRIAL_ROWS: usize = 1 << 16;
/// Each trial is so many times longer than the last, since keys may repeat only from afar. Twice
/// as many rows pass ungrouped before it.
const TRIAL_GROWTH: usize = 8;

fn reduces_little(rows: usize, groups: usize) -> bool {
    groups > rows / 8 * 7
}

pub fn partial(pass: Arc<Pass>, mut batches: Batches, task: Task) -> Batches {
    let stream = async_stream::try_stream! {
        let mut groups = Groups::new(pass, &task)?;
        let (mut trial_rows, mut grouped, mut to_pass) = (FIRST_TRIAL_ROWS, 0, 0usize);
        while let Some(batch) = batches.try_next().await? {
            if to_pass > 0 {
                to_pass = to_pass.saturating_sub(batch.num_rows());
                yield groups.one_for_each(&batch)?;
                continue;
            }
            groups.add(&batch)?;
            grouped += batch.num_rows();
            let is_full = groups.is_full(&task);
            let is_judged = grouped >= trial_rows || (is_full && groups.len() > 1);
            if is_judged && reduces_little(grouped, groups.len()) {
                trial_rows = grouped.saturating_mul(TRIAL_GROWTH);
                to_pass = trial_rows.saturating_mul(2);
            }
            if is_full || to_pass > 0 {
                grouped = 0;
                for batch in groups.drain()? {
                    yield batch?;
                }
            }
        }
        for batch in groups.drain()? {
            yield batch?;
        }
    };
    stream.boxed()
}

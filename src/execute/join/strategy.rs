//! Which side is built, and how the other is read.
//!
//! Every choice follows from the sizes of the inputs, never from timing, so that a script gives its
//! rows in the same order on each run.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::read_ahead::ReadAhead;
use super::spec::{Side, Spec};
use super::spilled::Spilled;
use super::table::{Role, Table};
use crate::error::Result;
use crate::execute::Plan;
use crate::execute::spill::{SMALL_BYTES, Size};
use crate::io::{Batches, KeyFilter, KeyFilters, Task};
use crate::values::sizes::MAX_LENGTH;

/// A right side of this many rows is always built, so that small joins keep the left side's order.
const SMALL_ROWS: usize = 1 << 16;
/// Bounds the size of the side that is read first, as if its rows were no wider than this.
const WIDE_ROW_BYTES: usize = 512;
/// The left side is built only if it is this many times smaller, since that gives up its order.
const SWAP_FACTOR: usize = 2;
/// Under hundreds of joins, one more filter costs more than it saves.
const MOST_FILTERS: usize = 256;

pub enum Strategy {
    /// The build side has no rows, and so the join has none.
    Empty,
    /// The probe side's partitions stream past the table.
    Streamed {
        table: Arc<Table>,
        probe: Arc<ReadAhead>,
    },
    /// The same, and then come the table's rows that nothing matched.
    Preserved {
        table: Arc<Table>,
        joined: Arc<ReadAhead>,
    },
    /// The probe side has been read, and has marked the table's rows.
    Marked(Arc<Table>),
    Spilled(Arc<Spilled>),
}

/// The memory for one table. It is a power of two, so that what else happens to be held seldom
/// changes it, and small enough for Arrow's 32-bit offsets.
pub fn table_room(task: &Task) -> usize {
    let room = (task.spare_bytes() / 2).max(task.buffer_bytes() / 2);
    (1usize << room.ilog2()).min(MAX_LENGTH)
}

impl Strategy {
    pub async fn choose(spec: &Arc<Spec>, plans: [Plan; 2], room: usize) -> Result<Self> {
        let task = &spec.task;
        let inputs = plans.clone().map(|plan| ReadAhead::of(plan, task));
        let Some(build) = smaller_side(&inputs, spec.estimated_rows, room).await? else {
            return Ok(Self::Spilled(Spilled::new(spec, inputs, room).await?));
        };
        let batches = inputs[build].clone().into_batches().await?;
        let table = Table::new(spec, build, Role::of(spec, build), batches).await?;
        let mut probe = inputs[build.other()].clone();
        if !spec.keeps_unmatched(build.other()) {
            if table.rows.num_rows() == 0 {
                return Ok(Self::Empty);
            }
            if probe.is_untouched().await {
                probe = ReadAhead::of(with_key_filters(&plans[build.other()], &table), task);
            }
        }
        let (partitions, probed) = (probe.partitions(), table.clone());
        if table.marks.is_none() {
            return Ok(Self::Streamed { table, probe });
        }
        let join = move |partition| probed.clone().probe(probe.take(partition));
        if table.role == Role::MarkBuild {
            task.for_each(0..partitions, |partition| join(partition).try_collect::<Vec<_>>())
                .await?;
            return Ok(Self::Marked(table));
        }
        Ok(Self::Preserved { table, joined: ReadAhead::new(partitions, join, task) })
    }

    /// One of the join's `count` partitions.
    pub fn read(&self, partition: usize, count: usize) -> Batches {
        let own = |inputs: usize| stream::iter((partition..inputs).step_by(count));
        match self {
            Self::Empty => stream::empty().boxed(),
            Self::Streamed { table, probe } => {
                let probe = probe.clone();
                let batches = own(probe.partitions()).flat_map(move |input| probe.take(input));
                table.clone().probe(batches.boxed())
            }
            Self::Preserved { table, joined } => {
                let (table, joined, shared) = (table.clone(), joined.clone(), joined.clone());
                let pairs = own(joined.partitions()).flat_map(move |input| shared.share(input));
                if partition + 1 != joined.partitions().clamp(1, count) {
                    return pairs.boxed();
                }
                // It cannot wait for the other partitions' readers, which may never come.
                let unmatched = async move {
                    joined.finish((0..joined.partitions()).collect()).await?;
                    Result::<_>::Ok(table.read_marked(0, 1))
                };
                pairs.chain(stream::once(unmatched).try_flatten()).boxed()
            }
            Self::Marked(table) => table.clone().read_marked(partition, count),
            Self::Spilled(spilled) => {
                let spilled = spilled.clone();
                own(spilled.parts()).flat_map(move |part| spilled.clone().join(part)).boxed()
            }
        }
    }
}

/// Reads the side that looks smaller. If that turns out large, it reads both in turns until one
/// ends. `None` if neither fits in `room`.
async fn smaller_side(
    inputs: &[Arc<ReadAhead>; 2],
    estimated_rows: Option<[usize; 2]>,
    room: usize,
) -> Result<Option<Side>> {
    let estimates = estimated_rows.unwrap_or_default();
    let [left_rows, right_rows] = estimates;
    let swaps = right_rows > SMALL_ROWS && left_rows <= right_rows / SWAP_FACTOR;
    let first = if swaps { Side::Left } else { Side::Right };
    // A side that has been started takes no key filter, so the other waits while this one is still
    // likely to be the smaller.
    let expected = estimates[first].saturating_mul(4).max(16 * SMALL_ROWS);
    let rows = (estimates[first.other()] / SWAP_FACTOR).clamp(SMALL_ROWS, expected);
    let bytes = rows.saturating_mul(WIDE_ROW_BYTES).min(room);
    if inputs[first].is_within(Size { rows, bytes }).await? {
        return Ok(Some(first));
    }
    let is_within = |side: Side, bytes| inputs[side].is_within(Size { rows: usize::MAX, bytes });
    let mut bytes = SMALL_BYTES.min(room);
    loop {
        if is_within(Side::Right, bytes).await? {
            return Ok(Some(Side::Right));
        }
        if bytes == room {
            return Ok(is_within(Side::Left, room).await?.then_some(Side::Left));
        }
        if is_within(Side::Left, bytes / SWAP_FACTOR).await? {
            return Ok(Some(Side::Left));
        }
        bytes = (2 * bytes).min(room);
    }
}

/// The probe side, with the table's keys as filters for the scans below it.
fn with_key_filters(probe: &Plan, table: &Table) -> Plan {
    let mut filters = KeyFilters::of(&probe.context);
    let inherited = filters.0.len();
    for (key, targets) in &table.spec.filters {
        let (keys, targets) =
            (table.rows.column(key.columns[table.side]), &targets[table.side.other()]);
        if inherited < MOST_FILTERS
            && !targets.columns.is_empty()
            && let Some(filter) = KeyFilter::new(keys, targets.is_required).map(Arc::new)
        {
            filters.0.extend(targets.columns.iter().map(|id| (id.clone(), filter.clone())));
        }
    }
    match filters.0.len() > inherited {
        true => Plan { context: filters.attach(&probe.context), node: probe.node.clone() },
        false => probe.clone(),
    }
}

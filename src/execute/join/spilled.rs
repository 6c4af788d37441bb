//! A join of two sides that are both larger than memory.
//!
//! Both are divided by the hash of their keys, and each part is joined by itself. A part that is
//! still too large is divided again. If that does not help, as with one very common key, it is
//! joined a piece at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::{StreamExt, TryStreamExt};

use super::key_map::partition_hashes;
use super::read_ahead::ReadAhead;
use super::spec::{Side, Spec};
use super::table::{Role, Table};
use crate::error::Result;
use crate::execute::spill::{Assign, Size, Stored};
use crate::io::Batches;
use crate::logical::JoinKind;

const FAN_OUT: usize = 64;

pub struct Spilled {
    spec: Arc<Spec>,
    sides: [Arc<Stored>; 2],
    /// The memory for one part's table.
    room: usize,
    /// How often these rows were divided before.
    depth: u64,
}

/// Each depth has a hash of its own, since the rows of a part agree in the one before.
fn by_key(spec: &Spec, side: Side, parts: usize, depth: u64) -> Assign {
    let keys: Vec<_> = spec.keys.iter().map(|key| key.columns[side]).collect();
    Arc::new(move |batch, _, _| {
        let hashes = partition_hashes(batch, &keys, depth)?;
        Ok(hashes.into_iter().map(|hash| (hash % parts as u64) as usize).collect())
    })
}

impl Spilled {
    pub async fn new(
        spec: &Arc<Spec>,
        inputs: [Arc<ReadAhead>; 2],
        room: usize,
    ) -> Result<Arc<Self>> {
        let parts = if spec.keys.is_empty() { 1 } else { FAN_OUT };
        let divide = |side: Side| {
            let input = inputs[side].clone();
            let (partitions, assign) = (input.partitions(), by_key(spec, side, parts, 0));
            Stored::divide(partitions, move |number| input.take(number), parts, assign, &spec.task)
        };
        let sides = [divide(Side::Left).await?, divide(Side::Right).await?];
        let room = room / spec.task.resources.concurrency.min(parts);
        Ok(Arc::new(Self { spec: spec.clone(), sides, room, depth: 0 }))
    }

    pub fn parts(&self) -> usize {
        self.sides[0].parts()
    }

    async fn divide_again(&self, part: usize, parts: usize) -> Result<Arc<Self>> {
        let depth = self.depth + 1;
        let divide = |side: Side| {
            let (rows, assign) = (self.sides[side].clone(), by_key(&self.spec, side, parts, depth));
            Stored::divide(1, move |_| rows.read(part), parts, assign, &self.spec.task)
        };
        let sides = [divide(Side::Left).await?, divide(Side::Right).await?];
        Ok(Arc::new(Self { spec: self.spec.clone(), sides, room: self.room, depth }))
    }

    pub fn join(self: Arc<Self>, part: usize) -> Batches {
        let bytes = self.sides.each_ref().map(|side| side.size(part).in_table());
        let smaller = if bytes[Side::Left] < bytes[Side::Right] { Side::Left } else { Side::Right };
        if bytes[smaller] <= self.room {
            let role = Role::of(&self.spec, smaller);
            return self.in_pieces(part, smaller, role, usize::MAX);
        }
        let all: usize =
            (0..self.parts()).map(|part| self.sides[smaller].size(part).in_table()).sum();
        if bytes[smaller] <= all / 2 {
            let parts = (2 * bytes[smaller] / self.room).clamp(4, FAN_OUT);
            let divided = async move {
                let divided = self.divide_again(part, parts).await?;
                let join = move |part| divided.clone().join(part);
                Result::<_>::Ok(futures::stream::iter(0..parts).flat_map(join))
            };
            return futures::stream::once(divided).try_flatten().boxed();
        }
        let room = self.room;
        // A left row's fate is settled once the whole right side has passed its piece.
        if self.spec.kind != JoinKind::Full {
            let role = Role::of(&self.spec, Side::Left);
            return self.in_pieces(part, Side::Left, role, room);
        }
        let left_join = self.clone().in_pieces(part, Side::Left, Role::Pair { pads: false }, room);
        left_join.chain(self.in_pieces(part, Side::Right, Role::MarkBuild, room)).boxed()
    }

    /// Makes tables of as many of one side's rows as fit in `room`, and sends the other side past each.
    fn in_pieces(self: Arc<Self>, part: usize, build: Side, role: Role, room: usize) -> Batches {
        let stream = async_stream::try_stream! {
            let mut rows = self.sides[build].read(part);
            let mut upcoming = rows.try_next().await?;
            let mut is_first = self.spec.keeps_unmatched(build.other());
            while std::mem::take(&mut is_first) || upcoming.is_some() {
                let (mut piece, mut size) = (Vec::<RecordBatch>::new(), Size::default());
                while let Some(batch) = &upcoming {
                    size += Size::of(batch);
                    if size.in_table() > room && !piece.is_empty() {
                        break;
                    }
                    piece.extend(upcoming.take());
                    upcoming = rows.try_next().await?;
                }
                let table = Table::new(&self.spec, build, role, piece).await?;
                let mut joined = table.clone().probe(self.sides[build.other()].read(part));
                while let Some(batch) = joined.try_next().await? {
                    yield batch;
                }
                let mut marked = table.read_marked(0, 1);
                while let Some(batch) = marked.try_next().await? {
                    yield batch;
                }
            }
        };
        stream.boxed()
    }
}

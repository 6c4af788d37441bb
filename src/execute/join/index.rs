//! Finds the candidates for a probe row among the build side's rows.
//!
//! The rows with one key are a group, and the first of them is its leader. The groups lie one after
//! another in a list of members, so a probe row's candidates are a stretch of that list.

use std::sync::atomic::{AtomicU32, Ordering};

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;

use super::existence::Marks;
use super::key_map::{KeyMap, Keys, NO_ROW};
use super::ranges::Ranges;
use super::spec::{Key, Side, Spec};
use super::table::Role;
use crate::error::Result;

/// Rows of a probe batch, each with one of the table or `NO_ROW`.
pub struct Pairs {
    pub probe: Vec<u32>,
    pub build: Vec<u32>,
}

impl Pairs {
    pub fn with_capacity(pairs: usize) -> Self {
        Self { probe: Vec::with_capacity(pairs), build: Vec::with_capacity(pairs) }
    }

    /// From each probe row's only candidate.
    pub fn of_found(mut build: Vec<u32>) -> Self {
        let mut probe: Vec<_> = (0..build.len() as u32).collect();
        if build.contains(&NO_ROW) {
            // It has no branch, which the processor could not predict.
            let mut count = 0;
            for row in 0..build.len() {
                let found = build[row];
                (probe[count], build[count]) = (row as u32, found);
                count += usize::from(found != NO_ROW);
            }
            probe.truncate(count);
            build.truncate(count);
        }
        Self { probe, build }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.probe.len()
    }

    #[inline]
    pub fn push(&mut self, probe: u32, build: u32) {
        self.probe.push(probe);
        self.build.push(build);
    }
}

/// The members that a probe row has yet to be paired with.
pub struct Cursor {
    pub row: u32,
    pub next: u32,
    pub end: u32,
    /// The row's side of a second inequality. See [`Ranges`].
    pub limit: i64,
}

impl Cursor {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.next >= self.end
    }
}

/// How much a join needs to know about the groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Only which keys there are.
    Keys,
    /// Each row's leader, whose mark stands for the whole group.
    Leaders,
    Members,
    /// The members, and a way past those that are marked.
    UnmarkedMembers,
}

impl Layout {
    pub fn of(spec: &Spec, role: Role) -> Self {
        match (role, spec.residual.is_some()) {
            (Role::TestProbe, false) => Self::Keys,
            (Role::MarkBuild, false) if spec.null_aware_keys.is_empty() => Self::Leaders,
            (Role::MarkBuild, _) => Self::UnmarkedMembers,
            _ => Self::Members,
        }
    }
}

pub struct Index {
    keys: Vec<Key>,
    probe_side: Side,
    map: KeyMap,
    leaders: Option<Vec<u32>>,
    /// `None` if no key repeats, or that does not matter.
    groups: Option<Groups>,
}

struct Groups {
    /// For a leader, where its group starts. The next entry is where it ends.
    starts: Vec<u32>,
    members: Vec<u32>,
    ranges: Option<Ranges>,
    /// From a marked member, all are marked up to this one.
    skips: Vec<AtomicU32>,
}

impl Index {
    /// Of the selected rows, or of all.
    pub async fn new(
        spec: &Spec,
        rows: &RecordBatch,
        side: Side,
        keys: Vec<Key>,
        selection: Option<&BooleanBuffer>,
        layout: Layout,
    ) -> Result<Self> {
        let (map, leaders) =
            KeyMap::new(Keys::new(&keys, rows, side, selection), &spec.task).await?;
        let is_alone = |(row, leader): (usize, &u32)| *leader == row as u32 || *leader == NO_ROW;
        let mut groups = None;
        if matches!(layout, Layout::Members | Layout::UnmarkedMembers)
            && !leaders.iter().enumerate().all(is_alone)
        {
            let (starts, mut members) = grouped(&leaders);
            let ranges = Ranges::new(spec, rows, side, &starts, &mut members);
            let skippable = if layout == Layout::UnmarkedMembers { members.len() } else { 0 };
            let skips = (0..skippable as u32).map(|at| AtomicU32::new(at + 1)).collect();
            groups = Some(Groups { starts, members, ranges, skips });
        }
        let leaders = (layout == Layout::Leaders).then_some(leaders);
        Ok(Self { keys, probe_side: side.other(), map, leaders, groups })
    }

    pub fn is_unique(&self) -> bool {
        self.groups.is_none()
    }

    pub fn leaders(&self) -> Option<&[u32]> {
        self.leaders.as_deref()
    }

    /// For each row, the leader of its key or `NO_ROW`. A row that is not selected has none.
    pub fn find(&self, batch: &RecordBatch, selection: Option<&BooleanBuffer>) -> Result<Vec<u32>> {
        self.map.find(&Keys::new(&self.keys, batch, self.probe_side, selection))
    }

    /// For the rows that [`Self::find`] found a leader for, in their order.
    pub fn cursors(&self, spec: &Spec, batch: &RecordBatch, found: &[u32]) -> Vec<Cursor> {
        let Pairs { probe, build } = Pairs::of_found(found.to_vec());
        let cursor = |(row, leader): (u32, u32)| {
            let (next, end) = match &self.groups {
                Some(Groups { starts, .. }) => {
                    (starts[leader as usize], starts[leader as usize + 1])
                }
                None => (leader, leader + 1),
            };
            Cursor { row, next, end, limit: i64::MAX }
        };
        let mut cursors: Vec<_> = probe.into_iter().zip(build).map(cursor).collect();
        if let Some(ranges) = self.groups.as_ref().and_then(|groups| groups.ranges.as_ref()) {
            ranges.narrow(spec, batch, &mut cursors);
        }
        cursors
    }

    /// Adds up to `most` of a row's candidates to the pairs. `most` is at least one.
    #[inline]
    pub fn advance(&self, cursor: &mut Cursor, most: usize, pairs: &mut Pairs) {
        /// Copying a slice has a fixed cost.
        const FEW: usize = 8;
        let Some(groups) = &self.groups else {
            pairs.push(cursor.row, cursor.next);
            cursor.next = cursor.end;
            return;
        };
        if let Some(ranges) = groups.ranges.as_ref().filter(|_| cursor.limit < i64::MAX) {
            for _ in 0..most {
                if !ranges.seek(cursor) {
                    return;
                }
                pairs.push(cursor.row, groups.members[cursor.next as usize]);
                cursor.next += 1;
            }
            return;
        }
        let count = most.min((cursor.end - cursor.next) as usize);
        let members = &groups.members[cursor.next as usize..][..count];
        cursor.next += count as u32;
        if count <= FEW {
            members.iter().for_each(|member| pairs.push(cursor.row, *member));
        } else {
            pairs.probe.extend(std::iter::repeat_n(cursor.row, count));
            pairs.build.extend_from_slice(members);
        }
    }

    /// The same, without the candidates that already have a match.
    pub fn advance_unmarked(
        &self,
        cursor: &mut Cursor,
        most: usize,
        marks: &Marks,
        pairs: &mut Pairs,
    ) {
        let Some(Groups { members, ranges, skips, .. }) = &self.groups else {
            if !marks.has(cursor.next) {
                pairs.push(cursor.row, cursor.next);
            }
            cursor.next = cursor.end;
            return;
        };
        let enough = pairs.len() + most;
        while pairs.len() < enough
            && ranges.as_ref().map_or(!cursor.is_done(), |ranges| ranges.seek(cursor))
        {
            let at = cursor.next as usize;
            if !marks.has(members[at]) {
                pairs.push(cursor.row, members[at]);
                cursor.next += 1;
                continue;
            }
            cursor.next = skips[at].load(Ordering::Relaxed);
            // Each visit halves the way, so that a run of marked members soon costs one step.
            if !cursor.is_done() && marks.has(members[cursor.next as usize]) {
                cursor.next = skips[cursor.next as usize].load(Ordering::Relaxed);
                skips[at].store(cursor.next, Ordering::Relaxed);
            }
        }
    }
}

/// Sorts the rows by their leaders. Gives where each group starts, and the members.
fn grouped(leaders: &[u32]) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0u32; leaders.len() + 1];
    for leader in leaders.iter().filter(|leader| **leader != NO_ROW) {
        starts[*leader as usize] += 1;
    }
    let mut total = 0;
    for end in &mut starts {
        total += *end;
        *end = total;
    }
    // Filling each group from its end leaves its start.
    let mut members = vec![0; total as usize];
    for (row, leader) in leaders.iter().enumerate().rev().filter(|(_, leader)| **leader != NO_ROW) {
        starts[*leader as usize] -= 1;
        members[starts[*leader as usize] as usize] = row as u32;
    }
    (starts, members)
}

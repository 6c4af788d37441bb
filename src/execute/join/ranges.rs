//! Narrows a large group by one or two inequalities: range, band and interval joins.
//!
//! Each inequality becomes `build <= probe` between integers. A group's members are sorted by the
//! first, so a probe row's candidates end where a binary search says. They start at the first member
//! that meets the second. For a band, or intervals that do not nest, all between are matches.
//! Otherwise a tree of minimums leads past those that are not.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::buffer::NullBuffer;
use arrow::row::Rows;

use super::index::Cursor;
use super::inequality::Inequality;
use super::packing::ordinals;
use super::spec::{Side, Spec};
use crate::functions::keys::Encoder;

/// Testing every member of a smaller group is about as quick as searching it.
const LEAST_GROUP: usize = 24;
/// Each level of the tree has the minimum of this many entries of the one below, as a power of two.
const BRANCH_BITS: usize = 4;

pub struct Ranges {
    probe_side: Side,
    first: Bound,
    /// Each member's value for the first inequality.
    sorted: Vec<i64>,
    second: Option<SecondBound>,
}

struct SecondBound {
    bound: Bound,
    /// Each member's value, and then the levels of the tree.
    levels: Vec<Vec<i64>>,
    /// For each member, the least value in its group up to there.
    least_so_far: Vec<i64>,
}

/// How an inequality's operands become integers.
struct Bound {
    /// Its place among the join's.
    number: usize,
    /// For a type whose values are no integers by themselves.
    ranking: Option<Ranking>,
}

/// Numbers values by their place among the build side's.
struct Ranking {
    encoder: Encoder,
    values: Rows,
    order: Vec<usize>,
}

impl Ranking {
    fn new(operand: &ArrayRef) -> Option<Self> {
        let encoder = Encoder::new([operand.data_type().clone()]).ok()?;
        let values = encoder.keys(std::slice::from_ref(operand), operand.len()).ok()?;
        let mut order: Vec<_> = (0..operand.len()).collect();
        order.sort_unstable_by_key(|at| values.row(*at));
        Some(Self { encoder, values, order })
    }

    /// Odd for one of the build side's values, and even for one between them.
    fn ranks(&self, operand: &ArrayRef) -> Option<Vec<i64>> {
        let sought = self.encoder.keys(std::slice::from_ref(operand), operand.len()).ok()?;
        let rank = |value| {
            let below = self.order.partition_point(|at| self.values.row(*at) < value);
            let is_known = self.order.get(below).is_some_and(|at| self.values.row(*at) == value);
            2 * below as i64 + i64::from(is_known)
        };
        Some(sought.iter().map(rank).collect())
    }
}

impl Bound {
    /// With the build side's integers.
    fn new(spec: &Spec, number: usize, rows: &RecordBatch, side: Side) -> Option<(Self, Vec<i64>)> {
        let inequality = &spec.inequalities[number];
        let operand = inequality.operand(side, rows)?;
        let has_ordinals = inequality.band.is_some() || ordinals(&operand.slice(0, 0)).is_some();
        let ranking = if has_ordinals { None } else { Some(Ranking::new(&operand)?) };
        let bound = Self { number, ranking };
        let mut values = bound.integers(inequality, &operand, side, side)?;
        // A null matches nothing, so it goes where it is seldom a candidate.
        if let Some(nulls) = operand.logical_nulls() {
            (!nulls.inner()).set_indices().for_each(|at| values[at] = i64::MAX);
        }
        Some((bound, values))
    }

    fn of_probe(
        &self,
        spec: &Spec,
        batch: &RecordBatch,
        side: Side,
    ) -> Option<(Vec<i64>, Option<NullBuffer>)> {
        let inequality = &spec.inequalities[self.number];
        let operand = inequality.operand(side, batch)?;
        Some((self.integers(inequality, &operand, side, side.other())?, operand.logical_nulls()))
    }

    fn integers(
        &self,
        inequality: &Inequality,
        operand: &ArrayRef,
        side: Side,
        build: Side,
    ) -> Option<Vec<i64>> {
        let is_lesser = side == inequality.lesser;
        let mut values = match (&inequality.band, &self.ranking) {
            (Some(band), _) => band.ordinals(operand, is_lesser)?,
            (None, Some(ranking)) => ranking.ranks(operand)?,
            (None, None) => ordinals(operand)?.to_vec(),
        };
        let gap = i64::from(inequality.is_strict && !is_lesser);
        // Flipping every bit reverses the order.
        let flip = if inequality.lesser == build { 0 } else { -1 };
        values.iter_mut().for_each(|value| *value = value.saturating_sub(gap) ^ flip);
        Some(values)
    }
}

impl Ranges {
    /// Sorts each group's members, if the join has inequalities and the groups are large enough.
    pub fn new(
        spec: &Spec,
        rows: &RecordBatch,
        side: Side,
        starts: &[u32],
        members: &mut [u32],
    ) -> Option<Self> {
        let groups = || starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
        // A probe row meets a group the more often the larger it is.
        if spec.inequalities.is_empty()
            || groups().map(|group| group.len().pow(2)).sum::<usize>() < LEAST_GROUP * members.len()
        {
            return None;
        }
        let numbers = 0..spec.inequalities.len();
        let mut bounds = numbers.filter_map(|number| Bound::new(spec, number, rows, side));
        let (first, values) = bounds.next()?;
        let mut entries: Vec<_> = members.iter().map(|row| (values[*row as usize], *row)).collect();
        groups().for_each(|group| entries[group].sort_unstable());
        members.iter_mut().zip(&entries).for_each(|(member, (_, row))| *member = *row);
        let second = bounds.next().map(|(bound, values)| {
            let values: Vec<_> = members.iter().map(|row| values[*row as usize]).collect();
            let mut least_so_far = values.clone();
            for at in groups().flat_map(|group| group.skip(1)) {
                least_so_far[at] = least_so_far[at].min(least_so_far[at - 1]);
            }
            let above = |level: &Vec<i64>| {
                let minimums =
                    level.chunks(1 << BRANCH_BITS).filter_map(|it| it.iter().min().copied());
                (level.len() > 1 << BRANCH_BITS).then(|| minimums.collect())
            };
            let levels = std::iter::successors(Some(values), above).collect();
            SecondBound { bound, levels, least_so_far }
        });
        let sorted = entries.into_iter().map(|(value, _)| value).collect();
        Some(Self { probe_side: side.other(), first, sorted, second })
    }

    /// Shortens cursors that each span a whole group, and drops those with nothing left.
    pub fn narrow(&self, spec: &Spec, batch: &RecordBatch, cursors: &mut Vec<Cursor>) {
        let mut search = |bound: &Bound, members: &[i64], shorten: fn(&mut Cursor, &[i64], i64)| {
            let Some((values, nulls)) = bound.of_probe(spec, batch, self.probe_side) else {
                return;
            };
            cursors.retain_mut(|cursor| {
                let (row, stretch) =
                    (cursor.row as usize, cursor.next as usize..cursor.end as usize);
                shorten(cursor, &members[stretch], values[row]);
                !cursor.is_done() && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
            });
        };
        search(&self.first, &self.sorted, |cursor, sorted, limit| {
            cursor.end = cursor.next + sorted.partition_point(|value| *value <= limit) as u32;
        });
        if let Some(second) = &self.second {
            search(&second.bound, &second.least_so_far, |cursor, least, limit| {
                // The start is usually near the end, whose memory was just read.
                let near = least.len().saturating_sub(1 << BRANCH_BITS);
                let skipped = if least.get(near).is_some_and(|it| *it > limit) { near } else { 0 };
                let above = skipped + least[skipped..].partition_point(|value| *value > limit);
                (cursor.next, cursor.limit) = (cursor.next + above as u32, limit);
            });
        }
    }

    /// Moves a cursor to the next member that meets the second inequality. False if there is none.
    #[inline]
    pub fn seek(&self, cursor: &mut Cursor) -> bool {
        let Some(SecondBound { levels, .. }) = &self.second else { return !cursor.is_done() };
        while !cursor.is_done() {
            let at = cursor.next as usize;
            if levels[0][at] <= cursor.limit {
                return true;
            }
            // The largest block that starts here and holds no such member.
            let is_skipped = |(height, level): &(usize, &Vec<i64>)| {
                let bits = height * BRANCH_BITS;
                at.trailing_zeros() as usize >= bits && level[at >> bits] > cursor.limit
            };
            let heights = levels.iter().enumerate().skip(1).take_while(is_skipped).count();
            cursor.next += 1 << (heights * BRANCH_BITS);
        }
        false
    }
}

//! What a join knows of its build side's keys, for the scans below its probe side.
//!
//! A join makes the filters once it has read its build side, and hands them down in the context
//! with which it reads its other side. The join tests each row again, so a scan may ignore most.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, AsArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::Schema;
use datafusion::common::ScalarValue;
use datafusion::execution::TaskContext;
use foldhash::fast::FixedState;

use super::Cutoff;
use crate::values::arrays::stored_longs;

/// A bitmap of this many bits stays in the processor's cache, however few keys it holds.
const SMALL_BITMAP_BITS: u64 = 1 << 23;
const BITMAP_BITS_PER_KEY: u64 = 64;
const BLOOM_BITS_PER_KEY: usize = 16;
/// Testing a text costs about as much as the join does, so only a small set is worth it.
const MOST_TEXTS: usize = 1 << 18;

/// A set of keys that may hold some others too. Only a cutoff may hold null.
#[derive(Debug)]
pub struct KeyFilter {
    keys: Keys,
    is_required: bool,
}

#[derive(Debug)]
enum Keys {
    /// Bit `n` stands for `min + n`.
    Dense {
        min: i64,
        max: i64,
        bits: Vec<u64>,
    },
    Sparse {
        min: i64,
        max: i64,
        bloom: Bloom,
    },
    Text {
        min: String,
        max: String,
        bloom: Bloom,
    },
    UpTo(Arc<Cutoff>),
}

impl KeyFilter {
    /// `None` if there are no keys, or their type has no filter.
    pub fn new(keys: &dyn Array, is_required: bool) -> Option<Self> {
        let count = keys.len() - keys.null_count();
        let keys = match keys.as_string_opt() {
            Some(texts) => Keys::of_text(texts, count)?,
            None => Keys::of_longs(&stored_longs(keys)?, keys.nulls(), count)?,
        };
        Some(Self { keys, is_required })
    }

    pub fn up_to(cutoff: Arc<Cutoff>) -> Self {
        Self { keys: Keys::UpTo(cutoff), is_required: false }
    }

    pub fn may_hold_null(&self) -> bool {
        matches!(self.keys, Keys::UpTo(_))
    }

    /// Whether a scan must test every row. Otherwise it may ignore the filter at any time.
    pub fn is_required(&self) -> bool {
        self.is_required
    }

    /// Which of a column's values may be keys. An integer column may be narrower than the keys.
    pub fn test(&self, values: &dyn Array) -> BooleanBuffer {
        if let Keys::UpTo(cutoff) = &self.keys {
            return cutoff.test(values);
        }
        let rows = values.len();
        if let Some(dictionary) = values.as_any_dictionary_opt() {
            if dictionary.values().is_empty() {
                return BooleanBuffer::new_unset(rows);
            }
            let (passes, entries) = (self.test(dictionary.values()), dictionary.normalized_keys());
            return valid(
                values,
                BooleanBuffer::collect_bool(rows, |at| passes.value(entries[at])),
            );
        }
        let passes = match (&self.keys, stored_longs(values)) {
            (Keys::Dense { min, bits, .. }, Some(longs)) => each(&longs, |value| {
                // The last word is empty, and takes every value out of range.
                let bit = value.wrapping_sub(*min) as u64;
                bits[((bit / 64) as usize).min(bits.len() - 1)] >> (bit % 64) & 1 == 1
            }),
            (Keys::Sparse { min, max, bloom }, Some(longs)) => each(&longs, |value| {
                (*min <= value) & (value <= *max) & bloom.contains(hash(value))
            }),
            (Keys::Text { bloom, .. }, _) if let Some(texts) = values.as_string_opt::<i32>() => {
                BooleanBuffer::collect_bool(rows, |at| bloom.contains(hash(texts.value(at))))
            }
            (Keys::Text { bloom, .. }, _) if let Some(texts) = values.as_string_view_opt() => {
                BooleanBuffer::collect_bool(rows, |at| bloom.contains(hash(texts.value(at))))
            }
            _ => BooleanBuffer::new_set(rows),
        };
        valid(values, passes)
    }

    /// Whether a key may lie between two values of the column, both included. For statistics.
    pub fn overlaps(&self, low: &ScalarValue, high: &ScalarValue) -> bool {
        let long = |value: &ScalarValue| {
            let array = value.to_array().ok().filter(|_| !value.is_null())?;
            stored_longs(&array)?.first().copied()
        };
        match &self.keys {
            Keys::Text { min, max, .. } => {
                low.try_as_str().flatten().is_none_or(|low| low <= max.as_str())
                    && high.try_as_str().flatten().is_none_or(|high| high >= min.as_str())
            }
            Keys::UpTo(cutoff) => cutoff.overlaps(low, high),
            _ => self.overlaps_longs(long(low).unwrap_or(i64::MIN), long(high).unwrap_or(i64::MAX)),
        }
    }

    /// The same for values as they are stored: days, microseconds, or a decimal without its point.
    pub fn overlaps_longs(&self, low: i64, high: i64) -> bool {
        match &self.keys {
            Keys::Dense { min, max, bits } if low <= high && low <= *max && high >= *min => {
                let [first, last] =
                    [low.max(*min), high.min(*max)].map(|it| it.abs_diff(*min) / 64);
                bits[first as usize..=last as usize].iter().any(|word| *word != 0)
            }
            Keys::Dense { min, max, .. } | Keys::Sparse { min, max, .. } => {
                low <= *max && high >= *min
            }
            Keys::Text { .. } | Keys::UpTo(_) => true,
        }
    }
}

impl Keys {
    fn of_longs(keys: &[i64], nulls: Option<&NullBuffer>, count: usize) -> Option<Self> {
        let (mut min, mut max) = (i64::MAX, i64::MIN);
        for_each_valid(keys, nulls, |key| (min, max) = (min.min(key), max.max(key)));
        if min > max {
            return None;
        }
        if max.abs_diff(min) < SMALL_BITMAP_BITS.max(count as u64 * BITMAP_BITS_PER_KEY) {
            let mut bits = vec![0; max.abs_diff(min) as usize / 64 + 2];
            for_each_valid(keys, nulls, |key| {
                let bit = key.wrapping_sub(min) as usize;
                bits[bit / 64] |= 1 << (bit % 64);
            });
            return Some(Self::Dense { min, max, bits });
        }
        let mut bloom = Bloom::new(count);
        for_each_valid(keys, nulls, |key| bloom.insert(hash(key)));
        Some(Self::Sparse { min, max, bloom })
    }

    fn of_text(keys: &StringArray, count: usize) -> Option<Self> {
        if count > MOST_TEXTS {
            return None;
        }
        let texts = || keys.iter().flatten();
        let mut bloom = Bloom::new(count);
        texts().for_each(|text| bloom.insert(hash(text)));
        Some(Self::Text { min: texts().min()?.to_owned(), max: texts().max()?.to_owned(), bloom })
    }
}

fn for_each_valid(values: &[i64], nulls: Option<&NullBuffer>, mut visit: impl FnMut(i64)) {
    match nulls {
        Some(nulls) => nulls.valid_indices().for_each(|at| visit(values[at])),
        None => values.iter().for_each(|value| visit(*value)),
    }
}

#[inline]
fn each(values: &[i64], test: impl Fn(i64) -> bool) -> BooleanBuffer {
    BooleanBuffer::collect_bool(values.len(), |at| test(values[at]))
}

fn valid(values: &dyn Array, passes: BooleanBuffer) -> BooleanBuffer {
    values.nulls().map_or_else(|| passes.clone(), |nulls| &passes & nulls.inner())
}

#[inline]
fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// A Bloom filter that keeps each key's bits in one word, so that a test reads memory once.
#[derive(Debug)]
struct Bloom(Vec<u64>);

impl Bloom {
    fn new(keys: usize) -> Self {
        Self(vec![0; (keys * BLOOM_BITS_PER_KEY / 64).next_power_of_two()])
    }

    #[inline]
    fn place(&self, hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1u64 << (hash >> shift & 63);
        (hash as usize & (self.0.len() - 1), bit(40) | bit(46) | bit(52) | bit(58))
    }

    #[inline]
    fn insert(&mut self, hash: u64) {
        let (word, bits) = self.place(hash);
        self.0[word] |= bits;
    }

    #[inline]
    fn contains(&self, hash: u64) -> bool {
        let (word, bits) = self.place(hash);
        self.0[word] & bits == bits
    }
}

/// The filters of the joins above, each with the id of the scan's column that it is for.
#[derive(Clone, Default)]
pub struct KeyFilters(pub Vec<(Arc<str>, Arc<KeyFilter>)>);

impl KeyFilters {
    pub fn of(context: &TaskContext) -> Self {
        context.session_config().get_extension::<Self>().as_deref().cloned().unwrap_or_default()
    }

    /// The same context with just these filters.
    pub fn attach(self, context: &TaskContext) -> Arc<TaskContext> {
        let config = context.session_config().clone().with_extension(Arc::new(self));
        Arc::new(TaskContext::default().with_session_config(config))
    }

    /// Those for a scan that gives these columns, each with its column's position.
    pub fn on(&self, columns: &Schema) -> Vec<(usize, Arc<KeyFilter>)> {
        let position = |id: &str| columns.fields().iter().position(|field| field.name() == id);
        self.0.iter().filter_map(|(id, filter)| Some((position(id)?, filter.clone()))).collect()
    }
}

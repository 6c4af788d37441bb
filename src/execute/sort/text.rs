//! Ranks for strings and other bytes. Where values repeat, only the distinct ones are sorted.

use arrow::array::{ArrayRef, AsArray};

use crate::error::Result;
use crate::functions::group_table::GroupTable;

/// How many of a value's bytes go into one word.
const WORD_BYTES: usize = 7;
/// Past this many distinct values a hash table leaves the cache, and pays only if they repeat.
const CACHED_VALUES: usize = 1 << 17;
const MOST_TABLE_BYTES: usize = 64 << 20;

/// For each row, a number that compares as its bytes do. A null counts as empty.
pub(super) fn ranks(arrays: &[ArrayRef]) -> Result<Vec<u64>> {
    let mut table = GroupTable::new([arrays[0].data_type().clone()])?;
    let mut numbers = Vec::with_capacity(arrays.iter().map(|array| array.len()).sum());
    for array in arrays {
        let groups = table.assign(std::slice::from_ref(array), array.len())?;
        numbers.extend(groups.into_iter().map(u64::from));
        let are_distinct = table.len() > CACHED_VALUES && 4 * table.len() > 3 * numbers.len();
        if are_distinct || table.bytes() > MOST_TABLE_BYTES {
            drop((table, numbers));
            return Ok(sorted_ranks(&values_in(arrays)));
        }
    }
    let count = table.len();
    let ranks = sorted_ranks(&values_in(&table.into_keys().arrays(0..count)?));
    numbers.iter_mut().for_each(|number| *number = ranks[*number as usize]);
    Ok(numbers)
}

fn values_in(arrays: &[ArrayRef]) -> Vec<&[u8]> {
    let mut values = Vec::with_capacity(arrays.iter().map(|array| array.len()).sum());
    for array in arrays {
        match array.as_string_opt::<i32>() {
            Some(texts) => values.extend(texts.iter().map(|it| it.unwrap_or_default().as_bytes())),
            None => values.extend(array.as_binary::<i32>().iter().map(Option::unwrap_or_default)),
        }
    }
    values
}

/// The next few bytes, and then how many are left: one more than fit, if the value goes on.
#[inline]
fn word(value: &[u8], from: usize) -> u64 {
    let rest = value.get(from..).unwrap_or_default();
    if let Some(head) = rest.first_chunk() {
        return u64::from_be_bytes(*head) & !0xff | 8;
    }
    let bytes = rest.iter().zip((8..64).step_by(8).rev());
    bytes.fold(rest.len() as u64, |word, (byte, shift)| word | u64::from(*byte) << shift)
}

/// Sorts by the first word, and each group that ties by the next.
fn sorted_ranks(values: &[&[u8]]) -> Vec<u64> {
    let mut entries: Vec<_> = (0..values.len() as u32).map(|number| (0, number)).collect();
    let mut differs = vec![false; values.len()];
    let mut unsorted = vec![(0..values.len(), 0)];
    while let Some((range, from)) = unsorted.pop() {
        let mut start = range.start;
        let entries = &mut entries[range];
        entries.iter_mut().for_each(|entry| entry.0 = word(values[entry.1 as usize], from));
        entries.sort_unstable_by_key(|(word, _)| *word);
        for tied in entries.chunk_by(|a, b| a.0 == b.0) {
            differs[start] = true;
            if tied.len() > 1 && (tied[0].0 & 0xff) as usize > WORD_BYTES {
                unsorted.push((start..start + tied.len(), from + WORD_BYTES));
            }
            start += tied.len();
        }
    }
    let (mut ranks, mut rank) = (vec![0; values.len()], 0);
    for ((_, number), differs) in entries.into_iter().zip(differs) {
        rank += u64::from(differs);
        ranks[number as usize] = rank;
    }
    ranks
}

//! Several keys in one word. Each has as many bits as the range of its values needs.

use super::column::Column;

/// A value is stored as its distance from `base`, and null as the largest number of `bits` bits.
struct Field {
    base: i64,
    bits: u32,
}

pub(super) struct Packing(Vec<Field>);

impl Packing {
    /// One with room for the values of both, and for more. `None` if a word is too small.
    pub fn covering(kept: &[Column], new: &[Column]) -> Option<Self> {
        let field = |(kept, new)| {
            let (new, kept) = (range_of(new)?, range_of(kept)?);
            let (least, greatest) = (kept.0.min(new.0), kept.1.max(new.1));
            if least > greatest {
                return Some(Field { base: 0, bits: 1 });
            }
            let used = greatest.abs_diff(least).checked_add(2)?;
            let size = used.checked_add(used / 2)?.checked_next_power_of_two()?;
            // Most of the spare room goes to the side on which the values are spreading.
            let (spare, falls) = (size - used, new.0 < kept.0 && new.1 <= kept.1);
            let below = if falls { spare - spare / 8 } else { spare / 8 };
            Some(Field { base: least.wrapping_sub_unsigned(below), bits: size.ilog2() })
        };
        let packing = Self(kept.iter().zip(new).map(field).collect::<Option<_>>()?);
        (packing.bits() <= u64::BITS).then_some(packing)
    }

    pub fn bits(&self) -> u32 {
        self.0.iter().map(|field| field.bits).sum()
    }

    /// Whether a slot for every possible word takes little more memory than a hash table would.
    pub fn is_dense(&self, groups: usize, rows: usize) -> bool {
        self.bits() <= (16 * groups + 64 * rows).ilog2()
    }

    /// False if some value has no place.
    pub fn pack(&self, columns: &[Column], rows: usize, codes: &mut Vec<u64>) -> bool {
        codes.clear();
        codes.resize(rows, 0);
        let mut buffer = Vec::new();
        self.0.iter().zip(columns).all(|(&Field { base, bits }, column)| {
            let Some(words) = column.as_words(&mut buffer) else { return false };
            let (null, mut reached) = ((1 << bits) - 1, 0u64);
            let distances = words.iter().map(|word| word.wrapping_sub(base) as u64);
            let pairs = codes.iter_mut().zip(distances);
            if column.nulls.is_empty() {
                for (code, distance) in pairs {
                    reached |= distance | distance.wrapping_add(1);
                    *code = *code << bits | distance;
                }
            } else {
                for ((code, distance), is_null) in pairs.zip(&column.nulls) {
                    reached |= if *is_null { 0 } else { distance | distance.wrapping_add(1) };
                    *code = *code << bits | if *is_null { null } else { distance };
                }
            }
            reached <= null
        })
    }
}

/// The least and the greatest word. They are the wrong way round if there is none.
fn range_of(column: &Column) -> Option<(i64, i64)> {
    let mut buffer = Vec::new();
    let words = column.as_words(&mut buffer)?.iter().enumerate();
    let present = words.filter(|(row, _)| !column.is_null(*row));
    Some(present.fold((i64::MAX, i64::MIN), |(low, high), (_, it)| (low.min(*it), high.max(*it))))
}

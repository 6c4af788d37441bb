//! Writing Parquet's hybrid of repeated and bit-packed values.

/// A shorter run of one value is left among the packed ones.
const LEAST_RUN_BITS: usize = 64;

/// How many bits a key of so many entries takes.
pub fn key_bits(entries: usize) -> usize {
    (entries.max(2) - 1).ilog2() as usize + 1
}

/// Levels of up to `greatest`, after their length. A leaf that has none stores none.
pub fn push_levels(out: &mut Vec<u8>, levels: &[u16], greatest: i16) {
    if greatest == 0 {
        return;
    }
    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    push_runs(out, levels, key_bits(greatest as usize + 1));
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

/// Keys of a dictionary of so many entries, after their width.
pub fn push_keys(out: &mut Vec<u8>, keys: &[u32], entries: usize) {
    out.push(key_bits(entries) as u8);
    push_runs(out, keys, key_bits(entries));
}

/// Seven bits in each byte, the lowest first.
pub fn push_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn push_runs<T: Copy + Eq + Into<u32>>(out: &mut Vec<u8>, values: &[T], width: usize) {
    let push_groups = |out: &mut Vec<u8>, values: &[T]| {
        if !values.is_empty() {
            push_varint(out, values.len().div_ceil(8) << 1 | 1);
            push_packed(out, values, width);
        }
    };
    let (mut packed_from, mut at) = (0, 0);
    while at < values.len() {
        let (value, groups) = (values[at], values[at..].as_chunks::<8>().0);
        let is_same = |group: &&[T; 8]| group.iter().fold(true, |all, it| all & (*it == value));
        let whole = 8 * groups.iter().take_while(is_same).count();
        if whole * width < LEAST_RUN_BITS {
            at += whole.max(8);
            continue;
        }
        let length = whole + values[at + whole..].iter().take_while(|it| **it == value).count();
        push_groups(out, &values[packed_from..at]);
        push_varint(out, length << 1);
        out.extend_from_slice(&value.into().to_le_bytes()[..width.div_ceil(8)]);
        at += length;
        packed_from = at;
    }
    push_groups(out, &values[packed_from..]);
}

/// Values of `width` bits, up to 32, with zeros to fill their last group of eight.
pub fn push_packed<T: Copy + Into<u32>>(out: &mut Vec<u8>, values: &[T], width: usize) {
    let (start, length) = (out.len(), values.len().div_ceil(8) * width);
    out.resize(start + length + 8, 0);
    let (packed, mut next, mut pending, mut bits) = (&mut out[start..], 0, 0u64, 0);
    for value in values {
        pending |= u64::from((*value).into()) << bits;
        packed[next..next + 8].copy_from_slice(&pending.to_le_bytes());
        let whole_bytes = (bits + width) / 8;
        (next, pending, bits) =
            (next + whole_bytes, pending >> (8 * whole_bytes), (bits + width) % 8);
    }
    out.truncate(start + length);
}

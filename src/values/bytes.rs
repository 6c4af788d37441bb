//! Short runs of bytes. A call of the C library would take longer than the work itself.

/// `N` bytes from a position on, with zeros for those past the end.
#[inline(always)]
pub fn load<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut padded = [0; N];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }
    let rest = bytes.get(at..).unwrap_or_default();
    if let Some(whole) = rest.first_chunk() { *whole } else { padded(rest) }
}

#[inline(always)]
pub fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        0 => true,
        length @ 1..4 => a[0] == b[0] && a[length / 2] == b[length / 2] && a.last() == b.last(),
        4..8 => a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk(),
        8..=16 => a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk(),
        _ => a == b,
    }
}

/// Appends bytes that may be the last of their buffer. Up to 16 are copied as two pieces of a fixed
/// size, which overlap.
#[inline(always)]
pub fn push_short(out: &mut Vec<u8>, bytes: &[u8]) {
    #[inline(always)]
    fn push_ends<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) {
        let (start, last) = (out.len(), bytes.len() - N);
        out.extend_from_slice(&bytes[..N]);
        out.truncate(start + last);
        out.extend_from_slice(&bytes[last..][..N]);
    }
    match bytes.len() {
        1 => out.push(bytes[0]),
        2..4 => push_ends::<2>(out, bytes),
        4..=8 => push_ends::<4>(out, bytes),
        9..=16 => push_ends::<8>(out, bytes),
        _ => out.extend_from_slice(bytes),
    }
}

/// The most that [`push_start`] is asked to copy at once.
pub const SPARE_BYTES: usize = 64;

/// Appends the first `length` of these bytes. Up to `N` are copied as `N`, and then cut back.
#[inline(always)]
pub fn push_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8], length: usize) {
    match bytes.first_chunk::<N>() {
        Some(padded) if length <= N => {
            let end = out.len() + length;
            out.extend_from_slice(padded);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&bytes[..length]),
    }
}

/// Appends values of `total` bytes, each given as the arguments of [`push_start`].
#[inline]
pub fn push_starts<'a>(
    out: &mut Vec<u8>,
    total: usize,
    values: impl ExactSizeIterator<Item = (&'a [u8], usize)>,
) {
    out.reserve(total + SPARE_BYTES);
    // As a local, its length stays in a register.
    let mut own = std::mem::take(out);
    match total / values.len().max(1) {
        ..=11 => values.for_each(|(bytes, length)| push_start::<16>(&mut own, bytes, length)),
        _ => values.for_each(|(bytes, length)| push_start::<SPARE_BYTES>(&mut own, bytes, length)),
    }
    *out = own;
}

/// Makes room for `needed` bytes in all. Those are of the first rows, and if it must grow, it
/// expects the other rows to be like them.
#[inline]
pub fn reserve_in_proportion(out: &mut Vec<u8>, needed: usize, first_rows: usize, rows: usize) {
    /// The first rows may be the only long ones.
    const MOST_GUESSED: usize = 4 << 20;
    if needed + SPARE_BYTES > out.capacity() {
        // Past the rows that were expected, it grows by half.
        let further = match rows.checked_sub(first_rows) {
            Some(others) => needed.saturating_mul(others) / first_rows.max(1),
            None => needed / 2,
        };
        let room = needed + (further + further / 8).min(MOST_GUESSED.max(3 * needed));
        out.reserve_exact(room + SPARE_BYTES - out.len());
    }
}

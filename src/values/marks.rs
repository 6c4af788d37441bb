//! Finds the bytes that may end a field of text. Most fields are a few bytes long, too few to pay for a
//! call of `memchr` each, so 64 bytes are compared at once and the outcome is kept as bits.

const BLOCK: usize = 64;

pub struct Marks {
    wanted: [u8; 3],
    /// Where the block starts that `bits` describe.
    base: usize,
    bits: u64,
}

impl Marks {
    pub fn new(wanted: [u8; 3], text: &[u8]) -> Self {
        Self { wanted, base: 0, bits: bits_of(wanted, text) }
    }

    /// The position of the first wanted byte at or after `from`, or else the text's length.
    #[inline(always)]
    pub fn next(&mut self, text: &[u8], mut from: usize) -> usize {
        loop {
            let offset = from.wrapping_sub(self.base);
            if offset < BLOCK {
                let ahead = self.bits >> offset;
                if ahead != 0 {
                    return from + ahead.trailing_zeros() as usize;
                }
                from = self.base + BLOCK;
            }
            if from >= text.len() {
                return text.len();
            }
            (self.base, self.bits) = (from, bits_of(self.wanted, &text[from..]));
        }
    }

    /// Gives `goes_on` each position of a wanted byte from `from` on, until it returns false.
    #[inline(always)]
    pub fn visit(&mut self, text: &[u8], mut from: usize, mut goes_on: impl FnMut(usize) -> bool) {
        loop {
            let first = self.next(text, from);
            if first == text.len() {
                return;
            }
            let mut ahead = self.bits >> (first - self.base);
            while ahead != 0 {
                if !goes_on(first + ahead.trailing_zeros() as usize) {
                    return;
                }
                ahead &= ahead - 1;
            }
            from = self.base + BLOCK;
        }
    }
}

/// Written so that the compiler turns the comparisons into vector instructions.
fn bits_of([a, b, c]: [u8; 3], text: &[u8]) -> u64 {
    let is_wanted = |byte: u8| (byte == a) | (byte == b) | (byte == c);
    let Some(block) = text.first_chunk::<BLOCK>() else {
        return text.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(is_wanted(*byte)));
    };
    let mut flags = [0; BLOCK];
    for (flag, byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(is_wanted(*byte));
    }
    // The product gathers the low bit of each of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

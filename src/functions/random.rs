//! The random number generators that Spark uses, and the hash that seeds them, so that a seed
//! gives the same values.

/// Spark's generator, under the distributions of `java.util.Random`.
pub struct XorShift {
    state: u64,
    spare_normal: Option<f64>,
}

/// Unlike the standard Murmur3, Spark's mixes each trailing byte as a whole signed word.
pub fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let tail = tail.iter().map(|byte| i32::from(byte.cast_signed()).cast_unsigned());
    let mut hash =
        words.iter().map(|word| u32::from_le_bytes(*word)).chain(tail).fold(seed, |hash, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    hash ^= bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    hash ^ (hash >> 16)
}

impl XorShift {
    pub fn new(seed: i64) -> Self {
        let low = murmur3(&seed.to_be_bytes(), 0x3c07_4a61);
        let high = murmur3(&seed.to_be_bytes(), low);
        Self { state: u64::from(high) << 32 | u64::from(low), spare_normal: None }
    }

    pub fn bits(&mut self, count: u32) -> u64 {
        self.state ^= self.state << 21;
        self.state ^= self.state >> 35;
        self.state ^= self.state << 4;
        self.state & ((1 << count) - 1)
    }

    pub fn uniform(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// The polar method, which gives two at a time.
    pub fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare_normal.take() {
            return spare;
        }
        loop {
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let factor = (-2.0 * square.ln() / square).sqrt();
                self.spare_normal = Some(y * factor);
                return x * factor;
            }
        }
    }
}

/// How often a sample with replacement takes each row, drawn from WELL19937c as in Spark.
pub struct Poisson {
    mean: f64,
    words: [u32; WORDS],
    at: usize,
}

impl Poisson {
    pub fn new(mean: f64, seed: i64, partition: usize) -> Self {
        let seed = java_longs(seed).nth(partition).unwrap_or(seed);
        let mut words = [0; WORDS];
        (words[0], words[1]) = ((seed >> 32) as u32, seed as u32);
        for at in 2..WORDS {
            let earlier = words[at - 2].cast_signed();
            let spread = (earlier ^ (earlier >> 30)).cast_unsigned();
            words[at] = spread.wrapping_mul(1_812_433_253).wrapping_add(at as u32);
        }
        Self { mean, words, at: 0 }
    }

    fn word(&mut self) -> u32 {
        const TOP: u32 = 1 << 31;
        let place = |distance: usize| (self.at + distance) % WORDS;
        let (last, before_last) = (place(WORDS - 1), place(WORDS - 2));
        let [a, b, c, d] = [0, 70, 179, 449].map(|distance| self.words[place(distance)]);
        let (near, far) = (a ^ (a << 25) ^ b ^ (b >> 27), (c >> 9) ^ d ^ (d >> 1));
        let (joined, both) = (self.words[last] & TOP | self.words[before_last] & !TOP, near ^ far);
        let mut word = joined ^ (near << 9) ^ (far << 21) ^ (both >> 21);
        (self.words[self.at], self.words[last], self.at) = (both, word, last);
        word ^= (word << 7) & 0xe46e_1700;
        word ^ (word << 15) & 0x9b86_8000
    }

    fn uniform(&mut self) -> f64 {
        (u64::from(self.word() >> 6) << 26 | u64::from(self.word() >> 6)) as f64
            / (1u64 << 52) as f64
    }

    /// Multiplies uniform numbers until they fall below `e^-mean`. That would underflow for a
    /// large mean, whose count is the sum of those of its parts.
    pub fn next(&mut self) -> i64 {
        const LARGEST_PART: f64 = 40.0;
        let parts = (self.mean / LARGEST_PART).floor() + 1.0;
        let (mean, mut total) = (self.mean / parts, 0);
        for _ in 0..parts as usize {
            let (mut count, mut product) = (0, 1.0);
            // Spark stops there, even for a mean so small that this allows only one copy.
            while (count as f64) < 1000.0 * mean {
                product *= self.uniform();
                if product < (-mean).exp() {
                    break;
                }
                count += 1;
            }
            total += count;
        }
        total
    }
}

/// The longs of `java.util.Random`.
fn java_longs(seed: i64) -> impl Iterator<Item = i64> {
    const FACTOR: i64 = 0x5_deec_e66d;
    let mut state = seed ^ FACTOR;
    let mut int = move || {
        state = state.wrapping_mul(FACTOR).wrapping_add(11);
        i64::from((state >> 16) as i32)
    };
    std::iter::repeat_with(move || (int() << 32).wrapping_add(int()))
}

const WORDS: usize = 624;

/// MT19937, seeded with an array of the seed's two halves.
pub struct MersenneTwister {
    words: [u32; WORDS],
    at: usize,
}

impl MersenneTwister {
    pub fn new(seed: i64) -> Self {
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut words = [19_650_218; WORDS];
        for at in 1..WORDS {
            words[at] = spread(words[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let key = [(seed >> 32) as u32, (seed as u32).wrapping_add(1)];
        for (step, at) in (1..WORDS).cycle().take(2 * WORDS - 1).enumerate() {
            words[at] = match step < WORDS {
                true => (words[at] ^ spread(words[at - 1], 1_664_525)).wrapping_add(key[step % 2]),
                false => (words[at] ^ spread(words[at - 1], 1_566_083_941)).wrapping_sub(at as u32),
            };
            words[0] = if at == WORDS - 1 { words[at] } else { words[0] };
        }
        words[0] = 1 << 31;
        Self { words, at: 0 }
    }

    pub fn next(&mut self) -> u32 {
        let ahead = |distance: usize| self.words[(self.at + distance) % WORDS];
        let joined = ahead(0) & (1 << 31) | ahead(1) & (u32::MAX >> 1);
        let mut word = ahead(397) ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        (self.words[self.at], self.at) = (word, (self.at + 1) % WORDS);
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }
}

//! MT19937, seeded and drawn from as Python does. It is not for secrets.

const WORDS: usize = 624;

/// The Mersenne Twister, which is the generator of Python's `random`.
pub struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    /// Seeds a generator. `seed` is a big-endian number of 1 to 624 whole words.
    pub fn new(seed: &[u8]) -> Self {
        let key: Vec<_> =
            seed.as_chunks().0.iter().rev().copied().map(u32::from_be_bytes).collect();
        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        for round in 0..2 * WORDS - 1 {
            let (at, part) = (1 + round % (WORDS - 1), round % key.len());
            state[at] = if round < WORDS {
                (state[at] ^ spread(state[at - 1], 1_664_525))
                    .wrapping_add(key[part])
                    .wrapping_add(part as u32)
            } else {
                (state[at] ^ spread(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
            };
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, state) = (self.next, &mut self.state);
        self.next = (at + 1) % WORDS;
        let joined = state[at] & 1 << 31 | state[self.next] & !(1 << 31);
        state[at] = state[(at + 397) % WORDS] ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
        let mut word = state[at];
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// Returns a number less than `bound`, which must not be zero.
    pub fn below(&mut self, bound: u32) -> usize {
        loop {
            let candidate = self.word() >> bound.leading_zeros();
            if candidate < bound {
                return candidate as usize;
            }
        }
    }
}

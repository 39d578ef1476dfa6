//! Random streams: xoshiro256++ (Blackman & Vigna, 2021).

use std::convert::Infallible;

use super::vector::{Numbers, Word};

/// The state of one random stream. It must not be all zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stream(pub [u64; 4]);

#[inline(always)]
fn rotate<V: Word>(word: V, by: u32) -> V {
    word.shl(by).or(word.shr(64 - by))
}

/// The next output and state, of one stream or of a vector of them.
#[inline(always)]
pub fn advance<V: Word>([a, b, c, d]: [V; 4]) -> (V, [V; 4]) {
    let output = rotate(a.add_bits(d), 23).add_bits(a);
    let (c, d) = (c.xor(a), d.xor(b));
    (output, [a.xor(d), b.xor(c), c.xor(b.shl(17)), rotate(d, 45)])
}

/// The middle of one of 2^52 equal parts of the unit interval, picked by the high bits.
#[inline(always)]
pub fn unit<V: Numbers>(bits: V) -> V {
    bits.shr(12).or(V::splat(1.0)).sub(V::splat(1.0 - f64::EPSILON / 2.0))
}

/// SplitMix64's output for a state: a bijection in which each bit affects every other.
#[inline]
fn mix(state: u64) -> u64 {
    let word = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

impl Stream {
    /// The stream that a key and a number determine. Different pairs give different states, since
    /// these are rounds of a Feistel network; and none is all zeros, since `mix(0)` is not 0.
    #[inline]
    pub fn derive(key: u64, number: f64) -> Stream {
        // Arithmetic does not fix the bits of a NaN.
        let number = if number.is_nan() { !0 } else { number.to_bits() };
        let first = mix(key) ^ number;
        let a = mix(first) ^ key;
        let b = mix(a) ^ first;
        let c = mix(b) ^ a;
        Stream([b, c, mix(c) ^ b, mix(b ^ c.rotate_left(32))])
    }

    #[inline(always)]
    #[expect(clippy::should_implement_trait, reason = "a stream never ends, so it gives no `Option`")]
    pub fn next(&mut self) -> u64 {
        let output;
        (output, self.0) = advance(self.0);
        output
    }

    #[inline(always)]
    pub(super) fn uniform(&mut self) -> f64 {
        unit(f64::from_bits(self.next()))
    }
}

impl rand::TryRng for Stream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next() >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

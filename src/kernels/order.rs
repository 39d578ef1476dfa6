//! The positions that sort.

use super::element::plain_zero;
use super::step::{Kernel, Lanes, Operand, Step, each_lane};
use super::vector::{Four, Numbers, Vector, Wide, Word};

/// Up to this many values, lanes count the smaller ones faster than each can sort its own.
const MAX_COUNTED: usize = 96;

pub fn plan(len: usize, values: Operand, out: Operand) -> Step {
    Step::new(Order { len, values, out, keyed: Vec::with_capacity(len) })
}

/// Turns the bits of negative numbers around, and back.
#[inline(always)]
fn turned(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// A whole number that sorts as `x` does. The two zeros have one key, and NaN has the last.
#[inline(always)]
pub fn key(x: f64) -> i64 {
    if x.is_nan() { i64::MAX } else { turned(plain_zero(x).to_bits() as i64) }
}

#[inline(always)]
pub fn number(key: i64) -> f64 {
    f64::from_bits(turned(key) as u64)
}

struct Order {
    len: usize,
    values: Operand,
    out: Operand,
    keyed: Vec<(i64, u32)>,
}

// These rest on the promise of `Kernel::run`.
impl Order {
    unsafe fn sort(&mut self, lane: usize) {
        self.keyed.clear();
        // SAFETY: the operand and the result have `len` elements.
        unsafe {
            self.keyed.extend((0..self.len).map(|index| (key(*self.values.at(index, lane)), index as u32)));
            self.keyed.sort_by_key(|(key, _)| *key);
            for (rank, (_, index)) in self.keyed.iter().enumerate() {
                *self.out.at(rank, lane) = f64::from(index + 1);
            }
        }
    }

    /// Orders a vector of lanes, and gives those that it has left wrong because they hold NaN.
    #[inline(always)]
    unsafe fn count<W: Wide>(&self, lane: usize) -> u64 {
        let zero = Four::<W>::splat(0.0);
        let (mut spoilt, mut ranks) = (zero, [0.0; 16]);
        // SAFETY: the elements and lanes exist, and a rank counts fewer than `len` others.
        unsafe {
            for index in 0..self.len {
                // A mask is -1, as bits.
                let (own, mut below) = (Four::<W>::load(self.values.at(index, lane)), zero);
                for earlier in 0..index {
                    below = below.add_bits(Four::<W>::load(self.values.at(earlier, lane)).less_equal(own));
                }
                for later in index + 1..self.len {
                    below = below.add_bits(Four::<W>::load(self.values.at(later, lane)).less(own));
                }
                below.store(ranks.as_mut_ptr());
                for (next, rank) in ranks.iter().enumerate() {
                    *self.out.at(rank.to_bits().wrapping_neg() as usize, lane + next) = (index + 1) as f64;
                }
                spoilt = spoilt.or(own.unordered(own));
            }
        }
        spoilt.bitmask() << lane
    }
}

impl Kernel for Order {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        let mut left = if self.out.varies() { lanes.active } else { 1 };
        // SAFETY: the caller's promise.
        unsafe {
            if self.out.varies() && self.len <= MAX_COUNTED {
                left = 0;
                for lane in (0..self.out.width).step_by(Four::<W>::LEN) {
                    if lanes.active_from::<Four<W>>(lane, self.out.width) != 0 {
                        left |= self.count::<W>(lane) & lanes.active;
                    }
                }
            }
            each_lane(left).for_each(|lane| self.sort(lane));
        }
        0
    }
}

//! Normal and exponential draws by the ziggurat method (Marsaglia & Tsang, 2000).

use std::f64::consts::{FRAC_PI_2, SQRT_2};
use std::sync::LazyLock;

use super::BLOCK;
use super::stream::Stream;
use super::vector::{Numbers, Vector, Wide};

/// With this many layers, over 99 draws in 100 need only `propose`.
const LAYERS: usize = 1024;

/// Layers of equal area under the density, from the bottom. Layer `i` is `edges[i]` wide, and lies
/// between `heights[i]` and `heights[i + 1]`.
pub struct Ziggurat {
    edges: [f64; LAYERS + 1],
    heights: [f64; LAYERS + 1],
    /// Whether it is the normal distribution's, or else the exponential's.
    pub is_normal: bool,
}

// Each tail starts at the value for which the top layer ends at the density's peak.
pub static NORMAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let tail = 4.038_849_846_109_504;
    Ziggurat::new(true, tail, FRAC_PI_2.sqrt() * libm::erfc(tail / SQRT_2), |y| (-2.0 * libm::log(y)).sqrt())
});
pub static EXPONENTIAL: LazyLock<Ziggurat> = LazyLock::new(|| {
    let tail = 9.256164544265543;
    Ziggurat::new(false, tail, libm::exp(-tail), |y| -libm::log(y))
});

#[inline(always)]
fn log_density(is_normal: bool, x: f64) -> f64 {
    if is_normal { -0.5 * x * x } else { -x }
}

#[inline(always)]
fn layer(bits: f64) -> usize {
    bits.to_bits() as usize % LAYERS
}

/// A point across a layer, from the high bits, and the mask of those that may lie above the density.
#[inline(always)]
fn propose<V: Vector>(bits: V, edge: V, edge_above: V, signed: bool) -> (V, V) {
    let odd_fraction = bits.shr(12).or(V::splat_bits(2f64.to_bits() | 1));
    let x = odd_fraction.sub(V::splat(3.0)).mul(edge);
    (if signed { x } else { x.abs() }, edge_above.less_equal(x.abs()))
}

impl Ziggurat {
    fn new(is_normal: bool, tail: f64, tail_area: f64, inverse: fn(f64) -> f64) -> Ziggurat {
        let density = |x| libm::exp(log_density(is_normal, x));
        let (area, mut edges) = (tail * density(tail) + tail_area, [0.0; LAYERS + 1]);
        (edges[0], edges[1]) = (area / density(tail), tail);
        for layer in 2..LAYERS {
            edges[layer] = inverse(density(edges[layer - 1]) + area / edges[layer - 1]);
        }
        Ziggurat { edges, heights: edges.map(density), is_normal }
    }

    /// `propose` for a row of outputs of streams. Gives the lanes that are in doubt.
    ///
    /// # Safety
    /// `to` must have room for the row, whose length is a multiple of `BLOCK`.
    #[inline(always)]
    pub unsafe fn propose_row<W: Wide, const SIGNED: bool>(&self, bits: &[f64], to: *mut f64) -> u64 {
        let mut doubtful = 0;
        for (block, bits) in bits.as_chunks::<BLOCK>().0.iter().enumerate() {
            let mut in_block = 0;
            for lane in (0..BLOCK / W::LEN).map(|vector| vector * W::LEN) {
                // SAFETY: the lanes exist, and there is an edge above every layer.
                unsafe {
                    let edge = |next: usize| self.edges.as_ptr().add(layer(bits[lane + next]));
                    let (own, above) = W::unzip([edge(0), edge(1), edge(2), edge(3)]);
                    let (x, doubt) = propose(W::load(bits.as_ptr().add(lane)), own, above, SIGNED);
                    x.store(to.add(block * BLOCK + lane));
                    in_block |= doubt.bitmask() << lane;
                }
            }
            doubtful |= in_block << (block * BLOCK);
        }
        doubtful
    }

    /// The draw that starts with `bits`, the last output of `stream`.
    #[inline(always)]
    pub fn draw(&self, mut bits: f64, stream: &mut Stream) -> f64 {
        loop {
            let layer = layer(bits);
            let (x, doubtful) = propose(bits, self.edges[layer], self.edges[layer + 1], self.is_normal);
            if !doubtful.any() {
                return x;
            }
            std::hint::cold_path();
            let tail = self.edges[1];
            if layer == 0 && !self.is_normal {
                return tail - libm::log(stream.uniform());
            }
            if layer == 0 {
                loop {
                    let beyond = -libm::log(stream.uniform()) / tail;
                    if -2.0 * libm::log(stream.uniform()) > beyond * beyond {
                        return (tail + beyond).copysign(x);
                    }
                }
            }
            let (low, high) = (self.heights[layer], self.heights[layer + 1]);
            let (height, log) = (low + (high - low) * stream.uniform(), log_density(self.is_normal, x));
            // The density is `low * exp(rise)`. No layer rises by 1, so two terms of the series nearly always decide.
            let rise = log - log_density(self.is_normal, self.edges[layer]);
            if height < low * (1.0 + rise) || height < low * (1.0 + rise + rise * rise) && height < libm::exp(log) {
                return x;
            }
            bits = f64::from_bits(stream.next());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layers_are_thin_and_the_top_one_has_the_area_of_the_others() {
        for Ziggurat { edges, heights, .. } in [&*NORMAL, &*EXPONENTIAL] {
            let area = |layer: usize| edges[layer] * (heights[layer + 1] - heights[layer]);
            assert!(heights[1..].windows(2).all(|pair| pair[1] < pair[0] * std::f64::consts::E));
            assert!((area(LAYERS - 1) / area(1) - 1.0).abs() < 1e-9);
        }
    }
}

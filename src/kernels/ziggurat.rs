//! Normal draws by the ziggurat method (Marsaglia & Tsang, 2000).

use std::f64::consts::{FRAC_PI_2, SQRT_2};
use std::sync::LazyLock;

use super::stream::Stream;
use super::vector::{Vector, Wide};

/// With this many layers, 996 draws in 1000 need only `propose`.
const LAYERS: usize = 1024;
/// Where the tail starts: the value at which the top layer ends at the density's peak.
const TAIL: f64 = 4.038_849_846_109_504;

/// Layers of equal area under the density, from the bottom. Layer `i` is `edges[i]` wide, and lies
/// between `heights[i]` and `heights[i + 1]`.
pub struct Ziggurat {
    edges: [f64; LAYERS + 1],
    heights: [f64; LAYERS + 1],
}

pub static ZIGGURAT: LazyLock<Ziggurat> = LazyLock::new(|| {
    let area = TAIL * density(TAIL) + FRAC_PI_2.sqrt() * libm::erfc(TAIL / SQRT_2);
    let mut edges = [0.0; LAYERS + 1];
    (edges[0], edges[1]) = (area / density(TAIL), TAIL);
    for layer in 2..LAYERS {
        let below = edges[layer - 1];
        edges[layer] = (-2.0 * libm::log(density(below) + area / below)).sqrt();
    }
    Ziggurat { edges, heights: edges.map(density) }
});

fn density(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

#[inline(always)]
fn layer(bits: f64) -> usize {
    bits.to_bits() as usize % LAYERS
}

/// A point across a layer, from the high bits, and the mask of those that may lie above the density.
#[inline(always)]
fn propose<V: Vector>(bits: V, edge: V, edge_above: V) -> (V, V) {
    let odd_fraction = bits.shr(12).or(V::splat_bits(2f64.to_bits() | 1));
    let x = odd_fraction.sub(V::splat(3.0)).mul(edge);
    (x, edge_above.less_equal(x.abs()))
}

impl Ziggurat {
    /// `propose` for four outputs of streams.
    #[inline(always)]
    pub fn propose_four<W: Wide>(&self, bits: &[f64; 4]) -> (W, W) {
        let [a, b, c, d] = [layer(bits[0]), layer(bits[1]), layer(bits[2]), layer(bits[3])];
        let edges = &self.edges;
        let own = W::from_array([edges[a], edges[b], edges[c], edges[d]]);
        let above = W::from_array([edges[a + 1], edges[b + 1], edges[c + 1], edges[d + 1]]);
        propose(W::from_array(*bits), own, above)
    }

    /// The draw that starts with `bits`, the last output of `stream`.
    #[inline(always)]
    pub fn draw(&self, mut bits: f64, stream: &mut Stream) -> f64 {
        loop {
            let layer = layer(bits);
            let (x, doubtful) = propose(bits, self.edges[layer], self.edges[layer + 1]);
            if !doubtful.any() {
                return x;
            }
            std::hint::cold_path();
            if layer == 0 {
                loop {
                    let beyond = -libm::log(stream.uniform()) / TAIL;
                    if -2.0 * libm::log(stream.uniform()) > beyond * beyond {
                        return (TAIL + beyond).copysign(x);
                    }
                }
            }
            let (low, high) = (self.heights[layer], self.heights[layer + 1]);
            if low + (high - low) * stream.uniform() < density(x) {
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
    fn the_top_layer_has_the_area_of_the_others() {
        let Ziggurat { edges, heights } = &*ZIGGURAT;
        let area = |layer: usize| edges[layer] * (heights[layer + 1] - heights[layer]);
        assert!((area(LAYERS - 1) / area(1) - 1.0).abs() < 1e-9);
    }
}

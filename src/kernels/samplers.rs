//! The distributions with parameters. Each element first takes its share of plain draws, and most are then
//! finished in SIMD. The others take more from their streams, in order.

use rand_distr::Distribution;

use super::flat::{Flat, Staging};
use super::math::{exp, log};
use super::op::{Access, Op, Sampler};
use super::step::{Kernel, Lanes, Operand, Step, each_lane};
use super::stream::Stream;
use super::vector::{Four, Vector, Wide};

/// Above this, not every whole number has an `f64`.
const MAX_TRIALS: f64 = (1u64 << 53) as f64;
/// Counts are found by adding up probabilities if their mean is at most this, and their trials at most that.
const SMALL_MEAN: f64 = 30.0;
const FEW_TRIALS: f64 = 1e4;
/// Only rounding lets the probabilities of so many counts fall short of a draw.
const MAX_COUNT: usize = 200;

pub fn plan(sampler: Sampler, len: usize, args: &[Operand], out: Operand) -> Step {
    let shape = [len];
    let mut staging = Staging::new(&shape, out.width);
    let parameters: Vec<Flat> = args.iter().map(|arg| staging.operand(*arg, &Access::Same)).collect();
    let uniform = if sampler == Sampler::Gamma { staging.scratch() } else { out };
    if sampler == Sampler::Gamma {
        staging.then(super::draw::plan(&Op::Draw { sampler: Sampler::Normal, len }, &[], out));
    }
    staging.then(super::draw::plan(&Op::Draw { sampler: Sampler::Uniform, len }, &[], uniform));
    let (first, last) = (parameters[0], parameters[parameters.len() - 1]);
    staging.then(Step::new(Sampling { sampler, first, last, uniform, out, len: len * out.width }));
    staging.finish()
}

/// The cube that Marsaglia and Tsang (2000) propose from a normal draw, as its scale and its root.
#[inline(always)]
fn proposal<V: Vector>(shape: V, z: V) -> (V, V) {
    let scale = shape.sub(V::splat(1.0 / 3.0));
    (scale, V::splat(1.0).add(z.div(scale.mul(V::splat(9.0)).sqrt())))
}

/// A gamma draw, and the mask of those that are accepted without logarithms: the logarithm of the chance to
/// accept is at least `-z^4 / (108 scale min(1, root))`, and that of `u` at most `u - 1`.
#[inline(always)]
fn gamma<V: Vector>(shape: V, z: V, u: V) -> (V, V) {
    let (one, square, (scale, root)) = (V::splat(1.0), z.mul(z), proposal(shape, z));
    let margin = one.sub(u).mul(root.raw_min(one)).mul(scale).mul(V::splat(108.0));
    (scale.mul(root.mul(root).mul(root)), square.mul(square).less(margin).and(between(shape, 1.0, f64::MAX)))
}

#[inline(always)]
fn between<V: Vector>(x: V, low: f64, high: f64) -> V {
    V::splat(low).less_equal(x).and(x.less_equal(V::splat(high)))
}

/// The count whose cumulative probability first reaches `u`, and the mask of those found. The probability of
/// `k` is that of `k - 1` times `(top - k * fall) / k`.
#[inline(always)]
fn invert<V: Vector>(u: V, of_zero: V, top: V, fall: V, usable: V) -> (V, V) {
    let zero = V::splat(0.0);
    let (mut count, mut chance, mut left) = (zero, of_zero, u.sub(of_zero).and(usable));
    for k in 1..MAX_COUNT {
        let (k, more) = (k as f64, zero.less(left));
        if !more.any() {
            break;
        }
        count = count.add(more.and(V::splat(1.0)));
        chance = chance.mul(top.sub(fall.mul(V::splat(k))).raw_max(zero).mul(V::splat(1.0 / k)));
        left = left.sub(chance.and(more));
    }
    (count, left.less_equal(zero).and(usable))
}

#[inline(always)]
fn binomial<V: Vector>(n: V, p: V, u: V) -> (V, V) {
    let one = V::splat(1.0);
    let rarer = p.raw_min(one.sub(p));
    let usable = between(p, 0.0, 1.0).and(between(n, 0.0, FEW_TRIALS)).and(n.floor().equal(n));
    let usable = usable.and(n.mul(rarer).less_equal(V::splat(SMALL_MEAN)));
    let odds = rarer.div(one.sub(rarer));
    let (count, found) = invert(u, exp(n.mul(log(one.sub(rarer)))), n.add(one).mul(odds), odds, usable);
    (rarer.less(p).select(n.sub(count), count), found)
}

/// A draw that the quick way left open. `None` for a bad parameter.
fn rare(sampler: Sampler, [first, last, z, u]: [f64; 4], stream: &mut Stream) -> Option<f64> {
    match sampler {
        Sampler::Gamma if first.is_finite() => {
            let (scale, root) = proposal(first, z);
            let cube = root * root * root;
            if first >= 1.0 && root > 0.0 && libm::log(u) < 0.5 * z * z + scale * (1.0 - cube + libm::log(cube)) {
                return Some(scale * cube);
            }
            Some(rand_distr::Gamma::new(first, 1.0).ok()?.sample(stream))
        }
        Sampler::Poisson => Some(rand_distr::Poisson::new(first).ok()?.sample(stream)),
        Sampler::Binomial if (0.0..=MAX_TRIALS).contains(&first) && first.fract() == 0.0 => {
            Some(rand_distr::Binomial::new(first as u64, last).ok()?.sample(stream) as f64)
        }
        _ => None,
    }
}

/// Turns `len` plain draws into the result. A gamma draw finds its normal one in `out`.
#[derive(Clone, Copy)]
struct Sampling {
    sampler: Sampler,
    first: Flat,
    last: Flat,
    uniform: Operand,
    out: Operand,
    len: usize,
}

impl Sampling {
    /// Does as many whole vectors as there are from `at`, and gives the next place.
    #[inline(always)]
    unsafe fn vectors<V: Vector>(self, mut at: usize, lanes: &mut Lanes) -> usize {
        while at + V::LEN <= self.len {
            let (lane, active) = (at & (self.out.width - 1), lanes.active_from::<V>(at, self.out.width));
            // SAFETY: the vector lies in the run.
            unsafe {
                if active != 0 {
                    let (to, uniform) = (self.out.start.add(at), self.uniform.start.add(at));
                    let (first, last, z, u) =
                        (self.first.get::<V>(at), self.last.get::<V>(at), V::load(to), V::load(uniform));
                    let (value, done) = match self.sampler {
                        Sampler::Gamma => gamma(first, z, u),
                        Sampler::Binomial => binomial(first, last, u),
                        _ => invert(u, exp(first.neg()), first, V::splat(0.0), between(first, 0.0, SMALL_MEAN)),
                    };
                    done.select(value, z).store(to);
                    for next in each_lane(done.not().bitmask() & active) {
                        let operands =
                            [self.first.get(at + next), self.last.get(at + next), *to.add(next), *uniform.add(next)];
                        let drawn = lanes.with_stream(lane + next, |stream| rare(self.sampler, operands, stream));
                        *to.add(next) = drawn.unwrap_or(f64::NAN);
                    }
                }
            }
            at += V::LEN;
        }
        at
    }
}

impl Kernel for Sampling {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            let at = if const { W::FUSES } { self.vectors::<Four<W>>(0, lanes) } else { 0 };
            self.vectors::<f64>(at, lanes);
        }
        0
    }
}

//! The one `exp`, `log`, `tanh`, `logistic`, sine and power. They use only exactly rounded operations, so
//! they give the same bits everywhere.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

use super::vector::Numbers;

/// Adding this rounds a small number to a whole one, and leaves it in the low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;
/// What `LN_2` lacks of the logarithm of 2.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const FRACTION_BITS: u32 = 52;

/// Coefficients come highest power first.
#[inline(always)]
fn polynomial<V: Numbers, const N: usize>(x: V, coefficients: [f64; N]) -> V {
    let mut sum = V::splat(coefficients[0]);
    let mut next = 1;
    while next < N {
        sum = sum.fma(x, V::splat(coefficients[next]));
        next += 1;
    }
    sum
}

/// Splits `e^(x + tiny)` into a factor near 1 and a power of 2, whose exponent has `ROUNDER` added.
#[inline(always)]
fn exp_parts<V: Numbers>(x: V, tiny: Option<V>) -> (V, V) {
    /// 1 + r + r² q(r), where q interpolates at the Chebyshev nodes of |r| <= ln(2) / 2.
    const SERIES: [f64; 12] = [
        2.510038319586702e-08,
        2.7620085455018414e-07,
        2.7557268464831627e-06,
        2.4801521302241082e-05,
        0.00019841269863050506,
        0.001388888891720967,
        0.008333333333330063,
        0.041666666666624136,
        0.16666666666666669,
        0.5000000000000001,
        1.0,
        1.0,
    ];
    let rounded = x.fma(V::splat(LOG2_E), V::splat(ROUNDER));
    let exponent = rounded.sub(V::splat(ROUNDER));
    let (most, correction) = (exponent.fma(V::splat(-LN_2), x), V::splat(-LN_2_REST));
    let rest =
        if let Some(tiny) = tiny { most.add(exponent.fma(correction, tiny)) } else { exponent.fma(correction, most) };
    (polynomial(rest, SERIES), rounded)
}

/// `e^x` where that is a normal number.
#[inline(always)]
fn moderate_exp<V: Numbers>(x: V) -> V {
    let (factor, exponent) = exp_parts(x, None);
    factor.add_bits(exponent.shl(FRACTION_BITS))
}

#[inline(always)]
pub fn exp<V: Numbers>(x: V) -> V {
    const MODERATE: f64 = 700.0;
    const SATURATED: f64 = 750.0;
    if !x.abs().less(V::splat(MODERATE)).not().any() {
        return moderate_exp(x);
    }
    // The power of 2 goes on in two halves, so that the product overflows or underflows as it should.
    let (factor, exponent) = exp_parts(x.raw_min(V::splat(SATURATED)).raw_max(V::splat(-SATURATED)), None);
    let rounder = V::splat(ROUNDER);
    let half = exponent.sub(rounder).fma(V::splat(0.5), rounder);
    let other_half = exponent.sub(half).add(rounder);
    let scale = V::splat(1.0).add_bits(other_half.shl(FRACTION_BITS));
    factor.add_bits(half.shl(FRACTION_BITS)).mul(scale).or(x.unordered(x))
}

#[inline(always)]
pub fn logistic<V: Numbers>(x: V) -> V {
    let one = V::splat(1.0);
    let small = exp(x.or(V::splat(-0.0)));
    x.less(V::splat(0.0)).select(small, one).div(one.add(small))
}

#[inline(always)]
pub fn tanh<V: Numbers>(x: V) -> V {
    const NEAR_ZERO: f64 = 0.625;
    const SATURATED: f64 = 20.0;
    let (one, size) = (V::splat(1.0), x.abs().raw_min(V::splat(SATURATED)));
    // Away from 0, e^2x is split into a power of 2 and e^2r, which is (1 + tanh r) / (1 - tanh r).
    let near = size.less(V::splat(NEAR_ZERO));
    let rounded = size.and(near.not()).fma(V::splat(2.0 * LOG2_E), V::splat(ROUNDER));
    let exponent = rounded.sub(V::splat(ROUNDER));
    let r = exponent.fma(V::splat(-LN_2_REST / 2.0), exponent.fma(V::splat(-LN_2 / 2.0), size));
    // By Lambert's continued fraction to its eighth term, tanh r = r - above / below.
    let square = r.mul(r);
    let above = polynomial(square, [1.0, 594.0, 45045.0, 675675.0]).mul(square.mul(r));
    let below = polynomial(square, [1.0, 630.0, 51975.0, 945945.0, 2027025.0]);
    let slope = r.fma(below, above.neg());
    let (more, less) = (below.add(slope).add_bits(rounded.shl(FRACTION_BITS)), below.sub(slope));
    // There, tanh x = 1 - 2 / (e^2x + 1).
    let shortfall = near.select(above, less.add(less)).div(near.select(below, more.add(less)));
    near.select(size, one).sub(shortfall).or(x.and(V::splat(-0.0))).or(x.unordered(x))
}

/// The logarithm of `x * 2^-shift`, for a positive normal `x`, as `[n, f, small]`: it is
/// `n * LN_2 + f - f²/2 + small`.
#[inline(always)]
fn log_parts<V: Numbers>(x: V, shift: V) -> [V; 3] {
    /// log(1 + f) = 2 atanh(s) = 2s + s z (2/3 + 2z/5 + ...), where s = f / (2 + f) and z = s².
    const SERIES: [f64; 10] =
        [2. / 21., 2. / 19., 2. / 17., 2. / 15., 2. / 13., 2. / 11., 2. / 9., 2. / 7., 2. / 5., 2. / 3.];
    const BIAS: f64 = 1023.0;
    // x = (1 + f) 2^exponent, with 1 + f between the roots of a half and of 2.
    let low = FRAC_1_SQRT_2.to_bits();
    let moved = x.add_bits(V::splat_bits(1f64.to_bits() - low));
    let exponent = moved.shr(FRACTION_BITS).or(V::splat(ROUNDER)).sub(V::splat(ROUNDER + BIAS)).sub(shift);
    let f = moved.and(V::splat_bits((1 << FRACTION_BITS) - 1)).add_bits(V::splat_bits(low)).sub(V::splat(1.0));
    let s = f.div(f.add(V::splat(2.0)));
    let z = s.mul(s);
    // 2s = f - f²/2 + s f²/2, which keeps the rounding of s out of the leading terms.
    let half_square = f.mul(f).mul(V::splat(0.5));
    let small = s.fma(polynomial(z, SERIES).fma(z, half_square), exponent.mul(V::splat(LN_2_REST)));
    [exponent, f, small]
}

/// A sum and its rounding error, where `large` is the larger in size or 0.
#[inline(always)]
fn split_sum<V: Numbers>(large: V, small: V) -> (V, V) {
    let sum = large.add(small);
    (sum, large.sub(sum).add(small))
}

/// A product and its rounding error.
#[inline(always)]
fn split_product<V: Numbers>(a: V, b: V) -> (V, V) {
    let product = a.mul(b);
    (product, a.fma(b, product.neg()))
}

/// `x^y`, and the mask of the elements where that holds: positive `x`, and results of ordinary size.
/// The logarithm is carried in two numbers, as its error is multiplied by `y`.
#[inline(always)]
pub fn ordinary_power<V: Numbers>(x: V, y: V) -> (V, V) {
    const ORDINARY: f64 = 16.0;
    let [exponent, f, small] = log_parts(x, V::splat(0.0));
    let (square, square_error) = split_product(f, f.mul(V::splat(-0.5)));
    let (octaves, octaves_error) = split_product(exponent, V::splat(LN_2));
    let (near, near_error) = split_sum(f, square);
    let (most, most_error) = split_sum(octaves, near);
    let (log, log_error) = split_sum(most, small.add(square_error.add(octaves_error).add(near_error).add(most_error)));
    let (power, error) = split_product(y, log);
    let (factor, scale) = exp_parts(power, Some(y.fma(log_error, error)));
    (factor.add_bits(scale.shl(FRACTION_BITS)), is_positive(x).and(power.abs().less(V::splat(ORDINARY))))
}

/// The mask of the normal numbers above 0.
#[inline(always)]
fn is_positive<V: Numbers>(x: V) -> V {
    V::splat(f64::MIN_POSITIVE).less_equal(x).and(x.less(V::splat(f64::INFINITY)))
}

#[inline(always)]
fn moderate_log<V: Numbers>(x: V, shift: V) -> V {
    let [exponent, f, small] = log_parts(x, shift);
    exponent.fma(V::splat(LN_2), f.mul(f).fma(V::splat(-0.5), small).add(f))
}

#[inline(always)]
pub fn log<V: Numbers>(x: V) -> V {
    const LIFT: u32 = 54;
    let (zero, infinity) = (V::splat(0.0), V::splat(f64::INFINITY));
    if !is_positive(x).not().any() {
        return moderate_log(x, zero);
    }
    let tiny = x.less(V::splat(f64::MIN_POSITIVE));
    let lifted = tiny.select(x.mul(V::splat((1u64 << LIFT) as f64)), x);
    let finite = moderate_log(lifted, tiny.and(V::splat(LIFT.into())));
    x.equal(zero).select(infinity.neg(), x.equal(infinity).select(x, finite)).or(zero.less_equal(x).not())
}

/// The Taylor coefficients of the sine or cosine from the power `lowest` on, highest first.
const fn alternating<const N: usize>(lowest: usize) -> [f64; N] {
    let (mut series, mut factorial, mut power) = ([0.0; N], 1.0, 1);
    while power <= lowest + 2 * (N - 1) {
        factorial *= power as f64;
        if power >= lowest && (power - lowest).is_multiple_of(2) {
            series[N - 1 - (power - lowest) / 2] = if power / 2 % 2 == 0 { 1.0 } else { -1.0 } / factorial;
        }
        power += 1;
    }
    series
}

/// `sin(x + quarters * pi / 2)`, and the mask of the elements where that holds: those of ordinary size.
#[inline(always)]
pub fn ordinary_sine<V: Numbers>(x: V, quarters: u64) -> (V, V) {
    const ORDINARY: f64 = (1 << 20) as f64;
    /// A quarter turn, as a sum.
    const QUARTER: [f64; 3] = [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
    let (one, size) = (V::splat(1.0), x.abs());
    let rounded = size.fma(V::splat(FRAC_2_PI), V::splat(ROUNDER));
    let back = V::splat(ROUNDER).sub(rounded);
    let rest = back.fma(V::splat(QUARTER[2]), back.fma(V::splat(QUARTER[1]), back.fma(V::splat(QUARTER[0]), size)));
    let square = rest.mul(rest);
    let sine = polynomial(square, const { alternating::<8>(3) }).fma(square.mul(rest), rest);
    let cosine = polynomial(square, const { alternating::<8>(2) }).fma(square, one);
    // The lowest bit of the count of quarter turns picks the function, and the next its sign.
    let turns = rounded.add_bits(V::splat_bits(quarters));
    let is_even = turns.and(V::splat_bits(1)).or(one).equal(one);
    let sign = if quarters == 0 { turns.shl(62).xor(x) } else { turns.shl(62) };
    (is_even.select(sine, cosine).xor(sign.and(V::splat(-0.0))), size.less(V::splat(ORDINARY)))
}

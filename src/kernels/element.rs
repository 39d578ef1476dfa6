//! What each element-wise function gives, and when it faults.

use super::math;
use super::op::{Binary, Func, Unary};
use super::vector::{Eight, Vector, Wide};

#[inline(always)]
fn boolean<V: Vector>(mask: V) -> V {
    mask.and(V::splat(1.0))
}

#[inline(always)]
pub fn is_true<V: Vector>(x: V) -> V {
    x.unequal(V::splat(0.0))
}

/// Adding 0 turns -0 into 0, so that the order of a minimum's or maximum's operands never shows.
#[inline(always)]
pub fn plain_zero<V: Vector>(x: V) -> V {
    x.add(V::splat(0.0))
}

#[inline(always)]
pub fn min<V: Vector>(a: V, b: V) -> V {
    a.raw_min(b).or(a.unordered(b))
}

#[inline(always)]
pub fn max<V: Vector>(a: V, b: V) -> V {
    a.raw_max(b).or(a.unordered(b))
}

fn remainder(a: f64, b: f64) -> f64 {
    // Counters are whole, and dividing those is far quicker.
    let whole = |x: f64| x >= 1.0 && f64::from(x as u32) == x;
    let rest = if whole(a) && whole(b) { f64::from(a as u32 % b as u32) } else { a % b };
    if rest == 0.0 {
        0f64.copysign(b)
    } else if (rest < 0.0) != (b < 0.0) {
        rest + b
    } else {
        rest
    }
}

fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { libm::pow(base, exponent) }
}

/// A function's value and the mask of its faults. With a constant `func` this is a few
/// instructions. Long functions are left to `lengthy`, and here give their operand.
#[inline(always)]
pub fn brief<V: Vector>(func: Func, a: V, b: V) -> (V, V) {
    let zero = V::splat(0.0);
    let value = match func {
        Func::Unary(Unary::Negate) => a.neg(),
        Func::Unary(Unary::Abs) => a.abs(),
        Func::Unary(Unary::Sign) => boolean(zero.less(a)).sub(boolean(a.less(zero))).or(a.unordered(a)),
        Func::Unary(Unary::Sqrt) => a.sqrt(),
        Func::Unary(Unary::Not) => boolean(a.equal(zero)),
        Func::Unary(Unary::CheckNumber) => return (a, a.unordered(a)),
        Func::Unary(Unary::Require) => return (a, a.equal(zero)),
        Func::Binary(Binary::Add) => a.add(b),
        Func::Binary(Binary::Subtract) => a.sub(b),
        Func::Binary(Binary::Multiply) => a.mul(b),
        Func::Binary(Binary::Divide) => a.div(b),
        Func::Binary(Binary::Min) => plain_zero(min(a, b)),
        Func::Binary(Binary::Max) => plain_zero(max(a, b)),
        Func::Binary(Binary::Less) => return (boolean(a.less(b)), a.unordered(b)),
        Func::Binary(Binary::LessEqual) => return (boolean(a.less_equal(b)), a.unordered(b)),
        Func::Binary(Binary::Equal) => boolean(a.equal(b)),
        Func::Binary(Binary::NotEqual) => boolean(a.unequal(b)),
        Func::Binary(Binary::And) => boolean(is_true(a).and(is_true(b))),
        Func::Binary(Binary::Or) => boolean(is_true(a.or(b))),
        Func::Binary(Binary::CheckPosition) => {
            let whole = a.add(V::splat(math::ROUNDER)).sub(V::splat(math::ROUNDER)).equal(a);
            return (a, whole.and(V::splat(1.0).less_equal(a)).and(a.less_equal(b)).not());
        }
        _ => a,
    };
    (value, zero)
}

/// Whether `lengthy` computes a function, and not `brief`. None of these faults.
pub fn is_lengthy(func: Func) -> bool {
    use Unary::*;
    matches!(
        func,
        Func::Unary(Floor | Ceil | Round | Exp | Log | Tanh | Logistic | Sin | Cos | Atan | Erfc | LogGamma)
            | Func::Binary(Binary::Remainder | Binary::Power)
    )
}

/// Replaces each of `values`, a whole number of vectors, by a function of it and of `others`.
#[inline(always)]
fn lengthy_over<V: Vector>(func: Func, values: &mut [f64], others: &[f64]) {
    macro_rules! each {
        (|$a:ident| $value:expr) => {
            for chunk in values.chunks_exact_mut(V::LEN) {
                // SAFETY: the chunk holds one vector.
                let $a = unsafe { V::load(chunk.as_ptr()) };
                let value = $value;
                // SAFETY: as above.
                unsafe { value.store(chunk.as_mut_ptr()) };
            }
        };
    }
    let rare: fn(f64, f64) -> f64 = match func {
        Func::Unary(Unary::Floor) => return each!(|a| a.floor()),
        Func::Unary(Unary::Ceil) => return each!(|a| a.ceil()),
        Func::Unary(Unary::Round) => return each!(|a| a.round_even()),
        Func::Unary(Unary::Exp) => return each!(|a| math::exp(a)),
        Func::Unary(Unary::Log) => return each!(|a| math::log(a)),
        Func::Unary(Unary::Tanh) => return each!(|a| math::tanh(a)),
        Func::Unary(Unary::Logistic) => return each!(|a| math::logistic(a)),
        Func::Unary(Unary::Sin) => |a, _| libm::sin(a),
        Func::Unary(Unary::Cos) => |a, _| libm::cos(a),
        Func::Unary(Unary::Atan) => |a, _| libm::atan(a),
        Func::Unary(Unary::Erfc) => |a, _| libm::erfc(a),
        Func::Unary(Unary::LogGamma) => |a, _| libm::lgamma(a),
        Func::Binary(Binary::Remainder) => remainder,
        Func::Binary(Binary::Power) => power,
        _ => unreachable!("{func:?} is brief"),
    };
    for (index, value) in values.iter_mut().enumerate() {
        *value = rare(*value, others.get(index).copied().unwrap_or_default());
    }
}

/// Replaces each of `values` by a function of it and, if that is binary, of `others`. There are 1,
/// 8 or 32 values.
#[inline(never)]
pub fn lengthy<W: Wide>(func: Func, values: &mut [f64], others: &[f64]) {
    match values.len() {
        1 => W::enter(
            #[inline(always)]
            || lengthy_over::<f64>(func, values, others),
        ),
        len if len < Eight::<W>::LEN || !W::FUSES => W::enter(
            #[inline(always)]
            || lengthy_over::<W>(func, values, others),
        ),
        _ => W::enter(
            #[inline(always)]
            || lengthy_over::<Eight<W>>(func, values, others),
        ),
    }
}

//! What each element-wise function gives, and when it faults.

use super::math;
use super::op::{Binary, Func, Unary};
use super::vector::{Eight, Pair, Vector, Wide};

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

/// Whole powers and square roots are often exact, and must then come out so.
#[inline(always)]
fn powers<V: Vector>(bases: &mut [f64], exponents: &[f64]) {
    for (bases, exponents) in bases.chunks_exact_mut(V::LEN).zip(exponents.chunks_exact(V::LEN)) {
        // SAFETY: each chunk holds one vector.
        let (x, y) = unsafe { (V::load(bases.as_ptr()), V::load(exponents.as_ptr())) };
        let (value, ordinary) = math::ordinary_power(x, y);
        let (is_square, is_root) = (y.equal(V::splat(2.0)), y.equal(V::splat(0.5)).and(ordinary));
        let value = is_square.select(x.mul(x), is_root.select(x.sqrt(), value));
        let done = ordinary.and(y.floor().unequal(y)).or(is_square);
        // SAFETY: as above.
        unsafe { done.select(value, x).store(bases.as_mut_ptr()) };
        for at in super::step::each_lane(done.not().bitmask()) {
            bases[at] = other_power(bases[at], exponents[at]);
        }
    }
}

fn other_power(x: f64, y: f64) -> f64 {
    match y {
        1.0 => x,
        3.0 => x * x * x,
        4.0 => (x * x) * (x * x),
        -1.0 => 1.0 / x,
        _ => libm::pow(x, y),
    }
}

/// A function of a few instructions, as a type: code that inlined a choice among them all at each
/// use would take minutes to compile.
pub trait Brief {
    /// Its value, and the mask of its faults. A unary one ignores `b`.
    fn of<V: Vector>(a: V, b: V) -> (V, V);
}

macro_rules! briefs {
    (|$a:ident, $b:ident, $zero:ident| $($arity:ident $name:ident => $value:expr $(, faults $faults:expr)?;)*) => {
        pub mod briefs {
            $(pub struct $name;)*
        }

        $(impl Brief for briefs::$name {
            #[inline(always)]
            #[allow(unused_variables, reason = "not every function uses all three")]
            fn of<V: Vector>($a: V, $b: V) -> (V, V) {
                let $zero = V::splat(0.0);
                let faults = $zero;
                $(let faults = $faults;)?
                ($value, faults)
            }
        })*

        /// A brief function of single numbers, and the mask of its fault. `Copy` gives its operand.
        #[inline]
        pub fn brief(func: Func, a: f64, b: f64) -> (f64, f64) {
            match func {
                $(Func::$arity($arity::$name) => briefs::$name::of(a, b),)*
                _ => (a, 0.0),
            }
        }
    };
}

briefs! { |a, b, zero|
    Unary Negate => a.neg();
    Unary Abs => a.abs();
    Unary Sign => boolean(zero.less(a)).sub(boolean(a.less(zero))).or(a.unordered(a));
    Unary Sqrt => a.sqrt();
    Unary Not => boolean(a.equal(zero));
    Unary CheckNumber => a, faults a.unordered(a);
    Unary Require => a, faults a.equal(zero);
    Binary Add => a.add(b);
    Binary Subtract => a.sub(b);
    Binary Multiply => a.mul(b);
    Binary Divide => a.div(b);
    Binary Min => plain_zero(min(a, b));
    Binary Max => plain_zero(max(a, b));
    Binary Less => boolean(a.less(b)), faults a.unordered(b);
    Binary LessEqual => boolean(a.less_equal(b)), faults a.unordered(b);
    Binary Equal => boolean(a.equal(b));
    Binary NotEqual => boolean(a.unequal(b));
    Binary And => boolean(is_true(a).and(is_true(b)));
    Binary Or => boolean(is_true(a.or(b)));
    Binary CheckPosition => a, faults {
        let whole = a.add(V::splat(math::ROUNDER)).sub(V::splat(math::ROUNDER)).equal(a);
        whole.and(V::splat(1.0).less_equal(a)).and(a.less_equal(b)).not()
    };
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
fn lengthy_over<W: Wide, V: Vector>(func: Func, values: &mut [f64], others: &[f64]) {
    // Each loop is a function of its own, which keeps the compiler's work in proportion.
    macro_rules! each {
        (|$a:ident| $value:expr) => {
            W::enter(
                #[inline(always)]
                || {
                    for chunk in values.chunks_exact_mut(V::LEN) {
                        // SAFETY: the chunk holds one vector.
                        let $a = unsafe { V::load(chunk.as_ptr()) };
                        let value = $value;
                        // SAFETY: as above.
                        unsafe { value.store(chunk.as_mut_ptr()) };
                    }
                },
            )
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
        len if func == Func::Binary(Binary::Power) => W::enter(
            #[inline(always)]
            || if len == 1 { powers::<f64>(values, others) } else { powers::<Pair<W>>(values, others) },
        ),
        1 => lengthy_over::<W, f64>(func, values, others),
        len => {
            if const { W::FUSES } && len >= Eight::<W>::LEN {
                lengthy_over::<W, Eight<W>>(func, values, others)
            } else {
                lengthy_over::<W, W>(func, values, others)
            }
        }
    }
}

//! What each brief element-wise function gives, and when it faults.

use super::op::{Binary, Func, Unary};
use super::vector::Numbers;

#[inline(always)]
fn boolean<V: Numbers>(mask: V) -> V {
    mask.and(V::splat(1.0))
}

#[inline(always)]
pub fn is_true<V: Numbers>(x: V) -> V {
    x.unequal(V::splat(0.0))
}

/// Adding 0 turns -0 into 0, so that the order of a minimum's or maximum's operands never shows.
#[inline(always)]
pub fn plain_zero<V: Numbers>(x: V) -> V {
    x.add(V::splat(0.0))
}

#[inline(always)]
pub fn min<V: Numbers>(a: V, b: V) -> V {
    a.raw_min(b).or(a.unordered(b))
}

#[inline(always)]
pub fn max<V: Numbers>(a: V, b: V) -> V {
    a.raw_max(b).or(a.unordered(b))
}

#[inline(always)]
pub fn pick<V: Numbers>(condition: V, yes: V, no: V) -> V {
    condition.equal(V::splat(0.0)).select(no, yes)
}

/// A function of a few instructions, as a type: code that inlined a choice among them all at each
/// use would take minutes to compile.
pub trait Brief {
    /// Its value, and the mask of its faults. A unary one ignores `b`.
    fn of<V: Numbers>(a: V, b: V) -> (V, V);
}

macro_rules! briefs {
    (|$a:ident, $b:ident, $zero:ident| $($arity:ident $name:ident => $value:expr $(, faults $faults:expr)?;)*) => {
        pub mod briefs {
            $(pub struct $name;)*
        }

        $(impl Brief for briefs::$name {
            #[inline(always)]
            #[allow(unused_variables, reason = "not every function uses all three")]
            fn of<V: Numbers>($a: V, $b: V) -> (V, V) {
                let $zero = V::splat(0.0);
                let faults = $zero;
                $(let faults = $faults;)?
                ($value, faults)
            }
        })*

        /// A brief function's value, and the mask of its faults. It ignores the operands that it does not take.
        #[inline]
        pub fn brief<V: Numbers>(func: Func, [a, b, c]: [V; 3]) -> (V, V) {
            match func {
                $(Func::$arity($arity::$name) => briefs::$name::of(a, b),)*
                Func::Select => (pick(a, b, c), V::splat(0.0)),
                _ => (a, V::splat(0.0)),
            }
        }
    };
}

briefs! { |a, b, zero|
    Unary Negate => a.neg();
    Unary Abs => a.abs();
    Unary Sign => boolean(zero.less(a)).sub(boolean(a.less(zero))).or(a.unordered(a));
    Unary Floor => a.floor();
    Unary Ceil => a.ceil();
    Unary Round => a.round_even();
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
    Binary CheckPosition => a, faults a.floor().raw_max(V::splat(1.0)).unequal(a).or(b.less(a));
}

//! The element-wise functions that are too long to share a loop with others. None of them faults.

use super::chain::{Link, Value};
use super::flat::{Flat, Staging};
use super::math;
use super::op::{Binary, Func, Unary};
use super::step::{Kernel, Lanes, Step, dispatch, each_lane};
use super::stream::Stream;
use super::vector::{Four, Numbers, Pair, Vector, Wide};

pub fn is_lengthy(func: Func) -> bool {
    use Unary::*;
    matches!(
        func,
        Func::Unary(Exp | Log | Tanh | Logistic | Sin | Cos | Atan | Erfc | LogGamma)
            | Func::Binary(Binary::Remainder | Binary::Power)
    )
}

pub fn plan(link: &Link, shape: &[usize], width: usize) -> Step {
    let memory = |value| if let Value::Memory(operand) = value { operand } else { panic!("it is alone in its chain") };
    let mut staging = Staging::new(shape, width);
    let args: Vec<Flat> = link.args.iter().map(|&(value, access)| staging.operand(memory(value), access)).collect();
    let (out, len) = (staging.result(memory(link.out), link.masked).start, shape.iter().product::<usize>() * width);
    staging.then(Step::new(Run { func: link.func, a: args[0], b: args[args.len() - 1], out, len, width }));
    staging.finish()
}

pub fn scalar(func: Func, a: f64, b: f64) -> f64 {
    let (mut out, [a, b]) = (0.0, [&a, &b].map(|x| Flat { start: x, splat: true }));
    let run = Run { func, a, b, out: &raw mut out, len: 1, width: 1 };
    // SAFETY: each operand, and the result, is one number.
    dispatch!(W => unsafe { run.all::<W>(&Lanes::one(&mut Stream([1; 4]))) });
    out
}

/// The function, if it is one that takes the same steps for every number.
#[cfg(target_arch = "x86_64")]
pub fn without_branches<V: Numbers>(func: Func) -> Option<fn(V) -> V> {
    match func {
        Func::Unary(Unary::Exp) => Some(math::exp),
        Func::Unary(Unary::Log) => Some(math::log),
        Func::Unary(Unary::Tanh) => Some(math::tanh),
        Func::Unary(Unary::Logistic) => Some(math::logistic),
        _ => None,
    }
}

/// A function as a type.
trait Lengthy {
    /// Its values, and the mask of those that `rare` must give instead.
    #[inline(always)]
    fn of<V: Numbers>(a: V, _: V) -> (V, V) {
        (a, V::splat_bits(!0))
    }
    fn rare(_: f64, _: f64) -> f64 {
        unreachable!("it has no rare values")
    }
}

macro_rules! lengthies {
    (|$a:ident, $b:ident| $($name:ident $(all $all:expr)? $(, most $most:expr)? $(, else $rare:expr)?;)*) => {$(
        struct $name;

        #[allow(unused_variables, reason = "not every function is binary")]
        impl Lengthy for $name {
            $(#[inline(always)]
            fn of<V: Numbers>($a: V, $b: V) -> (V, V) {
                ($all, V::splat(0.0))
            })?
            $(#[inline(always)]
            fn of<V: Numbers>($a: V, $b: V) -> (V, V) {
                let (value, holds) = $most;
                (value, holds.not())
            })?
            $(fn rare($a: f64, $b: f64) -> f64 {
                $rare
            })?
        }
    )*};
}

lengthies! { |a, b|
    Exp all math::exp(a);
    Log all math::log(a);
    Tanh all math::tanh(a);
    Logistic all math::logistic(a);
    Sin, most math::ordinary_sine(a, 0), else libm::sin(a);
    Cos, most math::ordinary_sine(a, 1), else libm::cos(a);
    Atan, else libm::atan(a);
    Erfc, else libm::erfc(a);
    LogGamma, else libm::lgamma(a);
    Remainder, most ordinary_remainder(a, b), else remainder(a, b);
    Power, most ordinary_power(a, b), else if is_simple(b).any() { simple_power(a, b) } else { libm::pow(a, b) };
}

/// A power whose exponent `is_simple`, and is the same throughout.
struct SimplePower;

impl Lengthy for SimplePower {
    #[inline(always)]
    fn of<V: Numbers>(x: V, y: V) -> (V, V) {
        (simple_power(x, y), V::splat(0.0))
    }
}

/// The mask of the exponents that take only multiplications, a division and a root.
#[inline(always)]
fn is_simple<V: Numbers>(y: V) -> V {
    let size = y.abs();
    let whole = y.floor().equal(y).and(V::splat(-1.0).less_equal(y)).and(size.less_equal(V::splat(4.0)));
    whole.or(size.equal(V::splat(0.5)))
}

/// Unlike `sqrt`, a power gives 0 for -0 and infinity for minus infinity.
#[inline(always)]
fn root<V: Numbers>(x: V) -> V {
    x.equal(V::splat(f64::NEG_INFINITY)).select(x.neg(), x.add(V::splat(0.0))).sqrt()
}

#[inline(always)]
fn simple_power<V: Numbers>(x: V, y: V) -> V {
    let one = V::splat(1.0);
    macro_rules! cases {
        ($($exponent:literal => $value:expr,)*) => { $(if y.equal(V::splat($exponent)).any() { return $value; })* };
    }
    cases! {
        2.0 => x.mul(x),
        3.0 => x.mul(x).mul(x),
        0.5 => root(x),
        -0.5 => one.div(root(x)),
        -1.0 => one.div(x),
        4.0 => x.mul(x).mul(x.mul(x)),
        1.0 => x,
    }
    one
}

#[inline(always)]
fn ordinary_power<V: Numbers>(x: V, y: V) -> (V, V) {
    /// A base with any of these bits has no exact power above the second.
    const LOW_BITS: u64 = (1 << 26) - 1;
    let (zero, one, whole) = (V::splat(0.0), V::splat(1.0), y.floor().equal(y));
    let (value, ordinary) = math::ordinary_power(x, y);
    // Whole powers are often exact, and must then come out so.
    let exact = whole.and(x.and(V::splat_bits(LOW_BITS)).or(one).equal(one));
    let undefined = x.less(zero).and(V::splat(f64::MIN).less_equal(x)).and(whole.not());
    let vanishes = x.equal(zero).and(zero.less(y)).and(whole.not());
    let holds = ordinary.and(exact.not()).or(undefined).or(vanishes).and(is_simple(y).not());
    let is_square = y.equal(V::splat(2.0));
    (is_square.select(x.mul(x), value.and(ordinary).or(undefined)), holds.or(is_square))
}

/// `a - n * b` is exact for the right `n`, and lies outside `0..b` for any other.
#[inline(always)]
fn ordinary_remainder<V: Numbers>(a: V, b: V) -> (V, V) {
    let zero = V::splat(0.0);
    let rest = a.div(b).floor().neg().fma(b, a).add(zero);
    (rest, zero.less_equal(a).and(zero.less_equal(rest)).and(rest.less(b)))
}

fn remainder(a: f64, b: f64) -> f64 {
    match a % b {
        0.0 => 0f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    }
}

/// A function over `len` numbers, which are rows of `width` lanes. `out` may be where an operand is.
#[derive(Clone, Copy)]
struct Run {
    func: Func,
    a: Flat,
    b: Flat,
    out: *mut f64,
    len: usize,
    width: usize,
}

// These rest on the promise of `Kernel::run`.
impl Run {
    /// Does as many whole vectors as there are from `at`, and gives the next place.
    #[inline(always)]
    unsafe fn vectors<F: Lengthy, V: Vector>(self, mut at: usize, lanes: &Lanes) -> usize {
        while at + V::LEN <= self.len {
            let active = lanes.active_from::<V>(at, self.width);
            if active != 0 {
                // SAFETY: the vector lies in the run.
                unsafe {
                    let (a, b) = (self.a.get::<V>(at), self.b.get::<V>(at));
                    let (value, rare) = F::of(a, b);
                    value.store(self.out.add(at));
                    if rare.any() {
                        let mut operands = [[0.0; 16]; 2];
                        a.store(operands[0].as_mut_ptr());
                        b.store(operands[1].as_mut_ptr());
                        for lane in each_lane(rare.bitmask() & active) {
                            *self.out.add(at + lane) = F::rare(operands[0][lane], operands[1][lane]);
                        }
                    }
                }
            }
            at += V::LEN;
        }
        at
    }

    /// `V` is as many registers as hide the function's latency. Each function has code of its own, which
    /// keeps the compiler's work in proportion.
    #[inline(always)]
    unsafe fn each<F: Lengthy, W: Wide, V: Vector>(self, lanes: &Lanes) {
        W::enter(
            #[inline(always)]
            || {
                // SAFETY: the caller's promise.
                unsafe {
                    let at = if const { W::FUSES } { self.vectors::<F, V>(0, lanes) } else { 0 };
                    self.vectors::<F, f64>(self.vectors::<F, W>(at, lanes), lanes);
                }
            },
        )
    }

    #[inline(always)]
    unsafe fn all<W: Wide>(self, lanes: &Lanes) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.func {
                Func::Unary(Unary::Exp) => self.each::<Exp, W, Four<W>>(lanes),
                Func::Unary(Unary::Log) => self.each::<Log, W, Four<W>>(lanes),
                Func::Unary(Unary::Tanh) => self.each::<Tanh, W, Four<W>>(lanes),
                Func::Unary(Unary::Logistic) => self.each::<Logistic, W, Four<W>>(lanes),
                Func::Unary(Unary::Sin) => self.each::<Sin, W, Four<W>>(lanes),
                Func::Unary(Unary::Cos) => self.each::<Cos, W, Four<W>>(lanes),
                Func::Unary(Unary::Atan) => self.each::<Atan, W, W>(lanes),
                Func::Unary(Unary::Erfc) => self.each::<Erfc, W, W>(lanes),
                Func::Unary(Unary::LogGamma) => self.each::<LogGamma, W, W>(lanes),
                Func::Binary(Binary::Remainder) => self.each::<Remainder, W, W>(lanes),
                _ if self.b.splat && is_simple(*self.b.start).any() => self.each::<SimplePower, W, Four<W>>(lanes),
                _ => self.each::<Power, W, Pair<W>>(lanes),
            }
        }
    }
}

impl Kernel for Run {
    #[inline(always)]
    unsafe fn run<W: Wide>(&mut self, lanes: &mut Lanes) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.all::<W>(lanes) };
        0
    }
}

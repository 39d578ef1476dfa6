//! The kernels against naive loops, libm and distribution functions, and lanes against one lane.

use netrig::kernels::*;
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

const INF: f64 = f64::INFINITY;
const AWKWARD: [f64; 6] = [0.0, -0.0, 1.0, INF, -INF, f64::NAN];
const PAIRINGS: [Pairing; 8] = {
    use Pairing::*;
    [MultiplySum, AddMin, AddMax, MultiplyMax, MinMax, MaxMin, DistanceSum, SquaredDistanceSum]
};

fn numbers(rng: &mut Stream, len: usize, awkward: f64) -> Vec<f64> {
    let mut one =
        || if rng.random_bool(awkward) { AWKWARD[rng.random_range(0..6)] } else { rng.random_range(-2.0..12.0) };
    (0..len).map(|_| one()).collect()
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| if value.is_nan() { !0 } else { value.to_bits() }).collect()
}

fn strided(offset: usize, strides: &[usize]) -> Access {
    Access::Strided { offset, strides: strides.into() }
}

fn map(func: Func, shape: &[usize], access: &[Access]) -> Op {
    Op::Map { func, shape: shape.into(), access: access.into() }
}

/// Operations, each with its number of operands. No operand is longer than 200.
fn operations() -> Vec<(Op, usize)> {
    use {Binary::*, Sampler::*, Unary::*};
    let unary =
        [Copy, Negate, Abs, Sign, Floor, Ceil, Round, Sqrt, Exp, Log, Tanh, Logistic, Not, Sin, CheckNumber, Require];
    let binary = [
        Add,
        Subtract,
        Multiply,
        Divide,
        Remainder,
        Power,
        Min,
        Max,
        Less,
        LessEqual,
        Equal,
        NotEqual,
        And,
        Or,
        CheckPosition,
    ];
    let funcs = unary.map(|f| (Func::Unary(f), 1)).into_iter().chain(binary.map(|f| (Func::Binary(f), 2)));
    let mut ops = Vec::new();
    for (func, arity) in funcs.chain([(Func::Select, 3)]) {
        ops.extend(
            [0, 1, 11, 37]
                .map(|len| (map(func, &[len], &[Access::Same, Access::One(2), Access::Same][..arity]), arity)),
        );
        let access = [strided(1, &[1, 2, 6]), strided(0, &[7, 0, 1]), Access::Same];
        ops.push((map(func, &[2, 3, 5], &access[..arity]), arity));
    }
    for [outer, len, inner] in [[1, 1, 1], [2, 19, 1], [1, 5, 37], [2, 11, 5]] {
        let axis = Axis { outer, len, inner };
        for fold in [Fold::Sum, Fold::Product, Fold::Min, Fold::Max] {
            ops.extend([(Op::Fold(fold, axis), 1), (Op::Scan(fold, axis), 1)]);
        }
        ops.extend([false, true].map(|each| (Op::Kth { axis, each, shifted: false }, 2)));
        ops.push((Op::Kth { axis, each: true, shifted: true }, 3));
        ops.extend([(Op::Gather { axis, count: 2 }, 2), (Op::Scatter { axis, count: 2 }, 3)]);
        ops.extend(PAIRINGS.map(|pairing| (Op::Product { pairing, rows: outer, len, columns: inner }, 2)));
    }
    let samplers = [(Uniform, 0), (Normal, 0), (Exponential, 0), (Gamma, 1), (Poisson, 1), (Binomial, 2)];
    ops.extend(samplers.map(|(sampler, arity)| (Op::Draw { sampler, len: 50 }, arity)));
    ops.extend([(Op::Order { len: 9 }, 1), (Op::Concat(vec![1, 0, 7]), 3), (Op::Permutation { len: 8 }, 0)]);
    ops.extend([(Op::Key, 0), (Op::SaveStream, 0), (Op::RestoreStream, 1), (Op::DeriveStream, 2)]);
    ops
}

#[test]
fn each_lane_gives_what_one_lane_gives() {
    const LEN: usize = 200;
    let rng = &mut Stream::derive(1, 0.0);
    for (op, arity) in operations() {
        for (width, varying) in [32, 64].into_iter().flat_map(|width| (0..1 << arity).map(move |mix| (width, mix))) {
            let mut bank = Bank::new(width, 4 * LEN * width, Vec::new());
            let place =
                |arg: usize| if varying >> arg & 1 == 1 { Place::Varying } else { Place::Uniform }(arg * LEN * width);
            let (args, out): (Vec<_>, _) = ((0..arity).map(place).collect(), Place::Varying(3 * LEN * width));
            for lane in 0..width {
                bank.set_stream(lane, Stream::derive(2, lane as f64));
                args.iter().for_each(|&arg| bank.write(arg, lane, &numbers(rng, LEN, 0.03)));
            }
            let masked = matches!(op, Op::Map { .. } | Op::Scatter { .. });
            bank.add(&[Call { op: &op, args: args[..].into(), out, masked }]);
            let active = if rng.random() { rng.next() } else { !0 };
            let faults = bank.run(0..1, active);
            let read = |place, lane, len| {
                let mut values = vec![0.0; len];
                bank.read(place, lane, &mut values);
                values
            };
            for lane in 0..width {
                let (mut stream, result) = (Stream::derive(2, lane as f64), read(out, lane, op.size()));
                let faulted = faults >> lane & 1 == 1;
                if active >> lane & 1 == 1 {
                    let values: Vec<_> = args.iter().map(|&arg| read(arg, lane, LEN)).collect();
                    let expected = apply(&op, &values.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut stream);
                    assert_eq!((!faulted).then(|| bits(&result)), expected.as_deref().map(bits), "{op:?} {varying:b}");
                } else {
                    assert!(!faulted && (!masked || result.iter().all(|&value| value == 0.0)), "{op:?}");
                }
                assert_eq!(bank.stream(lane), stream, "{op:?}");
            }
        }
    }
}

#[test]
fn products_match_a_naive_loop() {
    let rng = &mut Stream::derive(3, 0.0);
    let min = |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { a.min(b) + 0.0 };
    let max = |a: f64, b: f64| 0.0 - min(-a, -b);
    let shapes = [[1, 50, 50], [50, 50, 1], [7, 3, 1], [5, 0, 3], [9, 7, 19], [6, 5, 5], [101, 259, 51], [49, 9, 1031]];
    let shapes = shapes.into_iter().chain((30..66).flat_map(|side| [[1, 7, side], [side, 7, 1]]));
    for (pairing, [rows, len, columns]) in shapes.flat_map(|shape| PAIRINGS.map(|pairing| (pairing, shape))) {
        for awkward in [0.0, 0.0002, 0.02] {
            let (a, b) = (numbers(rng, rows * len, awkward), numbers(rng, len * columns, awkward));
            let naive = (0..rows * columns).map(|at| {
                let terms = (0..len).map(|term| (a[at / columns * len + term], b[term * columns + at % columns]));
                match pairing {
                    Pairing::MultiplySum => terms.fold(0.0, |sum, (a, b)| a.mul_add(b, sum)),
                    Pairing::AddMin => terms.map(|(a, b)| a + b).fold(INF, min),
                    Pairing::AddMax => terms.map(|(a, b)| a + b).fold(-INF, max),
                    Pairing::MultiplyMax => terms.map(|(a, b)| a * b).fold(-INF, max),
                    Pairing::MinMax => terms.map(|(a, b)| min(a, b)).fold(-INF, max),
                    Pairing::MaxMin => terms.map(|(a, b)| max(a, b)).fold(INF, min),
                    Pairing::DistanceSum => terms.fold(0.0, |sum, (a, b)| sum + (a - b).abs()),
                    Pairing::SquaredDistanceSum => terms.fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)),
                }
            });
            let (op, naive) = (Op::Product { pairing, rows, len, columns }, naive.collect::<Vec<_>>());
            assert!(bits(&apply(&op, &[&a, &b], rng).unwrap()) == bits(&naive), "{op:?}");
        }
    }
}

#[test]
fn our_functions_are_within_two_ulp_of_libm() {
    let rng = &mut Stream::derive(4, 0.0);
    let mut xs = AWKWARD.to_vec();
    for scale in [1e-310, 1e-8, 1.0, 25.0, 760.0, 1e300] {
        xs.extend((0..20_000).map(|_| scale * rng.random_range(-1.0..1.0)));
    }
    for unary in [Unary::Exp, Unary::Log, Unary::Tanh, Unary::Logistic] {
        let func = Func::Unary(unary);
        for (&x, ours) in xs.iter().zip(apply(&map(func, &[xs.len()], &[Access::Same]), &[&xs], rng).unwrap()) {
            let theirs = match unary {
                Unary::Exp => libm::exp(x),
                Unary::Log => libm::log(x),
                Unary::Tanh => libm::tanh(x),
                _ if x < 0.0 => libm::exp(x) / (1.0 + libm::exp(x)),
                _ => 1.0 / (1.0 + libm::exp(-x)),
            };
            let found = bits(&[ours, theirs, scalar(func, [x; 3]).unwrap()]);
            assert!(
                found[0].abs_diff(found[1]) <= 2 && found[0] == found[2],
                "{unary:?}({x:e}) = {ours:e}, not {theirs:e}"
            );
        }
    }
}

#[test]
fn streams_are_xoshiro() {
    let mut ours = Stream::derive(5, 0.0);
    let mut theirs = Xoshiro256PlusPlus::from_seed(ours.0.map(u64::to_le_bytes).as_flattened().try_into().unwrap());
    assert!((0..1000).all(|_| ours.next() == theirs.next_u64()));
}

#[test]
fn neighbouring_streams_agree_in_half_their_bits() {
    const PAIRS: u32 = 20_000;
    for (key, number) in [(1, 0.0), (0, 1.0)] {
        let first = |n: u32| Stream::derive(key * u64::from(n), number * f64::from(n)).next();
        let differing: u32 = (0..PAIRS).map(|n| (first(n) ^ first(n + 1)).count_ones()).sum();
        assert!(f64::from(differing.abs_diff(32 * PAIRS)) < 5.0 * f64::from(16 * PAIRS).sqrt());
    }
}

#[test]
fn draws_follow_their_distribution_functions() {
    const LEN: usize = 1_000_000;
    let check = |sampler, args: &[&[f64]], points: &[f64], cdf: fn(f64) -> f64| {
        let draws = apply(&Op::Draw { sampler, len: LEN }, args, &mut Stream::derive(6, 0.0)).unwrap();
        for &x in points {
            let (count, expected) = (draws.iter().filter(|&&draw| draw <= x).count() as f64, LEN as f64 * cdf(x));
            assert!((count - expected).abs() < 5.0 * (expected * (1.0 - cdf(x))).sqrt(), "{sampler:?} at {x}");
        }
    };
    let (twos, halves) = (vec![2.0; LEN], vec![0.5; LEN]);
    check(Sampler::Uniform, &[], &[1e-4, 0.3, 0.9999], |x| x);
    check(Sampler::Normal, &[], &[-4.1, -3.0, -1.0, 0.0, 0.1, 2.0, 4.1], |x| libm::erfc(-x / 2f64.sqrt()) / 2.0);
    check(Sampler::Exponential, &[], &[1e-4, 1.0, 9.0], |x| 1.0 - (-x).exp());
    check(Sampler::Gamma, &[&twos], &[0.02, 2.0, 11.0], |x| 1.0 - (1.0 + x) * (-x).exp());
    check(Sampler::Poisson, &[&twos], &[0.0, 1.0], |x| (1.0 + 2.0 * x) * (-2f64).exp());
    check(Sampler::Binomial, &[&twos, &halves], &[0.0, 1.0], |x| 0.25 + 0.5 * x);
}

#[test]
fn powers_are_within_two_ulp_and_exact_where_they_can_be() {
    let power = |x: f64, y: f64| netrig::kernels::scalar(Func::Binary(Binary::Power), [x, y, 0.0]).unwrap();
    let rng = &mut Stream::derive(9, 0.0);
    for _ in 0..200_000 {
        let (x, y) = (libm::exp(rng.random_range(-3.0..3.0f64).powi(3)), rng.random_range(-4.0..4.0f64).powi(3));
        let y = if rng.random_bool(0.1) { y.round() } else { y };
        assert!(power(x, y).to_bits().abs_diff(libm::pow(x, y).to_bits()) <= 2, "{x}^{y}");
    }
    for n in (1..=200).map(f64::from) {
        assert_eq!([power(n * n, 0.5), power(n * n, 1.5), power(n.powi(4), 0.25)], [n, n * n * n, n], "{n}");
        assert_eq!([power(n, 5.0), power(-n, 3.0), power(n, 0.0)], [n.powi(5), -n * n * n, 1.0]);
    }
    for (x, y) in
        [0.0, -0.0, -2.0, 1.0, INF, -INF, f64::NAN].into_iter().flat_map(|x| [0.5, -0.5, INF, 0.0].map(|y| (x, y)))
    {
        assert_eq!(bits(&[power(x, y)]), bits(&[libm::pow(x, y)]), "{x}^{y}");
    }
}

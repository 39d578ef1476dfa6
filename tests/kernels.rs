//! The kernels against naive loops, libm and distribution functions, and lanes against one lane.

use netrig::kernels::*;
use rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};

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

/// These keep NaN, and never give -0.
fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { a.min(b) + 0.0 }
}

fn max(a: f64, b: f64) -> f64 {
    0.0 - min(-a, -b)
}

/// As Python defines it.
fn remainder(a: f64, b: f64) -> f64 {
    let rest = libm::fmod(a, b);
    if rest == 0.0 { 0f64.copysign(b) } else { rest + if (rest < 0.0) == (b < 0.0) { 0.0 } else { b } }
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
            [0, 1, 3, 11, 37]
                .map(|len| (map(func, &[len], &[Access::Same, Access::One(2), Access::Same][..arity]), arity)),
        );
        let access = [strided(1, &[1, 2, 6]), strided(0, &[7, 0, 1]), Access::Same];
        ops.push((map(func, &[2, 3, 5], &access[..arity]), arity));
    }
    for [outer, len, inner] in [[1, 1, 1], [1, 2, 2], [2, 2, 1], [1, 19, 2], [2, 19, 1], [1, 5, 37], [2, 11, 5]] {
        let axis = Axis { outer, len, inner };
        for fold in [Fold::Sum, Fold::Product, Fold::Min, Fold::Max] {
            ops.extend([(Op::Fold(fold, axis), 1), (Op::Scan(fold, axis), 1)]);
        }
        ops.extend([false, true].map(|each| (Op::Kth { axis, each, shifted: false }, 2)));
        ops.push((Op::Kth { axis, each: true, shifted: true }, 3));
        for count in [1, 2] {
            ops.extend([(Op::Gather { axis, count }, 2), (Op::Scatter { axis, count }, 3)]);
        }
        ops.extend(PAIRINGS.map(|pairing| (Op::Product { pairing, rows: outer, len, columns: inner }, 2)));
    }
    let samplers = [(Uniform, 0), (Normal, 0), (Exponential, 0), (Gamma, 1), (Poisson, 1), (Binomial, 2)];
    for len in [2, 50] {
        ops.extend(samplers.map(|(sampler, arity)| (Op::Draw { sampler, len }, arity)));
    }
    ops.extend([(Op::Order { len: 9 }, 1), (Op::Concat(vec![1, 0, 7]), 3), (Op::Permutation { len: 8 }, 0)]);
    ops.extend([(Op::Key, 0), (Op::SaveStream, 0), (Op::RestoreStream, 1), (Op::DeriveStream, 2)]);
    ops
}

#[test]
fn each_lane_gives_what_one_lane_gives() {
    compare_lanes(false);
}

#[test]
fn compiled_code_gives_what_one_lane_gives() {
    compare_lanes(true);
}

fn compare_lanes(compiled: bool) {
    const LEN: usize = 200;
    let rng = &mut Stream::derive(1, 0.0);
    for (op, arity) in operations() {
        for (width, varying) in [1, 32, 64].into_iter().flat_map(|width| (0..1 << arity).map(move |mix| (width, mix))) {
            let mut bank = Bank::new(width, 4 * LEN * width, Vec::new());
            let place =
                |arg: usize| if varying >> arg & 1 == 1 { Place::Varying } else { Place::Uniform }(arg * LEN * width);
            let (args, out): (Vec<_>, _) = ((0..arity).map(place).collect(), Place::Varying(3 * LEN * width));
            for lane in 0..width {
                bank.set_stream(lane, Stream::derive(2, lane as f64));
                args.iter().for_each(|&arg| bank.write(arg, lane, &numbers(rng, LEN, 0.03)));
            }
            let masked = matches!(op, Op::Map { .. } | Op::Scatter { .. });
            let calls = vec![Call { op: &op, args: args[..].into(), out, masked }];
            bank.add(&calls);
            if compiled {
                bank.compile(&[Straight { first: 0, steps: vec![(calls, vec![usize::MAX])] }]);
            }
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

/// Lengths on both sides of a register and of a block.
const LENGTHS: [usize; 14] = [0, 1, 2, 3, 4, 5, 8, 9, 17, 31, 32, 33, 65, 130];

#[track_caller]
fn assert_gives(op: Op, args: &[&[f64]], naive: &[f64]) {
    let found = apply(&op, args, &mut Stream::derive(0, 0.0)).unwrap();
    assert!(bits(&found) == bits(naive), "{op:?} of {args:?}\ngives {found:?}\nand not {naive:?}");
}

/// Tries awkward axes, with few and with many awkward values. `check` also gets the values' lines along the axis.
fn for_each_axis(check: impl Fn(&mut Stream, Axis, &[f64], &[Vec<f64>])) {
    let rng = &mut Stream::derive(7, 0.0);
    for (len, inner) in LENGTHS.into_iter().flat_map(|len| LENGTHS[1..13].iter().map(move |inner| (len, *inner))) {
        for (outer, awkward) in [(1, 0.0), (3, 0.03), (1, 0.9), (if inner == 1 { 37 } else { 2 }, 0.01)] {
            let values = numbers(rng, outer * len * inner, awkward);
            let line = |at: usize| (0..len).map(|i| values[(at / inner * len + i) * inner + at % inner]).collect();
            check(rng, Axis { outer, len, inner }, &values, &(0..outer * inner).map(line).collect::<Vec<_>>());
        }
    }
}

/// The values that have these lines along an axis.
fn from_lines(lines: &[Vec<f64>], inner: usize) -> Vec<f64> {
    let places = || (0..lines[0].len()).flat_map(|i| (0..inner).map(move |line| (line, i)));
    lines.chunks(inner).flat_map(|lines| places().map(|(line, i)| lines[line][i])).collect()
}

#[test]
fn folds_and_scans_match_a_naive_loop() {
    type Step = fn(f64, f64) -> f64;
    let folds: [(Fold, f64, Step); 4] = [
        (Fold::Sum, 0.0, |a, b| a + b),
        (Fold::Product, 1.0, |a, b| a * b),
        (Fold::Min, INF, min),
        (Fold::Max, -INF, max),
    ];
    for_each_axis(|_, axis, values, lines| {
        for (fold, start, step) in folds {
            let folded = |line: &[f64]| line.iter().copied().fold(start, step);
            assert_gives(Op::Fold(fold, axis), &[values], &lines.iter().map(|line| folded(line)).collect::<Vec<_>>());
            let running = lines.iter().map(|line| (1..=line.len()).map(|end| folded(&line[..end])).collect());
            assert_gives(Op::Scan(fold, axis), &[values], &from_lines(&running.collect::<Vec<_>>(), axis.inner));
        }
    });
}

#[test]
fn the_kth_smallest_matches_a_sort() {
    for_each_axis(|rng, axis, values, lines| {
        let (len, shifts) = (axis.len as f64, numbers(rng, axis.len, 0.01));
        let ks = [1.0, 1.0, 2.0, 2.0, 1.5, 3.0, 4.0, 7.0, len / 2.0, len, len + 0.5, 0.0, -3.0, INF, f64::NAN];
        for (each, shifted) in [(false, false), (false, true), (true, false), (true, true)] {
            // Kernels choose their method by the largest k.
            let ks = &ks[..rng.random_range(1..=ks.len())];
            let k: Vec<f64> = (0..if each { lines.len() } else { 1 }).map(|_| *ks.choose(rng).unwrap()).collect();
            let naive = lines.iter().zip(k.iter().cycle()).map(|(line, k)| {
                let mut line: Vec<f64> =
                    line.iter().zip(&shifts).map(|(x, by)| if shifted { x + by } else { *x }).collect();
                line.sort_by(f64::total_cmp);
                let missing = k.is_nan() || line.iter().any(|x| x.is_nan());
                if missing { f64::NAN } else { line.get(k.ceil().max(1.0) as usize - 1).map_or(INF, |x| x + 0.0) }
            });
            let args = &[values, &k, &shifts][..2 + usize::from(shifted)];
            assert_gives(Op::Kth { axis, each, shifted }, args, &naive.collect::<Vec<_>>());
        }
    });
}

#[test]
fn gathers_and_scatters_match_indexing() {
    for_each_axis(|rng, axis, values, lines| {
        for count in [0, 1, 2, 35].into_iter().filter(|_| axis.len > 0) {
            let places: Vec<usize> = (0..count).map(|_| rng.random_range(0..axis.len)).collect();
            let positions: Vec<f64> = places.iter().map(|place| (place + 1) as f64).collect();
            let picked: Vec<_> = lines.iter().map(|line| places.iter().map(|place| line[*place]).collect()).collect();
            assert_gives(Op::Gather { axis, count }, &[values, &positions], &from_lines(&picked, axis.inner));

            let (mut changed, new): (_, Vec<_>) =
                (lines.to_vec(), lines.iter().map(|_| numbers(rng, count, 0.1)).collect());
            for (line, new) in changed.iter_mut().zip(&new) {
                places.iter().zip(new).for_each(|(place, new)| line[*place] = *new);
            }
            let (changed, new) = (from_lines(&changed, axis.inner), from_lines(&new, axis.inner));
            assert_gives(Op::Scatter { axis, count }, &[values, &positions, &new], &changed);
            let mut in_place = values.to_vec();
            scatter(axis, &mut in_place, &positions, &new);
            assert_eq!(bits(&in_place), bits(&changed), "{axis:?}");
        }
    });
}

#[test]
fn orders_and_joins_match_counting() {
    let rng = &mut Stream::derive(8, 0.0);
    for (len, awkward) in LENGTHS.into_iter().flat_map(|len| [(len, 0.0), (len, 0.5)]) {
        let (values, mut naive) = (numbers(rng, len, awkward), vec![0.0; len]);
        let below = |a: f64, b: f64| a < b || b.is_nan() && !a.is_nan();
        for (i, &x) in values.iter().enumerate() {
            let before = values.iter().enumerate().filter(|&(j, &y)| below(y, x) || j < i && !below(x, y));
            naive[before.count()] = (i + 1) as f64;
        }
        assert_gives(Op::Order { len }, &[&values], &naive);
        let parts = [&values[..], &[], &naive, &[-0.0]];
        assert_gives(Op::Concat(parts.map(<[f64]>::len).to_vec()), &parts, &parts.concat());
    }
}

#[test]
fn element_wise_functions_match_their_definitions() {
    use Binary::*;
    type Definition = fn(f64, f64) -> f64;
    let definitions: [(Func, Definition); 19] = [
        (Func::Binary(Remainder), remainder),
        (Func::Binary(Add), |a, b| a + b),
        (Func::Binary(Subtract), |a, b| a - b),
        (Func::Binary(Multiply), |a, b| a * b),
        (Func::Binary(Divide), |a, b| a / b),
        (Func::Binary(Min), min),
        (Func::Binary(Max), max),
        (Func::Binary(Equal), |a, b| f64::from(a == b)),
        (Func::Binary(NotEqual), |a, b| f64::from(a != b)),
        (Func::Binary(Less), |a, b| f64::from(a < b)),
        (Func::Binary(LessEqual), |a, b| f64::from(a <= b)),
        (Func::Unary(Unary::Negate), |a, _| -a),
        (Func::Unary(Unary::Abs), |a, _| a.abs()),
        (Func::Unary(Unary::Sign), |a, _| if a == 0.0 { 0.0 } else { a.signum() }),
        (Func::Unary(Unary::Floor), |a, _| a.floor()),
        (Func::Unary(Unary::Ceil), |a, _| a.ceil()),
        (Func::Unary(Unary::Round), |a, _| a.round_ties_even()),
        (Func::Unary(Unary::Sqrt), |a, _| a.sqrt()),
        (Func::Unary(Unary::Copy), |a, _| a),
    ];
    let rng = &mut Stream::derive(10, 0.0);
    for ((func, definition), len) in definitions.into_iter().flat_map(|pair| LENGTHS.map(|len| (pair, len))) {
        // A transposed matrix of halves, against a row.
        let mut halves = |len| numbers(rng, len, 0.2).iter().map(|x| (x * 2.0).trunc() / 2.0).collect::<Vec<_>>();
        let (mut a, mut b) = (halves(3 * len), halves(len));
        if func.can_fault() {
            a.iter_mut().chain(&mut b).filter(|x| x.is_nan()).for_each(|x| *x = 1.0);
        }
        let naive: Vec<f64> = (0..3 * len).map(|at| definition(a[at % len * 3 + at / len], b[at % len])).collect();
        let arity = if matches!(func, Func::Unary(_)) { 1 } else { 2 };
        let op = map(func, &[3, len], &[strided(0, &[1, 3]), strided(0, &[0, 1])][..arity]);
        assert_gives(op, &[&a[..], &b][..arity], &naive);
    }
}

#[test]
fn our_functions_are_within_two_ulp_of_libm() {
    let rng = &mut Stream::derive(4, 0.0);
    let mut xs = AWKWARD.to_vec();
    for scale in [1e-310, 1e-8, 1.0, 25.0, 760.0, 1e300] {
        xs.extend((0..20_000).map(|_| scale * rng.random_range(-1.0..1.0)));
    }
    // Where results overflow, turn subnormal, vanish or saturate, and where the argument's reduction changes.
    let edges = [f64::MAX, f64::MIN_POSITIVE, 5e-324, 709.782712893384, 708.3964185322641, 745.1332191019411, 1.0];
    for edge in edges.into_iter().chain([19.061547465398498, 36.7368005696771, 2f64.sqrt(), 2f64.ln() / 2.0]) {
        let near = (-40..=40).map(|ulps| f64::from_bits(edge.to_bits().saturating_add_signed(ulps)));
        xs.extend(near.flat_map(|x| [x, -x]));
    }
    // The sine and cosine lose most where they cross 0.
    xs.extend((1..800_000).step_by(17).map(|n| f64::from(n) * std::f64::consts::FRAC_PI_2));
    for unary in [Unary::Exp, Unary::Log, Unary::Tanh, Unary::Logistic, Unary::Sin, Unary::Cos] {
        let func = Func::Unary(unary);
        for (&x, ours) in xs.iter().zip(apply(&map(func, &[xs.len()], &[Access::Same]), &[&xs], rng).unwrap()) {
            let theirs = match unary {
                Unary::Exp => libm::exp(x),
                Unary::Log => libm::log(x),
                Unary::Tanh => libm::tanh(x),
                Unary::Sin => libm::sin(x),
                Unary::Cos => libm::cos(x),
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
fn remainders_are_exact() {
    let rng = &mut Stream::derive(11, 0.0);
    for _ in 0..100_000 {
        let b = libm::exp(rng.random_range(-20.0..20.0));
        // Just around a multiple, the quotient rounds to the wrong side.
        let multiple = b * libm::exp(rng.random_range(0.0..40.0)).round();
        let a = f64::from_bits(multiple.to_bits().saturating_add_signed(rng.random_range(-2..=2)));
        assert_eq!(scalar(Func::Binary(Binary::Remainder), [a, b, 0.0]), Some(remainder(a, b)), "{a} % {b}");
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

//! Works out what numbers each var can hold, and drops the checks and guards that this makes idle.

use smallvec::smallvec;

use crate::kernels::{Access, Binary, Fold, Func, Op, Sampler, Unary};
use crate::lanes::graph::{Graph, Node, Origin, Var};
use crate::lanes::walk::each_list;

/// What is certain of all a var's elements, in every cell that has not faulted.
#[derive(Clone, Copy)]
struct Facts {
    low: f64,
    high: f64,
    nan: bool,
    minus_zero: bool,
}

const INF: f64 = f64::INFINITY;
const ANYTHING: Facts = Facts { low: -INF, high: INF, nan: true, minus_zero: true };
const NOTHING: Facts = Facts { low: INF, high: -INF, nan: false, minus_zero: false };
/// Looking through a larger constant would cost more than it saves.
const MAX_SCANNED: usize = 1 << 16;

impl Facts {
    fn between(low: f64, high: f64, nan: bool) -> Facts {
        Facts { low, high, nan, minus_zero: low < 0.0 }
    }

    fn of(x: f64) -> Facts {
        let minus_zero = x == 0.0 && x.is_sign_negative();
        if x.is_nan() { Facts { nan: true, ..NOTHING } } else { Facts { low: x, high: x, nan: false, minus_zero } }
    }

    fn or(self, other: Facts) -> Facts {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        Facts { low, high, nan: self.nan || other.nan, minus_zero: self.minus_zero || other.minus_zero }
    }

    fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    fn is(self, x: f64) -> bool {
        !self.nan && !self.minus_zero && self.low == x && self.high == x
    }

    /// Of an operation whose extremes lie at its operands' extremes. Rounding keeps order.
    fn at_corners(a: Facts, b: Facts, op: impl Fn(f64, f64) -> f64) -> Facts {
        let corners = [op(a.low, b.low), op(a.low, b.high), op(a.high, b.low), op(a.high, b.high)];
        let Facts { low, high, nan, .. } = corners.into_iter().map(Facts::of).fold(NOTHING, Facts::or);
        if nan { ANYTHING } else { Facts { low, high, nan: a.nan || b.nan, minus_zero: true } }
    }
}

fn of_map(func: Func, args: &[Facts], squared: bool) -> Facts {
    let (a, b) = (args[0], args[args.len() - 1]);
    let positive = |x: Facts| x.low >= 0.0 && !x.minus_zero;
    match func {
        Func::Select => args[1].or(b),
        Func::Unary(Unary::Copy) => a,
        Func::Unary(Unary::Abs | Unary::Exp) => Facts::between(0.0, INF, a.nan),
        Func::Unary(Unary::Logistic) => Facts::between(0.0, 1.0, a.nan),
        Func::Unary(Unary::Tanh | Unary::Sign) => Facts::between(-1.0, 1.0, a.nan),
        Func::Unary(Unary::Negate) => Facts { low: -a.high, high: -a.low, nan: a.nan, minus_zero: true },
        Func::Unary(Unary::Not) => Facts::between(0.0, 1.0, false),
        Func::Unary(_) => ANYTHING,
        Func::Binary(op) => match op {
            Binary::Add => Facts { minus_zero: a.minus_zero && b.minus_zero, ..Facts::at_corners(a, b, |x, y| x + y) },
            Binary::Subtract => Facts { minus_zero: a.minus_zero, ..Facts::at_corners(a, b, |x, y| x - y) },
            Binary::Multiply if squared => Facts::between(0.0, INF, a.nan),
            Binary::Multiply if a.is_bounded() && b.is_bounded() || b.is_bounded() && b.low > 0.0 => {
                Facts { minus_zero: !positive(a) || !positive(b), ..Facts::at_corners(a, b, |x, y| x * y) }
            }
            Binary::Divide if b.is_bounded() && b.low > 0.0 => {
                Facts { minus_zero: !positive(a), ..Facts::at_corners(a, b, |x, y| x / y) }
            }
            Binary::Min => Facts { minus_zero: false, ..Facts::at_corners(a, b, f64::min) },
            Binary::Max => Facts { minus_zero: false, ..Facts::at_corners(a, b, f64::max) },
            Binary::LessEqual if a.high <= b.low => Facts::of(1.0),
            Binary::Less | Binary::LessEqual | Binary::Equal | Binary::NotEqual | Binary::And | Binary::Or => {
                Facts::between(0.0, 1.0, false)
            }
            _ => ANYTHING,
        },
    }
}

fn of_result(op: &Op, args: &[Facts], squared: bool) -> Facts {
    match op {
        Op::Map { func, .. } => of_map(*func, args, squared),
        Op::Gather { .. } => args[0],
        Op::Concat(_) => args.iter().copied().fold(NOTHING, Facts::or),
        Op::Fold(Fold::Sum, _) | Op::Scan(Fold::Sum, _) if args[0].low >= 0.0 => Facts::between(0.0, INF, args[0].nan),
        Op::Fold(Fold::Min | Fold::Max, axis) if axis.len > 0 => Facts { minus_zero: false, ..args[0] },
        Op::Draw { sampler: Sampler::Uniform, .. } => Facts::between(0.0, 1.0, false),
        // The tails end where the logarithm of the least uniform draw does.
        Op::Draw { sampler: Sampler::Normal, .. } => Facts::between(-1e3, 1e3, false),
        Op::Draw { sampler: Sampler::Exponential, .. } => Facts::between(0.0, 1e3, false),
        _ => ANYTHING,
    }
}

struct Analysis {
    facts: Vec<Facts>,
    /// The two operands of each element-for-element `==` and `-`.
    pairs: Vec<Option<(Binary, Var, Var)>>,
}

pub(super) fn remove_guards(graph: &mut Graph) {
    let start = |info: &crate::lanes::graph::VarInfo| match &info.origin {
        Origin::Constant(values) if (1..=MAX_SCANNED).contains(&values.len()) => {
            values.iter().copied().map(Facts::of).fold(NOTHING, Facts::or)
        }
        _ => ANYTHING,
    };
    Analysis { facts: graph.vars.iter().map(start).collect(), pairs: vec![None; graph.vars.len()] }
        .list(&mut graph.body);
    each_list(&mut graph.body, &mut |list| remove_early_checks(list));
}

/// Makes an element-wise operation a copy of one of its operands.
fn keep_operand(node: &mut Node, slot: usize) {
    if let Node::Op { op: Op::Map { func, access, .. }, args, .. } = node {
        (*func, *access, *args) = (Func::Unary(Unary::Copy), smallvec![access[slot].clone()], smallvec![args[slot]]);
    }
}

impl Analysis {
    fn list(&mut self, nodes: &mut [Node]) {
        // A check speaks only for the rest of its own list.
        let mut checked = vec![];
        for node in nodes {
            let Node::Op { out, op, args } = &*node else {
                node.children_mut().into_iter().for_each(|body| self.list(body));
                continue;
            };
            let facts: Vec<Facts> = args.iter().map(|arg| self.facts[arg.index()]).collect();
            let access = if let Op::Map { access, .. } = op { &access[..] } else { &[] };
            let whole = |slot: usize| access[slot] == Access::Same;
            let squared = args.len() == 2 && args[0] == args[1] && access.first() == access.last();
            self.facts[out.index()] = of_result(op, &facts, squared);
            let Op::Map { func, .. } = op else { continue };
            let idle = match *func {
                Func::Unary(Unary::CheckNumber) if facts[0].nan && whole(0) => {
                    self.facts[args[0].index()].nan = false;
                    checked.push(args[0]);
                    None
                }
                Func::Unary(Unary::CheckNumber) if !facts[0].nan => Some(0),
                Func::Unary(Unary::Require) if facts[0].is(1.0) => Some(0),
                Func::Binary(Binary::Add) => (0..2).find(|&slot| facts[1 - slot].is(0.0) && !facts[slot].minus_zero),
                Func::Binary(op @ (Binary::Equal | Binary::Subtract)) if whole(0) && whole(1) => {
                    self.pairs[out.index()] = Some((op, args[0], args[1]));
                    None
                }
                // `where(a == b, 0, a - b)` guards against infinities, and against the sign of a zero.
                Func::Select if facts[1].is(0.0) && whole(0) && whole(2) => {
                    match (self.pairs[args[0].index()], self.pairs[args[2].index()]) {
                        (Some((Binary::Equal, a, b)), Some((Binary::Subtract, c, d))) if (a, b) == (c, d) => {
                            let a = self.facts[a.index()];
                            (a.is_bounded() && !a.minus_zero).then_some(2)
                        }
                        _ => None,
                    }
                }
                _ => None,
            };
            idle.into_iter().for_each(|slot| keep_operand(node, slot));
        }
        checked.into_iter().for_each(|var| self.facts[var.index()].nan = true);
    }
}

/// Drops a check for NaN when the NaN would run on into another in the same straight run of code.
fn remove_early_checks(list: &mut [Node]) {
    use {Binary::*, Unary::*};
    let mut watched = rustc_hash::FxHashSet::default();
    for node in list.iter_mut().rev() {
        let Node::Op { out, op, args } = &*node else {
            watched.clear();
            continue;
        };
        let Op::Map { func, access, .. } = op else { continue };
        let passes_on = matches!(
            func,
            Func::Unary(Copy | Negate | Abs | Sqrt | Exp | Log | Tanh | Logistic)
                | Func::Binary(Add | Subtract | Multiply | Divide | Min | Max)
        );
        if *func == Func::Unary(CheckNumber) && watched.contains(&args[0]) {
            keep_operand(node, 0);
        } else if matches!(func, Func::Unary(CheckNumber) | Func::Binary(Less | LessEqual))
            || passes_on && watched.contains(out)
        {
            watched.extend(args.iter().zip(access).filter(|(_, access)| **access == Access::Same).map(|(arg, _)| *arg));
        }
    }
}

//! Rough static costs, in units of one cheap operation on one element.

use super::divergence::Divergence;
use super::graph::Node;
use crate::kernels::{BLOCK, Binary, Func, Op, Unary};

/// What it takes to start a step, whatever its size.
pub(super) const STEP: f64 = 40.0;
const DRAW: f64 = 8.0;
const TRANSCENDENTAL: f64 = 10.0;
/// The rounds assumed of a loop that gives no estimate.
pub const UNKNOWN_TRIPS: usize = 100;

/// The work of one operation in one lane.
pub(super) fn work(op: &Op) -> f64 {
    use Unary::{Atan, Cos, Erfc, Exp, Log, LogGamma, Logistic, Sin, Tanh};
    let size = op.size() as f64;
    match op {
        Op::Map { func: Func::Unary(Exp | Log | Tanh | Logistic | Sin | Cos | Atan | Erfc | LogGamma), .. }
        | Op::Map { func: Func::Binary(Binary::Power | Binary::Remainder), .. } => size * TRANSCENDENTAL,
        Op::Fold(_, axis) => size * axis.len as f64,
        Op::Kth { axis, .. } => size * axis.len as f64 * 2.0,
        Op::Product { len, .. } => size * *len as f64,
        Op::Order { .. } => size * (size + 1.0).log2() * DRAW,
        Op::Scatter { axis, count } => (axis.outer * count * axis.inner) as f64,
        op if op.uses_stream() => size.max(1.0) * DRAW,
        _ => size,
    }
}

/// How often a node's children run for each time that it is reached.
pub(super) fn repeats(node: &Node) -> f64 {
    match node {
        Node::Loop { trips, .. } => trips.unwrap_or(UNKNOWN_TRIPS).max(1) as f64,
        Node::If { .. } => 0.5,
        _ => 1.0,
    }
}

/// The cost of running `nodes` once. `step` is added for each operation and branch, and an
/// operation's work is multiplied by `lanes` of the index of its result.
pub(super) fn total(nodes: &[Node], step: f64, lanes: &impl Fn(usize) -> f64) -> f64 {
    let cost = |node: &Node| match node {
        Node::Op { out, op, .. } => step + work(op) * lanes(out.index()),
        Node::If { body, .. } => step + repeats(node) * total(body, step, lanes),
        _ => repeats(node) * total(node.children(), step, lanes),
    };
    nodes.iter().map(cost).sum()
}

/// The cost of taking one block of lanes through `nodes`, with varying elements so many times as dear.
pub(super) fn wide_cost(nodes: &[Node], divergence: &Divergence, penalty: f64) -> f64 {
    total(nodes, STEP, &|var| if divergence.varying[var] { BLOCK as f64 * penalty } else { 1.0 })
}

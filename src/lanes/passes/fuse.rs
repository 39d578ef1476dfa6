//! Replaces a few nodes by one that is cheaper.

use std::mem::take;

use smallvec::smallvec;

use crate::kernels::{Access, Axis, Binary, Func, Op};
use crate::lanes::cost::work;
use crate::lanes::graph::{Graph, Node, Origin};
use crate::lanes::walk::{each_list, each_mut};

/// The most work in both arms of a branch, and the most elements that they give, for it to be flattened.
const MAX_FLATTENED: f64 = 16.0;

/// Runs both arms of a small branch and selects between their results: lanes that part company
/// cost masks and masked copies, and break a chain in three.
pub(super) fn flatten_branches(graph: &mut Graph) {
    let Graph { vars, labels, body, .. } = graph;
    each_list(body, &mut |list| {
        for node in take(list) {
            let Node::Block { label, mut body } = node else {
                list.push(node);
                continue;
            };
            let branch = body.iter().position(|node| !matches!(node, Node::Op { .. })).unwrap_or(0);
            let parameters = &labels[label.index()];
            let selected: usize = parameters.iter().map(|var| vars[var.index()].size).sum();
            // The work of an arm that is plain arithmetic and then a jump to the block's end.
            let arm = |nodes: &[Node]| {
                let (Node::Jump { label: to, args }, rest) = nodes.split_last()? else { return None };
                let cost = rest.iter().map(|node| match node {
                    Node::Op { op: op @ Op::Map { .. }, .. } if !op.can_fault() => Some(work(op)),
                    _ => None,
                });
                Some((cost.sum::<Option<f64>>()?, args.clone())).filter(|_| *to == label)
            };
            let (Some(Node::If { condition, body: then }), rest) = (body.get(branch), body.get(branch + 1..)) else {
                list.push(Node::Block { label, body });
                continue;
            };
            let arms =
                arm(then).zip(rest.and_then(arm)).filter(|(a, b)| (a.0 + b.0).max(selected as f64) <= MAX_FLATTENED);
            let (condition, Some(((_, yes), (_, no)))) = (*condition, arms) else {
                list.push(Node::Block { label, body });
                continue;
            };
            let then = body[branch].children().to_vec();
            body.splice(branch..=branch, then);
            list.extend(body.into_iter().filter(|node| matches!(node, Node::Op { .. })));
            for ((&out, yes), no) in parameters.iter().zip(yes).zip(no) {
                let size = vars[out.index()].size;
                vars[out.index()].origin = Origin::Computed;
                let access =
                    smallvec![if size == 1 { Access::Same } else { Access::One(0) }, Access::Same, Access::Same];
                let op = Op::Map { func: Func::Select, shape: smallvec![size], access };
                list.push(Node::Op { out, op, args: smallvec![condition, yes, no] });
            }
            labels[label.index()].clear();
        }
    });
}

/// Lets a k-th smallest add each row's number itself, so that the sums are never stored.
pub(super) fn join_ranks(graph: &mut Graph) {
    let mut sums = rustc_hash::FxHashMap::default();
    each_mut(&mut graph.body, &mut |node| match node {
        Node::Op { out, op: Op::Map { func: Func::Binary(Binary::Add), shape, access }, args } => {
            if matches!(&access[..], [Access::Strided { offset: 0, strides }, Access::Same] if strides[..] == [1, 0]) {
                sums.insert(*out, (Axis { outer: 1, len: shape[0], inner: shape[1] }, args[0], args[1]));
            }
        }
        Node::Op { op: Op::Kth { axis, shifted: shifted @ false, .. }, args, .. } => {
            if let Some(&(_, shifts, values)) = sums.get(&args[0]).filter(|sum| sum.0 == *axis) {
                (*shifted, *args) = (true, smallvec![values, args[1], shifts]);
            }
        }
        _ => {}
    });
}

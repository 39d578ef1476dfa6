//! Brings together the products that read one large matrix, so that it is still in the first cache
//! for the next. The steps of a chain of modules then run module by module.

use rustc_hash::FxHashSet;

use crate::kernels::Op;
use crate::lanes::graph::{Graph, Node, Var};
use crate::lanes::walk::each_list;

/// The elements in a matrix of which only a few fit in the cache.
const LARGE: usize = 1024;
/// How many nodes ahead to look for another product.
const REACH: usize = 256;

fn matrix_of(node: &Node) -> Option<Var> {
    match node {
        Node::Op { op: Op::Product { rows: 1, len, columns, .. }, args, .. } if len * columns >= LARGE => Some(args[1]),
        _ => None,
    }
}

pub(in crate::lanes) fn group_products(graph: &mut Graph, shared: usize) {
    let mut own = graph.body.split_off(shared);
    each_list(&mut own, &mut |list| {
        for at in 0..list.len() {
            let end = list.len().min(at + REACH);
            if let Some(matrix) = matrix_of(&list[at]) {
                bring_forward(&mut list[at + 1..end], matrix);
            }
        }
    });
    graph.body.append(&mut own);
}

/// Moves the next product with `matrix` to the front with all that it needs, if that is only arithmetic.
fn bring_forward(nodes: &mut [Node], matrix: Var) {
    let straight = nodes.iter().take_while(|node| matches!(node, Node::Op { .. })).count();
    let Some(next) = nodes[..straight].iter().position(|node| matrix_of(node) == Some(matrix)) else { return };
    let mut needed: FxHashSet<Var> = nodes[next].reads().iter().copied().collect();
    for node in nodes[..next].iter().rev() {
        if let Node::Op { out, op, args } = node
            && needed.contains(out)
        {
            if !matches!(op, Op::Map { .. }) {
                return;
            }
            needed.extend(args);
        }
    }
    let moves =
        |node: &Node| matches!(node, Node::Op { out, .. } if needed.contains(out)) || matrix_of(node) == Some(matrix);
    nodes[..=next].sort_by_key(|node| !moves(node));
}

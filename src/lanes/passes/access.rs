//! Lets an element-wise operation read a broadcast, slice or transpose straight from its source.

use super::Aliases;
use crate::kernels::{Access, Dims, Func, Op, Unary};
use crate::lanes::graph::{Graph, Node, Var};
use crate::lanes::walk::{each, each_mut};

/// A copy, as a way of looking at its source.
#[derive(Clone)]
struct View {
    source: Var,
    shape: Dims,
    access: Access,
}

impl View {
    /// The access to the source that equals `outer` access to the copy, for a result of `shape`.
    fn through(&self, outer: &Access, shape: &Dims) -> Option<Access> {
        let Access::Strided { offset, strides } = &self.access else {
            return Some(self.access.clone());
        };
        match (outer, &strides[..]) {
            (Access::Same, _) if *shape == self.shape => Some(self.access.clone()),
            (Access::One(index), _) => {
                let (mut rest, mut element) = (*index, *offset);
                for (len, stride) in self.shape.iter().zip(strides).rev() {
                    element += rest.checked_rem(*len)? * stride;
                    rest /= len;
                }
                Some(Access::One(element))
            }
            (Access::Strided { offset: first, strides }, [step]) => Some(Access::Strided {
                offset: offset + first * step,
                strides: strides.iter().map(|stride| stride * step).collect(),
            }),
            _ => None,
        }
    }
}

/// Marks the vars that a scatter would like to change in place. Reading one any later than the
/// graph does could force a copy of all of it.
pub(super) fn scatter_targets(graph: &Graph) -> Vec<bool> {
    let mut targets = vec![false; graph.vars.len()];
    each(&graph.body, &mut |node| {
        if let Node::Op { op: Op::Scatter { .. }, args, .. } = node {
            targets[args[0].index()] = true;
        }
    });
    targets
}

pub(super) fn fold_copies(graph: &mut Graph) {
    let reads = graph.read_counts();
    let scattered = scatter_targets(graph);
    let mut aliases = Aliases::new(graph);
    let mut views: Vec<Option<View>> = vec![None; graph.vars.len()];
    let Graph { vars, body, .. } = graph;
    let size = |var: Var| vars[var.index()].size;
    each_mut(body, &mut |node| {
        aliases.rename(node.reads_mut());
        let Node::Op { out, op: Op::Map { func, shape, access }, args } = node else { return };
        for (arg, access) in args.iter_mut().zip(access.iter_mut()) {
            if let Some(view) = &views[arg.index()]
                && (reads[arg.index()] == 1 || size(view.source) < size(*arg) || size(*arg) == 1)
                && let Some(direct) = view.through(access, shape)
            {
                (*arg, *access) = (view.source, direct);
            }
            if size(*arg) == size(*out) && is_identity(access, shape) {
                *access = Access::Same;
            }
        }
        if *func == Func::Unary(Unary::Copy) {
            if access[0] == Access::Same {
                aliases.set(*out, args[0]);
            } else if !scattered[args[0].index()] {
                views[out.index()] = Some(View { source: args[0], shape: shape.clone(), access: access[0].clone() });
            }
        }
    });
    aliases.rename(&mut graph.outputs);
}

/// Whether `access` reads elements 0, 1, 2 and so on for a result of `shape`.
fn is_identity(access: &Access, shape: &[usize]) -> bool {
    match access {
        Access::Same => true,
        Access::One(index) => *index == 0 && shape.iter().all(|&len| len == 1),
        Access::Strided { offset, strides } => {
            let mut axes = shape.iter().zip(strides).rev();
            let dense = axes.try_fold(1, |step, (&len, &stride)| (len == 1 || stride == step).then_some(step * len));
            *offset == 0 && dense.is_some()
        }
    }
}

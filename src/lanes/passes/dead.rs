//! Removes operations and parameters that nothing depends on.

use smallvec::SmallVec;

use crate::lanes::graph::{Graph, Node, Var};
use crate::lanes::walk::{each, each_list};

pub(super) fn remove(graph: &mut Graph) {
    let needed = needed(graph);
    let Graph { labels, body, .. } = graph;
    each_list(body, &mut |list| {
        list.retain_mut(|node| match node {
            Node::Op { out, .. } => needed[out.index()],
            Node::Jump { label, args } | Node::Loop { label, entry: args, .. } => {
                let kept = args.iter().zip(&labels[label.index()]).filter(|(_, param)| needed[param.index()]);
                *args = kept.map(|(&arg, _)| arg).collect();
                true
            }
            _ => true,
        })
    });
    for params in labels {
        params.retain(|param| needed[param.index()]);
    }
}

fn needed(graph: &Graph) -> Vec<bool> {
    let mut sources = vec![SmallVec::<[Var; 4]>::new(); graph.vars.len()];
    let mut work = graph.outputs.clone();
    each(&graph.body, &mut |node| match node {
        Node::Op { out, op, args } => {
            sources[out.index()].extend_from_slice(args);
            if op.uses_stream() || op.can_fault() {
                work.push(*out);
            }
        }
        Node::Jump { label, args } | Node::Loop { label, entry: args, .. } => {
            graph.labels[label.index()].iter().zip(args).for_each(|(param, &arg)| sources[param.index()].push(arg));
        }
        _ => work.extend(node.reads()),
    });
    let mut needed = vec![false; graph.vars.len()];
    while let Some(var) = work.pop() {
        if !std::mem::replace(&mut needed[var.index()], true) {
            work.extend(&sources[var.index()]);
        }
    }
    needed
}

//! Puts control flow into its plainest form.

use std::mem::take;

use super::Aliases;
use crate::lanes::graph::{Graph, Label, Node, Origin, Var};
use crate::lanes::walk::{each_list, each_mut};

/// Gathers the jumps back to each loop's head into one at the end of its body, so that all lanes
/// begin a round together.
pub(super) fn add_latches(graph: &mut Graph) {
    let Graph { vars, labels, body, .. } = graph;
    let mut latches = vec![None; labels.len()];
    each_mut(body, &mut |node| match node {
        Node::Loop { label, .. } => {
            let copies = labels[label.index()].iter().map(|param| {
                vars.push(vars[param.index()].clone());
                Var(vars.len() as u32 - 1)
            });
            let copies = copies.collect();
            latches[label.index()] = Some(Label(labels.len() as u32));
            labels.push(copies);
        }
        Node::Jump { label, .. } => *label = latches[label.index()].unwrap_or(*label),
        _ => {}
    });
    each_mut(body, &mut |node| {
        if let Node::Loop { label, body, .. } = node
            && let Some(latch) = latches[label.index()]
        {
            let again = Node::Jump { label: *label, args: labels[latch.index()].clone() };
            *body = vec![Node::Block { label: latch, body: take(body) }, again];
        }
    });
}

/// Removes branches that decide nothing, and opens blocks that are left only at their end.
pub(super) fn straighten(graph: &mut Graph) {
    let mut jumps = graph.jump_counts();
    let mut aliases = Aliases::new(graph);
    let Graph { vars, labels, body, .. } = graph;
    each_list(body, &mut |list| {
        for node in take(list) {
            match node {
                Node::If { condition, body } => match &vars[condition.index()].origin {
                    Origin::Constant(value) if value[0] == 0.0 => {}
                    Origin::Constant(_) => return list.extend(body),
                    _ => list.push(Node::If { condition, body }),
                },
                Node::Block { label, body } if jumps[label.index()] == 0 => return list.extend(body),
                Node::Block { label, mut body } => match body.last() {
                    Some(Node::Jump { label: to, args }) if *to == label && jumps[label.index()] == 1 => {
                        labels[label.index()].iter().zip(args).for_each(|(&param, &arg)| aliases.set(param, arg));
                        body.pop();
                        list.extend(body);
                    }
                    _ => list.push(Node::Block { label, body }),
                },
                Node::Jump { label, args } => {
                    while list.last().is_some_and(|last| only_jumps(last, label, &args)) {
                        list.pop();
                        jumps[label.index()] -= 1;
                    }
                    return list.push(Node::Jump { label, args });
                }
                Node::Loop { .. } | Node::Trap => return list.push(node),
                Node::Op { .. } => list.push(node),
            }
        }
    });
    aliases.apply(graph);
}

/// Whether `node` is a branch that does nothing but this jump.
fn only_jumps(node: &Node, to: Label, with: &[Var]) -> bool {
    matches!(node, Node::If { body, .. } if matches!(&body[..], [Node::Jump { label, args }] if *label == to && args == with))
}

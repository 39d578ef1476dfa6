//! Ways through a graph that the passes share.

use super::graph::{Graph, Label, Node, Var};

impl Var {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Label {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Node {
    /// The nodes directly inside this one.
    pub(super) fn children(&self) -> &[Node] {
        match self {
            Node::If { body, .. } | Node::Block { body, .. } | Node::Loop { body, .. } => body,
            _ => &[],
        }
    }

    pub(super) fn children_mut(&mut self) -> Option<&mut Vec<Node>> {
        match self {
            Node::If { body, .. } | Node::Block { body, .. } | Node::Loop { body, .. } => Some(body),
            _ => None,
        }
    }

    /// The vars that this node itself reads.
    pub(super) fn reads(&self) -> &[Var] {
        match self {
            Node::Op { args, .. } => args,
            Node::If { condition, .. } => std::slice::from_ref(condition),
            Node::Loop { entry: args, .. } | Node::Jump { args, .. } => args,
            Node::Block { .. } | Node::Trap => &[],
        }
    }

    pub(super) fn reads_mut(&mut self) -> &mut [Var] {
        match self {
            Node::Op { args, .. } => args,
            Node::If { condition, .. } => std::slice::from_mut(condition),
            Node::Loop { entry: args, .. } | Node::Jump { args, .. } => args,
            Node::Block { .. } | Node::Trap => &mut [],
        }
    }
}

/// Visits every node in order, each before those inside it.
pub(super) fn each<'g>(nodes: &'g [Node], visit: &mut impl FnMut(&'g Node)) {
    for node in nodes {
        visit(node);
        each(node.children(), visit);
    }
}

pub(super) fn each_mut(nodes: &mut [Node], visit: &mut impl FnMut(&mut Node)) {
    for node in nodes {
        visit(node);
        if let Some(body) = node.children_mut() {
            each_mut(body, visit);
        }
    }
}

/// Visits every list of nodes, each after those inside it.
pub(super) fn each_list(nodes: &mut Vec<Node>, visit: &mut impl FnMut(&mut Vec<Node>)) {
    for body in nodes.iter_mut().filter_map(Node::children_mut) {
        each_list(body, visit);
    }
    visit(nodes);
}

impl Graph {
    /// How many jumps go to each label.
    pub(super) fn jump_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.labels.len()];
        each(&self.body, &mut |node| {
            if let Node::Jump { label, .. } = node {
                counts[label.index()] += 1;
            }
        });
        counts
    }

    /// How often each var is read.
    pub(super) fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        let mut count = |vars: &[Var]| vars.iter().for_each(|var| counts[var.index()] += 1);
        each(&self.body, &mut |node| count(node.reads()));
        count(&self.outputs);
        counts
    }
}

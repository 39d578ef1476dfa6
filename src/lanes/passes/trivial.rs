//! Replaces each parameter that only ever has one value by that value.

use super::Aliases;
use crate::lanes::graph::{Graph, Label, Node, Var};

struct Survey<'g> {
    graph: &'g Graph,
    clock: usize,
    /// When each var is defined.
    born: Vec<usize>,
    /// The argument lists that reach each label.
    incoming: Vec<Vec<&'g [Var]>>,
    /// Each label with the time at which it opens, inner ones first.
    labels: Vec<(Label, usize)>,
}

impl<'g> Survey<'g> {
    fn walk(&mut self, nodes: &'g [Node]) {
        for node in nodes {
            self.clock += 1;
            let opened = self.clock;
            match node {
                Node::Op { out, .. } => self.born[out.index()] = opened,
                Node::Jump { label, args } | Node::Loop { label, entry: args, .. } => {
                    self.incoming[label.index()].push(args)
                }
                _ => {}
            }
            self.walk(node.children());
            if let Node::Block { label, .. } | Node::Loop { label, .. } = node {
                self.graph.labels[label.index()].iter().for_each(|param| self.born[param.index()] = opened);
                self.labels.push((*label, opened));
            }
        }
    }
}

pub(super) fn remove_parameters(graph: &mut Graph) {
    let mut survey = Survey {
        graph,
        clock: 0,
        born: vec![0; graph.vars.len()],
        incoming: vec![Vec::new(); graph.labels.len()],
        labels: Vec::new(),
    };
    survey.walk(&graph.body);

    let mut aliases = Aliases::new(graph);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(label, opened) in &survey.labels {
            for (slot, &param) in graph.labels[label.index()].iter().enumerate() {
                let args = survey.incoming[label.index()].iter().map(|args| aliases.resolve(args[slot]));
                let mut others = args.filter(|&arg| arg != param);
                // A value made inside a block is not visible after it.
                if aliases.resolve(param) == param
                    && let Some(only) = others.next()
                    && survey.born[only.index()] < opened
                    && others.all(|other| other == only)
                {
                    aliases.set(param, only);
                    changed = true;
                }
            }
        }
    }
    aliases.apply(graph);
}

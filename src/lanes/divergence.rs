//! Finds which values differ between lanes, and where lanes part company.

use super::graph::{Graph, Label, Node, Var};

pub(super) struct Divergence {
    /// For each var, whether the lanes that compute it together may hold different values.
    pub varying: Vec<bool>,
    /// For a block, whether some lanes may wait at its end while others are still inside.
    /// For a loop, whether some may leave while others go on.
    pub staggered: Vec<bool>,
    /// The loops that lanes join while others are part of the way through them.
    pub refills: Vec<Label>,
}

impl Divergence {
    /// One lane never parts from itself.
    pub fn none(graph: &Graph) -> Divergence {
        Divergence {
            varying: vec![false; graph.vars.len()],
            staggered: vec![false; graph.labels.len()],
            refills: vec![],
        }
    }

    pub fn of(graph: &Graph, refills: &[Label]) -> Divergence {
        let mut analysis = Analysis {
            graph,
            found: Divergence { refills: refills.to_vec(), ..Divergence::none(graph) },
            jumps: graph.jump_counts(),
            open: Vec::new(),
            changes: 0,
        };
        let own_rounds = refills.iter().flat_map(|label| &graph.labels[label.index()]);
        graph.factors.iter().chain(own_rounds).for_each(|&var| analysis.vary(var));
        analysis.list(&graph.body);
        analysis.found
    }
}

#[derive(Clone, Copy)]
enum Scope {
    If { varying: bool },
    Block(Label),
    Loop(Label),
}

struct Analysis<'g> {
    graph: &'g Graph,
    found: Divergence,
    jumps: Vec<usize>,
    open: Vec<Scope>,
    changes: usize,
}

impl Analysis<'_> {
    fn vary(&mut self, var: Var) {
        self.changes += usize::from(!std::mem::replace(&mut self.found.varying[var.index()], true));
    }

    fn stagger(&mut self, label: Label) {
        self.changes += usize::from(!std::mem::replace(&mut self.found.staggered[label.index()], true));
    }

    fn list(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Op { out, op, args } => {
                    if op.uses_stream() || args.iter().any(|arg| self.found.varying[arg.index()]) {
                        self.vary(*out);
                    }
                }
                Node::If { condition, body } => {
                    self.inside(Scope::If { varying: self.found.varying[condition.index()] }, body)
                }
                Node::Block { label, body } => self.inside(Scope::Block(*label), body),
                Node::Loop { label, entry, body, .. } => {
                    self.pass(*label, entry, false);
                    let mut seen = None;
                    while seen.replace(self.changes) != Some(self.changes) {
                        self.inside(Scope::Loop(*label), body);
                    }
                }
                Node::Jump { label, args } => self.jump(*label, args),
                Node::Trap => {}
            }
        }
    }

    fn inside(&mut self, scope: Scope, body: &[Node]) {
        self.open.push(scope);
        self.list(body);
        self.open.pop();
    }

    fn jump(&mut self, to: Label, args: &[Var]) {
        let mut leaves_lanes = false;
        let mut arrives_again = self.jumps[to.index()] > 1;
        for depth in (0..self.open.len()).rev() {
            match self.open[depth] {
                Scope::Block(label) | Scope::Loop(label) if label == to => break,
                Scope::If { varying } => leaves_lanes |= varying,
                Scope::Block(label) => leaves_lanes |= self.found.staggered[label.index()],
                Scope::Loop(label) => {
                    arrives_again = true;
                    if leaves_lanes {
                        self.stagger(label);
                    }
                }
            }
        }
        if leaves_lanes {
            self.stagger(to);
        }
        self.pass(to, args, leaves_lanes && arrives_again);
    }

    fn pass(&mut self, to: Label, args: &[Var], apart: bool) {
        for (&param, arg) in self.graph.labels[to.index()].iter().zip(args) {
            if apart || self.found.varying[arg.index()] {
                self.vary(param);
            }
        }
    }
}

//! Moves operations out of the loops that do not change their operands.

use std::mem::take;

use crate::lanes::cost::work;
use crate::lanes::graph::{Graph, Node, Var};

/// The most work that is done in advance for a branch that may never be taken.
const MAX_SPECULATION: f64 = 64.0;

/// The level of what is the same for all cells. A cell's own code is one deeper, and so is each loop.
const RUN: usize = 0;
const CELL: usize = 1;

struct Hoister<'g> {
    labels: &'g [Vec<Var>],
    levels: Vec<usize>,
    /// For each level outside the present one, what has moved there.
    moved: Vec<Vec<Node>>,
    outermost: usize,
}

/// With `share`, the work that is the same for all cells moves to the start of the body. Gives the
/// number of nodes that it takes there.
pub(in crate::lanes) fn hoist(graph: &mut Graph, share: bool) -> usize {
    let mut hoister = Hoister {
        labels: &graph.labels,
        levels: vec![RUN; graph.vars.len()],
        moved: vec![Vec::new()],
        outermost: if share { RUN } else { CELL },
    };
    hoister.define(&graph.factors, CELL);
    hoister.list(&mut graph.body, RUN);
    let shared = take(&mut hoister.moved[RUN]);
    let count = shared.len();
    graph.body.splice(0..0, shared);
    count
}

impl Hoister<'_> {
    fn define(&mut self, vars: &[Var], level: usize) {
        vars.iter().for_each(|var| self.levels[var.index()] = level);
    }

    /// `branch` is the level of the innermost `If` around `list`.
    fn list(&mut self, list: &mut Vec<Node>, branch: usize) {
        let here = self.moved.len();
        for mut node in take(list) {
            match &mut node {
                Node::Op { out, op, args } => {
                    let floor = match op {
                        op if op.uses_stream() || op.can_fault() => here,
                        op if work(op) > MAX_SPECULATION => branch.max(self.outermost),
                        _ => self.outermost,
                    };
                    let level = args.iter().map(|arg| self.levels[arg.index()]).fold(floor, usize::max);
                    self.levels[out.index()] = level;
                    if level < here {
                        self.moved[level].push(node);
                        continue;
                    }
                }
                Node::If { body, .. } => self.list(body, here),
                Node::Block { label, body } => {
                    self.list(body, branch);
                    self.define(&self.labels[label.index()], here);
                }
                Node::Loop { label, body, .. } => {
                    self.define(&self.labels[label.index()], here + 1);
                    self.moved.push(Vec::new());
                    self.list(body, branch);
                    list.extend(self.moved.pop().into_iter().flatten());
                }
                Node::Jump { .. } | Node::Trap => {}
            }
            list.push(node);
        }
    }
}

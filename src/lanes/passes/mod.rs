//! Rewrites of a graph that keep every bit of its results and every fault.

mod access;
mod bounds;
mod control;
mod dead;
mod facts;
mod fuse;
mod hoist;
mod narrow;
mod reuse;
mod schedule;
mod trivial;

pub(super) use hoist::hoist;
pub(super) use reuse::group_products;
pub(super) use schedule::schedule;

use super::graph::{Graph, Var};
use super::walk::each_mut;

/// Removes what does nothing. Afterwards the only jump to a loop's label is the last node of its body.
pub(super) fn simplify(graph: &mut Graph) {
    control::add_latches(graph);
    // The second round clears the branches and copies that the first one leaves.
    for round in 0..2 {
        control::straighten(graph);
        trivial::remove_parameters(graph);
        access::fold_copies(graph);
        dead::remove(graph);
        if round == 0 {
            bounds::remove_checks(graph);
            facts::remove_guards(graph);
            fuse::flatten_branches(graph);
            fuse::join_ranks(graph);
            narrow::narrow_products(graph);
        }
    }
}

/// Vars that have turned out to be other vars.
struct Aliases(Vec<Var>);

impl Aliases {
    fn new(graph: &Graph) -> Aliases {
        Aliases((0..graph.vars.len() as u32).map(Var).collect())
    }

    fn set(&mut self, var: Var, to: Var) {
        self.0[var.index()] = self.resolve(to);
    }

    fn resolve(&self, mut var: Var) -> Var {
        while self.0[var.index()] != var {
            var = self.0[var.index()];
        }
        var
    }

    fn rename(&self, vars: &mut [Var]) {
        vars.iter_mut().for_each(|var| *var = self.resolve(*var));
    }

    fn apply(&self, graph: &mut Graph) {
        each_mut(&mut graph.body, &mut |node| self.rename(node.reads_mut()));
        self.rename(&mut graph.outputs);
    }
}

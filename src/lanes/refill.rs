//! Chooses the loops in which lanes pause, so that those which left early need not idle until the last has.

use std::slice::from_ref;

use super::cost::{STEP, repeats, wide_cost};
use super::divergence::Divergence;
use super::graph::{Graph, Label, Node};
use super::walk::each;

/// Refilling makes a loop's counters varying. It is given up if that raises the cost by more than this.
const MAX_PENALTY: f64 = 1.4;

/// A loop, and the chance that a round of the one around it reaches it.
type Found<'g> = (Label, &'g Node, f64);

/// Loops that lie one in another, each with the cost of all that surrounds it, counted in its own rounds.
/// A single loop gains only if there are `more` cells than lanes.
pub(super) fn choose_refills(
    graph: &Graph,
    own: &[Node],
    plain: &Divergence,
    more: bool,
) -> Option<(Divergence, Vec<(Label, f64)>)> {
    let path: Vec<Found> =
        std::iter::successors(costliest(own, plain), |outer| costliest(outer.1.children(), plain)).collect();
    let mut depths =
        (if more { 1 } else { 2 }..=path.len()).rev().filter(|depth| plain.staggered[path[depth - 1].0.index()]);
    depths.find_map(|depth| {
        let labels: Vec<Label> = path[..depth].iter().map(|found| found.0).collect();
        let refilled = Divergence::of(graph, &labels);
        let cost = |nodes: &[Node]| wide_cost(nodes, &refilled, 1.0);
        let (mut surroundings, mut pays, mut pauses) = (own, false, vec![]);
        for &(label, node, chance) in &path[..depth] {
            let inside = cost(from_ref(node));
            let around = cost(surroundings) - chance * inside + STEP;
            pauses.push((label, around * repeats(node) / inside));
            (surroundings, pays) = (node.children(), around < inside);
        }
        (pays && cost(own) <= MAX_PENALTY * wide_cost(own, plain, 1.0)).then_some((refilled, pauses))
    })
}

/// The costliest outermost loop that lanes leave at different times, or that holds such a loop.
fn costliest<'g>(nodes: &'g [Node], plain: &Divergence) -> Option<Found<'g>> {
    let mut loops = Vec::new();
    outermost_loops(nodes, 1.0, &mut loops);
    loops.retain(|(_, node, _)| {
        let mut staggered = false;
        each(from_ref(*node), &mut |node| {
            staggered |= matches!(node, Node::Loop { label, .. } if plain.staggered[label.index()])
        });
        staggered
    });
    let cost = |(_, node, chance): &Found| chance * wide_cost(from_ref(node), plain, 1.0);
    loops.into_iter().max_by(|a, b| cost(a).total_cmp(&cost(b)))
}

fn outermost_loops<'g>(nodes: &'g [Node], chance: f64, found: &mut Vec<Found<'g>>) {
    for node in nodes {
        match node {
            Node::Loop { label, .. } => found.push((*label, node, chance)),
            _ => outermost_loops(node.children(), chance * repeats(node), found),
        }
    }
}

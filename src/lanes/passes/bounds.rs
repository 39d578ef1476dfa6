//! Drops the checks of positions that are certain to be in range: counters and shuffles.

use crate::kernels::{Access, Binary, Func, Op, Unary};
use crate::lanes::graph::{Graph, Label, Node, Origin, Var};
use crate::lanes::walk::{each, each_mut};

/// Counters above this are not followed: adding 1 would stop being exact not far beyond it.
const MAX_COUNT: f64 = (1u64 << 52) as f64;

struct Bounds<'g> {
    graph: &'g Graph,
    definitions: Vec<Option<(&'g Op, &'g [Var])>>,
    /// For a var that holds only whole numbers from 1, the most that they can be.
    highest: Vec<Option<f64>>,
    /// The results of the checks that cannot fail.
    certain: Vec<bool>,
}

pub(super) fn remove_checks(graph: &mut Graph) {
    let vars = graph.vars.len();
    let mut bounds =
        Bounds { graph, definitions: vec![None; vars], highest: vec![None; vars], certain: vec![false; vars] };
    each(&graph.body, &mut |node| {
        if let Node::Op { out, op, args } = node {
            bounds.definitions[out.index()] = Some((op, args));
        }
    });
    bounds.list(&graph.body, &[]);
    let certain = bounds.certain;
    each_mut(&mut graph.body, &mut |node| {
        if let Node::Op { out, op: Op::Map { func, access, .. }, args } = node
            && certain[out.index()]
        {
            *func = Func::Unary(Unary::Copy);
            access.truncate(1);
            args.truncate(1);
        }
    });
}

impl<'g> Bounds<'g> {
    fn constant(&self, var: Var) -> Option<f64> {
        match &self.graph.vars[var.index()].origin {
            Origin::Constant(values) if values.len() == 1 => Some(values[0]),
            _ => None,
        }
    }

    /// The operands of a var made by `func` from two single numbers.
    fn operands(&self, var: Var, func: Binary) -> Option<(Var, Var)> {
        match self.definitions[var.index()]? {
            (Op::Map { func: Func::Binary(made), access, .. }, &[a, b])
                if *made == func
                    && access.iter().all(|access| *access == Access::Same)
                    && self.graph.vars[var.index()].size == 1 =>
            {
                Some((a, b))
            }
            _ => None,
        }
    }

    /// The parameters of a loop that start at a whole number from 1 and go up by 1.
    fn counters(&self, label: Label, entry: &[Var], body: &[Node]) -> Vec<Var> {
        let Some(Node::Jump { label: to, args }) = body.last() else { return Vec::new() };
        let counts = |&((&param, &first), &next): &((&Var, &Var), &Var)| {
            *to == label
                && self.constant(first).is_some_and(|first| first >= 1.0 && first.fract() == 0.0)
                && self
                    .operands(next, Binary::Add)
                    .is_some_and(|(from, step)| from == param && self.constant(step) == Some(1.0))
        };
        self.graph.labels[label.index()]
            .iter()
            .zip(entry)
            .zip(args)
            .filter(counts)
            .map(|((&param, _), _)| param)
            .collect()
    }

    /// `counters` are those of the loop whose body this is.
    fn list(&mut self, nodes: &'g [Node], counters: &[Var]) {
        for node in nodes {
            match node {
                Node::Op { out, op, args } => self.highest[out.index()] = self.bound(*out, op, args),
                Node::Loop { label, entry, body, .. } => self.list(body, &self.counters(*label, entry, body)),
                _ => self.list(node.children(), &[]),
            }
            // The rest of the list runs only when the condition is false.
            if let Node::If { condition, .. } = node
                && let Some((last, counter)) = self.operands(*condition, Binary::Less)
                && counters.contains(&counter)
            {
                self.highest[counter.index()] = self.constant(last).filter(|&last| last < MAX_COUNT);
            }
        }
    }

    fn bound(&mut self, out: Var, op: &Op, args: &[Var]) -> Option<f64> {
        match op {
            Op::Permutation { len } | Op::Order { len } => Some(*len as f64),
            Op::Gather { .. } | Op::Map { func: Func::Unary(Unary::Copy), .. } => self.highest[args[0].index()],
            Op::Map { func: Func::Binary(Binary::CheckPosition), .. } => {
                let limit = self.constant(args[1])?;
                let known = self.highest[args[0].index()].filter(|&highest| highest <= limit);
                self.certain[out.index()] = known.is_some();
                known.or(Some(limit))
            }
            _ => None,
        }
    }
}

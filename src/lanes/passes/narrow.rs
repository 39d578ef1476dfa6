//! Computes only the elements that are picked from a product, as when one unit of a layer updates.

use std::mem::take;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::kernels::{Access, Axis, Op};
use crate::lanes::graph::{Graph, Node, Origin, Var, VarInfo};
use crate::lanes::walk::each_list;

/// A picked element costs about as much as so many that lie side by side.
const GATHER_COST: usize = 4;

struct Narrower<'a> {
    vars: &'a mut Vec<VarInfo>,
    /// The operations of this list whose results have one reader.
    private: FxHashMap<Var, (Op, SmallVec<[Var; 3]>)>,
    list: &'a mut Vec<Node>,
}

pub(super) fn narrow_products(graph: &mut Graph) {
    let reads = graph.read_counts();
    let Graph { vars, body, .. } = graph;
    each_list(body, &mut |list| {
        let nodes = take(list);
        let mut narrower = Narrower { vars, private: FxHashMap::default(), list };
        for mut node in nodes {
            if let Node::Op { out, op, args } = &mut node {
                if let Op::Gather { axis: Axis { outer: 1, len, inner: 1 }, count } = *op
                    && count * GATHER_COST <= len
                    && narrower.comes_from_product(args[0])
                {
                    (*op, *args) = narrower.picked(args[0], args[1], len, count);
                } else if reads[out.index()] == 1 && is_separable(op) {
                    narrower.private.insert(*out, (op.clone(), args.clone()));
                }
            }
            narrower.list.push(node);
        }
    });
}

/// Whether each element of the result can be had alone, and none can fault.
fn is_separable(op: &Op) -> bool {
    match op {
        Op::Map { access, .. } => !op.can_fault() && !access.iter().any(|a| matches!(a, Access::Strided { .. })),
        Op::Product { rows, columns, .. } => *rows == 1 || *columns == 1,
        _ => false,
    }
}

impl Narrower<'_> {
    fn comes_from_product(&self, var: Var) -> bool {
        match self.private.get(&var) {
            Some((Op::Map { access, .. }, args)) => {
                args.iter().zip(access).any(|(arg, access)| *access == Access::Same && self.comes_from_product(*arg))
            }
            found => found.is_some(),
        }
    }

    fn emit(&mut self, (op, args): (Op, SmallVec<[Var; 3]>)) -> Var {
        let out = Var(self.vars.len() as u32);
        self.vars.push(VarInfo { size: op.size(), origin: Origin::Computed });
        self.list.push(Node::Op { out, op, args });
        out
    }

    /// An operation that gives `count` of the `len` elements of a var.
    fn picked(&mut self, var: Var, positions: Var, len: usize, count: usize) -> (Op, SmallVec<[Var; 3]>) {
        let gather =
            |from, outer, inner| (Op::Gather { axis: Axis { outer, len, inner }, count }, smallvec![from, positions]);
        match self.private.get(&var).cloned().filter(|_| self.comes_from_product(var)) {
            Some((Op::Map { func, access, .. }, mut args)) => {
                for (arg, _) in args.iter_mut().zip(&access).filter(|(_, access)| **access == Access::Same) {
                    let picked = self.picked(*arg, positions, len, count);
                    *arg = self.emit(picked);
                }
                (Op::Map { func, shape: smallvec![count], access }, args)
            }
            Some((Op::Product { pairing, rows: 1, len: terms, .. }, args)) => {
                let columns = self.emit(gather(args[1], terms, 1));
                (Op::Product { pairing, rows: 1, len: terms, columns: count }, smallvec![args[0], columns])
            }
            Some((Op::Product { pairing, len: terms, .. }, args)) => {
                let rows = self.emit(gather(args[0], 1, terms));
                (Op::Product { pairing, rows: count, len: terms, columns: 1 }, smallvec![rows, args[1]])
            }
            _ => gather(var, 1, 1),
        }
    }
}

//! Builds graphs by hand.

use std::mem::{replace, take};
use std::sync::Arc;

use smallvec::smallvec;

use crate::kernels::{Access, Binary, Func, Op, Sampler};
use crate::lanes::graph::{Graph, Label, Node, Origin, Var, VarInfo};

/// Nodes go at the end of `graph.body`, which stands for the innermost open list.
#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    outer: Vec<Vec<Node>>,
}

impl Builder {
    pub fn var(&mut self, size: usize, origin: Origin) -> Var {
        self.graph.vars.push(VarInfo { size, origin });
        Var(self.graph.vars.len() as u32 - 1)
    }

    pub fn size(&self, var: Var) -> usize {
        self.graph.vars[var.index()].size
    }

    pub fn constant(&mut self, values: &[f64]) -> Var {
        self.var(values.len(), Origin::Constant(Arc::new(values.to_vec())))
    }

    pub fn input(&mut self, size: usize) -> Var {
        let var = self.var(size, Origin::Given);
        self.graph.inputs.push(var);
        var
    }

    pub fn factor(&mut self, size: usize) -> Var {
        let var = self.var(size, Origin::Given);
        self.graph.factors.push(var);
        var
    }

    /// A label with parameters of the sizes of `like`.
    pub fn label(&mut self, like: &[Var]) -> (Label, Vec<Var>) {
        let params: Vec<_> = like.iter().map(|&var| self.var(self.size(var), Origin::Parameter)).collect();
        self.graph.labels.push(params.clone());
        (Label(self.graph.labels.len() as u32 - 1), params)
    }

    pub fn push(&mut self, node: Node) {
        self.graph.body.push(node);
    }

    pub fn open(&mut self) {
        self.outer.push(take(&mut self.graph.body));
    }

    pub fn close(&mut self, node: impl FnOnce(Vec<Node>) -> Node) {
        let body = replace(&mut self.graph.body, self.outer.pop().unwrap());
        self.push(node(body));
    }

    pub fn op(&mut self, op: Op, args: &[Var]) -> Var {
        let out = self.var(op.size(), Origin::Computed);
        self.push(Node::Op { out, op, args: args.into() });
        out
    }

    /// Spreads single numbers over the other operands.
    pub fn map(&mut self, func: Func, args: &[Var]) -> Var {
        let size = args.iter().map(|&arg| self.size(arg)).find(|&size| size != 1).unwrap_or(1);
        let access = args.iter().map(|&arg| if self.size(arg) == size { Access::Same } else { Access::One(0) });
        self.op(Op::Map { func, shape: smallvec![size], access: access.collect() }, args)
    }

    pub fn binary(&mut self, func: Binary, a: Var, b: Var) -> Var {
        self.map(Func::Binary(func), &[a, b])
    }

    pub fn with_number(&mut self, func: Binary, a: Var, number: f64) -> Var {
        let b = self.constant(&[number]);
        self.binary(func, a, b)
    }

    pub fn draw(&mut self, len: usize) -> Var {
        self.op(Op::Draw { sampler: Sampler::Uniform, len }, &[])
    }

    pub fn jump(&mut self, label: Label, args: &[Var]) {
        self.push(Node::Jump { label, args: args.to_vec() });
    }

    pub fn jump_if(&mut self, condition: Var, label: Label, args: &[Var]) {
        self.push(Node::If { condition, body: vec![Node::Jump { label, args: args.to_vec() }] });
    }

    /// `for counter in 1..last`, where `body` takes the counter and the state and gives the next state.
    pub fn count(
        &mut self,
        last: Var,
        state: &[Var],
        body: impl FnOnce(&mut Builder, Var, &[Var]) -> Vec<Var>,
    ) -> Vec<Var> {
        let one = self.constant(&[1.0]);
        let entry = [&[one], state].concat();
        let (exit, results) = self.label(state);
        let (label, params) = self.label(&entry);
        self.open();
        self.open();
        let over = self.binary(Binary::Less, last, params[0]);
        self.jump_if(over, exit, &params[1..]);
        let mut next = body(self, params[0], &params[1..]);
        next.insert(0, self.binary(Binary::Add, params[0], one));
        self.jump(label, &next);
        self.close(|body| Node::Loop { label, entry, body, trips: None });
        self.close(|body| Node::Block { label: exit, body });
        results
    }

    pub fn finish(self, outputs: &[Var]) -> Graph {
        Graph { outputs: outputs.to_vec(), ..self.graph }
    }
}

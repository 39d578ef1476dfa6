//! What a graph means, for one cell, with no passes and no lanes.

use crate::kernels::{Stream, apply};
use crate::lanes::graph::{Graph, Label, Node, Origin, Var};

enum Escape {
    Jump(Label),
    Trap,
}

struct Walker<'g> {
    graph: &'g Graph,
    values: Vec<Vec<f64>>,
    stream: Stream,
}

/// The outputs and the final stream, or nothing if the cell traps.
pub fn walk(graph: &Graph, inputs: &[&[f64]], mut factors: &[f64], stream: Stream) -> Option<(Vec<Vec<f64>>, Stream)> {
    let values = graph.vars.iter().map(|info| match &info.origin {
        Origin::Constant(values) => values.to_vec(),
        _ => Vec::new(),
    });
    let mut walker = Walker { graph, values: values.collect(), stream };
    for (var, input) in graph.inputs.iter().zip(inputs) {
        walker.values[var.index()] = input.to_vec();
    }
    for var in &graph.factors {
        walker.values[var.index()] = factors.split_off(..graph.vars[var.index()].size).unwrap().to_vec();
    }
    walker.list(&graph.body).ok()?;
    Some((walker.read(&graph.outputs), walker.stream))
}

impl Walker<'_> {
    fn read(&self, vars: &[Var]) -> Vec<Vec<f64>> {
        vars.iter().map(|var| self.values[var.index()].clone()).collect()
    }

    fn pass(&mut self, label: Label, args: &[Var]) {
        for (param, value) in self.graph.labels[label.index()].iter().zip(self.read(args)) {
            self.values[param.index()] = value;
        }
    }

    /// Runs `body`, and goes on if it jumps to `label`.
    fn catch(&mut self, label: Label, body: &[Node]) -> Result<(), Escape> {
        match self.list(body).expect_err("control never falls off a list") {
            Escape::Jump(to) if to == label => Ok(()),
            escape => Err(escape),
        }
    }

    fn list(&mut self, nodes: &[Node]) -> Result<(), Escape> {
        for node in nodes {
            match node {
                Node::Op { out, op, args } => {
                    let args: Vec<&[f64]> = args.iter().map(|arg| &self.values[arg.index()][..]).collect();
                    self.values[out.index()] = apply(op, &args, &mut self.stream).ok_or(Escape::Trap)?;
                }
                Node::If { condition, body } if self.values[condition.index()][0] != 0.0 => self.list(body)?,
                Node::If { .. } => {}
                Node::Block { label, body } => self.catch(*label, body)?,
                Node::Loop { label, entry, body, .. } => {
                    self.pass(*label, entry);
                    loop {
                        self.catch(*label, body)?;
                    }
                }
                Node::Jump { label, args } => {
                    self.pass(*label, args);
                    return Err(Escape::Jump(*label));
                }
                Node::Trap => return Err(Escape::Trap),
            }
        }
        Ok(())
    }
}

//! A graph as text, for debugging.

use std::fmt::{Display, Formatter, Result};

use super::graph::{Graph, Node, Origin, Var};
use crate::kernels::{Access, Func, Op};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> Result {
        writeln!(f, "inputs({}) factors({})", self.names(&self.inputs), self.names(&self.factors))?;
        self.dump(f, &self.body, 0)?;
        writeln!(f, "outputs({})", self.names(&self.outputs))
    }
}

impl Graph {
    fn name(&self, var: Var) -> String {
        let info = &self.vars[var.index()];
        match (&info.origin, info.size) {
            (Origin::Constant(values), 1) => values[0].to_string(),
            (Origin::Constant(_), size) => format!("c{}:{size}", var.0),
            (_, 1) => format!("v{}", var.0),
            (_, size) => format!("v{}:{size}", var.0),
        }
    }

    fn names(&self, vars: &[Var]) -> String {
        vars.iter().map(|&var| self.name(var)).collect::<Vec<_>>().join(", ")
    }

    fn call(&self, op: &Op, args: &[Var]) -> String {
        let Op::Map { func, access, .. } = op else {
            return format!("{op:?}({})", self.names(args));
        };
        let operands = args.iter().zip(access).map(|(&arg, access)| match access {
            Access::Strided { offset, strides } => format!("{}[{offset} + {strides:?}]", self.name(arg)),
            Access::One(index) if self.vars[arg.index()].size > 1 => format!("{}[{index}]", self.name(arg)),
            _ => self.name(arg),
        });
        let operands = operands.collect::<Vec<_>>().join(", ");
        match func {
            Func::Unary(func) => format!("{func:?}({operands})"),
            Func::Binary(func) => format!("{func:?}({operands})"),
            Func::Select => format!("Select({operands})"),
        }
    }

    fn dump(&self, f: &mut Formatter, nodes: &[Node], indent: usize) -> Result {
        for node in nodes {
            let reads = self.names(node.reads());
            let line = match node {
                Node::Op { out, op, args } => format!("{} = {}", self.name(*out), self.call(op, args)),
                Node::If { .. } => format!("if {reads}"),
                Node::Block { label, .. } => format!("block L{}({})", label.0, self.names(&self.labels[label.index()])),
                Node::Loop { label, .. } => {
                    format!("loop L{}({}) from ({reads})", label.0, self.names(&self.labels[label.index()]))
                }
                Node::Jump { label, .. } => format!("jump L{}({reads})", label.0),
                Node::Trap => "trap".to_string(),
            };
            writeln!(f, "{:indent$}{line}", "")?;
            self.dump(f, node.children(), indent + 2)?;
        }
        Ok(())
    }
}

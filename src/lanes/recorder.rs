//! Builds a [`Graph`], one operation at a time.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::graph::{Graph, Label, Node, Origin, Var, VarInfo};
use super::walk::each;
use crate::kernels::{self, Access, Binary, Func, Op};

type Application = (Op, SmallVec<[Var; 3]>);

/// Constants up to this size are shared by value, and larger ones by address.
const SMALL_CONSTANT: usize = 64;

#[derive(Default)]
pub struct Recorder {
    /// Its body is the nodes so far. Those inside unfinished blocks are at its end.
    pub graph: Graph,
    /// What each var is computed from; `None` for a draw.
    sources: Vec<Option<SmallVec<[Var; 3]>>>,
    /// Results that are still in scope, and the order in which they were made.
    available: FxHashMap<Application, Var>,
    made: Vec<Application>,
    /// Selections between two constants: the boolean, and the values for true and false.
    codings: FxHashMap<Var, (Var, f64, f64)>,
    /// Single numbers that are a multiple of another, plus a constant, rounding aside.
    lines: FxHashMap<Var, Line>,
    small_constants: FxHashMap<SmallVec<[u64; 2]>, Var>,
    large_constants: FxHashMap<usize, Var>,
}

#[derive(Clone, Copy)]
struct Line {
    of: Var,
    slope: f64,
    offset: f64,
}

/// A point in a recording.
#[derive(Clone, Copy)]
pub struct Mark {
    nodes: usize,
    made: usize,
    vars: usize,
}

impl Recorder {
    pub fn var(&mut self, size: usize, origin: Origin) -> Var {
        self.graph.vars.push(VarInfo { size, origin });
        self.sources.push(Some(SmallVec::new()));
        Var(self.graph.vars.len() as u32 - 1)
    }

    pub fn label(&mut self) -> Label {
        self.graph.labels.push(vec![]);
        Label(self.graph.labels.len() as u32 - 1)
    }

    pub fn constant(&mut self, numbers: &[f64], shared: Option<&Arc<Vec<f64>>>) -> Var {
        let fresh = Var(self.graph.vars.len() as u32);
        let var = match shared {
            Some(shared) if numbers.len() > SMALL_CONSTANT => {
                *self.large_constants.entry(Arc::as_ptr(shared) as usize).or_insert(fresh)
            }
            _ => *self.small_constants.entry(numbers.iter().map(|x| x.to_bits()).collect()).or_insert(fresh),
        };
        if var == fresh {
            self.var(numbers.len(), Origin::Constant(shared.map_or_else(|| Arc::new(numbers.to_vec()), Arc::clone)));
        }
        var
    }

    /// Records an operation, unless its result is at hand.
    pub fn apply(&mut self, op: Op, args: SmallVec<[Var; 3]>) -> Var {
        let application = match self.simpler(op, args) {
            Ok(var) => return var,
            Err(application) => application,
        };
        if let Some(var) = self.available.get(&application) {
            return *var;
        }
        let (op, args) = application.clone();
        let out = self.var(op.size(), Origin::Computed);
        self.sources[out.0 as usize] = (!op.uses_stream()).then(|| args.clone());
        if !op.uses_stream() {
            self.available.insert(application.clone(), out);
            self.made.push(application);
        }
        if let Op::Map { func: Func::Select, access, .. } = &op
            && let (Access::Same, Some(yes), Some(no)) = (&access[0], self.single(args[1]), self.single(args[2]))
        {
            self.codings.insert(out, (args[0], yes, no));
        }
        if let Some(line) = self.line_of(&op, &args) {
            self.lines.insert(out, line);
        }
        self.push(Node::Op { out, op, args });
        out
    }

    fn line(&self, var: Var) -> Line {
        self.lines.get(&var).copied().unwrap_or(Line { of: var, slope: 1.0, offset: 0.0 })
    }

    fn line_of(&self, op: &Op, args: &[Var]) -> Option<Line> {
        let (Op::Map { func: Func::Binary(op), .. }, &[a, b]) = (op, args) else { return None };
        let (var, x) = self.single(b).map(|x| (a, x)).or(self.single(a).map(|x| (b, x)))?;
        let line = Some(self.line(var)).filter(|_| self.graph.vars[var.0 as usize].size == 1)?;
        match op {
            Binary::Add => Some(Line { offset: line.offset + x, ..line }),
            Binary::Subtract if var == a => Some(Line { offset: line.offset - x, ..line }),
            Binary::Multiply => Some(Line { slope: line.slope * x, offset: line.offset * x, ..line }),
            _ => None,
        }
    }

    /// How far `to` lies above `from`, rounding aside, if that is always the same.
    pub fn distance(&self, from: Var, to: Var) -> Option<f64> {
        let (from, to) = (self.line(from), self.line(to));
        (from.of == to.of && from.slope == to.slope).then_some(to.offset - from.offset)
    }

    fn single(&self, var: Var) -> Option<f64> {
        if let Origin::Constant(values) = &self.graph.vars[var.0 as usize].origin
            && let [x] = values[..]
        {
            Some(x)
        } else {
            None
        }
    }

    /// A var that has the bits of this operation's result, or else its cheapest form.
    fn simpler(&mut self, mut op: Op, mut args: SmallVec<[Var; 3]>) -> Result<Var, Application> {
        if let Op::Map { func: func @ Func::Binary(_), access, .. } = &mut op
            && let Some(constant) = self.single(args[1])
        {
            // Asking whether a coded boolean is on gives the boolean back.
            if let (Some(&(boolean, yes, no)), Access::Same) = (self.codings.get(&args[0]), &access[0])
                && [yes, no].map(|x| kernels::scalar(*func, [x, constant, 0.0]).map(f64::to_bits))
                    == [Some(1f64.to_bits()), Some(0)]
            {
                return Ok(boolean);
            }
            let is_power_of_two = constant.to_bits() << 12 == 0 && constant.is_normal() && constant.recip().is_normal();
            if *func == Func::Binary(Binary::Divide) && is_power_of_two {
                (*func, args[1]) = (Func::Binary(Binary::Multiply), self.constant(&[constant.recip()], None));
            }
        }
        Err((op, args))
    }

    pub fn push(&mut self, node: Node) {
        self.graph.body.push(node);
    }

    pub fn mark(&self) -> Mark {
        Mark { nodes: self.graph.body.len(), made: self.made.len(), vars: self.graph.vars.len() }
    }

    /// Takes out the nodes since `mark`, to nest or discard them. Their results go out of scope.
    pub fn take(&mut self, mark: Mark) -> Vec<Node> {
        for application in self.made.drain(mark.made..) {
            self.available.remove(&application);
        }
        self.graph.body.split_off(mark.nodes)
    }

    pub fn made_since(&self, var: Var, mark: Mark) -> bool {
        var.0 as usize >= mark.vars
    }

    /// Gives a finished block or loop its parameters, and notes what decides their values.
    pub fn close(&mut self, label: Label, parameters: Vec<Var>, entry: &[Var], body: &[Node]) {
        let mut conditions = SmallVec::new();
        let mut arguments: Vec<SmallVec<[Var; 3]>> = vec![SmallVec::new(); parameters.len()];
        let mut pass = |args: &[Var]| arguments.iter_mut().zip(args).for_each(|(all, arg)| all.push(*arg));
        pass(entry);
        each(body, &mut |node| match node {
            Node::If { condition, .. } => conditions.push(*condition),
            Node::Jump { label: to, args } if *to == label => pass(args),
            _ => {}
        });
        let path = self.var(0, Origin::Computed);
        self.sources[path.0 as usize] = Some(conditions);
        for (parameter, mut sources) in parameters.iter().zip(arguments) {
            sources.push(path);
            self.sources[parameter.0 as usize] = Some(sources);
        }
        self.graph.labels[label.0 as usize] = parameters;
    }

    /// The given values and open loops' parameters that would have to be known for `var` to be known.
    /// Empty if it depends on a draw.
    pub fn roots(&self, var: Var) -> Vec<Var> {
        let (mut roots, mut seen, mut next) = (vec![], FxHashSet::default(), vec![var]);
        while let Some(var) = next.pop() {
            let Some(sources) = &self.sources[var.0 as usize] else { return vec![] };
            if sources.is_empty() && matches!(self.graph.vars[var.0 as usize].origin, Origin::Given | Origin::Parameter)
            {
                roots.push(var);
            }
            next.extend(sources.iter().filter(|source| seen.insert(**source)));
        }
        roots
    }
}

/// Replaces each jump to `label`, in the order recorded, by the next of `endings`.
pub fn replace_jumps(nodes: &mut Vec<Node>, label: Label, endings: &mut impl Iterator<Item = Vec<Node>>) {
    for body in nodes.iter_mut().filter_map(Node::children_mut) {
        replace_jumps(body, label, endings);
    }
    if matches!(nodes.last(), Some(Node::Jump { label: to, .. }) if *to == label) {
        nodes.pop();
        nodes.extend(endings.next().into_iter().flatten());
    }
}

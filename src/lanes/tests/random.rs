//! Random graphs that always end, shaped like programs with a few mutable variables.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use smallvec::smallvec;

use super::builder::Builder;
use crate::kernels::{Access, Axis, Binary, Fold, Func, Op, Unary};
use crate::lanes::graph::{Graph, Label, Node, Var};

const ROW: usize = 3;
const TABLE: usize = ROW * ROW;
/// The sizes of the variables.
const SIZES: [usize; 9] = [1, 1, 1, ROW, ROW, ROW, TABLE, TABLE, 0];
const ROWS: Axis = Axis { outer: 1, len: ROW, inner: ROW };

struct Generator {
    rng: StdRng,
    build: Builder,
    /// The present value of each variable.
    state: Vec<Var>,
    /// Everything that can be read here.
    visible: Vec<Var>,
    /// The labels in scope, each loop's with its next counter.
    targets: Vec<(Label, Option<Var>)>,
    /// How likely a value is to be drawn, which sets how much of the graph is uniform.
    noise: f64,
}

pub fn graph(seed: u64) -> Graph {
    let mut rng = StdRng::seed_from_u64(seed);
    let noise = *[0.05, 0.3, 0.9].choose(&mut rng).unwrap();
    let mut this = Generator {
        rng,
        build: Builder::default(),
        state: Vec::new(),
        visible: Vec::new(),
        targets: Vec::new(),
        noise,
    };
    for size in SIZES {
        let var = match this.rng.random_range(0..4) {
            0 => this.build.factor(size),
            1 => this.build.constant(&(0..size).map(|_| this.rng.random()).collect::<Vec<_>>()),
            _ => this.build.input(size),
        };
        this.state.push(var);
    }
    this.visible = this.state.clone();
    this.statements(3);
    this.repeat(2);
    this.statements(2);
    let outputs: Vec<_> = (0..5).map(|_| this.any()).collect();
    this.build.finish(&outputs)
}

impl Generator {
    fn any(&mut self) -> Var {
        let size = *SIZES.choose(&mut self.rng).unwrap();
        self.pick(size)
    }

    fn pick(&mut self, size: usize) -> Var {
        let from = if self.rng.random_bool(0.8) { &self.state } else { &self.visible };
        let fitting: Vec<_> = from.iter().copied().filter(|&var| self.build.size(var) == size).collect();
        *fitting.choose(&mut self.rng).unwrap()
    }

    fn number(&mut self) -> Var {
        if self.rng.random_bool(self.noise) { self.build.draw(1) } else { self.value(1, 1) }
    }

    /// A number from 1 to `most`.
    fn position(&mut self, most: usize) -> Var {
        let number = self.number();
        let scaled = self.build.with_number(Binary::Multiply, number, 97.0);
        let whole = self.build.map(Func::Unary(Unary::Floor), &[scaled]);
        let wrapped = self.build.with_number(Binary::Remainder, whole, most as f64);
        let position = self.build.with_number(Binary::Add, wrapped, 1.0);
        self.build.with_number(Binary::CheckPosition, position, most as f64)
    }

    /// True about once in `odds`.
    fn condition(&mut self, odds: usize) -> Var {
        if self.rng.random_bool(0.05) {
            return self.build.constant(&[f64::from(self.rng.random_ratio(1, odds as u32))]);
        }
        let position = self.position(odds);
        self.build.with_number(Binary::Equal, position, 1.0)
    }

    fn view(&mut self, size: usize, depth: usize) -> Var {
        let (from, shape, access) = match (size, self.rng.random()) {
            (TABLE, true) => (TABLE, smallvec![ROW, ROW], Access::Strided { offset: 0, strides: smallvec![1, ROW] }),
            (TABLE, false) => (ROW, smallvec![ROW, ROW], Access::Strided { offset: 0, strides: smallvec![0, 1] }),
            (ROW, true) => (TABLE, smallvec![ROW], Access::Strided { offset: 1, strides: smallvec![ROW] }),
            (_, wide) => (if wide { TABLE } else { ROW }, smallvec![size], Access::One(self.rng.random_range(0..ROW))),
        };
        let source = self.value(from, depth);
        if self.rng.random() {
            return self
                .build
                .op(Op::Map { func: Func::Unary(Unary::Copy), shape, access: smallvec![access] }, &[source]);
        }
        let other = self.pick(size);
        let op = Op::Map { func: Func::Binary(Binary::Subtract), shape, access: smallvec![access, Access::Same] };
        self.build.op(op, &[source, other])
    }

    fn value(&mut self, size: usize, depth: usize) -> Var {
        let Some(depth) = depth.checked_sub(1) else { return self.pick(size) };
        let var = match (self.rng.random_range(0..10), size) {
            (0, _) => self.pick(size),
            (1, _) if self.rng.random_bool(self.noise) => self.build.draw(size),
            (2 | 3, _) => self.view(size, depth),
            (4, 1 | ROW) => {
                let source = self.value(size * ROW, depth);
                self.build.op(Op::Fold(Fold::Max, Axis { outer: size, len: ROW, inner: 1 }), &[source])
            }
            (5, ROW) => {
                let args = [self.pick(TABLE), self.position(ROW)];
                self.build.op(Op::Gather { axis: ROWS, count: 1 }, &args)
            }
            (4 | 5, TABLE) => {
                let args = [self.pick(TABLE), self.position(ROW), self.value(ROW, depth)];
                self.build.op(Op::Scatter { axis: ROWS, count: 1 }, &args)
            }
            (6, _) => {
                let source = self.value(size, depth);
                self.build.with_number(Binary::Multiply, source, 0.731)
            }
            _ => {
                let (a, b) = (self.value(size, depth), self.value(size, depth));
                self.build.binary(*[Binary::Add, Binary::Subtract, Binary::Max].choose(&mut self.rng).unwrap(), a, b)
            }
        };
        self.visible.push(var);
        var
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.random_range(0..5) {
            match self.rng.random_range(0..12) {
                0 | 1 if depth > 0 => self.branch(depth - 1),
                2 if depth > 0 => self.repeat(depth - 1),
                3 | 4 if !self.targets.is_empty() => {
                    let target = *self.targets.choose(&mut self.rng).unwrap();
                    self.guard(3, depth.saturating_sub(1), target);
                }
                5 if self.rng.random_bool(0.2) => {
                    let condition = self.condition(40);
                    self.build.push(Node::If { condition, body: vec![Node::Trap] });
                }
                6 if self.rng.random_bool(0.2) => {
                    let position = self.position(40);
                    self.build.with_number(Binary::CheckPosition, position, 39.0);
                }
                7 => self.state.swap(3, self.rng.random_range(4..6)),
                _ => {
                    let (variable, depth) = (self.rng.random_range(0..SIZES.len()), self.rng.random_range(0..4));
                    self.state[variable] = self.value(SIZES[variable], depth);
                }
            }
        }
    }

    /// Builds a list of statements that ends in a jump, and leaves it open.
    fn list(&mut self, depth: usize, (label, counter): (Label, Option<Var>)) {
        let saved = (self.state.clone(), self.visible.len());
        self.statements(depth);
        let args: Vec<_> = self.state.iter().copied().chain(counter).collect();
        self.build.jump(label, &args);
        self.state = saved.0;
        self.visible.truncate(saved.1);
    }

    fn guard(&mut self, odds: usize, depth: usize, target: (Label, Option<Var>)) {
        let condition = self.condition(odds);
        self.build.open();
        self.list(depth, target);
        self.build.close(|body| Node::If { condition, body });
    }

    fn block(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let (label, params) = self.build.label(&self.state);
        let (visible, targets) = (self.visible.len(), self.targets.len());
        self.targets.push((label, None));
        self.build.open();
        body(self, label);
        self.build.close(|body| Node::Block { label, body });
        self.targets.truncate(targets);
        self.visible.truncate(visible);
        self.visible.extend(&params);
        self.state = params;
    }

    fn branch(&mut self, depth: usize) {
        self.block(|this, label| {
            this.guard(2, depth, (label, None));
            this.list(depth, (label, None));
        });
    }

    fn repeat(&mut self, depth: usize) {
        let last = self.position(5);
        self.block(|this, exit| {
            let mut entry = this.state.clone();
            entry.push(this.build.constant(&[1.0]));
            let (label, params) = this.build.label(&entry);
            let counter = params[SIZES.len()];
            this.state = params[..SIZES.len()].to_vec();
            this.visible.extend(params);
            this.build.open();
            let over = this.build.binary(Binary::Less, last, counter);
            this.build.jump_if(over, exit, &this.state);
            let again = (label, Some(this.build.with_number(Binary::Add, counter, 1.0)));
            this.targets.push(again);
            this.statements(depth);
            this.list(depth, again);
            this.build.close(|body| Node::Loop { label, entry, body, trips: None });
        });
    }
}

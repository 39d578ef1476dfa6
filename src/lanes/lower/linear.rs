//! A graph laid out as one list, in the order in which the machine goes through it.

use std::ops::Range;

use crate::kernels::Op;
use crate::lanes::cost::repeats;
use crate::lanes::divergence::Divergence;
use crate::lanes::graph::{Graph, Label, Node, Var};

/// Where lanes meet: the end of a block or branch, or the head of a loop. Labels come first.
pub(super) type Point = usize;

#[derive(Clone, Copy)]
pub(super) enum Way {
    /// To the end of a block.
    Leave,
    /// Into the loop that follows.
    Enter,
    /// Back to the head of a loop.
    Repeat,
}

pub(super) enum Instruction<'g> {
    Op {
        out: Var,
        op: &'g Op,
        args: &'g [Var],
    },
    /// Lanes for which the condition is false go to the point.
    Branch {
        condition: Var,
        otherwise: Point,
    },
    Jump {
        way: Way,
        to: Label,
        args: &'g [Var],
    },
    Mark(Point),
    Trap,
    /// Cells begin here, and their factors are set.
    Start,
    /// The outputs are read.
    Finish,
}

pub(super) struct Line<'g> {
    pub instruction: Instruction<'g>,
    /// Where to go if no lane is running here.
    pub idle: Point,
    /// About how often a cell comes here.
    pub weight: f64,
}

/// Some lanes may be waiting at `point` while others run `lines`.
pub(super) struct Wait {
    pub point: Point,
    pub lines: Range<usize>,
}

pub(super) struct Linear<'g> {
    pub graph: &'g Graph,
    pub divergence: &'g Divergence,
    pub lines: Vec<Line<'g>>,
    pub waits: Vec<Wait>,
    pub points: usize,
    pub start: Point,
    /// The line of the head of each open loop.
    heads: Vec<usize>,
    /// For each block, how many loops are open around it.
    depths: Vec<usize>,
    /// For each block, the first line that may run after a jump to it.
    first_left: Vec<usize>,
}

impl<'g> Linear<'g> {
    /// The first `shared` nodes of the body run once, before any cell.
    pub fn new(graph: &'g Graph, shared: usize, divergence: &'g Divergence) -> Linear<'g> {
        let labels = graph.labels.len();
        let (start, finish) = (labels, labels + 1);
        let mut linear = Linear {
            graph,
            divergence,
            lines: Vec::new(),
            waits: Vec::new(),
            points: labels + 2,
            start,
            heads: Vec::new(),
            depths: vec![0; labels],
            first_left: vec![usize::MAX; labels],
        };
        linear.list(&graph.body[..shared], start, 0.0);
        let first = linear.push(Instruction::Mark(start), finish, 1.0);
        linear.push(Instruction::Start, finish, 1.0);
        linear.list(&graph.body[shared..], finish, 1.0);
        linear.push(Instruction::Mark(finish), finish, 1.0);
        let end = linear.push(Instruction::Finish, finish, 1.0) + 1;
        // The cells that have not begun are waiting too.
        linear.waits.push(Wait { point: start, lines: first..end });
        linear.waits.iter_mut().for_each(|wait| wait.lines.end = wait.lines.end.min(end));
        linear
    }

    fn push(&mut self, instruction: Instruction<'g>, idle: Point, weight: f64) -> usize {
        self.lines.push(Line { instruction, idle, weight });
        self.lines.len() - 1
    }

    fn list(&mut self, nodes: &'g [Node], idle: Point, weight: f64) {
        for node in nodes {
            let inner = weight * repeats(node);
            match node {
                Node::Op { out, op, args } => {
                    self.push(Instruction::Op { out: *out, op, args }, idle, weight);
                }
                Node::If { condition, body } => {
                    let point = self.points;
                    self.points += 1;
                    let branch =
                        self.push(Instruction::Branch { condition: *condition, otherwise: point }, idle, weight);
                    self.list(body, point, inner);
                    let end = self.push(Instruction::Mark(point), idle, weight);
                    if self.divergence.varying[condition.index()] {
                        self.waits.push(Wait { point, lines: branch + 1..end });
                    }
                }
                Node::Block { label, body } => {
                    let point = label.index();
                    self.depths[point] = self.heads.len();
                    self.list(body, point, inner);
                    let end = self.push(Instruction::Mark(point), idle, weight);
                    if self.divergence.staggered[point] {
                        self.waits.push(Wait { point, lines: self.first_left[point]..end });
                    }
                }
                Node::Loop { label, entry, body, .. } => {
                    let point = label.index();
                    self.push(Instruction::Jump { way: Way::Enter, to: *label, args: entry }, idle, weight);
                    let head = self.push(Instruction::Mark(point), idle, inner);
                    self.heads.push(head);
                    self.list(body, idle, inner);
                    self.heads.pop();
                    if self.divergence.refills.contains(label) {
                        self.waits.extend([0..head, self.lines.len()..usize::MAX].map(|lines| Wait { point, lines }));
                    }
                }
                Node::Jump { label, args } => {
                    let point = label.index();
                    let head = self.heads.last().map(|&head| &self.lines[head].instruction);
                    let way = if matches!(head, Some(Instruction::Mark(at)) if *at == point) {
                        Way::Repeat
                    } else {
                        Way::Leave
                    };
                    let next = self.push(Instruction::Jump { way, to: *label, args }, idle, weight) + 1;
                    let from = self.heads.get(self.depths[point]).copied().unwrap_or(next);
                    self.first_left[point] = self.first_left[point].min(from);
                }
                Node::Trap => {
                    self.push(Instruction::Trap, idle, weight);
                }
            }
        }
    }
}

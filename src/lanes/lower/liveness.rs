//! When each var holds a value that is still wanted.
//!
//! Time has two ticks a line: operands are read at the first, and results written at the second.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::linear::{Instruction, Linear};
use crate::kernels::{Access, Op};
use crate::lanes::graph::{Origin, Var};

pub(super) fn read_time(line: usize) -> usize {
    2 * line
}

pub(super) fn write_time(line: usize) -> usize {
    2 * line + 1
}

pub(super) fn line_of(time: usize) -> usize {
    time / 2
}

/// Spans of time in no order, which may overlap.
#[derive(Clone, Default)]
pub(super) struct Life {
    /// While a running lane wants the value.
    pub running: Vec<Range<usize>>,
    /// While a waiting lane does.
    pub waiting: Vec<Range<usize>>,
}

pub(super) fn lives(linear: &Linear) -> Vec<Life> {
    let vars = linear.graph.vars.len();
    let mut sweep = Sweep {
        linear,
        at_points: vec![FixedBitSet::new(); linear.points],
        live: FixedBitSet::with_capacity(vars),
        until: vec![0; vars],
        lives: Vec::new(),
    };
    // What is live at the head of a loop reaches its end only in the next sweep.
    while sweep.backwards() {}
    for wait in linear.waits.iter().filter(|wait| !wait.lines.is_empty()) {
        for var in sweep.at_points[wait.point].ones() {
            sweep.lives[var].waiting.push(read_time(wait.lines.start)..read_time(wait.lines.end));
        }
    }
    sweep.lives
}

struct Sweep<'a> {
    linear: &'a Linear<'a>,
    at_points: Vec<FixedBitSet>,
    live: FixedBitSet,
    /// For each live var, the end of its present span.
    until: Vec<usize>,
    lives: Vec<Life>,
}

impl Sweep<'_> {
    /// Says whether it found anything new.
    fn backwards(&mut self) -> bool {
        let graph = self.linear.graph;
        self.lives.resize(graph.vars.len(), Life::default());
        self.lives.iter_mut().for_each(|life| life.running.clear());
        let mut assumed = vec![None; self.linear.points];
        let mut changed = false;
        for (line, entry) in self.linear.lines.iter().enumerate().rev() {
            let (read, write) = (read_time(line), write_time(line));
            match entry.instruction {
                Instruction::Op { out, op, args } => {
                    self.define(out, write);
                    for (_, &arg) in args.iter().enumerate().filter(|&(slot, _)| !may_overwrite(op, slot)) {
                        self.want(arg, write);
                    }
                    args.iter().for_each(|&arg| self.want(arg, read));
                }
                Instruction::Branch { condition, otherwise } => {
                    let others: Vec<_> = self.at_points[otherwise].difference(&self.live).collect();
                    others.into_iter().for_each(|var| self.want(Var(var as u32), write));
                    self.want(condition, read);
                }
                Instruction::Jump { to, args, .. } => {
                    let wanted = self.at_points[to.index()].clone();
                    assumed[to.index()] = Some(wanted.count_ones(..));
                    self.reset(&wanted, write);
                    graph.labels[to.index()].iter().for_each(|&param| self.define(param, write));
                    args.iter().for_each(|&arg| self.want(arg, read));
                }
                Instruction::Mark(point) => {
                    changed |= assumed[point].is_some_and(|count| count != self.live.count_ones(..));
                    self.at_points[point].clone_from(&self.live);
                }
                Instruction::Trap => self.reset(&FixedBitSet::new(), write),
                Instruction::Start => graph.factors.iter().for_each(|&factor| self.define(factor, write)),
                Instruction::Finish => graph.outputs.iter().for_each(|&output| self.want(output, read)),
            }
        }
        let given: Vec<_> = self.live.ones().collect();
        given.into_iter().for_each(|var| self.close(var, 0));
        changed
    }

    fn want(&mut self, var: Var, time: usize) {
        let constant = matches!(self.linear.graph.vars[var.index()].origin, Origin::Constant(_));
        if !constant && !self.live.put(var.index()) {
            self.until[var.index()] = time + 1;
        }
    }

    fn close(&mut self, var: usize, time: usize) {
        self.live.remove(var);
        self.lives[var].running.push(time..self.until[var]);
    }

    fn define(&mut self, var: Var, time: usize) {
        self.want(var, time);
        self.close(var.index(), time);
    }

    /// Control does not go on from `time` to the next line, and only `wanted` is live.
    fn reset(&mut self, wanted: &FixedBitSet, time: usize) {
        let changes: Vec<_> = self.live.symmetric_difference(wanted).collect();
        for var in changes {
            match self.live.contains(var) {
                true => self.close(var, time + 1),
                false => self.want(Var(var as u32), time),
            }
        }
    }
}

/// Whether the result of `op` may take the place of this operand.
pub(super) fn may_overwrite(op: &Op, slot: usize) -> bool {
    match op {
        Op::Map { access, .. } => access[slot] == Access::Same,
        Op::Scatter { .. } => slot == 0,
        _ => false,
    }
}

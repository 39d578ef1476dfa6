//! Gives vars registers. A parameter shares one with its arguments, and a scatter's result with its
//! operand, whenever no lane needs both at once; that is what makes updates happen in place.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use super::linear::{Instruction, Linear};
use super::liveness::lives;
use crate::kernels::Op;
use crate::lanes::graph::{Origin, Var};

/// A set of times, as the starts and ends of spans that do not touch.
#[derive(Default)]
pub(super) struct Times(BTreeMap<usize, usize>);

impl Times {
    fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    pub fn meets(&self, span: Range<usize>) -> bool {
        self.0.range(..span.end).next_back().is_some_and(|(_, &end)| end > span.start)
    }

    fn add(&mut self, spans: impl IntoIterator<Item = Range<usize>>) {
        for mut span in spans {
            while let Some((&start, &end)) = self.0.range(..=span.end).next_back()
                && end >= span.start
            {
                self.0.remove(&start);
                span = start.min(span.start)..end.max(span.end);
            }
            self.0.insert(span.start, span.end);
        }
    }
}

#[derive(Default)]
pub(super) struct Register {
    pub size: usize,
    pub varying: bool,
    pub vars: Vec<Var>,
    /// When it cannot be given another var.
    busy: Times,
    /// When a write must spare the lanes that are not running.
    pub held: Times,
}

impl Register {
    /// The end of the unbroken time for which it is busy from `time` on.
    pub fn wanted_until(&self, time: usize) -> Option<usize> {
        self.busy.0.range(..=time).next_back().map(|(_, end)| end - 1).filter(|last| *last >= time)
    }

    /// From the first time that it is in use to the last, if it ever is.
    pub fn extent(&self) -> Option<Range<usize>> {
        self.busy.spans().chain(self.held.spans()).reduce(hull)
    }
}

pub(super) fn hull(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

pub(super) struct Registers {
    pub all: Vec<Register>,
    of_var: Vec<usize>,
}

impl Registers {
    pub fn new(linear: &Linear) -> Registers {
        let graph = linear.graph;
        let all = lives(linear).into_iter().enumerate().map(|(var, life)| {
            let (size, varying) = (graph.vars[var].size, linear.divergence.varying[var]);
            let mut register = Register { size, varying, vars: vec![Var(var as u32)], ..Register::default() };
            register.busy.add(life.running);
            // No mask protects a uniform value, so lanes that wait keep it busy.
            if varying { &mut register.held } else { &mut register.busy }.add(life.waiting);
            register
        });
        let mut registers = Registers { all: all.collect(), of_var: (0..graph.vars.len()).collect() };

        let mut copies = Vec::new();
        for line in &linear.lines {
            match line.instruction {
                Instruction::Op { out, op: Op::Scatter { .. }, args } => copies.push((line.weight, out, args[0])),
                Instruction::Jump { to, args, .. } => {
                    let pairs = graph.labels[to.index()].iter().zip(args);
                    copies.extend(pairs.map(|(&param, &arg)| (line.weight, param, arg)));
                }
                _ => {}
            }
        }
        copies.retain(|(_, _, from)| !matches!(graph.vars[from.index()].origin, Origin::Constant(_)));
        copies.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, to, from) in copies {
            registers.try_merge(registers.of(to), registers.of(from));
        }
        registers
    }

    pub fn of(&self, var: Var) -> usize {
        self.of_var[var.index()]
    }

    /// A new register of the same kind as `like`, which belongs to no var.
    pub fn scratch(&mut self, like: usize) -> usize {
        let Register { size, varying, .. } = self.all[like];
        self.all.push(Register { size, varying, ..Register::default() });
        self.all.len() - 1
    }

    fn try_merge(&mut self, a: usize, b: usize) {
        let (small, large) = if self.all[a].vars.len() < self.all[b].vars.len() { (a, b) } else { (b, a) };
        let Ok([from, into]) = self.all.get_disjoint_mut([small, large]) else { return };
        if from.varying != into.varying || from.busy.spans().any(|span| into.busy.meets(span)) {
            return;
        }
        let from = take(from);
        into.busy.add(from.busy.spans());
        into.held.add(from.held.spans());
        from.vars.iter().for_each(|var| self.of_var[var.index()] = large);
        into.vars.extend(from.vars);
    }
}

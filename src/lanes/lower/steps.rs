//! Turns lines into steps on registers, and fuses element-wise ones into chains.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::linear::{Instruction, Linear};
use super::liveness::{line_of, may_overwrite, read_time, write_time};
use super::registers::Registers;
use crate::kernels::{Access, Func, Op, Unary, fusable, is_brief};

/// Keeps the search for clashes within a chain short.
const MAX_CHAIN: usize = 48;

/// One call of a kernel, on operands of type `T`.
pub(in crate::lanes) struct Task<T> {
    pub op: Op,
    pub args: SmallVec<[T; 3]>,
    pub out: T,
    pub masked: bool,
    /// The last step that may read its result.
    pub last_read: usize,
}

impl Task<usize> {
    pub(super) fn registers(&self) -> impl Iterator<Item = usize> {
        self.args.iter().copied().chain([self.out])
    }

    /// Whether it reads `register` other than element for element.
    fn reads_across(&self, register: usize) -> bool {
        self.args.iter().enumerate().any(|(slot, &arg)| arg == register && !may_overwrite(&self.op, slot))
    }
}

pub(super) struct Step {
    pub tasks: Vec<Task<usize>>,
    pub lines: Range<usize>,
}

impl Step {
    pub fn times(&self) -> Range<usize> {
        read_time(self.lines.start)..read_time(self.lines.end)
    }
}

struct Builder<'a> {
    registers: &'a mut Registers,
    steps: Vec<Step>,
    /// Whether control can only reach this line from the last step.
    straight: bool,
    line: usize,
}

pub(super) fn steps(linear: &Linear, registers: &mut Registers) -> Vec<Step> {
    let mut builder = Builder { registers, steps: Vec::new(), straight: false, line: 0 };
    for (line, entry) in linear.lines.iter().enumerate() {
        builder.line = line;
        let register = |&var| builder.registers.of(var);
        match entry.instruction {
            Instruction::Op { out, op, args } => {
                builder.operation(op, args.iter().map(register).collect(), register(&out))
            }
            Instruction::Jump { to, args, .. } => {
                let params = linear.graph.labels[to.index()].iter().map(register);
                builder.copy_at_once(params.zip(args.iter().map(register)).collect());
            }
            _ => {}
        }
        builder.straight &= matches!(entry.instruction, Instruction::Op { .. });
    }
    let mut steps = builder.steps;
    let lines: Vec<_> = steps.iter().map(|step| step.lines.clone()).collect();
    // Until here, `last_read` has held each task's own line.
    for task in steps.iter_mut().flat_map(|step| &mut step.tasks) {
        let time = registers.all[task.out].wanted_until(write_time(task.last_read));
        task.last_read = time.and_then(|time| reader_at(linear, &lines, time)).unwrap_or(usize::MAX);
    }
    steps
}

/// The last of the steps, which have these lines, that reads at `time`. `None` if a value that is wanted
/// until then may be wanted where control goes next.
fn reader_at(linear: &Linear, steps: &[Range<usize>], time: usize) -> Option<usize> {
    let line = line_of(time);
    let reads = match linear.lines.get(line)?.instruction {
        Instruction::Op { .. } => true,
        Instruction::Jump { .. } => time == read_time(line),
        _ => false,
    };
    let step = steps.partition_point(|lines| lines.start <= line).checked_sub(1)?;
    (reads && steps[step].contains(&line)).then_some(step)
}

impl Builder<'_> {
    fn held(&self, register: usize) -> bool {
        let now = write_time(self.line);
        self.registers.all[register].held.meets(now..now + 1)
    }

    fn operation(&mut self, op: &Op, mut args: SmallVec<[usize; 3]>, out: usize) {
        match op {
            Op::Scatter { .. } => {
                self.copy(out, args[0]);
                args[0] = out;
            }
            _ if is_brief(op) => {}
            // Other kernels write every lane.
            _ if self.held(out) => {
                let scratch = self.registers.scratch(out);
                self.push(op.clone(), args, scratch);
                return self.copy(out, scratch);
            }
            _ => {}
        }
        self.push(op.clone(), args, out);
    }

    fn copy(&mut self, to: usize, from: usize) {
        if to != from {
            let shape = smallvec![self.registers.all[to].size];
            self.push(
                Op::Map { func: Func::Unary(Unary::Copy), shape, access: smallvec![Access::Same] },
                smallvec![from],
                to,
            );
        }
    }

    /// Makes the copies `(to, from)` as if all were read before any was written.
    fn copy_at_once(&mut self, mut copies: Vec<(usize, usize)>) {
        copies.retain(|(to, from)| to != from);
        while let Some(&(blocked, _)) = copies.first() {
            match copies.iter().position(|&(to, _)| copies.iter().all(|&(_, from)| from != to)) {
                Some(free) => {
                    let (to, from) = copies.remove(free);
                    self.copy(to, from);
                }
                None => {
                    let saved = self.registers.scratch(blocked);
                    self.copy(saved, blocked);
                    copies.iter_mut().filter(|copy| copy.1 == blocked).for_each(|copy| copy.1 = saved);
                }
            }
        }
    }

    fn push(&mut self, op: Op, args: SmallVec<[usize; 3]>, out: usize) {
        if op.size() == 0 && !op.uses_stream() {
            return;
        }
        let task = Task { op, args, out, masked: self.held(out), last_read: self.line };
        match self.steps.last_mut() {
            Some(step) if self.straight && extends(&step.tasks, &task, self.registers) => {
                step.tasks.push(task);
                step.lines.end = self.line + 1;
            }
            _ => self.steps.push(Step { tasks: vec![task], lines: self.line..self.line + 1 }),
        }
        self.straight = true;
    }
}

fn extends(chain: &[Task<usize>], next: &Task<usize>, registers: &Registers) -> bool {
    let kind = |task: &Task<usize>| {
        let out = &registers.all[task.out];
        matches!(task.op, Op::Map { .. }).then_some((out.varying, out.size))
    };
    chain.len() < MAX_CHAIN
        && kind(next).is_some()
        && kind(next) == kind(&chain[0])
        && !chain.iter().any(|task| task.reads_across(next.out) || next.reads_across(task.out))
        && fusable(&chain.iter().map(|task| &task.op).collect::<Vec<_>>(), &next.op)
}

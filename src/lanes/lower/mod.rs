//! From a graph to the code that the machine runs: steps on places, and the control between them.

mod linear;
mod liveness;
mod registers;
mod steps;
mod storage;

use std::ops::Range;
use std::sync::Arc;

use linear::{Instruction, Linear, Way};
use registers::Registers;
use steps::{Step, Task};
use storage::{Arena, Storage};

use super::cost::{STEP, work};
use super::divergence::Divergence;
use super::graph::{Graph, Label, Var};
use crate::kernels::{Bank, Call, Place, Straight};

/// Steps that run one after another, and where their lanes go next. Targets index the segments.
pub(super) struct Segment {
    pub steps: Range<usize>,
    pub exit: Exit,
    /// Where to go if no lane is running.
    pub idle: usize,
    /// A rough cost for one lane.
    pub work: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Exit {
    Next,
    Branch {
        condition: Place,
        otherwise: usize,
    },
    /// All the lanes in a block go to its end.
    Goto(usize),
    /// These lanes go to the end of a block, and wait there for the others.
    Leave(usize),
    Repeat {
        head: usize,
        label: Label,
    },
    Trap,
    Finish,
}

/// Where a run of numbers goes in or comes out. It has no place if the code never touches it.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub place: Option<Place>,
    pub size: usize,
}

pub(super) struct Code {
    pub steps: Vec<Vec<Task<Place>>>,
    pub segments: Vec<Segment>,
    /// The segment at which a cell begins. Those before it run once for all cells.
    pub start: usize,
    pub inputs: Vec<Port>,
    pub factors: Vec<Port>,
    pub outputs: Vec<Port>,
    pub arena: Arena,
    /// The varying elements that one lane keeps coming back to.
    pub working_set: usize,
    pub width: usize,
    constants: Vec<Arc<Vec<f64>>>,
}

impl Code {
    /// The first `shared` nodes of the body run once for all cells. The code is for one lane until
    /// it is widened.
    pub fn new(graph: &Graph, shared: usize, divergence: &Divergence) -> Code {
        let linear = Linear::new(graph, shared, divergence);
        let mut registers = Registers::new(&linear);
        let steps = steps::steps(&linear, &mut registers);
        let storage = Storage::new(&linear, &registers, &steps);

        let port = |&var: &Var| Port { place: storage.places[registers.of(var)], size: graph.vars[var.index()].size };
        let place = |at: usize| storage.places[at].expect("every register in use has a place");
        let (segments, start) = segments(&linear, &steps, |var| place(registers.of(var)));
        let working_set = storage.working_set(&linear, &registers, &steps);
        let placed = |task: Task<usize>| Task {
            args: task.args.into_iter().map(place).collect(),
            out: place(task.out),
            op: task.op,
            last_read: task.last_read,
            masked: task.masked && !matches!(place(task.out), Place::Temporary(_)),
        };
        Code {
            steps: steps.into_iter().map(|step| step.tasks.into_iter().map(placed).collect()).collect(),
            segments,
            start,
            inputs: graph.inputs.iter().map(port).collect(),
            factors: graph.factors.iter().map(port).collect(),
            outputs: graph.outputs.iter().map(port).collect(),
            arena: storage.arena,
            working_set,
            width: 1,
            constants: storage.constants,
        }
    }

    pub fn widened(mut self, width: usize) -> Code {
        let operands = self.steps.iter_mut().flatten().flat_map(|task| task.args.iter_mut().chain([&mut task.out]));
        let ports = self.factors.iter_mut().chain(&mut self.outputs).flat_map(|port| &mut port.place);
        let conditions = self.segments.iter_mut().filter_map(|segment| match &mut segment.exit {
            Exit::Branch { condition, .. } => Some(condition),
            _ => None,
        });
        operands.chain(ports).chain(conditions).for_each(|place| *place = self.arena.widen(*place, width));
        Code { width, ..self }
    }

    /// The segment at which a loop's rounds begin, if it has more than one.
    pub fn head(&self, of: Label) -> Option<usize> {
        self.segments.iter().find_map(|segment| match segment.exit {
            Exit::Repeat { head, label } if label == of => Some(head),
            _ => None,
        })
    }

    /// A bank with every step planned in it.
    pub fn link(&self) -> Bank {
        let mut bank = Bank::new(self.width, self.arena.size(self.width), self.constants.clone());
        for step in &self.steps {
            bank.add(&calls(step));
        }
        bank
    }

    /// Turns the steps of a linked bank into machine code.
    pub fn compile(&self, bank: &mut Bank) {
        let last_reads = |tasks: &[Task<Place>]| tasks.iter().map(|task| task.last_read).collect();
        let straight = |Segment { steps, .. }: &Segment| Straight {
            first: steps.start,
            steps: self.steps[steps.clone()].iter().map(|tasks| (calls(tasks), last_reads(tasks))).collect(),
        };
        bank.compile(&self.segments[self.start..].iter().map(straight).collect::<Vec<_>>());
    }
}

fn calls(tasks: &[Task<Place>]) -> Vec<Call<'_>> {
    tasks
        .iter()
        .map(|task| Call { op: &task.op, args: task.args.clone(), out: task.out, masked: task.masked })
        .collect()
}

/// Cuts the lines into segments, and says at which one a cell begins.
fn segments(linear: &Linear, steps: &[Step], place: impl Fn(Var) -> Place) -> (Vec<Segment>, usize) {
    let mut segments = Vec::new();
    let mut of_point = vec![0; linear.points];
    // The first line and the first step of the segment in hand.
    let (mut first_line, mut first_step) = (0, 0);
    for (index, line) in linear.lines.iter().enumerate() {
        let exit = match line.instruction {
            Instruction::Op { .. } | Instruction::Start | Instruction::Jump { way: Way::Enter, .. } => continue,
            Instruction::Mark(point) if index == first_line => {
                of_point[point] = segments.len();
                continue;
            }
            Instruction::Mark(point) => {
                of_point[point] = segments.len() + 1;
                Exit::Next
            }
            Instruction::Branch { condition, otherwise } => Exit::Branch { condition: place(condition), otherwise },
            Instruction::Jump { way: Way::Repeat, to, .. } => Exit::Repeat { head: to.index(), label: to },
            Instruction::Jump { to, .. } if linear.divergence.staggered[to.index()] => Exit::Leave(to.index()),
            Instruction::Jump { to, .. } => Exit::Goto(to.index()),
            Instruction::Trap => Exit::Trap,
            Instruction::Finish => Exit::Finish,
        };
        let own = first_step..steps.partition_point(|step| step.lines.start <= index);
        let work: f64 = steps[own.clone()].iter().flat_map(|step| &step.tasks).map(|task| work(&task.op) + 1.0).sum();
        let falls_into_mark = matches!(exit, Exit::Next);
        let idle = linear.lines[index - usize::from(falls_into_mark)].idle;
        (first_line, first_step) = (index + usize::from(!falls_into_mark), own.end);
        segments.push(Segment { steps: own, exit, idle, work: (work + STEP) as usize });
    }
    for segment in &mut segments {
        segment.idle = of_point[segment.idle];
        if let Exit::Branch { otherwise: to, .. } | Exit::Goto(to) | Exit::Leave(to) | Exit::Repeat { head: to, .. } =
            &mut segment.exit
        {
            *to = of_point[*to];
        }
    }
    (segments, of_point[linear.start])
}

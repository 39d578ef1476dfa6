//! Runs lowered code on a bank of lanes, with a bit mask of those that are running.

use std::mem::take;

use super::graph::Label;
use super::lower::{Code, Exit};
use crate::kernels::{Bank, MAX_WIDTH, Stream, each_lane};

/// The work between two looks at the stop signal: about a millisecond's.
const POLL_INTERVAL: usize = 1 << 22;

/// The work, over all lanes, that takes as long as compiling one call.
const COMPILING: usize = 40_000;

/// What a run gives.
pub struct Batch {
    /// One for each of the graph's outputs, cell after cell.
    pub outputs: Vec<Vec<f64>>,
    /// The cells that faulted, in ascending order. Their outputs are unspecified.
    pub trapped: Vec<usize>,
    /// The last cell's final stream.
    pub stream: Stream,
    /// In a run of one cell, how many rounds its first top-level loop completed.
    pub rounds: usize,
    /// How many cells it holds: fewer than were asked for, if the rest were dropped.
    pub cells: usize,
}

/// How a run stands. Any cell from `first_open` to just before `first_running` that has no result has trapped, or
/// waits for later cells to leave a loop.
#[derive(Clone, Copy)]
pub struct Progress {
    pub first_open: usize,
    pub first_running: usize,
}

/// A loop whose lanes pause so that those which have left it can come again: with new cells, or in the next round
/// of the loop around it.
#[derive(Clone, Copy)]
pub(super) struct Refill {
    pub label: Label,
    /// The segment at its head.
    pub head: usize,
    /// The rounds, summed over idle lanes, that cost as much as a pause.
    pub patience: usize,
}

/// Code, and how to run it.
pub(super) struct Plan {
    pub code: Code,
    pub lanes: usize,
    /// Each lies in the one before it.
    pub refills: Vec<Refill>,
    /// The loop whose rounds a batch reports.
    pub counted: Option<Label>,
}

/// The memory that one thread runs a plan in.
pub(super) struct Machine {
    bank: Bank,
    /// The lanes that wait at the start of each segment.
    waiting: Vec<u64>,
    factors: Vec<f64>,
    /// The work that it is yet to do before it compiles its steps, unless it has.
    until_compiled: Option<usize>,
}

impl Machine {
    /// Unless it is `hasty`, it compiles only once it has worked for about as long as that takes.
    pub fn new(code: &Code, hasty: bool) -> Machine {
        let calls: usize = code.steps.iter().map(Vec::len).sum();
        Machine {
            until_compiled: Some(if hasty { 0 } else { (calls + 20) * COMPILING / (code.width + 3) }),
            bank: code.link(),
            waiting: vec![0; code.segments.len()],
            factors: vec![0.0; code.factors.iter().map(|port| port.size).sum()],
        }
    }

    pub fn run(
        &mut self,
        plan: &Plan,
        inputs: &[&[f64]],
        count: usize,
        start: &mut impl FnMut(usize, &mut [f64]) -> Stream,
        wanted: &mut dyn FnMut(Progress) -> usize,
    ) -> Option<Batch> {
        let code = &plan.code;
        let all = u64::MAX >> (MAX_WIDTH - plan.lanes);
        self.waiting.fill(0);
        for (port, values) in code.inputs.iter().zip(inputs) {
            if let Some(place) = port.place {
                self.bank.write(place, 0, values);
            }
        }
        self.bank.run(0..code.segments[code.start].steps.start, all);

        let outputs = code.outputs.iter().map(|port| vec![0.0; count * port.size]).collect();
        let mut batch = Batch { outputs, trapped: Vec::new(), stream: Stream([0; 4]), rounds: 0, cells: count };
        let mut run = Run {
            plan,
            wanted,
            count,
            more: true,
            work: 0,
            rounds: 0,
            paused: 0,
            idle: vec![Idle::default(); plan.refills.len()],
            cells: [0; MAX_WIDTH],
            occupied: 0,
            seen: 0,
            first_trapped: usize::MAX,
        };
        let mut next = 0;
        while next < run.count || run.paused != 0 {
            let mut fresh = 0;
            for lane in each_lane(all & !run.paused).take(run.count.saturating_sub(next)) {
                self.begin(code, lane, next, start);
                run.cells[lane] = next;
                fresh |= 1 << lane;
                next += 1;
            }
            run.more = next < run.count;
            run.occupied = fresh | run.paused;
            let paused = plan.refills.iter().map(|refill| refill.head).find(|head| self.waiting[*head] != 0);
            let finished = self.advance(&mut run, paused.filter(|_| fresh == 0).unwrap_or(code.start), fresh)?;
            run.paused = self.paused(plan);
            let ended = run.occupied & !run.paused;
            for (port, output) in code.outputs.iter().zip(&mut batch.outputs) {
                if let Some(place) = port.place {
                    self.bank.read_lanes(place, port.size, ended & finished, output, |lane| run.cells[lane]);
                }
            }
            for cell in each_lane(ended & !finished).map(|lane| run.cells[lane]) {
                batch.trapped.push(cell);
                run.first_trapped = run.first_trapped.min(cell);
            }
            if next == count
                && let Some(lane) = each_lane(ended).find(|lane| run.cells[*lane] == count - 1)
            {
                batch.stream = self.bank.stream(lane);
            }
        }
        batch.trapped.retain(|cell| *cell < run.count);
        batch.trapped.sort_unstable();
        Some(Batch { rounds: run.rounds, cells: run.count, ..batch })
    }

    #[inline]
    fn begin(&mut self, code: &Code, lane: usize, cell: usize, start: &mut impl FnMut(usize, &mut [f64]) -> Stream) {
        self.bank.set_stream(lane, start(cell, &mut self.factors));
        let mut rest = &self.factors[..];
        for port in &code.factors {
            let values;
            (values, rest) = rest.split_at(port.size);
            if let Some(place) = port.place {
                self.bank.write(place, lane, values);
            }
        }
    }

    fn paused(&self, plan: &Plan) -> u64 {
        plan.refills.iter().fold(0, |lanes, refill| lanes | self.waiting[refill.head])
    }

    /// Whether the lanes that have ended a round of the loop at this depth of the refills should wait for others.
    fn pauses(&self, run: &mut Run, depth: usize, active: u64) -> bool {
        let idle = &mut run.idle[depth];
        idle.entered |= active;
        idle.rounds += match depth {
            0 if run.more => run.plan.lanes - (active | self.paused(run.plan)).count_ones() as usize,
            0 => 0,
            _ => (idle.entered & !active).count_ones() as usize,
        };
        let pauses = idle.rounds > run.plan.refills[depth].patience;
        // A round of this loop starts the one inside it afresh.
        run.idle[depth + usize::from(!pauses)..].fill(Idle::default());
        pauses
    }

    /// Goes from a segment to the end of the code. Gives the lanes that finished, or nothing if it was stopped.
    fn advance(&mut self, run: &mut Run, mut at: usize, mut active: u64) -> Option<u64> {
        let Plan { code, refills, counted, .. } = run.plan;
        run.idle.fill(Idle::default());
        loop {
            let segment = &code.segments[at];
            if let Some(left) = self.until_compiled {
                self.until_compiled = left.checked_sub(segment.work);
                if self.until_compiled.is_none() {
                    code.compile(&mut self.bank);
                }
            }
            active |= take(&mut self.waiting[at]);
            if active != 0 && !segment.steps.is_empty() {
                active &= !self.bank.run(segment.steps.clone(), active);
            }
            run.work = run.work.saturating_add(segment.work);
            at = match segment.exit {
                Exit::Finish => return run.poll(run.occupied, &mut self.waiting).map(|_| active),
                _ if active == 0 => segment.idle,
                Exit::Next => at + 1,
                Exit::Branch { condition, otherwise } => match active & self.bank.truth(condition) {
                    0 => otherwise,
                    taken => {
                        self.waiting[otherwise] = active & !taken;
                        active = taken;
                        at + 1
                    }
                },
                Exit::Goto(to) => to,
                Exit::Leave(to) => {
                    self.waiting[to] |= take(&mut active);
                    segment.idle
                }
                Exit::Trap => {
                    active = 0;
                    segment.idle
                }
                Exit::Repeat { head, label } => {
                    active = run.poll(active, &mut self.waiting)?;
                    run.rounds += usize::from(*counted == Some(label));
                    match refills.iter().position(|refill| refill.label == label) {
                        Some(depth) if self.pauses(run, depth, active) => {
                            self.waiting[head] = take(&mut active);
                            segment.idle
                        }
                        _ => head,
                    }
                }
            };
        }
    }
}

/// What a loop has wasted since it was last entered.
#[derive(Clone, Copy, Default)]
struct Idle {
    entered: u64,
    rounds: usize,
}

/// What a run remembers from one pass through the code to the next.
struct Run<'a> {
    plan: &'a Plan,
    wanted: &'a mut dyn FnMut(Progress) -> usize,
    count: usize,
    /// Whether any cell has yet to begin.
    more: bool,
    /// The work of one lane since the last look at the stop signal.
    work: usize,
    rounds: usize,
    /// The lanes that had paused for a refill when the last pass ended.
    paused: u64,
    idle: Vec<Idle>,
    /// The cell of each lane that is `occupied`.
    cells: [usize; MAX_WIDTH],
    occupied: u64,
    /// The lanes that have ended a round since the last look.
    seen: u64,
    first_trapped: usize,
}

impl Run<'_> {
    /// Gives those of the running lanes that go on, or nothing if no cell is wanted any more.
    #[inline]
    fn poll(&mut self, running: u64, waiting: &mut [u64]) -> Option<u64> {
        self.seen |= running;
        if self.work.saturating_mul(self.plan.code.width) >= POLL_INTERVAL {
            self.look(waiting)?;
            return Some(running & self.occupied);
        }
        Some(running)
    }

    #[cold]
    fn look(&mut self, waiting: &mut [u64]) -> Option<()> {
        let seen = take(&mut self.seen) & self.occupied;
        let first = |lanes| each_lane(lanes).map(|lane| self.cells[lane]).min().unwrap_or(self.count);
        let progress =
            Progress { first_open: first(self.occupied).min(self.first_trapped), first_running: first(seen) };
        let wanted = (self.wanted)(progress);
        self.work = 0;
        if wanted < self.count {
            let kept = each_lane(self.occupied).filter(|lane| self.cells[*lane] < wanted);
            self.occupied = kept.fold(0, |lanes, lane| lanes | 1 << lane);
            waiting.iter_mut().for_each(|lanes| *lanes &= self.occupied);
            (self.count, self.more) = (wanted, false);
        }
        (wanted > 0).then_some(())
    }
}

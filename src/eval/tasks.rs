//! Cuts an experiment into tasks, and runs them on threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::cache::Entry;
use super::cells::{Cells, Factor, Plan};
use super::order::{Order, Task, Watch};
use super::resume::Keeper;
use super::site::Site;
use super::{Interpreter, Res, STACK_SIZE, Unwind, lock, output_failure};
use crate::checkpoint::{Experiment, Files, Journal, Results, Single, Spoken, Trail};
use crate::kernels::Stream;
use crate::lanes::Progress;
use crate::value::{Data, Value};

/// Fewer element operations than this are not worth a thread.
const WORTH_A_THREAD: f64 = 3e5;
/// The most numbers that one task's program gives. An array that grows takes up all its room until the task ends.
const MAX_TASK_OUTPUT: usize = 1 << 22;

/// What has been found for some members of a group.
pub(super) struct Done {
    pub group: usize,
    pub members: Range<usize>,
    pub results: Results,
}

/// Under a checkpoint, a task is done in steps, each of which is stored.
pub(super) struct Storing<'a> {
    pub journal: &'a Arc<Journal>,
    pub experiment: &'a Experiment<'a>,
}

/// The fewest cells that keep a program's lanes busy.
fn full_lanes(entry: &Entry) -> usize {
    entry.program.lanes() * if entry.program.refills() { 8 } else { 1 }
}

/// What the tasks of one experiment share.
struct Ledger {
    /// The first unfinished cell of each task that has one.
    unfinished: std::collections::BTreeSet<usize>,
    /// What cells have printed and is not yet passed on.
    printed: BTreeMap<usize, String>,
    fault: Option<(usize, Unwind)>,
    done: usize,
}

impl Interpreter {
    /// The session's threads, unless there is only one or they are all at work.
    pub(super) fn pool(&self) -> Option<&rayon::ThreadPool> {
        let threads = self.shared.threads;
        let build = || rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build().ok();
        (threads > 1 && !self.saturated).then(|| self.shared.pool.get_or_init(build).as_ref()).flatten()
    }

    /// `printed` is what the cells that are not in the plan have printed.
    pub(super) fn run_tasks(
        &mut self,
        cells: &Cells,
        plan: &Plan,
        site: &Site,
        key: u64,
        storing: Option<Storing>,
        printed: BTreeMap<usize, String>,
    ) -> Res<Vec<Done>> {
        let threads = if self.saturated { 1 } else { self.shared.threads };
        // The outermost experiment is cut finer, to report progress and pass on what it prints.
        let pieces = if self.watched && threads == 1 { 1 } else { 16 * threads }.div_ceil(plan.groups.len().max(1));
        let mut tasks = BTreeMap::new();
        for (i, group) in plan.groups.iter().enumerate() {
            let len = plan.len(i);
            let size = match &group.program {
                Some((entry, _)) => {
                    let worth = if self.shared.options.keen { 0.0 } else { WORTH_A_THREAD };
                    let least = (worth / entry.program.cost().max(1.0)) as usize;
                    let most = (MAX_TASK_OUTPUT / entry.program.output_size().max(4)).max(1);
                    len.div_ceil(pieces).max(least).clamp(1, most).next_multiple_of(full_lanes(entry))
                }
                None => len.div_ceil(4 * pieces).clamp(1, 1 << 12),
            };
            tasks.extend((0..len).step_by(size).map(|start| (plan.cell(i, start), (i, start..len.min(start + size)))));
        }
        let (unfinished, workers) = (tasks.keys().copied().collect(), threads.min(tasks.len()));
        let ledger = Mutex::new(Ledger { unfinished, printed, fault: None, done: 0 });
        let total = plan.cells();
        let run = Run {
            parent: self,
            cells,
            plan,
            site,
            key,
            ledger,
            tasks: tasks.len(),
            order: Arc::new(Order::new(tasks)),
            total,
            storing,
        };

        if !self.watched {
            self.host().progress(0, total);
        }
        let work = |_| {
            let (mut done, mut left) = (vec![], None);
            while let Some(task) = run.order.exchange(left) {
                left = run.step(task, &mut done);
            }
            done
        };
        let done: Vec<Done> = match (workers > 1).then(|| self.pool()).flatten() {
            Some(pool) => pool.install(|| (0..workers).into_par_iter().flat_map_iter(work).collect()),
            None => work(0),
        };
        let ledger = run.ledger.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        if !self.watched {
            self.host().progress(total, total);
        }
        let last = ledger.fault.as_ref().map_or(usize::MAX, |(cell, _)| *cell);
        ledger
            .printed
            .range(..=last)
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(_, text)| self.print(text))?;
        ledger.fault.map_or(Ok(done), |(_, fault)| Err(fault))
    }
}

/// An experiment under way.
struct Run<'a> {
    parent: &'a Interpreter,
    cells: &'a Cells<'a>,
    plan: &'a Plan<'a>,
    site: &'a Site,
    key: u64,
    ledger: Mutex<Ledger>,
    order: Arc<Order>,
    tasks: usize,
    /// How many cells are to be computed.
    total: usize,
    storing: Option<Storing<'a>>,
}

/// A cell, and why it has no result.
type Fault = (usize, Unwind);

/// Some neighbouring members of a task. If it ends early, `done.members` is cut to those that have finished.
struct Step {
    done: Done,
    spoken: Vec<Spoken>,
    files: Files,
}

impl Done {
    fn end_before(&mut self, member: usize) {
        let (had, kept) = (self.members.len(), member - self.members.start);
        self.members.end = member;
        self.results.singles.retain(|single| single.position < kept);
        for output in &mut self.results.outputs {
            output.truncate(output.len() / had * kept);
            output.shrink_to_fit();
        }
    }
}

impl<'a> Run<'a> {
    /// Does all of a task or its start, and gives what is left, with its first cell.
    fn step(&self, (group, mut members): Task, all: &mut Vec<Done>) -> Option<(usize, Task)> {
        let cell_of = |member| self.plan.cell(group, member);
        let first = cell_of(members.start);
        let done = Done { group, members: members.clone(), results: Results::default() };
        let mut step = Step { done, spoken: vec![], files: Files::default() };
        let mut fault = self.fill(&mut step, first).err();
        let Step { mut done, mut spoken, files } = step;
        done.results.singles.sort_by_key(|single| single.position);
        members.start = done.members.end;
        if let Some(Storing { experiment, .. }) = &self.storing {
            // A cell that fails has spoken, but is not stored.
            let finished = &spoken[..spoken.partition_point(|s| fault.as_ref().is_none_or(|(at, _)| s.cell < *at))];
            if !done.members.is_empty() {
                let stored = experiment.store(done.members.clone().map(cell_of), &done.results, finished, files);
                fault = stored.err().map(|error| (0, error.into())).or(fault);
            }
            // A share has gaps. The run that gathers prints them all, in order.
            spoken.retain(|_| experiment.shard.is_none());
        }
        let (failed, next) = (fault.is_some(), members.clone().next().map(cell_of));
        self.report(first, next, done.members.len(), spoken, fault);
        if failed {
            return None;
        }
        all.extend((!done.members.is_empty()).then_some(done));
        Some((next?, (group, members)))
    }

    /// How long a step goes on taking cells, before those that it has finished are stored.
    fn interval(&self) -> Option<Duration> {
        self.storing.as_ref().map(|storing| storing.experiment.interval())
    }

    /// A task has gone from cell `first` to cell `next`, or to its end.
    fn report(&self, first: usize, next: Option<usize>, count: usize, spoken: Vec<Spoken>, fault: Option<Fault>) {
        let mut ledger = lock(&self.ledger);
        ledger.unfinished.remove(&first);
        ledger.unfinished.extend(next);
        ledger.printed.extend(spoken.into_iter().map(|spoken| (spoken.cell, spoken.printed)));
        ledger.done += count;
        let mut fault = fault.filter(|(cell, _)| *cell < self.order.first_fault.load(Relaxed));
        if self.parent.printed.is_none() && fault.is_none() && ledger.fault.is_none() {
            let settled = ledger.unfinished.first().copied().unwrap_or(usize::MAX);
            let later = ledger.printed.split_off(&settled);
            let text: String = std::mem::replace(&mut ledger.printed, later).into_values().collect();
            fault = (!text.is_empty())
                .then(|| self.parent.host().print(&text).err())
                .flatten()
                .map(|e| (0, output_failure(e)));
        }
        if let Some((cell, _)) = fault {
            self.order.first_fault.store(cell, Relaxed);
            ledger.fault = fault;
        }
        if !self.parent.watched && ledger.done < self.total {
            self.parent.host().progress(ledger.done, self.total);
        }
    }

    fn stream(&self, cell: usize) -> Stream {
        Stream::derive(self.key, cell as f64)
    }

    fn fill(&self, step: &mut Step, first: usize) -> Result<(), Fault> {
        let stop = || self.parent.must_stop() || self.order.has_failed_before(first);
        let (members, began) = (step.done.members.clone(), self.interval().map(|interval| (Instant::now(), interval)));
        let singles = match &self.plan.groups[step.done.group].program {
            _ if stop() => None,
            None => Some(members.clone().collect()),
            Some((entry, inputs)) => self.run_program(entry, inputs, &mut step.done, &stop),
        };
        // To end among the singles drops what the program gave for later cells, so they get longer the longer it took.
        let due = began.and_then(|(began, interval)| {
            Instant::now().checked_add(interval.saturating_add(8 * began.elapsed().min(interval)))
        });
        match singles {
            Some(singles) if singles.is_empty() => Ok(()),
            Some(singles) => self.run_singles(step, &singles, due, &stop),
            None => {
                step.done.end_before(members.start);
                if stop() { Err((first, Unwind::Interrupted)) } else { Ok(()) }
            }
        }
    }

    /// Gives the members that must run one by one, or nothing if it was stopped or gave way.
    fn run_program(
        &self,
        entry: &Entry,
        inputs: &[Data],
        done: &mut Done,
        stop: &dyn Fn() -> bool,
    ) -> Option<Vec<usize>> {
        let Done { group, members, results } = done;
        let inputs: Vec<&[f64]> = inputs.iter().filter_map(Data::known).collect();
        let (began, begun) = (Instant::now(), Cell::new(0));
        let levels = |factor: &&'a Factor| match &factor.levels {
            Value::Array(levels) => Some((*factor, levels.known()?, levels.size() / factor.len)),
            _ => None,
        };
        let factors: Vec<_> = self.plan.free.iter().filter_map(levels).collect();
        let mut start = |i: usize, mut values: &mut [f64]| {
            let cell = self.plan.cell(*group, members.start + i);
            for &(factor, levels, size) in &factors {
                match (values.split_off_mut(..size).unwrap_or_default(), factor.level(cell)) {
                    ([only], level) => *only = levels[level],
                    (place, level) => place.copy_from_slice(&levels[level * size..][..size]),
                }
            }
            self.stream(cell)
        };
        let batch = {
            let mut in_order = self.cells_in_order(*group, members.clone());
            let mut wanted = |progress| match in_order(progress) {
                _ if stop() => 0,
                cells if self.interval().is_some_and(|interval| began.elapsed() >= interval) => {
                    cells.min(begun.get().max(full_lanes(entry)))
                }
                cells => cells,
            };
            entry.program.run_wanted(&inputs, members.len(), &mut start, &mut wanted)?
        };
        if entry.gives_columns() {
            (results.layout, results.outputs) = (entry.result.clone(), batch.outputs);
        } else {
            let finished = (0..batch.cells).filter(|i| batch.trapped.binary_search(i).is_err());
            let single = |position| Single { position, value: entry.fill(&batch.outputs, position), heap: None };
            results.singles.extend(finished.map(single));
        }
        self.site.recorded.fetch_add((batch.cells - batch.trapped.len()) as u64, Relaxed);
        self.site.lanes.store(entry.program.lanes(), Relaxed);
        self.site.refills.store(entry.program.refills(), Relaxed);
        if !batch.trapped.is_empty() {
            self.site.note_trap(entry);
        }
        let first = members.start;
        done.end_before(first + batch.cells);
        Some(batch.trapped.iter().map(|i| first + i).collect())
    }

    fn deadline(&self, began: Instant) -> Instant {
        self.site.patience.deadline(began, self.parent.shared.options.keen)
    }

    /// Tells how many of the members a program should go on with, lest they hold up an earlier cell for ever.
    fn cells_in_order(&self, group: usize, members: Range<usize>) -> impl FnMut(Progress) -> usize {
        let (began, mut held_up) = (Instant::now(), None);
        move |Progress { first_open, first_running }| {
            let running = self.plan.cell(group, members.start + first_running.min(members.len() - 1));
            if self.order.has_failed_before(running) {
                return first_running;
            }
            let holds_up = first_open < first_running || self.order.has_waiting_before(running);
            held_up.take_if(|(cell, _)| !holds_up || *cell != first_open);
            if holds_up && held_up.get_or_insert_with(|| (first_open, self.deadline(began))).1 <= Instant::now() {
                self.site.patience.grow();
                held_up = None;
                return first_running;
            }
            members.len()
        }
    }

    fn run_singles(
        &self,
        step: &mut Step,
        singles: &[usize],
        due: Option<Instant>,
        stop: &dyn Fn() -> bool,
    ) -> Result<(), Fault> {
        let parent = self.parent;
        let mut worker = Interpreter::resume(parent.shared.clone(), parent.snapshot());
        worker.saturated = parent.saturated || self.tasks >= 2 * parent.shared.threads;
        (worker.watched, worker.calls, worker.nesting) = (true, parent.calls, parent.nesting);
        let watching = self.storing.as_ref().map(|storing| (storing, Arc::<Mutex<Trail>>::default()));
        worker.keeper = match &watching {
            Some((storing, trail)) => Some(Keeper { journal: storing.journal.clone(), trail: Some(trail.clone()) }),
            None => parent.keeper.clone(),
        };
        let (mut ran, interleaved) = (0, (self.plan.groups.len() > 1).then(Instant::now));
        let result = singles.iter().try_for_each(|&member| {
            let cell = self.plan.cell(step.done.group, member);
            if stop() {
                return Err(Some((cell, Unwind::Interrupted)));
            }
            if ran > 0 && due.is_some_and(|due| Instant::now() >= due) {
                return Err(None);
            }
            worker.stack.clear();
            worker.stack.extend_from_slice(&parent.stack[parent.frame.base..]);
            worker.frame = super::Frame { base: 0, ..parent.frame.clone() };
            (worker.heap, worker.stream, worker.printed) =
                (parent.heap.clone(), self.stream(cell), Some(String::new()));
            worker.enter_cell(self.cells, cell);
            let (order, deadline) = (self.order.clone(), interleaved.map(|began| self.deadline(began)));
            worker.watch = Some(Arc::new(Watch::new(order, cell, deadline, parent.watch.as_ref())));
            let result = (self.cells.body)(&mut worker, cell);
            if worker.watch.take().is_some_and(|watch| watch.gave_way.load(Relaxed)) {
                self.site.patience.grow();
                return Err(None);
            }
            let printed = worker.printed.take().unwrap_or_default();
            let trail = watching.as_ref().map(|(_, trail)| std::mem::take(&mut *lock(trail)));
            let Trail { files, warnings } = trail.unwrap_or_default();
            if !printed.is_empty() || !warnings.is_empty() {
                step.spoken.push(Spoken { cell, printed, warnings });
            }
            let result = result.and_then(|value| Ok(step.files.merge(files).map(|()| value)?));
            let mut value = result.map_err(|u| Some((cell, self.cells.blame(cell, u))))?;
            let heap = value.any(&|value| value.as_part().is_some()).then(|| {
                if watching.is_some() {
                    value = worker.keep_only(&value);
                }
                worker.heap.clone()
            });
            step.done.results.singles.push(Single { position: member - step.done.members.start, value, heap });
            ran += 1;
            Ok(())
        });
        singles.get(ran).into_iter().for_each(|member| step.done.end_before(*member));
        self.site.eager_rounds.fetch_add((ran + usize::from(matches!(result, Err(Some(_))))) as u64, Relaxed);
        result.err().flatten().map_or(Ok(()), Err)
    }
}

//! Cuts an experiment into tasks, and runs them on threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::cells::{Cells, Plan};
use super::site::Site;
use super::{Interpreter, Res, STACK_SIZE, Unwind, lock, output_failure};
use crate::kernels::Stream;
use crate::value::{Data, Value};

/// Fewer element operations than this are not worth a thread.
const WORTH_A_THREAD: f64 = 3e5;
/// The most numbers that one task's program gives. An array that grows takes up all its room until the task ends.
const MAX_TASK_OUTPUT: usize = 1 << 22;

/// What one task found, for some members of a group.
pub(super) struct Done {
    pub group: usize,
    pub members: Range<usize>,
    pub outputs: Vec<Vec<f64>>,
    /// The results that are not in `outputs`, with their heaps where they hold networks.
    pub singles: Vec<(usize, Value, Option<Value>)>,
}

/// What the tasks of one experiment share.
struct Ledger {
    /// The first cell of each unfinished task.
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

    pub(super) fn run_tasks(&mut self, cells: &Cells, plan: &Plan, site: &Site, key: u64) -> Res<Vec<Done>> {
        let threads = if self.saturated { 1 } else { self.shared.threads };
        // The outermost experiment is cut finer, to report progress and pass on what it prints.
        let pieces = if self.watched && threads == 1 { 1 } else { 16 * threads }.div_ceil(plan.groups.len());
        let mut tasks = vec![];
        for (i, group) in plan.groups.iter().enumerate() {
            let size = match &group.program {
                Some((entry, _)) => {
                    let worth = if self.shared.options.keen { 0.0 } else { WORTH_A_THREAD };
                    let least = (worth / entry.program.cost().max(1.0)) as usize;
                    let lanes = entry.program.lanes() * if entry.program.refills() { 8 } else { 1 };
                    let most = (MAX_TASK_OUTPUT / entry.program.output_size().max(4)).max(1);
                    plan.size.div_ceil(pieces).max(least).clamp(1, most).next_multiple_of(lanes)
                }
                None => plan.size.div_ceil(4 * pieces).clamp(1, 1 << 12),
            };
            tasks.extend((0..plan.size).step_by(size).map(|start| (i, start..plan.size.min(start + size))));
        }
        tasks.sort_by_key(|(group, members)| plan.cell(*group, members.start));
        let unfinished = tasks.iter().map(|(group, members)| plan.cell(*group, members.start)).collect();
        let ledger = Mutex::new(Ledger { unfinished, printed: BTreeMap::new(), fault: None, done: 0 });
        let run = Run {
            parent: self,
            cells,
            plan,
            site,
            key,
            ledger,
            first_fault: AtomicUsize::new(usize::MAX),
            tasks: tasks.len(),
        };

        if !self.watched {
            self.host().progress(0, cells.count);
        }
        let next = AtomicUsize::new(0);
        let work = |_| {
            std::iter::from_fn(|| tasks.get(next.fetch_add(1, Relaxed)).map(|task| run.task(task))).collect::<Vec<_>>()
        };
        let workers = threads.min(tasks.len());
        let done: Vec<Done> = match (workers > 1).then(|| self.pool()).flatten() {
            Some(pool) => pool.install(|| (0..workers).into_par_iter().flat_map_iter(work).collect()),
            None => work(0),
        };
        let ledger = run.ledger.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        if !self.watched {
            self.host().progress(cells.count, cells.count);
        }
        let last = ledger.fault.as_ref().map_or(usize::MAX, |(cell, _)| *cell);
        ledger.printed.range(..=last).try_for_each(|(_, text)| self.print(text))?;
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
    /// Cells after this one need not run.
    first_fault: AtomicUsize,
    tasks: usize,
}

impl Run<'_> {
    fn task(&self, (group, members): &(usize, Range<usize>)) -> Done {
        let mut done = Done { group: *group, members: members.clone(), outputs: vec![], singles: vec![] };
        let first = self.plan.cell(*group, members.start);
        let mut printed = vec![];
        let fault = self.fill(&mut done, first, &mut printed).err();

        let mut ledger = lock(&self.ledger);
        ledger.unfinished.remove(&first);
        ledger.printed.extend(printed);
        ledger.done += members.len();
        let mut fault = fault.filter(|(cell, _)| *cell < self.first_fault.load(Relaxed));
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
            self.first_fault.store(cell, Relaxed);
            ledger.fault = fault;
        }
        if !self.parent.watched && ledger.done < self.cells.count {
            self.parent.host().progress(ledger.done, self.cells.count);
        }
        done
    }

    fn fill(&self, done: &mut Done, first: usize, printed: &mut Vec<(usize, String)>) -> Result<(), (usize, Unwind)> {
        let cell_of = |member| self.plan.cell(done.group, member);
        let stream = |cell: usize| Stream::derive(self.key, cell as f64);
        let stop = || self.parent.host().interrupted() || self.first_fault.load(Relaxed) < first;
        let mut singles: Vec<usize> = vec![];
        match &self.plan.groups[done.group].program {
            _ if stop() => return Err((first, Unwind::Interrupted)),
            None => singles.extend(done.members.clone()),
            Some((entry, inputs)) => {
                let inputs: Vec<&[f64]> = inputs.iter().filter_map(Data::known).collect();
                let mut start = |i: usize, mut values: &mut [f64]| {
                    let cell = cell_of(done.members.start + i);
                    for factor in &self.plan.free {
                        let Value::Array(levels) = &factor.levels else { continue };
                        let (size, level) = (levels.size() / factor.len, factor.level(cell));
                        let place = values.split_off_mut(..size).unwrap_or_default();
                        place.copy_from_slice(&levels.known().unwrap_or_default()[level * size..(level + 1) * size]);
                    }
                    stream(cell)
                };
                let batch = entry
                    .program
                    .run(&inputs, done.members.len(), &mut start, &stop)
                    .ok_or((first, Unwind::Interrupted))?;
                singles.extend(batch.trapped.iter().map(|i| done.members.start + i));
                if entry.gives_columns() {
                    done.outputs = batch.outputs;
                } else {
                    let finished = (0..done.members.len()).filter(|i| batch.trapped.binary_search(i).is_err());
                    done.singles
                        .extend(finished.map(|i| (done.members.start + i, entry.fill(&batch.outputs, i), None)));
                }
                self.site.recorded.fetch_add((done.members.len() - singles.len()) as u64, Relaxed);
                self.site.lanes.store(entry.program.lanes(), Relaxed);
                self.site.refills.store(entry.program.refills(), Relaxed);
                if !singles.is_empty() {
                    self.site.note_trap(entry);
                }
            }
        }
        self.site.eager_rounds.fetch_add(singles.len() as u64, Relaxed);
        let parent = self.parent;
        let mut worker = Interpreter::resume(parent.shared.clone(), parent.snapshot());
        worker.saturated = parent.saturated || self.tasks >= 2 * parent.shared.threads;
        (worker.watched, worker.calls, worker.nesting) = (true, parent.calls, parent.nesting);
        for member in singles {
            let cell = cell_of(member);
            if stop() {
                return Err((cell, Unwind::Interrupted));
            }
            worker.stack.clear();
            worker.stack.extend_from_slice(&parent.stack[parent.frame.base..]);
            worker.frame = super::Frame { base: 0, ..parent.frame.clone() };
            (worker.heap, worker.stream, worker.printed) = (parent.heap.clone(), stream(cell), Some(String::new()));
            worker.enter_cell(self.cells, cell);
            let result = (self.cells.body)(&mut worker, cell);
            printed.extend(worker.printed.take().filter(|text| !text.is_empty()).map(|text| (cell, text)));
            let value = result.map_err(|u| (cell, self.cells.blame(cell, u)))?;
            let heap = value.any(&|value| value.as_part().is_some()).then(|| worker.heap.clone());
            done.singles.push((member, value, heap));
        }
        done.singles.sort_by_key(|(member, ..)| *member);
        Ok(())
    }
}

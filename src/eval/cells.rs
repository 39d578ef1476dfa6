//! Runs the cells of an experiment: in lanes where they can be recorded, one by one where not, and
//! on threads either way.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::cache::{Entry, Request, Site};
use super::gather::Gathered;
use super::{Interpreter, Res, STACK_SIZE, Unwind, lock, output_failure};
use crate::diagnostic::Span;
use crate::kernels::Stream;
use crate::value::{Data, Value};

/// The most cells in one experiment.
pub const MAX_CELLS: usize = 100_000_000;
/// Fewer cells than this are not worth a recording; their hot loops still get one.
const WORTH_RECORDING: usize = 4;
/// Fewer element operations than this are not worth a thread.
const WORTH_A_THREAD: f64 = 3e5;

pub struct Cells<'a> {
    pub site: Span,
    pub count: usize,
    pub factors: Vec<Factor>,
    /// The first slot that a cell may assign to.
    pub fence: u32,
    /// Evaluates one cell. Unless it is `recordable`, it is told which.
    pub body: &'a (dyn Fn(&mut Interpreter, usize) -> Res + Sync),
    pub recordable: bool,
    /// Names a cell, as in "replication 3".
    pub describe: &'a (dyn Fn(usize) -> String + Sync),
}

pub struct Factor {
    pub slot: u32,
    /// A known array or list, with one row a level.
    pub levels: Value,
    pub len: usize,
    /// How many cells go by before its level changes.
    pub stride: usize,
}

impl Factor {
    pub fn level(&self, cell: usize) -> usize {
        cell / self.stride % self.len
    }
}

/// The cells that agree on the factors which a program must know.
struct Group {
    first_cell: usize,
    program: Option<(Arc<Entry>, Vec<Data>)>,
}

struct Plan<'a> {
    groups: Vec<Group>,
    /// The factors that vary within a group, and the number of cells in one.
    free: Vec<&'a Factor>,
    size: usize,
}

impl Plan<'_> {
    fn cell(&self, group: usize, member: usize) -> usize {
        if self.groups.len() == 1 { member } else { self.groups[group].first_cell + spread(&self.free, member) }
    }
}

/// The cell in which these factors have their `n`-th combination of levels, and all others their first.
fn spread(factors: &[&Factor], mut n: usize) -> usize {
    let offset = |factor: &&Factor| {
        let level = n % factor.len;
        n /= factor.len;
        level * factor.stride
    };
    factors.iter().rev().map(offset).sum()
}

/// What one task found, for some members of a group.
struct Done {
    group: usize,
    members: Range<usize>,
    outputs: Vec<Vec<f64>>,
    /// The cells that ran at once, with their heaps where the results hold networks.
    singles: Vec<(usize, Value, Option<Value>)>,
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
    pub fn run_cells(&mut self, cells: &Cells) -> Res<Gathered> {
        if let Some(reason) = self.no_draws {
            return super::fail(reason);
        }
        let (key, site) = (self.stream.next(), self.site(cells.site));
        site.is_experiment.store(true, Relaxed);
        let outer_fence = self.frame.fence.replace(cells.fence);
        let result = self.plan(cells, &site).and_then(|plan| {
            let done = self.run_tasks(cells, &plan, &site, key)?;
            self.gather(&plan, done)
        });
        self.frame.fence = outer_fence;
        cells.factors.iter().for_each(|factor| self.set_local(factor.slot, Value::None));
        result
    }

    fn plan<'a>(&mut self, cells: &'a Cells, site: &Site) -> Res<Plan<'a>> {
        'planning: loop {
            let fixed_bits = site.fixed_factors.load(Relaxed);
            let is_fixed =
                |i: usize| i >= 64 || fixed_bits >> i & 1 == 1 || cells.factors[i].levels.as_list().is_some();
            let (fixed, free): (Vec<usize>, Vec<usize>) = (0..cells.factors.len()).partition(|i| is_fixed(*i));
            let factors = |which: &[usize]| which.iter().map(|i| &cells.factors[*i]).collect::<Vec<_>>();
            let (fixed, slots) = (factors(&fixed), free.iter().map(|i| cells.factors[*i].slot).collect::<Vec<_>>());
            let count: usize = fixed.iter().map(|factor| factor.len).product();
            let size = cells.count / count.max(1);
            let cold = cells.count < 64 && site.eager_rounds.load(Relaxed) < site.cold_until.load(Relaxed);
            if size < WORTH_RECORDING || !cells.recordable || self.shared.options.eager || cold {
                return Ok(Plan {
                    groups: vec![Group { first_cell: 0, program: None }],
                    free: vec![],
                    size: cells.count,
                });
            }
            let (mut groups, mut refusals) = (vec![], 0);
            for first_cell in (0..count).map(|n| spread(&fixed, n)) {
                self.enter_cell(cells, first_cell);
                let request = Request { inputs: &[], factors: &slots, cells: size, keeps_state: false };
                // Groups mostly differ in size or operators, so if the first few all fail the rest will.
                let hopeless = refusals >= 3 && refusals == groups.len();
                let program = match (!hopeless)
                    .then(|| self.program(site, &request, &|this| (cells.body)(this, 0)))
                    .transpose()?
                {
                    Some(Err(refusal)) if !refusal.fix.is_empty() => {
                        refusal.fix.iter().for_each(|i| _ = site.fixed_factors.fetch_or(1 << free[*i], Relaxed));
                        continue 'planning;
                    }
                    // One lane outside would waste the lanes that the inner experiment can have.
                    Some(Ok(entry)) if !entry.nested || entry.program.lanes() > 1 => {
                        self.inputs_for(&entry).map(|inputs| (entry, inputs))
                    }
                    _ => None,
                };
                if program.is_none() {
                    refusals += 1;
                    site.cold_until.store(2 * site.eager_rounds.load(Relaxed), Relaxed);
                }
                groups.push(Group { first_cell, program });
            }
            return Ok(Plan { groups, free: factors(&free), size });
        }
    }

    fn enter_cell(&mut self, cells: &Cells, cell: usize) {
        for factor in &cells.factors {
            self.set_local(factor.slot, factor.levels.row(factor.level(cell)));
        }
    }

    fn run_tasks(&mut self, cells: &Cells, plan: &Plan, site: &Site, key: u64) -> Res<Vec<Done>> {
        let threads = if self.saturated { 1 } else { self.shared.threads };
        // The outermost experiment is cut finer, to report progress and pass on what it prints.
        let pieces = if self.watched && threads == 1 { 1 } else { 16 * threads }.div_ceil(plan.groups.len());
        let mut tasks = vec![];
        for (i, group) in plan.groups.iter().enumerate() {
            let size = match &group.program {
                Some((entry, _)) => {
                    let least = (WORTH_A_THREAD / entry.program.cost().max(1.0)) as usize;
                    let lanes = entry.program.lanes() * if entry.program.refills() { 8 } else { 1 };
                    plan.size.div_ceil(pieces).max(least).clamp(1, 1 << 20).next_multiple_of(lanes)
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
        let build = || rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build().ok();
        let done: Vec<Done> = match (workers > 1).then(|| self.shared.pool.get_or_init(build).as_ref()).flatten() {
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

    fn gather(&mut self, plan: &Plan, mut done: Vec<Done>) -> Res<Gathered> {
        let mut gathered = Gathered::default();
        let mut add = |this: &mut Self, done: &Done, members: Range<usize>| -> Res<()> {
            let entry = plan.groups[done.group].program.as_ref().map(|(entry, _)| entry);
            let run = |gathered: &mut Gathered, range: Range<usize>| match entry {
                Some(entry) if !range.is_empty() => gathered.push_run(
                    entry,
                    &done.outputs,
                    range.start - done.members.start..range.end - done.members.start,
                ),
                _ => Ok(()),
            };
            let (mut next, skipped) =
                (members.start, done.singles.partition_point(|(member, ..)| *member < members.start));
            for (member, value, heap) in done.singles[skipped..].iter().take_while(|(member, ..)| *member < members.end)
            {
                run(&mut gathered, next..*member)?;
                gathered.push(&heap.as_ref().map_or_else(|| value.clone(), |heap| this.adopt(heap, value)))?;
                next = member + 1;
            }
            Ok(run(&mut gathered, next..members.end)?)
        };
        done.sort_by_key(|done| plan.cell(done.group, done.members.start));
        if plan.groups.len() == 1 {
            done.into_iter().try_for_each(|done| add(self, &done, done.members.clone()))?;
            return Ok(gathered);
        }
        // Groups interleave. Each step takes the longest stretch of neighbouring cells from one task.
        let mut heads: BTreeMap<usize, (&Done, usize)> =
            done.iter().map(|done| (plan.cell(done.group, done.members.start), (done, done.members.start))).collect();
        while let Some((cell, (done, start))) = heads.pop_first() {
            let end = (start..done.members.end)
                .find(|m| plan.cell(done.group, *m) != cell + m - start)
                .unwrap_or(done.members.end);
            add(self, done, start..end)?;
            if end < done.members.end {
                heads.insert(plan.cell(done.group, end), (done, end));
            }
        }
        Ok(gathered)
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
                done.outputs = batch.outputs;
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
            let value = result
                .map_err(|u| (cell, u.amend(|fault| fault.note(format!("in {}", (self.cells.describe)(cell))))))?;
            let heap = value.any(&|value| value.as_part().is_some()).then(|| worker.heap.clone());
            done.singles.push((member, value, heap));
        }
        Ok(())
    }
}

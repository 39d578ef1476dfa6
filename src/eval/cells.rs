//! Plans an experiment: which cells run together as a program, and which one by one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cache::{Entry, Request};
use super::gather::Gathered;
use super::site::Site;
use super::{Interpreter, Res, Unwind};
use crate::diagnostic::Span;
use crate::value::{Data, Value};

/// The most cells in one experiment.
pub const MAX_CELLS: usize = 100_000_000;
/// Fewer cells than this are not worth a recording; their hot loops still get one.
const WORTH_RECORDING: usize = 4;

pub struct Cells<'a> {
    pub site: Span,
    pub count: usize,
    pub factors: Vec<Factor>,
    /// The first slot that a cell may assign to.
    pub fence: u32,
    /// Evaluates one cell. Outside a recording, it is told which.
    pub body: &'a (dyn Fn(&mut Interpreter, usize) -> Res + Sync),
    pub recordable: bool,
    /// Whether shards may share its cells.
    pub divisible: bool,
    /// Names a cell, as in "replication 3".
    pub describe: &'a (dyn Fn(usize) -> String + Sync),
}

impl Cells<'_> {
    pub(super) fn blame(&self, cell: usize, unwind: Unwind) -> Unwind {
        unwind.amend(|fault| fault.note(format!("in {}", (self.describe)(cell))))
    }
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
        // Cells are few enough for the narrower division, which is the quicker.
        (cell as u32 / self.stride as u32 % self.len as u32) as usize
    }
}

/// The cells that agree on the factors which a program must know.
#[derive(Default)]
pub(super) struct Group {
    pub first_cell: usize,
    /// Its cells, in ascending order, where a checkpoint has left it only some.
    pub listed: Option<Vec<u32>>,
    pub program: Option<(Arc<Entry>, Vec<Data>)>,
}

pub(super) struct Plan<'a> {
    pub groups: Vec<Group>,
    /// The factors that vary within a group, and the number of cells in one.
    pub free: Vec<&'a Factor>,
    pub size: usize,
    /// One group has all the cells.
    whole: bool,
}

impl Plan<'_> {
    pub(super) fn cell(&self, group: usize, member: usize) -> usize {
        match &self.groups[group] {
            Group { listed: Some(cells), .. } => cells[member] as usize,
            _ if self.whole => member,
            group => group.first_cell + spread(&self.free, member),
        }
    }

    pub(super) fn len(&self, group: usize) -> usize {
        self.groups[group].listed.as_ref().map_or(self.size, Vec::len)
    }

    pub(super) fn cells(&self) -> usize {
        (0..self.groups.len()).map(|group| self.len(group)).sum()
    }

    pub(super) fn empty() -> Self {
        Plan { groups: vec![], free: vec![], size: 0, whole: false }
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

impl Interpreter {
    pub fn run_cells(&mut self, cells: &Cells) -> Res<Gathered> {
        if let Some(reason) = self.no_draws {
            return super::fail(reason);
        }
        let (key, site) = (self.stream.next(), self.site(cells.site));
        site.is_experiment.store(true, Relaxed);
        let outer_fence = self.frame.fence.replace(cells.fence);
        let result = if self.stores_cells() {
            self.run_stored(cells, &site, key)
        } else {
            self.plan(cells, &site).and_then(|plan| {
                let done = self.run_tasks(cells, &plan, &site, key, None, BTreeMap::new())?;
                self.gather(cells, &plan, done)
            })
        };
        self.frame.fence = outer_fence;
        cells.factors.iter().for_each(|factor| self.set_local(factor.slot, Value::None));
        result
    }

    pub(super) fn plan<'a>(&mut self, cells: &'a Cells, site: &Site) -> Res<Plan<'a>> {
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
                return Ok(Plan { groups: vec![Group::default()], free: vec![], size: cells.count, whole: true });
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
                        entry.check_room(size)?;
                        self.inputs_for(&entry).map(|inputs| (entry, inputs))
                    }
                    _ => None,
                };
                if program.is_none() {
                    refusals += 1;
                    site.cold_until.store(2 * site.eager_rounds.load(Relaxed), Relaxed);
                }
                groups.push(Group { first_cell, listed: None, program });
            }
            return Ok(Plan { whole: groups.len() == 1, groups, free: factors(&free), size });
        }
    }

    pub(super) fn enter_cell(&mut self, cells: &Cells, cell: usize) {
        for factor in &cells.factors {
            self.set_local(factor.slot, factor.levels.row(factor.level(cell)));
        }
    }
}

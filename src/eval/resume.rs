//! Experiments under a checkpoint: stored cells take the place of computed ones.

use std::path::Path;
use std::sync::{Arc, Mutex};

use arcstr::ArcStr;

use super::cells::{Cells, Group, Plan};
use super::gather::Gathered;
use super::site::Site;
use super::tasks::{Done, Storing};
use super::{Interpreter, Res, Unwind, lock};
use crate::checkpoint::{Access, Experiment, Journal, Trail};
use crate::diagnostic::Span;

/// An interpreter's tie to a checkpoint.
#[derive(Clone)]
pub(super) struct Keeper {
    pub journal: Arc<Journal>,
    /// That of the outermost cell. Outside all cells there is none, and experiments are stored.
    pub trail: Option<Arc<Mutex<Trail>>>,
}

impl Interpreter {
    /// Until it is told otherwise, it stores its outermost experiments in this journal.
    pub(crate) fn keep_journal(&mut self, journal: Option<Arc<Journal>>) {
        self.keeper = journal.map(|journal| Keeper { journal, trail: None });
    }

    /// Whether an experiment that began now would be stored.
    pub(super) fn stores_cells(&self) -> bool {
        self.keeper.as_ref().is_some_and(|keeper| keeper.trail.is_none())
    }

    pub(super) fn run_stored(&mut self, cells: &Cells, site: &Site, key: u64) -> Res<Gathered> {
        // The experiments that planning meets are inner ones.
        let journal = self.keeper.take().expect("it stores cells").journal;
        let result = self.resume_cells(&journal, cells, site, key);
        self.keep_journal(Some(journal));
        result
    }

    fn resume_cells(&mut self, journal: &Arc<Journal>, cells: &Cells, site: &Site, key: u64) -> Res<Gathered> {
        // Each evaluation of a loss waits for the one before, so there is nothing to gain by sharing one.
        let mut experiment = journal.begin(cells.site, key, cells.count, cells.divisible && !self.isolated);
        let resolve = |file, written: &str| full_path(&self.path_from(Span { file, ..cells.site }, written));
        let pieces = experiment.restore(&resolve, &|| self.check_interrupt())?;
        self.pass_on_warnings(journal);
        let (stored, count) = (experiment.stored.count_ones(..), cells.count);
        experiment.shard = experiment.shard.filter(|_| stored < count);
        let note = |this: &Self, text| this.host().note(&format!("{}: {text}", journal.locate(cells.site)));
        if stored > 0 {
            self.report_seed();
            if experiment.visits == 0 {
                note(self, format!("{stored} of {count} cells are in the checkpoint"));
            }
        }
        let mut plan = if stored < count { self.plan(cells, site)? } else { Plan::empty() };
        if stored > 0 || experiment.shard.is_some() {
            self.keep_wanted(&mut plan, &experiment)?;
        }
        let spoken = pieces.iter().flat_map(|piece| &piece.spoken).filter(|_| experiment.shard.is_none());
        spoken.clone().flat_map(|spoken| &spoken.warnings).for_each(|message| self.host().warn(message));
        let printed = spoken.map(|spoken| (spoken.cell, spoken.printed.clone())).collect();
        let storing = Storing { journal, experiment: &experiment };
        let mut done = self.run_tasks(cells, &plan, site, key, Some(storing), printed)?;
        if let Some(shard) = experiment.shard {
            experiment.finish_share()?;
            note(self, format!("shard {shard} has computed {} of {count} cells, and stops", plan.cells()));
            return Err(Unwind::Interrupted);
        }
        experiment.finish()?;
        self.pass_on_warnings(journal);
        for piece in pieces {
            done.push(Done { group: plan.groups.len(), members: 0..piece.cells.len(), results: piece.results });
            plan.groups.push(Group { listed: Some(piece.cells), ..Group::default() });
        }
        self.gather(cells, &plan, done)
    }

    /// Leaves each group with the cells that this run is to compute.
    fn keep_wanted(&self, plan: &mut Plan, experiment: &Experiment) -> Res<()> {
        for group in 0..plan.groups.len() {
            let mut wanted = vec![];
            for member in 0..plan.size {
                self.check_interrupt_at(member)?;
                wanted.extend(Some(plan.cell(group, member)).filter(|cell| experiment.wants(*cell)).map(|c| c as u32));
            }
            plan.groups[group].listed = Some(wanted);
        }
        Ok(())
    }

    fn pass_on_warnings(&self, journal: &Journal) {
        journal.take_warnings().iter().for_each(|message| self.host().warn(message));
    }

    /// A result stands, but should not be taken on trust. A stored cell warns again whenever it is used.
    pub fn warn(&self, message: &str) {
        if let Some(Keeper { trail: Some(trail), .. }) = &self.keeper {
            lock(trail).warnings.push(message.into());
        }
        self.host().warn(message);
    }

    /// Runs `body` on the file that is named at `span`. A checkpoint must know of every file that a script uses.
    pub(crate) fn use_file<T>(
        &mut self,
        span: Span,
        written: &ArcStr,
        access: Access,
        body: impl FnOnce(&mut Self, &Path) -> Res<T>,
    ) -> Res<T> {
        let path = self.path_from(span, written);
        let Some(Keeper { journal, trail }) = self.keeper.clone() else { return body(self, &path) };
        match (&trail, access) {
            // Every run saves this again.
            (None, Access::Saved) => return body(self, &path),
            (Some(trail), Access::Saved) => lock(trail).may_save(&full_path(&path))?,
            (_, Access::Read) => {}
        }
        let (result, used) =
            Journal::watch(journal.file_name(span.file, written), &path, access, || body(self, &path))?;
        match trail {
            Some(trail) => lock(&trail).add(full_path(&path), used)?,
            None => journal.note_read(&used).map(|()| self.pass_on_warnings(&journal))?,
        }
        Ok(result)
    }
}

/// One path for all the ways to name a file that exists.
fn full_path(path: &Path) -> std::path::PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

//! One input's dealings with a checkpoint: which cells are stored for it, and storing more.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use arcstr::ArcStr;
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lineage::{MANIFEST, Manifest, Origin};
use super::log::{Index, Writer};
use super::piece::{self, Piece, Results, Spoken};
use super::trail::{Access, FileName, FileUse, Files, changed_in_use};
use super::{Checkpoint, Digest, Lineage, Result, Shard, digest_of, publish, to_bytes};
use crate::diagnostic::{Diagnostic, Sources, Span};
use crate::files::disk;

/// So many runs of the experiment at one place are always stored. Later ones, as in a `fit` or a long loop, share an
/// allowance, so that what is quicker to compute than to write neither slows the run nor fills the disk.
const ALWAYS_STORED: usize = 16;
const ALLOWANCE: f64 = 4e6;
const ALLOWANCE_A_SECOND: f64 = 1e6;
/// What a record costs in time, in bytes of the allowance.
const RECORD_COST: usize = 500;

pub struct Journal {
    checkpoint: Checkpoint,
    lineage: Lineage,
    sources: Sources,
    manifest: Manifest,
    folder: PathBuf,
    index: Index,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Of the manifest, and of all that has been read since.
    history: Digest,
    reads: u64,
    experiments: u64,
    last_read: BTreeMap<FileName, Digest>,
    /// The reads that changed the history and are not yet stored, each with its topic.
    unstored_reads: Vec<(Digest, Digest)>,
    visits: FxHashMap<Span, usize>,
    writer: Option<Writer>,
    allowance_used: usize,
    /// Those that wait to be passed on, and all that there have been.
    warnings: Vec<String>,
    warned: FxHashSet<String>,
    share_done: bool,
}

impl State {
    fn warn(&mut self, message: String) {
        if self.warned.insert(message.clone()) {
            self.warnings.push(message);
        }
    }

    fn warn_changed(&mut self, name: &FileName) {
        self.warn(format!("the stored cells that depend on {} are not used: it has changed", name.written));
    }

    fn warn_damaged(&mut self, path: &Path) {
        self.warn(format!("{} is damaged, and the cells that it has lost are computed again", path.display()));
    }
}

/// An outermost experiment under way.
pub struct Experiment<'a> {
    journal: &'a Journal,
    topic: Digest,
    count: usize,
    /// How often the run has been at this place before.
    pub visits: usize,
    /// Only this share of it is to be computed.
    pub shard: Option<Shard>,
    /// The cells that are stored.
    pub stored: FixedBitSet,
    files: Mutex<Files>,
}

impl Journal {
    /// `lineage` holds the input's scripts already.
    pub fn open(checkpoint: &Checkpoint, lineage: Lineage, origin: &Origin) -> Result<Journal> {
        let manifest = Manifest::new(checkpoint, &lineage, origin);
        let history = manifest.digest();
        let folder = checkpoint.folder.join(format!("{history:032x}"));
        let index = Index::of(&folder).map_err(|error| unreadable(&folder, error))?;
        let mut state = State { history, ..State::default() };
        index.damaged.iter().for_each(|path| state.warn_damaged(path));
        let (checkpoint, sources, state) = (checkpoint.clone(), origin.sources.clone(), Mutex::new(state));
        Ok(Journal { checkpoint, lineage, sources, manifest, folder, index, began: Instant::now(), state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes all that was stored outlast a loss of power.
    pub fn sync(&self) -> Result<()> {
        self.state().writer.as_mut().map_or(Ok(()), Writer::sync).map_err(|error| self.unwritable(error))
    }

    /// The session's lineage, once the input has run to its end.
    pub fn lineage_after(&self) -> Lineage {
        let mut lineage = self.lineage.clone();
        lineage.advance(self.state().history);
        lineage
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.state().warnings)
    }

    /// Whether the run stopped because its shard had done its share.
    pub fn share_is_done(&self) -> bool {
        self.state().share_done
    }

    pub fn locate(&self, span: Span) -> String {
        self.sources.locate(span)
    }

    pub fn file_name(&self, file: u32, written: &ArcStr) -> FileName {
        FileName { source: self.lineage.position_of_source(file).unwrap_or(usize::MAX), written: written.clone() }
    }

    /// Runs `body`, which uses a file, and gives with its result what the file held.
    pub fn watch<T, E: From<Diagnostic>>(
        name: FileName,
        path: &Path,
        access: Access,
        body: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<(T, FileUse), E> {
        let before = (access == Access::Read).then(|| disk::digest(path).ok());
        let result = body()?;
        let digest = disk::digest(path)?;
        if before.is_some_and(|before| before != Some(digest)) {
            return Err(changed_in_use(&name).into());
        }
        Ok((result, FileUse { name, access, digest }))
    }

    /// Makes all later experiments depend on a file that has been read.
    pub fn note_read(&self, FileUse { name, digest, .. }: &FileUse) -> Result<()> {
        let mut state = self.state();
        state.reads += 1;
        if state.last_read.insert(name.clone(), *digest) == Some(*digest) {
            return Ok(());
        }
        // These records serve only to say which file has changed.
        let topic = digest_of(&("read", state.history, state.reads, &name.written));
        let earlier = self.index.records(topic).iter().map(|record| record.read());
        let earlier = earlier.collect::<io::Result<Vec<_>>>().map_err(|error| unreadable(&self.folder, error))?;
        if !earlier.contains(&Some(to_bytes(digest))) {
            if earlier.iter().any(Option::is_some) {
                state.warn_changed(name);
            }
            state.unstored_reads.push((topic, *digest));
        }
        state.history = digest_of(&(topic, digest));
        Ok(())
    }

    /// Begins the next outermost experiment. Its number tells it from others: in a `fit`, many have one `key`.
    pub fn begin(&self, site: Span, key: u64, count: usize, may_be_shared: bool) -> Experiment<'_> {
        let mut state = self.state();
        if state.experiments == 0
            && let Some(why) = self.manifest.compare(&self.checkpoint.folder)
        {
            state.warn(format!("the cells in {} are not used: {why}", self.checkpoint.folder.display()));
        }
        state.experiments += 1;
        let topic = digest_of(&("cells", state.history, state.experiments, site.start, key, count));
        let visits = *state.visits.entry(site).and_modify(|visits| *visits += 1).or_default();
        let (shard, stored) = (self.checkpoint.shard.filter(|_| may_be_shared), FixedBitSet::with_capacity(count));
        Experiment { journal: self, topic, count, visits, shard, stored, files: Mutex::default() }
    }

    fn append(&self, state: &mut State, topic: Digest, content: &[u8]) -> io::Result<()> {
        // After a failure the file may end in part of a record, so no more is added to it.
        let mut writer = match state.writer.take() {
            Some(writer) => writer,
            None => publish(&self.folder, MANIFEST, &self.manifest).and_then(|()| Writer::create(&self.folder))?,
        };
        for (topic, digest) in std::mem::take(&mut state.unstored_reads) {
            writer.append(topic, &to_bytes(&digest))?;
        }
        writer.append(topic, content)?;
        state.writer = Some(writer);
        Ok(())
    }

    fn unwritable(&self, error: io::Error) -> Diagnostic {
        Diagnostic::new(format!("cannot write to the checkpoint {}: {error}", self.checkpoint.folder.display()))
            .help("what it holds is kept, and the same command goes on from there")
    }
}

fn unreadable(folder: &Path, error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read the checkpoint {}: {error}", folder.display()))
}

impl Experiment<'_> {
    pub fn interval(&self) -> Duration {
        self.journal.checkpoint.interval
    }

    /// The stored pieces whose files are as their cells found or left them. No cell speaks in two of them.
    /// `resolve` gives the full path of one that is written in a source.
    pub fn restore<E: From<Diagnostic>>(
        &mut self,
        resolve: &dyn Fn(u32, &str) -> PathBuf,
        poll: &dyn Fn() -> std::result::Result<(), E>,
    ) -> std::result::Result<Vec<Piece>, E> {
        let Journal { lineage, index, folder, .. } = self.journal;
        let path_of = |name: &FileName| Some(resolve(*lineage.sources.get(name.source)?, &name.written));
        let (mut pieces, mut stale, mut digests) = (vec![], vec![], FxHashMap::default());
        for record in index.records(self.topic) {
            poll()?;
            let bytes = record.read().map_err(|error| unreadable(folder, error))?;
            let Some(mut piece) = bytes.and_then(|bytes| piece::decode(lineage, &bytes, self.count)) else {
                self.journal.state().warn_damaged(record.path());
                continue;
            };
            let mut now = |path| *digests.entry(path).or_insert_with_key(|path: &PathBuf| disk::digest(path).ok());
            if let Some(file) =
                piece.files.iter().find(|file| path_of(&file.name).and_then(&mut now) != Some(file.digest))
            {
                stale.push((file.name.clone(), piece.cells));
            } else if self.lacks_any(&piece.cells) {
                for file in std::mem::take(&mut piece.files) {
                    self.files().add(path_of(&file.name).unwrap_or_default(), file)?;
                }
                piece.spoken.retain(|spoken| !self.stored.contains(spoken.cell));
                self.stored.extend(piece.cells.iter().map(|cell| *cell as usize));
                pieces.push(piece);
            }
        }
        if let Some((name, _)) = stale.iter().find(|(_, cells)| self.lacks_any(cells)) {
            self.journal.state().warn_changed(name);
        }
        Ok(pieces)
    }

    fn lacks_any(&self, cells: &[u32]) -> bool {
        cells.iter().any(|cell| !self.stored.contains(*cell as usize))
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this run is to compute a cell.
    pub fn wants(&self, cell: usize) -> bool {
        !self.stored.contains(cell) && self.shard.is_none_or(|shard| shard.holds(cell, self.count))
    }

    /// Takes finished cells, in ascending order.
    pub fn store(
        &self,
        cells: impl Iterator<Item = usize>,
        results: &Results,
        spoken: &[Spoken],
        files: Files,
    ) -> Result<()> {
        let journal = self.journal;
        let used = files.iter().map(|(_, file)| file.clone()).collect();
        self.files().merge(files)?;
        let is_rationed = self.visits >= ALWAYS_STORED && self.shard.is_none();
        let allowance = || ALLOWANCE + ALLOWANCE_A_SECOND * journal.began.elapsed().as_secs_f64();
        if is_rationed && journal.state().allowance_used as f64 > allowance() {
            return Ok(());
        }
        let content = piece::encode(&journal.lineage, cells, results, spoken, used);
        let mut state = journal.state();
        state.allowance_used += usize::from(is_rationed) * (content.len() + RECORD_COST);
        journal.append(&mut state, self.topic, &content).map_err(|error| journal.unwritable(error))
    }

    /// Ends an experiment whose cells are all there. What follows depends on the files that they read.
    pub fn finish(self) -> Result<()> {
        let files = self.files();
        let mut read: Vec<_> = files.iter().map(|(_, file)| file).filter(|file| file.access == Access::Read).collect();
        read.sort_by_key(|file| &file.name);
        read.into_iter().try_for_each(|file| self.journal.note_read(file))
    }

    /// Ends a shard's run.
    pub fn finish_share(self) -> Result<()> {
        self.journal.sync()?;
        self.journal.state().share_done = true;
        Ok(())
    }
}

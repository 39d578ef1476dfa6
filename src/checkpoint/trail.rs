//! What a cell does besides giving a result and printing: the files that it uses, and its warnings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

use super::{Digest, Result};
use crate::diagnostic::Diagnostic;

/// A path as it is written, and the position of the source that it is relative to. It holds in any folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileName {
    pub(super) source: usize,
    pub(super) written: ArcStr,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Saved,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileUse {
    pub name: FileName,
    pub access: Access,
    pub digest: Digest,
}

/// The files that some cells have used, by their full paths.
#[derive(Default)]
pub struct Files(BTreeMap<PathBuf, FileUse>);

impl Files {
    /// Takes in those of other cells. A cell can be left out of a run only if no other depends on when it ran.
    pub fn merge(&mut self, other: Files) -> Result<()> {
        other.0.into_iter().try_for_each(|(path, new)| self.add(path, new))
    }

    pub(super) fn add(&mut self, path: PathBuf, new: FileUse) -> Result<()> {
        let old = self.0.entry(path).or_insert_with(|| new.clone());
        match (old.access, new.access) {
            (a, b) if a != b => Err(read_and_saved(&new.name)),
            _ if old.digest == new.digest => {
                // Which of two spellings is kept must not depend on which cell came first.
                old.name = new.name.min(old.name.clone());
                Ok(())
            }
            (Access::Read, _) => Err(changed_in_use(&new.name)),
            (Access::Saved, _) => Err(unresumable(format!("its cells save different things as {}", new.name.written))),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&PathBuf, &FileUse)> {
        self.0.iter()
    }
}

/// One outermost cell's, with those of the cells inside it.
#[derive(Default)]
pub struct Trail {
    pub files: Files,
    pub warnings: Vec<String>,
}

impl Trail {
    /// Refuses to replace a file that the cell has read: it could not run again.
    pub fn may_save(&self, path: &Path) -> Result<()> {
        match self.files.0.get(path) {
            Some(FileUse { name, access: Access::Read, .. }) => Err(read_and_saved(name)),
            _ => Ok(()),
        }
    }

    pub fn add(&mut self, path: PathBuf, new: FileUse) -> Result<()> {
        match self.files.0.get_mut(&path) {
            // A cell may save a file again, and read back its own.
            Some(old) if old.access == Access::Saved && (new.access == Access::Saved || old.digest == new.digest) => {
                old.digest = new.digest;
                Ok(())
            }
            _ => self.files.add(path, new),
        }
    }
}

fn unresumable(why: String) -> Diagnostic {
    Diagnostic::new(format!("this experiment cannot be checkpointed: {why}"))
        .help("let each cell save under a name of its own, which no other cell reads")
}

fn read_and_saved(name: &FileName) -> Diagnostic {
    unresumable(format!("its cells both read and save {}", name.written))
}

pub(super) fn changed_in_use(name: &FileName) -> Diagnostic {
    Diagnostic::new(format!("{} changed while the run was reading it", name.written)).help("run it again")
}

//! What a session has been given so far. Two sessions of one lineage are in one state.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::values::Encoder;
use super::{Checkpoint, Digest, digest_of, read_json};
use crate::diagnostic::Sources;
use crate::syntax::ast::{Function, Script};
use crate::syntax::walk::Node;
use crate::value::Value;

pub(super) const MANIFEST: &str = "run.json";

/// Stored values name sources and functions by their positions here. Those in [`Sources`] would not do, as that
/// also holds the inputs that failed.
#[derive(Clone, Default)]
pub struct Lineage {
    /// Of all earlier inputs, and the files that they read.
    pub(super) digest: Digest,
    inputs: usize,
    pub(super) sources: Vec<u32>,
    pub(super) functions: Vec<Arc<Function>>,
    /// The position of each function, by its address.
    positions: FxHashMap<usize, usize>,
}

impl Lineage {
    /// Takes in scripts that are about to run, whose texts are the sources from `first` on.
    pub fn add_scripts(&mut self, sources: &Sources, first: usize, scripts: &[Script]) {
        self.sources.extend(first as u32..sources.iter().count() as u32);
        for statement in scripts.iter().flat_map(|script| &script.statements) {
            Node::Statement(statement).walk(&mut |node| {
                if let Node::Function(function) = node {
                    self.positions.insert(Arc::as_ptr(function) as usize, self.functions.len());
                    self.functions.push(function.clone());
                }
                true
            });
        }
    }

    /// Takes in a value that the host has given a name.
    pub fn add_value(&mut self, name: &str, value: &Value) {
        let mut encoder = Encoder::new(self);
        let root = encoder.add(value);
        self.digest = digest_of(&(self.digest, name, root, encoder.finish()));
    }

    /// Moves past an input that has run to its end.
    pub(super) fn advance(&mut self, digest: Digest) {
        (self.digest, self.inputs) = (digest, self.inputs + 1);
    }

    pub(super) fn position_of_function(&self, function: &Arc<Function>) -> Option<usize> {
        self.positions.get(&(Arc::as_ptr(function) as usize)).copied()
    }

    pub(super) fn position_of_source(&self, file: u32) -> Option<usize> {
        self.sources.binary_search(&file).ok()
    }
}

/// All that decides what an input computes, but for the files that it goes on to read.
#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
pub(super) struct Manifest {
    program: String,
    /// The seed that overrides the script's, and the one that it starts with.
    given_seed: Option<u64>,
    seed: u64,
    earlier_inputs: usize,
    earlier_digest: String,
    settings: Vec<(String, String)>,
    /// The name and digest of the script, and then of each file that it uses.
    scripts: Vec<(String, String)>,
}

/// An input, as far as a checkpoint cares.
pub struct Origin<'a> {
    pub given_seed: Option<u64>,
    /// The one in force.
    pub seed: u64,
    pub settings: &'a [(String, String)],
    pub sources: &'a Sources,
    /// The first of the sources that are this input's.
    pub first: usize,
}

impl Manifest {
    pub fn new(checkpoint: &Checkpoint, lineage: &Lineage, origin: &Origin) -> Manifest {
        let hex = |digest: Digest| format!("{digest:032x}");
        // The script's source is followed by one for each setting. The library is part of the program.
        let own = origin.sources.iter().skip(origin.first);
        let files = own.enumerate().filter(|(i, source)| !source.library && !(1..=origin.settings.len()).contains(i));
        Manifest {
            program: checkpoint.program.clone(),
            given_seed: origin.given_seed,
            seed: origin.seed,
            earlier_inputs: lineage.inputs,
            earlier_digest: hex(lineage.digest),
            settings: origin.settings.into(),
            scripts: files.map(|(_, source)| (source.name.to_string(), hex(digest_of(&source.text)))).collect(),
        }
    }

    /// Names do not count, so a project may be moved, or run from another folder.
    pub fn digest(&self) -> Digest {
        let texts: Vec<&String> = self.scripts.iter().map(|(_, digest)| digest).collect();
        digest_of(&(&self.program, self.given_seed, self.seed, &self.earlier_digest, &self.settings, texts))
    }

    /// How this differs from the most similar run in a checkpoint, if that holds any, and not this one.
    pub fn compare(&self, checkpoint: &Path) -> Option<String> {
        let paths = checkpoint.read_dir().ok()?.flatten().map(|entry| entry.path().join(MANIFEST));
        let stored = paths.filter_map(|path| read_json::<Manifest>(&path).ok());
        let differences = stored.filter(|old| old.earlier_inputs == self.earlier_inputs).map(|old| self.against(&old));
        let fewest = differences.min_by(|a, b| (a.len(), a).cmp(&(b.len(), b)))?;
        (!fewest.is_empty()).then(|| fewest.join("; "))
    }

    fn against(&self, old: &Manifest) -> Vec<String> {
        let mut found = vec![];
        if self.program != old.program {
            found.push(format!("they were computed by {}, and this is {}", old.program, self.program));
        }
        let is_new = |(_, digest): &&(String, String)| old.scripts.iter().all(|(_, known)| known != digest);
        found.extend(self.scripts.iter().filter(is_new).map(|(name, _)| format!("{name} has changed")));
        let seed = |run: &Manifest| match run.given_seed {
            Some(seed) => format!("--seed {seed}"),
            None => format!("no --seed (the session's is {})", run.seed),
        };
        let settings = |run: &Manifest| {
            let each: Vec<_> = run.settings.iter().map(|(name, text)| format!("--set {name}={text}")).collect();
            if each.is_empty() { "no --set".into() } else { each.join(" ") }
        };
        for (then, now) in [(seed(old), seed(self)), (settings(old), settings(self))] {
            found.extend((then != now).then(|| format!("they had {then}, and this run has {now}")));
        }
        // Every later digest follows from the program and the seed, which have been named.
        if found.is_empty() && self.digest() != old.digest() {
            found.push("what this session ran or was given before differs, or the order of its files".into());
        }
        found
    }
}

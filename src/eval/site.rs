//! What is remembered about each loop and experiment, for all threads.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::cache::Entry;
use super::{Interpreter, lock};
use crate::diagnostic::{Diagnostic, Span};

/// A loop, an experiment or a fit's loss in the source: its programs, and how it has run.
#[derive(Default)]
pub(super) struct Site {
    pub entries: Mutex<Vec<Arc<Entry>>>,
    pub is_experiment: AtomicBool,
    pub is_loss: AtomicBool,
    /// Ticks spent, and rounds or cells run, at once.
    pub ticks: AtomicU64,
    pub eager_rounds: AtomicU64,
    /// Rounds or cells run as a program.
    pub recorded: AtomicU64,
    pub recordings: AtomicUsize,
    pub lanes: AtomicUsize,
    pub refills: AtomicBool,
    pub cold_until: AtomicU64,
    pub patience: super::order::Patience,
    pub needs_first_round: AtomicBool,
    /// One bit for each factor of a sweep that its programs need to know.
    pub fixed_factors: AtomicU64,
    /// What last kept it from being recorded, or stopped its program.
    pub hindrance: Mutex<Option<Diagnostic>>,
}

impl Site {
    pub fn note_trap(&self, entry: &Entry) {
        if let Some(trap) = &entry.trap {
            lock(&self.hindrance).get_or_insert_with(|| trap.clone());
        }
    }
}

impl Interpreter {
    pub(super) fn site(&mut self, span: Span) -> Arc<Site> {
        let shared = &self.shared;
        self.sites.entry(span).or_insert_with(|| lock(&shared.sites).entry(span).or_default().clone()).clone()
    }
}

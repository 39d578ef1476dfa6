//! How each experiment and hot loop ran.

use std::sync::atomic::Ordering::Relaxed;

use super::{Interpreter, lock};
use crate::diagnostic::{Diagnostic, Sources, Span};

/// A loop that took fewer ticks than this is not worth a line.
const NOTABLE: u64 = 5000;

pub struct Explanation {
    pub site: Span,
    pub is_experiment: bool,
    pub is_loss: bool,
    /// Cells or rounds that ran as a program, and that ran one by one.
    pub recorded: u64,
    pub eager: u64,
    pub lanes: usize,
    pub refills: bool,
    pub recordings: usize,
    /// What kept some or all of it off the fast path.
    pub hindrance: Option<Diagnostic>,
}

impl Interpreter {
    /// In source order.
    pub fn explanations(&self) -> Vec<Explanation> {
        let sites = lock(&self.shared.sites);
        let notable = sites.iter().filter(|(_, site)| {
            site.is_experiment.load(Relaxed)
                || site.is_loss.load(Relaxed)
                || site.recorded.load(Relaxed) > 0
                || site.ticks.load(Relaxed) > NOTABLE
        });
        let mut all: Vec<Explanation> = notable
            .map(|(span, site)| Explanation {
                site: *span,
                is_experiment: site.is_experiment.load(Relaxed),
                is_loss: site.is_loss.load(Relaxed),
                recorded: site.recorded.load(Relaxed),
                eager: site.eager_rounds.load(Relaxed),
                lanes: site.lanes.load(Relaxed).max(1),
                refills: site.refills.load(Relaxed),
                recordings: site.recordings.load(Relaxed),
                hindrance: lock(&site.hindrance).clone(),
            })
            .collect();
        all.sort_by_key(|explanation| (std::cmp::Reverse(explanation.site.file), explanation.site.start));
        all
    }
}

impl Explanation {
    pub fn render(&self, sources: &Sources) -> String {
        let plural = |n: u64, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
        let word = sources.text(self.site).split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let (what, unit) = match word {
            _ if self.is_loss => ("loss", "evaluation"),
            _ if self.is_experiment => (word, "cell"),
            "for" | "while" => (word, "round"),
            _ => ("loop", "round"),
        };
        let mut parts = vec![];
        if self.recorded > 0 {
            let refills = if self.refills { " with refill" } else { "" };
            let (lanes, times) = (plural(self.lanes as u64, "lane"), plural(self.recordings as u64, "recording"));
            parts.push(format!("{} recorded, on {lanes}{refills} ({times})", plural(self.recorded, unit)));
        }
        if self.eager > 0 || self.recorded == 0 {
            parts.push(format!("{} one by one", plural(self.eager, unit)));
        }
        let mut line = format!("{}: {what}: {}", sources.locate(self.site), parts.join("; "));
        if let Some(hindrance) = self.hindrance.as_ref().filter(|_| self.eager > self.recorded / 100) {
            let places = || hindrance.span.iter().chain(&hindrance.trace);
            let place = places().find(|span| !sources.get(span.file).library).or(places().next());
            let place = place.map_or_else(String::new, |span| format!(" ({})", sources.locate(*span)));
            line += &format!(": {}{place}", hindrance.message);
        }
        line
    }
}

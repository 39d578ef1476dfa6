//! How many cells a program takes at once under a checkpoint. It gives no result until it has run them all, and
//! what a cell costs is known only by running some.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The element operations that the first step aims at: some milliseconds' worth.
const FIRST_STEP: f64 = 2e7;
const GROWTH: usize = 4;
/// A step that takes so many intervals has met cells far costlier than those before, and is given up.
const PATIENCE: u32 = 4;
/// No later step is more than this fraction of one that was given up, or they would grow to meet those cells again.
const RETREAT: usize = 64;

pub(super) struct Pace {
    interval: Duration,
    /// Fewer cells would leave lanes idle.
    least: usize,
    most: AtomicUsize,
    step: AtomicUsize,
    patience: AtomicU32,
}

impl Pace {
    pub fn new(interval: Duration, least: usize, cost: f64) -> Pace {
        let step = AtomicUsize::new((FIRST_STEP / cost.max(1.0)) as usize);
        Pace { interval, least, most: usize::MAX.into(), step, patience: AtomicU32::new(PATIENCE) }
    }

    pub fn step(&self) -> usize {
        (self.step.load(Relaxed).min(self.most.load(Relaxed)) / self.least).max(1) * self.least
    }

    pub fn is_overdue(&self, cells: usize, spent: Duration) -> bool {
        cells > self.least && spent > self.interval.saturating_mul(self.patience.load(Relaxed))
    }

    pub fn finished(&self, cells: usize, spent: Duration) {
        let fitting = (cells as f64 * self.interval.div_duration_f64(spent)) as usize;
        // The end of a task may be a short step, which is no reason to go back to short ones.
        self.step.store(fitting.min(self.step().max(GROWTH * cells)), Relaxed);
    }

    /// Patience doubles, so that all the work given up is at most twice the last.
    pub fn given_up(&self, cells: usize) {
        self.most.fetch_min(cells / RETREAT, Relaxed);
        self.step.store(0, Relaxed);
        self.patience.store(self.patience.load(Relaxed).saturating_mul(2), Relaxed);
    }
}

#[test]
fn steps_come_to_take_an_interval_also_when_cells_grow_costly() {
    let (interval, pace) = (Duration::from_secs(1), Pace::new(Duration::from_secs(1), 8, 1e9));
    let mut wasted = Duration::ZERO;
    for cell in [Duration::from_micros(1), Duration::from_millis(25), Duration::from_millis(2)] {
        for _ in 0..12 {
            let cells = pace.step();
            match (1..=cells as u32).map(|done| cell * done).find(|spent| pace.is_overdue(cells, *spent)) {
                Some(spent) => {
                    wasted += spent;
                    pace.given_up(cells);
                }
                None => pace.finished(cells, cell * cells as u32),
            }
        }
        assert!((interval * 4 / 5..=interval).contains(&(cell * pace.step() as u32)), "{cell:?}: {}", pace.step());
    }
    assert!((4 * interval..5 * interval).contains(&wasted));
}

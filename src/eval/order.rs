//! Keeps a cell that never ends from hiding the fault of an earlier one.
//!
//! Cells do not run in order: lanes wait for one another, and the tasks of a sweep may interleave. So work that has
//! long held up an earlier cell gives way, and is done again later. Work after a fault is dropped at once.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::lock;

/// How long an earlier cell is held up before anything first gives way to it.
const PATIENCE: Duration = Duration::from_millis(500);
/// It is also held up this many times as long as the work had run before, so cells of unequal length seldom give way.
const RATIO: u32 = 16;
/// A cell heeds its own experiment and so many of the outermost. Asking all would slow a deep recursion to a crawl.
const HEEDED: usize = 8;

/// Some members of a group.
pub(super) type Task = (usize, Range<usize>);

/// The tasks of one experiment that no thread has, and its first fault.
pub(super) struct Order {
    /// By first cell.
    waiting: Mutex<BTreeMap<usize, Task>>,
    first_waiting: AtomicUsize,
    /// Cells after this one need not run.
    pub first_fault: AtomicUsize,
}

impl Order {
    pub fn new(waiting: BTreeMap<usize, Task>) -> Order {
        Order { waiting: waiting.into(), first_waiting: 0.into(), first_fault: usize::MAX.into() }
    }

    /// Puts back what is left of a task, and takes the earliest.
    pub fn exchange(&self, left: Option<(usize, Task)>) -> Option<Task> {
        let mut waiting = lock(&self.waiting);
        waiting.extend(left);
        let (_, task) = waiting.pop_first()?;
        self.first_waiting.store(waiting.keys().next().copied().unwrap_or(usize::MAX), Relaxed);
        Some(task)
    }

    pub fn has_failed_before(&self, cell: usize) -> bool {
        self.first_fault.load(Relaxed) < cell
    }

    pub fn has_waiting_before(&self, cell: usize) -> bool {
        self.first_waiting.load(Relaxed) < cell
    }
}

/// How often the cells of a site have given way. Each time makes them four times as patient, so all the work lost is
/// little more than the last.
#[derive(Default)]
pub(super) struct Patience(AtomicU32);

impl Patience {
    /// When to give way, for work that holds up an earlier cell from now on.
    pub fn deadline(&self, began: Instant, keen: bool) -> Instant {
        let (now, least) = (Instant::now(), PATIENCE * 4u32.pow(self.0.load(Relaxed).min(15)));
        if keen { now } else { now + least.max(RATIO * (now - began)) }
    }

    pub fn grow(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Tells a cell that runs by itself, and all cells inside it, when to stop.
pub(super) struct Watch {
    order: Arc<Order>,
    cell: usize,
    /// Only where tasks interleave.
    deadline: Option<Instant>,
    pub gave_way: AtomicBool,
    outer: Option<Arc<Watch>>,
    depth: usize,
}

impl Watch {
    pub fn new(order: Arc<Order>, cell: usize, deadline: Option<Instant>, around: Option<&Arc<Watch>>) -> Watch {
        let outer = around.and_then(|watch| if watch.depth < HEEDED { Some(watch) } else { watch.outer.as_ref() });
        let depth = outer.map_or(0, |watch| watch.depth + 1);
        Watch { order, cell, deadline, gave_way: false.into(), outer: outer.cloned(), depth }
    }

    /// Once it is true, it stays so.
    pub fn says_stop(&self) -> bool {
        std::iter::successors(Some(self), |watch| watch.outer.as_deref()).any(
            |Watch { order, cell, deadline, gave_way, .. }| {
                if deadline.is_some_and(|deadline| order.has_waiting_before(*cell) && Instant::now() >= deadline) {
                    gave_way.store(true, Relaxed);
                }
                order.has_failed_before(*cell) || gave_way.load(Relaxed)
            },
        )
    }
}

//! Loops outside any recording. Their rounds run at once until the loop proves hot; the rest then run
//! as a one-lane program, which hands a round back whenever it cannot do it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::cache::{Entry, Request};
use super::loops::Loop;
use super::site::Site;
use super::{Interpreter, Res, Unwind};
use crate::kernels::Binary;
use crate::lanes::Batch;
use crate::value::Value;

/// The ticks that a loop must take, over all its runs, to be recorded.
const HOT: u64 = 600;
/// The ticks that finding and starting a program is worth.
const WORTH_STARTING: f64 = 120.0;
/// The element operations that one start of a program aims at. Progress is reported between starts,
/// and a trap costs no more than this.
const SLICE: f64 = 2e8;
/// The state is copied in and out at each start, so a large one asks for this much work for each of its numbers.
const SLICE_A_NUMBER: f64 = 2e3;

/// How a stretch of recorded rounds ended.
enum Stretch {
    Finished,
    /// So many rounds are done, and the next must run at once.
    Trapped(f64),
    Unrecordable,
}

/// The slots that hold a slice's first and last round, and how many rounds have ended without a `break`.
#[derive(Clone, Copy)]
struct Counters {
    from: u32,
    to: u32,
    ended: u32,
}

/// What one start of a program did.
struct Slice {
    done: f64,
    trapped: bool,
    broke: bool,
}

impl Interpreter {
    pub(super) fn run_loop(&mut self, this_loop: &Loop, first: f64, last: f64) -> Res<()> {
        if last <= first {
            let result = if last == first { self.round(this_loop, first.into()) } else { Ok(()) };
            return if matches!(result, Err(Unwind::Break)) { Ok(()) } else { result };
        }
        let site = self.site(this_loop.site);
        let reports = last.is_finite() && !self.watched;
        self.watched |= reports;
        let total = (last - first + 1.0) as usize;
        let report = |this: &Self, next: f64| {
            if reports {
                this.host().progress((next - first) as usize, total);
            }
        };
        let result = self.run_rounds(this_loop, &site, first, last, &report);
        report(self, last + 1.0);
        self.watched &= !reports;
        if matches!(result, Err(Unwind::Break)) { Ok(()) } else { result }
    }

    fn run_rounds(&mut self, this_loop: &Loop, site: &Site, first: f64, last: f64, report: Report) -> Res<()> {
        let (mut next, mut wait, mut retry) = (first, 1.0, first + f64::from(site.needs_first_round.load(Relaxed)));
        let older_parts = self.heap_size();
        while next <= last {
            if next >= retry && self.wants_program(site, last - next + 1.0) {
                let (stretch, fresh) = (self.run_stretch(this_loop, site, next, last, report)?, next == first);
                let done = match stretch {
                    Stretch::Finished => return Ok(()),
                    Stretch::Trapped(done) => done,
                    // The first round may settle what kinds of value the variables hold.
                    Stretch::Unrecordable if fresh && !site.needs_first_round.swap(true, Relaxed) => 0.0,
                    Stretch::Unrecordable => {
                        site.cool();
                        0.0
                    }
                };
                wait = if site.is_hot(done) { 1.0 } else { wait * 2.0 };
                next += done;
                retry = next + if fresh { 1.0 } else { wait };
            }
            let before = self.ticks;
            let result = self.round(this_loop, next.into());
            site.ticks.fetch_add(self.ticks - before, Relaxed);
            site.eager_rounds.fetch_add(1, Relaxed);
            result?;
            self.collect_garbage(older_parts);
            next += 1.0;
            report(self, next);
        }
        Ok(())
    }

    fn wants_program(&self, site: &Site, rounds: f64) -> bool {
        let options = &self.shared.options;
        !options.eager && (site.is_hot(rounds) || options.keen && rounds >= 2.0 && site.cold_until.load(Relaxed) == 0)
    }

    fn run_stretch(&mut self, this_loop: &Loop, site: &Site, first: f64, last: f64, report: Report) -> Res<Stretch> {
        let mut next = first;
        loop {
            let Some(Slice { done, trapped, broke }) = self.holding(next.into(), |this, from| {
                this.holding(last.into(), |this, to| {
                    this.holding(0.0.into(), |this, ended| {
                        let counters = Counters { from, to, ended };
                        let entry = this.loop_program(this_loop, site, counters, last - next + 1.0)?;
                        entry.map(|entry| this.run_slice(site, &entry, counters, next, last)).transpose()
                    })
                })
            })?
            else {
                return Ok(if next == first { Stretch::Unrecordable } else { Stretch::Trapped(next - first) });
            };
            site.recorded.fetch_add(done as u64 + u64::from(broke), Relaxed);
            next += done;
            if trapped {
                return Ok(Stretch::Trapped(next - first));
            }
            if broke || next > last {
                return Ok(Stretch::Finished);
            }
            // A slice may be too short for its program to have looked.
            self.check_interrupt()?;
            report(self, next);
        }
    }

    fn loop_program(
        &mut self,
        this_loop: &Loop,
        site: &Site,
        counters: Counters,
        rounds: f64,
    ) -> Res<Option<Arc<Entry>>> {
        let Counters { from, to, ended } = counters;
        let body = |this: &mut Self, counter: Value| {
            this.round(this_loop, counter)?;
            let count = this.local(ended);
            this.binary(Binary::Add, &count, &1.0.into()).map(|count| this.set_local(ended, count))
        };
        let counted = Loop { site: this_loop.site, slots: this_loop.slots.clone(), body: &body };
        let record = |this: &mut Self| {
            let (first, last) = (this.local(from), this.local(to));
            let rounds = rounds.is_finite().then_some(rounds as usize);
            this.record_loop(&counted, (&first, &last), rounds, false, &mut vec![]).map(|()| Value::None)
        };
        let request = Request { inputs: &[from, to], factors: &[], cells: 1, keeps_state: true };
        Ok(self.program(site, &request, &record)?.ok())
    }

    fn run_slice(&mut self, site: &Site, entry: &Entry, counters: Counters, first: f64, last: f64) -> Res<Slice> {
        let cost = entry.program.cost() / entry.trips();
        let work = SLICE.max(SLICE_A_NUMBER * entry.program.output_size() as f64);
        let mut asked = (work / cost.max(1.0)).max(2.0).floor().min(last - first + 1.0);
        let mut batch = self.run_once(entry, counters.to, first + asked - 1.0)?;
        let trapped = !batch.trapped.is_empty();
        if trapped {
            // It ran on copies, so the same program can stop just short of the trap.
            asked = batch.rounds as f64;
            batch = self.run_once(entry, counters.to, first + asked - 1.0)?;
            site.note_trap(entry);
        }
        if !batch.trapped.is_empty() {
            return Ok(Slice { done: 0.0, trapped, broke: false });
        }
        self.stream = batch.stream;
        self.take_state(entry, batch.outputs);
        let done = self.local(counters.ended).as_number().unwrap_or(0.0);
        Ok(Slice { done, trapped, broke: done < asked })
    }

    fn run_once(&mut self, entry: &Entry, last_slot: u32, last: f64) -> Res<Batch> {
        self.set_local(last_slot, last.into());
        let inputs = self.inputs_for(entry).expect("the program was found for this state");
        let inputs: Vec<&[f64]> = inputs.iter().filter_map(|data| data.known()).collect();
        let stream = self.stream;
        entry.program.run(&inputs, 1, &mut |_, _| stream, &|| self.must_stop()).ok_or(Unwind::Interrupted)
    }
}

type Report<'a> = &'a dyn Fn(&Interpreter, f64);

impl Site {
    /// Whether so many further rounds are worth running as a program.
    fn is_hot(&self, rounds: f64) -> bool {
        let ticks = self.ticks.load(Relaxed);
        let each = ticks as f64 / self.eager_rounds.load(Relaxed).max(1) as f64;
        ticks >= HOT + self.cold_until.load(Relaxed) && rounds >= 2.0 && rounds * each >= WORTH_STARTING
    }

    /// After a failure, tries again only when the loop has run several times as long.
    fn cool(&self) {
        self.cold_until.store(self.ticks.load(Relaxed).saturating_mul(4), Relaxed);
    }
}

//! Random programs must give the same bits, or the same error from the same cell, on every path.
//! docs/testing.md says how to run more of them.

#[path = "../common/mod.rs"]
mod common;
mod grammar;
mod long_run;
mod paths;
mod shrink;
mod writer;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use netrig::session::with_stack;
use paths::{Paths, Setting};

/// The seeds that share sessions and settings.
const BATCH: u64 = 250;

const fn keen(threads: usize, lanes: Option<usize>) -> Setting {
    Setting { threads, lanes, keen: true }
}

/// What the eager run is compared with, batch by batch: many lanes, and then few or the usual ways.
const SETTINGS: &[[Setting; 2]] = &[
    [keen(1, Some(64)), keen(2, Some(1))],
    [keen(2, Some(5)), Setting { threads: 1, lanes: None, keen: false }],
    [keen(1, Some(32)), keen(3, Some(2))],
    [keen(1, Some(3)), keen(1, None)],
];

#[derive(Debug, Default)]
struct Tally {
    programs: u64,
    succeeded: u64,
    /// Those that succeeded, and ran some cells or rounds as a program.
    recorded: u64,
    /// A hash of all the outcomes.
    digest: u64,
    /// The seeds whose paths differ.
    failures: Vec<u64>,
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("PROGRAMS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").expect("PROGRAMS is a range");
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// Prints each failure as `show` gives it.
fn check(write: fn(u64) -> String, seeds: Range<u64>, show: fn(String, &[Setting]) -> String) -> Tally {
    let (mut tally, mut digest) = (Tally::default(), DefaultHasher::new());
    with_stack(|| {
        let mut kept = None;
        for seed in seeds {
            let settings = &SETTINGS[(seed / BATCH) as usize % SETTINGS.len()];
            let mut paths = kept.take().filter(|_| seed % BATCH != 0).unwrap_or_else(|| Paths::new(settings));
            let program = write(seed);
            tally.programs += 1;
            match paths.compare(&program) {
                Ok(outcome) => {
                    outcome.bytes().hash(&mut digest);
                    tally.succeeded += u64::from(outcome.result.is_ok());
                    tally.recorded += u64::from(paths.has_recorded() && outcome.result.is_ok());
                    kept = Some(paths);
                }
                Err(difference) => {
                    // Shrinking takes hundreds of runs.
                    let shown = if tally.failures.is_empty() { show(program, settings) } else { program };
                    println!("seed {seed}: {difference}\n{shown}\n");
                    tally.failures.push(seed);
                }
            }
        }
    });
    Tally { digest: digest.finish(), ..tally }
}

#[track_caller]
fn assert_agree(tally: &Tally, least_recorded: f64) {
    println!("{tally:?}");
    assert!(tally.failures.is_empty(), "the paths differ for the seeds {:?}", tally.failures);
    let enough = tally.recorded as f64 > least_recorded * tally.programs as f64;
    assert!(tally.programs < 100 || enough, "too few are recorded and succeed");
}

#[test]
fn programs_give_the_same_on_every_path() {
    let seeds = seeds(0..1000);
    let tally = check(writer::program, seeds.clone(), paths::report);
    assert_agree(&tally, 0.67);
    if std::env::var_os("NETRIG_SIMD").is_none() {
        let lowest = long_run::in_own_process(seeds, "baseline");
        assert_eq!(lowest.digest, tally.digest, "the lowest SIMD level gives other results: {lowest:?}");
    }
}

/// Making the programs smaller must not make them trivial.
#[test]
fn programs_hold_every_construct() {
    let programs: Vec<String> = (0..1000).map(writer::program).collect();
    let constructs = [
        "else",
        "while",
        "break",
        "continue",
        "return",
        "[pick(",
        "draw(",
        "inf",
        "{ replicate",
        "{ sweep",
        "(replicate",
        "(sweep",
        "present(",
        "learn(",
        "train(",
        "gain:",
        "mask:",
        "own(",
        "over mine",
        "append(z",
        "][pick(",
    ];
    for construct in constructs {
        let holders = programs.iter().filter(|program| program.contains(construct)).count();
        assert!(holders >= 10, "only {holders} of 1000 programs hold `{construct}`");
    }
}

#[test]
fn mixed_sorts_give_the_same_when_recorded() {
    assert_agree(&check(writer::mixture, seeds(0..1500), paths::report), 0.1);
}

#[test]
fn programs_give_the_same_from_a_checkpoint() {
    let differs = |seed: &u64| !paths::agrees_from_a_checkpoint(&writer::program(*seed));
    assert_eq!(with_stack(|| seeds(0..12).filter(differs).collect::<Vec<_>>()), [0; 0]);
}

//! A million programs, in parts that each have a process. A log of the finished parts lets the run go on later.

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value as Json, json};

use crate::{Tally, assert_agree, check, seeds, writer};

const PART: u64 = 1000;
/// The values of `NETRIG_SIMD`, which parts take in turn.
const LEVELS: [&str; 2] = ["best", "baseline"];
/// One part in this many runs at both levels, which must give the same digest.
const AT_BOTH_LEVELS: u64 = 25;
const MARK: &str = "tally: ";

impl Tally {
    fn to_json(&self, seeds: &Range<u64>) -> Json {
        let Tally { succeeded, recorded, digest, failures, .. } = self;
        json!({ "first": seeds.start, "end": seeds.end, "succeeded": succeeded, "recorded": recorded, "digest": digest, "failures": failures })
    }

    fn parse(line: &str) -> Option<(Range<u64>, Tally)> {
        let json: Json = serde_json::from_str(line).ok()?;
        let number = |name: &str| json[name].as_u64();
        let tally = Tally {
            programs: number("end")? - number("first")?,
            succeeded: number("succeeded")?,
            recorded: number("recorded")?,
            digest: number("digest")?,
            failures: serde_json::from_value(json["failures"].clone()).ok()?,
        };
        Some((number("first")?..number("end")?, tally))
    }
}

/// A process chooses its SIMD level once.
pub fn in_own_process(seeds: Range<u64>, level: &str) -> Tally {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["one_part", "--ignored", "--nocapture"]).env("NETRIG_SIMD", level);
    let output = command.env("PROGRAMS", format!("{}..{}", seeds.start, seeds.end)).output().unwrap();
    let tally = String::from_utf8_lossy(&output.stdout).lines().find_map(|line| Tally::parse(line.split_once(MARK)?.1));
    tally.unwrap_or_else(|| panic!("the part {seeds:?} ended with {} at the level {level}", output.status)).1
}

#[test]
#[ignore = "other tests start it"]
fn one_part() {
    let seeds = seeds(0..0);
    println!("{MARK}{}", check(writer::program, seeds.clone(), |program, _| program).to_json(&seeds));
}

fn run_part(seeds: &Range<u64>) -> Tally {
    let number = seeds.start / PART;
    let at_level = |turn: u64| in_own_process(seeds.clone(), LEVELS[turn as usize % LEVELS.len()]);
    let tally = at_level(number);
    if number.is_multiple_of(AT_BOTH_LEVELS) && tally.failures.is_empty() {
        assert_eq!(at_level(number + 1).digest, tally.digest, "the SIMD levels differ in {seeds:?}");
    }
    tally
}

#[test]
#[ignore = "it takes most of an hour"]
fn a_million_programs() {
    let path = std::env::var("LOG").unwrap_or(concat!(env!("CARGO_TARGET_TMPDIR"), "/differential.log").into());
    let log = std::fs::File::options().create(true).append(true).open(&path).unwrap();
    let all = seeds(0..1_000_000);
    let parts: Vec<_> = all.clone().step_by(PART as usize).map(|first| first..all.end.min(first + PART)).collect();
    // A part with failures runs again, to show that they have been mended.
    let logged = std::fs::read_to_string(&path).unwrap();
    let mut left: HashSet<_> = parts.iter().collect();
    let passed = logged
        .lines()
        .filter_map(Tally::parse)
        .filter(|(seeds, tally)| tally.failures.is_empty() && left.remove(seeds));
    let mut tallies: Vec<Tally> = passed.map(|(_, tally)| tally).collect();
    println!("{} of {} parts are in {path} already", tallies.len(), parts.len());
    tallies.par_extend(parts.iter().filter(|seeds| left.contains(seeds)).par_bridge().map(|seeds| {
        let tally = run_part(seeds);
        let line = format!("{}\n", tally.to_json(seeds));
        (&log).write_all(line.as_bytes()).unwrap();
        print!("{line}");
        tally
    }));
    let sum = |count: fn(&Tally) -> u64| tallies.iter().map(count).sum();
    let total = Tally {
        programs: sum(|tally| tally.programs),
        succeeded: sum(|tally| tally.succeeded),
        recorded: sum(|tally| tally.recorded),
        digest: tallies.iter().fold(0, |digest, tally| digest ^ tally.digest),
        failures: tallies.iter().flat_map(|tally| tally.failures.clone()).collect(),
    };
    assert_agree(&total, 0.67);
}

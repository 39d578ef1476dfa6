//! Random programs must give the same bits, or the same error from the same cell, on every path.
//!
//! `PROGRAMS=1000..9000` chooses other seeds. The test runs itself again at the lowest SIMD level, unless
//! `NETRIG_SIMD` is set.

#[path = "../common/mod.rs"]
mod common;
mod grammar;
mod shrink;
mod writer;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use common::Capture;
use netrig::eval::Options;
use netrig::session::{Input, Session, with_stack};
use netrig::value::Value;

/// The programs that share sessions, and so the library's cached programs.
const BATCH: usize = 100;
/// Threads and lanes.
type Setting = (usize, Option<usize>);
/// What the eager run is compared with.
const SETTINGS: &[Setting] = &[(1, None), (1, Some(1)), (2, Some(5)), (1, Some(64))];

#[derive(Debug, Hash, PartialEq)]
struct Outcome {
    printed: String,
    result: Result<String, String>,
}

struct Runner {
    session: Session,
    capture: Arc<Capture>,
}

impl Runner {
    fn new(options: Options) -> Runner {
        let capture = Arc::new(Capture::default());
        let mut session = Session::new(options, capture.clone());
        session.run(&Input::text("header.net", grammar::HEADER)).expect("the header runs");
        Runner { session, capture }
    }

    /// The eager one, then one for each setting.
    fn all(settings: &[Setting]) -> Vec<Runner> {
        let recorded =
            settings.iter().map(|&(threads, lanes)| Options { threads: Some(threads), lanes, ..Default::default() });
        std::iter::once(Options { eager: true, threads: Some(1), ..Default::default() })
            .chain(recorded)
            .map(Runner::new)
            .collect()
    }

    /// `None` if it panics.
    fn run(&mut self, program: &str) -> Option<Outcome> {
        let result = catch_unwind(AssertUnwindSafe(|| self.session.run(&Input::text("random.net", program)))).ok()?;
        let result = result.map(|value| bits(&value)).map_err(|failure| self.session.render(&failure, false));
        Some(Outcome { printed: std::mem::take(&mut self.capture.0.lock().unwrap()), result })
    }

    /// The cells and rounds that have run as programs so far.
    fn recorded(&self) -> u64 {
        self.session.interpreter.explanations().iter().map(|site| site.recorded).sum()
    }
}

/// All that a value holds, a line for each part. The sign of 0 counts; all NaNs are one.
fn bits(value: &Value) -> String {
    let mut text = String::new();
    value.walk(&mut |part| {
        let _ = match (part.as_array(), part) {
            (Some(array), _) => {
                let labels: Vec<_> = array.all_labels().collect();
                writeln!(text, "{:?} {:?} {labels:?} {:?}", array.kind, array.shape, array.known())
            }
            (_, Value::Record(record)) => writeln!(text, "{:?} {:?}", record.form, record.names),
            _ => writeln!(text, "{}", part.describe()),
        };
    });
    text
}

/// What the eager run gave, or how another differs from it.
fn compare(runners: &mut [Runner], program: &str) -> Result<Outcome, String> {
    let eager = runners[0].run(program).ok_or("the eager run panics")?;
    for (runner, setting) in runners[1..].iter_mut().zip(SETTINGS) {
        let other = runner.run(program).ok_or(format!("it panics with threads and lanes {setting:?}"))?;
        if other != eager {
            let [eager, other] = [&eager, &other].map(|outcome| {
                let (Ok(result) | Err(result)) = &outcome.result;
                format!("{}{result}(end)", outcome.printed)
            });
            let (a, b) = eager.lines().zip(other.lines()).find(|(a, b)| a != b).unwrap_or_default();
            return Err(format!("eagerly: {a:.600}\nwith threads and lanes {setting:?}: {b:.600}"));
        }
    }
    Ok(eager)
}

fn report(program: String, settings: &[Setting]) -> String {
    let alone = |program: &str| compare(&mut Runner::all(settings), program).err();
    if alone(&program).is_none() {
        return "It fails only after the earlier programs of its batch.".into();
    }
    // Fresh sessions are slow to make, so they get only the programs that are still well formed.
    let mut checker = Runner::new(Options::default()).session;
    let short = shrink::shrink(program, |program| {
        checker.check(&Input::text("random.net", program)).is_ok() && alone(program).is_some()
    });
    format!("{}{short}\n{}", grammar::HEADER, alone(&short).unwrap_or_default())
}

#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    succeeded: usize,
    /// Those that succeeded, and ran some cells or rounds as a program.
    recorded: usize,
    /// A hash of all the outcomes.
    digest: u64,
}

fn check(write: fn(u64) -> String, usual: Range<u64>, settings: &[Setting]) -> Tally {
    let seeds = std::env::var("PROGRAMS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").expect("PROGRAMS is a range");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let (mut tally, mut digest, mut failures) = (Tally::default(), DefaultHasher::new(), vec![]);
    with_stack(|| {
        let mut runners = vec![];
        for seed in seeds {
            if tally.programs % BATCH == 0 || runners.is_empty() {
                runners = Runner::all(settings);
            }
            let (program, before) = (write(seed), runners[1].recorded());
            tally.programs += 1;
            match compare(&mut runners, &program) {
                Ok(outcome) => {
                    outcome.hash(&mut digest);
                    tally.succeeded += usize::from(outcome.result.is_ok());
                    tally.recorded += usize::from(outcome.result.is_ok() && runners[1].recorded() > before);
                }
                Err(difference) => {
                    println!("seed {seed}: {difference}");
                    // Shrinking takes hundreds of runs.
                    println!("{}\n", if failures.is_empty() { report(program, settings) } else { program });
                    failures.push(seed);
                    runners.clear();
                }
            }
        }
    });
    tally.digest = digest.finish();
    println!("{tally:?}");
    assert!(failures.is_empty(), "the paths differ for the seeds {failures:?}");
    tally
}

#[test]
fn programs_give_the_same_on_every_path() {
    let tally = check(writer::program, 0..100, SETTINGS);
    assert!(tally.programs < 100 || 3 * tally.recorded > 2 * tally.programs, "too few are recorded and succeed");
    if std::env::var_os("NETRIG_SIMD").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let output = again.args(["programs_give", "--nocapture"]).env("NETRIG_SIMD", "baseline").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains(&format!("{tally:?}")), "the lowest SIMD level gives other results:\n{printed}");
    }
}

#[test]
fn mixed_sorts_give_the_same_when_recorded() {
    let tally = check(writer::mixture, 0..1500, &SETTINGS[..1]);
    assert!(tally.programs < 100 || 10 * tally.recorded > tally.programs, "too few are recorded and succeed");
}

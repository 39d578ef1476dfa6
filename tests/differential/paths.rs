//! Runs one program eagerly and in other ways, and compares all that comes of it.

use std::fmt;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use netrig::checkpoint::Checkpoint;
use netrig::diagnostic::{Diagnostic, Source};
use netrig::eval::{Options, Snapshot, Unwind};
use netrig::session::{Failure, Input, Session};
use netrig::syntax::ast::Script;
use netrig::syntax::scope::Scope;
use netrig::syntax::{parse, resolve};
use netrig::value::Value;

use crate::common::Capture;
use crate::grammar::HEADER;
use crate::shrink::shrink;

/// A way to run a program with recording.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub threads: usize,
    pub lanes: Option<usize>,
    pub keen: bool,
}

#[derive(Debug)]
pub struct Outcome {
    printed: String,
    pub result: Result<Value, Box<Diagnostic>>,
}

impl Outcome {
    /// Visits each of its parts, as a description and numbers.
    fn walk(&self, visit: &mut dyn FnMut(fmt::Arguments, &[f64])) {
        visit(format_args!("{}", self.printed), &[]);
        match &self.result {
            Err(fault) => visit(format_args!("{fault:?}"), &[]),
            Ok(value) => value.walk(&mut |part| match (part.as_array(), part) {
                (Some(array), _) => {
                    let labels: Vec<_> = array.all_labels().collect();
                    visit(format_args!("{:?} {:?} {labels:?}", array.kind, array.shape), array.known().unwrap())
                }
                (_, Value::Record(record)) => visit(format_args!("{:?} {:?}", record.form, record.names), &[]),
                _ => visit(format_args!("{}", part.describe()), &[]),
            }),
        }
    }

    /// The sign of 0 counts; all NaNs are one.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = vec![];
        self.walk(&mut |text, numbers| {
            bytes.write_fmt(text).unwrap();
            bytes.extend(numbers.iter().flat_map(|x| if x.is_nan() { f64::NAN } else { *x }.to_le_bytes()));
        });
        bytes
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = vec![];
        self.walk(&mut |text, numbers| lines.push(format!("{text} {numbers:?}")));
        lines
    }
}

struct Runner {
    session: Session,
    capture: Arc<Capture>,
    /// How it stands before each program.
    start: Snapshot,
}

impl Runner {
    fn new(options: Options) -> Runner {
        let capture = Arc::new(Capture::default());
        let mut session = Session::new(options, capture.clone());
        session.run(&Input::text("header.net", HEADER)).expect("the header runs");
        Runner { start: session.interpreter.snapshot(), session, capture }
    }

    /// All sessions number their names and files alike, so one tree serves them all.
    fn compile(&mut self, program: &str) -> Result<Script, Vec<Diagnostic>> {
        let file = self.session.sources.add(Source { name: "random.net".into(), text: program.into(), library: false });
        let (mut script, scopes) = (parse(file, program)?, self.session.scopes().collect::<Vec<_>>());
        let mut globals = scopes[0].names.values().map(|global| global.index + 1).max().unwrap();
        let faults = resolve(&mut script, &mut Scope::default(), &scopes, &mut globals);
        if faults.is_empty() { Ok(script) } else { Err(faults) }
    }

    /// `None` if it panics.
    fn run(&mut self, script: &Script) -> Option<Outcome> {
        let interpreter = &mut self.session.interpreter;
        interpreter.restore(self.start.clone());
        let result = match catch_unwind(AssertUnwindSafe(|| interpreter.run(script))).ok()? {
            Ok(value) => Ok(value),
            Err(Unwind::Fault(fault)) => Err(fault),
            Err(other) => Err(Diagnostic::new(format!("{other:?}")).into()),
        };
        Some(Outcome { printed: std::mem::take(&mut self.capture.0.lock().unwrap()), result })
    }
}

/// An eager session, and one for each setting. Programs that share them share the library's cached programs.
pub struct Paths {
    eager: Runner,
    others: Vec<(Setting, Runner)>,
    recorded: u64,
}

impl Paths {
    pub fn new(settings: &[Setting]) -> Paths {
        let recorded = |&setting: &Setting| {
            let Setting { threads, lanes, keen } = setting;
            (setting, Runner::new(Options { threads: Some(threads), lanes, keen, ..Default::default() }))
        };
        let eager = Runner::new(Options { eager: true, threads: Some(1), ..Default::default() });
        Paths { eager, others: settings.iter().map(recorded).collect(), recorded: 0 }
    }

    /// Whether the first setting has run any cells or rounds as a program since this was last asked.
    pub fn has_recorded(&mut self) -> bool {
        let total = self.others[0].1.session.interpreter.explanations().iter().map(|site| site.recorded).sum();
        std::mem::replace(&mut self.recorded, total) < total
    }

    /// What the eager run gave, or how another differs from it.
    pub fn compare(&mut self, program: &str) -> Result<Outcome, String> {
        let script = match self.eager.compile(program) {
            Ok(script) => script,
            Err(mut faults) => return Ok(Outcome { printed: String::new(), result: Err(faults.remove(0).into()) }),
        };
        let eager = self.eager.run(&script).ok_or("the eager run panics")?;
        let bytes = eager.bytes();
        for (setting, runner) in &mut self.others {
            let other = runner.run(&script).ok_or_else(|| format!("it panics with {setting:?}"))?;
            if other.bytes() != bytes {
                let (a, b) = eager.lines().into_iter().zip(other.lines()).find(|(a, b)| a != b).unwrap_or_default();
                return Err(format!("eagerly: {a:.600}\nwith {setting:?}: {b:.600}"));
            }
        }
        Ok(eager)
    }
}

/// A short program that fails as this one does, and how.
pub fn report(program: String, settings: &[Setting]) -> String {
    let alone = |program: &str| Paths::new(settings).compare(program).err();
    if alone(&program).is_none() {
        return format!("{program}\nIt fails only after the earlier programs of its batch.");
    }
    // Fresh sessions are slow to make, so they get only the programs that are still well formed.
    let mut checker = Runner::new(Options::default());
    let short = shrink(program, |program| checker.compile(program).is_ok() && alone(program).is_some());
    format!("{HEADER}{short}\n{}", alone(&short).unwrap_or_default())
}

/// Whether a program gives the same when some of its cells come from shards, and when all are stored.
pub fn agrees_from_a_checkpoint(program: &str) -> bool {
    let run = |options| {
        let mut runner = Runner::new(options);
        let result = runner.session.run(&Input::text("random.net", program)).map_err(|failure| match failure {
            Failure::Faults(mut faults) => faults.remove(0).into(),
            other => Diagnostic::new(format!("{other:?}")).into(),
        });
        Outcome { printed: runner.capture.0.lock().unwrap().clone(), result }.bytes()
    };
    let folder = tempfile::tempdir().unwrap();
    let resume = |shard: Option<&str>, eager, lanes| {
        let mut checkpoint = Checkpoint::open(folder.path()).unwrap();
        checkpoint.shard = shard.map(|shard| shard.parse().unwrap());
        run(Options { checkpoint: Some(checkpoint), eager, lanes, keen: true, ..Default::default() })
    };
    resume(Some("1/3"), false, Some(5));
    resume(Some("2/2"), true, None);
    let plain = run(Options::default());
    [false, true].into_iter().all(|eager| resume(None, eager, None) == plain)
}

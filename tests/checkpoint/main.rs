//! A run that is stopped and resumed, or shared among shards, gives what one uninterrupted run gives.

mod changes;
mod processes;
mod resuming;
mod shards;
mod storage;

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrig::checkpoint::Checkpoint;
use netrig::eval::{Host, Options};
use netrig::session::{Failure, Input, Session, with_stack};
use netrig::value::Value;

/// Keeps all that it is told, and asks to stop after so many looks.
#[derive(Default)]
struct Listener {
    printed: Mutex<String>,
    warnings: Mutex<Vec<String>>,
    notes: Mutex<Vec<String>>,
    looks: AtomicUsize,
    patience: AtomicUsize,
}

impl Host for Listener {
    fn print(&self, text: &str) -> std::io::Result<()> {
        self.printed.lock().unwrap().push_str(text);
        Ok(())
    }

    fn warn(&self, message: &str) {
        self.warnings.lock().unwrap().push(message.into());
    }

    fn note(&self, message: &str) {
        self.notes.lock().unwrap().push(message.into());
    }

    fn interrupted(&self) -> bool {
        self.looks.fetch_add(1, Relaxed) >= self.patience.load(Relaxed)
    }
}

#[derive(Debug)]
struct Ran {
    printed: String,
    /// The last value to its last bit, or else the failure.
    result: Result<String, String>,
    warnings: Vec<String>,
    notes: Vec<String>,
    /// The cells that ran, in the script's own experiments.
    computed: u64,
    looks: usize,
}

impl Ran {
    #[track_caller]
    fn agrees_with(&self, other: &Ran) -> &Ran {
        assert_eq!((&self.printed, &self.result), (&other.printed, &other.result));
        self
    }

    #[track_caller]
    fn warns(&self, words: &str) -> &Ran {
        assert!(matches!(&self.warnings[..], [only] if only.contains(words)), "{:?}", self.warnings);
        self
    }

    #[track_caller]
    fn fails(&self, words: &str) {
        assert!(self.result.as_ref().is_err_and(|error| error.contains(words)), "{:?}", self.result);
    }
}

fn bits(value: &Value) -> String {
    let mut text = String::new();
    value.walk(&mut |part| {
        let _ = match (part.as_array(), part) {
            (Some(array), _) => {
                let numbers: Vec<u64> = array.known().unwrap().iter().map(|x| x.to_bits()).collect();
                let labels: Vec<_> = array.all_labels().collect();
                writeln!(text, "{:?} {:?} {labels:?} {numbers:x?}", array.kind, array.shape)
            }
            (_, Value::Record(record)) => writeln!(text, "{:?} {:?}", record.form, record.names),
            (_, Value::Text(_) | Value::Figure(_) | Value::Part(_)) => writeln!(text, "{part:?}"),
            _ => writeln!(text, "{}", part.describe()),
        };
    });
    text
}

struct Live {
    session: Session,
    listener: Arc<Listener>,
}

impl Live {
    fn new(options: Options) -> Live {
        let listener = Arc::new(Listener { patience: usize::MAX.into(), ..Default::default() });
        Live { session: Session::new(options, listener.clone()), listener }
    }

    fn computed(&self) -> u64 {
        let sites = self.session.interpreter.explanations().into_iter();
        let own = sites.filter(|site| site.is_experiment && !self.session.sources.get(site.site.file).library);
        own.map(|site| site.recorded + site.eager).sum()
    }

    fn run(&mut self, input: &Input, patience: usize) -> Ran {
        let (listener, before) = (self.listener.clone(), self.computed());
        listener.looks.store(0, Relaxed);
        listener.patience.store(patience, Relaxed);
        let result = self.session.run(input).map(|value| bits(&value)).map_err(|failure| match failure {
            Failure::ShareDone => "share done".into(),
            _ => self.session.render(&failure, false),
        });
        let printed = std::mem::take(&mut *listener.printed.lock().unwrap());
        let [warnings, notes] = [&listener.warnings, &listener.notes].map(|all| all.lock().unwrap().split_off(0));
        Ran {
            printed,
            result,
            warnings,
            notes,
            computed: self.computed() - before,
            looks: listener.looks.load(Relaxed),
        }
    }
}

/// A folder with a script, `model.net`, and a checkpoint, `work`.
struct Project {
    folder: tempfile::TempDir,
    settings: Vec<(String, String)>,
}

impl Project {
    fn new(script: &str) -> Project {
        let project = Project { folder: tempfile::tempdir().unwrap(), settings: vec![] };
        project.write("model.net", script);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// It stores in the smallest steps that there are.
    fn options(&self, shard: Option<&str>) -> Options {
        let mut checkpoint = Checkpoint::open(self.path("work")).unwrap();
        (checkpoint.shard, checkpoint.interval) = (shard.map(|shard| shard.parse().unwrap()), Duration::ZERO);
        Options { checkpoint: Some(checkpoint), threads: Some(1), ..Default::default() }
    }

    fn run_with(&self, options: Options, patience: usize) -> Ran {
        let file = Input::file(&self.path("model.net")).unwrap();
        let input = Input { name: "model.net".into(), settings: self.settings.clone(), ..file };
        with_stack(|| Live::new(options).run(&input, patience))
    }

    fn plain(&self) -> Ran {
        self.run_with(Options::default(), usize::MAX)
    }

    fn resume(&self) -> Ran {
        self.run_with(self.options(None), usize::MAX)
    }

    fn shard(&self, shard: &str) -> Ran {
        self.run_with(self.options(Some(shard)), usize::MAX)
    }

    /// Every file in the checkpoint, with its content.
    fn stored(&self) -> Vec<(PathBuf, Vec<u8>)> {
        files_in(self.path("work"))
    }

    fn logs(&self) -> Vec<(PathBuf, Vec<u8>)> {
        self.stored().into_iter().filter(|(path, _)| path.extension().is_some_and(|end| end == "cells")).collect()
    }

    #[track_caller]
    fn still_holds(&self, files: &[(PathBuf, Vec<u8>)]) {
        for (path, content) in files {
            assert!(std::fs::read(path).is_ok_and(|now| now == *content), "{} has changed", path.display());
        }
    }
}

fn files_in(path: PathBuf) -> Vec<(PathBuf, Vec<u8>)> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_in(entry.unwrap().path())).collect(),
        Err(_) => std::fs::read(&path).map(|content| (path, content)).into_iter().collect(),
    }
}

/// The `n`-th of some ways to run, which cut the work differently.
fn varied(options: Options, n: usize) -> Options {
    let (threads, lanes, eager) = [(1, None, false), (2, None, true), (2, Some(5), false), (3, Some(1), false)][n % 4];
    Options { threads: Some(threads), lanes, eager, keen: lanes.is_some(), ..options }
}

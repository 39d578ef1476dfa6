//! Runs scripts inside the test's process.
#![allow(dead_code, reason = "each test program uses some of these")]

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use netrig::eval::{Host, Options};
use netrig::session::{Input, Session, with_stack};

#[derive(Default)]
pub struct Capture(pub Mutex<String>);

impl Host for Capture {
    fn print(&self, text: &str) -> std::io::Result<()> {
        self.0.lock().unwrap().push_str(text);
        Ok(())
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub printed: String,
    /// The last value as `print` would show it, or the rendered error.
    pub result: Result<String, String>,
    pub explained: String,
}

impl Outcome {
    /// What it printed, given that it succeeded.
    #[track_caller]
    pub fn output(&self) -> &str {
        assert!(self.result.is_ok(), "{}", self.result.as_ref().unwrap_err());
        &self.printed
    }

    /// The last line that it printed, as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.output().lines().last().expect("it prints")).expect("it prints JSON")
    }
}

pub fn run(input: &Input, options: Options) -> Outcome {
    with_stack(|| {
        let capture = Arc::new(Capture::default());
        let mut session = Session::new(options, capture.clone());
        let result = session.run(input);
        let result =
            result.map(|value| session.interpreter.show(&value)).map_err(|failure| session.render(&failure, false));
        Outcome { printed: capture.0.lock().unwrap().clone(), result, explained: session.explain() }
    })
}

pub fn seeded(seed: u64) -> Options {
    Options { seed: Some(seed), ..Default::default() }
}

/// A script of the repository, by its path from the top, with some `param`s set.
pub fn script(path: impl AsRef<Path>, settings: &[(&str, &str)]) -> Input {
    let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Input { settings, ..Input::file(path.as_ref()).expect("the script is there") }
}

/// The files of a folder that have this extension, in order.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).expect("the folder is there").map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    paths
}

#[track_caller]
pub fn assert_near(found: &serde_json::Value, expected: f64, tolerance: f64) {
    let found = found.as_f64().unwrap_or_else(|| panic!("{found} is not a number"));
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}

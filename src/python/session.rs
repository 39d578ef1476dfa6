//! The session, as Python calls it.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, TryLockError};

use pyo3::exceptions::{PyKeyError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use super::inward::Given;
use super::worker::Worker;
use super::{Error, outward};
use crate::checkpoint::Checkpoint;
use crate::diagnostic::{Diagnostic, Sources};
use crate::eval::{MAX_THREADS, Options};
use crate::session::Input;
use crate::shadows;
use crate::syntax::lexer::{Kind, tokens};

/// A name and a text, or a file.
#[derive(FromPyObject)]
enum Script {
    Text(String, String),
    File(PathBuf),
}

/// Python's threads take turns before they come here.
#[pyclass(frozen, module = "netrig._native")]
pub struct Session(Mutex<Worker>);

pub fn in_use() -> PyErr {
    PyRuntimeError::new_err(
        "this session is in the middle of a run: it was called from inside that run, or the process was forked during it",
    )
}

fn placeless(fault: Diagnostic) -> PyErr {
    Error::new_err(fault.render(&Sources::default(), false).trim_end().to_owned())
}

impl Session {
    fn worker(&self) -> PyResult<MutexGuard<'_, Worker>> {
        match self.0.try_lock() {
            Ok(worker) => Ok(worker),
            // The run that panicked has been undone.
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(in_use()),
        }
    }
}

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        seed: Option<u64>,
        threads: Option<usize>,
        eager: bool,
        checkpoint: Option<PathBuf>,
    ) -> PyResult<Session> {
        if threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(PyValueError::new_err(format!("threads must be from 1 to {MAX_THREADS}")));
        }
        let checkpoint = py.detach(|| checkpoint.map(Checkpoint::open).transpose()).map_err(placeless)?;
        Ok(Session(
            py.detach(|| Worker::new(Options { seed, threads, eager, checkpoint, ..Options::default() })).into(),
        ))
    }

    fn run<'py>(
        &self,
        script: Script,
        given: Vec<(String, Given)>,
        seed: Option<u64>,
        listener: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = listener.py();
        let input = match script {
            Script::Text(name, text) => Input::text(&name, &text),
            Script::File(path) => py.detach(|| Input::file(&path)).map_err(placeless)?,
        };
        let input = Input { given: given.into_iter().map(|(name, value)| (name, value.0)).collect(), ..input };
        let mut worker = self.worker()?;
        let value = worker.run(listener, move |session| {
            let usual = session.interpreter.options().clone();
            if let Some(seed) = seed {
                session.interpreter.options_mut().seed = Some(seed);
                session.interpreter.reseed(seed);
            }
            let inherited = shadows::inherited(session, &input.text);
            let result = session.run(&input);
            *session.interpreter.options_mut() = usual;
            result.inspect(|_| inherited.iter().for_each(|name| drop(shadows::follow(session, name))))
        })?;
        outward::convert(py, &worker.session(py)?.interpreter, &value)
    }

    fn get<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let mut worker = self.worker()?;
        let session = worker.session(py)?;
        let value = session.get(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        outward::convert(py, &session.interpreter, value)
    }

    fn has(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        Ok(self.worker()?.session(py)?.get(name).is_some())
    }

    fn set(&self, py: Python<'_>, name: &str, value: Given) -> PyResult<()> {
        let declaration = format!("let {name}");
        if !matches!(&tokens(0, &declaration, true)[..], [_, token] if token.kind == Kind::Name && token.text == name) {
            return Err(PyValueError::new_err(format!("{name:?} is not a name that a script can use")));
        }
        self.worker()?.session(py)?.set(name, value.0);
        Ok(())
    }

    fn names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let mut worker = self.worker()?;
        let own = worker.session(py)?.scopes().take(1);
        Ok(own.flat_map(|scope| scope.names.keys()).map(ToString::to_string).collect())
    }

    fn seed(&self, py: Python<'_>) -> PyResult<u64> {
        Ok(self.worker()?.session(py)?.interpreter.seed())
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.worker()?.session(py)?.explain())
    }
}

//! Runs a script on a thread of its own, while the calling thread relays its output and watches for Ctrl-C.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;

use super::{Error, outward};
use crate::eval::{Host, Options, STACK_SIZE};
use crate::figures::Figure;
use crate::session::{Failure, Mark, Session, with_stack};
use crate::value::Value;

/// How often Python may run its signal handlers.
const POLL: Duration = Duration::from_millis(10);
/// How long Ctrl-C waits for the script. One that is deep in a single operation then stops unwatched.
const GRACE: Duration = Duration::from_millis(30);
/// How many events a script may be ahead of Python.
const BACKLOG: usize = 256;

enum Event {
    Print(String),
    Warning(String),
    /// What the command line writes to standard error.
    Note(String),
    Figure(Arc<Figure>),
    Finished,
}

/// The host. It never calls Python, so all output comes from the caller's thread, in order.
struct Relay {
    events: SyncSender<Event>,
    interrupted: AtomicBool,
}

impl Relay {
    fn send(&self, event: Event) -> std::io::Result<()> {
        self.events.send(event).map_err(|_| ErrorKind::BrokenPipe.into())
    }
}

impl Host for Relay {
    fn print(&self, text: &str) -> std::io::Result<()> {
        if self.interrupted() { Err(ErrorKind::BrokenPipe.into()) } else { self.send(Event::Print(text.into())) }
    }

    fn report_seed(&self, seed: u64) {
        self.note(&format!("seed {seed}"));
    }

    fn note(&self, message: &str) {
        let _ = self.send(Event::Note(message.into()));
    }

    fn warn(&self, message: &str) {
        let _ = self.send(Event::Warning(message.into()));
    }

    fn show(&self, figure: &Arc<Figure>) -> bool {
        self.send(Event::Figure(figure.clone())).is_ok()
    }

    fn interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }
}

/// What a script's thread hands back.
struct Outcome {
    session: Session,
    before: Mark,
    result: std::thread::Result<Result<Value, Failure>>,
}

pub struct Worker {
    /// `None` while `thread` has it.
    session: Option<Session>,
    thread: Option<JoinHandle<Outcome>>,
    relay: Arc<Relay>,
    /// The lock only lets it be borrowed while the GIL is released.
    events: Mutex<Receiver<Event>>,
    /// The process that the session's threads belong to.
    process: u32,
}

impl Worker {
    pub fn new(options: Options) -> Worker {
        let (sender, events) = sync_channel(BACKLOG);
        let relay = Arc::new(Relay { events: sender, interrupted: AtomicBool::new(false) });
        let session = with_stack(|| Session::new(options, relay.clone()));
        Worker { session: Some(session), thread: None, relay, events: events.into(), process: std::process::id() }
    }

    /// The session, once any interrupted script has let go of it.
    pub fn session(&mut self, py: Python<'_>) -> PyResult<&mut Session> {
        self.notice_fork();
        while self.thread.is_some() {
            self.abandon(py, POLL);
            py.check_signals()?;
        }
        self.session.as_mut().ok_or_else(super::session::in_use)
    }

    /// Does `job`, and calls the listener's `write`, `warn`, `note` and `show` as it goes. If any of them fails, or a
    /// signal's handler, the job is undone.
    pub fn run(
        &mut self,
        listener: &Bound<'_, PyAny>,
        job: impl FnOnce(&mut Session) -> Result<Value, Failure> + Send + 'static,
    ) -> PyResult<Value> {
        let py = listener.py();
        self.session(py)?;
        self.start(job)?;
        if let Err(error) = self.listen(listener) {
            self.relay.interrupted.store(true, Relaxed);
            self.abandon(py, GRACE);
            return Err(error);
        }
        match self.finish(py, true)?.unwrap_or_else(|panic| resume_unwind(panic)) {
            Ok(value) => Ok(value),
            Err(Failure::Interrupted) => Err(PyKeyboardInterrupt::new_err(())),
            Err(failure) => Err(Error::new_err(self.session(py)?.render(&failure, false).trim_end().to_owned())),
        }
    }

    fn start(&mut self, job: impl FnOnce(&mut Session) -> Result<Value, Failure> + Send + 'static) -> PyResult<()> {
        // The session follows once the thread exists, so that a system which refuses one does not cost it.
        let (hand_over, handed) = sync_channel::<Session>(1);
        let relay = self.relay.clone();
        self.thread = Some(std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let mut session = handed.recv().expect("the session is sent at once");
            let before = session.mark();
            let result = catch_unwind(AssertUnwindSafe(|| job(&mut session)));
            let _ = relay.send(Event::Finished);
            Outcome { session, before, result }
        })?);
        self.session.take().into_iter().for_each(|session| drop(hand_over.send(session)));
        Ok(())
    }

    /// The events that are there, after waiting up to so long for the first.
    fn receive(&mut self, py: Python<'_>, patience: Duration) -> Vec<Event> {
        let events = self.events.get_mut().expect("it is never locked");
        py.detach(move || events.recv_timeout(patience).into_iter().chain(events.try_iter().take(BACKLOG)).collect())
    }

    fn listen(&mut self, listener: &Bound<'_, PyAny>) -> PyResult<()> {
        let py = listener.py();
        loop {
            let events = self.receive(py, POLL);
            let finished = matches!(events.last(), Some(Event::Finished));
            let result = py.check_signals().and_then(|()| deliver(events, listener));
            if finished && result.is_err() {
                drop(self.finish(py, false)?);
            }
            if finished || result.is_err() {
                return result;
            }
        }
    }

    /// Waits up to so long for an interrupted script to end, and then undoes it.
    fn abandon(&mut self, py: Python<'_>, patience: Duration) {
        let deadline = Instant::now() + patience;
        while self.thread.is_some()
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            if let Some(Event::Finished) = self.receive(py, left).last() {
                drop(self.finish(py, false));
            }
        }
    }

    /// Takes the session back from a thread that has finished.
    fn finish(&mut self, py: Python<'_>, keep: bool) -> PyResult<std::thread::Result<Result<Value, Failure>>> {
        let thread = self.thread.take();
        let outcome = py.detach(|| thread?.join().ok());
        let Outcome { mut session, before, result } =
            outcome.ok_or_else(|| PyRuntimeError::new_err("this session has been lost"))?;
        if !keep || !matches!(result, Ok(Ok(_))) {
            session.go_back(before);
        }
        self.session = Some(session);
        self.relay.interrupted.store(false, Relaxed);
        Ok(result)
    }

    /// A forked process has the session's memory, but none of its threads.
    fn notice_fork(&mut self) {
        if std::mem::replace(&mut self.process, std::process::id()) != self.process {
            std::mem::forget(self.thread.take());
            self.session.iter_mut().for_each(|session| session.interpreter.forget_threads());
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.notice_fork();
    }
}

/// Prints that come together are written together, as each write may cost a message to a notebook.
fn deliver(events: Vec<Event>, listener: &Bound<'_, PyAny>) -> PyResult<()> {
    let mut events = events.into_iter().peekable();
    while let Some(event) = events.next() {
        match event {
            Event::Print(mut text) => {
                while let Some(Event::Print(more)) = events.next_if(|event| matches!(event, Event::Print(_))) {
                    text += &more;
                }
                listener.call_method1("write", (text,))?
            }
            Event::Warning(message) => listener.call_method1("warn", (message,))?,
            Event::Note(message) => listener.call_method1("note", (message,))?,
            Event::Figure(figure) => listener.call_method1("show", (outward::Figure(figure),))?,
            Event::Finished => break,
        };
    }
    Ok(())
}

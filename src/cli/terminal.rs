//! Standard output, standard error and Ctrl-C.

use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use terminal_size::{Height, Width, terminal_size_of};

use super::{INTERRUPTED, progress};
use crate::diagnostic::Diagnostic;
use crate::eval::Host;
use crate::figures::Screen;
use crate::session::{Failure, Session};
use crate::value::display::Room;
use crate::value::{Value, display};

/// How long a script has to stop by itself after Ctrl-C. It may be deep in one large operation, or waiting on a pipe.
pub const GRACE: Duration = Duration::from_millis(80);
/// For a terminal that does not tell its size.
const USUAL_ROOM: Room = Room { columns: 80, rows: 24 };
/// The lines around a value: the input, a heading, a note and the next prompt.
const MARGIN: usize = 4;

/// How often Ctrl-C has been pressed.
static PRESSES: AtomicUsize = AtomicUsize::new(0);
/// Someone is at the prompt, whose session Ctrl-C must never end.
static INTERACTIVE: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// The presses that are past and done with.
    forgotten: AtomicUsize,
    shows_progress: bool,
}

impl Terminal {
    pub fn new() -> Arc<Terminal> {
        // Without a handler, Ctrl-C still ends the process. Only the first is set.
        let _ = ctrlc::set_handler(|| {
            PRESSES.fetch_add(1, Relaxed);
            if !INTERACTIVE.load(Relaxed) {
                std::thread::sleep(GRACE);
                // Saying so could block, as the script may have.
                let _ = std::thread::Builder::new().spawn(|| tell("Interrupted\n"));
                std::thread::sleep(GRACE / 8);
                std::process::exit(INTERRUPTED.into());
            }
        });
        Arc::new(Terminal { forgotten: AtomicUsize::new(0), shows_progress: takes_escapes(stderr()) })
    }

    /// Forgets any earlier Ctrl-C. From now on, one only abandons the work in hand.
    pub fn attend(&self) {
        INTERACTIVE.store(true, Relaxed);
        self.forgotten.store(PRESSES.load(Relaxed), Relaxed);
    }

    pub fn is_attended(&self) -> bool {
        INTERACTIVE.load(Relaxed)
    }

    /// Writes results from outside a script.
    pub fn write(&self, text: &str) -> Result<(), Failure> {
        self.print(text).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Failure::Interrupted,
            _ => Diagnostic::new(format!("the results cannot be written: {error}")).into(),
        })
    }

    /// Writes the value of an input: cut to a terminal, and whole to a pipe or file.
    pub fn echo(&self, session: &Session, value: &Value) -> Result<(), Failure> {
        let text = match value {
            Value::None => return Ok(()),
            Value::Array(_) | Value::List(_) | Value::Record(_) if stdout().is_terminal() => {
                let Room { columns, rows } = room(stdout());
                display::fitted(value, Room { columns, rows: rows.saturating_sub(MARGIN) })
            }
            _ => session.interpreter.show(value),
        };
        self.write(&(text + "\n"))
    }
}

impl Host for Terminal {
    fn print(&self, text: &str) -> std::io::Result<()> {
        let _hidden = progress::hide();
        stdout().write_all(text.as_bytes())
    }

    fn report_seed(&self, seed: u64) {
        tell(&format!("seed {seed}\n"));
    }

    fn warn(&self, message: &str) {
        tell(&format!("Warning: {message}\n"));
    }

    fn note(&self, message: &str) {
        tell(&format!("{message}\n"));
    }

    fn progress(&self, done: usize, total: usize) {
        if self.shows_progress && (done >= total || !self.interrupted()) {
            progress::report(done, total);
        }
    }

    fn screen(&self) -> Screen {
        Screen { columns: room(stdout()).columns, color: has_color(stdout()) }
    }

    fn interrupted(&self) -> bool {
        PRESSES.load(Relaxed) != self.forgotten.load(Relaxed)
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn tell(text: &str) {
    let _hidden = progress::hide();
    let _ = stderr().write_all(text.as_bytes());
}

pub fn tell_failure(session: &Session, failure: &Failure) {
    tell(&session.render(failure, has_color(stderr())));
}

fn takes_escapes(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn has_color(stream: impl IsTerminal) -> bool {
    takes_escapes(stream) && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

#[cfg(unix)]
use std::os::fd::AsFd as Stream;
#[cfg(windows)]
use std::os::windows::io::AsHandle as Stream;

pub fn room(stream: impl Stream) -> Room {
    let size = terminal_size_of(stream);
    size.map_or(USUAL_ROOM, |(Width(columns), Height(rows))| Room { columns: columns.into(), rows: rows.into() })
}

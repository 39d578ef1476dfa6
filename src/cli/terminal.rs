//! Standard output, standard error and Ctrl-C.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::diagnostic::Diagnostic;
use crate::eval::Host;
use crate::session::Failure;

pub struct Terminal {
    interrupted: AtomicBool,
}

impl Terminal {
    pub fn new() -> Arc<Terminal> {
        let terminal = Arc::new(Terminal { interrupted: AtomicBool::new(false) });
        let handle = terminal.clone();
        // Without a handler, Ctrl-C still ends the process.
        let _ = ctrlc::set_handler(move || handle.interrupted.store(true, Relaxed));
        terminal
    }

    /// Writes results from outside a script.
    pub fn write(&self, text: &str) -> Result<(), Failure> {
        self.print(text).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => Failure::Interrupted,
            _ => Diagnostic::new(format!("the results cannot be written: {error}")).into(),
        })
    }
}

impl Host for Terminal {
    fn print(&self, text: &str) -> std::io::Result<()> {
        std::io::stdout().write_all(text.as_bytes())
    }

    fn report_seed(&self, seed: u64) {
        tell(&format!("seed {seed}\n"));
    }

    fn warn(&self, message: &str) {
        tell(&format!("Warning: {message}\n"));
    }

    fn screen(&self) -> crate::figures::Screen {
        crate::figures::Screen { color: has_color() && std::io::stdout().is_terminal(), ..Default::default() }
    }

    fn interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn has_color() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

//! Runs an input on a thread of its own, so that Ctrl-C need not wait for the end of one large operation.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Instant;

use super::Repl;
use crate::cli::terminal::{GRACE, Terminal};
use crate::diagnostic::Diagnostic;
use crate::eval::{Host, STACK_SIZE};
use crate::session::{Failure, Input};
use crate::value::Value;

impl Repl<'_> {
    /// If the input does not stop in time, it keeps the session and its terminal, which stays interrupted, and the
    /// REPL goes on with spare ones. It then ends unwatched, after the operation that it is in.
    pub(super) fn run_aside(&mut self, input: Input) -> Result<Value, Failure> {
        let terminal = Terminal::new();
        let spare = self.session.spare(terminal.clone());
        let (mut session, (sender, receiver)) = (std::mem::replace(&mut self.session, spare), channel());
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
            let result = session.run(&input);
            let _ = sender.send((session, result));
        });
        let mut pressed = None;
        let failure = match thread {
            Err(error) => Diagnostic::new(format!("the input cannot be started: {error}")).into(),
            Ok(_) => loop {
                match receiver.recv_timeout(GRACE / 8) {
                    Ok((session, result)) => {
                        self.session = session;
                        return result;
                    }
                    Err(RecvTimeoutError::Disconnected) => {
                        break Diagnostic::new("netrig has a fault of its own; the input is undone").into();
                    }
                    Err(_)
                        if self.terminal.interrupted()
                            && pressed.get_or_insert_with(Instant::now).elapsed() >= GRACE =>
                    {
                        break Failure::Interrupted;
                    }
                    Err(_) => {}
                }
            },
        };
        self.terminal = terminal;
        self.terminal.progress(0, 0);
        Err(failure)
    }
}

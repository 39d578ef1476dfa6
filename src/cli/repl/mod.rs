//! The REPL: inputs in, values out.

mod aside;
mod commands;
mod editor;
mod transcript;

use std::io::{IsTerminal, stdin, stdout};
use std::path::Path;
use std::sync::Arc;

use super::terminal::{Terminal, tell, tell_failure};
use super::{FAULT, INTERRUPTED, RunOptions};
use crate::diagnostic::Diagnostic;
use crate::eval::{Host, Options};
use crate::session::{Failure, Input, Session};
use crate::shadows;
use crate::syntax::is_incomplete;
use crate::syntax::lexer::{Kind, tokens};
use crate::value::Value;
use transcript::Transcript;

struct Repl<'a> {
    options: &'a RunOptions,
    terminal: Arc<Terminal>,
    session: Session,
    transcript: Transcript,
    /// How many inputs have been typed. Messages name an input by its number.
    count: usize,
    failed: bool,
    finished: bool,
}

/// Runs `first`, if there is one, and then what standard input holds. Gives the exit status.
pub(super) fn main(options: &RunOptions, first: Option<&Path>) -> u8 {
    options.with(|opened| start(Repl::new(options, opened, Terminal::new()), first))
}

fn start(mut repl: Repl, first: Option<&Path>) -> u8 {
    let interactive = stdin().is_terminal() && stdout().is_terminal();
    if interactive {
        repl.terminal.attend();
    }
    if let Some(path) = first {
        let input = Input::file(path).map_err(Failure::from);
        let result = input.and_then(|input| repl.run(Input { settings: repl.options.set.clone(), ..input }, false));
        repl.conclude(result.map(drop));
    }
    if interactive {
        return editor::converse(repl);
    }
    let result = repl.read_piped();
    repl.conclude(result.map_err(|error| Diagnostic::new(format!("the input cannot be read: {error}")).into()));
    match repl.failed {
        _ if repl.terminal.interrupted() => INTERRUPTED,
        true => FAULT,
        false => 0,
    }
}

impl<'a> Repl<'a> {
    fn new(options: &'a RunOptions, opened: Options, terminal: Arc<Terminal>) -> Self {
        let session = Session::new(opened, terminal.clone());
        let transcript = Transcript::new(session.interpreter.seed(), options.seed.is_some());
        Repl { options, terminal, session, transcript, count: 0, failed: false, finished: false }
    }

    fn read_piped(&mut self) -> std::io::Result<()> {
        let (mut lines, mut text) = (stdin().lines().peekable(), String::new());
        while !self.finished && !self.terminal.interrupted() {
            let Some(line) = lines.next().transpose()? else { break };
            text += &line;
            // Only an `if` waits for the next line, so a program that drives this pipe gets other answers at once.
            let mut else_follows = || {
                let first = lines.peek().and_then(|next| Some(tokens(0, next.as_ref().ok()?, false).first()?.kind));
                first == Some(Kind::Else)
            };
            if needs_more(&text) || may_take_else(&text) && else_follows() {
                text.push('\n');
            } else {
                self.handle(&std::mem::take(&mut text));
            }
        }
        if !text.is_empty() {
            self.handle(&text);
        }
        Ok(())
    }

    /// Takes one whole input: a command or code.
    fn handle(&mut self, text: &str) {
        let result = match split_command(text).or_else(|| self.meant_command(text.trim())) {
            Some((name, argument)) => self.command(name, argument),
            None if text.trim().is_empty() => Ok(()),
            None => self.run_typed(text).and_then(|value| self.terminal.echo(&self.session, &value)),
        };
        self.conclude(result);
    }

    /// What people type out of habit from R, MATLAB and Python. A function's bare name asks for its help.
    fn meant_command<'t>(&self, text: &'t str) -> Option<(&'static str, &'t str)> {
        let word = text.strip_suffix("()").unwrap_or(text);
        match (self.session.get(word), word) {
            (Some(value), _) => (word == text && value.is_function()).then_some(("help", word)),
            (None, "help") => Some(("help", "")),
            (None, "exit" | "quit") => Some(("quit", "")),
            _ => Some(("help", text.strip_prefix('?')?)),
        }
    }

    fn conclude(&mut self, result: Result<(), Failure>) {
        match result {
            Ok(()) => {}
            // Nobody reads the results any more.
            Err(Failure::Interrupted) if !self.terminal.interrupted() => self.finished = true,
            Err(failure) => {
                self.failed = true;
                tell_failure(&self.session, &failure);
            }
        }
    }

    fn run_typed(&mut self, code: &str) -> Result<Value, Failure> {
        self.count += 1;
        self.run(Input::text(&format!("input {}", self.count), code), true)
    }

    fn run(&mut self, input: Input, echoed: bool) -> Result<Value, Failure> {
        let inherited = shadows::inherited(&self.session, &input.text);
        let result = if self.terminal.is_attended() { self.run_aside(input.clone()) } else { self.session.run(&input) };
        if self.options.explain {
            tell(&self.session.explain());
        }
        let value = result?;
        self.transcript.add(&input, echoed && !value.is_none());
        for name in inherited {
            self.transcript.doubts.extend(shadows::follow(&mut self.session, &name));
        }
        Ok(value)
    }
}

/// The name and the rest of `:name rest`.
fn split_command(text: &str) -> Option<(&str, &str)> {
    let command = text.trim_start().strip_prefix(':')?;
    Some(command.split_once(char::is_whitespace).unwrap_or((command, "")))
}

/// A bracket is open, an operator ends the line, or `##` lines wait for their declaration.
fn needs_more(text: &str) -> bool {
    match split_command(text) {
        Some((name, code)) => name == "time" && is_incomplete(code),
        None => is_incomplete(text) || text.split('\n').all(|line| line.trim_start().starts_with("##")),
    }
}

fn may_take_else(text: &str) -> bool {
    let tokens = tokens(0, text, false);
    let mut depth = 0;
    let mut outermost = tokens.iter().map(|token| token.kind).filter(|kind| {
        depth += i32::from(kind.opens()) - i32::from(kind.closes());
        depth == 0
    });
    outermost.any(|kind| kind == Kind::If)
}

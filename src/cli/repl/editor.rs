//! The prompt: line editing, history, colour and completion.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::stdout;
use std::path::PathBuf;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor};

use super::commands::COMMANDS;
use super::{Repl, needs_more, split_command};
use crate::cli::FAULT;
use crate::cli::highlight::highlight;
use crate::cli::terminal::{has_color, tell};
use crate::help;
use crate::library::{PAPERS, module_names};

const PROMPT: &str = "net> ";
const INDENT: &str = "  ";
/// How many inputs the history keeps.
const MAX_HISTORY: usize = 5000;

/// Reads and runs inputs until Ctrl-D or `:quit`, and gives the exit status.
pub fn converse(repl: Repl) -> u8 {
    tell(concat!("netrig ", env!("CARGO_PKG_VERSION"), ". Type :help for help; Ctrl-D leaves.\n"));
    match read_inputs(&RefCell::new(repl)) {
        Ok(()) => 0,
        Err(error) => {
            tell(&format!("Error: the terminal cannot be read: {error}\n"));
            FAULT
        }
    }
}

fn read_inputs(repl: &RefCell<Repl>) -> rustyline::Result<()> {
    let config = Config::builder()
        .max_history_size(MAX_HISTORY)?
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .color_mode(if has_color(stdout()) { ColorMode::Enabled } else { ColorMode::Disabled });
    let mut editor: Editor<Helper, FileHistory> = Editor::with_config(config.build())?;
    editor.set_helper(Some(Helper(repl)));
    // A history that cannot be read or written is no reason to stop.
    let history = history_path();
    let _ = history.as_ref().map(|path| editor.load_history(path));
    while !repl.borrow().finished {
        let text = match editor.readline(PROMPT) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            read => read?,
        };
        editor.add_history_entry(&text)?;
        let _ = history.as_ref().map(|path| editor.append_history(path));
        repl.borrow().terminal.attend();
        repl.borrow_mut().handle(&text);
    }
    Ok(())
}

fn history_path() -> Option<PathBuf> {
    let chosen = std::env::var_os("NETRIG_HISTORY").map(PathBuf::from);
    chosen.or_else(|| Some(std::env::home_dir()?.join(".netrig_history")))
}

struct Helper<'r, 'a>(&'r RefCell<Repl<'a>>);

impl rustyline::Helper for Helper<'_, '_> {}

impl rustyline::hint::Hinter for Helper<'_, '_> {
    type Hint = String;
}

impl Validator for Helper<'_, '_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if needs_more(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Highlighter for Helper<'_, '_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        if split_command(line).is_some_and(|(name, _)| name != "time") { line.into() } else { highlight(line).into() }
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}

impl Completer for Helper<'_, '_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..cursor];
        let (word, mut texts): (&str, Vec<String>) = match split_command(typed) {
            Some((name, _)) if !typed.trim_start().contains(char::is_whitespace) => {
                (name, COMMANDS.iter().map(|command| format!("{} ", command.name)).collect())
            }
            Some(("load" | "save", _)) => return FilenameCompleter::new().complete_path(line, cursor),
            Some(("paper", word)) => (word, PAPERS.iter().map(|paper| paper.name.into()).collect()),
            Some(("help" | "source", word)) => {
                let library = help::sections().into_iter().flat_map(|section| section.entries).map(|entry| entry.name);
                let repl = self.0.borrow();
                let own = repl.session.scopes().flat_map(|scope| scope.names.keys()).map(ToString::to_string);
                (word, library.chain(own).chain(module_names().map(Into::into)).collect())
            }
            _ if typed.rsplit('\n').next().is_some_and(|own| own.trim().is_empty()) => ("", vec![INDENT.into()]),
            _ => {
                let (start, found) = help::complete(&mut self.0.borrow_mut().session, line, cursor);
                (&typed[start..], found.into_iter().map(|candidate| candidate.text).collect())
            }
        };
        texts.retain(|text| text.starts_with(word));
        texts.sort();
        texts.dedup();
        let pairs = texts.into_iter().map(|text| Pair { display: text.trim_end().into(), replacement: text });
        Ok((cursor - word.len(), pairs.collect()))
    }
}

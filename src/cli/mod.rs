//! The command line: the only place that knows the terminal.

mod paper;
mod terminal;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};

use crate::eval::{Host, Options};
use crate::kernels::MAX_WIDTH;
use crate::session::{Failure, Input, Session, with_stack};
use crate::value::Value;
use terminal::Terminal;

const FAULT: u8 = 1;
const INTERRUPTED: u8 = 130;

/// A small language for cognitive models: networks over any semiring, replicated, swept and fitted.
#[derive(Parser)]
#[command(name = "netrig", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script
    Run {
        file: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run code, and print its last value
    Eval {
        #[arg(allow_hyphen_values = true)]
        code: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Check a script's syntax, names and argument lists, without running it
    Check { file: PathBuf },
    /// Rerun an experiment, and set its results beside the paper's
    Paper(paper::Paper),
}

#[derive(Args, Default)]
struct RunOptions {
    /// Override a `param` with any expression
    #[arg(long, value_name = "NAME=EXPR", value_parser = setting)]
    set: Vec<(String, String)>,
    /// Override the script's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many threads to use [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// How many cells a thread runs at once [default: what suits the model]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_WIDTH as i64))]
    lanes: Option<u16>,
    /// Record nothing: slow, and the reference for all other settings
    #[arg(long)]
    eager: bool,
    /// Say how each replicate, sweep and hot loop ran
    #[arg(long)]
    explain: bool,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=EXPR")
}

impl RunOptions {
    fn session(&self, host: Arc<dyn Host>) -> Session {
        let (threads, lanes) = (self.threads.map(usize::from), self.lanes.map(usize::from));
        Session::new(Options { seed: self.seed, threads, lanes, eager: self.eager }, host)
    }

    fn run(&self, session: &mut Session, input: Input) -> Result<Value, Failure> {
        let result = session.run(&Input { settings: self.set.clone(), ..input });
        if self.explain {
            terminal::tell(&session.explain());
        }
        result
    }
}

/// Runs a command line, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match Cli::try_parse_from(arguments) {
        Ok(cli) => with_stack(|| execute(cli.command)),
        Err(error) => {
            let _ = error.print();
            error.exit_code() as u8
        }
    }
}

fn execute(command: Command) -> u8 {
    let terminal = Terminal::new();
    let defaults = RunOptions::default();
    let options = match &command {
        Command::Run { options, .. } | Command::Eval { options, .. } => options,
        Command::Paper(paper) => &paper.options,
        Command::Check { .. } => &defaults,
    };
    let mut session = options.session(terminal.clone());
    let result = match &command {
        Command::Run { file, .. } => {
            Input::file(file).map_err(Failure::from).and_then(|input| options.run(&mut session, input)).map(drop)
        }
        Command::Eval { code, .. } => options.run(&mut session, Input::text("code", code)).and_then(|value| {
            if value.is_none() { Ok(()) } else { terminal.write(&(session.interpreter.show(&value) + "\n")) }
        }),
        Command::Check { file } => Input::file(file).map_err(Failure::from).and_then(|input| session.check(&input)),
        Command::Paper(paper) => paper.run(&mut session, &terminal),
    };
    match result {
        Ok(()) => 0,
        // Nobody reads the results any more, as after `| head`.
        Err(Failure::Interrupted) if !terminal.interrupted() => 0,
        Err(failure) => {
            terminal::tell(&session.render(&failure, terminal::has_color()));
            if matches!(failure, Failure::Interrupted) { INTERRUPTED } else { FAULT }
        }
    }
}

//! The command line: the only place that knows the terminal.

mod highlight;
mod lsp;
mod paper;
mod progress;
mod repl;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueHint};

use crate::checkpoint::{Checkpoint, Shard};
use crate::diagnostic::{Diagnostic, Sources};
use crate::eval::{Host, MAX_THREADS, Options};
use crate::kernels::{Allocator, MAX_WIDTH};
use crate::session::{Failure, Input, Session, with_stack};
use crate::value::Value;
use terminal::Terminal;

const FAULT: u8 = 1;
const INTERRUPTED: u8 = 130;

/// The global allocator of any program that offers this command line.
pub const ALLOCATOR: Allocator = Allocator(|| {
    let _ = std::io::stderr().write_all(b"Error: the script needs more memory than the system gives\n");
    std::process::exit(FAULT.into())
});

const EXAMPLES: &str = "\
Examples:
  netrig                                   start the REPL
  netrig run model.net --set epochs=300    run a script with one `param` changed
  netrig run -i model.net                  run it, then explore what it has built
  netrig run model.net --checkpoint work   store finished cells; run it again to go on
  netrig eval 'inner([1, 2], [5, 3], min_plus)'
  netrig paper                             list the papers' experiments

Exit status: 0; 1 for a fault in the script or its data; 2 for a wrong command line; 130 on Ctrl-C.";

/// A small language for cognitive models: networks over any semiring, replicated, swept and fitted.
#[derive(Parser)]
#[command(name = "netrig", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
#[command(mut_arg("set", |set| set.hide(true)), mut_arg("shard", |shard| shard.hide(true)))]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options of the REPL")]
    options: RunOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script
    Run {
        /// The script
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
        /// End in the REPL, with the script's names
        #[arg(short, long, conflicts_with = "shard")]
        interactive: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run code, and print its last value
    Eval {
        /// One statement or more
        #[arg(allow_hyphen_values = true)]
        code: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Check a script's syntax, names and argument lists, without running it
    Check {
        /// The script
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
    },
    /// Rerun an experiment, and set its results beside the paper's
    Paper(paper::Paper),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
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
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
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
    /// Store the finished cells of each outermost replicate or sweep here, and use those that are stored
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    checkpoint: Option<PathBuf>,
    /// Compute share I of N of the first unfinished replicate or sweep, and stop; a run without it gathers
    #[arg(long, value_name = "I/N", requires = "checkpoint")]
    shard: Option<Shard>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=EXPR")
}

impl RunOptions {
    fn open(&self) -> Result<Options, Diagnostic> {
        let mut checkpoint = self.checkpoint.as_ref().map(Checkpoint::open).transpose()?;
        checkpoint.iter_mut().for_each(|checkpoint| checkpoint.shard = self.shard);
        let (threads, lanes) = (self.threads.map(usize::from), self.lanes.map(usize::from));
        Ok(Options { seed: self.seed, threads, lanes, eager: self.eager, checkpoint, ..Default::default() })
    }

    /// Gives the exit status of `work`, or else tells why the checkpoint cannot be opened.
    fn with(&self, work: impl FnOnce(Options) -> u8) -> u8 {
        self.open().map(work).unwrap_or_else(|fault| {
            terminal::tell(&fault.render(&Sources::default(), terminal::has_color(std::io::stderr())));
            FAULT
        })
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
    let parsed = Cli::try_parse_from(arguments).and_then(|cli| match cli.options.set[..] {
        _ if cli.options.shard.is_some() => {
            Err(Cli::command()
                .error(ErrorKind::ArgumentConflict, "--shard needs a script: netrig run FILE --shard ..."))
        }
        [] => Ok(cli),
        _ => {
            Err(Cli::command().error(ErrorKind::ArgumentConflict, "--set needs a script: netrig run -i FILE --set ..."))
        }
    });
    match parsed {
        Ok(cli) => with_stack(|| cli.command.map_or_else(|| repl::main(&cli.options, None), execute)),
        Err(error) => {
            let _ = error.print();
            error.exit_code() as u8
        }
    }
}

fn execute(command: Command) -> u8 {
    match command {
        Command::Run { file, interactive: true, options } => repl::main(&options, Some(&file)),
        Command::Run { file, options, .. } => {
            in_session(&options, |session, _| options.run(session, Input::file(&file)?).map(drop))
        }
        Command::Eval { code, options } => in_session(&options, |session, terminal| {
            let value = options.run(session, Input::text("code", &code))?;
            terminal.echo(session, &value)
        }),
        Command::Check { file } => in_session(&RunOptions::default(), |session, _| session.check(&Input::file(&file)?)),
        Command::Paper(paper) => in_session(&paper.options, |session, terminal| paper.run(session, terminal)),
        Command::Lsp => lsp::main(),
        Command::Completions { shell } => in_session(&RunOptions::default(), |_, terminal| {
            let mut script = vec![];
            clap_complete::generate(shell, &mut Cli::command(), "netrig", &mut script);
            terminal.write(&String::from_utf8_lossy(&script))
        }),
    }
}

/// Does the work in a new session, tells any failure, and gives the exit status.
fn in_session(options: &RunOptions, work: impl FnOnce(&mut Session, &Arc<Terminal>) -> Result<(), Failure>) -> u8 {
    options.with(|options| {
        let terminal = Terminal::new();
        let mut session = Session::new(options, terminal.clone());
        match work(&mut session, &terminal) {
            Ok(()) if terminal.interrupted() => INTERRUPTED,
            Ok(()) | Err(Failure::ShareDone) => 0,
            // Nobody reads the results any more, as after `| head`.
            Err(Failure::Interrupted) if !terminal.interrupted() => 0,
            Err(failure) => {
                terminal::tell_failure(&session, &failure);
                if matches!(failure, Failure::Interrupted) { INTERRUPTED } else { FAULT }
            }
        }
    })
}

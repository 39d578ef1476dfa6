//! `netrig paper`: the experiments of the two papers.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::RunOptions;
use super::terminal::{self, Terminal};
use crate::eval::Host;
use crate::papers;
use crate::session::{Failure, Session};

#[derive(Args)]
pub struct Paper {
    /// The experiment; without it, they are listed
    name: Option<String>,
    /// Print its script, which runs on its own
    #[arg(long, requires = "name", conflicts_with_all = ["json", "out", "RunOptions"])]
    source: bool,
    /// Print the table as JSON
    #[arg(long, requires = "name")]
    json: bool,
    /// Write its tables as CSV, and its figures as SVG and PNG
    #[arg(long, value_name = "DIR", requires = "name")]
    out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) options: RunOptions,
}

/// Drops what a script prints, so that standard output holds only JSON.
struct Quiet(Arc<dyn Host>);

impl Host for Quiet {
    fn print(&self, _: &str) -> std::io::Result<()> {
        Ok(())
    }

    fn warn(&self, message: &str) {
        self.0.warn(message);
    }

    fn note(&self, message: &str) {
        self.0.note(message);
    }

    fn progress(&self, done: usize, total: usize) {
        self.0.progress(done, total);
    }

    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}

impl Paper {
    /// The session is left as the run left it, for rendering a failure.
    pub(super) fn run(&self, session: &mut Session, terminal: &Arc<Terminal>) -> Result<(), Failure> {
        let Some(name) = &self.name else { return terminal.write(&papers::list()) };
        if self.source {
            return terminal.write(papers::find(name)?.text);
        }
        if self.json {
            *session = Session::new(session.interpreter.options().clone(), Arc::new(Quiet(terminal.clone())));
        }
        let result = papers::run(session, name, &self.options.set);
        if self.options.explain {
            terminal::tell(&session.explain());
        }
        result?;
        if self.json {
            terminal.write(&format!("{}\n", papers::to_data(session)?))?;
        }
        if let Some(folder) = &self.out {
            papers::save(session, name, folder)?.iter().for_each(|path| terminal::tell(&format!("wrote {path}\n")));
        }
        Ok(())
    }
}

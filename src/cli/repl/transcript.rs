//! The inputs that succeeded, as a script that replays them.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::files::disk::write_whole;
use crate::session::Input;
use crate::syntax::ast::{ExprKind, Statement, StatementKind};
use crate::syntax::lexer::{Kind, tokens};
use crate::syntax::parse;

const HEADING: &str = "# A session of the netrig REPL\n";

pub struct Transcript {
    script: String,
    /// The seed that `--seed` has put in the place of all others.
    forced: Option<u64>,
    /// The folders of the inputs that name files.
    folders: Vec<PathBuf>,
    /// Why the script may not do what the session did.
    pub doubts: Vec<String>,
}

impl Transcript {
    pub fn new(seed: u64, forced: bool) -> Transcript {
        let script = format!("{HEADING}seed {seed}\n");
        Transcript { script, forced: forced.then_some(seed), folders: vec![], doubts: vec![] }
    }

    /// Writes out what the command line overrode. A script may not drop a value, so the last is printed or named.
    pub fn add(&mut self, input: &Input, echoed: bool) {
        let statements = parse(0, &input.text).map(|script| script.statements).unwrap_or_default();
        let mut text = input.text.clone();
        for (from_end, Statement { kind, span }) in statements.iter().rev().enumerate() {
            let (span, code) = match kind {
                StatementKind::Expr(_) if from_end == 0 && echoed => (span, format!("print({})", &text[span.range()])),
                StatementKind::Expr(expr) if from_end == 0 && !matches!(expr.kind, ExprKind::Call(..)) => {
                    (span, format!("let _ = {}", &text[span.range()]))
                }
                StatementKind::Seed(_) if let Some(seed) = self.forced => (span, format!("seed {seed}")),
                StatementKind::Param(variable, _)
                    if let Some((name, value)) =
                        input.settings.iter().rfind(|(name, _)| variable.name.text == *name) =>
                {
                    (span, format!("param {name} = {}", value.trim()))
                }
                _ => continue,
            };
            text.replace_range(span.range(), &code);
        }
        self.script.extend(["\n", text.trim_start_matches('\u{feff}').trim(), "\n"]);
        if names_files(&input.text) {
            self.folders.push(input.folder.clone());
        }
    }

    /// Gives the reasons why the script may not replay, if there are any.
    pub fn save(&self, path: &Path) -> Result<Vec<String>, Diagnostic> {
        if path.exists() && !is_transcript(path) {
            let message = format!("{} is there already, and is not a saved session", path.display());
            return Err(Diagnostic::new(message).help("choose another name, or remove that file first"));
        }
        write_whole(path, |file| file.write_all(self.script.as_bytes()))?;
        let whole = |folder: &Path| Path::new(".").join(folder).canonicalize().ok();
        let moved = self.folders.iter().any(|folder| whole(folder) != path.parent().and_then(whole));
        let moved = moved.then(|| "paths are relative to a script's folder, so those in this one need changing".into());
        Ok(self.doubts.iter().cloned().chain(moved).collect())
    }
}

fn is_transcript(path: &Path) -> bool {
    let mut start = [0; HEADING.len()];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == HEADING.as_bytes()
}

fn names_files(code: &str) -> bool {
    let takes_path = |name: &str| {
        crate::builtins::all().any(|builtin| builtin.name() == name && builtin.parameters().any(|p| p.0 == "path"))
    };
    tokens(0, code, false).windows(2).any(|pair| match pair[1].kind {
        Kind::OpenQuote => pair[0].text == "use",
        Kind::OpenParen => takes_path(pair[0].text),
        _ => false,
    })
}

//! Running the papers' experiments. Each is a script that leaves its `findings` in `results`.

use std::path::Path;

use arcstr::ArcStr;

use crate::diagnostic::Diagnostic;
use crate::library::{Module, PAPERS};
use crate::session::{Failure, Input, Session};
use crate::value::{Value, json::to_json};

pub fn find(name: &str) -> Result<&'static Module, Diagnostic> {
    PAPERS.iter().find(|paper| paper.name == name).ok_or_else(|| {
        Diagnostic::new(format!("there is no experiment `{name}`")).suggest(name, PAPERS.iter().map(|paper| paper.name))
    })
}

/// Each experiment's name and title, a line each.
pub fn list() -> String {
    let width = PAPERS.iter().map(|paper| paper.name.len()).max().unwrap_or(0);
    PAPERS.iter().map(|paper| format!("{:width$}  {}\n", paper.name, paper.title())).collect()
}

/// Runs an experiment, and gives the names that it has declared in the session, in order of declaration.
pub fn run(session: &mut Session, name: &str, settings: &[(String, String)]) -> Result<Vec<ArcStr>, Failure> {
    let paper = find(name)?;
    session.run(&Input { settings: settings.into(), ..Input::text(paper.path, paper.text) })?;
    let mut declared: Vec<_> = (session.scopes().take(1).flat_map(|own| &own.names))
        .filter_map(|(name, global)| Some((global.declared?, name.clone())))
        .filter(|(span, _)| session.sources.get(span.file).name == paper.path)
        .collect();
    declared.sort_by_key(|(span, _)| span.start);
    Ok(declared.into_iter().map(|(_, name)| name).collect())
}

/// The title, seed, claims and assumptions of the experiment that has just run.
pub fn to_data(session: &mut Session) -> Result<serde_json::Value, Failure> {
    let code = "{ title: results.title, claims: results.claims, notes: results.notes }";
    let mut data = to_json(&session.run(&Input::text("--json", code))?)?;
    data["seed"] = session.interpreter.seed().into();
    Ok(data)
}

/// Writes the tables and figures of the experiment that has just run, and gives their paths.
pub fn save(session: &mut Session, name: &str, folder: &Path) -> Result<Vec<ArcStr>, Failure> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Diagnostic::new(format!("the folder {} cannot be made: {error}", folder.display())))?;
    let prefix = folder.join(format!("{name}_"));
    let prefix = prefix.to_str().ok_or_else(|| Diagnostic::new("the folder's name must be UTF-8"))?;
    session.set("prefix", Value::text(prefix));
    let paths = session.run(&Input::text("--out", "save_findings(results, prefix)"))?;
    Ok(paths.as_list().unwrap_or_default().iter().filter_map(Value::as_text).cloned().collect())
}

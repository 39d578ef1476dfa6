//! What a name means, for the REPL, editors and the reference. Nothing here knows the terminal.

mod complete;
mod keywords;
mod locate;
mod reference;

pub use complete::{Candidate, Category, complete};
pub use locate::{Meaning, meaning_at};
pub use reference::{Section, reference, sections};

use crate::diagnostic::Diagnostic;
use crate::eval::Builtin;
use crate::library::{MODULES, Module};
use crate::session::Session;
use crate::syntax::ast::{ExprKind, Statement, StatementKind};
use crate::syntax::parse;
use crate::syntax::scope::Global;

/// The help on one name.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub name: String,
    pub signature: String,
    pub about: String,
    /// A script, then `#` and its value.
    pub example: String,
    /// Its declaration, unless that is in Rust.
    pub source: Option<String>,
    /// What to `use` first.
    pub module: Option<&'static str>,
}

impl Entry {
    fn of_builtin(builtin: &Builtin) -> Entry {
        let [name, signature, about, example] =
            [builtin.name(), builtin.signature, builtin.about, builtin.example].map(String::from);
        Entry { name, signature, about, example, ..Default::default() }
    }

    /// Reads the `##` lines above a declaration. Those that go on with `>` are its example.
    fn of_statement(text: &str, statement: &Statement, module: Option<&'static str>) -> Option<Entry> {
        let (StatementKind::Let(variable, value) | StatementKind::Param(variable, value)) = &statement.kind else {
            return None;
        };
        let (start, source) = (statement.span.start as usize, &text[statement.span.range()]);
        let head = match &value.kind {
            ExprKind::Function(function) => text[start..function.body.span.start as usize].trim_start_matches("fn "),
            _ => &text[start..variable.name.span.end as usize],
        };
        let above = text[..start].trim_end_matches([' ', '\t']).lines().rev();
        let mut comments: Vec<&str> = above.map_while(|line| line.trim().strip_prefix("##")).map(str::trim).collect();
        comments.reverse();
        let (example, about): (Vec<&str>, Vec<&str>) = comments.iter().partition(|line| line.starts_with('>'));
        let example = example.iter().map(|line| line.strip_prefix("> ").unwrap_or(&line[1..]));
        Some(Entry {
            name: variable.name.text.to_string(),
            signature: head.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")"),
            about: about.join("\n"),
            example: example.collect::<Vec<_>>().join("\n"),
            source: Some(source.into()),
            module,
        })
    }

    fn of_global(session: &Session, name: &str, global: &Global) -> Option<Entry> {
        let Some(span) = global.declared else {
            return crate::builtins::all().nth(global.index as usize).map(Entry::of_builtin);
        };
        let source = session.sources.get(span.file);
        let module = MODULES.iter().find(|module| source.library && source.name == module.path);
        declarations(&source.text, module.map(|module| module.name)).into_iter().rfind(|entry| entry.name == name)
    }

    /// The example as a whole script.
    pub fn script(&self) -> String {
        match self.module.map(|module| format!("use {module}\n")) {
            Some(line) if !self.example.is_empty() && !self.example.contains(&line) => line + &self.example,
            _ => self.example.clone(),
        }
    }

    pub fn markdown(&self) -> String {
        let code = |code: &str| if code.is_empty() { String::new() } else { format!("```netrig\n{code}\n```") };
        paragraphs([format!("`{}`", self.signature), self.about.clone(), code(&self.script())])
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn declarations(text: &str, module: Option<&'static str>) -> Vec<Entry> {
    let statements = parse(0, text).map(|script| script.statements).unwrap_or_default();
    statements.iter().filter_map(|statement| Entry::of_statement(text, statement, module)).collect()
}

/// The public names of library files.
pub fn entries(files: &[Module]) -> Vec<Entry> {
    let module = |file: &Module| MODULES.iter().any(|other| other.path == file.path).then_some(file.name);
    let all = files.iter().flat_map(|file| declarations(file.text, module(file)));
    all.filter(|entry| !entry.name.starts_with('_')).collect()
}

fn global<'s>(session: &'s Session, name: &str) -> Option<&'s Global> {
    session.scopes().find_map(|scope| scope.names.get(name))
}

/// What a name means in this session; failing that, as a keyword, or in a module that is not in use.
pub fn lookup(session: &Session, name: &str) -> Result<Entry, Diagnostic> {
    if let Some(entry) = global(session, name).and_then(|global| Entry::of_global(session, name, global)) {
        return Ok(entry);
    }
    let mut library: Vec<Entry> = sections().into_iter().flat_map(|section| section.entries).collect();
    match library.iter().position(|entry| entry.name == name) {
        Some(found) => Ok(library.swap_remove(found)),
        None => {
            let own = session.scopes().flat_map(|scope| scope.names.keys()).map(|name| name.as_str());
            let known = library.iter().map(|entry| entry.name.as_str()).chain(own);
            Err(Diagnostic::new(format!("nothing is named `{name}`")).suggest(name, known))
        }
    }
}

/// The library's entries whose name or text holds these words.
pub fn search(words: &str) -> Vec<Entry> {
    let words = words.to_lowercase();
    let matches = |entry: &Entry| entry.name.contains(&words) || entry.about.to_lowercase().contains(&words);
    sections().into_iter().flat_map(|section| section.entries).filter(matches).collect()
}

//! The whole library in order, and the page that lists it.

use super::{Entry, entries, keywords, paragraphs};
use crate::builtins::TOPICS;
use crate::library::{PRELUDE, modules};

pub struct Section {
    pub title: String,
    pub entries: Vec<Entry>,
}

/// The keywords, the built-ins, the prelude, then the modules.
pub fn sections() -> Vec<Section> {
    let words = Section { title: "Keywords".into(), entries: keywords::entries().collect() };
    let builtins = TOPICS.iter().map(|(title, builtins)| Section {
        title: title.to_string(),
        entries: builtins.iter().map(Entry::of_builtin).collect(),
    });
    let prelude = PRELUDE.chunks(1).map(|file| Section { title: file[0].title().into(), entries: entries(file) });
    let modules =
        modules().map(|files| Section { title: format!("Module `{}`", files[0].name), entries: entries(files) });
    [words].into_iter().chain(builtins).chain(prelude).chain(modules).collect()
}

const INTRODUCTION: &str = "\
# Reference

<!-- Generated from the declarations: UPDATE_REFERENCE=1 cargo test --test help -->

Every keyword and library name, as `:help NAME` shows it in the [REPL](repl.md). The text after an example's last
`#` is its value. A parameter written `name:` must be given by name. A module's names need `use MODULE` first.";

/// The text of `docs/reference.md`.
pub fn reference() -> String {
    let sections = sections();
    let index = sections.iter().map(|section| {
        let names: Vec<String> = section.entries.iter().map(|entry| format!("`{}`", entry.name)).collect();
        let anchor = section.title.to_lowercase().replace(' ', "-").replace(|c: char| !is_in_anchor(c), "");
        format!("| [{}](#{anchor}) | {} |\n", section.title, names.join(" "))
    });
    let index = format!("| Section | Names |\n|---|---|\n{}", index.collect::<String>().trim_end());
    let pages = sections.iter().flat_map(|section| {
        let entries = section.entries.iter().map(|entry| format!("### {}", entry.markdown()));
        [format!("## {}", section.title)].into_iter().chain(entries)
    });
    paragraphs([INTRODUCTION.into(), index].into_iter().chain(pages)) + "\n"
}

fn is_in_anchor(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_')
}

//! Places in source files, messages about them, and the one renderer of those messages.

use std::fmt::Write as _;

use arcstr::ArcStr;
use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};
use serde::{Deserialize, Serialize};

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span { end: other.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    pub name: ArcStr,
    pub text: ArcStr,
    /// Part of the embedded library. A fault there is shown at the user's call first.
    pub library: bool,
}

/// Every text that has been parsed. A [`Span`]'s `file` is a position in this list.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn add(&mut self, source: Source) -> u32 {
        self.0.push(source);
        self.0.len() as u32 - 1
    }

    pub fn get(&self, file: u32) -> &Source {
        &self.0[file as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter()
    }

    pub fn text(&self, span: Span) -> &str {
        &self.get(span.file).text[span.range()]
    }

    /// `file:line`.
    pub fn locate(&self, span: Span) -> String {
        let source = self.get(span.file);
        let line = source.text[..span.start as usize].matches('\n').count() + 1;
        format!("{}:{line}", source.name)
    }
}

/// A fault in a script or its data, as plain data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    /// Written under `span`.
    pub label: Option<String>,
    /// Other places that explain this one.
    pub related: Vec<(Span, String)>,
    pub help: Option<String>,
    pub notes: Vec<String>,
    /// The calls that led here, innermost first.
    pub trace: Vec<Span>,
}

/// How many calls of a trace are listed.
const SHOWN_CALLS: usize = 6;
/// Each experiment around a fault adds a note, and a recursion may have thousands.
const SHOWN_NOTES: usize = 12;
/// A fault in a line of more bytes than this is shown without it.
const LONGEST_LINE: usize = 10_000;
/// Longer names get no suggestion, since comparing two takes the product of their lengths.
const LONGEST_NAME: usize = 100;

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), ..Default::default() }
    }

    /// Sets the place, unless a more exact one is set already.
    pub fn at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Offers the closest of `known`, or lists them when they are few and none is close.
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let names = known.iter().map(AsRef::as_ref);
        match closest(name, names.clone()) {
            Some(best) => self.help(format!("did you mean `{best}`?")),
            None if (1..=16).contains(&known.len()) => {
                let list: Vec<_> = names.map(|name| format!("`{name}`")).collect();
                self.help(format!("the choices are {}", list.join(", ")))
            }
            None => self,
        }
    }

    pub fn render(&self, sources: &Sources, color: bool) -> String {
        let places: Vec<Span> = self.span.iter().chain(&self.trace).copied().collect();
        let in_library = |span: &Span| sources.get(span.file).library;
        let shown = places.iter().position(|span| !in_library(span)).unwrap_or(0);
        let Some(&main) = places.get(shown) else {
            return self.render_without_place();
        };
        let source = &sources.get(main.file).text;
        let (before, after) = source.split_at(main.start as usize);
        if before.rsplit('\n').take(1).chain(after.split('\n').take(1)).map(str::len).sum::<usize>() > LONGEST_LINE {
            return self.clone().note(format!("at {}", sources.locate(main))).render_without_place();
        }
        let locate = |span: Span| (sources.get(span.file).name.clone(), span.range());
        let label = |span, text: &str, color| Label::new(locate(span)).with_message(text).with_color(color);
        let text = match &self.label {
            Some(text) if shown == 0 => text,
            _ if shown == 0 => "here",
            _ => "in this call",
        };
        let mut report = Report::build(ReportKind::Error, locate(main))
            .with_config(Config::new().with_color(color).with_index_type(IndexType::Byte))
            .with_message(&self.message);
        let related = self.related.iter().filter(|(span, _)| !in_library(span));
        let mut labels: Vec<_> = related.map(|(span, text)| (*span, text.as_str(), Color::Blue)).collect();
        labels.push((main, text, Color::Red));
        // Ariadne starts a new block whenever a label lies above the one before it.
        labels.sort_by_key(|(span, ..)| (span.file != main.file, span.file, span.end));
        report.add_labels(labels.into_iter().map(|(span, text, color)| label(span, text, color)));
        if let Some(help) = &self.help {
            report.add_help(help);
        }
        if let (Some(text), 1..) = (&self.label, shown) {
            report.add_note(text);
        }
        self.notes.iter().take(SHOWN_NOTES).for_each(|note| report.add_note(note));
        if let more @ 1.. = self.notes.len().saturating_sub(SHOWN_NOTES) {
            report.add_note(format!("and {more} more"));
        }
        let mut callers: Vec<_> =
            places[shown + 1..].iter().filter(|span| !in_library(span)).map(|span| sources.locate(*span)).collect();
        callers.retain(|place| *place != sources.locate(main));
        callers.dedup();
        if !callers.is_empty() {
            callers.truncate(SHOWN_CALLS);
            report.add_note(format!("called from {}", callers.join(", from ")));
        }
        let files = std::iter::once(main).chain(self.related.iter().map(|(span, _)| *span));
        let cache =
            ariadne::sources(files.map(|span| sources.get(span.file)).map(|s| (s.name.clone(), s.text.clone())));
        let mut bytes = Vec::new();
        match report.finish().write(cache, &mut bytes) {
            Ok(()) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(_) => self.render_without_place(),
        }
    }

    fn render_without_place(&self) -> String {
        let mut text = format!("Error: {}\n", self.message);
        let help = self.help.iter().map(|help| ("Help", help));
        for (kind, line) in help.chain(self.label.iter().chain(&self.notes).map(|note| ("Note", note))) {
            let _ = writeln!(text, "  {kind}: {line}");
        }
        text
    }
}

/// The name in `known` that `name` is most likely a slip for.
pub fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (lower, length) = (name.to_lowercase(), name.chars().count());
    let allowed = (length + 1) / 3;
    known
        .into_iter()
        .filter(|candidate| length <= LONGEST_NAME && candidate.chars().count().abs_diff(length) <= allowed)
        .map(|candidate| (strsim::damerau_levenshtein(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

//! `netrig lsp`: errors, help, completion and definitions for an editor. It never runs a script.

use std::io::{self, stdin, stdout};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use super::{FAULT, terminal};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Host, Options};
use crate::help::{self, Category, Meaning};
use crate::session::{Failure, Input, Session};
use crate::syntax::parse;

/// Standard output belongs to the protocol.
struct Silent;

impl Host for Silent {
    fn print(&self, _: &str) -> io::Result<()> {
        Ok(())
    }
}

struct Document {
    text: String,
    /// It holds the names of the last version that parsed.
    session: Session,
}

#[derive(Default)]
struct Server {
    /// By their addresses, which also name them among a session's sources.
    documents: FxHashMap<String, Document>,
    shut_down: bool,
}

/// Serves standard input until it ends, and gives the exit status.
pub fn main() -> u8 {
    let mut server = Server::default();
    match server.serve() {
        Ok(()) if server.shut_down => 0,
        Ok(()) => FAULT,
        Err(error) => {
            terminal::tell(&format!("Error: the editor's messages cannot be followed: {error}\n"));
            FAULT
        }
    }
}

impl Server {
    fn serve(&mut self) -> io::Result<()> {
        while let Some(message) = Message::read(&mut stdin().lock())? {
            let reply = match message {
                Message::Request(request) => Some(self.answer(request).into()),
                Message::Notification(notice) if notice.method == "exit" => break,
                Message::Notification(notice) => self.note(&notice).map(Message::from),
                Message::Response(_) => None,
            };
            reply.map_or(Ok(()), |reply| reply.write(&mut stdout()))?;
        }
        Ok(())
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let query = match method.as_str() {
            "initialize" => return Response::new_ok(id, introduction()),
            "shutdown" => {
                self.shut_down = true;
                return Response::new_ok(id, ());
            }
            "textDocument/hover" => Document::hover,
            "textDocument/completion" => Document::completion,
            "textDocument/definition" => Document::definition,
            _ => return Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("{method} is not served")),
        };
        let result = params["textDocument"]["uri"].as_str().and_then(|uri| {
            let document = self.documents.get_mut(uri)?;
            query(document, uri, offset(&document.text, &params["position"])?)
        });
        Response::new_ok(id, result)
    }

    fn note(&mut self, Notification { method, params }: &Notification) -> Option<Notification> {
        let uri = params["textDocument"]["uri"].as_str()?;
        let faults = match method.as_str() {
            "textDocument/didOpen" => self.update(uri, params["textDocument"]["text"].as_str()?),
            "textDocument/didChange" => {
                self.update(uri, params["contentChanges"].as_array()?.last()?["text"].as_str()?)
            }
            "textDocument/didClose" => self.documents.remove(uri).map(|_| vec![])?,
            _ => return None,
        };
        Some(Notification::new("textDocument/publishDiagnostics".into(), json!({ "uri": uri, "diagnostics": faults })))
    }

    fn update(&mut self, uri: &str, text: &str) -> Vec<Json> {
        let folder = path_of(uri).as_deref().and_then(Path::parent).map(PathBuf::from).unwrap_or_default();
        let mut session = Session::new(Options::default(), Arc::new(Silent));
        let faults = match session.outline(&Input { folder, ..Input::text(uri, text) }) {
            Err(Failure::Faults(faults)) => faults.iter().map(|fault| diagnostic(&session, uri, fault)).collect(),
            _ => vec![],
        };
        let earlier = self.documents.remove(uri).filter(|_| parse(0, text).is_err());
        let session = earlier.map_or(session, |document| document.session);
        self.documents.insert(uri.into(), Document { text: text.into(), session });
        faults
    }
}

fn introduction() -> Json {
    json!({
        "serverInfo": { "name": "netrig", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            // Each change brings the whole text.
            "textDocumentSync": 1,
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
        },
    })
}

impl Document {
    fn hover(&mut self, _: &str, cursor: usize) -> Option<Json> {
        let Meaning::Global(entry, _) = help::meaning_at(&self.session, &self.text, cursor)? else { return None };
        Some(json!({ "contents": { "kind": "markdown", "value": entry.markdown() } }))
    }

    fn completion(&mut self, _: &str, cursor: usize) -> Option<Json> {
        let (start, found) = help::complete(&mut self.session, &self.text, cursor);
        let range = range(&self.text, start..cursor);
        let items = found.iter().map(|help::Candidate { text, category }| {
            // The protocol's numbers for kinds of item.
            let kind = match category {
                Category::Function => 3,
                Category::Field => 5,
                Category::Variable => 6,
                Category::Module => 9,
                Category::Argument => 10,
                Category::Label => 12,
                Category::Keyword => 14,
            };
            json!({ "label": text.trim_end(), "kind": kind, "textEdit": { "range": range, "newText": text } })
        });
        // What is offered depends on what has been typed, so the editor must ask again.
        Some(json!({ "isIncomplete": true, "items": items.collect::<Vec<_>>() }))
    }

    fn definition(&mut self, uri: &str, cursor: usize) -> Option<Json> {
        match help::meaning_at(&self.session, &self.text, cursor)? {
            Meaning::Local(bytes) => Some(json!({ "uri": uri, "range": range(&self.text, bytes) })),
            Meaning::Global(_, declared) => location(&self.session, uri, declared?),
        }
    }
}

/// What stands before a whole path in its address.
const SCHEME: &str = if cfg!(windows) { "file:///" } else { "file://" };

fn path_of(uri: &str) -> Option<PathBuf> {
    Some(percent_decode_str(uri.strip_prefix(SCHEME)?).decode_utf8().ok()?.as_ref().into())
}

fn uri_of(path: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    let parts = path.split(std::path::is_separator).map(|part| utf8_percent_encode(part, ESCAPED).to_string());
    SCHEME.to_string() + &parts.collect::<Vec<_>>().join("/")
}

/// The library is embedded, so no editor can open it.
fn location(session: &Session, uri: &str, span: Span) -> Option<Json> {
    let source = Some(session.sources.get(span.file)).filter(|source| !source.library)?;
    let uri = match source.name == uri {
        true => uri.to_string(),
        false => uri_of(&source.name),
    };
    Some(json!({ "uri": uri, "range": range(&source.text, span.range()) }))
}

/// A fault in a file that this one uses is shown at this one's start, with its true place.
fn diagnostic(session: &Session, uri: &str, fault: &Diagnostic) -> Json {
    let (own, elsewhere) = match fault.span {
        Some(span) if session.sources.get(span.file).name == uri => (location(session, uri, span), None),
        span => (None, span.map(|span| format!("in {}", session.sources.locate(span)))),
    };
    let lines =
        [&fault.message].into_iter().chain(&elsewhere).chain(&fault.label).chain(&fault.help).chain(&fault.notes);
    let related = fault
        .related
        .iter()
        .filter_map(|(span, message)| Some(json!({ "location": location(session, uri, *span)?, "message": message })));
    json!({
        "range": own.map_or_else(|| range("", 0..0), |own| own["range"].clone()),
        "severity": 1,
        "source": "netrig",
        "message": lines.cloned().collect::<Vec<_>>().join("\n"),
        "relatedInformation": related.collect::<Vec<_>>(),
    })
}

/// The protocol counts a line's characters in UTF-16.
fn range(text: &str, bytes: Range<usize>) -> Json {
    let position = |offset: usize| {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
    };
    json!({ "start": position(bytes.start), "end": position(bytes.end) })
}

fn offset(text: &str, position: &Json) -> Option<usize> {
    let (line, character) = (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].lines().next().unwrap_or_default().chars().take_while(|c| {
        units += c.len_utf16();
        units <= character
    });
    Some(start + before.map(char::len_utf8).sum::<usize>())
}

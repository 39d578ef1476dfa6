//! What may be typed next: names, fields, unit labels and named arguments.

use super::global;
use crate::library::module_names;
use crate::network::{CONNECTION_FIELDS, LAYER_FIELDS};
use crate::session::Session;
use crate::syntax::ast::{CONNECTION_OPTIONS, LAYER_OPTIONS};
use crate::syntax::lexer::{DECLARATION_WORDS, KEYWORDS, Kind, Token, tokens};
use crate::syntax::scope::GlobalKind;
use crate::value::{Form, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    /// A parameter or an option, with its `: `.
    Argument,
    Field,
    Label,
    Function,
    Variable,
    Module,
    Keyword,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub text: String,
    pub category: Category,
}

fn candidates(category: Category, texts: impl IntoIterator<Item = impl ToString>) -> Vec<Candidate> {
    texts.into_iter().map(|text| Candidate { text: text.to_string(), category }).collect()
}

/// Where the word that ends at `cursor` starts, and what it may become.
pub fn complete(session: &mut Session, text: &str, cursor: usize) -> (usize, Vec<Candidate>) {
    let typed = tokens(0, &text[..cursor], true);
    let (start, before) = match typed.split_last() {
        Some((last, _)) if last.kind == Kind::Comment => return (cursor, vec![]),
        Some((last, before)) if last.span.end as usize == cursor && is_word(last) => (last.span.start as usize, before),
        _ => (cursor, &typed[..]),
    };
    // Reading a field may run a report, which must leave no trace.
    let snapshot = session.interpreter.snapshot();
    let kinds: Vec<Kind> = before.iter().map(|token| token.kind).collect();
    let mut found = match kinds[..] {
        [.., Kind::Dot] => fields(session, &before[..before.len() - 1], text),
        [.., Kind::OpenQuote] => labels(session, &before[..before.len() - 1]).unwrap_or_default(),
        [.., Kind::CloseHole] => vec![],
        _ if before.last().is_some_and(|token| token.text == "use") => candidates(Category::Module, module_names()),
        // All the names there are would bury the few arguments.
        _ => match arguments(session, before) {
            Some(arguments) if start == cursor && !arguments.is_empty() => arguments,
            arguments => [arguments.unwrap_or_default(), names(session, before)].concat(),
        },
    };
    session.interpreter.restore(snapshot);
    found.retain(|candidate| candidate.text.starts_with(&text[start..cursor]));
    found.sort();
    found.dedup_by(|a, b| a.text == b.text);
    (start, found)
}

fn is_word(token: &Token) -> bool {
    token.kind.is_keyword() || matches!(token.kind, Kind::Name | Kind::Text)
}

/// The names that the text itself brings in, as far as its tokens tell.
fn declared<'a>(tokens: &'a [Token]) -> impl Iterator<Item = &'a str> {
    let declares =
        |token: &Token| matches!(token.kind, Kind::Let | Kind::Fn | Kind::For | Kind::Sweep | Kind::Declaration);
    tokens.windows(2).filter(move |pair| declares(&pair[0]) && pair[1].kind == Kind::Name).map(|pair| pair[1].text)
}

fn names(session: &Session, before: &[Token]) -> Vec<Candidate> {
    let globals = session.scopes().flat_map(|scope| &scope.names).map(|(name, global)| Candidate {
        text: name.to_string(),
        category: match global.kind {
            GlobalKind::Function | GlobalKind::Rule | GlobalKind::Network => Category::Function,
            _ => Category::Variable,
        },
    });
    let words = KEYWORDS.iter().map(|(_, word)| word).chain(DECLARATION_WORDS);
    globals
        .chain(candidates(Category::Variable, declared(before)))
        .chain(candidates(Category::Keyword, words))
        .collect()
}

/// The value of the chain of names, fields and plain positions that these tokens end with.
fn value_of(session: &mut Session, tokens: &[Token]) -> Option<Value> {
    match tokens {
        [owner @ .., dot, name] if dot.kind == Kind::Dot => match value_of(session, owner)? {
            Value::Part(part) => session.interpreter.part_field(part, name.text).ok(),
            Value::Record(record) => record.get(name.text).cloned(),
            _ => None,
        },
        [owner @ .., open, position, close] if open.kind == Kind::OpenBracket && close.kind == Kind::CloseBracket => {
            let (owner, position) = (value_of(session, owner)?, position.text.parse::<f64>().ok()?);
            session.interpreter.item(&owner, &position.into()).ok()
        }
        [.., name] if name.kind == Kind::Name => session.get(name.text).cloned(),
        _ => None,
    }
}

fn fields(session: &mut Session, owner: &[Token], text: &str) -> Vec<Candidate> {
    match value_of(session, owner) {
        Some(Value::Part(part)) => candidates(Category::Field, session.interpreter.field_names(part)),
        Some(Value::Record(record)) if record.form.has_fields() => candidates(Category::Field, record.names.iter()),
        Some(_) => vec![],
        // In an editor or a rule's body there is no value yet, so offer what parts and the text's networks have.
        None => {
            let tokens = tokens(0, text, false);
            let members = tokens.windows(3).filter(|three| {
                three[0].kind == Kind::Declaration && matches!(three[2].kind, Kind::Colon | Kind::Assign)
            });
            let common = LAYER_FIELDS.iter().chain(CONNECTION_FIELDS).copied();
            candidates(Category::Field, members.map(|three| three[1].text).chain(common))
        }
    }
}

/// The position of the innermost bracket that is still open, and the tokens directly inside it.
fn enclosing<'a>(tokens: &[Token<'a>]) -> Option<(usize, Vec<Token<'a>>)> {
    let (mut depth, mut inside) = (0, vec![]);
    for (at, token) in tokens.iter().enumerate().rev() {
        match depth {
            _ if token.kind.closes() => depth += 1,
            0 if token.kind.opens() => return Some((at, inside)),
            0 => inside.insert(0, *token),
            _ => depth -= usize::from(token.kind.opens()),
        }
    }
    None
}

/// In `x["` the labels of that axis, and in `f(table, x: "` the table's columns.
fn labels(session: &mut Session, before: &[Token]) -> Option<Vec<Candidate>> {
    let (open, inside) = enclosing(before)?;
    let names = match before[open].kind {
        Kind::OpenBracket => match value_of(session, &before[..open])? {
            Value::Array(array) => {
                let axis = inside.iter().filter(|token| token.kind == Kind::Comma).count();
                array.all_labels().nth(axis)??.to_vec()
            }
            Value::Record(record) => record.names.to_vec(),
            _ => return None,
        },
        _ => {
            let first = inside.split(|token| token.kind == Kind::Comma).next()?;
            value_of(session, first)?.as_form(Form::Table)?.names.to_vec()
        }
    };
    let escaped = names.iter().map(|name| name.replace('\\', "\\\\").replace('"', "\\\"").replace('{', "\\{"));
    Some(candidates(Category::Label, escaped))
}

/// At the start of an argument or an option, the names that have not been given yet.
fn arguments(session: &mut Session, before: &[Token]) -> Option<Vec<Candidate>> {
    let (open, inside) = enclosing(before)?;
    if inside.last().is_some_and(|token| !matches!(token.kind, Kind::Comma | Kind::Newline)) {
        return None;
    }
    let names: Vec<String> = match before[open].kind {
        Kind::OpenParen => {
            let signature = match value_of(session, &before[..open]) {
                Some(Value::Closure(closure)) => closure.function.signature.clone(),
                _ => global(session, before[..open].last()?.text)?.signature.clone()?,
            };
            signature.parameters.iter().map(|formal| formal.name.to_string()).collect()
        }
        Kind::OpenBrace => {
            let mut line = before[..open].iter().rev().take_while(|token| !token.kind.precedes_statement());
            let options = match line.find(|token| token.kind == Kind::Declaration)?.text {
                "input" | "layer" | "output" => LAYER_OPTIONS,
                "connect" => CONNECTION_OPTIONS,
                _ => return None,
            };
            options.iter().map(ToString::to_string).collect()
        }
        _ => return None,
    };
    let given = |name: &str| inside.windows(2).any(|pair| pair[0].text == name && pair[1].kind == Kind::Colon);
    Some(candidates(Category::Argument, names.iter().filter(|name| !given(name)).map(|name| format!("{name}: "))))
}

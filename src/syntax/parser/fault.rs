//! The parser's error: cheap while alternatives are tried, and put into words only if it stands.

use chumsky::DefaultExpected;
use chumsky::error::{Error, LabelError};
use chumsky::span::SimpleSpan;
use chumsky::util::MaybeRef;

use super::pieces::Tokens;
use crate::diagnostic::Diagnostic;
use crate::syntax::habits;
use crate::syntax::lexer::{KEYWORDS, Kind, SYMBOLS, Token};

pub enum Fault {
    /// `at` is a token's position; `expected` has a [`bit`] for each kind that could stand there.
    Unexpected {
        at: usize,
        expected: u128,
    },
    Worded(Box<Diagnostic>),
}

pub const fn bit(kind: Kind) -> u128 {
    1 << kind as u8
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Fault::Worded(Box::new(diagnostic))
    }
}

impl<'a> Error<'a, Tokens<'a>> for Fault {
    fn merge(mut self, other: Self) -> Self {
        if let (Fault::Unexpected { expected, .. }, Fault::Unexpected { expected: more, .. }) = (&mut self, other) {
            *expected |= more;
        }
        self
    }
}

impl<'a> LabelError<'a, Tokens<'a>, DefaultExpected<'a, Token<'a>>> for Fault {
    fn expected_found<E: IntoIterator<Item = DefaultExpected<'a, Token<'a>>>>(
        _: E,
        _: Option<MaybeRef<'a, Token<'a>>>,
        span: SimpleSpan,
    ) -> Self {
        Fault::Unexpected { at: span.start, expected: 0 }
    }
}

impl Fault {
    /// Nothing, where a foreign symbol on the same line has been reported already.
    pub fn explain(self, tokens: &[Token]) -> Option<Diagnostic> {
        let (at, expected) = match self {
            Fault::Worded(diagnostic) => return Some(*diagnostic),
            Fault::Unexpected { at, expected } => (at.min(tokens.len() - 1), expected),
        };
        let found = tokens[at];
        let start = tokens[..at].iter().rposition(|token| token.kind == Kind::Newline).map_or(0, |at| at + 1);
        let before = &tokens[start..at];
        let after = tokens[at..].iter().take_while(|token| token.kind != Kind::Newline);
        if before.iter().chain(after).any(|token| token.kind == Kind::Foreign) {
            return None;
        }
        let shown = match found.kind {
            Kind::Newline => "the end of the line".into(),
            Kind::End => "the end of the script".into(),
            Kind::OpenQuote => "a string".into(),
            _ => format!("`{}`", found.text),
        };
        let place = before.last().filter(|_| found.kind == Kind::Newline).unwrap_or(&found).span;
        let fault = Diagnostic::new(format!("expected {}, but found {shown}", describe(expected))).at(place);
        let fault = if matches!(found.kind, Kind::Newline | Kind::End) { fault.label("after this") } else { fault };
        let wants_name = expected & bit(Kind::Name) != 0 && expected & bit(Kind::Number) == 0;
        if wants_name && found.kind.is_keyword() {
            return Some(fault.help(format!("`{}` is a reserved word; choose another name", found.text)));
        }
        let help = habits::phrase(before, found, following(tokens, at), innermost_bracket(&tokens[..at]));
        Some(Diagnostic { help: help.map(String::from), ..fault })
    }
}

/// The kind after a token. The line break after a colon has been dropped, and shows only as a wide gap.
fn following(tokens: &[Token], at: usize) -> Kind {
    match tokens.get(at + 1) {
        Some(next) if tokens[at].kind == Kind::Colon && next.span.start != tokens[at].span.end => Kind::Newline,
        next => next.map_or(Kind::End, |next| next.kind),
    }
}

fn innermost_bracket(before: &[Token]) -> Option<Kind> {
    let mut depth = 0;
    before.iter().rev().map(|token| token.kind).find(|kind| {
        depth += i32::from(kind.closes()) - i32::from(kind.opens());
        depth < 0
    })
}

fn describe(expected: u128) -> String {
    let has = |kind| expected & bit(kind) != 0;
    if has(Kind::Number) {
        return if has(Kind::Let) { "a statement" } else { "a value" }.into();
    }
    let mut choices: Vec<String> = Vec::new();
    choices.extend(has(Kind::Name).then(|| "a name".into()));
    choices.extend(has(Kind::OpenQuote).then(|| "a string".into()));
    let fixed = KEYWORDS.iter().chain(SYMBOLS).filter(|(kind, _)| has(*kind) && *kind != Kind::Semicolon);
    choices.extend(fixed.map(|(_, text)| format!("`{text}`")));
    choices.extend(has(Kind::CloseQuote).then(|| "the end of the string".into()));
    choices.extend(has(Kind::CloseHole).then(|| "`}`".into()));
    choices.extend(has(Kind::Newline).then(|| "the end of the line".into()));
    match choices.pop() {
        Some(last) if choices.is_empty() => last,
        Some(last) => format!("{} or {last}", choices.join(", ")),
        None => "something else".into(),
    }
}

//! Numbers and strings.

use arcstr::ArcStr;
use chumsky::input::Emitter;
use chumsky::prelude::*;

use super::fault::Fault;
use super::pieces::{Rule, quiet, span, token, within};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Expr, ExprKind, Name, Piece};
use crate::syntax::lexer::{Kind, Token};

pub fn number<'a>() -> Rule<'a, ExprKind> {
    token(Kind::Number)
        .validate(|token, _, faults| {
            let value = token.text.replace('_', "").parse().unwrap_or(f64::INFINITY);
            if value.is_infinite() {
                let fault = Diagnostic::new("this number is too large").at(token.span);
                faults.emit(fault.help("the largest is about 1.8e308; infinity is `inf`").into());
            }
            ExprKind::Number(value)
        })
        .boxed()
}

pub fn string<'a>(expression: Rule<'a, Expr>) -> Rule<'a, ExprKind> {
    let decimals = quiet(Kind::Decimals).validate(|token, _, faults| {
        let decimals = token.text.strip_prefix(":.").and_then(|digits| digits.parse().ok());
        if decimals.is_none() {
            let fault = Diagnostic::new(format!("`{}` is not a number of decimals", token.text)).at(token.span);
            faults.emit(fault.help(r"`{x:.2}` shows two decimals; write `\{` for the brace itself").into());
        }
        decimals
    });
    let value = expression
        .then(decimals.or_not())
        .map(|(value, decimals)| Piece::Value { value, decimals: decimals.flatten() });
    let piece = text().map(Piece::Text).or(within(Kind::OpenHole, value.boxed(), Kind::CloseHole));
    within(Kind::OpenQuote, piece.repeated().collect::<Vec<_>>().boxed(), Kind::CloseQuote)
        .map(|pieces| match &pieces[..] {
            [] => ExprKind::Text(ArcStr::new()),
            [Piece::Text(text)] => ExprKind::Text(text.clone()),
            _ => ExprKind::Interpolated(pieces),
        })
        .boxed()
}

/// A string that names a file or a unit, and so has no values in it.
pub fn quoted_name<'a>() -> Rule<'a, Name> {
    within(Kind::OpenQuote, text(), Kind::CloseQuote).map_with(|text, extra| Name { text, span: span(extra) }).boxed()
}

fn text<'a>() -> Rule<'a, ArcStr> {
    quiet(Kind::Text).validate(|token, _, faults| unescape(token, faults)).boxed()
}

fn unescape(token: &Token, faults: &mut Emitter<Fault>) -> ArcStr {
    let mut text = String::with_capacity(token.text.len());
    let mut characters = token.text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next().map_or('\\', |(_, escaped)| escaped) {
            'n' => text.push('\n'),
            't' => text.push('\t'),
            escaped @ ('"' | '\\' | '{' | '}') => text.push(escaped),
            other => {
                let start = token.span.start + at as u32;
                let place = Span { start, end: start + 1 + other.len_utf8() as u32, ..token.span };
                let fault = Diagnostic::new(format!("`\\{other}` means nothing in a string")).at(place);
                faults.emit(fault.help(r#"the escapes are \n \t \" \\ \{ \}; in a path, write `/`"#).into());
            }
        }
    }
    text.into()
}

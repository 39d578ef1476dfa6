//! Code in a terminal's colours.

use crate::syntax::lexer::{Kind, tokens};

/// These are among the 16 colours that a terminal's theme sets, so they show on any background.
fn style(kind: Kind) -> Option<&'static str> {
    use Kind::*;
    Some(match kind {
        Number | True | False | None => "36",
        OpenQuote | Text | CloseQuote | OpenHole | CloseHole | Decimals => "32",
        Comment => "2",
        Foreign => "31",
        _ if kind.is_keyword() || kind == Declaration => "35",
        _ => return Option::None,
    })
}

pub fn highlight(code: &str) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for token in tokens(0, code, true) {
        if let (Some(style), range) = (style(token.kind), token.span.range()) {
            text.extend([&code[done..range.start], "\x1b[", style, "m", token.text, "\x1b[0m"]);
            done = range.end;
        }
    }
    text + &code[done..]
}

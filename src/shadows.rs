//! Declaring one's own `delta` or `race` after code that uses the library's.
//!
//! In a script, functions see all of their file's names. Earlier inputs were resolved before the new name was
//! there, so those that mention it are declared again.

use crate::diagnostic::Span;
use crate::session::{Input, Session};
use crate::syntax::ast::{Name, StatementKind};
use crate::syntax::lexer::{Kind, tokens};
use crate::syntax::parse;
use crate::syntax::scope::GlobalKind;

/// The names that `code` declares, and that so far belong to the library or a `use`.
pub fn inherited(session: &Session, code: &str) -> Vec<String> {
    let statements = parse(0, code).map(|script| script.statements).unwrap_or_default();
    let declared = statements.into_iter().filter_map(|statement| match statement.kind {
        StatementKind::Let(variable, _) | StatementKind::Param(variable, _) => Some(variable.name),
        _ => None,
    });
    let is_inherited = |name: &Name| session.scopes().position(|scope| scope.names.contains_key(&name.text)) > Some(0);
    declared.filter(is_inherited).map(|name| name.text.to_string()).collect()
}

/// Makes earlier functions, rules and networks use the new `name`. A variable such as `let sd = 2` would
/// only break them, so they keep the library's; each that does gives a note for `:save`.
pub fn follow(session: &mut Session, name: &str) -> Vec<String> {
    use GlobalKind::*;
    let Some(own) = session.scopes().next().cloned() else { return vec![] };
    let Some((kind, Some(new))) = own.names.get(name).map(|global| (global.kind, global.declared)) else {
        return vec![];
    };
    let mut notes = vec![];
    for (user, global) in own.names.iter().filter(|(_, global)| matches!(global.kind, Function | Rule | Network)) {
        let earlier = global.declared.filter(|span| span.file != new.file && mentions(session, *span, name));
        if let Some(span) = earlier
            && (matches!(kind, Let | Param) || session.run(&alone(session, span)).is_err())
        {
            notes.push(format!("if `{user}` uses the library's `{name}`, the script will give it your own instead"));
        }
    }
    notes
}

fn mentions(session: &Session, declaration: Span, name: &str) -> bool {
    let tokens = tokens(0, session.sources.text(declaration), false);
    let after = |at: usize| tokens.get(at + 1).map(|token| token.kind);
    (1..tokens.len()).any(|at| {
        let is_name = tokens[at].kind == Kind::Name && tokens[at].text == name;
        is_name && tokens[at - 1].kind != Kind::Dot && after(at) != Some(Kind::Colon)
    })
}

/// A declaration at its own line and with its own help, without the rest of its file.
fn alone(session: &Session, declaration: Span) -> Input {
    let source = session.sources.get(declaration.file);
    let above = source.text[..declaration.start as usize].split('\n');
    let above: Vec<&str> = above.map(|line| if line.starts_with("##") { line } else { "" }).collect();
    let text = above.join("\n") + session.sources.text(declaration);
    Input { folder: session.interpreter.path_from(declaration, ""), ..Input::text(&source.name, &text) }
}

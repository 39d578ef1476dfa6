//! What the word at a place in a script refers to.

use std::ops::Range;

use super::{Entry, global, lookup};
use crate::diagnostic::Span;
use crate::session::Session;
use crate::syntax::ast::{Declaration, ExprKind, FunctionKind, Name, Statement, StatementKind};
use crate::syntax::lexer::{Kind, tokens};
use crate::syntax::parse;
use crate::syntax::walk::Node;

pub enum Meaning {
    /// A parameter, a local variable or a network's member, declared at these bytes of the same text.
    Local(Range<usize>),
    /// A keyword or a top-level name, and where among the session's sources it is declared.
    Global(Entry, Option<Span>),
}

pub fn meaning_at(session: &Session, text: &str, cursor: usize) -> Option<Meaning> {
    let tokens = tokens(0, text, false);
    let at = tokens.iter().position(|token| {
        let is_word = token.kind.is_keyword() || matches!(token.kind, Kind::Name | Kind::Declaration);
        is_word && (token.span.start..=token.span.end).contains(&(cursor as u32))
    })?;
    let word = tokens[at];
    let is_field = at > 0 && tokens[at - 1].kind == Kind::Dot;
    if is_field || tokens.get(at + 1).is_some_and(|next| next.kind == Kind::Colon) {
        return None;
    }
    if let Some(span) = local(text, word.text, word.span.start) {
        return Some(Meaning::Local(span.range()));
    }
    let declared = global(session, word.text).and_then(|global| global.declared);
    Some(Meaning::Global(lookup(session, word.text).ok()?, declared))
}

/// The innermost declaration of `name`, below the top level, that is in force at `place`.
fn local(text: &str, name: &str, place: u32) -> Option<Span> {
    let mut found = None;
    for statement in &parse(0, text).ok()?.statements {
        Node::Statement(statement).walk(&mut |node| {
            let span = match node {
                Node::Statement(statement) => statement.span,
                Node::Expr(expr) => expr.span,
                Node::Function(function) => function.span,
            };
            let holds = span.range().contains(&(place as usize));
            if holds && let Some(declared) = bound_by(node, place).into_iter().rfind(|bound| bound.text == name) {
                found = Some(declared.span);
            }
            holds
        });
    }
    found
}

/// The names that a node brings in for the code at `place` inside it.
fn bound_by(node: Node<'_>, place: u32) -> Vec<&Name> {
    match node {
        Node::Function(function) => {
            let mut names: Vec<&Name> = function.parameters.iter().map(|parameter| &parameter.name).collect();
            if let FunctionKind::Rule { ends, state } = &function.kind {
                names.extend(ends.iter().chain(state.iter().map(|(name, _)| name)));
            }
            names
        }
        Node::Statement(Statement { kind: StatementKind::For { variable, .. }, .. }) => vec![&variable.name],
        Node::Statement(_) => vec![],
        Node::Expr(expr) => match &expr.kind {
            ExprKind::Comprehension { variable, .. } => vec![&variable.name],
            ExprKind::Sweep { factors, .. } => factors.iter().map(|(variable, _)| &variable.name).collect(),
            ExprKind::Block { statements, .. } => {
                let in_force = |statement: &'_ Statement, name: &Name| {
                    statement.span.end <= place || name.span.range().contains(&(place as usize))
                };
                statements.iter().filter_map(|s| declared_by(s).filter(|name| in_force(s, name))).collect()
            }
            _ => vec![],
        },
    }
}

fn declared_by(statement: &Statement) -> Option<&Name> {
    use Declaration::*;
    match &statement.kind {
        StatementKind::Let(variable, _) => Some(&variable.name),
        StatementKind::Declare(Control { name, .. } | Layer { name, .. } | Module { name, .. }) => Some(name),
        StatementKind::Declare(Connect { name, .. }) => name.as_ref(),
        StatementKind::Declare(Report(report)) => Some(&report.name),
        _ => None,
    }
}

//! Statements, and how parsing goes on after a faulty one.

use chumsky::prelude::*;

use super::declaration::{declaration, named_function};
use super::expression::expression;
use super::fault::bit;
use super::pieces::*;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Statement, StatementKind};
use crate::syntax::lexer::Kind;

pub fn script<'a>() -> Rule<'a, Vec<Statement>> {
    recursive(|lines| {
        let lines = lines.boxed();
        let parts = Parts::new(expression(lines.clone()), lines);
        let state = word("state")
            .ignore_then(name())
            .then_ignore(token(Kind::Assign))
            .then(parts.expression.clone())
            .map(|(name, value)| Line::State(name, value));
        let statement =
            statement(&parts).map_with(|kind, extra| Line::Statement(Statement { kind, span: span(extra) }));
        let end = take(bit(Kind::Newline), |token| ends_statement(token.kind).then_some(())).rewind();
        let breaks = take(0, |token| matches!(token.kind, Kind::Newline | Kind::Semicolon).then_some(())).repeated();
        let line = state.or(statement).then_ignore(end).recover_with(via_parser(rest_of_statement()));
        breaks.clone().ignore_then(line.then_ignore(breaks).boxed().repeated().collect())
    })
    .then_ignore(token(Kind::End))
    .validate(|lines, _, faults| statements(lines, faults))
    .boxed()
}

fn ends_statement(kind: Kind) -> bool {
    matches!(kind, Kind::Newline | Kind::Semicolon | Kind::CloseBrace | Kind::End)
}

/// Skips a statement, whose brackets are known to pair up.
fn rest_of_statement<'a>() -> impl Parser<'a, Tokens<'a>, Line, Extra> + Clone {
    custom(|input: &mut Reader<'a, '_>| {
        let start = input.cursor();
        let mut depth = 0;
        while let Some(token) = input.peek_ref().filter(|token| depth > 0 || !ends_statement(token.kind)) {
            depth += i32::from(token.kind.opens()) - i32::from(token.kind.closes());
            input.skip();
        }
        if input.cursor() == start { Err(unexpected(input, 0)) } else { Ok(Line::Broken) }
    })
}

fn statement<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    let expression = || parts.expression.clone();
    let binding = token(Kind::Let)
        .ignore_then(name())
        .then_ignore(token(Kind::Assign))
        .then(expression())
        .map(|(name, value)| StatementKind::Let(variable(name), value));
    let for_loop = token(Kind::For)
        .ignore_then(name())
        .then_ignore(token(Kind::In))
        .then(expression())
        .then(parts.body.clone())
        .map(|((name, items), body)| StatementKind::For { variable: variable(name), items, body });
    let while_loop = token(Kind::While)
        .ignore_then(expression())
        .then(parts.body.clone())
        .map(|(condition, body)| StatementKind::While { condition, body });
    let jump = choice((
        token(Kind::Break).map(|_| StatementKind::Break),
        token(Kind::Continue).map(|_| StatementKind::Continue),
        token(Kind::Return).ignore_then(expression().or_not()).map(StatementKind::Return),
    ));
    choice([
        binding.boxed(),
        named_function(parts),
        for_loop.boxed(),
        while_loop.boxed(),
        jump.boxed(),
        ahead(Kind::Declaration).ignore_then(declaration(parts)).boxed(),
        assignment_or_expression(parts),
    ])
    .boxed()
}

fn assignment_or_expression<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    let operator = take(0, |token| match token.kind {
        Kind::Assign => Some(None),
        Kind::AddAssign => Some(Some(BinaryOp::Add)),
        Kind::SubtractAssign => Some(Some(BinaryOp::Subtract)),
        Kind::MultiplyAssign => Some(Some(BinaryOp::Multiply)),
        Kind::DivideAssign => Some(Some(BinaryOp::Divide)),
        _ => None,
    });
    let change = operator.then(parts.expression.clone());
    let statement = parts.expression.clone().then(change.or_not()).validate(|(target, change), _, faults| {
        let Some((op, value)) = change else { return StatementKind::Expr(target) };
        if let Some(fault) = unassignable(&target) {
            faults.emit(fault.into());
        }
        StatementKind::Assign { target, op, value }
    });
    statement.boxed()
}

fn unassignable(target: &Expr) -> Option<Diagnostic> {
    let help = match target.kind {
        ExprKind::Variable(_) | ExprKind::Index(..) | ExprKind::Field(..) => return None,
        ExprKind::Call(..) => "a position stands in square brackets, `x[i] = 0`; a function is `fn f(x) { ... }`",
        ExprKind::List(_) => "`=` changes one variable; the largest of `x` is `max(x)`, and its position `argmax(x)`",
        _ => "`=` changes a variable, a position or a field; `==` compares",
    };
    Some(Diagnostic::new("this cannot be assigned to").at(target.span).help(help))
}

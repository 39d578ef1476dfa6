//! The statements that start with a declaration's word, and named functions.

use chumsky::prelude::*;

use super::literal::quoted_name;
use super::pieces::*;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{
    CONNECTION_OPTIONS, Declaration, Expr, ExprKind, FunctionKind, Import, LAYER_OPTIONS, Name, Parameter, Pattern,
    Role, Setting, StatementKind,
};
use crate::syntax::lexer::Kind;

const SEMIRING_FIELDS: &[&str] = &["join", "aggregate", "on", "off", "prefer"];

pub fn declaration<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    let definition = name().then_ignore(token(Kind::Assign)).then(parts.expression.clone()).boxed();
    let import = name().map(Import::Library).or(quoted_name().map(Import::File));
    let semiring = word("semiring")
        .ignore_then(name())
        .then(known_fields(parts, "a semiring has no field", SEMIRING_FIELDS))
        .map_with(|(name, fields), extra| named(name.clone(), ExprKind::Semiring(name, fields), span(extra)));
    choice([
        word("param")
            .ignore_then(definition.clone())
            .map(|(name, value)| StatementKind::Param(variable(name), value))
            .boxed(),
        word("seed").ignore_then(parts.expression.clone()).map(StatementKind::Seed).boxed(),
        word("use").ignore_then(import).map(StatementKind::Use).boxed(),
        semiring.boxed(),
        patterns(),
        network(parts),
        rule(parts),
        member(parts, definition).map(StatementKind::Declare).boxed(),
    ])
    .boxed()
}

fn named(name: Name, kind: ExprKind, span: Span) -> StatementKind {
    StatementKind::Let(variable(name), Expr { kind, span })
}

fn callable(kind: FunctionKind, name: Name, parameters: Vec<Parameter>, body: Expr, span: Span) -> StatementKind {
    named(name.clone(), ExprKind::Function(function(kind, Some(name), parameters, body, span)), span)
}

pub fn named_function<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    token(Kind::Fn)
        .ignore_then(name())
        .then(parts.parameters.clone())
        .then(parts.function_body())
        .map_with(|((name, parameters), body), extra| {
            callable(FunctionKind::Plain, name, parameters, body, span(extra))
        })
        .boxed()
}

/// The name of a network or rule, and its parameters if it has any.
fn heading<'a>(parts: &Parts<'a>, opening: &'static str) -> Rule<'a, (Name, Vec<Parameter>)> {
    word(opening).ignore_then(name()).then(parts.parameters.clone().or_not().map(Option::unwrap_or_default)).boxed()
}

fn over<'a>(parts: &Parts<'a>) -> Rule<'a, Option<Expr>> {
    token(Kind::Over).ignore_then(parts.expression.clone()).or_not().boxed()
}

fn network<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    let body = within(Kind::OpenBrace, parts.lines.clone(), Kind::CloseBrace)
        .validate(|lines, extra, faults| block(statements(lines, faults), span(extra)));
    heading(parts, "network")
        .then(over(parts))
        .then(body)
        .map_with(|(((name, parameters), over), body), extra| {
            callable(FunctionKind::Network { over }, name, parameters, body, span(extra))
        })
        .boxed()
}

fn rule<'a>(parts: &Parts<'a>) -> Rule<'a, StatementKind> {
    let ends = group([Kind::For, Kind::Colon, Kind::Arrow].map(|before| token(before).ignore_then(name()))).boxed();
    let body = within(Kind::OpenBrace, parts.lines.clone(), Kind::CloseBrace).map_with(|lines, extra| {
        let (mut state, mut statements) = (Vec::new(), Vec::new());
        for line in lines {
            match line {
                Line::State(name, value) => state.push((name, value)),
                Line::Statement(statement) => statements.push(statement),
                Line::Broken => {}
            }
        }
        (state, block(statements, span(extra)))
    });
    heading(parts, "rule")
        .then(ends)
        .then(body)
        .validate(|(((name, parameters), ends), (state, body)), extra, faults| {
            let names = parameters.iter().map(|parameter| &parameter.name);
            refuse_repeats(names.chain(&ends).chain(state.iter().map(|(name, _)| name)), faults);
            callable(FunctionKind::Rule { ends, state }, name, parameters, body, span(extra))
        })
        .boxed()
}

fn patterns<'a>() -> Rule<'a, StatementKind> {
    let unit = name().or(quoted_name()).boxed();
    let units = unit.clone().repeated().collect::<Vec<_>>().boxed();
    let pattern = unit
        .then_ignore(token(Kind::Colon))
        .then(units.clone())
        .then(token(Kind::Arrow).ignore_then(units).or_not())
        .map(|((name, input), target)| Pattern { name, input, target });
    word("patterns")
        .ignore_then(name())
        .then(entries(pattern.boxed()))
        .validate(|(name, patterns), extra, faults| {
            refuse_repeats(patterns.iter().map(|pattern| &pattern.name), faults);
            named(name, ExprKind::Patterns(patterns), span(extra))
        })
        .boxed()
}

fn member<'a>(parts: &Parts<'a>, definition: Rule<'a, (Name, Expr)>) -> Rule<'a, Declaration> {
    let expression = || parts.expression.clone();
    let role = word("input").to(Role::Input).or(word("output").to(Role::Output)).boxed();
    let module = role
        .clone()
        .or_not()
        .then_ignore(word("module"))
        .then(definition.clone())
        .map(|(role, (name, value))| Declaration::Module { role: role.unwrap_or(Role::Hidden), name, value });
    let layer = group((
        role.or(word("layer").to(Role::Hidden)),
        name().then_ignore(token(Kind::Colon)),
        expression(),
        over(parts),
        options(parts, "a layer has no option", LAYER_OPTIONS),
    ))
    .map(|(role, name, units, over, options)| Declaration::Layer { role, name, units, over, options });
    let connection = group((
        word("connect").ignore_then(label()),
        expression().then_ignore(token(Kind::Arrow)),
        expression(),
        options(parts, "a connection has no option", CONNECTION_OPTIONS),
    ))
    .map(|(name, from, to, options)| {
        let bias = matches!(&from.kind, ExprKind::Variable(variable) if variable.name.text == "bias");
        Declaration::Connect { name, from: (!bias).then_some(from), to, options }
    });
    choice([
        word("control")
            .ignore_then(definition.clone())
            .map(|(name, value)| Declaration::Control { name, value })
            .boxed(),
        word("report").ignore_then(definition).map(|report| Declaration::Report(setting(report))).boxed(),
        module.boxed(),
        layer.boxed(),
        connection.boxed(),
    ])
    .boxed()
}

fn options<'a>(parts: &Parts<'a>, lacks: &'static str, known: &'static [&str]) -> Rule<'a, Vec<Setting>> {
    known_fields(parts, lacks, known).or_not().map(|fields| fields.into_iter().flatten().map(setting).collect()).boxed()
}

fn setting((name, value): (Name, Expr)) -> Setting {
    let span = value.span;
    Setting { name, value: function(FunctionKind::Plain, None, Vec::new(), value, span) }
}

fn known_fields<'a>(parts: &Parts<'a>, lacks: &'static str, known: &'static [&str]) -> Rule<'a, Vec<(Name, Expr)>> {
    let fields = parts.fields.clone().validate(move |fields, _, faults| {
        for (name, _) in fields.iter().filter(|(name, _)| !known.contains(&name.text.as_str())) {
            let fault = Diagnostic::new(format!("{lacks} `{}`", name.text)).at(name.span);
            faults.emit(fault.suggest(&name.text, known).into());
        }
        fields
    });
    fields.boxed()
}

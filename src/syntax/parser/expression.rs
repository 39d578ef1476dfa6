//! Expressions: operands, what may follow them, and the operators between them.

use std::cell::Cell;

use chumsky::input::MapExtra;
use chumsky::pratt::{infix, left, prefix, right};
use chumsky::prelude::*;

use super::fault::{Fault, bit};
use super::literal;
use super::pieces::*;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Argument, BinaryOp, Expr, ExprKind, FunctionKind, Name, UnaryOp};
use crate::syntax::lexer::{Kind, Token};

pub fn expression<'a>(lines: Rule<'a, Vec<Line>>) -> Rule<'a, Expr> {
    recursive(|expression| {
        let parts = Parts::new(expression.boxed(), lines);
        operators(with_suffixes(operand(&parts), &parts))
    })
    .boxed()
}

const OR: u16 = 1;
const AND: u16 = 2;
const NOT: u16 = 3;
const COMPARISON: u16 = 4;
const RANGE: u16 = 5;
const SUM: u16 = 6;
const PRODUCT: u16 = 7;
const NEGATION: u16 = 8;
const POWER: u16 = 9;

fn binary_operator(kind: Kind) -> Option<(BinaryOp, u16)> {
    Some(match kind {
        Kind::Or => (BinaryOp::Or, OR),
        Kind::And => (BinaryOp::And, AND),
        Kind::Equal => (BinaryOp::Equal, COMPARISON),
        Kind::NotEqual => (BinaryOp::NotEqual, COMPARISON),
        Kind::Less => (BinaryOp::Less, COMPARISON),
        Kind::LessEqual => (BinaryOp::LessEqual, COMPARISON),
        Kind::Greater => (BinaryOp::Greater, COMPARISON),
        Kind::GreaterEqual => (BinaryOp::GreaterEqual, COMPARISON),
        Kind::Range => (BinaryOp::Range, RANGE),
        Kind::Plus => (BinaryOp::Add, SUM),
        Kind::Minus => (BinaryOp::Subtract, SUM),
        Kind::Star => (BinaryOp::Multiply, PRODUCT),
        Kind::Slash => (BinaryOp::Divide, PRODUCT),
        Kind::Percent => (BinaryOp::Remainder, PRODUCT),
        Kind::At => (BinaryOp::Product, PRODUCT),
        Kind::Caret => (BinaryOp::Power, POWER),
        _ => return None,
    })
}

fn operators<'a>(operand: Rule<'a, Expr>) -> Rule<'a, Expr> {
    let binary = |level: u16| {
        let operator =
            take(0, move |token| binary_operator(token.kind).filter(|(_, own)| *own == level).map(|(op, _)| op));
        let grouping = if level == POWER { right(level) } else { left(level) };
        infix(grouping, operator, |a: Expr, op, b: Expr, extra: &mut MapExtra<'a, '_, Tokens<'a>, Extra>| {
            let span = a.span.to(b.span);
            if let Some(fault) = chained(&a, op) {
                extra.emit(fault.at(span).into());
            }
            Expr { span, kind: ExprKind::Binary(op, Box::new(a), Box::new(b)) }
        })
    };
    let unary = |level, kind, op| {
        prefix(level, quiet(kind), move |sign: &Token, value: Expr, _: &mut MapExtra<'a, '_, Tokens<'a>, Extra>| Expr {
            span: sign.span.to(value.span),
            kind: ExprKind::Unary(op, Box::new(value)),
        })
    };
    operand
        .pratt((
            unary(NEGATION, Kind::Minus, UnaryOp::Negate),
            unary(NOT, Kind::Not, UnaryOp::Not),
            Vec::from([SUM, PRODUCT, COMPARISON, POWER, RANGE, AND, OR].map(binary)),
        ))
        .boxed()
}

/// The fault in `a < b < c` or `a..b..c`. Parentheses around `left` move its start, and make it legal.
fn chained(left: &Expr, op: BinaryOp) -> Option<Diagnostic> {
    use BinaryOp::*;
    let compares = |op| matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual);
    match &left.kind {
        ExprKind::Binary(_, first, _) if first.span.start != left.span.start => None,
        ExprKind::Binary(inner, ..) if compares(*inner) && compares(op) => {
            Some(Diagnostic::new("comparisons do not chain").help("write `a < b and b < c`"))
        }
        ExprKind::Binary(Range, ..) if op == Range => {
            Some(Diagnostic::new("a range has two ends and no step").help("scale it: `0.1 * (0..10)`"))
        }
        _ => None,
    }
}

enum Suffix {
    Call(Vec<Argument>),
    Index(Vec<Option<Expr>>),
    Field(Name),
    With(Vec<(Name, Expr)>),
}

fn with_suffixes<'a>(operand: Rule<'a, Expr>, parts: &Parts<'a>) -> Rule<'a, Expr> {
    let argument = label().then(parts.expression.clone()).map(|(name, value)| Argument { name, value });
    let position = quiet(Kind::Colon).map(|_| None).or(parts.expression.clone().map(Some));
    let positions = position.separated_by(token(Kind::Comma)).allow_trailing().at_least(1).collect();
    let suffix = choice((
        commas(argument.boxed()).delimited_by(quiet(Kind::OpenParen), token(Kind::CloseParen)).map(Suffix::Call),
        quiet(Kind::Dot).ignore_then(name()).map(Suffix::Field),
        positions.delimited_by(quiet(Kind::OpenBracket), token(Kind::CloseBracket)).map(Suffix::Index),
        quiet(Kind::With).ignore_then(parts.fields.clone()).map(Suffix::With),
    ));
    operand
        .foldl_with(suffix.boxed().repeated(), |value, suffix, extra| {
            let value = Box::new(value);
            let kind = match suffix {
                Suffix::Call(arguments) => ExprKind::Call(value, arguments),
                Suffix::Index(positions) => ExprKind::Index(value, positions),
                Suffix::Field(name) => ExprKind::Field(value, name),
                Suffix::With(fields) => ExprKind::With(value, fields),
            };
            Expr { kind, span: span(extra) }
        })
        .boxed()
}

fn operand<'a>(parts: &Parts<'a>) -> Rule<'a, Expr> {
    let constant = take(0, |token| match token.kind {
        Kind::True | Kind::False => Some(ExprKind::Bool(token.kind == Kind::True)),
        Kind::None => Some(ExprKind::None),
        Kind::Bare => Some(ExprKind::Operator(if token.text == "+" { BinaryOp::Add } else { BinaryOp::Multiply })),
        _ => None,
    });
    let closure = token(Kind::Fn).ignore_then(parts.parameters.clone()).then(parts.function_body()).map_with(
        |(parameters, body), extra| {
            ExprKind::Function(function(FunctionKind::Plain, None, parameters, body, span(extra)))
        },
    );
    let empty_record = ahead(Kind::OpenBrace)
        .then(quiet(Kind::OpenBrace).then(quiet(Kind::Newline).or_not()).then(quiet(Kind::CloseBrace)))
        .map(|_| ExprKind::Record(Vec::new()));
    let kind = choice([
        name().map(|name| ExprKind::Variable(variable(name))).boxed(),
        literal::number(),
        constant.boxed(),
        within(Kind::OpenParen, parts.expression.clone(), Kind::CloseParen).map(|inner| inner.kind).boxed(),
        literal::string(parts.expression.clone()),
        list(parts),
        conditional(parts),
        closure.boxed(),
        ahead(Kind::OpenRecord).ignore_then(parts.fields.clone()).map(ExprKind::Record).or(empty_record).boxed(),
        parts.body.clone().map(|block| block.kind).boxed(),
        experiment(parts),
    ]);
    unvisited().ignore_then(kind).map_with(|kind, extra| Expr { kind, span: span(extra) }).boxed()
}

/// Refuses to start an operand at or before one that has been tried. A correct script never needs that, while
/// after a fault each enclosing operator would try the faulty operand again, in exponential time.
fn unvisited<'a>() -> impl Parser<'a, Tokens<'a>, (), Extra> {
    let next = Cell::new(0);
    custom(move |input: &mut Reader<'a, '_>| -> Result<(), Fault> {
        let at = *input.cursor().inner();
        if at < next.get() {
            return Err(unexpected(input, bit(Kind::Number)));
        }
        next.set(at + 1);
        Ok(())
    })
}

fn list<'a>(parts: &Parts<'a>) -> Rule<'a, ExprKind> {
    let expression = || parts.expression.clone();
    let source = quiet(Kind::For)
        .ignore_then(name())
        .then_ignore(token(Kind::In))
        .then(expression())
        .then(quiet(Kind::If).ignore_then(expression()).or_not());
    let others = token(Kind::Comma).ignore_then(commas(expression())).or_not();
    let rest = source.map(Ok).or(others.map(|others| Err(others.unwrap_or_default())));
    let inside = expression().then(rest).or_not().map(|inside| match inside {
        None => ExprKind::List(Vec::new()),
        Some((first, Err(others))) => ExprKind::List(std::iter::once(first).chain(others).collect()),
        Some((item, Ok(((name, items), filter)))) => ExprKind::Comprehension {
            item: Box::new(item),
            variable: variable(name),
            items: Box::new(items),
            filter: filter.map(Box::new),
        },
    });
    within(Kind::OpenBracket, inside.boxed(), Kind::CloseBracket)
}

fn conditional<'a>(parts: &Parts<'a>) -> Rule<'a, ExprKind> {
    recursive(|conditional| {
        let further = conditional.map_with(|kind, extra| Expr { kind, span: span(extra) });
        token(Kind::If)
            .ignore_then(parts.expression.clone())
            .then(parts.body.clone())
            .then(quiet(Kind::Else).ignore_then(further.or(parts.body.clone())).or_not())
            .map(|((condition, then), otherwise)| {
                ExprKind::If(Box::new(condition), Box::new(then), otherwise.map(Box::new))
            })
    })
    .boxed()
}

fn experiment<'a>(parts: &Parts<'a>) -> Rule<'a, ExprKind> {
    let replicate = token(Kind::Replicate)
        .ignore_then(parts.expression.clone())
        .then(parts.body.clone())
        .map(|(count, body)| ExprKind::Replicate { count: Box::new(count), body: Box::new(body) });
    let factor = name().map(variable).then_ignore(token(Kind::In)).then(parts.expression.clone());
    let factors = factor.separated_by(token(Kind::Comma)).allow_trailing().at_least(1).collect::<Vec<_>>();
    let sweep =
        token(Kind::Sweep).ignore_then(factors).then(parts.body.clone()).validate(|(factors, body), _, faults| {
            refuse_repeats(factors.iter().map(|(factor, _)| &factor.name), faults);
            ExprKind::Sweep { factors, body: Box::new(body) }
        });
    replicate.or(sweep).boxed()
}

//! The small parsers and checks that expressions, statements and declarations share.

use std::sync::Arc;

use chumsky::input::{Emitter, InputRef, MapExtra};
use chumsky::prelude::*;
use rustc_hash::FxHashMap;

use super::fault::{Fault, bit};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{
    Expr, ExprKind, Function, FunctionKind, Name, Parameter, Place, Statement, StatementKind, Variable,
};
use crate::syntax::lexer::{Kind, Token};
use crate::syntax::scope::{Formal, Signature};

pub type Tokens<'a> = &'a [Token<'a>];
pub type Extra = extra::Err<Fault>;
pub type Reader<'a, 'p> = InputRef<'a, 'p, Tokens<'a>, Extra>;
/// Boxed, which keeps the compiler's work small.
pub type Rule<'a, T> = Boxed<'a, 'a, Tokens<'a>, T, Extra>;

/// What a body holds.
pub enum Line {
    Statement(Statement),
    State(Name, Expr),
    /// Skipped after a fault.
    Broken,
}

/// The parsers that the larger constructs are made of.
#[derive(Clone)]
pub struct Parts<'a> {
    pub expression: Rule<'a, Expr>,
    pub lines: Rule<'a, Vec<Line>>,
    /// `{ a: 1, b: 2 }`.
    pub fields: Rule<'a, Vec<(Name, Expr)>>,
    /// Statements or a record in braces, always as a `Block`.
    pub body: Rule<'a, Expr>,
    pub parameters: Rule<'a, Vec<Parameter>>,
}

impl<'a> Parts<'a> {
    pub fn new(expression: Rule<'a, Expr>, lines: Rule<'a, Vec<Line>>) -> Self {
        let fields = entries(name().then_ignore(token(Kind::Colon)).then(expression.clone()).boxed())
            .validate(|fields, _, faults| {
                refuse_repeats(fields.iter().map(|(name, _)| name), faults);
                fields
            })
            .boxed();
        let record = ahead(Kind::OpenRecord).ignore_then(fields.clone()).map_with(|fields, extra| {
            let record = Expr { kind: ExprKind::Record(fields), span: span(extra) };
            vec![Statement { span: record.span, kind: StatementKind::Expr(record) }]
        });
        let body = within(Kind::OpenBrace, lines.clone(), Kind::CloseBrace)
            .validate(|lines, _, faults| statements(lines, faults))
            .or(record)
            .map_with(|statements, extra| block(statements, span(extra)))
            .boxed();
        let parameter = name()
            .then(token(Kind::Assign).ignore_then(expression.clone()).or_not())
            .map(|(name, default)| Parameter { name, default });
        let parameters = within(Kind::OpenParen, commas(parameter.boxed()), Kind::CloseParen)
            .validate(|parameters, _, faults| {
                refuse_repeats(parameters.iter().map(|parameter| &parameter.name), faults);
                parameters
            })
            .boxed();
        Parts { expression, lines, fields, body, parameters }
    }

    /// What follows the parameters of a `fn`.
    pub fn function_body(&self) -> Rule<'a, Expr> {
        token(Kind::Gives).ignore_then(self.expression.clone()).or(self.body.clone()).boxed()
    }
}

pub fn unexpected(input: &Reader, expected: u128) -> Fault {
    Fault::Unexpected { at: *input.cursor().inner(), expected }
}

/// Takes one token that `read` accepts. A message about any other lists the kinds in `expected`.
pub fn take<'a, T>(
    expected: u128,
    read: impl Fn(&'a Token<'a>) -> Option<T> + Clone,
) -> impl Parser<'a, Tokens<'a>, T, Extra> + Clone {
    custom(move |input: &mut Reader<'a, '_>| {
        let value = input.peek_ref().and_then(&read).ok_or_else(|| unexpected(input, expected))?;
        input.skip();
        Ok(value)
    })
}

fn among<'a>(kinds: u128, expected: u128) -> impl Parser<'a, Tokens<'a>, &'a Token<'a>, Extra> + Clone {
    take(expected, move |token| (bit(token.kind) & kinds != 0).then_some(token))
}

pub fn token<'a>(kind: Kind) -> impl Parser<'a, Tokens<'a>, &'a Token<'a>, Extra> + Clone {
    among(bit(kind), bit(kind))
}

/// A token that could follow almost anything, so that messages do not offer it.
pub fn quiet<'a>(kind: Kind) -> impl Parser<'a, Tokens<'a>, &'a Token<'a>, Extra> + Clone {
    among(bit(kind), 0)
}

/// Looks at the next token and leaves it.
pub fn ahead<'a>(kind: Kind) -> impl Parser<'a, Tokens<'a>, &'a Token<'a>, Extra> + Clone {
    quiet(kind).rewind()
}

/// A declaration's word.
pub fn word<'a>(word: &'static str) -> impl Parser<'a, Tokens<'a>, (), Extra> + Clone {
    take(0, move |token| (token.kind == Kind::Declaration && token.text == word).then_some(()))
}

pub fn name<'a>() -> impl Parser<'a, Tokens<'a>, Name, Extra> + Clone {
    token(Kind::Name).map(|token| Name { text: token.text.into(), span: token.span })
}

/// `name:`, if it is there.
pub fn label<'a>() -> impl Parser<'a, Tokens<'a>, Option<Name>, Extra> + Clone {
    quiet(Kind::Name)
        .then_ignore(quiet(Kind::Colon))
        .map(|token| Name { text: token.text.into(), span: token.span })
        .or_not()
}

pub fn variable(name: Name) -> Variable {
    Variable { name, place: Place::Unresolved }
}

pub fn within<'a, T: 'a>(open: Kind, inside: Rule<'a, T>, close: Kind) -> Rule<'a, T> {
    inside.delimited_by(token(open), token(close)).boxed()
}

pub fn commas<'a, T: 'a>(item: Rule<'a, T>) -> Rule<'a, Vec<T>> {
    item.separated_by(token(Kind::Comma)).allow_trailing().collect().boxed()
}

/// Items in braces, each ended by a comma or a line break.
pub fn entries<'a, T: 'a>(item: Rule<'a, T>) -> Rule<'a, Vec<T>> {
    let ends = bit(Kind::Comma) | bit(Kind::Newline);
    let breaks = quiet(Kind::Newline).repeated();
    item.separated_by(among(ends, ends).then(breaks.clone()))
        .allow_trailing()
        .collect()
        .delimited_by(
            among(bit(Kind::OpenBrace) | bit(Kind::OpenRecord), bit(Kind::OpenBrace)).then(breaks),
            token(Kind::CloseBrace),
        )
        .boxed()
}

/// The place of all that a parser has just read.
pub fn span<'a>(extra: &mut MapExtra<'a, '_, Tokens<'a>, Extra>) -> Span {
    let tokens: &[Token] = extra.slice();
    tokens.first().zip(tokens.last()).map(|(first, last)| first.span.to(last.span)).unwrap_or_default()
}

pub fn block(statements: Vec<Statement>, span: Span) -> Expr {
    Expr { kind: ExprKind::Block { statements, slots: 0..0 }, span }
}

/// The lines of anything but a rule.
pub fn statements(lines: Vec<Line>, faults: &mut Emitter<Fault>) -> Vec<Statement> {
    let statement = |line| match line {
        Line::Statement(statement) => Some(statement),
        Line::State(name, _) => {
            let fault = Diagnostic::new("`state` must stand directly in a rule").at(name.span);
            faults.emit(fault.help("elsewhere, `let` declares a variable, and `control` a network's value").into());
            None
        }
        Line::Broken => None,
    };
    lines.into_iter().filter_map(statement).collect()
}

pub fn function(
    kind: FunctionKind,
    name: Option<Name>,
    parameters: Vec<Parameter>,
    body: Expr,
    span: Span,
) -> Arc<Function> {
    let formal = |parameter: &Parameter| Formal {
        name: parameter.name.text.clone(),
        required: parameter.default.is_none(),
        named_only: false,
    };
    let signature = Arc::new(Signature { parameters: parameters.iter().map(formal).collect(), variadic: false });
    Arc::new(Function { kind, name, parameters, signature, body, span, slots: 0, captures: Vec::new() })
}

pub fn refuse_repeats<'n>(names: impl Iterator<Item = &'n Name>, faults: &mut Emitter<Fault>) {
    let mut seen = FxHashMap::default();
    for name in names {
        if let Some(first) = seen.insert(name.text.as_str(), name.span) {
            let fault = Diagnostic::new(format!("`{}` is given twice", name.text)).at(name.span);
            faults.emit(fault.label("again here").related(first, "first here").help("remove or rename one").into());
        }
    }
}

//! Precedence, line breaks and literals.

use netrig::syntax::ast::{Expr, ExprKind, Piece, StatementKind};
use netrig::syntax::lexer::{Kind, tokens};
use netrig::syntax::{is_incomplete, parse};

use crate::{TOUR, rendered};

fn expression(text: &str) -> Expr {
    match parse(0, text).unwrap().statements.pop().unwrap().kind {
        StatementKind::Expr(expr) => expr,
        other => panic!("{other:?}"),
    }
}

fn bracketed(expr: &Expr, text: &str) -> String {
    match &expr.kind {
        ExprKind::Binary(op, a, b) => format!("({} {} {})", bracketed(a, text), op.symbol(), bracketed(b, text)),
        ExprKind::Unary(op, value) => format!("({op:?} {})", bracketed(value, text)),
        _ => text[expr.span.range()].into(),
    }
}

#[test]
fn operators_bind_as_on_paper() {
    for (text, expected) in [
        ("a or b and not c == d", "(a or (b and (Not (c == d))))"),
        ("not a and b", "((Not a) and b)"),
        ("a < 1..n + 1", "(a < (1 .. (n + 1)))"),
        ("a - b - c * d / e", "((a - b) - ((c * d) / e))"),
        ("a @ b % c * d", "(((a @ b) % c) * d)"),
        ("-a ^ 2", "(Negate (a ^ 2))"),
        ("-a * b", "((Negate a) * b)"),
        ("a ^ b ^ c", "(a ^ (b ^ c))"),
        ("2^-1 * 3", "((2 ^ (Negate 1)) * 3)"),
        ("2^-a^b", "(2 ^ (Negate (a ^ b)))"),
        ("-f(x).y[1] ^ r with { a: 1 }", "(Negate (f(x).y[1] ^ r with { a: 1 }))"),
        ("(a < b) == c", "((a < b) == c)"),
        ("1..5", "(1 .. 5)"),
        ("f(x)<-5", "(f(x) < (Negate 5))"),
    ] {
        assert_eq!(bracketed(&expression(text), text), expected);
    }
}

#[test]
fn lines_end_statements_unless_they_go_on() {
    for (text, statements) in [
        ("a; b\n\n# note\nc", 3),
        ("a +\n  # note\n  b", 1),
        ("a\n-b", 2),
        ("f\n(x)", 2),
        ("a\n[1]", 2),
        ("f(a\n+ b,\n)", 1),
        ("[a\n, b]", 1),
        ("let f = +\ng", 2),
        ("let x =\n  1", 1),
        ("f(fn() {\n a\n b\n})", 1),
        ("if a { 1 }\n# note\nelse { 2 }", 1),
        ("sweep a in x,\n  b in y { 1 }", 1),
        ("a\n{ b: 1 }", 2),
        ("\u{feff}a +\r\n b # note\r\nc\r\n", 2),
        ("input = 1\noutput.x += seed\nrule(state)\nlet layer = module", 4),
        ("x.if\nx.over", 2),
        ("", 0),
    ] {
        assert_eq!(parse(0, text).unwrap().statements.len(), statements, "{text}");
    }
}

#[test]
fn braces_hold_a_record_after_a_name_and_a_colon() {
    for text in ["{}", "{\n  a: 1\n  b: 2,\n}", "{ replicate: 1 }"] {
        assert!(matches!(expression(text).kind, ExprKind::Record(_)), "{text}");
    }
    assert!(matches!(expression("{ a }").kind, ExprKind::Block { .. }));
}

#[test]
fn a_pattern_may_have_no_units() {
    let script = parse(0, "patterns p {\n  blank:\n  1a: if 2 ->\n  b: -> x\n}").unwrap();
    let StatementKind::Let(_, Expr { kind: ExprKind::Patterns(patterns), .. }) = &script.statements[0].kind else {
        panic!("{script:?}")
    };
    let sizes: Vec<_> = patterns.iter().map(|it| (it.input.len(), it.target.as_ref().map(Vec::len))).collect();
    assert_eq!(sizes, [(0, None), (2, Some(0)), (0, Some(1))]);
}

#[test]
fn literals_have_their_values() {
    for (text, value) in [(".5", 0.5), ("1e-3", 0.001), ("1_000.25", 1000.25), ("2E+2", 200.0)] {
        assert!(matches!(expression(text).kind, ExprKind::Number(number) if number == value), "{text}");
    }
    assert!(matches!(expression(r##""\n\t\"\\\{\}# }""##).kind, ExprKind::Text(text) if text == "\n\t\"\\{}# }"));
    let ExprKind::Interpolated(pieces) = expression(r#""rt {f(x["a{1}"], n:.5):.2}""#).kind else { panic!() };
    assert!(matches!(&pieces[..], [Piece::Text(text), Piece::Value { decimals: Some(2), .. }] if text == "rt "));
}

#[test]
fn the_tour_has_no_faults() {
    assert_eq!(rendered(TOUR), "");
}

#[test]
fn input_is_incomplete_only_if_a_further_line_can_help() {
    for text in ["f(1,", "fn f() {\n", "1 + # more\n", "let x =", "[[1], ", "if a { 1 } else"] {
        assert!(is_incomplete(text), "{text}");
    }
    for text in ["", "1 + 2", "let f = +", "f(\"open", "(]", ")", "# (", "\"(\""] {
        assert!(!is_incomplete(text), "{text}");
    }
}

#[test]
fn tokens_serve_for_highlighting() {
    use Kind::*;
    let kinds: Vec<_> = tokens(0, "seed 1; seed.in \"a{b}\" # c", true).iter().map(|token| token.kind).collect();
    let string = [OpenQuote, Text, OpenHole, Name, CloseHole, CloseQuote];
    assert_eq!(kinds, [&[Declaration, Number, Semicolon, Name, Dot, Name][..], &string, &[Comment]].concat());
}

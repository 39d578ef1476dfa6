//! Where the resolver finds each name, and what it lets pass.

use netrig::syntax::ast::{ExprKind, Place, Script, Variable};
use netrig::syntax::scope::Scope;
use netrig::syntax::walk::Node;
use netrig::syntax::{parse, resolve};

use crate::{check, rendered};

fn walk<'a>(script: &'a Script, mut visit: impl FnMut(Node<'a>)) {
    for statement in &script.statements {
        Node::Statement(statement).walk(&mut |node| {
            visit(node);
            true
        });
    }
}

/// The place of each use of `name`, in order.
fn uses(text: &str, name: &str) -> String {
    let mut places = Vec::new();
    walk(&check(text).unwrap(), |node| {
        let Node::Expr(expr) = node else { return };
        match &expr.kind {
            ExprKind::Variable(Variable { name: used, place }) if used.text == name => {
                places.push(format!("{place:?}"))
            }
            ExprKind::Member { owner, name: used } if used.text == name => places.push(format!("Member({owner:?})")),
            _ => {}
        }
    });
    places.join(" ")
}

#[test]
fn top_level_names_are_seen_after_their_declaration_and_in_every_function() {
    assert_eq!(uses("fn f() => mean\nlet mean = mean(1)\nmean", "mean"), "Global(11) Global(1) Global(11)");
}

#[test]
fn every_declaration_has_its_own_slot() {
    let text = "if true { let x = 1; let x = x; print(x) }\nfor x in [x for x in 1..2] { print(x) }";
    assert_eq!(uses(text, "x"), "Local(0) Local(1) Local(2) Local(3)");
    assert_eq!(check(text).unwrap().slots, 4);
    assert_eq!(uses("fn f(a = [i for i in 1..2], b = a) => b", "i"), "Local(2)");
}

#[test]
fn a_cell_owns_the_slots_from_its_body_on() {
    let mut ranges = Vec::new();
    walk(&check("{ let a = 1; sweep b in a { let c = b; replicate 2 { let d = c } } }").unwrap(), |node| {
        if let Node::Expr(expr) = node
            && let ExprKind::Block { slots, .. } = &expr.kind
        {
            ranges.push(slots.clone());
        }
    });
    assert_eq!(ranges, [0..4, 2..4, 3..4]);
}

#[test]
fn captures_pass_through_every_level() {
    let text = "fn f(a, b) { fn g() { g(); fn() => [b, g, b] } }";
    let mut captures = Vec::new();
    walk(&check(text).unwrap(), |node| {
        if let Node::Function(function) = node {
            captures.push(function.captures.clone());
        }
    });
    assert_eq!(captures, [vec![], vec![Place::Local(1)], vec![Place::Capture(0), Place::Own]]);
    assert_eq!(uses(text, "g"), "Own Capture(1)");
}

#[test]
fn a_member_takes_over_its_name_after_its_first_value() {
    let text = "network n(gain) { layer a: gain { gain: gain }; control gain = gain; let g = gain }";
    assert_eq!(uses(text, "gain"), "Local(0) Member(Capture(0)) Local(0) Member(Local(1))");
    let text = "let w = 1\nnetwork n { connect w: a -> a { init: w, gain: w }; if true { layer a: 1 } }";
    assert_eq!(uses(text, "w"), "Global(10) Member(Capture(0))");
    assert_eq!(uses(text, "a"), "Member(Local(0)) Member(Local(0))");
}

#[test]
fn state_belongs_to_the_connection() {
    assert_eq!(uses("rule r(rate) for l: a -> b { v += 1; state v = 0 }", "v"), "Member(Local(1))");
}

#[test]
fn a_redeclared_name_keeps_its_index() {
    let (mut own, mut globals) = (Scope::default(), 0);
    for input in ["let a = 1; let b = 2", "let a = a + b"] {
        assert_eq!(resolve(&mut parse(0, input).unwrap(), &mut own, &[], &mut globals), []);
    }
    assert_eq!((own.names["a"].index, globals), (0, 2));
}

#[test]
fn sound_scripts_pass() {
    for text in [
        "let net = 1\nfn f() { net.a = 1; net.b[1] += 1; net[1].c = 2 }\nreplicate 2 { net.a = 2 }",
        "fn f(x) { if x { -x } else { x + 1 } }\n1 + 2",
        "fn f(x) { print(x)\n -x }",
        "fn f(x) { print(x)\n (-x) * 2 }",
        "fn note(x) => print(x)\nfn run() => note(1)\nreplicate 2 { run() }\n1",
        "fn f(g) { replicate 2 { g() }; 1 }",
        "{ let log = fn(x) => print(x); replicate 2 { train(1, log) }; 1 }",
        "for x in 1..2 { let x = x + 1; let mean = mean(x); print(mean) }",
        "replicate 2 { let n = 0; while true { n += 1; break }; n }",
        "let f = fn(a) => a\nf = fn(a, b) => a\nf(1, 2)",
        "network n(big) { if big { layer a: 9 } else { layer a: 1 } }",
        "rule r for l: a -> b { if true { return } }",
    ] {
        assert_eq!(rendered(text), "", "{text}");
    }
}

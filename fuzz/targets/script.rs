//! Any text is parsed and resolved, or gets messages that point into it and can be shown.
#![no_main]

use netrig::diagnostic::Span;
use netrig::session::{Failure, Session};
use netrig::syntax::ast::{Import, StatementKind};
use netrig::syntax::lexer::tokens;
use netrig::syntax::walk::Node;
use netrig::syntax::{is_incomplete, parse};
use netrig_fuzz::{in_session, script};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| in_session("", |session| check(session, &String::from_utf8_lossy(bytes))));

fn assert_inside(text: &str, span: Span) {
    assert!(text.get(span.range()).is_some(), "{span:?} is not a part of the text");
}

fn check(session: &mut Session, text: &str) {
    tokens(0, text, true).iter().for_each(|token| assert_inside(text, token.span));
    let incomplete = is_incomplete(text);
    if let Ok(tree) = parse(0, text) {
        assert!(!incomplete, "the REPL would wait for more of a whole script");
        for statement in &tree.statements {
            Node::Statement(statement).walk(&mut |node| {
                if let Node::Expr(expr) = node {
                    assert_inside(text, expr.span);
                }
                true
            });
            // It could name any file of this machine.
            if matches!(statement.kind, StatementKind::Use(Import::File(_))) {
                return;
            }
        }
    }
    let Err(failure) = session.check(&script(text)) else { return };
    let Failure::Faults(faults) = &failure else { panic!("nothing interrupts it") };
    assert!(!faults.is_empty());
    for fault in faults {
        let main = fault.span.expect("a fault in a script has a place");
        for span in fault.related.iter().map(|(span, _)| *span).chain([main]) {
            assert_inside(&session.sources.get(span.file).text, span);
        }
        assert!(fault.render(&session.sources, false).contains("fuzz.net:"), "the place is not shown: {fault:?}");
    }
}

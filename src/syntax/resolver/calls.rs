//! Checks argument lists. It follows resolution, which finds out what is never assigned to.

use super::global_of;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Argument, ExprKind, Script};
use crate::syntax::scope::Scope;
use crate::syntax::walk::Node;

pub fn check(script: &Script, own: &Scope, outer: &[&Scope], faults: &mut Vec<Diagnostic>) {
    let mut visit = |node: Node| {
        if let Node::Expr(call) = node
            && let ExprKind::Call(callee, arguments) = &call.kind
            && let ExprKind::Variable(variable) = &callee.kind
            && let Some(global) = global_of(callee, [own].into_iter().chain(outer.iter().copied()))
            && let Some(signature) = &global.signature
            && let Err(fault) = signature.bind(&variable.name.text, arguments.iter().map(name_and_place))
        {
            faults.push(fault.at(call.span));
        }
        true
    };
    script.statements.iter().for_each(|statement| Node::Statement(statement).walk(&mut visit));
}

fn name_and_place(argument: &Argument) -> (Option<&str>, crate::diagnostic::Span) {
    match &argument.name {
        Some(name) => (Some(&name.text), name.span),
        None => (None, argument.value.span),
    }
}

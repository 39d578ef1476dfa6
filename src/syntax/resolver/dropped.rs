//! Finds work whose result nothing uses, which is nearly always a slip.

use rustc_hash::{FxHashMap, FxHashSet};

use super::global_of;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, FunctionKind, Place, Script, Statement, StatementKind, UnaryOp};
use crate::syntax::scope::{GlobalKind, Scope};
use crate::syntax::walk::Node;

/// The standard functions whose work shows outside a cell.
const OUTPUTS: &[&str] = &["print", "save", "show", "fail", "assert"];

/// The standard functions that give a changed copy, where another language would change their argument.
const COPIERS: &[&str] = &["append", "concat", "sort", "reverse", "shuffle", "clip", "reshape", "label"];

/// How many of the outer scopes, counted from the last, are standard: the prelude and the built-ins.
const STANDARD_SCOPES: usize = 2;

pub fn check(script: &Script, own: &Scope, outer: &[&Scope], faults: &mut Vec<Diagnostic>) {
    let mut checker = Checker { script, own, outer, faults };
    for statement in &script.statements {
        checker.visit(Node::Statement(statement), !is_value(statement, &script.statements));
    }
}

struct Checker<'a> {
    script: &'a Script,
    own: &'a Scope,
    outer: &'a [&'a Scope],
    faults: &'a mut Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn visit(&mut self, node: Node<'a>, dropped: bool) {
        if let (Node::Expr(expr), true) = (node, dropped) {
            self.refuse(expr);
        }
        if let Node::Expr(Expr { kind: ExprKind::Binary(BinaryOp::Multiply, list, _), span }) = node
            && let ExprKind::List(items) = &list.kind
            && let [Expr { kind: ExprKind::Number(0.0) | ExprKind::Bool(false), .. }] = &items[..]
        {
            let fault = Diagnostic::new("this multiplies one zero, and repeats nothing").at(*span);
            self.faults.push(fault.help("write `zeros(n)`, or `repeat(x, n)`"));
        }
        node.children(&mut |child| self.visit(child, drops(node, child, dropped)));
    }

    fn refuse(&mut self, expr: &'a Expr) {
        match &expr.kind {
            _ if leading_minus(expr).is_some() => {
                let fault = Diagnostic::new("this line starts with `-`, so it is no part of the line above");
                let help = "to subtract, end the line above with the `-`; to give a negative value, write `-x`";
                self.faults.push(fault.at(expr.span).help(help));
            }
            ExprKind::Unary(..) | ExprKind::Binary(..) => {
                let help = match expr.kind {
                    ExprKind::Binary(BinaryOp::Equal, ..) => "`==` compares; `=` changes a variable",
                    ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => "to act on a condition, write `if`",
                    _ => "keep it with `let x = ...` or `x = ...`, or show it with `print(...)`",
                };
                self.faults.push(Diagnostic::new("this value is computed and then dropped").at(expr.span).help(help));
            }
            ExprKind::With(..) => {
                let fault = Diagnostic::new("this changed copy is made and then dropped").at(expr.span);
                self.faults.push(fault.help("`with` leaves the original as it is; write `r = r with { ... }`"));
            }
            ExprKind::Call(callee, _) if let Some(name) = self.copier(callee) => {
                let fault = Diagnostic::new("this changed copy is made and then dropped").at(expr.span);
                self.faults
                    .push(fault.help(format!("`{name}` leaves the original as it is; write `x = {name}(x, ...)`")));
            }
            ExprKind::Replicate { body, .. } | ExprKind::Sweep { body, .. } if !self.may_show(body) => {
                let word = if matches!(expr.kind, ExprKind::Sweep { .. }) { "sweep" } else { "replicate" };
                let fault = Diagnostic::new(format!("the result of this `{word}` is dropped"))
                    .at(Span { end: body.span.start + 1, ..expr.span })
                    .label("each cell works on copies, so nothing of its work remains")
                    .help(format!("keep it with `let results = {word} ...`; to change one network, use `for`"));
                self.faults.push(fault);
            }
            _ => {}
        }
    }

    fn copier(&self, callee: &'a Expr) -> Option<&'a str> {
        let ExprKind::Variable(variable) = &callee.kind else { return None };
        let standard = &self.outer[self.outer.len().saturating_sub(STANDARD_SCOPES)..];
        global_of(callee, standard.iter().copied())?;
        Some(variable.name.text.as_str()).filter(|name| COPIERS.contains(name))
    }

    /// Whether running `body` could print or save. It follows each name to every value that the script gives to
    /// that name, and answers yes where the trail leaves the script or calls something it cannot see.
    fn may_show(&self, body: &'a Expr) -> bool {
        let definitions = self.definitions();
        let (used, standard) = self.outer.split_at(self.outer.len().saturating_sub(STANDARD_SCOPES));
        let (mut shows, mut followed, mut waiting) = (false, FxHashSet::default(), vec![body]);
        while let Some(next) = waiting.pop() {
            Node::Expr(next).walk(&mut |node| {
                let Node::Expr(expr) = node else { return true };
                match &expr.kind {
                    ExprKind::Call(callee, _) => {
                        let scopes = standard.iter().copied();
                        let seen = global_of(callee, [self.own].into_iter()).is_some_and(|it| it.signature.is_some());
                        shows |= !seen && global_of(callee, scopes).is_none();
                    }
                    ExprKind::Variable(variable) => {
                        let name = variable.name.text.as_str();
                        let unseen = used.iter().copied().chain((!definitions.contains_key(name)).then_some(self.own));
                        shows |= OUTPUTS.contains(&name)
                            || variable.place == Place::Unresolved
                            || global_of(expr, unseen).is_some_and(|global| global.kind == GlobalKind::Function);
                        if followed.insert(name) {
                            waiting.extend(definitions.get(name).into_iter().flatten());
                        }
                    }
                    _ => {}
                }
                !shows
            });
        }
        shows
    }

    fn definitions(&self) -> FxHashMap<&'a str, Vec<&'a Expr>> {
        let mut definitions = FxHashMap::<_, Vec<_>>::default();
        let mut visit = |node: Node<'a>| {
            if let Node::Statement(statement) = node
                && let StatementKind::Let(variable, value)
                | StatementKind::Param(variable, value)
                | StatementKind::Assign { target: Expr { kind: ExprKind::Variable(variable), .. }, value, .. } =
                    &statement.kind
            {
                definitions.entry(variable.name.text.as_str()).or_default().push(value);
            }
            true
        };
        self.script.statements.iter().for_each(|statement| Node::Statement(statement).walk(&mut visit));
        definitions
    }
}

/// Whether the value of `child` is dropped, given whether that of its `parent` is.
fn drops(parent: Node, child: Node, dropped: bool) -> bool {
    let is = |expr: &Expr| matches!(child, Node::Expr(child) if std::ptr::eq(child, expr));
    match parent {
        Node::Function(function) => is(&function.body) && !matches!(function.kind, FunctionKind::Plain),
        Node::Statement(statement) => match &statement.kind {
            StatementKind::Expr(_) => dropped,
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => is(body),
            _ => false,
        },
        Node::Expr(expr) => match (&expr.kind, child) {
            (ExprKind::If(condition, ..), _) => dropped && !is(condition),
            (ExprKind::Block { statements, .. }, Node::Statement(child)) => dropped || !is_value(child, statements),
            _ => false,
        },
    }
}

/// How far the `-` that starts an expression stands from its operand.
fn leading_minus(expr: &Expr) -> Option<u32> {
    match &expr.kind {
        ExprKind::Binary(_, left, _) if left.span.start == expr.span.start => leading_minus(left),
        // Parentheses would end after the operand.
        ExprKind::Unary(UnaryOp::Negate, operand) if operand.span.end == expr.span.end => {
            Some(operand.span.start - expr.span.start - 1)
        }
        _ => None,
    }
}

/// Whether the last of several statements is their value. A last line `- leak * x` was meant to go on from the
/// line above, and must not take its place.
fn is_value(statement: &Statement, statements: &[Statement]) -> bool {
    let subtracts = matches!(&statement.kind, StatementKind::Expr(expr) if leading_minus(expr) > Some(0));
    statements.last().is_some_and(|last| std::ptr::eq(last, statement)) && !(subtracts && statements.len() > 1)
}

//! Read-only walks over the syntax tree.

use std::sync::Arc;

use super::ast::{Declaration, Expr, ExprKind, Function, FunctionKind, Piece, Setting, Statement, StatementKind};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Statement(&'a Statement),
    Expr(&'a Expr),
    Function(&'a Arc<Function>),
}

impl<'a> Node<'a> {
    /// Visits this node and, wherever `visit` gives true, the nodes inside, in order of place.
    pub fn walk(self, visit: &mut dyn FnMut(Node<'a>) -> bool) {
        if visit(self) {
            self.children(&mut |child| child.walk(visit));
        }
    }

    /// Visits the nodes directly inside this one.
    pub fn children(self, visit: &mut dyn FnMut(Node<'a>)) {
        match self {
            Node::Statement(statement) => in_statement(statement, visit),
            Node::Expr(expr) => in_expr(expr, visit),
            Node::Function(function) => {
                each(function.parameters.iter().flat_map(|parameter| &parameter.default), visit);
                match &function.kind {
                    FunctionKind::Plain => {}
                    FunctionKind::Rule { state, .. } => each(state.iter().map(|(_, value)| value), visit),
                    FunctionKind::Network { over } => each(over, visit),
                }
                visit(Node::Expr(&function.body));
            }
        }
    }
}

fn each<'a>(exprs: impl IntoIterator<Item = &'a Expr>, visit: &mut dyn FnMut(Node<'a>)) {
    exprs.into_iter().map(Node::Expr).for_each(visit);
}

fn in_statement<'a>(statement: &'a Statement, visit: &mut dyn FnMut(Node<'a>)) {
    use StatementKind::*;
    let setting = |setting: &'a Setting| Node::Function(&setting.value);
    match &statement.kind {
        Break | Continue | Use(_) => {}
        Expr(value) | Let(_, value) | Param(_, value) | Seed(value) => each([value], visit),
        Assign { target: a, value: b, .. } | For { items: a, body: b, .. } | While { condition: a, body: b } => {
            each([a, b], visit)
        }
        Return(value) => each(value, visit),
        Declare(Declaration::Control { value, .. } | Declaration::Module { value, .. }) => each([value], visit),
        Declare(Declaration::Layer { units, over, options, .. }) => {
            each([units].into_iter().chain(over), visit);
            options.iter().map(setting).for_each(visit);
        }
        Declare(Declaration::Connect { from, to, options, .. }) => {
            each(from.iter().chain([to]), visit);
            options.iter().map(setting).for_each(visit);
        }
        Declare(Declaration::Report(report)) => visit(setting(report)),
    }
}

fn in_expr<'a>(expr: &'a Expr, visit: &mut dyn FnMut(Node<'a>)) {
    use ExprKind::*;
    match &expr.kind {
        None | Bool(_) | Number(_) | Text(_) | Variable(_) | Member { .. } | Operator(_) | Patterns(_) => {}
        Interpolated(pieces) => {
            for piece in pieces {
                if let Piece::Value { value, .. } = piece {
                    visit(Node::Expr(value));
                }
            }
        }
        Unary(_, value) | Field(value, _) => visit(Node::Expr(value)),
        Binary(_, a, b) | Replicate { count: a, body: b } => each([&**a, b], visit),
        List(items) => each(items, visit),
        Comprehension { item: a, items: b, filter: c, .. } | If(a, b, c) => {
            each([&**a, b].into_iter().chain(c.as_deref()), visit)
        }
        Record(fields) | Semiring(_, fields) => each(fields.iter().map(|(_, value)| value), visit),
        With(base, fields) => each([&**base].into_iter().chain(fields.iter().map(|(_, value)| value)), visit),
        Index(base, positions) => each([&**base].into_iter().chain(positions.iter().flatten()), visit),
        Call(callee, arguments) => each([&**callee].into_iter().chain(arguments.iter().map(|a| &a.value)), visit),
        Function(function) => visit(Node::Function(function)),
        Block { statements, .. } => statements.iter().map(Node::Statement).for_each(visit),
        Sweep { factors, body } => each(factors.iter().map(|(_, levels)| levels).chain([&**body]), visit),
    }
}

//! The resolver's walk. It goes in order of place, so the slots of a block are consecutive.

use std::sync::Arc;

use super::frame::{Enclosure, Frame};
use super::{Resolver, Site, is_variable};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Expr, ExprKind, Function, FunctionKind, Piece, Place, Statement, StatementKind, Variable};

impl Resolver<'_> {
    pub(super) fn statement(&mut self, statement: &mut Statement, site: Site) {
        let span = statement.span;
        match &mut statement.kind {
            StatementKind::Expr(expr) => self.expr_at(expr, if site == Site::Top { Site::Other } else { site }),
            StatementKind::Let(variable, value) => self.binding(variable, value, site),
            StatementKind::Param(variable, value) => {
                self.require_top("param", site, span);
                self.binding(variable, value, site);
            }
            StatementKind::Assign { target, value, .. } => {
                self.target(target, false);
                self.expr(value);
            }
            StatementKind::For { variable, items, body } => {
                self.expr(items);
                let site =
                    if matches!(site, Site::Network | Site::NetworkLoop) { Site::NetworkLoop } else { Site::Other };
                self.looped(|this| {
                    variable.place = this.frame().declare(&variable.name);
                    this.expr_at(body, site);
                });
            }
            StatementKind::While { condition, body } => {
                self.expr(condition);
                self.looped(|this| this.expr(body));
            }
            StatementKind::Break => self.require_loop("break", span),
            StatementKind::Continue => self.require_loop("continue", span),
            StatementKind::Return(value) => {
                self.require_function(span);
                self.each(value);
            }
            StatementKind::Seed(value) => {
                self.require_top("seed", site, span);
                self.expr(value);
            }
            StatementKind::Use(_) => self.require_top("use", site, span),
            StatementKind::Declare(declaration) => self.declaration(declaration, site, span),
        }
    }

    fn binding(&mut self, variable: &mut Variable, value: &mut Expr, site: Site) {
        match &mut value.kind {
            ExprKind::Function(function) => self.function(function, site != Site::Top),
            _ => self.expr(value),
        }
        self.refuse_shadowed_update(&variable.name, value);
        variable.place = match self.own.names.get(&variable.name.text) {
            Some(global) if site == Site::Top => {
                self.pending.remove(&variable.name.text);
                Place::Global(global.index)
            }
            _ => self.frame().declare(&variable.name),
        };
    }

    pub(super) fn expr(&mut self, expr: &mut Expr) {
        self.expr_at(expr, Site::Other);
    }

    pub(super) fn each<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr_at(&mut self, expr: &mut Expr, site: Site) {
        use ExprKind::*;
        match &mut expr.kind {
            None | Bool(_) | Number(_) | Text(_) | Member { .. } | Operator(_) | Patterns(_) => {}
            Variable(_) => _ = self.variable(expr),
            Interpolated(pieces) => {
                for piece in pieces {
                    if let Piece::Value { value, .. } = piece {
                        self.expr(value);
                    }
                }
            }
            Unary(_, value) | Field(value, _) => self.expr(value),
            Binary(_, left, right) => self.each([&mut **left, right]),
            List(items) => self.each(items),
            Comprehension { item, variable, items, filter } => {
                self.expr(items);
                self.scoped(|this| {
                    variable.place = this.frame().declare(&variable.name);
                    this.each(filter.as_deref_mut().into_iter().chain([&mut **item]));
                });
            }
            Record(fields) | Semiring(_, fields) => self.each(fields.iter_mut().map(|(_, value)| value)),
            With(base, fields) => {
                self.expr(base);
                self.each(fields.iter_mut().map(|(_, value)| value));
            }
            Index(base, positions) => {
                self.expr(base);
                self.each(positions.iter_mut().flatten());
            }
            Call(callee, arguments) => {
                self.expr(callee);
                self.each(arguments.iter_mut().map(|argument| &mut argument.value));
            }
            Function(function) => self.function(function, false),
            Block { statements, slots } => {
                slots.start = self.frame().slots;
                self.scoped(|this| statements.iter_mut().for_each(|statement| this.statement(statement, site)));
                slots.end = self.frame().slots;
            }
            If(condition, then, otherwise) => {
                self.expr(condition);
                self.expr_at(then, site);
                if let Some(otherwise) = otherwise {
                    self.expr_at(otherwise, site);
                }
            }
            Replicate { count, body } => {
                self.expr(count);
                self.cell(body);
            }
            Sweep { factors, body } => {
                self.each(factors.iter_mut().map(|(_, levels)| levels));
                self.scoped(|this| {
                    factors.iter_mut().for_each(|(factor, _)| this.factor(factor));
                    this.cell(body);
                });
            }
        }
    }

    fn factor(&mut self, factor: &mut Variable) {
        let name = &factor.name;
        if let Some(declared) = self.own.names.get(&name.text).filter(|it| is_variable(it)).and_then(|it| it.declared) {
            let fault = Diagnostic::new(format!("the factor `{}` has the name of a top-level variable", name.text))
                .at(name.span)
                .related(declared, "networks and functions would go on reading this one")
                .help("rename the factor, and pass it to them as an argument");
            self.faults.push(fault);
        }
        factor.place = self.frame().declare(name);
    }

    /// A `local` function's name is not a global, so it needs another way to reach itself.
    pub(super) fn function(&mut self, function: &mut Arc<Function>, local: bool) {
        let function = Arc::make_mut(function);
        let owner = function.parameters.len() as u32;
        let (extra, may_return) = match function.kind {
            FunctionKind::Plain => (0, true),
            FunctionKind::Rule { .. } => (3, true),
            FunctionKind::Network { .. } => (1, false),
        };
        let own = function.name.clone().filter(|_| local);
        self.frames.push(Frame { slots: owner + extra, owner, own, ..Frame::default() });
        for (slot, parameter) in (0..).zip(&mut function.parameters) {
            self.each(&mut parameter.default);
            self.frame().reveal(&parameter.name, slot);
        }
        let mut site = Site::Other;
        match &mut function.kind {
            FunctionKind::Plain => {}
            FunctionKind::Rule { ends, state } => {
                (owner..).zip(&*ends).for_each(|(slot, end)| self.frame().reveal(end, slot));
                state.iter_mut().for_each(|(name, value)| self.state(name, value));
            }
            FunctionKind::Network { over } => {
                self.each(over);
                self.gather_members(&function.body, &mut Vec::new());
                site = Site::Network;
            }
        }
        self.frame().may_return = may_return;
        self.expr_at(&mut function.body, site);
        let frame = self.frames.pop().unwrap_or_default();
        (function.slots, function.captures) = (frame.slots, frame.captures);
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outside = self.frame().locals.len();
        self.frame().depth += 1;
        inside(self);
        self.frame().depth -= 1;
        self.frame().locals.truncate(outside);
    }

    fn enclosed(&mut self, enclosure: Enclosure, inside: impl FnOnce(&mut Self)) {
        self.frame().enclosures.push(enclosure);
        self.scoped(inside);
        self.frame().enclosures.pop();
    }

    fn looped(&mut self, inside: impl FnOnce(&mut Self)) {
        let first_slot = self.frame().slots;
        self.enclosed(Enclosure::Loop { first_slot }, inside);
    }

    fn cell(&mut self, body: &mut Expr) {
        let first_slot = self.frame().slots;
        self.enclosed(Enclosure::Cell { first_slot }, |this| this.expr(body));
    }

    fn require_top(&mut self, word: &str, site: Site, span: Span) {
        if site != Site::Top {
            let help = match word {
                "seed" => "`seeded(key, fn() => ...)` runs one part on a stream of its own",
                _ => "move it out of all braces",
            };
            self.faults.push(Diagnostic::new(format!("`{word}` must stand at top level")).at(span).help(help));
        }
    }

    fn require_loop(&mut self, word: &str, span: Span) {
        let fault = match self.frame().enclosures.last() {
            Some(Enclosure::Loop { .. }) => return,
            Some(Enclosure::Cell { .. }) => leaves_cell(word),
            None => Diagnostic::new(format!("`{word}` is outside a loop"))
                .help("it belongs in a `for` or `while` of the same function"),
        };
        self.faults.push(fault.at(span));
    }

    fn require_function(&mut self, span: Span) {
        let fault = match (self.frame().cell(), self.frame().may_return) {
            (None, true) => return,
            (Some(_), _) => leaves_cell("return"),
            (None, false) => Diagnostic::new("`return` is outside a function")
                .help("it belongs in a `fn` or a `rule`; use `if` to skip lines here"),
        };
        self.faults.push(fault.at(span));
    }
}

fn leaves_cell(word: &str) -> Diagnostic {
    Diagnostic::new(format!("`{word}` cannot leave a `replicate` or `sweep`"))
        .help("its cells run side by side, and each gives the value of its last line; choose that with `if`")
}

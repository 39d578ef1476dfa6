//! The members of a network and the state of a rule.

use super::frame::{Member, MemberKind};
use super::{Resolver, Site};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Declaration, Expr, ExprKind, Name, Setting, StatementKind};

/// The options that are evaluated while their connection is made, and so cannot mean it by its name.
const BUILDING_OPTIONS: &[&str] = &["init", "share", "mask", "copies"];
const CONNECTION_FIELDS: &[&str] = &["w", "gain", "mask", "sent"];

fn member_name(declaration: &Declaration) -> Option<&Name> {
    match declaration {
        Declaration::Control { name, .. }
        | Declaration::Layer { name, .. }
        | Declaration::Module { name, .. }
        | Declaration::Report(Setting { name, .. }) => Some(name),
        Declaration::Connect { name, .. } => name.as_ref(),
    }
}

impl Resolver<'_> {
    /// Makes the members known throughout a network's body. `taken` are the names of the enclosing blocks; two
    /// branches may each declare the same one.
    pub(super) fn gather_members(&mut self, body: &Expr, taken: &mut Vec<Name>) {
        match &body.kind {
            ExprKind::If(_, then, otherwise) => {
                [then].into_iter().chain(otherwise).for_each(|branch| self.gather_members(branch, taken));
            }
            ExprKind::Block { statements, .. } => {
                let outside = taken.len();
                for statement in statements {
                    if let StatementKind::Declare(declaration) = &statement.kind {
                        self.add_member(declaration, taken);
                    }
                }
                for statement in statements {
                    if let StatementKind::Expr(inner) | StatementKind::For { body: inner, .. } = &statement.kind {
                        self.gather_members(inner, taken);
                    }
                }
                taken.truncate(outside);
            }
            _ => {}
        }
    }

    fn add_member(&mut self, declaration: &Declaration, taken: &mut Vec<Name>) {
        let Some(name) = member_name(declaration) else { return };
        if let Some(other) = taken.iter().find(|other| other.text == name.text) {
            let fault = Diagnostic::new(format!("this network has two parts called `{}`", name.text)).at(name.span);
            self.faults.push(fault.related(other.span, "the other one").help("rename one of them"));
        }
        if name.text == "bias" && matches!(declaration, Declaration::Layer { .. } | Declaration::Module { .. }) {
            let fault = Diagnostic::new("`bias` already names the unit that is always on").at(name.span);
            self.faults.push(fault.help("`connect bias -> layer` needs no declaration; or choose another name"));
        }
        taken.push(name.clone());
        let is_control = matches!(declaration, Declaration::Control { .. });
        let kind = if is_control { MemberKind::Control } else { MemberKind::Part };
        self.frame().members.push(Member { name: name.clone(), kind, since: None });
    }

    pub(super) fn declaration(&mut self, declaration: &mut Declaration, site: Site, span: Span) {
        let name = member_name(declaration).map(|name| name.text.clone());
        let misplaced = |message: &str, help: &str| Diagnostic::new(message).at(span).help(help);
        match site {
            Site::Network => {}
            Site::NetworkLoop if name.is_none() => {}
            Site::NetworkLoop => self.faults.push(misplaced(
                "a `for` in a network can declare only connections without a name",
                "for many parts of one kind, write `module parts = [part() for i in 1..n]`",
            )),
            Site::Top | Site::Other => {
                self.unknown.extend(name.clone());
                self.faults.push(misplaced(
                    "this declaration is outside a network",
                    "it belongs in `network name { ... }`, or in an `if` or `for` there",
                ));
            }
        }
        self.frame().initialising = name.clone();
        let options = match declaration {
            Declaration::Control { value, .. } | Declaration::Module { value, .. } => {
                self.expr(value);
                &mut [][..]
            }
            Declaration::Report(report) => {
                self.function(&mut report.value, false);
                &mut []
            }
            Declaration::Layer { units, over, options, .. } => {
                self.each([units].into_iter().chain(over));
                options
            }
            Declaration::Connect { from, to, options, .. } => {
                self.each(from.iter_mut().chain([to]));
                options
            }
        };
        for option in options {
            self.frame().initialising = name.clone().filter(|_| BUILDING_OPTIONS.contains(&option.name.text.as_str()));
            self.function(&mut option.value, false);
        }
        let frame = self.frame();
        frame.initialising = None;
        if let Some(member) = frame.members.iter_mut().find(|member| Some(&member.name.text) == name.as_ref()) {
            member.since = Some(frame.slots);
        }
    }

    pub(super) fn state(&mut self, name: &Name, value: &mut Expr) {
        if CONNECTION_FIELDS.contains(&name.text.as_str()) {
            let fault = Diagnostic::new(format!("every connection already has `{}`", name.text)).at(name.span);
            self.faults.push(fault.help("choose another name for this state"));
        }
        self.expr(value);
        let frame = self.frame();
        frame.members.push(Member { name: name.clone(), kind: MemberKind::State, since: Some(frame.slots) });
    }
}

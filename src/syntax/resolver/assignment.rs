//! Who may change what.

use super::frame::{Binding, Enclosure, MemberKind};
use super::{Resolver, is_variable};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, ExprKind, Name, Place};
use crate::syntax::walk::Node;

impl Resolver<'_> {
    /// A target that goes `through_field` may be part of a network, which anyone may change. Only the running
    /// script can tell.
    pub(super) fn target(&mut self, target: &mut Expr, through_field: bool) {
        match &mut target.kind {
            ExprKind::Field(base, _) => self.target(base, true),
            ExprKind::Index(base, positions) => {
                if matches!(&base.kind, ExprKind::Variable(root) if self.find(&root.name.text).is_none()) {
                    self.expr(base);
                } else {
                    self.target(base, through_field);
                }
                self.each(positions.iter_mut().flatten());
            }
            ExprKind::Variable(variable) if !through_field => {
                let name = variable.name.clone();
                let fault = match self.find(&name.text) {
                    Some(binding) => {
                        self.variable(target);
                        self.forbidden(&name, binding)
                    }
                    None => self.undeclared(&name),
                };
                self.faults.extend(fault.map(|fault| fault.at(name.span)));
            }
            _ => self.expr(target),
        }
    }

    fn undeclared(&mut self, name: &Name) -> Option<Diagnostic> {
        let text = &name.text;
        let mut help = format!("`let {text} = ...` declares it; `=` alone changes what is declared");
        if let Some(similar) = self.similar(text).filter(|_| !self.pending.contains(text)) {
            help = format!("did you mean `{similar}`? Otherwise, declare it: `let {text} = ...`");
        }
        self.unknown.insert(text.clone()).then(|| Diagnostic::new(format!("`{text}` is not declared")).help(help))
    }

    fn forbidden(&mut self, name: &Name, binding: Binding) -> Option<Diagnostic> {
        let text = &name.text;
        if let Place::Global(_) = binding.place {
            if self.own_global(text).is_none() {
                let fault = Diagnostic::new(format!("`{text}` belongs to the library or to another file"));
                return Some(fault.help(format!("`let {text} = ...` declares a `{text}` of your own")));
            }
            self.own.names.get_mut(text)?.signature = None;
        }
        let in_function = self.frames.len() > 1;
        let outside_cell = |first_slot| !matches!(binding.place, Place::Local(slot) if slot >= first_slot);
        let (message, help) = match (binding.place, binding.member) {
            (_, Some(MemberKind::Part)) => (
                format!("`{text}` is a part of the network, and cannot be replaced"),
                "change one of its fields, or declare a `control`".into(),
            ),
            (Place::Capture(_), Some(MemberKind::Control)) => (
                format!("a function cannot assign to the control `{text}`"),
                format!("set it through its network: `net.{text} = ...`"),
            ),
            (Place::Capture(_) | Place::Own | Place::Global(_), _) if in_function => (
                format!("a function cannot assign to `{text}`, which is declared outside it"),
                "return the new value, and assign it where the function is called".into(),
            ),
            _ if self.frame().cell().is_some_and(outside_cell) => (
                format!("a cell cannot assign to `{text}`, which is declared outside its body"),
                "cells run side by side; let each give a value, and combine them: `sum(replicate n { ... })`".into(),
            ),
            _ => return None,
        };
        let related = binding.declared.map(|span| (span, "declared here".into())).into_iter().collect();
        Some(Diagnostic { related, ..Diagnostic::new(message).help(help as String) })
    }

    /// `let x = x + 1` in a loop would start from the same outer `x` on every round.
    pub(super) fn refuse_shadowed_update(&mut self, name: &Name, value: &Expr) {
        let Some(&Enclosure::Loop { first_slot }) = self.frame().enclosures.last() else { return };
        let own_variable = self.own_global(&name.text).is_some_and(is_variable);
        let mut reads_outer = false;
        Node::Expr(value).walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Variable(read), .. }) = node
                && read.name.text == name.text
            {
                reads_outer |= match read.place {
                    Place::Local(slot) => slot < first_slot,
                    Place::Global(_) => own_variable,
                    place => matches!(place, Place::Capture(_)),
                };
            }
            !matches!(node, Node::Function(_))
        });
        if reads_outer {
            let text = &name.text;
            let fault = Diagnostic::new(format!("this `let` makes a new `{text}` on every round of the loop"))
                .at(name.span)
                .label(format!("the `{text}` outside the loop never changes"))
                .help(format!("write `{text} = ...` without `let` to change it, or choose another name"));
            self.faults.push(fault);
        }
    }
}

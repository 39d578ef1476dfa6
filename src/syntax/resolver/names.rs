//! Looking a name up, and what to say when it is nowhere.

use super::Resolver;
use super::frame::Binding;
use crate::diagnostic::{Diagnostic, closest};
use crate::syntax::ast::{Expr, ExprKind, Name, Place};
use crate::syntax::habits;
use crate::syntax::scope::Global;

impl Resolver<'_> {
    /// Resolves an `ExprKind::Variable`, which may turn out to be a member.
    pub(super) fn variable(&mut self, expr: &mut Expr) -> Option<Binding> {
        let ExprKind::Variable(variable) = &mut expr.kind else { return None };
        let binding = self.find(&variable.name.text);
        match binding {
            Some(Binding { place, member: None, .. }) => variable.place = place,
            Some(Binding { place, .. }) => expr.kind = ExprKind::Member { owner: place, name: variable.name.clone() },
            None if variable.name.text == "inf" => expr.kind = ExprKind::Number(f64::INFINITY),
            None => {
                if self.unknown.insert(variable.name.text.clone()) {
                    self.faults.push(self.unknown_name(&variable.name));
                }
            }
        }
        binding
    }

    /// Captures the name in every function between its declaration and the code in hand.
    pub(super) fn find(&mut self, name: &str) -> Option<Binding> {
        let innermost = self.frames.len() - 1;
        let mut frames = self.frames.iter().enumerate().rev();
        if let Some((level, binding)) = frames.find_map(|(at, frame)| Some((at, frame.find(name, at < innermost)?))) {
            let place = self.frames[level + 1..].iter_mut().fold(binding.place, |place, frame| frame.capture(place));
            return Some(Binding { place, ..binding });
        }
        let global = self.own_global(name).or_else(|| self.outer_global(name))?;
        Some(Binding { place: Place::Global(global.index), member: None, declared: global.declared })
    }

    /// One of this file's top-level names, if the code in hand sees it.
    pub(super) fn own_global(&self, name: &str) -> Option<&Global> {
        self.own.names.get(name).filter(|_| self.frames.len() > 1 || !self.pending.contains(name))
    }

    pub(super) fn outer_global(&self, name: &str) -> Option<&Global> {
        self.outer.iter().find_map(|scope| scope.names.get(name))
    }

    fn unknown_name(&self, name: &Name) -> Diagnostic {
        let text = name.text.as_str();
        if let Some(later) = self.own.names.get(text).and_then(|global| global.declared) {
            let fault = Diagnostic::new(format!("`{text}` is used before it is declared")).at(name.span);
            return match later.range().contains(&name.span.range().start) {
                true => fault.help("its own first value cannot use it"),
                false => fault.related(later, "it is declared later, here").help("move the declaration up"),
            };
        }
        let help = (self.has_room().then(|| (self.module_of)(text)).flatten())
            .map(|module| format!("it is in the library module `{module}`: add `use {module}` at the top"))
            .or_else(|| habits::name(text).map(String::from))
            .or_else(|| self.similar(text).map(|best| format!("did you mean `{best}`?")))
            .unwrap_or_else(|| format!("declare it first, with `let {text} = ...`"));
        let fault = Diagnostic::new(format!("unknown name `{text}`")).at(name.span).help(help);
        habits::common_name(text).into_iter().fold(fault, Diagnostic::note)
    }

    /// Whether a further fault may be shown, and so is worth a search for advice.
    fn has_room(&self) -> bool {
        self.faults.len() < crate::syntax::MAX_FAULTS
    }

    /// The name in sight that `text` may be a slip for. The script's own names come first.
    pub(super) fn similar(&self, text: &str) -> Option<&str> {
        if !self.has_room() {
            return None;
        }
        let locals = self.frames.iter().flat_map(|frame| frame.names()).map(|name| &name.text);
        let own = locals.chain(self.own.names.keys()).map(|name| name.as_str());
        let outer = self.outer.iter().flat_map(|scope| scope.names.keys()).map(|name| name.as_str());
        closest(text, own.filter(|name| *name != text)).or_else(|| closest(text, outer))
    }
}

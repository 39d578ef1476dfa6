//! Running rules.

use super::{layer, link, name_of, net, parts_in, span_of};
use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Interpreter, Res, fail};
use crate::kernels::Func;
use crate::syntax::ast::{Function, FunctionKind};
use crate::value::{Array, Form, Kind, Part, Record, Value};

impl Interpreter {
    /// Runs the rules of a connection, or of those that reach some layers: last receiving layer
    /// first, and within a layer in order of declaration.
    pub fn learn(&mut self, target: &Value, span: Span) -> Res<()> {
        let is_connection = |this: &mut Self, value: &Value| {
            this.part_of(value).is_ok_and(|(_, p)| matches!(p.form, Form::Connection(_)))
        };
        let mut links = vec![];
        if is_connection(self, target.as_list().and_then(<[Value]>::first).unwrap_or(target)) {
            links = self.connections_of(target)?;
        } else {
            for part in self.layers_of(target, net::LAYERS)?.into_iter().rev() {
                links.extend(parts_in(&self.get(part, layer::INCOMING)?));
            }
        }
        for (part, end) in links.iter().flat_map(|part| [(part, link::FROM), (part, link::TO)]) {
            let (layer, record) = self.get(*part, end).and_then(|end| self.part_of(&end))?;
            let zeros = self.units_at(&record, 0.0)?;
            self.store(layer, layer::ADDED, zeros);
        }
        links.into_iter().try_for_each(|part| {
            // A layer may feed several semirings; a rule reads its gain in that of its own connection.
            let connection = self.part(part)?;
            let (from, sender) = self.part_of(&connection.values[link::FROM])?;
            let receiver = self.part_of(&connection.values[link::TO])?.1;
            self.store(from, layer::SENDS_OVER, receiver.values[layer::SEMIRING].clone());
            self.apply_rule(part, span)?;
            self.store(from, layer::SENDS_OVER, sender.values[layer::SENDS_OVER].clone());
            Ok(())
        })
    }

    /// Evaluates a connection's rule, and runs `body` in its frame.
    fn in_rule(&mut self, part: Part, span: Span, body: impl FnOnce(&mut Self, &Function) -> Res) -> Res<()> {
        let connection = self.part(part)?;
        let rule = self.with_setting(&connection.values[link::RULE], |this, rule| match &rule {
            Value::None => Ok(rule),
            Value::Closure(_) => Err(this
                .expected("a rule", &rule)
                .amend(|fault| fault.help("call it, as in `delta(0.1)` or `delta()`"))),
            _ => this.of_form(&rule, Form::Rule).map(|_| rule.clone()),
        })?;
        let Some([closure @ Value::Closure(inner), arguments @ ..]) = rule.children() else { return Ok(()) };
        let ends = [part.into(), connection.values[link::FROM].clone(), connection.values[link::TO].clone()];
        let run = |this: &mut Self| {
            arguments.iter().chain(&ends).zip(0..).for_each(|(value, slot)| this.set_local(slot, value.clone()));
            body(this, &inner.function)
        };
        self.enter(closure, span, run).map(drop)
    }

    /// Gives a connection the state that its rule declares and that it lacks.
    pub(super) fn start_rule(&mut self, part: Part) -> Res<()> {
        let span = span_of(&*self.part(part)?);
        self.in_rule(part, span, |this, rule| this.start_state(part, rule).map(|()| Value::None))
    }

    fn start_state(&mut self, part: Part, rule: &Function) -> Res<()> {
        let FunctionKind::Rule { state, .. } = &rule.kind else { return fail("this is not a rule") };
        for (name, expr) in state {
            if self.get(part, link::STATE)?.as_form(Form::Plain).is_some_and(|state| state.get(&name.text).is_some()) {
                continue;
            }
            if super::fields::CONNECTION_FIELDS.contains(&name.text.as_str()) {
                return Err(Diagnostic::new(format!("every connection has a `{}` already", name.text))
                    .at(name.span)
                    .into());
            }
            let start = self.eval(expr).and_then(|value| self.array(&value)).map_err(|unwind| unwind.at(expr.span))?;
            let start = if start.rank() == 0 { self.weights(part).and_then(|w| self.fit(&start, &w))? } else { start };
            self.store_entry(part, link::STATE, &name.text, start.of_kind(Kind::Number).into())?;
        }
        Ok(())
    }

    /// The rule sees masked weights as `off`, so nothing flows back through them, and cannot change them.
    fn apply_rule(&mut self, part: Part, span: Span) -> Res<()> {
        self.in_rule(part, span, |this, rule| {
            this.start_state(part, rule)?;
            let connection = this.part(part)?;
            if connection.values[link::MASK].is_none() {
                return this.run_body(&rule.body);
            }
            let (mask, before) = (this.array(&connection.values[link::MASK])?, this.weights(part)?);
            let receiver = this.part_of(&connection.values[link::TO])?.1;
            let off = Array::scalar(this.semiring(&receiver.values[layer::SEMIRING])?.off);
            this.map(Func::Select, &[&mask, &before, &off]).and_then(|seen| this.set_weights(part, seen))?;
            this.run_body(&rule.body)?;
            let after = this.weights(part)?;
            this.map(Func::Select, &[&mask, &after, &before]).and_then(|kept| this.set_weights(part, kept))?;
            Ok(Value::None)
        })
    }

    pub fn check_weights(&mut self, part: Part) -> Res<()> {
        let (connection, weights): (std::sync::Arc<Record>, _) = (self.part(part)?, self.weights(part)?);
        self.require_numbers(&weights, |_, i| {
            let (from, to) = (i / weights.shape[1] + 1, i % weights.shape[1] + 1);
            Diagnostic::new(format!("NaN in the weights of `{}`, at [{from}, {to}]", name_of(&connection)))
                .at(span_of(&connection))
                .help("a rate that is too high makes weights overflow; NaN also comes from `0 * inf` and `inf - inf`")
        })
    }
}

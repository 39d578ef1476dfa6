//! Calls, and how a built-in is declared.

use std::sync::Arc;

use smallvec::SmallVec;

use super::branch::Exit;
use super::recording::obstacle;
use super::{Interpreter, Res, Unwind, fail};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{Argument, Expr, FunctionKind, Place};
use crate::syntax::scope::{Formal, Signature};
use crate::value::{Closure, Form, Record, Value};

/// How many calls may be under way at once.
const MAX_CALLS: usize = 3000;
/// A recording gives up at this many. It would follow recursion on an unknown condition for ever.
const MAX_RECORDED_CALLS: usize = 48;

/// A function written in Rust. Help and the reference come from here too.
pub struct Builtin {
    /// As in `draw(distribution, ...)` or `mean(x, per = none)`. A default is a literal; `name:` must
    /// be given by name.
    pub signature: &'static str,
    pub about: &'static str,
    /// A script, then `#` and its value as one line.
    pub example: &'static str,
    pub run: fn(&mut Interpreter, &mut Args) -> Res,
}

impl Builtin {
    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    /// Each parameter's name, with its `:` if it has one, and its default.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
        let list = &self.signature[self.name().len() + 1..self.signature.len() - 1];
        let parameters = list.split(", ").filter(|parameter| !parameter.is_empty());
        parameters.map(|parameter| {
            parameter.split_once(" = ").map_or((parameter, None), |(name, default)| (name, Some(default)))
        })
    }
}

pub(super) struct Registered {
    builtin: &'static Builtin,
    signature: Arc<Signature>,
    defaults: Vec<Value>,
}

impl Registered {
    pub fn new(builtin: &'static Builtin) -> Registered {
        let (mut signature, mut defaults) = (Signature::default(), vec![]);
        for (name, default) in builtin.parameters() {
            if name == "..." {
                signature.variadic = true;
                continue;
            }
            let (required, named_only) = (default.is_none(), name.ends_with(':'));
            signature.parameters.push(Formal { name: name.trim_end_matches(':').into(), required, named_only });
            defaults.push(match default {
                None | Some("none") => Value::None,
                Some(flag @ ("true" | "false")) => Value::Bool(flag == "true"),
                Some("*") => Value::Operator(crate::syntax::ast::BinaryOp::Multiply),
                Some(literal) => literal.parse().map_or_else(|_| Value::text(literal.trim_matches('"')), Value::Number),
            });
        }
        Registered { builtin, signature: Arc::new(signature), defaults }
    }
}

/// A built-in's arguments, in the order of its parameters.
pub struct Args {
    pub values: SmallVec<[Value; 4]>,
    spans: SmallVec<[Span; 4]>,
    /// The names of further arguments, for a built-in that passes them on.
    pub named: Vec<(arcstr::ArcStr, Value)>,
    pub span: Span,
    pub builtin: &'static Builtin,
}

impl std::ops::Index<usize> for Args {
    type Output = Value;

    fn index(&self, i: usize) -> &Value {
        &self.values[i]
    }
}

impl Args {
    /// Reads argument `i`, and points any fault at it.
    pub fn read<'a, T>(&'a self, i: usize, read: impl FnOnce(&'a Value) -> Res<T>) -> Res<T> {
        read(&self.values[i]).map_err(|unwind| unwind.at(self.spans[i]))
    }

    /// Takes argument `i` out, so that it may be changed in place.
    pub fn take(&mut self, i: usize) -> Value {
        std::mem::take(&mut self.values[i])
    }
}

/// A built-in whose last parameter is `parameters` takes named arguments that it does not declare.
fn passes_on(signature: &Signature) -> bool {
    signature.parameters.last().is_some_and(|formal| formal.name == "parameters")
}

/// An argument, its name and its place.
type Actual<'a> = (Value, Option<&'a str>, Span);

impl Interpreter {
    /// Each built-in, and its signature if all its calls can be checked against that.
    pub fn builtins(&self) -> impl Iterator<Item = (&'static Builtin, Option<&Arc<Signature>>)> {
        self.shared.builtins.iter().map(|entry| (entry.builtin, Some(&entry.signature).filter(|s| !passes_on(s))))
    }

    pub fn builtin(&self, index: u16) -> &'static Builtin {
        self.shared.builtins[index as usize].builtin
    }

    /// `replaced` is the variable that the result will be assigned to. It is emptied first if a
    /// built-in has no way to read it, so that `x = append(x, 1)` copies nothing.
    pub(super) fn call_expression(
        &mut self,
        callee: &Expr,
        arguments: &[Argument],
        span: Span,
        replaced: Option<Place>,
    ) -> Res {
        let function = self.eval_to_cases(callee)?;
        if !function.is_function() && function.form() != Some(Form::Either) {
            return Err(self.expected("a function", &function).at(callee.span).amend(|fault| match function {
                Value::Array(_) | Value::List(_) => fault.help("positions go in square brackets: `x[1]`"),
                _ => fault,
            }));
        }
        let mut actuals: SmallVec<[Actual; 4]> = SmallVec::new();
        for Argument { name, value } in arguments {
            let place = name.as_ref().map_or(value.span, |name| name.span.to(value.span));
            actuals.push((self.eval_to_cases(value)?, name.as_ref().map(|name| name.text.as_str()), place));
        }
        if self.is_recording() {
            let values: Vec<Value> = actuals.iter().map(|actual| actual.0.clone()).chain([function]).collect();
            return self.by_cases(&values, |this, values| {
                let actuals = actuals.iter().zip(values).map(|((_, name, span), value)| (value.clone(), *name, *span));
                this.apply(&values[values.len() - 1], actuals.collect(), span)
            });
        }
        if let (Some(place), Value::Builtin(_)) = (replaced, &function)
            && !actuals.iter().any(|(value, ..)| value.is_function() || value.as_part().is_some())
            && actuals
                .iter()
                .all(|(value, ..)| value.form().is_none_or(|form| matches!(form, Form::Plain | Form::Table)))
            && actuals.first().is_some_and(|(first, ..)| first.rows().is_some())
        {
            self.declare(place, Value::None);
        }
        self.apply(&function, actuals, span)
    }

    /// Calls a function with positional arguments.
    pub fn call(&mut self, function: &Value, arguments: impl IntoIterator<Item = Value>, span: Span) -> Res {
        let result = self.apply(function, arguments.into_iter().map(|value| (value, None, span)).collect(), span)?;
        self.ordinary(result)
    }

    fn apply(&mut self, function: &Value, actuals: SmallVec<[Actual; 4]>, span: Span) -> Res {
        match (function, &actuals[..]) {
            (Value::Closure(closure), _) => self.call_closure(function, closure, actuals, span),
            (Value::Builtin(index), _) => self.call_builtin(*index, actuals, span),
            (Value::Operator(op), [(a, None, _), (b, None, _)]) => self.operate(*op, a, b),
            (Value::Operator(op), _) => fail(format!("`{}` takes two arguments", op.symbol())),
            _ => Err(self.expected("a function", function)),
        }
    }

    fn call_builtin(&mut self, index: u16, mut actuals: SmallVec<[Actual; 4]>, span: Span) -> Res {
        for (value, ..) in actuals.iter_mut().filter(|(value, ..)| value.form() == Some(Form::Columns)) {
            *value = self.listed(std::mem::take(value))?;
        }
        let Registered { builtin, signature, defaults } = &self.shared.builtins[index as usize];
        let spans = smallvec::smallvec![span; defaults.len()];
        let mut args = Args { values: defaults.iter().cloned().collect(), spans, named: vec![], span, builtin };
        if passes_on(signature) {
            actuals.retain(|(value, name, _)| {
                let foreign =
                    name.filter(|name| signature.parameters.iter().rev().skip(1).all(|formal| formal.name != *name));
                args.named.extend(foreign.map(|name| (name.into(), value.clone())));
                foreign.is_none()
            });
        }
        let positions = signature.bind(builtin.name(), actuals.iter().map(|(_, name, span)| (*name, *span)))?;
        for ((value, _, span), position) in actuals.into_iter().zip(positions) {
            if position < args.values.len() {
                (args.values[position], args.spans[position]) = (value, span);
            } else {
                args.values.push(value);
                args.spans.push(span);
            }
        }
        self.ticks += 2;
        (builtin.run)(self, &mut args)
    }

    fn call_closure(&mut self, value: &Value, closure: &Closure, actuals: SmallVec<[Actual; 4]>, span: Span) -> Res {
        let function = &*closure.function;
        let count = function.parameters.len();
        let positions = if actuals.len() == count && actuals.iter().all(|(_, name, _)| name.is_none()) {
            (0..count).collect()
        } else {
            let name = function.name.as_ref().map_or("this function", |name| name.text.as_str());
            let bound = function.signature.bind(name, actuals.iter().map(|(_, name, span)| (*name, *span)));
            bound.map_err(|fault| {
                fault.related(function.name.as_ref().map_or(function.span, |n| n.span), "declared here")
            })?
        };
        self.enter(value, span, |this| {
            for ((value, ..), position) in actuals.into_iter().zip(&positions) {
                this.set_local(*position as u32, value);
            }
            for (position, parameter) in function.parameters.iter().enumerate() {
                if let (Some(default), false) = (&parameter.default, positions.contains(&position)) {
                    let default = this.eval(default)?;
                    this.set_local(position as u32, default);
                }
            }
            match &function.kind {
                FunctionKind::Plain => this.target(Exit::Return, |this| this.eval_to_cases(&function.body)),
                FunctionKind::Network { over } => this.build_network(function, over.as_ref()),
                FunctionKind::Rule { .. } => {
                    let arguments =
                        (0..count).map(|i| (function.parameters[i].name.text.clone(), this.local(i as u32)));
                    Ok(Record::new(Form::Rule, std::iter::once(("rule".into(), value.clone())).chain(arguments)).into())
                }
            }
        })
    }

    pub(crate) fn run_body(&mut self, body: &Expr) -> Res {
        self.target(Exit::Return, |this| this.eval(body)).and_then(|value| self.ordinary(value))
    }

    /// Runs `body` in an empty frame of this closure, as a call from `span`.
    pub(crate) fn enter(&mut self, closure: &Value, span: Span, body: impl FnOnce(&mut Self) -> Res) -> Res {
        let Value::Closure(inner) = closure else { return Err(self.expected("a function", closure)) };
        if self.calls >= MAX_CALLS {
            return Err(Diagnostic::new(format!("more than {MAX_CALLS} calls are under way"))
                .help("does a function call itself without end?")
                .into());
        }
        if self.recording.as_ref().is_some_and(|recording| self.calls > recording.calls + MAX_RECORDED_CALLS) {
            return Err(obstacle("it recurses", vec![], true));
        }
        self.poll()?;
        self.calls += 1;
        let slots = std::iter::repeat_n(Value::None, inner.function.slots as usize);
        let result = self.in_frame(closure.clone(), slots, body);
        self.calls -= 1;
        result.map_err(|mut unwind: Unwind| {
            if let Some(diagnostic) = unwind.diagnostic_mut().filter(|diagnostic| diagnostic.span.is_some()) {
                diagnostic.trace.push(span);
            }
            unwind
        })
    }
}

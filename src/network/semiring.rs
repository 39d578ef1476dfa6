//! Semirings: their declaration, and products under them.

use arcstr::ArcStr;

use crate::diagnostic::{Diagnostic, Span};
use crate::eval::{Interpreter, Per, Res, Subscript, fail, product_shape};
use crate::kernels::{Binary, Fold, Func, Pairing};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Name, Place};
use crate::value::{Array, Form, Kind, Record, Value, describe_shape};

const FIELDS: [&str; 5] = ["join", "aggregate", "on", "off", "prefer"];

/// A semiring's fields, and what its functions come to.
pub struct Semiring {
    join: Value,
    aggregate: Value,
    pub on: f64,
    pub off: f64,
    pub reduces: Aggregate,
    pub pairing: Option<Pairing>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Fold(Fold),
    /// The k-th smallest, with k its first further parameter.
    Kth,
    Other,
}

/// What a join comes to, where a product kernel has it.
#[derive(Clone, Copy, PartialEq)]
enum Join {
    Binary(Binary),
    Distance,
    SquaredDistance,
}

/// Joined signals, one row a channel, and which of them are there (`None`: all).
pub struct Signals {
    pub joined: Array,
    pub present: Option<Array>,
}

impl Interpreter {
    pub(crate) fn declare_semiring(&mut self, name: &Name, fields: &[(Name, Expr)]) -> Res {
        if let Some((field, _)) = fields.iter().find(|(field, _)| !FIELDS.contains(&field.text.as_str())) {
            let message = format!("a semiring has no field `{}`", field.text);
            return Err(Diagnostic::new(message).at(field.span).suggest(&field.text, FIELDS).into());
        }
        let given = self.record(fields)?;
        let mut semiring = vec![("name", Value::Text(name.text.clone()))];
        for field in FIELDS {
            let default = (field == "prefer").then(|| self.builtin_named("max"));
            let missing = || Diagnostic::new(format!("this semiring lacks `{field}`")).at(name.span);
            semiring.push((field, given.get(field).cloned().or(default).ok_or_else(missing)?));
        }
        self.checked_semiring(Record::new(Form::Semiring, semiring), fields).inspect(|s| self.offer_default_semiring(s))
    }

    pub(crate) fn changed_semiring(&mut self, mut semiring: Record, fields: &[(Name, Expr)]) -> Res {
        let name = self.text(&semiring.values[0])?;
        if fields.iter().all(|(field, _)| field.text != "name") && !name.contains(" with ") {
            let changed: Vec<&str> = fields.iter().map(|(field, _)| field.text.as_str()).collect();
            semiring.values[0] = Value::text(format!("{name} with {}", changed.join(", ")));
        }
        self.checked_semiring(semiring, fields)
    }

    fn checked_semiring(&mut self, semiring: Record, fields: &[(Name, Expr)]) -> Res {
        for (name, expr) in fields {
            let value = &semiring.values[semiring.find(&name.text)?];
            let checked = match name.text.as_str() {
                "join" | "aggregate" if !value.is_function() => Err(self.expected("a function", value)),
                "aggregate" => self.aggregate_defaults(value).map(drop),
                "on" | "off" => {
                    self.ranked(value, 0).and_then(|x| self.require_numbers(&x, |_, _| Diagnostic::new("this is NaN")))
                }
                "prefer" if !matches!(self.builtin_name(value), Some("min" | "max")) => {
                    fail("`prefer` is `min` or `max`")
                }
                _ => Ok(()),
            };
            checked.map_err(|unwind| unwind.at(expr.span))?;
        }
        Ok(semiring.into())
    }

    fn builtin_name(&self, value: &Value) -> Option<&'static str> {
        if let Value::Builtin(index) = value { Some(self.builtin(*index).name()) } else { None }
    }

    fn builtin_named(&self, name: &str) -> Value {
        self.builtins()
            .position(|(builtin, _)| builtin.name() == name)
            .map_or(Value::None, |i| Value::Builtin(i as u16))
    }

    /// The aggregate's further parameters, at their defaults.
    pub fn aggregate_defaults(&mut self, aggregate: &Value) -> Res<Vec<(ArcStr, Value)>> {
        let Value::Closure(closure) = aggregate else { return Ok(vec![]) };
        let mut defaults = vec![];
        self.enter(aggregate, closure.function.span, |this| {
            for (slot, parameter) in closure.function.parameters.iter().enumerate().skip(1) {
                let Some(default) = &parameter.default else {
                    let message = format!("`{}` needs a default, at which each unit starts", parameter.name.text);
                    return Err(Diagnostic::new(message).at(parameter.name.span).into());
                };
                let value = this.eval(default)?;
                this.ranked(&value, 0).map_err(|unwind| unwind.at(default.span))?;
                this.set_local(slot as u32, value.clone());
                defaults.push((parameter.name.text.clone(), value));
            }
            Ok(Value::None)
        })?;
        Ok(defaults)
    }

    /// Kernels are chosen by what the functions say, whoever wrote them. Going by their text rather
    /// than by any value makes the choice, and so the bits, the same in a recording and at once.
    pub fn semiring(&mut self, value: &Value) -> Res<Semiring> {
        let [_, join, aggregate, on, off, _] = &self.of_form(value, Form::Semiring)?.values[..] else {
            return fail("this semiring is incomplete");
        };
        let reduces = self.recognise_aggregate(aggregate);
        let pairing = match (self.recognise_join(join), reduces) {
            (Some(Join::Binary(Binary::Multiply)), Aggregate::Fold(Fold::Sum)) => Some(Pairing::MultiplySum),
            (Some(Join::Binary(Binary::Multiply)), Aggregate::Fold(Fold::Max)) => Some(Pairing::MultiplyMax),
            (Some(Join::Binary(Binary::Add)), Aggregate::Fold(Fold::Min)) => Some(Pairing::AddMin),
            (Some(Join::Binary(Binary::Add)), Aggregate::Fold(Fold::Max)) => Some(Pairing::AddMax),
            (Some(Join::Binary(Binary::Min)), Aggregate::Fold(Fold::Max)) => Some(Pairing::MinMax),
            (Some(Join::Binary(Binary::Max)), Aggregate::Fold(Fold::Min)) => Some(Pairing::MaxMin),
            (Some(Join::Distance), Aggregate::Fold(Fold::Sum)) => Some(Pairing::DistanceSum),
            (Some(Join::SquaredDistance), Aggregate::Fold(Fold::Sum)) => Some(Pairing::SquaredDistanceSum),
            _ => None,
        };
        let (on, off) = (self.number(on)?, self.number(off)?);
        Ok(Semiring { join: join.clone(), aggregate: aggregate.clone(), on, off, reduces, pairing })
    }

    fn recognise_join(&mut self, join: &Value) -> Option<Join> {
        let by_name =
            |name| Some(Join::Binary([Binary::Min, Binary::Max][["min", "max"].iter().position(|n| *n == name)?]));
        let by_symbol = |op| match op {
            BinaryOp::Add => Some(Join::Binary(Binary::Add)),
            BinaryOp::Multiply => Some(Join::Binary(Binary::Multiply)),
            _ => None,
        };
        let closure = match join {
            Value::Operator(op) => return by_symbol(*op),
            Value::Closure(closure) if closure.function.parameters.len() == 2 => closure,
            _ => return self.builtin_name(join).and_then(by_name),
        };
        let both = |a: &Expr, b: &Expr| matches!((slot_of(a), slot_of(b)), (Some(0), Some(1)) | (Some(1), Some(0)));
        let difference = |expr: &Expr| matches!(&expr.kind, ExprKind::Binary(BinaryOp::Subtract, a, b) if both(a, b));
        let body = sole_expression(&closure.function.body)?;
        match (&body.kind, self.builtin_call(body)) {
            (ExprKind::Binary(op, a, b), _) if both(a, b) => by_symbol(*op),
            (ExprKind::Binary(BinaryOp::Power, base, power), _) => {
                (difference(base) && matches!(power.kind, ExprKind::Number(2.0))).then_some(Join::SquaredDistance)
            }
            (_, Some((name, arguments))) => match arguments[..] {
                [x] if name == "abs" && difference(x) => Some(Join::Distance),
                [a, b] if both(a, b) => by_name(name),
                _ => None,
            },
            _ => None,
        }
    }

    fn recognise_aggregate(&mut self, aggregate: &Value) -> Aggregate {
        let call = match aggregate {
            Value::Closure(closure) => sole_expression(&closure.function.body)
                .and_then(|body| self.builtin_call(body))
                .and_then(|(name, arguments)| {
                    let in_order = arguments.iter().zip(0..).all(|(argument, slot)| slot_of(argument) == Some(slot));
                    in_order.then_some((name, arguments.len()))
                }),
            _ => self.builtin_name(aggregate).map(|name| (name, 1)),
        };
        match call {
            Some(("sum", 1)) => Aggregate::Fold(Fold::Sum),
            Some(("prod", 1)) => Aggregate::Fold(Fold::Product),
            Some(("min", 1)) => Aggregate::Fold(Fold::Min),
            Some(("max", 1)) => Aggregate::Fold(Fold::Max),
            Some(("kth_smallest", 2)) => Aggregate::Kth,
            _ => Aggregate::Other,
        }
    }

    /// The built-in that an expression calls, and its arguments if they are all positional.
    fn builtin_call<'a>(&mut self, expr: &'a Expr) -> Option<(&'static str, Vec<&'a Expr>)> {
        let ExprKind::Call(callee, arguments) = &expr.kind else { return None };
        let ExprKind::Variable(crate::syntax::ast::Variable { place: place @ Place::Global(_), .. }) = &callee.kind
        else {
            return None;
        };
        let function = self.read(*place);
        let arguments = arguments.iter().map(|argument| argument.name.is_none().then_some(&argument.value));
        self.builtin_name(&function).zip(arguments.collect())
    }

    /// Booleans become the semiring's `on` and `off`; numbers stay.
    pub fn coded(&mut self, semiring: &Semiring, array: &Array) -> Res<Array> {
        if array.kind == Kind::Number {
            return Ok(array.clone());
        }
        self.map(Func::Select, &[array, &Array::scalar(semiring.on), &Array::scalar(semiring.off)])
    }

    /// Applies the join to two arrays that broadcast to `shape`.
    pub fn join(&mut self, semiring: &Semiring, a: &Array, b: &Array, shape: &[usize], span: Span) -> Res<Array> {
        let joined = self.call(&semiring.join, [a.reshaped(&a.shape).into(), b.reshaped(&b.shape).into()], span)?;
        let joined = self.array(&joined)?.of_kind(Kind::Number);
        // A join may ignore one side; but one that gives a single number has reduced its arguments.
        if joined.shape != a.shape && joined.shape != b.shape && joined.shape[..] != *shape {
            let (found, wanted) = (describe_shape(&joined.shape), describe_shape(shape));
            return Err(Diagnostic::new("a join must work element by element")
                .label(format!("it gave {found} for {wanted}"))
                .into());
        }
        self.broadcast_to(&joined, shape)
    }

    /// Each of `signal`'s numbers joined with its row of `w`.
    pub fn join_rows(&mut self, semiring: &Semiring, signal: &Array, w: &Array, span: Span) -> Res<Array> {
        self.join(semiring, &signal.reshaped(&[signal.size(), 1]), w, &w.shape, span)
    }

    /// One number a column. `state` holds the aggregate's further parameters, each a number a column.
    /// What it gives for a column with no signal at all is left to the caller to replace.
    pub fn aggregate(&mut self, semiring: &Semiring, signals: Signals, state: &[Value], span: Span) -> Res {
        let Signals { joined, present } = signals;
        let filled = |this: &mut Self, neutral: f64| match &present {
            Some(present) => this.map(Func::Select, &[present, &joined, &Array::scalar(neutral)]).map(Value::from),
            None => Ok(joined.clone().into()),
        };
        match semiring.reduces {
            Aggregate::Fold(fold) => filled(self, fold.neutral()).and_then(|all| self.fold(fold, &all, Per::Column)),
            Aggregate::Kth => {
                filled(self, f64::INFINITY).and_then(|all| self.kth_smallest(&all, &state[0], Per::Column))
            }
            Aggregate::Other => {
                let present = present.map(|present| self.broadcast_to(&present, &joined.shape)).transpose()?;
                let (columns, present) = (joined.shape[1], present.map_or(Value::None, Value::from));
                let shared = Value::list([&[semiring.aggregate.clone(), joined.into(), present], state].concat());
                let site = if let Value::Closure(closure) = &semiring.aggregate { closure.function.span } else { span };
                self.in_frame(Value::None, [], |this| {
                    this.collect(site, columns, shared, false, &|this, shared, j| {
                        this.aggregate_column(shared, j, span)
                    })
                })
            }
        }
    }

    fn aggregate_column(&mut self, shared: &Value, j: Value, span: Span) -> Res {
        let Some([aggregate, joined, present, state @ ..]) = shared.as_list() else {
            unreachable!("built by the caller")
        };
        let column = [Subscript::All, Subscript::At(j.clone())];
        let apply = |this: &mut Self, signals: Value| {
            let state = state.iter().map(|parameter| this.item(parameter, &j)).collect::<Res<Vec<_>>>()?;
            let result = this.call(aggregate, std::iter::once(signals).chain(state), span)?;
            let result = this.ranked(&result, 0).map_err(|u| u.amend(|f| f.label("an aggregate gives one number")))?;
            Ok(result.of_kind(Kind::Number).into())
        };
        let signals = self.index(joined, &column)?;
        if present.is_none() {
            return apply(self, signals);
        }
        let present = self.index(present, &column)?;
        let count = self.fold(Fold::Sum, &present, Per::All)?;
        let any = self.binary(Binary::NotEqual, &count, &0.0.into())?;
        self.branch(&any, |this| this.rows_at(&signals, present).and_then(|some| apply(this, some)), |_| Ok(0.0.into()))
    }

    /// The product of vectors or matrices. `given` sets the aggregate's further parameters.
    pub fn inner(&mut self, a: &Array, w: &Array, value: &Value, given: &[(ArcStr, Value)], span: Span) -> Res {
        let semiring = self.semiring(value)?;
        let (a, w) = (self.coded(&semiring, a)?, self.coded(&semiring, w)?);
        let (result, [rows, len, columns]) = product_shape(&a, &w)?;
        let mut state = Record::new(Form::Plain, self.aggregate_defaults(&semiring.aggregate)?);
        for (name, value) in given {
            let unknown = || {
                Diagnostic::new(format!("this semiring's aggregate has no parameter `{name}`"))
                    .suggest(name, state.names.iter())
            };
            let position = state.position(name).ok_or_else(unknown)?;
            state.values[position] = value.clone();
        }
        if len == 0 || rows * columns == 0 {
            return Ok(result.with_data(vec![semiring.off; rows * columns]).into());
        }
        if let Some(pairing) = semiring.pairing {
            return self.product(pairing, &a, &w).map(Value::from);
        }
        let per_column = Array::new(&[columns], Kind::Number, vec![]).labelled([w.labels(1)]);
        let mut shared = vec![value.clone(), a.reshaped(&[rows, len]).into(), w.reshaped(&[len, columns]).into()];
        for parameter in &state.values {
            shared.push(self.array(parameter).and_then(|parameter| self.fit(&parameter, &per_column))?.into());
        }
        let row = |this: &mut Self, shared: &Value, i: Value| {
            let Some([semiring, a, w, state @ ..]) = shared.as_list() else { unreachable!("built above") };
            let (semiring, signal) = (this.semiring(semiring)?, this.item(a, &i)?);
            let joined = this.join_rows(&semiring, &this.array(&signal)?, &this.array(w)?, span)?;
            this.aggregate(&semiring, Signals { joined, present: None }, state, span)
        };
        let all = self.in_frame(Value::None, [], |this| this.collect(span, rows, Value::list(shared), false, &row))?;
        Ok(result.with_data(self.array(&all)?.data).into())
    }
}

fn slot_of(expr: &Expr) -> Option<u32> {
    match &expr.kind {
        ExprKind::Variable(variable) if let Place::Local(slot) = variable.place => Some(slot),
        _ => None,
    }
}

/// A body's expression, if that is all there is to it.
fn sole_expression(body: &Expr) -> Option<&Expr> {
    use crate::syntax::ast::{Statement, StatementKind};
    match &body.kind {
        ExprKind::Block { statements, .. } => match &statements[..] {
            [Statement { kind: StatementKind::Expr(expr), .. }] => sole_expression(expr),
            _ => None,
        },
        _ => Some(body),
    }
}

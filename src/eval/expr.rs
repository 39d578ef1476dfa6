//! Expressions and variables.

use std::ops::Range;
use std::sync::Arc;

use super::location::Location;
use super::recording::obstacle;
use super::{Interpreter, Res, Subscript, Unwind, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::Unary;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Function, Name, Piece, Place, UnaryOp, Variable};
use crate::value::{Form, Kind, Record, Value, checked_text, display};

/// How many expressions may be under evaluation at once, over all calls.
const MAX_NESTING: usize = 40_000;

impl Interpreter {
    #[inline]
    pub fn eval(&mut self, expr: &Expr) -> Res {
        let result = self.eval_to_cases(expr);
        if !self.is_recording() {
            return result;
        }
        match (result.and_then(|value| self.ordinary(value))?, &expr.kind) {
            (Value::Unsettled, ExprKind::Variable(variable)) => Err(unsettled(variable)),
            (value, _) => Ok(value),
        }
    }

    /// As `eval`, but in a recording the value may have alternatives, or be a list that is kept by column.
    pub(super) fn eval_to_cases(&mut self, expr: &Expr) -> Res {
        self.ticks += 1;
        match &expr.kind {
            ExprKind::Number(x) => return Ok(Value::Number(*x)),
            ExprKind::Variable(variable) => {
                let value = self.read(variable.place);
                if matches!(variable.place, Place::Global(_)) && value.form() == Some(Form::Heap) {
                    let message = format!("`{}` is used before its declaration has run", variable.name.text);
                    return Err(Diagnostic::new(message).at(expr.span).into());
                }
                if matches!(value, Value::Unsettled) {
                    return Err(unsettled(variable));
                }
                return Ok(value);
            }
            _ => {}
        }
        self.nesting += 1;
        let result =
            if self.nesting > MAX_NESTING { fail("these calls go too deep") } else { self.eval_compound(expr) };
        self.nesting -= 1;
        match result {
            Ok(value) if value.children().is_none() => Ok(value),
            result => result.and_then(within_limits).map_err(|unwind| unwind.at(expr.span)),
        }
    }

    fn eval_compound(&mut self, expr: &Expr) -> Res {
        match &expr.kind {
            ExprKind::Number(_) | ExprKind::Variable(_) => self.eval(expr),
            ExprKind::None => Ok(Value::None),
            ExprKind::Bool(x) => Ok(Value::Bool(*x)),
            ExprKind::Text(text) => Ok(Value::Text(text.clone())),
            ExprKind::Interpolated(pieces) => self.interpolate(pieces),
            ExprKind::Member { owner, name } => {
                let owner = self.read(*owner);
                self.field(&owner, name)
            }
            ExprKind::Operator(op) => Ok(Value::Operator(*op)),
            ExprKind::Unary(op, operand) => {
                let op = if *op == UnaryOp::Not { Unary::Not } else { Unary::Negate };
                let operand = [self.eval_to_cases(operand)?];
                self.by_cases(&operand, |this, operand| this.unary(op, &operand[0]))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => self.logical(*op, left, right),
            ExprKind::Binary(op, left, right) if !self.is_recording() => {
                let (left, right) = (self.eval_to_cases(left)?, self.eval_to_cases(right)?);
                self.operate_on(*op, left, right)
            }
            ExprKind::Binary(op, left, right) => {
                let operands = [self.eval_to_cases(left)?, self.eval_to_cases(right)?];
                self.by_cases(&operands, |this, operands| this.operate(*op, &operands[0], &operands[1]))
            }
            ExprKind::List(items) => {
                let items = items.iter().map(|item| self.eval(item)).collect::<Res<_>>()?;
                self.stack_rows(items)
            }
            ExprKind::Comprehension { item, variable, items, filter } => {
                self.comprehension(item, variable, items, filter.as_deref(), expr.span)
            }
            ExprKind::Record(fields) if self.is_recording() => {
                let values = fields.iter().map(|(_, value)| self.eval_to_cases(value)).collect::<Res<Vec<_>>>()?;
                self.by_cases(&values, |_, values| Ok(record_of(fields, values.to_vec()).into()))
            }
            ExprKind::Record(fields) => self.record(fields).map(Value::from),
            ExprKind::With(base, fields) => self.with(base, fields),
            ExprKind::Field(owner, name) => {
                let owner = [self.eval_to_cases(owner)?];
                self.by_cases(&owner, |this, owner| this.field(&owner[0], name))
            }
            ExprKind::Index(value, subscripts) => {
                let (value, subscripts) = ([self.eval_to_cases(value)?], self.subscripts(subscripts)?);
                self.by_cases(&value, |this, value| this.index_to_cases(&value[0], &subscripts))
            }
            ExprKind::Call(callee, arguments) => self.call_expression(callee, arguments, expr.span, None),
            ExprKind::Function(function) => Ok(self.close(function)),
            ExprKind::Block { statements, slots } => {
                let result = self.statements(statements);
                self.clear(slots);
                result
            }
            ExprKind::If(condition, then, otherwise) => {
                let holds = self.eval(condition)?;
                self.truth(&holds).map_err(|unwind| unwind.at(condition.span))?;
                self.branch_to_cases(
                    &holds,
                    |this| this.eval_to_cases(then),
                    |this| otherwise.as_ref().map_or(Ok(Value::None), |otherwise| this.eval_to_cases(otherwise)),
                )
            }
            ExprKind::Replicate { count, body } => self.replicate(count, body, expr.span),
            ExprKind::Sweep { factors, body } => self.sweep(factors, body, expr.span),
            ExprKind::Semiring(name, fields) => self.declare_semiring(name, fields),
            ExprKind::Patterns(patterns) => self.declare_patterns(patterns),
        }
    }

    #[inline]
    pub(crate) fn read(&mut self, place: Place) -> Value {
        match place {
            Place::Local(slot) => self.local(slot),
            Place::Capture(index) => {
                self.touch_closure();
                self.frame.closure.children().unwrap_or_default()[index as usize].clone()
            }
            Place::Own => {
                self.touch_closure();
                self.frame.closure.clone()
            }
            Place::Global(index) => {
                self.touch(Location::Global(index));
                self.global(index).cloned().unwrap_or_else(|| Record::positional(Form::Heap, vec![]).into())
            }
            Place::Unresolved => unreachable!("only resolved scripts run"),
        }
    }

    fn touch_closure(&mut self) {
        if self.recording.as_ref().is_some_and(|recording| recording.calls == self.calls) {
            self.touch(Location::Closure);
        }
    }

    /// The position of a slot on the stack.
    #[inline]
    fn touch_slot(&mut self, slot: u32) -> usize {
        let position = self.frame.base + slot as usize;
        if self.recording.as_ref().is_some_and(|recording| recording.slots.contains(&position)) {
            self.touch(Location::Slot(slot));
        }
        position
    }

    #[inline]
    pub(crate) fn local(&mut self, slot: u32) -> Value {
        let position = self.touch_slot(slot);
        self.stack[position].clone()
    }

    pub(crate) fn set_local(&mut self, slot: u32, value: Value) {
        self.declare(Place::Local(slot), value);
    }

    pub(super) fn declare(&mut self, place: Place, value: Value) {
        self.replace(place, value);
    }

    pub(super) fn replace(&mut self, place: Place, value: Value) -> Value {
        match place {
            Place::Local(slot) => {
                let position = self.touch_slot(slot);
                std::mem::replace(&mut self.stack[position], value)
            }
            Place::Global(index) => {
                let old = self.read(place);
                self.set_global(index, value);
                old
            }
            _ => unreachable!("the resolver lets only locals and top-level names be assigned"),
        }
    }

    /// Empties slots that have gone out of scope, so that branches need not agree on them.
    pub(super) fn clear(&mut self, slots: &Range<u32>) {
        let range = self.frame.base + slots.start as usize..self.frame.base + slots.end as usize;
        self.stack.get_mut(range).into_iter().for_each(|slots| slots.fill(Value::None));
    }

    pub(crate) fn close(&mut self, function: &Arc<Function>) -> Value {
        let captures = function.captures.iter().map(|place| self.read(*place)).collect();
        Value::closure(function.clone(), captures)
    }

    pub(super) fn field(&mut self, owner: &Value, name: &Name) -> Res {
        match owner {
            Value::Record(record) if record.form.has_fields() => {
                Ok(record.values[record.find(&name.text).map_err(|fault| fault.at(name.span))?].clone())
            }
            Value::Part(part) => self.part_field(*part, &name.text),
            _ => Err(self.expected(&format!("something with a field `{}`", name.text), owner).amend(
                |fault| match owner {
                    Value::Array(_) | Value::List(_) if name.text == "append" => {
                        fault.help("write `x = append(x, item)`")
                    }
                    Value::Array(_) => fault.help(format!("a function goes in front: `{}(x)`", name.text)),
                    Value::List(_) => {
                        fault.help(format!("take it from each: `[item.{} for item in items]`", name.text))
                    }
                    _ => fault,
                },
            )),
        }
    }

    pub(crate) fn record(&mut self, fields: &[(Name, Expr)]) -> Res<Record> {
        let values = fields.iter().map(|(_, value)| self.eval(value)).collect::<Res<_>>()?;
        Ok(record_of(fields, values))
    }

    fn with(&mut self, base: &Expr, fields: &[(Name, Expr)]) -> Res {
        let value = self.eval(base)?;
        let mut record = match &value {
            Value::Record(record) if matches!(record.form, Form::Plain | Form::Table | Form::Semiring) => {
                Record::clone(record)
            }
            _ => return Err(self.expected("a record, a table or a semiring", &value).at(base.span)),
        };
        for (name, expr) in fields {
            let mut new = self.eval(expr)?;
            if record.form == Form::Table {
                let rows = self.length(&value)?;
                new = self.column_of(new, &rows).map_err(|unwind| unwind.at(expr.span))?;
            } else {
                record.find(&name.text).map_err(|fault| fault.at(name.span))?;
            }
            record.set(&name.text, new);
        }
        if record.form == Form::Semiring { self.changed_semiring(record, fields) } else { Ok(record.into()) }
    }

    pub(super) fn range_end(&mut self, end: &Expr) -> Res {
        self.eval(end).and_then(|value| self.whole(&value)).map_err(|unwind| unwind.at(end.span))
    }

    pub(super) fn subscripts(&mut self, subscripts: &[Option<Expr>]) -> Res<Vec<Subscript>> {
        let subscript = |expr: &Option<Expr>| match expr {
            None => Ok(Subscript::All),
            Some(Expr { kind: ExprKind::Binary(BinaryOp::Range, first, last), .. }) => {
                match (self.range_end(first)?, self.range_end(last)?) {
                    (a @ Value::Number(_), b @ Value::Number(_)) => {
                        self.operate(BinaryOp::Range, &a, &b).map(Subscript::At)
                    }
                    (first, last) => {
                        Ok(self.window(&first, &last)?.map_or(Subscript::Between(first, last), Subscript::At))
                    }
                }
            }
            Some(expr) => self.eval(expr).map(Subscript::At),
        };
        subscripts.iter().map(subscript).collect()
    }

    /// `and` and `or` skip their right side when the left is a single boolean that decides.
    fn logical(&mut self, op: BinaryOp, left: &Expr, right: &Expr) -> Res {
        let with = |this: &mut Self, left: &Value| {
            let right = [this.eval_to_cases(right)?];
            this.by_cases(&right, |this, right| this.operate(op, left, &right[0]))
        };
        let left = [self.eval_to_cases(left)?];
        self.by_cases(&left, |this, left| match &left[0] {
            left if !left.as_array().is_some_and(|array| array.rank() == 0 && array.kind == Kind::Boolean) => {
                with(this, left)
            }
            left if op == BinaryOp::And => {
                this.branch_to_cases(left, |this| with(this, &true.into()), |_| Ok(false.into()))
            }
            left => this.branch_to_cases(left, |_| Ok(true.into()), |this| with(this, &false.into())),
        })
    }

    fn interpolate(&mut self, pieces: &[Piece]) -> Res {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(literal) => text.push_str(literal),
                Piece::Value { value, decimals } => {
                    let value = self.eval(value)?;
                    self.need_text(&value)?;
                    value.check_writable()?;
                    text.push_str(
                        &value.as_part().map_or_else(|| display::cell(&value, *decimals), |p| self.describe_part(p)),
                    );
                }
            }
            checked_text(text.len())?;
        }
        Ok(Value::text(text))
    }

    /// Text in a branch is most likely a message, which is better left to the cells that reach it.
    fn need_text(&mut self, value: &Value) -> Res<()> {
        let reason = "it makes text from a number that varies";
        match self.need_known(value, reason) {
            Err(_) if self.recording().branches > 0 => self.outside_recording(reason),
            result => result,
        }
    }
}

fn record_of(fields: &[(Name, Expr)], values: Vec<Value>) -> Record {
    Record::named(Form::Plain, fields.iter().map(|(name, _)| name.text.clone()).collect(), values)
}

fn unsettled(Variable { name, .. }: &Variable) -> Unwind {
    obstacle(&format!("the kind or shape of `{}` depends on the path taken", name.text), vec![], true).at(name.span)
}

/// Every value that an expression gives, or an assignment changes, passes this.
pub(super) fn within_limits(value: Value) -> Res {
    value.check_extent()?;
    Ok(value)
}

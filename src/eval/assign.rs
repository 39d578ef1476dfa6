//! Assignment to variables, elements and fields.

use std::sync::Arc;

use super::expr::within_limits;
use super::index::{Pick, along};
use super::ragged::{Ragged, numbers_of};
use super::{Interpreter, Res, Subscript, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::{self, Axis, Func, Op};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Name, Place, Variable};
use crate::value::{Array, Form, Kind, Labels, Value};

#[derive(Clone)]
enum Step<'a> {
    Field(&'a Name),
    Index(Vec<Subscript>),
}

impl Interpreter {
    pub(super) fn assign(&mut self, target: &Expr, op: Option<BinaryOp>, value: &Expr) -> Res<()> {
        let mut path = vec![];
        let root = self.path_to(target, &mut path)?;
        let variable = if let ExprKind::Variable(variable) = &root.kind { Some(variable) } else { None };
        let value = match (variable, &value.kind) {
            (Some(variable), ExprKind::Call(callee, arguments)) if op.is_none() && path.is_empty() => self
                .call_expression(callee, arguments, value.span, Some(variable.place))
                .map_err(|unwind| unwind.at(value.span))?,
            _ => self.eval_to_cases(value)?,
        };
        let held = match &root.kind {
            ExprKind::Member { owner, name } => {
                path.insert(0, Step::Field(name));
                self.read(*owner)
            }
            _ => self.eval_to_cases(root)?,
        };
        if !self.is_recording() || path.is_empty() && op.is_none() {
            return self.assign_along(target, variable, held, &path, op, value);
        }
        let each = |this: &mut Self, values: &[Value]| {
            if let (Some(variable), Some(Form::Either)) = (variable, held.form()) {
                this.narrow(variable, &values[0]);
            }
            this.assign_along(target, variable, values[0].clone(), &path, op, values[1].clone()).map(|()| Value::None)
        };
        self.by_cases(&[held.clone(), value], each).map(drop)
    }

    /// On this path, a variable with alternatives is known to hold this one.
    fn narrow(&mut self, variable: &Variable, case: &Value) {
        if self.check_assignable(variable).is_ok() {
            self.declare(variable.place, case.clone());
        }
    }

    /// `held` is the value at the start of the path.
    fn assign_along(
        &mut self,
        target: &Expr,
        variable: Option<&Variable>,
        mut held: Value,
        path: &[Step],
        op: Option<BinaryOp>,
        value: Value,
    ) -> Res<()> {
        // A network is a reference, so only the way from the last part on is rebuilt.
        let mut last_part = None;
        for (i, step) in path.iter().enumerate() {
            match (&held, step) {
                (Value::Part(part), Step::Field(name)) => last_part = Some((*part, name.text.clone(), i + 1)),
                (Value::Part(part), Step::Index(at)) if let [Subscript::At(Value::Text(name))] = &at[..] => {
                    last_part = Some((*part, name.clone(), i + 1));
                }
                (Value::Array(_), _) => break,
                _ => {}
            }
            if i + 1 < path.len() {
                held = self.follow(&held, step)?;
            }
        }
        drop(held);
        if let Some((part, name, rest)) = last_part {
            let value = self.ordinary(value)?;
            if rest == path.len() {
                return self.set_part_field(part, &name, op, value);
            }
            let old = self.part_field(part, &name)?;
            let new = self.changed(old, &path[rest..], op, value).and_then(within_limits)?;
            return self.set_part_field(part, &name, None, new);
        }
        let Some(variable) = variable else {
            return Err(Diagnostic::new("this changes a copy that is then lost").at(target.span).into());
        };
        self.check_assignable(variable)?;
        // Taking the value out leaves it unshared, so that an element changes in place.
        let old = self.replace(variable.place, Value::None);
        let new = self.changed(old, path, op, value).and_then(within_limits)?;
        self.declare(variable.place, new);
        Ok(())
    }

    fn path_to<'a>(&mut self, target: &'a Expr, path: &mut Vec<Step<'a>>) -> Res<&'a Expr> {
        let (ExprKind::Field(inner, _) | ExprKind::Index(inner, _)) = &target.kind else { return Ok(target) };
        let root = self.path_to(inner, path)?;
        match &target.kind {
            ExprKind::Field(_, name) => path.push(Step::Field(name)),
            ExprKind::Index(_, subscripts) => path.push(Step::Index(self.subscripts(subscripts)?)),
            _ => {}
        }
        Ok(root)
    }

    fn follow(&mut self, value: &Value, step: &Step) -> Res {
        match step {
            Step::Field(name) => self.field(value, name),
            Step::Index(subscripts) => self.index_to_cases(value, subscripts).and_then(|held| self.ordinary(held)),
        }
    }

    fn check_assignable(&self, variable: &Variable) -> Res<()> {
        let (name, in_function) = (&variable.name.text, !self.frame.closure.is_none());
        let (message, help) = match (variable.place, self.frame.fence) {
            (Place::Local(slot), fence) if fence.is_none_or(|fence| slot >= fence) => return Ok(()),
            (Place::Global(_), None) if !in_function => return Ok(()),
            (_, Some(_)) => ("a cell", "each cell runs on its own; give the value as the cell's result"),
            _ => ("a function", "return the changed value instead"),
        };
        let message = format!("{message} cannot change `{name}`, which is declared outside it");
        Err(Diagnostic::new(message).at(variable.name.span).help(help).into())
    }

    fn changed(&mut self, mut old: Value, path: &[Step], op: Option<BinaryOp>, value: Value) -> Res {
        let Some((step, rest)) = path.split_first() else {
            return if let Some(op) = op { self.operate_on(op, old, value) } else { Ok(value) };
        };
        if let Step::Index(at) = step
            && let [subscript @ Subscript::At(position)] = &at[..]
            && position.as_array().is_some_and(|at| at.rank() == 0 && (at.known().is_none() || old.rows().is_none()))
            && let Some(list) = self.by_column(&old)?
        {
            let item = self.index_columns(list.clone(), subscript)?;
            let new = self.changed(item.clone(), rest, op, value)?;
            return self.put_item(list, position, &item, &new);
        }
        let slot = match (&old, step) {
            (Value::Record(record), Step::Field(name)) if matches!(record.form, Form::Plain | Form::Table) => {
                record.find(&name.text).map_err(|fault| match record.form {
                    Form::Table => fault.at(name.span).note("`with` adds a column to a table"),
                    _ => fault.at(name.span),
                })?
            }
            (Value::Record(record), Step::Index(at))
                if let ([Subscript::At(Value::Text(name))], Form::Plain | Form::Table) = (&at[..], record.form) =>
            {
                record.find(name)?
            }
            (Value::List(list), Step::Index(at)) if let [subscript] = &at[..] => {
                match self.pick(subscript, list.items.len(), None)? {
                    Pick::Positions(position) if position.rank() == 0 => self.known(&position)?[0] as usize - 1,
                    _ => return fail("the items of a list are changed one at a time"),
                }
            }
            (Value::Array(_), Step::Index(subscripts)) => {
                let value = match (rest, op) {
                    ([], None) => value,
                    _ => self.index(&old, subscripts).and_then(|part| self.changed(part, rest, op, value))?,
                };
                let Value::Array(array) = old else { unreachable!("matched above") };
                return self.put(Arc::unwrap_or_clone(array), subscripts, &value).map(Value::from);
            }
            (_, Step::Index(at))
                if let (Some(prefix), [first, others @ ..]) =
                    (Ragged::of(&old).filter(|rows| rows.form == Form::Prefix), &at[..])
                    && let Some(positions) = numbers_of(first) =>
            {
                let at = Step::Index([&[self.within(&positions, &prefix.kept)?], others].concat());
                let steps: Vec<Step> = std::iter::once(at).chain(rest.iter().cloned()).collect();
                let rows = self.changed(prefix.rows.clone().into(), &steps, op, value)?;
                return Ok(prefix.with_rows(self.array(&rows)?));
            }
            (Value::Record(record), Step::Index(at))
                if let ([Subscript::At(name)], Form::Plain) = (&at[..], record.form)
                    && name.form() == Some(Form::Choice) =>
            {
                let changed = self.by_name(&record.names, name, &|this, name| {
                    let at = Step::Index(vec![Subscript::At(name.clone())]);
                    let steps: Vec<Step> = std::iter::once(at).chain(rest.iter().cloned()).collect();
                    this.changed(old.clone(), &steps, op, value.clone())
                })?;
                return self.ordinary(changed);
            }
            (_, Step::Field(_)) if old.form() == Some(Form::Semiring) => {
                return Err(Diagnostic::new("a semiring cannot be changed")
                    .help("`s with { ... }` is a changed copy")
                    .into());
            }
            _ => return Err(self.expected("an array, a list, a record or a table's column to change", &old)),
        };
        let rows = old.as_form(Form::Table).map(|_| self.length(&old)).transpose()?;
        old.change_child(slot, |child| match (self.changed(child, rest, op, value)?, rows) {
            (new, Some(rows)) if rest.is_empty() => self.column_of(new, &rows),
            (new, _) => Ok(new),
        })?;
        Ok(old)
    }

    pub fn put(&mut self, array: Array, subscripts: &[Subscript], value: &Value) -> Res<Array> {
        let (flat, picks) = self.picks(&array, subscripts)?;
        if let [Pick::Mask(_) | Pick::Prefix(_)] = picks[..] {
            return self.put_where(&array, &flat, subscripts, value);
        }
        let value = self.array(value)?;
        // The shape and labels of what the picks select.
        let mut axes: Vec<(usize, Labels)> = vec![];
        for axis in 0..flat.rank() {
            // Whether the new value's labels are those of its places depends on the positions.
            if let (Some(Pick::Positions(positions)), Some(_)) = (picks.get(axis), flat.labels(axis))
                && positions.rank() > 0
                && value.all_labels().any(|labels| labels.is_some())
            {
                self.known(positions)?;
            }
            match picks.get(axis) {
                Some(Pick::Positions(positions)) => axes.extend(positions.shape.iter().map(|len| {
                    let names = flat.labels(axis).zip(positions.known());
                    (*len, names.map(|(names, known)| known.iter().map(|i| names[*i as usize - 1].clone()).collect()))
                })),
                _ => axes.push((flat.shape[axis], flat.labels(axis))),
            }
        }
        let (shape, labels): (Vec<usize>, Vec<Labels>) = axes.into_iter().unzip();
        let new = self.fit(&value, &Array::new(&shape, Kind::Number, vec![]).labelled(labels))?;
        let mut picked = picks.iter().enumerate().filter(|(_, pick)| !matches!(pick, Pick::All));
        let (axis, positions) = match (picked.next(), picked.next()) {
            (Some((axis, Pick::Positions(positions))), None) => (along(&flat.shape, axis), positions.clone()),
            _ => (Axis { outer: 1, len: flat.size(), inner: 1 }, self.flat_positions(&flat.shape, &picks)?),
        };
        drop(flat);
        let kind = array.kind.with(new.kind);
        let mut array = array.of_kind(kind);
        if let (Some(positions), Some(new)) = (positions.known(), new.known())
            && let Some(numbers) = array.numbers_mut()
        {
            kernels::scatter(axis, numbers, positions, new);
            return Ok(array);
        }
        let op = Op::Scatter { axis, count: positions.size() };
        Ok(array.with_data(self.emit(op, &[&array.data, &positions.data, &new.data])?))
    }

    /// `array[mask] = value`, where the mask is unknown.
    fn put_where(&mut self, array: &Array, flat: &Array, subscripts: &[Subscript], value: &Value) -> Res<Array> {
        let selected = self.index(&array.clone().into(), subscripts)?;
        let place = Ragged::of(&selected).expect("the mask is unknown");
        let new = match (Ragged::of(value), value.as_array()) {
            (Some(new), _) if new.kept.identical(&place.kept) && new.rows.shape == flat.shape => new.rows,
            (_, Some(new)) if new.rank() < flat.rank() => new,
            _ => return Err(self.expected("one value for all that the mask picks", &selected)),
        };
        let mut shape = flat.shape.clone();
        shape[1..].fill(1);
        let mask = self.presence(&place)?;
        let (mask, new) = (self.array(&mask)?.reshaped(&shape), self.fit(&new, flat)?);
        let changed = self.map(Func::Select, &[&mask, &new, flat])?;
        Ok(array.with_data(changed.data).of_kind(changed.kind))
    }
}

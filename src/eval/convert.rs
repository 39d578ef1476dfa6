//! Reading a value as the kind that an operation needs, with the message for when it is not.

use arcstr::ArcStr;

use super::{Interpreter, Per, Res, Unwind, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::{Binary, Fold, Func, Unary};
use crate::value::{Array, Form, Kind, Record, Value, display};

impl Interpreter {
    #[cold]
    pub fn expected(&self, what: &str, found: &Value) -> Unwind {
        match found.form() {
            Some(Form::Selection | Form::Prefix | Form::Choice | Form::Columns) => {
                return self.unknown(found, &format!("this is {}", found.describe()));
            }
            Some(Form::Dual) => {
                return Diagnostic::new("`slope` needs an activation that works element by element")
                    .label("this mixes the units' net inputs")
                    .help("write the derivative in the rule instead")
                    .into();
            }
            _ => {}
        }
        let found = found.as_part().map_or_else(|| found.describe(), |part| self.describe_part(part));
        Diagnostic::new(format!("expected {what}, but found {found}")).into()
    }

    /// Numbers or booleans, of any rank.
    pub fn array(&self, value: &Value) -> Res<Array> {
        value.as_array().ok_or_else(|| {
            self.expected("numbers", value).amend(|fault| match value {
                Value::List(list) => {
                    match (&list.blame, list.items.iter().position(|item| item.as_array().is_none())) {
                        (Some(blame), _) => fault.label(blame.as_str()),
                        (_, Some(i)) => fault.label(format!("its item {} is {}", i + 1, list.items[i].describe())),
                        _ => fault.label("its items differ in shape"),
                    }
                }
                _ if value.form() == Some(Form::Distribution) => {
                    fault.help("`draw(d)` samples it, and `draw(d, n)` n times")
                }
                _ => fault,
            })
        })
    }

    pub fn booleans(&self, value: &Value) -> Res<Array> {
        match value.as_array() {
            Some(array) if array.kind == Kind::Boolean => Ok(array),
            Some(_) => Err(self.expected("booleans", value).amend(|fault| fault.help("compare it, as in `x != 0`"))),
            None => Err(self.expected("booleans", value)),
        }
    }

    /// An array of this rank.
    pub fn ranked(&self, value: &Value, rank: usize) -> Res<Array> {
        let array = self.array(value)?;
        if array.rank() == rank {
            Ok(array)
        } else {
            Err(self.expected(["one number", "a vector", "a matrix"][rank], value))
        }
    }

    /// One number that is known even while recording.
    pub fn number(&self, value: &Value) -> Res<f64> {
        Ok(self.known(&self.ranked(value, 0)?)?[0])
    }

    /// One boolean that is known even while recording.
    pub fn flag(&self, value: &Value) -> Res<bool> {
        self.booleans(value)?;
        Ok(self.number(value)? != 0.0)
    }

    /// A size or a number of repeats.
    pub fn count(&self, value: &Value) -> Res<usize> {
        let n = self.number(value)?;
        if n >= 0.0 && n.fract() == 0.0 {
            return Ok(n as usize);
        }
        fail(format!("expected a whole number of 0 or more, but found {}", display::number(n)))
    }

    pub fn text<'a>(&self, value: &'a Value) -> Res<&'a ArcStr> {
        value.as_text().ok_or_else(|| self.expected("text", value))
    }

    /// One text or a list of them.
    pub fn texts(&self, value: &Value) -> Res<Vec<ArcStr>> {
        match value {
            Value::List(list) => list.items.iter().map(|item| self.text(item).cloned()).collect(),
            _ if value.rows() == Some(0) => Ok(vec![]),
            _ => Ok(vec![self.text(value)?.clone()]),
        }
    }

    pub fn of_form<'a>(&self, value: &'a Value, form: Form) -> Res<&'a Record> {
        value.as_form(form).ok_or_else(|| self.expected(form.describe(), value))
    }

    /// Fails unless all of `condition` holds. In a recording, the cells where it does not are run again at once.
    pub fn require(&mut self, condition: &Value, fault: impl FnOnce() -> Diagnostic) -> Res<()> {
        let condition = self.array(condition)?;
        match condition.known() {
            Some(known) if known.contains(&0.0) => Err(fault().into()),
            Some(_) => Ok(()),
            None => {
                // The least can leave a loop or join a chain, which a check cannot.
                let all = if condition.rank() == 0 {
                    condition.into()
                } else {
                    self.fold(Fold::Min, &condition.into(), Per::All)?
                };
                self.unary(Unary::Require, &all).map(drop)
            }
        }
    }

    /// Fails if there is a NaN, whose position from 0 `fault` is given.
    pub fn require_numbers(&mut self, array: &Array, fault: impl FnOnce(&Self, usize) -> Diagnostic) -> Res<()> {
        match array.known() {
            _ if array.kind == Kind::Boolean => Ok(()),
            Some(known) => known.iter().position(|x| x.is_nan()).map_or(Ok(()), |i| Err(fault(self, i).into())),
            None => self.map(Func::Unary(Unary::CheckNumber), &[array]).map(drop),
        }
    }

    /// One whole number, which may be infinite or unknown.
    pub fn whole(&mut self, value: &Value) -> Res {
        let number: Value = self.ranked(value, 0)?.of_kind(Kind::Number).into();
        let floor = self.unary(Unary::Floor, &number)?;
        let is_whole = self.binary(Binary::Equal, &floor, &number)?;
        self.require(&is_whole, || {
            Diagnostic::new(format!("expected a whole number, but found {}", display::line(value, None)))
                .help("`floor`, `ceil` and `round` make one; `linspace` makes a range of fractions")
        })?;
        Ok(number)
    }
}

//! Values whose kind or shape depends on the path taken, as after `if c { [1, 2] } else { 0 }`.
//!
//! While recording, a variable or a result may hold each alternative with a boolean that says whether it is the
//! one. An operation on it is recorded once for each, under a branch. No list, record or network holds such a
//! value, and no built-in is given one.

use arcstr::ArcStr;

use super::{Interpreter, Res, Subscript};
use crate::kernels::Binary;
use crate::value::{Form, Record, Value};

/// The most alternatives of one value.
pub(super) const MAX_CASES: usize = 8;
/// The most fields of a record that is indexed by an unknown text.
const MAX_NAMES: usize = 32;

/// Each alternative after its boolean. An ordinary value is its own one alternative.
pub(super) fn cases_of(value: &Value) -> Vec<[Value; 2]> {
    match value.as_form(Form::Either) {
        Some(either) => either.values.as_chunks().0.to_vec(),
        None => vec![[true.into(), value.clone()]],
    }
}

pub(super) fn either(cases: Vec<[Value; 2]>) -> Value {
    Record::positional(Form::Either, cases.into_flattened()).into()
}

impl Interpreter {
    /// The value as code that knows nothing of alternatives, or of lists kept by column, may have it.
    #[inline]
    pub(super) fn ordinary(&mut self, value: Value) -> Res {
        match value.form() {
            Some(Form::Either) => Ok(Value::Unsettled),
            Some(Form::Columns) => self.listed(value),
            _ => Ok(value),
        }
    }

    /// Runs `body` on the values, or on each combination of their alternatives.
    #[inline]
    pub(super) fn by_cases(&mut self, values: &[Value], body: impl Fn(&mut Self, &[Value]) -> Res) -> Res {
        if self.is_recording() { self.split(values, &body) } else { body(self, values) }
    }

    fn split(&mut self, values: &[Value], body: &dyn Fn(&mut Self, &[Value]) -> Res) -> Res {
        let Some(at) = values.iter().position(|value| value.form() == Some(Form::Either)) else {
            return body(self, values);
        };
        self.first_that_holds(&cases_of(&values[at]), &|this, case| {
            let mut values = values.to_vec();
            values[at] = case.clone();
            this.split(&values, body)
        })
    }

    fn first_that_holds(&mut self, cases: &[[Value; 2]], body: &dyn Fn(&mut Self, &Value) -> Res) -> Res {
        match cases {
            [] => Ok(Value::Unsettled),
            [[_, last]] => body(self, last),
            [[holds, case], rest @ ..] => {
                self.branch_to_cases(holds, |this| body(this, case), |this| this.first_that_holds(rest, body))
            }
        }
    }

    pub(super) fn by_position(
        &mut self,
        items: &[Value],
        position: &Value,
        body: &dyn Fn(&mut Self, &Value) -> Res,
    ) -> Res {
        self.pick(&Subscript::At(position.clone()), items.len(), None)?;
        let case = |(item, i): (&Value, usize)| Ok([self.binary(Binary::Equal, position, &i.into())?, item.clone()]);
        let cases = items.iter().zip(1..).map(case).collect::<Res<Vec<_>>>()?;
        self.first_that_holds(&cases, body)
    }

    /// Runs `body` on the one of `names` that an unknown text is.
    pub(super) fn by_name(&mut self, names: &[ArcStr], text: &Value, body: &dyn Fn(&mut Self, &Value) -> Res) -> Res {
        if names.len() > MAX_NAMES {
            return Err(self.expected("a name", text));
        }
        let position = self.position_among(names, text)?;
        self.by_position(&names.iter().cloned().map(Value::Text).collect::<Vec<_>>(), &position, body)
    }

    /// `value[subscripts]`. An unknown position in a short list of unlike items, such as networks, gives them all.
    pub(super) fn index_to_cases(&mut self, value: &Value, subscripts: &[Subscript]) -> Res {
        match (value, subscripts) {
            (Value::List(list), [Subscript::At(Value::Array(position))])
                if position.rank() == 0 && list.items.len() <= MAX_CASES && !self.fits_columns(value) =>
            {
                self.by_position(&list.items, &Value::Array(position.clone()), &|_, item| Ok(item.clone()))
            }
            (Value::Record(record), [Subscript::At(name)])
                if record.form == Form::Plain && name.form() == Some(Form::Choice) =>
            {
                self.by_name(&record.names, name, &|this, name| this.item(value, name))
            }
            (_, [Subscript::At(position)]) => self.item(value, position),
            _ => self.index(value, subscripts),
        }
    }
}

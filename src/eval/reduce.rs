//! Reductions along an axis.

use super::ragged::Ragged;
use super::{Interpreter, Res, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::{Axis, Binary, Fold, Op};
use crate::value::{Array, Kind, Value, describe_shape};

/// What a reduction gives a number for.
#[derive(Clone, Copy, PartialEq)]
pub enum Per {
    All,
    Row,
    Column,
}

impl Per {
    /// The axis to work along, and the result without its numbers.
    pub fn split(self, array: &Array) -> Res<(Axis, Array)> {
        let result = |shape: &[usize]| Array::new(shape, Kind::Number, vec![]);
        let (Some((&rows, rest)), false) = (array.shape.split_first(), self == Per::All) else {
            if self != Per::All {
                return fail("`per` needs an array, but this is one number");
            }
            return Ok((Axis { outer: 1, len: array.size(), inner: 1 }, result(&[])));
        };
        let size = rest.iter().product();
        Ok(match self {
            Per::Row => (Axis { outer: rows, len: size, inner: 1 }, result(&[rows]).labelled([array.labels(0)])),
            _ => (Axis { outer: 1, len: rows, inner: size }, result(rest).labelled(array.all_labels().skip(1))),
        })
    }
}

impl Interpreter {
    pub fn per(&self, value: &Value) -> Res<Per> {
        match value {
            Value::None => Ok(Per::All),
            Value::Number(_) | Value::Array(_) => Err(Diagnostic::new("this stands in the place of `per`")
                .help("several numbers go in one vector, `[a, b]`; an axis is `per: \"row\"` or `per: \"column\"`")
                .into()),
            _ => match self.text(value)?.as_str() {
                "row" => Ok(Per::Row),
                "column" => Ok(Per::Column),
                other => {
                    Err(Diagnostic::new(format!("`per` cannot be {other:?}")).suggest(other, ["row", "column"]).into())
                }
            },
        }
    }

    /// Runs a reduction for which absent rows count as `neutral`.
    fn reduce(
        &mut self,
        value: &Value,
        per: Per,
        neutral: f64,
        run: impl FnOnce(&mut Self, &Array, Axis, &Array) -> Res<crate::value::Data>,
    ) -> Res {
        let ragged = Ragged::of(value);
        let array = match &ragged {
            Some(ragged) if per == Per::Row => ragged.rows.clone(),
            Some(ragged) => self.filled_with(ragged, neutral)?,
            None => self.array(value)?,
        };
        let (axis, result) = per.split(&array)?;
        let result = result.with_data(run(self, &array, axis, &result)?);
        Ok(match ragged {
            Some(ragged) if per == Per::Row => ragged.with_rows(result),
            _ => result.into(),
        })
    }

    pub fn fold(&mut self, fold: Fold, value: &Value, per: Per) -> Res {
        self.reduce(value, per, fold.neutral(), |this, array, axis, _| this.emit(Op::Fold(fold, axis), &[&array.data]))
    }

    /// `k` is one number, or one for each result.
    pub fn kth_smallest(&mut self, value: &Value, k: &Value, per: Per) -> Res {
        let k = self.array(k)?;
        if k.rank() > 0 && per == Per::Row {
            // One k for each row needs the number of rows.
            self.array(value)?;
        }
        let least = if k.rank() == 0 { k.clone().into() } else { self.fold(Fold::Min, &k.clone().into(), Per::All)? };
        let positive = self.binary(Binary::LessEqual, &1.0.into(), &least)?;
        self.require(&positive, || Diagnostic::new("k is below 1").help("the smallest is k = 1"))?;
        self.reduce(value, per, f64::INFINITY, |this, array, axis, result| {
            if k.rank() > 0 && k.shape != result.shape {
                let (k, result) = (describe_shape(&k.shape), describe_shape(&result.shape));
                return fail(format!("k is {k}, but the result is {result}"));
            }
            this.emit(Op::Kth { axis, each: k.rank() > 0, shifted: false }, &[&array.data, &k.data])
        })
    }

    /// How many numbers go into each result.
    pub fn reduced_count(&mut self, value: &Value, per: Per) -> Res {
        match Ragged::of(value) {
            Some(ragged) if per != Per::Row => {
                let (rows, size) = (self.length(value)?, ragged.rows.shape[1..].iter().product::<usize>());
                self.binary(Binary::Multiply, &rows, &if per == Per::All { size } else { 1 }.into())
            }
            Some(ragged) => Ok(per.split(&ragged.rows)?.0.len.into()),
            None => Ok(per.split(&self.array(value)?)?.0.len.into()),
        }
    }

    pub fn mean(&mut self, value: &Value, per: Per) -> Res {
        let (sum, count) = (self.fold(Fold::Sum, value, per)?, self.reduced_count(value, per)?);
        self.binary(Binary::Divide, &sum, &count)
    }

    /// Shapes a reduction of `value` so that it broadcasts against it.
    pub fn against(&mut self, reduced: Value, value: &Value, per: Per) -> Res {
        if per != Per::Row {
            return Ok(reduced);
        }
        let mut shape = self.array(value)?.shape;
        shape[1..].fill(1);
        Ok(self.array(&reduced)?.reshaped(&shape).into())
    }

    /// The position of the first true, or infinity.
    pub fn position(&mut self, mask: &Value, per: Per) -> Res {
        let mask = match Ragged::of(mask) {
            Some(ragged) if ragged.rows.kind != Kind::Boolean => return Err(self.expected("booleans", mask)),
            Some(ragged) if per == Per::Row => {
                let positions = self.position(&ragged.rows.clone().into(), per)?;
                return Ok(ragged.with_rows(self.array(&positions)?));
            }
            Some(_) => self.packed(mask).and_then(|ragged| self.filled_with(&ragged, 0.0))?.of_kind(Kind::Boolean),
            None => self.booleans(mask)?,
        };
        let (axis, result) = per.split(&mask)?;
        let flat: Value = mask.reshaped(&[axis.outer, axis.len, axis.inner]).into();
        let positions = Array::positions(axis.len).reshaped(&[axis.len, 1]).into();
        let candidates = self.select(&flat, &positions, &f64::INFINITY.into())?;
        let candidates = self.array(&candidates)?;
        Ok(result.with_data(self.emit(Op::Fold(Fold::Min, axis), &[&candidates.data])?).into())
    }
}

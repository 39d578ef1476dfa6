//! The binary operators.

use std::sync::Arc;

use rayon::prelude::*;

use super::columns::{Columns, is_text};
use super::{Interpreter, Res, Unwind, fail, same_fields};
use crate::diagnostic::Diagnostic;
use crate::kernels::{self, Binary, Func, Op, Pairing, Stream};
use crate::syntax::ast::BinaryOp;
use crate::value::{Array, Data, Form, Kind, Value, checked_size, describe_shape};

impl Interpreter {
    pub fn operate(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Res {
        match op {
            BinaryOp::Or => self.binary(Binary::Or, a, b),
            BinaryOp::And => self.binary(Binary::And, a, b),
            BinaryOp::Equal => self.equal(a, b),
            BinaryOp::NotEqual if a.as_array().is_some() && b.as_array().is_some() => {
                self.binary(Binary::NotEqual, a, b)
            }
            BinaryOp::NotEqual => self.equal(a, b).and_then(|equal| self.not(&equal)),
            BinaryOp::Less => self.binary(Binary::Less, a, b),
            BinaryOp::LessEqual => self.binary(Binary::LessEqual, a, b),
            BinaryOp::Greater => self.binary(Binary::Less, b, a),
            BinaryOp::GreaterEqual => self.binary(Binary::LessEqual, b, a),
            BinaryOp::Range => self.range(a, b),
            BinaryOp::Add if a.as_text().is_some() || b.as_text().is_some() => {
                Err(Diagnostic::new("text cannot be added").help("join it by interpolation: `\"{a}{b}\"`").into())
            }
            BinaryOp::Add => self.binary(Binary::Add, a, b),
            BinaryOp::Subtract => self.binary(Binary::Subtract, a, b),
            BinaryOp::Multiply => self.binary(Binary::Multiply, a, b),
            BinaryOp::Divide => self.binary(Binary::Divide, a, b),
            BinaryOp::Remainder => self.binary(Binary::Remainder, a, b),
            BinaryOp::Power => self.binary(Binary::Power, a, b),
            BinaryOp::Product => {
                let (a, b) = (self.array(a)?, self.array(b)?);
                Ok(self.product(Pairing::MultiplySum, &a, &b)?.into())
            }
        }
    }

    /// As `operate`, but a large operand that nothing else holds becomes the result.
    #[inline]
    pub fn operate_on(&mut self, op: BinaryOp, mut a: Value, mut b: Value) -> Res {
        let binary = match op {
            _ if !matches!(a, Value::Array(_)) && !matches!(b, Value::Array(_)) => None,
            BinaryOp::Add => Some(Binary::Add),
            BinaryOp::Subtract => Some(Binary::Subtract),
            BinaryOp::Multiply => Some(Binary::Multiply),
            BinaryOp::Divide => Some(Binary::Divide),
            _ => None,
        };
        match binary {
            Some(binary) if self.overwrite(binary, 0, &mut a, &b).is_some() => Ok(a),
            Some(binary) if self.overwrite(binary, 1, &mut b, &a).is_some() => Ok(b),
            _ => self.operate(op, &a, &b),
        }
    }

    fn overwrite(&mut self, op: Binary, side: usize, own: &mut Value, other: &Value) -> Option<()> {
        /// For fewer numbers, fresh memory costs little.
        const LARGE: usize = 1 << 14;
        let Value::Array(own) = own else { return None };
        let own = Arc::get_mut(own).filter(|own| own.size() >= LARGE && own.kind == Kind::Number)?;
        let other = other.as_array().filter(|other| other.rank() == 0 || other.is_like(own))?;
        let Data::Many(numbers) = &mut own.data else { return None };
        kernels::combine_in_place(op, side, Arc::get_mut(numbers)?, other.known()?);
        self.count_work(numbers.len());
        Some(())
    }

    fn range(&mut self, first: &Value, last: &Value) -> Res {
        let (first, last) = (self.whole(first)?, self.whole(last)?);
        if let Some(window) = self.window(&first, &last)? {
            return Ok(window);
        }
        let first = self.number(&first)?;
        let from_first = |len: usize| Value::vector((0..len).map(|i| first + i as f64).collect());
        let span = self.binary(Binary::Subtract, &last, &first.into())?;
        let count =
            self.binary(Binary::Add, &span, &1.0.into()).and_then(|n| self.binary(Binary::Max, &n, &0.0.into()))?;
        match self.of_drawn_length(&count, false, &|_, len| Ok(from_first(len)))? {
            Some(range) => Ok(range),
            None => Ok(from_first(checked_size(&[self.number(&count)? as usize])?)),
        }
    }

    /// The range between unknown ends that are a known distance apart, as in `t - 9..t`.
    pub(super) fn window(&mut self, first: &Value, last: &Value) -> Res<Option<Value>> {
        const MAX_WINDOW: f64 = 1e6;
        let var = |end: &Value| end.as_array()?.data.var();
        let distance =
            var(first).zip(var(last)).and_then(|(first, last)| self.recording().recorder.distance(first, last));
        let Some(distance) = distance.filter(|n| (0.0..MAX_WINDOW).contains(n) && n.fract() == 0.0) else {
            return Ok(None);
        };
        self.binary(Binary::Subtract, last, first).and_then(|actual| self.require_equal(&actual, &distance.into()))?;
        let steps = Value::vector((0..=distance as u32).map(f64::from).collect());
        self.binary(Binary::Add, first, &steps).map(Some)
    }

    fn equal(&mut self, a: &Value, b: &Value) -> Res {
        let numeric = |value: &Value| {
            value.as_array().is_some() || matches!(value.form(), Some(Form::Selection | Form::Prefix | Form::Dual))
        };
        match (a, b) {
            (Value::Unsettled, other) | (other, Value::Unsettled) => {
                Err(self.expected(&other.describe(), &Value::Unsettled))
            }
            _ if numeric(a) && numeric(b) => self.binary(Binary::Equal, a, b),
            (Value::None, other) | (other, Value::None) => Ok(other.is_none().into()),
            (list, other) | (other, list) if list.form() == Some(Form::Columns) => self.equal_items(list, other),
            (Value::List(list), other) | (other, Value::List(list)) => {
                if let (Some(blame), true) = (&list.blame, numeric(other)) {
                    return Err(Diagnostic::new("this column is not all numbers").label(blame.as_str()).into());
                }
                if other.has_rows() {
                    self.length(other).and_then(|rows| self.count(&rows))?;
                }
                if other.rows().is_some_and(|rows| rows != list.items.len()) {
                    return fail(format!("{} cannot be compared with {}", a.describe(), b.describe()));
                }
                let mut results = Vec::with_capacity(list.items.len());
                for (i, item) in list.items.iter().enumerate() {
                    let other = if other.rows().is_some() { &self.item(other, &(i + 1).into())? } else { other };
                    results.push(self.equal(item, other)?);
                }
                self.stack_rows(results)
            }
            (Value::Text(a), Value::Text(b)) => Ok((a == b).into()),
            _ if a.form() == Some(Form::Choice) || b.form() == Some(Form::Choice) => {
                let (a, b) = (self.text_code(a)?, self.text_code(b)?);
                self.binary(Binary::Equal, &a, &b)
            }
            (Value::Text(_), empty) | (empty, Value::Text(_)) if empty.rows() == Some(0) => {
                Ok(Array::new(&[0], Kind::Boolean, vec![]).into())
            }
            _ if numeric(a) || numeric(b) || a.as_text().is_some() || b.as_text().is_some() => {
                fail(format!("{} cannot be compared with {}", a.describe(), b.describe()))
            }
            _ => {
                self.need_known(&Value::list(vec![a.clone(), b.clone()]), "this compares whole records")?;
                Ok(deep_equal(a, b).into())
            }
        }
    }

    /// Compares a list that is kept by column.
    fn equal_items(&mut self, list: &Value, other: &Value) -> Res {
        match (self.listed(list.clone())?, Columns::of(list)) {
            (list @ Value::List(_), _) => self.equal(&list, other),
            (_, Some(mut texts)) if is_text(&texts.like) && is_text(other) => {
                let (codes, code) = (self.as_prefix(texts.columns.remove(0), &texts.length)?, self.text_code(other)?);
                self.binary(Binary::Equal, &codes, &code)
            }
            _ => Err(self.expected("a list", list)),
        }
    }

    /// The number that stands for a text in this recording.
    pub(super) fn text_code(&mut self, text: &Value) -> Res {
        match text.as_form(Form::Choice) {
            Some(choice) => Ok(choice.values[0].clone()),
            None => {
                let text = self.text(text)?;
                Ok(self.recording().code_of(text).into())
            }
        }
    }

    /// The product of vectors or matrices, under operators that have a kernel.
    pub fn product(&mut self, pairing: Pairing, a: &Array, w: &Array) -> Res<Array> {
        let (result, [rows, len, columns]) = product_shape(a, w)?;
        // One term, as from a bias, is a multiplication that can join the arithmetic around it.
        if len == 1 && pairing == Pairing::MultiplySum {
            let (a, w) = (a.reshaped(&[rows, 1]), w.reshaped(&[1, columns]));
            let term = self.map(Func::Binary(Binary::Multiply), &[&a, &w])?;
            // A sum starts at 0, so it is never -0.
            return Ok(result.with_data(self.map(Func::Binary(Binary::Add), &[&term, &Array::scalar(0.0)])?.data));
        }
        if let (Some(a), Some(w)) = (a.known(), w.known())
            && let Some(numbers) = self.product_in_bands(pairing, a, w, [rows, len, columns])?
        {
            return Ok(result.with_data(numbers));
        }
        Ok(result.with_data(self.emit(Op::Product { pairing, rows, len, columns }, &[&a.data, &w.data])?))
    }

    /// Cuts a large product into bands of rows, to share among threads and to stop between.
    fn product_in_bands(&self, pairing: Pairing, a: &[f64], w: &[f64], sizes: [usize; 3]) -> Res<Option<Vec<f64>>> {
        /// The terms that are worth a thread, and those that take a tenth of a second.
        const SHARED: usize = 1 << 25;
        const LONG: usize = 1 << 31;
        let [rows, len, columns] = sizes;
        let terms = (rows * len).saturating_mul(columns);
        let pool = (terms >= SHARED).then(|| self.pool()).flatten();
        let bands = terms.div_ceil(LONG).next_multiple_of(pool.map_or(1, |pool| pool.current_num_threads())).min(rows);
        if bands <= 1 {
            return Ok(None);
        }
        let band = rows.div_ceil(bands) * len;
        let run = |a: &[f64]| {
            let op = Op::Product { pairing, rows: a.len() / len, len, columns };
            (!self.must_stop()).then(|| kernels::apply(&op, &[a, w], &mut Stream::derive(0, 0.0))).flatten()
        };
        let parts: Option<Vec<Vec<f64>>> = match pool {
            Some(pool) => pool.install(|| a.par_chunks(band).map(run).collect()),
            None => a.chunks(band).map(run).collect(),
        };
        Ok(Some(parts.ok_or(Unwind::Interrupted)?.concat()))
    }
}

/// A product's result, without its numbers, and its rows, inner length and columns.
pub fn product_shape(a: &Array, w: &Array) -> Result<(Array, [usize; 3]), Diagnostic> {
    let ranks = (1..=2).contains(&a.rank()) && (1..=2).contains(&w.rank());
    if !ranks || a.shape.last() != w.shape.first() {
        let (a, w) = (describe_shape(&a.shape), describe_shape(&w.shape));
        return Err(Diagnostic::new(format!("these shapes have no product: {a} and {w}")).help(
            "it takes vectors or matrices, and the last axis of the first must be as long as the first of the second",
        ));
    }
    let last = a.rank() - 1;
    Array::agree(a.labels(last), w.labels(0))?;
    let shape = [&a.shape[..last], &w.shape[1..]].concat();
    checked_size(&shape)?;
    let labels = a.all_labels().take(last).chain(w.all_labels().skip(1));
    let sizes = [a.shape[..last].iter().product(), w.shape[0], w.shape[1..].iter().product()];
    Ok((Array::new(&shape, Kind::Number, vec![]).labelled(labels), sizes))
}

fn deep_equal(a: &Value, b: &Value) -> bool {
    // The order of fields does not count.
    if let Some((a, b)) = a.as_form(Form::Plain).zip(b.as_form(Form::Plain)) {
        return same_fields(&a.names, b).is_ok_and(|theirs| a.values.iter().zip(theirs).all(|(x, y)| deep_equal(x, y)));
    }
    match (a.children(), b.children(), a.as_array().zip(b.as_array())) {
        (Some(x), Some(y), _) => {
            a.same_branch(b) && x.len() == y.len() && x.iter().zip(y).all(|(x, y)| deep_equal(x, y))
        }
        (.., Some((x, y))) => x.shape == y.shape && x.in_common_with(&y).is_ok() && x.known() == y.known(),
        _ if let (Value::Figure(a), Value::Figure(b)) = (a, b) => a.identity() == b.identity(),
        _ => a.identical(b),
    }
}

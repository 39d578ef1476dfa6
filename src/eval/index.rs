//! Reading by position, label and mask.

use std::sync::Arc;

use arcstr::ArcStr;

use super::arithmetic::strides;
use super::columns::Columns;
use super::ragged::Ragged;
use super::{Interpreter, Per, Res, Unwind, fail};
use crate::diagnostic::Diagnostic;
use crate::kernels::{Access, Axis, Binary, Func, Op};
use crate::value::{Array, Form, Kind, Labels, List, Record, Value, checked_items, describe_shape, display};

/// What stands between the brackets, for one axis.
#[derive(Clone)]
pub enum Subscript {
    All,
    At(Value),
    /// A range with an unknown end.
    Between(Value, Value),
}

/// A subscript that has been checked against its axis.
pub(super) enum Pick {
    All,
    /// One position, which removes the axis, or a vector of them.
    Positions(Array),
    /// Unknown, so the result's length is too.
    Mask(Array),
    Prefix(Value),
}

impl Interpreter {
    /// The number of rows.
    pub fn length(&mut self, value: &Value) -> Res {
        let value = self.plain(value);
        match (value.rows(), value.as_form(Form::Table), Ragged::of(value)) {
            (Some(rows), ..) => Ok(rows.into()),
            (_, Some(table), _) => {
                self.length(table.values.iter().find(|column| column.has_rows()).unwrap_or(&Value::Unsettled))
            }
            (.., Some(ragged)) => self.ragged_length(&ragged),
            _ if let Some(list) = Columns::of(value) => Ok(list.length),
            _ => Err(self.expected("an array, a list or a table", value)),
        }
    }

    /// One row.
    pub fn item(&mut self, value: &Value, position: &Value) -> Res {
        if let (Value::Number(i), Some(rows)) = (position, value.rows())
            && (1.0..=rows as f64).contains(i)
            && f64::from(*i as i32) == *i
            && (value.as_list().is_some() || matches!(value, Value::Array(array) if array.known().is_some()))
        {
            return Ok(value.row(*i as usize - 1));
        }
        self.index(value, &[Subscript::At(position.clone())])
    }

    /// Some rows.
    pub fn rows_at(&mut self, value: &Value, which: Value) -> Res {
        self.index(value, &[Subscript::At(which)])
    }

    pub fn index(&mut self, value: &Value, subscripts: &[Subscript]) -> Res {
        match (value, subscripts) {
            (Value::Array(array), [Subscript::At(positions), rest @ ..])
                if array.rank() > 0 && Ragged::of(positions).is_some() =>
            {
                self.at_ragged(array, &array.shape[0].into(), positions, rest)
            }
            (Value::Array(array), _) if array.rank() > 0 => self.index_array(array, subscripts),
            (Value::List(list), [subscript]) => self.index_list(list, subscript),
            (_, [subscript]) if let Some(list) = Columns::of(value) => self.index_columns(list, subscript),
            (Value::Record(record), [Subscript::At(Value::Text(name))])
                if record.form.has_fields() && record.form != Form::Patterns =>
            {
                Ok(record.values[record.find(name)?].clone())
            }
            (Value::Part(part), [Subscript::At(Value::Text(name))]) => self.part_field(*part, name),
            (Value::Record(table), _) if table.form == Form::Table => self.index_table(table, subscripts),
            (Value::Record(patterns), [subscript]) if patterns.form == Form::Patterns => {
                self.index_patterns(patterns, subscript)
            }
            (_, [first, rest @ ..]) if Ragged::of(value).is_some() => self.index_ragged(value, first, rest),
            _ => Err(self.expected("something with positions", value).amend(|fault| match value {
                _ if value.is_function() => fault.help("call a function with round brackets: `f(x)`"),
                Value::List(_) => fault.help("a list takes one position at a time: `x[i][j]`"),
                _ => fault,
            })),
        }
    }

    fn index_list(&mut self, list: &Arc<List>, subscript: &Subscript) -> Res {
        let positions = match self.pick(subscript, list.items.len(), None)? {
            Pick::All => return Ok(Value::List(list.clone())),
            Pick::Positions(positions) | Pick::Mask(positions) => positions,
            Pick::Prefix(length) => self.array(&length)?,
        };
        let single = matches!(subscript, Subscript::At(_)) && positions.rank() == 0;
        if positions.known().is_none()
            && let Some(list) = self.by_column(&Value::List(list.clone()))?
        {
            return self.index_columns(list, subscript);
        }
        let mut items = self.known(&positions)?.iter().map(|i| list.items[*i as usize - 1].clone());
        if single {
            return Ok(items.next().unwrap_or_default());
        }
        checked_items(items.len())?;
        match self.stack_rows(items.collect())? {
            Value::List(picked) => Ok(Value::blamed_list(Arc::unwrap_or_clone(picked).items, list.blame.clone())),
            numbers => Ok(numbers),
        }
    }

    pub(super) fn index_array(&mut self, array: &Array, subscripts: &[Subscript]) -> Res {
        let (mut array, picks) = self.picks(array, subscripts)?;
        let single = |pick: &Pick| matches!(pick, Pick::Positions(position) if position.rank() == 0);
        let leading = picks.iter().take_while(|pick| single(pick)).count();
        let (mut axis, mut rest) = (0, &picks[..]);
        if leading > 1 {
            // One position among all those axes, so that no row is copied on the way.
            let position = self.flat_positions(&array.shape[..leading], &picks[..leading])?;
            let shape = [&[array.shape[..leading].iter().product()], &array.shape[leading..]].concat();
            let labels: Vec<Labels> = std::iter::once(None).chain(array.all_labels().skip(leading)).collect();
            array = self.take(&array.reshaped(&shape).labelled(labels), 0, &position)?;
            rest = &picks[leading..];
        }
        let mut ragged = None;
        for pick in rest {
            match pick {
                Pick::Positions(positions) => array = self.take(&array, axis, positions)?,
                Pick::Mask(mask) if axis > 0 => return Err(self.unknown(&mask.clone().into(), "a mask picks columns")),
                Pick::Prefix(length) if axis > 0 => return Err(self.unknown(length, "a range picks columns")),
                Pick::Mask(_) | Pick::Prefix(_) => ragged = Some(pick),
                Pick::All => {}
            }
            axis += usize::from(!single(pick));
        }
        Ok(match ragged {
            Some(Pick::Mask(mask)) => self.selection(array, mask),
            Some(Pick::Prefix(length)) => Record::positional(Form::Prefix, vec![array.into(), length.clone()]).into(),
            _ => array.into(),
        })
    }

    /// Checks the subscripts. A mask of the array's whole shape flattens it.
    pub(super) fn picks(&mut self, array: &Array, subscripts: &[Subscript]) -> Res<(Array, Vec<Pick>)> {
        if let [Subscript::At(Value::Array(mask))] = subscripts
            && mask.kind == Kind::Boolean
            && mask.rank() > 1
        {
            if mask.shape != array.shape {
                let (mask, array) = (describe_shape(&mask.shape), describe_shape(&array.shape));
                return fail(format!("the mask is {mask}, but the array is {array}"));
            }
            array.in_common_with(mask)?;
            let flat = [array.size()];
            return Ok((
                array.reshaped(&flat),
                vec![self.pick(&Subscript::At(mask.reshaped(&flat).into()), flat[0], None)?],
            ));
        }
        if subscripts.len() > array.rank() {
            return fail(format!("{} positions are too many for {}", subscripts.len(), array.describe()));
        }
        let picks = subscripts.iter().enumerate().map(|(axis, s)| self.pick(s, array.shape[axis], array.labels(axis)));
        Ok((array.clone(), picks.collect::<Res<_>>()?))
    }

    pub(super) fn pick(&mut self, subscript: &Subscript, len: usize, labels: Labels) -> Res<Pick> {
        let value = match subscript {
            Subscript::All => return Ok(Pick::All),
            Subscript::Between(first, last) => return self.pick_between(first, last, len),
            Subscript::At(value) => value,
        };
        if matches!(value, Value::Text(_) | Value::List(_)) {
            let positions =
                self.texts(value)?.iter().map(|name| find_label(name, &labels)).collect::<Res<Vec<f64>>>()?;
            let shape = if value.as_text().is_some() { vec![] } else { vec![positions.len()] };
            return Ok(Pick::Positions(Array::new(&shape, Kind::Number, positions)));
        }
        if let (Some(Form::Choice), Some(labels)) = (value.form(), &labels) {
            let position = self.position_among(labels, value)?;
            return self.pick(&Subscript::At(position), len, None);
        }
        let positions = self.array(value)?;
        if positions.rank() > 1 || positions.kind == Kind::Boolean && positions.rank() == 0 {
            return Err(self.expected("a position, a label, or a vector of positions or booleans", value));
        }
        if positions.kind == Kind::Boolean {
            if positions.size() != len {
                return fail(format!("the mask has {} entries, but there are {len} to pick from", positions.size()));
            }
            Array::agree(labels, positions.labels(0))?;
            return Ok(match positions.known() {
                Some(mask) => {
                    Pick::Positions(Array::vector((1..=len).filter(|i| mask[i - 1] != 0.0).map(|i| i as f64).collect()))
                }
                None => Pick::Mask(positions),
            });
        }
        let positions = positions.reshaped(&positions.shape);
        match positions.known() {
            Some(known) => {
                match known.iter().find(|i| !(1.0..=len as f64).contains(*i) || f64::from(**i as i32) != **i) {
                    Some(bad) => Err(bad_position(*bad, len)),
                    None => Ok(Pick::Positions(positions)),
                }
            }
            None if len == 0 => Err(bad_position(1.0, 0)),
            None => self
                .map(Func::Binary(Binary::CheckPosition), &[&positions, &Array::scalar(len as f64)])
                .map(Pick::Positions),
        }
    }

    /// Where an unknown text stands among `names`, or infinity.
    pub(super) fn position_among(&mut self, names: &[ArcStr], text: &Value) -> Res {
        let codes = Value::vector(names.iter().map(|name| self.recording().code_of(name)).collect());
        let found = self.text_code(text).and_then(|code| self.binary(Binary::Equal, &codes, &code))?;
        self.position(&found, Per::All)
    }

    fn pick_between(&mut self, first: &Value, last: &Value, len: usize) -> Res<Pick> {
        let inside =
            [self.binary(Binary::LessEqual, &1.0.into(), first)?, self.binary(Binary::LessEqual, last, &len.into())?];
        for condition in &inside {
            self.require(condition, || Diagnostic::new("this range is not within the array"))?;
        }
        if first.as_number() == Some(1.0) {
            return self.binary(Binary::Max, last, &0.0.into()).map(Pick::Prefix);
        }
        let positions = Array::positions(len).into();
        let (after, before) =
            (self.binary(Binary::LessEqual, first, &positions)?, self.binary(Binary::LessEqual, &positions, last)?);
        let mask = self.binary(Binary::And, &after, &before)?;
        self.array(&mask).map(Pick::Mask)
    }

    /// The positions, in a flattened array of this shape, of all that the picks select.
    pub(super) fn flat_positions(&mut self, shape: &[usize], picks: &[Pick]) -> Res<Array> {
        let mut flat = Value::Number(1.0);
        for (axis, stride) in strides(shape).into_iter().enumerate() {
            let positions = match picks.get(axis) {
                Some(Pick::Positions(positions)) => positions.clone(),
                Some(Pick::Mask(mask)) => {
                    return Err(self.unknown(&mask.clone().into(), "a mask picks along one of several axes"));
                }
                Some(Pick::Prefix(length)) => {
                    return Err(self.unknown(length, "a range picks along one of several axes"));
                }
                _ => Array::positions(shape[axis]),
            };
            let so_far = self.array(&flat)?;
            let widened = [&so_far.shape[..], &vec![1; positions.rank()]].concat();
            let base = self.binary(Binary::Subtract, &so_far.reshaped(&widened).into(), &stride.into())?;
            let offset = self.binary(Binary::Multiply, &positions.into(), &stride.into())?;
            flat = self.binary(Binary::Add, &base, &offset)?;
        }
        self.array(&flat)
    }

    /// Picks checked positions along one axis.
    pub fn take(&mut self, array: &Array, axis: usize, positions: &Array) -> Res<Array> {
        let (mut shape, mut labels) = (array.shape.clone(), array.all_labels().collect::<Vec<_>>());
        shape[axis] = positions.size();
        crate::value::checked_size(&shape)?;
        if let (Some(names), 1) = (&labels[axis], positions.rank()) {
            labels[axis] = Some(self.known(positions)?.iter().map(|i| names[*i as usize - 1].clone()).collect());
        }
        let taken = match positions.known() {
            Some(known @ [first, ..]) if known.iter().zip(0..).all(|(i, step)| *i == first + f64::from(step)) => {
                let strides = strides(&array.shape);
                let offset = (*first as usize - 1) * strides[axis];
                let single = shape.iter().all(|len| *len == 1);
                self.view(
                    array,
                    &shape,
                    if single { Access::One(offset) } else { Access::Strided { offset, strides } },
                )?
                .data
            }
            Some([]) => vec![].into(),
            _ => self.emit(
                Op::Gather { axis: along(&array.shape, axis), count: positions.size() },
                &[&array.data, &positions.data],
            )?,
        };
        if positions.rank() == 0 {
            shape.remove(axis);
            labels.remove(axis);
        }
        Ok(Array::new(&shape, array.kind, taken).labelled(labels))
    }
}

pub(super) fn along(shape: &[usize], axis: usize) -> Axis {
    Axis { outer: shape[..axis].iter().product(), len: shape[axis], inner: shape[axis + 1..].iter().product() }
}

fn find_label(name: &str, labels: &Labels) -> Res<f64> {
    let Some(labels) = labels else { return fail(format!("there are no labels here, so {name:?} picks nothing")) };
    match labels.iter().position(|label| label == name) {
        Some(i) => Ok((i + 1) as f64),
        None => {
            Err(Diagnostic::new(format!("nothing here has the label {name:?}")).suggest(name, labels.iter()).into())
        }
    }
}

#[cold]
fn bad_position(position: f64, len: usize) -> Unwind {
    let fault = Diagnostic::new(format!("there is no position {}", display::number(position)));
    match position {
        0.0 => fault.help("positions start at 1: the first is `x[1]`"),
        ..0.0 => fault.help("positions start at 1; the last is `last(x)`, and a mask leaves some out"),
        _ if position.fract() != 0.0 && position.is_finite() => {
            fault.help("a position is a whole number; `floor` makes one")
        }
        _ if len == 0 => {
            fault.label("this is empty").help("make room with `zeros(n)`, or grow it: `x = append(x, item)`")
        }
        _ => fault.label(format!("there {} only {len}", if len == 1 { "is" } else { "are" })),
    }
    .into()
}

//! Lists of texts or of like records, kept by column while recording, so that they can grow in a loop and be
//! read and changed at unknown positions.

use arcstr::ArcStr;

use super::index::Pick;
use super::ragged::Ragged;
use super::recording::Recording;
use super::{Interpreter, Res, Subscript};
use crate::kernels::{Binary, Func};
use crate::value::{Array, Form, Kind, Record, Value};

/// The most texts that a recording tells apart in such lists.
const MAX_TEXTS: usize = 1024;

#[derive(Clone)]
pub(super) struct Columns {
    /// An item with zeros for its numbers and empty texts.
    pub like: Value,
    /// How many of the first rows are there.
    pub length: Value,
    /// For each leaf of an item, a row for each item that there is room for. Texts are their codes.
    pub columns: Vec<Array>,
}

pub(super) fn is_text(value: &Value) -> bool {
    value.as_text().is_some() || value.form() == Some(Form::Choice)
}

/// The zero of an item that can be kept by column.
fn zero_of(item: &Value) -> Option<Value> {
    match item.as_form(Form::Plain) {
        Some(record) if !record.values.is_empty() => {
            Some(item.with_children(record.values.iter().map(zero_of).collect::<Option<_>>()?))
        }
        _ if is_text(item) => Some(Value::text("")),
        _ => item.as_array().map(|array| array.with_data(vec![0.0; array.size()]).into()),
    }
}

pub(super) fn alike(like: &Value, item: &Value) -> bool {
    match (like.as_form(Form::Plain), like.as_array()) {
        (Some(record), _) => {
            let fields = item.children().unwrap_or_default();
            like.same_branch(item) && record.values.iter().zip(fields).all(|(like, field)| alike(like, field))
        }
        (_, Some(like)) => item.as_array().is_some_and(|array| array.is_like(&like)),
        _ => is_text(item),
    }
}

/// The zero of a list's items, if they are all alike. Like arrays make an array and no list.
pub(super) fn common_zero(list: &Value) -> Option<Value> {
    let Value::List(list) = list else { return None };
    let like = zero_of(list.items.first().filter(|first| first.as_array().is_none() && list.blame.is_none())?)?;
    list.items.iter().all(|item| alike(&like, item)).then_some(like)
}

/// An item's arrays, and its texts as their positions among `texts`.
pub(super) fn leaves(item: &Value, texts: &[ArcStr]) -> Option<Vec<Array>> {
    match (item, item.children()) {
        (Value::Text(text), _) => Some(vec![Array::scalar(texts.iter().position(|known| known == text)? as f64)]),
        (_, Some(fields)) => {
            Some(fields.iter().map(|field| leaves(field, texts)).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => Some(vec![item.as_array()?]),
    }
}

/// An item like `like`, with each leaf made from the next of `rows`. `text` makes a text from its code.
fn assemble(like: &Value, mut rows: impl Iterator<Item = Value>, text: impl Fn(Value) -> Value) -> Value {
    like.rewritten(None, &mut |leaf| match leaf {
        Value::Record(_) => None,
        Value::Text(_) => rows.next().map(&text),
        _ => rows.next(),
    })
}

impl Columns {
    pub fn of(value: &Value) -> Option<Columns> {
        let [like, length, columns @ ..] = &value.as_form(Form::Columns)?.values[..] else { return None };
        let columns = columns.iter().map(Value::as_array).collect::<Option<_>>()?;
        Some(Columns { like: like.clone(), length: length.clone(), columns })
    }

    pub fn room(&self) -> usize {
        self.columns[0].shape[0]
    }

    pub fn into_value(self) -> Value {
        let columns = self.columns.into_iter().map(Value::from);
        Record::positional(Form::Columns, [self.like, self.length].into_iter().chain(columns).collect()).into()
    }

    /// The list that it comes to, once its numbers are known.
    pub fn settle(&self, texts: &[ArcStr]) -> Value {
        let columns: Vec<Value> = self.columns.iter().cloned().map(Value::from).collect();
        let text = |code: Value| Value::Text(texts[code.as_number().unwrap_or_default() as usize].clone());
        let item = |row| assemble(&self.like, columns.iter().map(|column| column.row(row)), text);
        match self.length.as_number().unwrap_or_default() as usize {
            0 => Value::vector(vec![]),
            length => Value::list((0..length).map(item).collect()),
        }
    }
}

impl Recording {
    /// Gives each text in a value a code, unless there are too many.
    pub fn learn_texts(&mut self, value: &Value) -> bool {
        value.walk(&mut |leaf| {
            if let (Value::Text(text), true) = (leaf, self.texts.len() <= MAX_TEXTS) {
                self.code_of(text);
            }
        });
        self.texts.len() <= MAX_TEXTS
    }
}

impl Interpreter {
    pub(super) fn fits_columns(&mut self, list: &Value) -> bool {
        self.is_recording() && common_zero(list).is_some() && self.recording().learn_texts(list)
    }

    /// A list by column, if it is so kept or can be.
    pub(super) fn by_column(&mut self, list: &Value) -> Res<Option<Columns>> {
        let (Some(items), true) = (list.as_list(), self.fits_columns(list)) else { return Ok(Columns::of(list)) };
        let rows: Vec<Vec<Array>> = items.iter().filter_map(|item| leaves(item, &self.recording().texts)).collect();
        let mut column = |leaf: usize| {
            let parts: Vec<Array> = rows.iter().map(|row| row[leaf].clone()).collect();
            let like = parts[0].stacked_with(parts.len(), vec![]);
            Ok(like.with_data(self.join_flat(&parts, &like.shape)?.data))
        };
        let columns = (0..rows[0].len()).map(&mut column).collect::<Res<_>>()?;
        Ok(common_zero(list).map(|like| Columns { like, length: items.len().into(), columns }))
    }

    /// An ordinary list, if its length is known.
    pub(super) fn listed(&mut self, value: Value) -> Res {
        match Columns::of(&value).and_then(|columns| columns.length.as_number()) {
            Some(_) => self.items(&value).map(Value::list),
            None => Ok(value),
        }
    }

    fn checked_positions(&mut self, list: &Columns, positions: &Array) -> Res<Array> {
        match (list.length.as_number(), self.pick(&Subscript::At(positions.clone().into()), list.room(), None)?) {
            (Some(length), Pick::Positions(positions)) if length == list.room() as f64 => Ok(positions),
            (_, Pick::Positions(positions)) => {
                self.map(Func::Binary(Binary::CheckPosition), &[&positions, &self.array(&list.length)?])
            }
            _ => Err(self.unknown(&positions.clone().into(), "a mask picks from a list")),
        }
    }

    pub(super) fn index_columns(&mut self, list: Columns, subscript: &Subscript) -> Res {
        let (positions, length) = match subscript {
            Subscript::All => return Ok(list.into_value()),
            Subscript::At(Value::Number(position)) => (Array::scalar(*position), None),
            Subscript::At(Value::Array(at)) if at.kind == Kind::Number && at.size() > 0 => {
                (Array::clone(at), at.shape.first().map(|len| Value::from(*len)))
            }
            _ => {
                // The positions of the rows that are there are an array that any subscript can pick from.
                let rows = self.as_prefix(Array::positions(list.room()), &list.length)?;
                let picked = self.index(&rows, std::slice::from_ref(subscript))?;
                let Ragged { rows, kept, .. } = self.packed(&picked)?;
                let columns = list.columns.iter().map(|column| self.take(column, 0, &rows)).collect::<Res<_>>()?;
                return Ok(Columns { length: kept, columns, ..list }.into_value());
            }
        };
        let positions = self.checked_positions(&list, &positions)?;
        let columns: Vec<Array> =
            list.columns.iter().map(|column| self.take(column, 0, &positions)).collect::<Res<_>>()?;
        Ok(match length {
            Some(length) => Columns { length, columns, ..list }.into_value(),
            None => assemble(&list.like, columns.into_iter().map(Value::from), |code| {
                Record::positional(Form::Choice, vec![code]).into()
            }),
        })
    }

    /// Puts `new` at one position, where `old` was.
    pub(super) fn put_item(&mut self, mut list: Columns, position: &Value, old: &Value, new: &Value) -> Res {
        let fits = alike(&list.like, new) && self.recording().learn_texts(new);
        let texts = &self.recording().texts;
        let (old, Some(new), true) = (leaves(old, texts), leaves(new, texts), fits) else {
            return Err(self.unknown(position, "the items of a list differ in kind or shape"));
        };
        for (leaf, (column, new)) in list.columns.iter_mut().zip(new).enumerate() {
            if old.as_ref().is_none_or(|old| !old[leaf].data.identical(&new.data)) {
                *column = self.put(column.clone(), &[Subscript::At(position.clone())], &new.into())?;
            }
        }
        Ok(list.into_value())
    }

    /// Past the room there is, the position faults, and the cell runs at once.
    pub(super) fn append_item(&mut self, list: Columns, item: Value) -> Res {
        if list.length.as_number().is_some() {
            return self.listed(list.into_value()).and_then(|list| self.append(list, item));
        }
        let length = self.binary(Binary::Add, &list.length, &1.0.into())?;
        self.put_item(Columns { length: length.clone(), ..list }, &length, &Value::None, &item)
    }

    /// The table of a list of records.
    pub fn table_of_columns(&mut self, list: &Value) -> Res {
        let list = Columns::of(list).ok_or_else(|| self.expected("a list", list))?;
        let record = self.of_form(&list.like, Form::Plain)?;
        // An empty list makes a table without columns.
        let some = self.binary(Binary::Less, &0.0.into(), &list.length)?;
        self.require(&some, || crate::diagnostic::Diagnostic::new("it makes a table of an empty list"))?;
        let mut rest = list.columns.into_iter();
        let column = |like: &Value| {
            let count = leaves(like, &["".into()]).map_or(0, |leaves| leaves.len());
            let (length, mut columns) = (list.length.clone(), rest.by_ref().take(count).collect::<Vec<_>>());
            match like.as_array() {
                Some(_) => self.as_prefix(columns.remove(0), &length),
                None => self.listed(Columns { like: like.clone(), length, columns }.into_value()),
            }
        };
        let columns = record.values.iter().map(column).collect::<Res<_>>()?;
        Ok(Record::named(Form::Table, record.names.clone(), columns).into())
    }
}

//! Collects known values into an array while they are alike, and otherwise into a list.

use super::{Array, Value, checked_items, checked_size};
use crate::diagnostic::Diagnostic;

#[derive(Debug, Default)]
pub enum Pile {
    #[default]
    Empty,
    Dense {
        row: Array,
        rows: usize,
        numbers: Vec<f64>,
    },
    Loose(Vec<Value>),
}

impl Pile {
    pub fn push(&mut self, value: Value) -> Result<(), Diagnostic> {
        if let Some(row) = value.as_array()
            && let Some(numbers) = row.known()
        {
            return self.extend(&row, 1, numbers);
        }
        checked_items(self.len() + 1)?;
        self.loosen().push(value);
        Ok(())
    }

    /// Adds `count` rows shaped like `like`.
    pub fn extend(&mut self, like: &Array, count: usize, new: &[f64]) -> Result<(), Diagnostic> {
        match self {
            _ if count == 0 => {}
            Pile::Empty => *self = Pile::Dense { row: like.clone(), rows: count, numbers: new.to_vec() },
            Pile::Dense { row, rows, numbers } if row.shape == like.shape => {
                checked_size(&[numbers.len() + new.len()])?;
                if !row.is_like(like) {
                    *row = row.in_common_with(like)?;
                }
                *rows += count;
                numbers.extend_from_slice(new);
            }
            _ => {
                checked_items(self.len() + count)?;
                self.loosen().extend(split(like, count, new));
            }
        }
        Ok(())
    }

    /// Adds each row of a known array or list.
    pub fn extend_rows(&mut self, column: &Value) -> Result<(), Diagnostic> {
        match column {
            Value::Array(array) => {
                let numbers = array.known().unwrap_or_default();
                self.extend(&array.row_with(vec![]), array.shape[0], numbers)
            }
            _ => column.as_list().unwrap_or_default().iter().try_for_each(|item| self.push(item.clone())),
        }
    }

    /// Makes room for so many rows in all, which spares a large array the copies of growing.
    pub fn reserve(&mut self, all: usize) {
        if let Pile::Dense { row, numbers, .. } = self {
            numbers.reserve_exact(checked_size(&[all, row.size()]).unwrap_or(0).saturating_sub(numbers.len()));
        }
    }

    pub fn finish(self) -> Value {
        match self {
            Pile::Empty => Value::vector(vec![]),
            Pile::Dense { row, rows, numbers } => row.stacked_with(rows, numbers).into(),
            Pile::Loose(items) => Value::list(items),
        }
    }

    fn len(&self) -> usize {
        match self {
            Pile::Empty => 0,
            Pile::Dense { rows, .. } => *rows,
            Pile::Loose(items) => items.len(),
        }
    }

    fn loosen(&mut self) -> &mut Vec<Value> {
        match self {
            Pile::Loose(items) => return items,
            Pile::Empty => *self = Pile::Loose(vec![]),
            Pile::Dense { row, rows, numbers } => *self = Pile::Loose(split(row, *rows, numbers).collect()),
        }
        self.loosen()
    }
}

fn split<'a>(row: &'a Array, count: usize, numbers: &'a [f64]) -> impl Iterator<Item = Value> + 'a {
    let size = row.size();
    (0..count).map(move |i| row.with_data(numbers[i * size..(i + 1) * size].to_vec()).into())
}

impl Value {
    /// Whether the items are all numbers, booleans or arrays, of one shape.
    pub fn have_one_shape(items: &[Value]) -> bool {
        let shape = items.first().and_then(shape_of);
        items.iter().all(|item| shape.is_some() && shape_of(item) == shape)
    }

    /// What `[ ]` makes of known items: an array if they have one shape, and otherwise a list.
    pub fn stack(items: Vec<Value>) -> Result<Value, Diagnostic> {
        if !Value::have_one_shape(&items) {
            return Ok(Value::list(items));
        }
        let mut pile = Pile::default();
        items.into_iter().try_for_each(|item| pile.push(item))?;
        Ok(pile.finish())
    }
}

fn shape_of(item: &Value) -> Option<&[usize]> {
    if let Value::Array(array) = item { Some(&array.shape) } else { item.as_number().map(|_| &[][..]) }
}

impl Array {
    /// The kind and labels that this array and another of its shape have once they are stacked.
    pub fn in_common_with(&self, other: &Array) -> Result<Array, Diagnostic> {
        let labels = self.all_labels().zip(other.all_labels()).map(|(a, b)| Array::agree(a, b));
        let labels = labels.collect::<Result<Vec<_>, _>>()?;
        Ok(self.clone().of_kind(self.kind.with(other.kind)).labelled(labels))
    }

    /// The labels of an axis along which two arrays meet.
    pub fn agree(a: super::Labels, b: super::Labels) -> Result<super::Labels, Diagnostic> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => {
                let list = |labels: &[arcstr::ArcStr]| {
                    let shown: Vec<&str> = labels.iter().take(10).map(|label| label.as_str()).collect();
                    shown.join(", ") + if labels.len() > 10 { ", ..." } else { "" }
                };
                Err(Diagnostic::new("the labels of these arrays differ")
                    .label(format!("one has {}; the other has {}", list(&a), list(&b)))
                    .help("`y[labels(x)]` puts `y` in the order of `x`, and `unlabel(y)` drops its labels"))
            }
            (a, b) => Ok(a.or(b)),
        }
    }
}

//! Arrays of numbers or booleans, with labels.

use std::sync::Arc;

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::Value;
use crate::diagnostic::Diagnostic;
use crate::kernels::Dims;
use crate::lanes::graph::Var;

/// The most elements in one array: 2 GB.
pub const MAX_ELEMENTS: usize = 250_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Number,
    Boolean,
}

impl Kind {
    pub fn value(self, x: f64) -> Value {
        match self {
            Kind::Number => Value::Number(x),
            Kind::Boolean => Value::Bool(x != 0.0),
        }
    }

    /// The kind that holds both.
    pub fn with(self, other: Kind) -> Kind {
        if self == other { self } else { Kind::Number }
    }
}

/// The names along one axis.
pub type Labels = Option<Arc<[ArcStr]>>;

#[derive(Clone, Debug)]
pub enum Data {
    One(f64),
    Many(Arc<Vec<f64>>),
    /// Only while recording.
    Unknown(Var),
}

impl Data {
    pub fn known(&self) -> Option<&[f64]> {
        match self {
            Data::One(x) => Some(std::slice::from_ref(x)),
            Data::Many(numbers) => Some(numbers),
            Data::Unknown(_) => None,
        }
    }

    pub fn var(&self) -> Option<Var> {
        if let Data::Unknown(var) = self { Some(*var) } else { None }
    }

    /// Certainly the same bits.
    pub fn identical(&self, other: &Data) -> bool {
        match (self.known(), other.known()) {
            (Some(a), Some(b)) => {
                std::ptr::eq(a, b) || a.len() == b.len() && a.iter().zip(b).all(|(x, y)| x.to_bits() == y.to_bits())
            }
            _ => self.var() == other.var(),
        }
    }
}

impl From<Vec<f64>> for Data {
    fn from(numbers: Vec<f64>) -> Data {
        if let [x] = numbers[..] { Data::One(x) } else { Data::Many(Arc::new(numbers)) }
    }
}

#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Dims,
    pub kind: Kind,
    /// Empty if no axis has labels, and otherwise one entry an axis.
    labels: SmallVec<[Labels; 2]>,
    pub data: Data,
}

impl Array {
    pub fn new(shape: &[usize], kind: Kind, data: impl Into<Data>) -> Array {
        Array { shape: Dims::from_slice(shape), kind, labels: smallvec![], data: data.into() }
    }

    pub fn scalar(x: f64) -> Array {
        Array::new(&[], Kind::Number, Data::One(x))
    }

    pub fn boolean(x: bool) -> Array {
        Array::new(&[], Kind::Boolean, Data::One(x.into()))
    }

    pub fn vector(numbers: Vec<f64>) -> Array {
        Array::new(&[numbers.len()], Kind::Number, numbers)
    }

    /// The numbers 1 to `len`.
    pub fn positions(len: usize) -> Array {
        Array::vector((1..=len).map(|i| i as f64).collect())
    }

    pub fn filled(shape: &[usize], x: f64) -> Result<Array, Diagnostic> {
        Ok(Array::new(shape, Kind::Number, vec![x; checked_size(shape)?]))
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn known(&self) -> Option<&[f64]> {
        self.data.known()
    }

    /// Whether every element is known to have the bits of `x`.
    pub fn is_all(&self, x: f64) -> bool {
        self.known().is_some_and(|numbers| numbers.iter().all(|y| y.to_bits() == x.to_bits()))
    }

    pub fn labels(&self, axis: usize) -> Labels {
        self.labels.get(axis).cloned().flatten()
    }

    pub fn has_labels(&self) -> bool {
        !self.labels.is_empty()
    }

    pub fn all_labels(&self) -> impl Iterator<Item = Labels> + '_ {
        (0..self.rank()).map(|axis| self.labels(axis))
    }

    /// Takes one entry an axis.
    pub fn labelled(mut self, labels: impl IntoIterator<Item = Labels>) -> Array {
        self.labels = labels.into_iter().collect();
        if self.labels.iter().all(Option::is_none) {
            self.labels.clear();
        }
        self
    }

    /// The same numbers in another shape, without labels.
    pub fn reshaped(&self, shape: &[usize]) -> Array {
        Array::new(shape, self.kind, self.data.clone())
    }

    pub fn of_kind(self, kind: Kind) -> Array {
        Array { kind, ..self }
    }

    pub fn with_data(&self, data: impl Into<Data>) -> Array {
        Array { shape: self.shape.clone(), kind: self.kind, labels: self.labels.clone(), data: data.into() }
    }

    /// Whether the two differ at most in their numbers.
    pub fn is_like(&self, other: &Array) -> bool {
        self.shape == other.shape && self.kind == other.kind && self.labels == other.labels
    }

    /// One row's shape, kind and labels, with this data.
    pub fn row_with(&self, data: impl Into<Data>) -> Array {
        Array::new(&self.shape[1..], self.kind, data).labelled(self.all_labels().skip(1))
    }

    /// `rows` arrays like this one, stacked, with this data.
    pub fn stacked_with(&self, rows: usize, data: impl Into<Data>) -> Array {
        let shape: Dims = std::iter::once(rows).chain(self.shape.iter().copied()).collect();
        Array::new(&shape, self.kind, data).labelled(std::iter::once(None).chain(self.all_labels()))
    }

    /// The numbers, to change in place; they are copied if shared. `None` if they are unknown.
    pub fn numbers_mut(&mut self) -> Option<&mut Vec<f64>> {
        if let Data::One(x) = self.data {
            self.data = Data::Many(Arc::new(vec![x]));
        }
        if let Data::Many(numbers) = &mut self.data { Some(Arc::make_mut(numbers)) } else { None }
    }

    /// What the elements of a row are called, once a column of this name is spread over a column for each.
    pub fn spread_names(&self, name: &str) -> Vec<String> {
        let mut names = vec![name.to_owned()];
        for axis in 1..self.rank() {
            let label =
                |i: usize| self.labels(axis).map_or_else(|| (i + 1).to_string(), |labels| labels[i].to_string());
            let joined = |name: &str, i| if name.is_empty() { label(i) } else { format!("{name}_{}", label(i)) };
            names = names.iter().flat_map(|name| (0..self.shape[axis]).map(|i| joined(name, i))).collect();
        }
        names
    }

    pub fn describe(&self) -> String {
        let noun = if self.kind == Kind::Boolean { "boolean" } else { "number" };
        match self.shape[..] {
            [] => format!("a {noun}"),
            [1] => format!("a vector of 1 {noun}"),
            [len] => format!("a vector of {len} {noun}s"),
            _ => format!("{} {noun}s", describe_shape(&self.shape)),
        }
    }
}

pub fn describe_shape(shape: &[usize]) -> String {
    match shape {
        [] => "one number".into(),
        [len] => format!("a vector of {len}"),
        _ => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x "),
    }
}

/// The one check that every new array's size passes.
pub fn checked_size(shape: &[usize]) -> Result<usize, Diagnostic> {
    // An empty axis does not excuse the others: a reduction over it would make them real.
    let bound = shape.iter().try_fold(1usize, |size, &len| size.checked_mul(len.max(1)));
    if bound.is_some_and(|size| size <= MAX_ELEMENTS) {
        return Ok(shape.iter().product());
    }
    Err(Diagnostic::new(format!("this array is too large: {}", describe_shape(shape)))
        .help(format!("an array holds at most {MAX_ELEMENTS} numbers")))
}

//! The values of the language, and how they print.

mod array;
pub mod display;
mod extent;
mod grid;
pub mod json;
mod pile;
mod record;
mod tree;

use std::sync::Arc;

use arcstr::ArcStr;

pub use array::{Array, Data, Kind, Labels, MAX_ELEMENTS, checked_size, describe_shape};
use extent::Measured;
pub use extent::{checked_items, checked_text};
pub use pile::Pile;
pub use record::{Form, Record};

use crate::syntax::ast::{BinaryOp, Function, FunctionKind};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    None,
    Number(f64),
    Bool(bool),
    Text(ArcStr),
    /// Of rank 0 only while its number is unknown.
    Array(Arc<Array>),
    List(Arc<List>),
    /// A record, and every other value that is a bundle of fields. See [`Form`].
    Record(Arc<Record>),
    Closure(Arc<Closure>),
    /// A position in the interpreter's table of built-ins.
    Builtin(u16),
    Operator(BinaryOp),
    Part(Part),
    Figure(Arc<crate::figures::Figure>),
    /// Only while recording: the paths that meet here disagree on what kind of value this is.
    Unsettled,
}

/// A network, layer or connection: a position in the interpreter's heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part(pub u32);

#[derive(Clone, Debug, Default)]
pub struct List {
    pub items: Vec<Value>,
    /// For a column read from a file: why it is not numbers.
    pub blame: Option<ArcStr>,
    measured: Measured,
}

#[derive(Clone, Debug)]
pub struct Closure {
    pub function: Arc<Function>,
    pub captures: Vec<Value>,
    measured: Measured,
}

impl Value {
    pub fn list(items: Vec<Value>) -> Value {
        Value::blamed_list(items, None)
    }

    pub fn blamed_list(items: Vec<Value>, blame: Option<ArcStr>) -> Value {
        Value::List(Arc::new(List { items, blame, measured: Measured::default() }))
    }

    pub fn closure(function: Arc<Function>, captures: Vec<Value>) -> Value {
        Value::Closure(Arc::new(Closure { function, captures, measured: Measured::default() }))
    }

    pub fn text(text: impl Into<ArcStr>) -> Value {
        Value::Text(text.into())
    }

    pub fn texts(texts: &[ArcStr]) -> Value {
        Value::list(texts.iter().cloned().map(Value::Text).collect())
    }

    pub fn vector(numbers: Vec<f64>) -> Value {
        Array::vector(numbers).into()
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    /// Numbers and booleans of any rank.
    pub fn as_array(&self) -> Option<Array> {
        match self {
            Value::Number(x) => Some(Array::scalar(*x)),
            Value::Bool(x) => Some(Array::boolean(*x)),
            Value::Array(array) => Some(Array::clone(array)),
            _ => None,
        }
    }

    /// One known number; a boolean counts as 0 or 1.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Value::Number(x) => Some(*x),
            Value::Bool(x) => Some(f64::from(*x)),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&ArcStr> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(list) = self { Some(&list.items) } else { None }
    }

    pub fn as_part(&self) -> Option<Part> {
        if let Value::Part(part) = self { Some(*part) } else { None }
    }

    /// The fields of a value of this form.
    pub fn as_form(&self, form: Form) -> Option<&Record> {
        match self {
            Value::Record(record) if record.form == form => Some(record),
            _ => None,
        }
    }

    pub fn form(&self) -> Option<Form> {
        if let Value::Record(record) = self { Some(record.form) } else { None }
    }

    pub fn is_function(&self) -> bool {
        matches!(self, Value::Closure(_) | Value::Builtin(_) | Value::Operator(_))
    }

    /// The number of rows of an array, list, table or set of patterns.
    pub fn rows(&self) -> Option<usize> {
        match self {
            Value::Array(array) => array.shape.first().copied(),
            Value::List(list) => Some(list.items.len()),
            Value::Record(record) if matches!(record.form, Form::Table | Form::Patterns) => {
                record.values.first().map_or(Some(0), Value::rows)
            }
            _ => None,
        }
    }

    /// Whether it has rows, even if a recording does not know how many.
    pub fn has_rows(&self) -> bool {
        self.rows().is_some()
            || matches!(self.form(), Some(Form::Table | Form::Selection | Form::Prefix | Form::Columns))
    }

    /// What it is, as a message would say it.
    pub fn describe(&self) -> String {
        match self {
            Value::None => "`none`".into(),
            Value::Number(_) => "a number".into(),
            Value::Bool(_) => "a boolean".into(),
            Value::Text(text) if text.len() <= 30 => format!("the text {text:?}"),
            Value::Text(_) => "text".into(),
            Value::Array(array) => array.describe(),
            Value::List(list) => format!("a list of {}", list.items.len()),
            Value::Record(record) => record.form.describe().into(),
            Value::Closure(closure) => match closure.function.kind {
                FunctionKind::Plain => "a function".into(),
                FunctionKind::Rule { .. } => "a rule that has not been called".into(),
                FunctionKind::Network { .. } => "a network's declaration, which has not been called".into(),
            },
            Value::Builtin(_) | Value::Operator(_) => "a function".into(),
            Value::Part(_) => "a network or a part of one".into(),
            Value::Figure(_) => "a figure".into(),
            Value::Unsettled => "a value whose kind or shape depends on the path taken".into(),
        }
    }
}

impl From<f64> for Value {
    fn from(x: f64) -> Value {
        Value::Number(x)
    }
}

impl From<usize> for Value {
    fn from(n: usize) -> Value {
        Value::Number(n as f64)
    }
}

impl From<bool> for Value {
    fn from(x: bool) -> Value {
        Value::Bool(x)
    }
}

impl From<Part> for Value {
    fn from(part: Part) -> Value {
        Value::Part(part)
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Value {
        match array.known() {
            Some(&[x]) if array.shape.is_empty() => array.kind.value(x),
            _ => Value::Array(Arc::new(array)),
        }
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Value {
        Value::Record(Arc::new(record))
    }
}

//! The pieces from which `_inward.py` builds values.

use std::hash::BuildHasher;

use arcstr::ArcStr;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use rustc_hash::FxBuildHasher;

use crate::diagnostic::Diagnostic;
use crate::value::{Array, Form, Kind, Record, Value, checked_items, checked_size, checked_text};

/// How many strings are remembered to be shared, since a column holds the same few again and again.
const REMEMBERED: usize = 1 << 10;

/// A value on its way to a script.
#[pyclass(frozen, from_py_object, module = "netrig._native")]
#[derive(Clone)]
pub struct Given(pub Value);

pub fn refusal(fault: Diagnostic) -> PyErr {
    PyValueError::new_err(fault.help.map_or(fault.message.clone(), |help| format!("{}; {help}", fault.message)))
}

fn checked(value: Value) -> PyResult<Given> {
    value.check_extent().map_err(refusal)?;
    Ok(Given(value))
}

fn text(text: &str) -> PyResult<Value> {
    checked_text(text.len()).map_err(refusal)?;
    Ok(Value::text(text))
}

/// A list of texts, in which equal ones mostly share their memory.
struct Texts {
    all: Vec<Value>,
    /// By a text's hash, where in `all` one was last stored.
    recent: Vec<usize>,
}

impl Texts {
    fn new(count: usize) -> PyResult<Texts> {
        let all = Vec::with_capacity(checked_items(count).map_err(refusal)?);
        Ok(Texts { all, recent: vec![0; REMEMBERED.min(count).next_power_of_two()] })
    }

    #[inline]
    fn push(&mut self, utf8: &[u8]) -> PyResult<()> {
        let slot = FxBuildHasher.hash_one(utf8) as usize & (self.recent.len() - 1);
        let value = match self.all.get(self.recent[slot]) {
            Some(Value::Text(seen)) if seen.as_bytes() == utf8 => Value::Text(seen.clone()),
            _ => {
                self.recent[slot] = self.all.len();
                text(str::from_utf8(utf8).map_err(|error| PyValueError::new_err(error.to_string()))?)?
            }
        };
        self.all.push(value);
        Ok(())
    }
}

fn fields(fields: Vec<(String, Given)>) -> PyResult<Record> {
    Record::table(fields.into_iter().map(|(name, value)| (name.into(), value.0)).collect()).map_err(refusal)
}

#[pymethods]
impl Given {
    #[staticmethod]
    fn none() -> Given {
        Given(Value::None)
    }

    #[staticmethod]
    fn number(x: f64) -> Given {
        Given(x.into())
    }

    #[staticmethod]
    fn boolean(x: bool) -> Given {
        Given(x.into())
    }

    #[staticmethod]
    fn text(x: &str) -> PyResult<Given> {
        text(x).map(Given)
    }

    /// Refuses a shape before any memory is spent on it.
    #[staticmethod]
    fn check_shape(shape: Vec<usize>) -> PyResult<()> {
        checked_size(&shape).map(drop).map_err(refusal)
    }

    /// From a flat buffer.
    #[staticmethod]
    fn array(buffer: &Bound<'_, PyAny>, shape: Vec<usize>, boolean: bool) -> PyResult<Given> {
        let size = checked_size(&shape).map_err(refusal)?;
        let mut numbers = vec![0.0; size];
        if size > 0 {
            PyBuffer::get(buffer)?.copy_to_slice(buffer.py(), &mut numbers)?;
        }
        Ok(Given(Array::new(&shape, if boolean { Kind::Boolean } else { Kind::Number }, numbers).into()))
    }

    /// Takes one entry an axis.
    fn labelled(&self, labels: Vec<Option<Vec<String>>>) -> PyResult<Given> {
        let refuse = |message: String| Err(PyValueError::new_err(message));
        let Some(array) = self.0.as_array() else {
            return refuse(format!("only numbers and booleans can have labels, and this is {}", self.0.describe()));
        };
        let fits =
            |(names, len): (&Option<Vec<String>>, &usize)| names.as_ref().is_none_or(|names| names.len() == *len);
        if labels.len() != array.rank() || !labels.iter().zip(&array.shape).all(fits) {
            return refuse(format!("these labels do not fit {}", array.describe()));
        }
        let labels = labels.into_iter().map(|names| Some(names?.into_iter().map(ArcStr::from).collect()));
        Ok(Given(array.labelled(labels).into()))
    }

    /// A list of so many texts; `None` if any item is something else.
    #[staticmethod]
    fn texts(items: &Bound<'_, PyAny>, count: usize) -> PyResult<Option<Given>> {
        let mut texts = Texts::new(count)?;
        for item in items.try_iter()? {
            let Ok(string) = item?.cast_into::<PyString>() else { return Ok(None) };
            texts.push(string.to_str()?.as_bytes())?;
        }
        Ok(Some(Given(Value::list(texts.all))))
    }

    /// A list of texts, from their UTF-8 laid end to end and the offsets between them.
    #[staticmethod]
    fn packed(py: Python<'_>, bytes: &[u8], offsets: PyBuffer<i64>) -> PyResult<Given> {
        let mut texts = Texts::new(offsets.item_count() - 1)?;
        for &[start, end] in offsets.to_vec(py)?.array_windows() {
            let own = bytes.get(start as usize..end as usize);
            texts.push(own.ok_or_else(|| PyValueError::new_err("an offset lies outside the text"))?)?;
        }
        Ok(Given(Value::list(texts.all)))
    }

    /// The items of this list at these positions, which start at 0.
    fn take(&self, py: Python<'_>, positions: PyBuffer<i32>) -> PyResult<Given> {
        let (levels, positions) = (self.0.as_list().unwrap_or_default(), positions.to_vec(py)?);
        checked_items(positions.len()).map_err(refusal)?;
        if positions.iter().any(|&position| position as usize >= levels.len()) {
            return Err(PyValueError::new_err("a category's code is out of range"));
        }
        Ok(Given(Value::list(positions.iter().map(|&position| levels[position as usize].clone()).collect())))
    }

    #[staticmethod]
    fn stack(items: Vec<Given>) -> PyResult<Given> {
        checked(Value::stack(items.into_iter().map(|item| item.0).collect()).map_err(refusal)?)
    }

    #[staticmethod]
    fn record(named: Vec<(String, Given)>) -> PyResult<Given> {
        let Record { names, values, .. } = fields(named)?;
        checked(Record::named(Form::Plain, names, values).into())
    }

    /// The columns have equal numbers of rows.
    #[staticmethod]
    fn table(columns: Vec<(String, Given)>) -> PyResult<Given> {
        checked(fields(columns)?.into())
    }
}

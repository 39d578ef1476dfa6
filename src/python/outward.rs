//! Values as Python's. `_outward.py` makes NumPy's and pandas' objects from the pieces.

use std::io::Write;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};
use rustc_hash::FxHashMap;

use super::inward::refusal;
use crate::eval::Interpreter;
use crate::figures::{self, Screen};
use crate::session::with_stack;
use crate::value::{Array, Form, Kind, Record, Value, display};

/// A column with more distinct texts than this holds identifiers, which are not worth looking up.
const MAX_LEVELS: usize = 1 << 14;

type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// A figure, which a notebook shows inline. `str` draws it as text.
#[pyclass(frozen, module = "netrig")]
pub struct Figure(pub Arc<figures::Figure>);

#[pymethods]
impl Figure {
    /// The text of an SVG file.
    fn svg(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_svg())
    }

    /// The bytes of a PNG file.
    fn png<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.to_png()).map_err(refusal)?))
    }

    fn _repr_svg_(&self, py: Python<'_>) -> String {
        self.svg(py)
    }

    fn __repr__(&self) -> String {
        self.0.to_text(Screen::default()).trim_end().into()
    }
}

/// Imported at first use: NumPy and pandas take far longer to load than netrig does.
fn builders(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("netrig._outward")
}

pub fn convert<'py>(py: Python<'py>, it: &Interpreter, value: &Value) -> Object<'py> {
    match value {
        Value::None => Ok(py.None().into_bound(py)),
        Value::Number(x) => x.into_bound_py_any(py),
        Value::Bool(x) => x.into_bound_py_any(py),
        Value::Text(text) => text.as_str().into_bound_py_any(py),
        Value::Array(array) => {
            let labels = array.all_labels().map(|names| Some(names?.iter().map(ToString::to_string).collect()));
            let labels: Vec<Option<Vec<String>>> = labels.collect();
            builders(py)?.call_method1("labelled", (numbers(py, array)?, labels))
        }
        Value::List(list) => items(py, it, &list.items),
        Value::Figure(figure) => Figure(figure.clone()).into_bound_py_any(py),
        Value::Record(record) if record.form == Form::Table => table(py, it, record),
        Value::Record(record) if matches!(record.form, Form::Plain | Form::Patterns) => {
            let fields = PyDict::new(py);
            record.fields().try_for_each(|(name, value)| fields.set_item(name.as_str(), convert(py, it, value)?))?;
            Ok(fields.into_any())
        }
        // A network's summary evaluates its options.
        Value::Part(_) => opaque(py, value, py.detach(|| with_stack(|| it.show(value)))),
        _ => opaque(py, value, display::block(value)),
    }
}

fn opaque<'py>(py: Python<'py>, value: &Value, text: String) -> Object<'py> {
    py.import("netrig._values")?.call_method1("Opaque", (value.describe(), text))
}

fn items<'py>(py: Python<'py>, it: &Interpreter, items: &[Value]) -> Object<'py> {
    let items = items.iter().map(|item| py.check_signals().and_then(|()| convert(py, it, item)));
    Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
}

/// A flat NumPy array of its own, which Python is free to change.
fn copied<'py, T: pyo3::buffer::Element>(py: Python<'py>, elements: &[T], dtype: &str) -> Object<'py> {
    let array = py.import("numpy")?.call_method1("empty", (elements.len(), dtype))?;
    if !elements.is_empty() {
        PyBuffer::get(&array)?.copy_from_slice(py, elements)?;
    }
    Ok(array)
}

fn numbers<'py>(py: Python<'py>, array: &Array) -> Object<'py> {
    let known = array.known().unwrap_or_default();
    let flat = match array.kind {
        Kind::Number => copied(py, known, "float64")?,
        Kind::Boolean => {
            let flags: Vec<u8> = known.iter().map(|x| u8::from(*x != 0.0)).collect();
            copied(py, &flags, "uint8")?.call_method1("view", ("bool",))?
        }
    };
    flat.call_method1("reshape", (array.shape.to_vec(),))
}

fn table<'py>(py: Python<'py>, it: &Interpreter, table: &Record) -> Object<'py> {
    let builders = builders(py)?;
    let mut columns = vec![];
    for (name, column) in table.fields() {
        match column {
            Value::Array(array) if array.rank() <= 2 => {
                let spread = builders.call_method1("spread", (numbers(py, array)?,))?;
                for (name, column) in array.spread_names(name).into_iter().zip(spread.try_iter()?) {
                    columns.push((name, column?));
                }
            }
            Value::List(list) if list.items.iter().all(|cell| cell.is_none() || cell.as_text().is_some()) => {
                let cells = list.items.iter().map(|cell| cell.as_text().map_or("", |text| text.as_str()));
                let in_arrow = builders.call_method0("text_is_arrow")?.is_truthy()?;
                columns.push((name.to_string(), if in_arrow { packed(py, cells)? } else { coded(py, cells)? }));
            }
            _ => {
                let cells: Vec<Value> = (0..column.rows().unwrap_or(0)).map(|row| column.row(row)).collect();
                columns.push((name.to_string(), builders.call_method1("cells", (items(py, it, &cells)?,))?));
            }
        }
    }
    // Spreading out a column of vectors can repeat a name.
    Record::table(columns.iter().map(|(name, _)| (name.into(), Value::None)).collect()).map_err(refusal)?;
    builders.call_method1("table", (columns,))
}

/// A column of text for Arrow: its UTF-8 laid end to end, and the offsets between the cells.
fn packed<'py, 'a>(py: Python<'py>, cells: impl ExactSizeIterator<Item = &'a str> + Clone) -> Object<'py> {
    let mut offsets = Vec::with_capacity(cells.len() + 1);
    let mut end = 0;
    offsets.push(end);
    offsets.extend(cells.clone().map(|cell| {
        end += cell.len() as i64;
        end
    }));
    let bytes = PyBytes::new_with(py, end as usize, |mut room| {
        Ok(cells.into_iter().try_for_each(|cell| room.write_all(cell.as_bytes()))?)
    })?;
    builders(py)?.call_method1("packed_texts", (bytes, copied(py, &offsets, "int64")?))
}

/// A column of text for NumPy: some texts, and each cell's position among them, or -1 where it is missing.
fn coded<'py, 'a>(py: Python<'py>, cells: impl Iterator<Item = &'a str>) -> Object<'py> {
    let mut levels = vec![];
    let mut known: FxHashMap<&str, i64> = [("", -1)].into_iter().collect();
    let code = |text: &'a str| {
        let mut add = || {
            levels.push(text);
            levels.len() as i64 - 1
        };
        if known.len() < MAX_LEVELS || text.is_empty() { *known.entry(text).or_insert_with(add) } else { add() }
    };
    let codes: Vec<i64> = cells.map(code).collect();
    builders(py)?.call_method1("coded_texts", (levels, copied(py, &codes, "int64")?))
}

//! Values as JSON.

use serde_json::Value as Json;

use super::{Form, Kind, Value};
use crate::diagnostic::Diagnostic;

/// Arrays are nested lists and tables are lists of rows. Infinities are `"inf"` and `"-inf"`; NaN is `null`.
pub fn to_json(value: &Value) -> Result<Json, Diagnostic> {
    Ok(match value {
        Value::None => Json::Null,
        Value::Number(x) => number(*x),
        Value::Bool(x) => Json::Bool(*x),
        Value::Text(text) => text.as_str().into(),
        Value::Array(array) if let Some(numbers) = array.known() => nested(&array.shape, array.kind, numbers),
        Value::List(list) => Json::Array(list.items.iter().map(to_json).collect::<Result<_, _>>()?),
        Value::Record(table) if table.form == Form::Table => {
            let mut rows = vec![serde_json::Map::new(); value.rows().unwrap_or(0)];
            for (name, column) in table.fields() {
                if let Json::Array(cells) = to_json(column)? {
                    for (row, cell) in rows.iter_mut().zip(cells) {
                        row.insert(name.to_string(), cell);
                    }
                }
            }
            rows.into_iter().map(Json::Object).collect()
        }
        Value::Record(record) if matches!(record.form, Form::Plain | Form::Patterns | Form::Distribution) => {
            let fields = record.fields().map(|(name, value)| Ok((name.to_string(), to_json(value)?)));
            Json::Object(fields.collect::<Result<_, Diagnostic>>()?)
        }
        Value::Record(semiring) if semiring.form == Form::Semiring => to_json(&semiring.values[0])?,
        _ => return Err(Diagnostic::new(format!("{} cannot be written as JSON", value.describe()))),
    })
}

fn number(x: f64) -> Json {
    if x.is_infinite() {
        if x > 0.0 { "inf" } else { "-inf" }.into()
    } else if x.fract() == 0.0 && x.abs() < 1e15 {
        (x as i64).into()
    } else {
        x.into()
    }
}

fn nested(shape: &[usize], kind: Kind, numbers: &[f64]) -> Json {
    match (shape, kind) {
        ([], Kind::Number) => number(numbers[0]),
        ([], Kind::Boolean) => Json::Bool(numbers[0] != 0.0),
        ([rows, rest @ ..], _) => {
            let size: usize = rest.iter().product();
            (0..*rows).map(|i| nested(rest, kind, &numbers[i * size..(i + 1) * size])).collect()
        }
    }
}

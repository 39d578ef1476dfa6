//! Rows of a JSON table, in the layouts that R, pandas and jsPsych write.

use std::path::Path;

use csv::StringRecord;
use serde_json::{Map, Value};

use super::read::{Held, MAX_CELLS, too_large};
use super::{Result, cells, disk};

/// Row 0 holds the names.
pub(super) fn rows(path: &Path, mark: char) -> Result<Held> {
    let json = disk::read_json(path)?;
    let records = records(json).map_err(|why| {
        disk::unreadable(path, why).help(r#"a table is a list of rows, [{"rt": 0.5}], or of columns, {"rt": [0.5]}"#)
    })?;
    let mut names = Map::new();
    for name in records.iter().flat_map(Map::keys) {
        if !names.contains_key(name) {
            names.insert(name.clone(), Value::Null);
        }
    }
    if names.len() * records.len() > MAX_CELLS {
        return Err(too_large(path));
    }
    let header: StringRecord = names.keys().map(|name| cells::guard(name, cells::is_fragile(name))).collect();
    let has_label = |name| {
        records.iter().any(|record| record.get(name).and_then(Value::as_str).is_some_and(|text| !is_number(text)))
    };
    let columns: Vec<(&String, bool)> = names.keys().map(|name| (name, has_label(name))).collect();
    let row = |record: Record| columns.iter().map(|(name, labels)| spell(record.get(*name), *labels, mark)).collect();
    let body = records.into_iter().map(row);
    Ok(Held { rows: (0..).zip(std::iter::once(header).chain(body)).collect(), source: path.display().to_string() })
}

type Record = Map<String, Value>;

fn records(json: Value) -> std::result::Result<Vec<Record>, String> {
    let mut fields = match json {
        Value::Array(rows) => {
            let record = |(row, number)| match row {
                Value::Object(record) => Ok(record),
                _ => Err(format!("row {number} is not an object")),
            };
            return rows.into_iter().zip(1..).map(record).collect();
        }
        Value::Object(fields) => fields,
        _ => return Err("it does not hold a table".into()),
    };
    if let (Some(Value::Array(names)), Some(Value::Array(rows))) = (fields.get("columns"), fields.get("data")) {
        let names = || names.iter().map(|name| name.as_str().map_or_else(|| name.to_string(), String::from));
        let record = |(row, number): (&Value, usize)| match row.as_array() {
            Some(row) if row.len() == names().len() => Ok(names().zip(row.iter().cloned()).collect()),
            _ => Err(format!("row {number} does not have one value for each column")),
        };
        return rows.iter().zip(1..).map(record).collect();
    }
    let mut wrapped = fields.values_mut().filter(|field| field.get(0).is_some_and(Value::is_object));
    if let (Some(rows), None) = (wrapped.next(), wrapped.next()) {
        return records(rows.take());
    }
    let mut rows: Vec<Record> = Vec::new();
    let mut index: Option<Vec<String>> = None;
    for (position, (name, column)) in fields.into_iter().enumerate() {
        let column: Vec<Value> = match column {
            Value::Array(column) => column,
            Value::Object(mut column) => {
                let index = index.get_or_insert_with(|| column.keys().cloned().collect());
                let cells = index.iter().map(|key| column.get_mut(key).map(Value::take));
                let cells = cells.collect::<Option<Vec<_>>>().filter(|cells| cells.len() == column.len());
                cells.ok_or_else(|| format!("column `{name}` has other rows than the first column"))?
            }
            _ => return Err(format!("`{name}` is not a column of values")),
        };
        if position == 0 {
            rows.resize(column.len(), Record::new());
        } else if column.len() != rows.len() {
            return Err(format!("column `{name}` has {} values, but the first has {}", column.len(), rows.len()));
        }
        for (row, cell) in rows.iter_mut().zip(column) {
            row.insert(name.clone(), cell);
        }
    }
    Ok(rows)
}

/// JSON has no infinities and no NA, so programs write them as strings.
fn is_number(text: &str) -> bool {
    matches!(text, "inf" | "-inf" | "Inf" | "-Inf" | "NA" | "NaN")
}

/// Among `labels`, every string is one.
fn spell(cell: Option<&Value>, labels: bool, mark: char) -> String {
    match cell {
        // Not empty, so that a row with nothing else is still a row.
        None | Some(Value::Null) => cells::NULL.into(),
        Some(Value::String(text)) if is_number(text) && !labels => text.clone(),
        Some(Value::String(text)) => cells::guard(text, cells::is_fragile(text) || cells::is_value(text)).into(),
        Some(Value::Number(number)) if number.is_f64() => cells::spell(number.as_f64().unwrap_or(f64::NAN), mark),
        Some(other) => other.to_string(),
    }
}

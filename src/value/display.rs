//! Values as text for people.

use unicode_width::UnicodeWidthStr;

use super::{Array, Form, Record, Value};

/// The significant digits that a number is shown with.
const DIGITS: usize = 6;

pub fn number(x: f64) -> String {
    if x == 0.0 {
        return "0".into();
    }
    if !x.is_finite() || x.fract() == 0.0 && x.abs() < 1e15 {
        return x.to_string();
    }
    let rounded: f64 = format!("{x:.*e}", DIGITS - 1).parse().unwrap_or(x);
    if (1e-5..1e15).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// A value on as many lines as it needs: what `print` writes.
pub fn block(value: &Value) -> String {
    match value {
        Value::Text(text) => text.to_string(),
        Value::Array(array) if array.size() > 0 && (array.rank() == 2 || array.rank() == 1 && array.has_labels()) => {
            matrix(array)
        }
        Value::Record(record) if record.form == Form::Table => table(record, value.rows().unwrap_or(0)),
        Value::Record(record) if record.form == Form::Patterns => patterns(record),
        _ => line(value, None),
    }
}

/// A value on one line, with text in quotes, and numbers to so many decimals if that is given.
pub fn line(value: &Value, decimals: Option<u8>) -> String {
    let join = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
    let fields = |record: &Record, skip| {
        join(&mut record.fields().skip(skip).map(|(name, value)| format!("{name}: {}", line(value, decimals))))
    };
    match value {
        Value::None => "none".into(),
        Value::Number(x) => decimals.map_or_else(|| number(*x), |decimals| format!("{x:.*}", decimals.into())),
        Value::Bool(x) => x.to_string(),
        Value::Text(text) => format!("{text:?}"),
        Value::Array(_) | Value::List(_) => {
            format!("[{}]", join(&mut (0..value.rows().unwrap_or(0)).map(|i| line(&value.row(i), decimals))))
        }
        Value::Record(record) => match record.form {
            Form::Plain if record.values.is_empty() => "{}".into(),
            Form::Plain => format!("{{ {} }}", fields(record, 0)),
            Form::Table => format!("table({{ {} }})", fields(record, 0)),
            Form::Semiring => block(&record.values[0]),
            Form::Distribution => format!("{}({})", block(&record.values[0]), fields(record, 1)),
            Form::Rule => format!("{}({})", line(&record.values[0], None), fields(record, 1)),
            _ => format!("<{}>", value.describe()),
        },
        Value::Closure(closure) => closure.function.name.as_ref().map_or("<a function>".into(), |n| n.text.to_string()),
        Value::Operator(op) => op.symbol().into(),
        _ => format!("<{}>", value.describe()),
    }
}

/// As [`line`], but text stands bare.
pub fn cell(value: &Value, decimals: Option<u8>) -> String {
    value.as_text().map_or_else(|| line(value, decimals), ToString::to_string)
}

impl Value {
    /// Row `i`, from 0, of a known array or a list.
    pub fn row(&self, i: usize) -> Value {
        match self {
            Value::Array(array) if let Some(numbers) = array.known() => {
                match array.shape[1..].iter().product::<usize>() {
                    _ if array.rank() == 1 => array.kind.value(numbers[i]),
                    size => array.row_with(numbers[i * size..(i + 1) * size].to_vec()).into(),
                }
            }
            Value::List(list) => list.items[i].clone(),
            _ => Value::Unsettled,
        }
    }
}

/// One column of aligned output.
struct Column {
    cells: Vec<String>,
    left: bool,
}

fn align(columns: &[Column]) -> String {
    let widths: Vec<usize> = columns.iter().map(|c| c.cells.iter().map(|s| s.width()).max().unwrap_or(0)).collect();
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let lines = (0..rows).map(|row| {
        let cells = columns.iter().zip(&widths).map(|(column, width)| {
            let (text, gap) = (&column.cells[row], " ".repeat(width - column.cells[row].width()));
            if column.left { format!("{text}{gap}") } else { format!("{gap}{text}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_string()
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn matrix(array: &Array) -> String {
    let numbers = array.known().unwrap_or_default();
    let width = array.shape[array.rank() - 1];
    let header = array.labels(array.rank() - 1);
    let mut columns = vec![];
    if let (2, Some(names)) = (array.rank(), array.labels(0)) {
        let corner = header.iter().map(|_| String::new());
        columns.push(Column { cells: corner.chain(names.iter().map(ToString::to_string)).collect(), left: true });
    }
    columns.extend((0..width).map(|j| {
        let cells = numbers.iter().skip(j).step_by(width).map(|x| line(&array.kind.value(*x), None));
        Column { cells: header.iter().map(|names| names[j].to_string()).chain(cells).collect(), left: false }
    }));
    align(&columns)
}

fn table(table: &Record, rows: usize) -> String {
    let columns = table.fields().map(|(name, column)| Column {
        cells: std::iter::once(name.to_string()).chain((0..rows).map(|i| cell(&column.row(i), None))).collect(),
        left: !matches!(column, Value::Array(array) if array.rank() == 1),
    });
    align(&columns.collect::<Vec<_>>())
}

fn patterns(patterns: &Record) -> String {
    let sides = patterns.fields().take(2).filter(|(_, side)| !side.is_none());
    sides.map(|(name, side)| format!("{name}\n{}", block(side))).collect::<Vec<_>>().join("\n")
}

//! Values as text for people.

use unicode_width::UnicodeWidthStr;

use super::grid::Grid;
pub use super::grid::{Room, cut};
use super::{Array, Form, Record, Value, describe_shape};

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
    fitted(value, Room::UNLIMITED)
}

/// As [`block`], but cut to the room, with a last line that gives the full size of what was cut.
pub fn fitted(value: &Value, room: Room) -> String {
    match value {
        Value::Text(text) => text.to_string(),
        Value::Array(array) if array.size() > 0 && array.rank() > 2 => slices(array, room),
        Value::Array(array) if array.size() > 0 && (array.rank() == 2 || array.rank() == 1 && array.has_labels()) => {
            matrix(array, room)
        }
        Value::Record(record) if record.form == Form::Table => table(record, value.rows().unwrap_or(0), room),
        Value::Record(record) if record.form == Form::Patterns => patterns(record, room),
        _ if room == Room::UNLIMITED => line(value, None),
        Value::Array(_) | Value::List(_) => sequence(value, room),
        Value::Record(record) if record.form == Form::Plain => fields(value, record, room),
        _ => brief(value, room.columns),
    }
}

/// A value on one line, with text in quotes, and numbers to so many decimals if that is given.
pub fn line(value: &Value, decimals: Option<u8>) -> String {
    line_start(value, decimals, usize::MAX)
}

/// As [`line`], in at most so many columns.
pub fn brief(value: &Value, columns: usize) -> String {
    cut(line_start(value, None, columns.saturating_mul(char::MAX_LEN_UTF8)), columns)
}

/// Once a list has more than `enough` bytes, its further items are not even formatted.
fn line_start(value: &Value, decimals: Option<u8>, enough: usize) -> String {
    let join = |items: &mut dyn Iterator<Item = String>| {
        let mut length = 0;
        let items = items.take_while(|item| {
            let wanted = length <= enough;
            length += item.len() + 2;
            wanted
        });
        items.collect::<Vec<_>>().join(", ")
    };
    let inner = |value: &Value| line_start(value, decimals, enough);
    let fields = |record: &Record, skip| {
        join(&mut record.fields().skip(skip).map(|(name, value)| format!("{name}: {}", inner(value))))
    };
    match value {
        Value::None => "none".into(),
        Value::Number(x) => decimals.map_or_else(|| number(*x), |decimals| format!("{x:.*}", decimals.into())),
        Value::Bool(x) => x.to_string(),
        Value::Text(text) => format!("{text:?}"),
        Value::Array(_) | Value::List(_) => {
            format!("[{}]", join(&mut (0..value.rows().unwrap_or(0)).map(|i| inner(&value.row(i)))))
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

fn matrix(array: &Array, room: Room) -> String {
    let (numbers, width) = (array.known().unwrap_or_default(), array.shape[array.rank() - 1]);
    let (rows, header) = (numbers.len() / width, array.labels(array.rank() - 1));
    let mut grid = Grid::new(rows, room);
    if let (2, Some(names)) = (array.rank(), array.labels(0)) {
        grid.add(header.as_ref().map(|_| ""), false, |i| names[i].to_string());
    }
    for j in 0..width {
        let title = header.as_ref().map(|names| names[j].as_str());
        grid.add(title, true, |i| line(&array.kind.value(numbers[i * width + j]), None));
    }
    grid.finish(|| format!("{} in all", describe_shape(&array.shape)))
}

fn table(table: &Record, rows: usize, room: Room) -> String {
    let mut grid = Grid::new(rows, room);
    // One column of vectors must leave room for the others.
    let widest = if table.values.len() > 1 { room.columns / 2 } else { room.columns };
    for (name, column) in table.fields() {
        grid.add(Some(name), matches!(column, Value::Array(array) if array.rank() == 1), |i| match column.row(i) {
            Value::Text(text) => cut(text.to_string(), widest),
            other => brief(&other, widest),
        });
    }
    let shown = grid.columns();
    grid.finish(|| match &table.names[shown..] {
        [] => format!("{rows} rows in all"),
        hidden => format!("{rows} rows in all; more columns: {}", hidden.join(", ")),
    })
}

fn patterns(patterns: &Record, room: Room) -> String {
    let sides = patterns.fields().take(2).filter(|(_, side)| !side.is_none());
    sides.map(|(name, side)| format!("{name}\n{}", fitted(side, room))).collect::<Vec<_>>().join("\n")
}

/// An array of three axes or more, one matrix after another.
fn slices(array: &Array, room: Room) -> String {
    let (outer, inner) = array.shape.split_at(array.rank() - 2);
    let count: usize = outer.iter().product();
    let shown = count.min(room.rows / (inner[0] + 2)).max(1);
    let numbers = array.known().unwrap_or_default().chunks(inner[0] * inner[1]);
    let slice = |(k, numbers): (usize, &[f64])| {
        let place = (0..outer.len()).map(|axis| {
            let i = k / outer[axis + 1..].iter().product::<usize>() % outer[axis];
            array.labels(axis).map_or_else(|| (i + 1).to_string(), |names| format!("{:?}", names[i]))
        });
        let slice = Array::new(inner, array.kind, numbers.to_vec()).labelled(array.all_labels().skip(outer.len()));
        format!("[{}, :, :]\n{}", place.collect::<Vec<_>>().join(", "), matrix(&slice, room))
    };
    let rest = (shown < count).then(|| format!("({} in all)", describe_shape(&array.shape)));
    numbers.take(shown).enumerate().map(slice).chain(rest).collect::<Vec<_>>().join("\n")
}

/// A vector or list: all of it if a few lines hold it, and otherwise both of its ends.
fn sequence(value: &Value, room: Room) -> String {
    let count = value.rows().unwrap_or(0);
    let item = |i| brief(&value.row(i), room.columns.saturating_sub(2));
    let mut lines: Vec<String> = vec![];
    for i in 0..count {
        let item = item(i);
        match lines.last_mut() {
            Some(line) if line.width() + item.width() + 4 <= room.columns => *line += &format!(", {item}"),
            _ => lines.push(item),
        }
        if lines.len() > room.rows / 2 {
            break;
        }
    }
    if lines.len() <= room.rows / 2 || count < 3 {
        return format!("[{}]", lines.join(",\n "));
    }
    let (mut tail, mut width) = (vec![item(count - 1)], item(count - 1).width() + 2);
    for item in (count / 2 + 1..count - 1).rev().map(item) {
        width += item.width() + 2;
        if width > room.columns {
            break;
        }
        tail.insert(0, item);
    }
    format!("[{},\n …\n {}]\n({count} in all)", lines[0], tail.join(", "))
}

/// A record that is too long for a line gets a line a field.
fn fields(value: &Value, record: &Record, room: Room) -> String {
    let whole = brief(value, room.columns.saturating_add(1));
    if whole.width() <= room.columns {
        return whole;
    }
    let field = |(name, value): (&arcstr::ArcStr, &Value)| {
        cut(format!("  {name}: {}", brief(value, room.columns)), room.columns)
    };
    let rest = (record.values.len() > room.rows).then(|| format!("  … ({} in all)", record.values.len()));
    format!("{{\n{}\n}}", record.fields().take(room.rows).map(field).chain(rest).collect::<Vec<_>>().join("\n"))
}

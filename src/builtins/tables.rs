//! Tables, records and patterns.

use arcstr::ArcStr;
use rustc_hash::FxHashMap;

use crate::eval::{Args, Builtin, Groups, Interpreter, Res};
use crate::value::{Form, Value};

/// A known value, in a form that hashes.
#[derive(PartialEq, Eq, Hash)]
pub enum Key {
    Number(u64),
    Text(ArcStr),
    Many(Vec<Key>),
    /// A function or a part, by what tells it from others.
    Other(&'static str, usize),
}

impl Key {
    pub fn of(value: &Value) -> Key {
        match value {
            Value::Number(x) => Key::Number(number_key(*x)),
            Value::Bool(x) => Key::Number(number_key(f64::from(*x))),
            Value::Text(text) => Key::Text(text.clone()),
            Value::Array(array) => {
                Key::Many(array.known().into_iter().flatten().map(|x| Key::Number(number_key(*x))).collect())
            }
            Value::List(_) | Value::Record(_) => {
                Key::Many(value.children().into_iter().flatten().map(Key::of).collect())
            }
            // As for `==`, it does not count where a value is kept: one from a checkpoint is a copy.
            Value::Closure(closure) => {
                let code = Key::Other("closure", std::sync::Arc::as_ptr(&closure.function) as usize);
                Key::Many(std::iter::once(code).chain(closure.captures.iter().map(Key::of)).collect())
            }
            Value::Builtin(index) => Key::Other("built-in", (*index).into()),
            Value::Operator(op) => Key::Other(op.symbol(), 0),
            Value::Part(part) => Key::Other("part", part.0 as usize),
            Value::None | Value::Unsettled => Key::Other("none", 0),
            Value::Figure(figure) => Key::Many(vec![Key::Other("figure", 0), Key::Text(figure.identity().into())]),
        }
    }
}

/// All NaNs are one key, and so are both zeros. The bits are turned so that a hash sees those that differ.
fn number_key(x: f64) -> u64 {
    if x.is_nan() { u64::MAX } else { (x + 0.0).to_bits().swap_bytes() }
}

/// Splits each group by one more column. Groups are numbered in order of first appearance.
fn refine<K: std::hash::Hash + Eq>(groups: &mut [u32], keys: impl Iterator<Item = K>) -> usize {
    let mut numbers = FxHashMap::default();
    for (group, key) in groups.iter_mut().zip(keys) {
        let next = numbers.len() as u32;
        *group = *numbers.entry((*group, key)).or_insert(next);
    }
    numbers.len()
}

fn summarize(it: &mut Interpreter, args: &Args) -> Res {
    it.outside_recording("it summarizes a table")?;
    let table = args.read(0, |table| it.of_form(table, Form::Table))?;
    let by = args.read(1, |by| it.texts(by))?;
    let columns =
        args.read(1, |_| by.iter().map(|name| Ok(&table.values[table.find(name)?])).collect::<Res<Vec<_>>>())?;
    let rows = args[0].rows().unwrap_or(0);
    let (mut groups, mut count) = (vec![0; rows], rows.min(1));
    for column in &columns {
        count = match column {
            Value::Array(array) if array.rank() == 1 => {
                refine(&mut groups, it.known(array)?.iter().map(|x| number_key(*x)))
            }
            Value::List(list) if list.items.iter().all(|item| item.as_text().is_some()) => {
                refine(&mut groups, list.items.iter().map(Value::as_text))
            }
            _ => refine(&mut groups, (0..rows).map(|i| Key::of(&column.row(i)))),
        };
    }
    it.summarize(table, &by, Groups::new(&groups, count), &args[2], args.span)
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "table(contents)",
        about: "A table from a record of columns, or from a list of records. A single value fills its column.",
        example: "table({ x: [1, 2], group: \"a\" })[2] # { x: 2, group: \"a\" }",
        run: |it, args| {
            args.read(0, |contents| match contents {
                Value::Record(columns) if matches!(columns.form, Form::Plain | Form::Table) => it.table(columns),
                _ if contents.as_list().is_some() || contents.rows() == Some(0) => {
                    it.table_of_rows(contents.as_list().unwrap_or_default())
                }
                _ if contents.form() == Some(Form::Columns) => it.table_of_columns(contents),
                _ => Err(it.expected("a record of columns or a list of records", contents)),
            })
        },
    },
    Builtin {
        signature: "record(names, values)",
        about: "A record with these fields.",
        example: "record([\"a\", \"b\"], [1, 2]) # { a: 1, b: 2 }",
        run: |it, args| {
            let (names, values) = (args.read(0, |names| it.texts(names))?, args.read(1, |values| it.items(values))?);
            if names.len() != values.len() {
                return crate::eval::fail(format!("there are {} names for {} values", names.len(), values.len()));
            }
            let fields = crate::value::Record::table(names.into_iter().zip(values).collect())?;
            Ok(crate::value::Record::named(Form::Plain, fields.names, fields.values).into())
        },
    },
    Builtin {
        signature: "keys(x)",
        about: "The names of a record's fields, a table's columns or a network's members. `x[name]` reads one.",
        example: "keys({ a: 1, b: 2 }) # [\"a\", \"b\"]",
        run: |it, args| match &args[0] {
            Value::Record(record) if record.form.has_fields() => Ok(Value::texts(&record.names)),
            Value::Part(part) => {
                it.part(*part).map(|_| Value::list(it.field_names(*part).into_iter().map(Value::text).collect()))
            }
            other => args.read(0, |_| Err(it.expected("a record, a table or a network", other))),
        },
    },
    Builtin {
        signature: "summarize(table, by, summary)",
        about: "Calls `summary` on each group of rows, in order of first appearance, as `sweep` runs its cells.",
        example: "summarize(table({ g: [1, 2, 1], x: [3, 4, 5] }), by: \"g\", fn(rows) => { m: mean(rows.x) }).m # [4, 4]",
        run: |it, args| summarize(it, args),
    },
    Builtin {
        signature: "pairs(inputs, targets = none)",
        about: "Patterns from matrices with one row a pattern.",
        example: "len(pairs([[0, 1], [1, 0]], [[1], [0]])) # 2",
        run: |it, args| {
            let matrix = |i| args.read(i, |x| it.ranked(x, 2));
            let (inputs, targets) = (matrix(0)?, (!args[1].is_none()).then(|| matrix(1)).transpose()?);
            it.pairs(inputs, targets)
        },
    },
];

//! Tables, patterns, figures and networks, to and from files; and missing values.

use std::path::Path;
use std::sync::Arc;

use arcstr::ArcStr;

use super::saved_networks;
use crate::checkpoint::Access;
use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Res, Subscript, fail};
use crate::files::patterns::{self, Choice, Side};
use crate::files::{self, Column, Header, ReadOptions, disk};
use crate::value::{Array, Form, Kind, Record, Value, display};

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "read_table(path, missing = none, decimal = none, header = true, sheet = none)",
        about: "Reads a .csv, .tsv, .txt, .xlsx or .json file. Empty cells and those in `missing` (by default `NA` and `NaN`) become NaN, or `\"\"` among text. `decimal` is `\".\"` or `\",\"`; `header` is the line of the names, or `false`.",
        example: "save(table({ rt: [0.5, 0.7] }), \"rt.csv\"); read_table(\"rt.csv\").rt # [0.5, 0.7]",
        run: read_table,
    },
    Builtin {
        signature: "read_patterns(path, inputs = none, targets = none, numbers = false)",
        about: "Reads patterns from a table with `input_*` and `target_*` columns, an emergent .tsv or a LENS .ex. `inputs` and `targets` choose columns, emergent's layers, or LENS's numbers of units. A side of only 0 and 1 becomes booleans, unless `numbers`.",
        example: "save(table({ input_left: [1, 0] }), \"left.csv\"); read_patterns(\"left.csv\").inputs # [\"left\"]",
        run: read_patterns,
    },
    Builtin {
        signature: "save(value, path)",
        about: "Writes a table or matrix (.csv, .tsv, .json), a figure (.svg, .png) or a network (.json), whole or not at all.",
        example: "save(table({ rt: [0.5, 0.7] }), \"times.tsv\") # none",
        run: |it, args| with_file(it, args, 1, Access::Saved, |it, path| save(it, args, path)),
    },
    Builtin {
        signature: "load(net, path)",
        about: "Puts a saved network's weights and state into a built one, and returns it. A file that does not fit changes nothing.",
        example: "network n { control gain = 1; input a: 1 }; let a = n(); a.gain = 2; save(a, \"n.json\"); load(n(), \"n.json\").gain # 2",
        run: |it, args| {
            with_file(it, args, 1, Access::Read, |it, path| saved_networks::load(it, &args[0], path))?;
            Ok(args.take(0))
        },
    },
    Builtin {
        signature: "as_number(x)",
        about: "The number that a text spells, or those of a list. Whatever is not a number becomes NaN.",
        example: "as_number([\"0.5\", \"fast\"]) # [0.5, NaN]",
        run: |it, args| {
            let number = |item: &Value| {
                item.as_text().map_or(item.as_number(), |text| files::number(text.trim())).unwrap_or(f64::NAN)
            };
            it.need_known(&args[0], "it reads a number from a value that varies")?;
            Ok(match &args[0] {
                Value::Array(array) => array.as_ref().clone().of_kind(Kind::Number).into(),
                Value::List(list) => Value::vector(list.items.iter().map(number).collect()),
                one => number(one).into(),
            })
        },
    },
    Builtin {
        signature: "is_missing(x)",
        about: "Whether each element is NaN, empty text or `none`.",
        example: "is_missing([1, 0 / 0]) # [false, true]",
        run: |it, args| args.read(0, |x| is_missing(it, x)),
    },
    Builtin {
        signature: "drop_missing(table, columns = none)",
        about: "The rows of a table that miss no value, or none in the named columns. Of a vector, its numbers.",
        example: "drop_missing(table({ rt: [0.5, 0 / 0] })).rt # [0.5]",
        run: drop_missing,
    },
];

/// Runs `body` on the file that an argument names.
fn with_file<T>(
    it: &mut Interpreter,
    args: &Args,
    position: usize,
    access: Access,
    body: impl FnOnce(&mut Interpreter, &Path) -> Res<T>,
) -> Res<T> {
    it.outside_recording("it uses a file")?;
    let written = args.read(position, |path| it.text(path))?.clone();
    it.use_file(args.span, &written, access, body)
}

/// An argument that may be `none`.
pub(super) fn optional<'a, T>(
    args: &'a Args,
    position: usize,
    read: impl FnOnce(&'a Value) -> Res<T>,
) -> Res<Option<T>> {
    args.read(position, |value| (!value.is_none()).then(|| read(value)).transpose())
}

fn read_table(it: &mut Interpreter, args: &mut Args) -> Res {
    let code =
        |code: Value| code.as_number().map_or_else(|| it.text(&code).map(ToString::to_string), |x| Ok(x.to_string()));
    let missing = optional(args, 1, |codes| match codes.rows() {
        Some(rows) => (0..rows).map(|row| code(codes.row(row))).collect(),
        None => Ok(vec![code(codes.clone())?]),
    })?;
    let options = ReadOptions {
        missing: missing.unwrap_or_else(|| ReadOptions::default().missing),
        decimal: optional(args, 2, |mark| match it.text(mark)?.parse() {
            Ok(mark @ ('.' | ',')) => Ok(mark),
            _ => fail("`decimal` is \".\" or \",\""),
        })?,
        header: args.read(3, |header| match header {
            Value::Bool(present) => Ok(if *present { Header::Find } else { Header::Absent }),
            line => Ok(Header::Line(it.count(line)? as u64)),
        })?,
        sheet: optional(args, 4, |sheet| Ok(it.text(sheet)?.to_string()))?,
    };
    let column = |column| match column {
        Column::Numbers(cells) => Value::vector(cells),
        Column::Booleans(cells) => booleans(cells.into_iter()),
        Column::Text { cells, fault } => {
            let blame = fault
                .map(|fault| arcstr::format!("{}; {}", fault.message, fault.help.unwrap_or("correct it there".into())));
            Value::blamed_list(cells.into_iter().map(Value::Text).collect(), blame)
        }
    };
    let table = with_file(it, args, 0, Access::Read, |_, path| Ok(files::read_table(path, &options)?))?;
    Ok(Record::table(table.into_iter().map(|(name, cells)| (name, column(cells))).collect())?.into())
}

fn booleans(flags: impl Iterator<Item = bool>) -> Value {
    Array::vector(flags.map(f64::from).collect()).of_kind(Kind::Boolean).into()
}

fn read_patterns(it: &mut Interpreter, args: &mut Args) -> Res {
    let choice = |value: &Value| match value {
        Value::None => Ok(Choice::Usual),
        Value::Number(_) => it.count(value).map(Choice::Width),
        _ => it.texts(value).map(Choice::Names),
    };
    let numbers = args.read(3, |numbers| it.flag(numbers))?;
    let (inputs, targets) = (args.read(1, choice)?, args.read(2, choice)?);
    let read = with_file(it, args, 0, Access::Read, |_, path| Ok(patterns::read_patterns(path, &inputs, &targets)?))?;
    let names: Option<Arc<[ArcStr]>> = read.names.map(Into::into);
    let matrix = |Side { units, width, values }| {
        let binary = !numbers && values.iter().all(|x| *x == 0.0 || *x == 1.0);
        let kind = if binary { Kind::Boolean } else { Kind::Number };
        Array::new(&[values.len() / width, width], kind, values).labelled([names.clone(), units.map(Into::into)])
    };
    it.pairs(matrix(read.input), read.target.map(matrix))
}

fn save(it: &mut Interpreter, args: &Args, path: &Path) -> Res {
    match &args[0] {
        Value::Figure(figure) => {
            let bytes = match disk::extension(path).as_str() {
                "svg" => figure.to_svg().into_bytes(),
                "png" => figure.to_png()?,
                _ => {
                    let fault = Diagnostic::new(format!("cannot save a figure as {}", path.display()));
                    return Err(fault.help("end the name with .svg or .png").into());
                }
            };
            disk::write_whole(path, |out| out.write_all(&bytes))?;
        }
        Value::Part(_) => saved_networks::save(it, &args[0], path)?,
        _ => files::write_table(&args.read(0, |value| flat_table(it, value))?, path)?,
    }
    Ok(Value::None)
}

/// A table, vector or matrix as columns of single values.
fn flat_table(it: &Interpreter, value: &Value) -> Res<files::Table> {
    let mut table = files::Table::new();
    match value {
        Value::Record(record) if record.form == Form::Table => {
            record.fields().try_for_each(|(name, column)| flatten(it, name, column, &mut table))?;
        }
        Value::Array(array) if array.rank() <= 2 => {
            table.extend(array.labels(0).map(|labels| ("row".into(), Column::text(labels.to_vec()))));
            let name = if array.rank() == 1 {
                "value"
            } else if array.labels(1).is_some() {
                ""
            } else {
                "column"
            };
            flatten(it, name, value, &mut table)?;
        }
        _ => return Err(it.expected("a table, a matrix, a figure or a network", value)),
    }
    if table.is_empty() {
        return fail("this table has no columns to save");
    }
    // Spreading out a column of vectors can repeat a name.
    Record::table(table.iter().map(|(name, _)| (name.clone(), Value::None)).collect())?;
    Ok(table)
}

fn flatten(it: &Interpreter, name: &str, column: &Value, table: &mut files::Table) -> Res<()> {
    if let Some(items) = column.as_list() {
        let number = |item: &Value| if item.is_none() { Some(f64::NAN) } else { item.as_number() };
        let text = |item: &Value| match item {
            Value::Text(text) => text.clone(),
            Value::None => ArcStr::new(),
            Value::Number(x) => x.to_string().into(),
            // Data keep all their digits; code, such as a swept semiring, goes by its name.
            _ => match crate::value::json::to_json(item) {
                Ok(json) if json.is_array() || item.form() == Some(Form::Plain) => json.to_string().into(),
                _ => display::line(item, None).into(),
            },
        };
        let numbers = items.iter().map(number).collect::<Option<_>>();
        table.push((
            name.into(),
            numbers.map_or_else(|| Column::text(items.iter().map(text).collect()), Column::Numbers),
        ));
        return Ok(());
    }
    let array = it.array(column)?;
    let names = array.spread_names(name);
    for (offset, name) in names.iter().enumerate() {
        let cells = it.known(&array)?.iter().copied().skip(offset).step_by(names.len());
        let column = match array.kind {
            Kind::Number => Column::Numbers(cells.collect()),
            Kind::Boolean => Column::Booleans(cells.map(|x| x != 0.0).collect()),
        };
        table.push((name.into(), column));
    }
    Ok(())
}

/// Whether a value is missing, or holds one that is.
fn lacks(value: &Value) -> bool {
    match value {
        Value::None => true,
        Value::Text(text) => text.is_empty(),
        Value::Number(x) => x.is_nan(),
        Value::Array(array) => array.known().is_some_and(|numbers| numbers.iter().any(|x| x.is_nan())),
        _ => false,
    }
}

fn is_missing(it: &mut Interpreter, value: &Value) -> Res {
    if value.as_array().is_some() {
        // Only NaN differs from itself, and a comparison can be recorded.
        return it.binary(crate::kernels::Binary::NotEqual, value, value);
    }
    it.need_known(value, "it looks for missing values in a list")?;
    match value {
        Value::List(list) => Ok(booleans(list.items.iter().map(lacks))),
        Value::None | Value::Text(_) => Ok(lacks(value).into()),
        _ => Err(it.expected("numbers, text or a list", value)),
    }
}

fn drop_missing(it: &mut Interpreter, args: &mut Args) -> Res {
    it.need_known(&args[0], "it drops rows that vary")?;
    let columns: Vec<&Value> = match &args[0] {
        Value::Array(_) | Value::List(_) if args[1].is_none() => vec![&args[0]],
        _ => {
            let table = args.read(0, |table| it.of_form(table, Form::Table))?;
            let named = |names| it.texts(names)?.iter().map(|name| Ok(&table.values[table.find(name)?])).collect();
            optional(args, 1, named)?.unwrap_or_else(|| table.values.iter().collect())
        }
    };
    let whole = (0..args[0].rows().unwrap_or(0)).map(|row| !columns.iter().any(|column| lacks(&column.row(row))));
    it.index(&args[0], &[Subscript::At(booleans(whole))])
}

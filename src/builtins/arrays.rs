//! Making and rearranging arrays and lists.

use rustc_hash::FxHashSet;

use super::tables::Key;
use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Res, fail};
use crate::kernels::Op;
use crate::value::{Array, Form, Kind, Labels, Value, checked_size, describe_shape};

/// The arguments from `first` on, as a shape: several lengths, or one vector of them.
fn shape_from(it: &mut Interpreter, args: &Args, first: usize) -> Res<Vec<usize>> {
    let shape: Vec<usize> = match &args.values[first..] {
        [lengths] if lengths.rows().is_some() => {
            it.items(lengths)?.iter().map(|len| args.read(first, |_| it.count(len))).collect::<Res<_>>()?
        }
        _ => (first..args.values.len()).map(|i| args.read(i, |len| it.count(len))).collect::<Res<_>>()?,
    };
    /// Printing and indexing recurse over the axes.
    const MAX_RANK: usize = 32;
    if shape.len() > MAX_RANK {
        return fail(format!("an array has at most {MAX_RANK} axes"));
    }
    checked_size(&shape)?;
    Ok(shape)
}

/// Makes an array in the shape that the arguments from `first` on give.
pub fn shaped(
    it: &mut Interpreter,
    args: &Args,
    first: usize,
    draws: bool,
    make: &dyn Fn(&mut Interpreter, &[usize]) -> Res,
) -> Res {
    if let [length] = &args.values[first..]
        && let Some(vector) = it.of_drawn_length(length, draws, &|it, length| make(it, &[length]))?
    {
        return Ok(vector);
    }
    shape_from(it, args, first).and_then(|shape| make(it, &shape))
}

fn concat(it: &mut Interpreter, parts: &[Value]) -> Res {
    let mut parts: Vec<&Value> = parts.iter().collect();
    parts.retain(|part| !matches!(part, Value::Array(array) if array.shape[..] == [0]));
    if let Some(first) = parts.first().and_then(|part| part.as_form(Form::Table)) {
        let mut columns = vec![vec![]; first.names.len()];
        for part in &parts {
            let fields = crate::eval::same_fields(&first.names, it.of_form(part, Form::Table)?)?;
            columns.iter_mut().zip(fields).for_each(|(column, field)| column.push(field.clone()));
        }
        return Ok(first.with_values(columns.iter().map(|column| concat(it, column)).collect::<Res<_>>()?).into());
    }
    if parts.iter().any(|part| part.as_list().is_some() || part.as_text().is_some()) {
        let items = parts.iter().map(|part| if part.has_rows() { it.items(part) } else { Ok(vec![(*part).clone()]) });
        return Ok(Value::list(items.collect::<Res<Vec<_>>>()?.concat()));
    }
    let arrays = parts
        .iter()
        .map(|part| it.array(part).map(|a| if a.rank() == 0 { a.reshaped(&[1]) } else { a }))
        .collect::<Res<Vec<_>>>()?;
    let Some(first) = arrays.first() else { return Ok(Value::vector(vec![])) };
    let mut row = first.row_with(vec![]);
    for array in &arrays {
        if array.shape[1..] != first.shape[1..] {
            let (a, b) = (describe_shape(&first.shape), describe_shape(&array.shape));
            return Err(Diagnostic::new(format!("the rows of {a} and {b} differ in shape"))
                .help("`append` adds one row")
                .into());
        }
        row = row.in_common_with(&array.row_with(vec![]))?;
    }
    let rows = arrays.iter().map(|array| array.shape[0]).sum();
    let names: Option<Vec<_>> = arrays.iter().map(|array| array.labels(0)).collect();
    let joined = it.join_flat(&arrays, &[rows, row.size()])?;
    let labels = std::iter::once(names.map(|names| names.concat().into())).chain(row.all_labels());
    Ok(row.stacked_with(rows, joined.data).labelled(labels).into())
}

/// Whether joining the two is the same as appending the second's few rows.
fn are_few_more_rows(rows: &Value, more: &Value) -> bool {
    const FEW: usize = 16;
    let room = rows.as_form(Form::Prefix).map_or(rows, |prefix| &prefix.values[0]);
    let alike = |(a, b): (Array, Array)| {
        a.rank() > 0 && a.shape[0] > 0 && a.shape[1..] == *b.shape.get(1..).unwrap_or_default() && a.labels(0).is_none()
    };
    let both = |test: fn(&Value) -> bool| test(rows) && test(more);
    more.rows().is_none_or(|count| (1..=FEW).contains(&count))
        && (room.as_array().zip(more.as_array()).is_some_and(alike)
            || more.as_list().is_some() && (rows.as_list().is_some() || rows.form() == Some(Form::Columns))
            || both(|value| value.form() == Some(Form::Table) && value.rows().is_some_and(|rows| rows > 0)))
}

fn order(it: &mut Interpreter, x: &Value) -> Res {
    if let Some(items) = x.as_list() {
        let texts =
            items.iter().map(|item| it.text(item)).collect::<Res<Vec<_>>>().or_else(|_| it.array(x).map(|_| vec![]))?;
        let mut positions: Vec<usize> = (0..texts.len()).collect();
        positions.sort_by_key(|i| texts[*i]);
        return Ok(Value::vector(positions.into_iter().map(|i| (i + 1) as f64).collect()));
    }
    let x = it.ranked(x, 1)?;
    it.require_numbers(&x, |_, i| {
        Diagnostic::new("NaN cannot be ordered").label(format!("its element {} is NaN", i + 1))
    })?;
    Ok(Array::new(&x.shape, Kind::Number, it.emit(Op::Order { len: x.size() }, &[&x.data])?).into())
}

fn label(it: &mut Interpreter, args: &Args) -> Res {
    let x = args.read(0, |x| it.array(x))?;
    if x.rank() == 0 || x.rank() == 1 && !args[2].is_none() {
        return fail(format!("{} has no such axis to label", x.describe()));
    }
    let mut labels: Vec<Labels> = x.all_labels().collect();
    for axis in (0..x.rank().min(2)).filter(|axis| !args[axis + 1].is_none()) {
        let names = args.read(axis + 1, |names| match it.texts(names)? {
            names if names.len() == x.shape[axis] => Ok(names),
            names => fail(format!("there are {} labels for {} positions", names.len(), x.shape[axis])),
        })?;
        labels[axis] = Some(names.into());
    }
    Ok(x.labelled(labels).into())
}

fn end_item(it: &mut Interpreter, x: &Value, last: bool) -> Res {
    let count = it.length(x)?;
    if count.as_number() == Some(0.0) {
        return fail("this is empty");
    }
    it.item(x, &if last { count } else { 1.0.into() })
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "zeros(length, ...)",
        about: "An array of zeros, with one length for each axis.",
        example: "zeros(2, 3) # [[0, 0, 0], [0, 0, 0]]",
        run: |it, args| shaped(it, args, 0, false, &|_, shape| Ok(Array::filled(shape, 0.0)?.into())),
    },
    Builtin {
        signature: "ones(length, ...)",
        about: "An array of ones.",
        example: "ones(2) # [1, 1]",
        run: |it, args| shaped(it, args, 0, false, &|_, shape| Ok(Array::filled(shape, 1.0)?.into())),
    },
    Builtin {
        signature: "len(x)",
        about: "The number of rows of an array, list, table or set of patterns.",
        example: "len(zeros(2, 3)) # 2",
        run: |it, args| args.read(0, |x| it.length(x)),
    },
    Builtin {
        signature: "shape(x)",
        about: "The length of each axis.",
        example: "shape(zeros(2, 3)) # [2, 3]",
        run: |it, args| {
            Ok(Value::vector(args.read(0, |x| it.array(it.plain(x)))?.shape.iter().map(|len| *len as f64).collect()))
        },
    },
    Builtin {
        signature: "first(x)",
        about: "The first row or item.",
        example: "first([4, 5, 6]) # 4",
        run: |it, args| args.read(0, |x| end_item(it, x, false)),
    },
    Builtin {
        signature: "last(x)",
        about: "The last row or item.",
        example: "last([4, 5, 6]) # 6",
        run: |it, args| args.read(0, |x| end_item(it, x, true)),
    },
    Builtin {
        signature: "reshape(x, length, ...)",
        about: "The same numbers, row by row, in another shape.",
        example: "reshape(1..4, 2, 2) # [[1, 2], [3, 4]]",
        run: |it, args| {
            let (x, shape) = (args.read(0, |x| it.array(x))?, shape_from(it, args, 1)?);
            if shape.iter().product::<usize>() != x.size() {
                return fail(format!("{} numbers do not make {}", x.size(), describe_shape(&shape)));
            }
            Ok(x.reshaped(&shape).into())
        },
    },
    Builtin {
        signature: "flatten(x)",
        about: "All the numbers as one vector, row by row.",
        example: "flatten([[1, 2], [3, 4]]) # [1, 2, 3, 4]",
        run: |it, args| args.read(0, |x| it.array(x)).map(|x| x.reshaped(&[x.size()]).into()),
    },
    Builtin {
        signature: "column(x)",
        about: "A vector stood upright, so that it broadcasts along the rows of a matrix.",
        example: "column([10, 20]) + [[1, 2], [3, 4]] # [[11, 12], [23, 24]]",
        run: |it, args| {
            args.read(0, |x| it.ranked(x, 1)).map(|x| x.reshaped(&[x.size(), 1]).labelled([x.labels(0), None]).into())
        },
    },
    Builtin {
        signature: "transpose(x)",
        about: "Reverses the axes.",
        example: "transpose([[1, 2], [3, 4]]) # [[1, 3], [2, 4]]",
        run: |it, args| args.read(0, |x| it.array(x)).and_then(|x| it.transpose(&x)).map(Value::from),
    },
    Builtin {
        signature: "concat(first, ...)",
        about: "The rows of several arrays, lists or tables, one after another. Given one list, joins its items.",
        example: "concat([1, 2], 3, [4]) # [1, 2, 3, 4]",
        run: |it, args| match &args.values[..] {
            [one] if one.rows().is_some() && one.form().is_none() => it.items(one).and_then(|items| concat(it, &items)),
            // `x = concat(x, more)` in a loop grows `x` in place, as `append` does.
            [rows, more] if are_few_more_rows(rows, more) => {
                let (rows, more) = (args.take(0), args.take(1));
                let more = if more.rows().is_some() { it.items(&more)? } else { vec![more] };
                more.into_iter().try_fold(rows, |rows, row| it.append(rows, row))
            }
            several => concat(it, several),
        },
    },
    Builtin {
        signature: "append(rows, item)",
        about: "An array, list or table with one more row. `x = append(x, item)` takes constant time.",
        example: "append([1, 2], 3) # [1, 2, 3]",
        run: |it, args| it.append(args.take(0), args.take(1)),
    },
    Builtin {
        signature: "repeat(x, times = 1, each: = 1)",
        about: "The rows of `x`, `each` times each, and all that `times` times.",
        example: "repeat([1, 2], 2, each: 2) # [1, 1, 2, 2, 1, 1, 2, 2]",
        run: |it, args| {
            let rows = if args[0].has_rows() { args[0].clone() } else { it.stack_rows(vec![args[0].clone()])? };
            let count = it.length(&rows).and_then(|count| it.count(&count))?;
            let (times, each) = (args.read(1, |n| it.count(n))?, args.read(2, |n| it.count(n))?);
            let positions = (0..checked_size(&[count, times, each])?).map(|i| (i / each % count + 1) as f64);
            it.rows_at(&rows, Value::vector(positions.collect()))
        },
    },
    Builtin {
        signature: "order(x)",
        about: "The positions that sort numbers or texts upwards. Ties keep their order.",
        example: "order([30, 10, 20]) # [2, 3, 1]",
        run: |it, args| args.read(0, |x| it.row_for_row(x, f64::INFINITY, true, order)),
    },
    Builtin {
        signature: "unique(x)",
        about: "Each row or item once, in order of first appearance.",
        example: "unique([2, 1, 2]) # [2, 1]",
        run: |it, args| {
            it.need_known(&args[0], "the number of distinct values varies")?;
            let mut seen = FxHashSet::default();
            let items = args.read(0, |x| it.items(x))?;
            let firsts =
                items.iter().zip(1..).filter(|(item, _)| seen.insert(Key::of(item))).map(|(_, i)| f64::from(i));
            it.rows_at(&args[0], Value::vector(firsts.collect()))
        },
    },
    Builtin {
        signature: "labels(x, axis = 1)",
        about: "The labels along an axis, or `none`.",
        example: "labels(label([1, 2], [\"a\", \"b\"])) # [\"a\", \"b\"]",
        run: |it, args| {
            let (x, axis) = (args.read(0, |x| it.array(it.plain(x)))?, args.read(1, |axis| it.count(axis))?);
            if !(1..=x.rank()).contains(&axis) {
                return fail(format!("{} has no axis {axis}", x.describe()));
            }
            Ok(x.labels(axis - 1).map_or(Value::None, |labels| Value::texts(&labels)))
        },
    },
    Builtin {
        signature: "label(x, rows = none, columns = none)",
        about: "The array with these labels.",
        example: "label([1, 2], [\"a\", \"b\"])[\"b\"] # 2",
        run: |it, args| label(it, args),
    },
    Builtin {
        signature: "unlabel(x)",
        about: "The array without labels.",
        example: "labels(unlabel(label([1], [\"a\"]))) # none",
        run: |it, args| args.read(0, |x| it.array(x)).map(|x| x.reshaped(&x.shape).into()),
    },
];

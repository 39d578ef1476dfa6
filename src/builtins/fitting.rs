//! `fit`: a record of parameters goes to the search as a row of numbers, and comes back.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Loss, Res, fail};
use crate::kernels::{Op, Sampler};
use crate::search::{Axis, Ending, Found, minimise};
use crate::value::{Array, Form, Kind, Record, Value, checked_size, display};

/// A simplex holds the square of this many numbers, and is of little use long before.
const MAX_PARAMETERS: usize = 1000;
const MAX_RESTARTS: usize = 100_000;

struct Parameters<'a> {
    start: &'a Record,
    shapes: Vec<Array>,
    /// Every number of every field, with its name as in `drift[2]`.
    numbers: Vec<(String, Axis)>,
}

/// Equal bounds hold a number where it is.
fn is_free(axis: &Axis) -> bool {
    axis.low < axis.high
}

impl<'a> Parameters<'a> {
    fn read(it: &Interpreter, args: &'a Args) -> Res<Parameters<'a>> {
        let start = args.read(1, |start| it.of_form(start, Form::Plain))?;
        let bounds =
            (!args[2].is_none()).then(|| args.read(2, |bounds| it.of_form(bounds, Form::Plain))).transpose()?;
        if let Some(name) = bounds.iter().flat_map(|bounds| &*bounds.names).find(|name| start.get(name).is_none()) {
            let fault = Diagnostic::new(format!("`{name}` has bounds, but no start")).suggest(name, start.names.iter());
            return args.read(2, |_| Err(fault.into()));
        }
        let (mut shapes, mut numbers) = (vec![], vec![]);
        for (name, value) in start.fields() {
            let array = args.read(1, |_| starting_numbers(name, value))?;
            let ends = args.read(2, |_| ends(it, name, bounds.and_then(|bounds| bounds.get(name)), array.size()))?;
            for (i, (&start, (low, high))) in it.known(&array)?.iter().zip(ends).enumerate() {
                let name = if array.rank() == 0 { name.to_string() } else { format!("{name}[{}]", place(&array, i)) };
                if !(low..=high).contains(&start) {
                    let [start, low, high] = [start, low, high].map(display::number);
                    return args.read(1, |_| {
                        fail(format!("`{name}` starts at {start}, outside its bounds of {low} to {high}"))
                    });
                }
                numbers.push((name, Axis { start, low, high }));
            }
            shapes.push(array);
        }
        if !(1..=MAX_PARAMETERS).contains(&numbers.len()) {
            return args.read(1, |_| fail(format!("`fit` finds 1 to {MAX_PARAMETERS} numbers, not {}", numbers.len())));
        }
        Ok(Parameters { start, shapes, numbers })
    }

    fn free(&self) -> impl Iterator<Item = &(String, Axis)> {
        self.numbers.iter().filter(|(_, axis)| is_free(axis))
    }

    /// The record in which the free numbers are these.
    fn record(&self, free: &[f64]) -> Value {
        let mut free = free.iter().copied();
        let mut all =
            self.numbers.iter().filter_map(|(_, axis)| if is_free(axis) { free.next() } else { Some(axis.start) });
        let fields =
            self.shapes.iter().map(|like| like.with_data(all.by_ref().take(like.size()).collect::<Vec<_>>()).into());
        self.start.with_values(fields.collect()).into()
    }
}

fn starting_numbers(name: &str, value: &Value) -> Res<Array> {
    match value.as_array().filter(|array| array.kind == Kind::Number) {
        Some(array) if array.known().is_some_and(|known| known.iter().all(|x| x.is_finite())) => Ok(array),
        Some(_) => fail(format!("the start of `{name}` must be finite")),
        None => {
            fail(format!("the start of `{name}` must be a number or an array of them, but is {}", value.describe()))
        }
    }
}

/// The subscripts of an array's `i`-th number.
fn place(array: &Array, i: usize) -> String {
    let subscript = |axis: usize| i / array.shape[axis + 1..].iter().product::<usize>() % array.shape[axis] + 1;
    (0..array.rank()).map(|axis| subscript(axis).to_string()).collect::<Vec<_>>().join(", ")
}

/// The lower and upper bound of each of a field's numbers.
fn ends(it: &Interpreter, name: &str, bounds: Option<&Value>, size: usize) -> Res<Vec<(f64, f64)>> {
    let Some(bounds) = bounds else { return Ok(vec![(f64::NEG_INFINITY, f64::INFINITY); size]) };
    let end = |i| bounds.row(i).as_array().filter(|end| end.rank() == 0 || end.size() == size);
    let is_pair = bounds.rows() == Some(2) && bounds.form().is_none();
    let Some((low, high)) = is_pair.then(|| end(0).zip(end(1))).flatten() else {
        return Err(Diagnostic::new(format!("the bounds of `{name}` must be `[low, high]`"))
            .help("each is one number, which may be infinite, or an array shaped like the start")
            .into());
    };
    let pairs = it.known(&low)?.iter().copied().cycle().zip(it.known(&high)?.iter().copied().cycle());
    let pairs: Vec<_> = pairs.take(size).collect();
    if pairs.iter().all(|(low, high)| low <= high) {
        return Ok(pairs);
    }
    fail(format!("the bounds of `{name}` must be two numbers, the lower first"))
}

fn loss_at(it: &mut Interpreter, args: &Args, loss: &mut Loss, parameters: Value, key: u64) -> Res<f64> {
    let loss = it.in_isolation(key, |it| {
        let loss = it.call_loss(loss, &args[0], &parameters, args.span)?;
        args.read(0, |_| match loss {
            Value::Number(loss) if loss.is_nan() => Err(Diagnostic::new("the loss is NaN")
                .help("keep the parameters where it is defined with `bounds`, or give `inf` for a bad point")
                .into()),
            Value::Number(loss) => Ok(loss),
            _ => fail(format!("the loss must be one number, but is {}", loss.describe())),
        })
    });
    loss.map_err(|unwind| {
        unwind.amend(|fault| fault.note(format!("while fitting, at {}", display::line(&parameters, None))))
    })
}

/// Searches from the start, and from `restarts` random places.
fn search(
    it: &mut Interpreter,
    args: &Args,
    parameters: &Parameters,
    restarts: usize,
    limit: usize,
) -> Res<Vec<Found>> {
    let axes: Vec<Axis> = parameters.free().map(|(_, axis)| *axis).collect();
    let key = it.take_key()?;
    let mut starts = vec![axes.iter().map(|axis| axis.start).collect::<Vec<_>>()];
    checked_size(&[restarts, axes.len()])?;
    for _ in 0..restarts {
        let draws = it.emit(Op::Draw { sampler: Sampler::Uniform, len: axes.len() }, &[])?;
        starts.push(axes.iter().zip(draws.known().unwrap_or_default()).map(|(axis, u)| axis.scatter(*u)).collect());
    }
    let (spent, budget) = (AtomicUsize::new(0), limit.saturating_mul(starts.len()));
    it.with_progress(budget, |it, report| {
        let search_from = |it: &mut Interpreter, start: &[f64]| {
            let loss = &mut Loss::default();
            minimise(&axes, start, limit, &mut |free| {
                report(it, spent.fetch_add(1, Relaxed));
                it.check_interrupt().and_then(|()| loss_at(it, args, loss, parameters.record(free), key))
            })
        };
        // A cell would hold back what the loss prints until the search ends.
        if let [start] = &starts[..] {
            return Ok(vec![search_from(it, start)?]);
        }
        let numbers = Value::vector((0..starts.len()).map(|restart| restart as f64).collect());
        let table = it.sweep_rows(vec![("restart".into(), numbers)], (starts.len(), vec![]), args.span, &|it, i| {
            search_from(it, &starts[i]).map(|found| Value::vector(packed(found)))
        })?;
        let rows = it.array(&it.of_form(&table, Form::Table)?.values[1])?;
        Ok(it.known(&rows)?.chunks(rows.shape[1]).map(unpacked).collect())
    })
}

/// The endings but `Flat`, whose codes come after theirs.
const ENDINGS: [Ending; 4] = [Ending::Converged, Ending::OutOfBudget, Ending::Bottomless, Ending::Infinite];

/// A search as the result of its cell, which is all that a checkpoint keeps of it.
fn packed(Found { best, loss, evaluations, ending }: Found) -> Vec<f64> {
    let code = match ending {
        Ending::Flat(axis) => ENDINGS.len() + axis,
        _ => ENDINGS.iter().position(|known| *known == ending).expect("every ending is listed"),
    };
    [vec![loss, evaluations as f64, code as f64], best].concat()
}

fn unpacked(row: &[f64]) -> Found {
    let code = row[2] as usize;
    let ending = ENDINGS.get(code).copied().unwrap_or_else(|| Ending::Flat(code - ENDINGS.len()));
    Found { best: row[3..].to_vec(), loss: row[0], evaluations: row[1] as usize, ending }
}

fn fit(it: &mut Interpreter, args: &Args) -> Res {
    it.outside_recording("it fits")?;
    args.read(0, |loss| if loss.is_function() { Ok(()) } else { Err(it.expected("a function", loss)) })?;
    let parameters = Parameters::read(it, args)?;
    let restarts = args.read(3, |restarts| match it.count(restarts)? {
        restarts @ ..=MAX_RESTARTS => Ok(restarts),
        _ => fail(format!("a fit has at most {MAX_RESTARTS} restarts")),
    })?;
    let limit = args.read(4, |limit| match it.count(limit)? {
        0 => fail("`limit` must allow at least one evaluation"),
        limit => Ok(limit),
    })?;
    let searches = search(it, args, &parameters, restarts, limit)?;
    let found = searches.iter().min_by(|a, b| a.loss.total_cmp(&b.loss)).expect("there is a search from the start");
    let at_bound = parameters.free().zip(&found.best).filter(|((_, axis), x)| axis.touched(**x).is_some());
    let at_bound: Vec<&str> = at_bound.map(|((name, _), _)| name.as_str()).collect();

    let best = parameters.record(&found.best);
    let trouble = match found.ending {
        Ending::Converged if at_bound.is_empty() => None,
        Ending::Converged => Some(format!("ended on a bound of `{}`", at_bound.join("`, `"))),
        Ending::OutOfBudget => Some(format!("did not converge within its `limit` of {limit} evaluations")),
        Ending::Flat(axis) => {
            parameters.free().nth(axis).map(|(name, _)| format!("did not converge: `{name}` did not change the loss"))
        }
        Ending::Bottomless => Some("did not converge: the loss falls without end".into()),
        Ending::Infinite => Some("did not converge: the loss was infinite wherever it looked".into()),
    };
    if let Some(trouble) = trouble {
        it.warn(&format!("a fit {trouble}, at {}", display::line(&best, None)));
    }
    let fields = [
        ("best", best),
        ("loss", found.loss.into()),
        ("converged", (found.ending == Ending::Converged).into()),
        ("evaluations", searches.iter().map(|search| search.evaluations).sum::<usize>().into()),
        ("at_bound", Value::list(at_bound.into_iter().map(Value::text).collect())),
        ("parameters", found.best.len().into()),
    ];
    Ok(Record::new(Form::Plain, fields).into())
}

pub const BUILTINS: &[Builtin] = &[Builtin {
    signature: "fit(loss, start, bounds = none, restarts = 0, limit = 2000)",
    about: "Minimises `loss(record)` from the record `start`, with the same random stream at every evaluation. `bounds` is like `{ drift: [0, 20] }`. `restarts` adds searches from random places, each of at most `limit` evaluations. Gives `best`, `loss`, `converged`, `evaluations`, `at_bound` and the number of free `parameters`.",
    example: "round(fit(fn(p) => (p.x - 3) ^ 2, { x: 1 }).best.x, 3) # 3",
    run: |it, args| fit(it, args),
}];

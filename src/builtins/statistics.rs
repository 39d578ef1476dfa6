//! Reductions. Each takes the whole array; `per: "row"` gives a number for each `m[i]`, and
//! `per: "column"` removes the first axis.

use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Per, Res, fail};
use crate::kernels::{Binary, Fold, Op, Unary};
use crate::value::{Array, Value};

fn per(it: &Interpreter, args: &Args) -> Res<Per> {
    args.read(args.values.len() - 1, |per| it.per(per))
}

fn fold(it: &mut Interpreter, args: &Args, fold: Fold) -> Res {
    let per = per(it, args)?;
    args.read(0, |x| it.fold(fold, x, per))
}

fn extreme(it: &mut Interpreter, args: &Args, op: Binary, along: Fold) -> Res {
    match (&args[1], &args[2]) {
        (Value::None, _) => fold(it, args, along),
        (other, Value::None) => it.binary(op, &args[0], other),
        _ => Err(Diagnostic::new("this takes one array and `per`, or two arrays")
            .help("for more, make them one: `max([a, b, c])`; for each row, write `max(m, per: \"row\")`")
            .into()),
    }
}

/// Counts the trues, or the falses.
fn count(it: &mut Interpreter, args: &Args, wanted: bool) -> Res {
    let per = per(it, args)?;
    // Either operation refuses numbers.
    let marks = args.read(0, |x| if wanted { it.binary(Binary::And, x, &true.into()) } else { it.not(x) })?;
    it.fold(Fold::Sum, &marks, per)
}

fn variance(it: &mut Interpreter, args: &Args) -> Res {
    let (x, per) = (&args[0], per(it, args)?);
    let mean = args.read(0, |x| it.mean(x, per)).and_then(|mean| it.against(mean, x, per))?;
    let deviation = it.binary(Binary::Subtract, x, &mean)?;
    let squares =
        it.binary(Binary::Multiply, &deviation, &deviation).and_then(|squares| it.fold(Fold::Sum, &squares, per))?;
    let freedom = it.reduced_count(x, per).and_then(|n| it.binary(Binary::Subtract, &n, &1.0.into()))?;
    it.binary(Binary::Max, &freedom, &0.0.into()).and_then(|freedom| it.binary(Binary::Divide, &squares, &freedom))
}

fn position_of_extreme(it: &mut Interpreter, args: &Args, along: Fold) -> Res {
    let (x, per) = (&args[0], per(it, args)?);
    let best = fold(it, args, along)?;
    it.require_numbers(&it.array(&best)?, |_, _| Diagnostic::new("NaN cannot be ordered"))?;
    let at = it.against(best, x, per).and_then(|best| it.binary(Binary::Equal, x, &best))?;
    it.position(&at, per)
}

fn running_sums(it: &mut Interpreter, x: &Value, args: &Args) -> Res {
    let (x, per): (Array, _) = (it.array(x)?, per(it, args)?);
    if x.rank() > 1 && per == Per::All {
        return fail("the running sums of a matrix need `per: \"row\"` or `per: \"column\"`")
            .map_err(|fault| fault.at(args.span));
    }
    let sums = it.emit(Op::Scan(Fold::Sum, per.split(&x)?.0), &[&x.data])?;
    Ok(x.with_data(sums).of_kind(crate::value::Kind::Number).into())
}

/// The k-th smallest, where `low` is that or the one before it. Two passes cost less than a second selection.
fn next_smallest(it: &mut Interpreter, x: &Value, low: &Value, k: &Value) -> Res {
    // Unlike `<=`, this lets NaN through.
    let passed = it.binary(Binary::Min, x, low).and_then(|least| it.binary(Binary::Equal, &least, x))?;
    let beyond = it.select(&passed, &f64::INFINITY.into(), x).and_then(|rest| it.fold(Fold::Min, &rest, Per::All))?;
    let tied = it.fold(Fold::Sum, &passed, Per::All).and_then(|count| it.binary(Binary::LessEqual, k, &count))?;
    it.select(&tied, low, &beyond)
}

/// R's type 7.
fn quantile(it: &mut Interpreter, args: &Args) -> Res {
    use Binary::{Add, And, Equal, LessEqual, Multiply, Subtract};
    let (x, p, one) = (&args[0], &args[1], &Value::Number(1.0));
    let (above, below) = (it.binary(LessEqual, &0.0.into(), p)?, it.binary(LessEqual, p, one)?);
    let valid = it.binary(And, &above, &below)?;
    args.read(1, |_| it.require(&valid, || Diagnostic::new("a probability is from 0 to 1")))?;
    let n = args.read(0, |x| it.reduced_count(x, Per::All))?;
    let some = it.binary(LessEqual, one, &n)?;
    let span = it.binary(Subtract, &n, one).and_then(|span| it.binary(Binary::Max, &span, &0.0.into()))?;
    let rank = it.binary(Multiply, &span, p).and_then(|offset| it.binary(Add, &offset, one))?;
    let ranks = [it.unary(Unary::Floor, &rank)?, it.unary(Unary::Ceil, &rank)?];
    let [lower, upper] = [it.array(&ranks[0])?, it.array(&ranks[1])?];
    let (mut lows, mut highs) = (vec![], vec![]);
    for at in 1..=lower.size() {
        let [k, next] = [&lower, &upper].map(|ranks| it.item(&ranks.reshaped(&[ranks.size()]).into(), &at.into()));
        let low = it.kth_smallest(x, &k?, Per::All)?;
        highs.push(next_smallest(it, x, &low, &next?)?);
        lows.push(low);
    }
    let [low, high] =
        [lows, highs].map(|each| it.stack_rows(each).and_then(|all| Ok(lower.with_data(it.array(&all)?.data).into())));
    let (low, high): (Value, Value) = (low?, high?);
    let (gap, fraction) = (it.binary(Subtract, &high, &low)?, it.binary(Subtract, &rank, &ranks[0])?);
    let between = it.binary(Multiply, &fraction, &gap).and_then(|step| it.binary(Add, &low, &step))?;
    // Between equal or infinite neighbours there is nothing to interpolate.
    let (level, floor) = (it.binary(Equal, &low, &high)?, it.binary(Equal, &low, &f64::NEG_INFINITY.into())?);
    let flat = it.binary(Binary::Or, &level, &floor)?;
    it.select(&flat, &low, &between).and_then(|value| it.select(&some, &value, &f64::NAN.into()))
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "sum(x, per = none)",
        about: "The sum. As for every reduction, `per: \"row\"` gives a number for each `x[i]`, and `per: \"column\"` removes the first axis.",
        example: "sum([[1, 2], [3, 4]], per: \"row\") # [3, 7]",
        run: |it, args| fold(it, args, Fold::Sum),
    },
    Builtin {
        signature: "prod(x, per = none)",
        about: "The product.",
        example: "prod(1..4) # 24",
        run: |it, args| fold(it, args, Fold::Product),
    },
    Builtin {
        signature: "mean(x, per = none)",
        about: "The mean; of booleans, the proportion that are true. NaN if there is nothing to average.",
        example: "mean([[1, 2], [3, 6]], per: \"column\") # [2, 4]",
        run: |it, args| per(it, args).and_then(|per| args.read(0, |x| it.mean(x, per))),
    },
    Builtin {
        signature: "var(x, per = none)",
        about: "The variance, dividing by n - 1.",
        example: "var([1, 2, 6]) # 7",
        run: |it, args| variance(it, args),
    },
    Builtin {
        signature: "sd(x, per = none)",
        about: "The square root of `var`.",
        example: "sd([1, 3, 5]) # 2",
        run: |it, args| variance(it, args).and_then(|variance| it.unary(Unary::Sqrt, &variance)),
    },
    Builtin {
        signature: "min(x, y = none, per = none)",
        about: "The smallest of an array (`inf` if it is empty), or of two, element by element. NaN is kept.",
        example: "[min([4, 2, 7]), min(3, 1)] # [2, 1]",
        run: |it, args| extreme(it, args, Binary::Min, Fold::Min),
    },
    Builtin {
        signature: "max(x, y = none, per = none)",
        about: "The largest of an array (`-inf` if it is empty), or of two, element by element. NaN is kept.",
        example: "max(0, [-1, 2]) # [0, 2]",
        run: |it, args| extreme(it, args, Binary::Max, Fold::Max),
    },
    Builtin {
        signature: "count(x, per = none)",
        about: "How many are true.",
        example: "count([1, 5, 9] > 2) # 2",
        run: |it, args| count(it, args, true),
    },
    Builtin {
        signature: "any(x, per = none)",
        about: "Whether one is true.",
        example: "any([1, 5] > 2) # true",
        run: |it, args| count(it, args, true).and_then(|n| it.binary(Binary::NotEqual, &n, &0.0.into())),
    },
    Builtin {
        signature: "all(x, per = none)",
        about: "Whether none is false.",
        example: "all([1, 5] > 2) # false",
        run: |it, args| count(it, args, false).and_then(|n| it.binary(Binary::Equal, &n, &0.0.into())),
    },
    Builtin {
        signature: "position(x, per = none)",
        about: "The position of the first true, or `inf`.",
        example: "position([1, 5, 9] > 2) # 2",
        run: |it, args| per(it, args).and_then(|per| args.read(0, |x| it.position(x, per))),
    },
    Builtin {
        signature: "argmin(x, per = none)",
        about: "The position of the smallest; of several, the first.",
        example: "argmin([4, 2, 2]) # 2",
        run: |it, args| position_of_extreme(it, args, Fold::Min),
    },
    Builtin {
        signature: "argmax(x, per = none)",
        about: "The position of the largest; of several, the first.",
        example: "argmax([4, 2, 7]) # 3",
        run: |it, args| position_of_extreme(it, args, Fold::Max),
    },
    Builtin {
        signature: "kth_smallest(x, k, per = none)",
        about: "The k-th smallest. `k` rounds up; past the length, the result is `inf`.",
        example: "kth_smallest([7, 3, 5], 2) # 5",
        run: |it, args| per(it, args).and_then(|per| it.kth_smallest(&args[0], &args[1], per)),
    },
    Builtin {
        signature: "quantile(x, p)",
        about: "The quantiles at one or more probabilities, as R's default (type 7) and NumPy's compute them.",
        example: "quantile([1, 2, 3, 10], [0.5, 0.9]) # [2.5, 7.9]",
        run: |it, args| quantile(it, args),
    },
    Builtin {
        signature: "cumsum(x, per = none)",
        about: "The running sums of a vector, or within each row or column of a matrix.",
        example: "cumsum([1, 2, 3]) # [1, 3, 6]",
        run: |it, args| args.read(0, |x| it.row_for_row(x, 0.0, false, |it, x| running_sums(it, x, args))),
    },
];

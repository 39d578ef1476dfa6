//! Distributions and draws. A parameter may be an array, which broadcasts over the draws.

use super::arrays::shaped;
use crate::diagnostic::Diagnostic;
use crate::eval::{Args, Builtin, Interpreter, Res};
use crate::kernels::{Binary, Op, Unary};
use crate::value::{Array, Data, Form, Kind, Record, Value};

/// The values that a parameter may take. All are finite.
#[derive(Clone, Copy)]
enum Domain {
    Real,
    NotNegative,
    Positive,
    Probability,
    Count,
}

fn check(it: &mut Interpreter, name: &str, x: &Value, domain: Domain) -> Res<()> {
    let (low, high, wording) = match domain {
        Domain::Real => (f64::MIN, f64::MAX, "finite"),
        Domain::NotNegative => (0.0, f64::MAX, "finite, and 0 or more"),
        Domain::Positive => (f64::MIN_POSITIVE, f64::MAX, "finite, and above 0"),
        Domain::Probability => (0.0, 1.0, "from 0 to 1"),
        Domain::Count => (0.0, 1e15, "a whole number of 0 or more"),
    };
    it.array(x)?;
    let mut nearest = it.binary(Binary::Max, x, &low.into()).and_then(|x| it.binary(Binary::Min, &x, &high.into()))?;
    if matches!(domain, Domain::Count) {
        nearest = it.unary(Unary::Floor, &nearest)?;
    }
    let valid = it.binary(Binary::Equal, &nearest, x)?;
    it.require(&valid, || {
        Diagnostic::new(format!("`{name}` must be {wording}"))
            .label(format!("this is {}", crate::value::display::line(x, None)))
    })
}

fn distribution(it: &mut Interpreter, args: &Args, domains: &[Domain]) -> Res {
    let mut fields = vec![("family", Value::text(args.builtin.name()))];
    for (i, ((name, _), domain)) in args.builtin.parameters().zip(domains).enumerate() {
        let name = name.trim_end_matches(':');
        args.read(i, |x| check(it, name, x, *domain))?;
        fields.push((name, args[i].clone()));
    }
    Ok(Record::new(Form::Distribution, fields).into())
}

/// The numbers that a key of `seeded` comes to.
fn key_numbers(it: &mut Interpreter, key: &Value) -> Res<Vec<Data>> {
    match key {
        Value::Text(text) => Ok(std::iter::once(-1.0).chain(text.bytes().map(f64::from)).map(Data::One).collect()),
        _ if key.rows().is_some() => {
            Ok(it.items(key)?.iter().map(|item| key_numbers(it, item)).collect::<Res<Vec<_>>>()?.concat())
        }
        _ => {
            let number = it.ranked(key, 0)?;
            it.require_numbers(&number, |_, _| Diagnostic::new("a key cannot be NaN"))?;
            // Adding 0 makes the two zeros one key.
            it.binary(Binary::Add, key, &0.0.into()).and_then(|number| Ok(vec![it.array(&number)?.data]))
        }
    }
}

pub const BUILTINS: &[Builtin] = &[
    Builtin {
        signature: "uniform(a = 0, b = 1)",
        about: "The uniform distribution between `a` and `b`.",
        example: "draw(uniform(2, 3)) > 2 # true",
        run: |it, args| {
            let uniform = distribution(it, args, &[Domain::Real, Domain::Real])?;
            let ordered = it.binary(Binary::LessEqual, &args[0], &args[1])?;
            it.require(&ordered, || Diagnostic::new("`a` is above `b`")).map(|()| uniform)
        },
    },
    Builtin {
        signature: "normal(mean = 0, sd = 1)",
        about: "The normal distribution.",
        example: "round(sd(draw(normal(5, 2), 100_000))) # 2",
        run: |it, args| distribution(it, args, &[Domain::Real, Domain::NotNegative]),
    },
    Builtin {
        signature: "lognormal(log_mean = 0, log_sd = 1)",
        about: "The distribution whose logarithm is `normal(log_mean, log_sd)`.",
        example: "round(mean(log(draw(lognormal(3, 1), 100_000)))) # 3",
        run: |it, args| distribution(it, args, &[Domain::Real, Domain::NotNegative]),
    },
    Builtin {
        signature: "bernoulli(p)",
        about: "True with probability `p`.",
        example: "draw(bernoulli([0, 1])) # [false, true]",
        run: |it, args| distribution(it, args, &[Domain::Probability]),
    },
    Builtin {
        signature: "exponential(mean:)",
        about: "The exponential distribution. Its rate is `1 / mean`.",
        example: "round(mean(draw(exponential(mean: 4), 100_000))) # 4",
        run: |it, args| distribution(it, args, &[Domain::NotNegative]),
    },
    Builtin {
        signature: "weibull(shape:, scale:)",
        about: "The Weibull distribution.",
        example: "round(mean(draw(weibull(shape: 2, scale: 10), 100_000))) # 9",
        run: |it, args| distribution(it, args, &[Domain::Positive, Domain::NotNegative]),
    },
    Builtin {
        signature: "gamma(shape:, scale:)",
        about: "The gamma distribution, with mean `shape * scale`.",
        example: "round(mean(draw(gamma(shape: 2, scale: 3), 100_000))) # 6",
        run: |it, args| distribution(it, args, &[Domain::Positive, Domain::NotNegative]),
    },
    Builtin {
        signature: "beta(a, b)",
        about: "The beta distribution, with mean `a / (a + b)`.",
        example: "round(mean(draw(beta(1, 4), 100_000)), 1) # 0.2",
        run: |it, args| distribution(it, args, &[Domain::Positive, Domain::Positive]),
    },
    Builtin {
        signature: "poisson(mean)",
        about: "The Poisson distribution.",
        example: "round(var(draw(poisson(3), 100_000))) # 3",
        run: |it, args| distribution(it, args, &[Domain::NotNegative]),
    },
    Builtin {
        signature: "binomial(n, p)",
        about: "The number of successes in `n` trials.",
        example: "draw(binomial(10, 1)) # 10",
        run: |it, args| distribution(it, args, &[Domain::Count, Domain::Probability]),
    },
    Builtin {
        signature: "draw(distribution, ...)",
        about: "Samples a distribution: once, or into an array with these lengths.",
        example: "shape(draw(normal(), 5, 8)) # [5, 8]",
        run: |it, args| {
            args.read(0, |distribution| it.of_form(distribution, Form::Distribution))?;
            match args.values.len() {
                1 => it.sample(&args[0], None),
                _ => shaped(it, args, 1, true, &|it, shape| it.sample(&args[0], Some(shape))),
            }
        },
    },
    Builtin {
        signature: "shuffle(x)",
        about: "The rows in random order.",
        example: "sort(shuffle(1..4)) # [1, 2, 3, 4]",
        run: |it, args| {
            let len = args.read(0, |x| it.length(x).and_then(|len| it.count(&len)))?;
            let order = Array::new(&[len], Kind::Number, it.emit(Op::Permutation { len }, &[])?).into();
            if args[0].identical(&Array::positions(len).into()) { Ok(order) } else { it.rows_at(&args[0], order) }
        },
    },
    Builtin {
        signature: "seeded(key, body)",
        about: "Calls `body` on a stream that depends only on the run's seed and `key`: a number, a text or a list of them. The same key gives the same draws, in any cell.",
        example: "seeded(7, fn() => draw(normal())) == seeded(7, fn() => draw(normal())) # true",
        run: |it, args| {
            let keys = [args.read(0, |key| key_numbers(it, key))?, vec![Data::One(0.0)]].concat();
            it.on_other_streams(|it| it.enter_seeded(&keys).and_then(|()| it.call(&args[1], [], args.span)))
        },
    },
];

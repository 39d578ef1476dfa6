//! Element-wise functions.

use crate::eval::Builtin;
use crate::kernels::{Binary, Unary};

macro_rules! unary {
    ($name:literal, $op:ident, $about:literal, $example:literal) => {
        Builtin {
            signature: concat!($name, "(x)"),
            about: $about,
            example: $example,
            run: |it, args| args.read(0, |x| it.unary(Unary::$op, x)),
        }
    };
}

pub const BUILTINS: &[Builtin] = &[
    unary!("abs", Abs, "The absolute value.", "abs([-2, 3]) # [2, 3]"),
    unary!("sign", Sign, "-1, 0 or 1.", "sign([-2, 0, 3]) # [-1, 0, 1]"),
    unary!("floor", Floor, "Rounds down.", "floor(-1.5) # -2"),
    unary!("ceil", Ceil, "Rounds up.", "ceil(1.2) # 2"),
    Builtin {
        signature: "round(x, digits = 0)",
        about: "Rounds to so many decimals. Halves go to the even neighbour, as in R and Python.",
        example: "[round(2.5), round(3.14159, 2)] # [2, 3.14]",
        run: |it, args| {
            let scale = it.binary(Binary::Power, &10.0.into(), &args[1])?;
            let scaled = it.binary(Binary::Multiply, &args[0], &scale)?;
            it.unary(Unary::Round, &scaled).and_then(|rounded| it.binary(Binary::Divide, &rounded, &scale))
        },
    },
    unary!("sqrt", Sqrt, "The square root.", "sqrt(9) # 3"),
    unary!("exp", Exp, "The exponential.", "exp(1) # 2.71828"),
    unary!("log", Log, "The natural logarithm.", "log(10) # 2.30259"),
    unary!("tanh", Tanh, "The hyperbolic tangent.", "tanh(1) # 0.761594"),
    unary!("logistic", Logistic, "`1 / (1 + exp(-x))`.", "logistic(0) # 0.5"),
    unary!("sin", Sin, "The sine of an angle in radians.", "sin(pi / 2) # 1"),
    unary!("cos", Cos, "The cosine of an angle in radians.", "cos(0) # 1"),
    unary!("atan", Atan, "The arc tangent, in radians.", "4 * atan(1) # 3.14159"),
    unary!("erfc", Erfc, "The complementary error function.", "erfc(1) # 0.157299"),
    unary!("log_gamma", LogGamma, "The logarithm of the gamma function.", "exp(log_gamma(5)) # 24"),
    Builtin {
        signature: "clip(x, low, high)",
        about: "Keeps `x` between two limits.",
        example: "clip([-3, 0.5, 3], -1, 1) # [-1, 0.5, 1]",
        run: |it, args| {
            let ordered = it.binary(Binary::LessEqual, &args[1], &args[2])?;
            it.require(&ordered, || crate::diagnostic::Diagnostic::new("`low` is above `high`"))?;
            it.binary(Binary::Max, &args[0], &args[1]).and_then(|x| it.binary(Binary::Min, &x, &args[2]))
        },
    },
    Builtin {
        signature: "where(condition, a, b)",
        about: "`a` where the condition holds and `b` elsewhere, element by element. Either may be a text.",
        example: "where([true, false], 1, [7, 8]) # [1, 8]",
        run: |it, args| {
            let is_text = |i: usize| args[i].as_text().is_some() || args[i].as_list().is_some();
            if !is_text(1) && !is_text(2) {
                return it.select(&args[0], &args[1], &args[2]);
            }
            if args[0].rows().is_none() {
                return it.branch(&args[0], |_| Ok(args[1].clone()), |_| Ok(args[2].clone()));
            }
            let mut chosen = vec![];
            for (i, condition) in it.items(&args[0])?.iter().enumerate() {
                let side = &args[if it.flag(condition)? { 1 } else { 2 }];
                chosen.push(match side.rows() {
                    _ if !side.has_rows() => side.clone(),
                    rows if rows == args[0].rows() => it.item(side, &(i + 1).into())?,
                    _ => return Err(it.expected("as many items as conditions", side)),
                });
            }
            it.stack_rows(chosen)
        },
    },
];

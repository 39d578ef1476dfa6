//! What random programs are made of. Each sort of phrase has a letter and some templates.
//!
//! In a template, `$x` is a phrase of sort `x`, `?x` any variable of that sort, and `&x` one that may be
//! assigned to. `~x` declares a variable for the statements that follow. `|x` is the template's own variable,
//! which only phrases with a capital letter see; see [`crate::writer`] for those.
//! `#` is the length of the program's vectors, and a backquote the count of its outermost rounds or cells.

/// Runs before the programs. Its functions keep most of them clear of errors.
pub const HEADER: &str = "\
fn clean(x) { where(x == x, x, 0) }
fn tame(x) { tanh(clean(x)) }
fn pick(x, n) { floor(min(abs(clean(x)) * 7, 1e6)) % n + 1 }
fn names_for(n) { [\"u{i}\" for i in 1..n] }
";

/// The sorts that variables have.
pub const VARIABLES: &str = "nnnnnnbbvvvvkmmtrggfqlx45";

/// Templates without further phrases of their own sort, and then all the others.
pub fn templates(sort: char) -> (&'static [&'static str], &'static [&'static str]) {
    match sort {
        'n' => {
            (&["0", "1", "2", "0.5", "(-1.25)", "3", "draw(normal())", "draw(uniform())", "draw(normal())"], NUMBERS)
        }
        // A number that is seldom NaN, a position, and a small count.
        'c' => (&["clean($n)", "clean($n)", "tame($n)", "0.25", "draw(normal())"], &[]),
        'i' => (&["pick($n, #)", "pick($n, #)", "pick($n, #)", "1", "#"], &[]),
        'j' => (&["(pick($n, 4) - 1)", "(pick($n, 4) - 1)", "(pick($n, 7) - 1)", "0", "1", "2", "3"], &[]),
        'b' => (&["true", "false", "draw(bernoulli(0.5))", "draw(bernoulli(0.2))", "draw(bernoulli(0.8))"], BOOLEANS),
        'v' => (&["zeros(#)", "ones(#)", "(1..#)", "draw(normal(), #)", "draw(uniform(), #)"], VECTORS),
        // A vector from -1 to 1, a mask, and a labelled vector.
        'u' => (&["tame($v)"], &[]),
        'k' => (
            &["draw(bernoulli(0.5), #)", "((1..#) > 1)"],
            &[
                "(clean($v) < $c)",
                "($v == $v)",
                "(not $k)",
                "($k and $k)",
                "($k or $b)",
                "(names == $t)",
                "((1..#) != $i)",
            ],
        ),
        'l' => (&["label($v, names)"], &["($l + $v)", "($l * $l)", "where($k, $l, $n)", "(if $b { $l } else { $l })"]),
        'm' => (&["identity(#)", "draw(normal(), #, #)", "zeros(#, #)"], MATRICES),
        // A vector of any length.
        'g' => (&["[]", "[$n]", "[$n, $n]", "$v[$k]"], GROWING),
        't' => (&["\"u1\"", "\"u2\"", "\"no\""], &["(if $b { $t } else { $t })", "names[$i]", "$r.t"]),
        'r' => (
            &["{ a: $n, v: $v, t: $t }"],
            &[
                "($r with { a: $n })",
                "($r with { v: $v, t: $t })",
                "(if $b { $r } else { $r })",
                "$q[$i]",
                "[$r, $r][pick($n, 2)]",
                "last(append($5, $r))",
            ],
        ),
        'q' => (
            &["table({ a: $v, v: $m, t: names })"],
            &["($q with { a: $v })", "($q with { a: $n })", "$q[order(clean($v))]", "(if $b { $q } else { $q })"],
        ),
        // A list of a number, a vector and a text.
        'x' => (&["[$n, $v, $t]"], &["(if $b { $x } else { $x })", "[$x, $x][pick($n, 2)]"]),
        'f' => (&["tanh", "abs", "(fn(|n) => $N)", "(fn(|n) => $N)"], &["(fn(|n) $F)", "(fn(|n) $F)"]),
        'd' => (DISTRIBUTIONS, &[]),
        'o' => (&["+", "+", "-", "-", "*", "*", "/"], &[]),
        'e' => (&["abs", "tanh", "logistic", "exp", "floor", "ceil", "round", "sign", "atan", "-", "erfc"], &[]),
        'h' => (&["sum", "sum", "mean", "min", "max", "prod", "var"], &[]),
        'a' => (
            &[
                "delta(0.1)",
                "(if h.semiring == strength and b.semiring == strength { backprop(0.2, momentum: 0.5) } else { delta() })",
                "hebb(0.05)",
            ],
            &[],
        ),
        'p' => (&["\"row\"", "\"column\""], &[]),
        's' => {
            (&["strength", "strength", "race", "min_plus", "max_plus", "max_times", "max_min", "log_sum", "mine"], &[])
        }
        // What a cell gives.
        'y' => (&["$n", "$v", "$g", "$r", "$t", "$b", "$q", "$q[$k]", "$l", "$x", "$l[$k]", "$4", "$5"], &[]),
        // A number or a vector, as a branch has it; and a list of records, of any length.
        '4' => (
            &["$n", "$v"],
            &[
                "(if $b { $n } else { $v })",
                "(if $b { $v } else { $n })",
                "($4 $o $4)",
                "($e($4))",
                "($n * ($b and $k))",
            ],
        ),
        '5' => (&["[]", "[]", "[$r]"], &["append($5, $r)", "(if $b { $5 } else { $5 })"]),
        'z' => (ANYTHING, &[]),
        // Functions of one value, of two, and along an axis.
        '1' => (UNARY_FUNCTIONS, &[]),
        '2' => (
            &[
                "append",
                "append",
                "concat",
                "concat",
                "repeat",
                "min",
                "outer",
                "inner",
                "kth_smallest",
                "quantile",
                "round",
            ],
            &[],
        ),
        '3' => (&["sum", "mean", "max", "var", "any", "all", "count", "position", "argmin", "cumsum"], &[]),
        'w' => (&["model()", "model($c)"], &["copy(?w)", "copy(?w, share: true)", "[?w, $w][pick($n, 2)]"]),
        _ => unreachable!("there is no sort `{sort}`"),
    }
}

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "($n $o $n)", "($n $o $n)", "($n $o $n)", "($n $o $n)", "($n $o $n)", "($e($n))", "($e($n))",
    "($n % 3)", "($n ^ 2)", "(abs($n) ^ $c)", "sqrt(abs($n))", "log(abs($n))", "min($n, $n)", "max($n, $n)",
    "clip($n, -1, 2)", "where($b, $n, inf)", "where($b, -inf, $n)", "where($b, $n, $n)", "($b + $b)", "($b * $n)",
    "(if $b { $n } else { $n })", "(if $b $V else $V)", "draw($d)", "$h($v)", "$h($m)", "$h($g)", "$h($g)",
    "$v[$i]", "$v[$i]", "$m[$i, $i]", "$m[$i][$i]", "($v @ $v)", "inner($v, $v, $s)", "len($g)", "count($k)",
    "position($k)", "position(clean($g) > 0)", "argmax(clean($v))", "argmin(clean($m))", "kth_smallest($v, $j + 1)",
    "kth_smallest($g, $i)", "median($v)", "quantile($g, 0.3)", "last(append($g, $n))", "first(append($g, $n))",
    "$r.a", "$x[1]", "$q.a[$i]", "$h($q[$k].a)", "$l[\"u1\"]", "$l[names[$i]]", "$f($n)", "?f($n)", "?f($n)", "?f($n)",
    "choose(abs($u) + 0.1)", "seeded($j, fn() => $N)", "$h(replicate 2 $C)", "$h(replicate 4 $C)",
    "$h((sweep |n in [1, 4] $C).value)", "sum([$N for |n in 1..5])", "sum([$N for |n in $v if $B])",
    "winner(?w.b)", "?w.activity", "squared_error(?w.b)", "?w.level", "$h($4)", "len($5)",
    "sum([item.a for item in $5])", "$h(table(append($5, $r)).a)", "[$f, $f][pick($n, 2)]($n)",
];

#[rustfmt::skip]
const BOOLEANS: &[&str] = &[
    "($c < $c)", "($c < $c)", "($c >= $c)", "($c > 0)", "($c <= 0.5)", "($n == $n)", "($n != $n)", "(not $b)",
    "($b and $b)", "($b or $b)", "any($k)", "all($k)", "$k[$i]", "($t == $t)", "($t != \"u1\")", "(len($g) > 1)",
    "any(clean($g) > 0)", "(if $b { $b } else { $b })", "($i == $i)", "where($b, $b, $b)", "any($b and $k)",
    "all($b or $k)",
];

#[rustfmt::skip]
const VECTORS: &[&str] = &[
    "($v $o $v)", "($v $o $v)", "($v $o $n)", "($n $o $v)", "($e($v))", "($e($v))", "max($v, $n)", "min($v, $v)",
    "where($k, $v, $v)", "where($k, $n, inf)", "where($b, $v, $n)", "($k * $v)", "(if $b { $v } else { $v })",
    "draw($d, #)", "draw(normal($u, 0.5))", "shuffle($v)", "cumsum($v)", "reverse($v)", "sort(clean($v))",
    "order(clean($v))", "$v[shuffle(1..#)]", "$m[$i]", "$m[:, $i]", "($v @ $m)", "($m @ $v)", "inner($v, $m, $s)",
    "inner($m, $v, $s)", "inner($v, $m, race, k: $i)", "$h($m, per: $p)", "$h($m[$k], per: \"column\")",
    "kth_smallest($m, $i, per: $p)", "argmax(clean($m), per: $p)", "[$N for |n in $v]", "[$N for |n in 1..#]",
    "concat($v, $v)[2..# + 1]", "repeat($n, #)", "softmax($u)", "$r.v", "$x[2]", "$q.a", "unlabel($l)",
    "(replicate # $C)", "?w.b.out", "?w.b.net", "?w.b.error", "integrate(?w.b)", "?w.lower.sent", "($v $o $4)",
];

#[rustfmt::skip]
const MATRICES: &[&str] = &[
    "($m $o $m)", "($m $o $v)", "($m $o column($v))", "($n * $m)", "($e($m))", "transpose($m)", "outer($v, $v)",
    "outer($v, $v, +)", "($m + $n * outer($v, $v))", "($m @ $m)", "inner($m, $m, $s)", "where($k, $m, $n)",
    "cumsum($m, per: $p)", "(if $b { $m } else { $m })", "[$v * |n for |n in 1..#]", "shuffle($m)", "$q.v",
];

#[rustfmt::skip]
const GROWING: &[&str] = &[
    "append($g, $n)", "append($g, $n)", "$v[$k]", "$v[1..$i]", "$v[$i..#]", "$v[$i..$i]", "($g $o $n)", "($e($g))",
    "$m[$k, $i]", "$h($m[$k], per: \"row\")", "$m[clean($m) > 0]", "$q[$k].a", "$q[1..$i].a", "$v", "[$N for |n in $v if $B]",
    "(if $b { $g } else { $g })", "(if $b { $g } else { [] })", "[item.a for item in $5]",
];

#[rustfmt::skip]
const DISTRIBUTIONS: &[&str] = &[
    "normal(tame($n), 2)", "uniform(-1, 2)", "exponential(mean: $i)", "weibull(shape: 2, scale: $i)", "poisson($j)",
    "gamma(shape: $i / 2, scale: 1)", "beta(2, $i)", "binomial($j, 0.3)", "lognormal()",
];

#[rustfmt::skip]
pub const SIMPLE_STATEMENTS: &[&str] = &[
    "&n = $n", "&n = $n", "&n += $n", "&n += $n", "&n -= $c", "&n *= $c", "&b = $b", "&b = $b", "&t = $t", "&t = $t",
    "&v = $v", "&v = $v", "&v += $v", "&v[$i] = $n", "&v[$i] = $n", "&v[$i] += $n", "&v[$k] = $n", "&v[$k] *= $n",
    "&v[1..$i] = $n", "&v[$i..#] += $n", "&v[shuffle(1..#)] = $v", "&k = $k", "&k[$i] = $b", "&m = $m",
    "&m += $n * outer($v, $v)", "&m[$i] = $v", "&m[:, $i] += $v", "&m[$i, $i] = $n", "&m[$i][$i] -= $n", "&m[$k] = $v",
    "&m[clean($m) > 0] = $n", "&g = $g", "&g = append(&g, $n)", "&g = append(&g, $n)", "&g = append(&g, $n)",
    "&r = $r", "&r.a += $n", "&r.v[$i] = $n", "&r.t = $t", "&q.a = $v", "&q.a[$i] = $n", "&q = $q", "&l = $l",
    "&l[\"u1\"] += $n", "&l[$k] = $n", "&x[1] = $n", "&x[2][$i] = $n", "&x[3] = $t", "&4 = $4", "&4 += $4",
    "&5 = append(&5, $r)", "&5 = append(&5, $r)",
];

#[rustfmt::skip]
pub const NETWORK_STATEMENTS: &[&str] = &[
    "let ~w = $w", "present(?w, $u)", "present(?w, $k, target: $k, steps: 2)", "present(?w, $u, target: $u, reset: $b)",
    "present(?w, $u, target: $u); learn(?w)", "present(?w, $k, target: $u, steps: $j); learn(?w)", "step(?w)",
    "step(?w, together: true)", "release(?w.b); step(?w.b, units: $i)", "reset(?w)", "clamp(?w.a, $u)", "release(?w.h)",
    "clamp(?w.h, tame($n))", "set_target(?w, $u)", "set_target(?w, none)", "learn(?w)", "?w.level = tame($n)",
    "?w.lower.w *= tame($n)", "?w.upper.w[1, $i] = tame($n)", "?w.lower.gain = $b", "?w.semiring = $s",
    "let ~g = train(?w, pairs(tame($m), tame($m)), epochs: 2, measure: squared_error, until: fn(e) => e < 0.3).error",
    "let ~n = settle(?w, until: fn() => clean(?w.b.out[1]) > 0.6, limit: 4)",
    "present([?w, $w][pick($n, 2)], $u)", "let ~w = [?w, $w][pick($n, 2)]",
    "let ~m = test(?w, pairs(tame($m)), measure: squared_error).out",
];

#[rustfmt::skip]
pub const COMPOUND_STATEMENTS: &[&str] = &[
    "if $b $S", "if $b $S", "if $b $S else $S", "if $b $S else $S", "if $b $S else if $b $S else $S",
    "for |n in 1..$j $L", "for |n in 1..$j $L", "for |n in $i..$j $L", "for |n in 1..3 $L", "for |n in 1..7 $L", "for |n in $v $L",
    "for |n in $v[$k] $L", "for |v in $m $L", "for |t in names $L", "for |r in $q $L",
    "let |n = 0; while { |n += 1; |n < 7 and $B } $L", "let |n = 0; while { |n += 1; |n < 8 and |n <= $j } $L",
];

/// Statements that may fail, or that no recording can hold.
#[rustfmt::skip]
pub const RARE_STATEMENTS: &[&str] = &[
    "if draw(bernoulli(0.05)) { print($y) }", "if draw(bernoulli(0.01)) { fail(\"at {?n}\") }", "assert($c < 3)",
    "let ~b = $n < $n", "let ~n = $v[$j]", "let ~n = $g[$i]", "if $b { &v = $k }", "if $b { &n = $b }",
    "if $b { &v = $l }", "let ~g = zeros($j)", "let ~g = 1..$j", "let ~g = concat($g, $g)", "let ~g = $g + $g",
    "let ~t = \"{?n}\"", "&f = $f", "let ~g = unique($v)", "let ~g = $g[1..$j]", "let ~b = $r == $r",
    "let ~b = kind($y) == \"array\"", "let ~n = len($l[$k])", "let ~n = last($g)", "&g[1] = $n",
];

/// Phrases that take values of any sort, `z`. Many are errors, which a recording must not let through.
#[rustfmt::skip]
pub const MIXTURES: &[&str] = &[
    "$1($z)", "$1($z)", "$1($z)", "$1($z)", "$2($z, $z)", "$2($z, $z)", "$2($z, $z)", "$2($z, $i)", "$3($z, per: $p)",
    "$3($z, per: $p)", "kth_smallest($z, $z, per: $p)", "($z $o $z)", "($z == $z)", "($z != $z)", "($z < $z)", "($z @ $z)",
    "($z and $z)", "$z[$z]", "$z[$z]", "$z[$i]", "$z[$z, $z]", "$z[:, $z]", "$z[1..$j]", "$z[$j..$j]", "[$z, $z]", "[$z, $z, $z]",
    "where($z, $z, $z)", "where($b, $z, $z)", "table({ a: $z, b: $z })", "table([$r, $r])", "($q with { b: $z })", "\"{$z}\"",
    "(if $b { $z } else { $z })", "[|n for |n in $z]", "[$z for |n in 1..5]", "(replicate 2 { $z })", "seeded($z, fn() => $n)",
    "(sweep |n in $z { |n })", "{ let x = $z; x[$z] = $z; x }", "{ let x = $z; x[$z] += $n; x }", "draw(normal($z))",
    "{ let x = $z; for i in 1..$j { x = append(x, $z) }; x }", "{ let x = none; for item in $z { x = item }; x }",
];

#[rustfmt::skip]
const ANYTHING: &[&str] = &[
    "$n", "$i", "$b", "$v", "$k", "$m", "$t", "$r", "$q", "$l", "$x", "$g", "$g", "[]", "none", "names", "(clean($g) > 0)", "$l[$k]",
    "$l[1..$i]", "$m[$k]", "$m[1..$i]", "(clean($m) > 0)", "(clean($m)[$k] > 0)", "$k[$k]", "$q[$k]", "table({ a: $v })[$k]",
    "table({ a: $v, b: $m })[1..$i]", "label($m, names, names)", "label($m, names, names)[$k]", "[$t, $t]", "[[$n]]", "column($v)[$k]",
];

#[rustfmt::skip]
const UNARY_FUNCTIONS: &[&str] = &[
    "len", "shape", "first", "last", "flatten", "column", "transpose", "concat", "repeat", "order", "unique", "labels", "unlabel",
    "kind", "keys", "table", "shuffle", "round", "reverse", "cumsum", "to_json", "not ", "-", "median", "position", "count", "var",
];

pub const TOP_STATEMENTS: &[&str] = &[
    "let ~_ = replicate ` $R",
    "let ~_ = replicate ` $R",
    "let ~_ = replicate ` $R",
    "let ~_ = replicate ` $R",
    "let ~_ = sweep |n in (1..`) * 0.5 - 1 $R",
    "let ~_ = sweep |n in [0, 2.5], other in 1..2 $R",
    "let ~_ = sweep |v in $m[[1, #]], other in [true, false] $R",
    "let ~_ = sweep other in 1..4, |t in [\"u1\", \"no\"] $R",
    "let ~_ = sweep |n in 1..2 { replicate 4 $R }",
    "let ~_ = replicate 4 { sweep |n in 1..2 $R }",
    "for |n in 1..` $L",
    "for |n in 1..` $L",
    "let |n = 0; while { |n += 1; |n <= ` } $L",
    "let ~_ = [$N for |n in 1..`]",
    // The same site, reached with other numbers.
    "let ~_ = [replicate 4 $R for |n in [1, 0.5]]",
    "let ~f = fn(|n) { mean(replicate 4 $C) }",
    "let ~f = fn(|n) $F",
    "let ~_ = [?f(|n) for |n in [1, 1, 2, 0]]",
];

/// The declarations of `mine`, `model` and its rules. Each line is chosen from its list.
#[rustfmt::skip]
pub const NETWORK: &[&[&str]] = &[
    &[
        "semiring mine { join: fn(a, w) => abs(a - w), aggregate: sum, on: 1, off: 0 }",
        "semiring mine { join: fn(a, w) => a * w, aggregate: fn(x) => max(x) - mean(x), on: 1, off: 0 }",
        "semiring mine { join: max, aggregate: min, on: 0, off: 2, prefer: min }",
        "semiring mine { join: +, aggregate: fn(x, k = 2) => min(kth_smallest(x, k), 5), on: 0, off: 5 }",
        "semiring mine { join: *, aggregate: fn(x) => if x[1] > 0 { sum(x) } else { prod(x) }, on: 1, off: 0 }",
    ],
    &["rule own(rate) for link: pre -> post {\nstate trace = 0\ntrace = 0.5 * trace + tame(outer(pre.out, post.error))"],
    &[
        "link.w += rate * trace",
        "if winner(post) != 1 { link.w[:, pick(sum(trace), len(post.out))] -= rate }",
        "link.w = clip(link.w + trace * draw(uniform()), -1, 1)",
    ],
    &["}\nnetwork model(start = 0.5) over $s {\ncontrol level = tame(start)\ninput a: #"],
    &["layer h: 2 {", "layer h: 5 {", "layer h: 3 over $s {"],
    LAYER, LAYER_OPTIONS,
    &["}\noutput b: # {"],
    LAYER, LAYER_OPTIONS,
    &["}\nconnect lower: a -> h {"],
    INIT, LINK_OPTIONS, RULE,
    &["}\nconnect upper: h -> b {"],
    INIT, LINK_OPTIONS, RULE,
    &[
        "}", "}\nconnect bias -> b { init: 0.1, learn: own(0.1) }", "}\nconnect h -> h { init: uniform(0, 1), gain: level }",
        "}\nconnect a -> b { init: 0.5, mask: identity(#) == 1 }",
        "}\nconnect a -> b { init: uniform(0, 1), mask: draw(bernoulli(0.5), #, #), learn: own(0.2) }",
    ],
    &["report activity = mean(b.out ^ 2)\n}\nlet ~w = model()"],
];

#[rustfmt::skip]
const LAYER: &[&str] = &[
    "activation: logistic", "activation: tanh", "activation: fn(net) => clip(net, -2, 2)",
    "activation: fn(net, previous) => level * tanh(previous) + tanh(net)",
];
const LAYER_OPTIONS: &[&str] = &["", "", "rest: 0.1", "gain: level", "noise: normal(0, 0.1)"];
const INIT: &[&str] = &["init: uniform(-1, 1)", "init: uniform(0.1, 1)", "init: 0.5"];
const LINK_OPTIONS: &[&str] = &["", "", "gain: level", "gain: level > 0", "copies: 2", "noise: exponential(mean: 0.1)"];
const RULE: &[&str] = &["", "learn: own(0.1)", "learn: own(level)", "learn: own(0.3)", "learn: $a"];

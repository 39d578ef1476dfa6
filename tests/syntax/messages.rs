//! What broken scripts are told.

use crate::{faults, rendered};

fn snapshot(name: &str, scripts: &[&str]) {
    let show = |text: &&str| {
        let messages = rendered(text);
        assert!(!messages.is_empty(), "{text}");
        format!("{text}\n\n{messages}\n")
    };
    let messages: String = scripts.iter().map(show).collect();
    insta::with_settings!({ prepend_module_to_snapshot => false }, { insta::assert_snapshot!(name, messages) });
}

#[test]
fn other_languages_habits_get_the_spelling_of_this_one() {
    let mut wrong = Vec::new();
    for (text, advice) in [
        ("2 ** 3", "x ^ 2"),
        ("true && false", "`and`"),
        ("true || false", "`or`"),
        ("!true", "not x"),
        ("1 ~= 2", "!="),
        ("TRUE", "`true`"),
        ("False", "`false`"),
        ("None", "`none`"),
        ("Inf", "`inf`"),
        ("c(1, 2)", "[1, 2]"),
        ("mean(x = 3)", "n: 3"),
        ("fn f(n: 3) { n }", "n = 3"),
        ("2 .* 3", "element by element"),
        ("a %*% b", "a @ b"),
        ("x <- 5", "let x = 5"),
        ("x[1] <- 5", "x = 5"),
        ("let x = 1:10", "1..10"),
        ("x[2:3]", "1..10"),
        ("x[:3]", "1..10"),
        ("for i in 1:10 { i }", "1..10"),
        ("for (i in 1..3) { i }", "for i in 1..n"),
        ("for i = 1:3", "for i in 1..n"),
        ("def f(x):\n  return x", "fn f(x)"),
        ("let f = function(x) { x }", "fn f(x)"),
        ("let f = lambda x: x", "fn(x) =>"),
        ("if true { 1 } elif false { 2 }", "else if"),
        ("if x > 0:\n  x", "braces"),
        ("if (x > 0) print(x)", "braces"),
        ("if x = 1 { 2 }", "`==`"),
        ("if true\n{ 1 }", "end of this line"),
        ("1 if true else 2", "if condition"),
        ("// don't (count", "`#`"),
        ("% don't (count", "`#`"),
        ("let x = 1 % the rate", "`#`"),
        ("print('text')", "\"text\""),
        ("x$y", "x.y"),
        ("range(3)", "1..n"),
        ("length([1])", "len(x)"),
        ("np.mean([1])", "no prefix"),
        ("import numpy as np", "use name"),
        ("x = 1", "let x ="),
        ("let my.rate = 1", "`_`"),
        ("[1 2 3]", "`,`"),
        ("[1, 2; 3, 4]", "[[1, 2], [3, 4]]"),
        ("{ a = 1, b = 2 }", "a: 1"),
        ("{ \"a\": 1 }", "no quotes"),
        ("r with { a = 1 }", "a: 1"),
        ("print(f\"{x}\")", "without the `f`"),
        ("\"{1:.2f}\"", "{x:.2}"),
        ("\"C:\\data\"", "path"),
        ("2x", "2 * x"),
        ("x(1) = 2", "x[i] = 0"),
        ("let x = 1\n  + 2", "end that line"),
        ("print(“a”)", "straight double quotes"),
        ("1 − 2", "type `-`"),
        ("1\u{a0}+ 2", "ordinary space"),
        ("wiener_log_density(1)", "use response_time"),
    ] {
        let found = faults(text);
        if !matches!(&found[..], [fault] if fault.help.as_ref().is_some_and(|help| help.contains(advice))) {
            wrong.push(format!("{text}\n{}", rendered(text)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn syntax_faults() {
    snapshot(
        "syntax",
        &[
            "let a = * 2\nfn f(x) {\n  let = 1\n  x ** 2\n  f(x,, 1)\n}\nlet b",
            "print(mean([1, 2)",
            "fn f() {\n  1",
            "print(\"open)\nprint(1)",
            "print(\"a { b\")",
            "let x = 1 +",
            "let over = 1",
            "0 < 1 < 2",
            "let x = 2 − 1",
            "{ a: 1, a: 2 }",
            "fn f(a, a) => a",
            "sweep a in 1, a in 2 { a }",
            "patterns p {\n  a: x\n  a: y\n}",
            "network n { layer a: 1 { activaton: mean } }",
            "semiring s { times: * }",
            "rule r { 1 }",
            "fn f() { state v = 0 }",
        ],
    );
}

#[test]
fn name_faults() {
    snapshot(
        "names",
        &[
            "let rate = 1\nprint(rtae)",
            "print(x)\nlet x = 1",
            "fn f(size, rate = 1) => size\nf(1, rat: 2)\nf()\nmean(1, 2)",
            "break\nreturn",
            "fn f() { for i in 1..2 { let r = replicate 2 { break; return } } }",
            "let n = 0\nfn f() { n += 1 }",
            "fn f(x) => fn() { x[1] = 0 }",
            "network n {\n  control g = 1\n  fn f() { g = 2 }\n}",
            "network n {\n  layer a: 1\n  layer a: 2\n  a = 1\n}",
            "let n = 0\nreplicate 2 { n += 1 }",
            "mean = 1",
            "layer a: 3",
            "network n { for i in 1..2 { layer a: 1 } }",
            "if true { seed 1 }",
        ],
    );
}

#[test]
fn slips_that_would_give_a_wrong_number() {
    snapshot(
        "slips",
        &[
            "fn f(x) {\n  let net = x\n    - 0.1 * x\n  net\n}",
            "fn f(x) {\n  mean(x)\n    - 0.1 * x\n}",
            "let x = 0\nfor i in 1..2 { if true { x == i } }",
            "let r = { a: 1 }\nr with { a: 2 }\nr",
            "network n { layer a: 1 }\nreplicate 9 { train(n()) }\nprint(1)",
            "let x = 0\nwhile true { let x = x + 1 }",
            "param rate = 1\nsweep rate in [1, 2] { rate }",
        ],
    );
}

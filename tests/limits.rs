//! Past a limit, a script is refused within 4 GB of memory; and any loop can be interrupted. See docs/limits.md.

mod common;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use netrig::eval::{Host, Options};
use netrig::session::{Failure, Input, Session, with_stack};

/// Runs the first of these files under a cap on memory, and requires a plain refusal that says `words`.
#[cfg(target_os = "linux")]
#[track_caller]
fn assert_files_refused(files: &[(String, String)], words: &str) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let capped = "ulimit -v 4000000; exec \"$0\" run \"$1\" --threads 2 --seed 1";
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-c", capped, env!("CARGO_BIN_EXE_netrig"), &files[0].0]).current_dir(&folder).output();
    let (output, script) = (output.unwrap(), &files[0].1);
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && message.contains(words),
        "{script:.200}\n{}\n{message:.600}",
        output.status
    );
}

#[cfg(target_os = "linux")]
mod refusals {
    use super::assert_files_refused;

    #[track_caller]
    fn assert_refused(words: &str, scripts: &[&str]) {
        scripts.iter().for_each(|script| assert_files_refused(&[("main.net".into(), script.to_string())], words));
    }

    #[test]
    fn large_arrays() {
        let scripts = [
            "zeros(1e6, 1e6)",
            "zeros(0, 1e10, 1e10)",
            "1..inf",
            "outer(1..1e5, 1..1e5)",
            "ones(1e5, 1) @ ones(1, 1e5)",
            "draw(normal(), 1e12)",
            "repeat([1, 2], 1e18)",
            "[i for i in 1..1e9]",
            "[zeros(1e6) for i in 1..1e6]",
            "replicate 1e7 { draw(normal(), 1000) }",
            "replicate 1e7 { { x: zeros(1000) } }",
            "network wide { input a: 1e6; output b: 1e6; connect a -> b { init: 0 } }\nwide()",
        ];
        assert_refused("this array is too large", &scripts);
        assert_refused("at most 32 axes", &["zeros(ones(33))"]);
    }

    #[test]
    fn many_cells() {
        assert_refused("at most 100000000 cells", &["replicate 1e9 { 1 }", "sweep a in 1..1e5, b in 1..1e5 { a }"]);
    }

    #[test]
    fn deep_values() {
        let wrappings = [
            "x = [x]",
            "x = { inner: x }",
            "x[1] = x",
            "x = append([none], x)",
            "let y = x; x = fn() => y",
            "x = replicate 1 { [x] }",
            "x = delta(x)",
            "x = record([\"a\"], [x])",
        ];
        for wrapping in wrappings {
            assert_refused("nested more than 200 deep", &[&format!("let x = [none]\nwhile true {{ {wrapping} }}")]);
        }
    }

    #[test]
    fn values_that_double_by_sharing() {
        let scripts = [
            "let x = none\nwhile true { x = [x, x] }",
            "let x = [none, none]\nwhile true { x[1] = x; x[2] = x }",
            "let x = [none]\nwhile true { x = append(x, x) }",
            "fn twice(x) { twice({ a: x, b: x }) }\ntwice(1)",
            "let runs = replicate 100 { let x = none; for i in 1..100 { x = [x, x] }; x }",
            "table({ a: zeros(6e7), b: \"text\" })",
            "[\"text\" for row in zeros(6e7)]",
        ];
        assert_refused("more than 50000000 items", &scripts);
    }

    #[test]
    fn long_texts() {
        assert_refused("longer than 100000000 bytes", &["let s = \"ab\"\nwhile true { s = \"{s}{s}\" }"]);
        let scripts =
            ["print(zeros(2e7))", "to_json(zeros(2e7, 0))", "fail(zeros(2e7))", "\"{repeat([none, zeros(1e6)], 99)}\""];
        assert_refused("too many to make text of", &scripts);
    }

    #[test]
    fn endless_recursion() {
        let scripts = [
            "fn f(n) { f(n + 1) }\nf(1)",
            "fn f(n) { replicate 8 { f(n + 1) } }\nf(1)",
            "fn f(n) { for i in 1..9 { if draw(bernoulli(1)) { return [f(i) for j in 1..9] } } }\nreplicate 99 { f(1) }",
            "fn f(n) { seeded(n, fn() => f(n)) }\nf(1)",
            "fn f(x) { step(net); x }\nnetwork n { output a: 1 { activation: f }; connect a -> a { init: 0 } }\nlet net = n()\nstep(net)",
        ];
        assert_refused("more than 3000 calls", &scripts);
        let nested = format!(
            "fn f(n) {{ {}f(n){} }}\nf(1)",
            "sum([replicate 1 { for i in 1..2 { ".repeat(20),
            "}; 1 }])".repeat(20)
        );
        assert_refused("too deep", &[&nested, &format!("fn f(n) {{ f(n){} }}\nf(1)", " + 1".repeat(1000))]);
        assert_refused("40", &["network n { module inner = n() }\nn()"]);
    }

    #[test]
    fn loops_that_cannot_count() {
        assert_refused(
            "cannot count from here",
            &["for i in -inf..0 { }", "replicate 9 { for i in 1e16..2e16 { }; 1 }"],
        );
    }

    #[test]
    fn more_memory_than_there_is() {
        assert_refused("more memory than the system gives", &["[{ x: zeros(2e8) } for i in 1..100]"]);
    }

    #[test]
    fn deep_or_large_source() {
        assert_refused("200", &[&format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000))]);
        assert_refused("5000", &[&format!("1{}", " + 1".repeat(20_000))]);
        assert_refused("larger than a script may be", &[&"#".repeat((16 << 20) + 1)]);
    }

    #[test]
    fn sources_with_many_or_long_faults() {
        assert_refused("not an operator", &[&"$ ".repeat(2_000_000)]);
        let (long, many) = ("x".repeat(100_000), (0..20_000).map(|i| format!("let a{i} = b{i}\n")).collect::<String>());
        assert_refused("unknown name", &[&format!("let {long}a = 1\n{long}b"), &many]);
    }

    #[test]
    fn small_files_that_hold_much() {
        let keys: Vec<String> = (0..30_000).map(|i| format!("{{\"k{i}\": 1}}")).collect();
        let wide = format!("a,b{0}\n1,2{0}\n{1}", ",".repeat(30_000), "1,2\n".repeat(30_000));
        for (reader, name, content, words) in [
            ("read_patterns", "a.ex", "i: 0-1000000;\n".repeat(1000), "this array is too large"),
            ("read_table", "a.json", format!("[{}]", keys.join(",")), "more than the limit"),
            ("read_table", "a.json", "[".repeat(100_000), "recursion limit"),
            ("read_table", "a.csv", wide, "more than the limit"),
        ] {
            let script = ("main.net".into(), format!("{reader}(\"{name}\")"));
            assert_files_refused(&[script, (name.into(), content)], words);
        }
    }

    #[test]
    fn endless_uses() {
        let using = |from: usize, to: usize| (format!("{from}.net"), format!("use \"{to}.net\""));
        assert_files_refused(&[using(0, 0)], "uses itself");
        assert_files_refused(&[using(0, 1), using(1, 2), using(2, 1)], "uses itself");
        assert_files_refused(&(0..110).map(|i| using(i, i + 1)).collect::<Vec<_>>(), "at most 100 long");
    }
}

#[test]
fn values_at_the_limits_are_accepted() {
    let script = "
        let x = none
        for i in 1..199 { x = [x] }
        let holder = [x]
        # Replacing the deepest item makes room again.
        for i in 1..300 { holder[1] = none; holder[1] = holder }
        fn depth(n) { if n == 1 { 1 } else { 1 + depth(n - 1) } }
        print(holder, depth(3000))";
    assert_eq!(common::run(&Input::text("script", script), common::seeded(1)).output(), "[[none]] 3000\n");
}

#[test]
fn a_cell_that_never_ends_does_not_hide_an_earlier_fault() {
    let header = "fn spin(on) { while on and draw(uniform()) < 2 { } }\nfn fault(on) { [1][1 + on] }\n";
    let cases = [
        // The faulty lane has stopped, or waits at the end of the loop.
        ("sweep i in 1..40 { let x = fault(i == 3); spin(i > 3); x }", "i = 3"),
        ("sweep i in 1..40 { spin(i > 3); fault(i == 3) }", "i = 3"),
        (
            "sweep i in 1..2000 { for t in 1..ceil(100 * draw(uniform())) { }; spin(i == 900); fault(i == 70) }",
            "i = 70",
        ),
        // Another thread runs the endless cell by itself, or an experiment inside it.
        ("sweep i in 1..2 { for t in 1..1e4 { }; spin(i == 2); fault(i == 1) }", "i = 1"),
        ("sweep i in 1..2 { for t in 1..1e4 { }; sum(replicate 40 { spin(i == 2); 1 }) + fault(i == 1) }", "i = 1"),
        // The cells of one word are one task, which cannot be recorded in the second case.
        ("sweep i in 1..8, w in [\"a\", \"b\", \"c\"] { spin(i > 1); fault(w == \"c\") }", "i = 1, w = \"c\""),
        (
            "sweep i in 1..99, w in [\"a\", \"b\", \"c\"] { print(i); spin(i > 1); fault(w == \"c\") }",
            "i = 1, w = \"c\"",
        ),
    ];
    std::thread::scope(|scope| {
        for (code, cell) in cases {
            scope.spawn(move || {
                let input = Input::text("script", &format!("{header}let runs = {code}"));
                let eager = common::run(&input, Options { eager: true, threads: Some(1), ..common::seeded(1) });
                assert!(eager.result.as_ref().unwrap_err().contains(cell), "{eager:?}");
                for (threads, lanes, keen) in
                    [(1, None, false), (2, Some(5), true), (2, Some(1), true), (1, Some(64), true)]
                {
                    let other =
                        common::run(&input, Options { threads: Some(threads), lanes, keen, ..common::seeded(1) });
                    assert_eq!((&other.printed, &other.result), (&eager.printed, &eager.result), "{code}");
                }
            });
        }
    });
}

/// Keen cells give way whenever they hold up an earlier one.
#[test]
fn cells_that_give_way_give_the_same_results() {
    let code = "to_json(sweep i in 1..70, w in [\"a\", \"b\"] {
        let x = 0
        for t in 1..(if draw(bernoulli(0.1)) { 3000 } else { 3 }) { x += sum(draw(uniform(), 50)) }
        if draw(bernoulli(0.05)) { print(i, w) }
        x
    })";
    let run = |options| common::run(&Input::text("script", code), options);
    let eager = run(Options { eager: true, ..common::seeded(1) });
    for (threads, lanes) in [(1, 32), (2, 5), (3, 1)] {
        let keen = run(Options { threads: Some(threads), lanes: Some(lanes), keen: true, ..common::seeded(1) });
        assert_eq!((keen.output(), &keen.result), (eager.output(), &eager.result));
    }
}

/// Asks to stop once it has been asked so many times.
struct Impatient(AtomicUsize);

impl Host for Impatient {
    fn print(&self, _: &str) -> std::io::Result<()> {
        Ok(())
    }

    fn interrupted(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

#[test]
fn every_kind_of_loop_can_be_interrupted() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(25), close.repeat(25));
    let scripts = [
        "while true { }".into(),
        "let x = 0\nfor i in 1..1e15 { x += draw(normal()) }".into(),
        "let w = identity(500); let x = ones(500); while true { x = tanh(x @ w) }".into(),
        "for i in 1..inf { print(i) }".into(),
        "replicate 100 { while draw(uniform()) < 2 { }; 1 }".into(),
        "sweep a in 1..1000 { mean(replicate 1e5 { sum(draw(normal(), 100)) }) }".into(),
        "fn f(n) { if n == 0 { 1 } else { f(n - 1) + f(n - 1) } }\nf(99)".into(),
        nested("sum([", " for i in 1..4])"),
        format!("replicate 99 {{ {}; 1 }}", nested("for i in 1..4 { ", "}")),
    ];
    for (script, eager) in scripts.iter().flat_map(|script| [(script, false), (script, true)]) {
        let host = Arc::new(Impatient(AtomicUsize::new(usize::MAX)));
        with_stack(|| {
            let mut session = Session::new(Options { eager, threads: Some(2), ..common::seeded(1) }, host.clone());
            // An empty loop takes 600 rounds to be recorded.
            host.0.store(if script.starts_with("while") { 620 } else { 130 }, Relaxed);
            let result = session.run(&Input::text("script", script));
            assert!(matches!(result, Err(Failure::Interrupted)), "{script}: {result:?}");
        });
    }
}

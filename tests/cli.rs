//! The commands, their flags and exit statuses, and the REPL on a pipe.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tempfile::TempDir;

const NETRIG: &str = env!("CARGO_BIN_EXE_netrig");

/// A folder to work in.
struct Desk(TempDir);

#[derive(Debug, PartialEq)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Desk {
    fn with(files: &[(&str, &str)]) -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        for (name, text) in files {
            let path = desk.0.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        desk
    }

    fn feed(&self, arguments: &[&str], input: &str) -> Ran {
        let mut command = assert_cmd::Command::new(NETRIG);
        let output = command.current_dir(&self.0).args(arguments).write_stdin(input).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, err }
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.feed(arguments, "")
    }
}

fn netrig(arguments: &[&str]) -> Ran {
    Desk::with(&[]).run(arguments)
}

fn repl(input: &str) -> Ran {
    Desk::with(&[]).feed(&[], input)
}

fn success(out: &str) -> Ran {
    Ran { status: 0, out: out.into(), err: String::new() }
}

#[track_caller]
fn assert_fails(ran: Ran, status: i32, message: &str) {
    assert!(ran.status == status && ran.err.contains(message) && !ran.err.contains('\x1b'), "{ran:#?}");
}

#[test]
fn eval_prints_all_of_the_last_value() {
    assert_eq!(netrig(&["eval", "-2 ^ 2"]), success("-4\n"));
    assert_eq!(netrig(&["eval", "let x = 1"]), success(""));
    assert_eq!(netrig(&["eval", "table({ i: 1..500 })"]).out.lines().count(), 501);
}

#[test]
fn run_takes_settings_and_check_runs_nothing() {
    let desk = Desk::with(&[("a.net", "let base = 2\nparam n = 1\nprint(n)\nn"), ("bad.net", "print(1)\nmaen(1)")]);
    assert_eq!(desk.run(&["run", "a.net"]), success("1\n"));
    assert_eq!(desk.run(&["run", "a.net", "--set", "n=base * 4"]), success("8\n"));
    assert_eq!(desk.run(&["check", "a.net"]), success(""));
    assert_fails(desk.run(&["run", "a.net", "--set", "m=1"]), 1, "no `param m`");
    assert_fails(desk.run(&["check", "bad.net"]), 1, "bad.net:2:1");
    assert_fails(desk.run(&["run", "absent.net"]), 1, "absent.net cannot be read");
}

#[test]
fn a_wrong_command_line_gives_2() {
    assert_fails(netrig(&["run"]), 2, "<FILE>");
    assert_fails(netrig(&["rnu"]), 2, "rnu");
    assert_fails(netrig(&["eval", "1", "--threads", "0"]), 2, "--threads");
    assert_fails(netrig(&["eval", "1", "--set", "n"]), 2, "NAME=EXPR");
    assert_fails(netrig(&["--set", "n=1"]), 2, "--set");
    assert_fails(netrig(&["--seed", "1", "eval", "1"]), 2, "eval");
}

#[test]
fn a_reported_seed_repeats_the_run_under_any_flags() {
    let code = "to_json(replicate 50 { draw(normal()) })";
    let fresh = netrig(&["eval", code]);
    let seed = fresh.err.strip_prefix("seed ").unwrap().trim();
    for flags in [&["--eager"][..], &["--threads", "3"], &["--lanes", "5"]] {
        assert_eq!(netrig(&[&["eval", code, "--seed", seed], flags].concat()), success(&fresh.out));
    }
    assert_eq!(netrig(&["eval", &format!("seed 1; {code}"), "--seed", seed]), success(&fresh.out));
    assert!(netrig(&["eval", code, "--explain"]).err.contains("code:1"));
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    assert!(netrig(&["--help"]).out.contains("Examples:"));
    assert_eq!(netrig(&["--version"]), success(concat!("netrig ", env!("CARGO_PKG_VERSION"), "\n")));
    for shell in ["bash", "zsh", "fish"] {
        assert!(netrig(&["completions", shell]).out.contains("threads"));
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut command = Command::new(NETRIG);
    command.args(["eval", "while true { print(1) }"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn piped_input_has_no_prompts_and_may_span_lines() {
    let input = "let x = 1 +\n  2\nif x > 5 { 0 }\nelse { x }\n\n## Twice.\nfn f(x) {\n\n  2 * x\n}\n:help f\nf(x)";
    assert_eq!(repl(input), success("3\nf(x)\n\n  Twice.\n6\n"));
    assert_eq!(repl("1\n:quit\n2"), success("1\n"));
    assert_fails(repl("[1,\n"), 1, "input 1");
}

const NETWORK: &str =
    "network pair over race { input a: 2; output b: 1; connect link: a -> b { init: 1, learn: delta() } }\n";

#[test]
fn an_error_undoes_its_whole_input() {
    let input = "let net = pair()\nlet x = 1\nx = 2; net.link.w = 9; let y = 3; fail(\"no\")\n[x, sum(net.link.w)]\ny";
    let ran = repl(&(NETWORK.to_string() + input));
    assert_eq!(ran.out, "[1, 2]\n");
    assert_fails(ran, 1, "unknown name `y`");
}

#[test]
fn a_redefinition_reaches_the_next_network() {
    let input = "let old = pair()
        fn probe(net) { present(net, [1, 2]); learn(net); [net.b.out[1], sum(net.link.w)] }
        semiring race { join: +, aggregate: sum, on: 0, off: inf }
        rule delta() for link: pre -> post { link.w = 5 }
        probe(pair())
        rule delta() for link: pre -> post { link.w = 7 }
        probe(pair())
        probe(old)[1]";
    assert_eq!(repl(&(NETWORK.to_string() + input)), success("[5, 10]\n[5, 14]\n2\n"));
}

#[test]
fn a_saved_session_replays() {
    let desk = Desk::with(&[("model.net", "seed 5\nparam n = 2\nlet x = draw(normal(), n)\nx + 1")]);
    let input = "x * 2 # doubled\ndraw(normal()); fail(\"undone\")\nlet x = draw(normal())\n:time x\n:save s.net\n";
    for flags in [&[][..], &["--seed", "9", "--set", "n=3"]] {
        let session = desk.feed(&[&["run", "-i", "model.net"], flags].concat(), input);
        assert_eq!(session.out.lines().count(), 2, "{session:#?}");
        assert_eq!(desk.run(&["run", "s.net"]), success(&session.out));
    }
    let unseeded = desk.feed(&[], "draw(normal())\n:save s.net");
    assert_eq!(desk.run(&["run", "s.net"]), success(&unseeded.out));
    assert_fails(desk.feed(&[], ":save model.net"), 1, "not a saved session");
}

#[test]
fn save_says_why_a_script_may_differ() {
    let desk = Desk::with(&[("lib/a.net", "use \"b.net\""), ("lib/b.net", "let b = 1")]);
    let ran = desk.feed(&[], ":load lib/a.net\nfn f() { pi }\nlet pi = 3\nround(f() + b, 1)\n:save s.net");
    assert!(ran.out == "4.1\n" && ran.err.contains("library's `pi`") && ran.err.contains("paths"), "{ran:#?}");
}

#[test]
fn commands_explain_list_and_forget() {
    assert!(repl(":help mean").out.starts_with("mean(x, per = none)\n"));
    assert_eq!(repl("?mean\nmean\nquit()\n1").out, repl(":h mean").out.repeat(2));
    assert_eq!(repl("let quit = 1\nquit"), success("1\n"));
    assert!(repl(":help pearson").out.contains("cor "));
    assert!(repl(":names").out.contains("kth_smallest"));
    assert!(repl(":source hebb").out.starts_with("rule hebb("));
    assert_eq!(repl("let n = 2\nfn f(x) { x }\n:vars\n:reset\n:vars"), success("n  2\nf  f(x)\n"));
    assert_fails(repl(":laod x"), 1, "did you mean `:load`?");
    assert_fails(repl(":load"), 1, ":load FILE");
    assert_fails(repl(":paper none"), 1, "no experiment `none`");
}

#[test]
fn the_manual_lists_every_command() {
    let (help, manual) = (repl(":help").out, std::fs::read_to_string("docs/repl.md").unwrap());
    for command in help.lines().filter(|line| line.starts_with(':')) {
        assert!(manual.contains(&format!("`{}`", command.split("  ").next().unwrap())), "{command}");
    }
}

#[test]
fn a_module_saves_beside_the_script_that_uses_it() {
    let script = "use claims\nsave_findings(findings(\"A die\", [expect(\"mean\", 3.5, 3.5)]), \"die_\")";
    let desk = Desk::with(&[("study/die.net", script)]);
    assert_eq!(desk.run(&["run", "study/die.net"]), success(""));
    assert!(desk.0.path().join("study/die_claims.csv").exists());
}

#[test]
fn an_experiment_leaves_its_names_and_replays() {
    let desk = Desk::with(&[]);
    let session = desk.feed(&[], ":paper prn\nkind(results)\n:save s.net");
    assert!(session.status == 0 && session.out.ends_with("\nrecord\n"), "{session:#?}");
    assert_eq!(desk.run(&["run", "s.net"]).out, session.out);
}

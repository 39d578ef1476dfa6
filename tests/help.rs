//! The library's help, its examples and the reference; completion; and values cut to a terminal.

mod common;

use std::sync::Arc;

use netrig::help::{self, Entry};
use netrig::session::{Input, Session, with_stack};
use netrig::value::display::{self, Room};
use unicode_width::UnicodeWidthStr;

fn session_after(code: &str) -> Session {
    let mut session = Session::new(common::seeded(1), Arc::new(common::Capture::default()));
    if let Err(failure) = session.run(&Input::text("code", code)) {
        panic!("{}", session.render(&failure, false));
    }
    session
}

fn check_example(entry: &Entry) -> Result<(), String> {
    let (mut session, folder, script) = (session_after(""), tempfile::tempdir().unwrap(), entry.script());
    let promised = script.rsplit_once('#').ok_or("it has no example that ends with `# value`")?.1.trim();
    let input = Input { folder: folder.path().into(), ..Input::text("example", &script) };
    let value = session.run(&input).map_err(|failure| session.render(&failure, false))?;
    match display::line(&value, None) {
        found if found == promised => Ok(()),
        found => Err(format!("its example promises {promised} but gives {found}")),
    }
}

#[test]
fn every_public_name_has_text_and_an_example_that_holds() {
    let entries = help::sections().into_iter().flat_map(|section| section.entries);
    let failures: Vec<String> = with_stack(|| {
        let failures = entries.filter_map(|entry| {
            let result = if entry.about.is_empty() { Err("it has no `##` text".into()) } else { check_example(&entry) };
            result.err().map(|why| format!("`{}` {}: {why}", entry.name, entry.module.unwrap_or_default()))
        });
        failures.collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_reference_is_current() {
    let path = "docs/reference.md";
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(path, help::reference()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == help::reference();
    assert!(is_current, "{path} is out of date; run UPDATE_REFERENCE=1 cargo test --test help");
}

#[test]
fn ones_own_declarations_have_help_and_win() {
    with_stack(|| {
        let session = session_after("# Not help.\n## Twice `x`.\n## > mean(2) # 4\nfn mean(\n  x,\n) { 2 * x }");
        let entry = help::lookup(&session, "mean").unwrap();
        assert_eq!([entry.signature, entry.about, entry.example], ["mean(x)", "Twice `x`.", "mean(2) # 4"]);
        assert_eq!(help::lookup(&session, "sd").unwrap().signature, "sd(x, per = none)");
        assert_eq!(help::lookup(&session, "trian").unwrap_err().help.unwrap(), "did you mean `train`?");
    });
}

const MODEL: &str = r#"
patterns letters { n: left -> n, h: left up -> h }
network reader {
  control attention = 1
  input features: letters.inputs
  output answer: letters.outputs
  connect link: features -> answer { init: 0 }
}
let net = reader()
let nets = [net, net]
let trials = table({ rt: [1, 2], response: ["a", "b"] })
"#;

#[test]
fn completion_knows_names_fields_labels_and_arguments() {
    let cases: &[(&str, &[&str])] = &[
        ("1 + lett", &["letters"]),
        ("repl", &["replicate"]),
        ("for trial_number in 1..3 { print(trial_n", &["trial_number"]),
        ("net.a", &["answer", "attention"]),
        ("nets[2].link.to.ou", &["out"]),
        ("trials.r", &["response", "rt"]),
        ("\"{trials.re", &["response"]),
        ("net.answer.out[\"", &["h", "n"]),
        ("net.link.w[\"", &["left", "up"]),
        ("net.link.w[\"up\", \"h", &["h"]),
        ("plot(trials, x: \"r", &["response", "rt"]),
        ("train(net, letters[1..2], epo", &["epochs: "]),
        ("normal(sd: 2, ", &["mean: "]),
        ("network n { connect a -> b { init: 0, cop", &["copies: ", "copy"]),
        ("rule r() for link: pre -> post { post.slo", &["slope"]),
        ("1 # lett", &[]),
        ("print(\"lett", &[]),
    ];
    with_stack(|| {
        let mut session = session_after(MODEL);
        for (typed, expected) in cases {
            let found = help::complete(&mut session, typed, typed.len()).1;
            assert_eq!(found.iter().map(|candidate| &candidate.text).collect::<Vec<_>>(), *expected, "after {typed}");
        }
    });
}

#[test]
fn completion_works_at_every_place() {
    let tour = std::fs::read_to_string("grammar/tour.net").unwrap() + "\nnet.link.w[\"é\", nets[0].x[9].\"θ{";
    with_stack(|| {
        let mut session = session_after(MODEL);
        for (cursor, _) in tour.char_indices() {
            let (start, found) = help::complete(&mut session, &tour, cursor);
            assert!(found.iter().all(|candidate| candidate.text.starts_with(&tour[start..cursor])));
        }
    });
}

fn shown(code: &str, room: Room) -> String {
    with_stack(|| display::fitted(&session_after("").run(&Input::text("code", code)).unwrap(), room))
}

#[test]
fn decimals_line_up_and_cells_stay_on_their_line() {
    let code = r#"table({ name: ["a\nb", "猫"], x: [12.5, 0.125], n: [inf, 3], ok: [true, false] })"#;
    let expected = ["name       x    n     ok", "a\\nb  12.5    inf   true", "猫     0.125    3  false"];
    assert_eq!(shown(code, Room::UNLIMITED), expected.join("\n"));
    assert_eq!(shown("reshape(1..8, 2, 2, 2)", Room::UNLIMITED), "[1, :, :]\n1  2\n3  4\n[2, :, :]\n5  6\n7  8");
}

#[test]
fn a_cut_value_shows_both_ends_and_its_size() {
    let room = Room { columns: 42, rows: 5 };
    let table = shown("table({ trial: 1..100, a_column_whose_name_is_far_too_long_to_fit: 0 })", room);
    assert_eq!(table, "trial\n    1\n    2\n    …\n   99\n  100\n(100 rows in all; more columns: a_column_…");
    let vector = shown("1..1000", Room { columns: 20, ..room });
    assert_eq!(vector, "[1, 2, 3, 4, 5, 6,\n …\n 998, 999, 1000]\n(1000 in all)");
}

#[test]
fn values_fit_every_room() {
    let code = "let m = draw(normal(), 40, 30)
        [m, m[1], label(m[1], [\"unit {i}\" for i in 1..30]), table({ i: 1..40, out: m }), { m: m, n: 1 },
         [m, \"a\"], reshape(m, 4, 100, 3), pairs(m, m), []]";
    with_stack(|| {
        let values = session_after("").run(&Input::text("code", code)).unwrap();
        for (value, columns) in values.as_list().unwrap().iter().flat_map(|value| (30..120).map(move |n| (value, n))) {
            let text = display::fitted(value, Room { columns, rows: 12 });
            assert!(text.lines().all(|line| line.width() <= columns), "in {columns} columns:\n{text}");
            assert!(text.lines().count() <= 30, "{text}");
        }
    });
}

#[test]
fn the_slips_in_the_manual_are_errors() {
    let manual = std::fs::read_to_string("docs/language.md").unwrap();
    let rows = manual.lines().skip_while(|line| !line.starts_with("| Slip")).skip(2).take_while(|row| !row.is_empty());
    let slips: Vec<&str> = rows.map(|row| row.rsplit('`').nth(1).unwrap()).collect();
    assert!(!slips.is_empty());
    for code in slips {
        assert!(common::run(&Input::text("slip", code), common::seeded(1)).result.is_err(), "{code}");
    }
}

//! Runs the scripts that check themselves, the broken scripts, the examples, and the code in the docs.
//! `ONLY=word` keeps those whose path holds the word.

mod common;

use std::path::{Path, PathBuf};

use common::{files, run, script, seeded};
use netrig::eval::Options;
use netrig::session::Input;

fn chosen(folder: &str, extension: &str) -> Vec<PathBuf> {
    let word = std::env::var("ONLY").unwrap_or_default();
    files(folder, extension).into_iter().filter(|path| path.to_string_lossy().contains(&word)).collect()
}

/// Checks every path, and reports all that fail.
fn check_all(paths: Vec<PathBuf>, check: impl Fn(&Path) -> Result<(), String>) {
    let failures = paths.iter().filter_map(|path| check(path).err().map(|why| format!("{}:\n{why}", path.display())));
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn scripts_hold_and_give_the_same_on_every_path() {
    check_all(chosen("tests/scripts", "net"), |path| {
        let input = script(path, &[]);
        let eager = run(&input, Options { eager: true, threads: Some(1), ..seeded(1) });
        eager.result.clone()?;
        for (threads, lanes) in [(2, None), (1, Some(1)), (3, Some(5))] {
            let recorded = run(&input, Options { threads: Some(threads), lanes, ..seeded(1) });
            if (&recorded.printed, &recorded.result) != (&eager.printed, &eager.result) {
                return Err(format!("at {threads} threads and {lanes:?} lanes:\n{recorded:#?}\neagerly:\n{eager:#?}"));
            }
        }
        Ok(())
    });
}

#[test]
fn broken_scripts_get_their_messages() {
    for path in chosen("tests/errors", "net") {
        let input = script(&path, &[]);
        let message = run(&input, seeded(1)).result.expect_err(&input.name);
        assert!(message.contains(&input.name), "the message does not point into the script:\n{message}");
        assert_eq!(run(&input, Options { eager: true, ..seeded(1) }).result, Err(message.clone()));
        insta::with_settings!({ snapshot_path => "errors", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str(), message);
        });
    }
}

#[test]
fn examples_run() {
    check_all(chosen("examples", "net"), |path| {
        let folder = tempfile::tempdir().unwrap();
        let outcome = run(&Input { folder: folder.path().into(), ..script(path, &[]) }, Options::default());
        outcome.result?;
        if outcome.printed.is_empty() { Err("it prints nothing".into()) } else { Ok(()) }
    });
}

/// A page's `net` blocks run as one session. An `output` block must be what the block before it prints.
#[test]
fn the_code_in_the_docs_runs() {
    check_all([chosen(".", "md"), chosen("docs", "md")].concat(), |path| {
        let (page, folder) = (std::fs::read_to_string(path).unwrap(), tempfile::tempdir().unwrap());
        netrig::session::with_stack(|| {
            let capture = std::sync::Arc::new(common::Capture::default());
            let mut session = netrig::session::Session::new(Options::default(), capture.clone());
            let mut printed = String::new();
            for block in page.split("\n```").skip(1).step_by(2) {
                match block.split_once('\n').unwrap_or_default() {
                    ("net", code) => {
                        let input = Input { folder: folder.path().into(), ..Input::text("block", code) };
                        session.run(&input).map_err(|failure| session.render(&failure, false))?;
                        printed = std::mem::take(&mut capture.0.lock().unwrap());
                    }
                    ("output", shown) if shown.trim_end() != printed.trim_end() => {
                        return Err(format!("the page shows\n{shown}\nbut the code prints\n{printed}"));
                    }
                    _ => {}
                }
            }
            Ok(())
        })
    });
}

#[test]
fn everyday_code_is_recorded() {
    for name in ["path_dependent_values", "lists_of_records", "windows_and_lookups", "many_groups"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/scripts/{name}.net"));
        let explained = run(&script(&path, &[]), seeded(1)).explained;
        let wanted = |line: &&str| line.contains("replicate:") || line.contains(":5: summarize:");
        let experiments: Vec<&str> = explained.lines().filter(wanted).collect();
        assert!(!experiments.is_empty(), "{name}:\n{explained}");
        assert!(experiments.iter().all(|line| line.contains("cells recorded")), "{name}:\n{explained}");
    }
}

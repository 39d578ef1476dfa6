//! The experiments of Cousineau, Lacroix & Hélie (2003), and the `paper` command.
//! Expected values are the paper's, closed forms, or those of independent NumPy programs.

mod common;

use assert_cmd::Command;
use common::{assert_near, run, script, seeded};
use netrig::library::PAPERS;
use netrig::session::{Session, with_stack};
use serde_json::{Value as Json, json};

/// Runs an experiment on several seeds, and checks the value of `code` after each run.
fn on_seeds(name: &str, settings: &[(&str, &str)], code: &str, check: impl Fn(&Json)) {
    for seed in [1, 2, 3] {
        let mut input = script(format!("stdlib/papers/{name}.net"), settings);
        input.text += &format!("print(to_json({code}))\n");
        let outcome = run(&input, seeded(seed));
        let table = outcome.output().trim_end().rsplit_once('\n').unwrap().0;
        assert!(table.lines().all(|line| line.chars().count() <= 100), "{table}");
        assert!(!table.contains("not as expected"), "seed {seed}:\n{table}");
        let mut experiments = outcome.explained.lines().filter(|line| line.contains("replicate:")).peekable();
        assert!(experiments.peek().is_some() && experiments.all(|line| line.contains("cells recorded")), "{outcome:?}");
        check(&outcome.json());
    }
}

#[track_caller]
fn assert_all_near(found: &Json, expected: &[f64], tolerance: f64) {
    assert_eq!(found.as_array().unwrap().len(), expected.len());
    expected.iter().enumerate().for_each(|(i, expected)| assert_near(&found[i], *expected, tolerance));
}

#[test]
fn both_networks_learn_the_letters() {
    let code = "{ race_epochs: race_epochs, worst: max(races.epochs), typical: mean(typical), ordered: all(ordered)
        rival: max([mean(all(races.k == k, per: \"row\")) for k in races.k[not typical]])
        short: mean(delays[own]), long: mean(delays[not own]), times: by_features
        by_rmsd: by_rmsd, by_distance: by_distance, marks: [row.mark for row in claims] }";
    on_seeds("prn_letters", &[("epochs", "200")], code, |found| {
        assert_near(&found["race_epochs"], 2.26, 0.09);
        assert_near(&found["worst"], 4.5, 0.5);
        assert_near(&found["short"], 94.96, 0.3);
        assert_near(&found["long"], 105.0, 0.12);
        assert_near(&found["typical"], 0.34, 0.09);
        assert!(found["rival"].as_f64() < found["typical"].as_f64());
        assert_all_near(&found["times"], &[100.5, 96.7, 94.6], 0.4);
        assert_eq!(found["ordered"], true);
        assert_near(&found["by_rmsd"], 1.6, 0.1);
        assert_near(&found["by_distance"], 167.0, 0.5);
        let (yes, no) = ("reproduced", "not reproduced");
        assert_eq!(found["marks"], json!([yes, "close", yes, "in part", yes, no, yes, no, yes]));
    });
}

#[test]
fn without_the_fitted_margin_the_short_delays_do_not_reproduce() {
    on_seeds("prn_letters", &[("margin", "0"), ("epochs", "20")], "claims[2]", |short| {
        assert_near(&short["simulated"], 98.3, 0.3);
        assert_eq!(short["mark"], "not reproduced");
    });
}

#[test]
fn redundant_channels_follow_the_laws_of_order_statistics() {
    on_seeds("weibull", &[], "[row.simulated for row in claims]", |found| {
        let expected = [2.0, 1.0, 0.0, 1.92, 0.005, 10.0 / 101.0, 0.029_57, 0.104_81, 0.044];
        let tolerances = [0.045, 0.015, 0.016, 0.045, 0.01, 0.001, 0.001, 0.001, 0.01];
        (0..expected.len()).for_each(|i| assert_near(&found[i], expected[i], tolerances[i]));
    });
}

#[test]
fn noise_keeps_the_order_of_times() {
    on_seeds("noise", &[], "[row.simulated for row in claims]", |found| {
        assert_near(&found[0], 0.976, 0.01);
        for times in [&found[1], &found[2]] {
            assert!(times[0].as_f64() > times[1].as_f64() && times[1].as_f64() > times[2].as_f64(), "{times}");
        }
        assert_near(&found[3], 0.21, 0.03);
    });
}

#[test]
fn accuracy_rises_with_confidence() {
    on_seeds("confidence", &[], "accuracy", |found| assert_all_near(found, &[0.553, 0.747, 0.898, 0.978, 0.999], 0.03));
}

#[test]
fn pooling_breaks_millers_inequality() {
    let code = "{ exact: [row.reference for row in claims], simulated: [row.simulated for row in claims] }";
    on_seeds("redundancy", &[], code, |found| {
        assert_all_near(&found["exact"], &[0.0, 0.110, 0.237, 0.464], 0.001);
        assert_all_near(&found["simulated"], &[0.0, 0.110, 0.237, 0.464], 0.016);
    });
}

#[test]
fn a_hidden_layer_learns_parity() {
    let code = "{ flat: min(flat), accuracy: min(min(two.accuracy, many.accuracy)), epochs: max(max(two.epochs, many.epochs)) }";
    on_seeds("hidden", &[], code, |found| {
        assert!(found["flat"].as_f64() >= Some(0.25) && found["epochs"].as_f64() <= Some(4.0), "{found}");
        assert_eq!(found["accuracy"], 1);
    });
}

#[test]
fn the_autoassociator_recalls_whole_cues_but_few_partial_ones() {
    on_seeds("autoassociator", &[], "[heavy.whole, min(loads.whole), loads.partial[4]]", |found| {
        assert_eq!((&found[0], &found[1]), (&json!(1), &json!(1)));
        assert_near(&found[2], 0.165, 0.05);
    });
}

const SMALL: [&str; 3] = ["prn", "--set", "replications=20"];

fn netrig(command: &str, arguments: &[&str]) -> assert_cmd::assert::Assert {
    Command::new(env!("CARGO_BIN_EXE_netrig")).arg(command).args(arguments).assert()
}

fn printed(command: &str, arguments: &[&str]) -> String {
    String::from_utf8(netrig(command, arguments).success().get_output().stdout.clone()).unwrap()
}

fn small(options: &[&str]) -> String {
    printed("paper", &[&SMALL, options].concat())
}

#[test]
fn every_experiment_is_listed() {
    let list = printed("paper", &[]);
    assert_eq!(PAPERS.len(), common::files("stdlib/papers", "net").len());
    assert_eq!(list.lines().count(), PAPERS.len());
    for (line, paper) in list.lines().zip(PAPERS) {
        assert!(line.starts_with(paper.name) && line.ends_with(paper.title()), "{line}");
        assert!(line.chars().count() <= 100, "{line}");
    }
}

#[test]
fn the_source_runs_on_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.net");
    std::fs::write(&path, printed("paper", &["prn", "--source"])).unwrap();
    assert_eq!(printed("run", &[path.to_str().unwrap(), SMALL[1], SMALL[2]]), small(&[]));
}

#[test]
fn json_is_the_same_table_and_follows_the_seed() {
    let text = small(&["--json", "--seed", "5"]);
    let (data, table): (Json, _) = (serde_json::from_str(&text).unwrap(), small(&["--seed", "5"]));
    assert_eq!(data["seed"], 5);
    assert_eq!(data["claims"][1]["reference"], 94);
    for (claim, line) in data["claims"].as_array().unwrap().iter().zip(table.lines().skip(3)) {
        assert!(["claim", "says", "shows", "mark"].iter().all(|key| line.contains(claim[key].as_str().unwrap())));
    }
    assert_eq!(small(&["--json", "--seed", "5", "--threads", "1", "--lanes", "3"]), text);
    assert_ne!(small(&["--seed", "6"]), table);
}

#[test]
fn out_writes_the_tables_and_figures() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new {folder}");
    assert_eq!(small(&["--out", out.to_str().unwrap()]), small(&[]));
    let read = |name: &str| std::fs::read(out.join(name)).unwrap();
    assert!(read("prn_claims.csv").starts_with(b"claim,source,reference,simulated,"));
    assert_eq!(String::from_utf8(read("prn_race_runs.csv")).unwrap().lines().count(), 21);
    for figure in ["4", "5a", "5b", "5c", "6a", "6b", "6c"] {
        assert!(read(&format!("prn_figure_{figure}.png")).starts_with(b"\x89PNG"));
        assert!(String::from_utf8(read(&format!("prn_figure_{figure}.svg"))).unwrap().contains("<svg"));
    }
}

#[test]
fn mistakes_get_a_message() {
    let complaint = |arguments: &[&str], code| {
        String::from_utf8(netrig("paper", arguments).code(code).get_output().stderr.clone()).unwrap()
    };
    assert!(complaint(&["weibul"], 1).contains("`weibull`"));
    assert!(complaint(&["prn", "--json", "--set", "replication=1"], 1).contains("`replications`"));
    assert!(complaint(&["confidence", "--out", "Cargo.toml"], 1).contains("cannot be made"));
    assert!(complaint(&["--json"], 2).contains("<NAME>"));
    assert!(complaint(&["prn", "--source", "--json"], 2).contains("cannot be used with"));
}

#[test]
fn a_session_keeps_an_experiments_names() {
    with_stack(|| {
        let mut session = Session::new(seeded(1), std::sync::Arc::new(common::Capture::default()));
        let names = netrig::papers::run(&mut session, "confidence", &[("networks".into(), "4".into())]).unwrap();
        assert_eq!((names[0].as_str(), names.last().unwrap().as_str()), ("networks", "results"));
        assert_eq!(session.get("answers").unwrap().rows(), Some(4 * 80));
    });
}

#[test]
fn a_race_network_that_runs_out_of_epochs_has_not_learned() {
    on_seeds("prn_letters", &[("replications", "50"), ("epochs", "1")], "claims[1]", |epochs| {
        assert_eq!((&epochs["simulated"], &epochs["mark"]), (&json!("inf"), &json!("not reproduced")));
    });
}

//! The experiments of Shedden & Schneider (1991), against the bands of an independent NumPy version.

mod common;

use serde_json::Value;

use common::{run, script, seeded};
use netrig::session::Input;

/// An experiment's claims.
struct Findings(Value);

impl Findings {
    /// `hot` is how the lines start that must run recorded.
    fn of(name: &str, sets: usize, hot: &[&str]) -> Findings {
        let path = format!("stdlib/papers/{name}.net");
        let mut input = script(&path, &[("sets", &sets.to_string())]);
        input.text += "\nprint(to_json(results.claims))";
        let outcome = run(&input, seeded(1));
        let claims = outcome.json();
        for start in hot {
            let line = input.text.lines().position(|line| line.trim().starts_with(start)).expect(start) + 1;
            let told = outcome.explained.lines().find(|told| told.starts_with(&format!("{path}:{line}:")));
            assert!(told.is_some_and(|told| told.contains("recorded")), "{start}\n{}", outcome.explained);
        }
        Findings(claims)
    }

    fn row(&self, claim: &str) -> &Value {
        self.0.as_array().unwrap().iter().find(|row| row["claim"] == claim).expect(claim)
    }

    fn numbers(&self, claim: &str) -> Vec<f64> {
        let simulated = &self.row(claim)["simulated"];
        let all = simulated.as_array().map_or(std::slice::from_ref(simulated), Vec::as_slice);
        all.iter().map(|x| x.as_f64().expect(claim)).collect()
    }

    #[track_caller]
    fn assert_within(&self, bands: &[(&str, f64, f64)]) {
        for (claim, low, high) in bands {
            let found = self.numbers(claim);
            assert!(found.iter().all(|x| (low..=high).contains(&x)), "{claim}: {found:?} is not in {low} to {high}");
        }
    }
}

#[test]
fn vector_comparison_lies_in_its_bands() {
    let findings = Findings::of("cap2", 50, &["let recall", "let trials"]);
    findings.assert_within(&[
        ("accuracy after training", 0.99, 1.0),
        ("output-target correlation", 0.970, 0.982),
        ("hidden activity, match", 0.865, 0.90),
        ("hidden activity, no match", 0.69, 0.73),
        ("d', hidden, squares", 2.65, 3.7),
        ("d', hidden, squares, two comparisons", 0.8, 1.45),
        ("d', hidden, squares, feedback 0", 1.8, 2.6),
        ("d', hidden, absolute", 2.5, 3.5),
        ("d', output, squares", 3.6, 5.0),
        ("d', output, squares, feedback 0", 2.8, 3.9),
        ("d', output, absolute", 4.2, 6.1),
        ("best d' of several comparisons, hidden", 0.0, 1.6),
        ("best d' of several comparisons, output", 0.0, 2.1),
        ("best feedback, hidden and output", 0.1, 0.1),
    ]);
    assert_eq!(findings.row("errors at d' 4, 3, 2, 1, 0.5")["mark"], "reproduced");
    // Their bands end over one standard deviation short of the published values.
    for claim in ["d', output, squares", "d', output, absolute"] {
        assert!(["close", "not reproduced"].contains(&findings.row(claim)["mark"].as_str().unwrap()));
    }
}

#[test]
fn serial_search_is_accurate_and_self_terminating() {
    let findings = Findings::of("serial_search", 20, &["sweep load"]);
    findings.assert_within(&[
        ("serial accuracy, loads 1 to 4", 0.93, 1.0),
        ("steps an item, target present", 2.35, 2.6),
        ("steps an item, target absent", 5.0, 5.0),
        ("variance an item, target present", 10.0, 10.8),
    ]);
    let at_once = findings.numbers("accuracy with all items at once");
    assert_eq!(at_once.len(), 4);
    for (found, expected) in at_once.into_iter().zip([0.98, 0.79, 0.73, 0.69]) {
        assert!((found - expected).abs() < 0.05, "{found} is not near {expected}");
    }
}

#[test]
fn priority_flattens_only_consistent_search() {
    Findings::of("priority", 20, &["for _ in 1..practice", "sweep load"]).assert_within(&[
        ("steps an item, consistent mapping", -0.1, 0.1),
        ("steps an item, varied mapping", 2.2, 2.6),
    ]);
}

#[test]
fn feedback_latches_a_vector() {
    Findings::of("latching", 50, &["sweep feedback"]).assert_within(&[
        ("activity after 20 steps, feedback 0", 0.0, 0.001),
        ("activity after 20 steps, feedback 0.1", 0.93, 1.0),
        ("correlation with the loaded vector, feedback 0.1", 0.94, 1.0),
    ]);
}

#[test]
fn an_impossible_vector_set_is_an_error() {
    let message = run(&Input::text("code", "use cap2\nvector_set(number: 2, size: 2)"), seeded(1)).result.unwrap_err();
    assert!(message.contains("no such vectors were found"), "{message}");
}

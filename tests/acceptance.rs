//! Whole models, against figures from independent programs and closed forms.

mod common;

use common::{Outcome, assert_near, run, script, seeded};
use netrig::eval::Options;
use serde_json::json;

fn model(name: &str, settings: &[(&str, &str)], options: Options) -> Outcome {
    run(&script(format!("tests/acceptance/{name}.net"), settings), options)
}

#[test]
fn figures_are_in_their_bands_with_any_seed() {
    for seed in [1, 2, 3] {
        assert_near(&model("prn_letters", &[], seeded(seed)).json()["figure"], 2.26, 0.09);
        assert_near(&model("perceptron", &[], seeded(seed)).json()["figure"], 0.00777, 0.00002);
        assert_near(&model("lca", &[], seeded(seed)).json()["figure"], 426.0, 4.0);
        assert_near(&model("cap2", &[], seeded(seed)).json()["figure"], (2.65 + 3.7) / 2.0, (3.7 - 2.65) / 2.0);
    }
}

#[test]
fn large_products_have_their_means() {
    for (algebra, mean, tolerance) in
        [("strength", 256.0, 1.0), ("min_plus", 0.0392, 0.001), ("city_block", 341.3, 1.0)]
    {
        assert_near(&model("product", &[("algebra", algebra)], seeded(4)).json()["figure"], mean, tolerance);
    }
}

#[test]
fn one_network_runs_under_five_semirings() {
    let mut found = model("swap", &[], seeded(1)).json();
    let smooth = found["outputs"].as_array_mut().unwrap().remove(3);
    assert_near(&smooth[0], -((-1f64).exp() + (-3f64).exp()).ln(), 1e-12);
    assert_near(&smooth[1], -((-4f64).exp() + (-2f64).exp()).ln(), 1e-12);
    let outputs = json!([[4, 6], [3, 4], [3, 4], [1, 2]]);
    assert_eq!(found, json!({ "outputs": outputs, "thresholds": [3, "inf"], "winner": 1, "neutral": true }));
}

const SMALL: [(&str, &[(&str, &str)]); 4] = [
    ("prn_letters", &[("replications", "70"), ("epochs", "6")]),
    ("perceptron", &[("replications", "70"), ("epochs", "6")]),
    ("lca", &[("trials", "150")]),
    ("cap2", &[("sets", "2")]),
];

#[test]
fn every_path_gives_the_same_bits() {
    for (name, settings) in SMALL {
        let eager = model(name, settings, Options { eager: true, threads: Some(1), ..seeded(5) });
        for (threads, lanes) in [(1, Some(1)), (2, Some(7)), (1, Some(32)), (3, Some(64)), (2, None)] {
            let recorded = model(name, settings, Options { threads: Some(threads), lanes, ..seeded(5) });
            assert_eq!(recorded.output(), eager.output(), "{name} at {threads} threads and {lanes:?} lanes");
        }
    }
}

#[test]
fn every_simd_level_gives_the_same_bits() {
    for (name, settings) in SMALL {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("netrig");
        command.args(["run", &format!("tests/acceptance/{name}.net"), "--seed=5"]).env("NETRIG_SIMD", "baseline");
        command.args(settings.iter().map(|(name, value)| format!("--set={name}={value}")));
        command.assert().success().stdout(model(name, settings, seeded(5)).output().to_string());
    }
}

#[test]
fn the_benchmarked_loops_are_recorded() {
    let expected =
        ["replicate: 70 cells recorded", "replicate: 70 cells recorded", "with refill", "sweep: 640 cells recorded"];
    for ((name, settings), wanted) in SMALL.into_iter().zip(expected) {
        let explained = model(name, settings, seeded(5)).explained;
        assert!(explained.contains(wanted), "{name}:\n{explained}");
    }
}

/// Published results must come out again. These are pins, not proofs: the kernels' tests check the distributions.
#[test]
fn a_seed_keeps_its_draws() {
    let code = "
        let families = [uniform(), normal(), exponential(mean: 1), weibull(shape: 1.5, scale: 1), lognormal(),
                        gamma(shape: 2, scale: 1), beta(2, 3), poisson(4), binomial(20, 0.3), bernoulli(0.5)]
        for family in families { print(to_json(sum(draw(family, 2000)))) }
        print(to_json([shuffle(1..4), replicate 4 { draw(uniform()) }, seeded(\"key\", fn() => draw(normal(), 4))]))";
    insta::assert_snapshot!(run(&netrig::session::Input::text("pins", code), seeded(2003)).output());
}

#[test]
fn a_product_shared_among_threads_has_the_same_bits() {
    let settings = [("size", "333"), ("algebra", "city_block")];
    let on = |threads| model("product", &settings, Options { threads: Some(threads), ..seeded(6) });
    assert_eq!(on(1).output(), on(5).output());
}

#[test]
fn a_script_runs_with_any_line_ending() {
    let input = script("tests/acceptance/swap.net", &[]);
    for ending in ["\r\n", "\r"] {
        let saved = netrig::session::Input { text: input.text.replace('\n', ending), ..input.clone() };
        assert_eq!(run(&saved, seeded(1)).output(), run(&input, seeded(1)).output());
    }
}

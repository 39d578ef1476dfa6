//! `fit` and the response-time simulators. These need too many trials to run eagerly, as tests/scripts does.

mod common;

use common::{Outcome, run, script, seeded};
use netrig::eval::Options;
use netrig::search::{Axis, Ending, minimise};
use netrig::session::Input;
use rand::{RngExt, SeedableRng};

fn outcome(code: &str) -> Outcome {
    run(&Input::text("test.net", &format!("use response_time\n{code}")), seeded(1))
}

/// `likely` holds a proportion to 4.5 standard errors of its probability, which chance exceeds once in 150,000.
#[track_caller]
fn holds(code: &str) -> Outcome {
    let outcome = outcome(&format!(
        r#"
        fn near(found, expected, within) {{ assert(abs(found - expected) <= within, "{{found}} is not {{expected}}") }}
        fn likely(events, p) {{ near(mean(events), p, 4.5 * sqrt(p * (1 - p) / len(events)) + 1e-5) }}
        fn agrees(trials, log_density, responses, delay, deadline) {{
          let width = (deadline - delay) / 8000
          let t = delay + width * ((1..8000) - 0.5)
          for response in 1..responses {{
            let by_then = width * cumsum(exp(log_density(t, response)))
            for i in [100, 250, 500, 1000, 2000, 4000, 8000] {{
              likely(trials.response == response and trials.rt <= delay + i * width, by_then[i])
            }}
          }}
          likely(trials.response == 0 and trials.rt == inf, exp(log_density(inf, 0)))
        }}
        {code}"#
    ));
    outcome.output();
    outcome
}

#[test]
fn diffusion_is_within_one_percent_of_the_closed_form() {
    holds(
        "let trials = simulate_diffusion(400_000, drift: 1, boundary: 1, delay: 0)
        near([mean(trials.response == 1) / 0.7310586, mean(trials.rt) / 0.2310586], 1, 0.01)",
    );
}

#[test]
fn diffusion_agrees_with_its_likelihood() {
    holds(
        "for p in [[0, 1, 0.5, 1], [-0.7, 2.5, 0.7, 1.5], [3, 0.6, 0.1, 0.4], [25, 2, 0.05, 0.3]] {
          let trials = simulate_diffusion(100_000, p[1], p[2], 0.2, start: p[3], deadline: p[4])
          let density = fn(rt, response) => wiener_log_density(rt, response == 1, p[1], p[2], 0.2, p[3], deadline: p[4])
          agrees(trials, density, 2, 0.2, p[4])
        }",
    );
}

#[test]
fn the_lba_agrees_with_its_likelihood() {
    holds(
        "for positive in [true, false] { for drifts in [[3, 1], [0.5, -0.5, -4]] {
          let trials = simulate_lba(100_000, drifts, 1, 0.6, 0.2, sd: 0.8, positive: positive, deadline: 2)
          let density = fn(rt, response) => lba_log_density(rt, response, drifts, 1, 0.6, 0.2, 0.8, positive, deadline: 2)
          agrees(trials, density, len(drifts), 0.2, 2)
        } }",
    );
}

/// The values are those of SequentialSamplingModels.jl's tests.
#[test]
fn the_lca_gives_the_published_values() {
    holds(
        "let trials = simulate_lca(200_000, [2.5, 2], threshold: 1.5, leak: 0.1, inhibition: 0.2, delay: 0.3)
        let time = fn(response) => mean(trials.rt[trials.response == response])
        near([mean(trials.response == 1), time(1), time(2)], [0.600, 0.748, 0.756], 0.005)",
    );
}

#[test]
fn the_other_simulators_agree_with_their_closed_forms() {
    holds(
        "likely(simulate_detection(50_000, signal: 1.5, criterion: 0.5).response == 1, normal_cdf(1))
        likely(simulate_detection(50_000, 1, 0.5, samples: 4).response == 1, normal_cdf(1))
        likely(simulate_detection(50_000, 1, 1, channels: 3, pool: max).response == 2, 0.5 * normal_cdf(1) ^ 2)

        # The gambler's ruin.
        let walks = simulate_random_walk(50_000, p: 0.6, threshold: 4, delay: 0.2)
        let up = 1 / (1 + (0.4 / 0.6) ^ 4)
        likely(walks.response == 1, up)
        near(mean(walks.rt), 0.2 + 0.01 * 4 * (2 * up - 1) / 0.2, 4.5 * sd(walks.rt) / sqrt(50_000))

        # A counter finishes at a gamma time, while the other's Poisson count is short.
        let short = fn(t, rate, k) => sum([exp(j * log(rate * t) - rate * t - log_gamma(j + 1)) for j in 0..k - 1], per: \"column\")
        let rates = [12, 7]
        let counts = [4, 3]
        let density = fn(rt, r) => if r == 0 { log(short([0.4], 12, 4) * short([0.4], 7, 3)) } else {
          let t = rt - 0.2
          counts[r] * log(rates[r] * t) - log(t) - rates[r] * t - log_gamma(counts[r]) + log(short(t, rates[3 - r], counts[3 - r]))
        }
        agrees(simulate_poisson_race(50_000, rates, counts, 0.2, deadline: 0.6), density, 2, 0.2, 0.6)

        # The least of 4 exponential delays is exponential, at 4 times the rate.
        network two over race { input a: 1; output b: 2; connect a -> b { init: 0, copies: 4, noise: exponential(mean: [1, 2]) } }
        let first = fn(rt, r) => if r == 0 { -6 * 0.4 } else { log(4 / r) - 6 * (rt - 0.2) }
        agrees(simulate_race(50_000, two(), [true], 0.2, deadline: 0.6), first, 2, 0.2, 0.6)",
    );
}

#[test]
fn every_simulator_counts_the_trials_that_miss_its_deadline() {
    holds(
        "for trials in [
          simulate_random_walk(20, 0.5, 1000, 0.2, deadline: 1),
          simulate_diffusion(20, 0, 1000, 0.2, deadline: 1),
          simulate_poisson_race(20, [0, 0], 3, 0.2),
          simulate_lba(20, [-50, -50], 1, 0.5, 0.2, positive: false),
          simulate_lca(20, [0, 0], 1000, 1, 0, 0.2, deadline: 1),
        ] { assert(len(trials) == 20 and trials.response == 0 and trials.rt == inf) }",
    );
}

// The bounds of the recoveries are about four standard deviations of each estimate, over 20 other data sets.

#[test]
fn a_diffusion_is_recovered() {
    holds(
        "let condition = repeat([1, 2], each: 2500)
        let trials = simulate_diffusion(5000, [0.5, 2][condition], boundary: 1.5, delay: 0.3, start: 0.4)
        let loss = fn(p) => -sum(wiener_log_density(trials.rt, trials.response == 1, p.drift[condition], p.boundary, p.delay, p.start))
        let found = fit(loss, { drift: [1, 1], boundary: 1, delay: 0.1, start: 0.5 }, { boundary: [0.1, 5], start: [0.05, 0.95] })
        assert(found.converged)
        near(found.best.drift, [0.5, 2], 0.15)
        near([found.best.boundary, found.best.delay, found.best.start], [1.5, 0.3, 0.4], [0.035, 0.006, 0.017])",
    );
}

#[test]
fn an_lba_is_recovered() {
    holds(
        "let trials = simulate_lba(5000, [2.5, 1.5], threshold: 1.3, start_range: 1, delay: 0.25, deadline: 1000)
        let loss = fn(p) => -sum(lba_log_density(trials.rt, trials.response, p.drifts, p.range + p.gap, p.range, p.delay))
        let found = fit(loss, { drifts: [2, 2], range: 0.5, gap: 1, delay: 0.1 }, { range: [0.01, 5], gap: [0, 5] })
        assert(found.converged)
        near(found.best.drifts, [2.5, 1.5], [0.22, 0.34])
        near([found.best.range, found.best.gap, found.best.delay], [1, 0.3, 0.25], [0.16, 0.13, 0.034])",
    );
}

#[test]
fn a_race_network_is_recovered_without_recording_each_evaluation() {
    let outcome = holds(
        "network channels(means) over race { input a: 1; output b: 2; connect a -> b { init: 0, copies: 4, noise: exponential(mean: means) } }
        fn trials(p, n) {
          let net = channels(p.means)
          net.b.k = 2
          simulate_race(n, net, [true], p.delay)
        }
        let observed = trials({ means: [0.5, 0.9], delay: 0.25 }, 5000)
        let found = fit(fn(p) => quantile_loss(observed, trials(p, 10_000)), { means: [1, 1], delay: 0.1 }, { means: [0.01, 5], delay: [0, 1] })
        assert(found.converged and found.evaluations > 100)
        near(found.best.means, [0.5, 0.9], [0.04, 0.12])
        near(found.best.delay, 0.25, 0.008)",
    );
    let line = outcome.explained.lines().find(|line| line.contains("sweep")).expect("the simulator is explained");
    let recordings = line.rsplit_once('(').and_then(|(_, rest)| rest.split(' ').next()?.parse::<usize>().ok());
    assert!(recordings.is_some_and(|n| n < 10) && !line.contains("one by one"), "{line}");
}

/// The expected values are SciPy's maximum-likelihood estimates for these times.
#[test]
fn shapes_are_fitted_as_scipy_fits_them() {
    holds(
        "let times = [0.41, 0.45, 0.47, 0.48, 0.5, 0.52, 0.53, 0.55, 0.58, 0.6, 0.63, 0.68, 0.74, 0.83, 0.36, 0.57]
        let w = fit_weibull(times).best
        near([w.shape, w.scale, w.shift], [1.98763, 0.25401, 0.33080], 1e-3)
        near(fit_weibull(times, shift: 0).best.shape, 4.87197, 1e-3)
        let e = fit_ex_gaussian(times).best
        near([e.mu, e.sigma, e.tau], [0.45772, 0.07175, 0.09853], 1e-3)",
    );
}

/// Cycles for control, conflict and congruent trials, from an independent simulation with the same constants.
#[test]
fn the_stroop_example_takes_the_known_cycles() {
    let mut input = script("examples/stroop.net", &[]);
    input.text += "print(to_json(model.cycles))";
    assert_eq!(run(&input, Options::default()).json(), serde_json::json!([24, 25, 23, 35, 47, 30]));
}

#[test]
fn the_examples_take_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |input| run(&Input { folder: folder.path().into(), ..input }, seeded(1));
    let files = r#"use response_time
        let trials = simulate_diffusion(200, 1, 1.5, 0.3)
        save(trials with { response: 2 - trials.response }, "trials.csv")
        save(table({ task: ["word", "colour"], condition: "control", rt: [440, 550] }), "stroop.csv")
        save(table({ input_a: [1, 0], input_b: [0, 1], target_c: [0, 1] }), "items.csv")"#;
    in_folder(Input::text("files.net", files)).output();
    let (trials, levels) = (("data", "\"trials.csv\""), ("levels", "[1, 0]"));
    for (name, settings, expected) in [
        ("stroop", vec![("data", "\"stroop.csv\"")], "a cycle takes 10.000, after a delay of 200.0"),
        ("race_or_diffusion", vec![trials, levels, ("simulated", "500")], "g_squared"),
        ("recovery", vec![trials, levels, ("participants", "3")], "correlation"),
        ("relearning", vec![("data", "\"items.csv\""), ("networks", "2")], "epochs_to_relearn"),
    ] {
        let outcome = in_folder(script(format!("examples/{name}.net"), &settings));
        assert!(outcome.output().contains(expected), "{}", outcome.printed);
    }
}

#[test]
fn bad_trials_are_named_by_row() {
    let uses = [
        "as_trials(t)",
        "quantile_loss(t, simulate_diffusion(9, 1, 1, 0))",
        "lba_log_density(t.rt, t.response, [1, 2], 1, 0.5, 0)",
        "wiener_log_density(t.rt, t.response - 1, 1, 1, 0)",
    ];
    for (response, rt, message) in [
        ("[1, 2, 1]", "[0.5, 0 / 0, 0.6]", "the time in row 2 is missing"),
        ("[1, 2, 1]", "[0.5, 0.6, -1]", "the time in row 3 is -1"),
        ("[1, 2, 1]", r#"["0.5", "slow", "0.6"]"#, r#"the time in row 2 is "slow""#),
        ("[1, 2, 3]", "0.5", "the response in row 3 is"),
        ("[1, 0, 2]", "0.5", "the response in row 2 is"),
        ("[1, 0 / 0, 2]", "0.5", "the response in row 2 is missing"),
    ] {
        for call in uses {
            let error =
                outcome(&format!("let t = table({{ response: {response}, rt: {rt} }})\n{call}")).result.unwrap_err();
            assert!(error.contains(message) && error.contains("test.net:3"), "{call}:\n{error}");
        }
    }
}

#[test]
fn bad_fits_get_their_messages() {
    for (arguments, message) in [
        ("3, { x: 1 }", "expected a function"),
        ("fn(p) => 1, {}", "finds 1 to 1000 numbers"),
        ("fn(p) => 1, { x: \"a\" }", "the start of `x` must be a number"),
        ("fn(p) => 1, { x: inf }", "the start of `x` must be finite"),
        ("fn(p) => 1, { rate: 1 }, { rat: [0, 1] }", "did you mean `rate`?"),
        ("fn(p) => 1, { x: [1, 7] }, { x: [0, 5] }", "`x[2]` starts at 7, outside its bounds of 0 to 5"),
        ("fn(p) => 1, { x: 1 }, { x: [5, 0] }", "the lower first"),
        ("fn(p) => 1, { x: 1 }, { x: 5 }", "must be `[low, high]`"),
        ("fn(p) => 1, { x: 1 }, limit: 0", "at least one evaluation"),
        ("fn(p) => 1, { x: 1 }, restarts: 1e9", "at most 100000 restarts"),
        ("fn(p) => [1, 2], { x: 1 }", "the loss must be one number"),
        ("fn(p) => log(p.x), { x: -1 }", "while fitting, at { x: -1 }"),
    ] {
        let error = outcome(&format!("fit({arguments})")).result.unwrap_err();
        assert!(error.contains(message), "{arguments}:\n{error}");
    }
}

/// A bowl whose axes are independent has its bounded minimum at its centre, clamped.
#[test]
fn the_search_finds_the_bottom_of_random_bowls_and_stays_in_bounds() {
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let (mut axes, mut bowl) = (vec![], vec![]);
        for _ in 0..random.random_range(1..=5) {
            let scale = 10f64.powf(random.random_range(-3.0..3.0));
            let start = scale * random.random_range(0.5..2.0);
            let mut reach = || [0.0, scale, 3.0 * scale, f64::INFINITY][random.random_range(0..4)];
            axes.push(Axis { start, low: start - reach(), high: start + reach() + scale / 2.0 });
            bowl.push((scale * random.random_range(-3.0..5.0), scale));
        }
        let mut loss = |x: &[f64]| {
            assert!(axes.iter().zip(x).all(|(axis, x)| (axis.low..=axis.high).contains(x)));
            Ok::<f64, ()>(bowl.iter().zip(x).map(|((centre, scale), x)| ((x - centre) / scale).powi(2)).sum())
        };
        let found = minimise(&axes, &axes.iter().map(|axis| axis.start).collect::<Vec<_>>(), 2000, &mut loss).unwrap();
        assert_eq!(found.ending, Ending::Converged, "{axes:?} {bowl:?}");
        for ((axis, (centre, scale)), x) in axes.iter().zip(&bowl).zip(&found.best) {
            let bottom = centre.clamp(axis.low, axis.high);
            assert!((x - bottom).abs() < 1e-3 * scale, "{found:?} in {axes:?} {bowl:?}");
            assert!(bottom == *centre || axis.touched(*x) == Some(bottom), "{found:?} in {axes:?} {bowl:?}");
        }
    }
}

//! Every kind of result, and every place where an experiment may stand.

use std::time::Duration;

use netrig::eval::Options;
use netrig::session::{Input, with_stack};
use netrig::value::Value;

use super::{Live, Project, Ran, varied};

/// Stops a script at one point after another, under other settings each time. Then shares it among
/// shards. Both must end as the uninterrupted run does, which is given.
#[track_caller]
fn survives(script: &str) -> Ran {
    let [direct, project, shared] = [(); 3].map(|()| Project::new(&format!("seed 3\n{script}")));
    let whole = project.plain();
    assert!(whole.result.is_ok(), "{}", whole.result.unwrap_err());
    let looks = direct.resume().agrees_with(&whole).looks;
    assert_eq!(direct.resume().agrees_with(&whole).computed, 0, "{script}");

    for attempt in 0..6 {
        let stopped = project.run_with(varied(project.options(None), attempt), looks * (attempt + 1) / 12);
        assert!(stopped.result == whole.result || stopped.result == Err("Interrupted\n".into()), "{stopped:?}");
    }
    project.resume().agrees_with(&whole);
    let again = project.run_with(varied(project.options(None), 1), usize::MAX);
    again.agrees_with(&whole);
    assert_eq!(again.computed, 0, "{script}");

    for (n, shard) in ["1/3", "2/2", "3/3", "1/7"].into_iter().enumerate() {
        shared.run_with(varied(shared.options(Some(shard)), n), usize::MAX);
    }
    shared.resume().agrees_with(&whole);
    whole
}

#[test]
fn cells_give_any_data() {
    for body in [
        "draw(normal())",
        "draw(uniform()) < 0.5",
        "[-0, inf, -inf, 5e-324 * draw(uniform(1, 9))]",
        "label(draw(normal(), 2), [\"left\", \"right\"])",
        "{ rt: draw(normal()), right: draw(uniform()) < 0.5, name: \"same\", nothing: zeros(0) }",
        "if draw(uniform()) < 0.5 { \"héllo\" } else { \"\" }",
        "\"cell {draw(normal())}\"",
        "let x = draw(normal(), 5); x[x > 0]",
        "table({ t: 1..3, x: draw(normal(), 3), group: \"a\" })",
        "let n = draw(poisson(1)); table({ t: 1..n, x: draw(normal(), n) })",
        "{ inner: { list: [\"a\", draw(normal()), none] }, d: normal(draw(normal()), 1) }",
        "if draw(uniform()) < 0.2 { none } else { draw(normal(), 2, 2) }",
        "pairs(draw(normal(), 2, 3))",
        "mean(replicate 3 { draw(normal()) })",
    ] {
        survives(&format!("replicate 90 {{ {body} }}"));
    }
}

#[test]
fn the_groups_of_a_sweep_interleave() {
    let script = "sweep a in 1..30, n in [1, 3, 2], f in [sum, max], b in 1..2 { f(draw(normal(a, b), n)) }";
    survives(script);
}

#[test]
fn cells_give_functions_networks_and_figures() {
    let whole = survives(
        r#"
        patterns task { a: x -> yes, b: y -> }
        rule push(rate) for link: pre -> post { state calls = 0; calls += 1; link.w += rate * calls }
        network unit(rate) {
          control level = 2
          input i: task.inputs
          output o: task.outputs { activation: fn(x) => tanh(rate * x), gain: level }
          connect c: i -> o { init: uniform(-1, 1), learn: push(rate) }
        }
        let outer = unit(0.5)
        let made = sweep rate in [0.1, 0.2], run in 1..6 {
          let net = unit(rate)
          train(net, task, epochs: 2)
          train(outer, task, epochs: run)
          let shift = draw(normal())
          { net: net, layer: net.o, outer: outer, f: fn(x) => x + shift + sum(net.c.w), g: fn(x) => rate * x,
            builtin: exp, op: +, semiring: min_plus, figure: bubbles([[rate, inf]]) }
        }
        for row in made {
          train(row.net, task, epochs: 1)
          present(row.net, [1, 0])
          print(to_json([row.f(1), row.builtin(1), row.op(1, 2)]), to_json(row.layer.out), to_json(row.outer.c.w))
        }
        print(made.net[1], diagram(made.net[12]), made.figure[1], made.semiring[1] == min_plus)
        print(len(unique(made.g)), len(unique(made.figure)), len(unique(made.semiring)), len(unique(made.net)))
        made"#,
    );
    assert!(whole.printed.ends_with("2 2 1 12\n"), "{whole:?}");
}

#[test]
fn experiments_stand_anywhere() {
    survives(
        "fn mean_of(shift, n) { mean(replicate n { shift + draw(normal()) }) }
        let first = replicate 70 { draw(normal()) }
        let total = 0
        for i in 1..12 { total += mean_of(total, 5 + i) }
        # These share a place and a stream, and differ only in what they are given.
        let paired = [seeded(1, fn() => mean_of(shift, 9)) for shift in 1..3]
        for i in 1..300 { total += sum(replicate 1 { draw(normal()) }) + len(replicate 0 { 1 }) }
        let best = fit(fn(p) => (mean_of(p.shift, 20) - mean(first)) ^ 2, { shift: 1 }, limit: 25)
        let groups = summarize(table({ g: [1, 1, 2], x: first[1..3] }), by: \"g\", fn(rows) => mean_of(sum(rows.x), 8))
        [total, paired, best, groups, draw(normal())]",
    );
}

/// The cells of the sweep record the loop, with its experiment. A resumed run does not, as they are stored.
#[test]
fn a_loop_that_a_cell_has_recorded_hides_no_experiment() {
    survives(
        "fn total(shift) { let sum = 0; for i in 1..400 { sum += (replicate 1 { shift + draw(normal()) })[1] }; sum }
        let inside = sweep shift in 1..3 { total(shift) }
        [inside, [seeded(1, fn() => [total(shift), mean(replicate 5 { shift })]) for shift in 1..3]]",
    );
}

#[test]
fn what_cells_print_comes_once_and_in_order() {
    let script = "print(\"before\")
        sweep i in 1..100, n in [1, 2] { let x = sum(draw(normal(), n)); if x > 1 { print(i, n, x) }; x }
        print(\"between\")
        replicate 5 { replicate 2 { print(draw(normal())) } }";
    assert!(survives(script).printed.lines().count() > 30);
}

#[test]
fn a_cell_that_fails_fails_again() {
    let script = "sweep i in 1..100 { if i % 9 == 0 { print(i) }; assert(i != 72 and i != 90); draw(normal()) }";
    let project = Project::new(script);
    let whole = project.plain();
    whole.fails("i = 72");
    for shard in ["1/2", "2/2"] {
        project.shard(shard);
    }
    for attempt in 0..4 {
        project.run_with(varied(project.options(None), attempt), usize::MAX).agrees_with(&whole);
    }
    let project = Project::new("sweep i in 1..9 { if i < 7 { { a: 1 } } else { 1 } }");
    for _ in 0..2 {
        project.resume().agrees_with(&project.plain()).fails("i = 7");
    }
}

#[test]
fn a_stored_fit_warns_again() {
    for script in [
        "sweep low in [2, 3] { fit(fn(p) => p.x ^ 2, { x: 5 }, bounds: { x: [low, 9] }).loss }",
        "fit(fn(p) => p.x ^ 2 + 0 * p.y, { x: 5, y: 1 }, bounds: { x: [-9, 9], y: [0, 2] }, restarts: 3)",
    ] {
        let project = Project::new(&format!("seed 1\n{script}"));
        let (first, second) = (project.resume(), project.resume());
        second.agrees_with(&project.plain());
        assert!(!first.warnings.is_empty() && first.computed > 0);
        assert_eq!((second.warnings, second.computed), (first.warnings, 0));
    }
}

#[test]
fn a_nan_keeps_its_bits() {
    let project = Project::new("");
    let run = || {
        let mut live = Live::new(project.options(None));
        live.session.set("x", Value::vector(vec![f64::from_bits(0xfff8_0000_dead_beef), -0.0]));
        live.run(&Input::text("code", "sweep i in 1..80 { { all: x, one: x[1 + i % 2] } }"), usize::MAX)
    };
    let (first, second) = with_stack(|| (run(), run()));
    assert!(second.agrees_with(&first).result.as_ref().unwrap().contains("[fff80000deadbeef, 8000000000000000, fff8"));
    assert_eq!((first.computed, second.computed), (80, 0));
}

#[test]
fn an_interruption_keeps_every_cell_that_has_finished() {
    let project = Project::new("seed 1\nreplicate 640 { print(\"done\"); draw(normal()) }");
    let mut options = project.options(None);
    options.eager = true;
    options.checkpoint.as_mut().unwrap().interval = Duration::MAX;
    let stopped = project.run_with(options, 137);
    let finished = stopped.printed.lines().count();
    assert!(!finished.is_multiple_of(10), "it stops inside a task");
    assert_eq!(project.resume().notes, [format!("model.net:2: {finished} of 640 cells are in the checkpoint")]);
}

/// A task would take 200 of these cells, and only the last of them show that it will be long.
#[test]
fn a_program_stores_its_cells_before_its_task_ends() {
    let project = Project::new(
        "seed 1
        sweep i in 1..3200 {
          let x = 0
          while x < 1000 or i >= 150 { x += sum(draw(uniform(), 100)) / 100 }
          x
        }",
    );
    let stopped = project.run_with(Options { lanes: Some(1), ..project.options(None) }, 400);
    stopped.fails("Interrupted");
    let notes = project.run_with(project.options(None), 400).notes;
    let stored: u64 = notes[0].split(' ').nth(1).unwrap().parse().unwrap();
    assert!((100..150).contains(&stored) && stored == stopped.computed, "{notes:?}");
}

/// As in a notebook: an input is stopped, another has a slip, and the first is run again.
#[test]
fn a_session_resumes_an_input_and_so_does_a_new_one() {
    let project = Project::new("");
    let declare = Input::text("1", "network n { input a: 1 }; fn scaled(k) { fn(x) => k * x }");
    let long = Input::text("2", "let made = replicate 50 { { f: scaled(gain * draw(normal())), net: n() } }");
    let last = Input::text("3", "replicate 7 { made.f[50](1) + len(made.net[1].a.out) }");
    let run = |gain: f64, stumbles: bool| {
        let mut live = Live::new(project.options(None));
        live.session.set("gain", gain.into());
        if stumbles {
            live.run(&Input::text("slip", "fn g() { 1 }; replicate 5 { g() }; fail(\"no\")"), usize::MAX).fails("no");
        }
        live.run(&declare, usize::MAX);
        let stopped = if stumbles { live.run(&long, 150).computed } else { 0 };
        (stopped, live.run(&long, usize::MAX), live.run(&last, usize::MAX))
    };
    with_stack(|| {
        let (stopped, resumed, first) = run(2.0, true);
        assert!(stopped > 5 && (50..=51).contains(&(stopped + resumed.computed)), "{stopped} {resumed:?}");
        let (_, resumed, second) = run(2.0, false);
        assert_eq!(resumed.computed + second.agrees_with(&first).computed, 0);
        let (_, resumed, other) = run(3.0, false);
        assert_eq!((resumed.warns("was given before").computed, other.computed), (50, 7));
        assert_ne!(other.result, first.result);
    });
}
